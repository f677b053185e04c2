//! What all objects have in common.

use std::collections::BTreeMap;
use std::fmt::Debug;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Time;

/// Labels, annotations or tags.
pub type StringMap = BTreeMap<String, String>;

/// Where a kind is served.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kind {
    /// `group/version`, or the version alone for the core group.
    pub api_version: &'static str,
    /// The name in an object's `kind` field.
    pub name: &'static str,
    /// The name in URLs.
    pub plural: &'static str,
}

/// A Kubernetes object.
pub trait Object: Clone + Debug + Default + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static {
    /// Where objects of this type are served.
    const KIND: Kind;

    /// The object's metadata.
    fn meta(&self) -> &Meta;

    /// The object's metadata, for editing.
    fn meta_mut(&mut self) -> &mut Meta;

    /// The object's name.
    fn name(&self) -> &str {
        &self.meta().name
    }

    /// A reference that makes this object the controller of another.
    fn as_controller(&self) -> OwnerReference {
        OwnerReference { controller: true, block_owner_deletion: true, ..self.as_owner() }
    }

    /// A reference that makes this object one of the owners of another.
    fn as_owner(&self) -> OwnerReference {
        OwnerReference {
            api_version: Self::KIND.api_version.into(),
            kind: Self::KIND.name.into(),
            name: self.meta().name.clone(),
            uid: self.meta().uid.clone(),
            ..OwnerReference::default()
        }
    }
}

/// Implements [`Object`] for a struct that has a `metadata` field.
macro_rules! object {
    ($type:ident, $api_version:expr, $plural:literal) => {
        impl $crate::Object for $type {
            const KIND: $crate::Kind =
                $crate::Kind { api_version: $api_version, name: stringify!($type), plural: $plural };

            fn meta(&self) -> &$crate::Meta {
                &self.metadata
            }

            fn meta_mut(&mut self) -> &mut $crate::Meta {
                &mut self.metadata
            }
        }
    };
}
pub(crate) use object;

/// Object metadata, without the bulky `managedFields`.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meta {
    /// Unique among the kind's objects in the namespace.
    pub name: String,
    /// The prefix from which the API server made the name.
    pub generate_name: String,
    /// Empty for cluster-wide kinds.
    pub namespace: String,
    /// Tells apart objects that had the same name at different times.
    pub uid: String,
    /// Changes with every write.
    pub resource_version: String,
    /// Changes with every write to the spec.
    pub generation: i64,
    /// When the object was created.
    pub creation_timestamp: Option<Time>,
    /// When deletion was requested.
    pub deletion_timestamp: Option<Time>,
    /// The object's labels.
    pub labels: StringMap,
    /// The object's annotations.
    pub annotations: StringMap,
    /// What must be done before the object can go.
    pub finalizers: Vec<String>,
    /// The objects that this one belongs to.
    pub owner_references: Vec<OwnerReference>,
    /// Never stored: the field that had to be left out to read the object, and why.
    #[serde(skip)]
    #[serde_with(skip_apply)]
    pub flaw: Option<Box<str>>,
}

impl Meta {
    /// The value of a label.
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(String::as_str)
    }

    /// The value of an annotation.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key).map(String::as_str)
    }

    /// Whether a label holds one of the spellings that Go reads as true.
    pub fn label_is_true(&self, key: &str) -> bool {
        self.label(key).and_then(crate::go_bool) == Some(true)
    }

    /// Sets a label, or removes it.
    pub fn set_label(&mut self, key: &str, value: Option<&str>) {
        set_entry(&mut self.labels, key, value);
    }

    /// Sets an annotation, or removes it.
    pub fn set_annotation(&mut self, key: &str, value: Option<&str>) {
        set_entry(&mut self.annotations, key, value);
    }

    /// Whether the object carries a finalizer.
    pub fn has_finalizer(&self, finalizer: &str) -> bool {
        self.finalizers.iter().any(|held| held == finalizer)
    }

    /// Adds or removes a finalizer. The API server allows no new ones once deletion has begun.
    pub fn set_finalizer(&mut self, finalizer: &str, wanted: bool) {
        if !wanted {
            self.finalizers.retain(|held| held != finalizer);
        } else if !self.has_finalizer(finalizer) && !self.is_deleting() {
            self.finalizers.push(finalizer.into());
        }
    }

    /// Whether deletion has been requested.
    pub fn is_deleting(&self) -> bool {
        self.deletion_timestamp.is_some()
    }

    /// Whether another controller has taken over. A restored copy has another UID, and so loses the mark.
    pub fn is_superseded(&self) -> bool {
        self.annotation(crate::keys::annotation::SUPERSEDED) == Some(&self.uid)
    }

    /// The owner that manages this object.
    pub fn controller(&self) -> Option<&OwnerReference> {
        self.owner_references.iter().find(|owner| owner.controller)
    }

    /// The name of the owner of a kind. A move changes UIDs, and versions differ, so neither counts.
    pub fn owner(&self, kind: Kind) -> Option<&str> {
        self.owner_references.iter().find(|owner| owner.is_of(kind)).map(|owner| owner.name.as_str())
    }

    /// When the object was created; the epoch for one that was never stored.
    pub fn created(&self) -> jiff::Timestamp {
        self.creation_timestamp.unwrap_or_default().get()
    }
}

fn set_entry(map: &mut StringMap, key: &str, value: Option<&str>) {
    match value {
        Some(value) => map.insert(key.into(), value.into()),
        None => map.remove(key),
    };
}

/// Names an object's owner.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OwnerReference {
    /// The owner's API version.
    pub api_version: String,
    /// The owner's kind.
    pub kind: String,
    /// The owner's name.
    pub name: String,
    /// The owner's UID.
    pub uid: String,
    /// Whether the owner manages the object.
    #[serde(skip_serializing_if = "crate::is_zero")]
    pub controller: bool,
    /// Whether foreground deletion of the owner waits for the object.
    #[serde(skip_serializing_if = "crate::is_zero")]
    pub block_owner_deletion: bool,
}

impl OwnerReference {
    /// Whether the owner is of a kind, in whichever version.
    pub fn is_of(&self, kind: Kind) -> bool {
        self.kind == kind.name && self.api_version.split('/').next() == kind.api_version.split('/').next()
    }
}
