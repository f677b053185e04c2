//! Creating balancers, and changing them as a whole.

use serde::Deserialize;
use serde_json::{Value, json};

use super::services::ServiceChange;
use super::targets::NamedTarget;
use super::{Listed, Reference, body, networks, owned};
use crate::hcloud::catalog::{BALANCER_TYPES, LOCATIONS, Location};
use crate::hcloud::error::{Result, require};
use crate::hcloud::{Algorithm, ApiError, Balancer, Call, Project};

#[derive(Deserialize)]
struct NewBalancer {
    load_balancer_type: Reference,
    location: Option<Reference>,
    network_zone: Option<String>,
    algorithm: Option<NamedAlgorithm>,
    network: Option<u64>,
    public_interface: Option<bool>,
    services: Option<Vec<ServiceChange>>,
    targets: Option<Vec<NamedTarget>>,
}

#[derive(Deserialize)]
struct NamedAlgorithm {
    #[serde(rename = "type")]
    kind: Algorithm,
}

impl NewBalancer {
    fn location(&self) -> Result<&'static Location> {
        match (&self.location, &self.network_zone) {
            (Some(location), None) => location.among("location", &LOCATIONS),
            (None, Some(zone)) => (LOCATIONS.iter().find(|location| location.zone == zone))
                .ok_or_else(|| ApiError::invalid("network_zone", "unknown network zone")),
            _ => Err(ApiError::invalid("location", "give either location or network_zone")),
        }
    }
}

pub(super) fn create(project: &mut Project, call: &Call) -> Result<Value> {
    let new: NewBalancer = body(call)?;
    let mut balancer = Balancer {
        balancer_type: new.load_balancer_type.among("load_balancer_type", &BALANCER_TYPES)?.name.into(),
        location: new.location()?.name.into(),
        algorithm: new.algorithm.map_or(Algorithm::RoundRobin, |algorithm| algorithm.kind),
        public_interface: new.public_interface != Some(false),
        ..owned::named(project, call, Balancer::new(""))?
    };
    new.network.into_iter().try_for_each(|network| networks::join(project, &mut balancer, network, None))?;
    new.services.iter().flatten().try_for_each(|service| service.add_to(&mut balancer))?;
    new.targets.iter().flatten().try_for_each(|target| target.add_to(project, &mut balancer))?;
    balancer.ipv4 = project.new_address();
    let action = project.create(call, balancer.clone(), |_| ());
    Ok(json!({"load_balancer": balancer.render(project), "action": action}))
}

pub(super) fn change_type(project: &mut Project, call: &Call) -> Result<Value> {
    #[derive(Deserialize)]
    struct Change {
        load_balancer_type: Reference,
    }
    let kind = body::<Change>(call)?.load_balancer_type.among("load_balancer_type", &BALANCER_TYPES)?;
    project.act(call, "change_load_balancer_type", move |project, balancer: &mut Balancer| {
        let fits =
            balancer.services.len() <= kind.max_services && project.all_members(balancer).len() <= kind.max_targets;
        balancer.balancer_type = kind.name.into();
        require(fits, "invalid_load_balancer_type")
    })
}

pub(super) fn change_algorithm(project: &mut Project, call: &Call) -> Result<Value> {
    let NamedAlgorithm { kind } = body(call)?;
    project.act(call, "change_algorithm", move |_, balancer: &mut Balancer| {
        balancer.algorithm = kind;
        Ok(())
    })
}

pub(super) fn set_public(project: &mut Project, call: &Call, enabled: bool) -> Result<Value> {
    let command = if enabled { "enable_public_interface" } else { "disable_public_interface" };
    project.act(call, command, move |_, balancer: &mut Balancer| {
        require(enabled || !balancer.private_net.is_empty(), "load_balancer_not_attached_to_network")?;
        require(
            enabled || balancer.targets.iter().all(|target| target.is_private()),
            "targets_without_use_private_ip",
        )?;
        balancer.public_interface = enabled;
        Ok(())
    })
}
