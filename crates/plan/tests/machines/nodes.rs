//! What is kept on a Node: its template, virtual capacity, preservation and in-place updates.

use herdsman_api::core::Taint;
use herdsman_api::keys::{annotation, label, node_condition, taint};
use herdsman_api::mcm::Phase;
use herdsman_api::{IntOrString, Quantity};

use crate::world::{M, MINUTE, SECOND, World};

#[test]
fn only_what_was_applied_is_taken_off_again() {
    let mut world = World::running(&[M]);
    let two = Quantity(IntOrString::Int(2));
    world.edit_node(|node| {
        node.metadata.set_label("theirs", Some("1"));
        node.set_taint(Taint::new("theirs", "", "NoSchedule"));
        node.status.capacity.insert("theirs".into(), two.clone());
    });
    world.edit(|machine| {
        machine.spec.node_template.metadata.labels.insert("ours".into(), "1".into());
        machine.spec.node_template.spec.taints.push(Taint::new("ours", "", "NoSchedule"));
    });
    world.given.virtual_capacity.insert("ours".into(), two);
    let has = |world: &World, key| {
        let node = &world.nodes[M];
        [node.metadata.label(key).is_some(), node.has_taint(key), node.status.capacity.contains_key(key)]
    };
    world.pass(SECOND);
    assert_eq!(has(&world, "ours"), [true; 3]);
    world.edit(|machine| machine.spec.node_template = Default::default());
    world.given.virtual_capacity.clear();
    world.pass(SECOND);
    assert_eq!((has(&world, "ours"), has(&world, "theirs")), ([false; 3], [true; 3]));
    assert_eq!(world.nodes[M].metadata.annotation(annotation::LAST_APPLIED_CAPACITY), None);
}

#[test]
fn preservation_follows_the_wish_and_the_phase() {
    // The wish, and whether the machine is kept while Running, once Failed, and after it has recovered.
    for (wish, kept) in [("now", [true; 3]), ("when-failed", [false, true, false]), ("false", [false; 3])] {
        let mut world = World::running(&[M]);
        world.edit_node(|node| node.metadata.set_annotation(annotation::PRESERVE, Some(wish)));
        for (ready, kept) in [true, false, true].into_iter().zip(kept) {
            world.set_ready(M, ready);
            world.pass(MINUTE * 11);
            let node = &world.nodes[M];
            assert_eq!(world.machine().is_preserved(), kept, "{wish}");
            assert_eq!(node.metadata.annotation(annotation::SCALE_DOWN_DISABLED).is_some(), kept, "{wish}");
            assert_eq!(node.has_taint(taint::PRESERVED), kept && !ready, "{wish}");
        }
    }
}

#[test]
fn preservation_expires_with_its_wish() {
    let mut world = World::running(&[M]);
    world.edit(|machine| {
        machine.metadata.set_annotation(annotation::PRESERVE, Some("now"));
        machine.spec.machine_preserve_timeout = Some("5m".into());
    });
    world.expect_after(MINUTE * 5, |world| !world.machine().is_preserved());
    assert_eq!(world.machine().metadata.annotation(annotation::PRESERVE), None);
}

#[test]
fn an_in_place_update_goes_through_its_stages() {
    let mut world = World::running(&[M]);
    for (key, value, stage, phase) in [
        (label::CANDIDATE_FOR_UPDATE, "true", "CandidateForUpdate", Phase::Running),
        (label::SELECTED_FOR_UPDATE, "true", "ReadyForUpdate", Phase::InPlaceUpdating),
        (label::UPDATE_RESULT, "failed", "UpdateFailed", Phase::InPlaceUpdateFailed),
        (label::UPDATE_RESULT, "successful", "UpdateSuccessful", Phase::Running),
    ] {
        world.edit_node(|node| node.metadata.set_label(key, Some(value)));
        world.pass(SECOND);
        let condition = world.nodes[M].condition(node_condition::IN_PLACE_UPDATE).unwrap();
        assert_eq!((condition.reason.as_str(), world.machine().phase()), (stage, phase));
    }
}
