//! Which VM and which Node are a machine's own, and when they have stopped being so.

use herdsman_api::core::Node;
use herdsman_api::keys::{annotation, finalizer, label};
use herdsman_api::mcm::{Machine, Phase};
use jiff::Timestamp;

use super::Call;
use super::draft::{Draft, Held};
use crate::Event;
use crate::fence::{self, FRESH};
use crate::reason::{Cause, Reason};
use crate::record;
use crate::sighting::Sighting;
use crate::standing::after;
use crate::vm::{Claim, Vm, VmState};

/// The longest value that a label can hold.
pub(super) const MAX_LABEL_BYTES: usize = 63;

/// Picks a machine's Node from the one with its VM's ID and the one with its node name.
///
/// Names are reused along with IP addresses. So a Node that has no provider ID yet counts only if
/// it bears the machine's name, or appeared while the machine's VM was alive.
pub fn node_of<'a>(
    machine: &Machine,
    sighting: Option<&Sighting>,
    by_id: Option<&'a Node>,
    by_name: Option<&'a Node>,
) -> Option<&'a Node> {
    let vm_id = machine.vm_id()?;
    let is_own = |node: &&Node| match (node.vm_id(), node.metadata.label(label::MACHINE_NAME)) {
        (Some(id), _) => id == vm_id,
        (None, Some(name)) => name == machine.metadata.name,
        (None, None) => sighting
            .and_then(|sighting| sighting.vm.as_ref())
            .is_some_and(|vm| !vm.state.is_gone() && node.metadata.created().as_second() >= vm.launched_at.as_second()),
    };
    by_name.filter(is_own).or(by_id)
}

/// Picks, of a cluster's VMs, the live one with the newest claim by another controller.
///
/// `is_here` says whether a UID is that of a Machine in this control cluster, whose VM may still
/// bear the UID of a Lease that has since been recreated.
pub fn rival<'a>(vms: impl Iterator<Item = &'a Vm>, owner: &str, is_here: impl Fn(&str) -> bool) -> Option<&'a Vm> {
    vms.filter(|vm| !vm.state.is_gone() && vm.owner.as_ref().is_some_and(|other| other != owner))
        .filter(|vm| vm.claim.as_ref().is_some_and(|claim| !is_here(&claim.uid)))
        .max_by_key(|vm| &vm.claim)
}

impl<'a> Draft<'a> {
    pub fn claim(&self) -> Claim {
        Claim::of(&self.view.machine.metadata)
    }

