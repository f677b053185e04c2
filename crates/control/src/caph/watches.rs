//! Keeping the caches full, and working out what each change bears on.

use std::sync::Arc;

use herdsman_api::caph::keys::label;
use herdsman_api::caph::{
    HCloudMachine, HCloudMachineTemplate, HCloudRemediation, HetznerBareMetalHost, HetznerBareMetalMachine,
    HetznerBareMetalRemediation, HetznerCluster,
};
use herdsman_api::core::{Namespace, Secret};
use herdsman_api::{Meta, Object, capi};
use jiff::Timestamp;

use super::engine::{Engine, Memos, Queue};
use super::world::{BY_OWNER, World, kubeconfig_name};
use crate::cluster::Filter;
use crate::engine::{Feed, UNWANTED_SECRETS};
use crate::store::{Change, Store};

/// A kind that is cached.
pub trait Cached: Object {
    fn store(world: &mut World) -> &mut Store<Self>;

    /// Touches whatever depends on the object.
    fn changed(engine: &mut Engine, change: &Change<Self>);

    fn feed() -> Feed<Engine, Self> {
        Feed { store: |engine| Self::store(&mut engine.world), changed: Self::changed }
    }
}

macro_rules! cached {
    ($($kind:ty: $store:ident, $changed:ident;)*) => {
        $(impl Cached for $kind {
            fn store(world: &mut World) -> &mut Store<Self> {
                &mut world.$store
            }

            fn changed(engine: &mut Engine, change: &Change<Self>) {
                engine.$changed(change);
            }
        })*

        impl Engine {
            pub fn start_watches(&mut self) {
                $(self.start_watch::<$kind>();)*
            }
        }
    };
}

cached! {
    Namespace: namespaces, namespace_changed;
    Secret: secrets, secret_changed;
    capi::Cluster: clusters, cluster_changed;
    capi::Machine: machines, machine_changed;
    HetznerCluster: sites, site_changed;
    HCloudMachine: servers, server_changed;
    HCloudMachineTemplate: templates, template_changed;
    HCloudRemediation: cures, cure_changed;
    HetznerBareMetalHost: hosts, host_changed;
    HetznerBareMetalMachine: metals, metal_changed;
    HetznerBareMetalRemediation: host_cures, host_cure_changed;
}

/// Keeps a memo for exactly the objects that exist, and gives that of the new version.
pub fn track<'a, T: Object, M: Default>(memos: &'a mut Memos<M>, change: &Change<T>) -> Option<&'a mut M> {
    let uid = |object: &Option<Arc<T>>| object.as_ref().map(|object| object.meta().uid.clone());
    let (old, new) = (uid(&change.old), uid(&change.new));
    if let Some(old) = old.filter(|old| Some(old) != new.as_ref()) {
        memos.remove(&old);
    }
    Some(memos.entry(new?).or_default())
}

impl Engine {
    fn start_watch<T: Cached>(&mut self) {
        let (shared, namespace) = (&self.shared, &self.shared.options.namespace);
        let filter = match T::KIND {
            Namespace::KIND if namespace.is_empty() => Filter::default(),
            Namespace::KIND => Filter { namespace: String::new(), fields: format!("metadata.name={namespace}") },
            Secret::KIND => Filter { fields: UNWANTED_SECRETS.into(), ..Filter::namespace(namespace) },
            _ => Filter::namespace(namespace),
        };
        let follow =
            T::feed().follow(shared.control.clone(), filter, shared.gate.control.clone(), shared.mailbox.clone());
        self.tasks.spawn(follow, |_, ()| {});
    }

    /// An object's own change may mend what made its writes fail, so it ends their back-off.
    pub fn touch_self<T: Object>(&mut self, queue: Queue, change: &Change<T>) {
        let Some(key) = change.both().last().map(|object| queue.key(object.meta())) else { return };
        if self.writing.get(&key).is_some_and(|writing| writing.is_failing()) {
            self.agenda.schedule.rest(&key, Timestamp::UNIX_EPOCH);
        }
        self.agenda.touch(key);
    }

