//! What sets and deployments both say in their status: counts, failures, conditions and their chief problem.

use herdsman_api::keys::annotation;
use herdsman_api::mcm::{
    ErrorCode, FailedMachine, LastOperation, Machine, MachineClass, MachineTemplate, OperationState, Phase,
    PoolCondition,
};
use herdsman_api::{ConditionStatus, Time};

use super::lineup::{is_available, never_joined};
use super::preserve::is_failed_and_preserved;
use crate::Event;
use crate::reason::{Cause, Reason};
use crate::record::Record;

/// Types of conditions on sets and deployments.
pub mod condition {
    /// On a deployment: enough of its Machines are available.
    pub const AVAILABLE: &str = "Available";
    /// On a deployment: how its rollout is going.
    pub const PROGRESSING: &str = "Progressing";
    /// The API server refuses to create or delete Machines.
    pub const REPLICA_FAILURE: &str = "ReplicaFailure";
    /// A set has overshot, and creates no Machines.
    pub const FROZEN: &str = "Frozen";
    /// What best explains the pool's trouble. Its reason is the name of a cause.
    pub const PROBLEM: &str = "Problem";
    /// On a deployment: too many Nodes are down for any to be replaced.
    pub const REPAIR_SUSPENDED: &str = "RepairSuspended";
}

/// The reason of the `Frozen` condition.
pub(super) const OVERSHOOTING: &str = "OverShootingReplicaCount";

/// With these bounds a status stays far below etcd's limit, however many machines fail.
const MAX_FAILED_MACHINES: usize = 50;
const MAX_DESCRIPTION_CHARS: usize = 2000;

/// Counts of some Machines.
#[derive(Default)]
pub(super) struct Tally<'a> {
    pub all: i32,
    pub ready: i32,
    pub available: i32,
    pub preserved_failed: i32,
    failing: Vec<&'a Machine>,
    worst: Option<Trouble<'a>>,
    suspended: Option<Trouble<'a>>,
}

/// The Machines that share a cause.
#[derive(Clone, Copy)]
struct Trouble<'a> {
    cause: Cause,
    count: usize,
    example: &'a Machine,
}

impl<'a> Trouble<'a> {
    /// Keeps the most telling cause, and of its Machines the first by name.
    fn note(held: &mut Option<Self>, cause: Cause, machine: &'a Machine) {
        match held {
            Some(held) if held.cause < cause => {}
            Some(held) if held.cause == cause => {
                held.count += 1;
                held.example = std::cmp::min_by_key(held.example, machine, |machine| &machine.metadata.name);
            }
            _ => *held = Some(Self { cause, count: 1, example: machine }),
        }
    }

    fn reason(self) -> Reason {
        let (name, said) = (&self.example.metadata.name, &self.example.status.last_operation.description);
        let said = without_summary(self.cause, said);
        match self.count {
            1 => Reason::new(self.cause, format!("1 machine, {name}: {said}")),
            count => Reason::new(self.cause, format!("{count} machines, such as {name}: {said}")),
        }
    }
}

impl<'a> Tally<'a> {
    pub fn of(machines: impl IntoIterator<Item = &'a Machine>) -> Self {
        let mut tally = Self::default();
        machines.into_iter().for_each(|machine| tally.add(machine));
        tally.failing.sort_unstable_by_key(|machine| &machine.metadata.name);
        tally
    }

    fn add(&mut self, machine: &'a Machine) {
        let preserved_failed = is_failed_and_preserved(machine);
        self.all += 1;
        self.available += i32::from(is_available(machine));
        self.ready += i32::from(is_available(machine) && machine.phase() == Phase::Running);
        self.preserved_failed += i32::from(preserved_failed);
        if preserved_failed {
            return;
        }
        if machine.status.last_operation.state == OperationState::Failed {
            self.failing.push(machine);
        }
        if let Some(cause) = cause_of(machine).filter(|&cause| cause.is_problem() || cause == Cause::Throttled) {
            Trouble::note(&mut self.worst, cause, machine);
            if cause == Cause::RepairSuspended {
                Trouble::note(&mut self.suspended, cause, machine);
            }
        }
    }

    pub fn failed_machines(&self) -> Vec<FailedMachine> {
        let entry = |machine: &&Machine| {
            let operation = &machine.status.last_operation;
            FailedMachine {
                name: machine.metadata.name.clone(),
                provider_id: machine.spec.provider_id.clone(),
                last_operation: LastOperation { description: shortened(&operation.description), ..operation.clone() },
                owner_ref: machine.metadata.controller().map_or_default(|set| set.name.clone()),
            }
        };
        self.failing.iter().take(MAX_FAILED_MACHINES).map(entry).collect()
    }

    pub fn repair_suspended(&self) -> Option<Reason> {
        self.suspended.map(Trouble::reason)
    }

    /// The most telling of a pool's own problems, or else of its Machines'.
    pub fn chief_problem(&self, own: impl IntoIterator<Item = Reason>) -> Option<Reason> {
        // A class also reports lesser things, such as leaked VMs, which must not hide a failing machine.
        let outranks =
            |own: &Reason| own.cause <= Cause::RestorePaused || self.worst.is_none_or(|w| own.cause <= w.cause);
        own.into_iter().min_by_key(|reason| reason.cause).filter(outranks).or_else(|| self.worst.map(Trouble::reason))
    }

