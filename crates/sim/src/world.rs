//! Everything a controller runs in, ready in one call.
//!
//! ```no_run
//! # use herdsman_sim::prelude::*;
//! # async fn test(crds: &str, program: &str) -> anyhow::Result<()> {
//! let world = World::start(WorldConfig::new(crds)).await?;
//! world.start_controller(world.controller(program, &["mcm"]))?;
//! world.apply_class("small").await;
//! world.apply(&manifests::machine_deployment("pool", "small", 3)).await;
//! world.until_running(3).await;
//! assert_eq!(world.ec2.instances().len(), 3);
//! # Ok(())
//! # }
//! ```

use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, json};

use crate::cluster::Object;
use crate::control_plane::{ControlPlaneConfig, Lease, User};
use crate::controller::ControllerConfig;
use crate::ec2::{Ec2, Ec2Config, Instance};
use crate::kind::Kind;
use crate::kubelets::{KubeletConfig, Kubelets};
use crate::manifests;
use crate::site::{Outline, Site, lease_both, must};

const PHASE: &str = "/status/currentStatus/phase";

/// What a [`World`] is made of.
#[derive(Clone, Default)]
pub struct WorldConfig {
    /// The control cluster, and the target cluster if that is separate.
    pub control_plane: ControlPlaneConfig,
    /// Whether Nodes and pods have an API server of their own.
    pub separate_target: bool,
    /// If set, the world has control planes of its own and works in this namespace.
    pub dedicated: Option<String>,
    /// The cloud.
    pub ec2: Ec2Config,
    /// The kubelets.
    pub kubelets: KubeletConfig,
}

impl WorldConfig {
    /// One shared API server with these definitions, given as YAML.
    pub fn new(crds: impl Into<String>) -> Self {
        let mut config = Self::default();
        config.control_plane.crds = crds.into();
        config
    }

    /// Gives Nodes and pods an API server of their own.
    pub fn separate_target(mut self) -> Self {
        self.separate_target = true;
        self
    }

    /// Adds the real scheduler and workload controllers.
    pub fn with_workloads(mut self) -> Self {
        self.control_plane = self.control_plane.with_workloads();
        self
    }
}

/// Clusters, cloud and kubelets, as seen by one controller.
pub struct World {
    /// The cloud.
    pub ec2: Ec2,
    /// The kubelets of the cloud's instances.
    pub kubelets: Arc<Kubelets>,
    site: Site,
}

impl Deref for World {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

impl World {
    /// Leases control planes and starts the rest on the current runtime.
    pub async fn start(config: WorldConfig) -> Result<Self> {
        let (control, target) =
            lease_both(&config.control_plane, config.dedicated.as_deref(), config.separate_target).await?;
        let ec2 = Ec2::start(config.ec2).await;
        let kubelets = Kubelets::start(target.access(), ec2.subscribe(), config.kubelets)?;
        Self::assemble(control, target, ec2, Arc::new(kubelets)).await
    }

    /// The same cloud and target cluster under another, empty control cluster.
    pub async fn second_control(&self) -> Result<Self> {
        let control = Lease::take(self.control.config().clone()).await?;
        self.under(Arc::new(control)).await
    }

    /// The same clusters and cloud behind new proxies, for a controller with faults of its own.
    pub async fn second_view(&self) -> Result<Self> {
        self.under(self.control.clone()).await
    }

    async fn under(&self, control: Arc<Lease>) -> Result<Self> {
        let (target, kubelets) = (self.target.clone(), self.kubelets.clone());
        Self::assemble(control, target, self.ec2.clone(), kubelets).await
    }

    async fn assemble(control: Arc<Lease>, target: Arc<Lease>, ec2: Ec2, kubelets: Arc<Kubelets>) -> Result<Self> {
        let cloud = ec2.clone();
        let describe = |vm: Instance| format!("{} {} {}", vm.id, vm.state, vm.tag("Name").unwrap_or_default());
        let outline = Outline {
            kinds: &[Kind::MACHINE_DEPLOYMENT, Kind::MACHINE_SET, Kind::MACHINE, Kind::NODE],
            state,
            cloud: Box::new(move || cloud.instances().into_iter().map(describe).collect()),
        };
        Ok(Self { ec2, kubelets, site: Site::new(control, target, outline).await? })
    }

