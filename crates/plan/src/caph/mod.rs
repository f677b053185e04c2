//! The decisions for `infrastructure.cluster.x-k8s.io`, under Cluster API.
//!
//! Each kind has a planner, and each planner edits a [`Sheet`]: a copy of its object, with the calls that it asks for.

pub mod admission;
mod attempts;
pub mod cluster;
pub mod conditions;
mod echo;
mod holdings;
mod lineage;
pub mod metal;
pub mod naming;
pub mod remediation;
pub mod secret;
pub mod server;
pub mod server_remediation;
mod sheet;
pub mod signing;
pub mod template;

pub use attempts::{Attempts, Call};
pub use echo::Echo;
use herdsman_api::caph::{
    HCloudMachine, HCloudMachineTemplate, HCloudRemediation, HetznerBareMetalHost, HetznerBareMetalMachine,
    HetznerBareMetalRemediation, HetznerCluster,
};
use herdsman_api::capi;
use herdsman_api::core::Secret;
pub use holdings::Holdings;
use jiff::SignedDuration;
pub use lineage::{Lineage, ask_for_replacement, is_paused};
pub use sheet::{Reporting, Sheet};

use crate::fence::{Clearance, Replace};
use crate::hcloud::Resource;

crate::plan::any_object! {
    Cluster(HetznerCluster),
    Server(HCloudMachine),
    Template(HCloudMachineTemplate),
    ServerRemediation(HCloudRemediation),
    Host(HetznerBareMetalHost),
    Metal(HetznerBareMetalMachine),
    HostRemediation(HetznerBareMetalRemediation),
    Machine(capi::Machine),
    Secret(Secret),
}

/// A change to an object of these kinds.
pub type Write = crate::Write<AnyObject>;

/// What to do about an object whose calls are of the type `C`.
pub type Plan<C> = crate::Plan<Action<C>>;

/// One thing to do.
#[derive(Clone, Debug, PartialEq)]
pub enum Action<C> {
    /// Writes to an object.
    Write(Write),
    /// Makes the write that has a Machine replaced.
    GiveUp(Write, Clearance<Replace>),
    /// Has all things of a kind in the Cloud project listed, by a request that is sent after now. Objects share it.
    List(Resource),
    /// Makes a call, after which the object is planned again.
    Call(C),
}

/// What flags decide.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// How often a settled project is read, and a workload cluster looked at.
    pub drift_period: SignedDuration,
    /// How long each boot of a cloud server may take.
    pub boot_timeout: SignedDuration,
    /// How long an image command may run.
    pub image_command_timeout: SignedDuration,
    /// How long a server may take to shut down before it is deleted all the same.
    pub shutdown_timeout: SignedDuration,
    /// How long targets may fail a balancer's default check that has never worked, before TCP is tried.
    pub check_patience: SignedDuration,
    /// How long after its creation a server that the cloud does not know may yet turn up.
    pub consistency_window: SignedDuration,
    /// Where rescue systems listen.
    pub rescue_port: u16,
    /// Where the programs are that `imageURLCommand` names.
    pub command_folder: std::path::PathBuf,
    /// The limits of work on dedicated servers.
    pub hosts: metal::HostSettings,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            drift_period: SignedDuration::from_secs(100),
            boot_timeout: SignedDuration::from_mins(6),
            image_command_timeout: SignedDuration::from_mins(20),
            shutdown_timeout: SignedDuration::from_secs(30),
            check_patience: SignedDuration::from_mins(1),
            consistency_window: SignedDuration::from_mins(5),
            rescue_port: 22,
            command_folder: "/shared".into(),
            hosts: metal::HostSettings::default(),
        }
    }
}
