//! When a machine is given up on, and when it is only reported.

use herdsman_api::keys::annotation;
use herdsman_api::mcm::{Machine, OperationState, Phase};
use herdsman_plan::fault::Fault;
use herdsman_plan::reason::Cause;
use herdsman_plan::standing::Freeze;
use herdsman_plan::vm::{Health, VmState};

use crate::world::{M, MINUTE, OLD, SECOND, World};

type Change = fn(&mut World);

fn dark() -> World {
    let mut world = World::running(&[M]);
    world.set_ready(M, false);
    world
}

fn impair(world: &mut World) {
    world.vms[0].health = Health::Impaired { check: "instance reachability".into(), since: None };
}

#[test]
fn the_creation_timeout_survives_a_restart() {
    let mut world = World::joining();
    world.pass(MINUTE * 5 - SECOND);
    world.restart(OLD);
    world.expect_after(MINUTE * 15, World::has_failed);
    assert_eq!(world.cause(), Some(Cause::CreationTimedOut));
}

#[test]
fn time_in_the_launch_queue_does_not_count() {
    let mut world = World::empty();
    world.given.launch_budget_spent = true;
    world.create(OLD, M);
    world.pass(MINUTE * 30);
    assert_eq!(world.state(), (Phase::New, Some(Cause::Throttled)));
    world.given.launch_budget_spent = false;
    world.expect_after(MINUTE * 20, World::has_failed);
}

#[test]
fn frozen_time_does_not_count_even_across_a_restart() {
    for restarts in [false, true] {
        let mut world = World::joining();
        world.pass(MINUTE * 5 - SECOND);
        world.set_partition(OLD, Some(Freeze::Target));
        world.pass(MINUTE * 60);
        if restarts {
            world.restart(OLD);
        }
        world.pass(MINUTE);
        world.set_partition(OLD, None);
        world.expect_after(MINUTE * 15, World::has_failed);
    }
}

#[test]
fn the_health_timeout_runs_afresh_after_a_restart_or_a_thaw() {
    let thaw: Change = |world| [Some(Freeze::Target), None].into_iter().for_each(|it| world.set_partition(OLD, it));
    for interrupt in [thaw, |world| world.restart(OLD)] {
        let mut world = dark();
        world.pass(MINUTE * 9);
        interrupt(&mut world);
        world.expect_after(MINUTE * 10, World::has_failed);
        assert_eq!(world.cause(), Some(Cause::HealthTimedOut));
    }
}

#[test]
fn an_impairment_takes_two_looks_and_counts_from_the_first() {
    let mut world = World::joining();
    impair(&mut world);
    world.expect_after(SECOND * 29, |world| world.cause() == Some(Cause::VmImpaired));
    assert_eq!(world.machine().status.last_operation.state, OperationState::Failed);
    world.expect_after(SECOND * 165, World::has_failed);
}

#[test]
fn an_impairment_under_a_ready_node_does_not_count() {
    let mut world = World::running(&[M]);
    impair(&mut world);
    world.pass(MINUTE * 60);
    world.set_ready(M, false);
    world.expect_after(MINUTE * 3, World::has_failed);
}

#[test]
fn exempt_machines_are_only_reported() {
    let exemptions: [fn(&mut Machine); 4] = [
        |machine| machine.spec.health_timeout = Some("1h".into()),
        |machine| machine.spec.disable_health_timeout = Some(true),
        |machine| machine.metadata.set_annotation(annotation::PRESERVE, Some("now")),
        |machine| machine.status.current_status.phase = Phase::InPlaceUpdating,
    ];
    let troubles: [(Change, _); 2] =
        [(impair, Cause::VmImpaired), (|world| world.halt(M, VmState::Terminated), Cause::VmGone)];
    for (trouble, cause) in troubles {
        for exemption in exemptions.map(Some).into_iter().chain([None]) {
            let mut world = dark();
            exemption.into_iter().for_each(|exempt| world.edit(exempt));
            trouble(&mut world);
            world.pass(MINUTE * 8);
            assert_eq!(world.has_failed(), exemption.is_none(), "{:?}", world.machine());
            assert!(world.machine().status.last_operation.description.contains(cause.summary()));
        }
    }
}

#[test]
fn a_silent_cloud_delays_a_replacement() {
    for (fault, cause) in [(Fault::Unavailable, Cause::CloudUnavailable), (Fault::Throttled, Cause::Throttled)] {
        let mut world = dark();
        world.given.cloud_fault = Some(fault);
        world.pass(MINUTE * 11);
        assert_eq!(world.state(), (Phase::Unknown, Some(cause)));
    }
}

#[test]
fn restored_machines_are_not_failed_by_an_outage() {
    let mut world = World::running(&[M, "b"]);
    for (name, machine) in world.sites[OLD].machines.clone() {
        world.set_ready(&name, false);
        world.restore(OLD, &machine);
    }
    world.restart(OLD);
    world.pass(MINUTE * 25);
    assert_eq!(world.state(), (Phase::Pending, Some(Cause::RepairSuspended)));
}
