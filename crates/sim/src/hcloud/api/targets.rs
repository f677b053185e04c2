//! A balancer's targets.

use std::net::IpAddr;

use serde::Deserialize;
use serde_json::Value;

use super::body;
use crate::hcloud::error::{Result, require};
use crate::hcloud::labels::Selector;
use crate::hcloud::{ApiError, Balancer, Call, Project, Server, Target, catalog};

/// A target as a request names it.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum NamedTarget {
    Server { server: ById, use_private_ip: Option<bool> },
    LabelSelector { label_selector: BySelector, use_private_ip: Option<bool> },
    Ip { ip: ByIp },
}

#[derive(Deserialize)]
pub(super) struct ById {
    id: u64,
}

#[derive(Deserialize)]
pub(super) struct BySelector {
    selector: String,
}

#[derive(Deserialize)]
pub(super) struct ByIp {
    ip: IpAddr,
}

impl NamedTarget {
    /// Refuses a server that does not exist, even for removal.
    fn resolve(&self, project: &Project) -> Result<Target> {
        Ok(match self {
            Self::Server { server: ById { id }, use_private_ip } => {
                require(project.servers.contains_key(id), ApiError::invalid("server", "server not found"))?;
                Target::Server { id: *id, use_private_ip: use_private_ip.unwrap_or_default() }
            }
            Self::LabelSelector { label_selector: BySelector { selector }, use_private_ip } => {
                Selector::parse(selector)?;
                Target::Selector { selector: selector.clone(), use_private_ip: use_private_ip.unwrap_or_default() }
            }
            Self::Ip { ip: ByIp { ip } } => Target::Ip(*ip),
        })
    }

    pub fn add_to(&self, project: &Project, balancer: &mut Balancer) -> Result<()> {
        let target = self.resolve(project)?;
        require(!balancer.targets.iter().any(|other| other.is_like(&target)), "target_already_defined")?;
        if target.is_private() {
            require(!balancer.private_net.is_empty(), "load_balancer_not_attached_to_network")?;
        } else {
            require(balancer.public_interface, "load_balancer_public_interface_disabled")?;
        }
        match target {
            Target::Server { id, use_private_ip } => {
                let problem = if use_private_ip { "server_not_attached_to_network" } else { "missing_ipv4" };
                require(balancer.reaches(project.find::<Server>(id)?, use_private_ip), problem)?;
            }
            Target::Ip(ip) => check_dedicated(project, ip)?,
            Target::Selector { .. } => {}
        }
        balancer.targets.push(target);
        let limit = catalog::balancer_type(&balancer.balancer_type).max_targets;
        require(project.all_members(balancer).len() <= limit, ApiError::limit("max_targets"))
    }
}

fn check_dedicated(project: &Project, ip: IpAddr) -> Result<()> {
    let mut in_cloud = (project.servers.values().filter_map(|server| server.ipv4))
        .chain(project.balancers.values().map(|balancer| balancer.ipv4));
    require(!in_cloud.any(|address| address == ip), "cloud_resource_ip_not_allowed")?;
    require(project.config.dedicated_ips.as_ref().is_none_or(|owned| owned.contains(&ip)), "ip_not_owned")
}

pub(super) fn add(project: &mut Project, call: &Call) -> Result<Value> {
    let named: NamedTarget = body(call)?;
    project.act(call, "add_target", move |project, balancer| named.add_to(project, balancer))
}

pub(super) fn remove(project: &mut Project, call: &Call) -> Result<Value> {
    let named: NamedTarget = body(call)?;
    project.act(call, "remove_target", move |project, balancer: &mut Balancer| {
        let target = named.resolve(project)?;
        let removed = balancer.targets.extract_if(.., |other| other.is_like(&target)).count();
        require(removed > 0, "load_balancer_target_not_found")
    })
}
