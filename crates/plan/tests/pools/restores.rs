//! Pools that come from elsewhere: a backup, the original controller, or an orphaning deletion.

use herdsman_api::keys::{annotation, label};
use herdsman_api::mcm::{Machine, MachineSet, Phase};
use herdsman_api::{Meta, Object};
use herdsman_plan::pool::condition::PROBLEM;
use herdsman_plan::{AnyObject, Write};
use serde_json::Value;

use crate::world::{POOL, World, deployment, in_place, recreate, rolling};

const GO_SET: &str = "pool-7bc9f";

/// A pool of five as the original names it and Gardener restores it: the deployment, its set and its Machines.
fn backup(strategy: Value, paused: bool) -> [Vec<AnyObject>; 3] {
    let mut pool = deployment(5, strategy);
    pool.spec.paused = paused;
    pool.metadata.set_annotation(annotation::REVISION, Some("4"));
    let mut set = MachineSet { metadata: pool.metadata.clone(), ..MachineSet::default() };
    (set.metadata.name, set.spec.replicas, set.spec.template) = (GO_SET.into(), 5, pool.spec.template.clone());
    let labels = &mut set.spec.template.metadata.labels;
    labels.insert(label::TEMPLATE_HASH.into(), "3678591234".into());
    (set.metadata.labels, set.spec.selector.match_labels) = (labels.clone(), labels.clone());
    let machine = |index| {
        let metadata = Meta { name: format!("back-{index}"), labels: set.metadata.labels.clone(), ..Meta::default() };
        let mut machine = Machine { metadata, spec: set.spec.template.spec.clone(), ..Machine::default() };
        machine.metadata.set_finalizer(herdsman_api::keys::finalizer::MANAGER, true);
        machine.spec.provider_id = format!("vm/back-{index}");
        machine.into()
    };
    let machines = (0..5).map(machine).collect();
    [vec![pool.into()], vec![set.into()], machines]
}

/// Restores the three kinds in an order, with `rounds` seconds of work after each object.
fn restore(strategy: Value, paused: bool, order: [usize; 3], rounds: usize) -> World {
    let (mut world, kinds) = (World::empty(), backup(strategy, paused));
    for object in order.iter().flat_map(|&kind| kinds[kind].clone()) {
        assert!(world.apply(Write::Create(object)));
        (0..rounds).for_each(|_| _ = world.round());
    }
    world.converge();
    world
}

#[test]
fn every_restored_vm_survives_in_its_pool_whatever_the_order() {
    let orders = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
    for strategy in [rolling(1, 0), rolling(0, 2), recreate(), in_place("Auto", 1, 1), in_place("Manual", 0, 1)] {
        for (order, rounds) in orders.into_iter().flat_map(|order| [0, 1, 4].map(|rounds| (order, rounds))) {
            for paused in [false, true] {
                let mut world = restore(strategy.clone(), paused, order, rounds);
                let case = format!("{strategy} {order:?} {rounds} paused={paused}");
                assert!(!paused || world.launches.is_empty(), "{case}");
                world.edit_pool(|pool| pool.spec.paused = false);
                world.converge();
                assert_eq!(world.names(), ["back-0", "back-1", "back-2", "back-3", "back-4"], "{case}");
                assert_eq!(world.only_set().name(), GO_SET, "{case}");
                world.assert_complete();
            }
        }
    }
}

#[test]
fn a_paused_restore_waits_for_as_long_as_it_takes_and_says_so() {
    let (mut world, [pool, set, machines]) = (World::empty(), backup(rolling(1, 0), true));
    for object in pool.into_iter().chain(set).chain(machines.into_iter().take(2)) {
        world.apply(Write::Create(object));
    }
    world.converge();
    world.pass(86_400);
    world.converge();
    assert!(world.launches.is_empty());
    assert_eq!(world.reason(PROBLEM), Some("RestorePaused"));
    assert!(world.condition(PROBLEM).unwrap().message.contains("2 of 5"));

    world.edit_pool(|pool| pool.spec.paused = false);
    world.converge();
    assert_eq!(world.launches.len(), 3);
    world.assert_complete();
}

#[test]
fn a_respelled_or_defaulted_template_replaces_and_rewrites_no_machine() {
    let mut world = World::with_pool(3, rolling(1, 0));
    world.edit_pool(|pool| pool.spec.template.spec.drain_timeout = Some("90m".into()));
    world.converge();
    let before = world.machines.clone();
    world.edit_pool(|pool| {
        let mut template = serde_json::to_value(&pool.spec.template).unwrap();
        template["metadata"]["creationTimestamp"] = Value::Null;
        template["spec"]["defaultedByALaterSchema"] = true.into();
        template["spec"]["drainTimeout"] = "1h30m0s".into();
        pool.spec.template = serde_json::from_value(template).unwrap();
    });
    world.converge();
    assert_eq!(world.machines, before);
    world.only_set();
    world.assert_complete();
}

#[test]
fn an_adopted_set_without_a_hash_gets_one_and_keeps_its_machines() {
    let mut world = World::empty();
    let pool = deployment(3, rolling(1, 0));
    let mut set = MachineSet::default();
    (set.metadata.name, set.metadata.labels) = ("plain".into(), pool.spec.template.metadata.labels.clone());
    (set.spec.replicas, set.spec.selector, set.spec.template) =
        (3, pool.spec.selector.clone(), pool.spec.template.clone());
    world.apply(Write::Create(set.into()));
    world.converge();
    let names = world.names_in(Phase::Running);
    world.apply(Write::Create(pool.into()));
    world.converge();
    let hash = &world.only_set().spec.selector.match_labels[label::TEMPLATE_HASH];
    assert!(world.machines.values().all(|machine| machine.metadata.label(label::TEMPLATE_HASH) == Some(hash)));
    assert_eq!(world.names(), names);
    world.assert_complete();
}

#[test]
fn an_orphaning_deletion_spares_the_machines_and_cleans_their_nodes() {
    let mut world = World::with_pool(3, rolling(1, 0));
    world.roll_to("v2");
    world.settle();
    assert!(world.nodes.values().all(|node| !node.spec.taints.is_empty()));
    world.edit_pool(|pool| pool.metadata.finalizers.push("orphan".into()));
    world.apply(Write::Delete(world.pool().clone().into()));
    world.settle();
    assert_eq!(world.deployments[POOL].metadata.finalizers, ["orphan"]);
    assert!(world.nodes.values().all(|node| node.spec.taints.is_empty() && node.metadata.annotations.is_empty()));

    for name in world.sets.keys().cloned().collect::<Vec<_>>() {
        assert!(!world.sets[&name].metadata.is_deleting());
        world.edit(world.sets[&name].clone(), |set| set.metadata.finalizers.push("orphan".into()));
        world.apply(Write::Delete(world.sets[&name].clone().into()));
    }
    world.settle();
    assert!(world.sets.values().all(|set| set.metadata.finalizers == ["orphan"]));
    assert!(world.deleting().is_empty());
}