    /// Touches the machines of a cluster, and all that hangs on them.
    pub fn touch_machines_of(&mut self, site: &HetznerCluster) {
        self.touch_metal_of_site(site);
        let (world, agenda, namespace) = (&self.world, &mut self.agenda, &site.metadata.namespace);
        for server in world.servers_of(site) {
            agenda.touch(Queue::Server.key(&server.metadata));
            let owner = server.metadata.owner(capi::Machine::KIND).unwrap_or_default();
            agenda.touch_all(Queue::Cure, world.cures.find_in(BY_OWNER, namespace, owner));
        }
    }

    /// Touches a cluster, its Secrets, its templates and its machines.
    fn touch_family(&mut self, site: &HetznerCluster) {
        let (world, agenda, meta) = (&self.world, &mut self.agenda, &site.metadata);
        agenda.touch(Queue::Cluster.key(meta));
        agenda.touch(Queue::Signing.key(meta));
        let named = [site.spec.credentials.name.clone(), site.spec.ssh_keys.rescue.name.clone()];
        for name in named.into_iter().chain(kubeconfig_name(site)) {
            agenda.touch(Queue::Secret.key_in(&meta.namespace, &name));
        }
        if meta.is_deleting() {
            agenda.touch_all(Queue::Secret, world.secrets_owned_by(site));
        }
        let cluster = meta.owner(capi::Cluster::KIND).unwrap_or_default();
        agenda.touch_all(Queue::Template, world.templates.find_in(BY_OWNER, &meta.namespace, cluster));
        self.touch_machines_of(site);
    }

    /// The HetznerCluster of an object with the cluster's name in its label.
    fn site_above(&self, object: &Meta) -> Option<Arc<HetznerCluster>> {
        let site = self.world.site_named_by(&object.namespace, object.label(label::CLUSTER_NAME)?)?;
        self.world.sites.held(&site.metadata).cloned()
    }

    /// Touches a machine's cluster if the change can bear on it, and its requests for certificates.
    pub fn touch_site_above(&mut self, object: &Meta) {
        let Some(site) = self.site_above(object) else { return };
        let is_control_plane = self.world.machine_of(object).is_none_or(capi::Machine::is_control_plane);
        if is_control_plane || site.metadata.is_deleting() || !site.status.ready {
            self.agenda.touch(Queue::Cluster.key(&site.metadata));
        }
        self.agenda.touch(Queue::Signing.key(&site.metadata));
    }

    fn namespace_changed(&mut self, change: &Change<Namespace>) {
        let Some(namespace) = change.new.as_ref().filter(|_| change.old.is_some()) else { return };
        let sites: Vec<_> = self.world.sites_in(namespace.name()).cloned().collect();
        sites.iter().for_each(|site| self.refresh_site(site));
        if !sites.is_empty() {
            self.touch_everything();
        }
    }

    fn refresh_site(&mut self, site: &HetznerCluster) {
        self.relink(site);
        self.note_activity(site);
        self.touch_family(site);
    }

    fn secret_changed(&mut self, change: &Change<Secret>) {
        self.touch_self(Queue::Secret, change);
        let Some(secret) = change.both().last() else { return };
        let former_owners = change.old.iter().flat_map(|old| &old.metadata.owner_references);
        for owner in former_owners.filter(|owner| owner.is_of(HetznerCluster::KIND)) {
            self.agenda.touch(Queue::Cluster.key_in(&secret.metadata.namespace, &owner.name));
        }
        if change.old.as_ref().map(|old| &old.data) == change.new.as_ref().map(|new| &new.data) {
            return;
        }
        self.touch_hosts_using(secret);
        let (world, name) = (&self.world, secret.name());
        let uses = |site: &&HetznerCluster| {
            site.spec.credentials.name == name
                || site.spec.ssh_keys.rescue.name == name
                || kubeconfig_name(site).is_some_and(|kubeconfig| kubeconfig == name)
        };
        let sites: Vec<_> = world.sites_in(&secret.metadata.namespace).filter(uses).cloned().collect();
        let servers = world.machines_booting_from(&secret.metadata).filter_map(|machine| world.server_of(machine));
        self.agenda.touch_all(Queue::Server, servers);
        for site in &sites {
            self.forgive(site);
            self.refresh_site(site);
        }
    }

