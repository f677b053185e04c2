//! What Hetzner offers: locations, server and balancer types, and images.

use jiff::Timestamp;
use serde::Serialize;

use super::{ARM_SERVER_TYPE, IMAGE, Labels, SERVER_TYPE, new_id};

pub(super) struct Location {
    pub id: u64,
    pub name: &'static str,
    pub zone: &'static str,
    pub city: &'static str,
    pub country: &'static str,
}

pub(super) static LOCATIONS: [Location; 6] = [
    Location { id: 1, name: "fsn1", zone: "eu-central", city: "Falkenstein", country: "DE" },
    Location { id: 2, name: "nbg1", zone: "eu-central", city: "Nuremberg", country: "DE" },
    Location { id: 3, name: "hel1", zone: "eu-central", city: "Helsinki", country: "FI" },
    Location { id: 4, name: "ash", zone: "us-east", city: "Ashburn, VA", country: "US" },
    Location { id: 5, name: "hil", zone: "us-west", city: "Hillsboro, OR", country: "US" },
    Location { id: 6, name: "sin", zone: "ap-southeast", city: "Singapore", country: "SG" },
];

/// The location of a resource.
pub(super) fn location(name: &str) -> &'static Location {
    LOCATIONS.iter().find(|location| location.name == name).unwrap_or_else(|| panic!("there is no location {name}"))
}

pub(super) struct BalancerType {
    pub id: u64,
    pub name: &'static str,
    pub max_services: usize,
    pub max_targets: usize,
}

pub(super) static BALANCER_TYPES: [BalancerType; 3] = [
    BalancerType { id: 1, name: "lb11", max_services: 5, max_targets: 25 },
    BalancerType { id: 2, name: "lb21", max_services: 15, max_targets: 75 },
    BalancerType { id: 3, name: "lb31", max_services: 30, max_targets: 150 },
];

/// The type of a balancer.
pub(super) fn balancer_type(name: &str) -> &'static BalancerType {
    BALANCER_TYPES.iter().find(|kind| kind.name == name).unwrap_or_else(|| panic!("there is no balancer type {name}"))
}

/// A CPU architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Architecture {
    /// amd64.
    X86,
    /// arm64.
    Arm,
}

/// A size of server.
#[derive(Clone, Debug, PartialEq)]
pub struct ServerType {
    /// Its ID.
    pub id: u64,
    /// Such as `cpx22`.
    pub name: String,
    /// Its CPUs.
    pub cores: u32,
    /// Its memory in GB.
    pub memory: f64,
    /// Its disk in GB.
    pub disk: u32,
    /// Its architecture.
    pub architecture: Architecture,
    /// The locations that support it, sold out or not.
    pub locations: Vec<String>,
}

pub(super) fn server_types() -> Vec<ServerType> {
    use Architecture::{Arm, X86};
    let sizes = [
        (SERVER_TYPE, 2, 4.0, 80, X86),
        ("cpx32", 4, 8.0, 160, X86),
        ("cpx42", 8, 16.0, 320, X86),
        ("cpx11", 2, 2.0, 40, X86),
        ("cpx21", 3, 4.0, 80, X86),
        ("cpx31", 4, 8.0, 160, X86),
        ("cx22", 2, 4.0, 40, X86),
        ("cx23", 2, 4.0, 40, X86),
        ("cx33", 4, 8.0, 80, X86),
        ("ccx13", 2, 8.0, 80, X86),
        (ARM_SERVER_TYPE, 2, 4.0, 40, Arm),
        ("cax21", 4, 8.0, 80, Arm),
        ("cax31", 8, 16.0, 160, Arm),
    ];
    let server_type = |((name, cores, memory, disk, architecture), id): ((&str, _, _, _, _), _)| {
        let places = LOCATIONS.iter().filter(|location| architecture == X86 || location.zone == "eu-central");
        let locations = places.map(|location| location.name.into()).collect();
        ServerType { id, name: name.into(), cores, memory, disk, architecture, locations }
    };
    sizes.into_iter().zip(101..).map(server_type).collect()
}

/// Whether servers can be made from an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ImageStatus {
    /// They can.
    Available,
    /// Not yet.
    Creating,
    /// They cannot.
    Unavailable,
}

/// A system image or a snapshot.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    /// Its ID.
    pub id: u64,
    /// A system image has one, and a snapshot has none.
    pub name: Option<String>,
    /// Its labels.
    pub labels: Labels,
    /// When it was made.
    pub created: Timestamp,
    /// The servers that it fits.
    pub architecture: Architecture,
    /// Whether it can be used.
    pub status: ImageStatus,
    /// Whether it is listed only on request.
    pub deprecated: bool,
}

impl Image {
    /// An available snapshot.
    pub fn snapshot(labels: Labels, architecture: Architecture) -> Self {
        let (created, status) = (Timestamp::now(), ImageStatus::Available);
        Self { id: new_id(), name: None, labels, created, architecture, status, deprecated: false }
    }

    /// An available system image.
    pub fn system(name: &str, architecture: Architecture) -> Self {
        Self { name: Some(name.into()), ..Self::snapshot(Labels::new(), architecture) }
    }

    pub(super) fn kind(&self) -> &'static str {
        if self.name.is_some() { "system" } else { "snapshot" }
    }
}

pub(super) fn system_images() -> impl Iterator<Item = Image> {
    let names = [IMAGE, "ubuntu-22.04", "debian-12"].into_iter();
    names.flat_map(|name| [Architecture::X86, Architecture::Arm].map(|architecture| Image::system(name, architecture)))
}
