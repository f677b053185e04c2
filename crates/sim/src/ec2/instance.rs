//! What is known about an instance.

use std::collections::BTreeMap;
use std::fmt;
use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicU32, Ordering};

use jiff::Timestamp;

use super::{IMAGE_ID, Params, REGION};

/// A snapshot of an instance. It holds the truth, which the API may not show yet.
#[derive(Clone)]
pub struct Instance {
    /// The instance ID.
    pub id: String,
    /// The region, such as `eu-west-1`.
    pub region: String,
    /// The availability zone, such as `eu-west-1a`.
    pub zone: String,
    /// The instance type.
    pub instance_type: String,
    /// The image it was launched from.
    pub image_id: String,
    /// The name its Node gets. Never empty here.
    pub private_dns_name: String,
    /// The primary private address.
    pub private_ip: Ipv4Addr,
    /// Where it is in its life.
    pub state: InstanceState,
    /// Why it stopped or terminated.
    pub state_reason: Option<StateReason>,
    /// Its tags.
    pub tags: BTreeMap<String, String>,
    /// Its user data, decoded from base64.
    pub user_data: String,
    /// The client token of its launch, or empty.
    pub client_token: String,
    /// When it was launched.
    pub launch_time: Timestamp,
    /// Its network interfaces.
    pub interfaces: Vec<NetworkInterface>,
    /// Whether TerminateInstances refuses it.
    pub termination_protected: bool,
    /// Its status checks while it runs.
    pub checks: StatusChecks,
    /// Its scheduled events.
    pub events: Vec<ScheduledEvent>,
    /// What its console has printed.
    pub console_output: String,
    /// The raw RunInstances request; empty for a planted instance.
    pub launch_params: Params,
}

/// An instance's state; displayed as on the wire, and numbered by EC2's state code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum InstanceState {
    /// Launched and not yet running.
    Pending = 0,
    /// Running.
    Running = 16,
    /// On its way to stopped.
    Stopping = 64,
    /// Powered off.
    Stopped = 80,
    /// On its way to terminated.
    ShuttingDown = 32,
    /// Gone for good.
    Terminated = 48,
}

impl InstanceState {
    /// Whether it is neither shutting down nor terminated.
    pub fn is_live(self) -> bool {
        !matches!(self, Self::ShuttingDown | Self::Terminated)
    }
}

/// Why an instance left the running state. A bare code converts into one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StateReason {
    /// The code, such as `Server.SpotInstanceTermination`.
    pub code: String,
    /// The text for people, which starts with the code.
    pub message: String,
}

impl From<&str> for StateReason {
    fn from(code: &str) -> Self {
        let text = match code {
            "Client.UserInitiatedShutdown" => "User initiated shutdown",
            "Client.InstanceInitiatedShutdown" => "Instance initiated shutdown",
            "Client.VolumeLimitExceeded" => "Volume limit exceeded",
            "Server.SpotInstanceTermination" => "Spot instance termination",
            "Server.InsufficientInstanceCapacity" => "Insufficient capacity",
            "Server.InternalError" => "Internal error on launch",
            _ => "The instance was shut down",
        };
        Self { code: code.into(), message: format!("{code}: {text}") }
    }
}

/// An attached network interface.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NetworkInterface {
    /// The interface ID.
    pub id: String,
    /// Its subnet.
    pub subnet_id: String,
    /// Its security groups.
    pub security_groups: Vec<String>,
    /// Its position on its network card.
    pub device_index: u32,
    /// Its network card.
    pub network_card_index: u32,
    /// `interface`, `efa` or `efa-only`.
    pub interface_type: String,
    /// Whether it goes with its instance.
    pub delete_on_termination: bool,
    /// Whether traffic for other addresses is dropped.
    pub source_dest_check: bool,
    /// Its IPv6 addresses.
    pub ipv6_addresses: Vec<String>,
    /// Its delegated IPv6 prefixes.
    pub ipv6_prefixes: Vec<String>,
}

/// The result of one status check.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Check {
    /// It passes.
    #[default]
    Ok,
    /// It has not run yet.
    Initializing,
    /// EC2 cannot tell.
    InsufficientData,
    /// It does not apply.
    NotApplicable,
    /// It has failed since the given time.
    Impaired(Timestamp),
}

