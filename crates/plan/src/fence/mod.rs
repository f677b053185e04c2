//! The one gate for destructive acts.
//!
//! A [`Clearance`] can be made only here, and terminating, evicting and giving up on a machine
//! each take one. It carries the evidence that goes into the log and the event.

mod act;
mod host;
mod resource;

use std::marker::PhantomData;

use herdsman_api::Meta;
use herdsman_api::keys::label;
use herdsman_api::mcm::Machine;
use jiff::{SignedDuration, Timestamp};

pub use self::act::*;
pub use self::host::{Writing, check_claim, clear_host_replace, clear_host_reset, clear_host_wipe};
pub use self::resource::clear_resource;
use crate::reason::{Cause, Reason};
use crate::standing::{Freeze, Standing, after};
use crate::vm::{Claim, Vm, VmLook};

/// How long a read of a VM's claim counts as fresh. No cloud has a conditional delete, so a
/// take-over within this window can go unseen.
pub const FRESH: SignedDuration = SignedDuration::from_secs(10);

/// How long a sweep's finding stands. A Machine or a Ready Node may have appeared since.
pub const PROOF_LIFE: SignedDuration = SignedDuration::from_secs(30);

/// Leave to carry out an act on one VM.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Clearance<A> {
    vm_id: String,
    evidence: String,
    valid_until: Timestamp,
    needs_target: bool,
    act: PhantomData<A>,
}

impl<A> Clearance<A> {
    fn new(vm_id: &str, evidence: String, valid_until: Timestamp, needs_target: bool) -> Self {
        Self { vm_id: vm_id.into(), evidence, valid_until, needs_target, act: PhantomData }
    }

    /// The cloud's ID for the VM, or whatever else the act concerns.
    pub fn vm_id(&self) -> &str {
        &self.vm_id
    }

    /// Why the act is allowed.
    pub fn evidence(&self) -> &str {
        &self.evidence
    }

    /// When the evidence goes stale. The act must begin before then.
    pub fn valid_until(&self) -> Timestamp {
        self.valid_until
    }

    /// Whether the target cluster must still answer when the act begins.
    pub fn needs_target(&self) -> bool {
        self.needs_target
    }
}

/// Why an act may not go ahead.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Refusal {
    /// The controller is frozen.
    Frozen(Freeze),
    /// The VM's claim has not been read lately, or the sweep is too long ago. Read or sweep, and ask again.
    StaleRead,
    /// The VM is someone else's.
    NotOurs(String),
}

impl Refusal {
    /// What to tell the operator, unless a read will settle it.
    pub fn reason(&self) -> Option<Reason> {
        match self {
            Self::Frozen(freeze) => Some((*freeze).into()),
            Self::StaleRead => None,
            Self::NotOurs(detail) => Some(Reason::new(Cause::Superseded, detail)),
        }
    }
}

