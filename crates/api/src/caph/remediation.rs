use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{NewStatus, OldCondition};
use crate::meta::object;
use crate::{Meta, Time};

/// An attempt to cure an unhealthy cloud server by rebooting it. A MachineHealthCheck makes and removes it.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HCloudRemediation {
    /// Standard object metadata.
    #[schemars(skip)]
    pub metadata: Meta,
    /// What is wanted.
    pub spec: RemediationSpec,
    /// How far it has come.
    pub status: RemediationStatus,
}
object!(HCloudRemediation, super::API_VERSION, "hcloudremediations");

/// An attempt to cure an unhealthy bare-metal host by rebooting it. A MachineHealthCheck makes and removes it.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HetznerBareMetalRemediation {
    /// Standard object metadata.
    #[schemars(skip)]
    pub metadata: Meta,
    /// What is wanted.
    pub spec: RemediationSpec,
    /// How far it has come.
    pub status: RemediationStatus,
}
object!(HetznerBareMetalRemediation, super::API_VERSION, "hetznerbaremetalremediations");

/// How a machine is to be cured.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RemediationSpec {
    /// What to try, how often and for how long.
    pub strategy: Option<RemediationStrategy>,
}

/// What to try, how often and for how long.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RemediationStrategy {
    /// Only Reboot is known.
    #[serde(rename = "type")]
    pub kind: String,
    /// How many reboots to try. With 0 the machine is replaced at once.
    pub retry_limit: i64,
    /// How long to wait after each reboot, such as 3m.
    pub timeout: String,
    /// A machine that fails again this soon after a cure is replaced without a reboot. 0s turns that off.
    pub cooldown: String,
    /// Bare metal only: Reuse puts a host that no reboot cured back into the pool, Retire sets it aside.
    pub on_exhaustion: String,
}

/// How far a remediation has come.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RemediationStatus {
    /// Running, Waiting, Succeeded, or Deleting machine.
    #[schemars(with = "String")]
    pub phase: RemediationPhase,
    /// How many reboots were sent.
    pub retry_count: i64,
    /// When the last one was sent.
    pub last_remediated: Option<Time>,
    /// The remediation's state, aspect by aspect.
    pub conditions: Vec<OldCondition>,
    /// The same in the newer form.
    pub v1beta2: NewStatus,
}

/// The stages of a remediation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum RemediationPhase {
    /// Reboots are left.
    Running,
    /// The last reboot was sent.
    Waiting,
    /// The Node is healthy again.
    Succeeded,
    /// The Machine's owner was asked to replace it.
    #[serde(rename = "Deleting machine")]
    HandedOver,
    /// Nothing has been done yet.
    #[default]
    #[serde(other, rename = "")]
    New,
}
