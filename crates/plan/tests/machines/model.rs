//! The model check. Each story is a start and a few things that happen once each, in every order,
//! between any two steps of the controllers. With all rules in place none may end in harm; with one
//! rule blindfolded, the checker must find the harm that the rule is there to prevent.

use std::sync::Arc;

use herdsman_api::keys::label;
use herdsman_api::mcm::{Machine, Phase};
use herdsman_plan::fault::Fault;
use herdsman_plan::standing::Freeze;
use herdsman_plan::vm::{Claim, VmState};
use jiff::Timestamp;
use stateright::{Checker, HasDiscoveries, Model, Property};

use self::Happening::*;
use crate::world::{Blindfold, GRACE, Harm, M, MINUTE, NEW, OLD, SECOND, World};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Happening {
    /// So many seconds pass.
    Wait(i32),
    Move,
    Delete(usize),
    ForceDelete,
    /// The Machine goes without its controller's help.
    LoseMachine,
    /// The Machine comes back from a backup.
    Restore,
    Crash,
    Partition(Freeze),
    Heal,
    StallWatches,
    List(usize),
    Ready(&'static str, bool),
    /// The cloud stops listing the VMs that have ended.
    Purge,
    EditClass,
    GrantLaunches,
    RevokeCredentials,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Step {
    Happen(Happening),
    Run(usize),
    Land {
        site: usize,
        replied: bool,
    },
    /// The faults stop, and the controllers get their time.
    End,
}

#[derive(Clone, Debug, PartialEq, Hash)]
struct State {
    world: World,
    /// What has yet to happen; `None` after the end.
    to_come: Option<Vec<Happening>>,
}

struct Story {
    start: World,
    happenings: Vec<Happening>,
    /// Something that some order must bring about, so that doing nothing does not pass for safe.
    shows: fn(&World) -> bool,
    backup: Option<Arc<Machine>>,
    sought: Option<Harm>,
}

impl Story {
    fn new(start: World, happenings: &[Happening], shows: fn(&World) -> bool) -> Self {
        let backup = start.sites[OLD].machines.get(M).cloned();
        Self { start, happenings: happenings.into(), shows, backup, sought: None }
    }

    fn happen(&self, world: &mut World, happening: Happening) -> Option<()> {
        match happening {
            Delete(site) | List(site) if site >= world.sites.len() => return None,
            Restore if !world.is_released() => return None,
            Heal if world.sites[OLD].partition.is_none() => return None,
            Purge if !world.has_ended_a_vm() => return None,
            Wait(seconds) => world.skip(SECOND * seconds),
            Move => world.move_cluster(),
            Delete(site) => world.delete(site, M),
            ForceDelete => {
                world.edit(|machine| machine.metadata.set_label(label::FORCE_DELETION, Some("True")));
                world.delete(OLD, M);
            }
            LoseMachine => world.lose_machine(OLD, M),
            Restore => world.restore(OLD, self.backup.as_ref()?),
            Crash => world.restart(OLD),
            Partition(side) => world.set_partition(OLD, Some(side)),
            Heal => world.set_partition(OLD, None),
            StallWatches => world.stall(OLD),
            List(site) => world.list(site),
            Ready(name, ready) => world.set_ready(name, ready),
            Purge => {
                let ended = world.vms.iter_mut().filter(|real| real.vm.state.is_gone());
                ended.for_each(|real| real.listed_from = Timestamp::MAX);
            }
            EditClass => world.given.request += 1,
            GrantLaunches => world.given.launch_budget_spent = false,
            RevokeCredentials => world.given.cloud_fault = Some(Fault::Credentials),
        }
        Some(())
    }

    fn does_no_harm(self) {
        let checker = self.checker().spawn_dfs().join();
        if let Some(path) = checker.discovery("no harm") {
            panic!("{:?} after {:?}", path.last_state().world.harm.clone(), path.into_actions());
        }
        assert!(checker.discovery("the story's point").is_some(), "no order gets to the point");
        println!("{} states", checker.unique_state_count());
    }

    fn without(mut self, rule: Blindfold, harm: Harm) {
        (self.start.given.blindfold, self.sought) = (Some(rule), Some(harm));
        let checker = self.checker().finish_when(HasDiscoveries::AnyFailures).spawn_bfs().join();
        let path = checker.discovery("no harm").unwrap_or_else(|| panic!("no {harm:?} without {rule:?}"));
        println!("{harm:?} after {:?}", path.into_actions());
    }
}

fn end(world: &mut World) {
    world.given.cloud_fault = None;
    for site in 0..world.sites.len() {
        world.set_partition(site, None);
        world.sites[site].process.stale = None;
    }
    for _ in 0..3 {
        for site in 0..world.sites.len() {
            world.list(site);
            world.run_and_land(site);
        }
        world.skip(GRACE);
    }
    world.harm.extend(world.harm_in_the_end());
}

impl Model for Story {
    type State = State;
    type Action = Step;

    fn init_states(&self) -> Vec<State> {
        vec![State { world: self.start.clone(), to_come: Some(self.happenings.clone()) }]
    }

    fn actions(&self, state: &State, steps: &mut Vec<Step>) {
        let Some(to_come) = &state.to_come else { return };
        steps.extend(to_come.iter().copied().map(Step::Happen));
        steps.dedup();
        for (site, place) in state.world.sites.iter().enumerate() {
            steps.push(Step::Run(site));
            if !place.process.unsent.is_empty() {
                steps.extend([true, false].map(|replied| Step::Land { site, replied }));
            }
        }
        if to_come.is_empty() && self.happenings.contains(&LoseMachine) {
            steps.push(Step::End);
        }
    }

    fn next_state(&self, state: &State, step: Step) -> Option<State> {
        let State { mut world, mut to_come } = state.clone();
        match step {
            Step::Happen(happening) => {
                let left = to_come.as_mut()?;
                left.remove(left.iter().position(|&other| other == happening)?);
                self.happen(&mut world, happening)?;
            }
            Step::Run(site) => drop(world.run(site)),
            Step::Land { site, replied } => world.land(site, replied),
            Step::End => {
                end(&mut world);
                to_come = None;
            }
        }
        Some(State { world, to_come }).filter(|next| next != state)
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![
            Property::<Self>::always("no harm", |story, state| match story.sought {
                Some(harm) => !state.world.harm.contains(&harm),
                None => state.world.harm.is_empty(),
            }),
            Property::<Self>::sometimes("the story's point", |story, state| (story.shows)(&state.world)),
        ]
    }
}

fn is_superseded(world: &World) -> bool {
    world.sites[OLD].machines.get(M).is_some_and(|machine| machine.is_superseded())
}

fn has_failed(world: &World) -> bool {
    world.sites[OLD].machines.values().any(|machine| machine.phase() == Phase::Failed)
}

/// The old controller lives on after a move, and its copy of the Machine is deleted.
fn deletion_after_a_move() -> Story {
    Story::new(World::running(&[M]), &[Move, Delete(OLD), Wait(11), Crash], is_superseded)
}

/// Both controllers want to tag a VM that the original launched.
fn race_to_claim() -> Story {
    let mut world = World::running(&[M]);
    (world.vms[0].vm.owner, world.vms[0].vm.claim) = (None, None);
    world.restart(OLD);
    Story::new(world, &[Move, Wait(11), Delete(OLD)], is_superseded)
}

/// The new controller removes a machine while the old one is cut off, and the cloud forgets the VM.
fn removal_after_a_move() -> Story {
    let mut world = World::running(&[M, "other"]);
    world.set_partition(OLD, Some(Freeze::Control));
    world.move_cluster();
    world.pass(MINUTE);
    world.delete(NEW, M);
    world.pass(MINUTE);
    world.lose_machine(NEW, M);
    Story::new(world, &[Heal, Purge, Wait(20), Wait(660), Crash], is_superseded)
}

/// The objects are taken from the old control cluster, whose controller goes on sweeping.
fn sweeps_after_a_move() -> Story {
    let mut world = World::running(&[M]);
    world.set_ready(M, false);
    world.move_cluster();
    Story::new(world, &[LoseMachine, List(OLD), List(OLD), Wait(600)], World::has_ended_a_vm)
}

/// An own orphan among VMs of another owner and of none.
fn strays() -> Story {
    let mut world = World::running(&[M]);
    world.add_vm("untagged", None, None);
    world.add_vm("foreign", Some("elsewhere".into()), Some(Claim::parse("1_x")));
    let happenings = [LoseMachine, Ready(M, false), List(OLD), List(OLD), Wait(600), Crash];
    Story::new(world, &happenings, World::has_ended_a_vm)
}

/// A Machine is lost and restored while the watch delivers nothing.
fn restore_behind_a_stale_cache() -> Story {
    let world = World::joining();
    let happenings = [LoseMachine, StallWatches, Restore, List(OLD), List(OLD), Wait(600)];
    Story::new(world, &happenings, World::has_ended_a_vm)
}

fn lagging_launch() -> World {
    let mut world = World::empty();
    world.given.lag = MINUTE * 2;
    world.create(OLD, M);
    world
}

/// A Machine is deleted at any point of its launch, while reads lag and the process crashes.
fn deletion_during_a_launch() -> Story {
    let is_clean = |world: &World| world.is_released() && world.has_ended_a_vm();
    Story::new(lagging_launch(), &[Crash, Delete(OLD), Wait(20), Wait(300)], is_clean)
}

/// A launch is repeated after crashes and an edit of the class, while reads lag.
fn repeated_launch() -> Story {
    let is_bound = |world: &World| world.machine().phase() == Phase::Pending;
    Story::new(lagging_launch(), &[Crash, Crash, EditClass, Wait(20), Wait(20)], is_bound)
}

/// A machine that waited for its launch is deleted when the cloud can no longer be asked.
fn deletion_without_credentials() -> Story {
    let mut world = lagging_launch();
    world.given.launch_budget_spent = true;
    world.pass(MINUTE);
    Story::new(world, &[GrantLaunches, Crash, RevokeCredentials, Delete(OLD)], World::is_released)
}

/// A machine is launched and deleted while an API server comes and goes.
fn partition(side: Freeze, deletion: Happening) -> Story {
    let mut world = World::empty();
    world.create(OLD, M);
    Story::new(world, &[Partition(side), Heal, Ready(M, true), deletion, Crash], World::has_ended_a_vm)
}

/// An orphan that this process launched is swept while the target cluster is out of reach.
fn runaway() -> Story {
    let mut world = World::joining();
    world.lose_machine(OLD, M);
    let collects = |world: &World| world.has_ended_a_vm() && world.sites[OLD].partition.is_some();
    Story::new(world, &[Partition(Freeze::Target), Ready(M, true), List(OLD), List(OLD), Wait(600), Crash], collects)
}

/// Two of three Nodes go dark, and one comes back.
fn outage() -> Story {
    let mut world = World::running(&[M, "b", "c"]);
    world.set_ready(M, false);
    Story::new(world, &[Ready("b", false), Ready("b", true), Wait(600), Crash], has_failed)
}

/// A Node recovers while the watch delivers nothing.
fn recovery_behind_a_stale_cache() -> Story {
    let mut world = World::running(&[M]);
    world.set_ready(M, false);
    Story::new(world, &[StallWatches, Ready(M, true), Wait(600), Wait(11), Crash], has_failed)
}

/// The cloud ends a VM for its own reasons.
#[test]
fn a_lost_vm_is_replaced_in_every_order() {
    let mut world = World::running(&[M]);
    world.halt(M, VmState::Terminated);
    Story::new(world, &[Purge, Wait(20), Crash, Delete(OLD)], has_failed).does_no_harm();
}

macro_rules! tests {
    ($($name:ident: $body:expr;)*) => { $(#[test] fn $name() { $body })* };
}

tests! {
    a_deletion_after_a_move_is_safe: deletion_after_a_move().does_no_harm();
    a_race_to_claim_is_safe: race_to_claim().does_no_harm();
    a_removal_after_a_move_is_safe: removal_after_a_move().does_no_harm();
    sweeps_after_a_move_are_safe: sweeps_after_a_move().does_no_harm();
    strays_are_collected_or_reported: strays().does_no_harm();
    a_restore_behind_a_stale_cache_is_safe: restore_behind_a_stale_cache().does_no_harm();
    a_deletion_during_a_launch_is_safe: deletion_during_a_launch().does_no_harm();
    a_repeated_launch_is_safe: repeated_launch().does_no_harm();
    a_deletion_without_credentials_is_safe: deletion_without_credentials().does_no_harm();
    losing_the_target_cluster_is_safe: partition(Freeze::Target, Delete(OLD)).does_no_harm();
    losing_the_control_cluster_is_safe: partition(Freeze::Control, ForceDelete).does_no_harm();
    a_forced_deletion_needs_no_target_cluster: Story {
        shows: |world| world.is_released() && world.has_ended_a_vm() && world.sites[OLD].partition.is_some(),
        ..Story::new(World::running(&[M]), &[Partition(Freeze::Target), ForceDelete, Crash], |_| false)
    }.does_no_harm();
    a_runaway_is_collected_without_the_target_cluster: runaway().does_no_harm();
    an_outage_is_safe: outage().does_no_harm();
    a_recovery_behind_a_stale_cache_is_safe: recovery_behind_a_stale_cache().does_no_harm();

    without_claims_a_wanted_vm_ends: deletion_after_a_move().without(Blindfold::Claims, Harm::WantedVmEnded);
    without_fresh_reads_a_wanted_node_is_drained: deletion_after_a_move().without(Blindfold::ReadAge, Harm::WantedNodeDrained);
    without_expiry_a_wanted_vm_ends: deletion_after_a_move().without(Blindfold::ClearanceAge, Harm::WantedVmEnded);
    without_expiry_a_claim_is_stolen: race_to_claim().without(Blindfold::ClearanceAge, Harm::ClaimStolen);
    without_rivals_a_removed_machine_is_replaced: removal_after_a_move().without(Blindfold::Rivals, Harm::ReplacedAfterMove);
    without_owner_tags_a_stranger_ends: strays().without(Blindfold::OwnerTags, Harm::StrangerEnded);
    without_ready_nodes_a_serving_orphan_ends: strays().without(Blindfold::ReadyNodes, Harm::ServingOrphanEnded);
    without_grace_an_orphan_ends_early: strays().without(Blindfold::Grace, Harm::OrphanEndedEarly);
    without_sweeps_an_orphan_is_forgotten: strays().without(Blindfold::Sweeps, Harm::OrphanForgotten);
    without_a_live_list_a_restored_vm_ends: restore_behind_a_stale_cache().without(Blindfold::LiveMachines, Harm::WantedVmEnded);
    without_the_freeze_it_acts_blindly: partition(Freeze::Target, Delete(OLD)).without(Blindfold::Freeze, Harm::ActedWhileFrozen);
    without_the_census_an_outage_is_repaired: outage().without(Blindfold::Outages, Harm::ReplacedInOutage);
    without_a_live_node_a_sound_machine_fails: recovery_behind_a_stale_cache().without(Blindfold::LiveNode, Harm::SoundMachineReplaced);
    without_the_window_a_new_machine_fails: repeated_launch().without(Blindfold::ConsistencyWindow, Harm::SoundMachineReplaced);
    without_the_window_a_vm_is_left_behind: deletion_during_a_launch().without(Blindfold::ConsistencyWindow, Harm::VmLeftBehind);
    without_inherited_doubt_a_vm_is_left_behind: deletion_during_a_launch().without(Blindfold::Inheritance, Harm::VmLeftBehind);
    without_client_tokens_a_machine_gets_two_vms: repeated_launch().without(Blindfold::ClientToken, Harm::SecondLaunch);
}
