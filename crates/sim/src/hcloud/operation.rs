//! The operations served, and their routes.

use http::Method;

/// What a call asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::AsRefStr, strum::EnumString)]
#[allow(missing_docs, reason = "the routes say what these are")]
pub enum Operation {
    #[strum(serialize = "GET /actions")]
    ListActions,
    #[strum(serialize = "GET /actions/{id}")]
    GetAction,
    #[strum(serialize = "GET /locations")]
    ListLocations,
    #[strum(serialize = "GET /locations/{id}")]
    GetLocation,
    #[strum(serialize = "GET /server_types")]
    ListServerTypes,
    #[strum(serialize = "GET /server_types/{id}")]
    GetServerType,
    #[strum(serialize = "GET /load_balancer_types")]
    ListBalancerTypes,
    #[strum(serialize = "GET /load_balancer_types/{id}")]
    GetBalancerType,
    #[strum(serialize = "GET /images")]
    ListImages,
    #[strum(serialize = "GET /images/{id}")]
    GetImage,
    #[strum(serialize = "GET /ssh_keys")]
    ListSshKeys,
    #[strum(serialize = "GET /ssh_keys/{id}")]
    GetSshKey,
    #[strum(serialize = "POST /ssh_keys")]
    CreateSshKey,
    #[strum(serialize = "PUT /ssh_keys/{id}")]
    UpdateSshKey,
    #[strum(serialize = "DELETE /ssh_keys/{id}")]
    DeleteSshKey,
    #[strum(serialize = "GET /placement_groups")]
    ListPlacementGroups,
    #[strum(serialize = "GET /placement_groups/{id}")]
    GetPlacementGroup,
    #[strum(serialize = "POST /placement_groups")]
    CreatePlacementGroup,
    #[strum(serialize = "PUT /placement_groups/{id}")]
    UpdatePlacementGroup,
    #[strum(serialize = "DELETE /placement_groups/{id}")]
    DeletePlacementGroup,
    #[strum(serialize = "GET /networks")]
    ListNetworks,
    #[strum(serialize = "GET /networks/{id}")]
    GetNetwork,
    #[strum(serialize = "POST /networks")]
    CreateNetwork,
    #[strum(serialize = "PUT /networks/{id}")]
    UpdateNetwork,
    #[strum(serialize = "DELETE /networks/{id}")]
    DeleteNetwork,
    #[strum(serialize = "POST /networks/{id}/actions/add_subnet")]
    AddSubnet,
    #[strum(serialize = "POST /networks/{id}/actions/change_protection")]
    ProtectNetwork,
    #[strum(serialize = "GET /servers")]
    ListServers,
    #[strum(serialize = "GET /servers/{id}")]
    GetServer,
    #[strum(serialize = "POST /servers")]
    CreateServer,
    #[strum(serialize = "PUT /servers/{id}")]
    UpdateServer,
    #[strum(serialize = "DELETE /servers/{id}")]
    DeleteServer,
    #[strum(serialize = "POST /servers/{id}/actions/poweron")]
    PowerOn,
    #[strum(serialize = "POST /servers/{id}/actions/poweroff")]
    PowerOff,
    #[strum(serialize = "POST /servers/{id}/actions/shutdown")]
    Shutdown,
    #[strum(serialize = "POST /servers/{id}/actions/reboot")]
    Reboot,
    #[strum(serialize = "POST /servers/{id}/actions/reset")]
    Reset,
    #[strum(serialize = "POST /servers/{id}/actions/enable_rescue")]
    EnableRescue,
    #[strum(serialize = "POST /servers/{id}/actions/disable_rescue")]
    DisableRescue,
    #[strum(serialize = "POST /servers/{id}/actions/attach_to_network")]
    AttachServer,
    #[strum(serialize = "POST /servers/{id}/actions/detach_from_network")]
    DetachServer,
    #[strum(serialize = "POST /servers/{id}/actions/add_to_placement_group")]
    AddToPlacementGroup,
    #[strum(serialize = "POST /servers/{id}/actions/remove_from_placement_group")]
    RemoveFromPlacementGroup,
    #[strum(serialize = "POST /servers/{id}/actions/change_protection")]
    ProtectServer,
    #[strum(serialize = "GET /load_balancers")]
    ListBalancers,
    #[strum(serialize = "GET /load_balancers/{id}")]
    GetBalancer,
    #[strum(serialize = "POST /load_balancers")]
    CreateBalancer,
    #[strum(serialize = "PUT /load_balancers/{id}")]
    UpdateBalancer,
    #[strum(serialize = "DELETE /load_balancers/{id}")]
    DeleteBalancer,
    #[strum(serialize = "POST /load_balancers/{id}/actions/add_service")]
    AddService,
    #[strum(serialize = "POST /load_balancers/{id}/actions/update_service")]
    UpdateService,
    #[strum(serialize = "POST /load_balancers/{id}/actions/delete_service")]
    DeleteService,
    #[strum(serialize = "POST /load_balancers/{id}/actions/add_target")]
    AddTarget,
    #[strum(serialize = "POST /load_balancers/{id}/actions/remove_target")]
    RemoveTarget,
    #[strum(serialize = "POST /load_balancers/{id}/actions/attach_to_network")]
    AttachBalancer,
    #[strum(serialize = "POST /load_balancers/{id}/actions/detach_from_network")]
    DetachBalancer,
    #[strum(serialize = "POST /load_balancers/{id}/actions/change_type")]
    ChangeBalancerType,
    #[strum(serialize = "POST /load_balancers/{id}/actions/change_algorithm")]
    ChangeAlgorithm,
    #[strum(serialize = "POST /load_balancers/{id}/actions/enable_public_interface")]
    EnablePublicInterface,
    #[strum(serialize = "POST /load_balancers/{id}/actions/disable_public_interface")]
    DisablePublicInterface,
    #[strum(serialize = "POST /load_balancers/{id}/actions/change_protection")]
    ProtectBalancer,
    /// Anything else, which is answered with `not_found`.
    Unknown,
}

impl Operation {
    /// The operation of a request, and the ID in its path.
    pub(super) fn parse(method: &Method, path: &str) -> (Self, Option<u64>) {
        let Some(path) = path.strip_prefix("/v1/") else { return (Self::Unknown, None) };
        let mut segments: Vec<_> = path.split('/').collect();
        let id = segments.get(1).and_then(|segment| segment.parse().ok());
        if let Some(segment) = segments.get_mut(1) {
            *segment = if id.is_some() { "{id}" } else { "" };
        }
        (format!("{method} /{}", segments.join("/")).parse().unwrap_or(Self::Unknown), id)
    }

    /// Its path in the OpenAPI description.
    pub(super) fn template(self) -> String {
        self.as_ref().split_once(' ').map_or_default(|(_, path)| path.into())
    }
}
