//! The queue for the cloud's launch budget, and launching.

use std::sync::Arc;

use herdsman_api::Object;
use herdsman_api::mcm::Machine;
use herdsman_cloud::Launch;
use herdsman_plan::fault::Fault;
use herdsman_plan::machine::{Backoff, CallKind, Failure, Turn};
use herdsman_plan::token;
use herdsman_plan::vm::Vm;
use jiff::{SignedDuration, Timestamp};
use tokio::task::AbortHandle;

use super::calls::failure;
use super::classes::Link;
use super::engine::{Engine, Queue};
use super::machines::pool_of;
use super::tokens;
use crate::gate::Needs;

/// A machine's place in the queue. Dropping it leaves the queue.
pub struct Place {
    link: Link,
    waiting: AbortHandle,
    turn: Option<herdsman_cloud::Turn>,
    active: Arc<()>,
}

impl Drop for Place {
    fn drop(&mut self) {
        self.waiting.abort();
    }
}

impl Engine {
    pub fn queue_for_launch(&mut self, machine: &Arc<Machine>, now: Timestamp) {
        let Some(link) = self.classes.link(&machine.spec.class.name).cloned() else { return };
        let active = self.machines.launching.entry(pool_of(machine).into()).or_default().active.clone();
        let (account, name) = (link.account.clone(), Arc::<str>::from(machine.name()));
        let waiting =
            self.spawn(async move { (account.launch_turn().await, tokio::task::id()) }, move |engine, (turn, task)| {
                let Some(tracked) = engine.machines.by_name.get_mut(&name) else { return };
                if let Some(place) = tracked.place.as_mut().filter(|place| place.waiting.id() == task) {
                    (place.turn, tracked.memo.turn) = (Some(turn), Turn::Granted);
                    engine.agenda.carry_on(Queue::Machine, &name);
                }
            });
        if let Some(tracked) = self.machines.of(machine) {
            tracked.memo.turn = Turn::Queued;
            tracked.memo.queued_at.get_or_insert(now);
            tracked.place = Some(Place { link, waiting, turn: None, active });
        }
    }

    pub fn leave_queue(&mut self, machine: &Machine) {
        if let Some(tracked) = self.machines.of(machine) {
            (tracked.place, tracked.memo.turn) = (None, Turn::None);
        }
    }

    /// Uses a machine's turn.
    pub fn launch(&mut self, machine: &Arc<Machine>, token_lifetime: SignedDuration, now: Timestamp) {
        let class = self.classes.get(&machine.spec.class.name);
        let (link, recipe) =
            (class.and_then(|class| class.link.clone().ok()), class.and_then(|class| class.recipe.clone().ok()));
        let version = self.world.class(&machine.spec.class.name).map(|class| token::class_version(&class.metadata));
        let Some(tracked) = self.machines.of(machine) else { return };
        let mut place =
            tracked.place.take().filter(|place| link.as_ref().is_some_and(|link| link.access == place.link.access));
        let turn = place.as_mut().and_then(|place| place.turn.take());
        let (Some(place), Some(turn), Some(recipe)) = (place, turn, recipe) else {
            // The credentials changed while it waited, so the turn is for another budget.
            tracked.memo.turn = Turn::None;
            return self.agenda.touch(Queue::Machine, machine.name());
        };
        tracked.memo.begin(CallKind::Launch, now);
        let (shared, owner, launched) = (self.shared.clone(), self.standing.owner.clone(), machine.clone());
        let (link, active, mut held) = (place.link.clone(), place.active.clone(), self.tokens.held(machine));
        let account = link.account.clone();
        let work = async move {
            let _active = active;
            let outcome = async {
                shared.gate.confirm(Needs::Both).await.map_err(|error| failure(&shared, &error, "launching"))?;
                let token = match shared.target {
                    None => None,
                    Some(_) => Some(
                        tokens::ensure(&shared, &launched, &mut held, token_lifetime, version)
                            .await
                            .map_err(|error| failure(&shared, &error, "creating the bootstrap token"))?,
                    ),
                };
                let bearer = token.as_ref().map(token::bearer);
                let launch = Launch { recipe: &recipe, machine: &launched, owner: &owner, token: bearer.as_ref() };
                Ok(account.launch(turn, launch, &shared.gate.authority(Needs::Both)).await?)
            };
            (outcome.await, held)
        };
        let machine = machine.clone();
        self.spawn(work, move |engine, (outcome, held)| {
            engine.tokens.note(&machine, held);
            engine.launched(&machine, &link, outcome, now);
        });
    }

    fn launched(&mut self, machine: &Machine, link: &Link, outcome: Result<Vm, Failure>, began: Timestamp) {
        let (now, exhausted_retry) = (Timestamp::now(), self.shared.options.exhausted_retry);
        // A verdict on credentials that have since been replaced says nothing about the new ones.
        let is_current =
            self.classes.link(&machine.spec.class.name).is_some_and(|current| current.access == link.access);
        if let Some(pool) = self.machines.launching.get_mut(pool_of(machine)).filter(|_| is_current) {
            let earlier = pool.backoff.clone();
            pool.backoff = match &outcome {
                Ok(_) => None,
                Err(failure)
                    if failure.is_wait()
                        || matches!(failure.fault, Some(Fault::AlreadyLaunched | Fault::LaunchEnded)) =>
                {
                    earlier.clone()
                }
                // Launches that were in flight together count as one failure.
                Err(_) if earlier.as_ref().is_some_and(|earlier| earlier.at > began) => earlier.clone(),
                Err(failure) => {
                    let cap = if matches!(failure.fault, Some(Fault::Capacity | Fault::Quota)) {
                        exhausted_retry
                    } else {
                        Backoff::LONG_CAP
                    };
                    Some(Backoff::after(earlier.as_ref(), failure.clone(), cap, now))
                }
            };
            if pool.backoff != earlier {
                self.agenda.touch_all(
                    Queue::Machine,
                    self.world.machines_of(pool_of(machine)).filter(|other| other.vm_id().is_none()),
                );
            }
        }
        let outcome = outcome.map(|vm| {
            tracing::info!(machine = machine.name(), vm = vm.id, "launched");
            self.listings.never_joined.insert(vm.id.clone());
            self.listings.inventory.observe_member(&link.access, vm, now);
        });
        self.end_call(machine, CallKind::Launch, outcome);
    }
}
