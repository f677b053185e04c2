use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{FailedMachine, MachineTemplate, PoolCondition};
use crate::meta::object;
use crate::{IntOrString, Meta, Selector};

/// A pool of like Machines that is rolled over when its template changes.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineDeployment {
    /// Standard object metadata.
    #[schemars(skip)]
    pub metadata: Meta,
    /// How many Machines to keep, of what kind, and how to update them.
    pub spec: MachineDeploymentSpec,
    /// How the pool is doing.
    pub status: MachineDeploymentStatus,
}
object!(MachineDeployment, super::API_VERSION, "machinedeployments");

/// The wishes for a deployment.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["template"]))]
pub struct MachineDeploymentSpec {
    /// How many Machines to keep. None if absent.
    #[serde_with(skip_apply)]
    pub replicas: i32,
    /// Which sets and Machines belong to the pool. It must match the template's labels.
    pub selector: Selector,
    /// What each Machine is made from. A change to its labels, annotations or class starts a rollout.
    pub template: MachineTemplate,
    /// How Machines of an old template give way to the new one.
    pub strategy: Strategy,
    /// Holds rollouts where they are. Scaling goes on.
    pub paused: bool,
    /// Asks for the template of an earlier revision. The controller clears it.
    pub rollback_to: Option<RollbackTo>,
    /// How many empty old sets to keep for rollbacks. All if absent.
    pub revision_history_limit: Option<i32>,
    /// After how many seconds without progress a rollout is reported as stalled. Never if absent.
    pub progress_deadline_seconds: Option<i32>,
    /// Has no effect: a Machine is available as soon as it is Running.
    pub min_ready_seconds: i32,
    /// How many failed Machines to keep for diagnosis instead of replacing them.
    pub auto_preserve_failed_machine_max: i32,
}

/// How a rollout proceeds.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Strategy {
    /// RollingUpdate, Recreate or InPlaceUpdate.
    #[serde(rename = "type")]
    pub kind: String,
    /// The pace of a RollingUpdate, which needs it.
    pub rolling_update: Option<UpdateLimits>,
    /// The pace of an InPlaceUpdate, which needs it.
    pub in_place_update: Option<InPlaceUpdate>,
}

/// How far a rollout may stray from the wanted number of Machines.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct UpdateLimits {
    /// How many extra Machines may exist: a count, or a percentage that is rounded up.
    pub max_surge: Option<IntOrString>,
    /// How many Machines may be out of service: a count, or a percentage that is rounded down.
    pub max_unavailable: Option<IntOrString>,
}

/// How Machines are updated without replacing their VMs.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct InPlaceUpdate {
    /// The pace.
    #[serde(flatten)]
    #[serde_with(skip_apply)]
    pub limits: UpdateLimits,
    /// Auto if the controller picks the next Node, Manual if a person does.
    pub orchestration_type: String,
}

/// The revision to go back to.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RollbackTo {
    /// The revision's number, or 0 for the one before the current.
    pub revision: i64,
}

/// What the controller has observed of a deployment.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineDeploymentStatus {
    /// All Machines of the pool, failed and terminating ones included.
    #[serde_with(skip_apply)]
    pub replicas: i32,
    /// The Machines of the current template.
    #[serde_with(skip_apply)]
    pub updated_replicas: i32,
    /// The Machines that are Running.
    #[serde_with(skip_apply)]
    pub ready_replicas: i32,
    /// The Machines that are Running or Available.
    #[serde_with(skip_apply)]
    pub available_replicas: i32,
    /// How many wanted Machines are not available.
    pub unavailable_replicas: i32,
    /// The Machines that have failed and are kept for diagnosis.
    pub preserved_failed_replicas: i32,
    /// How often the name for a new set was already taken.
    pub collision_count: Option<i32>,
    /// The generation of the spec that this status reflects.
    pub observed_generation: i64,
    /// Whether the pool is available and progressing, and what stands in its way.
    pub conditions: Vec<PoolCondition>,
    /// The Machines whose last operation failed.
    pub failed_machines: Vec<FailedMachine>,
}
