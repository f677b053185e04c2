//! Balancers at work: whom they probe, what they conclude, and where they send a connection.
//!
//! They dial only what a test has routed a target to. While no target is healthy, they close new connections.
//! Connections that are already open outlive their target's health and membership, but not their service.

mod forward;
mod members;
mod probe;

use std::collections::{BTreeMap, HashMap};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use serde::Serialize;
use tokio_util::sync::DropGuard;

use super::{Balancer, Project, Service, Shared};
pub(super) use members::Member;

/// What a balancer finds on a target's port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    /// A real listener on loopback.
    At(SocketAddr),
    /// Nothing listens.
    Closed,
    /// The port is open, but nothing answers: TCP probes pass and HTTP probes fail.
    Mute,
    /// The port is open, and HTTP probes get this status and whatever text they look for.
    Status(u16),
}

impl From<SocketAddr> for Backend {
    fn from(address: SocketAddr) -> Self {
        Self::At(address)
    }
}

/// What a balancer has concluded about a target.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    /// Nothing yet. It gets no traffic.
    #[default]
    Unknown,
    /// It gets traffic.
    Healthy,
    /// It gets no traffic.
    Unhealthy,
}

/// How one service of a balancer sees one target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TargetState {
    /// The server's name, or the IP address.
    pub target: String,
    /// The service.
    pub listen_port: u16,
    /// The conclusion.
    pub health: Health,
    /// How many probes have ended.
    pub probes: usize,
    /// How many of the latest probes, all with the present check, have passed.
    pub passes: u32,
    /// How many of the latest probes, all with the present check, have failed.
    pub failures: u32,
    /// How many forwarded connections are open.
    pub connections: usize,
}

/// A balancer's ID and a listen port.
type ServiceId = (u64, u16);

#[derive(Default)]
pub(super) struct Traffic {
    /// By target, and by port or for all ports.
    pub routes: HashMap<(String, Option<u16>), Backend>,
    pub forwarded: HashMap<String, usize>,
    services: BTreeMap<ServiceId, Running>,
}

struct Running {
    service: Service,
    watches: BTreeMap<Member, Watch>,
    listener: Option<DropGuard>,
    /// How many connections have been given a target.
    turns: usize,
}

#[derive(Default)]
struct Watch {
    health: Health,
    probes: usize,
    passes: u32,
    failures: u32,
    last_probe: Option<Instant>,
    /// Shared with the probe under way, and replaced to disown it.
    probing: Arc<()>,
    /// Shared with each open connection.
    connected: Arc<()>,
}

impl Traffic {
    pub fn health(&self, service: ServiceId, member: Member) -> Health {
        let watch = self.services.get(&service).and_then(|running| running.watches.get(&member));
        watch.map_or_default(|watch| watch.health)
    }
}

impl Watch {
    fn connections(&self) -> usize {
        Arc::strong_count(&self.connected) - 1
    }

    fn record(&mut self, passed: bool, retries: u32) {
        self.probes += 1;
        (self.passes, self.failures) = if passed { (self.passes + 1, 0) } else { (0, self.failures + 1) };
        if self.passes.max(self.failures) >= retries {
            self.health = if passed { Health::Healthy } else { Health::Unhealthy };
        }
    }
}

impl Project {
    /// Brings listeners and probes in line with the balancers.
    pub fn run_balancers(&mut self, shared: &Shared) {
        let mut before = std::mem::take(&mut self.traffic.services);
        let mut services = BTreeMap::new();
        for balancer in self.balancers.values() {
            let members = self.all_members(balancer);
            for service in &balancer.services {
                let id = (balancer.id, service.listen_port);
                let new = || Running { service: service.clone(), watches: BTreeMap::new(), listener: None, turns: 0 };
                let mut running = before.remove(&id).unwrap_or_else(new);
                running.follow(service, &members);
                running.listener = (running.listener.take().filter(|_| balancer.public_interface))
                    .or_else(|| forward::listen(shared, &self.name, balancer, service.listen_port));
                for (member, watch) in &mut running.watches {
                    self.probe_if_due(shared, balancer, service, *member, watch);
                }
                services.insert(id, running);
            }
        }
        self.traffic.services = services;
    }

    fn probe_if_due(&self, shared: &Shared, balancer: &Balancer, service: &Service, member: Member, watch: &mut Watch) {
        let (check, second) = (&service.health_check, self.config.probe_second);
        let is_resting = watch.last_probe.is_some_and(|last| last.elapsed() < second * check.interval);
        if is_resting || Arc::strong_count(&watch.probing) > 1 {
            return;
        }
        watch.last_probe = Some(Instant::now());
        let backend = self.backend(balancer, member, check.port);
        let timeout = (second * check.timeout).max(self.config.shortest_probe_timeout);
        let (id, service, probing) = ((balancer.id, service.listen_port), service.clone(), watch.probing.clone());
        let (state, project) = (shared.clone(), self.name.clone());
        shared.spawn(async move {
            let passed = tokio::time::timeout(timeout, probe::passes(backend, &service)).await.unwrap_or(false);
            state.in_project(&project, |project| {
                let watch = project.traffic.services.get_mut(&id).and_then(|running| running.watches.get_mut(&member));
                if let Some(watch) = watch.filter(|watch| Arc::ptr_eq(&watch.probing, &probing)) {
                    watch.record(passed, service.health_check.retries);
                }
            });
        });
    }

    pub fn target_states(&self, balancer: u64) -> Vec<TargetState> {
        let Some(balancer) = self.balancers.get(&balancer) else { return Vec::new() };
        let unwatched = Watch::default();
        let state = |member, listen_port| {
            let running = self.traffic.services.get(&(balancer.id, listen_port));
            let watch = running.and_then(|running| running.watches.get(&member)).unwrap_or(&unwatched);
            let Watch { health, probes, passes, failures, .. } = *watch;
            let (target, connections) = (self.member_name(member), watch.connections());
            TargetState { target, listen_port, health, probes, passes, failures, connections }
        };
        let members = self.all_members(balancer).into_iter();
        members
            .flat_map(|member| balancer.services.iter().map(move |service| state(member, service.listen_port)))
            .collect()
    }
}

impl Running {
    fn follow(&mut self, service: &Service, members: &[Member]) {
        self.watches.retain(|member, _| members.contains(member));
        members.iter().for_each(|member| _ = self.watches.entry(*member).or_default());
        if self.service.health_check != service.health_check {
            for watch in self.watches.values_mut() {
                let health = watch.health;
                *watch = Watch { health, probes: watch.probes, connected: watch.connected.clone(), ..Watch::default() };
            }
        }
        self.service.clone_from(service);
    }
}
