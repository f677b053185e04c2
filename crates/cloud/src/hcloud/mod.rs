//! Hetzner Cloud, for MachineClasses and Cluster API alike.

mod actions;
mod catalog;
mod changes;
mod class;
mod client;
mod errors;
mod ids;
mod lookup;
mod probe;
mod project;
mod provider;
mod replies;
mod request;

pub(crate) use class::{Template, scope};
pub(crate) use client::Login;
pub(crate) use ids::{server_id, volume_id};
pub use project::Project;

/// The provider's name in metrics.
pub(crate) const PROVIDER: &str = "hcloud";
/// One address serves all locations.
pub(crate) const REGION: &str = "global";
