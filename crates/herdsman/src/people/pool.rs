//! Machines sorted into their sets and deployments, each with how it is doing.

use std::collections::HashMap;

use herdsman_api::keys::annotation;
use herdsman_api::mcm::{Machine, MachineDeployment, MachineSet, Phase};
use herdsman_api::{ConditionStatus, Meta, Object, Time};
use herdsman_control::inspect::Snapshot;
use herdsman_plan::pool::{Replacement, condition, is_available, is_same_template, phase_since, replacements};
use herdsman_plan::reason::Cause;
use serde::Serialize;

use super::wait::{Health, Wait};

/// A deployment, or a set on its own.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Pool {
    pub kind: &'static str,
    pub name: String,
    pub health: Health,
    pub class: String,
    pub wanted: usize,
    pub ready: usize,
    pub is_deleting: bool,
    pub is_paused: bool,
    pub rollout: Option<Rollout>,
    pub wait: Option<Wait>,
    /// Oldest first.
    pub replacements: Vec<Replacement>,
    /// The current one first, then the newest.
    pub sets: Vec<Set>,
}

/// How far a change of template has come.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Rollout {
    /// The ready Machines of the current template.
    pub updated: usize,
    /// The Machines of other templates.
    pub old: usize,
    pub is_stalled: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Set {
    pub name: String,
    pub revision: Option<u64>,
    pub is_current: bool,
    pub wanted: usize,
    pub ready: usize,
    /// Worst first, and like ones together.
    pub machines: Vec<Member>,
}

/// A Machine in brief.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Member {
    pub name: String,
    pub health: Health,
    pub is_ready: bool,
    pub phase: &'static str,
    pub phase_since: Time,
    pub vm: Option<String>,
    pub node: Option<String>,
    pub wait: Option<Wait>,
}

impl Member {
    pub fn of(machine: &Machine) -> Self {
        let (wait, is_ready) = (Wait::of_machine(machine), is_available(machine));
        let (phase, phase_since) = match machine.metadata.deletion_timestamp {
            Some(deleted) => (Phase::Terminating, deleted),
            None => (machine.phase(), phase_since(machine)),
        };
        Self {
            name: machine.name().into(),
            health: wait.as_ref().map_or(if is_ready { Health::Well } else { Health::Busy }, Wait::health),
            is_ready,
            phase: phase.into(),
            phase_since,
            vm: machine.vm_id().map(Into::into),
            node: machine.node_name().map(Into::into),
            wait,
        }
    }

    /// What machines have in common that are shown as one group.
    pub fn likeness(&self) -> (Health, bool, Option<Cause>, &'static str) {
        let cause = self.wait.as_ref().and_then(|wait| wait.cause);
        (self.health, cause.is_none(), cause, self.phase)
    }
}

impl Pool {
    pub fn machines(&self) -> impl Iterator<Item = &Member> {
        self.sets.iter().flat_map(|set| &set.machines)
    }

    /// The pool's wait, unless it only repeats that of some of its machines.
    pub fn own_wait(&self) -> Option<&Wait> {
        let is_repeat =
            |wait: &Wait| self.machines().filter_map(|it| it.wait.as_ref()).any(|it| it.cause == wait.cause);
        self.wait.as_ref().filter(|wait| wait.cause.is_none() || !is_repeat(wait))
    }

    fn new<T: Object>(object: &T, class: &str, replicas: i32, wait: Option<Wait>, sets: Vec<Set>) -> Self {
        Self {
            kind: T::KIND.name,
            name: object.name().into(),
            health: Health::Well,
            class: class.into(),
            wanted: replicas.try_into().unwrap_or_default(),
            ready: sets.iter().map(|set| set.ready).sum(),
            is_deleting: object.meta().is_deleting(),
            is_paused: false,
            rollout: None,
            wait,
            replacements: replacements(object.meta()),
            sets,
        }
    }

    fn judged(self) -> Self {
        let own = match self.rollout {
            Some(Rollout { is_stalled: true, .. }) => Health::Problem,
            None if self.ready == self.wanted && !self.is_deleting => Health::Well,
            _ => Health::Busy,
        };
        let others = self.machines().map(|machine| machine.health).chain(self.wait.as_ref().map(Wait::health));
        Self { health: others.fold(own, Health::min), ..self }
    }
}

