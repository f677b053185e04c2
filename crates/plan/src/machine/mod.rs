//! The life of one Machine, from its launch to the release of its finalizer.
//!
//! Each stage is a file, and all edit one [`draft::Draft`]. What differs from the snapshot at the
//! end becomes the plan's writes.

mod action;
mod creation;
mod deletion;
mod draft;
mod drain;
mod drain_memo;
mod health;
mod in_place;
mod memo;
mod node_sync;
mod ownership;
mod preservation;
mod repair;
mod rush;
mod view;

pub use action::{Action, Call, Fenced, Removal};
pub use drain::stays;
pub use drain_memo::{DrainMemo, HostedPod, Volume};
pub use memo::{Backoff, CallKind, Failure, Memo, Turn};
pub use ownership::{node_of, rival};
pub use view::{ClassView, CloudView, DrainView, MachineSettings, MachineView, TokenState};

use herdsman_api::keys::{annotation, finalizer};
use herdsman_api::mcm::Phase;
use jiff::Timestamp;

use self::draft::Draft;
use crate::Plan;
use crate::standing::Freeze;

/// Decides what to do about a Machine now.
pub fn plan_machine(view: &MachineView, now: Timestamp) -> Plan<Action> {
    let mut draft = Draft::new(view, now);
    if view.standing.freeze != Some(Freeze::Control) && !draft.yield_to_newer_claim() {
        if view.machine.metadata.is_deleting() { draft.delete() } else { draft.live() }
    }
    draft.finish()
}

impl Draft<'_> {
    fn live(&mut self) {
        let machine = self.view.machine;
        if !machine.metadata.has_finalizer(finalizer::MANAGER) {
            self.machine.metadata.set_finalizer(finalizer::MANAGER, true);
            self.machine
                .metadata
                .annotations
                .entry(annotation::PRIORITY.into())
                .or_insert_with(|| annotation::DEFAULT_PRIORITY.into());
            return;
        }
        if let Some(freeze) = self.view.standing.freeze {
            // A pool of healthy machines says so once, on its deployment.
            if !matches!(
                machine.phase(),
                Phase::Running | Phase::Available | Phase::Failed | Phase::InPlaceUpdateFailed
            ) {
                self.wait(freeze.into());
            }
            return;
        }
        match (machine.vm_id(), machine.phase()) {
            (None, Phase::Failed) => {}
            (None, _) => self.launch(),
            (Some(_), Phase::New | Phase::CrashLoopBackOff) => self.set_up(),
            (Some(_), _) if !self.view.settings.has_target => self.serve_without_cluster(),
            (Some(_), _) => self.serve(),
        }
        self.keep_claim();
        self.preserve();
    }
}
