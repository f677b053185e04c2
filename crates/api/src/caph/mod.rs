//! The kinds of `infrastructure.cluster.x-k8s.io/v1beta1`. Doc comments here become the CRDs' descriptions.

mod cluster;
mod condition;
pub mod keys;
mod machine;
mod remediation;

pub use cluster::*;
pub use condition::*;
pub use machine::*;
pub use remediation::*;

/// The group and version of all eleven kinds.
pub const API_VERSION: &str = "infrastructure.cluster.x-k8s.io/v1beta1";
