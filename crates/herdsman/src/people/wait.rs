//! What an object waits for, from what the controller has written on it.

use herdsman_api::Time;
use herdsman_api::caph::{NewStatus, OldCondition};
use herdsman_api::mcm::{Machine, MachineClass, OperationState, Phase, PoolCondition};
use herdsman_plan::caph::conditions::{READY, WAITING};
use herdsman_plan::pool::{cause_named, cause_of, condition, is_available, problem_noted_on, without_summary};
use herdsman_plan::reason::Cause;
use herdsman_plan::record::Record;
use jiff::Timestamp;
use serde::Serialize;

use super::page::Tone;
use super::pool::Member;

/// How an object is doing, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Health {
    Problem,
    Busy,
    Well,
}

impl Health {
    pub fn mark(self) -> (Tone, &'static str) {
        match self {
            Self::Problem => (Tone::Bad, "✗ "),
            Self::Busy => (Tone::Busy, "… "),
            Self::Well => (Tone::Good, "✓ "),
        }
    }
}

/// Something that an object waits for.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Wait {
    /// Absent if another controller, or a later version, has written only words.
    pub cause: Option<Cause>,
    pub is_problem: bool,
    pub message: String,
    pub since: Option<Time>,
    pub deadline: Option<Time>,
    pub next_step: Option<&'static str>,
    pub remedy: Option<&'static str>,
}

impl Wait {
    fn of(cause: Cause, said: &str) -> Self {
        let message = match without_summary(cause, said) {
            detail if detail.is_empty() || detail == cause.summary() => cause.summary().into(),
            detail => format!("{}: {detail}", cause.summary()),
        };
        let (next_step, remedy) = (Some(cause.next_step()), Some(cause.remedy()));
        Self { cause: Some(cause), is_problem: cause.is_problem(), message, next_step, remedy, ..Self::default() }
    }

    pub fn in_words(message: &str, is_problem: bool, since: Option<Time>) -> Self {
        Self { message: message.into(), is_problem, since, ..Self::default() }
    }

    pub fn of_machine(machine: &Machine) -> Option<Self> {
        let (record, operation) = (Record::of(machine), &machine.status.last_operation);
        // The deadline is shown from the record, as a time from now.
        let suffix = record.deadline.map_or_default(|deadline| format!(" (deadline {deadline})"));
        let said = operation.description.strip_suffix(&suffix).unwrap_or(&operation.description);
        let (since, expiry) =
            (record.since.or(operation.last_update_time), machine.status.current_status.preserve_expiry_time);
        let is_failing = operation.state == OperationState::Failed;
        match cause_of(machine) {
            _ if expiry.is_some() && machine.phase() == Phase::Failed => {
                Some(Self { since, deadline: expiry, ..Self::of(Cause::Preserved, said) })
            }
            Some(cause) => Some(Self { since, deadline: record.deadline, ..Self::of(cause, said) }),
            None if expiry.is_some() => Some(Self { deadline: expiry, ..Self::of(Cause::Preserved, "") }),
            None if said.is_empty() || (is_available(machine) && !is_failing) => None,
            None if operation.state == OperationState::Successful => None,
            None => Some(Self::in_words(said, is_failing, since)),
        }
    }

    /// The original writes no `Problem` condition, but has these two.
    pub fn of_pool(conditions: &[PoolCondition]) -> Option<Self> {
        let kinds = [
            (condition::PROBLEM, None),
            (condition::FROZEN, Some(Cause::Overshoot)),
            (condition::REPLICA_FAILURE, Some(Cause::WriteRefused)),
        ];
        kinds.into_iter().find_map(|(kind, implied)| {
            let held = conditions.iter().find(|held| held.kind == kind && held.status == true.into())?;
            let since = held.last_transition_time;
            Some(match implied.or_else(|| cause_named(&held.reason)) {
                Some(cause) => Self { since, ..Self::of(cause, &held.message) },
                None => Self::in_words(&held.message, true, since),
            })
        })
    }

    pub fn of_class(class: &MachineClass) -> Option<Self> {
        problem_noted_on(class).map(|reason| Self::of(reason.cause, &reason.detail))
    }

    /// CAPH writes no `Waiting` condition, but says why an object is not `Ready`.
    pub fn of_conditions(old: &[OldCondition], new: &NewStatus) -> Option<Self> {
        if let Some(held) = new.condition(WAITING) {
            let dated = held.message.strip_suffix(')').and_then(|rest| rest.rsplit_once(" (deadline "));
            let dated = dated.and_then(|(said, time)| Some((said, time.parse::<Timestamp>().ok()?.into())));
            let (said, since) = (dated.map_or(&*held.message, |(said, _)| said), Some(held.last_transition_time));
            let wait = cause_named(&held.reason)
                .map_or_else(|| Self::in_words(said, true, None), |cause| Self::of(cause, said));
            return Some(Self { since, deadline: dated.map(|(_, deadline)| deadline), ..wait });
        }
        let is_grave = |held: &OldCondition| ["Warning", "Error"].contains(&held.severity.as_str());
        let failing =
            old.iter().filter(|held| held.status == false.into() && (held.kind == READY.kind.0 || is_grave(held)));
        let worst = failing.min_by_key(|held| !is_grave(held))?;
        let words = [&worst.reason, &worst.message].into_iter().filter(|part| !part.is_empty());
        let message = words.map(String::as_str).collect::<Vec<_>>().join(": ");
        Some(Self::in_words(&message, is_grave(worst), Some(worst.last_transition_time)))
    }

    /// The most telling wait among some machines, with that machine's name.
    pub fn of_worst<'a>(machines: impl Iterator<Item = &'a Member>) -> Option<Self> {
        let worst = machines.filter(|machine| machine.wait.is_some()).min_by_key(|machine| machine.likeness())?;
        let wait = worst.wait.clone()?;
        Some(Self { message: format!("{}: {}", worst.name, wait.message), ..wait })
    }

    pub fn health(&self) -> Health {
        if self.is_problem { Health::Problem } else { Health::Busy }
    }
}
