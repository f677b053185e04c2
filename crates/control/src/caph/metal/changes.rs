//! What each change means for bare-metal machines, hosts and their remediations.

use herdsman_api::caph::{HetznerBareMetalHost, HetznerBareMetalMachine, HetznerBareMetalRemediation, HetznerCluster};
use herdsman_api::core::Secret;
use herdsman_api::{Meta, Object, capi};

use crate::caph::engine::{Agenda, Engine, Queue};
use crate::caph::watches::track;
use crate::caph::world::{BY_CLUSTER, BY_CONSUMER, BY_NAMESPACE, BY_OWNER, World};
use crate::store::Change;

/// Touches a bare-metal machine, its host and its remediations.
fn touch_around(world: &World, agenda: &mut Agenda, metal: &Meta) {
    agenda.touch(Queue::Metal.key(metal));
    agenda.touch_all(Queue::Host, world.hosts.find_in(BY_CONSUMER, &metal.namespace, &metal.name));
    let owner = metal.owner(capi::Machine::KIND).unwrap_or_default();
    agenda.touch_all(Queue::HostCure, world.host_cures.find_in(BY_OWNER, &metal.namespace, owner));
}

impl Engine {
    pub fn touch_metal_of_site(&mut self, site: &HetznerCluster) {
        let (world, agenda, meta) = (&self.world, &mut self.agenda, &site.metadata);
        world.metals_of(site).for_each(|metal| touch_around(world, agenda, &metal.metadata));
        let cluster = meta.owner(capi::Cluster::KIND).unwrap_or_default();
        agenda.touch_all(Queue::Host, world.hosts.find_in(BY_CLUSTER, &meta.namespace, cluster));
    }

    pub fn touch_metal_of_machine(&mut self, machine: &capi::Machine) {
        let (world, agenda) = (&self.world, &mut self.agenda);
        world.metal_of(machine).into_iter().for_each(|metal| touch_around(world, agenda, &metal.metadata));
    }

    /// A Secret with new data may mend what the hosts that use it have failed at.
    pub fn touch_hosts_using(&mut self, secret: &Secret) {
        let (world, name) = (&self.world, secret.name());
        let uses = |host: &&HetznerBareMetalHost| {
            let status = &host.spec.status;
            let site = world.sites.get_in(&host.metadata.namespace, &status.hetzner_cluster_ref);
            site.is_some_and(|site| site.spec.credentials.name == name || site.spec.ssh_keys.rescue.name == name)
                || status.ssh_spec.as_ref().is_some_and(|spec| spec.secret_ref.name == name)
                || status.user_data.as_ref().is_some_and(|data| data.name == name)
        };
        for host in world.hosts_in(&secret.metadata.namespace).filter(uses) {
            self.hosts.get_mut(&host.metadata.uid).into_iter().for_each(|kept| kept.memory.attempts.forgive());
            self.agenda.touch(Queue::Host.key(&host.metadata));
        }
    }

    pub fn metal_changed(&mut self, change: &Change<HetznerBareMetalMachine>) {
        self.touch_self(Queue::Metal, change);
        let Some(metal) = change.both().last() else { return };
        touch_around(&self.world, &mut self.agenda, &metal.metadata);
        self.touch_site_above(&metal.metadata);
    }

    pub fn host_changed(&mut self, change: &Change<HetznerBareMetalHost>) {
        track(&mut self.hosts, change);
        self.touch_self(Queue::Host, change);
        let Some(namespace) = change.both().last().map(|host| &host.metadata.namespace) else { return };
        let consumers = change.both().filter_map(|host| self.world.metals.get_in(namespace, host.consumer()?));
        for metal in consumers.map(|metal| metal.metadata.clone()).collect::<Vec<_>>() {
            touch_around(&self.world, &mut self.agenda, &metal);
            self.touch_site_above(&metal);
        }
        if change.new.as_ref().is_none_or(|host| host.spec.consumer_ref.is_none()) {
            let metals = self.world.metals.find_in(BY_NAMESPACE, namespace, "");
            self.agenda.touch_all(Queue::Metal, metals.filter(|metal| self.world.host_of(metal).is_none()));
        }
    }

    pub fn host_cure_changed(&mut self, change: &Change<HetznerBareMetalRemediation>) {
        self.touch_self(Queue::HostCure, change);
    }
}
