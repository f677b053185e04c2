//! A rehearsal of this controller.

use herdsman_plan::caph::cluster::ClusterCall;
use herdsman_plan::caph::metal::{HostCall, RobotCall, ShellCall};
use herdsman_plan::caph::server::ServerCall;
use herdsman_plan::caph::server_remediation::CureCall;
use herdsman_plan::caph::template::ReadType;
use herdsman_plan::caph::{Action, Plan};
use herdsman_plan::fence::{Act, Clearance};
use herdsman_plan::hcloud::{BalancerChange, Change, ServerChange};
use herdsman_plan::vm::CLAIM_TAG;

use super::engine::Engine;
use super::{LEASE, Options, assemble, connect};
use crate::engine::Error;
use crate::grants::{self, Place};
use crate::preview::{Deed, Effect, Preview, Rehearsal, review};
use crate::recorder::Subject;

/// Finds out what [`super::run`] would do, and changes nothing. `user` is who it would be in the management cluster.
pub async fn preview(options: Options, user: Option<&str>) -> Result<Preview, Error> {
    let control = connect(&options).await?;
    let home = options.home(&control);
    let venue_of = |place| match place {
        Place::Objects => Some((&control, &*options.namespace, user)),
        Place::Election => Some((&control, home, user)),
        Place::Control => Some((&control, "", user)),
        Place::Target | Place::Tokens => None,
    };
    let missing_rbac = review(&grants::caph(), venue_of).await.map_err(Error::Review)?;

    let rehearsal = Rehearsal::default();
    let leadership = rehearsal.leadership(&control, home, LEASE).await;
    let options = Options { approves_csrs: false, ..options };
    let (shared, letters) = assemble(options, control.for_rehearsal(&rehearsal), leadership)?;
    let mut engine = Engine::start(shared);
    let mut preview = rehearsal.run(&mut engine, letters, Engine::turn, |engine| &engine.tasks).await;
    let world = &engine.world;
    let servers = world.servers.all().filter(|it| it.vm_id().is_some()).map(|it| &it.metadata);
    let metals = world.metals.all().filter(|it| world.host_of(it).is_some()).map(|it| &it.metadata);
    preview.count_undisturbed(servers.chain(metals));
    preview.set_strays(engine.sites.values().flat_map(|site| &site.strays.kept));
    Ok(Preview { missing_rbac, ..preview })
}

impl Engine {
    /// In a rehearsal, notes what a plan would do, and takes out its calls that change something.
    pub fn rehearse<C: Effectful>(&self, subject: &Subject, plan: &mut Plan<C>) {
        let Some(rehearsal) = self.shared.control.rehearsal() else { return };
        rehearsal.note_wait(subject, plan.reason.as_ref());
        plan.actions.retain(|action| {
            let effect = match action {
                Action::GiveUp(_, clearance) => act(Deed::Replace, clearance),
                Action::Call(call) => call.effect(),
                Action::Write(_) | Action::List(_) => None,
            };
            let Some(effect) = effect else { return true };
            rehearsal.note(subject, effect);
            // A write goes no further than the caches.
            matches!(action, Action::GiveUp(..))
        });
    }
}

/// A call that can say what it changes.
pub trait Effectful {
    /// `None` for a read, which a rehearsal makes.
    fn effect(&self) -> Option<Effect>;
}

fn act<A: Act>(deed: Deed, clearance: &Clearance<A>) -> Option<Effect> {
    Some((deed, clearance.evidence().into()))
}

impl Effectful for ClusterCall {
    fn effect(&self) -> Option<Effect> {
        match self {
            Self::Change(_, change, _) => change.effect(),
            Self::Remove(_, _, clearance) => act(Deed::Remove, clearance),
            Self::SyncSecrets(_) => Some((Deed::Change, "keep the workload cluster's Secrets current".into())),
            Self::Try(..) | Self::Peek(..) | Self::AskReady => None,
        }
    }
}

