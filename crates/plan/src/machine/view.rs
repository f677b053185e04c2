//! The snapshot from which a Machine is planned.

use std::collections::BTreeMap;

use herdsman_api::Quantity;
use herdsman_api::core::{Node, PodDisruptionBudget, VolumeAttachment};
use herdsman_api::mcm::Machine;
use jiff::{SignedDuration, Timestamp};

use super::{Backoff, HostedPod, Memo};
use crate::census::Brakes;
use crate::reason::Reason;
use crate::sighting::Sighting;
use crate::standing::Standing;
use crate::timeouts::Timeouts;
use crate::vm::Vm;

/// What the flags say about machines.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MachineSettings {
    /// For machines without their own.
    pub timeouts: Timeouts,
    /// The Node conditions that must be False, separated by commas.
    pub node_conditions: String,
    /// How long a failed check of the cloud is borne; zero for ever.
    pub impaired_timeout: SignedDuration,
    /// How long a volume may take to detach, after its pod's grace period.
    pub detach_timeout: SignedDuration,
    /// How long a volume may take to attach elsewhere.
    pub reattach_timeout: SignedDuration,
    /// How often the cloud is asked about a machine that is joining or unhealthy.
    pub poll_period: SignedDuration,
    /// How long the cloud's reads may lag behind a launch.
    pub consistency_window: SignedDuration,
    /// Whether there is a cluster for machines to join.
    pub has_target: bool,
}

impl Default for MachineSettings {
    fn default() -> Self {
        Self {
            timeouts: Timeouts::default(),
            node_conditions: "KernelDeadlock,ReadonlyFilesystem,DiskPressure,NetworkUnavailable".into(),
            impaired_timeout: SignedDuration::from_mins(3),
            detach_timeout: SignedDuration::from_mins(2),
            reattach_timeout: SignedDuration::from_secs(90),
            poll_period: SignedDuration::from_secs(15),
            consistency_window: SignedDuration::from_mins(5),
            has_target: true,
        }
    }
}

/// Everything that bears on one Machine.
#[derive(Clone, Debug)]
pub struct MachineView<'a> {
    /// The Machine.
    pub machine: &'a Machine,
    /// What this process remembers of it.
    pub memo: &'a Memo,
    /// Its class.
    pub class: ClassView<'a>,
    /// What the cloud has said.
    pub cloud: CloudView<'a>,
    /// Its Node, as [`super::node_of`] picks it.
    pub node: Option<&'a Node>,
    /// Whether some other VM's Node has its node name.
    pub node_name_taken: bool,
    /// Its bootstrap token.
    pub token: TokenState,
    /// What runs on its Node.
    pub drain: DrainView<'a>,
    /// What the other machines mean for its repair.
    pub brakes: Brakes<'a>,
    /// While writes queue for the API server: the time by which that is over, unless more come.
    pub rush_ends: Option<Timestamp>,
    /// The controller's own situation.
    pub standing: &'a Standing,
    /// The flags.
    pub settings: &'a MachineSettings,
}

/// What a Machine's class allows.
#[derive(Clone, Debug, Default)]
pub struct ClassView<'a> {
    /// Why the machine's VM cannot even be looked for.
    pub no_access: Option<Reason>,
    /// Why no VM can be launched for it.
    pub no_recipe: Option<Reason>,
    /// Whether the class and its Secrets bear their finalizers, so that they outlast the VM.
    pub guarded: bool,
    /// Whether the VM, as last seen, still lacks settings that are made after the launch.
    pub needs_setup: bool,
    /// The failure that holds back the launches of the machine's pool.
    pub backoff: Option<&'a Backoff>,
    /// Whether a machine of the pool is queued for a launch or in one.
    pub pool_launching: bool,
    /// Resources to add to the Node's capacity. `None` while the class is missing.
    pub virtual_capacity: Option<&'a BTreeMap<String, Quantity>>,
}

/// What the cloud has said that bears on a Machine.
#[derive(Clone, Debug, Default)]
pub struct CloudView<'a> {
    /// When the last successful listing of the cluster's VMs was sent.
    pub listed_at: Option<Timestamp>,
    /// The failure of the latest listing.
    pub listing_failure: Option<&'a Backoff>,
    /// The VM that its `providerID` names.
    pub sighting: Option<&'a Sighting>,
    /// The cluster's VMs that have its name.
    pub namesakes: Vec<&'a Sighting>,
    /// The VM that [`super::rival`] picks.
    pub rival: Option<&'a Vm>,
}

/// Whether a Machine has a bootstrap token.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum TokenState {
    /// It has none.
    #[default]
    Absent,
    /// It has or may have one of Herdsman's.
    Own,
    /// It has one that was made for a launch from an earlier version of its class.
    Outdated,
    /// The original left one, and so may have launched a VM.
    Original,
}

/// What a drain works on. It is filled only while the plan watches the Node's pods.
#[derive(Clone, Debug, Default)]
pub struct DrainView<'a> {
    /// The Node's pods, from a live read made after the watch was asked for.
    pub pods: Option<&'a [HostedPod]>,
    /// Why they could not be read.
    pub failure: Option<&'a Reason>,
    /// The disruption budgets of those pods' namespaces.
    pub budgets: Vec<&'a PodDisruptionBudget>,
    /// The attachments of the Node, and of the volumes that are moving off it.
    pub attachments: Vec<&'a VolumeAttachment>,
}
