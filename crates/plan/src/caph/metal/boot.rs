//! Climbing the ladder: timing its moves, and sending each rung once.

use herdsman_api::caph::{HostError, HostState};
use jiff::{SignedDuration, Timestamp};

use super::pass::{Halt, Pass, Seen, Step};
use super::{Climb, Door, Goal, HostCall, HostCallKind, Ladder, Move, Order, RobotCall, RobotKind, Rung, Sent};
use super::{ShellCall, ShellKind, Sight, words};
use crate::fault::Fault;
use crate::fence;
use crate::reason::{Cause, Reason};
use crate::remote::ResetType;
use crate::standing::after;

/// A reset that Robot has refused this often counts as spent, so that the ladder still ends.
const REFUSALS: u32 = 3;
/// An arming lapses after an hour, and a reset can wait that long for the rate limit.
const ARMING_LIFE: SignedDuration = SignedDuration::from_mins(40);

fn kind_of(rung: Rung) -> HostCallKind {
    if rung == Rung::Ssh { HostCallKind::Shell(ShellKind::Reboot) } else { HostCallKind::Robot(RobotKind::Reset) }
}

fn describe(sight: &Sight) -> &str {
    match sight {
        Sight::Arrived => "the awaited system answers",
        Sight::Absent(reason) | Sight::Stuck(reason) | Sight::Wrong(reason) => &reason.detail,
        Sight::Quiet => "no rescue system answers",
        Sight::Blind => "the Node cannot be read",
    }
}

