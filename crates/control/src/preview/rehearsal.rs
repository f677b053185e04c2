//! Running an engine without consequences.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use herdsman_api::Object;
use herdsman_api::core::Lease;
use herdsman_plan::reason::Reason;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;

use super::{About, Deed, Effect, Intent, Preview, Wait};
use crate::cluster::{ApiError, Cluster, Part, WatchEvent, patch};
use crate::engine::{Letters, Tasks, Verb};
use crate::lease::Leadership;
use crate::recorder::Subject;

/// How long timers are waited for in all. It covers the pause between two listings of a cloud.
const PATIENCE: Duration = Duration::from_millis(1500);
const LIMIT: Duration = Duration::from_secs(90);
/// How often it is checked whether the work under way has ended.
const GLANCE: Duration = Duration::from_millis(20);
/// The start of the UID of what exists only in the rehearsal.
const IMAGINED: &str = "imagined-";

#[derive(Default)]
struct Notes {
    failure: Option<String>,
    /// The particulars of each deed: for an edit every changed field, and otherwise the first evidence.
    intents: BTreeMap<(Deed, About), BTreeSet<String>>,
    waits: BTreeMap<About, Reason>,
}

/// What an engine would have done. Clones share it.
#[derive(Clone, Default)]
pub struct Rehearsal(Arc<Mutex<Notes>>);

impl From<&Subject> for About {
    fn from(subject: &Subject) -> Self {
        Self { kind: subject.kind.name, namespace: subject.namespace.clone(), name: subject.name.clone() }
    }
}

impl Rehearsal {
    /// The leadership that a lease would give, whose UID marks what the controller owns.
    pub async fn leadership(&self, cluster: &Cluster, namespace: &str, lease: &str) -> Leadership {
        let lease = cluster.get::<Lease>(namespace, lease).await.map_err(|error| self.fail("read the Lease", &error));
        Leadership::pretended(lease.ok().flatten().map_or_else(|| IMAGINED.into(), |lease| lease.metadata.uid))
    }

    /// Ends the rehearsal, which would only be frozen from here on.
    pub fn fail(&self, act: &str, error: &ApiError) {
        self.0.lock().failure.get_or_insert_with(|| format!("cannot {act}: {error}"));
    }

    pub fn note(&self, subject: &Subject, (deed, detail): Effect) {
        let mut notes = self.0.lock();
        let details = notes.intents.entry((deed, subject.into())).or_default();
        // Evidence names the time of its read, and so differs from plan to plan.
        if details.is_empty() || deed > Deed::Delete {
            details.insert(detail);
        }
    }

    /// Takes in what the latest plan for an object waits for.
    pub fn note_wait(&self, subject: &Subject, reason: Option<&Reason>) {
        match reason {
            Some(reason) => self.0.lock().waits.insert(subject.into(), reason.clone()),
            None => self.0.lock().waits.remove(&subject.into()),
        };
    }

    /// Notes a write, and answers as the API server would.
    pub fn write<T: Object>(&self, verb: Verb, before: Option<&T>, mut object: T) -> WatchEvent<T> {
        let subject = Subject::of(&object);
        let is_real = !object.meta().uid.starts_with(IMAGINED);
        let now = Some(Timestamp::now().into());
        match (verb, before) {
            (Verb::Create, _) => {
                self.note(&subject, (Deed::Create, String::new()));
                let meta = object.meta_mut();
                (meta.uid, meta.creation_timestamp) = (format!("{IMAGINED}{:x}", rand::random::<u64>()), now);
            }
            (Verb::Delete, _) => {
                self.note(&subject, (Deed::Delete, String::new()));
                object.meta_mut().deletion_timestamp = object.meta().deletion_timestamp.or(now);
            }
            (Verb::Patch(Part::Main | Part::MainUntracked) | Verb::Replace, Some(before)) if is_real => {
                let patch = patch::between(before, &object, Part::Main).unwrap_or_default();
                changed_fields(&patch).for_each(|field| self.note(&subject, (Deed::Edit, field)));
            }
            _ => {}
        }
        let meta = object.meta_mut();
        meta.resource_version = (meta.resource_version.parse::<u64>().unwrap_or(0) + 1).to_string();
        if meta.is_deleting() && meta.finalizers.is_empty() {
            WatchEvent::Deleted(object)
        } else {
            WatchEvent::Put(object)
        }
    }

    /// Runs an engine until it has nothing left to do soon. `turn` says how long there is nothing to plan.
    pub async fn run<E: 'static>(
        &self,
        engine: &mut E,
        mut letters: Letters<E>,
        turn: fn(&mut E) -> Duration,
        tasks: fn(&E) -> &Tasks<E>,
    ) -> Preview {
        let (began, mut patience) = (Instant::now(), PATIENCE);
        while self.0.lock().failure.is_none() {
            let pause = turn(engine);
            if began.elapsed() > LIMIT {
                self.0.lock().failure = Some(format!("the reads did not end within {LIMIT:?}"));
            } else if pause.is_zero() || !letters.is_empty() {
                tokio::task::yield_now().await;
            } else if !tasks(engine).is_empty() {
                let letter = tokio::time::timeout(GLANCE, letters.recv()).await;
                letter.into_iter().flatten().for_each(|letter| letter(engine));
            } else if let Some(rest) = patience.checked_sub(pause) {
                patience = rest;
                tokio::time::sleep(pause).await;
            } else {
                break;
            }
            std::iter::from_fn(|| letters.try_recv().ok()).for_each(|letter| letter(engine));
        }
        self.findings()
    }

    fn findings(&self) -> Preview {
        let Notes { failure, intents, waits } = std::mem::take(&mut *self.0.lock());
        let intent = |((deed, object), details)| Intent { deed, object, detail: Vec::from_iter(details).join(", ") };
        let wait =
            |(object, reason): (About, Reason)| Wait { cause: reason.cause, object, message: reason.to_string() };
        let mut waits: Vec<_> = waits.into_iter().map(wait).collect();
        waits.sort();
        Preview { failure, intents: intents.into_iter().map(intent).collect(), waits, ..Preview::default() }
    }
}

/// The fields that a merge patch names, two levels deep. Text may be secret, so only numbers and switches are shown.
fn changed_fields(patch: &Value) -> impl Iterator<Item = String> {
    let sections = patch.as_object().into_iter().flatten();
    let fields =
        sections.flat_map(|(section, fields)| fields.as_object().into_iter().flatten().map(move |it| (section, it)));
    fields.filter(|(_, (name, _))| !["resourceVersion", "uid"].contains(&name.as_str())).map(
        |(section, (name, value))| match value {
            Value::Number(_) | Value::Bool(_) => format!("{section}.{name}={value}"),
            _ => format!("{section}.{name}"),
        },
    )
}
