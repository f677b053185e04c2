//! A deployment's sets, and which of them is current.

use herdsman_api::core::Node;
use herdsman_api::mcm::{Machine, MachineSet};
use jiff::Timestamp;

use crate::pool::draft::{controls, count};
use crate::pool::lineup::is_live;
use crate::pool::restore::Restore;
use crate::pool::{DeploymentView, SetMembers, note, template};
use crate::record::is_restored;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Old,
    Current,
    /// The current set, which this very plan creates.
    New,
}

/// One of the deployment's sets.
#[derive(Clone, Copy)]
pub(super) struct Member<'a> {
    pub set: &'a MachineSet,
    pub machines: &'a [(&'a Machine, Option<&'a Node>)],
    pub busy: bool,
    pub role: Role,
    /// Whether it has the deployment's template. After a restore an old set can have it too.
    pub up_to_date: bool,
    pub restore: Restore,
}

impl<'a> Member<'a> {
    pub fn size(&self) -> usize {
        if self.set.metadata.is_deleting() { 0 } else { count(self.set.spec.replicas) }
    }

    /// How much of the surge it takes up: the Machines that it has or may make, terminating ones included.
    pub fn footprint(&self) -> usize {
        self.size().max(self.machines.len())
    }

    pub fn live(&self) -> impl Iterator<Item = (&'a Machine, Option<&'a Node>)> + use<'a> {
        self.machines.iter().copied().filter(|(machine, _)| is_live(machine))
    }

    /// Whether it has been told that it is an old set.
    pub fn is_retiring(&self) -> bool {
        self.set.metadata.annotation(note::IN_ROLLOUT) == Some(note::RETIRING)
    }

    pub fn is_restoring(&self) -> bool {
        self.restore != Restore::Over
    }

    fn holds_restored(&self) -> bool {
        self.size() > 0 && (self.is_restoring() || self.live().any(|(machine, _)| is_restored(machine)))
    }
}

/// The sets that a deployment controls, oldest first.
pub(super) struct Roster<'a> {
    pub members: Vec<Member<'a>>,
}

impl<'a> Roster<'a> {
    pub fn of(view: &'a DeploymentView<'a>, now: Timestamp) -> Self {
        let deployment = view.deployment;
        let member = |SetMembers { set, machines, busy }: &'a SetMembers<'a>| {
            let live = machines.iter().map(|&(machine, _)| machine).filter(|machine| is_live(machine));
            Member {
                set,
                machines,
                busy: *busy,
                role: Role::Old,
                up_to_date: template::is_same(&set.spec.template, &deployment.spec.template),
                restore: Restore::of(set, live, Some(deployment), view.standing, now),
            }
        };
        let mut members: Vec<_> =
            view.sets.iter().filter(|s| controls(deployment, &s.set.metadata)).map(member).collect();
        members.sort_by_key(|member| (member.set.metadata.created(), &member.set.metadata.name));

        // The oldest set with the template is current, unless it was only made while a restored one was away.
        let mut fitting: Vec<_> =
            members.iter_mut().filter(|m| m.up_to_date && !m.set.metadata.is_deleting()).collect();
        let restored = (fitting.len() > 1).then(|| fitting.iter().position(|member| member.holds_restored())).flatten();
        if let Some(current) = fitting.get_mut(restored.unwrap_or(0)) {
            current.role = Role::Current;
        }
        Self { members }
    }

    /// The roster as it will be with a new current set.
    pub fn with_new<'b>(&self, new: &'b SetMembers<'b>) -> Roster<'b>
    where
        'a: 'b,
    {
        let (set, machines) = (new.set, &new.machines[..]);
        let new = Member { set, machines, busy: false, role: Role::New, up_to_date: true, restore: Restore::Over };
        Roster { members: self.members.iter().copied().chain([new]).collect() }
    }

    pub fn sets(&self) -> impl Iterator<Item = &'a MachineSet> {
        self.members.iter().map(|member| member.set)
    }

    pub fn current(&self) -> Option<&Member<'a>> {
        self.members.iter().find(|member| member.role != Role::Old)
    }

    pub fn old(&self) -> impl Iterator<Item = &Member<'a>> {
        self.members.iter().filter(|member| member.role == Role::Old)
    }

    pub fn machines(&self) -> impl Iterator<Item = &'a Machine> {
        self.members.iter().flat_map(|member| member.machines).map(|&(machine, _)| machine)
    }

    /// Whether a current set exists beside old ones that still have or want Machines.
    pub fn is_rolling_out(&self) -> bool {
        self.current().is_some() && self.old().any(|member| member.footprint() > 0)
    }

    /// Whether no old set has a Machine, or can still get one.
    pub fn old_sets_are_gone(&self) -> bool {
        self.old().all(|member| member.footprint() == 0 && !member.busy)
    }
}
