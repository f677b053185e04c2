//! VMs of the cluster that no Machine stands for: which are collected, and why the rest are kept.

use std::collections::{BTreeMap, HashSet};

use herdsman_api::Meta;
use herdsman_api::core::Node;
use herdsman_api::mcm::Machine;
use jiff::{SignedDuration, Timestamp};

use crate::Event;
use crate::census::Census;
use crate::fence::OrphanProof;
use crate::standing::{Freeze, Standing};
use crate::vm::{Claim, Vm};

/// Why a stray VM is left running.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::IntoStaticStr, strum::EnumIter, serde::Serialize,
)]
pub enum Kept {
    /// Another controller's.
    OtherOwner,
    /// Nobody's, as far as its tags say.
    NoOwner,
    /// Ours, and a Node is Ready for it.
    NodeReady,
    /// Ours, and the target cluster could not be asked.
    NodesUnknown,
    /// Ours, and its zone is in an outage.
    RepairSuspended,
    /// Ours, and not seen stray for long enough.
    InGrace,
}

impl Kept {
    /// The reason, for people.
    pub fn explanation(self) -> &'static str {
        match self {
            Self::OtherOwner => "another controller owns it",
            Self::NoOwner => "it has no owner tag",
            Self::NodeReady => "its Node is Ready",
            Self::NodesUnknown => "the Nodes could not be read",
            Self::RepairSuspended => "repair is suspended",
            Self::InGrace => "it is collected after the grace period",
        }
    }

    /// Whether the controller will collect the VM without a person's help.
    pub fn is_collectable(self) -> bool {
        matches!(self, Self::NodesUnknown | Self::RepairSuspended | Self::InGrace)
    }
}

/// Which VMs a set of Machines stands for.
#[derive(Debug, Default)]
pub struct Bindings<'a> {
    vm_ids: HashSet<&'a str>,
    /// The names of the Machines that have no VM yet.
    unbound_names: HashSet<&'a str>,
    /// Their UIDs.
    unbound_uids: HashSet<&'a str>,
}

impl<'a> Bindings<'a> {
    /// The bindings of these Machines.
    pub fn of(machines: impl IntoIterator<Item = &'a Machine>) -> Self {
        Self::of_objects(machines.into_iter().map(|machine| (&machine.metadata, machine.vm_id())))
    }

    /// The bindings of machine objects of any kind, each with the VM that it names.
    pub fn of_objects(machines: impl IntoIterator<Item = (&'a Meta, Option<&'a str>)>) -> Self {
        let mut bindings = Self::default();
        for (machine, vm_id) in machines {
            match vm_id {
                Some(vm_id) => drop(bindings.vm_ids.insert(vm_id)),
                None => {
                    bindings.unbound_names.insert(&machine.name);
                    bindings.unbound_uids.insert(&machine.uid);
                }
            }
        }
        bindings
    }

    /// Whether a VM is alive, and no Machine names it or may yet adopt it.
    pub fn is_stray(&self, vm: &Vm) -> bool {
        let is_awaited = match &vm.claim {
            Some(claim) => self.unbound_uids.contains(claim.uid.as_str()),
            None => self.unbound_names.contains(vm.name.as_str()),
        };
        !vm.state.is_gone() && !self.vm_ids.contains(vm.id.as_str()) && !is_awaited
    }
}

/// The Nodes that are Ready, by both of the ways in which they can point at a VM.
#[derive(Debug, Default)]
pub struct ReadyNodes<'a>(HashSet<&'a str>);

impl<'a> ReadyNodes<'a> {
    /// Those of these Nodes that are Ready.
    pub fn of(nodes: impl IntoIterator<Item = &'a Node>) -> Self {
        Self(
            nodes
                .into_iter()
                .filter(|node| node.is_ready())
                .map(|node| node.vm_id().unwrap_or(&node.metadata.name))
                .collect(),
        )
    }

    /// Whether one is Ready for the VM.
    pub fn serve(&self, vm: &Vm) -> bool {
        self.0.contains(vm.id.as_str()) || self.0.contains(vm.node_name.as_str())
    }
}

/// Why a stray VM is kept whatever its age, or `None` if only time stands in the way.
pub fn kept_for_good(vm: &Vm, owner: &str, ready: Option<&ReadyNodes>) -> Option<Kept> {
    match (&vm.owner, ready) {
        (None, _) => Some(Kept::NoOwner),
        (Some(other), _) if other != owner => Some(Kept::OtherOwner),
        (_, Some(ready)) if ready.serve(vm) => Some(Kept::NodeReady),
        (_, Some(_)) => None,
        (_, None) => Some(Kept::NodesUnknown),
    }
}

