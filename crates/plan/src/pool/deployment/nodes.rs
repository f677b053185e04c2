//! What a rollout puts on Nodes and takes off again, and how a Machine that was updated in place changes sets.
//!
//! That move has three steps. The Machine gets its new owner, and a label that shields it from being
//! a surplus. Then the sets are resized and its Node is put back into service. Then the label goes.

use herdsman_api::Object;
use herdsman_api::core::{Node, Taint};
use herdsman_api::keys::{annotation, label, node_condition, taint};
use herdsman_api::mcm::{Machine, MachineSet, Phase};
use jiff::Timestamp;

use super::roster::{Member, Role, Roster};
use super::sizes::Sizes;
use crate::Write;
use crate::pool::draft::{adopt, update};
use crate::pool::lineup::{UPDATE_SUCCESSFUL, has_moved_in, is_available};
use crate::pool::validate::{Method, Pace};
use crate::pool::{DeploymentView, preserve};

pub(super) const TAINT_VALUE: &str = "True";

/// What to do about one mark.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Want {
    On,
    Off,
    AsItIs,
}

impl Want {
    /// The state to change to, if any.
    fn change(self, present: bool) -> Option<bool> {
        match self {
            Self::On if !present => Some(true),
            Self::Off if present => Some(false),
            _ => None,
        }
    }
}

/// The marks that a deployment's Nodes should bear.
#[derive(Clone, Copy)]
pub(super) struct Marks {
    /// On old Nodes: the taint that steers pods to new ones.
    taint: Want,
    /// On old Nodes: the label that announces an in-place update.
    candidate: Want,
    /// On all Nodes: the annotations that keep the autoscaler away.
    pinned: Want,
}

const NO_MARKS: Marks = Marks { taint: Want::Off, candidate: Want::Off, pinned: Want::Off };

impl Marks {
    pub fn wanted(view: &DeploymentView, roster: &Roster, pace: Pace) -> Self {
        if roster.old().all(|member| member.machines.is_empty()) {
            return NO_MARKS;
        }
        if view.deployment.spec.paused {
            return Self { taint: Want::AsItIs, candidate: Want::AsItIs, pinned: Want::AsItIs };
        }
        let old_are_serving = roster.old().flat_map(|member| member.machines).any(|(machine, _)| is_available(machine));
        Self {
            taint: if pace.method == Method::Recreate { Want::AsItIs } else { Want::On },
            candidate: if pace.is_in_place() { Want::On } else { Want::Off },
            pinned: if old_are_serving && view.settings.annotate_during_rollout { Want::On } else { Want::AsItIs },
        }
    }

    pub fn taints_old_nodes(self) -> bool {
        self.taint == Want::On
    }

    pub fn old_nodes_are_tainted(self, roster: &Roster) -> bool {
        !self.taints_old_nodes()
            || roster.old().flat_map(tended).all(|(_, node)| node.has_taint(taint::PREFER_NO_SCHEDULE))
    }

    /// Moves updated Machines to the current set, and unshields those that have settled in.
    pub fn machine_writes<'a>(self, roster: &'a Roster, sizes: &'a Sizes) -> impl Iterator<Item = Write> {
        let destination =
            roster.current().filter(|current| current.role == Role::Current && self.candidate == Want::On);
        roster.members.iter().zip(&sizes.replicas).flat_map(move |(member, &size)| {
            member.live().filter_map(move |(machine, node)| {
                if has_moved_in(machine) {
                    let in_service = machine.is_superseded() || node.is_none_or(|node| !reports_success(node));
                    let unshield = |machine: &mut Machine| machine.metadata.set_label(label::UPDATE_RESULT, None);
                    return (in_service && size == member.size()).then(|| update(machine, unshield));
                }
                let to =
                    destination.filter(|_| member.role == Role::Old && member.is_retiring() && member.size() > 0)?;
                node.filter(|node| is_updated(machine, node)).map(|_| move_machine(machine, member.set, to.set))
            })
        })
    }

    pub fn node_writes<'a>(self, roster: &'a Roster, sizes: &'a Sizes, now: Timestamp) -> impl Iterator<Item = Write> {
        roster.members.iter().flat_map(move |member| {
            let marks = match member.role {
                Role::Old if member.up_to_date => Self { candidate: Want::Off, ..self },
                Role::Old => self,
                Role::Current | Role::New => Self { pinned: self.pinned, ..NO_MARKS },
            };
            tended(member).filter_map(move |(machine, node)| {
                // An update whose Machine stays where it is, as after a rollback, ends like one that has moved.
                let stays = marks.candidate == Want::Off && is_updated(machine, node);
                if stays || (has_moved_in(machine) && reports_success(node)) {
                    return Some(update(node, return_to_service));
                }
                marks.node_write(machine, node, sizes.selected.contains(machine.name()), now)
            })
        })
    }

    fn node_write(self, machine: &Machine, node: &Node, select: bool, now: Timestamp) -> Option<Write> {
        let (meta, own) = (&node.metadata, &machine.spec.node_template);
        let taint = self.taint.change(node.has_taint(taint::PREFER_NO_SCHEDULE));
        let taint = taint.filter(|&on| on || !own.spec.taints.iter().any(|held| held.key == taint::PREFER_NO_SCHEDULE));
        // An update that has begun cannot be called back, so its labels stay until it has ended.
        let candidate = self.candidate.change(meta.label(label::CANDIDATE_FOR_UPDATE).is_some());
        let candidate = candidate.filter(|&on| on || !is_selected(node));
        // A value that somebody else has set is neither claimed nor removed.
        let pinned = match self.pinned {
            Want::On => self.pinned.change(meta.annotation(annotation::SCALE_DOWN_DISABLED).is_some()),
            _ => self.pinned.change(meta.annotation(annotation::SCALE_DOWN_DISABLED_BY_US).is_some()),
        };
        let pinned = pinned.filter(|&on| on || !is_preserved(machine, node, now));
        if taint.is_none() && candidate.is_none() && pinned.is_none() && !select {
            return None;
        }
        Some(update(node, |node| {
            match taint {
                Some(true) => node.set_taint(Taint::new(taint::PREFER_NO_SCHEDULE, TAINT_VALUE, "PreferNoSchedule")),
                Some(false) => node.remove_taint(taint::PREFER_NO_SCHEDULE),
                None => {}
            }
            let meta = &mut node.metadata;
            if let Some(on) = candidate {
                meta.set_label(label::CANDIDATE_FOR_UPDATE, on.then_some("true"));
            }
            if select {
                meta.set_label(label::SELECTED_FOR_UPDATE, Some("true"));
            }
            if let Some(on) = pinned {
                let from_template = own.metadata.annotations.get(annotation::SCALE_DOWN_DISABLED).map(String::as_str);
                meta.set_annotation(annotation::SCALE_DOWN_DISABLED, from_template.or(on.then_some("true")));
                meta.set_annotation(annotation::SCALE_DOWN_DISABLED_BY_US, on.then_some("true"));
            }
        }))
    }
}

