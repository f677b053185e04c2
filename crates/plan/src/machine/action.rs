//! What a Machine's plan can ask for.

use herdsman_api::Meta;
use jiff::{SignedDuration, Timestamp};

use super::CallKind;
use crate::Write;
use crate::fence::{ActKind, Clearance, Drain, Replace, Terminate};
use crate::vm::Vm;

/// One step for a Machine.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// A harmless write.
    Write(Write),
    /// A write that begins a drain or gives up on the machine.
    Fenced(Fenced, Write),
    /// A call that runs in the background. Its progress shows in the [`super::Memo`].
    Call(Call),
    /// Join the queue for the cloud's launch budget.
    QueueForLaunch,
    /// Leave that queue, or give back the turn.
    LeaveQueue,
    /// Read the pods of the Node with this name live, and keep them current.
    WatchPods(String),
    /// Stop that, and forget the drain.
    ForgetPods,
    /// Give the pod with this UID all its eviction retries back.
    RenewRetries(String),
    /// Take a pod off the Node, in the background.
    RemovePod(Clearance<Drain>, Removal, Box<Meta>),
}

/// The clearance of a destructive write.
#[derive(Clone, Debug, PartialEq)]
pub enum Fenced {
    /// It closes the Node to pods.
    Drain(Clearance<Drain>),
    /// It fails or deletes the Machine.
    Replace(Clearance<Replace>),
}

impl Fenced {
    /// When the evidence goes stale.
    pub fn valid_until(&self) -> Timestamp {
        match self {
            Self::Drain(clearance) => clearance.valid_until(),
            Self::Replace(clearance) => clearance.valid_until(),
        }
    }
}

/// A call to the cloud or the target cluster. One of each kind runs at a time.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Call {
    /// List all of the cluster's VMs.
    List,
    /// Read the VM with this ID.
    ReadVm(String),
    /// Read it for the sake of an act that is otherwise ready to begin.
    Recheck(String, ActKind),
    /// Look for VMs that bear the machine's claim.
    FindClaimed,
    /// Read the cloud's checks on the VM with this ID.
    ReadHealth(String),
    /// Read the Node with this name past the cache.
    ReadNode(String),
    /// Use the turn: make sure of a token with this lifetime, and launch the VM.
    Launch(SignedDuration),
    /// Make the settings that a launch cannot.
    SetUp(Box<Vm>),
    /// Tag the VM with this ID as the machine's, unless the call has to wait past this time.
    Claim(String, Timestamp),
    /// End a VM.
    Terminate(Clearance<Terminate>),
    /// Delete the VolumeAttachments with these names.
    ReleaseVolumes(Clearance<Drain>, Vec<Meta>),
    /// Delete the bootstrap token.
    RevokeToken,
}

impl Call {
    /// The kind under which the memo tracks the call.
    pub fn kind(&self) -> CallKind {
        match self {
            Self::List => CallKind::List,
            Self::ReadVm(_) => CallKind::ReadVm,
            Self::Recheck(_, act) => CallKind::Recheck(*act),
            Self::FindClaimed => CallKind::FindClaimed,
            Self::ReadHealth(_) => CallKind::ReadHealth,
            Self::ReadNode(_) => CallKind::ReadNode,
            Self::Launch(_) => CallKind::Launch,
            Self::SetUp(_) => CallKind::SetUp,
            Self::Claim(..) => CallKind::Claim,
            Self::Terminate(_) => CallKind::Terminate,
            Self::ReleaseVolumes(..) => CallKind::ReleaseVolumes,
            Self::RevokeToken => CallKind::RevokeToken,
        }
    }
}

/// How a pod is taken off a Node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Removal {
    /// If its budgets allow, with its own grace period.
    Evict,
    /// Whatever its budgets say, leaving its kubelet to confirm that it has stopped.
    Delete,
    /// At once, which frees its name and volumes.
    Kill,
}

impl From<Write> for Action {
    fn from(write: Write) -> Self {
        Self::Write(write)
    }
}
