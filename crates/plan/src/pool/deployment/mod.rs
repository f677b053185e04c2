//! Sizing a deployment's sets, and rolling its Machines from one template to the next.

mod adoption;
mod autoscaler;
mod nodes;
mod revision;
mod roster;
mod sizes;
mod status;

use herdsman_api::keys::{annotation, finalizer, label, taint};
use herdsman_api::mcm::{MachineDeployment, MachineSet};
use herdsman_api::{Meta, Object};
use jiff::Timestamp;

use self::roster::{Member, Role, Roster};
use self::sizes::{Licence, Sizes};
use super::draft::{Draft, count, delete, leaves_orphans, stored_count};
use super::replacement::remember;
use super::report::{class_problem, refusal};
use super::restore::Restore;
use super::validate::{Method, Pace};
use super::{DeploymentView, SetMembers, note, overshoot, replacements, validate};
use crate::reason::{Cause, Reason};
use crate::standing::Freeze;
use crate::{Event, Plan, Write};

/// Decides what a deployment does now.
pub fn plan_deployment(view: &DeploymentView, now: Timestamp) -> Plan {
    let (deployment, freeze) = (view.deployment, view.standing.freeze);
    if freeze == Some(Freeze::Control) {
        return Plan { reason: freeze.map(Reason::from), ..Plan::default() };
    }
    let roster = Roster::of(view, now);
    let pace = validate::deployment(deployment, view.settings);
    let mut draft = Draft::new(deployment);
    let mut problems: Vec<_> = freeze.map(Reason::from).into_iter().chain(refusal(view.write_error)).collect();
    if deployment.metadata.is_deleting() {
        wind_up(&mut draft, view, &roster, now);
    } else {
        let class = class_problem(&deployment.spec.template, view.class);
        let can_launch = class.as_ref().is_none_or(|problem| problem.cause > Cause::InvalidClass);
        problems.extend(pace.clone().err().into_iter().chain(class));
        if freeze.is_none() {
            draft.hold(true);
            if let Ok(pace) = pace {
                Planner { view, now, pace, can_launch, draft: &mut draft }.tend(&roster);
            }
        }
    }
    status::report(draft, view, &roster, pace.ok(), problems, now)
}

fn wind_up(draft: &mut Draft<MachineDeployment>, view: &DeploymentView, roster: &Roster, now: Timestamp) {
    if leaves_orphans(&view.deployment.metadata) {
        if view.standing.freeze.is_none() && draft.write(nodes::abandon(roster, now)) == 0 {
            draft.hold(false);
        }
    } else if roster.members.is_empty() {
        draft.hold(false);
    } else {
        draft.write(roster.sets().filter(|set| !set.metadata.is_deleting()).map(delete));
    }
}

struct Planner<'a, 'd> {
    view: &'a DeploymentView<'a>,
    now: Timestamp,
    pace: Pace,
    /// Whether the template's class can make machines. If not, no old one is given up for a new one.
    can_launch: bool,
    draft: &'a mut Draft<'d, MachineDeployment>,
}

impl Planner<'_, '_> {
    fn tend(&mut self, roster: &Roster) {
        let (view, deployment) = (self.view, self.view.deployment);
        if self.draft.write(adoption::writes(view)) > 0 || !deployment.metadata.has_finalizer(finalizer::MANAGER) {
            return;
        }
        if let Some(to) = deployment.spec.rollback_to.as_ref().filter(|_| !deployment.spec.paused) {
            let event = revision::roll_back(&mut self.draft.edited, roster, to.revision);
            return self.draft.plan.events.push(event);
        }
        gather_from_sets(&mut self.draft.edited.metadata, roster);
        // A set must know the autoscaler's choice before it shrinks.
        let marks = autoscaler::marks(&mut self.draft.edited.metadata, roster, self.now);
        if self.draft.write(marks) > 0 {
            return;
        }
        for member in &roster.members {
            if let Restore::Until(end) = member.restore {
                self.draft.plan.wake_by(end);
            }
        }
        let waits = deployment.spec.paused || (self.pace.method == Method::Recreate && !roster.old_sets_are_gone());
        if roster.current().is_some() || waits {
            return self.roll(roster);
        }
        let set = revision::new_set(view, roster);
        self.roll(&roster.with_new(&SetMembers { set: &set, machines: Vec::new(), busy: false }));
    }

