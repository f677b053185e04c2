//! Rollouts, history, validation and the autoscaler.

use herdsman_api::keys::{annotation, label, taint};
use herdsman_api::mcm::{MachineSet, Phase, RollbackTo};
use herdsman_api::{Object, Time};
use herdsman_plan::Write;
use herdsman_plan::pool::condition::{PROBLEM, PROGRESSING};
use jiff::SignedDuration;
use serde_json::json;

use crate::world::{POOL, World, deployment, in_place, rolling};

fn set_for<'a>(world: &'a World, class: &str) -> &'a MachineSet {
    world.sets.values().find(|set| set.spec.template.spec.class.name == class).unwrap()
}

/// Lowers the replicas and names Machines, in one update as the autoscaler does.
fn autoscale(world: &mut World, replicas: i32, names: &[&String]) {
    let time = Time::from(world.now).to_string();
    world.edit_pool(|pool| {
        let list = pool.metadata.annotations.entry(annotation::TRIGGER_DELETION.into()).or_default();
        list.extend(names.iter().map(|name| format!(",{name}~{time}")));
        pool.metadata.set_annotation(annotation::SCALER_TIME, Some(&time));
        pool.spec.replicas = replicas;
    });
}

#[test]
fn invalid_fields_are_named_and_the_deployment_can_still_be_deleted() {
    let cases = [
        ("/replicas", json!(-1), "spec.replicas"),
        ("/selector", json!({}), "spec.selector"),
        ("/selector/matchLabels", json!({"name": "other"}), "spec.selector.matchLabels: name=other"),
        ("/selector", json!({"matchExpressions": [{"key": "a", "operator": "Is"}]}), "matchExpressions[0]"),
        ("/template/spec/class/name", json!(""), "spec.template.spec.class.name"),
        ("/template/spec", json!({"class": {"kind": "k", "name": "n"}, "drainTimeout": "1d"}), "spec.drainTimeout"),
        ("/strategy", json!({}), "spec.strategy.type"),
        ("/strategy", json!({"type": "RollingUpdate"}), "spec.strategy.rollingUpdate"),
        ("/strategy", rolling("lots", 1), "rollingUpdate.maxSurge"),
        ("/strategy", rolling(1, -1), "rollingUpdate.maxUnavailable"),
        ("/strategy", in_place("auto", 1, 1), "inPlaceUpdate.orchestrationType"),
    ];
    for (pointer, value, field) in cases {
        let mut world = World::with_pool(2, rolling(1, 1));
        let mut spec = serde_json::to_value(&world.pool().spec).unwrap();
        *spec.pointer_mut(pointer).unwrap() = value;
        world.edit_pool(|pool| pool.spec = serde_json::from_value(spec).unwrap());
        world.set_phase(&world.names()[0], Phase::Failed);
        world.converge();
        let problem = world.condition(PROBLEM).unwrap();
        assert!(problem.reason == "InvalidSpec" && problem.message.contains(field), "{problem:?}");
        assert_eq!((world.serving(), &world.launches[..]), (2, &["v1".to_owned()][..]), "its set carries on");
        world.apply(Write::Delete(world.pool().clone().into()));
        world.converge();
        assert!(world.planned().is_empty() && world.machines.is_empty());
    }
}

#[test]
fn percentages_round_surge_up_and_unavailability_down() {
    let mut world = World::with_pool(10, rolling("25%", "25%"));
    world.roll_to("v2");
    world.settle();
    assert_eq!((world.machines.len(), world.serving()), (13, 8));
}

#[test]
fn overlapping_autoscaler_requests_remove_exactly_the_named_machines() {
    let mut world = World::with_pool(5, rolling(1, 0));
    let names = world.names();
    autoscale(&mut world, 4, &[&names[3]]);
    let (set, stale) = (world.only_set().name().to_owned(), world.plan(POOL).actions);
    // The write that marks the Machine meets a conflict.
    world.set_phase(&names[3], Phase::Running);
    assert!(stale.into_iter().map(|write| world.apply(write)).filter(|written| !written).count() > 0);
    world.step(&set);
    world.settle();
    // Within the same second, so the set removes the second Machine before it has been shrunk.
    autoscale(&mut world, 3, &[&names[3], &names[4]]);
    for name in [POOL, &set, &set] {
        world.step(name);
    }
    world.converge();
    assert_eq!((world.names(), world.launches.len()), (names[..3].to_vec(), 0));
    assert_eq!(world.pool().metadata.annotation(annotation::TRIGGER_DELETION), None);
    world.assert_complete();
}

#[test]
fn a_named_machine_goes_even_if_the_scale_down_is_taken_back() {
    let mut world = World::with_pool(3, rolling(1, 0));
    let names = world.names();
    let list = format!("{}, gone, {}~soon,", names[2], names[1]);
    world.edit_pool(|pool| pool.metadata.set_annotation(annotation::TRIGGER_DELETION, Some(&list)));
    world.settle();
    assert_eq!((world.deleting(), world.launches.len()), (vec![names[2].clone()], 1));
    assert_eq!(world.reason(PROGRESSING), Some("NewMachineSetAvailable"));
}

