//! The cache of one kind.
//!
//! Watches and the answers to our own writes both feed it, and the higher resource version wins.
//! So a plan always sees the effect of the last one, however far the watch lags.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use herdsman_api::{Meta, Object};

use crate::cluster::Listing;

/// How long a deleted object is kept from coming back through a late message.
const MOURNING: Duration = Duration::from_secs(600);

/// Picks the value under which an object is indexed.
pub type IndexKey<T> = fn(&T) -> Option<&str>;

/// What has happened to one object.
pub struct Change<T> {
    pub old: Option<Arc<T>>,
    pub new: Option<Arc<T>>,
}

impl<T> Change<T> {
    /// The object before and after, as far as it exists.
    pub fn both(&self) -> impl Iterator<Item = &T> {
        self.old.as_deref().into_iter().chain(self.new.as_deref())
    }
}

struct Index<T> {
    key: IndexKey<T>,
    names: HashMap<Box<str>, HashSet<Arc<str>>>,
}

pub struct Store<T> {
    /// Whether the cache is complete and its watch is running.
    pub synced: bool,
    /// Whether the changes of the first listing have all been dealt with.
    pub has_been_listed: bool,
    key: fn(&Meta) -> &str,
    /// Whether keys and index values are given as [`scoped`] spells them.
    is_scoped: bool,
    items: HashMap<Arc<str>, Arc<T>>,
    indexes: Vec<Index<T>>,
    dead: HashSet<Arc<str>>,
    deaths: VecDeque<(Instant, Arc<str>)>,
}

impl<T: Object> Store<T> {
    /// A store of objects whose names are unique.
    pub fn by_name(indexes: &[IndexKey<T>]) -> Self {
        Self {
            synced: false,
            has_been_listed: false,
            key: |meta| &meta.name,
            is_scoped: false,
            items: HashMap::new(),
            indexes: indexes.iter().map(|&key| Index { key, names: HashMap::new() }).collect(),
            dead: HashSet::new(),
            deaths: VecDeque::new(),
        }
    }

    /// A store that spans namespaces.
    pub fn by_uid(indexes: &[IndexKey<T>]) -> Self {
        Self { key: |meta| &meta.uid, ..Self::by_name(indexes) }
    }

    /// A store that spans namespaces, and finds objects within one.
    pub fn by_namespace(indexes: &[IndexKey<T>]) -> Self {
        Self { is_scoped: true, ..Self::by_name(indexes) }
    }

    /// The object of a name in a namespace, in a store [`Self::by_namespace`].
    pub fn get_in(&self, namespace: &str, name: &str) -> Option<&T> {
        self.get(&scoped(namespace, name)).map(|object| &**object)
    }