    /// The event for a problem that is new and the pool's own. Machines announce theirs themselves.
    pub fn announce(&self, problem: Option<&Reason>, stored: &[PoolCondition]) -> Option<Event> {
        let known = find(stored, condition::PROBLEM).map(|held| held.reason.as_str());
        let problem = problem.filter(|problem| known != Some(problem.cause.name()))?;
        (problem.cause != Cause::Overshoot && self.worst.is_none_or(|worst| worst.cause != problem.cause))
            .then(|| problem.into())
    }
}

/// What a Machine waits for. Another controller's Machines have no record, so their phase and error code speak.
pub fn cause_of(machine: &Machine) -> Option<Cause> {
    // Most Machines wait for nothing, and need not be parsed to learn that.
    if machine.status.last_known_state.contains("\"cause\"") {
        return Record::of(machine).cause;
    }
    Some(match (machine.phase(), machine.status.last_operation.error_code) {
        (Phase::CrashLoopBackOff, ErrorCode::ResourceExhausted) => Cause::CapacityExhausted,
        (Phase::CrashLoopBackOff, ErrorCode::Unauthenticated) => Cause::CredentialsRefused,
        (Phase::CrashLoopBackOff, ErrorCode::PermissionDenied) => Cause::PermissionDenied,
        (Phase::CrashLoopBackOff, ErrorCode::Unavailable | ErrorCode::DeadlineExceeded) => Cause::CloudUnavailable,
        (Phase::CrashLoopBackOff, _) => Cause::CloudRefused,
        (Phase::Failed, _) if never_joined(machine) => Cause::CreationTimedOut,
        (Phase::Failed, _) => Cause::HealthTimedOut,
        (Phase::Unknown, _) => Cause::NodeUnhealthy,
        (Phase::InPlaceUpdateFailed, _) => Cause::InPlaceUpdateFailed,
        _ => return None,
    })
}

/// What is wrong with a template's class.
pub(super) fn class_problem(template: &MachineTemplate, class: Option<&MachineClass>) -> Option<Reason> {
    let name = &template.spec.class.name;
    let Some(class) = class else {
        return Some(Reason::new(Cause::ClassMissing, format!("spec.template.spec.class.name is {name:?}")));
    };
    let Reason { cause, detail, .. } = problem_noted_on(class)?;
    Some(Reason::new(cause, format!("MachineClass {name}: {detail}")))
}

/// The problem that the machine role has written on a class.
pub fn problem_noted_on(class: &MachineClass) -> Option<Reason> {
    let (cause, said) = class.metadata.annotation(annotation::PROBLEM)?.split_once(": ")?;
    let cause = cause_named(cause)?;
    Some(Reason::new(cause, without_summary(cause, said)))
}

pub(super) fn refusal(write_error: Option<&str>) -> Option<Reason> {
    write_error.map(|error| Reason::new(Cause::WriteRefused, error))
}

/// The cause that a condition or annotation names.
pub fn cause_named(name: &str) -> Option<Cause> {
    Cause::ALL.iter().copied().find(|cause| cause.name() == name)
}

/// A message without the opening words that a new reason of the same cause would repeat.
pub fn without_summary(cause: Cause, message: &str) -> &str {
    message.strip_prefix(cause.summary()).and_then(|rest| rest.strip_prefix(": ")).unwrap_or(message)
}

pub(super) fn shortened(description: &str) -> String {
    description.chars().take(MAX_DESCRIPTION_CHARS).collect()
}

pub(super) fn find<'a>(conditions: &'a [PoolCondition], kind: &str) -> Option<&'a PoolCondition> {
    conditions.iter().find(|held| held.kind == kind)
}

/// Edits a list of conditions, moving times only on a change and keeping conditions of other types.
pub(super) struct Conditions<'a> {
    pub list: &'a mut Vec<PoolCondition>,
    pub now: Time,
    /// Whether the schema keeps `lastUpdateTime`. The original's drops it from sets.
    pub has_update_time: bool,
}

impl Conditions<'_> {
    pub fn set(&mut self, kind: &str, status: ConditionStatus, reason: &str, message: &str) {
        let mut wanted = PoolCondition {
            kind: kind.into(),
            status,
            reason: reason.into(),
            message: message.into(),
            last_transition_time: Some(self.now),
            last_update_time: self.has_update_time.then_some(self.now),
        };
        match self.list.iter_mut().find(|held| held.kind == kind) {
            None => self.list.push(wanted),
            Some(held) if held.status != status => *held = wanted,
            Some(held) if held.reason != reason || held.message != message => {
                wanted.last_transition_time = held.last_transition_time;
                *held = wanted;
            }
            Some(_) => {}
        }
    }

    /// Sets a condition that is True with a reason and message while it holds, and absent otherwise.
    pub fn flag(&mut self, kind: &str, holds: Option<(&str, &str)>) {
        match holds {
            Some((reason, message)) => self.set(kind, ConditionStatus::True, reason, message),
            None => self.list.retain(|held| held.kind != kind),
        }
    }

    pub fn explain(&mut self, kind: &str, reason: Option<&Reason>) {
        let words = reason.map(|reason| (reason.cause.name(), reason.to_string()));
        self.flag(kind, words.as_ref().map(|(name, message)| (*name, message.as_str())));
    }
}
