//! The kinds of `infrastructure.cluster.x-k8s.io/v1beta1`. Doc comments here become the CRDs' descriptions.

mod cluster;
mod condition;
mod hardware;
mod host;
pub mod keys;
mod machine;
mod metal;
mod remediation;
mod templates;
pub mod webhooks;

pub use cluster::*;
pub use condition::*;
pub use hardware::*;
pub use host::*;
pub use machine::*;
pub use metal::*;
pub use remediation::*;
pub use templates::*;

/// The group and version of all eleven kinds.
pub const API_VERSION: &str = "infrastructure.cluster.x-k8s.io/v1beta1";

/// The locations that the kinds allow, each with its network zone.
pub const LOCATIONS: [(&str, &str); 6] = [
    ("fsn1", "eu-central"),
    ("hel1", "eu-central"),
    ("nbg1", "eu-central"),
    ("ash", "us-east"),
    ("hil", "us-west"),
    ("sin", "ap-southeast"),
];
