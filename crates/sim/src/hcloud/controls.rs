//! Changes to a project from outside the API. None of them appears in the ledger, minds a lock or is validated.
//!
//! Those that take an ID panic if there is no such resource.

use super::api::Owned;
use super::{Backend, Balancer, Hcloud, Image, Network, PlacementGroup, Server, ServerStatus, SshKey};

impl Hcloud {
    /// Adds a server that someone else created, and returns it with the public IPv4 that it got.
    pub fn plant_server(&self, server: Server) -> Server {
        self.with(|project| {
            let server = Server { ipv4: Some(project.new_address()), ..server };
            server.clone().store(project);
            server
        })
    }

    /// Adds a balancer that someone else created, and returns it with the public IPv4 that it got.
    pub fn plant_balancer(&self, balancer: Balancer) -> Balancer {
        let balancer = Balancer { ipv4: self.with(|project| project.new_address()), ..balancer };
        self.plant(balancer.clone());
        balancer
    }

    /// Adds a network that someone else created, and returns its ID.
    pub fn plant_network(&self, network: Network) -> u64 {
        self.plant(network)
    }

    /// Adds a placement group that someone else created, and returns its ID.
    pub fn plant_placement_group(&self, group: PlacementGroup) -> u64 {
        self.plant(group)
    }

    /// Adds an SSH key, and returns its ID.
    pub fn plant_ssh_key(&self, key: SshKey) -> u64 {
        self.plant(key)
    }

    /// Adds an image, or replaces the one with its ID, and returns that ID.
    pub fn plant_image(&self, image: Image) -> u64 {
        let id = image.id;
        self.with(|project| project.images.insert(id, image));
        id
    }

    /// Changes anything about a server but its ID. A status set here stays, except `Starting`.
    pub fn edit_server(&self, id: u64, change: impl FnOnce(&mut Server)) {
        self.edit(id, change);
    }

    /// Changes anything about a balancer but its ID, such as its services and targets.
    pub fn edit_balancer(&self, id: u64, change: impl FnOnce(&mut Balancer)) {
        self.edit(id, change);
    }

    /// Deletes a server, balancer, network, placement group, SSH key or image, protected or not.
    pub fn delete(&self, id: u64) {
        assert!(self.with(|project| project.remove(id)), "there is no resource {id}");
    }

    /// Powers a server off.
    pub fn stop(&self, id: u64) {
        self.edit_server(id, |server| server.status = ServerStatus::Off);
    }

    /// Boots a server now, as a `reboot` inside it does: into the rescue system if that is armed.
    pub fn boot(&self, id: u64) {
        self.edit_server(id, Server::boot);
    }

    /// Makes a server type unavailable in a location.
    pub fn sell_out(&self, server_type: &str, location: &str) {
        self.configure(|config| _ = config.sold_out.insert((server_type.into(), location.into())));
    }

    /// Makes a server type available in a location again.
    pub fn restock(&self, server_type: &str, location: &str) {
        self.configure(|config| _ = config.sold_out.remove(&(server_type.into(), location.into())));
    }

    /// Says what balancers find on every port of a target: a loopback `SocketAddr`, or a scripted [`Backend`].
    ///
    /// The target is a server's name or an `ip` target's address, and need not exist yet. The ports of a server
    /// that is not running from its disk are closed regardless.
    pub fn route(&self, target: &str, backend: impl Into<Backend>) {
        self.add_route(target, None, backend.into());
    }

    /// Like [`Hcloud::route`], which it overrides, for one port of the target.
    pub fn route_port(&self, target: &str, port: u16, backend: impl Into<Backend>) {
        self.add_route(target, Some(port), backend.into());
    }

    fn add_route(&self, target: &str, port: Option<u16>, backend: Backend) {
        self.with(|project| project.traffic.routes.insert((target.into(), port), backend));
    }

    fn plant<T: Owned>(&self, resource: T) -> u64 {
        let id = resource.id();
        self.with(|project| resource.store(project));
        id
    }

    fn edit<T: Owned>(&self, id: u64, change: impl FnOnce(&mut T)) {
        self.with(|project| {
            let mut resource = project.find::<T>(id).unwrap_or_else(|_| panic!("there is no {} {id}", T::KIND)).clone();
            change(&mut resource);
            resource.store(project);
        });
    }
}
