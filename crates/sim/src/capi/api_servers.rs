//! A cluster whose control-plane machines run real API servers, behind the balancer that the controller makes.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::future::{join_all, try_join_all};
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::net::TcpStream;

use super::{ClusterManifests, HetznerWorld, MachineManifests};
use crate::cluster::Object;
use crate::control_plane::{Access, ControlPlane, ControlPlaneConfig, Identity, User};
use crate::hcloud::Health;
use crate::kind::Kind;
use crate::manifests::object;

/// Each server has an etcd of its own, in which this ConfigMap names it.
const SIGNATURE: &str = "answered-by";
const CONFIG_MAP: Kind = Kind::namespaced("v1", "configmaps");
/// A server without etcd keeps a request waiting.
const REQUEST_LIMIT: Duration = Duration::from_secs(5);

/// What API servers do with a request that has no credentials, such as a balancer's probe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anonymous {
    /// They answer `/readyz`, as by default.
    Allowed,
    /// They answer 401, as with `--anonymous-auth=false`.
    Refused,
}

/// The API servers of one cluster, by the name of their machine. They end when this is dropped.
pub struct ApiServers {
    planes: BTreeMap<String, ControlPlane>,
    through_balancer: Access,
}

impl ApiServers {
    /// Creates a cluster with these control-plane machines and publishes its kubeconfig, then waits until the balancer
    /// finds them all healthy. A controller must run.
    pub async fn start(world: &HetznerWorld, cluster: &str, machines: &[&str], anonymous: Anonymous) -> Result<Self> {
        let management = world.control.cluster();
        ClusterManifests::new(cluster).create(management).await?;
        let find_endpoint = async || {
            let endpoint = world
                .mirror
                .read(|objects| Some(objects.get(Kind::CLUSTER, cluster)?["spec"]["controlPlaneEndpoint"].clone()))?;
            format!("{}:{}", endpoint.text("/host"), endpoint["port"]).parse::<SocketAddr>().ok()
        };
        let endpoint = world.wait_until("the cluster has an endpoint", find_endpoint).await?;

        let identity = Identity::new(&[endpoint.ip()])?;
        let planes = try_join_all(machines.iter().map(|machine| start_one(machine, &identity, anonymous))).await?;
        for (machine, plane) in &planes {
            world.hcloud.route(machine, plane.access().address()?);
            MachineManifests::worker(cluster, machine).control_plane().create(management).await?;
        }
        let (_, first) = planes.first().context("a cluster needs an API server")?;
        let through_balancer = first.access().through(format!("https://{endpoint}"))?;
        world.publish_kubeconfig(cluster, &through_balancer, User::Admin).await;
        let servers = Self { planes: planes.into_iter().collect(), through_balancer };
        for machine in machines {
            servers.until_health(world, machine, Health::Healthy).await?;
        }
        Ok(servers)
    }

    /// Waits for the balancer's verdict on a machine.
    pub async fn until_health(&self, world: &HetznerWorld, machine: &str, health: Health) -> Result<()> {
        let endpoint = self.through_balancer.address()?;
        let balancer = world.hcloud.balancers().into_iter().find(|balancer| balancer.ipv4 == endpoint.ip());
        let balancer = balancer.context("the endpoint is no balancer's address")?.id;
        let has_it = async || world.hcloud.health(balancer, machine, endpoint.port()) == Some(health);
        world.wait_until(&format!("the balancer finds {machine} {health:?}"), has_it).await
    }

    /// The cluster's endpoint and credentials.
    pub fn access(&self) -> &Access {
        &self.through_balancer
    }

    /// Freezes a machine's etcd. Its API server runs on.
    pub fn lose_etcd(&self, machine: &str) {
        self.planes[machine].processes()[0].signal(Signal::STOP);
    }

    /// Ends [`ApiServers::lose_etcd`].
    pub fn regain_etcd(&self, machine: &str) {
        self.planes[machine].processes()[0].signal(Signal::CONT);
    }

    /// Whether a machine's API server would pass a TCP check.
    pub async fn accepts_connections(&self, machine: &str) -> Result<bool> {
        Ok(TcpStream::connect(self.planes[machine].access().address()?).await.is_ok())
    }

    /// The status of a machine's own `/readyz`, asked without credentials.
    pub async fn readiness(&self, machine: &str) -> Result<u16> {
        let access = self.planes[machine].access();
        Ok(access.http()?.get(format!("{}/readyz", access.url())).send().await?.status().as_u16())
    }

    /// Sends reads through the balancer, each on a connection of its own, and counts them by the machine that
    /// answered. Those that failed count under `None`.
    pub async fn answers(&self, requests: usize) -> BTreeMap<Option<String>, usize> {
        let mut counts = BTreeMap::new();
        for answer in join_all((0..requests).map(|_| self.ask())).await {
            *counts.entry(answer.ok()).or_default() += 1;
        }
        counts
    }

    async fn ask(&self) -> Result<String> {
        let cluster = self.through_balancer.connect(User::Admin, "default")?;
        let found = tokio::time::timeout(REQUEST_LIMIT, cluster.get(CONFIG_MAP, SIGNATURE)).await??;
        Ok(found.context("the server has lost its signature")?.text("/data/machine").to_owned())
    }
}

async fn start_one(machine: &str, identity: &Identity, anonymous: Anonymous) -> Result<(String, ControlPlane)> {
    let config = ControlPlaneConfig { refuses_anonymous: anonymous == Anonymous::Refused, ..Default::default() };
    let plane = ControlPlane::start_as(config, identity).await?;
    let signature: Value = object("v1", "ConfigMap", SIGNATURE, json!({"data": {"machine": machine}}));
    plane.admin()?.apply(&signature).await?;
    Ok((machine.to_owned(), plane))
}
