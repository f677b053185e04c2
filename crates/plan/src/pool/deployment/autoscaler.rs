//! The cluster autoscaler's way of naming the Machines that a scale-down should remove.

use std::collections::{HashMap, HashSet};

use herdsman_api::keys::annotation;
use herdsman_api::mcm::Phase;
use herdsman_api::{Meta, Object, Time};
use jiff::Timestamp;

use super::roster::Roster;
use crate::Write;
use crate::pool::draft::update;
use crate::pool::lineup::{CHOSEN_PRIORITY, chosen_at, is_live, time_in};

/// Prunes the deployment's list of `name~time` entries, and marks the listed Machines that are not marked yet.
pub(super) fn marks(meta: &mut Meta, roster: &Roster, now: Timestamp) -> Vec<Write> {
    let Some(list) = meta.annotation(annotation::TRIGGER_DELETION).map(str::to_owned) else {
        return Vec::new();
    };
    let machines: HashMap<_, _> = roster.machines().map(|machine| (machine.name(), machine)).collect();
    let may_yet_appear = roster.members.iter().any(|member| member.is_restoring());
    let (mut kept, mut seen, mut writes) = (Vec::new(), HashSet::new(), Vec::new());
    for entry in list.split(',').map(str::trim) {
        let (name, time) = entry.split_once('~').map_or((entry, None), |(name, time)| (name, Some(time)));
        let machine = machines.get(name).copied();
        let open = machine.map_or(may_yet_appear, |machine| is_live(machine) && machine.phase() != Phase::Failed);
        if !open || name.is_empty() || time.is_some_and(|time| time.parse::<Timestamp>().is_err()) || !seen.insert(name)
        {
            continue;
        }
        let time = time.map_or_else(|| scaler_time(meta, now), str::to_owned);
        writes.extend(machine.filter(|machine| chosen_at(machine).is_none()).map(|machine| {
            update(machine, |machine| {
                machine.metadata.set_annotation(annotation::PRIORITY, Some(CHOSEN_PRIORITY));
                machine.metadata.set_annotation(annotation::MARKED_FOR_DELETION, Some(&time));
            })
        }));
        kept.push(format!("{name}~{time}"));
    }
    meta.set_annotation(annotation::TRIGGER_DELETION, (!kept.is_empty()).then(|| kept.join(",")).as_deref());
    writes
}

/// The time for a bare name, which is how older autoscalers write their entries.
fn scaler_time(meta: &mut Meta, now: Timestamp) -> String {
    time_in(meta, annotation::SCALER_TIME).map(|time| time.to_string()).unwrap_or_else(|| {
        let time = Time::from(now).to_string();
        meta.set_annotation(annotation::SCALER_TIME, Some(&time));
        time
    })
}
