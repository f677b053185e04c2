//! A cluster's workers on the simulated Hetzner Cloud, with the simulator in Cluster API's part.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use futures::{StreamExt, TryStreamExt, stream};
use herdsman_sim::hcloud::{self, Operation};
use herdsman_sim::mirror::Objects;
use herdsman_sim::prelude::*;
use herdsman_sim::site::Site;

use super::sample::Metric;
use super::scenario::Act;
use super::trial::{Arena, Contender, End, Setting};
use super::verdict::{Expected, Found};
use crate::sandbox::vm_of;
use crate::worlds::hetzner_config;

pub const CLUSTER: &str = "bench";
/// How many machines' objects are written at once.
const WRITERS: usize = 8;

pub const ORIGINAL: &str = "caph-manager";
const TUNING: [&str; 2] = ["--hcloudmachine-concurrency=20", "--hetznercluster-concurrency=5"];

pub struct Cluster {
    world: HetznerWorld,
    setting: Setting,
}

pub fn ready(objects: &Objects) -> usize {
    objects.all(Kind::HCLOUD_MACHINE).filter(|machine| machine["status"]["ready"] == true).count()
}

/// Whether a controller has reported on the cluster.
pub fn has_cluster_status(world: &HetznerWorld) -> bool {
    world.mirror.read(|objects| objects.all(Kind::CLUSTER).any(|cluster| cluster["status"].is_object()))
}

impl Cluster {
    /// Starts a world with a cluster that has no machines.
    pub async fn start(setting: Setting, latency: Duration) -> Result<Self> {
        let mut config = hetzner_config()?;
        config.control_plane.audit = true;
        config.hcloud.latency = latency;
        let world = HetznerWorld::start(config).await?;
        ClusterManifests::new(CLUSTER).create(world.control.cluster()).await?;
        world.publish_kubeconfig(CLUSTER, world.target.access(), User::Controller).await;
        Ok(Self { world, setting })
    }

    fn names(&self) -> impl futures::Stream<Item = String> {
        stream::iter(0..self.setting.machines).map(|number| format!("worker-{number}"))
    }

    async fn create(&self) -> Result<End> {
        // The original needs what its webhook would fill in.
        let spec = json!({"publicNetwork": {"enableIPv4": true, "enableIPv6": true}});
        let create = async |name: String| {
            MachineManifests::worker(CLUSTER, &name).spec(spec.clone()).create(self.world.control.cluster()).await
        };
        let started = Instant::now();
        self.names().map(Ok).try_for_each_concurrent(WRITERS, create).await?;
        let last_object = Instant::now();
        let timed_out = self.until(|objects| ready(objects) == self.setting.machines).await;
        let times = vec![(Metric::WallSeconds, started.elapsed()), (Metric::TailSeconds, last_object.elapsed())];
        Ok(timed_out.unwrap_or(End::Done(times)))
    }

    async fn delete(&self) -> Result<End> {
        let delete = async |name: String| self.world.control.cluster().delete(Kind::CAPI_MACHINE, &name).await;
        let started = Instant::now();
        self.names().map(Ok).try_for_each_concurrent(WRITERS, delete).await?;
        let timed_out = self.until(|objects| objects.all(Kind::CAPI_MACHINE).next().is_none()).await;
        Ok(timed_out.unwrap_or(End::after(started.elapsed())))
    }

    /// Returns the act's end if the time limit comes first.
    async fn until(&self, holds: impl FnMut(&Objects) -> bool) -> Option<End> {
        let mirror = &self.world.mirror;
        tokio::time::timeout(self.setting.time_limit, mirror.until(holds)).await.err()?;
        let (all, ready) = mirror.read(|objects| (objects.all(Kind::HCLOUD_MACHINE).count(), ready(objects)));
        Some(End::TimedOut(format!("{all} HCloudMachines exist, {ready} of them ready")))
    }
}

impl Arena for Cluster {
    type Call = hcloud::Call;
    const CALLS: Metric = Metric::HetznerCalls;

    fn site(&self) -> &Site {
        &self.world
    }

    fn ledger(&self) -> hcloud::Ledger {
        self.world.hcloud.ledger()
    }

    fn refusals(ledger: &hcloud::Ledger) -> (Metric, usize) {
        (Metric::HetznerRefused, ledger.refused())
    }

    fn controllers(&self, contender: &Contender<'_>) -> Vec<ControllerConfig> {
        vec![match contender {
            Contender::Herdsman(herdsman) => herdsman.caph(&self.world),
            Contender::Original(folder) => self.world.direct_controller(folder.join(ORIGINAL), &[]).flags(TUNING),
        }]
    }

    async fn is_led(&self) -> bool {
        has_cluster_status(&self.world)
    }

    /// Machines that have come up join their cluster before anything else happens to them.
    async fn prepare(&self, act: Act) -> bool {
        let lack_nodes =
            |objects: &Objects| objects.all(Kind::CAPI_MACHINE).all(|machine| machine["status"]["nodeRef"].is_null());
        let are_to_join = act != Act::Up && self.world.mirror.read(lack_nodes);
        if are_to_join {
            self.names().for_each_concurrent(WRITERS, async |name| self.world.join(&name).await).await;
        }
        are_to_join
    }

    async fn perform(&self, act: Act, _: &[Controller]) -> Result<End> {
        match act {
            Act::Up => self.create().await,
            Act::Down => self.delete().await,
            Act::Idle => Ok(self.setting.idle().await),
            other => bail!("{other:?} is not measured under Cluster API"),
        }
    }

    fn expected(&self, act: Act) -> Expected {
        let size = self.setting.machines;
        match act {
            Act::Up => Expected { launches: size, terminations: 0, machines: size, nodes: 0, peak: Some(size) },
            Act::Down => Expected { launches: 0, terminations: size, machines: 0, nodes: 0, peak: None },
            _ => Expected { launches: 0, terminations: 0, machines: size, nodes: size, peak: None },
        }
    }

    async fn found(&self, ledger: &hcloud::Ledger) -> Result<Found> {
        found(&self.world, ledger).await
    }
}

/// The result of an act that made these calls.
pub async fn found(world: &HetznerWorld, ledger: &hcloud::Ledger) -> Result<Found> {
    let cluster = world.control.cluster();
    let creations = ledger.calls_to(Operation::CreateServer).filter(|call| call.accepted);
    Ok(Found {
        launched_for: creations.map(|call| call.name.clone().unwrap_or_default()).collect(),
        terminations: ledger.deleted().len(),
        peak: ledger.peak_live(),
        live_vms: world.hcloud.servers().iter().map(|server| server.id.to_string()).collect(),
        bound_vms: cluster.list(Kind::HCLOUD_MACHINE).await?.iter().map(|machine| vm_of(machine).to_owned()).collect(),
        nodes: cluster.list(Kind::NODE).await?.len(),
        tokens: cluster.tokens().await?.len(),
    })
}
