//! From a new Machine to a VM that is set up.

use herdsman_api::mcm::{Address, ErrorCode, OperationType, Phase};
use jiff::{SignedDuration, Timestamp};

use super::draft::{Draft, Held};
use super::{Action, Backoff, Call, CallKind, TokenState, Turn};
use crate::fault::Fault;
use crate::reason::{Cause, Reason};
use crate::record;
use crate::standing::after;

/// How long to look for a VM that the original may have launched just before it was stopped.
const HANDOVER_WAIT: SignedDuration = SignedDuration::from_secs(30);

impl Draft<'_> {
    /// Finds or launches the VM of a machine that has none.
    pub fn launch(&mut self) {
        let view = self.view;
        if let Some(since) = view.memo.in_flight(CallKind::Launch) {
            if self.is_noticeable(since) {
                self.wait(Reason::new(Cause::Launching, "the cloud has not answered yet"));
            }
            return;
        }
        if let Some(reason) = self.invalid.clone().or_else(|| view.class.no_access.clone()) {
            return self.misconfigured(reason);
        }
        match self.adoptable()[..] {
            [] => {}
            [vm] if view.class.guarded => return self.bind(vm),
            [_] => return self.await_finalizers(),
            ref several => {
                let mut ids: Vec<_> = several.iter().map(|vm| vm.id.as_str()).collect();
                ids.sort_unstable();
                return self.creation_fails(ErrorCode::OutOfRange, Reason::new(Cause::SeveralVms, ids.join(", ")));
            }
        }
        if let Some(reason) = &view.class.no_recipe {
            return self.misconfigured(reason.clone());
        }
        if !view.class.guarded {
            return self.await_finalizers();
        }
        if self.look_before_launch() && self.heed_class_edit() && self.heed_earlier_launch() && self.heed_pool_backoff()
        {
            self.take_turn();
        }
    }

    /// No timeout runs, because a replacement would fare no better.
    fn misconfigured(&mut self, reason: Reason) {
        if reason.cause == Cause::InvalidClass {
            self.enter(Phase::CrashLoopBackOff);
            self.fail(ErrorCode::InvalidArgument, reason);
        } else {
            self.wait(reason);
        }
        self.record.started = None;
    }

    fn await_finalizers(&mut self) {
        if self.is_noticeable(self.view.machine.metadata.created()) {
            self.wait(Reason::new(Cause::Launching, "waiting for the finalizers on the class and its Secrets"));
        }
    }

    /// Whether the cloud has been searched well enough for a VM to adopt.
    fn look_before_launch(&mut self) -> bool {
        let view = self.view;
        let wait = HANDOVER_WAIT.min(view.settings.consistency_window);
        let enough = view.memo.doubt.filter(|_| view.token == TokenState::Original).map(|since| after(since, wait));
        if view.cloud.listed_at.is_some() && view.cloud.listed_at >= enough {
            return true;
        }
        if let Some(enough) = enough.filter(|&enough| view.cloud.listed_at.is_some() && !self.reached(enough)) {
            self.wait(Reason::new(Cause::LaunchUnconfirmed, "the previous controller had begun it").until(enough));
        } else {
            let held = self.call(Call::List);
            self.creation_held(CallKind::List, held, None);
        }
        false
    }

    /// Whether to go on. A launch is idempotent only within its zone, which an edit of the class can change. So one
    /// of unknown outcome is not repeated after an edit until reads have shown that it made no VM.
    fn heed_class_edit(&mut self) -> bool {
        let view = self.view;
        let was_refused = view.machine.phase() == Phase::CrashLoopBackOff && self.is_never_launched();
        let doubt = view.memo.doubt.filter(|_| view.token == TokenState::Outdated && !was_refused);
        let enough = doubt.map(|doubt| after(doubt, view.settings.consistency_window));
        let Some(enough) = enough.filter(|&enough| view.memo.searched_at < Some(enough)) else { return true };
        let held = self.keep_searching(Call::FindClaimed, view.memo.searched_at, enough);
        self.creation_held(CallKind::FindClaimed, held, None);
        false
    }

    /// Whether to go on, given what the cloud said of an earlier launch with this machine's token.
    fn heed_earlier_launch(&mut self) -> bool {
        let Some(failed) = self.view.memo.failure(CallKind::Launch) else { return true };
        let reason = failed.failure.reason.clone();
        match failed.failure.fault {
            Some(Fault::AlreadyLaunched) => {
                if self.is_due(self.view.memo.searched_at.unwrap_or_default(), self.brisk_period()) {
                    self.call(Call::FindClaimed);
                }
                self.creation_waits(reason);
            }
            Some(Fault::LaunchEnded) => self.give_up_on_creation(reason),
            _ => return true,
        }
        false
    }

    /// Whether to go on. While a pool's launches fail, one machine at a time tries again and all tell why.
    fn heed_pool_backoff(&mut self) -> bool {
        let Some(backoff) = self.view.class.backoff else { return true };
        self.creation_backs_off(backoff, None);
        if self.machine.phase() == Phase::Failed || !self.reached(backoff.retry_at) {
            return false;
        }
        let its_turn = self.view.memo.turn != Turn::None || !self.view.class.pool_launching;
        if !its_turn {
            self.plan.wake_by(after(self.now, self.view.settings.poll_period));
        }
        its_turn
    }

    fn take_turn(&mut self) {
        let memo = self.view.memo;
        self.keeps_turn = true;
        // The next leader would believe that note, so it has to be gone before a launch is sent.
        let noted_as_unlaunched = std::mem::take(&mut self.record.never_launched);
        match memo.turn {
            Turn::None => self.plan.act(Action::QueueForLaunch),
            Turn::Queued => {}
            Turn::Granted if noted_as_unlaunched => {}
            Turn::Granted => self.plan.act(Action::Call(Call::Launch(self.timeouts.creation))),
        }
        // An earlier reason that no longer holds goes as soon as the wait is real.
        let has_stale_reason = self.record.cause.is_some() && memo.turn == Turn::Queued;
        if self.view.class.backoff.is_none()
            && (has_stale_reason || self.is_noticeable(memo.queued_at.unwrap_or(self.now)))
        {
            self.wait(Reason::new(Cause::Throttled, "queued for a launch"));
            self.record.started = None;
        }
    }

    /// Takes a machine that has a VM to Pending.
    pub fn set_up(&mut self) {
        let view = self.view;
        let restored = record::is_restored(view.machine);
        if let Some(reason) =
            view.class.no_access.clone().or_else(|| view.class.no_recipe.clone().filter(|_| !restored))
        {
            return self.misconfigured(reason);
        }
        let Some(sighting) = view.cloud.sighting else {
            let call = match view.machine.vm_id().filter(|_| view.cloud.listed_at.is_some()) {
                Some(vm_id) => Call::ReadVm(vm_id.into()),
                None => Call::List,
            };
            let (kind, held) = (call.kind(), self.call(call));
            // A restored machine was set up long ago, and its Node can speak for it.
            let carries_on = restored && view.settings.has_target && self.failure(kind).is_some();
            return if carries_on { self.begin_joining() } else { self.creation_held(kind, held, None) };
        };
        match &sighting.vm {
            _ if self.is_vm_gone() => {}
            Some(vm) if view.class.needs_setup && !view.memo.set_up => {
                let Held(reason) = match self.failure(CallKind::SetUp) {
                    // A failed try may have done part of the work, and prefixes must not be assigned twice.
                    Some(failed) if sighting.at < failed.retry_at => {
                        if self.reached(failed.retry_at) {
                            self.call(Call::ReadVm(vm.id.clone()));
                        }
                        Held((!failed.failure.is_wait()).then(|| failed.failure.reason.clone()))
                    }
                    _ => self.call(Call::SetUp(Box::new(vm.clone()))),
                };
                let reason = reason.map(|reason| {
                    if reason.cause.is_problem() { Reason::new(Cause::SetupFailed, reason.detail) } else { reason }
                });
                return self.creation_held(CallKind::SetUp, Held(reason), Some(ErrorCode::Uninitialized));
            }
            Some(vm) if view.settings.has_target || !vm.node_name.is_empty() => {}
            None if restored && view.settings.has_target => {}
            _ => {
                self.poll_vm(self.brisk_period());
                return self.creation_waits(Reason::new(Cause::Launching, "the cloud does not show all of it yet"));
            }
        }
        self.begin_joining();
    }

    fn begin_joining(&mut self) {
        self.start_creation_clock();
        if self.view.settings.has_target {
            self.enter(Phase::Pending);
            self.serve();
        } else if self.is_vm_gone() {
            self.give_up_on_creation(self.gone_reason());
        } else {
            self.enter(Phase::Available);
            self.serve_without_cluster();
        }
    }

    /// Without a cluster to join, a VM that exists is all there is to it.
    pub fn serve_without_cluster(&mut self) {
        if self.machine.phase() != Phase::Available {
            return;
        }
        if let Some(vm) = self.vm().filter(|_| self.machine.status.addresses.is_empty()) {
            self.machine.status.addresses = vec![Address { kind: "Hostname".into(), address: vm.node_name.clone() }];
        }
        if self.view.machine.phase() != Phase::Available || self.record.cause.is_some() {
            self.succeed(OperationType::Create, "The VM is up");
        }
    }

    fn start_creation_clock(&mut self) {
        self.record.started.get_or_insert(
            self.view.memo.tried_at.filter(|_| self.view.machine.phase() == Phase::New).unwrap_or(self.now).into(),
        );
    }

    /// When the creation timeout ends. Time in the launch queue is not the machine's fault, and does not count.
    pub fn creation_deadline(&self) -> Timestamp {
        let start = self.record.started.map_or(self.view.machine.metadata.created(), |started| started.get());
        self.deadline(start, self.timeouts.creation)
    }

    fn creation_held(&mut self, kind: CallKind, Held(reason): Held, code: Option<ErrorCode>) {
        match (reason, self.failure(kind)) {
            (Some(reason), Some(backoff)) if reason.cause.is_problem() => {
                self.creation_backs_off(backoff, code.map(|code| (code, reason)))
            }
            (Some(reason), _) => self.wait(reason),
            (None, _) => {}
        }
    }

    fn creation_backs_off(&mut self, backoff: &Backoff, told_as: Option<(ErrorCode, Reason)>) {
        let (code, reason) = told_as.unwrap_or_else(|| (backoff.failure.code(), backoff.failure.reason.clone()));
        if backoff.is_loud() {
            self.creation_fails(code, reason);
        } else if backoff.count > 2 {
            self.creation_waits(reason);
        }
    }

    fn creation_fails(&mut self, code: ErrorCode, reason: Reason) {
        self.start_creation_clock();
        self.enter(Phase::CrashLoopBackOff);
        self.fail(code, reason.clone().until(self.creation_deadline()));
        self.time_out_creation(&reason);
    }

    fn creation_waits(&mut self, reason: Reason) {
        self.start_creation_clock();
        self.wait(reason.clone().until(self.creation_deadline()));
        self.time_out_creation(&reason);
    }

    fn time_out_creation(&mut self, reason: &Reason) {
        if self.reached(self.creation_deadline()) && !self.view.node.is_some_and(|node| node.is_ready()) {
            self.give_up_on_creation(Reason::new(Cause::CreationTimedOut, reason.to_string()));
        }
    }

    fn give_up_on_creation(&mut self, verdict: Reason) {
        if let Err(Held(Some(reason))) = self.give_up(verdict) {
            self.wait(reason);
        }
    }
}
