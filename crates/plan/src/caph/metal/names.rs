//! What a host is called, and where it is reached.

use std::net::IpAddr;

use herdsman_api::caph::keys::annotation;
use herdsman_api::caph::{HetznerBareMetalHost, HetznerBareMetalMachine};
use herdsman_api::{Meta, Object, capi};

/// What the hostname of every host starts with.
pub const PREFIX: &str = "bm-";

/// The hostname that a machine's host gets, which is also the name of its Node.
pub fn node_name(machine: &HetznerBareMetalMachine, host: &HetznerBareMetalHost, cluster: &capi::Cluster) -> String {
    let is_constant = |object: &Meta| object.annotation(annotation::CONSTANT_HOSTNAME) == Some("true");
    if is_constant(&machine.metadata) || is_constant(&cluster.metadata) {
        format!("{PREFIX}{}-{}", cluster.name(), host.spec.server_id)
    } else {
        format!("{PREFIX}{}", machine.name())
    }
}

/// The addresses under which a host can be a load balancer's target, once Robot has named them.
pub fn target_addresses(host: &HetznerBareMetalHost) -> Vec<IpAddr> {
    [&host.spec.status.ipv4, &host.spec.status.ipv6].into_iter().filter_map(|text| text.parse().ok()).collect()
}
