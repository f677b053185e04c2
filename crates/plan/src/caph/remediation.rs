//! Curing a machine by rebooting it, the same for cloud servers and bare-metal hosts.

use herdsman_api::caph::keys::annotation;
use herdsman_api::caph::{NewStatus, RemediationPhase, RemediationStatus, RemediationStrategy};
use herdsman_api::{ConditionStatus, Time, capi, duration};
use jiff::{SignedDuration, Timestamp};

use super::Write;
use super::conditions::Board;
use crate::census::Outage;
use crate::reason::{Cause, Reason};
use crate::standing::{Standing, after};

/// The machine that a remediation is about.
#[derive(Clone, Debug)]
pub struct Patient<'a> {
    /// Its Machine.
    pub machine: &'a capi::Machine,
    /// Why no reboot can help, if that is known.
    pub incurable: Option<&'a str>,
    /// When a reboot last cured it.
    pub cured_at: Option<Time>,
    /// The outage that it is dark in.
    pub outage: Option<Outage<'a>>,
}

/// What a remediation calls for now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// Nothing, ever again.
    Done,
    /// Nothing, until the reason's deadline or a change.
    Wait(Reason),
    /// A reboot, and then [`note_reboot`].
    Reboot,
    /// [`withdraw_request`], a stamp on the machine, and then the phase `Succeeded`.
    Cured,
    /// [`hand_over`], and then the phase `Deleting machine`.
    GiveUp(Verdict),
}

/// Why a machine is given up on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// No reboot can help.
    Incurable(String),
    /// It failed again soon after a cure.
    Relapse,
    /// The reboots that were allowed have not helped.
    Exhausted,
}

impl Verdict {
    /// The verdict, for people.
    pub fn explanation(&self) -> &str {
        match self {
            Self::Incurable(why) => why,
            Self::Relapse => "it failed again within the cooldown after a reboot had cured it",
            Self::Exhausted => "the reboots that the strategy allows have not cured it",
        }
    }
}

/// Decides what a remediation calls for.
pub fn next_step(
    strategy: Option<&RemediationStrategy>,
    status: &RemediationStatus,
    patient: &Patient,
    standing: &Standing,
    now: Timestamp,
) -> Step {
    if matches!(status.phase, RemediationPhase::Succeeded | RemediationPhase::HandedOver) {
        return Step::Done;
    }
    match (judge(strategy, status, patient, standing, now), patient.outage) {
        (Ok(Step::GiveUp(_)), Some(outage)) => Step::Wait(Reason::new(Cause::RepairSuspended, outage.to_string())),
        (Ok(step), _) => step,
        (Err(reason), _) => Step::Wait(reason),
    }
}

fn judge(
    strategy: Option<&RemediationStrategy>,
    status: &RemediationStatus,
    patient: &Patient,
    standing: &Standing,
    now: Timestamp,
) -> Result<Step, Reason> {
    if let Some(why) = patient.incurable {
        return Ok(Step::GiveUp(Verdict::Incurable(why.into())));
    }
    let strategy = strategy
        .filter(|strategy| matches!(strategy.kind.as_str(), "" | "Reboot"))
        .ok_or_else(|| Reason::invalid("spec.strategy.type", "must be Reboot"))?;
    let timeout = read("timeout", &strategy.timeout)?;
    let Some(rebooted) = status.last_remediated else {
        let cooldown = read("cooldown", if strategy.cooldown.is_empty() { "30m" } else { &strategy.cooldown })?;
        return Ok(match patient.cured_at {
            Some(cured) if now < after(cured.get(), cooldown) => Step::GiveUp(Verdict::Relapse),
            _ if strategy.retry_limit <= 0 => Step::GiveUp(Verdict::Exhausted),
            _ => Step::Reboot,
        });
    };
    let deadline = standing.deadline(rebooted.get(), timeout);
    if now < deadline {
        let progress = format!("reboot {} of {}", status.retry_count, strategy.retry_limit);
        // Rounded up, since a deadline is kept in whole seconds and must not wake the plan early.
        let deadline = after(deadline, SignedDuration::from_nanos(999_999_999));
        return Err(Reason::new(Cause::Rebooting, progress).until(deadline));
    }
    Ok(match patient.machine.has("NodeHealthy") {
        true => Step::Cured,
        false if status.retry_count < strategy.retry_limit => Step::Reboot,
        false => Step::GiveUp(Verdict::Exhausted),
    })
}

fn read(field: &str, text: &str) -> Result<SignedDuration, Reason> {
    duration::parse(text).map_err(|error| Reason::invalid(&format!("spec.strategy.{field}"), error))
}

/// Counts a reboot that was sent at `at`.
pub fn note_reboot(status: &mut RemediationStatus, strategy: Option<&RemediationStrategy>, at: Timestamp) {
    status.retry_count += 1;
    status.last_remediated = Some(at.into());
    let are_left = strategy.is_some_and(|strategy| status.retry_count < strategy.retry_limit);
    status.phase = if are_left { RemediationPhase::Running } else { RemediationPhase::Waiting };
}

/// The write that tells a Machine's owner to replace it, unless that is said already.
pub fn hand_over(machine: &capi::Machine, verdict: &Verdict, now: Timestamp) -> Option<Write> {
    const KIND: &str = "OwnerRemediated";
    let is_said =
        machine.status.conditions.iter().any(|held| held.kind == KIND && held.status == ConditionStatus::False);
    if is_said || machine.metadata.is_deleting() {
        return None;
    }
    let mut machine = machine.clone();
    let mut new = NewStatus { conditions: std::mem::take(&mut machine.status.conditions) };
    let (old, generation) = (&mut machine.status.deprecated.v1beta1.conditions, machine.metadata.generation);
    let mut board = Board { old, new: &mut new, generation, now: now.into() };
    let word = if *verdict == Verdict::Relapse { "RemediationCooldownTriggered" } else { "WaitingForRemediation" };
    board.set_old(KIND, ConditionStatus::False, "Warning", word, verdict.explanation());
    board.set_new(KIND, ConditionStatus::False, word, verdict.explanation());
    machine.status.conditions = new.conditions;
    Some(Write::UpdateStatus(machine.into()))
}

/// The write that takes a request for replacement off a Machine, if it bears one.
pub fn withdraw_request(machine: &capi::Machine) -> Option<Write> {
    let mut machine = machine.clone();
    machine.metadata.annotations.remove(annotation::REMEDIATE)?;
    Some(Write::Update(machine.into()))
}
