//! Classes as the cloud layer reads them, and the planning of classes and Secrets.

use std::collections::HashMap;
use std::sync::Arc;

use herdsman_api::Object;
use herdsman_api::core::Secret;
use herdsman_api::keys::finalizer;
use herdsman_api::mcm::MachineClass;
use herdsman_cloud::{Access, Account, Recipe, SecretData};
use herdsman_plan::class::{self, Dependants};
use herdsman_plan::reason::{Cause, Reason};
use jiff::Timestamp;

use super::Role;
use super::engine::{Engine, Key, Queue};
use crate::recorder::Subject;

/// The way to one cluster's VMs.
#[derive(Clone)]
pub struct Link {
    pub access: Arc<Access>,
    pub account: Account,
}

/// What a class and its Secrets amount to.
pub struct ReadClass {
    pub link: Result<Link, Reason>,
    pub recipe: Result<Arc<Recipe>, Reason>,
    /// Whether the class and its Secrets bear their finalizers.
    pub guarded: bool,
    /// When a Machine last referred to it.
    pub used_at: Timestamp,
    inputs: (String, serde_json::Value, Result<SecretData, Reason>),
}

#[derive(Default)]
pub struct Classes(HashMap<String, ReadClass>);

impl Classes {
    pub fn get(&self, name: &str) -> Option<&ReadClass> {
        self.0.get(name)
    }

    pub fn link(&self, name: &str) -> Option<&Link> {
        self.get(name)?.link.as_ref().ok()
    }

    /// The classes that can reach their cloud.
    pub fn links(&self) -> impl Iterator<Item = (&str, &Link)> {
        self.0.iter().filter_map(|(name, class)| Some((name.as_str(), class.link.as_ref().ok()?)))
    }

    /// The classes that list the same VMs with the same credentials.
    pub fn sharing<'a>(&'a self, access: &'a Access) -> impl Iterator<Item = &'a str> {
        self.links().filter(move |(_, link)| *link.access == *access).map(|(name, _)| name)
    }

    pub fn note_use(&mut self, name: &str, now: Timestamp) {
        if let Some(class) = self.0.get_mut(name) {
            class.used_at = now;
        }
    }
}

/// Merges the data of a class's Secrets, which `find` looks up by name in the class's namespace.
pub fn secret_data<'a>(
    class: &MachineClass,
    find: impl Fn(&str) -> Option<&'a Secret>,
) -> (SecretData, Option<Reason>) {
    let (mut data, mut missing) = (SecretData::new(), None);
    for (field, reference) in class.secret_refs() {
        let (name, here) = (&reference.name, &class.metadata.namespace);
        let is_here = reference.namespace.is_empty() || reference.namespace == *here;
        match find(name).filter(|_| is_here) {
            Some(secret) => data.extend(secret.data.clone()),
            None if is_here => {
                missing = missing.or(Some(format!("{field}.name: there is no Secret {name:?} in namespace {here}")))
            }
            None => missing = missing.or(Some(format!("{field}.namespace: must be the class's own, {here}"))),
        }
    }
    let missing = missing.or_else(|| class.secret_refs().next().is_none().then(|| "secretRef: is required".into()));
    (data, missing.map(|detail| Reason::new(Cause::SecretMissing, detail)))
}

impl Engine {
    pub fn classes_using(&self, secret: &str) -> impl Iterator<Item = &MachineClass> {
        let is_local = |namespace: &str| namespace.is_empty() || namespace == self.shared.options.namespace;
        self.world
            .classes
            .all()
            .filter(move |class| class.secret_refs().any(|(_, used)| used.name == secret && is_local(&used.namespace)))
    }