#[test]
fn a_rollout_to_an_image_that_never_joins_stalls_within_its_bounds() {
    let mut world = World::with_pool(10, rolling(1, 0));
    world.edit_pool(|pool| pool.spec.progress_deadline_seconds = Some(600));
    world.roll_to("broken");
    for minute in 0..120 {
        world.settle();
        assert!(world.machines.len() <= 11 && world.serving() == 10);
        assert_eq!(world.reason(PROGRESSING) == Some("ProgressDeadlineExceeded"), minute >= 10);
        world.pass(60);
        world.names_in(Phase::New).iter().for_each(|name| world.set_phase(name, Phase::Failed));
        if minute % 3 == 0 {
            world.deleting().iter().for_each(|name| drop(world.machines.remove(name)));
        }
    }
    assert!((5..15).contains(&world.launches.len()), "{}", world.launches.len());
    world.roll_to("v1");
    world.converge();
    world.assert_complete();
}

#[test]
fn frozen_time_does_not_count_toward_the_progress_deadline() {
    let mut world = World::with_pool(2, rolling(1, 0));
    world.edit_pool(|pool| pool.spec.progress_deadline_seconds = Some(100));
    world.roll_to("v2");
    world.settle();
    let start = world.now;
    world.pass(500);
    world.standing.past_freezes.push((start, world.now));
    assert_eq!(world.plan(POOL).wake_at, Some(start + SignedDuration::from_secs(600)));
}

#[test]
fn scaling_in_mid_rollout_makes_no_old_machine_and_keeps_availability() {
    let mut world = World::with_pool(6, rolling(2, 1));
    world.roll_to("v2");
    world.settle();
    for replicas in [9, 4, 8] {
        let floor = world.serving().min(replicas - 1);
        world.scale(replicas as i32);
        for _ in 0..2 {
            world.round();
            assert!(world.serving() >= floor);
        }
    }
    world.converge();
    assert!(world.launches.iter().all(|class| class == "v2"));
    world.assert_complete();
}

#[test]
fn an_outage_during_a_rollout_empties_nothing() {
    let mut world = World::with_pool(6, rolling(1, 1));
    world.names().iter().for_each(|name| world.set_phase(name, Phase::Unknown));
    world.roll_to("v2");
    world.settle();
    assert_eq!(world.deleting().len(), 1);
}

#[test]
fn a_broken_machine_that_is_last_in_line_costs_no_healthy_one_its_place() {
    let mut world = World::with_pool(3, rolling(1, 1));
    let name = &world.names()[0];
    world.edit_machine(name, |machine| machine.metadata.set_annotation(annotation::PRIORITY, Some("9")));
    world.set_phase(name, Phase::Unknown);
    world.roll_to("v2");
    world.settle();
    assert_eq!(world.serving(), 2);
}

#[test]
fn nothing_is_retired_while_a_set_has_writes_in_flight() {
    let mut world = World::with_pool(3, rolling(0, 1));
    world.roll_to("v2");
    world.in_flight.insert(world.only_set().name().into(), Vec::new());
    world.settle();
    assert_eq!(world.serving(), 3);
    world.in_flight.clear();
    world.settle();
    assert_eq!(world.serving(), 2);
}

#[test]
fn no_old_machine_is_given_up_for_a_class_that_does_not_exist() {
    let mut world = World::with_pool(3, rolling(0, 2));
    world.class = None;
    world.roll_to("typo");
    world.converge();
    assert_eq!((world.serving(), world.reason(PROBLEM)), (3, Some("ClassMissing")));
}

#[test]
fn a_rollout_takes_off_only_its_own_marks_and_spares_preserved_nodes() {
    let mut world = World::with_pool(3, rolling(1, 0));
    let names = world.names();
    world.edit_node(&names[0], |node| node.metadata.set_annotation(annotation::SCALE_DOWN_DISABLED, Some("true")));
    world.roll_to("v2");
    world.settle();
    assert!(world.nodes.values().all(|node| node.has_taint(taint::PREFER_NO_SCHEDULE)));
    assert_eq!(set_for(&world, "v1").metadata.annotation(taint::PREFER_NO_SCHEDULE), Some("True"));
    let marks =
        |world: &World| names.iter().map(|name| world.nodes[name].metadata.annotations.len()).collect::<Vec<_>>();
    assert_eq!(marks(&world), [1, 2, 2]);
    world.edit_node(&names[1], |node| node.metadata.set_annotation(annotation::PRESERVE, Some("now")));
    world.roll_to("v1");
    world.converge();
    assert_eq!(marks(&world), [1, 3, 0]);
    assert!(world.nodes.values().all(|node| node.spec.taints.is_empty()));
}