/// Why a VM is unwanted.
#[derive(Clone, Copy, Debug)]
pub enum Warrant<'a> {
    /// The machine that it belongs to asks, for the cause given.
    Machine(&'a Machine, &'a str),
    /// The same under Cluster API: the machine's metadata, the server that it names, and the cause.
    Server(&'a Meta, Option<&'a str>, &'a str),
    /// The sweep has proved it to be this controller's orphan.
    Orphan(&'a OrphanProof),
    /// A person has confirmed it, having seen this claim on it.
    Person(Option<&'a Claim>),
}

/// The sweep's finding that a VM is an orphan. Only the sweep can make one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OrphanProof {
    pub(crate) claim: Option<Claim>,
    pub(crate) evidence: String,
    /// This process launched it and never saw it join, so the target cluster has no say.
    pub(crate) never_joined: bool,
    /// When the sweep found it.
    pub(crate) at: Timestamp,
}

/// Decides whether an act on a VM may begin now.
pub fn clear<A: Act>(
    warrant: Warrant,
    vm_id: &str,
    look: Option<&VmLook>,
    standing: &Standing,
    now: Timestamp,
) -> Result<Clearance<A>, Refusal> {
    let needs_target = match warrant {
        Warrant::Machine(machine, _) => !is_force_deleted(machine),
        Warrant::Server(..) => false,
        Warrant::Orphan(proof) => !proof.never_joined,
        Warrant::Person(_) => true,
    };
    if let Some(freeze) = standing.freeze.filter(|&freeze| freeze == Freeze::Control || needs_target) {
        return Err(Refusal::Frozen(freeze));
    }
    let look = look.filter(|look| is_fresh(look.at, now)).ok_or(Refusal::StaleRead)?;
    let vm = look.saw.as_ref();
    let valid_until = match warrant {
        Warrant::Orphan(proof) => after(look.at, FRESH).min(after(proof.at, PROOF_LIFE)),
        _ => after(look.at, FRESH),
    };
    if now >= valid_until || vm.is_some_and(|vm| vm.id != vm_id) {
        return Err(Refusal::StaleRead);
    }
    let why = check_ownership(warrant, vm_id, vm, standing)?;
    let seen = match vm {
        None => "not listed".into(),
        Some(Vm { state, claim: None, .. }) => format!("{state}, with no claim"),
        Some(Vm { state, claim: Some(claim), .. }) => format!("{state}, with claim {claim}"),
    };
    Ok(Clearance::new(vm_id, format!("{why}; at {:.0} VM {vm_id} was {seen}", look.at), valid_until, needs_target))
}

/// Decides whether a machine that has no VM may be given up on.
pub fn clear_unlaunched(
    named_vm: Option<&str>,
    why: &str,
    standing: &Standing,
    now: Timestamp,
) -> Result<Clearance<Replace>, Refusal> {
    match (standing.freeze, named_vm) {
        (Some(freeze), _) => Err(Refusal::Frozen(freeze)),
        (None, Some(_)) => Err(Refusal::StaleRead),
        (None, None) => Ok(Clearance::new("", format!("{why}; it has no VM"), after(now, FRESH), true)),
    }
}

/// Whether a read that was sent at `at` can still back an act.
pub fn is_fresh(at: Timestamp, now: Timestamp) -> bool {
    at <= now && now < after(at, FRESH)
}

/// Whether a machine's deletion goes on without the target cluster.
pub fn is_force_deleted(machine: &Machine) -> bool {
    machine.metadata.is_deleting() && machine.metadata.label_is_true(label::FORCE_DELETION)
}

fn check_ownership<'a>(
    warrant: Warrant<'a>,
    vm_id: &str,
    vm: Option<&Vm>,
    standing: &Standing,
) -> Result<&'a str, Refusal> {
    let claim = vm.and_then(|vm| vm.claim.as_ref());
    let is_entitled = |machine: &Meta, named_vm: Option<&str>| {
        let own = Claim::of(machine);
        let outranks = if named_vm == Some(vm_id) { claim <= Some(&own) } else { claim == Some(&own) };
        outranks && !machine.is_superseded()
    };
    let (ours, why) = match warrant {
        Warrant::Machine(machine, why) => (is_entitled(&machine.metadata, machine.vm_id()), why),
        Warrant::Server(machine, named_vm, why) => (is_entitled(machine, named_vm), why),
        Warrant::Orphan(proof) => {
            let owner = vm.and_then(|vm| vm.owner.as_ref());
            (owner == Some(&standing.owner) && claim == proof.claim.as_ref(), proof.evidence.as_str())
        }
        Warrant::Person(seen) => (vm.is_some() && claim == seen, "an operator confirmed it"),
    };
    if ours {
        return Ok(why);
    }
    Err(Refusal::NotOurs(match claim {
        Some(claim) => format!("VM {vm_id} bears the claim {claim}"),
        None => format!("VM {vm_id} bears no claim of this controller"),
    }))
}
