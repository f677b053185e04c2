use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::keys::node_condition;
use crate::meta::object;
use crate::{ConditionStatus, Meta, Quantity, Time};

/// The cloud's ID within a provider ID. The rest differs between a Machine and its Node.
pub fn vm_id(provider_id: &str) -> Option<&str> {
    provider_id.rsplit('/').next().filter(|id| !id.is_empty())
}

/// A member of the target cluster.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Node {
    /// Standard object metadata.
    pub metadata: Meta,
    /// What the Node is, and what may run on it.
    pub spec: NodeSpec,
    /// What its kubelet reports.
    pub status: NodeStatus,
}
object!(Node, "v1", "nodes");

impl Node {
    /// The cloud's ID for the Node's VM, once the kubelet or the cloud's controller has set it.
    pub fn vm_id(&self) -> Option<&str> {
        vm_id(&self.spec.provider_id)
    }

    /// The condition of a type.
    pub fn condition(&self, kind: &str) -> Option<&NodeCondition> {
        self.status.conditions.iter().find(|condition| condition.kind == kind)
    }

    /// Whether the kubelet says that it is healthy.
    pub fn is_ready(&self) -> bool {
        self.condition(node_condition::READY).is_some_and(|ready| ready.status == ConditionStatus::True)
    }

    /// Whether the Node has a taint with this key.
    pub fn has_taint(&self, key: &str) -> bool {
        self.spec.taints.iter().any(|taint| taint.key == key)
    }

    /// Adds a taint, or updates the value of the one with its key and effect.
    pub fn set_taint(&mut self, taint: Taint) {
        match self.spec.taints.iter_mut().find(|held| held.is_same(&taint)) {
            Some(held) => held.value = taint.value,
            None => self.spec.taints.push(taint),
        }
    }

    /// Removes the taints with this key.
    pub fn remove_taint(&mut self, key: &str) {
        self.spec.taints.retain(|taint| taint.key != key);
    }

    /// Sets a condition. Its times move only if it changes.
    pub fn set_condition(&mut self, kind: &str, status: ConditionStatus, reason: &str, message: &str, now: Time) {
        let wanted = NodeCondition {
            kind: kind.into(),
            status,
            reason: reason.into(),
            message: message.into(),
            last_heartbeat_time: Some(now),
            last_transition_time: Some(now),
        };
        match self.status.conditions.iter_mut().find(|held| held.kind == kind) {
            None => self.status.conditions.push(wanted),
            Some(held) if held.status != status || held.reason != reason => *held = wanted,
            Some(held) => held.message = wanted.message,
        }
    }
}

/// What a Node is, and what may run on it.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeSpec {
    /// The Node's VM.
    #[serde(rename = "providerID")]
    pub provider_id: String,
    /// Whether the Node is cordoned.
    pub unschedulable: bool,
    /// What keeps pods away.
    pub taints: Vec<Taint>,
}

/// What a kubelet reports.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeStatus {
    /// The Node's health.
    pub conditions: Vec<NodeCondition>,
    /// The Node's resources.
    pub capacity: BTreeMap<String, Quantity>,
    /// The volumes that are attached to the VM.
    pub volumes_attached: Vec<AttachedVolume>,
    /// The system that the kubelet runs on.
    pub node_info: SystemInfo,
}

/// The system that a kubelet runs on.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct SystemInfo {
    /// The kernel's ID for this boot.
    #[serde(rename = "bootID")]
    pub boot_id: String,
}

/// A volume that is attached to a VM.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AttachedVolume {
    /// The driver's name and the cloud's ID for the volume.
    pub name: String,
}

/// Keeps pods that do not tolerate it away from a Node.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["effect", "key"]))]
pub struct Taint {
    /// The taint's name.
    pub key: String,
    /// The value that a toleration may ask for.
    pub value: String,
    /// NoSchedule, PreferNoSchedule or NoExecute.
    pub effect: String,
    /// When the taint was added.
    pub time_added: Option<Time>,
}

impl Taint {
    /// A taint that has not been added yet.
    pub fn new(key: &str, value: &str, effect: &str) -> Self {
        Self { key: key.into(), value: value.into(), effect: effect.into(), time_added: None }
    }

    /// Whether both have the same key and effect, of which a Node can have only one.
    pub fn is_same(&self, other: &Self) -> bool {
        self.key == other.key && self.effect == other.effect
    }
}

/// One aspect of a Node's health.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["status", "type"]))]
pub struct NodeCondition {
    /// The aspect, such as Ready or DiskPressure.
    #[serde(rename = "type")]
    pub kind: String,
    /// True, False or Unknown.
    #[serde_with(skip_apply)]
    pub status: ConditionStatus,
    /// The cause, as one word for programs.
    pub reason: String,
    /// The cause, for people.
    pub message: String,
    /// When it was last reported.
    pub last_heartbeat_time: Option<Time>,
    /// When the status last changed.
    pub last_transition_time: Option<Time>,
}
