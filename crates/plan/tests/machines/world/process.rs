//! What one controller process believes, and how it plans from that.

use std::collections::{BTreeMap, BTreeSet};

use herdsman_api::core::Node;
use herdsman_api::mcm::Machine;
use herdsman_plan::Plan;
use herdsman_plan::census::{Brakes, Census, Entry};
use herdsman_plan::fence::{self, Warrant};
use herdsman_plan::machine::{
    Action, Backoff, Call, CallKind, ClassView, CloudView, DrainView, MachineView, Memo, TokenState, Turn, node_of,
    plan_machine, rival,
};
use herdsman_plan::orphan::{Bindings, Kept, ReadyNodes, Suspects, Sweep, plan_sweep};
use herdsman_plan::sighting::Sighting;
use herdsman_plan::standing::{Freeze, Standing};
use herdsman_plan::vm::{Look, Vm, VmLook};
use jiff::{SignedDuration, Timestamp};

use super::{GRACE, OLD, Objects, RealVm, World};

/// More plans than this at one instant are a hot loop.
const MOST_ROUNDS: usize = 60;

/// Takes one safety rule away, by hiding or falsifying the input that it rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Blindfold {
    /// Reads show the claim that a VM was launched with.
    Claims,
    /// Every read passes for a new one.
    ReadAge,
    /// A call is sent however long ago it was cleared.
    ClearanceAge,
    /// No other controller's VM is noticed.
    Rivals,
    /// Every VM seems to bear this controller's owner tag.
    OwnerTags,
    /// The sweep takes the Machines from the cache.
    LiveMachines,
    /// The sweep sees no Ready Node.
    ReadyNodes,
    /// The grace period is zero.
    Grace,
    /// Listings are not swept.
    Sweeps,
    /// A partition goes unnoticed.
    Freeze,
    /// The census is not consulted.
    Outages,
    /// A live read of a Node answers from the cache.
    LiveNode,
    /// The consistency window is zero.
    ConsistencyWindow,
    /// A new leader takes all Machines for new.
    Inheritance,
    /// Launches carry no client token.
    ClientToken,
}

/// All that a crash loses.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Process {
    pub standing: Standing,
    /// The calls that change the cloud and have not reached it yet, with the Machine that asked.
    pub unsent: Vec<(Option<String>, Call)>,
    /// The strays that the last sweep reported.
    pub kept: BTreeMap<String, Kept>,
    /// The caches, while their watches deliver nothing.
    pub stale: Option<(Objects<Machine>, Objects<Node>)>,
    pub(super) memos: BTreeMap<String, Memo>,
    pub(super) sightings: BTreeMap<String, Sighting>,
    pub(super) listing_failure: Option<Backoff>,
    pub(super) launch_failure: Option<Backoff>,
    /// The VMs that it launched and has seen no Node for.
    pub(super) unjoined: BTreeSet<String>,
    frozen_since: Option<Timestamp>,
    listed_at: Option<Timestamp>,
    rival: Option<Vm>,
    census: Census,
    entries: BTreeMap<String, Entry>,
    suspects: Suspects,
}

/// What came of running a controller until it had nothing left to do.
#[derive(Default)]
pub struct Run {
    pub writes: usize,
    pub wake_at: Option<Timestamp>,
}

impl World {
    pub(super) fn is_blind(&self, site: usize, to: Blindfold) -> bool {
        site == OLD && self.given.blindfold == Some(to)
    }

    pub fn restart(&mut self, site: usize) {
        let standing = Standing { owner: format!("lease-{site}"), leading_since: self.now, ..Standing::default() };
        let memo =
            if self.is_blind(site, Blindfold::Inheritance) { Memo::default() } else { Memo::inherited(self.now) };
        let memos = self.sites[site].machines.keys().map(|name| (name.clone(), memo.clone())).collect();
        self.sites[site].process = Process { standing, memos, ..Process::default() };
        self.set_partition(site, self.sites[site].partition);
    }

    pub fn set_partition(&mut self, site: usize, partition: Option<Freeze>) {
        self.sites[site].partition = partition;
        let freeze = partition.filter(|_| !self.is_blind(site, Blindfold::Freeze));
        let process = &mut self.sites[site].process;
        process.standing.freeze = freeze;
        if freeze.is_some() {
            process.frozen_since.get_or_insert(self.now);
        } else if let Some(since) = process.frozen_since.take() {
            process.standing.past_freezes.push((since, self.now));
        }
    }

    /// From now on the controller's watches deliver nothing.
    pub fn stall(&mut self, site: usize) {
        let caches = (self.sites[site].machines.clone(), self.nodes.clone());
        self.sites[site].process.stale.get_or_insert(caches);
    }

    pub(super) fn cached_machines(&self, site: usize) -> &Objects<Machine> {
        self.sites[site].process.stale.as_ref().map_or(&self.sites[site].machines, |(machines, _)| machines)
    }

