use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ConditionStatus, Time};

/// One aspect of an object's state, in the style of Cluster API v1beta1.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["lastTransitionTime", "status", "type"]))]
pub struct OldCondition {
    /// The aspect, such as Ready.
    #[serde(rename = "type")]
    pub kind: String,
    /// True, False or Unknown.
    #[serde_with(skip_apply)]
    pub status: ConditionStatus,
    /// How bad it is that the status is False: Error, Warning or Info.
    pub severity: String,
    /// The cause, as one word for programs.
    pub reason: String,
    /// The cause, for people.
    pub message: String,
    /// When the status last changed.
    #[serde_with(skip_apply)]
    pub last_transition_time: Time,
}

/// One aspect of an object's state, in the style of Kubernetes.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["lastTransitionTime", "message", "reason", "status", "type"]))]
pub struct Condition {
    /// The aspect, such as Ready.
    #[serde(rename = "type")]
    pub kind: String,
    /// True, False or Unknown.
    #[serde_with(skip_apply)]
    pub status: ConditionStatus,
    /// The cause, as one word for programs.
    pub reason: String,
    /// The cause, for people.
    #[serde_with(skip_apply)]
    pub message: String,
    /// When the status last changed.
    #[serde_with(skip_apply)]
    pub last_transition_time: Time,
    /// The generation of the spec that it speaks of.
    pub observed_generation: i64,
}

/// The status fields that take the form of Cluster API v1beta2.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct NewStatus {
    /// The object's state, aspect by aspect.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"], "maxItems" = 32))]
    pub conditions: Vec<Condition>,
}

impl NewStatus {
    /// The condition of a type.
    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.kind == kind)
    }
}
