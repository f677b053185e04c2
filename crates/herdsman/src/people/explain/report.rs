//! An explanation as data.

use herdsman_api::core::Node;
use herdsman_api::keys::annotation;
use herdsman_api::mcm::{Machine, MachineClass, MachineDeployment, MachineSet, OperationType, Phase};
use herdsman_api::{Object, Time};
use herdsman_control::inspect::Snapshot;
use herdsman_plan::pool::phase_since;
use herdsman_plan::reason::Cause;
use herdsman_plan::record::{Record, is_restored};
use jiff::Timestamp;
use serde::Serialize;

use super::hetzner::{Infrastructure, Server};
use crate::people::cluster::Cluster;
use crate::people::pool::{Family, Member, Pool, members, owner_of};
use crate::people::vacancy::Vacancy;
use crate::people::wait::Wait;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    pub kind: &'static str,
    pub name: String,
    /// Where the object is; for a Node, where no Machine was found for it.
    pub namespace: Option<String>,
    pub vacancy: Option<Vacancy>,
    /// For a pool without a wait of its own, the most telling of its machines'.
    pub wait: Option<Wait>,
    #[serde(flatten)]
    pub subject: Subject,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub console: Option<Vec<String>>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Subject {
    Machine(Box<Life>),
    Pool(Box<Pool>),
    Class { provider: String, secrets: Vec<String>, is_deleting: bool, machines: Vec<Member> },
    Cluster(Box<Infrastructure<Cluster>>),
    Server(Box<Infrastructure<Server>>),
    Node { is_ready: bool, vm: Option<String>, is_marked_unmanaged: bool },
}

/// Where a machine belongs, and what it has been through.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Life {
    #[serde(flatten)]
    pub member: Member,
    pub deployment: Option<String>,
    pub set: Option<String>,
    pub class: String,
    /// Absent unless the Node itself was read.
    pub node_is_ready: Option<bool>,
    /// Why it was given up on, which its deletion no longer says.
    pub failed: Option<Cause>,
    pub timeline: Vec<Step>,
}

#[derive(Debug, Serialize)]
pub struct Step {
    pub stage: Stage,
    /// Absent if it is still to come.
    pub at: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Stage {
    Requested,
    Restored,
    Launched,
    Registered,
    Ready,
    Impaired,
    Unhealthy,
    GivenUp,
    DeletionRequested,
}

impl Explanation {
    fn of<T: Object>(object: &T, wait: Option<Wait>, subject: Subject, snapshot: &Snapshot, now: Timestamp) -> Self {
        let namespace = &object.meta().namespace;
        let vacancy = Vacancy::in_namespace(snapshot.leases.as_deref(), namespace, now);
        let (name, namespace) = (object.name().into(), Some(namespace.clone()));
        Self { kind: T::KIND.name, name, namespace, vacancy, wait, subject, console: None }
    }

    pub fn of_machine(machine: &Machine, node: Option<&Node>, snapshot: &Snapshot, now: Timestamp) -> Self {
        let set = owner_of(&machine.metadata, &snapshot.sets);
        let life = Life {
            member: Member::of(machine),
            deployment: set.and_then(|set| owner_of(&set.metadata, &snapshot.deployments)).map(|it| it.name().into()),
            set: set.map(|set| set.name().into()),
            class: machine.spec.class.name.clone(),
            node_is_ready: node.map(Node::is_ready),
            failed: Record::of(machine).failed,
            timeline: timeline(machine, node),
        };
        Self::of(machine, life.member.wait.clone(), Subject::Machine(Box::new(life)), snapshot, now)
    }

    pub fn of_deployment(deployment: &MachineDeployment, snapshot: &Snapshot, now: Timestamp) -> Self {
        Self::of_pool(deployment, Family::of(snapshot).deployment(deployment), snapshot, now)
    }

    pub fn of_set(set: &MachineSet, snapshot: &Snapshot, now: Timestamp) -> Self {
        Self::of_pool(set, Family::of(snapshot).lone_set(set), snapshot, now)
    }

    fn of_pool(object: &impl Object, pool: Pool, snapshot: &Snapshot, now: Timestamp) -> Self {
        let wait = pool.own_wait().cloned().or(Wait::of_worst(pool.machines()));
        Self::of(object, wait, Subject::Pool(Box::new(pool)), snapshot, now)
    }

    pub fn of_class(class: &MachineClass, snapshot: &Snapshot, now: Timestamp) -> Self {
        let uses_it = |machine: &&Machine| {
            machine.metadata.namespace == class.metadata.namespace && machine.spec.class.name == class.name()
        };
        let subject = Subject::Class {
            provider: class.provider.clone(),
            secrets: class.secret_refs().map(|(_, secret)| secret.name.clone()).collect(),
            is_deleting: class.metadata.is_deleting(),
            machines: members(snapshot.machines.iter().filter(uses_it)),
        };
        Self::of(class, Wait::of_class(class), subject, snapshot, now)
    }

    /// A Node that no Machine in view stands for.
    pub fn of_node(node: &Node, namespace: Option<&str>) -> Self {
        let subject = Subject::Node {
            is_ready: node.is_ready(),
            vm: node.vm_id().map(Into::into),
            is_marked_unmanaged: node.metadata.annotation(annotation::NOT_MANAGED).is_some(),
        };
        let (name, namespace) = (node.name().into(), namespace.map(Into::into));
        Self { kind: Node::KIND.name, name, namespace, vacancy: None, wait: None, subject, console: None }
    }
}

/// What has happened, in order, and then what is still to come. A stage whose time nobody noted is left out.
fn timeline(machine: &Machine, node: Option<&Node>) -> Vec<Step> {
    let (record, phase, meta) = (Record::of(machine), machine.phase(), &machine.metadata);
    let entered = |phases: &[Phase]| phases.contains(&phase).then(|| phase_since(machine));
    let is_first_join = machine.status.last_operation.kind == OperationType::Create;
    let first = if is_restored(machine) { Stage::Restored } else { Stage::Requested };
    let stages = [
        (first, meta.creation_timestamp),
        (Stage::Launched, record.launched),
        (Stage::Registered, record.registered.or(node.and_then(|node| node.metadata.creation_timestamp))),
        (Stage::Ready, record.joined.or(entered(&[Phase::Running, Phase::Available]).filter(|_| is_first_join))),
        (Stage::Unhealthy, entered(&[Phase::Unknown])),
        (Stage::Impaired, record.impaired),
        (Stage::GivenUp, entered(&[Phase::Failed])),
        (Stage::DeletionRequested, meta.deletion_timestamp),
    ];
    let is_joining = matches!(phase, Phase::New | Phase::CrashLoopBackOff | Phase::Pending) && !meta.is_deleting();
    let is_ahead = |stage| match stage {
        Stage::Launched => machine.vm_id().is_none(),
        stage => matches!(stage, Stage::Registered | Stage::Ready),
    };
    let is_shown = |step: &Step| step.at.is_some() || (is_joining && is_ahead(step.stage));
    let mut steps: Vec<_> = stages.into_iter().map(|(stage, at)| Step { stage, at }).filter(is_shown).collect();
    steps.sort_by_key(|step| (step.at.is_none(), step.at));
    steps
}
