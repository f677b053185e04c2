use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{NewStatus, OldCondition};
use crate::meta::object;
use crate::{Meta, Quantity, StringMap, Time};

/// One server in Hetzner Cloud, which backs a Machine of Cluster API.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HCloudMachine {
    /// Standard object metadata.
    #[schemars(skip)]
    pub metadata: Meta,
    /// What is wanted.
    pub spec: HCloudMachineSpec,
    /// What was last seen.
    pub status: HCloudMachineStatus,
}
object!(HCloudMachine, super::API_VERSION, "hcloudmachines");

impl HCloudMachine {
    /// The ID of its server, once it has one.
    pub fn vm_id(&self) -> Option<&str> {
        crate::core::vm_id(&self.spec.provider_id)
    }
}

/// What a cloud server is made from.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HCloudMachineSpec {
    /// hcloud:// and the server's ID. The controller sets it.
    #[serde(rename = "providerID")]
    pub provider_id: String,
    /// The server type, such as cpx32.
    #[serde(rename = "type")]
    pub server_type: String,
    /// The name of a system image, or the caph-image-name label of a snapshot. Give this or imageURL.
    pub image_name: String,
    /// An image that imageURLCommand writes to the disk from the rescue system.
    #[serde(rename = "imageURL")]
    pub image_url: String,
    /// The file name of a program in /shared of the controller's pod that installs imageURL.
    #[serde(rename = "imageURLCommand")]
    pub image_url_command: String,
    /// Keys of the Cloud project, in place of the cluster's.
    pub ssh_keys: Vec<SshKey>,
    /// One of the cluster's placement groups.
    pub placement_group_name: String,
    /// Which public addresses the server gets. Without a private network it always gets IPv4.
    pub public_network: Option<PublicNetwork>,
}

/// An SSH key that is stored at Hetzner.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SshKey {
    /// Its name there.
    pub name: String,
    /// Its fingerprint. The controller fills it in.
    pub fingerprint: String,
}

/// The public addresses of a server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PublicNetwork {
    /// Whether it gets an IPv4 address.
    #[serde(rename = "enableIPv4")]
    pub ipv4: bool,
    /// Whether it gets an IPv6 network.
    #[serde(rename = "enableIPv6")]
    pub ipv6: bool,
}

impl Default for PublicNetwork {
    fn default() -> Self {
        Self { ipv4: true, ipv6: true }
    }
}

/// A cloud server as it was last seen.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HCloudMachineStatus {
    /// Whether the server has booted its operating system.
    pub ready: bool,
    /// Where it is reached.
    pub addresses: Vec<MachineAddress>,
    /// Its location.
    pub region: String,
    /// The keys that it was created with.
    pub ssh_keys: Vec<SshKey>,
    /// Hetzner's word for its state.
    pub instance_state: String,
    /// How far its first boot has come.
    #[schemars(with = "String")]
    pub boot_state: BootState,
    /// When it entered that state.
    pub boot_state_since: Option<Time>,
    /// The actions at Hetzner that the boot waits for.
    #[serde(rename = "externalIDs")]
    pub external_ids: ExternalIds,
    /// When a reboot last cured it.
    pub last_remediated_at: Option<Time>,
    /// Not in use.
    pub failure_reason: String,
    /// Not in use.
    pub failure_message: String,
    /// The machine's state, aspect by aspect.
    pub conditions: Vec<OldCondition>,
    /// The same in the newer form.
    pub v1beta2: NewStatus,
}

/// How far a cloud server's first boot has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
pub enum BootState {
    /// Created switched off, for the rescue system.
    Initializing,
    /// The rescue system is being armed.
    EnablingRescue,
    /// Switched on, and not yet answering over SSH.
    BootingToRescue,
    /// The image command is writing the disk.
    RunningImageCommand,
    /// Booting from its disk.
    #[serde(rename = "BootingToRealOS")]
    #[strum(serialize = "BootingToRealOS")]
    BootingToRealOs,
    /// Booted.
    OperatingSystemRunning,
    /// Given up on, for good.
    ProvisioningFailed,
    /// Nothing is recorded.
    #[default]
    #[serde(other, rename = "")]
    Unset,
}

/// Actions at Hetzner. -1 stands for one that has finished.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ExternalIds {
    /// The one that creates the server.
    pub action_id_create_server: i64,
    /// The one that arms the rescue system.
    pub action_id_enable_rescue_system: i64,
}

/// One address of a machine.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineAddress {
    /// Hostname, ExternalIP, InternalIP, ExternalDNS or InternalDNS.
    #[serde(rename = "type")]
    pub kind: String,
    /// The address or name.
    pub address: String,
}

impl MachineAddress {
    /// An address of a kind.
    pub fn new(kind: &str, address: impl ToString) -> Self {
        Self { kind: kind.into(), address: address.to_string() }
    }
}

/// The pattern from which Cluster API makes HCloudMachines.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HCloudMachineTemplate {
    /// Standard object metadata.
    #[schemars(skip)]
    pub metadata: Meta,
    /// What is wanted. It cannot be changed.
    pub spec: TemplateSpec<HCloudMachineSpec>,
    /// What its machines will offer.
    pub status: HCloudMachineTemplateStatus,
}
object!(HCloudMachineTemplate, super::API_VERSION, "hcloudmachinetemplates");

/// Holds a pattern for objects.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TemplateSpec<S: Default> {
    /// The pattern.
    pub template: Template<S>,
}

/// A pattern for objects.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Template<S: Default> {
    /// The labels and annotations that the objects get.
    #[serde(skip_serializing_if = "crate::is_zero")]
    pub metadata: TemplateLabels,
    /// The spec that the objects get.
    pub spec: S,
}

/// The metadata in a pattern.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct TemplateLabels {
    /// Labels for the objects.
    pub labels: StringMap,
    /// Annotations for the objects.
    pub annotations: StringMap,
}

/// What the autoscaler needs to know to scale up from zero.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HCloudMachineTemplateStatus {
    /// The processors and memory of one machine.
    pub capacity: BTreeMap<String, Quantity>,
    /// The platform of its Nodes.
    pub node_info: Option<NodeInfo>,
    /// Cluster or ClusterClass.
    pub owner_type: String,
    /// The template's state, aspect by aspect.
    pub conditions: Vec<OldCondition>,
    /// The same in the newer form.
    pub v1beta2: NewStatus,
}

/// The platform of a Node.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeInfo {
    /// amd64 or arm64.
    pub architecture: String,
    /// Always linux.
    pub operating_system: String,
}
