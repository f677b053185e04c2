//! Everything that a Cluster API provider for Hetzner runs in, with the simulator in Cluster API's part.
//!
//! ```no_run
//! # use herdsman_sim::prelude::*;
//! # async fn test(crds: &str, program: &str) -> anyhow::Result<()> {
//! let world = HetznerWorld::start(HetznerWorldConfig::new(crds)).await?;
//! world.start_controller(world.controller(program, &["caph"]))?;
//! world.create_cluster(ClusterManifests::new("blue")).await;
//! world.create_machine(MachineManifests::worker("blue", "blue-1")).await;
//! world.until_provisioned("blue-1").await;
//! assert_eq!(world.hcloud.servers().len(), 1);
//! # Ok(())
//! # }
//! ```

mod acts;
mod api_servers;
mod clusterctl;
mod manager;
mod manifests;
mod metal;
mod waits;

use std::convert::Infallible;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use tokio::task::JoinSet;

pub use api_servers::{Anonymous, ApiServers};
use manager::Manager;
pub use manifests::*;
pub use metal::{Metal, PASSWORD_KEY, SSH_SECRET};
pub use waits::Style;

use crate::control_plane::{ControlPlaneConfig, Lease, User};
use crate::controller::{ControllerConfig, Listeners};
use crate::hcloud::{Hcloud, HcloudConfig, SshKey};
use crate::kind::Kind;
use crate::mirror::Mirror;
use crate::proxy::Proxy;
use crate::site::{Outline, Site, lease_both, must};

const STAND_IN_CRDS: &str = include_str!("crds.yaml");
const LISTENERS: Listeners =
    Listeners::Separate { probes: "--health-probe-bind-address", metrics: "--metrics-bind-address" };

/// What a [`HetznerWorld`] is made of.
#[derive(Clone, Default)]
pub struct HetznerWorldConfig {
    /// The management cluster, and the workload cluster if that is separate.
    pub control_plane: ControlPlaneConfig,
    /// Whether workload clusters share an API server of their own, instead of the management cluster's.
    pub separate_target: bool,
    /// If set, the world has control planes of its own and works in this namespace.
    pub dedicated: Option<String>,
    /// Whether the simulator leaves Clusters and Machines to a real Cluster API manager.
    pub has_real_manager: bool,
    /// The cloud.
    pub hcloud: HcloudConfig,
}

impl HetznerWorldConfig {
    /// One shared API server with the provider's definitions, given as YAML, and stand-ins for Cluster API's.
    pub fn new(crds: &str) -> Self {
        let mut config = Self::default();
        config.control_plane.crds = format!("{crds}\n---\n{STAND_IN_CRDS}");
        config
    }

    /// For a real Cluster API manager, whose definitions are among these. The garbage collector runs too.
    pub fn for_real_manager(crds: String) -> Self {
        let control_plane = ControlPlaneConfig { crds, controllers: vec!["garbagecollector"], ..Default::default() };
        Self { control_plane, has_real_manager: true, dedicated: Some("default".into()), ..Self::default() }
    }
}

/// A management cluster ([`Site::control`]), a workload cluster ([`Site::target`]) and a Hetzner Cloud project that
/// has [`SSH_KEY`] and [`IMAGE`].
pub struct HetznerWorld {
    _manager: JoinSet<Infallible>,
    has_real_manager: bool,
    workload_proxies: Mutex<Vec<Arc<Proxy>>>,
    /// The namespace's Clusters and Machines, and what they stand on.
    pub mirror: Arc<Mirror>,
    /// The cloud.
    pub hcloud: Hcloud,
    site: Site,
}

impl Deref for HetznerWorld {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

impl HetznerWorld {
    /// Leases control planes and starts the rest on the current runtime.
    pub async fn start(config: HetznerWorldConfig) -> Result<Self> {
        let (control, target) =
            lease_both(&config.control_plane, config.dedicated.as_deref(), config.separate_target).await?;
        let hcloud = Hcloud::start(config.hcloud).await;
        hcloud.plant_ssh_key(SshKey::random(SSH_KEY));
        Self::assemble(control, target, hcloud, config.has_real_manager).await
    }

    /// The same cloud and workload cluster under another, empty management cluster.
    pub async fn second_control(&self) -> Result<Self> {
        self.under(Lease::take(self.control.config().clone()).await?).await
    }

    /// The same cloud and clusters, seen from another, empty namespace.
    pub async fn second_namespace(&self) -> Result<Self> {
        self.under(self.control.next_door().await?).await
    }

    async fn under(&self, control: Lease) -> Result<Self> {
        Self::assemble(Arc::new(control), self.target.clone(), self.hcloud.clone(), self.has_real_manager).await
    }

    async fn assemble(control: Arc<Lease>, target: Arc<Lease>, hcloud: Hcloud, has_real_manager: bool) -> Result<Self> {
        let (management, workload) = (control.cluster().clone(), target.cluster().clone());
        let mirror = Arc::new(Mirror::start(&management, &manager::KINDS).await?);
        let mut _manager = JoinSet::new();
        if !has_real_manager {
            _manager.spawn(Manager { mirror: mirror.clone(), management, workload }.run());
        }
        let cloud = hcloud.clone();
        let outline = Outline {
            kinds: &[
                Kind::HETZNER_CLUSTER,
                Kind::CAPI_MACHINE,
                Kind::HCLOUD_MACHINE,
                Kind::METAL_MACHINE,
                Kind::METAL_HOST,
            ],
            state: waits::state,
            cloud: Box::new(move || waits::cloud_state(&cloud)),
        };
        let site = Site::new(control, target, outline).await?;
        Ok(Self { _manager, has_real_manager, workload_proxies: Mutex::default(), mirror, hcloud, site })
    }

    /// The configuration of a controller for this namespace and cloud, behind [`Site::control_proxy`]. It serves no
    /// webhooks unless it is given [`crate::webhooks::Webhooks::flags`].
    pub fn controller(&self, program: impl Into<PathBuf>, leading: &[&str]) -> ControllerConfig {
        self.controller_as(User::Controller, program, leading)
    }

    /// Like [`HetznerWorld::controller`], as another user.
    pub fn controller_as(&self, user: User, program: impl Into<PathBuf>, leading: &[&str]) -> ControllerConfig {
        self.configure(ControllerConfig::new(program, leading), self.control_proxy.kubeconfig(user, self.namespace()))
    }

    /// Like [`HetznerWorld::controller`], but straight to the API server over TLS.
    pub fn direct_controller(&self, program: impl Into<PathBuf>, leading: &[&str]) -> ControllerConfig {
        self.configure(ControllerConfig::new(program, leading), self.control.kubeconfig(User::Controller))
    }

    fn configure(&self, config: ControllerConfig, kubeconfig: Result<PathBuf>) -> ControllerConfig {
        config.listeners(LISTENERS).env("HCLOUD_ENDPOINT", self.hcloud.endpoint()).flags([
            format!("--kubeconfig={}", must(kubeconfig).display()),
            format!("--namespace={}", self.namespace()),
            format!("--leader-elect-namespace={}", self.namespace()),
            "--skip-webhooks=true".into(),
        ])
    }
}
