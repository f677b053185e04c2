//! Networks, and attaching to them.

use std::collections::HashSet;
use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use serde::Deserialize;
use serde_json::Value;

use super::{Owned, body, owned};
use crate::hcloud::error::{Result, require};
use crate::hcloud::{ApiError, Balancer, Call, Network, PrivateNet, Project, Server, Subnet, catalog};

/// What can be attached to a network.
pub(super) trait Attached: Owned {
    fn place(&mut self) -> (&str, &mut Vec<PrivateNet>);

    /// Refuses if it cannot join a network besides its present ones.
    fn may_join(&self, network: u64) -> Result<()>;
}

impl Attached for Server {
    fn place(&mut self) -> (&str, &mut Vec<PrivateNet>) {
        (&self.location, &mut self.private_net)
    }

    fn may_join(&self, network: u64) -> Result<()> {
        require(self.private_net.iter().all(|net| net.network != network), "server_already_attached")
    }
}

impl Attached for Balancer {
    fn place(&mut self) -> (&str, &mut Vec<PrivateNet>) {
        (&self.location, &mut self.private_net)
    }

    fn may_join(&self, _: u64) -> Result<()> {
        require(self.private_net.is_empty(), "load_balancer_already_attached")
    }
}

#[derive(Deserialize)]
struct NewNetwork {
    ip_range: String,
    subnets: Option<Vec<NewSubnet>>,
}

#[derive(Deserialize)]
struct NewSubnet {
    #[serde(rename = "type")]
    kind: String,
    network_zone: String,
    ip_range: Option<String>,
    vswitch_id: Option<u64>,
}

#[derive(Deserialize)]
struct Attachment {
    network: u64,
    ip: Option<Ipv4Addr>,
}

fn range(text: &str) -> Result<Ipv4Net> {
    let range = text.parse::<Ipv4Net>().ok().filter(|range| *range == range.trunc());
    range.ok_or_else(|| ApiError::invalid("ip_range", "not an IPv4 network"))
}

fn overlap(a: &Ipv4Net, b: &Ipv4Net) -> bool {
    a.contains(b) || b.contains(a)
}

pub(super) fn create(project: &mut Project, call: &Call) -> Result<Value> {
    let new: NewNetwork = body(call)?;
    let ip_range = range(&new.ip_range)?;
    let is_private = [ip_range.network(), ip_range.broadcast()].iter().all(|ip| ip.is_private() || ip.is_loopback());
    require(
        is_private && ip_range.prefix_len() <= 24,
        ApiError::invalid("ip_range", "must be private, and /24 or larger"),
    )?;
    let mut network = owned::named(project, call, Network { subnets: Vec::new(), ..Network::new("", ip_range) })?;
    new.subnets.iter().flatten().try_for_each(|subnet| subnet.add_to(&mut network))?;
    Ok(owned::keep(project, network))
}

pub(super) fn add_subnet(project: &mut Project, call: &Call) -> Result<Value> {
    let subnet: NewSubnet = body(call)?;
    project.act(call, "add_subnet", move |_, network| subnet.add_to(network))
}

impl NewSubnet {
    fn add_to(&self, network: &mut Network) -> Result<()> {
        let is_known = catalog::LOCATIONS.iter().any(|location| location.zone == self.network_zone);
        require(is_known, ApiError::invalid("network_zone", "unknown network zone"))?;
        let fits = matches!((self.kind.as_str(), self.vswitch_id), ("cloud" | "server", None) | ("vswitch", Some(_)));
        require(fits, ApiError::invalid("type", "must be cloud, or vswitch with a vswitch_id"))?;
        let is_free = |range: &Ipv4Net| {
            network.ip_range.contains(range) && network.subnets.iter().all(|other| !overlap(&other.ip_range, range))
        };
        let ip_range = match &self.ip_range {
            Some(text) => Some(range(text)?).filter(is_free),
            None => network.ip_range.subnets(24).into_iter().flatten().find(is_free),
        };
        let ip_range = ip_range.ok_or_else(|| ApiError::invalid("ip_range", "not a free part of the network"))?;
        network.subnets.push(Subnet { ip_range, network_zone: self.network_zone.clone(), vswitch_id: self.vswitch_id });
        Ok(())
    }
}

/// Gives a resource an address in a network: the wanted one, or else the first that is free.
pub(super) fn join(project: &Project, resource: &mut impl Attached, id: u64, wanted: Option<Ipv4Addr>) -> Result<()> {
    let network = project.find::<Network>(id)?;
    resource.may_join(id)?;
    let (location, nets) = resource.place();
    let mut joined = nets.iter().filter_map(|net| project.networks.get(&net.network));
    require(!joined.any(|other| overlap(&other.ip_range, &network.ip_range)), "networks_overlap")?;

    let zone = catalog::location(location).zone;
    let subnets = || network.subnets.iter().filter(|subnet| subnet.network_zone == zone && subnet.vswitch_id.is_none());
    require(subnets().next().is_some(), "no_subnet_available")?;
    let members = (project.servers.values().flat_map(|server| &server.private_net))
        .chain(project.balancers.values().flat_map(|balancer| &balancer.private_net));
    let taken: HashSet<_> =
        members.filter(|net| net.network == id).map(|net| net.ip).chain(network.gateway()).collect();
    let ip = match wanted {
        Some(ip) => Some(ip).filter(|ip| !taken.contains(ip) && subnets().any(|subnet| subnet.ip_range.contains(ip))),
        None => subnets().flat_map(|subnet| subnet.ip_range.hosts()).find(|ip| !taken.contains(ip)),
    };
    nets.push(PrivateNet { network: id, ip: ip.ok_or("ip_not_available")? });
    Ok(())
}

pub(super) fn attach<T: Attached>(project: &mut Project, call: &Call) -> Result<Value> {
    let Attachment { network, ip } = body(call)?;
    project.act(call, "attach_to_network", move |project, resource: &mut T| join(project, resource, network, ip))
}

pub(super) fn detach<T: Attached>(project: &mut Project, call: &Call) -> Result<Value> {
    let Attachment { network, .. } = body(call)?;
    project.act(call, "detach_from_network", move |_, resource: &mut T| {
        let detached = resource.place().1.extract_if(.., |net| net.network == network).count();
        require(detached > 0, format!("{}_not_attached_to_network", T::KIND).as_str())
    })
}
