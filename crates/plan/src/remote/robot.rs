//! What Robot says about a dedicated server.

use std::net::{Ipv4Addr, Ipv6Addr};

/// A server of the account.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RobotServer {
    /// Robot's ID for it.
    pub number: u64,
    /// Its main address.
    pub ipv4: Option<Ipv4Addr>,
    /// The first address of its IPv6 network.
    pub ipv6: Option<Ipv6Addr>,
}

/// A public key that is stored in Robot.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RobotKey {
    /// Its name there, which need not be the one in the Secret.
    pub name: String,
    /// Its MD5 fingerprint: hex pairs with colons.
    pub fingerprint: String,
}

/// A way to restart a server. It prints and parses as Robot spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display, strum::EnumString)]
pub enum ResetType {
    /// Ctrl+Alt+Del, which a hung system ignores.
    #[strum(serialize = "sw")]
    Software,
    /// The reset button.
    #[strum(serialize = "hw")]
    Hardware,
    /// A short press of the power button. Never sent.
    #[strum(serialize = "power")]
    Power,
    /// A long press of the power button. Never sent.
    #[strum(serialize = "power_long")]
    PowerLong,
    /// A technician's visit. Never sent.
    #[strum(serialize = "man")]
    Manual,
}

/// What the next boot will start. It says nothing of what runs now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rescue {
    /// The rescue system.
    Armed,
    /// Whatever is on the disks.
    Disarmed,
}