    pub(super) fn cached_nodes(&self, site: usize) -> &Objects<Node> {
        self.sites[site].process.stale.as_ref().map_or(&self.nodes, |(_, nodes)| nodes)
    }

    pub(super) fn memo(&mut self, site: usize, name: &str) -> &mut Memo {
        self.sites[site].process.memos.entry(name.into()).or_default()
    }

    /// Plans until nothing is left to do. Writes and reads end at once; changes to the cloud stay unsent.
    pub fn run(&mut self, site: usize) -> Run {
        let mut run = Run::default();
        for _ in 0..MOST_ROUNDS {
            let mut busy = false;
            run.wake_at = None;
            for name in self.cached_machines(site).keys().cloned().collect::<Vec<_>>() {
                self.take_stock(site, &name);
                let plan = self.plan(site, &name);
                let is_idle = plan.actions.is_empty();
                assert!(!is_idle || plan.wake_at.is_none_or(|wake| wake > self.now), "wakes in the past: {plan:?}");
                run.wake_at = run.wake_at.into_iter().chain(plan.wake_at).min();
                let is_write = |action: &&Action| matches!(action, Action::Write(_) | Action::Fenced(..));
                run.writes += plan.actions.iter().filter(is_write).count();
                busy |= self.carry_out(site, &name, plan.actions) || self.grant_turn(site, &name);
            }
            if !busy {
                return run;
            }
        }
        let plans: Vec<_> = self.cached_machines(site).keys().map(|name| self.plan(site, name)).collect();
        panic!("a hot loop: {plans:#?}");
    }

    /// Runs a controller while the cloud answers at once.
    pub fn run_and_land(&mut self, site: usize) -> Run {
        let mut writes = 0;
        for _ in 0..MOST_ROUNDS {
            let run = self.run(site);
            writes += run.writes;
            if self.sites[site].process.unsent.is_empty() {
                return Run { writes, ..run };
            }
            self.land(site, true);
        }
        panic!("calls without end: {:?}", self.sites[site].process.unsent);
    }

    fn grant_turn(&mut self, site: usize, name: &str) -> bool {
        let grants = !self.given.launch_budget_spent && self.memo(site, name).turn == Turn::Queued;
        if grants {
            self.memo(site, name).turn = Turn::Granted;
        }
        grants
    }

    fn belongings(&self, site: usize, machine: &Machine) -> (Option<&Sighting>, Option<&Node>) {
        let nodes = self.cached_nodes(site);
        let sighting = machine.vm_id().and_then(|id| self.sites[site].process.sightings.get(id));
        let by_id = nodes.values().find(|node| node.vm_id().is_some() && node.vm_id() == machine.vm_id());
        let by_name = machine.node_name().and_then(|name| nodes.get(name));
        (sighting, node_of(machine, sighting, by_id.map(|node| &**node), by_name.map(|node| &**node)))
    }

    /// Brings the census and the memory of Nodes up to date before a machine is planned.
    fn take_stock(&mut self, site: usize, name: &str) {
        let entry = |machine: &Machine| {
            let (sighting, node) = self.belongings(site, machine);
            Entry::of(machine, node, sighting)
        };
        let entries: BTreeMap<_, _> =
            self.cached_machines(site).iter().map(|(name, machine)| (name.clone(), entry(machine))).collect();
        let (now, nodes) = (self.now, self.cached_nodes(site).clone());
        let pretends = self.is_blind(site, Blindfold::ReadAge);
        let (process, none) = (&mut self.sites[site].process, Entry::default());
        if entries != process.entries {
            for name in entries.keys().chain(process.entries.keys()).collect::<BTreeSet<_>>() {
                let (old, new) = (process.entries.get(name).unwrap_or(&none), entries.get(name).unwrap_or(&none));
                if old != new {
                    process.census.replace(old, new, now);
                }
            }
            process.entries = entries;
        }
        process.census.judge(now);
        process.unjoined.retain(|id| !nodes.values().any(|node| node.vm_id() == Some(id)));
        process.sightings.values_mut().filter(|_| pretends).for_each(|sighting| sighting.at = now);
        let memo = process.memos.entry(name.into()).or_default();
        if let Some((drain, node)) = memo.drain.as_mut().zip(nodes.get(name)) {
            drain.observe(node, now);
        }
    }

