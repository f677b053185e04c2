//! What all of a project's own resources have in common: names, labels, protection and deletion.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Listed, body};
use crate::hcloud::error::{Result, require};
use crate::hcloud::{ApiError, Balancer, Call, Labels, Network, PlacementGroup, Project, Server, SshKey, labels};

const GROUPS_IN_A_PROJECT: usize = 50;

/// A resource that a project creates, changes and deletes.
pub(in crate::hcloud) trait Owned: Listed + Clone {
    fn table(project: &Project) -> &BTreeMap<u64, Self>;

    /// Adds it, or replaces the one with its ID.
    fn store(self, project: &mut Project);

    fn naming(&mut self) -> (&mut String, &mut Labels);

    /// Its protection against deletion, if its kind has any.
    fn protection(&mut self) -> Option<&mut bool> {
        None
    }
}

macro_rules! owned {
    ($type:ty, $table:ident, $store:expr $(, $protected:ident)?) => {
        impl Owned for $type {
            fn table(project: &Project) -> &BTreeMap<u64, Self> {
                &project.$table
            }

            fn store(self, project: &mut Project) {
                let store: fn(&mut Project, Self) = $store;
                store(project, self);
            }

            fn naming(&mut self) -> (&mut String, &mut Labels) {
                (&mut self.name, &mut self.labels)
            }

            $(fn protection(&mut self) -> Option<&mut bool> {
                Some(&mut self.$protected)
            })?
        }
    };
}

owned!(Server, servers, Project::store_server, protected);
owned!(Balancer, balancers, |project, new| _ = project.balancers.insert(new.id, new), protected);
owned!(Network, networks, |project, new| _ = project.networks.insert(new.id, new), protected);
owned!(PlacementGroup, groups, |project, new| _ = project.groups.insert(new.id, new));
owned!(SshKey, ssh_keys, |project, new| _ = project.ssh_keys.insert(new.id, new));

/// A resource with the name and labels that a call gives it, which must be valid and its own.
pub(super) fn named<T: Owned>(project: &Project, call: &Call, mut resource: T) -> Result<T> {
    #[derive(Deserialize)]
    struct Naming {
        name: Option<String>,
        labels: Option<Labels>,
    }
    let given: Naming = body(call)?;
    let id = resource.id();
    let (name, labels) = resource.naming();
    *name = given.name.unwrap_or(name.clone());
    let is_valid = if T::KIND == Server::KIND { labels::is_hostname(name) } else { (1..=128).contains(&name.len()) };
    require(is_valid, ApiError::invalid("name", "the name is not valid"))?;
    if let Some(given) = given.labels {
        labels::validate(&given)?;
        *labels = given;
    }
    let is_free = T::table(project).values().all(|other| other.id() == id || other.name() != name);
    require(is_free, ApiError::not_unique("name"))?;
    Ok(resource)
}

/// Stores a resource, and answers with it.
pub(super) fn keep<T: Owned>(project: &mut Project, resource: T) -> Value {
    resource.clone().store(project);
    json!({T::KIND: resource.render(project)})
}

pub(super) fn update<T: Owned>(project: &mut Project, call: &Call) -> Result<Value> {
    let resource = named(project, call, project.find::<T>(call.id.unwrap_or_default())?.clone())?;
    Ok(keep(project, resource))
}

/// The ID of a call's resource, if it may be deleted now.
fn deletable<T: Owned>(project: &Project, call: &Call) -> Result<u64> {
    let mut resource = project.unlocked::<T>(call)?.clone();
    require(resource.protection().is_none_or(|protected| !*protected), "protected")?;
    Ok(resource.id())
}

pub(super) fn delete<T: Owned>(project: &mut Project, call: &Call) -> Result<Value> {
    project.remove(deletable::<T>(project, call)?);
    Ok(Value::Null)
}

/// The resource is gone by the next call, unless a fault meets the action.
pub(super) fn delete_by_action<T: Owned>(project: &mut Project, call: &Call) -> Result<Value> {
    let (id, command) = (deletable::<T>(project, call)?, format!("delete_{}", T::KIND));
    let finish = move |project: &mut Project, result: Result<()>| result.map(|()| _ = project.remove(id));
    Ok(json!({"action": project.actions.begin::<T>(Some(call), &command, id, Duration::ZERO, finish)}))
}

pub(super) fn protect<T: Owned>(project: &mut Project, call: &Call) -> Result<Value> {
    #[derive(Deserialize)]
    struct Protection {
        delete: Option<bool>,
    }
    let Protection { delete } = body(call)?;
    project.act(call, "change_protection", move |_, resource: &mut T| {
        if let Some((protected, delete)) = resource.protection().zip(delete) {
            *protected = delete;
        }
        Ok(())
    })
}

pub(super) fn create_group(project: &mut Project, call: &Call) -> Result<Value> {
    let group = named(project, call, PlacementGroup::new(""))?;
    require(call.request["type"] == "spread", ApiError::invalid("type", "must be spread"))?;
    require(project.groups.len() < GROUPS_IN_A_PROJECT, ApiError::limit("placement_group_limit"))?;
    Ok(keep(project, group))
}

pub(super) fn create_ssh_key(project: &mut Project, call: &Call) -> Result<Value> {
    let key = named(project, call, SshKey::new("", call.request["public_key"].as_str().unwrap_or_default()))?;
    let fingerprint = key.fingerprint();
    require(fingerprint.is_some(), ApiError::invalid("public_key", "not a key in OpenSSH's format"))?;
    let is_new = project.ssh_keys.values().all(|other| other.fingerprint() != fingerprint);
    require(is_new, ApiError::not_unique("public_key"))?;
    Ok(keep(project, key))
}