impl Effectful for ServerCall {
    fn effect(&self) -> Option<Effect> {
        match self {
            Self::Create(server) => Some((Deed::Launch, format!("a {} in {}", server.server_type, server.location))),
            Self::Change(change, _) => change.effect(),
            Self::ShutDown(clearance) => act(Deed::Interrupt, clearance),
            Self::Terminate(clearance) => act(Deed::Terminate, clearance),
            Self::Install(.., clearance) => act(Deed::Overwrite, clearance),
            Self::Reboot(.., clearance) => act(Deed::Interrupt, clearance),
            Self::Find(_) | Self::Read(_) | Self::Probe(_) => None,
        }
    }
}

impl Effectful for CureCall {
    fn effect(&self) -> Option<Effect> {
        match self {
            Self::Reboot(clearance) => act(Deed::Interrupt, clearance),
            Self::Read(_) => None,
        }
    }
}

impl Effectful for HostCall {
    fn effect(&self) -> Option<Effect> {
        let change = |what: &str| Some((Deed::Change, what.into()));
        match self {
            Self::Look(_) | Self::Robot(RobotCall::Server | RobotCall::ResetTypes | RobotCall::Rescue) => None,
            Self::Robot(RobotCall::Key(_)) => change("make sure that Robot has its SSH key"),
            Self::Robot(RobotCall::Arm(_)) => change("arm the rescue system"),
            Self::Robot(RobotCall::Disarm) => change("disarm the rescue system"),
            Self::Robot(RobotCall::Rename(name)) => change(&format!("name the server {name}")),
            Self::Robot(RobotCall::Reset(_, clearance)) | Self::Shell(.., ShellCall::Reboot(clearance)) => {
                act(Deed::Interrupt, clearance)
            }
            Self::Shell(
                ..,
                ShellCall::Wipe(_, clearance)
                | ShellCall::Install(_, clearance)
                | ShellCall::ImageCommand(_, clearance)
                | ShellCall::Deprovision(clearance),
            ) => act(Deed::Overwrite, clearance),
            Self::Shell(..) => change("go on with its provisioning over SSH"),
        }
    }
}

impl Effectful for std::convert::Infallible {
    fn effect(&self) -> Option<Effect> {
        match *self {}
    }
}

impl Effectful for ReadType {
    fn effect(&self) -> Option<Effect> {
        None
    }
}

impl Effectful for Change {
    fn effect(&self) -> Option<Effect> {
        Some(match self {
            Self::CreateNetwork { name, .. } => (Deed::Create, format!("network {name}")),
            Self::CreateGroup { name, .. } => (Deed::Create, format!("placement group {name}")),
            Self::CreateBalancer { name, .. } => (Deed::Create, format!("load balancer {name}")),
            Self::Relabel(resource, id, labels) if labels.contains_key(CLAIM_TAG) => {
                (Deed::Claim, format!("{resource} {id}"))
            }
            Self::Relabel(resource, id, _) => (Deed::Change, format!("{resource} {id}: take the cluster's labels off")),
            Self::Balancer(id, change) => (Deed::Change, format!("load balancer {id}: {}", in_words(change))),
            Self::Server(id, ServerChange::Attach(network)) => {
                (Deed::Change, format!("server {id}: join network {network}"))
            }
            Self::Server(id, ServerChange::PowerOn) => (Deed::Change, format!("server {id}: power on")),
            Self::Server(id, ServerChange::ArmRescue(_)) => {
                (Deed::Change, format!("server {id}: arm the rescue system"))
            }
        })
    }
}

fn in_words(change: &BalancerChange) -> String {
    match change {
        BalancerChange::Rename(name) => format!("rename it {name}"),
        BalancerChange::Type(kind) => format!("make it an {kind}"),
        BalancerChange::Algorithm(algorithm) => format!("balance by {algorithm}"),
        BalancerChange::Attach(network) => format!("join network {network}"),
        BalancerChange::AddService(service) => format!("add the service on port {}", service.listen_port),
        BalancerChange::UpdateService(service) => format!("change the service on port {}", service.listen_port),
        BalancerChange::DeleteService(port) => format!("delete the service on port {port}"),
        BalancerChange::AddTarget(address, _) => format!("add the target {address}"),
        BalancerChange::RemoveTarget(address) => format!("remove the target {address}"),
    }
}
