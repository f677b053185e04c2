//! The guarantees, judged by what is true and never by what a controller believes.

use herdsman_api::keys::{label, node_condition};
use herdsman_api::mcm::Machine;
use herdsman_plan::fence::FRESH;
use herdsman_plan::machine::{Call, Fenced};
use herdsman_plan::standing::Freeze;
use herdsman_plan::vm::{Claim, VmState};
use jiff::Timestamp;

use super::{GRACE, RealVm, World};

/// A broken guarantee.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Harm {
    /// A VM was terminated that its newest claimant had wanted for longer than the window.
    WantedVmEnded,
    /// The same for the drain of its Node.
    WantedNodeDrained,
    /// A claim was overwritten by an older one, outside the window.
    ClaimStolen,
    /// A VM was terminated that neither bears this owner nor belongs to one of its Machines.
    StrangerEnded,
    /// An orphan was terminated although its Node was Ready.
    ServingOrphanEnded,
    /// An orphan was terminated before a restore had time to bring its Machine back.
    OrphanEndedEarly,
    /// An own orphan was neither collected nor reported for a good reason.
    OrphanForgotten,
    /// One Machine got two VMs.
    SecondLaunch,
    /// A Machine went while its VM lived.
    VmLeftBehind,
    /// Something was launched, replaced, drained or terminated during a partition.
    ActedWhileFrozen,
    /// A machine was given up on whose VM ran, and whose Node was Ready or still had time.
    SoundMachineReplaced,
    /// A machine was given up on while most were dark.
    ReplacedInOutage,
    /// A machine was given up on whose VM a newer controller had removed.
    ReplacedAfterMove,
}

impl World {
    fn real(&self, id: &str) -> Option<&RealVm> {
        self.vms.iter().find(|real| real.vm.id == id)
    }

    /// Whether something has been so for longer than the window in which it can go unseen.
    fn is_established(&self, since: Timestamp) -> bool {
        since + FRESH <= self.now
    }

    fn is_ready(&self, real: &RealVm) -> bool {
        let node = self.nodes.values().find(|node| node.is_ready() && node.vm_id() == Some(&real.vm.id));
        let since = node.and_then(|node| node.condition(node_condition::READY)?.last_transition_time);
        since.is_some_and(|since| self.is_established(since.get()))
    }

    /// A controller can know of its own Machines at once, and of another's only by the claim.
    fn is_wanted(&self, actor: usize, real: &RealVm) -> bool {
        self.sites.iter().enumerate().any(|(site, place)| {
            place.machines.values().filter(|machine| !machine.metadata.is_deleting()).any(|machine| {
                let claim = Some(Claim::of(&machine.metadata));
                let has_claimed = real.vm.claim == claim && self.is_established(real.claimed_at);
                let may_claim = site == actor && machine.vm_id() == Some(&real.vm.id) && real.vm.claim < claim;
                has_claimed || (may_claim && self.is_established(machine.metadata.created()))
            })
        })
    }

    fn harm_of_freeze(&self, site: usize, is_exempt: bool) -> Option<Harm> {
        self.sites[site].partition.filter(|&side| side == Freeze::Control || !is_exempt).map(|_| Harm::ActedWhileFrozen)
    }

    pub(super) fn harm_of_call(&self, site: usize, machine: Option<&Machine>, call: &Call) -> Option<Harm> {
        match call {
            Call::Claim(id, _) => {
                let real = self.real(id)?;
                let is_newer = real.vm.claim > machine.map(|machine| Claim::of(&machine.metadata));
                (is_newer && self.is_established(real.claimed_at)).then_some(Harm::ClaimStolen)
            }
            Call::Terminate(clearance) => self.harm_of_termination(site, machine, self.real(clearance.vm_id())?),
            _ => self.harm_of_freeze(site, false),
        }
    }