#[test]
fn a_rollout_gets_past_a_preserved_failure() {
    let mut world = World::with_pool(3, rolling(1, 0));
    let (name, expiry) = (&world.names()[0], world.now + SignedDuration::from_hours(96));
    world.set_phase(name, Phase::Failed);
    world.edit_machine(name, |machine| machine.status.current_status.preserve_expiry_time = Some(expiry.into()));
    world.roll_to("v2");
    world.converge();
    assert!(world.now < expiry);
    world.assert_complete();
}

#[test]
fn a_paused_deployment_scales_but_does_not_roll() {
    let mut world = World::with_pool(2, rolling(1, 0));
    world.edit_pool(|pool| pool.spec.paused = true);
    world.roll_to("v2");
    for replicas in [4, 0, 3] {
        world.scale(replicas);
        world.converge();
        assert_eq!((world.serving(), world.only_set().spec.replicas), (replicas as usize, replicas));
    }
    assert_eq!(world.reason(PROGRESSING), Some("DeploymentPaused"));
    world.edit_pool(|pool| pool.spec.paused = false);
    world.converge();
    assert_eq!(set_for(&world, "v2").status.ready_replicas, 3);
}

#[test]
fn rollback_reuses_a_set_and_history_is_trimmed() {
    let mut world = World::with_pool(2, rolling(1, 0));
    for class in ["v2", "v3"] {
        world.roll_to(class);
        world.converge();
    }
    for (revision, event, class) in [
        (9, "DeploymentRollbackRevisionNotFound", "v3"),
        (3, "DeploymentRollbackTemplateUnchanged", "v3"),
        (0, "DeploymentRollback", "v2"),
    ] {
        world.events.clear();
        world.edit_pool(|pool| pool.spec.rollback_to = Some(RollbackTo { revision }));
        world.converge();
        let spec = &world.pool().spec;
        assert_eq!((world.events[0], spec.template.spec.class.name.as_str(), &spec.rollback_to), (event, class, &None));
    }
    assert_eq!(world.pool().metadata.annotation(annotation::REVISION), Some("4"));
    assert_eq!(set_for(&world, "v2").metadata.annotation(annotation::REVISION_HISTORY), Some("2"));
    world.edit_pool(|pool| pool.spec.revision_history_limit = Some(1));
    world.converge();
    assert_eq!((world.sets.len(), set_for(&world, "v3").spec.replicas), (2, 0));
    world.assert_complete();
}

#[test]
fn settings_and_annotations_flow_to_the_current_set_without_a_rollout() {
    let mut world = World::with_pool(2, rolling(1, 0));
    world.edit_pool(|pool| {
        pool.spec.template.spec.health_timeout = Some("3m".into());
        pool.metadata.annotations.extend(["team", "herdsman/other"].map(|key| (key.into(), "x".into())));
    });
    world.converge();
    assert!(world.launches.is_empty());
    assert!(world.machines.values().all(|m| m.spec.health_timeout.as_deref() == Some("3m") && m.vm_id().is_some()));
    assert_eq!(["team", "herdsman/other"].map(|key| world.only_set().metadata.annotation(key)), [Some("x"), None]);
}

#[test]
fn a_taken_name_raises_the_collision_count() {
    let mut stranger = MachineSet::default();
    stranger.metadata.name = World::with_pool(0, rolling(1, 0)).only_set().name().into();
    let mut world = World::empty();
    world.apply(Write::Create(stranger.into()));
    world.apply(Write::Create(deployment(1, rolling(1, 0)).into()));
    world.converge();
    assert_eq!((world.pool().status.collision_count, world.sets.len()), (Some(1), 2));
}

#[test]
fn an_automatic_in_place_update_keeps_every_vm() {
    let mut world = World::with_pool(5, in_place("Auto", 0, 2));
    let names = world.names();
    world.roll_to("v2");
    world.settle();
    assert_eq!(world.serving(), 3);
    world.converge();
    assert_eq!((world.names(), world.launches.len()), (names, 0));
    world.assert_complete();
}

#[test]
fn a_manual_in_place_update_waits_for_a_person() {
    let mut world = World::with_pool(3, in_place("Manual", 1, 1));
    let names = world.names();
    world.roll_to("v2");
    for (done, name) in names.iter().enumerate() {
        world.converge();
        assert_eq!((world.serving(), set_for(&world, "v2").spec.replicas), (3, done as i32));
        assert_eq!(world.nodes[name].metadata.label(label::CANDIDATE_FOR_UPDATE), Some("true"));
        world.edit_node(name, |node| node.metadata.set_label(label::SELECTED_FOR_UPDATE, Some("true")));
    }
    world.converge();
    assert_eq!((world.names(), world.launches.len()), (names, 0));
    world.assert_complete();
}