    fn plan(&self, site: usize, name: &str) -> Plan<Action> {
        let process = &self.sites[site].process;
        let Some(machine) = self.cached_machines(site).get(name) else { return Plan::default() };
        let (memo, (sighting, node)) = (&process.memos[name], self.belongings(site, machine));
        let mut settings = self.given.settings.clone();
        if self.is_blind(site, Blindfold::ConsistencyWindow) {
            settings.consistency_window = SignedDuration::ZERO;
        }
        let is_namesake = |sighting: &&Sighting| sighting.vm.as_ref().is_some_and(|vm| vm.name == name);
        let is_launching = |memo: &Memo| memo.turn != Turn::None || memo.in_flight(CallKind::Launch).is_some();
        let view = MachineView {
            machine,
            memo,
            class: ClassView {
                no_recipe: self.given.class_problem.clone(),
                guarded: true,
                backoff: process.launch_failure.as_ref(),
                pool_launching: process.memos.values().any(is_launching),
                virtual_capacity: Some(&self.given.virtual_capacity),
                ..ClassView::default()
            },
            cloud: CloudView {
                listed_at: process.listed_at,
                listing_failure: process.listing_failure.as_ref(),
                sighting,
                namesakes: process.sightings.values().filter(is_namesake).collect(),
                rival: process.rival.as_ref().filter(|_| !self.is_blind(site, Blindfold::Rivals)),
            },
            node,
            node_name_taken: node.is_none() && self.cached_nodes(site).contains_key(name),
            token: TokenState::Absent,
            drain: DrainView {
                pods: memo.drain.as_ref().map(|_| &self.pods[..]),
                failure: None,
                budgets: self.budgets.iter().collect(),
                attachments: self.attachments.iter().collect(),
            },
            brakes: match self.is_blind(site, Blindfold::Outages) {
                true => Brakes::default(),
                false => process.census.brakes(&process.entries[name], self.now),
            },
            rush_ends: self.given.rush_ends,
            standing: &process.standing,
            settings: &settings,
        };
        plan_machine(&view, self.now)
    }

    /// A VM as a read shows it to a controller.
    fn shown(&self, site: usize, real: &RealVm) -> Option<Vm> {
        let mut vm = (real.listed_from <= self.now).then(|| real.vm.clone())?;
        if self.is_blind(site, Blindfold::Claims) {
            vm.claim.clone_from(&real.launch_claim);
        }
        if self.is_blind(site, Blindfold::Claims) || self.is_blind(site, Blindfold::OwnerTags) {
            vm.owner = Some(self.sites[site].process.standing.owner.clone());
        }
        Some(vm)
    }

    pub(super) fn read(&self, site: usize, id: &str) -> VmLook {
        Look {
            saw: self.vms.iter().find(|real| real.vm.id == id).and_then(|real| self.shown(site, real)),
            at: self.now,
        }
    }

    pub(super) fn observe(&mut self, site: usize, id: &str, look: VmLook) {
        self.sites[site].process.sightings.entry(id.into()).or_default().observe(look);
    }

    pub(super) fn observe_all(&mut self, site: usize) -> Vec<Vm> {
        let vms: Vec<_> = self.vms.iter().filter_map(|real| self.shown(site, real)).collect();
        vms.iter().for_each(|vm| self.observe(site, &vm.id, Look { saw: Some(vm.clone()), at: self.now }));
        vms
    }

    /// Lists the cluster's VMs and sweeps them.
    pub fn list(&mut self, site: usize) {
        let vms = self.observe_all(site);
        let is_here = |uid: &str| self.cached_machines(site).values().any(|machine| machine.metadata.uid == uid);
        let rival = rival(vms.iter(), &self.sites[site].process.standing.owner, is_here).cloned();
        let process = &mut self.sites[site].process;
        (process.rival, process.listed_at, process.listing_failure) = (rival, Some(self.now), None);
        if self.sites[site].partition != Some(Freeze::Control) && !self.is_blind(site, Blindfold::Sweeps) {
            self.sweep(site, &vms);
        }
    }

    fn sweep(&mut self, site: usize, vms: &[Vm]) {
        let process = &self.sites[site].process;
        let live = !self.is_blind(site, Blindfold::LiveMachines);
        let machines = if live { &self.sites[site].machines } else { self.cached_machines(site) };
        let nodes = self.nodes.values().map(|node| &**node).filter(|_| !self.is_blind(site, Blindfold::ReadyNodes));
        let sweep = Sweep {
            vms,
            bindings: Bindings::of(machines.values().map(|machine| &**machine)),
            ready: self.sites[site].partition.is_none().then(|| ReadyNodes::of(nodes)),
            never_joined: &|id| process.unjoined.contains(id),
            suspects: &process.suspects,
            grace: if self.is_blind(site, Blindfold::Grace) { SignedDuration::ZERO } else { GRACE },
            census: &process.census,
            standing: &process.standing,
        };
        let findings = plan_sweep(&sweep, self.now);
        let cleared = findings.collect.iter().filter_map(|(id, proof)| {
            fence::clear(Warrant::Orphan(proof), id, Some(&self.read(site, id)), &process.standing, self.now).ok()
        });
        let calls: Vec<_> = cleared.map(|clearance| (None, Call::Terminate(clearance))).collect();
        let process = &mut self.sites[site].process;
        process.unsent.retain(|(machine, _)| machine.is_some());
        process.unsent.extend(calls);
        (process.kept, process.suspects) = (findings.kept, findings.suspects);
    }
}