    /// Reads a class again after it or one of its Secrets has changed.
    pub fn read_class(&mut self, name: &str) {
        if !self.shared.options.plays(Role::Machines) {
            return;
        }
        let earlier = self.classes.0.remove(name);
        let read = self.world.class(name).map(|class| self.interpret(class, earlier.as_ref()));
        if read.as_ref().map(|read| &read.inputs) != earlier.as_ref().map(|earlier| &earlier.inputs) {
            self.machines.retry_class(self.world.machines_of_class(name));
            if let Some(link) = read.as_ref().and_then(|read| read.link.as_ref().ok()) {
                self.listings.retry_now(&link.access);
            }
        }
        self.classes.0.extend(read.map(|read| (name.to_owned(), read)));
        self.agenda.touch(Queue::Class, name);
        self.agenda.touch(Queue::Listings, "");
        self.agenda.touch_all(Queue::Machine, self.world.machines_of_class(name));
    }

    fn interpret(&self, class: &MachineClass, earlier: Option<&ReadClass>) -> ReadClass {
        let find = |name: &str| self.world.secrets.get(name).map(|secret| &**secret);
        let (data, missing) = secret_data(class, find);
        // One of two Secrets may be missing without harm, so its absence is blamed only if something fails.
        let blame = |invalid: herdsman_cloud::Invalid| {
            missing.clone().unwrap_or_else(|| Reason::new(Cause::InvalidClass, invalid.to_string()))
        };
        let link = Access::of(class, &data)
            .map(|access| Link { account: self.shared.clouds.account(&access), access: Arc::new(access) });
        let recipe = Recipe::of(class, &data).map(Arc::new).map_err(blame);
        let is_held = |secret: &Secret| secret.metadata.has_finalizer(finalizer::SECRET);
        let local = class
            .secret_refs()
            .filter(|(_, used)| used.namespace.is_empty() || used.namespace == class.metadata.namespace);
        ReadClass {
            link: link.map_err(blame),
            recipe: recipe.and_then(|recipe| class::check_node_template(class).map(|()| recipe)),
            guarded: class.metadata.has_finalizer(finalizer::MANAGER)
                && local.filter_map(|(_, used)| find(&used.name)).all(is_held),
            used_at: earlier.map_or(self.standing.leading_since, |earlier| earlier.used_at),
            inputs: (class.provider.clone(), class.provider_spec.clone(), missing.map_or(Ok(data), Err)),
        }
    }

    pub fn plan_class(&mut self, key: &Key, now: Timestamp) {
        let (Some(stored), Some(read)) = (self.world.classes.get(&key.name).cloned(), self.classes.get(&key.name))
        else {
            return drop(self.writing.remove(key));
        };
        let link = read.link.as_ref().ok().cloned();
        let cloud_trouble = || self.listings.trouble(&link.as_ref()?.access);
        let problem = read.link.as_ref().err().or(read.recipe.as_ref().err()).cloned().or_else(cloud_trouble);
        let dependants = match &link {
            _ if self.world.machines_of_class(&key.name).next().is_some() => Dependants::Machines,
            Some(link) if !self.has_busy_sibling(link) => self.listings.orphans_since(&link.access, read.used_at),
            _ => Dependants::None,
        };
        if let Some(link) =
            link.filter(|_| dependants == Dependants::Unknown && stored.metadata.has_finalizer(finalizer::MANAGER))
        {
            self.list(&link);
        }
        self.carry_out(key, Subject::of(&*stored), class::plan_class(&stored, dependants, problem), now);
    }

    /// Whether a class that has Machines keeps the same VMs within reach.
    fn has_busy_sibling(&self, link: &Link) -> bool {
        self.classes.sharing(&link.access).any(|class| self.world.machines_of_class(class).next().is_some())
    }

    pub fn plan_secret(&mut self, key: &Key) {
        let Some(secret) = self.world.secrets.get(&key.name).cloned() else { return drop(self.writing.remove(key)) };
        let plan = class::plan_secret(&secret, self.classes_using(secret.name()).next().is_some());
        self.carry_out(key, Subject::of(&*secret), plan, Timestamp::now());
    }
}
