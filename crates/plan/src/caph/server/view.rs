//! What the planner of an HCloudMachine sees, and what it can ask for.

use std::collections::BTreeMap;

use herdsman_api::caph::{HCloudMachine, SshKey};
use herdsman_api::core::Secret;
use jiff::Timestamp;

use crate::caph::{Attempts, Call, Echo, Holdings, Lineage, Settings};
use crate::fence::{Clearance, PowerOff, Reset, Terminate, Wipe};
use crate::hcloud::{Change, NewServer};
use crate::machine::Backoff;
use crate::reason::Reason;
use crate::remote::{ImageCommand, Probe, SshError, SshTarget};
use crate::sighting::Sighting;
use crate::standing::Standing;
use crate::vm::Look;

/// The snapshot for one HCloudMachine.
#[derive(Clone, Debug)]
pub struct ServerView<'a> {
    /// The object.
    pub machine: &'a HCloudMachine,
    /// The objects above it.
    pub lineage: Lineage<'a>,
    /// Its Cloud project, or why there is no token.
    pub project: Result<&'a Holdings, Reason>,
    /// What reads have shown of the server that it names, or else of the one that has its name.
    pub sighting: Option<&'a Sighting>,
    /// How creations of a server type in a location have been failing for want of capacity or quota.
    pub sold_out: &'a BTreeMap<(String, String), Backoff>,
    /// The Secret with the cluster's credentials.
    pub credentials: Option<&'a Secret>,
    /// The Secret with its user data.
    pub bootstrap: Option<&'a Secret>,
    /// Whether the key for the rescue system can be used. Only asked of a machine with an `imageURL`.
    pub rescue_key: Result<(), Reason>,
    /// What this process remembers of it.
    pub memo: &'a ServerMemo,
    /// The controller's own situation.
    pub standing: &'a Standing,
    /// What flags decide.
    pub settings: &'a Settings,
}

/// What this process remembers of an HCloudMachine.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ServerMemo {
    /// How its calls have gone.
    pub attempts: Attempts<ServerStep>,
    /// The last change to its server.
    pub echo: Echo,
    /// The keys that its server was created with.
    pub ssh_keys: Vec<SshKey>,
    /// What its rescue system last said.
    pub probe: Option<Look<Result<Probe, SshError>>>,
    /// When its pause last ended.
    pub resumed_at: Timestamp,
    /// When this process first saw that it is being deleted.
    pub deleting_since: Timestamp,
}

/// A call about a server.
#[derive(Clone, Debug, PartialEq, strum::EnumDiscriminants)]
#[strum_discriminants(name(ServerStep), derive(PartialOrd, Ord), doc = "The kinds of call about a server.")]
pub enum ServerCall {
    /// Creates it.
    Create(Box<NewServer>),
    /// Looks up the server with this name.
    Find(String),
    /// Reads the server with this ID.
    Read(String),
    /// Changes it, unless the time has passed until which the read behind the change counts as fresh.
    Change(Box<Change>, Timestamp),
    /// Asks it to shut down.
    ShutDown(Clearance<PowerOff>),
    /// Deletes it.
    Terminate(Clearance<Terminate>),
    /// Asks its rescue system how it stands.
    Probe(SshTarget),
    /// Starts the image command in the boot with this ID.
    Install(SshTarget, String, Box<ImageCommand>, Clearance<Wipe>),
    /// Ends the boot with this ID.
    Reboot(SshTarget, String, Clearance<Reset>),
}

impl Call for ServerCall {
    type Kind = ServerStep;

    fn kind(&self) -> ServerStep {
        self.into()
    }
}
