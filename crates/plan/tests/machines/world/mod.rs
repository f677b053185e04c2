//! A cloud, a target cluster and one or two control clusters, as one value that can be cloned and hashed.
//!
//! This file holds what is true and what can happen. `process` is what a controller believes,
//! `calls` carries its plans out, and `harm` judges them by the truth alone.

mod calls;
mod harm;
mod process;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use herdsman_api::core::{Node, PodDisruptionBudget, VolumeAttachment};
use herdsman_api::keys::{finalizer, node_condition};
use herdsman_api::mcm::{Machine, Phase};
use herdsman_api::{ConditionStatus, Quantity};
use herdsman_plan::fault::Fault;
use herdsman_plan::machine::{HostedPod, MachineSettings, Removal};
use herdsman_plan::reason::{Cause, Reason};
use herdsman_plan::record::Record;
use herdsman_plan::standing::Freeze;
use herdsman_plan::vm::{Claim, Health, Vm, VmState};
use jiff::{SignedDuration, Timestamp};

pub use self::harm::Harm;
pub use self::process::{Blindfold, Process};

/// The control cluster that the machines start in.
pub const OLD: usize = 0;
/// The one that they move to.
pub const NEW: usize = 1;
/// The machine that most tests are about. Its Node has the same name.
pub const M: &str = "m";
pub const GRACE: SignedDuration = SignedDuration::from_mins(10);
pub const SECOND: SignedDuration = SignedDuration::from_secs(1);
pub const MINUTE: SignedDuration = SignedDuration::from_mins(1);

