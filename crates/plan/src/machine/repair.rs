//! What the cloud knows of a machine that is not healthy, and when to give up on it.

use herdsman_api::Time;
use herdsman_api::core::Node;
use herdsman_api::keys::annotation;
use herdsman_api::mcm::{ErrorCode, Phase};
use jiff::{SignedDuration, Timestamp};

use super::draft::{Draft, Held};
use super::{Call, CallKind};
use crate::fence::{self, FRESH};
use crate::reason::{Cause, Reason};
use crate::standing::after;
use crate::vm::{Health, VmState};

/// How often a machine that waits for its turn to be replaced looks again.
const QUEUE_PERIOD: SignedDuration = SignedDuration::from_secs(1);

impl Draft<'_> {
    /// Reports on a Pending or Unknown machine, and gives up on it when its time has come.
    pub fn repair(&mut self, ailment: Reason) {
        let joining = self.machine.phase() == Phase::Pending;
        let trouble = self.diagnose().unwrap_or(ailment);
        let gone = trouble.cause == Cause::VmGone;
        if let Some(invalid) = self.invalid.clone() {
            return self.wait(invalid);
        }
        if let Some(outage) = self.view.brakes.outage.filter(|_| !gone) {
            return self.wait(Reason::new(Cause::RepairSuspended, outage.to_string()));
        }
        let timeout = self.timeout(joining);
        let shortcut = self.shortcut(&trouble, joining);
        let deadline = timeout.into_iter().chain(shortcut).min();
        let told = deadline
            .filter(|_| !gone || shortcut.is_none())
            .map_or(trouble.clone(), |deadline| trouble.clone().until(deadline));
        if joining && trouble.cause == Cause::VmImpaired {
            self.fail(ErrorCode::None, told);
        } else {
            self.wait(told);
        }
        if !deadline.is_some_and(|deadline| self.reached(deadline)) {
            return;
        }
        let verdict = match timeout.is_some_and(|timeout| self.now >= timeout) {
            _ if gone => trouble.clone(),
            true if joining => Reason::new(Cause::CreationTimedOut, trouble.to_string()),
            true => Reason::new(Cause::HealthTimedOut, trouble.to_string()),
            false if self.is_impairment_current() => trouble.clone(),
            false => return,
        };
        if !joining && !gone && self.view.brakes.pool_unsettled {
            self.plan.wake_by(after(self.now, QUEUE_PERIOD));
            return self.wait(Reason::new(Cause::RepairQueued, trouble.to_string()));
        }
        if let Err(Held(Some(reason))) = self.give_up(verdict) {
            self.wait(Reason::new(reason.cause, format!("{}; this delays its replacement. {trouble}", reason.detail)));
        }
    }

    /// Asks the cloud about a machine without a Ready Node, and gives the trouble that it shows.
    pub fn diagnose(&mut self) -> Option<Reason> {
        let view = self.view;
        let (vm_id, sighting) = (view.machine.vm_id()?, view.cloud.sighting?);
        if view.node.is_some_and(Node::is_ready) {
            self.record.impaired = None;
            return None;
        }
        if self.is_vm_gone() {
            return Some(self.gone_reason());
        }
        let unnamed = self.machine.node_name().is_none() && self.vm().is_none_or(|vm| vm.node_name.is_empty());
        self.poll_vm(if unnamed { self.brisk_period() } else { view.settings.poll_period });
        let last = sighting.health.as_ref().map_or(self.launched_by().max(self.phase_began()), |look| look.at);
        self.poll_health(vm_id, last, view.settings.poll_period);

        if let Some(vm) = self.vm().filter(|vm| matches!(vm.state, VmState::Stopping | VmState::Stopped)) {
            self.record.impaired = None;
            return Some(Reason::new(Cause::VmStopped, with_cause(vm_id, &vm.state_cause)));
        }
        let Some(look) = &sighting.health else {
            // What an earlier leader saw stands until the cloud says otherwise.
            return self
                .record
                .impaired
                .map(|_| Reason::new(Cause::VmImpaired, format!("a reachability check of {vm_id} has failed")));
        };
        let Health::Impaired { check, since } = &look.saw else {
            self.record.impaired = None;
            return None;
        };
        if let [Some(first), Some(_)] = sighting.impaired_at {
            self.record.impaired.get_or_insert(first.into());
        }
        let since = since.map_or(self.record.impaired?, Time::from);
        self.record
            .impaired
            .map(|_| Reason::new(Cause::VmImpaired, format!("the {check} check of {vm_id} has failed since {since}")))
    }

    pub fn gone_reason(&self) -> Reason {
        let cause =
            self.vm().filter(|vm| vm.state.is_gone()).map_or("the cloud no longer lists it", |vm| &vm.state_cause);
        Reason::new(Cause::VmGone, with_cause(self.view.machine.vm_id().unwrap_or_default(), cause))
    }

    /// Reads the VM once in each period.
    pub fn poll_vm(&mut self, period: SignedDuration) -> Held {
        let last = self.view.cloud.sighting.map_or(Timestamp::UNIX_EPOCH, |sighting| sighting.at);
        match self.view.machine.vm_id() {
            Some(vm_id) if self.is_poll_due(CallKind::ReadVm, last, period) => self.call(Call::ReadVm(vm_id.into())),
            _ => Held(self.failure(CallKind::ReadVm).map(|failed| failed.failure.reason.clone())),
        }
    }

    /// Reads the cloud's checks once in each period.
    pub fn poll_health(&mut self, vm_id: &str, last: Timestamp, period: SignedDuration) {
        if self.is_poll_due(CallKind::ReadHealth, last, period) {
            self.call(Call::ReadHealth(vm_id.into()));
        }
    }

    /// A poll that failed waits for the next tick too, so that retries stay in one batch.
    fn is_poll_due(&mut self, kind: CallKind, last: Timestamp, period: SignedDuration) -> bool {
        self.is_due(self.failure(kind).map_or(last, |failed| failed.retry_at.max(last)), period)
    }

    /// When the timeout of the present phase ends. A health timeout needs an unbroken watch.
    fn timeout(&self, joining: bool) -> Option<Timestamp> {
        if joining {
            return Some(self.creation_deadline());
        }
        let disabled = self.machine.spec.disable_health_timeout == Some(true);
        (!disabled).then(|| after(self.phase_began().max(self.watched_since()), self.timeouts.health))
    }

    fn watched_since(&self) -> Timestamp {
        self.view.standing.watching_since().max(self.view.brakes.lifted_at)
    }

    /// When the cloud's evidence ends the wait early. Whoever set a timeout for the phase has asked for that one.
    fn shortcut(&self, trouble: &Reason, joining: bool) -> Option<Timestamp> {
        let (spec, patience) = (&self.machine.spec, self.view.settings.impaired_timeout);
        let has_own_timeout = match joining {
            true => {
                spec.creation_timeout.is_some()
                    || self.machine.metadata.annotation(annotation::EFFECTIVE_CREATION_TIMEOUT).is_some()
            }
            false => spec.health_timeout.is_some(),
        };
        match trouble.cause {
            _ if has_own_timeout || spec.disable_health_timeout == Some(true) || self.machine.is_preserved() => None,
            Cause::VmGone => Some(self.now),
            Cause::VmImpaired if !patience.is_zero() => {
                // While the Node was Ready it outranked the check, so that time does not count.
                Some(after(self.record.impaired?.get().max(self.phase_began()).max(self.watched_since()), patience))
            }
            _ => None,
        }
    }

    fn is_impairment_current(&self) -> bool {
        let look = self.view.cloud.sighting.and_then(|sighting| sighting.health.as_ref());
        look.is_some_and(|look| self.now < after(after(look.at, self.view.settings.poll_period), FRESH))
    }

    /// Marks the machine Failed, once live reads have confirmed what the caches say.
    pub fn give_up(&mut self, verdict: Reason) -> Result<(), Held> {
        let (view, why) = (self.view, verdict.to_string());
        let clearance = if view.machine.vm_id().is_some() {
            let (node, rivals, clearance) = (self.confirm_node(), self.rule_out_rivals(), self.clear(&why));
            // A read that merely takes a moment must not hide one that fails, or the status would flap.
            match (rivals, node, clearance) {
                (Err(held @ Held(Some(_))), ..) | (_, Err(held @ Held(Some(_))), _) | (.., Err(held)) => {
                    return Err(held);
                }
                (rivals, node, Ok(clearance)) => rivals.and(node).map(|()| clearance)?,
            }
        } else {
            fence::clear_unlaunched(view.machine.vm_id(), &why, view.standing, self.now)
                .map_err(|refusal| Held(refusal.reason()))?
        };
        let code = self.machine.status.last_operation.error_code;
        self.record.failed = Some(verdict.cause);
        self.fail(code, verdict);
        self.enter(Phase::Failed);
        self.giving_up = Some(clearance);
        Ok(())
    }

    /// Reads the Node past the cache, whose watch may lag.
    pub fn confirm_node(&mut self) -> Result<(), Held> {
        let is_fresh = self.view.memo.node_read_at.is_some_and(|at| fence::is_fresh(at, self.now));
        match self.view.machine.node_name() {
            Some(name) if self.view.settings.has_target && !is_fresh => Err(self.call(Call::ReadNode(name.into()))),
            _ => Ok(()),
        }
    }
}

fn with_cause(vm_id: &str, cause: &str) -> String {
    if cause.is_empty() { vm_id.into() } else { format!("{vm_id} ({cause})") }
}
