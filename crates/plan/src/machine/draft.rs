//! The copy of a Machine and its Node that the stages edit, and the plan that comes of it.

use herdsman_api::Time;
use herdsman_api::core::Node;
use herdsman_api::mcm::{ErrorCode, LastOperation, Machine, OperationState, OperationType, Phase};
use jiff::{SignedDuration, Timestamp};

use super::{Action, Backoff, Call, CallKind, Fenced, MachineView, Turn};
use crate::fence::{self, Act, ActKind, Clearance, Drain, Refusal, Replace, Warrant};
use crate::reason::{Cause, Reason};
use crate::record::{self, Record};
use crate::sighting::Sighting;
use crate::standing::{Standing, after};
use crate::timeouts::Timeouts;
use crate::{Event, Plan, Write};

/// A wait shorter than this is not worth a status write.
pub(super) const NOTICEABLE: SignedDuration = SignedDuration::from_secs(10);

/// An act that cannot go ahead yet, with the reason if it is worth telling.
pub(super) struct Held(pub Option<Reason>);

pub(super) struct Draft<'a> {
    pub view: &'a MachineView<'a>,
    pub now: Timestamp,
    pub timeouts: Timeouts,
    /// The first field of the Machine that is not valid.
    pub invalid: Option<Reason>,
    pub machine: Machine,
    pub record: Record,
    pub node: Option<Node>,
    /// Set when the status gives up on the machine.
    pub giving_up: Option<Clearance<Replace>>,
    /// Set when the edits to the Node begin a drain.
    pub draining: Option<Clearance<Drain>>,
    pub keeps_turn: bool,
    pub watches_pods: bool,
    pub plan: Plan<Action>,
}

impl<'a> Draft<'a> {
    pub fn new(view: &'a MachineView<'a>, now: Timestamp) -> Self {
        let machine = view.machine;
        let (timeouts, invalid) = view.settings.timeouts.overlaid(&machine.spec, &machine.metadata.annotations, "spec");
        let mut record = Record::of(machine);
        let thawed = record.since.filter(|_| record.cause == Some(Cause::Frozen) && view.standing.freeze.is_none());
        if let Some(since) = thawed.filter(|&since| record.frozen.is_none_or(|(noted, _)| noted != since)) {
            record.frozen = Some((since, view.standing.watching_since().into()));
        }
        Self {
            view,
            now,
            timeouts,
            invalid: Reason::flaw_of(&machine.metadata).or(invalid),
            machine: machine.clone(),
            record,
            node: view.node.cloned(),
            giving_up: None,
            draining: None,
            keeps_turn: false,
            watches_pods: false,
            plan: Plan::default(),
        }
    }

    pub fn time(&self) -> Option<Time> {
        Some(self.now.into())
    }

    /// When the machine entered the phase that it is in now.
    pub fn phase_began(&self) -> Timestamp {
        self.machine.status.current_status.last_update_time.map_or(self.machine.metadata.created(), Time::get)
    }

    /// When a timeout ends, leaving out the freezes that this process has seen and the one in the record.
    pub fn deadline(&self, start: Timestamp, timeout: SignedDuration) -> Timestamp {
        let standing = self.view.standing;
        let inherited = self.record.frozen.map(|(from, to)| (from.get(), to.get().min(standing.leading_since)));
        let Some(inherited) = inherited.filter(|(from, to)| from < to) else {
            return standing.deadline(start, timeout);
        };
        let past_freezes = [&[inherited], &standing.past_freezes[..]].concat();
        Standing { past_freezes, ..Standing::default() }.deadline(start, timeout)
    }

    pub fn enter(&mut self, phase: Phase) {
        let current = &mut self.machine.status.current_status;
        if current.phase != phase {
            current.phase = phase;
            current.last_update_time = Some(self.now.into());
            current.timeout_active = phase == Phase::Pending;
        }
    }

    /// Says that the work of the present phase waits.
    pub fn wait(&mut self, reason: Reason) {
        self.report(self.operation(), OperationState::Processing, ErrorCode::None, reason);
    }

    /// Says that the work of the present phase is failing.
    pub fn fail(&mut self, code: ErrorCode, reason: Reason) {
        self.report(self.operation(), OperationState::Failed, code, reason);
    }