    /// Like [`Self::find`], in a store [`Self::by_namespace`].
    pub fn find_in<'a>(
        &'a self,
        index: usize,
        namespace: &str,
        value: &str,
    ) -> impl Iterator<Item = &'a T> + use<'a, T> {
        self.find(index, &scoped(namespace, value))
    }

    /// What is cached under an object's key.
    pub fn held(&self, meta: &Meta) -> Option<&Arc<T>> {
        self.get(&within(self.is_scoped, meta, (self.key)(meta)))
    }

    pub fn get(&self, key: &str) -> Option<&Arc<T>> {
        self.items.get(key)
    }

    pub fn all(&self) -> impl Iterator<Item = &T> {
        self.items.values().map(|item| &**item)
    }

    /// All objects, to be read away from the engine.
    pub fn snapshot(&self) -> Vec<Arc<T>> {
        self.items.values().cloned().collect()
    }

    /// The objects that have `value` in the index at this position.
    pub fn find<'a>(&'a self, index: usize, value: &str) -> impl Iterator<Item = &'a T> + use<'a, T> {
        self.indexes[index].names.get(value).into_iter().flatten().filter_map(|name| Some(&**self.items.get(name)?))
    }

    /// Takes in a version of an object, unless a later one is known.
    pub fn put(&mut self, object: T) -> Option<Change<T>> {
        let meta = object.meta();
        if self.dead.contains(meta.uid.as_str())
            || self.held(meta).is_some_and(|held| version(held.meta()) >= version(meta))
        {
            return None;
        }
        Some(self.insert(object))
    }

    /// Takes in that an object is gone.
    pub fn remove(&mut self, meta: &Meta) -> Option<Change<T>> {
        while let Some((_, uid)) = self.deaths.pop_front_if(|(at, _)| at.elapsed() > MOURNING) {
            self.dead.remove(&uid);
        }
        let uid: Arc<str> = meta.uid.as_str().into();
        if self.dead.insert(uid.clone()) {
            self.deaths.push_back((Instant::now(), uid));
        }
        self.held(meta).filter(|held| held.meta().uid == meta.uid)?;
        Some(Change { old: self.take(&within(self.is_scoped, meta, (self.key)(meta))), new: None })
    }

    /// Takes in a full listing. What we have written since it was made stays.
    pub fn replace(&mut self, listing: Listing<T>, known_before: u64) -> Vec<Change<T>> {
        let listed_at = listing.version.parse().unwrap_or(u64::MAX);
        // Versions go back only when etcd has been restored, and then the listing alone is true.
        let rewound = listed_at < known_before;
        let listed: HashSet<&str> = listing.items.iter().map(|item| item.meta().uid.as_str()).collect();
        let is_gone = |meta: &&Meta| !listed.contains(meta.uid.as_str()) && (rewound || version(meta) <= listed_at);
        let gone: Vec<Meta> = self.all().map(|held| held.meta()).filter(is_gone).cloned().collect();
        let mut changes: Vec<_> = gone.iter().filter_map(|meta| self.remove(meta)).collect();
        if rewound {
            self.dead.clear();
            changes.extend(listing.items.into_iter().map(|item| self.insert(item)));
        } else {
            changes.extend(listing.items.into_iter().filter_map(|item| self.put(item)));
        }
        self.synced = true;
        changes
    }

    /// The highest version in the cache.
    pub fn latest_version(&self) -> u64 {
        self.all().map(|held| version(held.meta())).max().unwrap_or(0)
    }

    fn insert(&mut self, object: T) -> Change<T> {
        let key: Arc<str> = within(self.is_scoped, object.meta(), (self.key)(object.meta())).into();
        let old = self.take(&key);
        for index in &mut self.indexes {
            if let Some(value) = (index.key)(&object) {
                index.names.entry(within(self.is_scoped, object.meta(), value).into()).or_default().insert(key.clone());
            }
        }
        // A copy has none of the spare capacity that decoding leaves in every list.
        let object = Arc::new(object.clone());
        self.items.insert(key, object.clone());
        Change { old, new: Some(object) }
    }

    fn take(&mut self, key: &str) -> Option<Arc<T>> {
        let old = self.items.remove(key)?;
        for index in &mut self.indexes {
            let Some(value) = (index.key)(&old).map(|value| within(self.is_scoped, old.meta(), value)) else {
                continue;
            };
            if index.names.get_mut(&*value).is_some_and(|names| names.remove(key) && names.is_empty()) {
                index.names.remove(&*value);
            }
        }
        Some(old)
    }
}

/// A name within a namespace, as one key.
pub fn scoped(namespace: &str, name: &str) -> String {
    [namespace, name].join("/")
}

fn within<'a>(is_scoped: bool, meta: &Meta, value: &'a str) -> Cow<'a, str> {
    if is_scoped { scoped(&meta.namespace, value).into() } else { value.into() }
}

/// An object's place in the order of all changes.
pub fn version(meta: &Meta) -> u64 {
    meta.resource_version.parse().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use herdsman_api::core::Node;

    use super::*;

    fn node(name: &str, version: u64) -> Node {
        let metadata = Meta {
            name: name.into(),
            uid: format!("uid-{name}"),
            resource_version: version.to_string(),
            ..Meta::default()
        };
        Node { metadata, ..Node::default() }
    }

    fn contents(store: &Store<Node>) -> Vec<(&str, u64)> {
        let mut contents: Vec<_> = store.all().map(|node| (node.name(), version(node.meta()))).collect();
        contents.sort_unstable();
        contents
    }

    #[test]
    fn a_lagging_watch_undoes_neither_a_write_nor_a_deletion() {
        let mut store = Store::by_name(&[]);
        store.put(node("written", 10));
        store.remove(&node("deleted", 11).metadata);
        assert!(store.put(node("written", 9)).is_none() && store.put(node("deleted", 8)).is_none());
        assert_eq!(contents(&store), [("written", 10)]);
    }

    #[test]
    fn a_listing_drops_what_is_gone_and_keeps_what_is_newer() {
        let mut store = Store::by_name(&[]);
        store.put(node("gone", 5));
        store.put(node("newer", 21));
        store.replace(Listing { items: vec![node("listed", 7)], version: "20".into() }, 5);
        assert_eq!(contents(&store), [("listed", 7), ("newer", 21)]);
    }

    #[test]
    fn a_listing_from_a_restored_etcd_replaces_everything() {
        let mut store = Store::by_name(&[]);
        store.put(node("kept", 50));
        store.put(node("lost", 60));
        store.replace(Listing { items: vec![node("kept", 7)], version: "20".into() }, 60);
        assert_eq!(contents(&store), [("kept", 7)]);
    }
}
