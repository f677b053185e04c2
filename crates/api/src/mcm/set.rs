use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ClassReference, LastOperation, MachineTemplate};
use crate::meta::object;
use crate::{ConditionStatus, Meta, Selector, Time};

/// Keeps a number of like Machines, and replaces those that fail.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineSet {
    /// Standard object metadata.
    #[schemars(skip)]
    pub metadata: Meta,
    /// How many Machines to keep, and of what kind.
    pub spec: MachineSetSpec,
    /// How the Machines are doing.
    pub status: MachineSetStatus,
}
object!(MachineSet, super::API_VERSION, "machinesets");

/// The wishes for a set.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineSetSpec {
    /// How many Machines to keep. None if absent.
    #[serde_with(skip_apply)]
    pub replicas: i32,
    /// Which Machines belong to the set. It must match the template's labels.
    pub selector: Selector,
    /// What each new Machine is made from.
    pub template: MachineTemplate,
    /// Appears in metrics only; Machines use the template's class.
    pub machine_class: ClassReference,
    /// Has no effect: a Machine is available as soon as it is Running.
    pub min_ready_seconds: i32,
    /// How many failed Machines to keep for diagnosis instead of replacing them.
    pub auto_preserve_failed_machine_max: i32,
}

/// What the controller has observed of a set.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineSetStatus {
    /// All Machines of the set, failed and terminating ones included.
    #[serde_with(skip_apply)]
    pub replicas: i32,
    /// The Machines that carry every label of the template.
    pub fully_labeled_replicas: i32,
    /// The Machines that are Running.
    #[serde_with(skip_apply)]
    pub ready_replicas: i32,
    /// The Machines that are Running or Available.
    #[serde_with(skip_apply)]
    pub available_replicas: i32,
    /// The Machines that have failed and are kept for diagnosis.
    pub preserved_failed_replicas: i32,
    /// The Machines that the set itself chose to keep for diagnosis.
    pub auto_preserve_failed_machine_count: i32,
    /// The generation of the spec that this status reflects.
    pub observed_generation: i64,
    /// What stands in the set's way.
    #[serde(rename = "machineSetCondition")]
    pub conditions: Vec<PoolCondition>,
    /// The last piece of work on the set.
    pub last_operation: LastOperation,
    /// The Machines whose last operation failed.
    pub failed_machines: Vec<FailedMachine>,
}

/// One aspect of the state of a set or deployment.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["status", "type"]))]
pub struct PoolCondition {
    /// The aspect.
    #[serde(rename = "type")]
    pub kind: String,
    /// True, False or Unknown.
    #[serde_with(skip_apply)]
    pub status: ConditionStatus,
    /// The cause, as one word for programs.
    pub reason: String,
    /// The cause, for people.
    pub message: String,
    /// When the status last changed.
    pub last_transition_time: Option<Time>,
    /// When the condition last changed in any way. The original's schema keeps it on deployments only.
    pub last_update_time: Option<Time>,
}

/// A Machine whose last operation failed.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct FailedMachine {
    /// The Machine's name.
    pub name: String,
    /// The Machine's VM, if it has one.
    #[serde(rename = "providerID")]
    pub provider_id: String,
    /// What failed.
    pub last_operation: LastOperation,
    /// The name of the Machine's set.
    pub owner_ref: String,
}
