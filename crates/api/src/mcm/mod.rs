//! The kinds of `machine.sapcloud.io/v1alpha1`. Doc comments here become the CRDs' descriptions.

mod class;
mod deployment;
mod machine;
mod set;
mod status;
mod template;

pub use class::{MachineClass, NodeShape, SecretReference};
pub use deployment::{
    InPlaceUpdate, MachineDeployment, MachineDeploymentSpec, MachineDeploymentStatus, RollbackTo, Strategy,
    UpdateLimits,
};
pub use machine::{ClassReference, Machine, MachineSpec};
pub use set::{FailedMachine, MachineSet, MachineSetSpec, MachineSetStatus, PoolCondition};
pub use status::{
    Address, CurrentStatus, ErrorCode, LastOperation, MachineStatus, OperationState, OperationType, Phase,
};
pub use template::{ConfigMapSource, ConfigSource, MachineTemplate, NodeTemplate, NodeTemplateSpec, TemplateMeta};

/// The group and version of all four kinds.
pub const API_VERSION: &str = "machine.sapcloud.io/v1alpha1";