/// When each of our orphans was first found, with the claim that it bore then.
pub type Suspects = BTreeMap<String, (Timestamp, Option<Claim>)>;

/// What one sweep has seen.
pub struct Sweep<'a> {
    /// The VMs with the cluster's tags.
    pub vms: &'a [Vm],
    /// The Machines, from a live read made after the VMs were listed.
    pub bindings: Bindings<'a>,
    /// The Nodes, from a live read; `None` if that failed. Empty if there is no target cluster.
    pub ready: Option<ReadyNodes<'a>>,
    /// Whether this process launched the VM with this ID and has never seen a Node for it.
    pub never_joined: &'a dyn Fn(&str) -> bool,
    /// What earlier sweeps found.
    pub suspects: &'a Suspects,
    /// How far apart two sweeps must be.
    pub grace: SignedDuration,
    /// Where repair is suspended.
    pub census: &'a Census,
    /// The controller's own situation.
    pub standing: &'a Standing,
}

/// What a sweep concludes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Findings {
    /// The orphans to put before the fence, by VM ID.
    pub collect: Vec<(String, OrphanProof)>,
    /// The strays that are left running, by VM ID.
    pub kept: BTreeMap<String, Kept>,
    /// What the next sweep has to agree with.
    pub suspects: Suspects,
    /// When the first suspect's grace ends.
    pub next_due: Option<Timestamp>,
}

/// Sorts the stray VMs.
pub fn plan_sweep(sweep: &Sweep, now: Timestamp) -> Findings {
    let mut findings = Findings::default();
    for vm in sweep.vms.iter().filter(|vm| sweep.bindings.is_stray(vm)) {
        match judge(sweep, vm, &mut findings, now) {
            Ok(proof) => findings.collect.push((vm.id.clone(), proof)),
            Err(kept) => drop(findings.kept.insert(vm.id.clone(), kept)),
        }
    }
    findings
}

fn judge(sweep: &Sweep, vm: &Vm, findings: &mut Findings, now: Timestamp) -> Result<OrphanProof, Kept> {
    let ready = sweep.ready.as_ref().filter(|_| sweep.standing.freeze.is_none());
    let never_joined = (sweep.never_joined)(&vm.id);
    match kept_for_good(vm, &sweep.standing.owner, ready) {
        Some(Kept::NodesUnknown) if never_joined && sweep.standing.freeze == Some(Freeze::Target) => {}
        Some(kept) => return Err(kept),
        None => {}
    }
    if sweep.census.outage(&vm.zone).is_some() {
        return Err(Kept::RepairSuspended);
    }
    let first_found = sweep.suspects.get(&vm.id).filter(|(_, claim)| *claim == vm.claim).map(|&(at, _)| at);
    findings.suspects.insert(vm.id.clone(), (first_found.unwrap_or(now), vm.claim.clone()));
    let due = sweep.standing.deadline(first_found.unwrap_or(now), sweep.grace);
    let Some(first_found) = first_found.filter(|_| now >= due) else {
        findings.next_due = Some(findings.next_due.map_or(due, |earlier| earlier.min(due)));
        return Err(Kept::InGrace);
    };
    let nodes =
        if ready.is_some() { "no Node is Ready for it" } else { "this process launched it and never saw it join" };
    let evidence =
        format!("it bears this owner, sweeps at {first_found:.0} and {now:.0} found no Machine for it, and {nodes}");
    Ok(OrphanProof { claim: vm.claim.clone(), evidence, never_joined, at: now })
}

/// One event for each reason that a sweep has newly given for keeping strays.
pub fn news(before: &BTreeMap<String, Kept>, now: &BTreeMap<String, Kept>) -> Vec<Event> {
    let changed = now.iter().filter(|&(id, kept)| before.get(id) != Some(kept));
    let mut news: Vec<_> = changed.map(|(id, &kept)| (kept, id.as_str())).collect();
    news.sort_unstable();
    news.chunk_by(|a, b| a.0 == b.0).map(stray_event).collect()
}

fn stray_event(group: &[(Kept, &str)]) -> Event {
    const NAMED: usize = 10;
    let ids: Vec<_> = group.iter().take(NAMED).map(|&(_, id)| id).collect();
    let more = if group.len() > NAMED { format!(" and {} more", group.len() - NAMED) } else { String::new() };
    let why = group.first().map_or("", |(kept, _)| kept.explanation());
    Event::warning(
        "StrayVms",
        format!("No Machine stands for {}{more}. Left running: {why}. See herdsman orphans.", ids.join(", ")),
    )
}
