//! What Hetzner Cloud says about a project, and what can be asked of it.

use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr};

use herdsman_api::StringMap;
use herdsman_api::core::SecretBytes;
use serde::{Deserialize, Serialize};

use crate::vm::{CLAIM_TAG, Claim, Health};

/// The label that every server of a Cluster API machine bears, with that machine's name.
pub const MACHINE_LABEL: &str = "machine.caph-name";

/// The most user data that a server takes.
pub const MAX_USER_DATA_BYTES: usize = 32 * 1024;

/// What is known of a server beyond what all clouds say of a VM.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Server {
    /// Hetzner's own word for its state.
    pub status: String,
    /// All its labels. An update replaces them all.
    pub labels: StringMap,
    /// Its public address.
    pub ipv4: Option<Ipv4Addr>,
    /// The address `::1` of its public network.
    pub ipv6: Option<Ipv6Addr>,
    /// The private networks that it is in.
    pub private: Vec<Attachment>,
    /// Whether an action is running that shuts out others.
    pub locked: bool,
    /// Whether its next boot leads into the rescue system.
    pub rescue_armed: bool,
}

impl Server {
    /// What its status tells of its health. Hetzner checks nothing inside a server, so it never calls one impaired.
    pub fn health(&self) -> Health {
        match self.status.as_str() {
            "running" => Health::Reachable,
            "initializing" | "starting" => Health::Initialising,
            "migrating" => Health::MaintenanceScheduled { event: "migration".into(), not_before: None },
            _ => Health::Unknown,
        }
    }
}

/// A place in a private network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Attachment {
    /// The network's ID.
    pub network: u64,
    /// The address in it.
    pub ip: Ipv4Addr,
}

/// The kinds of thing that have labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
pub enum Resource {
    /// A server.
    #[strum(serialize = "server")]
    Server,
    /// A load balancer.
    #[strum(serialize = "load balancer")]
    Balancer,
    /// A private network.
    #[strum(serialize = "network")]
    Network,
    /// A placement group.
    #[strum(serialize = "placement group")]
    Group,
}

/// What balancers, networks and placement groups have in common.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Identity {
    /// Hetzner's ID.
    pub id: u64,
    /// Unique among its kind in the project.
    pub name: String,
    /// All its labels. An update replaces them all.
    pub labels: StringMap,
    /// Whether Hetzner refuses to delete it.
    pub protected: bool,
}

impl Identity {
    /// The HetznerCluster that it belongs to.
    pub fn claim(&self) -> Option<Claim> {
        self.labels.get(CLAIM_TAG).map(|tag| Claim::parse(tag))
    }
}

/// A private network.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Network {
    /// Its ID, name and labels.
    pub identity: Identity,
    /// The ranges of its subnets, without those of the type `vswitch`.
    pub subnets: Vec<String>,
    /// The servers in it, in order.
    pub servers: Vec<u64>,
}

/// A placement group of the type `spread`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Group {
    /// Its ID, name and labels.
    pub identity: Identity,
    /// The servers in it, in order.
    pub servers: Vec<u64>,
}

/// A load balancer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Balancer {
    /// Its ID, name and labels.
    pub identity: Identity,
    /// The name of its type, such as `lb11`.
    pub kind: String,
    /// `round_robin` or `least_connections`.
    pub algorithm: String,
    /// Its public address.
    pub ipv4: Option<Ipv4Addr>,
    /// Its other public address.
    pub ipv6: Option<Ipv6Addr>,
    /// The private networks that it is in.
    pub private: Vec<Attachment>,
    /// Its services, in the order of their listening ports.
    pub services: Vec<Service>,
    /// Its targets in order, with those that a label selector picks.
    pub targets: Vec<Target>,
}

/// One port of a load balancer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Service {
    /// `tcp`, `http` or `https`.
    pub protocol: String,
    /// The port on the balancer, which identifies the service.
    pub listen_port: u16,
    /// The port on the targets.
    pub destination_port: u16,
    /// Whether targets get the PROXY header.
    pub proxy_protocol: bool,
    /// How targets are probed.
    pub check: Check,
}

/// How a balancer probes its targets. It is stored in an annotation, so no field is ever renamed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Check {
    /// The port on the targets.
    pub port: u16,
    /// Seconds between probes.
    pub interval: u32,
    /// Seconds that a probe may take.
    pub timeout: u32,
    /// How many probes in a row must agree before a target's health changes.
    pub retries: u32,
    /// Without it, a probe only connects.
    pub http: Option<HttpCheck>,
}

/// The request of a probe, and the answers that pass.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct HttpCheck {
    /// Whether it is sent over TLS.
    pub tls: bool,
    /// The Host header; may be empty.
    pub domain: String,
    /// The path.
    pub path: String,
    /// Text that the answer must contain; may be empty.
    pub response: String,
    /// Patterns in order, in which `?` stands for one character and `*` for any number.
    pub status_codes: Vec<String>,
}

impl HttpCheck {
    /// Its patterns, or else Hetzner's default ones.
    pub fn accepted(&self) -> Vec<&str> {
        if self.status_codes.is_empty() {
            return vec!["2??", "3??"];
        }
        self.status_codes.iter().map(String::as_str).collect()
    }

