//! What a survey's reads amount to. No I/O happens here.

use std::collections::{HashMap, HashSet};

use herdsman_api::Object;
use herdsman_api::core::Node;
use herdsman_api::keys::label;
use herdsman_api::mcm::{Machine, Phase};
use herdsman_plan::machine::node_of;
use herdsman_plan::orphan::{Bindings, Kept, ReadyNodes, kept_for_good};
use herdsman_plan::pool::cause_of;
use herdsman_plan::reason::Cause;
use herdsman_plan::sighting::Sighting;
use herdsman_plan::vm::Vm;

/// A live VM with the cluster's tags that no Machine stands for.
#[derive(Clone, Debug, PartialEq)]
pub struct Stray {
    /// The VM.
    pub vm: Vm,
    /// Why the controller leaves it running.
    pub kept: Kept,
    /// Its Node.
    pub node: NodeSight,
}

/// What is known of a VM's Node.
#[derive(Clone, Debug, PartialEq)]
pub enum NodeSight {
    /// It has this one.
    Found(Box<Node>),
    /// It surely has none.
    Absent,
    /// The cluster's Nodes may not be in view, for this reason.
    Unknown(String),
}

/// The answer to a read of the Nodes.
pub(super) enum NodeRead {
    /// Through the kubeconfig that Cluster API keeps for this very cluster.
    Own(Vec<Node>),
    /// From the cluster that a person named for this very namespace.
    Named(Vec<Node>),
    /// From a cluster that may be any.
    Guessed(Vec<Node>),
    /// A person has said that there is no target cluster.
    NoCluster,
    Failed(String),
}

impl NodeRead {
    /// The Nodes, if they are surely those of the cluster that these VMs and Machines belong to.
    fn trusted(&self, vms: &[Vm], machines: &[Machine]) -> Result<&[Node], &str> {
        let ids: HashSet<_> = vms.iter().map(|vm| vm.id.as_str()).collect();
        let names: HashSet<_> = machines.iter().map(|machine| (machine.node_name(), Some(machine.name()))).collect();
        // Node names alone repeat from cluster to cluster.
        let is_member = |node: &Node| match node.vm_id() {
            Some(id) => ids.contains(id),
            None => {
                let machine = node.metadata.label(label::MACHINE_NAME);
                names.contains(&(Some(node.name()), machine))
            }
        };
        let some_have_joined = machines.iter().any(|machine| machine.phase() == Phase::Running);
        match self {
            Self::Failed(why) => Err(why),
            Self::Named(nodes) | Self::Guessed(nodes) if nodes.iter().any(is_member) => Ok(nodes),
            Self::Guessed(_) => {
                Err("no Node in view is of these machines; name their cluster with --target-kubeconfig")
            }
            Self::Named(_) if some_have_joined => {
                Err("the cluster of --target-kubeconfig has no Running machine's Node")
            }
            Self::NoCluster if some_have_joined => {
                Err("--target-kubeconfig is none, yet machines have joined a cluster")
            }
            Self::Own(nodes) | Self::Named(nodes) => Ok(nodes),
            Self::NoCluster => Ok(&[]),
        }
    }
}

/// Picks the strays from a cluster's VMs, oldest first. The Machines must have been read after the VMs.
pub(super) fn judge(vms: &[Vm], machines: &[Machine], nodes: &NodeRead, owner: &str) -> Vec<Stray> {
    let (bindings, nodes) = (Bindings::of(machines), nodes.trusted(vms, machines));
    let ready = nodes.ok().map(ReadyNodes::of);
    let all = nodes.unwrap_or_default();
    let by_id: HashMap<_, _> = all.iter().filter_map(|node| Some((node.vm_id()?, node))).collect();
    let by_name: HashMap<_, _> = all.iter().map(|node| (node.name(), node)).collect();
    let suspended = suspended_zones(vms, machines);
    let stray = |vm: &Vm| {
        let waits = if suspended.contains(vm.zone.as_str()) { Kept::RepairSuspended } else { Kept::InGrace };
        let found = node_of_vm(vm, by_id.get(vm.id.as_str()).copied(), by_name.get(vm.node_name.as_str()).copied());
        let node = match (nodes, found) {
            (Err(why), _) => NodeSight::Unknown(why.into()),
            (_, Some(node)) => NodeSight::Found(Box::new(node.clone())),
            (_, None) => NodeSight::Absent,
        };
        Stray { vm: vm.clone(), kept: kept_for_good(vm, owner, ready.as_ref()).unwrap_or(waits), node }
    };
    let mut strays: Vec<_> = vms.iter().filter(|vm| bindings.is_stray(vm)).map(stray).collect();
    strays.sort_by(|a, b| (a.vm.launched_at, &a.vm.id).cmp(&(b.vm.launched_at, &b.vm.id)));
    strays
}

/// The Node that would be a Machine's, if the VM had one.
fn node_of_vm<'a>(vm: &Vm, by_id: Option<&'a Node>, by_name: Option<&'a Node>) -> Option<&'a Node> {
    let mut stand_in = Machine::default();
    (stand_in.metadata.name, stand_in.spec.provider_id) = (vm.name.clone(), vm.provider_id.clone());
    node_of(&stand_in, Some(&Sighting { vm: Some(vm.clone()), ..Sighting::default() }), by_id, by_name)
}

/// The zones in which a Machine says that repair is suspended.
fn suspended_zones<'a>(vms: &'a [Vm], machines: &[Machine]) -> HashSet<&'a str> {
    let held = machines.iter().filter(|machine| cause_of(machine) == Some(Cause::RepairSuspended));
    let held: HashSet<_> = held.filter_map(Machine::vm_id).collect();
    vms.iter().filter(|vm| held.contains(vm.id.as_str())).map(|vm| vm.zone.as_str()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn node(vm_id: &str) -> Node {
        let mut node = Node::default();
        (node.metadata.name, node.spec.provider_id) = ("ip-1".into(), format!("aws:///z/{vm_id}"));
        node
    }

    #[test]
    fn a_stray_is_said_to_have_no_node_only_if_the_clusters_nodes_are_in_view() {
        let vm = |id: &str| Vm { id: id.into(), owner: Some("us".into()), ..Vm::default() };
        let vms = [vm("i-bound"), vm("i-stray")];
        let cases = [
            (NodeRead::Guessed(vec![node("i-bound")]), Phase::Running, Kept::InGrace),
            (NodeRead::Guessed(vec![node("i-foreign")]), Phase::Pending, Kept::NodesUnknown),
            (NodeRead::Named(vec![node("i-foreign")]), Phase::Running, Kept::NodesUnknown),
            (NodeRead::Named(vec![]), Phase::Pending, Kept::InGrace),
            (NodeRead::NoCluster, Phase::Running, Kept::NodesUnknown),
            (NodeRead::NoCluster, Phase::Available, Kept::InGrace),
            (NodeRead::Failed("forbidden".into()), Phase::Pending, Kept::NodesUnknown),
        ];
        for (index, (nodes, phase, kept)) in cases.into_iter().enumerate() {
            let mut machine = Machine::default();
            (machine.spec.provider_id, machine.status.current_status.phase) = ("aws:///r/i-bound".into(), phase);
            let [stray] = &judge(&vms, &[machine], &nodes, "us")[..] else { panic!("case {index}") };
            assert_eq!((stray.kept, stray.node == NodeSight::Absent), (kept, kept == Kept::InGrace), "case {index}");
        }
    }
}
