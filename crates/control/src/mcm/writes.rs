//! Carrying out a plan's writes, and feeding their answers back into the caches.

use std::sync::Arc;

use herdsman_api::keys::label;
use herdsman_plan::machine::Fenced;
use herdsman_plan::standing::after;
use herdsman_plan::{AnyObject, Event, Plan, Write};
use http::StatusCode;
use jiff::{SignedDuration, Timestamp};

use super::engine::{Engine, Key, Queue, Shared};
use super::watches::Cached;
use crate::cluster::{ApiError, Part, WatchEvent};
use crate::gate::Needs;
use crate::recorder::Subject;

const MAX_PAUSE: SignedDuration = SignedDuration::from_secs(30);
/// Losing this many races in a row is ordinary, and costs no pause.
const FREE_RACES: u32 = 3;

/// How the writes of one object's plans are going. It is dropped when there is nothing to remember.
#[derive(Default)]
pub struct Writing {
    /// The API server's words for the latest write that it refused, until one like it succeeds.
    pub refusal: Option<String>,
    /// How many plans in a row have had a write fail.
    failures: u32,
    worst: Option<Setback>,
    edits: bool,
    events: Option<(Subject, Vec<Event>)>,
}

impl Writing {
    pub fn is_failing(&self) -> bool {
        self.failures > 0
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Setback {
    /// The snapshot was out of date. The cache has been refreshed.
    Race,
    /// No answer, or the write was withheld.
    Silence,
    Refusal,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verb {
    Create,
    Patch(Part),
    Delete,
}

/// A write, with the clearance that it needs if it is destructive.
pub struct Order {
    pub write: Write,
    pub fenced: Option<Fenced>,
}

impl Engine {
    /// Carries out a plan that consists of writes alone.
    pub fn carry_out(&mut self, key: &Key, subject: Subject, plan: Plan, now: Timestamp) {
        self.heed_wake(key, &plan, now);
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
            let (verb, object) = match write {
                Write::Create(object) => (Verb::Create, object),
                Write::Update(object) => (Verb::Patch(Part::Main), object),
                Write::UpdateStatus(object) => (Verb::Patch(Part::Status), object),
                Write::Delete(object) => (Verb::Delete, object),
            };
            let needs = needs(key.queue, verb, &object, fenced.as_ref(), self.standing.freeze.is_some());
            let act = fenced.map(|fenced| (subject.clone(), fenced));
            match object {
                AnyObject::Deployment(object) => self.write(key, verb, *object, needs, act),
                AnyObject::Set(object) => self.write(key, verb, *object, needs, act),
                AnyObject::Machine(object) => self.write(key, verb, *object, needs, act),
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
        // Boxed, so that the many writes that only wait for their turn stay small.
        let work = async move {
            let _slot = T::cluster(&shared).slot().await;
            Box::pin(send(&shared, verb, before, object, needs, act.as_ref().map(|(_, fenced)| fenced))).await.with(act)
        };
        self.spawn(work, move |engine, Sent { news, outcome, act }| {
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
        if let Err((setback, error)) = outcome {
            if setback == Setback::Refusal && writing.worst != Some(setback) && writing.refusal.is_none() {
                tracing::warn!(kind = ?key.queue, name = &*key.name, error, "a write was refused");
                writing.refusal = Some(error);
            }
            writing.worst = writing.worst.max(Some(setback));
        }
        if !self.agenda.schedule.end_write(key) {
            return;
        }
        match (writing.worst.take(), writing.events.take()) {
            (None, events) => {
                if let Some((subject, events)) = events.filter(|_| key.queue != Queue::Node) {
                    events.into_iter().for_each(|event| self.shared.recorder.record(&subject, event));
                }
                if writing.edits || writing.refusal.is_none() {
                    self.writing.remove(key);
                }
            }
            (Some(setback), _) => {
                writing.failures += 1;
                self.shared.telemetry.retried(key.queue);
                let steps = writing.failures.saturating_sub(if setback == Setback::Race { FREE_RACES } else { 0 });
                let cap = if setback == Setback::Refusal { MAX_PAUSE } else { MAX_PAUSE / 15 };
                let pause = SignedDuration::from_millis((50 << steps.min(12)) - 50).min(cap);
                self.agenda.schedule.rest(key, after(Timestamp::now(), pause));
            }
        }
        self.agenda.touch(key.queue, &key.name);
        self.writes_ended(key);
    }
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

struct Sent<T> {
    news: Option<WatchEvent<T>>,
    outcome: Result<(), (Setback, ApiError)>,
    act: Option<(Subject, Fenced)>,
}

impl<T> Sent<T> {
    fn new(news: Option<WatchEvent<T>>, outcome: Result<(), (Setback, ApiError)>) -> Self {
        Self { news, outcome, act: None }
    }

    fn with(self, act: Option<(Subject, Fenced)>) -> Self {
        Self { act, ..self }
    }
}

async fn send<T: Cached>(
    shared: &Shared,
    verb: Verb,
    before: Option<Arc<T>>,
    object: T,
    needs: Option<Needs>,
    fenced: Option<&Fenced>,
) -> Sent<T> {
    let cluster = T::cluster(shared);
    let answer = async {
        match needs {
            Some(needs) => shared.gate.confirm(needs).await?,
            None => shared.gate.pass(Needs::target_if(T::IN_TARGET))?,
        }
        if fenced.is_some_and(|fenced| Timestamp::now() >= fenced.valid_until()) {
            return Err(ApiError::Withheld);
        }
        match (verb, &before) {
            (Verb::Create, _) => cluster.create(&object).await.map(Some),
            (Verb::Patch(part), Some(before)) => cluster.patch(&**before, &object, part).await.map(Some),
            (Verb::Delete, Some(before)) => cluster.delete(before.meta()).await,
            (_, None) => Err(ApiError::Withheld),
        }
    };
    match answer.await {
        Ok(Some(written)) if written.meta().is_deleting() && written.meta().finalizers.is_empty() => {
            Sent::new(Some(WatchEvent::Deleted(written)), Ok(()))
        }
        Ok(Some(written))
            if before.is_some_and(|before| before.meta().resource_version == written.meta().resource_version) =>
        {
            Sent::new(
                None,
                Err((
                    Setback::Refusal,
                    ApiError::Unanswered("the API server dropped the change; are the CRDs up to date?".into()),
                )),
            )
        }
        Ok(Some(written)) => Sent::new(Some(WatchEvent::Put(written)), Ok(())),
        Ok(None) => Sent::new(Some(WatchEvent::Deleted(object)), Ok(())),
        Err(error) if error.is(StatusCode::CONFLICT) || (error.is(StatusCode::NOT_FOUND) && verb != Verb::Create) => {
            match cluster.get::<T>(&object.meta().namespace, object.name()).await {
                Ok(Some(live)) => Sent::new(Some(WatchEvent::Put(live)), Err((Setback::Race, error))),
                Ok(None) => Sent::new(Some(WatchEvent::Deleted(object)), Err((Setback::Race, error))),
                Err(error) => Sent::new(None, Err((Setback::Silence, error))),
            }
        }
        Err(error) => {
            shared.gate.note(&error);
            // An admission webhook that is down answers 500, and the operator should hear of that.
            let setback = if matches!(error, ApiError::Refused { .. })
                && !error.is(StatusCode::TOO_MANY_REQUESTS)
                && !error.is(StatusCode::SERVICE_UNAVAILABLE)
            {
                Setback::Refusal
            } else {
                Setback::Silence
            };
            Sent::new(None, Err((setback, error)))
        }
    }
}
