use serde::{Deserialize, Serialize};

use crate::meta::object;
use crate::{Meta, Selector, StringMap};

/// A workload on a Node.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Pod {
    /// Standard object metadata.
    pub metadata: Meta,
    /// Where and how the pod runs.
    pub spec: PodSpec,
    /// Whether it still runs.
    pub status: PodStatus,
}
object!(Pod, "v1", "pods");

impl Pod {
    /// The names of the volume claims that the pod mounts.
    pub fn claims(&self) -> impl Iterator<Item = &str> {
        self.spec.volumes.iter().filter_map(|volume| Some(volume.persistent_volume_claim.as_ref()?.claim_name.as_str()))
    }
}

/// Where and how a pod runs.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSpec {
    /// The Node that the pod is bound to.
    pub node_name: String,
    /// Higher numbers matter more.
    pub priority: i32,
    /// How long the pod may take to stop.
    pub termination_grace_period_seconds: Option<i64>,
    /// What the pod mounts.
    pub volumes: Vec<PodVolume>,
}

/// Something that a pod mounts.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodVolume {
    /// Present if it is a persistent volume.
    pub persistent_volume_claim: Option<ClaimSource>,
}

/// Names a volume claim in the pod's namespace.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClaimSource {
    /// The claim's name.
    pub claim_name: String,
}

/// Whether a pod still runs.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodStatus {
    /// Where the pod is in its life.
    pub phase: PodPhase,
}

/// Where a pod is in its life.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum PodPhase {
    /// All containers have ended well.
    Succeeded,
    /// All containers have ended, some badly.
    Failed,
    /// Pending, running or not known.
    #[default]
    #[serde(other)]
    Active,
}

/// Limits how many pods of a group may be evicted at a time.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodDisruptionBudget {
    /// Standard object metadata.
    pub metadata: Meta,
    /// Which pods it protects.
    pub spec: BudgetSpec,
    /// How many may go now.
    pub status: BudgetStatus,
}
object!(PodDisruptionBudget, "policy/v1", "poddisruptionbudgets");

impl PodDisruptionBudget {
    /// Whether the budget protects the pod.
    pub fn covers(&self, pod: &Pod) -> bool {
        self.metadata.namespace == pod.metadata.namespace
            && self.spec.selector.as_ref().is_some_and(|selector| selector.matches(&pod.metadata.labels))
    }
}

/// Which pods a budget protects.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BudgetSpec {
    /// Absent selects no pod; empty selects all.
    pub selector: Option<Selector>,
}

/// How many of a budget's pods may go now.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BudgetStatus {
    /// The generation of the spec that this status reflects.
    pub observed_generation: i64,
    /// How many evictions would be granted.
    pub disruptions_allowed: i32,
    /// How many pods are healthy.
    pub current_healthy: i32,
    /// How many pods there should be.
    pub expected_pods: i32,
    /// The pods that were evicted and have not gone yet.
    pub disrupted_pods: StringMap,
}
