//! The planner of hosts: which state's work is due, and what is recorded about it.

use herdsman_api::caph::keys::annotation;
use herdsman_api::caph::{HetznerBareMetalHost, HetznerBareMetalMachine, HetznerCluster, HostError, HostState};
use herdsman_api::core::Secret;
use herdsman_api::{Time, capi};
use jiff::Timestamp;

use super::pass::{Halt, Pass, Step, Stop};
use super::{HostCall, HostMemory, Memo, PREFIX, Rung, node_name, words};
use crate::Event;
use crate::caph::conditions::{API, Words};
use crate::caph::lineage::cluster_superseded;
use crate::caph::{Action, Plan, Settings, Sheet, Write, is_paused};
use crate::reason::{Cause, Reason};
use crate::standing::{Standing, after};

/// All that a host's plan is made from.
#[derive(Clone, Copy, Debug)]
pub struct HostView<'a> {
    /// The host.
    pub host: &'a HetznerBareMetalHost,
    /// The machine that its `consumerRef` names.
    pub consumer: Option<&'a HetznerBareMetalMachine>,
    /// That machine's Machine.
    pub machine: Option<&'a capi::Machine>,
    /// The Cluster that the host is labelled with.
    pub cluster: Option<&'a capi::Cluster>,
    /// The HetznerCluster that it names.
    pub site: Option<&'a HetznerCluster>,
    /// The Secret with the Robot login.
    pub credentials: Option<&'a Secret>,
    /// The Secret with the key of the rescue system.
    pub rescue_key: Option<&'a Secret>,
    /// The Secret with the key of the installed system.
    pub system_key: Option<&'a Secret>,
    /// The Secret with the bootstrap data.
    pub bootstrap: Option<&'a Secret>,
    /// What the process remembers.
    pub memory: &'a HostMemory,
    /// What flags decide.
    pub settings: &'a Settings,
    /// The controller's situation.
    pub standing: &'a Standing,
}

impl HostView<'_> {
    pub(super) fn hostname(&self) -> String {
        match self.consumer.zip(self.cluster) {
            Some((consumer, cluster)) => node_name(consumer, self.host, cluster),
            None => format!("{PREFIX}{}", self.host.consumer().unwrap_or(&self.host.metadata.name)),
        }
    }

    /// Robot has no claims, so only the cluster's can show that the host is another controller's by now.
    pub(super) fn is_superseded(&self) -> bool {
        self.site.is_some_and(|site| site.metadata.is_superseded())
    }

    pub(super) fn may_log_in(&self) -> bool {
        self.host.spec.status.ssh_spec.as_ref().is_some_and(|spec| !spec.no_ssh_after_install_image)
    }
}

/// Decides what to do about a host.
pub fn plan_host(view: &HostView, now: Timestamp) -> Plan<HostCall> {
    if view.memory.is_busy() || view.standing.freeze.is_some() {
        return Plan::default();
    }
    let sheet = Sheet::new(view.host, &view.memory.attempts, now);
    let mut pass = Pass { view, sheet, memo: Memo::of(view.host), now };
    let outcome = pass.work();
    pass.conclude(outcome)
}

