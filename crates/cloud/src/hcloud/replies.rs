//! What Hetzner Cloud answers. Only fields that Herdsman reads are named, and enums stay text.

use std::net::{Ipv4Addr, Ipv6Addr};

use herdsman_api::StringMap;
use herdsman_plan::hcloud::{self as plan, Address, MACHINE_LABEL, TargetHealth};
use herdsman_plan::vm::{CLAIM_TAG, Claim, OWNER_TAG, Vm, VmState};
use jiff::Timestamp;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer};

use super::ids::provider_id;

/// Reads null as the default.
fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(deserializer: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

/// Declares replies whose fields may each be absent or null.
macro_rules! lenient {
    ($($name:ident { $($field:ident: $kind:ty),* $(,)? })*) => {$(
        #[derive(Clone, Default, Deserialize)]
        pub(super) struct $name {
            $(#[serde(default, deserialize_with = "or_default")] pub $field: $kind,)*
        }
    )*};
}

lenient! {
    Meta { pagination: Pagination }
    Pagination { next_page: Option<u64>, last_page: Option<u64>, total_entries: Option<u64> }
    Named { name: String }
    Ip { ip: String }
    Id { id: u64 }
    Protection { delete: bool }
    PublicNet { ipv4: Ip, ipv6: Ip }
    PrivateNet { network: u64, ip: String }
    Algorithm { r#type: String }
    Subnet { r#type: String, ip_range: String }
    Server {
        id: u64, name: String, status: String, created: Option<Timestamp>, labels: StringMap, location: Named,
        public_net: PublicNet, private_net: Vec<PrivateNet>, locked: bool, rescue_enabled: bool,
    }
    Network {
        id: u64, name: String, labels: StringMap, protection: Protection, subnets: Vec<Subnet>, servers: Vec<u64>,
    }
    Group { id: u64, name: String, labels: StringMap, servers: Vec<u64> }
    Balancer {
        id: u64, name: String, labels: StringMap, protection: Protection, load_balancer_type: Named,
        algorithm: Algorithm, public_net: PublicNet, private_net: Vec<PrivateNet>, services: Vec<Service>,
        targets: Vec<Target>,
    }
    Service { protocol: String, listen_port: u16, destination_port: u16, proxyprotocol: bool, health_check: Check }
    Check { protocol: String, port: u16, interval: u32, timeout: u32, retries: u32, http: HttpCheck }
    HttpCheck { tls: bool, domain: String, path: String, response: String, status_codes: Vec<String> }
    Target { r#type: String, server: Id, ip: Ip, health_status: Vec<HealthStatus>, targets: Vec<Target> }
    HealthStatus { listen_port: u16, status: String }
    ServerType { id: u64, name: String, cores: u32, memory: f64, architecture: String }
    Image { id: u64, name: String, labels: StringMap, architecture: String, deprecation: Option<IgnoredAny> }
    Key { id: u64, name: String, fingerprint: String }
}

/// The answer to a request that reads or creates one server.
#[derive(Deserialize)]
pub(super) struct OneServer {
    pub server: Server,
}

/// Something that is listed in pages.
pub(super) trait Listed: DeserializeOwned + Send {
    fn id(&self) -> u64;
}

macro_rules! listed {
    ($($name:ident),*) => {$(
        impl Listed for $name {
            fn id(&self) -> u64 {
                self.id
            }
        }
    )*};
}

listed!(Server, Network, Group, Balancer, ServerType, Image, Key);

/// One page of a listing. A reply without the list is an error, and never an empty page.
#[derive(Deserialize)]
pub(super) struct Page<T> {
    #[serde(alias = "servers", alias = "networks", alias = "placement_groups", alias = "load_balancers")]
    #[serde(alias = "server_types", alias = "images", alias = "ssh_keys")]
    pub items: Vec<T>,
    #[serde(default, deserialize_with = "or_default")]
    pub meta: Meta,
}

impl<T> Page<T> {
    pub fn is_last(&self) -> bool {
        self.meta.pagination.next_page.is_none()
    }

    pub fn total(&self) -> Option<u64> {
        self.meta.pagination.total_entries
    }
}

fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items: Vec<_> = items.into_iter().collect();
    items.sort();
    items
}

fn attachments(mut places: Vec<PrivateNet>) -> Vec<plan::Attachment> {
    places.sort_by_key(|place| place.network);
    let read = |place: PrivateNet| Some(plan::Attachment { network: place.network, ip: place.ip.parse().ok()? });
    places.into_iter().filter_map(read).collect()
}

impl PublicNet {
    fn ipv4(&self) -> Option<Ipv4Addr> {
        self.ipv4.ip.parse().ok()
    }

    /// A server has a whole network, and takes its first address.
    fn ipv6(&self) -> Option<Ipv6Addr> {
        match self.ipv6.ip.split_once('/') {
            Some((network, _)) => Some(Ipv6Addr::from_bits(network.parse::<Ipv6Addr>().ok()?.to_bits() | 1)),
            None => self.ipv6.ip.parse().ok(),
        }
    }
}

impl Server {
    /// `at` is when the request was sent.
    pub fn into_vm(self, at: Timestamp) -> Vm {
        let state = match self.status.as_str() {
            "initializing" | "starting" => VmState::Pending,
            "running" => VmState::Running,
            "stopping" => VmState::Stopping,
            "off" => VmState::Stopped,
            "deleting" => VmState::ShuttingDown,
            _ => VmState::Unknown,
        };
        Vm {
            id: self.id.to_string(),
            provider_id: provider_id(self.id),
            name: self.labels.get(MACHINE_LABEL).unwrap_or(&self.name).clone(),
            node_name: self.name,
            zone: self.location.name,
            state,
            launched_at: self.created.unwrap_or(at),
            owner: self.labels.get(OWNER_TAG).cloned(),
            claim: self.labels.get(CLAIM_TAG).map(|tag| Claim::parse(tag)),
            server: Some(Box::new(plan::Server {
                status: self.status,
                labels: self.labels,
                ipv4: self.public_net.ipv4(),
                ipv6: self.public_net.ipv6(),
                private: attachments(self.private_net),
                locked: self.locked,
                rescue_armed: self.rescue_enabled,
            })),
            ..Vm::default()
        }
    }
}

impl From<Network> for plan::Network {
    fn from(Network { id, name, labels, protection, subnets, servers }: Network) -> Self {
        let subnets = subnets.into_iter().filter(|subnet| subnet.r#type != "vswitch").map(|subnet| subnet.ip_range);
        let identity = plan::Identity { id, name, labels, protected: protection.delete };
        Self { identity, subnets: sorted(subnets), servers: sorted(servers) }
    }
}

impl From<Group> for plan::Group {
    fn from(Group { id, name, labels, servers }: Group) -> Self {
        Self { identity: plan::Identity { id, name, labels, protected: false }, servers: sorted(servers) }
    }
}

impl From<Balancer> for plan::Balancer {
    fn from(balancer: Balancer) -> Self {
        let Balancer { id, name, labels, protection, public_net, mut services, targets, .. } = balancer;
        services.sort_by_key(|service| service.listen_port);
        let picked = targets.iter().flat_map(|target| &target.targets).filter_map(|target| target.read(true));
        Self {
            identity: plan::Identity { id, name, labels, protected: protection.delete },
            kind: balancer.load_balancer_type.name,
            algorithm: balancer.algorithm.r#type,
            ipv4: public_net.ipv4(),
            ipv6: public_net.ipv6(),
            private: attachments(balancer.private_net),
            services: services.into_iter().map(Into::into).collect(),
            targets: sorted(targets.iter().filter_map(|target| target.read(false)).chain(picked)),
        }
    }
}

impl From<Service> for plan::Service {
    fn from(service: Service) -> Self {
        let Check { protocol, port, interval, timeout, retries, http } = service.health_check;
        // A check that has gone back to TCP can keep its HTTP settings.
        let http = matches!(protocol.as_str(), "http" | "https").then(|| plan::HttpCheck {
            tls: http.tls || protocol == "https",
            domain: http.domain,
            path: http.path,
            response: http.response,
            status_codes: sorted(http.status_codes),
        });
        Self {
            protocol: service.protocol,
            listen_port: service.listen_port,
            destination_port: service.destination_port,
            proxy_protocol: service.proxyprotocol,
            check: plan::Check { port, interval, timeout, retries, http },
        }
    }
}

impl Target {
    fn read(&self, selected: bool) -> Option<plan::Target> {
        let address = match self.r#type.as_str() {
            "server" => Address::Server(self.server.id),
            "ip" => Address::Ip(self.ip.ip.parse().ok()?),
            _ => return None,
        };
        let verdict = |status: &str| match status {
            "healthy" => TargetHealth::Healthy,
            "unhealthy" => TargetHealth::Unhealthy,
            _ => TargetHealth::Unknown,
        };
        let health = sorted(self.health_status.iter().map(|entry| (entry.listen_port, verdict(&entry.status))));
        Some(plan::Target { address, selected, health })
    }
}

impl From<ServerType> for plan::ServerType {
    fn from(size: ServerType) -> Self {
        Self { cores: size.cores, memory_mb: (size.memory * 1000.0).round() as u64, is_arm: size.architecture == "arm" }
    }
}