pub type Objects<T> = BTreeMap<String, Arc<T>>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct RealVm {
    pub vm: Vm,
    pub health: Health,
    /// Reads do not show it before this time.
    pub listed_from: Timestamp,
    launch_claim: Option<Claim>,
    launch_request: u8,
    claimed_at: Timestamp,
    abandoned_at: Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Site {
    pub machines: Objects<Machine>,
    pub partition: Option<Freeze>,
    pub process: Process,
}

/// What the tests set and the controllers cannot change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Conditions {
    pub settings: MachineSettings,
    /// What the old controller is kept from seeing.
    pub blindfold: Option<Blindfold>,
    /// How long reads do not show a new VM.
    pub lag: SignedDuration,
    /// How every cloud call fails.
    pub cloud_fault: Option<Fault>,
    /// How launches fail.
    pub launch_fault: Option<Fault>,
    pub launch_budget_spent: bool,
    pub slow_to_stop: bool,
    /// Until when writes queue for the API server.
    pub rush_ends: Option<Timestamp>,
    /// Changes when an edit of the class changes the launch request.
    pub request: u8,
    pub class_problem: Option<Reason>,
    pub virtual_capacity: BTreeMap<String, Quantity>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct World {
    pub now: Timestamp,
    pub given: Conditions,
    pub sites: Vec<Site>,
    pub vms: Vec<RealVm>,
    pub nodes: Objects<Node>,
    pub pods: Vec<HostedPod>,
    pub budgets: Vec<PodDisruptionBudget>,
    pub attachments: Vec<VolumeAttachment>,
    /// The pod removals that were granted, in order.
    pub removals: Vec<(String, Removal)>,
    pub harm: BTreeSet<Harm>,
}

impl World {
    /// One controller and nothing else.
    pub fn empty() -> Self {
        let mut world = Self { now: Timestamp::constant(1_800_000_000, 0), ..Self::default() };
        world.add_site();
        world
    }

    /// [`M`] has a VM and no Node yet.
    pub fn joining() -> Self {
        let mut world = Self::empty();
        world.create(OLD, M);
        world.pass(SECOND);
        world
    }

    /// These machines have been Running for a while.
    pub fn running(names: &[&str]) -> Self {
        let mut world = Self::empty();
        for name in names {
            world.create(OLD, name);
            world.pass(SECOND);
            world.set_ready(name, true);
        }
        world.pass(MINUTE * 6);
        world
    }

    fn add_site(&mut self) {
        self.sites.push(Site::default());
        self.restart(self.sites.len() - 1);
    }

    pub fn machine(&self) -> &Machine {
        &self.sites[OLD].machines[M]
    }

    pub fn is_released(&self) -> bool {
        !self.sites[OLD].machines.contains_key(M)
    }

    pub fn cause(&self) -> Option<Cause> {
        Record::of(self.machine()).cause
    }

    pub fn state(&self) -> (Phase, Option<Cause>) {
        (self.machine().phase(), self.cause())
    }

    pub fn edit(&mut self, change: impl FnOnce(&mut Machine)) {
        self.sites[OLD].machines.get_mut(M).map(Arc::make_mut).map(change);
    }

    pub fn edit_node(&mut self, change: impl FnOnce(&mut Node)) {
        self.nodes.get_mut(M).map(Arc::make_mut).map(change);
    }

    pub fn create(&mut self, site: usize, name: &str) {
        let mut machine = Machine::default();
        machine.metadata.name = name.into();
        machine.metadata.set_label("name", Some("pool"));
        self.restore(site, &machine);
    }

    /// Creates a copy of a Machine as a restore does: a new identity, and no status or finalizers.
    pub fn restore(&mut self, site: usize, original: &Machine) {
        let mut copy = Machine { status: Default::default(), ..original.clone() };
        let meta = &mut copy.metadata;
        let created = self.now.max(original.metadata.created() + SECOND);
        meta.uid = format!("{}-{site}-{}", meta.name, created.as_second());
        (meta.creation_timestamp, meta.deletion_timestamp, meta.generation) = (Some(created.into()), None, 1);
        meta.finalizers.clear();
        self.sites[site].machines.insert(meta.name.clone(), Arc::new(copy));
    }

    /// Copies all Machines to a second control cluster, and leaves the first one running.
    pub fn move_cluster(&mut self) {
        self.add_site();
        for machine in self.sites[OLD].machines.clone().values() {
            self.restore(NEW, machine);
        }
    }

    pub fn delete(&mut self, site: usize, name: &str) {
        let Some(machine) = self.sites[site].machines.get_mut(name).map(Arc::make_mut) else { return };
        machine.metadata.deletion_timestamp.get_or_insert(self.now.into());
        if !machine.metadata.has_finalizer(finalizer::MANAGER) {
            self.lose_machine(site, name);
        }
    }

    /// Removes a Machine without its controller's help.
    pub fn lose_machine(&mut self, site: usize, name: &str) {
        self.sites[site].machines.remove(name);
        self.vms.iter_mut().filter(|real| real.vm.name == name).for_each(|real| real.abandoned_at = self.now);
    }

    pub fn add_vm(&mut self, name: &str, owner: Option<String>, claim: Option<Claim>) -> Vm {
        let id = format!("i-{}", self.vms.len());
        let vm = Vm {
            provider_id: format!("aws:///region/{id}"),
            id,
            name: name.into(),
            node_name: name.into(),
            zone: "a".into(),
            state: VmState::Running,
            launched_at: self.now,
            owner,
            claim: claim.clone(),
            ..Vm::default()
        };
        self.vms.push(RealVm {
            vm: vm.clone(),
            listed_from: self.now + self.given.lag,
            launch_claim: claim,
            launch_request: self.given.request,
            claimed_at: self.now,
            ..RealVm::default()
        });
        vm
    }

    /// Plays the kubelet and the node controller. A running VM's Node registers if need be.
    pub fn set_ready(&mut self, name: &str, ready: bool) {
        let running = self.vms.iter().map(|real| &real.vm).find(|vm| vm.name == name && vm.state == VmState::Running);
        match running {
            Some(vm) if ready && !self.nodes.contains_key(name) => {
                let mut node = Node::default();
                (node.metadata.name, node.metadata.creation_timestamp) = (name.into(), Some(self.now.into()));
                node.spec.provider_id.clone_from(&vm.provider_id);
                self.nodes.insert(name.into(), Arc::new(node));
            }
            None if ready => return,
            _ => {}
        }
        if let Some(node) = self.nodes.get_mut(name).map(Arc::make_mut) {
            node.set_condition(node_condition::READY, ConditionStatus::from(ready), "", "", self.now.into());
        }
    }

    /// The cloud stops or ends the VMs with this name.
    pub fn halt(&mut self, name: &str, state: VmState) {
        let lives = |real: &&mut RealVm| real.vm.name == name && !real.vm.state.is_gone();
        self.vms.iter_mut().filter(lives).for_each(|real| real.vm.state = state);
        self.set_ready(name, false);
    }

    /// Moves the clock while no controller gets to run.
    pub fn skip(&mut self, duration: SignedDuration) {
        self.now += duration;
        for real in self.vms.iter_mut().filter(|real| real.vm.state == VmState::ShuttingDown) {
            if !self.given.slow_to_stop {
                real.vm.state = VmState::Terminated;
            }
        }
    }

    /// Lets time pass. Controllers run now, and then only at the times that their plans ask for.
    /// Gives the number of writes that they made.
    pub fn pass(&mut self, duration: SignedDuration) -> usize {
        let (end, mut writes) = (self.now + duration, 0);
        loop {
            let runs: Vec<_> = (0..self.sites.len()).map(|site| self.run_and_land(site)).collect();
            writes += runs.iter().map(|run| run.writes).sum::<usize>();
            let next = runs.iter().filter_map(|run| run.wake_at).min().filter(|&next| next <= end);
            self.skip(next.unwrap_or(end).duration_since(self.now));
            if next.is_none() {
                return writes;
            }
        }
    }

    /// Asserts that something comes true after this long, and not a second earlier.
    #[track_caller]
    pub fn expect_after(&mut self, duration: SignedDuration, holds: impl Fn(&Self) -> bool) {
        self.pass(duration - SECOND);
        assert!(!holds(self), "too early: {:?}", self.sites[OLD].machines.get(M).map(|machine| &machine.status));
        self.pass(SECOND);
        assert!(holds(self), "too late: {:?}", self.sites[OLD].machines.get(M).map(|machine| &machine.status));
    }

    pub fn has_failed(&self) -> bool {
        self.machine().phase() == Phase::Failed
    }

    pub fn has_ended_a_vm(&self) -> bool {
        self.vms.iter().any(|real| real.vm.state.is_gone())
    }
}
