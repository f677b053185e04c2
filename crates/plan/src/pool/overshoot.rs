//! The freeze that stops a set with far too many Machines from creating more.

use herdsman_api::Meta;
use herdsman_api::keys::{annotation, label};

use super::draft::count;
use super::{SetView, note, validate};
use crate::reason::{Cause, Reason};

const FROZEN: &str = "True";

pub(super) fn is_frozen(meta: &Meta) -> bool {
    meta.label(label::FREEZE) == Some(FROZEN)
}

pub(super) fn set_frozen(meta: &mut Meta, frozen: bool) {
    if frozen != is_frozen(meta) {
        meta.set_label(label::FREEZE, frozen.then_some(FROZEN));
    }
}

/// Freezes or thaws a set that has `machines` Machines, terminating ones included.
pub(super) fn judge(meta: &mut Meta, view: &SetView, machines: usize) -> Option<Reason> {
    let replicas = count(view.set.spec.replicas);
    let entitled = match view.deployment.map(|deployment| validate::deployment(deployment, view.settings)) {
        Some(Ok(pace)) => pace.ceiling().max(replicas),
        _ => 2 * replicas,
    };
    let pardoned = meta.annotations.remove(annotation::UNFREEZE).is_some();
    // After a scale-down the earlier allowance holds until the count has come down, however slow the drains are.
    let allowance = match meta.annotation(note::ALLOWANCE).and_then(|text| text.parse::<usize>().ok()) {
        _ if machines <= entitled => entitled,
        Some(earlier) if !pardoned => earlier.max(entitled),
        None if !pardoned && is_frozen(meta) => entitled,
        _ => machines,
    };
    meta.set_annotation(note::ALLOWANCE, (machines + replicas > 0).then(|| allowance.to_string()).as_deref());

    let limit = allowance.saturating_add(count(view.settings.safety_up).max(1));
    let thaw = limit.saturating_sub(count(view.settings.safety_down)).max(allowance);
    let frozen = machines >= limit || (is_frozen(meta) && machines > thaw);
    set_frozen(meta, frozen);
    frozen.then(|| Reason::new(Cause::Overshoot, format!("it has {machines}, and its limit is {limit}")))
}
