//! What a host is called, and where it is reached.

use std::net::IpAddr;

use herdsman_api::caph::keys::annotation;
use herdsman_api::caph::{HetznerBareMetalHost, HetznerBareMetalMachine, HetznerCluster, MachineAddress};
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

/// The ID that the cloud controller manager gives the Node of a host.
pub(super) fn provider_id(host: &HetznerBareMetalHost, site: &HetznerCluster) -> String {
    let choice = site.metadata.annotation(annotation::ROBOT_PROVIDER_ID);
    let is_robot = choice.is_some_and(|text| text.trim().eq_ignore_ascii_case("true"));
    format!("{}{}", if is_robot { "hrobot://" } else { "hcloud://bm-" }, host.spec.server_id)
}

/// The addresses that a machine shows for its host.
pub(super) fn addresses(metal: &HetznerBareMetalMachine, host: &HetznerBareMetalHost) -> Vec<MachineAddress> {
    let Some(hardware) = &host.spec.status.hardware_details else { return Vec::new() };
    // Earlier versions of the original showed the prefix length. A machine keeps the form that it began with.
    let is_old_form = metal.status.addresses.iter().any(|held| held.kind == "InternalIP" && held.address.contains('/'));
    let of_nic = |with_prefix: &str| {
        let bare = with_prefix.split('/').next().unwrap_or_default();
        match bare.parse() {
            _ if is_old_form => MachineAddress::new("InternalIP", with_prefix),
            Ok(IpAddr::V4(ip)) if !ip.is_private() => MachineAddress::new("ExternalIP", bare),
            Ok(IpAddr::V6(ip)) if !ip.is_unique_local() => MachineAddress::new("ExternalIP", bare),
            _ => MachineAddress::new("InternalIP", bare),
        }
    };
    let nics = hardware.nics.iter().filter(|nic| !nic.ip.is_empty()).map(|nic| of_nic(&nic.ip));
    nics.chain(["Hostname", "InternalDNS"].map(|kind| MachineAddress::new(kind, metal.name()))).collect()
}