    fn roll(&mut self, roster: &Roster) {
        let (view, deployment) = (self.view, self.view.deployment);
        let marks = nodes::Marks::wanted(view, roster, self.pace);
        let licence = if deployment.spec.paused {
            Licence::Paused { revision: revision::number(&deployment.metadata) }
        } else {
            // Pods that leave one old Node should not land on the next.
            let fenced_off = marks.old_nodes_are_tainted(roster) || view.write_error.is_some();
            Licence::Rolling { may_retire: self.can_launch && fenced_off }
        };
        let sizes = Sizes::decide(roster, self.pace, licence, self.now);
        let obsolete = revision::obsolete(deployment, roster, &sizes.replicas, self.now, &mut self.draft.plan);
        for (member, &size) in roster.members.iter().zip(&sizes.replicas) {
            if obsolete.contains(&member.set.name()) {
                self.draft.write([delete(member.set)]);
            } else if !member.set.metadata.is_deleting() {
                let set = self.shape(member, roster, size, &marks);
                self.store(member, set);
            }
        }
        self.draft.write(marks.machine_writes(roster, &sizes));
        self.draft.write(marks.node_writes(roster, &sizes, self.now));
    }

    /// A set as it should be.
    fn shape(&self, member: &Member, roster: &Roster, size: usize, marks: &nodes::Marks) -> MachineSet {
        let deployment = self.view.deployment;
        let mut set = member.set.clone();
        if member.role != Role::Old {
            revision::make_current(&mut set, deployment, roster);
        }
        let meta = &mut set.metadata;
        if size > 0 || size != member.size() || member.role == Role::New {
            set.spec.replicas = stored_count(size);
            let surge = if self.pace.method == Method::Rolling { self.pace.surge } else { 0 };
            let most = stored_count(self.pace.replicas + surge);
            meta.set_annotation(annotation::DESIRED_REPLICAS, Some(&self.pace.replicas.to_string()));
            meta.set_annotation(annotation::MAX_REPLICAS, Some(&most.to_string()));
        }
        let in_use = size > 0 || !member.machines.is_empty();
        if member.role == Role::New && in_use {
            meta.set_annotation(note::ALLOWANCE, Some(&self.pace.ceiling().to_string()));
        }
        if roster.is_rolling_out() || roster.old_sets_are_gone() {
            let part = if member.role == Role::Old { note::RETIRING } else { note::GROWING };
            meta.set_annotation(note::IN_ROLLOUT, (in_use && roster.is_rolling_out()).then_some(part));
        }
        let retiring = member.role == Role::Old && in_use;
        if !retiring || !deployment.spec.paused {
            meta.set_label(label::SCALE_UP_DISABLED, (retiring && self.pace.is_in_place()).then_some("true"));
        }
        // The original lifts the taint only from the Nodes of a set that has this annotation.
        let tainted = (retiring && marks.taints_old_nodes()) || nodes::any_is_tainted(member);
        meta.set_annotation(taint::PREFER_NO_SCHEDULE, tainted.then_some(nodes::TAINT_VALUE));
        if deployment.metadata.annotation(annotation::UNFREEZE).is_some() && overshoot::is_frozen(meta) {
            meta.set_annotation(annotation::UNFREEZE, Some("True"));
        }
        set
    }

    fn store(&mut self, member: &Member, set: MachineSet) {
        let (from, to) = (member.size(), count(set.spec.replicas));
        if from != to {
            let way = if to > from { "up" } else { "down" };
            let message = format!("Scaled {way} machine set {} from {from} to {to}", set.name());
            self.draft.plan.events.push(Event::normal("ScalingMachineSet", message));
        }
        if member.role == Role::New {
            self.draft.write([Write::Create(set.into())]);
        } else if set != *member.set {
            self.draft.write([Write::Update(set.into())]);
        }
    }
}

/// Copies to the deployment what its sets know: the revision, an overshoot, and the last replacements.
fn gather_from_sets(meta: &mut Meta, roster: &Roster) {
    if let Some(current) = roster.current() {
        let revision = revision::number(&current.set.metadata);
        if revision > revision::highest_old(roster) {
            meta.set_annotation(annotation::REVISION, Some(&revision.to_string()));
        }
    }
    let frozen = roster.sets().any(|set| overshoot::is_frozen(&set.metadata));
    overshoot::set_frozen(meta, frozen);
    if !frozen {
        meta.set_annotation(annotation::UNFREEZE, None);
    }
    remember(meta, roster.sets().flat_map(|set| replacements(&set.metadata)));
}
