use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::keys::annotation;
use super::{KeyPairReference, MachineAddress, NewStatus, OldCondition};
use crate::meta::object;
use crate::{Meta, StringMap, Time};

/// The use of one HetznerBareMetalHost by a Machine of Cluster API.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HetznerBareMetalMachine {
    /// Standard object metadata.
    #[schemars(skip)]
    pub metadata: Meta,
    /// What is wanted.
    pub spec: MetalMachineSpec,
    /// What was last seen.
    pub status: MetalMachineStatus,
}
object!(HetznerBareMetalMachine, super::API_VERSION, "hetznerbaremetalmachines");

impl HetznerBareMetalMachine {
    /// The name of the host of its namespace that it has chosen. The host's `consumerRef` says whether it got it.
    pub fn host_name(&self) -> Option<&str> {
        let (namespace, name) = self.metadata.annotation(annotation::HOST)?.split_once('/')?;
        (namespace == self.metadata.namespace).then_some(name)
    }
}

/// Which hosts will do, and what is installed on the one that is chosen.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MetalMachineSpec {
    /// hcloud://bm- or hrobot:// and the server's number. The controller sets it once the host is provisioned.
    #[serde(rename = "providerID")]
    pub provider_id: String,
    /// The hosts that may be chosen. It cannot be changed.
    pub host_selector: HostSelector,
    /// What to install, and how. It cannot be changed.
    pub install_image: InstallImage,
    /// How to log in to the installed system. It cannot be changed.
    pub ssh_spec: SshSpec,
    /// Installs even on a disk that fails the health check.
    pub skip_check_disk: bool,
}

/// Picks hosts by their labels. Every part must match.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HostSelector {
    /// Labels that must be present with exactly these values.
    pub match_labels: StringMap,
    /// Further tests on labels.
    pub match_expressions: Vec<HostRequirement>,
}

/// One test on a host's label.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HostRequirement {
    /// The label to test.
    pub key: String,
    /// One of in, notin, exists, !, =, ==, !=, gt and lt, in any case.
    pub operator: String,
    /// The values to compare with. Empty for exists and !.
    #[serde_with(skip_apply)]
    pub values: Vec<String>,
}

impl HostRequirement {
    /// Whether the labels pass, or `None` if the operator is unknown or does not go with the values.
    pub fn passes(&self, labels: &StringMap) -> Option<bool> {
        let value = labels.get(&self.key);
        let is_listed = value.is_some_and(|value| self.values.contains(value));
        let number = value.and_then(|value| value.parse::<i64>().ok());
        match (self.operator.to_lowercase().as_str(), self.values.as_slice()) {
            ("in", [_, ..]) | ("=" | "==", [_]) => Some(is_listed),
            ("notin", [_, ..]) | ("!=", [_]) => Some(!is_listed),
            ("exists", []) => Some(value.is_some()),
            ("!", []) => Some(value.is_none()),
            ("gt", [bound]) => bound.parse().ok().map(|bound| number.is_some_and(|number| number > bound)),
            ("lt", [bound]) => bound.parse().ok().map(|bound| number.is_some_and(|number| number < bound)),
            _ => None,
        }
    }
}

/// An operating system, and the layout of its disks.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct InstallImage {
    /// Where the system comes from.
    #[serde_with(skip_apply)]
    pub image: Image,
    /// The file name of a program in /shared of the controller's pod that installs image.url in place of installimage.
    #[serde(rename = "imageURLCommand")]
    pub image_url_command: String,
    /// How that program is told the disks: short names, which is the default, or wwn.
    pub device_string_type: String,
    /// A script that runs inside the new system before its first boot. It must not call exit.
    pub post_install_script: String,
    /// The partitions, in order.
    #[serde_with(skip_apply)]
    pub partitions: Vec<PartitionSpec>,
    /// The logical volumes, in order.
    pub logical_volume_definitions: Vec<LogicalVolumeSpec>,
    /// The btrfs subvolumes.
    pub btrfs_definitions: Vec<SubvolumeSpec>,
    /// 1 for a software RAID over the disks in rootDeviceHints.raid, otherwise 0.
    #[serde_with(skip_apply)]
    pub swraid: u8,
    /// The level of that RAID.
    #[serde_with(skip_apply)]
    pub swraid_level: u8,
}

/// An archive with an operating system. Give name and url, or path.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Image {
    /// The file name to save it under, without a suffix, such as Ubuntu-2404-noble-amd64-custom.
    pub name: String,
    /// An http, https or oci address.
    pub url: String,
    /// A file in the rescue system.
    pub path: String,
}

/// A partition.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PartitionSpec {
    /// A path, swap, lvm, or btrfs. and an ID.
    pub mount: String,
    /// The file system, or for lvm the volume group.
    pub file_system: String,
    /// Such as 512M or 20G, or all for the rest.
    pub size: String,
}

/// A logical volume.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct LogicalVolumeSpec {
    /// Its volume group.
    pub vg: String,
    /// Its name.
    pub name: String,
    /// Where it is mounted.
    pub mount: String,
    /// Its file system.
    pub filesystem: String,
    /// Such as 512M or 20G, or all for the rest.
    pub size: String,
}

/// A btrfs subvolume.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SubvolumeSpec {
    /// The volume that it is part of.
    pub volume: String,
    /// Its name.
    pub subvolume: String,
    /// Where it is mounted.
    pub mount: String,
}

/// How to log in to the installed system.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SshSpec {
    /// The key pair. If it is not the rescue system's, the image or its scripts must authorise it.
    pub secret_ref: KeyPairReference,
    /// The port on which the installed system listens.
    pub port_after_install_image: u16,
    /// Not in use.
    pub port_after_cloud_init: u16,
    /// Forbids logging in to the installed system.
    #[serde(rename = "noSSHAfterInstallImage")]
    pub no_ssh_after_install_image: bool,
}

/// A bare-metal machine as it was last seen.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MetalMachineStatus {
    /// Whether it has a host that has not failed.
    #[serde_with(skip_apply)]
    pub ready: bool,
    /// Pending, Provisioning, Running or Deleting.
    #[schemars(with = "String")]
    pub phase: MetalPhase,
    /// Where it is reached.
    pub addresses: Vec<MachineAddress>,
    /// When the phase or the addresses last changed.
    pub last_updated: Option<Time>,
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

/// The stages of a bare-metal machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
pub enum MetalPhase {
    /// It waits for bootstrap data or a host.
    Pending,
    /// Its host is being installed.
    Provisioning,
    /// Its host runs the installed system.
    Running,
    /// It is being deleted, or its host has failed.
    Deleting,
    /// Nothing is recorded.
    #[default]
    #[serde(other, rename = "")]
    Unset,
}
