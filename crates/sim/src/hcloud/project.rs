//! One project's resources, and how they move on in time.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::mpsc;

use super::actions::Actions;
use super::api::Owned;
use super::error::Result;
use super::traffic::Traffic;
use super::{
    ApiError, Balancer, Call, HcloudConfig, Image, Network, PlacementGroup, Server, ServerStatus, SshKey, catalog,
};
use crate::faults::Rules;
use crate::port::Addresses;

pub(super) struct Project {
    pub name: Arc<str>,
    pub config: Arc<HcloudConfig>,
    pub servers: BTreeMap<u64, Server>,
    pub balancers: BTreeMap<u64, Balancer>,
    pub networks: BTreeMap<u64, Network>,
    pub groups: BTreeMap<u64, PlacementGroup>,
    pub ssh_keys: BTreeMap<u64, SshKey>,
    pub images: BTreeMap<u64, Image>,
    pub actions: Actions,
    pub traffic: Traffic,
    pub deleted_servers: Vec<Server>,
    pub peak_servers: usize,
    /// When each starting server will have booted.
    booting: BTreeMap<u64, Instant>,
    subscribers: Vec<mpsc::UnboundedSender<Server>>,
    addresses: Addresses,
}

impl Project {
    pub fn new(name: &str, config: Arc<HcloudConfig>, action_faults: Rules<Call>) -> Self {
        Self {
            name: name.into(),
            config,
            servers: BTreeMap::new(),
            balancers: BTreeMap::new(),
            networks: BTreeMap::new(),
            groups: BTreeMap::new(),
            ssh_keys: BTreeMap::new(),
            images: catalog::system_images().map(|image| (image.id, image)).collect(),
            actions: Actions::new(action_faults),
            traffic: Traffic::default(),
            deleted_servers: Vec::new(),
            peak_servers: 0,
            booting: BTreeMap::new(),
            subscribers: Vec::new(),
            addresses: Addresses::default(),
        }
    }

    pub fn advance(&mut self) {
        self.settle_actions();
        let now = Instant::now();
        let booted: Vec<_> = self.booting.extract_if(.., |_, due| *due <= now).collect();
        for (id, _) in booted {
            if let Some(mut server) = self.servers.get(&id).cloned() {
                server.boot();
                self.store_server(server);
            }
        }
    }

    pub fn find<T: Owned>(&self, id: u64) -> Result<&T> {
        T::table(self).get(&id).ok_or_else(|| ApiError::not_found(T::KIND, id))
    }

    /// The name of a resource of any kind.
    pub fn name_of(&self, id: u64) -> Option<String> {
        fn name<T: Owned>(project: &Project, id: u64) -> Option<String> {
            T::table(project).get(&id).map(|resource| resource.name().into())
        }
        let kinds = [name::<Server>, name::<Balancer>, name::<Network>, name::<PlacementGroup>, name::<SshKey>];
        kinds.iter().find_map(|name| name(self, id))
    }

    pub fn new_address(&mut self) -> Ipv4Addr {
        self.addresses.take().expect("a free loopback address")
    }

    pub fn subscribe(&mut self) -> mpsc::UnboundedReceiver<Server> {
        let (sender, receiver) = mpsc::unbounded_channel();
        self.servers.values().for_each(|server| _ = sender.send(server.clone()));
        self.subscribers.push(sender);
        receiver
    }

    pub fn store_server(&mut self, server: Server) {
        if server.status == ServerStatus::Starting {
            self.booting.entry(server.id).or_insert(Instant::now() + self.config.boot_time);
        } else {
            self.booting.remove(&server.id);
        }
        if self.servers.get(&server.id) != Some(&server) {
            self.announce(&server);
        }
        self.servers.insert(server.id, server);
        self.peak_servers = self.peak_servers.max(self.servers.len());
    }

    /// Deletes a resource of any kind and detaches what was attached to it. False if there is none.
    pub fn remove(&mut self, id: u64) -> bool {
        if let Some(server) = self.servers.remove(&id) {
            let server = Server { status: ServerStatus::Deleted, ..server };
            self.announce(&server);
            self.deleted_servers.push(server);
            self.balancers.values_mut().for_each(|balancer| balancer.targets.retain(|target| !target.is_server(id)));
        } else if self.networks.remove(&id).is_some() || self.groups.remove(&id).is_some() {
            for mut server in self.servers.clone().into_values() {
                server.private_net.retain(|net| net.network != id);
                server.placement_group.take_if(|group| *group == id);
                self.store_server(server);
            }
            self.balancers.values_mut().for_each(|balancer| balancer.private_net.retain(|net| net.network != id));
        } else {
            return self.balancers.remove(&id).is_some()
                || self.ssh_keys.remove(&id).is_some()
                || self.images.remove(&id).is_some();
        }
        true
    }

    /// The IDs of the servers in a placement group.
    pub fn members_of(&self, group: u64) -> Vec<u64> {
        self.servers.values().filter(|server| server.placement_group == Some(group)).map(|server| server.id).collect()
    }

    fn announce(&mut self, server: &Server) {
        self.subscribers.retain(|subscriber| subscriber.send(server.clone()).is_ok());
    }
}
