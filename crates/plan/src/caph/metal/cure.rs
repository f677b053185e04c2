//! The planner of bare-metal remediations.

use std::convert::Infallible;

use herdsman_api::caph::keys::annotation;
use herdsman_api::caph::{HetznerBareMetalHost, HetznerBareMetalMachine, HetznerBareMetalRemediation};
use herdsman_api::caph::{HostError, HostState, RemediationPhase};
use herdsman_api::capi;
use jiff::Timestamp;

use super::Memo;
use super::host::fail;
use crate::caph::remediation::{Patient, Step, Verdict, hand_over, next_step, note_reboot, withdraw_request};
use crate::caph::{Action, Attempts, Plan, Sheet, Write, is_paused};
use crate::census::Outage;
use crate::fence;
use crate::reason::{Cause, Reason};
use crate::standing::Standing;

/// All that a bare-metal remediation's plan is made from.
#[derive(Clone, Copy, Debug)]
pub struct CureView<'a> {
    /// The remediation.
    pub remediation: &'a HetznerBareMetalRemediation,
    /// The Machine that owns it.
    pub machine: &'a capi::Machine,
    /// That Machine's Cluster.
    pub cluster: Option<&'a capi::Cluster>,
    /// Its bare-metal machine.
    pub metal: &'a HetznerBareMetalMachine,
    /// The host whose `consumerRef` names that.
    pub host: Option<&'a HetznerBareMetalHost>,
    /// The outage that it is dark in.
    pub outage: Option<Outage<'a>>,
    /// The controller's situation.
    pub standing: &'a Standing,
}

type CureSheet<'a> = Sheet<'a, HetznerBareMetalRemediation, Infallible>;

/// Decides what to do about a bare-metal remediation.
pub fn plan_cure(view: &CureView, now: Timestamp) -> Plan<Infallible> {
    let (remediation, attempts) = (view.remediation, Attempts::default());
    let is_held = is_paused(&remediation.metadata, view.cluster) || is_paused(&view.metal.metadata, None);
    if is_held || remediation.metadata.is_deleting() || view.standing.freeze.is_some() {
        return Plan::default();
    }
    let mut sheet = Sheet::new(remediation, &attempts, now);
    let (incurable, cured_at) = (why_incurable(view.host), view.metal.status.last_remediated_at);
    let patient = Patient { machine: view.machine, incurable, cured_at, outage: view.outage };
    match next_step(remediation.spec.strategy.as_ref(), &remediation.status, &patient, view.standing, now) {
        Step::Done => {}
        Step::Wait(reason) => {
            reason.deadline.into_iter().for_each(|deadline| sheet.plan.wake_by(deadline.get()));
            sheet.wait(reason);
        }
        Step::Reboot => view.host.into_iter().for_each(|host| reboot(&mut sheet, host)),
        Step::Cured => discharge(&mut sheet, view),
        Step::GiveUp(verdict) => give_up(&mut sheet, view, &verdict),
    }
    sheet.finish()
}

fn why_incurable(host: Option<&HetznerBareMetalHost>) -> Option<&'static str> {
    match host.map(|host| &host.spec) {
        None => Some("it has no host"),
        Some(spec) if spec.status.error_type.is_final() => Some("its host has failed"),
        Some(spec) if spec.status.provisioning_state != HostState::Provisioned => Some("its host is not provisioned"),
        Some(spec) => spec.maintenance_mode.then_some("its host is in maintenance"),
    }
}

/// The reboot is counted once the host bears the request, so that a crash in between neither loses nor repeats it.
fn reboot(sheet: &mut CureSheet, host: &HetznerBareMetalHost) {
    if host.metadata.annotation(annotation::REBOOT).is_some() {
        return note_reboot(&mut sheet.object.status, sheet.stored.spec.strategy.as_ref(), sheet.now);
    }
    let mut host = host.clone();
    host.metadata.set_annotation(annotation::REBOOT, Some(r#"{"type":"hw"}"#));
    sheet.write(Write::Update(host.into()));
}

fn discharge(sheet: &mut CureSheet, view: &CureView) {
    if let Some(write) = withdraw_request(view.machine) {
        sheet.write(write);
    } else if view.metal.status.last_remediated_at < view.remediation.status.last_remediated {
        let mut metal = view.metal.clone();
        metal.status.last_remediated_at = Some(sheet.now.into());
        sheet.write(Write::UpdateStatus(metal.into()));
    } else {
        sheet.object.status.phase = RemediationPhase::Succeeded;
    }
}

fn give_up(sheet: &mut CureSheet, view: &CureView, verdict: &Verdict) {
    let why = verdict.explanation();
    let Ok(clearance) = fence::clear_host_replace(view.host, view.metal, why, view.standing, sheet.now) else { return };
    let (strategy, status) = (view.remediation.spec.strategy.as_ref(), &view.remediation.status);
    let retires = strategy.is_some_and(|strategy| strategy.on_exhaustion == "Retire");
    // A host that did not even come back from a reboot is as little cured as one that did and stayed unhealthy.
    let is_exhausted = |host: &HetznerBareMetalHost| match host.spec.status.error_type {
        HostError::Permanent => false,
        error => *verdict == Verdict::Exhausted || (error == HostError::Fatal && status.retry_count > 0),
    };
    if let Some(host) = view.host.filter(|host| retires && is_exhausted(host)) {
        let (mut memo, mut host) = (Memo::of(host), host.clone());
        let detail = format!("retired, since {} reboots have not cured it", status.retry_count);
        fail(&mut host, &mut memo, HostError::Permanent, &Reason::new(Cause::HostUnfit, detail), sheet.now.into());
        memo.store(&mut host);
        return sheet.write(Write::Update(host.into()));
    }
    match hand_over(view.machine, verdict, sheet.now) {
        Some(write) => sheet.plan.act(Action::GiveUp(write, clearance)),
        None => sheet.object.status.phase = RemediationPhase::HandedOver,
    }
}
