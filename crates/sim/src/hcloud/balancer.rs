//! A load balancer, with its services and targets.

use std::net::{IpAddr, Ipv4Addr};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{LOCATION, Labels, PrivateNet, new_id};

/// A snapshot of a load balancer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Balancer {
    /// Its ID.
    pub id: u64,
    /// Its name.
    pub name: String,
    /// Its labels.
    pub labels: Labels,
    /// When it was created.
    pub created: Timestamp,
    /// Such as `lb11`.
    pub balancer_type: String,
    /// Such as `fsn1`.
    pub location: String,
    /// How it chooses among healthy targets.
    pub algorithm: Algorithm,
    /// Whether it listens on its public address.
    pub public_interface: bool,
    /// Its public address, in 127.0.0.0/8.
    pub ipv4: Ipv4Addr,
    /// Its network, if it is attached to one.
    pub private_net: Vec<PrivateNet>,
    /// Whether the API refuses to delete it.
    pub protected: bool,
    /// Its services.
    pub services: Vec<Service>,
    /// Its targets.
    pub targets: Vec<Target>,
}

impl Balancer {
    /// An `lb11` in [`LOCATION`] without services or targets, for planting.
    pub fn new(name: &str) -> Self {
        Self {
            id: new_id(),
            name: name.into(),
            labels: Labels::new(),
            created: Timestamp::now(),
            balancer_type: "lb11".into(),
            location: LOCATION.into(),
            algorithm: Algorithm::RoundRobin,
            public_interface: true,
            ipv4: Ipv4Addr::LOCALHOST,
            private_net: Vec::new(),
            protected: false,
            services: Vec::new(),
            targets: Vec::new(),
        }
    }

    /// The service on a port.
    pub fn service(&self, listen_port: u16) -> Option<&Service> {
        self.services.iter().find(|service| service.listen_port == listen_port)
    }

    /// Whether a server is a target by its ID.
    pub fn targets_server(&self, server: u64) -> bool {
        self.targets.iter().any(|target| target.is_server(server))
    }
}

/// How a balancer chooses a target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Algorithm {
    /// Each in turn.
    RoundRobin,
    /// The one with the fewest open connections.
    LeastConnections,
}

/// What a service speaks. The simulator forwards each as TCP.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "these are the protocols' names")]
pub enum ServiceProtocol {
    Tcp,
    Http,
    Https,
}

/// A port that a balancer serves.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Service {
    /// What it speaks.
    pub protocol: ServiceProtocol,
    /// The port on the balancer.
    pub listen_port: u16,
    /// The port on the targets.
    pub destination_port: u16,
    /// Whether connections to targets, probes included, start with a PROXY header of version 1.
    pub proxyprotocol: bool,
    /// How targets are probed.
    pub health_check: HealthCheck,
}

impl Service {
    /// A TCP service with the default check.
    pub fn tcp(listen_port: u16, destination_port: u16) -> Self {
        let (protocol, port) = (CheckProtocol::Tcp, destination_port);
        let health_check = HealthCheck { protocol, port, interval: 15, timeout: 10, retries: 3, http: None };
        Self { protocol: ServiceProtocol::Tcp, listen_port, destination_port, proxyprotocol: false, health_check }
    }
}

/// What a probe speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CheckProtocol {
    /// It only connects.
    Tcp,
    /// It sends a request, over TLS if [`HttpCheck::tls`] says so.
    Http,
}

/// How a service's targets are probed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct HealthCheck {
    /// What a probe speaks.
    pub protocol: CheckProtocol,
    /// The port on the targets.
    pub port: u16,
    /// Seconds between probes.
    pub interval: u32,
    /// Seconds that a probe may take.
    pub timeout: u32,
    /// How many like results in a row turn a target's health.
    pub retries: u32,
    /// The request, if the protocol is HTTP.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub http: Option<HttpCheck>,
}

/// An HTTP probe.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct HttpCheck {
    /// The `Host` header. Without one, none is sent.
    pub domain: Option<String>,
    /// The path.
    pub path: String,
    /// Text that the answer must contain.
    pub response: String,
    /// The statuses that pass; `?` stands for one character and `*` for any.
    pub status_codes: Vec<String>,
    /// Whether to use TLS. The certificate is not validated.
    pub tls: bool,
}

impl Default for HttpCheck {
    fn default() -> Self {
        let status_codes = vec!["2??".into(), "3??".into()];
        Self { domain: None, path: "/".into(), response: String::new(), status_codes, tls: false }
    }
}

/// Where a balancer sends traffic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// A cloud server.
    Server {
        /// Its ID.
        id: u64,
        /// Whether it is reached through the network.
        use_private_ip: bool,
    },
    /// The cloud servers that a label selector matches.
    Selector {
        /// The selector.
        selector: String,
        /// Whether they are reached through the network.
        use_private_ip: bool,
    },
    /// A dedicated server.
    Ip(IpAddr),
}

impl Target {
    /// A server, reached by its public address.
    pub fn server(id: u64) -> Self {
        Self::Server { id, use_private_ip: false }
    }

    /// Whether this names a server.
    pub fn is_server(&self, server: u64) -> bool {
        matches!(self, Self::Server { id, .. } if *id == server)
    }

    /// Whether both name the same thing, however it is reached.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Selector { selector, .. }, Self::Selector { selector: other, .. }) => selector == other,
            (Self::Server { id, .. }, _) => other.is_server(*id),
            _ => self == other,
        }
    }

    pub(super) fn is_private(&self) -> bool {
        matches!(self, Self::Server { use_private_ip: true, .. } | Self::Selector { use_private_ip: true, .. })
    }
}
