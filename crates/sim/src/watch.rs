//! Following the changes to the objects of one kind.

use std::pin::pin;

use anyhow::{Result, bail};
use futures::TryStreamExt;
use kube::core::WatchEvent;
use serde_json::Value;

use crate::cluster::{Cluster, Object};

/// The resource version of an object or list. Within one API server it orders the changes of all kinds.
pub fn version_of(object: &Value) -> u64 {
    object.text("/metadata/resourceVersion").parse().unwrap_or_default()
}

#[derive(Clone)]
pub(crate) struct Change {
    pub object: Value,
    pub is_removal: bool,
}

/// Passes on every change after `version` to the objects at a path. It ends only with an error.
pub(crate) async fn follow(cluster: Cluster, path: String, mut version: u64, note: impl Fn(Change)) -> Result<()> {
    let client = cluster.client();
    // The server ends a watch whose reader is slow.
    loop {
        let request = http::Request::get(format!("{path}?watch=true&resourceVersion={version}"));
        let mut events = pin!(client.request_events::<Value>(request.body(Vec::new())?).await?);
        while let Some(event) = events.try_next().await? {
            let (object, is_removal) = match event {
                WatchEvent::Added(object) | WatchEvent::Modified(object) => (object, false),
                WatchEvent::Deleted(object) => (object, true),
                WatchEvent::Bookmark(_) => continue,
                WatchEvent::Error(status) => bail!("the watch of {path} failed: {status}"),
            };
            version = version_of(&object);
            note(Change { object, is_removal });
        }
    }
}
