//! Kubernetes events, sent in the background so that they delay no work.

use std::sync::Arc;

use herdsman_api::{Kind, Object, Time};
use herdsman_plan::Event;
use jiff::Timestamp;
use serde_json::json;
use tokio::sync::Semaphore;

use crate::cluster::Cluster;

const EVENTS: Kind = Kind { api_version: "v1", name: "Event", plural: "events" };
/// Past this backlog, events are only logged.
const BACKLOG: u32 = 50_000;
const SENDERS: usize = 2;

/// The object that an event is about.
#[derive(Clone, Debug)]
pub struct Subject {
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
    uid: String,
}

impl Subject {
    pub fn of<T: Object>(object: &T) -> Self {
        let meta = object.meta();
        Self { kind: T::KIND, namespace: meta.namespace.clone(), name: meta.name.clone(), uid: meta.uid.clone() }
    }
}

/// Logs events, and stores them in the control cluster.
#[derive(Clone)]
pub struct Recorder {
    queue: tokio::sync::mpsc::UnboundedSender<Queued>,
    room: Arc<Semaphore>,
}

struct Queued {
    subject: Subject,
    event: Event,
    at: Timestamp,
    _room: tokio::sync::OwnedSemaphorePermit,
}

impl Recorder {
    pub fn start(cluster: Cluster) -> Self {
        let (queue, mut queued) = tokio::sync::mpsc::unbounded_channel();
        let queued = futures::stream::poll_fn(move |context| queued.poll_recv(context));
        tokio::spawn(async move {
            futures::StreamExt::for_each_concurrent(queued, SENDERS, |item| send(&cluster, item)).await
        });
        Self { queue, room: Arc::new(Semaphore::new(BACKLOG as usize)) }
    }

    pub fn record(&self, subject: &Subject, event: Event) {
        let (kind, name, reason) = (subject.kind.name, subject.name.as_str(), event.reason);
        if event.warning {
            tracing::warn!(kind, name, reason, "{}", event.message);
        } else {
            tracing::info!(kind, name, reason, "{}", event.message);
        }
        if let Ok(room) = self.room.clone().try_acquire_owned() {
            let _ = self.queue.send(Queued { subject: subject.clone(), event, at: Timestamp::now(), _room: room });
        }
    }

    /// Waits until the backlog has been sent.
    pub async fn flush(&self) {
        drop(self.room.acquire_many(BACKLOG).await);
    }
}

async fn send(cluster: &Cluster, queued: Queued) {
    // The writes that are queued go first. The turn is not kept, so a slow event holds up none of them.
    drop(cluster.slot().await);
    let (subject, at) = (&queued.subject, Time::from(queued.at));
    let prefix: String = subject.name.chars().take(200).collect();
    let event = json!({
        "apiVersion": EVENTS.api_version,
        "kind": EVENTS.name,
        "metadata": { "name": format!("{}.{:x}", prefix.trim_end_matches(['.', '-']), queued.at.as_nanosecond()) },
        "involvedObject": {
            "apiVersion": subject.kind.api_version,
            "kind": subject.kind.name,
            "namespace": subject.namespace,
            "name": subject.name,
            "uid": subject.uid,
        },
        "type": if queued.event.warning { "Warning" } else { "Normal" },
        "reason": queued.event.reason,
        "message": queued.event.message,
        "source": { "component": "herdsman" },
        "firstTimestamp": at,
        "lastTimestamp": at,
        "count": 1,
    });
    if let Err(error) = cluster.post(EVENTS, &subject.namespace, event).await {
        tracing::debug!(%error, "an event could not be stored");
    }
    drop(queued);
}
