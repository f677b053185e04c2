use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Time;
use crate::core::NodeCondition;

/// What the controller has observed of a machine.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineStatus {
    /// The machine's phase.
    pub current_status: CurrentStatus,
    /// What the controller is doing with the machine, or did last.
    pub last_operation: LastOperation,
    /// A copy of the Node's conditions. Heartbeats do not refresh it.
    pub conditions: Vec<NodeCondition>,
    /// How to reach the machine. Filled only when there is no target cluster.
    pub addresses: Vec<Address>,
    /// The controller's notes on the machine, as JSON: what it waits for, and when it passed each stage.
    pub last_known_state: String,
}

/// A machine's phase and its timers.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct CurrentStatus {
    /// Where the machine is in its life, such as Pending, Running, Unknown, Failed or Terminating.
    #[schemars(with = "String")]
    pub phase: Phase,
    /// When the machine entered the phase.
    pub last_update_time: Option<Time>,
    /// Whether the creation timeout is running.
    pub timeout_active: bool,
    /// When preservation ends. It may be edited.
    pub preserve_expiry_time: Option<Time>,
}

/// One piece of work on a machine.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct LastOperation {
    /// The kind of work, such as Create, HealthCheck or Delete.
    #[serde(rename = "type")]
    #[schemars(with = "String")]
    pub kind: OperationType,
    /// Processing, Successful or Failed.
    #[schemars(with = "String")]
    pub state: OperationState,
    /// What is happening and why, for people.
    pub description: String,
    /// The class of a creation failure, such as ResourceExhausted.
    #[schemars(with = "String")]
    pub error_code: ErrorCode,
    /// When this last changed.
    pub last_update_time: Option<Time>,
}

/// One way to reach a machine.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["address", "type"]))]
pub struct Address {
    /// The kind of address, such as Hostname or InternalIP.
    #[serde(rename = "type")]
    pub kind: String,
    /// The name or IP address.
    pub address: String,
}

/// Where a machine is in its life.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::IntoStaticStr,
)]
pub enum Phase {
    /// Launching or initialising has failed, and is being retried.
    CrashLoopBackOff,
    /// The VM exists; its Node is not healthy yet.
    Pending,
    /// The VM exists, and there is no cluster for it to join.
    Available,
    /// The Node is healthy.
    Running,
    /// The Node was healthy and no longer is.
    Unknown,
    /// Given up on; its set replaces it.
    Failed,
    /// Being deleted.
    Terminating,
    /// Drained and handed to the node agent.
    InPlaceUpdating,
    /// The node agent has finished.
    InPlaceUpdateSuccessful,
    /// The node agent failed or ran out of time.
    InPlaceUpdateFailed,
    /// New or just restored. It is stored as no phase at all.
    #[default]
    #[serde(rename = "", other)]
    New,
}

/// The kind of work on a machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
pub enum OperationType {
    /// Launching and joining.
    Create,
    /// Changing.
    Update,
    /// Updating without replacing the VM.
    InPlaceUpdate,
    /// Draining for an in-place update.
    DrainNode,
    /// Judging the Node.
    HealthCheck,
    /// Draining and removing.
    Delete,
    /// None yet.
    #[default]
    #[serde(rename = "", other)]
    #[strum(to_string = "")]
    None,
}

/// How a piece of work is going.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
pub enum OperationState {
    /// Under way, or waiting.
    Processing,
    /// Done.
    Successful,
    /// Failing. This aborts Gardener's reconciliation of the whole cluster, so it is for real trouble only.
    Failed,
    /// None yet.
    #[default]
    #[serde(rename = "", other)]
    #[strum(to_string = "")]
    None,
}

/// The class of a creation failure. The numbers appear in metrics.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
pub enum ErrorCode {
    /// The call was withdrawn.
    Canceled = 1,
    /// The cause is not known.
    Unknown = 2,
    /// The class, its Secret or the Machine is invalid.
    InvalidArgument = 3,
    /// The call took too long.
    DeadlineExceeded = 4,
    /// The image or VM does not exist.
    NotFound = 5,
    /// The name is taken.
    AlreadyExists = 6,
    /// The credentials do not allow the call.
    PermissionDenied = 7,
    /// Capacity or quota has run out. The autoscaler turns to another pool.
    ResourceExhausted = 8,
    /// Something that the call needs is not in place.
    FailedPrecondition = 9,
    /// The call lost a race.
    Aborted = 10,
    /// Several VMs answer to one machine.
    OutOfRange = 11,
    /// The provider cannot do this.
    Unimplemented = 12,
    /// Any other error.
    Internal = 13,
    /// The cloud does not answer.
    Unavailable = 14,
    /// Data was lost.
    DataLoss = 15,
    /// The credentials are refused.
    Unauthenticated = 16,
    /// The VM exists, and setting it up has failed.
    Uninitialized = 17,
    /// No failure.
    #[default]
    #[serde(rename = "", other)]
    None = 0,
}
