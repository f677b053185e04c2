//! Sending one write, and backing off when writes fail.

use std::sync::Arc;

use herdsman_api::Object;
use herdsman_plan::{Event, Write};
use http::StatusCode;
use jiff::{SignedDuration, Timestamp};

use crate::cluster::{ApiError, Cluster, Part, WatchEvent};
use crate::gate::{Gate, Needs};
use crate::recorder::Subject;

const MAX_PAUSE: SignedDuration = SignedDuration::from_secs(30);
/// Losing this many races in a row is ordinary, and costs no pause.
const FREE_RACES: u32 = 3;

/// How the writes of one object's plans are going. It is dropped when there is nothing to remember.
#[derive(Default)]
pub struct Writing {
    /// The API server's words for the latest write that it refused, until one like it succeeds.
    pub refusal: Option<String>,
    /// Whether the plan writes more than its object's status.
    pub edits: bool,
    /// What to record if all the plan's writes succeed.
    pub events: Option<(Subject, Vec<Event>)>,
    /// How many plans in a row have had a write fail.
    failures: u32,
    worst: Option<Setback>,
}

impl Writing {
    pub fn is_failing(&self) -> bool {
        self.failures > 0
    }

    /// Takes in a failed write, and says whether it is the first to be refused.
    pub fn note(&mut self, setback: Setback, error: &str) -> bool {
        let is_first = setback == Setback::Refusal && self.worst != Some(setback) && self.refusal.is_none();
        if is_first {
            self.refusal = Some(error.into());
        }
        self.worst = self.worst.max(Some(setback));
        is_first
    }

    /// Once a plan's last write has ended: its events if all have succeeded, or else how long to pause.
    pub fn settle(&mut self) -> Result<Option<(Subject, Vec<Event>)>, SignedDuration> {
        let events = self.events.take();
        let Some(setback) = self.worst.take() else { return Ok(events) };
        self.failures += 1;
        let steps = self.failures.saturating_sub(if setback == Setback::Race { FREE_RACES } else { 0 });
        let cap = if setback == Setback::Refusal { MAX_PAUSE } else { MAX_PAUSE / 15 };
        Err(SignedDuration::from_millis((50 << steps.min(12)) - 50).min(cap))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Setback {
    /// The snapshot was out of date. The cache has been refreshed.
    Race,
    /// No answer, or the write was withheld.
    Silence,
    Refusal,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    Create,
    Patch(Part),
    /// For a kind whose type has every field, where patches are not granted.
    Replace,
    Delete,
}

impl Verb {
    pub fn of<O>(write: Write<O>) -> (Self, O) {
        match write {
            Write::Create(object) => (Self::Create, object),
            Write::Update(object) => (Self::Patch(Part::Main), object),
            Write::UpdateStatus(object) => (Self::Patch(Part::Status), object),
            Write::Delete(object) => (Self::Delete, object),
        }
    }
}

/// What must hold when a write leaves.
#[derive(Clone, Copy)]
pub enum Permit {
    /// These clusters are not known to be down.
    Harmless(Needs),
    /// They have just answered, and the clearance, if there is one, lasts.
    Weighty(Needs, Option<Timestamp>),
}

pub struct Sent<T> {
    pub news: Option<WatchEvent<T>>,
    pub outcome: Result<(), (Setback, ApiError)>,
}

impl<T> Sent<T> {
    fn new(news: Option<WatchEvent<T>>, outcome: Result<(), (Setback, ApiError)>) -> Self {
        Self { news, outcome }
    }
}

/// Sends a write in its turn. `before` is the object as the snapshot had it.
pub async fn send<T: Object>(
    cluster: &Cluster,
    gate: &Gate,
    permit: Permit,
    verb: Verb,
    before: Option<Arc<T>>,
    object: T,
) -> Sent<T> {
    if let Some(rehearsal) = cluster.rehearsal() {
        return Sent::new(Some(rehearsal.write(verb, before.as_deref(), object)), Ok(()));
    }
    let _slot = cluster.slot().await;
    // Boxed, so that the many writes that only wait for their turn stay small.
    Box::pin(send_now(cluster, gate, permit, verb, before, object)).await
}

async fn send_now<T: Object>(
    cluster: &Cluster,
    gate: &Gate,
    permit: Permit,
    verb: Verb,
    before: Option<Arc<T>>,
    object: T,
) -> Sent<T> {
    let answer = async {
        match permit {
            Permit::Harmless(needs) => gate.pass(needs)?,
            Permit::Weighty(needs, _) => gate.confirm(needs).await?,
        }
        if matches!(permit, Permit::Weighty(_, Some(until)) if Timestamp::now() >= until) {
            return Err(ApiError::Withheld);
        }
        match (verb, &before) {
            (Verb::Create, _) => cluster.create(&object).await.map(Some),
            (Verb::Patch(part), Some(before)) => cluster.patch(&**before, &object, part).await.map(Some),
            (Verb::Replace, Some(_)) => cluster.replace(&object).await.map(Some),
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
            gate.note(&error);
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
