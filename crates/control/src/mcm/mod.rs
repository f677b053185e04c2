//! The controller for `machine.sapcloud.io`: both of the original's roles, in one process or two.

mod calls;
pub(crate) mod classes;
mod engine;
mod launches;
mod listings;
mod machines;
mod metrics;
mod options;
mod pod_reads;
mod pods;
mod pools;
mod preview;
mod sweep;
mod tokens;
mod watches;
mod world;
mod writes;

use std::sync::Arc;

use herdsman_api::core::Node;
use herdsman_api::mcm::Machine;
use herdsman_cloud::Clouds;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use self::engine::{Engine, Shared};
use self::metrics::Telemetry;
pub use self::options::{Options, Role};
pub use self::preview::preview;
use crate::cluster::Cluster;
use crate::engine::{Error, Letters, Mailbox, wind_down};
use crate::gate::Gate;
use crate::lease::{Elector, Leadership};
use crate::probe::Probe;
use crate::recorder::Recorder;
use crate::serve;

/// The name of the machine role's Lease, whose UID marks the VMs of this controller.
pub const MACHINE_LEASE: &str = "machine-controller";
/// The name of the deployment role's Lease.
pub const DEPLOYMENT_LEASE: &str = "machine-controller-manager";

/// Runs the controller until `stop` resolves or another process takes a lease.
pub async fn run(options: Options, stop: impl Future<Output = ()>) -> Result<(), Error> {
    let listener = TcpListener::bind(options.listen).await.map_err(|error| Error::Listen(options.listen, error))?;
    let (control, target) = connect(&options).await?;
    let leases = [(Role::Deployments, DEPLOYMENT_LEASE), (Role::Machines, MACHINE_LEASE)];
    let leases: Vec<_> = leases.into_iter().filter(|&(role, _)| options.plays(role)).map(|(_, lease)| lease).collect();
    let (mut elector, leadership) = Elector::new(&control, &options.namespace, &leases);
    let (shared, letters) = assemble(options, control, target, leadership)?;

    let mut tasks = JoinSet::new();
    for probe in std::iter::once(&shared.gate.control).chain(&shared.gate.target) {
        tasks.spawn(probe.clone().run(shared.options.probe_period));
    }
    tasks.spawn(serve::serve(listener, shared.clone()));
    tracing::info!(namespace = shared.options.namespace, listen = %shared.options.listen, "started");

    let outcome = tokio::select! {
        () = stop => Ok(()),
        lost = elector.run(shared.options.election) => Err(lost.into()),
        never = Engine::run(shared.clone(), letters) => match never {},
    };
    wind_down(&shared.gate, &shared.control, &mut elector, &shared.recorder).await;
    outcome
}

/// The control cluster, and the target cluster if there is one.
async fn connect(options: &Options) -> Result<(Cluster, Option<Cluster>), Error> {
    let control = Cluster::connect(&options.control).await.map_err(|error| Error::Connect("control", error))?;
    let target = match &options.target {
        None => None,
        Some(source) if *source == options.control => Some(control.clone()),
        Some(source) => Some(Cluster::connect(source).await.map_err(|error| Error::Connect("target", error))?),
    };
    Ok((control, target))
}

fn assemble(
    options: Options,
    control: Cluster,
    target: Option<Cluster>,
    leadership: Leadership,
) -> Result<(Arc<Shared>, Letters<Engine>), Error> {
    let telemetry = Arc::new(Telemetry::new(options.only));
    let observer = telemetry.clone();
    let clouds = Clouds::new(options.endpoints.clone(), Arc::new(move |call| observer.cloud_call(call)))
        .map_err(|error| Error::Setup(error.to_string()))?;
    let control_probe = Probe::new::<Machine>("control", &control, &options.namespace, options.freeze_after);
    let target_probe = target.as_ref().map(|target| Probe::new::<Node>("target", target, "", options.freeze_after));
    let (mailbox, letters) = Mailbox::new();
    let (gate, recorder) = (Gate::new(leadership, control_probe, target_probe), Recorder::start(control.clone()));
    Ok((Arc::new(Shared { options, control, target, clouds, gate, recorder, telemetry, mailbox }), letters))
}