impl Pass<'_> {
    fn work(&mut self) -> Step {
        let (meta, state) = (&self.view.host.metadata, self.stored().provisioning_state);
        if is_paused(meta, self.view.cluster) {
            // Only that the clocks stand still is written.
            return Err(self.stop_clocks(Halt::Asked));
        }
        if let Some(reason) = Reason::flaw_of(meta).filter(|_| !meta.is_deleting()) {
            return Err(self.stop_clocks(reason.into()));
        }
        if !self.sheet.hold() && !meta.is_deleting() {
            return Ok(());
        }
        if self.stored().error_type == HostError::Permanent && meta.annotation(annotation::PERMANENT_ERROR).is_none() {
            self.readmit();
            return Ok(());
        }
        let is_wanted = self.stored().install_image.is_some() && !meta.is_deleting();
        match state {
            HostState::Idle | HostState::Deleting if meta.is_deleting() => self.sheet.release(),
            HostState::Preparing | HostState::PreProvisioning if meta.is_deleting() => self.enter(HostState::Deleting),
            HostState::Deleting => self.enter(HostState::Idle),
            HostState::Deprovisioning => self.deprovision()?,
            HostState::Idle if !is_wanted => {}
            _ if !is_wanted => self.enter(HostState::Deprovisioning),
            _ if self.stored().error_type.is_final() => {}
            _ if self.view.is_superseded() => {
                return Err(cluster_superseded().into());
            }
            _ => self.provision(state)?,
        }
        Ok(())
    }

    fn provision(&mut self, state: HostState) -> Step {
        if state == HostState::Idle {
            self.enter(HostState::Preparing);
            return Ok(());
        }
        if let Some(order) = self.memo.order.clone() {
            return self.carry_out(&order);
        }
        let has_restarted = self.check_secrets(state).map_err(|halt| self.stop_clocks(halt))?;
        if has_restarted || self.start_clocks() {
            return Ok(());
        }
        match state {
            HostState::Preparing => self.prepare(),
            HostState::Registering => self.register(),
            HostState::PreProvisioning => self.pre_provision(),
            HostState::ImageInstalling => self.install(),
            HostState::EnsureProvisioned => self.ensure_provisioned(),
            _ => self.serve(),
        }
    }

    /// A person has released a host that was set aside.
    fn readmit(&mut self) {
        self.status().error_type = HostError::None;
        self.clear_error();
        (self.memo.failed_rounds, self.memo.failed_boots, self.memo.working_since) = (0, 0, None);
        self.next_stage();
        self.sheet.plan.events.push(Event::normal("HostReleased", "The permanent error was cleared"));
    }

    /// Time in which the controller may not work on a host does not count against it.
    fn stop_clocks(&mut self, halt: Halt) -> Halt {
        if self.stored().reboot_triggered_at.is_some() || self.memo.working_since.is_some() {
            self.memo.held_since.get_or_insert(self.now);
        }
        halt
    }

    /// Says whether the clocks had stood still.
    fn start_clocks(&mut self) -> bool {
        let Some(held_since) = self.memo.held_since.take() else { return false };
        let now = self.now;
        let shift = |start: Timestamp| after(start, now.duration_since(held_since.max(start)).abs());
        self.memo.working_since = self.memo.working_since.map(shift);
        self.status().reboot_triggered_at = self.stored().reboot_triggered_at.map(|at| shift(at.get()).into());
        true
    }

    fn conclude(mut self, outcome: Step) -> Plan<HostCall> {
        let has_moved = self.sheet.object.spec.status.provisioning_state != self.stored().provisioning_state;
        let stop = match outcome {
            Err(Halt::Asked) if !has_moved => return self.keep_waiting(),
            Err(Halt::Stopped(stop)) => Some(*stop),
            Ok(()) | Err(Halt::Asked) => None,
        };
        self.record_error(stop.as_ref());
        self.report(stop);
        let (stored, now) = (self.stored(), self.now);
        let status = self.status();
        if (status.provisioning_state, status.error_type) != (stored.provisioning_state, stored.error_type) {
            status.last_updated = Some(now.into());
        }
        self.memo.store(&mut self.sheet.object);
        let mut plan = self.sheet.finish();
        // What is written down comes before what is done.
        if plan.actions.iter().any(|action| matches!(action, Action::Write(_))) {
            plan.actions.retain(|action| !matches!(action, Action::Call(_)));
        }
        plan
    }

    fn keep_waiting(mut self) -> Plan<HostCall> {
        if self.memo != Memo::of(self.view.host) {
            self.memo.store(&mut self.sheet.object);
        }
        if self.sheet.object != *self.view.host {
            self.sheet.plan.actions = vec![Action::Write(Write::Update(self.sheet.object.into()))];
        }
        self.sheet.plan
    }

    fn record_error(&mut self, stop: Option<&Stop>) {
        let held = self.status().error_type;
        match stop.filter(|stop| stop.error != HostError::None) {
            Some(stop) if stop.error.is_final() => {
                fail(&mut self.sheet.object, &mut self.memo, stop.error, &stop.reason, self.now.into());
            }
            // A rung must not be forgotten, or it would be sent again.
            _ if held.is_final() || Rung::recorded(held).is_some() => {}
            Some(stop) => self.set_error(stop.error, &stop.reason.detail),
            None => self.clear_error(),
        }
    }

    fn report(&mut self, stop: Option<Stop>) {
        let status = &self.sheet.object.spec.status;
        let (state, error) = (status.provisioning_state, status.error_type);
        let cause = self.memo.failure.unwrap_or(Cause::ProvisioningFailed);
        let failure = error.is_final().then(|| Reason::new(cause, &status.error_message));
        let is_installing = !matches!(state, HostState::Idle | HostState::Provisioned) && !is_leaving(state);
        let routine = match state {
            _ if is_installing => Some(Reason::new(Cause::HostProvisioning, state.to_string())),
            _ => is_leaving(state).then(|| Reason::new(Cause::HostDeprovisioning, "")),
        };
        let mark = stop.as_ref().and_then(|stop| stop.mark);
        let reason = stop.map(|stop| stop.reason).or(failure.clone()).or(routine);
        let is_deleting = self.view.host.metadata.is_deleting();
        let mut board = self.sheet.board();
        board.flag("Deleting", is_deleting.then_some(("Deleting", "")));
        let trouble = reason.as_ref().filter(|held| matches!(held.cause, Cause::Throttled | Cause::CloudUnavailable));
        board.note_api("RobotRateLimitExceeded", trouble);
        for aspect in [words::KEYS, words::ROBOT].into_iter().filter(|&held| mark.is_none_or(|mark| mark.0 != held)) {
            if state == HostState::Idle { board.clear(aspect) } else { board.pass(aspect) }
        }
        match (&reason, mark) {
            (Some(reason), Some((aspect, word))) => board.fail(aspect, word, reason),
            (Some(reason), None) if is_installing && failure.is_none() => {
                board.fail(words::PROVISIONED, words::UNDER_WAY.1, reason);
            }
            _ if state == HostState::Provisioned => board.pass(words::PROVISIONED),
            _ if is_installing => {}
            _ => [words::PROVISIONED, words::HINTS, words::REBOOTED, words::BOOT_ID]
                .into_iter()
                .for_each(|held| board.clear(held)),
        }
        match failure.as_ref().filter(|_| error == HostError::Permanent) {
            Some(failure) => {
                let detail =
                    format!("{}. Remove the annotation {} to release it", failure.detail, annotation::PERMANENT_ERROR);
                board.fail(words::ACTION, Words::same("PermanentError"), &Reason::new(failure.cause, detail));
            }
            None => board.clear(words::ACTION),
        }
        let aspects = [words::ROBOT, words::KEYS, words::HINTS, words::PROVISIONED, words::REBOOTED, words::ACTION];
        // A host that runs is not made unready by a rate limit or a failed read.
        let is_serving = state == HostState::Provisioned && failure.is_none();
        board.summarise(&aspects, reason.as_ref().filter(|_| !is_serving));
        if state == HostState::Idle {
            board.clear(API);
        }
        reason.into_iter().for_each(|reason| self.sheet.wait(reason));
    }
}

fn is_leaving(state: HostState) -> bool {
    matches!(state, HostState::Deprovisioning | HostState::Deleting)
}

/// Gives a host a fatal or a permanent error.
pub(super) fn fail(host: &mut HetznerBareMetalHost, memo: &mut Memo, error: HostError, reason: &Reason, now: Time) {
    let status = &mut host.spec.status;
    (status.error_type, status.error_message, status.error_count) = (error, reason.detail.clone(), 1);
    (memo.failure, memo.order) = (Some(reason.cause), None);
    if error == HostError::Permanent {
        host.metadata.set_annotation(annotation::PERMANENT_ERROR, Some(&now.to_string()));
    }
}