impl<'a> Pass<'a> {
    pub(super) fn ladder(&self, goal: Goal) -> Ladder<'a> {
        let rung = Rung::recorded(self.stored().error_type).unwrap_or(Rung::Ssh);
        Ladder { goal, rung, offered: &self.stored().reboot_types, settings: &self.view.settings.hosts }
    }

    /// When this much time will have passed since the last rung. A host that has no time recorded gets it now.
    pub(super) fn after_rung(&mut self, wait: SignedDuration) -> Timestamp {
        let now = self.now.into();
        let sent = self.status().reboot_triggered_at.get_or_insert(now).get();
        // The stored time is rounded down, which must not shorten a wait.
        self.view.standing.deadline(after(sent, SignedDuration::from_secs(1)), wait)
    }

    /// Acts on a sight. It returns `Ok` only once the goal is reached.
    pub(super) fn climb(&mut self, goal: Goal, seen: Seen, sight: &Sight) -> Step {
        let next = self.ladder(goal).next_move(sight);
        let next = next.map(|(next, wait)| (next, self.after_rung(wait.max(SignedDuration::ZERO))));
        let climb = self.course(goal);
        (climb.seen, climb.next) = (describe(sight).into(), None);
        match next {
            // Only a look that began after the deadline shows that the host has missed it.
            Some((next, due)) if *sight != Sight::Arrived && seen.began < due => {
                Err(self.wait_for(goal, sight, &next, due))
            }
            Some((Move::Accept, _)) => Ok(()),
            Some((Move::Climb(rung), due)) => {
                self.course(goal).next = Some((rung.to_string(), due.into()));
                self.set_next_boot(goal)?;
                Err(self.order(goal, rung))
            }
            Some((Move::Fail(reason), _)) => Err(self.run_out(goal, reason)),
            None => {
                self.look_again(None);
                Err(Halt::marked(words::REBOOTING, Reason::new(Cause::WorkloadUnreachable, describe(sight))))
            }
        }
    }

    fn course(&mut self, goal: Goal) -> &mut Climb {
        self.memo.climb.take_if(|climb| climb.goal != goal);
        self.memo.climb.get_or_insert_with(|| Climb::towards(goal))
    }

    fn wait_for(&mut self, goal: Goal, sight: &Sight, next: &Move, due: Timestamp) -> Halt {
        let next = match next {
            Move::Accept => "taking it for booted".into(),
            Move::Climb(rung) => rung.to_string(),
            Move::Fail(_) => "giving up".into(),
        };
        let detail = format!("{goal}, after a {}; seen: {}; next: {next}", self.ladder(goal).rung, describe(sight));
        self.course(goal).next = Some((next, due.into()));
        self.look_again(Some(due));
        let mark = match sight {
            _ if goal == Goal::Reboot => words::REBOOTING,
            Sight::Absent(reason) if reason.cause == Cause::SshRefused => words::REFUSED,
            _ => words::UNDER_WAY,
        };
        Halt::marked(mark, Reason::new(Cause::HostBooting, detail).until(due))
    }

    /// Makes sure that the next boot goes where it should. Robot is told once for each reset.
    pub(super) fn set_next_boot(&mut self, goal: Goal) -> Step {
        let call =
            if goal == Goal::Rescue { RobotCall::Arm(self.stored_key(Door::Rescue)?) } else { RobotCall::Disarm };
        let armed = self.view.memory.exchange(HostCallKind::Robot(RobotKind::Arm));
        if armed.is_some_and(|armed| self.now >= after(armed.ended, ARMING_LIFE)) {
            return Err(self.ask(HostCall::Robot(call)));
        }
        self.robot(call).map(drop)
    }

    /// The error is fatal, so that the host is tried again, unless it has gone this way with machine after machine.
    fn run_out(&mut self, goal: Goal, last: Reason) -> Halt {
        self.memo.failed_boots = self.memo.failed_boots.saturating_add(1);
        let detail = format!("{goal} has failed after a {}: {}", self.ladder(goal).rung, last.detail);
        let mark = if goal == Goal::Reboot { words::REBOOT_TIMED_OUT } else { words::BOOT_TIMED_OUT };
        // A wrong hostname is the image's doing, and would set one host after the other aside.
        if self.memo.failed_boots < self.view.settings.hosts.install_rounds || last.cause == Cause::WrongHostname {
            return Halt::error(HostError::Fatal, mark, Reason::new(last.cause, detail));
        }
        let detail = format!("{detail}; {} machines in a row have failed to boot", self.memo.failed_boots);
        Halt::error(HostError::Permanent, mark, Reason::new(last.cause, detail))
    }

    /// Begins a ladder with its first rung.
    pub(super) fn begin_climb(&mut self, goal: Goal, rung: Rung) -> Halt {
        self.memo.climb = Some(Climb::towards(goal));
        self.order(goal, rung)
    }

    fn author(&self) -> String {
        format!("{}/{}", self.view.host.metadata.uid, self.view.standing.leading_since)
    }

    /// Writes down that a rung is about to be sent, unless the last try is still backing off.
    fn order(&mut self, goal: Goal, rung: Rung) -> Halt {
        let (kind, attempts) = (kind_of(rung), self.sheet.attempts);
        if let Some(failed) = attempts.failure(kind).filter(|failed| !self.sheet.reached(failed.retry_at)) {
            return self.send_failure(goal, kind, failed.failure.reason.clone());
        }
        if let Some(Err(halt)) = (rung != Rung::Ssh).then(|| self.check_login()) {
            return halt;
        }
        if let Err(detail) = fence::check_claim(self.view.host, self.view.consumer) {
            return Reason::new(Cause::HostUnclaimed, detail).into();
        }
        self.memo.order = Some(Order { rung, goal, author: self.author(), at: self.now });
        self.memo.confirmed_at = Some(self.now);
        Halt::Asked
    }

    fn send_failure(&self, goal: Goal, kind: HostCallKind, reason: Reason) -> Halt {
        match self.fault(kind) {
            Some(Fault::Refused) if goal == Goal::Reboot => Halt::marked(words::RESET_FAILED, reason),
            _ => self.trouble(kind, reason),
        }
    }

    /// Sends a rung that is written down, and then records how that went.
    pub(super) fn carry_out(&mut self, order: &Order) -> Step {
        if order.author != self.author() {
            self.note_sent(order, order.at);
            return Ok(());
        }
        let (kind, attempts) = (kind_of(order.rung), self.sheet.attempts);
        let Some(ended) = attempts.ended_at(kind).filter(|&ended| ended >= order.at) else { return self.send(order) };
        let had_no_effect = attempts.failure(kind).filter(|failed| match failed.failure.fault {
            Some(Fault::Unavailable) => false,
            Some(Fault::Refused | Fault::Invalid) => order.rung != Rung::Ssh && failed.count < REFUSALS,
            _ => true,
        });
        self.memo.order = None;
        match had_no_effect {
            Some(failed) => return Err(self.send_failure(order.goal, kind, failed.failure.reason.clone())),
            None => self.note_sent(order, ended),
        }
        Ok(())
    }

    fn send(&mut self, order: &Order) -> Step {
        let view = self.view;
        let seen = self.memo.climb.as_ref().map(|climb| climb.seen.as_str()).filter(|seen| !seen.is_empty());
        let why = format!("{} for {}{}", order.rung, order.goal, seen.map_or_default(|seen| format!(": {seen}")));
        let verdict = fence::clear_host_reset(view.host, view.consumer, &why, view.standing, self.now);
        let call = match (verdict, order.rung, self.memo.left.clone()) {
            (Ok(clearance), Rung::Hardware, _) => HostCall::Robot(RobotCall::Reset(ResetType::Hardware, clearance)),
            (Ok(clearance), Rung::Software, _) => HostCall::Robot(RobotCall::Reset(ResetType::Software, clearance)),
            (Ok(clearance), Rung::Ssh, Some(boot)) => {
                let is_installing = self.stored().provisioning_state == HostState::ImageInstalling;
                let door = if is_installing { Door::Rescue } else { Door::System };
                HostCall::Shell(door, boot, ShellCall::Reboot(clearance))
            }
            // The order was not sent, and what it rests on may have changed. The next pass decides afresh.
            _ => {
                self.memo.order = None;
                return Err(Halt::Asked);
            }
        };
        self.sheet.call(call);
        Err(Halt::Asked)
    }

    /// The clock starts when the rung has left, so that no wait for Robot counts against the host.
    fn note_sent(&mut self, order: &Order, at: Timestamp) {
        let state = self.stored().provisioning_state;
        match state {
            HostState::Preparing => self.enter(HostState::Registering),
            HostState::ImageInstalling => self.enter(HostState::EnsureProvisioned),
            _ => self.next_stage(),
        }
        if state == HostState::EnsureProvisioned && order.rung == Rung::Ssh {
            self.memo.cloud_init_rebooted = Some(true);
        }
        // The original records no rung for the reboot that ends an installation.
        if state != HostState::ImageInstalling {
            self.set_error(order.rung.record(), &format!("sent a {}", order.rung));
        }
        let status = self.status();
        (status.reboot_triggered_at, status.rebooted) = (Some(at.into()), order.goal == Goal::Reboot);
        (self.memo.order, self.memo.pinned, self.memo.arrived_on) = (None, None, None);
        let climb = self.course(order.goal);
        climb.sent.push(Sent { rung: order.rung, at: at.into(), because: std::mem::take(&mut climb.seen) });
        climb.next = None;
    }
}
