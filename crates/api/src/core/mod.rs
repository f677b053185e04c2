//! Kubernetes' own kinds, trimmed to the fields in use.

mod lease;
mod node;
mod pod;
mod secret;
mod volume;

pub use lease::{Lease, LeaseSpec};
pub use node::{AttachedVolume, Node, NodeCondition, NodeSpec, NodeStatus, Taint, vm_id};
pub use pod::{
    BudgetSpec, BudgetStatus, ClaimSource, Pod, PodDisruptionBudget, PodPhase, PodSpec, PodStatus, PodVolume,
};
pub use secret::{Secret, SecretBytes};
pub use volume::{
    AttachmentSource, AttachmentSpec, AttachmentStatus, ClaimSpec, CsiVolume, EbsVolume, PersistentVolume,
    PersistentVolumeClaim, VolumeAttachment, VolumeSpec,
};
