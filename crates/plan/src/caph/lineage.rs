//! The objects above a machine, and what is asked of them.

use herdsman_api::caph::HetznerCluster;
use herdsman_api::caph::keys::annotation;
use herdsman_api::{Meta, capi};

use super::Write;
use crate::reason::{Cause, Reason};

/// The objects above a machine. Cluster API's own can be gone while a deletion is still to be finished.
#[derive(Clone, Copy, Debug)]
pub struct Lineage<'a> {
    /// The Machine that owns it.
    pub machine: Option<&'a capi::Machine>,
    /// That Machine's Cluster.
    pub cluster: Option<&'a capi::Cluster>,
    /// That Cluster's HetznerCluster.
    pub site: &'a HetznerCluster,
}

/// Whether all work on an object of a Cluster is stopped.
pub fn is_paused(object: &Meta, cluster: Option<&capi::Cluster>) -> bool {
    object.annotations.contains_key(annotation::PAUSED) || cluster.is_some_and(|cluster| cluster.spec.paused)
}

/// The write that asks a Machine's health check to have it replaced, unless that is asked or under way.
pub fn ask_for_replacement(machine: &capi::Machine) -> Option<Write> {
    if machine.metadata.is_deleting() || machine.metadata.annotations.contains_key(annotation::REMEDIATE) {
        return None;
    }
    let mut machine = machine.clone();
    machine.metadata.set_annotation(annotation::REMEDIATE, Some(""));
    Some(Write::Update(machine.into()))
}

/// Why nothing is made or changed for a member of a HetznerCluster that is superseded.
pub(super) fn cluster_superseded() -> Reason {
    Reason::new(Cause::Superseded, "another HetznerCluster stands for its cluster now")
}