    /// Whether an answer with this status passes.
    pub fn accepts(&self, status: u16) -> bool {
        self.accepted().iter().any(|pattern| fits(pattern.as_bytes(), status.to_string().as_bytes()))
    }
}

fn fits(pattern: &[u8], text: &[u8]) -> bool {
    match (pattern, text) {
        ([b'*', ..], _) => {
            let rest = &pattern[pattern.iter().take_while(|&&byte| byte == b'*').count()..];
            (0..=text.len()).any(|skipped| fits(rest, &text[skipped..]))
        }
        ([wanted, pattern @ ..], [first, text @ ..]) => [b'?', *first].contains(wanted) && fits(pattern, text),
        _ => pattern.is_empty() && text.is_empty(),
    }
}

/// What came of trying a check against one target.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Answer {
    /// It passed, with this HTTP status if the check has a request.
    Passed(Option<u16>),
    /// It answered wrongly, or has the check's port closed and the service's open. The text never quotes its body.
    Failed(String),
    /// Nothing can be told from here.
    Unreachable,
}

/// What a balancer can forward to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Address {
    /// A cloud server, by ID.
    Server(u64),
    /// A bare-metal host.
    Ip(std::net::IpAddr),
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Server(id) => write!(f, "server {id}"),
            Self::Ip(ip) => ip.fmt(f),
        }
    }
}

/// One target of a balancer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target {
    /// Where it is.
    pub address: Address,
    /// Whether a label selector picked it, so that it cannot be removed singly.
    pub selected: bool,
    /// Its health by listening port.
    pub health: Vec<(u16, TargetHealth)>,
}

/// What a balancer makes of a target.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum TargetHealth {
    /// It gets traffic.
    Healthy,
    /// It fails the check.
    Unhealthy,
    /// There is no verdict yet.
    #[default]
    Unknown,
}

/// A size of server.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ServerType {
    /// Its processors.
    pub cores: u32,
    /// Its memory in megabytes, taking Hetzner's gigabyte as a thousand.
    pub memory_mb: u64,
    /// Whether it is Arm, and not x86.
    pub is_arm: bool,
}

/// A server to create.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NewServer {
    /// Its name, which Hetzner allows only once in a project.
    pub name: String,
    /// The name of its type.
    pub server_type: String,
    /// Exactly one image of the type's architecture must have this name, or bear it as the label `caph-image-name`.
    pub image: String,
    /// Its location.
    pub location: String,
    /// Its labels, with owner and claim.
    pub labels: StringMap,
    /// The names of keys of the project.
    pub ssh_keys: Vec<String>,
    /// What cloud-init gets; may be empty.
    pub user_data: SecretBytes,
    /// The private network to join.
    pub network: Option<u64>,
    /// The placement group to join.
    pub group: Option<u64>,
    /// Whether it gets a public IPv4 address.
    pub ipv4: bool,
    /// Whether it gets a public IPv6 network.
    pub ipv6: bool,
    /// Whether it is switched on.
    pub start: bool,
}

/// A change that destroys no server, balancer, network or group.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Change {
    /// Creates a network with one subnet of the type `cloud`.
    CreateNetwork {
        /// Its name.
        name: String,
        /// Its labels.
        labels: StringMap,
        /// Its addresses.
        range: String,
        /// The subnet's addresses.
        subnet: String,
        /// The subnet's zone.
        zone: String,
    },
    /// Creates a placement group of the type `spread`.
    CreateGroup {
        /// Its name.
        name: String,
        /// Its labels.
        labels: StringMap,
    },
    /// Creates a balancer with a public interface.
    CreateBalancer {
        /// Its name.
        name: String,
        /// Its labels.
        labels: StringMap,
        /// The name of its type.
        kind: String,
        /// How it picks targets.
        algorithm: String,
        /// Its location.
        location: String,
        /// The private network to join.
        network: Option<u64>,
        /// Its services.
        services: Vec<Service>,
    },
    /// Replaces all labels of something.
    Relabel(Resource, u64, StringMap),
    /// Changes the balancer with this ID.
    Balancer(u64, BalancerChange),
    /// Changes the server with this ID.
    Server(u64, ServerChange),
}

/// A change to a load balancer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum BalancerChange {
    /// Gives it a name.
    Rename(String),
    /// Gives it a type.
    Type(String),
    /// Gives it an algorithm.
    Algorithm(String),
    /// Puts it into a network. Being there already counts as success.
    Attach(u64),
    /// Adds a service.
    AddService(Service),
    /// Replaces the service with the same listening port, in place.
    UpdateService(Service),
    /// Removes the service with this listening port.
    DeleteService(u16),
    /// Adds a target, by its private address or not. Being there already counts as success.
    AddTarget(Address, bool),
    /// Removes a target. Being gone already counts as success.
    RemoveTarget(Address),
}

/// A harmless change to a server.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ServerChange {
    /// Puts it into a network. Being there already counts as success.
    Attach(u64),
    /// Switches it on.
    PowerOn,
    /// Has its next boot lead into the rescue system, for the project's keys with these names.
    ArmRescue(Vec<String>),
}
