//! Nodes that no Machine stands for.

use herdsman_api::core::Node;
use herdsman_api::keys::{annotation, finalizer};
use jiff::{SignedDuration, Timestamp};

use crate::standing::{Standing, after};
use crate::vm::Vm;
use crate::{Plan, Write};

/// A Node without a Machine.
#[derive(Clone, Copy, Debug)]
pub struct StrayNode<'a> {
    /// The Node.
    pub node: &'a Node,
    /// Its VM, if the cloud has shown it.
    pub vm: Option<&'a Vm>,
    /// Whether every cloud has been listed, so that another controller's VM would be known.
    pub listed: bool,
    /// How long a Node may be without a Machine before it is marked as not managed.
    pub patience: SignedDuration,
}

/// Deletes what our own VMs have left behind, leaves other controllers' Nodes alone, and marks the rest.
pub fn plan_stray_node(stray: &StrayNode, standing: &Standing, now: Timestamp) -> Plan {
    let mut plan = Plan::default();
    let owner = stray.vm.and_then(|vm| vm.owner.as_ref());
    let is_leftover = owner == Some(&standing.owner)
        && stray.vm.is_some_and(|vm| {
            vm.state.is_gone() && (vm.state.is_off() || stray.node.status.volumes_attached.is_empty())
        });
    let is_anothers =
        owner.is_some_and(|owner| *owner != standing.owner) && stray.vm.is_some_and(|vm| !vm.state.is_gone());
    if standing.freeze.is_some() || is_anothers || !(stray.listed || is_leftover) {
        return plan;
    }
    let mut node = stray.node.clone();
    let due = after(node.metadata.created(), stray.patience);
    if is_leftover || node.metadata.is_deleting() {
        node.metadata.set_finalizer(finalizer::NODE, false);
    } else if now >= due {
        node.metadata.set_finalizer(finalizer::NODE, false);
        node.metadata.set_annotation(annotation::NOT_MANAGED, Some("1"));
    } else {
        plan.wake_by(due);
    }
    if node != *stray.node {
        plan.act(Write::Update(node.into()));
    } else if is_leftover && !node.metadata.is_deleting() {
        plan.act(Write::Delete(node.into()));
    }
    plan
}
