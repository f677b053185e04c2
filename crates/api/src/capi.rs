//! Cluster API's own kinds, trimmed to the fields in use.

use serde::{Deserialize, Serialize};

use crate::caph::keys::label;
use crate::caph::{Condition, OldCondition};
use crate::meta::object;
use crate::{ConditionStatus, Meta};

/// The group and version in which they are read.
pub const API_VERSION: &str = "cluster.x-k8s.io/v1beta2";

/// A workload cluster.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Cluster {
    /// Standard object metadata.
    pub metadata: Meta,
    /// What it is made of.
    pub spec: ClusterSpec,
    /// What Cluster API knows of it.
    pub status: ClusterStatus,
}
object!(Cluster, API_VERSION, "clusters");

/// What a Cluster is made of.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterSpec {
    /// Whether all work on it is stopped.
    pub paused: bool,
    /// Its HetznerCluster, or another provider's object.
    pub infrastructure_ref: Reference,
    /// What makes its control planes.
    pub control_plane_ref: Reference,
}

/// What Cluster API knows of a Cluster.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterStatus {
    /// Where its machines can be put.
    pub failure_domains: Vec<Domain>,
}

/// One place that machines can be put in.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Domain {
    /// A location.
    pub name: String,
    /// Whether control planes may run there.
    pub control_plane: bool,
}

/// Names an object in the same namespace.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Reference {
    /// Its kind.
    pub kind: String,
    /// Its name.
    pub name: String,
}

/// A member of a workload cluster.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Machine {
    /// Standard object metadata.
    pub metadata: Meta,
    /// What it is made of.
    pub spec: MachineSpec,
    /// What Cluster API knows of it.
    pub status: MachineStatus,
}
object!(Machine, API_VERSION, "machines");

impl Machine {
    /// Whether it runs a control plane.
    pub fn is_control_plane(&self) -> bool {
        self.metadata.labels.contains_key(label::CONTROL_PLANE)
    }

    /// Whether a condition is True.
    pub fn has(&self, condition: &str) -> bool {
        self.status.conditions.iter().any(|held| held.kind == condition && held.status == ConditionStatus::True)
    }

    /// Whether Cluster API last saw its Node Ready.
    pub fn is_node_ready(&self) -> bool {
        self.has("NodeReady")
    }
}

/// What a Machine is made of.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineSpec {
    /// Its Cluster.
    pub cluster_name: String,
    /// Where its user data is.
    pub bootstrap: Bootstrap,
    /// Its location, if one was chosen.
    pub failure_domain: String,
    /// Its HCloudMachine or HetznerBareMetalMachine, or another provider's object.
    pub infrastructure_ref: Reference,
}

/// Where a Machine's user data is.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Bootstrap {
    /// A Secret with the key `value`; empty until it has been made.
    pub data_secret_name: String,
}

/// What Cluster API knows of a Machine.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineStatus {
    /// Its Node, once that has joined.
    pub node_ref: Reference,
    /// Its state, aspect by aspect.
    pub conditions: Vec<Condition>,
    /// What is kept for older controllers.
    pub deprecated: Deprecated,
}

/// The status fields of earlier versions.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Deprecated {
    /// Those of v1beta1.
    pub v1beta1: OldStatus,
}

/// The status fields of v1beta1.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OldStatus {
    /// The Machine's state in the older form.
    pub conditions: Vec<OldCondition>,
}
