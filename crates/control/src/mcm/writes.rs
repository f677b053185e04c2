//! Carrying out a plan's writes, and feeding their answers back into the caches.

use herdsman_api::Object;
use herdsman_api::keys::label;
use herdsman_api::mcm::Machine;
use herdsman_plan::machine::Fenced;
use herdsman_plan::standing::after;
use herdsman_plan::{AnyObject, Event, Plan, Write};
use jiff::Timestamp;

use super::engine::{Engine, Key, Queue};
use super::watches::Cached;
use crate::cluster::Part;
use crate::engine::{Permit, Sent, Setback, Verb, send};
use crate::gate::Needs;
use crate::recorder::Subject;

/// A write, with the clearance that it needs if it is destructive.
pub struct Order {
    pub write: Write,
    pub fenced: Option<Fenced>,
}

impl Engine {
    /// Carries out a plan that consists of writes alone.
    pub fn carry_out(&mut self, key: &Key, subject: Subject, plan: Plan, now: Timestamp) {
        self.agenda.schedule.heed(key, &plan, now);
        self.shared.control.rehearsal().into_iter().for_each(|it| it.note_wait(&subject, plan.reason.as_ref()));
        let orders = plan.actions.into_iter().map(|write| Order { write, fenced: None }).collect();
        self.write_all(key, subject, orders, plan.events);
    }

    /// Sends a plan's writes. Its events follow if all succeed.
    pub fn write_all(&mut self, key: &Key, subject: Subject, orders: Vec<Order>, events: Vec<Event>) {
        if orders.is_empty() {
            // What is no longer wanted can no longer be refused.
            if self.writing.remove(key).is_some_and(|writing| writing.refusal.is_some()) {
                self.agenda.touch(key.queue, &key.name);
            }
            return;
        }
        let writing = self.writing.entry(key.clone()).or_default();
        writing.edits = orders.iter().any(|order| {
            !matches!(order.write, Write::UpdateStatus(_)) || matches!(order.write.object(), AnyObject::Node(_))
        });
        writing.events = (!events.is_empty()).then(|| (subject.clone(), events));
        for Order { write, fenced } in orders {
            let (verb, object) = Verb::of(write);
            let needs = needs(key.queue, verb, &object, fenced.as_ref(), self.standing.freeze.is_some());
            let act = fenced.map(|fenced| (subject.clone(), fenced));
            match object {
                AnyObject::Deployment(object) => self.write(key, verb, *object, needs, act),
                AnyObject::Set(object) => self.write(key, verb, *object, needs, act),
                AnyObject::Machine(object) => self.write(key, cheapened(verb, &object), *object, needs, act),
                AnyObject::Class(object) => self.write(key, verb, *object, needs, act),
                AnyObject::Secret(object) => self.write(key, verb, *object, needs, act),
                AnyObject::Node(object) => self.write(key, verb, *object, needs, act),
            }
        }
    }

    fn write<T: Cached>(
        &mut self,
        key: &Key,
        verb: Verb,
        mut object: T,
        needs: Option<Needs>,
        act: Option<(Subject, Fenced)>,
    ) {
        if verb == Verb::Create {
            object.meta_mut().namespace.clone_from(&self.shared.options.namespace);
            if object.name().is_empty() {
                object.meta_mut().name = self.pools.name_for(key, &object.meta().generate_name);
            }
        }
        let before = T::store(&mut self.world).get(object.name()).cloned();
        let (shared, key, name) = (self.shared.clone(), key.clone(), object.name().to_owned());
        self.agenda.schedule.begin_write(&key);
        let permit = match needs {
            Some(needs) => Permit::Weighty(needs, act.as_ref().map(|(_, fenced)| fenced.valid_until())),
            None => Permit::Harmless(Needs::target_if(T::IN_TARGET)),
        };
        let work = async move { send(T::cluster(&shared), &shared.gate, permit, verb, before, object).await };
        self.spawn(work, move |engine, Sent { news, outcome }| {
            if let (Ok(()), Some((subject, fenced))) = (&outcome, act) {
                engine.record_fenced(&key, &subject, &fenced);
            }
            if verb == Verb::Create
                && key.queue == Queue::Set
                && outcome.as_ref().is_err_and(|(_, error)| error.is_outage())
            {
                engine.pools.note_unconfirmed(&key, name.clone());
            }
            if outcome.is_ok() && verb == Verb::Patch(Part::Status) && !T::IN_TARGET {
                engine.record_warnings(&key);
            }
            news.into_iter().for_each(|news| engine.learn::<T>(news));
            if outcome.is_ok() && key.queue == Queue::Set && T::KIND == Machine::KIND {
                engine.agenda.carry_on(Queue::Machine, &name);
            }
            let outcome = outcome.map_err(|(setback, error)| (setback, format!("{} {name}: {error}", T::KIND.name)));
            engine.end_write(&key, outcome);
        });
    }

    /// Bad news goes out with the status that tells it, even while the plan's other writes fail.
    fn record_warnings(&mut self, key: &Key) {
        if let Some((subject, events)) = self.writing.get_mut(key).and_then(|writing| writing.events.as_mut()) {
            events.extract_if(.., |event| event.warning).for_each(|event| self.shared.recorder.record(subject, event));
        }
    }

    fn end_write(&mut self, key: &Key, outcome: Result<(), (Setback, String)>) {
        let writing = self.writing.entry(key.clone()).or_default();
        if let Err((setback, error)) = outcome
            && writing.note(setback, &error)
        {
            tracing::warn!(kind = ?key.queue, name = &*key.name, error, "a write was refused");
        }
        if !self.agenda.schedule.end_write(key) {
            return;
        }
        match writing.settle() {
            Ok(events) => {
                if let Some((subject, events)) = events.filter(|_| key.queue != Queue::Node) {
                    events.into_iter().for_each(|event| self.shared.recorder.record(&subject, event));
                }
                if writing.edits || writing.refusal.is_none() {
                    self.writing.remove(key);
                }
            }
            Err(pause) => {
                self.shared.telemetry.retried(key.queue);
                self.agenda.schedule.rest(key, after(Timestamp::now(), pause));
            }
        }
        self.agenda.carry_on(key.queue, &key.name);
        self.writes_ended(key);
    }
}

/// Nobody applies a manifest to a Machine that a set has just made, so the write that binds its VM ends field tracking.
fn cheapened(verb: Verb, machine: &Machine) -> Verb {
    let meta = &machine.metadata;
    let is_fresh = meta.generation == 1 && !meta.generate_name.is_empty() && meta.controller().is_some();
    let binds = verb == Verb::Patch(Part::Main) && is_fresh && machine.vm_id().is_some();
    if binds { Verb::Patch(Part::MainUntracked) } else { verb }
}

/// Which clusters must have just answered before a write leaves. A harmless write needs none.
fn needs(queue: Queue, verb: Verb, object: &AnyObject, fenced: Option<&Fenced>, frozen: bool) -> Option<Needs> {
    match (fenced, object) {
        (Some(Fenced::Drain(_) | Fenced::Replace(_)), _) => Some(Needs::Both),
        (None, AnyObject::Machine(machine)) if verb == Verb::Delete => {
            Some(Needs::target_if(!(frozen && machine.metadata.label_is_true(label::FORCE_DELETION))))
        }
        (None, AnyObject::Machine(_)) if verb == Verb::Create => Some(Needs::Both),
        (None, _) => (queue == Queue::Node).then_some(Needs::Both),
    }
}
