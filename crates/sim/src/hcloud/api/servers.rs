//! Creating, placing and deleting servers.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Listed, Reference, body, networks, owned};
use crate::hcloud::error::{Result, require};
use crate::hcloud::{
    ApiError, Call, Image, ImageStatus, LOCATION, PlacementGroup, Project, Server, ServerStatus, ServerType, SshKey,
    catalog,
};

pub(super) const ROOT_PASSWORD: &str = "simulated-root-password";
const USER_DATA_LIMIT: usize = 32 * 1024;
const SERVERS_IN_A_GROUP: usize = 10;

#[derive(Deserialize)]
struct NewServer {
    server_type: Reference,
    image: Reference,
    location: Option<Reference>,
    ssh_keys: Option<Vec<Reference>>,
    user_data: Option<String>,
    networks: Option<Vec<u64>>,
    placement_group: Option<u64>,
    public_net: Option<PublicNet>,
    start_after_create: Option<bool>,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct PublicNet {
    enable_ipv4: Option<bool>,
    enable_ipv6: Option<bool>,
}

pub(super) fn find_keys(project: &Project, keys: Option<&[Reference]>) -> Result<Vec<SshKey>> {
    keys.into_iter().flatten().map(|key| key.among("ssh_keys", project.ssh_keys.values()).cloned()).collect()
}

pub(super) fn create(project: &mut Project, call: &Call) -> Result<Value> {
    let new: NewServer = body(call)?;
    let mut server = new.order(project, owned::named(project, call, Server::new(""))?)?;
    let public = new.public_net.unwrap_or_default();
    let (has_ipv4, start) = (public.enable_ipv4 != Some(false), new.start_after_create != Some(false));
    server.has_ipv6 = public.enable_ipv6 != Some(false);
    let is_connected = has_ipv4 || server.has_ipv6 || !server.private_net.is_empty();
    require(is_connected || !start, ApiError::invalid("public_net", "a server needs an interface to start"))?;
    server.ipv4 = (has_ipv4 && !project.config.withhold_ipv4).then(|| project.new_address());

    let (id, status) = (server.id, if start { ServerStatus::Starting } else { ServerStatus::Off });
    let action = project.create(call, server.clone(), move |server| server.status = status);
    let until_started = project.config.action_time + project.config.boot_time;
    let started = move |project: &mut Project, _| project.find::<Server>(id).map(drop);
    let next = start.then(|| project.actions.begin::<Server>(None, "start_server", id, until_started, started));
    Ok(json!({
        "server": server.render(project), "action": action, "next_actions": next.as_slice(),
        "root_password": server.ssh_keys.is_empty().then_some(ROOT_PASSWORD),
    }))
}

impl NewServer {
    /// Completes a named server as ordered, but for its public addresses.
    fn order(&self, project: &Project, named: Server) -> Result<Server> {
        let config = &project.config;
        let server_type = self.server_type.among("server_type", &config.server_types)?;
        let location = self.location.as_ref().unwrap_or(&LOCATION.into()).among("location", &catalog::LOCATIONS)?.name;
        let is_offered = server_type.locations.iter().any(|offered| offered == location);
        require(is_offered, ApiError::invalid("location", "unsupported location for server type"))?;
        let user_data = self.user_data.clone().unwrap_or_default();
        require(user_data.len() <= USER_DATA_LIMIT, ApiError::invalid("user_data", "longer than 32 KiB"))?;
        let mut server = Server {
            status: ServerStatus::Initializing,
            server_type: server_type.name.clone(),
            image: Some(self.image(project, server_type)?.clone()),
            location: location.into(),
            user_data,
            ssh_keys: find_keys(project, self.ssh_keys.as_deref())?,
            boots: 0,
            quirks: config.quirks,
            ..named
        };
        self.networks.iter().flatten().try_for_each(|network| networks::join(project, &mut server, *network, None))?;
        self.placement_group.into_iter().try_for_each(|group| place(project, &mut server, group))?;
        require(project.servers.len() < config.server_limit, ApiError::limit("server_limit"))?;
        require(!config.is_sold_out(&server_type.name, location), "resource_unavailable")?;
        Ok(server)
    }

    fn image<'a>(&self, project: &'a Project, server_type: &ServerType) -> Result<&'a Image> {
        let fitting = project.images.values().filter(|image| image.architecture == server_type.architecture);
        let image = self.image.among("image", fitting)?;
        require(image.status == ImageStatus::Available, ApiError::invalid("image", "the image is not available"))?;
        Ok(image)
    }
}

fn place(project: &Project, server: &mut Server, group: u64) -> Result<()> {
    project.find::<PlacementGroup>(group)?;
    let full = ApiError::new("service_error", format!("placement group {group} contains already 10 servers"));
    require(project.members_of(group).len() < SERVERS_IN_A_GROUP, full)?;
    server.placement_group = Some(group);
    Ok(())
}

pub(super) fn add_to_group(project: &mut Project, call: &Call) -> Result<Value> {
    #[derive(Deserialize)]
    struct Placement {
        placement_group: u64,
    }
    let Placement { placement_group } = body(call)?;
    project.act(call, "add_to_placement_group", move |project, server: &mut Server| {
        require(server.placement_group.is_none(), "server_already_added")?;
        require(server.status == ServerStatus::Off, "server_not_stopped")?;
        place(project, server, placement_group)
    })
}

pub(super) fn remove_from_group(project: &mut Project, call: &Call) -> Result<Value> {
    project.act(call, "remove_from_placement_group", |_, server: &mut Server| {
        server.placement_group = None;
        Ok(())
    })
}