/// Who owns what in a snapshot. An object whose owner is not in it counts as ownerless.
pub struct Family<'a> {
    sets: HashMap<Option<&'a str>, Vec<&'a MachineSet>>,
    machines: HashMap<Option<&'a str>, Vec<&'a Machine>>,
}

impl<'a> Family<'a> {
    pub fn of(snapshot: &'a Snapshot) -> Self {
        Self {
            sets: by_owner(&snapshot.sets, &snapshot.deployments),
            machines: by_owner(&snapshot.machines, &snapshot.sets),
        }
    }

    pub fn ownerless_sets(&self) -> &[&'a MachineSet] {
        self.sets.get(&None).map_or(&[], Vec::as_slice)
    }

    pub fn ownerless_machines(&self) -> &[&'a Machine] {
        self.machines.get(&None).map_or(&[], Vec::as_slice)
    }

    pub fn deployment(&self, deployment: &MachineDeployment) -> Pool {
        let (spec, conditions) = (&deployment.spec, &deployment.status.conditions);
        let owned = self.sets.get(&Some(deployment.metadata.uid.as_str())).into_iter().flatten();
        let mut sets: Vec<_> =
            owned.map(|set| self.set(set, is_same_template(&set.spec.template, &spec.template))).collect();
        sets.sort_by_key(|set| std::cmp::Reverse((set.is_current, set.revision)));
        let rollout = Rollout {
            updated: sets.iter().filter(|set| set.is_current).map(|set| set.ready).sum(),
            old: sets.iter().filter(|set| !set.is_current).map(|set| set.machines.len()).sum(),
            is_stalled: conditions
                .iter()
                .any(|it| it.kind == condition::PROGRESSING && it.status == ConditionStatus::False),
        };
        let pool =
            Pool::new(deployment, &spec.template.spec.class.name, spec.replicas, Wait::of_pool(conditions), sets);
        let rollout = Some(rollout).filter(|rollout| rollout.old > 0 || rollout.is_stalled);
        Pool { rollout, is_paused: spec.paused, ..pool }.judged()
    }

    /// A set as a pool of its own.
    pub fn lone_set(&self, set: &MachineSet) -> Pool {
        let (class, wait) = (&set.spec.template.spec.class.name, Wait::of_pool(&set.status.conditions));
        Pool::new(set, class, set.spec.replicas, wait, vec![self.set(set, true)]).judged()
    }

    fn set(&self, set: &MachineSet, is_current: bool) -> Set {
        let machines = members(self.machines.get(&Some(set.metadata.uid.as_str())).into_iter().flatten().copied());
        Set {
            name: set.name().into(),
            revision: set.metadata.annotation(annotation::REVISION).and_then(|number| number.parse().ok()),
            is_current,
            wanted: set.spec.replicas.try_into().unwrap_or_default(),
            ready: machines.iter().filter(|machine| machine.is_ready).count(),
            machines,
        }
    }
}

/// The Machines in brief: worst first, like ones together, and otherwise as they came.
pub fn members<'a>(machines: impl IntoIterator<Item = &'a Machine>) -> Vec<Member> {
    let mut members: Vec<_> = machines.into_iter().map(Member::of).collect();
    members.sort_by_key(Member::likeness);
    members
}

/// The object among `owners` that controls another.
pub fn owner_of<'a, T: Object>(object: &Meta, owners: &'a [T]) -> Option<&'a T> {
    let uid = &object.controller()?.uid;
    owners.iter().find(|owner| owner.meta().uid == *uid)
}

fn by_owner<'a, T: Object>(objects: &'a [T], owners: &'a [impl Object]) -> HashMap<Option<&'a str>, Vec<&'a T>> {
    let mut groups: HashMap<_, _> = owners.iter().map(|owner| (Some(owner.meta().uid.as_str()), Vec::new())).collect();
    for object in objects {
        let owner = object.meta().controller().map(|owner| owner.uid.as_str());
        groups.entry(owner.filter(|_| groups.contains_key(&owner))).or_default().push(object);
    }
    groups
}
