//! Every version of the objects of one kind, so that a test can judge the way as well as the end.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use serde_json::Value;
use tokio::task::JoinSet;

use crate::cluster::{Cluster, Object};
use crate::kind::Kind;
use crate::lock;
use crate::wait::eventually;
pub use crate::watch::version_of;
use crate::watch::{Change, follow};

/// A recording in progress, which ends when it is dropped.
pub struct Recording {
    cluster: Cluster,
    path: String,
    so_far: Arc<Mutex<History>>,
    _watch: JoinSet<Result<()>>,
}

impl Recording {
    /// Starts with the objects as they are now, in the cluster's namespace.
    pub async fn start(cluster: &Cluster, kind: Kind<'_>) -> Result<Self> {
        let path = kind.path(Some(cluster.namespace()));
        let list = cluster.read(&path).await?;
        let present = list.items("/items").iter().map(|object| Change { object: object.clone(), is_removal: false });
        let changes: Vec<_> = present.collect();
        let so_far = Arc::new(Mutex::new(History { present_at_start: changes.len(), changes }));
        let mut watch = JoinSet::new();
        let history = so_far.clone();
        let note = move |change| lock(&history).changes.push(change);
        watch.spawn(follow(cluster.clone(), path.clone(), version_of(&list), note));
        Ok(Self { cluster: cluster.clone(), path, so_far, _watch: watch })
    }

    /// Everything that has happened up to this call.
    pub async fn history(&self) -> Result<History> {
        let list = self.cluster.read(&self.path).await?;
        let has_caught_up = async || {
            let history = lock(&self.so_far);
            let until_list = history.changes.iter().filter(|change| version_of(&change.object) <= version_of(&list));
            let mut state = BTreeMap::new();
            until_list.for_each(|change| apply(&mut state, change));
            let listed = list.items("/items").iter().map(|object| (object.name(), version_of(object)));
            let recorded = state.into_iter().map(|(name, object)| (name, version_of(object)));
            (recorded.collect::<BTreeMap<_, _>>() == listed.collect()).then(|| history.clone())
        };
        Ok(eventually("the recording has caught up", has_caught_up).await)
    }
}

/// The changes to the objects of one kind, in order.
#[derive(Clone)]
pub struct History {
    changes: Vec<Change>,
    present_at_start: usize,
}

impl History {
    /// Every version of every object.
    pub fn versions(&self) -> impl Iterator<Item = &Value> {
        self.changes.iter().filter(|change| !change.is_removal).map(|change| &change.object)
    }

    /// The values that something of one object has had, without repeats in a row.
    pub fn course<'a, T: PartialEq>(&'a self, name: &str, of: impl Fn(&'a Value) -> T) -> Vec<T> {
        let mut course: Vec<_> = self.versions().filter(|object| object.name() == name).map(of).collect();
        course.dedup();
        course
    }

    /// How many objects matched, at the start and after each change, with the version of that moment.
    pub fn counts(&self, matches: impl Fn(&Value) -> bool) -> Vec<(u64, usize)> {
        let mut state = BTreeMap::new();
        let counts = self.changes.iter().map(|change| {
            apply(&mut state, change);
            (version_of(&change.object), state.values().filter(|object| matches(object)).count())
        });
        std::iter::once((0, 0)).chain(counts).skip(self.present_at_start).collect()
    }

    /// The fewest objects that matched at one time.
    pub fn fewest(&self, matches: impl Fn(&Value) -> bool) -> usize {
        self.counts(matches).into_iter().map(|(_, count)| count).min().unwrap_or_default()
    }

    /// The most objects that matched at one time.
    pub fn most(&self, matches: impl Fn(&Value) -> bool) -> usize {
        self.counts(matches).into_iter().map(|(_, count)| count).max().unwrap_or_default()
    }
}

fn apply<'a>(state: &mut BTreeMap<&'a str, &'a Value>, change: &'a Change) {
    match change.is_removal {
        true => state.remove(change.object.name()),
        false => state.insert(change.object.name(), &change.object),
    };
}
