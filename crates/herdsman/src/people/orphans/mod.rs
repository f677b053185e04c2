//! `herdsman orphans`: the VMs with the cluster's tags that no Machine stands for.

pub mod terminate;
mod text;

use anyhow::{bail, ensure};
use clap::Args;
use herdsman_api::{Object, Time, duration};
use herdsman_control::caph;
use herdsman_control::inspect::{NodeSight, Stray, Survey, Unsearched};
use herdsman_control::mcm::MACHINE_LEASE;
use herdsman_plan::orphan::Kept;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::vacancy::Vacancy;
use super::{Common, Format, nothing_in};

/// The flags of `herdsman orphans`.
#[derive(Args)]
pub struct Flags {
    /// Drain this VM's Node, terminate the VM and delete the Node, after asking
    #[arg(long, value_name = "ID", conflicts_with = "all_namespaces")]
    terminate: Option<String>,
    /// Do not ask
    #[arg(long, requires = "terminate")]
    yes: bool,
    /// How long to wait for the pods to leave, and then for the VM to stop; no pod is ever forced out
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = duration::parse, requires = "terminate")]
    timeout: SignedDuration,
    #[command(flatten)]
    common: Common,
}

/// The strays of the namespaces in view that have a class or a HetznerCluster.
#[derive(Debug, Serialize)]
pub struct Orphans {
    /// A namespace comes once for its classes, and once for each HetznerCluster.
    namespaces: Vec<Namespace>,
    /// Why one of the two APIs is left out.
    unread: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Namespace {
    name: String,
    cluster: Option<String>,
    is_paused: bool,
    /// The owner tag of this namespace's controller.
    owner: Option<String>,
    vacancy: Option<Vacancy>,
    strays: Vec<Orphan>,
    unsearched: Vec<Unsearched>,
}

/// A stray VM.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Orphan {
    id: String,
    name: String,
    zone: String,
    state: String,
    launched_at: Time,
    owner: Option<String>,
    claim: Option<String>,
    kept: Kept,
    node: NodeState,
}

#[derive(Debug, Serialize)]
#[serde(tag = "state")]
enum NodeState {
    Ready { name: String },
    NotReady { name: String },
    Absent,
    Unknown { why: String },
}

impl Orphan {
    pub fn of(Stray { vm, kept, node }: &Stray) -> Self {
        Self {
            id: vm.id.clone(),
            name: vm.name.clone(),
            zone: vm.zone.clone(),
            state: vm.state.to_string(),
            launched_at: vm.launched_at.into(),
            owner: vm.owner.clone(),
            claim: vm.claim.as_ref().map(ToString::to_string),
            kept: *kept,
            node: match node {
                NodeSight::Found(node) if node.is_ready() => NodeState::Ready { name: node.name().into() },
                NodeSight::Found(node) => NodeState::NotReady { name: node.name().into() },
                NodeSight::Absent => NodeState::Absent,
                NodeSight::Unknown(why) => NodeState::Unknown { why: why.clone() },
            },
        }
    }
}

impl Orphans {
    pub fn of(surveys: Vec<Survey>, now: Timestamp) -> Self {
        let namespace = |survey: Survey| Namespace {
            owner: survey.owner().map(Into::into),
            vacancy: match (&survey.cluster, &survey.lease) {
                (None, lease) => Vacancy::of(MACHINE_LEASE, lease.as_ref(), now),
                (Some(_), None) => Some(Vacancy::Unknown),
                (Some(_), lease) => Vacancy::of(caph::LEASE, lease.as_ref(), now),
            },
            strays: survey.strays.iter().map(Orphan::of).collect(),
            name: survey.namespace,
            cluster: survey.cluster,
            is_paused: survey.is_paused,
            unsearched: survey.unsearched,
        };
        Self { namespaces: surveys.into_iter().map(namespace).collect(), unread: None }
    }
}

pub async fn run(flags: Flags) -> anyhow::Result<()> {
    if let Some(vm_id) = &flags.terminate {
        return terminate::run(vm_id, &flags).await;
    }
    let inspector = flags.common.connect().await?;
    let (surveys, unread) = inspector.surveys().await?;
    let orphans = Orphans { unread, ..Orphans::of(surveys, Timestamp::now()) };
    if orphans.namespaces.is_empty() && flags.common.output == Format::Text {
        bail!(nothing_in(inspector.namespace(), "MachineClass or HetznerCluster that leads to a cloud"));
    }
    flags.common.show(&orphans)?;
    let is_complete = orphans.namespaces.iter().all(|namespace| namespace.unsearched.is_empty());
    ensure!(is_complete, "the list may be incomplete, because not every cloud could be searched");
    Ok(())
}
