//! The caches, and the ways through them.

use herdsman_api::core::{Node, PodDisruptionBudget, Secret, VolumeAttachment};
use herdsman_api::mcm::{Machine, MachineClass, MachineDeployment, MachineSet};
use herdsman_api::{Meta, Object};

use crate::store::Store;

pub struct World {
    pub deployments: Store<MachineDeployment>,
    pub sets: Store<MachineSet>,
    pub machines: Store<Machine>,
    pub classes: Store<MachineClass>,
    pub secrets: Store<Secret>,
    pub nodes: Store<Node>,
    pub budgets: Store<PodDisruptionBudget>,
    pub attachments: Store<VolumeAttachment>,
}

/// Positions of indexes. A kind that has the same index has it in the same place.
const BY_OWNER: usize = 0;
const BY_CLASS: usize = 1;
const BY_NODE: usize = 2;
const BY_VM: usize = 3;
const NODE_BY_VM: usize = 0;
const BY_NAMESPACE: usize = 0;
const ATTACHMENT_BY_NODE: usize = 0;
const BY_VOLUME: usize = 1;

/// The UID under which objects without a controller are indexed.
pub const NOBODY: &str = "";

fn owner<T: Object>(object: &T) -> Option<&str> {
    Some(object.meta().controller().map_or(NOBODY, |owner| &owner.uid))
}

impl Default for World {
    fn default() -> Self {
        Self {
            deployments: Store::by_name(&[]),
            sets: Store::by_name(&[owner]),
            machines: Store::by_name(&[
                owner,
                |machine: &Machine| Some(&machine.spec.class.name),
                Machine::node_name,
                Machine::vm_id,
            ]),
            classes: Store::by_name(&[]),
            secrets: Store::by_name(&[]),
            nodes: Store::by_name(&[Node::vm_id]),
            budgets: Store::by_uid(&[|budget: &PodDisruptionBudget| Some(&budget.metadata.namespace)]),
            attachments: Store::by_name(&[
                |attachment: &VolumeAttachment| Some(&attachment.spec.node_name),
                |attachment: &VolumeAttachment| Some(&attachment.spec.source.persistent_volume_name),
            ]),
        }
    }
}

impl World {
    pub fn sets_of(&self, owner_uid: &str) -> impl Iterator<Item = &MachineSet> + use<'_> {
        self.sets.find(BY_OWNER, owner_uid)
    }

    pub fn machines_of(&self, owner_uid: &str) -> impl Iterator<Item = &Machine> + use<'_> {
        self.machines.find(BY_OWNER, owner_uid)
    }

    pub fn machines_of_class(&self, class: &str) -> impl Iterator<Item = &Machine> + use<'_> {
        self.machines.find(BY_CLASS, class)
    }

    pub fn machines_of_vm(&self, vm_id: &str) -> impl Iterator<Item = &Machine> + use<'_> {
        self.machines.find(BY_VM, vm_id)
    }

    /// The machines whose Node this may be, by its VM or its name.
    pub fn machines_near(&self, node: &Node) -> impl Iterator<Item = &Machine> + use<'_> {
        self.machines_of_vm(node.vm_id().unwrap_or_default()).chain(self.machines.find(BY_NODE, node.name()))
    }

    pub fn node_of_vm(&self, vm_id: &str) -> Option<&Node> {
        self.nodes
            .find(NODE_BY_VM, vm_id)
            .max_by_key(|node| (node.is_ready(), node.metadata.creation_timestamp, node.name()))
    }

    /// The Nodes that may be a machine's: the one of its VM, and the one with its node name.
    pub fn nodes_near(&self, machine: &Machine) -> (Option<&Node>, Option<&Node>) {
        let by_name = machine.node_name().and_then(|name| self.nodes.get(name));
        (machine.vm_id().and_then(|vm_id| self.node_of_vm(vm_id)), by_name.map(|node| &**node))
    }

    pub fn budgets_in(&self, namespace: &str) -> impl Iterator<Item = &PodDisruptionBudget> + use<'_> {
        self.budgets.find(BY_NAMESPACE, namespace)
    }

    pub fn attachments_to(&self, node: &str) -> impl Iterator<Item = &VolumeAttachment> + use<'_> {
        self.attachments.find(ATTACHMENT_BY_NODE, node)
    }

    pub fn attachments_of(&self, volume: &str) -> impl Iterator<Item = &VolumeAttachment> + use<'_> {
        self.attachments.find(BY_VOLUME, volume)
    }

    pub fn class(&self, name: &str) -> Option<&MachineClass> {
        self.classes.get(name).map(|class| &**class)
    }
}

/// The object in `store` that controls another.
pub fn controller<'a, T: Object>(store: &'a Store<T>, of: &Meta) -> Option<&'a T> {
    let owner = of.controller()?;
    store.get(&owner.name).map(|found| &**found).filter(|found| found.meta().uid == owner.uid)
}
