//! What a project holds, whatever the API would say. Lists are in the order of creation.

use tokio::sync::mpsc;

use super::{Balancer, Hcloud, Health, Network, PlacementGroup, Server, TargetState};

impl Hcloud {
    /// The servers that exist.
    pub fn servers(&self) -> Vec<Server> {
        self.with(|project| project.servers.values().cloned().collect())
    }

    /// One server, unless it is deleted.
    pub fn server(&self, id: u64) -> Option<Server> {
        self.with(|project| project.servers.get(&id).cloned())
    }

    /// The server of this name, unless it is deleted.
    pub fn server_named(&self, name: &str) -> Option<Server> {
        self.with(|project| project.servers.values().find(|server| server.name == name).cloned())
    }

    /// The servers that no longer exist, in the order of their deletion.
    pub fn deleted_servers(&self) -> Vec<Server> {
        self.with(|project| project.deleted_servers.clone())
    }

    /// Yields every existing server, then a snapshot at each creation, change and boot. A server's last is `Deleted`.
    pub fn subscribe(&self) -> mpsc::UnboundedReceiver<Server> {
        self.with(|project| project.subscribe())
    }

    /// The balancers.
    pub fn balancers(&self) -> Vec<Balancer> {
        self.with(|project| project.balancers.values().cloned().collect())
    }

    /// One balancer.
    pub fn balancer(&self, id: u64) -> Option<Balancer> {
        self.with(|project| project.balancers.get(&id).cloned())
    }

    /// How a balancer sees each of its targets, once for each service.
    pub fn targets(&self, balancer: u64) -> Vec<TargetState> {
        self.with(|project| project.target_states(balancer))
    }

    /// The health of a target, by server name or IP address, for one service; `None` if it is no target.
    pub fn health(&self, balancer: u64, target: &str, listen_port: u16) -> Option<Health> {
        let mut states = self.targets(balancer).into_iter();
        states.find(|state| state.target == target && state.listen_port == listen_port).map(|state| state.health)
    }

    /// How many connections all balancers have ever forwarded to a target, by server name or IP address.
    pub fn forwarded(&self, target: &str) -> usize {
        self.with(|project| project.traffic.forwarded.get(target).copied().unwrap_or_default())
    }

    /// The networks. Servers and balancers know which they are attached to.
    pub fn networks(&self) -> Vec<Network> {
        self.with(|project| project.networks.values().cloned().collect())
    }

    /// The placement groups. Servers know which they are in.
    pub fn placement_groups(&self) -> Vec<PlacementGroup> {
        self.with(|project| project.groups.values().cloned().collect())
    }
}
