//! Which Node is a machine's own, and what becomes of Nodes and VMs that have no machine.

use herdsman_api::core::Node;
use herdsman_api::keys::{annotation, label};
use herdsman_plan::machine::node_of;
use herdsman_plan::node::{StrayNode, plan_stray_node};
use herdsman_plan::sighting::Sighting;
use herdsman_plan::standing::Freeze;
use herdsman_plan::vm::VmState;
use herdsman_plan::{AnyObject, Write};

use crate::world::{GRACE, M, MINUTE, OLD, SECOND, World};

#[test]
fn a_name_alone_does_not_make_a_node_a_machines_own() {
    let world = World::running(&[M]);
    let vm = &world.vms[0].vm;
    let sighting = Sighting { vm: Some(vm.clone()), ..Sighting::default() };
    for (provider_id, named, registered, is_own) in [
        ("aws:///a/i-0", None, -60, true),
        ("aws:///a/i-9", Some(M), 60, false),
        ("", Some(M), -60, true),
        ("", Some("other"), 60, false),
        ("", None, 60, true),
        ("", None, -60, false),
    ] {
        let mut node = Node::default();
        node.spec.provider_id = provider_id.into();
        node.metadata.set_label(label::MACHINE_NAME, named);
        node.metadata.creation_timestamp = Some((vm.launched_at + SECOND * registered).into());
        assert_eq!(node_of(world.machine(), Some(&sighting), None, Some(&node)).is_some(), is_own, "{node:?}");
    }
}

#[test]
fn only_the_node_of_an_own_ended_vm_is_deleted() {
    let world = World::empty();
    let (standing, node) = (&world.sites[OLD].process.standing, Node::default());
    for (owner, state, expected) in [
        (standing.owner.as_str(), VmState::Terminated, "deleted"),
        (standing.owner.as_str(), VmState::Running, "marked"),
        ("elsewhere", VmState::Running, "left"),
        ("elsewhere", VmState::Terminated, "marked"),
    ] {
        let stray = StrayNode { node: &node, vm: Some((state, Some(owner))), listed: true, patience: MINUTE };
        let outcome = match &plan_stray_node(&stray, standing, world.now).actions[..] {
            [] => "left",
            [Write::Delete(_)] => "deleted",
            [Write::Update(AnyObject::Node(node))] if node.metadata.annotation(annotation::NOT_MANAGED).is_some() => {
                "marked"
            }
            other => panic!("{other:?}"),
        };
        assert_eq!(outcome, expected, "{owner} {state}");
    }
}

#[test]
fn frozen_time_is_no_part_of_an_orphans_grace() {
    let mut world = World::joining();
    world.lose_machine(OLD, M);
    world.list(OLD);
    world.set_partition(OLD, Some(Freeze::Control));
    world.skip(GRACE);
    world.set_partition(OLD, None);
    for is_collected in [false, true] {
        world.list(OLD);
        world.pass(GRACE);
        assert_eq!(world.has_ended_a_vm(), is_collected);
    }
}
