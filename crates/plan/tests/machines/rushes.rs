//! What waits while writes queue for the API server, and for how long.

use herdsman_api::keys::{finalizer, node_condition};
use herdsman_api::mcm::Phase;
use herdsman_plan::fault::Fault;
use herdsman_plan::reason::Cause;
use jiff::Timestamp;

use crate::draining::blocked;
use crate::world::{M, OLD, SECOND, World};

fn rushed(mut world: World) -> World {
    world.given.rush_ends = Some(Timestamp::MAX);
    world
}

fn is_told(world: &World) -> bool {
    world.nodes[M].condition(node_condition::TERMINATING).is_some()
}

#[test]
fn pending_is_told_when_the_rush_ends_and_after_ten_seconds_at_the_latest() {
    for (rush, wait) in [(3, 3), (60, 10)] {
        let mut world = World::empty();
        world.given.rush_ends = Some(world.now + SECOND * rush);
        world.create(OLD, M);
        world.expect_after(SECOND * wait, |world| world.state() == (Phase::Pending, Some(Cause::AwaitingNode)));
    }
}

#[test]
fn joining_and_trouble_are_told_at_once() {
    let mut world = rushed(World::empty());
    world.create(OLD, M);
    world.pass(SECOND);
    world.set_ready(M, true);
    world.pass(SECOND);
    assert_eq!(world.state(), (Phase::Running, None));

    world.given.cloud_fault = Some(Fault::Credentials);
    world.delete(OLD, M);
    world.pass(SECOND);
    assert_eq!(world.state(), (Phase::Terminating, Some(Cause::CredentialsRefused)));
}

#[test]
fn an_empty_node_goes_with_two_writes_fewer() {
    let writes = [World::running(&[M]), rushed(World::running(&[M]))].map(|mut world| {
        world.delete(OLD, M);
        let writes = world.pass(SECOND);
        assert!(world.is_released() && world.nodes.is_empty() && world.harm.is_empty());
        writes
    });
    assert_eq!(writes, [5, 3]);
}

#[test]
fn a_node_with_pods_and_its_machine_say_why_they_leave() {
    let mut world = rushed(blocked(1));
    world.pass(SECOND);
    assert!(is_told(&world));
    assert_eq!(world.state(), (Phase::Terminating, Some(Cause::EvictionBlocked)));
}

#[test]
fn a_node_that_lingers_or_gets_its_finalizer_back_is_told() {
    let cordoned = || {
        let mut world = rushed(World::running(&[M]));
        world.delete(OLD, M);
        world.run(OLD);
        assert!(world.nodes[M].spec.unschedulable && !is_told(&world));
        world
    };
    let mut world = cordoned();
    world.skip(SECOND * 10);
    world.run(OLD);
    assert!(is_told(&world) && world.machine().phase() == Phase::Terminating);

    let mut world = cordoned();
    world.edit_node(|node| node.metadata.set_finalizer(finalizer::NODE, true));
    world.run(OLD);
    assert!(is_told(&world));
}