    fn cluster_changed(&mut self, change: &Change<capi::Cluster>) {
        // Cluster API writes the status often, and nothing here depends on it.
        if change.old.as_ref().map(|old| (&old.spec, &old.metadata.annotations))
            == change.new.as_ref().map(|new| (&new.spec, &new.metadata.annotations))
        {
            return;
        }
        let Some(meta) = change.both().last().map(Object::meta) else { return };
        self.agenda.touch_all(Queue::Template, self.world.templates.find_in(BY_OWNER, &meta.namespace, &meta.name));
        let sites: Vec<_> = self.world.sites.find_in(BY_OWNER, &meta.namespace, &meta.name).cloned().collect();
        sites.iter().for_each(|site| self.refresh_site(site));
    }

    fn site_changed(&mut self, change: &Change<HetznerCluster>) {
        let is_edited = change.old.as_ref().map(|old| &old.spec) != change.new.as_ref().map(|new| &new.spec);
        if let Some(site) = track(&mut self.sites, change).filter(|_| is_edited) {
            site.memo.attempts.forgive();
        }
        self.touch_self(Queue::Cluster, change);
        change.old.iter().filter(|_| is_edited).for_each(|old| self.touch_family(old));
        match &change.new {
            Some(site) => self.refresh_site(site),
            None => self.drop_unused_projects(),
        }
    }

    fn machine_changed(&mut self, change: &Change<capi::Machine>) {
        let Some(machine) = change.both().last() else { return };
        self.touch_metal_of_machine(machine);
        let (world, agenda, meta) = (&self.world, &mut self.agenda, &machine.metadata);
        agenda.touch_all(Queue::Server, world.server_of(machine));
        agenda.touch_all(Queue::Cure, world.cures.find_in(BY_OWNER, &meta.namespace, &meta.name));
        let Some(site) = self.site_above(meta) else { return };
        if machine.is_control_plane() {
            self.agenda.touch(Queue::Cluster.key(&site.metadata));
        }
    }

    fn server_changed(&mut self, change: &Change<HCloudMachine>) {
        let now = Timestamp::now();
        if let Some((tracked, new)) = track(&mut self.servers, change).zip(change.new.as_ref()) {
            let old = change.old.as_ref().filter(|old| old.metadata.uid == new.metadata.uid);
            if new.metadata.is_deleting() && old.is_none_or(|old| !old.metadata.is_deleting()) {
                tracked.memo.deleting_since = now;
                tracked.memo.attempts.forgive();
            }
            if new.status.ready && old.is_some_and(|old| !old.status.ready) {
                self.shared.counts.joins.observe(now.duration_since(new.metadata.created()).as_secs_f64().max(0.0));
            }
        }
        self.touch_self(Queue::Server, change);
        let Some(server) = change.both().last() else { return };
        self.touch_site_above(&server.metadata);
        if let Some(machine) = self.world.machine_of(&server.metadata) {
            let (meta, secret) = (&machine.metadata, &machine.spec.bootstrap.data_secret_name);
            self.agenda.touch_all(Queue::Cure, self.world.cures.find_in(BY_OWNER, &meta.namespace, &meta.name));
            self.agenda.touch(Queue::Secret.key_in(&meta.namespace, secret));
        }
        if let Some(site) = self.site_above(&server.metadata).filter(|_| change.new.is_none()) {
            self.sites.entry(site.metadata.uid.clone()).or_default().last_departure = now;
        }
    }

    fn template_changed(&mut self, change: &Change<HCloudMachineTemplate>) {
        track(&mut self.templates, change);
        self.touch_self(Queue::Template, change);
    }

    fn cure_changed(&mut self, change: &Change<HCloudRemediation>) {
        track(&mut self.cures, change);
        self.touch_self(Queue::Cure, change);
    }
}
