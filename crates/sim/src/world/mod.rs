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

mod objects;
mod waits;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::Result;

use crate::control_plane::{ControlPlaneConfig, Lease, User};
use crate::controller::{Controller, ControllerConfig};
use crate::ec2::{Ec2, Ec2Config};
use crate::kubelets::{KubeletConfig, Kubelets};
use crate::lock;
use crate::proxy::Proxy;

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
///
/// Methods that handle objects panic on failure, as befits a test; [`Lease::cluster`] has the same
/// with `Result`s. Dropping the world kills its controllers.
pub struct World {
    controllers: Mutex<Vec<Controller>>,
    /// The cloud.
    pub ec2: Ec2,
    /// The kubelets of the cloud's instances.
    pub kubelets: Arc<Kubelets>,
    /// The controller's way to the control cluster.
    pub control_proxy: Proxy,
    /// The controller's way to the target cluster, separate even when the server is the same.
    pub target_proxy: Proxy,
    /// The cluster that holds the machines.
    pub control: Arc<Lease>,
    /// The cluster that holds the Nodes.
    pub target: Arc<Lease>,
}

impl World {
    /// Leases control planes and starts the rest on the current runtime.
    pub async fn start(config: WorldConfig) -> Result<Self> {
        let lease = || async {
            let plane = config.control_plane.clone();
            let lease = match &config.dedicated {
                Some(namespace) => Lease::dedicated(plane, namespace).await,
                None => Lease::take(plane).await,
            };
            lease.map(Arc::new)
        };
        let (control, target) = if config.separate_target {
            tokio::try_join!(lease(), lease())?
        } else {
            let both = lease().await?;
            (both.clone(), both)
        };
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
        Ok(Self {
            controllers: Mutex::default(),
            ec2,
            kubelets,
            control_proxy: Proxy::start(control.access()).await?,
            target_proxy: Proxy::start(target.access()).await?,
            control,
            target,
        })
    }

    /// The control namespace.
    pub fn namespace(&self) -> &str {
        self.control.namespace()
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

    /// Starts a controller that runs until it is stopped or the world is dropped.
    pub fn start_controller(&self, config: ControllerConfig) -> Result<Controller> {
        let controller = Controller::start(config)?;
        lock(&self.controllers).push(controller.clone());
        Ok(controller)
    }
}

impl Drop for World {
    fn drop(&mut self) {
        // The next test on these control planes must have them to itself.
        lock(&self.controllers).iter().for_each(Controller::kill);
    }
}
