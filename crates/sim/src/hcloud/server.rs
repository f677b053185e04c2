//! A cloud server.

use std::net::Ipv4Addr;

use jiff::Timestamp;
use serde::Serialize;

use super::{Image, LOCATION, Labels, PrivateNet, SERVER_TYPE, SshKey, new_id};

/// The state of a server's virtual machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "these are Hetzner's own words")]
pub enum ServerStatus {
    Initializing,
    Starting,
    Running,
    Stopping,
    Off,
    Deleting,
    Migrating,
    Rebuilding,
    Unknown,
    /// Gone. The API never shows this.
    Deleted,
}

/// What a server can boot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    /// Whatever is on its disk.
    Disk,
    /// Hetzner's rescue system.
    Rescue,
}

/// Ways in which a server fails to do what a successful action asked of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Quirks {
    /// It is off after every boot.
    pub stays_off: bool,
    /// `shutdown` and `reboot` do nothing.
    pub ignores_acpi: bool,
    /// It boots its disk though the rescue system is armed, which it then still is.
    pub skips_rescue: bool,
}

/// A snapshot of a server.
#[derive(Clone, Debug, PartialEq)]
pub struct Server {
    /// Its ID.
    pub id: u64,
    /// Its name.
    pub name: String,
    /// Its labels.
    pub labels: Labels,
    /// When it was created.
    pub created: Timestamp,
    /// Its state.
    pub status: ServerStatus,
    /// The name of its type.
    pub server_type: String,
    /// What it was made from.
    pub image: Option<Image>,
    /// Such as `fsn1`.
    pub location: String,
    /// Its user data, which the API never shows.
    pub user_data: String,
    /// The keys that it was created with.
    pub ssh_keys: Vec<SshKey>,
    /// Its public address, in 127.0.0.0/8.
    pub ipv4: Option<Ipv4Addr>,
    /// Whether it has a public IPv6 network, in the range reserved for documentation.
    pub has_ipv6: bool,
    /// Its networks.
    pub private_net: Vec<PrivateNet>,
    /// The ID of its placement group.
    pub placement_group: Option<u64>,
    /// Whether the API refuses to delete it.
    pub protected: bool,
    /// Until when a boot would enter the rescue system.
    pub rescue_until: Option<Timestamp>,
    /// The keys that the rescue system was last armed with.
    pub rescue_keys: Vec<SshKey>,
    /// What it last booted.
    pub system: System,
    /// How often it has booted.
    pub boots: u32,
    /// How it misbehaves.
    pub quirks: Quirks,
}

impl Server {
    /// A running server of [`SERVER_TYPE`] in [`LOCATION`], for planting.
    pub fn new(name: &str) -> Self {
        Self {
            id: new_id(),
            name: name.into(),
            labels: Labels::new(),
            created: Timestamp::now(),
            status: ServerStatus::Running,
            server_type: SERVER_TYPE.into(),
            image: None,
            location: LOCATION.into(),
            user_data: String::new(),
            ssh_keys: Vec::new(),
            ipv4: None,
            has_ipv6: true,
            private_net: Vec::new(),
            placement_group: None,
            protected: false,
            rescue_until: None,
            rescue_keys: Vec::new(),
            system: System::Disk,
            boots: 1,
            quirks: Quirks::default(),
        }
    }

    /// Whether it is running this system now.
    pub fn runs(&self, system: System) -> bool {
        self.status == ServerStatus::Running && self.system == system
    }

    /// Whether the rescue system is armed for the next boot.
    pub fn rescue_enabled(&self) -> bool {
        self.rescue_until.is_some_and(|until| Timestamp::now() < until)
    }

    pub(super) fn boot(&mut self) {
        if self.quirks.stays_off {
            self.status = ServerStatus::Off;
            return;
        }
        self.status = ServerStatus::Running;
        self.boots += 1;
        self.system = System::Disk;
        if self.rescue_enabled() && !self.quirks.skips_rescue {
            self.system = System::Rescue;
            self.rescue_until = None;
        }
    }
}
