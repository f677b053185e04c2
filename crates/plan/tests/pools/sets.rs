//! Counting, replacing, preserving, backing off, overshooting and freezing.

use herdsman_api::keys::{annotation, finalizer, label};
use herdsman_api::mcm::Phase;
use herdsman_api::{Object, Time};
use herdsman_plan::Write;
use herdsman_plan::pool::condition::{FROZEN, PROBLEM, REPAIR_SUSPENDED, REPLICA_FAILURE};
use herdsman_plan::pool::replacements;
use herdsman_plan::reason::Cause;
use herdsman_plan::record::Record;
use herdsman_plan::standing::Freeze;
use jiff::SignedDuration;

use crate::world::{World, deployment, recreate, rolling};

fn annotate(world: &mut World, name: &str, key: &str, value: &str) {
    world.edit_machine(name, |machine| machine.metadata.set_annotation(key, Some(value)));
}

fn preserve(world: &mut World, name: &str, hours: i64) {
    let expiry = Time::from(world.now + SignedDuration::from_hours(hours));
    world.edit_machine(name, |machine| machine.status.current_status.preserve_expiry_time = Some(expiry));
}

/// Lets every machine that has not joined fail and go. Returns how long the set then waits.
fn fail_a_round(world: &mut World) -> i64 {
    world.settle();
    world.pass(60);
    let failed = world.names_in(Phase::New);
    failed.iter().for_each(|name| world.set_phase(name, Phase::Failed));
    world.settle();
    failed.iter().for_each(|name| drop(world.machines.remove(name)));
    world.settle();
    world.plan(world.only_set().name()).wake_at.map_or(0, |time| time.duration_since(world.now).as_secs())
}

#[test]
fn machines_are_born_complete_and_in_bounded_batches() {
    let mut world = World::with_pool(0, rolling(1, 0));
    world.edit_pool(|pool| pool.metadata.set_annotation(annotation::EFFECTIVE_CREATION_TIMEOUT, Some("50m")));
    world.scale(450);
    world.events.clear();
    world.settle();
    assert_eq!(world.machines.len(), 450);
    assert_eq!(world.events, ["ScalingMachineSet", "SuccessfulCreate", "SuccessfulCreate", "SuccessfulCreate"]);
    let machine = world.machines.values().next().unwrap();
    assert_eq!(machine.metadata.finalizers, [finalizer::MANAGER]);
    assert_eq!(machine.metadata.annotation(annotation::PRIORITY), Some("3"));
    assert_eq!((machine.spec.creation_timeout.as_deref(), machine.metadata.generation), (Some("50m"), 1));
}

#[test]
fn victims_go_by_priority_then_never_joined_then_unhealthy_then_age_and_preserved_last() {
    let mut world = World::with_pool(6, rolling(1, 0));
    let names = world.names();
    preserve(&mut world, &names[0], 1);
    annotate(&mut world, &names[0], annotation::PRIORITY, "1");
    annotate(&mut world, &names[1], annotation::PRIORITY, "garbage");
    world.set_phase(&names[3], Phase::Unknown);
    world.set_phase(&names[4], Phase::Pending);
    annotate(&mut world, &names[5], annotation::PRIORITY, "2");
    for (gone, expected) in [5, 4, 3, 1, 2, 0].into_iter().enumerate() {
        world.scale(5 - gone as i32);
        world.settle();
        assert_eq!(world.deleting(), [names[expected].clone()]);
        world.machines.remove(&names[expected]);
    }
}

#[test]
fn a_machine_that_stops_matching_is_released_and_one_that_matches_is_adopted() {
    let mut world = World::with_pool(2, rolling(1, 0));
    let name = &world.names()[0];
    world.edit_machine(name, |machine| machine.metadata.set_label(label::POOL, Some("debugging")));
    world.converge();
    assert!(world.machines[name].metadata.owner_references.is_empty());
    assert_eq!(world.machines.len(), 3);
    world.edit_machine(name, |machine| machine.metadata.set_label(label::POOL, Some("pool")));
    world.converge();
    world.assert_complete();
}