/// The three checks of DescribeInstanceStatus.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StatusChecks {
    /// The guest's reachability.
    pub instance: Check,
    /// The host's reachability.
    pub system: Check,
    /// The reachability of attached volumes.
    pub attached_ebs: Check,
}

/// Maintenance that EC2 has scheduled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScheduledEvent {
    /// The kind, such as `instance-retirement`.
    pub code: String,
    /// The text; that of a finished event starts with `[Completed]`.
    pub description: String,
    /// The earliest start.
    pub not_before: Timestamp,
    /// The latest end.
    pub not_after: Option<Timestamp>,
}

/// Counts across simulators, so that two of them never hand out the same ID or node name.
pub(super) fn next_serial() -> u32 {
    static SERIAL: AtomicU32 = AtomicU32::new(4);
    SERIAL.fetch_add(1, Ordering::Relaxed)
}

/// A fresh resource ID. IDs are scrambled, so their order says nothing about age.
pub(super) fn new_id(kind: &str) -> String {
    let scrambled = u64::from(next_serial()).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    format!("{kind}-0{scrambled:016x}")
}

impl NetworkInterface {
    pub(super) fn new(subnet_id: &str) -> Self {
        Self {
            id: new_id("eni"),
            subnet_id: subnet_id.into(),
            security_groups: Vec::new(),
            device_index: 0,
            network_card_index: 0,
            interface_type: "interface".into(),
            delete_on_termination: true,
            source_dest_check: true,
            ipv6_addresses: Vec::new(),
            ipv6_prefixes: Vec::new(),
        }
    }

    pub(super) fn assign_ipv6(&mut self, addresses: u8, prefixes: u8) {
        let network = || {
            let serial = next_serial();
            format!("2001:db8:1:{:x}:{:x}::", (serial >> 16) + 1, serial & 0xffff)
        };
        self.ipv6_addresses.extend((0..addresses).map(|_| network() + "1"));
        self.ipv6_prefixes.extend((0..prefixes).map(|_| network() + "/80"));
    }
}

impl Instance {
    /// A running, untagged instance in zone a of a region, with a fresh ID and address.
    pub fn new(region: &str) -> Self {
        let private_ip = Ipv4Addr::from(0x0a00_0000 | next_serial());
        let host = private_ip.to_string().replace('.', "-");
        Self {
            id: new_id("i"),
            region: region.into(),
            zone: format!("{region}a"),
            instance_type: "m5.large".into(),
            image_id: IMAGE_ID.into(),
            private_dns_name: match region {
                "us-east-1" => format!("ip-{host}.ec2.internal"),
                _ => format!("ip-{host}.{region}.compute.internal"),
            },
            private_ip,
            state: InstanceState::Running,
            state_reason: None,
            tags: BTreeMap::new(),
            user_data: String::new(),
            client_token: String::new(),
            launch_time: Timestamp::now(),
            interfaces: vec![NetworkInterface::new("subnet-a")],
            termination_protected: false,
            checks: StatusChecks::default(),
            events: Vec::new(),
            console_output: String::new(),
            launch_params: Params::default(),
        }
    }

    /// A new running instance in [`REGION`] with these tags, ready to be planted.
    pub fn tagged<K: Into<String>, V: Into<String>>(tags: impl IntoIterator<Item = (K, V)>) -> Self {
        let tags = tags.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
        Self { tags, ..Self::new(REGION) }
    }

    /// One tag's value.
    pub fn tag(&self, key: &str) -> Option<&str> {
        self.tags.get(key).map(String::as_str)
    }

    /// The checks as reported: none applies to an instance that is not running.
    pub(super) fn reported_checks(&self) -> StatusChecks {
        let none = Check::NotApplicable;
        match self.state {
            InstanceState::Running => self.checks,
            _ => StatusChecks { instance: none, system: none, attached_ebs: none },
        }
    }
}

impl fmt::Debug for Instance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Instance")
            .field("id", &self.id)
            .field("zone", &self.zone)
            .field("state", &self.state)
            .field("private_dns_name", &self.private_dns_name)
            .field("tags", &self.tags)
            .finish_non_exhaustive()
    }
}