    /// The configuration of a controller that reaches this cloud, and these clusters through the
    /// proxies.
    pub fn controller(&self, program: impl Into<PathBuf>, leading: &[&str]) -> ControllerConfig {
        self.controller_as(User::Controller, program, leading)
    }

    /// Like [`World::controller`], as another user.
    pub fn controller_as(&self, user: User, program: impl Into<PathBuf>, leading: &[&str]) -> ControllerConfig {
        let proxies = [&self.control_proxy, &self.target_proxy];
        let kubeconfigs = proxies.map(|proxy| proxy.kubeconfig(user, self.namespace()));
        self.configure(ControllerConfig::new(program, leading), kubeconfigs)
    }

    /// Like [`World::controller`], but straight to the API servers over TLS.
    pub fn direct_controller(&self, program: impl Into<PathBuf>, leading: &[&str]) -> ControllerConfig {
        let kubeconfigs = [&self.control, &self.target].map(|lease| lease.kubeconfig(User::Controller));
        self.configure(ControllerConfig::new(program, leading), kubeconfigs)
    }

    fn configure(&self, config: ControllerConfig, kubeconfigs: [Result<PathBuf>; 2]) -> ControllerConfig {
        let [control, target] = kubeconfigs.map(|path| path.expect("a writable temporary folder"));
        config.clusters(self.namespace(), &control, &target).env("AWS_ENDPOINT_URL", self.ec2.endpoint())
    }

    /// The manifest of a MachineClass whose Secret has the same name.
    pub fn class(&self, name: &str) -> Value {
        manifests::machine_class(name, self.namespace(), name)
    }

    /// Applies [`World::class`] and its Secret.
    pub async fn apply_class(&self, name: &str) {
        self.apply(&manifests::secret(name)).await;
        self.apply(&self.class(name)).await;
    }

    /// Applies a Secret, a MachineClass and a MachineDeployment, all of this name.
    pub async fn apply_pool(&self, name: &str, replicas: i32) {
        self.apply_class(name).await;
        self.apply(&manifests::machine_deployment(name, name, replicas)).await;
    }

    /// Sets a MachineDeployment's replicas.
    pub async fn scale(&self, deployment: &str, replicas: i32) {
        let patch = json!({"spec": {"replicas": replicas}});
        self.patch(Kind::MACHINE_DEPLOYMENT, deployment, patch).await;
    }

    /// All Machines.
    pub async fn machines(&self) -> Vec<Value> {
        self.list(Kind::MACHINE).await
    }

    /// The target cluster's bootstrap token Secrets.
    pub async fn tokens(&self) -> Vec<Value> {
        must(self.target.cluster().tokens().await)
    }

    /// Waits until there are exactly this many Machines, all Running and none being deleted, and
    /// returns them.
    pub async fn until_running(&self, count: usize) -> Vec<Value> {
        let is_settled = |machine: &Value| machine.text(PHASE) == "Running" && !machine.is_deleted();
        self.eventually(&format!("exactly {count} machines run"), async || {
            let machines = self.machines().await;
            (machines.len() == count && machines.iter().all(is_settled)).then_some(machines)
        })
        .await
    }

    /// Waits until a Machine is in a phase, and returns it.
    pub async fn until_phase(&self, machine: &str, phase: &str) -> Value {
        self.eventually(&format!("{machine} is {phase}"), async || {
            let found = self.find(Kind::MACHINE, machine).await;
            found.filter(|found| found.text(PHASE) == phase)
        })
        .await
    }
}

fn state(kind: Kind, object: &Value) -> String {
    let status = &object["status"];
    match kind {
        Kind::NODE => format!("ready={} {}", object.is("Ready"), object["spec"]),
        Kind::MACHINE => format!("{} {}", status["currentStatus"], status["lastOperation"]),
        _ => format!("replicas={} {status}", object["spec"]["replicas"]),
    }
}
