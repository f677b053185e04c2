//! Kubernetes' own kinds, trimmed to the fields in use.

mod lease;
mod namespace;
mod node;
mod pod;
mod secret;
mod signing;
mod volume;

pub use lease::{Lease, LeaseSpec};
pub use namespace::Namespace;
pub use node::{AttachedVolume, Node, NodeCondition, NodeSpec, NodeStatus, SystemInfo, Taint, vm_id};
pub use pod::{
    BudgetSpec, BudgetStatus, ClaimSource, Pod, PodDisruptionBudget, PodPhase, PodSpec, PodStatus, PodVolume,
};
pub use secret::{Secret, SecretBytes};
pub use signing::{CertificateSigningRequest, SigningCondition, SigningSpec, SigningStatus};
pub use volume::{
    AttachmentSource, AttachmentSpec, AttachmentStatus, ClaimSpec, CsiVolume, EbsVolume, PersistentVolume,
    PersistentVolumeClaim, VolumeAttachment, VolumeSpec,
};