    pub fn report(&mut self, kind: OperationType, state: OperationState, error_code: ErrorCode, reason: Reason) {
        let description = reason.to_string();
        self.machine.status.last_operation =
            LastOperation { kind, state, description, error_code, last_update_time: None };
        (self.record.cause, self.record.deadline) = (Some(reason.cause), reason.deadline);
        self.plan.reason = Some(reason);
    }

    /// Says that a piece of work is done, and that nothing is awaited.
    pub fn succeed(&mut self, kind: OperationType, description: &str) {
        let state = OperationState::Successful;
        self.machine.status.last_operation =
            LastOperation { kind, state, description: description.into(), ..LastOperation::default() };
        (self.record.cause, self.record.deadline, self.plan.reason) = (None, None, None);
    }

    fn operation(&self) -> OperationType {
        match self.machine.phase() {
            Phase::New | Phase::CrashLoopBackOff | Phase::Pending | Phase::Available => OperationType::Create,
            Phase::Running | Phase::Unknown => OperationType::HealthCheck,
            Phase::Failed => self.machine.status.last_operation.kind,
            Phase::Terminating => OperationType::Delete,
            Phase::InPlaceUpdating | Phase::InPlaceUpdateSuccessful | Phase::InPlaceUpdateFailed => {
                OperationType::InPlaceUpdate
            }
        }
    }

    /// Whether a time has come. If not, the plan wakes for it.
    pub fn reached(&mut self, time: Timestamp) -> bool {
        if self.now < time {
            self.plan.wake_by(time);
        }
        self.now >= time
    }

    /// Whether a wait that began at `since` is worth telling.
    pub fn is_noticeable(&mut self, since: Timestamp) -> bool {
        self.reached(after(since, NOTICEABLE))
    }

    /// Whether something last done at `last` is due again. All machines tick together, so their reads share a batch.
    pub fn is_due(&mut self, last: Timestamp, period: SignedDuration) -> bool {
        let period = i64::try_from(period.as_millis()).unwrap_or(i64::MAX).max(1);
        let next_tick = (last.as_millisecond() / period + 1).saturating_mul(period);
        self.reached(Timestamp::from_millisecond(next_tick).unwrap_or(Timestamp::MAX))
    }

    /// The period for a wait that ends within moments.
    pub fn brisk_period(&self) -> SignedDuration {
        self.view.settings.poll_period.min(SignedDuration::from_secs(2))
    }

