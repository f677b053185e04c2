//! The dispatch of a call to its handler.

mod balancers;
mod listing;
mod networks;
mod owned;
mod power;
mod servers;
mod services;
mod targets;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::error::Result;
use super::{ApiError, Balancer, Call, Network, Operation, PlacementGroup, Project, Server, SshKey, actions, catalog};
pub(super) use listing::Listed;
use listing::{get, list};
pub(super) use owned::Owned;

/// Carries a call out, and returns the body of its reply.
pub(super) fn perform(project: &mut Project, call: &Call) -> Result<Value> {
    match call.operation {
        Operation::ListActions => actions::list(project, call),
        Operation::GetAction => actions::get(project, call),
        Operation::ListLocations => list(project, call, &catalog::LOCATIONS),
        Operation::GetLocation => get(project, call, &catalog::LOCATIONS),
        Operation::ListServerTypes => list(project, call, &project.config.server_types),
        Operation::GetServerType => get(project, call, &project.config.server_types),
        Operation::ListBalancerTypes => list(project, call, &catalog::BALANCER_TYPES),
        Operation::GetBalancerType => get(project, call, &catalog::BALANCER_TYPES),
        Operation::ListImages => listing::images(project, call),
        Operation::GetImage => get(project, call, project.images.values()),
        Operation::ListSshKeys => list(project, call, project.ssh_keys.values()),
        Operation::GetSshKey => get(project, call, project.ssh_keys.values()),
        Operation::CreateSshKey => owned::create_ssh_key(project, call),
        Operation::UpdateSshKey => owned::update::<SshKey>(project, call),
        Operation::DeleteSshKey => owned::delete::<SshKey>(project, call),
        Operation::ListPlacementGroups => list(project, call, project.groups.values()),
        Operation::GetPlacementGroup => get(project, call, project.groups.values()),
        Operation::CreatePlacementGroup => owned::create_group(project, call),
        Operation::UpdatePlacementGroup => owned::update::<PlacementGroup>(project, call),
        Operation::DeletePlacementGroup => owned::delete::<PlacementGroup>(project, call),
        Operation::ListNetworks => list(project, call, project.networks.values()),
        Operation::GetNetwork => get(project, call, project.networks.values()),
        Operation::CreateNetwork => networks::create(project, call),
        Operation::UpdateNetwork => owned::update::<Network>(project, call),
        Operation::DeleteNetwork => owned::delete::<Network>(project, call),
        Operation::AddSubnet => networks::add_subnet(project, call),
        Operation::ProtectNetwork => owned::protect::<Network>(project, call),
        Operation::ListServers => list(project, call, project.servers.values()),
        Operation::GetServer => get(project, call, project.servers.values()),
        Operation::CreateServer => servers::create(project, call),
        Operation::UpdateServer => owned::update::<Server>(project, call),
        Operation::DeleteServer => owned::delete_by_action::<Server>(project, call),
        Operation::PowerOn => power::on(project, call),
        Operation::PowerOff => power::off(project, call),
        Operation::Shutdown => power::shutdown(project, call),
        Operation::Reboot => power::reboot(project, call),
        Operation::Reset => power::reset(project, call),
        Operation::EnableRescue => power::enable_rescue(project, call),
        Operation::DisableRescue => power::disable_rescue(project, call),
        Operation::AttachServer => networks::attach::<Server>(project, call),
        Operation::DetachServer => networks::detach::<Server>(project, call),
        Operation::AddToPlacementGroup => servers::add_to_group(project, call),
        Operation::RemoveFromPlacementGroup => servers::remove_from_group(project, call),
        Operation::ProtectServer => owned::protect::<Server>(project, call),
        Operation::ListBalancers => list(project, call, project.balancers.values()),
        Operation::GetBalancer => get(project, call, project.balancers.values()),
        Operation::CreateBalancer => balancers::create(project, call),
        Operation::UpdateBalancer => owned::update::<Balancer>(project, call),
        Operation::DeleteBalancer => owned::delete_by_action::<Balancer>(project, call),
        Operation::AddService => services::add(project, call),
        Operation::UpdateService => services::update(project, call),
        Operation::DeleteService => services::delete(project, call),
        Operation::AddTarget => targets::add(project, call),
        Operation::RemoveTarget => targets::remove(project, call),
        Operation::AttachBalancer => networks::attach::<Balancer>(project, call),
        Operation::DetachBalancer => networks::detach::<Balancer>(project, call),
        Operation::ChangeBalancerType => balancers::change_type(project, call),
        Operation::ChangeAlgorithm => balancers::change_algorithm(project, call),
        Operation::EnablePublicInterface => balancers::set_public(project, call, true),
        Operation::DisablePublicInterface => balancers::set_public(project, call, false),
        Operation::ProtectBalancer => owned::protect::<Balancer>(project, call),
        Operation::Unknown if call.path.starts_with("/v1/datacenters") => Err("deprecated_api_endpoint".into()),
        Operation::Unknown => Err("not_found".into()),
    }
}

/// A call's body. Unknown fields are ignored; the OpenAPI check finds them.
fn body<T: DeserializeOwned>(call: &Call) -> Result<T> {
    let empty = json!({});
    let body = match &call.request {
        Value::Null => &empty,
        body @ Value::Object(_) => body,
        _ => return Err("json_error".into()),
    };
    serde_path_to_error::deserialize(body).map_err(|error| {
        let problem = error.inner().to_string();
        let missing = problem.strip_prefix("missing field `").map(|rest| rest.trim_end_matches('`'));
        let path = format!("{}.{}", error.path(), missing.unwrap_or_default());
        ApiError::invalid(path.trim_matches('.'), problem)
    })
}

/// Names a resource in a request.
#[derive(Deserialize)]
#[serde(untagged)]
enum Reference {
    Id(u64),
    Text(String),
}

impl Reference {
    /// The first of some resources that this names, or the refusal of the field that it came in.
    fn among<'a, T: Listed>(&self, field: &str, resources: impl IntoIterator<Item = &'a T>) -> Result<&'a T> {
        let named = |resource: &&T| match self {
            Self::Id(id) => resource.id() == *id,
            Self::Text(text) => !text.is_empty() && resource.name() == text || text.parse() == Ok(resource.id()),
        };
        resources.into_iter().find(named).ok_or_else(|| ApiError::invalid(field, format!("{} not found", T::KIND)))
    }
}

impl From<&str> for Reference {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}
