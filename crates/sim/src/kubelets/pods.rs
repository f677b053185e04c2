//! Starting and stopping the pods of live Nodes.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use kube::core::WatchEvent;
use serde_json::{Value, json};

use super::{Fleet, HOLD_POD_LABEL, node};
use crate::cluster::{Cluster, Object, refusal, unless_missing};
use crate::kind::Kind;

/// What a kubelet still has to do for a pod.
#[derive(Clone, Copy)]
enum Chore {
    Start,
    Remove,
}

fn chore(pod: &Value) -> Option<Chore> {
    let metadata = &pod["metadata"];
    if metadata["labels"][HOLD_POD_LABEL].is_string() {
        None
    } else if metadata["deletionTimestamp"].is_string() {
        (metadata["deletionGracePeriodSeconds"] != 0).then_some(Chore::Remove)
    } else {
        let finished = matches!(pod.text("/status/phase"), "Succeeded" | "Failed");
        (!finished && !pod.is("Ready")).then_some(Chore::Start)
    }
}

/// Pods with a chore, by UID.
#[derive(Default)]
struct Backlog(HashMap<String, (Chore, Value)>);

impl Backlog {
    fn note(&mut self, pod: Value, chore: Option<Chore>) {
        let uid = pod.text("/metadata/uid").to_owned();
        match chore {
            Some(chore) => self.0.insert(uid, (chore, pod)),
            None => self.0.remove(&uid),
        };
    }

    fn take_due(&mut self, fleet: &Fleet) -> Vec<(Chore, Value)> {
        let live = fleet.live.borrow();
        let due = (self.0).extract_if(|_, (_, pod)| live.contains(pod.text("/spec/nodeName")));
        due.map(|(_, entry)| entry).collect()
    }
}

pub(super) async fn run(fleet: Arc<Fleet>) -> Result<()> {
    loop {
        // Whatever ended the watch, a fresh list brings back what was left undone.
        let _ = follow(&fleet).await;
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

async fn follow(fleet: &Fleet) -> Result<()> {
    let path = Kind::POD.path(None);
    let list = fleet.cluster.read(&path).await?;
    let mut backlog = Backlog::default();
    for pod in list.items("/items") {
        backlog.note(pod.clone(), chore(pod));
    }
    let version = list.text("/metadata/resourceVersion");
    let request = http::Request::get(format!("{path}?watch=true&resourceVersion={version}"));
    let client = fleet.cluster.client();
    let events = client.request_events::<Value>(request.body(Vec::new())?).await?;
    let mut batches = pin!(events.ready_chunks(256));
    let mut live = fleet.live.subscribe();
    loop {
        stream::iter(backlog.take_due(fleet).into_iter().map(Ok))
            .try_for_each_concurrent(16, |(chore, pod)| carry_out(&fleet.cluster, chore, pod))
            .await?;
        let batch = tokio::select! {
            _ = live.changed() => continue,
            batch = batches.next() => batch,
        };
        let Some(batch) = batch else { return Ok(()) };
        for event in batch {
            match event? {
                WatchEvent::Added(pod) | WatchEvent::Modified(pod) => {
                    let chore = chore(&pod);
                    backlog.note(pod, chore);
                }
                WatchEvent::Deleted(pod) => backlog.note(pod, None),
                WatchEvent::Bookmark(_) => {}
                WatchEvent::Error(status) => bail!("the watch of pods failed: {status}"),
            }
        }
    }
}

async fn carry_out(cluster: &Cluster, chore: Chore, pod: Value) -> Result<()> {
    let cluster = cluster.within(pod.text("/metadata/namespace"));
    let unchanged = json!({"resourceVersion": pod["metadata"]["resourceVersion"]});
    let result = match chore {
        Chore::Start => {
            let mut patch = readiness("True");
            patch["metadata"] = unchanged;
            patch["status"]["phase"] = json!("Running");
            cluster.merge_status(Kind::POD, pod.name(), &patch).await
        }
        Chore::Remove => {
            let options = json!({"gracePeriodSeconds": 0, "preconditions": unchanged});
            cluster.delete_with(Kind::POD, pod.name(), &options).await
        }
    };
    match result {
        // The pod has changed, and the watch will say how.
        Err(error) if matches!(refusal(&error), Some(404 | 409)) => Ok(()),
        other => other,
    }
}

/// Does what the node controller does to the pods of a silent Node.
pub(super) async fn mark_unready(cluster: &Cluster, node: &str) -> Result<()> {
    let path = format!("{}?fieldSelector=spec.nodeName%3D{node}", Kind::POD.path(None));
    for pod in cluster.list_at(&path).await? {
        if pod.is("Ready") {
            let cluster = cluster.within(pod.text("/metadata/namespace"));
            let patch = readiness("False");
            unless_missing(cluster.merge_status(Kind::POD, pod.name(), &patch).await)?;
        }
    }
    Ok(())
}

fn readiness(status: &str) -> Value {
    let now = node::stamp(Timestamp::now());
    let conditions =
        ["ContainersReady", "Ready"].map(|kind| json!({"type": kind, "status": status, "lastTransitionTime": now}));
    json!({"status": {"conditions": conditions}})
}
