//! One pass over a host: the means by which its states ask, wait and fail.

use herdsman_api::caph::{HetznerBareMetalHost, HostError, HostState, HostStatus};
use jiff::{SignedDuration, Timestamp};

use super::call::Exchange;
use super::words::{self, Mark};
use super::{Answer, Ask, Boot, Door, HostCall, HostCallKind, HostView, Memo, RobotCall, ShellCall, Sighting};
use crate::caph::{Call, Sheet};
use crate::fault::Fault;
use crate::fence::{Clearance, FRESH, Refusal};
use crate::reason::{Cause, Reason};
use crate::standing::after;

/// Why a pass ends before its state's work is done.
pub(super) enum Halt {
    /// A call or a note comes first. What the host was said to wait for still holds.
    Asked,
    /// It waits, or has failed.
    Stopped(Box<Stop>),
}

/// What a host waits for or has failed at.
pub(super) struct Stop {
    pub reason: Reason,
    pub mark: Option<Mark>,
    pub error: HostError,
}

impl Halt {
    pub fn error(error: HostError, mark: Mark, reason: Reason) -> Self {
        Self::Stopped(Box::new(Stop { reason, mark: Some(mark), error }))
    }

    pub fn marked(mark: Mark, reason: Reason) -> Self {
        Self::error(HostError::None, mark, reason)
    }
}

impl From<Reason> for Halt {
    fn from(reason: Reason) -> Self {
        Self::Stopped(Box::new(Stop { reason, mark: None, error: HostError::None }))
    }
}

pub(super) type Step<T = ()> = Result<T, Halt>;

/// A look that still holds.
#[derive(Clone, Copy)]
pub(super) struct Seen<'a> {
    pub sighting: &'a Sighting,
    pub began: Timestamp,
}

pub(super) struct Pass<'a> {
    pub view: &'a HostView<'a>,
    pub sheet: Sheet<'a, HetznerBareMetalHost, HostCall>,
    pub memo: Memo,
    pub now: Timestamp,
}

impl<'a> Pass<'a> {
    pub fn stored(&self) -> &'a HostStatus {
        &self.view.host.spec.status
    }

    pub fn status(&mut self) -> &mut HostStatus {
        &mut self.sheet.object.spec.status
    }

    /// Moves on to a state, in which nothing of the last one counts.
    pub fn enter(&mut self, state: HostState) {
        self.clear_error();
        let status = self.status();
        (status.provisioning_state, status.reboot_triggered_at, status.rebooted) = (state, None, false);
        (self.memo.working_since, self.memo.order, self.memo.arrived_on) = (None, None, None);
        if let Some(climb) = &mut self.memo.climb {
            climb.next = None;
        }
        self.next_stage();
    }

    /// Makes the process forget its answers.
    pub fn next_stage(&mut self) {
        self.memo.stage = self.memo.stage.wrapping_add(1);
    }

    pub fn set_error(&mut self, error: HostError, message: &str) {
        let status = self.status();
        if (status.error_type, status.error_message.as_str()) != (error, message) {
            (status.error_type, status.error_message, status.error_count) = (error, message.into(), 1);
        }
    }

    /// Clears any error but a permanent one.
    pub fn clear_error(&mut self) {
        let status = self.status();
        if status.error_type != HostError::Permanent {
            (status.error_type, status.error_message, status.error_count) = Default::default();
            self.memo.failure = None;
        }
    }

    /// Makes a call, or says why such calls fail.
    pub fn ask(&mut self, call: HostCall) -> Halt {
        let kind = call.kind();
        let Some(reason) = self.sheet.call(call) else { return Halt::Asked };
        self.trouble(kind, reason)
    }

    /// What the failure of a call means for the host.
    pub fn trouble(&self, kind: HostCallKind, reason: Reason) -> Halt {
        match self.fault(kind) {
            Some(Fault::Credentials) => Halt::marked(words::BAD_LOGIN, reason),
            Some(Fault::VmUnknown) => {
                let detail = format!("Robot knows no server {}", self.view.host.spec.server_id);
                Halt::error(HostError::Permanent, words::NO_SERVER, Reason::new(Cause::HostUnfit, detail))
            }
            Some(Fault::KeyMissing) => Halt::error(HostError::Preparation, words::BAD_KEY, reason),
            _ => reason.into(),
        }
    }

    /// How the latest call of a kind has failed.
    pub fn fault(&self, kind: HostCallKind) -> Option<Fault> {
        self.sheet.attempts.failure(kind)?.failure.fault
    }

    /// The answer to a call, which is made once in a stage.
    fn once(&mut self, call: HostCall) -> Step<&'a Answer> {
        match self.view.memory.exchange(call.kind()).filter(|held| held.call == call) {
            Some(held) => Ok(&held.answer),
            None => Err(self.ask(call)),
        }
    }

    pub fn robot(&mut self, call: RobotCall) -> Step<&'a Answer> {
        self.check_login()?;
        self.once(HostCall::Robot(call))
    }

    pub fn shell(&mut self, door: Door, boot: &Boot, call: ShellCall) -> Step<&'a Answer> {
        self.once(HostCall::Shell(door, boot.clone(), call))
    }

    /// The latest look, however old.
    pub fn last_look(&self) -> Option<(&'a Exchange, &'a Sighting)> {
        let held = self.view.memory.exchange(HostCallKind::Look)?;
        let Answer::Look(sighting) = &held.answer else { return None };
        Some((held, sighting))
    }

    /// A look that is fresh enough to act on.
    pub fn look(&mut self, ask: Ask) -> Step<Seen<'a>> {
        let call = HostCall::Look(ask);
        match self.last_look().filter(|(held, _)| held.call == call && self.now < after(held.ended, FRESH)) {
            Some((held, sighting)) => Ok(Seen { sighting, began: held.began }),
            None => Err(self.ask(call)),
        }
    }

    /// Repeats the latest look after the usual period, or at a deadline that comes sooner.
    pub fn look_again(&mut self, deadline: Option<Timestamp>) {
        let Some((held, _)) = self.last_look() else { return };
        let usual = after(held.ended, self.view.settings.hosts.poll_period);
        if self.sheet.reached(deadline.filter(|&at| at > held.began).map_or(usual, |at| at.min(usual))) {
            self.sheet.call(held.call.clone());
        }
    }

    /// When this state's work must be done. The clock starts when that is first asked.
    pub fn work_deadline(&mut self, limit: SignedDuration) -> Timestamp {
        self.view.standing.deadline(*self.memo.working_since.get_or_insert(self.now), limit)
    }

    /// A clearance, or the note that lets the fence give one in the next pass.
    pub fn cleared<A>(&mut self, verdict: Result<Clearance<A>, Refusal>) -> Step<Clearance<A>> {
        verdict.map_err(|refusal| match refusal {
            Refusal::StaleRead => {
                self.memo.confirmed_at = Some(self.now);
                Halt::Asked
            }
            Refusal::NotOurs(detail) => Reason::new(Cause::HostUnclaimed, detail).into(),
            Refusal::Frozen(freeze) => Reason::from(freeze).into(),
        })
    }
}
