//! One HCloudRemediation.

use herdsman_api::caph::{BootState, HCloudMachine, HCloudRemediation, RemediationPhase};
use herdsman_api::{ConditionStatus, capi};
use jiff::Timestamp;

use super::remediation::{self, Patient, Step, Verdict};
use super::server::is_irrecoverable;
use super::{Action, Attempts, Call, Plan, Sheet, Write};
use crate::census::Outage;
use crate::fence::{self, Act, Clearance, Refusal, Reset, Warrant};
use crate::reason::{Cause, Reason};
use crate::sighting::Sighting;
use crate::standing::Standing;

/// The snapshot for one HCloudRemediation.
#[derive(Clone, Debug)]
pub struct CureView<'a> {
    /// The object.
    pub remediation: &'a HCloudRemediation,
    /// The Machine that owns it.
    pub machine: &'a capi::Machine,
    /// That Machine's HCloudMachine.
    pub server: &'a HCloudMachine,
    /// What reads have shown of its server, or why there can be none.
    pub sighting: Result<Option<&'a Sighting>, Reason>,
    /// The outage that the machine is dark in.
    pub outage: Option<Outage<'a>>,
    /// How its calls have gone.
    pub attempts: &'a Attempts<CureStep>,
    /// The controller's own situation.
    pub standing: &'a Standing,
}

/// A call for a remediation.
#[derive(Clone, Debug, PartialEq, strum::EnumDiscriminants)]
#[strum_discriminants(name(CureStep), derive(PartialOrd, Ord), doc = "The kinds of call for a remediation.")]
pub enum CureCall {
    /// Reads the server with this ID.
    Read(String),
    /// Asks the server to reboot.
    Reboot(Clearance<Reset>),
}

impl Call for CureCall {
    type Kind = CureStep;

    fn kind(&self) -> CureStep {
        self.into()
    }
}

type Draft<'a> = Sheet<'a, HCloudRemediation, CureCall>;

/// Decides what to do about an HCloudRemediation now.
pub fn plan_cure(view: &CureView, now: Timestamp) -> Plan<CureCall> {
    let mut sheet = Sheet::new(view.remediation, view.attempts, now);
    if view.server.metadata.is_superseded() {
        sheet.wait(Reason::new(Cause::Superseded, "this controller is no longer the owner of the server"));
    } else if is_irrecoverable(view.server) {
        let (word, why) =
            ("IrrecoverableServerCreateFailure", "A replacement would be refused as well. Correct the template.");
        sheet.board().set_old("RemediationSkipped", ConditionStatus::False, "Warning", word, why);
        sheet.board().flag("RemediationSkipped", Some((word, why)));
    } else if !view.machine.metadata.is_deleting() {
        treat(view, &mut sheet);
    }
    let waiting = sheet.plan.reason.clone();
    sheet.board().summarise(&[], waiting.as_ref().filter(|reason| reason.cause.is_problem()));
    sheet.finish()
}

fn treat(view: &CureView, sheet: &mut Draft) {
    let (strategy, status) = (view.remediation.spec.strategy.as_ref(), &view.remediation.status);
    let rebooted_at = view.attempts.done_at(CureStep::Reboot);
    if let Some(at) = rebooted_at.filter(|&at| Some(at.into()) > status.last_remediated) {
        return remediation::note_reboot(&mut sheet.object.status, strategy, at);
    }
    let server = view.server;
    let is_gone = view.sighting.as_ref().is_ok_and(|seen| seen.is_some_and(|seen| seen.misses >= 2));
    let incurable = match server.status.boot_state {
        BootState::OperatingSystemRunning if is_gone && !view.machine.is_node_ready() => Some("its server is gone"),
        BootState::OperatingSystemRunning => None,
        // After a move it takes a moment until the state is known again.
        BootState::Unset if server.vm_id().is_some() => return,
        _ => Some("its server is not in service"),
    };
    let patient =
        Patient { machine: view.machine, incurable, cured_at: server.status.last_remediated_at, outage: view.outage };
    match remediation::next_step(strategy, status, &patient, view.standing, sheet.now) {
        Step::Done => {}
        Step::Wait(reason) => {
            reason.deadline.into_iter().for_each(|deadline| sheet.plan.wake_by(deadline.get()));
            sheet.wait(reason);
        }
        Step::Reboot => {
            let Some(clearance) = clear(view, sheet, "its health check asks for a reboot") else { return };
            let is_listed = view.sighting.as_ref().is_ok_and(|seen| seen.and_then(Sighting::listed).is_some());
            if !is_listed {
                sheet.plan.wake_by(clearance.valid_until());
                return sheet.wait(Reason::new(Cause::ServerUnlisted, ""));
            }
            // A server that is off refuses, and that counts as a reboot which did not help.
            match view
                .attempts
                .failure(CureStep::Reboot)
                .filter(|it| it.is_loud() && Some(it.at.into()) > status.last_remediated)
            {
                Some(failed) if failed.failure.reason.cause == Cause::CloudRefused => {
                    remediation::note_reboot(&mut sheet.object.status, strategy, failed.at);
                }
                _ => sheet.call(CureCall::Reboot(clearance)).into_iter().for_each(|reason| sheet.wait(reason)),
            }
        }
        Step::Cured if server.status.last_remediated_at >= status.last_remediated => {
            match remediation::withdraw_request(view.machine) {
                Some(write) => sheet.write(write),
                None => sheet.object.status.phase = RemediationPhase::Succeeded,
            }
        }
        Step::Cured => {
            let mut server = server.clone();
            server.status.last_remediated_at = Some(sheet.now.into());
            sheet.write(Write::UpdateStatus(server.into()));
        }
        Step::GiveUp(verdict) => give_up(view, sheet, &verdict),
    }
}

fn give_up(view: &CureView, sheet: &mut Draft, verdict: &Verdict) {
    let Some(write) = remediation::hand_over(view.machine, verdict, sheet.now) else {
        sheet.object.status.phase = RemediationPhase::HandedOver;
        return;
    };
    let clearance = match view.server.vm_id() {
        None => fence::clear_unlaunched(None, verdict.explanation(), view.standing, sheet.now).ok(),
        Some(_) => clear(view, sheet, verdict.explanation()),
    };
    clearance.into_iter().for_each(|clearance| sheet.plan.act(Action::GiveUp(write.clone(), clearance)));
}

fn clear<A: Act>(view: &CureView, sheet: &mut Draft, why: &str) -> Option<Clearance<A>> {
    let id = view.server.vm_id()?;
    let cleared = view.sighting.clone().map_err(Some).and_then(|seen| {
        let warrant = Warrant::Server(&view.server.metadata, Some(id), why);
        fence::clear(warrant, id, seen.map(Sighting::look).as_ref(), view.standing, sheet.now).map_err(|refusal| {
            match refusal {
                Refusal::StaleRead => sheet.call(CureCall::Read(id.into())),
                refusal => refusal.reason(),
            }
        })
    });
    cleared.map_err(|trouble| trouble.into_iter().for_each(|reason| sheet.wait(reason))).ok()
}
