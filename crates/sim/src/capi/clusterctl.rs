//! `clusterctl move`.

use std::collections::HashMap;

use anyhow::Result;
use serde_json::{Value, json};

use super::HetznerWorld;
use crate::cluster::{Cluster, Object};
use crate::control_plane::{Definition, remove};
use crate::kind::Kind;
use crate::manifests::Edit;
use crate::site::must;

const MOVE_LABELS: [&str; 2] = ["clusterctl.cluster.x-k8s.io/move", "clusterctl.cluster.x-k8s.io/move-hierarchy"];
const UID: &str = "/metadata/uid";
const OWNERS: &str = "/metadata/ownerReferences";

type Entry<'a> = (Kind<'a>, Value);

impl HetznerWorld {
    /// Moves every Cluster with what it owns, and whatever is labelled for a move. The copies have new UIDs and no
    /// status; the originals lose their finalizers and are deleted.
    pub async fn move_to(&self, destination: &Self) {
        self.set_all_paused(true).await;
        let source = self.control.cluster();
        let definitions = must(Definition::all(source).await);
        let entries = must(collect(source, &definitions).await);
        must(recreate(&entries, destination.control.cluster()).await);
        for (kind, object) in entries.into_iter().rev() {
            must(remove(source, kind, object).await);
        }
        destination.set_all_paused(false).await;
    }

    /// Like [`HetznerWorld::move_to`], but the originals stay as they are, as when a backup is restored elsewhere.
    pub async fn copy_to(&self, destination: &Self) {
        let definitions = must(Definition::all(self.control.cluster()).await);
        let entries = must(collect(self.control.cluster(), &definitions).await);
        must(recreate(&entries, destination.control.cluster()).await);
        destination.set_all_paused(false).await;
    }

    async fn set_all_paused(&self, paused: bool) {
        for cluster in self.list(Kind::CLUSTER).await {
            self.set_paused(cluster.name(), paused).await;
        }
    }
}

/// What moves, with owners before what they own.
async fn collect<'a>(source: &Cluster, definitions: &'a [Definition]) -> Result<Vec<Entry<'a>>> {
    let mut rest = Vec::new();
    for kind in definitions.iter().map(Definition::kind).filter(|kind| kind.namespaced) {
        rest.extend(source.list(kind).await?.into_iter().map(|object| (kind, object)));
    }
    // Lists of built-in kinds leave out the type of their items.
    let typed = |secret: Value| (Kind::SECRET, secret.with(json!({"apiVersion": "v1", "kind": "Secret"})));
    rest.extend(source.list(Kind::SECRET).await?.into_iter().map(typed));

    let holds = |entries: &[Entry], owner: &Value| entries.iter().any(|(_, object)| object.text(UID) == owner["uid"]);
    let mut moving = Vec::new();
    loop {
        let is_next = |(kind, object): &Entry| {
            let is_labelled = MOVE_LABELS.iter().any(|label| object["metadata"]["labels"][label].is_string());
            let owners = object.items(OWNERS);
            let is_wanted = *kind == Kind::CLUSTER || is_labelled || owners.iter().any(|owner| holds(&moving, owner));
            is_wanted && !owners.iter().any(|owner| holds(&rest, owner))
        };
        let (next, later): (Vec<_>, Vec<_>) = rest.iter().cloned().partition(is_next);
        if next.is_empty() {
            return Ok(moving);
        }
        moving.extend(next);
        rest = later;
    }
}

/// Clusters arrive paused.
async fn recreate(entries: &[Entry<'_>], destination: &Cluster) -> Result<()> {
    let mut new_uids = HashMap::<&str, String>::new();
    for (kind, object) in entries {
        let renew = |owner: &Value| Some(owner.clone().with(json!({"uid": new_uids.get(owner.text("/uid"))?})));
        let owners: Vec<_> = object.items(OWNERS).iter().filter_map(renew).collect();
        let metadata = json!({
            "namespace": null,
            "uid": null,
            "resourceVersion": null,
            "creationTimestamp": null,
            "managedFields": null,
            "ownerReferences": owners,
        });
        let mut copy = object.clone().with(json!({"metadata": metadata, "status": null}));
        if *kind == Kind::CLUSTER {
            copy["spec"]["paused"] = true.into();
        }
        new_uids.insert(object.text(UID), destination.create(&copy).await?.text(UID).to_owned());
    }
    Ok(())
}
