//! Nodes that no Machine stands for.

use herdsman_api::core::Node;
use herdsman_api::keys::{annotation, finalizer};
use jiff::{SignedDuration, Timestamp};

use crate::standing::{Standing, after};
use crate::vm::VmState;
use crate::{Plan, Write};

/// A Node without a Machine.
#[derive(Clone, Copy, Debug)]
pub struct StrayNode<'a> {
    /// The Node.
    pub node: &'a Node,
    /// The state and the owner of its VM, if the cloud has shown it.
    pub vm: Option<(VmState, Option<&'a str>)>,
    /// Whether every cloud has been listed, so that another controller's VM would be known.
    pub listed: bool,
    /// How long a Node may be without a Machine before it is marked as not managed.
    pub patience: SignedDuration,
}

/// Deletes what our own VMs have left behind, leaves other controllers' Nodes alone, and marks the rest.
pub fn plan_stray_node(stray: &StrayNode, standing: &Standing, now: Timestamp) -> Plan {
    let mut plan = Plan::default();
    let (is_leftover, is_anothers) = match stray.vm {
        Some((state, Some(owner))) if owner == standing.owner => {
            (state.is_gone() && (state.is_off() || stray.node.status.volumes_attached.is_empty()), false)
        }
        Some((state, Some(_))) => (false, !state.is_gone()),
        _ => (false, false),
    };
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
