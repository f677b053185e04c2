use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{MachineStatus, NodeTemplate, Phase};
use crate::Meta;
use crate::keys::label;
use crate::meta::object;

/// One VM and the Node that it becomes.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Machine {
    /// Standard object metadata.
    #[schemars(skip)]
    pub metadata: Meta,
    /// What the machine should be.
    pub spec: MachineSpec,
    /// How the machine is doing.
    pub status: MachineStatus,
}
object!(Machine, super::API_VERSION, "machines");

impl Machine {
    /// Where the machine is in its life.
    pub fn phase(&self) -> Phase {
        self.status.current_status.phase
    }

    /// The name of the machine's Node, which need not exist yet.
    pub fn node_name(&self) -> Option<&str> {
        self.metadata.label(label::NODE).filter(|name| !name.is_empty())
    }

    /// The cloud's ID for the machine's VM, once it has one.
    pub fn vm_id(&self) -> Option<&str> {
        crate::core::vm_id(&self.spec.provider_id)
    }

    /// Whether the machine is being kept for diagnosis.
    pub fn is_preserved(&self) -> bool {
        self.status.current_status.preserve_expiry_time.is_some()
    }

    /// Whether another controller has taken the VM over.
    pub fn is_superseded(&self) -> bool {
        self.metadata.is_superseded()
    }
}

/// The settings of a machine. Timeouts are written like 90s, 10m or 1h30m, and default to the controller's flags.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineSpec {
    /// The MachineClass to launch the VM from.
    pub class: ClassReference,
    /// The VM that belongs to this machine. The controller writes it once, and never launches another.
    #[serde(rename = "providerID")]
    pub provider_id: String,
    /// Labels, annotations and taints to keep on the Node.
    pub node_template: NodeTemplate,
    /// How long a new machine may take to become a healthy Node before it is replaced.
    pub creation_timeout: Option<String>,
    /// How long the Node may be unhealthy before the machine is replaced.
    pub health_timeout: Option<String>,
    /// How long deletion waits for pods to leave before it removes them by force.
    pub drain_timeout: Option<String>,
    /// How long an in-place update may take before it counts as failed.
    pub in_place_update_timeout: Option<String>,
    /// How long a preserved machine is kept.
    pub machine_preserve_timeout: Option<String>,
    /// Never replace the machine for being unhealthy. The creation timeout still applies.
    pub disable_health_timeout: Option<bool>,
    /// For how many periods of 20 seconds a pod's eviction may be refused before the pod is deleted.
    pub max_evict_retries: Option<i32>,
    /// The Node conditions that make the machine unhealthy unless they are False, separated by commas.
    pub node_conditions: Option<String>,
}

/// Names a MachineClass in the same namespace.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ClassReference {
    /// The class's API group. It plays no part in finding the class.
    pub api_group: String,
    /// MachineClass.
    pub kind: String,
    /// The class's name.
    pub name: String,
}
