//! Random pools, edits, failures, delays and lost writes.

use herdsman_api::mcm::Phase;
use herdsman_plan::{AnyObject, Write};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::world::{World, in_place, recreate, rolling};

#[derive(Clone, Debug)]
enum Step {
    /// Plans an object that has no writes in flight.
    Plan(Index),
    /// Ends an object's writes in flight. The bits say which of them are lost.
    Land(Index, u8),
    Advance(Index),
    Break(Index, Phase),
    Roll(u8),
    Scale(i32),
}

fn step() -> impl Strategy<Value = Step> {
    let trouble = prop_oneof![Just(Phase::Unknown), Just(Phase::Failed)];
    let losses = prop_oneof![4 => Just(0), 1 => any::<u8>()];
    prop_oneof![
        100 => any::<Index>().prop_map(Step::Plan),
        100 => (any::<Index>(), losses).prop_map(|(which, lost)| Step::Land(which, lost)),
        70 => any::<Index>().prop_map(Step::Advance),
        4 => (any::<Index>(), trouble).prop_map(|(which, phase)| Step::Break(which, phase)),
        2 => (1..4_u8).prop_map(Step::Roll),
        2 => (0..9).prop_map(Step::Scale),
    ]
}

/// A world, and the bounds that its rollouts must keep.
struct Trial {
    world: World,
    surge: usize,
    unavailable: usize,
    /// The most replicas that a decision which is still being carried out can have rested on.
    most: usize,
    /// How many Machines such a decision had to leave in service, less those that have broken since.
    owed: usize,
}

impl Trial {
    fn run(world: World, surge: i32, unavailable: i32, steps: Vec<Step>) {
        let (surge, unavailable) = (surge as usize, unavailable.max((surge == 0).into()) as usize);
        let replicas = world.pool().spec.replicas as usize;
        let mut trial = Self { world, surge, unavailable, most: replicas, owed: 0 };
        trial.tighten();
        trial.world.roll_to("v2");
        for step in steps {
            trial.take(step);
            trial.world.pass(1);
            trial.tighten();
        }
        trial.world.in_flight.clear();
        trial.world.converge();
        trial.world.assert_complete();
    }

    fn take(&mut self, step: Step) {
        let world = &mut self.world;
        let pick = |which: Index, names: Vec<String>| (!names.is_empty()).then(|| which.get(&names).clone());
        match step {
            Step::Plan(which) => {
                let idle = world.planned().into_iter().filter(|name| !world.in_flight.contains_key(name)).collect();
                let Some(name) = pick(which, idle) else { return };
                let writes = world.plan(&name).actions;
                for write in &writes {
                    if let Write::Create(AnyObject::Machine(machine)) = write {
                        assert_eq!(machine.spec.class, world.pool().spec.template.spec.class, "an old template");
                    }
                }
                world.in_flight.extend((!writes.is_empty()).then_some((name, writes)));
            }
            Step::Land(which, lost) => {
                let Some(name) = pick(which, world.in_flight.keys().cloned().collect()) else { return };
                let writes = world.in_flight.remove(&name).unwrap().into_iter().enumerate();
                writes.filter(|(index, _)| lost >> (index % 8) & 1 == 0).for_each(|(_, write)| self.land(write));
            }
            Step::Advance(which) => drop(pick(which, world.names()).map(|name| world.advance(&name))),
            Step::Break(which, phase) => {
                let mut names = world.names_in(Phase::Running);
                names.extend(world.names_in(Phase::Pending).into_iter().filter(|_| phase == Phase::Failed));
                pick(which, names).inspect(|name| world.set_phase(name, phase));
                self.owed = self.owed.saturating_sub(1);
            }
            Step::Roll(version) => world.roll_to(&format!("v{version}")),
            Step::Scale(replicas) => world.scale(replicas),
        }
    }

    fn land(&mut self, write: Write) {
        let world = &mut self.world;
        let (count, serving) = (world.machines.len(), world.serving());
        world.apply(write);
        let recreating = world.pool().spec.strategy.kind == "Recreate";
        let owners: std::collections::BTreeSet<_> =
            world.machines.values().map(|machine| &machine.metadata.owner_references[0].name).collect();
        if world.machines.len() > count && owners.len() > 1 {
            assert!(!recreating, "old and new machines exist together");
            assert!(world.machines.len() <= self.most + self.surge, "the surge is exceeded");
        }
        if world.serving() < serving && !recreating {
            assert!(world.serving() >= self.owed, "too few machines serve");
        }
    }

    /// Forgets earlier replicas and failures once every decision that rested on them has been carried out.
    fn tighten(&mut self) {
        let world = &self.world;
        let replicas = world.pool().spec.replicas as usize;
        let floor = replicas.saturating_sub(self.unavailable);
        (self.most, self.owed) = (self.most.max(replicas), self.owed.min(floor));
        if !world.in_flight.is_empty() {
            return;
        }
        let (mut footprint, mut surplus) = (0, false);
        for (name, set) in &world.sets {
            let owned = world.machines.values().filter(|machine| machine.metadata.owner_references[0].name == *name);
            footprint += owned.clone().count().max(set.spec.replicas as usize);
            surplus |= owned.filter(|machine| !machine.metadata.is_deleting()).count() > set.spec.replicas as usize;
        }
        if footprint <= replicas + self.surge {
            self.most = replicas;
        }
        if !surplus {
            self.owed = floor.min(world.serving());
        }
    }
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    prop::collection::vec(step(), 100..700)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_iters: 300,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_rolling_update_keeps_its_bounds_and_ends(replicas in 1..9, surge in 0..3, unavailable in 0..3, steps in steps()) {
        Trial::run(World::with_pool(replicas, rolling(surge, unavailable)), surge, unavailable, steps);
    }

    #[test]
    fn an_in_place_update_keeps_its_bounds_and_ends(replicas in 1..9, surge in 0..3, unavailable in 0..3, steps in steps()) {
        Trial::run(World::with_pool(replicas, in_place("Auto", surge, unavailable)), surge, unavailable, steps);
    }

    #[test]
    fn recreation_never_mixes_templates_and_ends(replicas in 1..9, steps in steps()) {
        Trial::run(World::with_pool(replicas, recreate()), 0, 0, steps);
    }
}
