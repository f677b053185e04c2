//! The load balancer of a cluster, from the conditions that the controller keeps.

use std::net::IpAddr;

use herdsman_api::ConditionStatus;
use herdsman_api::caph::{HetznerCluster, TargetStatus};
use herdsman_plan::caph::cluster::{CHECK, TARGET_HEALTHY, TARGETS_HEALTHY};
use herdsman_plan::caph::metal::target_addresses;
use serde::Serialize;

use super::Backing;
use crate::people::wait::Health;

#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Balancer {
    pub id: u64,
    pub address: String,
    pub health: Health,
    pub check: Check,
    /// Worst first.
    pub targets: Vec<Target>,
    /// The controller's words on all targets, if it has any, and not each belongs to a machine.
    pub summary: Option<String>,
}

/// What the balancer's check proves.
#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Check {
    /// Whether it is known to tell a ready API server from one that only keeps its port open.
    pub checks_readiness: bool,
    pub reason: String,
    pub message: String,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Target {
    pub address: String,
    pub machine: Option<String>,
    pub state: TargetState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum TargetState {
    Unhealthy,
    NotProbedYet,
    /// CAPH never asks, and a target that no machine stands for has no condition of its own.
    NotReported,
    Healthy,
}

impl Balancer {
    pub fn of(site: &HetznerCluster, members: &[Backing]) -> Option<Self> {
        let status = site.status.balancer.as_ref().filter(|status| status.id != 0)?;
        let mut targets: Vec<_> = status.targets.iter().map(|target| Target::of(target, members)).collect();
        targets.sort_by_key(|target| target.state);
        let (all, check) = (site.status.v1beta2.condition(TARGETS_HEALTHY.kind.1), Check::of(site));
        // Until a Node has joined, no API server is expected to answer.
        let has_joined = members.iter().any(|backing| backing.member.node.is_some());
        let is_grave = ["ChangeRefused", "ChangeReverted"].contains(&check.reason.as_str())
            || all
                .is_some_and(|held| held.reason == "TargetChangeFailed" || (has_joined && held.reason == "Unhealthy"));
        let is_incomplete = targets.iter().any(|target| target.state == TargetState::NotReported);
        Some(Self {
            id: status.id,
            address: status.ipv4.clone(),
            health: match all.map(|held| held.status) {
                _ if is_grave => Health::Problem,
                Some(ConditionStatus::False) => Health::Busy,
                _ => Health::Well,
            },
            check,
            summary: all.filter(|_| is_incomplete).map(|held| held.message.clone()),
            targets,
        })
    }
}

impl Check {
    fn of(site: &HetznerCluster) -> Self {
        if let Some(held) = site.status.v1beta2.condition(CHECK.kind.1) {
            let checks_readiness = held.status == ConditionStatus::True;
            return Self { checks_readiness, reason: held.reason.clone(), message: held.message.clone() };
        }
        let asked = site.spec.balancer.health_check.as_ref().filter(|check| check.protocol.starts_with("http"));
        let message = match asked {
            Some(check) => format!("The spec asks for {} requests of {:?}.", check.protocol, check.path),
            None => {
                "Under CAPH a balancer only connects (TCP) by default, so an API server that keeps its port open gets \
                     traffic even when it is not ready."
                    .into()
            }
        };
        Self { checks_readiness: false, reason: "NotReported".into(), message }
    }
}

impl Target {
    fn of(target: &TargetStatus, members: &[Backing]) -> Self {
        let (id, ip) = (target.server_id.to_string(), target.ip.parse::<IpAddr>().ok());
        let backing = members.iter().find(|backing| match ip {
            Some(ip) => backing.host.is_some_and(|host| target_addresses(host).contains(&ip)),
            None => backing.server.is_some_and(|server| server.vm_id() == Some(&id)),
        });
        let said = backing.and_then(|backing| backing.conditions.1.condition(TARGET_HEALTHY.kind.1));
        Self {
            address: if target.ip.is_empty() { format!("server {id}") } else { target.ip.clone() },
            machine: backing.map(|backing| backing.meta.name.clone()),
            state: match said {
                None => TargetState::NotReported,
                Some(held) if held.status == ConditionStatus::True => TargetState::Healthy,
                Some(held) if held.reason == "Unhealthy" => TargetState::Unhealthy,
                Some(_) => TargetState::NotProbedYet,
            },
        }
    }
}
