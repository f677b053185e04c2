//! The parts of EC2's replies that Herdsman reads.
//!
//! Each reply has a member that must be there, so that a stray page of HTML is never taken for an empty answer.

use herdsman_plan::vm::{CLAIM_TAG, Claim, Interface, OWNER_TAG, Vm, VmState};
use jiff::Timestamp;
use serde::Deserialize;

use super::{NAME_TAG, ids};

/// A list.
#[derive(Deserialize)]
pub(super) struct Items<T> {
    #[serde(default = "Vec::new")]
    pub item: Vec<T>,
}

impl<T> Default for Items<T> {
    fn default() -> Self {
        Self { item: Vec::new() }
    }
}

/// The reply of a call that returns nothing.
#[derive(Deserialize)]
pub(super) struct Done {
    #[serde(rename = "requestId")]
    _request_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct InstancePage {
    pub reservation_set: Items<Reservation>,
    #[serde(default)]
    pub next_token: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Reservation {
    pub instances_set: Items<Instance>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Instance {
    pub instance_id: String,
    instance_state: State,
    private_dns_name: String,
    launch_time: String,
    placement: Placement,
    state_reason: StateReason,
    tag_set: Items<Tag>,
    network_interface_set: Items<NetworkInterface>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct State {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Placement {
    availability_zone: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StateReason {
    code: String,
    message: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tag {
    key: String,
    value: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NetworkInterface {
    network_interface_id: String,
    interface_type: String,
    source_dest_check: Option<bool>,
    attachment: Option<Attachment>,
    ipv6_prefix_set: Items<serde::de::IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Attachment {
    device_index: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Images {
    pub images_set: Items<Image>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Image {
    pub root_device_name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Terminations {
    pub instances_set: Items<StateChange>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct StateChange {
    pub instance_id: String,
    pub current_state: State,
}

#[derive(Deserialize)]
pub(super) struct Console {
    #[serde(rename = "instanceId")]
    _instance_id: String,
    #[serde(default)]
    pub output: String,
}

impl State {
    pub fn read(&self) -> VmState {
        match self.name.as_str() {
            "pending" => VmState::Pending,
            "running" => VmState::Running,
            "stopping" => VmState::Stopping,
            "stopped" => VmState::Stopped,
            "shutting-down" => VmState::ShuttingDown,
            "terminated" => VmState::Terminated,
            _ => VmState::Unknown,
        }
    }
}

impl Instance {
    pub fn tag(&self, key: &str) -> Option<&str> {
        self.tag_set.item.iter().find(|tag| tag.key == key).map(|tag| tag.value.as_str())
    }

    /// Without a launch time it counts as launched when it was seen, so that nothing takes it for old.
    pub fn into_vm(self, region: &str, seen_at: Timestamp) -> Vm {
        let mut interfaces: Vec<_> =
            self.network_interface_set.item.iter().filter_map(NetworkInterface::read).collect();
        interfaces.sort_by(|a, b| (a.device_index, &a.id).cmp(&(b.device_index, &b.id)));
        interfaces.shrink_to_fit();
        Vm {
            server: None,
            provider_id: ids::provider_id(region, &self.instance_id),
            name: self.tag(NAME_TAG).unwrap_or_default().into(),
            owner: self.tag(OWNER_TAG).map(String::from),
            claim: self.tag(CLAIM_TAG).map(Claim::parse),
            state: self.instance_state.read(),
            state_cause: self.state_reason.read(),
            launched_at: self.launch_time.parse().unwrap_or(seen_at),
            zone: self.placement.availability_zone,
            node_name: self.private_dns_name,
            id: self.instance_id,
            interfaces,
        }
    }
}

impl StateReason {
    /// The message usually begins with the code.
    fn read(self) -> String {
        match self {
            Self { code, message } if message.contains(&code) => message,
            Self { code, message } if message.is_empty() => code,
            Self { code, message } => format!("{code}: {message}"),
        }
    }
}

impl NetworkInterface {
    fn read(&self) -> Option<Interface> {
        Some(Interface {
            id: self.network_interface_id.clone(),
            device_index: self.attachment.as_ref()?.device_index,
            is_fabric: matches!(self.interface_type.as_str(), "efa" | "efa-only"),
            checks_source: self.source_dest_check.unwrap_or(true),
            ipv6_prefixes: self.ipv6_prefix_set.item.len().try_into().unwrap_or(u32::MAX),
        })
    }
}
