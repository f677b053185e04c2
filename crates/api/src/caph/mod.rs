//! The kinds of `infrastructure.cluster.x-k8s.io/v1beta1`. Doc comments here become the CRDs' descriptions.

mod cluster;
mod condition;
mod hardware;
mod host;
pub mod keys;
mod machine;
mod metal;
mod remediation;

pub use cluster::*;
pub use condition::*;
pub use hardware::*;
pub use host::*;
pub use machine::*;
pub use metal::*;
pub use remediation::*;

/// The group and version of all eleven kinds.
pub const API_VERSION: &str = "infrastructure.cluster.x-k8s.io/v1beta1";
