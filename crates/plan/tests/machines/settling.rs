//! Whatever happens, plans come to rest and say why. The world itself refuses hot loops and wake times in the past.

use herdsman_api::keys::{annotation, label};
use herdsman_api::mcm::Phase;
use herdsman_plan::fault::Fault;
use herdsman_plan::reason::{Cause, Reason};
use herdsman_plan::standing::Freeze;
use herdsman_plan::vm::{Health, VmState};
use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::draining::blocked;
use crate::world::{M, MINUTE, OLD, SECOND, World};

const UPSETS: &[fn(&mut World)] = &[
    |world| world.set_ready(M, true),
    |world| world.set_ready(M, false),
    |world| world.halt(M, VmState::Stopped),
    |world| world.halt(M, VmState::Terminated),
    |world| world.delete(OLD, M),
    |world| world.restart(OLD),
    |world| world.set_partition(OLD, Some(Freeze::Target)),
    |world| world.set_partition(OLD, None),
    |world| world.given.cloud_fault = Some(Fault::Unavailable),
    |world| world.given.cloud_fault = Some(Fault::Credentials),
    |world| world.given.launch_fault = Some(Fault::Capacity),
    |world| world.given.launch_budget_spent = true,
    |world| world.given.lag = MINUTE * 2,
    |world| world.given.rush_ends = Some(Timestamp::MAX),
    |world| world.given.class_problem = Some(Reason::new(Cause::InvalidClass, "ami")),
    |world| world.given = Default::default(),
    |world| world.vms.iter_mut().for_each(|real| real.health = Health::Impaired { check: "a".into(), since: None }),
    |world| world.edit(|machine| machine.spec.drain_timeout = Some("soon".into())),
    |world| world.edit(|machine| machine.metadata.set_annotation(annotation::PRESERVE, Some("when-failed"))),
    |world| world.edit_node(|node| node.metadata.set_annotation(annotation::PRESERVE, Some("now"))),
    |world| world.edit_node(|node| node.metadata.deletion_timestamp = node.metadata.creation_timestamp),
    |world| {
        for key in [label::CANDIDATE_FOR_UPDATE, label::SELECTED_FOR_UPDATE] {
            world.edit_node(|node| node.metadata.set_label(key, Some("true")));
        }
    },
];

/// More writes than this after one round of upsets mean that something flaps.
const MOST_WRITES: usize = 20;

fn start(stage: u8) -> World {
    let mut world = World::empty();
    world.create(OLD, M);
    match stage {
        0 => world,
        1 => World::joining(),
        2 => World::running(&[M]),
        _ => blocked(1),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn plans_come_to_rest_with_a_reason(
        stage in 0..4_u8,
        rounds in prop::collection::vec(
            (prop::collection::vec(0..UPSETS.len(), 1..4), prop::sample::select(&[11, 200, 1300][..])),
            1..5,
        ),
    ) {
        let mut world = start(stage);
        for (upsets, seconds) in rounds {
            upsets.into_iter().for_each(|upset| UPSETS[upset](&mut world));
            let writes = world.pass(SECOND * seconds);
            if world.is_released() {
                break;
            }
            prop_assert!(writes <= MOST_WRITES, "{writes} writes: {:?}", world.machine().status);
            let (phase, cause) = world.state();
            prop_assert!(phase == Phase::Running || cause.is_some(), "no reason: {:?}", world.machine().status);
        }
        prop_assert!(world.harm.is_empty(), "{:?}", world.harm);
    }
}
