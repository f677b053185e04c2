//! Networks, placement groups and SSH keys.

use std::net::Ipv4Addr;

use base64::prelude::{BASE64_STANDARD, Engine};
use ipnet::Ipv4Net;
use jiff::Timestamp;
use md5::{Digest, Md5};

use super::{LOCATION, Labels, catalog, new_id};

/// A private network.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Network {
    /// Its ID.
    pub id: u64,
    /// Its name.
    pub name: String,
    /// Its labels.
    pub labels: Labels,
    /// When it was made.
    pub created: Timestamp,
    /// The range that its subnets lie in.
    pub ip_range: Ipv4Net,
    /// Its subnets.
    pub subnets: Vec<Subnet>,
    /// Whether the API refuses to delete it.
    pub protected: bool,
}

/// A part of a network.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subnet {
    /// Its addresses.
    pub ip_range: Ipv4Net,
    /// Such as `eu-central`.
    pub network_zone: String,
    /// The vSwitch that it belongs to. Only a subnet without one takes servers and balancers.
    pub vswitch_id: Option<u64>,
}

impl Network {
    /// A network with one subnet, which fills it, in the zone of [`LOCATION`].
    pub fn new(name: &str, ip_range: Ipv4Net) -> Self {
        let subnet = Subnet { ip_range, network_zone: catalog::location(LOCATION).zone.into(), vswitch_id: None };
        let (labels, created) = (Labels::new(), Timestamp::now());
        Self { id: new_id(), name: name.into(), labels, created, ip_range, subnets: vec![subnet], protected: false }
    }

    pub(super) fn gateway(&self) -> Option<Ipv4Addr> {
        self.ip_range.hosts().next()
    }
}

/// A server's or balancer's place in a network.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PrivateNet {
    /// The network's ID.
    pub network: u64,
    /// The address in it.
    pub ip: Ipv4Addr,
}

/// A placement group, of the type `spread`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlacementGroup {
    /// Its ID.
    pub id: u64,
    /// Its name.
    pub name: String,
    /// Its labels.
    pub labels: Labels,
    /// When it was made.
    pub created: Timestamp,
}

impl PlacementGroup {
    /// A group without labels.
    pub fn new(name: &str) -> Self {
        Self { id: new_id(), name: name.into(), labels: Labels::new(), created: Timestamp::now() }
    }
}

/// A stored public key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SshKey {
    /// Its ID.
    pub id: u64,
    /// Its name.
    pub name: String,
    /// Its labels.
    pub labels: Labels,
    /// When it was stored.
    pub created: Timestamp,
    /// The key, in OpenSSH's format.
    pub public_key: String,
}

impl SshKey {
    /// A key without labels.
    pub fn new(name: &str, public_key: &str) -> Self {
        let (labels, created) = (Labels::new(), Timestamp::now());
        Self { id: new_id(), name: name.into(), labels, created, public_key: public_key.into() }
    }

    /// A well-formed key whose private half nobody has.
    pub fn random(name: &str) -> Self {
        let blob = [b"\0\0\0\x0bssh-ed25519\0\0\0\x20".as_slice(), &rand::random::<[u8; 32]>()].concat();
        Self::new(name, &format!("ssh-ed25519 {}", BASE64_STANDARD.encode(blob)))
    }

    /// Its MD5 fingerprint, if it is well-formed.
    pub fn fingerprint(&self) -> Option<String> {
        let blob = BASE64_STANDARD.decode(self.public_key.split_whitespace().nth(1)?).ok()?;
        Some(Md5::digest(blob).iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(":"))
    }
}
