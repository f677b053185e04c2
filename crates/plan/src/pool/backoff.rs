//! Slowing down a set whose new machines keep failing before they join.

use herdsman_api::mcm::{Machine, OperationType};
use herdsman_api::{Meta, Time};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::lineup::{is_available, never_joined, phase_since};
use super::{SetView, note, replacements, template};
use crate::reason::{Cause, Reason};
use crate::record::Record;

/// How often the delay doubles before it stays as it is.
const DOUBLINGS: u32 = 5;

/// A run of failures with no join between them.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Streak {
    /// How many generations of machines have failed. Those that were under way together count once.
    rounds: u32,
    /// When the latest round failed.
    since: Time,
    /// A digest of the template and class that they were made from.
    recipe: u32,
}

impl Streak {
    fn stored(meta: &Meta) -> Option<Self> {
        serde_json::from_str(meta.annotation(note::BACKOFF)?).ok()
    }
}

/// Brings the set's streak up to date. `spent` are the failed Machines that it is about to delete.
pub(super) fn track(meta: &mut Meta, view: &SetView, live: &[&Machine], spent: &[&Machine]) {
    if spent.is_empty() && meta.annotation(note::BACKOFF).is_none() {
        return;
    }
    let recipe = recipe(view);
    let unbroken = |streak: &Streak| streak.recipe == recipe && !live.iter().any(|m| joined_since(m, streak.since));
    let streak = Streak::stored(meta).filter(unbroken);
    let is_news = |machine: &Machine| {
        streak.is_none_or(|s| machine.metadata.created() >= s.since.get() && phase_since(machine) > s.since)
    };
    let failed = spent.iter().filter(|m| is_news(m) && never_joined(m)).map(|machine| phase_since(machine)).max();
    let rounds = streak.map_or(1, |streak| streak.rounds.saturating_add(1));
    let streak = failed.map(|since| Streak { rounds, since, recipe }).filter(unbroken).or(streak);
    meta.set_annotation(note::BACKOFF, streak.and_then(|streak| serde_json::to_string(&streak).ok()).as_deref());
}

/// Why the set creates nothing yet, with the end of the wait as its deadline. One bad round causes no wait.
pub(super) fn wait(meta: &Meta, view: &SetView, now: Timestamp) -> Option<Reason> {
    let streak = Streak::stored(meta)?;
    let delay = view.settings.backoff_base.saturating_mul(1 << streak.rounds.checked_sub(2)?.min(DOUBLINGS));
    let end = Time::from(view.standing.deadline(streak.since.get(), delay)).get();
    (now < end).then(|| {
        let last =
            replacements(meta).pop().map(|last| format!("; the last was {}: {}", last.machine, last.description));
        let detail = format!("{} rounds in a row failed before joining{}", streak.rounds, last.unwrap_or_default());
        Reason::new(Cause::PoolBackingOff, detail).until(end)
    })
}

fn joined_since(machine: &Machine, since: Time) -> bool {
    let first_join = machine.status.last_operation.kind == OperationType::Create;
    is_available(machine)
        && phase_since(machine) >= since
        && Record::of(machine).joined.map_or(first_join, |joined| joined >= since)
}

fn recipe(view: &SetView) -> u32 {
    let class = view.class.map(|class| format!("{} {}", class.metadata.uid, class.metadata.generation));
    let spec = &view.set.spec.template.spec;
    let timeout = view.set.metadata.annotation(herdsman_api::keys::annotation::EFFECTIVE_CREATION_TIMEOUT);
    template::digest([
        template::hash(&view.set.spec.template, "").as_str(),
        timeout.or(spec.creation_timeout.as_deref()).unwrap_or_default(),
        spec.node_conditions.as_deref().unwrap_or_default(),
        class.as_deref().unwrap_or_default(),
    ])
}
