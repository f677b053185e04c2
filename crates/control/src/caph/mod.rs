//! The controller for `infrastructure.cluster.x-k8s.io`, under Cluster API.

mod acts;
mod clusters;
mod engine;
mod metal;
mod metrics;
mod preview;
mod projects;
mod remediations;
mod secrets;
mod servers;
mod signing;
mod sweep;
mod templates;
mod watches;
pub mod webhook;
mod workloads;
mod world;
mod writes;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use herdsman_api::caph::HetznerCluster;
use herdsman_api::core::SecretBytes;
use herdsman_cloud::{Clouds, Endpoints};
use herdsman_plan::caph::Settings;
use jiff::SignedDuration;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use self::engine::{Engine, Shared};
pub use self::preview::preview;
pub(crate) use self::projects::access_of;
use self::webhook::WebhookOptions;
pub(crate) use self::world::kubeconfig_name;
use crate::cluster::{Cluster, Source};
use crate::engine::{Error, Letters, Mailbox, wind_down};
use crate::gate::Gate;
use crate::lease::{Elector, Leadership, Timing};
use crate::metrics::Common;
use crate::probe::Probe;
use crate::recorder::Recorder;
use crate::serve;

/// The name of the Lease, which the original uses too. Its UID marks what this controller makes.
pub const LEASE: &str = "hetzner.cluster.x-k8s.io";
/// How often the API server is probed while all is well.
const PROBE_PERIOD: Duration = Duration::from_secs(60);

/// Everything that flags and the environment decide.
#[derive(Clone)]
pub struct Options {
    /// The management cluster.
    pub source: Source,
    /// The one namespace to look after; empty for all.
    pub namespace: String,
    /// The value that objects must have in the label `cluster.x-k8s.io/watch-filter`; empty for any.
    pub watch_filter: String,
    /// Where the Lease is; empty for the namespace of the pod or the kubeconfig.
    pub lease_namespace: String,
    /// How to elect a leader, if at all.
    pub election: Option<Timing>,
    /// Where to serve probes and metrics: for each listener, the addresses of which the first that works is taken.
    pub listen: Vec<Vec<SocketAddr>>,
    /// Where to serve the admission webhooks, if at all.
    pub webhooks: Option<WebhookOptions>,
    /// Where the clouds are.
    pub endpoints: Endpoints,
    /// What the planners need to know.
    pub settings: Settings,
    /// How far apart two sweeps must be before an orphan is collected.
    pub orphan_grace: SignedDuration,
    /// How long the API server must be silent before the freeze is announced. Acts stop at once.
    pub freeze_after: Duration,
    /// Whether kubelets' requests for serving certificates are decided.
    pub approves_csrs: bool,
    /// What image commands and downloads present to an OCI registry.
    pub registry_token: Option<SecretBytes>,
}

impl Options {
    /// The namespace of the Lease.
    fn home<'a>(&'a self, control: &'a Cluster) -> &'a str {
        if self.lease_namespace.is_empty() { control.default_namespace() } else { &self.lease_namespace }
    }
}

/// Runs the controller until `stop` resolves or another process takes the lease.
pub async fn run(options: Options, stop: impl Future<Output = ()>) -> Result<(), Error> {
    let mut listeners = Vec::new();
    for addresses in options.listen.iter().filter(|addresses| !addresses.is_empty()) {
        listeners.push(TcpListener::bind(&addresses[..]).await.map_err(|error| Error::Listen(addresses[0], error))?);
    }
    let control = connect(&options).await?;
    let (mut elector, leadership) = Elector::new(&control, options.home(&control), &[LEASE]);
    let (shared, letters) = assemble(options, control, leadership)?;

    let mut tasks = JoinSet::new();
    if let Some(webhooks) = &shared.options.webhooks {
        let served = webhook::bind(webhooks, shared.control.clone(), shared.options.namespace.clone());
        tasks.spawn(served.await.map_err(Error::Setup)?);
    }
    tasks.spawn(shared.gate.control.clone().run(PROBE_PERIOD));
    for listener in listeners {
        tasks.spawn(serve::serve(listener, shared.clone()));
    }
    tracing::info!(namespace = shared.options.namespace, "started");

    let outcome = tokio::select! {
        () = stop => Ok(()),
        lost = elector.run(shared.options.election) => Err(lost.into()),
        never = Engine::run(shared.clone(), letters) => match never {},
    };
    wind_down(&shared.gate, &shared.control, &mut elector, &shared.recorder).await;
    outcome
}

async fn connect(options: &Options) -> Result<Cluster, Error> {
    Cluster::connect(&options.source).await.map_err(|error| Error::Connect("management", error))
}

fn assemble(
    options: Options,
    control: Cluster,
    leadership: Leadership,
) -> Result<(Arc<Shared>, Letters<Engine>), Error> {
    let counts = Arc::new(Common::default());
    let observer = counts.clone();
    let clouds = Clouds::new(options.endpoints.clone(), Arc::new(move |call| observer.cloud_call(call)))
        .map_err(|error| Error::Setup(error.to_string()))?;
    let visible = if options.namespace.is_empty() { options.home(&control) } else { &options.namespace };
    let probe = Probe::new::<HetznerCluster>("management", &control, visible, options.freeze_after);
    let (mailbox, letters) = Mailbox::new();
    let (gate, recorder) = (Gate::new(leadership, probe, None), Recorder::start(control.clone()));
    Ok((Arc::new(Shared { options, control, clouds, gate, recorder, counts, mailbox }), letters))
}