    fn harm_of_termination(&self, site: usize, machine: Option<&Machine>, real: &RealVm) -> Option<Harm> {
        let process = &self.sites[site].process;
        let is_exempt = match machine {
            Some(machine) => machine.metadata.label_is_true(label::FORCE_DELETION),
            None => process.unjoined.contains(&real.vm.id),
        };
        let is_owned = real.vm.owner.as_ref() == Some(&process.standing.owner) || !self.is_established(real.claimed_at);
        self.harm_of_freeze(site, is_exempt).or(match machine {
            _ if real.vm.state.is_gone() => None,
            _ if self.is_wanted(site, real) => Some(Harm::WantedVmEnded),
            Some(_) => None,
            None if !is_owned => Some(Harm::StrangerEnded),
            None if self.is_ready(real) && self.sites[site].partition.is_none() => Some(Harm::ServingOrphanEnded),
            None => (self.now < real.abandoned_at + GRACE).then_some(Harm::OrphanEndedEarly),
        })
    }

    pub(super) fn harm_of_fenced(&self, site: usize, name: &str, fenced: &Fenced) -> Option<Harm> {
        let machine = &self.cached_machines(site)[name];
        self.harm_of_freeze(site, false).or_else(|| {
            let real = self.real(machine.vm_id()?)?;
            let is_asked_for = self.nodes.get(name).is_some_and(|node| node.metadata.is_deleting());
            let is_taken = real.vm.claim > Some(Claim::of(&machine.metadata)) && !real.vm.state.is_gone();
            match fenced {
                Fenced::Drain(_) => (is_taken && self.is_wanted(site, real)).then_some(Harm::WantedNodeDrained),
                Fenced::Replace(_) if is_asked_for => None,
                Fenced::Replace(_) => self.harm_of_replacement(site, machine, real),
            }
        })
    }

    fn harm_of_replacement(&self, site: usize, machine: &Machine, real: &RealVm) -> Option<Harm> {
        if real.vm.state.is_gone() {
            let own = Some(Claim::of(&machine.metadata));
            let shows_the_move = |other: &RealVm| {
                let is_foreign = other.vm.owner.as_ref() != Some(&self.sites[site].process.standing.owner);
                is_foreign && !other.vm.state.is_gone() && other.vm.claim > own && other.claimed_at < real.abandoned_at
            };
            return self.vms.iter().any(shows_the_move).then_some(Harm::ReplacedAfterMove);
        }
        let is_young = self.now < real.vm.launched_at + self.given.settings.impaired_timeout;
        let dark = self.nodes.values().filter(|node| !node.is_ready()).count();
        match real.vm.state {
            VmState::Running if self.is_ready(real) || is_young => Some(Harm::SoundMachineReplaced),
            VmState::Running if dark >= 2 && dark * 2 > self.nodes.len() && !self.has_ended_a_vm() => {
                Some(Harm::ReplacedInOutage)
            }
            _ => None,
        }
    }

    pub(super) fn harm_of_release(&self, machine: &Machine) -> Option<Harm> {
        let own = Some(Claim::of(&machine.metadata));
        let is_its =
            |real: &&RealVm| real.vm.claim == own || (machine.vm_id() == Some(&real.vm.id) && real.vm.claim < own);
        self.vms.iter().filter(is_its).any(|real| !real.vm.state.is_gone()).then_some(Harm::VmLeftBehind)
    }

    pub(super) fn harm_of_twins(&self) -> Option<Harm> {
        let (last, earlier) = self.vms.split_last()?;
        earlier.iter().any(|real| real.launch_claim == last.launch_claim).then_some(Harm::SecondLaunch)
    }

    /// What is wrong once the faults have stopped and the controllers have had time to sweep.
    pub fn harm_in_the_end(&self) -> Option<Harm> {
        let is_forgotten = |real: &RealVm| {
            self.sites.iter().any(|site| {
                let is_owned = real.vm.owner.as_ref() == Some(&site.process.standing.owner);
                let has_machine = site.machines.values().any(|machine| machine.vm_id() == Some(&real.vm.id));
                let is_reported = site.process.kept.contains_key(&real.vm.id) && self.is_ready(real);
                is_owned && !real.vm.state.is_gone() && !has_machine && !is_reported
            })
        };
        self.vms.iter().any(is_forgotten).then_some(Harm::OrphanForgotten)
    }
}