#[test]
fn superseded_and_preserved_machines_keep_their_slots() {
    let mut world = World::with_pool(4, rolling(1, 0));
    let names = world.names();
    let uid = world.machines[&names[0]].metadata.uid.clone();
    annotate(&mut world, &names[0], annotation::SUPERSEDED, &uid);
    annotate(&mut world, &names[1], annotation::PRESERVE, "when-failed");
    preserve(&mut world, &names[2], 2);
    names.iter().for_each(|name| world.set_phase(name, Phase::Failed));
    world.settle();
    assert_eq!((world.deleting(), world.launches.len()), (vec![names[3].clone()], 1));
    assert_eq!(world.pool().status.preserved_failed_replicas, 1);
    assert!(world.pool().status.failed_machines.iter().all(|entry| entry.name != names[2]));
    world.pass(7200);
    world.settle();
    assert_eq!(world.deleting(), names[2..]);
}

#[test]
fn failed_machines_are_preserved_up_to_the_limit_unless_they_decline() {
    let mut world = World::with_pool(4, rolling(1, 0));
    world.edit_pool(|pool| pool.spec.auto_preserve_failed_machine_max = 2);
    world.settle();
    let names = world.names();
    annotate(&mut world, &names[3], annotation::PRESERVE, "false");
    names.iter().for_each(|name| world.set_phase(name, Phase::Failed));
    world.settle();
    assert_eq!(world.deleting(), [names[0].clone(), names[3].clone()]);
    assert_eq!(world.only_set().status.auto_preserve_failed_machine_count, 2);
    world.edit_pool(|pool| pool.spec.auto_preserve_failed_machine_max = 1);
    world.converge();
    assert_eq!(world.names_in(Phase::Failed), [names[2].clone()]);
}

#[test]
fn a_failing_set_waits_ever_longer_and_remembers_why() {
    let mut world = World::with_pool(0, rolling(1, 0));
    world.scale(2);
    let mut waits = Vec::new();
    for _ in 0..9 {
        let wait = fail_a_round(&mut world);
        assert_eq!(world.machines.is_empty(), wait > 0);
        assert_eq!(world.reason(PROBLEM), (wait > 0).then_some("PoolBackingOff"));
        world.pass(wait);
        waits.push(wait);
    }
    assert_eq!(waits, [0, 30, 60, 120, 240, 480, 960, 960, 960]);
    let history = replacements(&world.pool().metadata);
    assert_eq!(history.len(), 5);
    assert!(history.iter().all(|r| r.cause == Some(Cause::CreationTimedOut) && r.description == "now Failed"));

    world.converge();
    world.assert_complete();
    world.scale(3);
    assert_eq!(fail_a_round(&mut world), 0, "a join ends the streak");
    assert_eq!(fail_a_round(&mut world), 30);
    world.class.as_mut().unwrap().metadata.generation += 1;
    world.settle();
    assert_eq!(world.machines.len(), 3, "a changed class ends the wait");
}

#[test]
fn a_failure_is_written_down_before_its_machine_is_deleted() {
    let mut world = World::with_pool(1, rolling(1, 0));
    world.set_phase(&world.names()[0], Phase::Failed);
    let set = world.only_set().name().to_owned();
    world.step(&set);
    assert_eq!((replacements(&world.only_set().metadata).len(), world.deleting().len()), (1, 0));
    world.step(&set);
    assert_eq!(world.deleting().len(), 1);
}

#[test]
fn strangers_freeze_a_set_until_they_are_gone_or_it_is_unfrozen() {
    for pardon in [false, true] {
        let mut world = World::with_pool(2, recreate());
        let first = world.names().remove(0);
        for name in ["extra-1", "extra-2", "extra-3"] {
            let mut stranger = world.machines[&first].clone();
            (stranger.metadata.name, stranger.status) = (name.into(), Default::default());
            stranger.spec.provider_id.clear();
            world.apply(Write::Create(stranger.into()));
        }
        world.settle();
        world.apply(Write::Delete(world.machines[&first].clone().into()));
        world.settle();
        assert_eq!((world.reason(FROZEN), world.machines.len()), (Some("OverShootingReplicaCount"), 5));
        assert_eq!(world.pool().metadata.label(label::FREEZE), Some("True"));
        if pardon {
            world.edit_pool(|pool| pool.metadata.set_annotation(annotation::UNFREEZE, Some("")));
            world.settle();
            assert_eq!((world.reason(FROZEN), world.machines.len()), (None, 6));
            assert_eq!(world.pool().metadata.annotation(annotation::UNFREEZE), None);
        }
        world.converge();
        world.assert_complete();
        assert!(world.events.contains(&"FrozeMachineSet") && world.events.contains(&"UnfrozeMachineSet"));
    }
}

