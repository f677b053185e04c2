//! Carrying a plan out, and feeding the answers to its writes back into the caches.

use herdsman_api::Object;
use herdsman_api::caph::HetznerCluster;
use herdsman_plan::Event;
use herdsman_plan::caph::{Action, AnyObject, Plan, Write};
use herdsman_plan::fence::{Clearance, Replace};
use herdsman_plan::reason::Cause;
use herdsman_plan::standing::after;
use jiff::Timestamp;

use super::engine::{Engine, Key};
use super::preview::Effectful;
use super::watches::Cached;
use crate::cluster::ApiError;
use crate::engine::{Permit, Sent, Setback, Verb, send};
use crate::gate::Needs;
use crate::recorder::Subject;

impl Engine {
    /// Sends a plan's writes and listings, and gives its calls. Its events follow once all writes have succeeded.
    pub fn carry_out<C: Effectful>(
        &mut self,
        key: &Key,
        object: &impl Object,
        site: Option<&HetznerCluster>,
        mut plan: Plan<C>,
        now: Timestamp,
    ) -> Vec<C> {
        self.agenda.schedule.heed(key, &plan, now);
        let (subject, mut calls) = (Subject::of(object), Vec::new());
        self.rehearse(&subject, &mut plan);
        for action in plan.actions {
            match action {
                Action::Write(write) => self.write_any(key, &subject, write, None),
                Action::GiveUp(write, clearance) => self.write_any(key, &subject, write, Some(clearance)),
                Action::List(resource) => site.into_iter().for_each(|site| self.want_listing(site, resource)),
                Action::Call(call) => calls.push(call),
            }
        }
        if let Some(writing) = self.writing.get_mut(key).filter(|_| self.agenda.schedule.is_writing(key)) {
            let held_back = plan.reason.map(|reason| reason.cause);
            let held_back = held_back.filter(|cause| matches!(cause, Cause::Superseded | Cause::RepairSuspended));
            if let Some(cause) = held_back.filter(|cause| plan.events.iter().any(|event| event.reason == cause.name()))
            {
                self.shared.counts.refused(cause);
            }
            writing.events = Some((subject, plan.events));
        }
        calls
    }

    pub fn write_any(&mut self, key: &Key, subject: &Subject, write: Write, clearance: Option<Clearance<Replace>>) {
        let (verb, object) = Verb::of(write);
        let order = Order { key: key.clone(), subject: subject.clone(), verb, clearance };
        match object {
            AnyObject::Cluster(object) => self.write(order, *object),
            AnyObject::Server(object) => self.write(order, *object),
            AnyObject::Template(object) => self.write(order, *object),
            AnyObject::ServerRemediation(object) => self.write(order, *object),
            AnyObject::Host(object) => self.write(order, *object),
            AnyObject::Metal(object) => self.write(order, *object),
            AnyObject::HostRemediation(object) => self.write(order, *object),
            AnyObject::Machine(object) => self.write(order, *object),
            // The original's role may update Secrets, but not patch them.
            AnyObject::Secret(object) => self.write(Order { verb: Verb::Replace, ..order }, *object),
        }
    }

    fn write<T: Cached>(&mut self, order: Order, object: T) {
        let before = T::store(&mut self.world).held(object.meta()).cloned();
        let (shared, verb, name) = (self.shared.clone(), order.verb, object.name().to_owned());
        let permit = match &order.clearance {
            Some(clearance) => Permit::Weighty(Needs::Control, Some(clearance.valid_until())),
            None => Permit::Harmless(Needs::Control),
        };
        self.agenda.schedule.begin_write(&order.key);
        self.writing.entry(order.key.clone()).or_default();
        let work = async move { send(&shared.control, &shared.gate, permit, verb, before, object).await };
        self.tasks.spawn(work, move |engine, Sent { news, outcome }| {
            if let (Ok(()), Some(clearance)) = (&outcome, &order.clearance) {
                engine.shared.counts.record_act(&engine.shared.recorder, &order.subject, clearance);
            }
            news.into_iter().for_each(|news| T::feed().learn(engine, news));
            engine.end_write(order, &format!("{} {name}", T::KIND.name), outcome);
        });
    }

    fn end_write(&mut self, Order { key, subject, .. }: Order, what: &str, outcome: Result<(), (Setback, ApiError)>) {
        let writing = self.writing.entry(key.clone()).or_default();
        if let Err((setback, error)) = outcome
            && writing.note(setback, &error.to_string())
        {
            self.shared.recorder.record(&subject, Event::from(&error.reason(what)));
        }
        if !self.agenda.schedule.end_write(&key) {
            return;
        }
        match writing.settle() {
            Ok(events) => {
                events
                    .into_iter()
                    .flat_map(|(_, events)| events)
                    .for_each(|it| self.shared.recorder.record(&subject, it));
                self.writing.remove(&key);
            }
            Err(pause) => self.agenda.schedule.rest(&key, after(Timestamp::now(), pause)),
        }
        self.agenda.touch(key);
    }
}

/// How one object is written, and on whose behalf.
struct Order {
    key: Key,
    subject: Subject,
    verb: Verb,
    clearance: Option<Clearance<Replace>>,
}
