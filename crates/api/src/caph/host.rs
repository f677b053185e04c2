use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{HardwareDetails, HetznerBareMetalMachine, InstallImage, NewStatus, OldCondition, SshKey, SshSpec};
use crate::meta::object;
use crate::{Meta, Object, Time};

/// A dedicated server in Robot, which one HetznerBareMetalMachine at a time can use.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HetznerBareMetalHost {
    /// Standard object metadata.
    #[schemars(skip)]
    pub metadata: Meta,
    /// The server, and under status all that is known about it.
    pub spec: HostSpec,
}
object!(HetznerBareMetalHost, super::API_VERSION, "hetznerbaremetalhosts");

impl HetznerBareMetalHost {
    /// The name of the machine of its namespace that has claimed it. A move changes UIDs, so they do not count.
    pub fn consumer(&self) -> Option<&str> {
        let (consumer, kind) = (self.spec.consumer_ref.as_ref()?, HetznerBareMetalMachine::KIND);
        let is_machine = consumer.kind == kind.name
            && consumer.api_version.split('/').next() == kind.api_version.split('/').next()
            && consumer.namespace == self.metadata.namespace;
        is_machine.then_some(&consumer.name)
    }
}

/// Which server a host is, and how it may be used.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HostSpec {
    /// The server's number in Robot. It cannot be changed, and no two hosts may share it.
    #[serde(rename = "serverID")]
    pub server_id: u64,
    /// The disks to install on. Without them the host waits in the rescue system, with its disks listed under status.
    pub root_device_hints: Option<RootDeviceHints>,
    /// The machine that uses it. The controller sets it.
    pub consumer_ref: Option<ObjectReference>,
    /// Keeps it from being chosen, and has the machine that uses it replaced.
    pub maintenance_mode: bool,
    /// A note for people.
    pub description: String,
    /// The controller's record. It is in the spec so that it survives a move.
    pub status: HostStatus,
}

/// The disks that may be written. Give wwn or raid.wwn.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RootDeviceHints {
    /// The world wide name of a single disk.
    pub wwn: String,
    /// The disks of a software RAID.
    pub raid: RaidHints,
}

/// The disks of a software RAID.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RaidHints {
    /// Their world wide names, at least two.
    pub wwn: Vec<String>,
}

/// Names an object of any kind.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ObjectReference {
    /// Its group and version.
    pub api_version: String,
    /// Its kind.
    pub kind: String,
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// Not in use.
    pub uid: String,
    /// Not in use.
    pub resource_version: String,
    /// Not in use.
    pub field_path: String,
}

/// Names a Secret.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SecretReference {
    /// Its name.
    pub name: String,
    /// Its namespace.
    pub namespace: String,
}

/// What a host was asked to run, and how far it has come.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HostStatus {
    /// The stage that it is in. Empty means idle.
    #[schemars(with = "String")]
    pub provisioning_state: HostState,
    /// The HetznerCluster whose credentials are used for it.
    #[serde_with(skip_apply)]
    pub hetzner_cluster_ref: String,
    /// A copy of the machine's. Setting it starts provisioning, and clearing it starts deprovisioning.
    pub install_image: Option<InstallImage>,
    /// A copy of the machine's.
    pub ssh_spec: Option<SshSpec>,
    /// The Secret with the bootstrap data.
    pub user_data: Option<SecretReference>,
    /// The SSH keys that it was provisioned with.
    pub ssh_status: SshStatus,
    /// Its main IPv4 address.
    pub ipv4: String,
    /// The first address of its IPv6 network.
    pub ipv6: String,
    /// The resets that Robot offers for it.
    pub reboot_types: Vec<String>,
    /// Its hardware, as the rescue system last saw it.
    pub hardware_details: Option<HardwareDetails>,
    /// The kind of error, or the last reboot or reset that was sent.
    #[schemars(with = "String")]
    pub error_type: HostError,
    /// The error, for people. A host that has one is not chosen.
    pub error_message: String,
    /// How often in a row that error has occurred.
    #[serde_with(skip_apply)]
    pub error_count: u32,
    /// When the boot that is awaited was asked for.
    pub reboot_triggered_at: Option<Time>,
    /// Whether the reboot that the annotation asks for is under way.
    pub rebooted: bool,
    /// The boot ID that its Node last reported.
    #[serde(rename = "nodeBootID")]
    pub node_boot_id: String,
    /// When the stage or the error last changed.
    pub last_updated: Option<Time>,
    /// The host's state, aspect by aspect.
    pub conditions: Vec<OldCondition>,
    /// The same in the newer form.
    pub v1beta2: NewStatus,
}

/// The stages of a host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum HostState {
    /// Nothing is asked of it.
    #[default]
    #[serde(rename = "")]
    Idle,
    /// The rescue system is being armed.
    Preparing,
    /// It boots into the rescue system, which then lists its hardware.
    Registering,
    /// The operator's command runs.
    PreProvisioning,
    /// Its disks are checked and written.
    #[serde(alias = "provisioning")]
    ImageInstalling,
    /// It boots into the installed system.
    EnsureProvisioned,
    /// It runs the installed system.
    Provisioned,
    /// It is taken out of its cluster.
    Deprovisioning,
    /// The object is about to go.
    Deleting,
}

/// What `errorType` can hold. The first four tell of a boot that is awaited, and are no failures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum HostError {
    /// A reboot was sent over SSH.
    #[serde(rename = "ssh reboot triggered")]
    SshReboot,
    /// A software reset was sent.
    #[serde(rename = "software reboot triggered")]
    SoftwareReset,
    /// A hardware reset was sent.
    #[serde(rename = "hardware reboot triggered")]
    HardwareReset,
    /// The SSH port was closed. Only the original writes it.
    #[serde(rename = "connection refused error of SSH command")]
    ConnectionRefused,
    /// An SSH key cannot be used.
    #[serde(rename = "preparation error")]
    Preparation,
    /// The root device hints cannot be used, or the key of the installed system has changed.
    #[serde(rename = "registration error")]
    Registration,
    /// The image cannot be installed as it is specified.
    #[serde(rename = "provisioning error")]
    Provisioning,
    /// This machine has failed on the host, which is used again afterwards.
    #[serde(rename = "fatal error")]
    Fatal,
    /// The host is set aside until a person releases it.
    #[serde(rename = "permanent error")]
    Permanent,
    /// Nothing is recorded.
    #[default]
    #[serde(other, rename = "")]
    None,
}

impl HostError {
    /// Whether the machine that uses the host must be replaced.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Fatal | Self::Permanent)
    }
}

/// The SSH keys that a host was provisioned with.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SshStatus {
    /// The Secret with the key of the rescue system.
    pub current_rescue: Option<SecretStatus>,
    /// The Secret with the key of the installed system.
    #[serde(rename = "currentOS")]
    pub current_os: Option<SecretStatus>,
    /// The key of the rescue system, as Robot stores it.
    pub rescue_key: Option<SshKey>,
    /// The key of the installed system, as Robot stores it.
    pub os_key: Option<SshKey>,
}

/// A Secret as it was when it was first used.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SecretStatus {
    /// The Secret.
    pub credentials: SecretReference,
    /// The SHA-256 of its data, in base64.
    pub credentials_data_hash: String,
    /// Its resource version, which earlier versions recorded in place of the hash.
    pub credentials_version: String,
}
