//! The calls that are made about a host, and what a process remembers of their answers.

use herdsman_api::caph::{HetznerBareMetalHost, HostState};
use jiff::Timestamp;

use super::{Boot, Memo};
use crate::caph::{Attempts, Call};
use crate::fault::Fault;
use crate::fence::{Clearance, Reset, Wipe};
use crate::machine::Failure;
use crate::remote::{CloudInit, DiskFacts, Hardware, ImageCommand, ImageSource, Install, Probe, Program, Rescue};
use crate::remote::{ResetType, RobotKey, RobotServer, SshError, SshFailure, WipeDisks};

/// A way in to a host: a port and a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Door {
    /// That of the rescue system.
    Rescue,
    /// That of the installed system.
    System,
}

/// A request about a host. A host has one under way at a time.
#[derive(Clone, Debug, PartialEq)]
pub enum HostCall {
    /// Asks Robot.
    Robot(RobotCall),
    /// Finds out what runs. It changes nothing and sends no secret, so any host key will do.
    Look(Ask),
    /// Works in one boot, and refuses any other host key or boot.
    Shell(Door, Boot, ShellCall),
}

/// What a look is to find out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ask {
    /// What answers at the rescue system's door.
    pub rescue: bool,
    /// What answers at the installed system's door.
    pub system: bool,
    /// How cloud-init stands there.
    pub cloud_init: bool,
    /// The boot ID of the Node with this name.
    pub node: Option<String>,
}

/// A request to Robot.
#[derive(Clone, Debug, PartialEq, strum::EnumDiscriminants)]
#[strum_discriminants(name(RobotKind), derive(PartialOrd, Ord))]
pub enum RobotCall {
    /// Reads the server's addresses.
    Server,
    /// Has a door's key stored.
    Key(Door),
    /// Reads the resets on offer.
    ResetTypes,
    /// Reads what the next boot will start.
    Rescue,
    /// Makes that the rescue system, for the key with this fingerprint.
    Arm(String),
    /// Makes it whatever is on the disks.
    Disarm,
    /// Gives the server a name.
    Rename(String),
    /// Resets it.
    Reset(ResetType, Clearance<Reset>),
}

/// A step on the host itself.
#[derive(Clone, Debug, PartialEq, strum::EnumDiscriminants)]
#[strum_discriminants(name(ShellKind), derive(PartialOrd, Ord))]
pub enum ShellCall {
    /// Lists the hardware.
    Hardware,
    /// Starts the operator's command.
    PreProvision(Program),
    /// Examines the disks, and measures those with these WWNs.
    Disks(Vec<String>),
    /// Erases disks.
    Wipe(WipeDisks, Clearance<Wipe>),
    /// Starts the image's download.
    Download(ImageSource),
    /// Starts installimage.
    Install(Box<Install>, Clearance<Wipe>),
    /// Starts the operator's installer.
    ImageCommand(Box<ImageCommand>, Clearance<Wipe>),
    /// Makes cloud-init start afresh at the next boot.
    CleanCloudInit,
    /// Reboots.
    Reboot(Clearance<Reset>),
    /// Takes the system out of its cluster.
    Deprovision(Clearance<Wipe>),
}

/// The kinds of [`HostCall`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HostCallKind {
    /// A request to Robot.
    Robot(RobotKind),
    /// A look.
    Look,
    /// A step on the host.
    Shell(ShellKind),
}

impl Call for HostCall {
    type Kind = HostCallKind;

    fn kind(&self) -> HostCallKind {
        match self {
            Self::Robot(call) => HostCallKind::Robot(call.into()),
            Self::Look(_) => HostCallKind::Look,
            Self::Shell(_, _, call) => HostCallKind::Shell(call.into()),
        }
    }
}

/// What a look found. What was not asked is `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sighting {
    /// What answered at the rescue system's door.
    pub rescue: Option<Result<Probe, SshError>>,
    /// What answered at the installed system's door.
    pub system: Option<Result<Probe, SshError>>,
    /// How cloud-init stands, if that could be read.
    pub cloud_init: Option<CloudInit>,
    /// The Node's boot ID, which is empty if there is no such Node, or why it could not be read.
    pub node_boot: Option<Result<String, String>>,
}

/// The answer to a call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each answers the call of its name")]
pub enum Answer {
    Done,
    Server(RobotServer),
    Key(RobotKey),
    ResetTypes(Vec<ResetType>),
    Rescue(Rescue),
    Look(Box<Sighting>),
    Hardware(Hardware),
    Disks(DiskFacts),
}

impl From<SshError> for Failure {
    fn from(error: SshError) -> Self {
        let fault = match error.failure {
            SshFailure::Lapsed => Fault::Lapsed,
            SshFailure::BadSpec => Fault::Invalid,
            SshFailure::CommandFailed => Fault::Refused,
            _ => Fault::Unavailable,
        };
        Self { reason: (&error).into(), fault: Some(fault) }
    }
}

/// A call that has succeeded.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Exchange {
    pub call: HostCall,
    pub answer: Answer,
    pub began: Timestamp,
    pub ended: Timestamp,
}

/// What a process remembers of a host's present stage. Losing it costs time, never safety.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HostMemory {
    stage: (String, HostState, u32),
    running: Option<(HostCall, Timestamp)>,
    exchanges: Vec<Exchange>,
    /// How the calls have gone.
    pub attempts: Attempts<HostCallKind>,
}

impl HostMemory {
    /// Forgets everything if the host has entered another stage. It is called before each plan.
    pub fn follow(&mut self, host: &HetznerBareMetalHost) {
        let stage = (host.metadata.uid.clone(), host.spec.status.provisioning_state, Memo::of(host).stage);
        if stage != self.stage && !self.is_busy() {
            *self = Self { stage, ..Self::default() };
        }
    }

    /// Whether a call is under way.
    pub fn is_busy(&self) -> bool {
        self.running.is_some()
    }

    /// Notes that a call was begun.
    pub fn begin(&mut self, call: &HostCall, now: Timestamp) {
        self.attempts.begin(call.kind(), now);
        self.running = Some((call.clone(), now));
    }

    /// Notes how the call has ended.
    pub fn end(&mut self, outcome: Result<Answer, Failure>, now: Timestamp) {
        let Some((call, began)) = self.running.take() else { return };
        let kind = call.kind();
        let outdated: &[HostCallKind] = match kind {
            HostCallKind::Shell(ShellKind::Wipe) => &[HostCallKind::Shell(ShellKind::Disks)],
            HostCallKind::Shell(ShellKind::PreProvision | ShellKind::Download)
            | HostCallKind::Shell(ShellKind::Install | ShellKind::ImageCommand) => &[HostCallKind::Look],
            _ => &[],
        };
        self.exchanges.retain(|held| held.call.kind() != kind && !outdated.contains(&held.call.kind()));
        let outcome = outcome.map(|answer| self.exchanges.push(Exchange { call, answer, began, ended: now }));
        self.attempts.end(kind, outcome, now);
    }

    /// The latest call of a kind, if it succeeded and still holds.
    pub(super) fn exchange(&self, kind: HostCallKind) -> Option<&Exchange> {
        self.exchanges.iter().find(|held| held.call.kind() == kind)
    }
}