    /// The machine's VM as it was last seen.
    pub fn vm(&self) -> Option<&'a Vm> {
        self.view.cloud.sighting?.vm.as_ref()
    }

    /// A time by which the machine's VM had been launched.
    pub fn launched_by(&self) -> Timestamp {
        let stored = self.view.machine;
        match (self.record.launched, self.vm(), stored.status.current_status.last_update_time) {
            (Some(launched), _, _) => launched.get(),
            (_, Some(vm), _) => vm.launched_at,
            _ if record::is_restored(stored) => stored.metadata.created(),
            (_, _, Some(entered)) if stored.phase() != Phase::CrashLoopBackOff => entered.get(),
            _ => self.view.memo.doubt.unwrap_or(self.view.standing.leading_since),
        }
    }

    /// Whether the VM will never serve again. Absence shows that only once reads have had time
    /// to catch up, and never against a Ready Node.
    pub fn is_vm_gone(&self) -> bool {
        self.view.cloud.sighting.is_some_and(|sighting| {
            let caught_up = sighting.at >= after(self.launched_by(), self.view.settings.consistency_window);
            sighting.state().is_some_and(VmState::is_gone)
                || (sighting.misses >= 2 && caught_up && !self.view.node.is_some_and(Node::is_ready))
        })
    }

    /// Whether nothing runs on the VM any more.
    pub fn is_vm_off(&self) -> bool {
        self.view.cloud.sighting.is_some_and(|sighting| match sighting.listed() {
            Some(vm) => vm.state.is_off(),
            None => sighting.misses >= 2 && self.is_vm_gone(),
        })
    }

    /// Reads a VM that the cloud does not list until it shows or counts as gone.
    pub fn await_listing(&mut self) -> Held {
        let settings = self.view.settings;
        let settled = after(self.launched_by(), settings.consistency_window);
        let unlisted = match self.reached(settled) {
            false => Reason::new(Cause::LaunchUnconfirmed, "the cloud does not list its VM yet").until(settled),
            true => Reason::new(
                Cause::LaunchUnconfirmed,
                "the cloud does not list its VM, which counts as gone once no Node is Ready for it",
            ),
        };
        let Held(trouble) = self.poll_vm(self.brisk_period());
        Held(trouble.or(Some(unlisted)))
    }

    /// Before a vanished VM is acted on, a newer listing must have had the chance to show a rival.
    pub fn rule_out_rivals(&mut self) -> Result<(), Held> {
        let vanished_at = self.view.cloud.sighting.and_then(|sighting| sighting.vanished_at);
        if self.view.memo.terminated || vanished_at.is_none() || self.view.cloud.listed_at >= vanished_at {
            return Ok(());
        }
        Err(self.call(Call::List))
    }

    /// Steps back for good if another controller has taken over. Says whether that is so.
    pub fn yield_to_newer_claim(&mut self) -> bool {
        let stored = self.view.machine;
        if stored.is_superseded() {
            if stored.metadata.is_deleting() {
                self.machine.metadata.set_finalizer(finalizer::MANAGER, false);
            } else {
                self.wait(Reason::new(Cause::Superseded, "this controller is no longer the owner of the VM"));
            }
            return true;
        }
        let Some(evidence) = self.sign_of_take_over() else { return false };
        self.machine.metadata.set_annotation(annotation::SUPERSEDED, Some(&stored.metadata.uid));
        self.plan.events.push(Event::warning("NewerClaimSeen", evidence));
        true
    }

    fn sign_of_take_over(&self) -> Option<String> {
        let own = self.claim();
        let newer_claim = |vm: &Vm| vm.claim.clone().filter(|claim| *claim > own);
        if let Some(vm) = self.vm()
            && let Some(claim) = newer_claim(vm)
        {
            return Some(format!("VM {} bears the claim {claim}, which is newer than this Machine's, {own}", vm.id));
        }
        let rival = self.view.cloud.rival.filter(|_| self.is_vm_gone() && !self.view.memo.terminated)?;
        let claim = newer_claim(rival)?;
        Some(format!(
            "its VM has vanished, and VM {} of the cluster bears another controller's newer claim {claim}",
            rival.id
        ))
    }

    /// Tags a VM that bears no claim, an older one or an earlier Lease's UID.
    pub fn keep_claim(&mut self) {
        let (Some(vm_id), cloud) = (self.view.machine.vm_id(), &self.view.cloud) else { return };
        let Some(sighting) = cloud.sighting else {
            self.call(if cloud.listed_at.is_some() { Call::ReadVm(vm_id.into()) } else { Call::List });
            return;
        };
        let Some(vm) = sighting.listed().filter(|vm| !vm.state.is_gone()) else { return };
        if vm.claim == Some(self.claim()) && vm.owner.as_ref() == Some(&self.view.standing.owner) {
            return;
        }
        let call = Call::Claim(vm_id.into(), after(sighting.at, FRESH));
        let resting = self.view.memo.in_flight(call.kind()).is_some()
            || self.failure(call.kind()).is_some_and(|failed| !self.is_due(failed.retry_at, self.brisk_period()));
        if !resting {
            // A stale read could make us overwrite a claim that is newer than ours.
            self.call(if fence::is_fresh(sighting.at, self.now) { call } else { Call::ReadVm(vm_id.into()) });
        }
    }

    /// The VMs that a machine without a `providerID` may take: those with its claim, else live ones with none.
    pub fn adoptable(&self) -> Vec<&'a Vm> {
        let own = Some(self.claim());
        let namesakes = || self.view.cloud.namesakes.iter().filter_map(|sighting| sighting.vm.as_ref());
        let claimed =
            namesakes().filter(|vm| vm.claim == own).min_by_key(|vm| (vm.state.is_gone(), vm.launched_at, &vm.id));
        match claimed {
            Some(vm) => vec![vm],
            None => namesakes().filter(|vm| vm.claim.is_none() && !vm.state.is_gone()).collect(),
        }
    }

    pub fn bind(&mut self, vm: &Vm) {
        self.machine.spec.provider_id.clone_from(&vm.provider_id);
        self.label_node_name(&vm.node_name);
    }

    pub fn label_node_name(&mut self, name: &str) {
        if self.view.settings.has_target && (1..=MAX_LABEL_BYTES).contains(&name.len()) {
            self.machine.metadata.set_label(label::NODE, Some(name));
        }
    }

    /// Whether every launch so far is known to have had no effect.
    pub fn is_never_launched(&self) -> bool {
        let memo = self.view.memo;
        self.view.machine.vm_id().is_none() && !memo.own_doubt && (memo.doubt.is_none() || self.record.never_launched)
    }
}
