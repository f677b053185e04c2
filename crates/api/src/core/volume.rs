use serde::{Deserialize, Serialize};

use crate::Meta;
use crate::meta::object;

/// A pod's request for a volume.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PersistentVolumeClaim {
    /// Standard object metadata.
    pub metadata: Meta,
    /// The volume that it was given.
    pub spec: ClaimSpec,
}
object!(PersistentVolumeClaim, "v1", "persistentvolumeclaims");

/// The volume that a claim was given.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClaimSpec {
    /// The PersistentVolume's name; empty while the claim is unbound.
    pub volume_name: String,
}

/// A volume that outlives its pods.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PersistentVolume {
    /// Standard object metadata.
    pub metadata: Meta,
    /// Where the volume lives.
    pub spec: VolumeSpec,
}
object!(PersistentVolume, "v1", "persistentvolumes");

/// Where a volume lives.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct VolumeSpec {
    /// Present if a CSI driver provides it.
    pub csi: Option<CsiVolume>,
    /// Present if it is an EBS volume from before CSI.
    pub aws_elastic_block_store: Option<EbsVolume>,
}

/// A volume of a CSI driver.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CsiVolume {
    /// The driver's name.
    pub driver: String,
    /// The driver's ID for the volume.
    pub volume_handle: String,
}

/// An EBS volume from before CSI.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct EbsVolume {
    /// The volume's ID, possibly after `aws://` and a zone.
    #[serde(rename = "volumeID")]
    pub volume_id: String,
}

/// Asks for a volume to be attached to a Node.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct VolumeAttachment {
    /// Standard object metadata.
    pub metadata: Meta,
    /// The volume and the Node.
    pub spec: AttachmentSpec,
    /// Whether it has happened.
    pub status: AttachmentStatus,
}
object!(VolumeAttachment, "storage.k8s.io/v1", "volumeattachments");

/// The two ends of an attachment.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AttachmentSpec {
    /// The Node's name.
    pub node_name: String,
    /// The volume.
    pub source: AttachmentSource,
}

/// The volume of an attachment.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AttachmentSource {
    /// The PersistentVolume's name.
    pub persistent_volume_name: String,
}

/// Whether an attachment has happened.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AttachmentStatus {
    /// Whether the volume is attached.
    pub attached: bool,
}
