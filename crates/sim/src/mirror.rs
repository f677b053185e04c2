//! A live copy of the objects of some kinds, for waits and decisions that must not poll.

use std::collections::{BTreeMap, HashMap};
use std::convert::Infallible;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::cluster::{Cluster, Object};
use crate::kind::Kind;
use crate::watch::{Change, follow, version_of};

const RELIST_PAUSE: Duration = Duration::from_millis(200);

/// The objects as last heard of. Each kind lags by itself.
#[derive(Default)]
pub struct Objects(HashMap<&'static str, BTreeMap<String, Value>>);

impl Objects {
    /// The objects of a kind, by name.
    pub fn all(&self, kind: Kind) -> impl Iterator<Item = &Value> {
        self.0.get(kind.plural).into_iter().flat_map(BTreeMap::values)
    }

    /// One object.
    pub fn get(&self, kind: Kind, name: &str) -> Option<&Value> {
        self.0.get(kind.plural)?.get(name)
    }

    fn note(&mut self, kind: Kind<'static>, Change { object, is_removal }: Change) {
        let objects = self.0.entry(kind.plural).or_default();
        if is_removal {
            objects.remove(object.name());
        } else if objects.get(object.name()).is_none_or(|known| version_of(known) < version_of(&object)) {
            objects.insert(object.name().to_owned(), object);
        }
    }
}

/// Follows some kinds in one namespace, until dropped.
pub struct Mirror {
    objects: watch::Sender<Objects>,
    _watches: JoinSet<Infallible>,
}

impl Mirror {
    /// Returns once every kind has been listed. No two may have the same plural.
    pub async fn start(cluster: &Cluster, kinds: &[Kind<'static>]) -> Result<Self> {
        let (objects, mut watches) = (watch::Sender::<Objects>::default(), JoinSet::new());
        for &kind in kinds {
            let version = list(cluster, kind, &objects).await?;
            watches.spawn(keep_up(cluster.clone(), kind, version, objects.clone()));
        }
        Ok(Self { objects, _watches: watches })
    }

    /// Looks at the objects.
    pub fn read<T>(&self, look: impl FnOnce(&Objects) -> T) -> T {
        look(&self.objects.borrow())
    }

    /// Waits until a condition holds, which is tested after every change.
    pub async fn until(&self, holds: impl FnMut(&Objects) -> bool) {
        // It fails only without a sender.
        let _ = self.objects.subscribe().wait_for(holds).await;
    }

    /// Tells of every later change.
    pub(crate) fn subscribe(&self) -> watch::Receiver<Objects> {
        self.objects.subscribe()
    }

    /// Takes in the reply to a write ahead of the watch, unless the object has gone meanwhile.
    pub(crate) fn update(&self, kind: Kind<'static>, object: Value) {
        self.objects.send_modify(|objects| {
            if objects.get(kind, object.name()).is_some() {
                objects.note(kind, Change { object, is_removal: false });
            }
        });
    }
}

/// Returns the list's version.
async fn list(cluster: &Cluster, kind: Kind<'static>, objects: &watch::Sender<Objects>) -> Result<u64> {
    let list = cluster.read(&kind.path(Some(cluster.namespace()))).await?;
    let by_name = list.items("/items").iter().map(|object| (object.name().to_owned(), object.clone()));
    objects.send_modify(|objects| drop(objects.0.insert(kind.plural, by_name.collect())));
    Ok(version_of(&list))
}

async fn keep_up(
    cluster: Cluster,
    kind: Kind<'static>,
    mut version: u64,
    objects: watch::Sender<Objects>,
) -> Infallible {
    loop {
        let note = |change| objects.send_modify(|objects| objects.note(kind, change));
        // Whatever ended the watch, a fresh list makes up for it.
        let _ = follow(cluster.clone(), kind.path(Some(cluster.namespace())), version, note).await;
        tokio::time::sleep(RELIST_PAUSE).await;
        version = list(&cluster, kind, &objects).await.unwrap_or(version);
    }
}