/// Takes a rollout's marks off the Nodes of a deployment that leaves its sets behind.
pub(super) fn abandon(roster: &Roster, now: Timestamp) -> impl Iterator<Item = Write> {
    roster
        .members
        .iter()
        .flat_map(tended)
        .filter_map(move |(machine, node)| NO_MARKS.node_write(machine, node, false, now))
}

pub(super) fn any_is_tainted(member: &Member) -> bool {
    tended(member).any(|(_, node)| node.has_taint(taint::PREFER_NO_SCHEDULE))
}

pub(super) fn is_selected(node: &Node) -> bool {
    node.metadata.label(label::SELECTED_FOR_UPDATE).is_some()
}

/// The Nodes that a rollout may write to.
fn tended<'a>(member: &Member<'a>) -> impl Iterator<Item = (&'a Machine, &'a Node)> + use<'a> {
    member.live().filter(|(machine, _)| !machine.is_superseded()).filter_map(|(machine, node)| Some((machine, node?)))
}

/// Whether preservation needs the autoscaler's annotations, or is about to.
fn is_preserved(machine: &Machine, node: &Node, now: Timestamp) -> bool {
    machine.is_preserved()
        || node.metadata.annotation(annotation::PRESERVE).or(preserve::wish(machine)) == Some(preserve::NOW)
        || (machine.phase() == Phase::Failed && preserve::keeps(machine, now))
}

fn reports_success(node: &Node) -> bool {
    node.metadata.label(label::UPDATE_RESULT) == Some(UPDATE_SUCCESSFUL)
}

/// Whether the node agent has succeeded, and the machine controller has taken note.
fn is_updated(machine: &Machine, node: &Node) -> bool {
    reports_success(node)
        && node.condition(node_condition::IN_PLACE_UPDATE).is_some_and(|stage| stage.reason == "UpdateSuccessful")
        && !matches!(machine.phase(), Phase::InPlaceUpdating | Phase::InPlaceUpdateFailed)
        && !machine.is_superseded()
}

fn move_machine(machine: &Machine, from: &MachineSet, to: &MachineSet) -> Write {
    update(machine, |machine| {
        let meta = &mut machine.metadata;
        meta.labels.retain(|key, _| !from.spec.template.metadata.labels.contains_key(key));
        meta.labels.extend(to.spec.template.metadata.labels.clone());
        meta.set_label(label::UPDATE_RESULT, Some(UPDATE_SUCCESSFUL));
        adopt(to, meta);
    })
}

fn return_to_service(node: &mut Node) {
    for key in [label::CANDIDATE_FOR_UPDATE, label::SELECTED_FOR_UPDATE, label::UPDATE_RESULT] {
        node.metadata.set_label(key, None);
    }
    node.metadata.set_annotation(annotation::UPDATE_FAILED_REASON, None);
    node.spec.unschedulable = false;
    node.remove_taint(taint::PREFER_NO_SCHEDULE);
    node.set_taint(Taint::new(taint::CRITICAL_COMPONENTS, "", "NoSchedule"));
}
