//! A set's part in preservation: which failed Machines it keeps, and which it marks for keeping.

use std::cmp::Reverse;

use herdsman_api::keys::annotation;
use herdsman_api::mcm::{Machine, MachineSet, Phase};
use jiff::Timestamp;

use super::draft::{count, update};
use super::lineup::chosen_at;
use crate::Write;

pub(super) const NOW: &str = "now";
const WHEN_FAILED: &str = "when-failed";
const AUTOMATIC: &str = "auto-preserved";
const NEVER: &str = "false";

/// What is asked for the Machine. The value noted from its Node outranks its own.
pub(super) fn wish(machine: &Machine) -> Option<&str> {
    let keys = [annotation::LAST_NODE_PRESERVE, annotation::PRESERVE];
    let mut values = keys.into_iter().filter_map(|key| machine.metadata.annotation(key));
    values.find(|value| [NOW, WHEN_FAILED, AUTOMATIC, NEVER].contains(value))
}

/// Whether a Failed Machine is preserved, or about to be.
pub(super) fn keeps(machine: &Machine, now: Timestamp) -> bool {
    match machine.status.current_status.preserve_expiry_time {
        Some(expiry) => now < expiry.get(),
        None => wish(machine).is_some_and(|wish| wish != NEVER),
    }
}

pub(super) fn is_automatic(machine: &Machine) -> bool {
    machine.metadata.annotation(annotation::PRESERVE) == Some(AUTOMATIC)
}

pub(super) fn is_failed_and_preserved(machine: &Machine) -> bool {
    machine.phase() == Phase::Failed && machine.is_preserved()
}

/// Marks the newest Failed Machines up to the set's limit, or unmarks the oldest beyond it.
pub(super) fn marks(set: &MachineSet, live: &[&Machine]) -> Vec<Write> {
    let limit = count(set.spec.auto_preserve_failed_machine_max);
    let mut marked: Vec<_> = live.iter().filter(|machine| is_automatic(machine)).collect();
    let mark = |machine: &Machine, value| update(machine, |m| m.metadata.set_annotation(annotation::PRESERVE, value));
    if marked.len() >= limit {
        marked.sort_by_key(|machine| Reverse((machine.metadata.created(), &machine.metadata.name)));
        return marked.iter().skip(limit).map(|machine| mark(machine, None)).collect();
    }
    // In a surplus, keeping a failed machine would cost a healthy one its place.
    if live.len() > count(set.spec.replicas) {
        return Vec::new();
    }
    let mut failed: Vec<_> = live.iter().filter(|machine| is_candidate(machine)).collect();
    failed.sort_by_key(|machine| Reverse((machine.metadata.created(), &machine.metadata.name)));
    failed.iter().take(limit - marked.len()).map(|machine| mark(machine, Some(AUTOMATIC))).collect()
}

fn is_candidate(machine: &Machine) -> bool {
    machine.phase() == Phase::Failed
        && wish(machine).is_none()
        && !machine.is_preserved()
        && !machine.is_superseded()
        && chosen_at(machine).is_none()
}