#[test]
fn slow_drains_after_a_large_scale_down_freeze_nothing() {
    let mut world = World::with_pool(30, rolling(1, 0));
    world.scale(2);
    world.settle();
    assert_eq!((world.deleting().len(), world.reason(FROZEN)), (28, None));
}

#[test]
fn a_frozen_controller_only_reports_and_passes_on_forced_deletions() {
    let mut world = World::with_pool(3, rolling(1, 1));
    let names = world.names();
    world.set_phase(&names[0], Phase::Failed);
    world.roll_to("v2");
    world.scale(1);
    world.standing.freeze = Some(Freeze::Control);
    assert!(world.planned().iter().all(|name| world.plan(name).actions.is_empty()));
    world.standing.freeze = Some(Freeze::Target);
    let before = (world.machines.clone(), world.nodes.clone(), world.only_set().spec.clone());
    world.settle();
    assert_eq!((world.machines.clone(), world.nodes.clone(), world.only_set().spec.clone()), before);
    assert_eq!((world.reason(PROBLEM), world.reason(FROZEN)), (Some("Frozen"), None));

    world.edit_machine(&names[1], |machine| machine.metadata.set_label(label::FORCE_DELETION, Some("True")));
    world.apply(Write::Delete(world.pool().clone().into()));
    world.settle();
    assert_eq!(world.deleting(), [names[1].clone()]);
    world.standing.freeze = None;
    world.converge();
    assert!(world.planned().is_empty() && world.machines.is_empty());
}

#[test]
fn refused_creations_are_reported_and_probed_one_at_a_time() {
    let mut world = World::with_pool(0, rolling(1, 0));
    world.refusal = Some("exceeded quota");
    world.scale(50);
    world.settle();
    assert_eq!((world.reason(REPLICA_FAILURE), world.reason(PROBLEM)), (Some("FailedCreate"), Some("WriteRefused")));
    assert_eq!(world.plan(world.only_set().name()).actions.len(), 1);
    world.refusal = None;
    world.converge();
    world.assert_complete();
}

#[test]
fn the_pool_names_the_most_telling_cause_and_bounds_its_list_of_failures() {
    let mut world = World::with_pool(80, rolling(1, 0));
    let names = world.names();
    for (index, name) in names.iter().enumerate() {
        let cause = [Cause::VmImpaired, Cause::RepairSuspended][usize::from(index >= 78)];
        world.edit_machine(name, |machine| {
            machine.status.last_known_state = Record { cause: Some(cause), ..Record::default() }.encode();
            machine.status.last_operation.state = herdsman_api::mcm::OperationState::Failed;
            machine.status.last_operation.description = format!("{}: zone a is dark", cause.summary());
        });
    }
    world.settle();
    let expected = format!("Repair is suspended: 2 machines, such as {}: zone a is dark", names[78]);
    assert_eq!(world.condition(PROBLEM).unwrap().message, expected);
    assert_eq!(world.condition(REPAIR_SUSPENDED).unwrap().message, expected);
    let failed = &world.pool().status.failed_machines;
    assert!(failed.iter().map(|entry| &entry.name).eq(&names[..50]));
    assert!(world.only_set().status.conditions.iter().all(|held| held.last_update_time.is_none()));
}

#[test]
fn a_missing_or_broken_class_is_named_until_it_is_mended() {
    let mut world = World::empty();
    let mut class = world.class.take().unwrap();
    world.apply(Write::Create(deployment(2, rolling(1, 0)).into()));
    world.settle();
    assert_eq!((world.reason(PROBLEM), world.machines.len()), (Some("ClassMissing"), 0));
    class.metadata.set_annotation(annotation::PROBLEM, Some("SecretMissing: secretRef names keys"));
    world.class = Some(class);
    world.settle();
    assert_eq!(world.reason(PROBLEM), Some("SecretMissing"));
    world.class = Some(Default::default());
    world.converge();
    world.assert_complete();
}
