//! Removing whatever one test left that the next could see.

use anyhow::{Result, ensure};
use futures::future::try_join_all;
use futures::{TryStreamExt, stream};
use serde_json::{Value, json};

use super::Definition;
use crate::cluster::{Cluster, Object, unless_missing};
use crate::kind::Kind;
use crate::wait::retry;

/// Wiped in this order, so that nothing is left to refuse a deletion or to recreate its object.
const STAGES: [&[Kind]; 4] = [
    &[Kind::MUTATING_WEBHOOKS, Kind::VALIDATING_WEBHOOKS],
    &[
        Kind::SECRET,
        Kind::ROLE_BINDING,
        Kind::CLUSTER_ROLE_BINDING,
        Kind::DEPLOYMENT,
        Kind::STATEFUL_SET,
        Kind::DAEMON_SET,
        Kind::JOB,
    ],
    &[Kind::REPLICA_SET],
    &[Kind::POD, Kind::PDB, Kind::PVC, Kind::PV, Kind::STORAGE_CLASS, Kind::VOLUME_ATTACHMENT, Kind::NODE, Kind::CSR],
];

pub(super) async fn wipe(admin: &Cluster) -> Result<()> {
    let definitions = Definition::all(admin).await?;
    let custom: Vec<_> = definitions.iter().map(Definition::kind).collect();
    retry(|| async {
        let mut found = 0;
        for stage in STAGES.into_iter().chain([custom.as_slice()]) {
            let counts = try_join_all(stage.iter().map(|kind| remove_all(admin, *kind))).await?;
            found += counts.iter().sum::<usize>();
        }
        ensure!(found == 0, "{found} objects of the last lease keep coming back");
        Ok(())
    })
    .await
}

/// Returns how many objects there were.
async fn remove_all(admin: &Cluster, kind: Kind<'_>) -> Result<usize> {
    let path = kind.path(None) + "?labelSelector=!kubernetes.io/bootstrapping";
    let objects = admin.list_at(&path).await?;
    let count = objects.len();
    stream::iter(objects.into_iter().map(Ok)).try_for_each_concurrent(16, |object| remove(admin, kind, object)).await?;
    Ok(count)
}

/// Deletes an object at once, whatever finalizers it has.
pub(crate) async fn remove(admin: &Cluster, kind: Kind<'_>, object: Value) -> Result<()> {
    let cluster = admin.within(object.text("/metadata/namespace"));
    if !object.items("/metadata/finalizers").is_empty() {
        let patch = json!({"metadata": {"finalizers": null}});
        unless_missing(cluster.patch(kind, object.name(), &patch).await)?;
    }
    let options = json!({"gracePeriodSeconds": 0, "propagationPolicy": "Background"});
    cluster.delete_with(kind, object.name(), &options).await
}
