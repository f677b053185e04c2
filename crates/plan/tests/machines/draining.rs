//! When a drain is gentle, and when it is forced.

use herdsman_api::core::{AttachedVolume, ClaimSource, PodDisruptionBudget, PodVolume, VolumeAttachment};
use herdsman_api::keys::label;
use herdsman_plan::machine::{HostedPod, Removal, Volume};
use herdsman_plan::reason::Cause;
use herdsman_plan::vm::VmState;

use crate::world::{M, MINUTE, OLD, SECOND, World};

fn host(world: &mut World, name: &str, has_volume: bool) {
    let mut hosted = HostedPod::default();
    (hosted.pod.metadata.name, hosted.pod.metadata.uid) = (name.into(), name.into());
    if has_volume {
        hosted.pod.spec.volumes.push(PodVolume { persistent_volume_claim: Some(ClaimSource::default()) });
        hosted.volumes.push(Volume { name: name.into(), id: name.into() });
        world.edit_node(|node| node.status.volumes_attached.push(AttachedVolume { name: name.into() }));
        let mut attachment = VolumeAttachment::default();
        (attachment.metadata.name, attachment.spec.node_name) = (name.into(), M.into());
        world.attachments.push(attachment);
    }
    world.pods.push(hosted);
}

/// A machine in deletion whose pod is under a budget that allows nothing, with this many of two pods healthy.
pub fn blocked(healthy: i32) -> World {
    let mut world = World::running(&[M]);
    host(&mut world, "a", false);
    let mut budget = PodDisruptionBudget::default();
    budget.spec.selector = Some(Default::default());
    (budget.status.expected_pods, budget.status.current_healthy) = (2, healthy);
    world.budgets.push(budget);
    world.delete(OLD, M);
    world
}

#[test]
fn retries_end_a_blocked_eviction_and_only_the_drain_timeout_a_hopeless_one() {
    // The restart gives the pod its two minutes of retries again, and leaves the drain timeout as it is.
    for (healthy, cause, minutes) in [(1, Cause::EvictionBlocked, 3), (2, Cause::BudgetMisconfigured, 9)] {
        let mut world = blocked(healthy);
        world.edit(|it| (it.spec.max_evict_retries, it.spec.drain_timeout) = (Some(6), Some("9m".into())));
        world.pass(MINUTE);
        assert_eq!(world.cause(), Some(cause));
        world.restart(OLD);
        world.expect_after(MINUTE * (minutes - 1), World::is_released);
        assert_eq!(world.removals, [("a".into(), Removal::Kill)]);
    }
}

#[test]
fn the_force_label_ends_a_drain_at_once() {
    let mut world = blocked(2);
    world.pass(MINUTE);
    world.edit(|machine| machine.metadata.set_label(label::FORCE_DELETION, Some("True")));
    world.pass(SECOND);
    assert!(world.is_released() && world.pods.is_empty() && world.nodes.is_empty());
}

#[test]
fn pods_with_volumes_go_one_at_a_time() {
    let mut world = World::running(&[M]);
    [("a", true), ("b", true), ("c", false)].into_iter().for_each(|(name, volume)| host(&mut world, name, volume));
    world.delete(OLD, M);
    world.pass(SECOND);
    world.pods.retain(|hosted| !hosted.pod.metadata.is_deleting());
    world.pass(MINUTE);
    assert_eq!(world.removals, [("a".into(), Removal::Evict), ("c".into(), Removal::Evict)]);
    assert_eq!(world.cause(), Some(Cause::VolumeMoving));
    world.edit_node(|node| drop(node.status.volumes_attached.remove(0)));
    world.pass(SECOND);
    assert_eq!(world.removals[2], ("b".into(), Removal::Evict));
}

#[test]
fn a_dead_node_is_released_only_once_its_vm_is_off() {
    let mut world = World::running(&[M]);
    host(&mut world, "a", true);
    world.given.slow_to_stop = true;
    world.set_ready(M, false);
    world.delete(OLD, M);
    world.expect_after(MINUTE * 5, World::has_ended_a_vm);
    world.pass(MINUTE);
    assert_eq!((world.cause(), world.pods.len(), world.attachments.len()), (Some(Cause::AwaitingVmStop), 1, 1));
    world.vms[0].vm.state = VmState::Terminated;
    world.pass(SECOND * 3);
    assert!(world.is_released() && world.pods.is_empty() && world.attachments.is_empty());
}

#[test]
fn a_read_that_does_not_list_the_vm_clears_no_drain() {
    let mut world = World::running(&[M]);
    world.vms[0].listed_from = world.now + MINUTE * 2;
    world.delete(OLD, M);
    world.pass(MINUTE);
    assert!(!world.nodes[M].spec.unschedulable);
    world.pass(MINUTE * 2);
    assert!(world.is_released());
}
