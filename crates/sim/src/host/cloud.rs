//! Puts a host behind each simulated Hetzner Cloud server.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::Result;

use super::{Disk, Host, HostConfig, Hosts, Preinstalled, Site};
use crate::hcloud::{self, Hcloud, Server, ServerStatus, SshKey};
use crate::lock;

/// The hosts behind a project's servers. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct CloudHosts(Arc<Mutex<HashMap<u64, Follower>>>);

#[derive(Debug)]
struct Follower {
    host: Host,
    /// The server's boot that the host shows; `None` while it is off.
    boot: Option<u32>,
}

impl Hosts {
    /// Lets every server of a project that has a public IPv4 address answer SSH there, on the rescue port.
    ///
    /// The cloud decides what boots, and `reboot` boots its server. Each host has `config` and one disk. The system
    /// that a server was created with is not announced to subscribers; one that an image command wrote is.
    pub fn back(&self, cloud: &Hcloud, config: HostConfig) -> CloudHosts {
        let (hosts, site, cloud) = (CloudHosts::default(), self.site.clone(), cloud.clone());
        let (following, mut servers) = (hosts.clone(), cloud.subscribe());
        self.site.spawn(async move {
            while let Some(server) = servers.recv().await {
                let mut followers = lock(&following.0);
                if !followers.contains_key(&server.id) {
                    let host = new_host(&site, &cloud, &server, &config).expect("the scratch folder can be written");
                    followers.extend(host.map(|host| (server.id, Follower { host, boot: None })));
                }
                followers.get_mut(&server.id).into_iter().for_each(|follower| follower.follow(&server));
            }
        });
        hosts
    }
}

impl CloudHosts {
    /// The host behind a server, from a moment after its creation. It stays, switched off, when the server is deleted.
    pub fn get(&self, server_id: u64) -> Option<Host> {
        lock(&self.0).get(&server_id).map(|follower| follower.host.clone())
    }
}

fn lines(keys: &[SshKey]) -> Vec<String> {
    keys.iter().map(|key| key.public_key.clone()).collect()
}

fn new_host(site: &Arc<Site>, cloud: &Hcloud, server: &Server, config: &HostConfig) -> Result<Option<Host>> {
    let Some(address) = server.ipv4.filter(|address| address.is_loopback()) else { return Ok(None) };
    let system =
        Preinstalled { hostname: server.name.clone(), authorized_keys: lines(&server.ssh_keys), user_data: Vec::new() };
    let config = HostConfig { disks: vec![Disk::default()], preinstalled: Some(system), ..config.clone() };
    let host = Host::new(site.clone(), address, config)?;
    let (cloud, id) = (cloud.clone(), server.id);
    host.state().hypervisor = Some(Arc::new(move || cloud.server(id).into_iter().for_each(|_| cloud.boot(id))));
    Ok(Some(host))
}

impl Follower {
    fn follow(&mut self, server: &Server) {
        let boot = (server.status == ServerStatus::Running).then_some(server.boots);
        if std::mem::replace(&mut self.boot, boot) == boot {
            return;
        }
        match (boot, server.system) {
            (None, _) => return self.host.power_off(),
            (_, hcloud::System::Rescue) => self.host.arm_rescue(lines(&server.rescue_keys)),
            (_, hcloud::System::Disk) => self.host.disarm_rescue(),
        }
        self.host.restart();
    }
}
