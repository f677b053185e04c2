//! Snapshots for the planners of sets and deployments.

use std::collections::HashMap;

use herdsman_api::Object;
use herdsman_api::mcm::MachineSet;
use herdsman_plan::pool::{self, DeploymentView, SetMembers, SetView};
use herdsman_plan::standing::after;
use herdsman_plan::{AnyObject, Plan, Write};
use jiff::{SignedDuration, Timestamp};

use super::engine::{Engine, Key, Queue};
use super::world::{NOBODY, controller};
use crate::recorder::Subject;

/// The least time between two writes of one status.
const STATUS_SPACING: SignedDuration = SignedDuration::from_millis(500);
/// A pool rests this many times as long as its plan took, so that large pools cannot hog the thread.
const REST_FACTOR: i32 = 30;
/// How long a creation that got no answer may still take effect.
const UNCONFIRMED_FOR: SignedDuration = SignedDuration::from_secs(60);
/// Kubernetes' own alphabet for generated names, which spells no words.
const NAME_ALPHABET: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
const NAME_SUFFIX: usize = 5;
const MAX_NAME: usize = 63;

/// What is remembered of sets and deployments.
#[derive(Default)]
pub struct Pools {
    status_written_at: HashMap<Key, Timestamp>,
    /// The names of each set's creations that got no answer, with the time of the latest.
    unconfirmed: HashMap<Key, (Vec<String>, Timestamp)>,
}

impl Pools {
    /// A name for a new Machine. One that may already exist is used again, so that a lost answer cannot make a surplus.
    pub fn name_for(&mut self, set: &Key, prefix: &str) -> String {
        self.unconfirmed.get_mut(set).and_then(|(names, _)| names.pop()).unwrap_or_else(|| {
            let suffix = (0..NAME_SUFFIX).map(|_| char::from(NAME_ALPHABET[rand::random_range(..NAME_ALPHABET.len())]));
            prefix.chars().take(MAX_NAME - NAME_SUFFIX).chain(suffix).collect()
        })
    }

    pub fn note_unconfirmed(&mut self, set: &Key, name: String) {
        let (names, at) = self.unconfirmed.entry(set.clone()).or_default();
        names.push(name);
        *at = Timestamp::now();
    }

    fn unconfirmed_until(&self, set: &Key) -> Option<Timestamp> {
        self.unconfirmed.get(set).filter(|(names, _)| !names.is_empty()).map(|&(_, at)| after(at, UNCONFIRMED_FOR))
    }

    fn forget(&mut self, key: &Key) {
        self.status_written_at.remove(key);
        self.unconfirmed.remove(key);
    }
}

impl Engine {
    pub fn plan_set(&mut self, key: &Key, now: Timestamp) {
        let world = &self.world;
        let Some(set) = world.sets.get(&key.name) else { return self.forget_pool(key) };
        if let Some((names, _)) = self.pools.unconfirmed.get_mut(key) {
            names.retain(|name| world.machines.get(name).is_none());
        }
        let adopter = || {
            world
                .deployments
                .all()
                .filter(|pool| pool.spec.selector.matches(&set.metadata.labels))
                .min_by_key(|pool| pool.name())
        };
        let view = SetView {
            set,
            machines: world.machines_of(&set.metadata.uid).chain(world.machines_of(NOBODY)).collect(),
            deployment: if set.metadata.controller().is_some() {
                controller(&world.deployments, &set.metadata)
            } else {
                adopter()
            },
            class: world.class(&set.spec.template.spec.class.name),
            write_error: self.refusal(key),
            standing: &self.standing,
            settings: &self.shared.options.pools,
        };
        let (subject, plan) = (Subject::of(&**set), pool::plan_set(&view, now));
        self.carry_out_for_pool(key, subject, plan, now);
    }

    pub fn plan_deployment(&mut self, key: &Key, now: Timestamp) {
        let world = &self.world;
        let Some(deployment) = world.deployments.get(&key.name) else { return self.forget_pool(key) };
        let sets: Vec<_> = world.sets_of(&deployment.metadata.uid).chain(world.sets_of(NOBODY)).collect();
        let unconfirmed = sets
            .iter()
            .filter_map(|set| self.pools.unconfirmed_until(&Queue::Set.key(set.name())))
            .filter(|&until| until > now)
            .min();
        let view = DeploymentView {
            deployment,
            sets: sets.into_iter().map(|set| self.members(set, now)).collect(),
            name_taken: &|name| world.sets.get(name).is_some(),
            class: world.class(&deployment.spec.template.spec.class.name),
            write_error: self.refusal(key),
            standing: &self.standing,
            settings: &self.shared.options.pools,
        };
        let (subject, mut plan) = (Subject::of(&**deployment), pool::plan_deployment(&view, now));
        unconfirmed.into_iter().for_each(|until| plan.wake_by(until));
        self.carry_out_for_pool(key, subject, plan, now);
    }

    fn members<'a>(&'a self, set: &'a MachineSet, now: Timestamp) -> SetMembers<'a> {
        let key = Queue::Set.key(set.name());
        SetMembers {
            set,
            machines: self
                .world
                .machines_of(&set.metadata.uid)
                .map(|machine| (machine, self.node_of(machine)))
                .collect(),
            busy: self.agenda.schedule.is_writing(&key)
                || self.pools.unconfirmed_until(&key).is_some_and(|until| until > now),
        }
    }

    pub fn refusal(&self, key: &Key) -> Option<&str> {
        self.writing.get(key)?.refusal.as_deref()
    }

    fn carry_out_for_pool(&mut self, key: &Key, subject: Subject, mut plan: Plan, now: Timestamp) {
        // Pauses spare the API server and the other objects, and would only slow a rehearsal down.
        if self.shared.control.rehearsal().is_some() {
            return self.carry_out(key, subject, plan, now);
        }
        let rest = Timestamp::now().duration_since(now).saturating_mul(REST_FACTOR).min(STATUS_SPACING);
        self.agenda.schedule.rest(key, after(now, rest));
        let is_status =
            |write: &Write| matches!(write, Write::UpdateStatus(AnyObject::Set(_) | AnyObject::Deployment(_)));
        if plan.actions.iter().any(is_status) {
            match self.pools.status_written_at.get(key).map(|&at| after(at, STATUS_SPACING)).filter(|&due| due > now) {
                None => drop(self.pools.status_written_at.insert(key.clone(), now)),
                Some(due) if plan.actions.len() == 1 => return self.agenda.schedule.wake_by(key, due),
                Some(_) => {
                    plan.actions.retain(|write| !is_status(write));
                    plan.events.retain(|event| !event.warning);
                }
            }
        }
        self.carry_out(key, subject, plan, now);
    }

    /// A deployment waits for its sets to be idle.
    pub fn writes_ended(&mut self, key: &Key) {
        match key.queue {
            Queue::Set => {
                if let Some(owner) = self.world.sets.get(&key.name).and_then(|set| set.metadata.controller()) {
                    self.agenda.touch(Queue::Deployment, &owner.name);
                }
            }
            Queue::Machine => self.machines.writes_ended(&key.name),
            _ => {}
        }
    }

    fn forget_pool(&mut self, key: &Key) {
        self.pools.forget(key);
        self.writing.remove(key);
    }
}
