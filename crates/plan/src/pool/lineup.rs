//! The order in which a set's Machines leave it. Sets follow it, and deployments predict them by it.

use herdsman_api::keys::{annotation, label};
use herdsman_api::mcm::{Machine, MachineSet, OperationType, Phase};
use herdsman_api::{Meta, Time};
use jiff::Timestamp;

use super::{preserve, restore};
use crate::record::Record;

/// The priority that the autoscaler's choices are given.
pub(super) const CHOSEN_PRIORITY: &str = "1";
/// The value of the `update-result` label after a good in-place update.
pub(super) const UPDATE_SUCCESSFUL: &str = "successful";

/// A Machine's place in the line. The least leaves first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank<'a> {
    wanted: bool,
    preserved: Option<(Keeper, Time)>,
    priority: i64,
    marked: Timestamp,
    just_restored: bool,
    phase: u8,
    created: Timestamp,
    name: &'a str,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Keeper {
    Set,
    Person,
}

pub(super) fn rank<'a>(machine: &'a Machine, set: &MachineSet, now: Timestamp) -> Rank<'a> {
    let meta = &machine.metadata;
    let keeper = if preserve::is_automatic(machine) { Keeper::Set } else { Keeper::Person };
    Rank {
        wanted: !must_go(machine, set, now),
        preserved: machine.status.current_status.preserve_expiry_time.map(|expiry| (keeper, expiry)),
        priority: meta.annotation(annotation::PRIORITY).and_then(|text| text.parse().ok()).unwrap_or(3),
        marked: time_in(meta, annotation::MARKED_FOR_DELETION).unwrap_or(Timestamp::MAX),
        just_restored: restore::is_just_restored(machine, now),
        // A machine that never joined holds no workload, while one that is Unknown may only be cut off.
        phase: match machine.phase() {
            Phase::New => 0,
            Phase::Failed if never_joined(machine) => 1,
            Phase::CrashLoopBackOff => 2,
            Phase::Pending => 3,
            Phase::Terminating
            | Phase::InPlaceUpdating
            | Phase::InPlaceUpdateSuccessful
            | Phase::InPlaceUpdateFailed => 4,
            Phase::Failed => 5,
            Phase::Unknown => 6,
            Phase::Available => 7,
            Phase::Running => 8,
        },
        created: meta.created(),
        name: &meta.name,
    }
}

/// Whether the set deletes the Machine even without a surplus.
pub(super) fn must_go(machine: &Machine, set: &MachineSet, now: Timestamp) -> bool {
    is_spent(machine, now)
        || chosen_at(machine).is_some_and(|mark| Some(mark) <= time_in(&set.metadata, annotation::SCALER_TIME))
}

/// Whether the Machine has failed, and nothing speaks for keeping it.
pub(super) fn is_spent(machine: &Machine, now: Timestamp) -> bool {
    machine.phase() == Phase::Failed && !machine.is_superseded() && !preserve::keeps(machine, now)
}

/// When the autoscaler chose the Machine for removal, if it has.
pub(super) fn chosen_at(machine: &Machine) -> Option<Timestamp> {
    let meta = &machine.metadata;
    time_in(meta, annotation::MARKED_FOR_DELETION)
        .filter(|_| meta.annotation(annotation::PRIORITY) == Some(CHOSEN_PRIORITY))
}

/// Whether the Machine is not on its way out.
pub(super) fn is_live(machine: &Machine) -> bool {
    !machine.metadata.is_deleting() && machine.phase() != Phase::Terminating
}

/// Whether the Machine serves, and is not being deleted.
pub fn is_available(machine: &Machine) -> bool {
    matches!(machine.phase(), Phase::Running | Phase::Available) && !machine.metadata.is_deleting()
}

/// Whether the Machine has just moved in after an in-place update, so that its set may not have grown for it yet.
pub(super) fn has_moved_in(machine: &Machine) -> bool {
    machine.metadata.label(label::UPDATE_RESULT) == Some(UPDATE_SUCCESSFUL)
}

/// Whether a Failed Machine failed before it was ever Running.
pub(super) fn never_joined(machine: &Machine) -> bool {
    matches!(machine.status.last_operation.kind, OperationType::Create | OperationType::None)
        && Record::of(machine).joined.is_none()
}

/// When the Machine entered its phase.
pub fn phase_since(machine: &Machine) -> Time {
    machine.status.current_status.last_update_time.unwrap_or_else(|| machine.metadata.created().into())
}

pub(super) fn time_in(meta: &Meta, key: &str) -> Option<Timestamp> {
    meta.annotation(key)?.parse().ok()
}