    /// How calls of a kind have been failing. Listings are shared by all machines of a cluster.
    pub fn failure(&self, kind: CallKind) -> Option<&'a Backoff> {
        if kind == CallKind::List { self.view.cloud.listing_failure } else { self.view.memo.failure(kind) }
    }

    /// Makes a call, unless it is running or backing off, and says what holds it up.
    pub fn call(&mut self, call: Call) -> Held {
        let kind = call.kind();
        let needs_cloud = !matches!(kind, CallKind::ReadNode | CallKind::ReleaseVolumes | CallKind::RevokeToken);
        if let Some(reason) = self.view.class.no_access.as_ref().filter(|_| needs_cloud) {
            return Held(Some(reason.clone()));
        }
        if matches!(kind, CallKind::Recheck(_)) {
            // It serves as the poll too. Otherwise a cloud slower than the poll period would starve it.
            self.plan.actions.retain(|action| !matches!(action, Action::Call(Call::ReadVm(_))));
        }
        let failed = self.failure(kind);
        let running_since = self.view.memo.in_flight(kind);
        let asked =
            self.plan.actions.iter().any(|action| matches!(action, Action::Call(other) if other.kind().is_like(kind)));
        if running_since.is_none() && !asked && failed.is_none_or(|failed| self.reached(failed.retry_at)) {
            self.plan.act(Action::Call(call));
        }
        Held(match failed.filter(|failed| !failed.failure.is_wait()) {
            Some(failed) => Some(failed.failure.reason.clone()),
            None => (needs_cloud && (failed.is_some() || self.is_noticeable(running_since.unwrap_or(self.now))))
                .then(|| Reason::new(Cause::Throttled, "")),
        })
    }

    /// Asks the fence about the machine's VM, reading its claim if need be.
    pub fn clear<A: Act>(&mut self, why: &str) -> Result<Clearance<A>, Held> {
        self.clear_vm(self.view.machine.vm_id().unwrap_or_default(), self.view.cloud.sighting, why)
    }

    pub fn clear_vm<A: Act>(
        &mut self,
        vm_id: &str,
        sighting: Option<&Sighting>,
        why: &str,
    ) -> Result<Clearance<A>, Held> {
        let warrant = Warrant::Machine(self.view.machine, why);
        match fence::clear(warrant, vm_id, sighting.map(Sighting::look).as_ref(), self.view.standing, self.now) {
            // A read that does not show the VM says nothing of its claim.
            Ok(_) if sighting.and_then(Sighting::listed).is_none() && !self.is_vm_gone() => Err(self.await_listing()),
            Ok(clearance) if self.is_rechecked(A::KIND, sighting) => Ok(clearance),
            Ok(_) | Err(Refusal::StaleRead) => Err(self.call(Call::Recheck(vm_id.into(), A::KIND))),
            Err(refusal) => Err(Held(refusal.reason())),
        }
    }

    /// Each act has a read of its own: one from before the deletion, or before the drain, will not do for what follows.
    fn is_rechecked(&self, act: ActKind, sighting: Option<&Sighting>) -> bool {
        let asked = self.view.memo.rechecked_at(act).zip(sighting);
        asked.is_some_and(|(asked, sighting)| sighting.at >= asked && fence::is_fresh(asked, self.now))
    }

    pub fn finish(mut self) -> Plan<Action> {
        let (view, stored) = (self.view, self.view.machine);
        if view.memo.turn != Turn::None && !self.keeps_turn {
            self.plan.act(Action::LeaveQueue);
        }
        if view.memo.drain.is_some() && !self.watches_pods {
            self.plan.act(Action::ForgetPods);
        }
        let edited = self.machine.metadata != stored.metadata || self.machine.spec != stored.spec;
        let refused = view.memo.write_refusal.as_ref().filter(|_| edited || self.node.as_ref() != view.node);
        if let Some(refusal) = refused.filter(|_| self.machine.phase() != Phase::Failed) {
            self.wait(refusal.clone());
        }
        self.write_node();
        let news = self.settle_status();
        // One write for each object: the status waits for the next plan, unless it has to explain a refusal.
        if edited && (refused.is_none() || self.machine.status == stored.status) {
            self.plan.act(Write::Update(Machine { status: stored.status.clone(), ..self.machine }.into()));
        } else if self.machine.status != stored.status && !self.status_can_wait() {
            let write = Write::UpdateStatus(Machine { status: self.machine.status, ..stored.clone() }.into());
            self.plan.events.extend(news);
            self.plan.act(match self.giving_up {
                Some(clearance) => Action::Fenced(Fenced::Replace(clearance), write),
                None => write.into(),
            });
        }
        self.plan
    }

    /// The status goes first, so that a Node says why before anything happens to it.
    fn write_node(&mut self) {
        let (Some(node), Some(stored)) = (self.node.take(), self.view.node) else { return };
        let write = if node.status.conditions != stored.status.conditions
            || (node.metadata == stored.metadata && node.spec == stored.spec)
        {
            if node.status == stored.status {
                return;
            }
            Write::UpdateStatus(Node { status: node.status, ..stored.clone() }.into())
        } else {
            Write::Update(Node { status: stored.status.clone(), ..node }.into())
        };
        self.plan.act(match self.draining.take() {
            Some(clearance) => Action::Fenced(Fenced::Drain(clearance), write),
            None => write.into(),
        });
    }

    /// Dates what has changed and stores the record. Gives the event for a new problem.
    fn settle_status(&mut self) -> Option<Event> {
        let (stored, now) = (&self.view.machine.status, self.time());
        let earlier = Record::of(self.view.machine);
        let operation = &mut self.machine.status.last_operation;
        operation.last_update_time = stored.last_operation.last_update_time;
        if *operation != stored.last_operation {
            operation.last_update_time = now;
        }
        if self.machine.status == *stored && self.record == earlier {
            return None;
        }
        let is_new = self.record.cause != earlier.cause;
        if is_new {
            self.record.since = self.record.cause.and(now);
        }
        self.record.restored = record::is_restored(self.view.machine);
        self.record.launched = self.view.machine.vm_id().map(|_| self.launched_by().into());
        let memo = self.view.memo;
        let launches = self.keeps_turn || memo.tried_at.is_some() || memo.in_flight(CallKind::Launch).is_some();
        self.record.never_launched = !launches && self.is_never_launched();
        self.machine.status.last_known_state = self.record.encode();
        self.plan.reason.as_ref().filter(|reason| is_new && reason.cause.is_problem()).map(Event::from)
    }
}
