//! What a cloud says about its VMs, in one vocabulary for all clouds.

use std::fmt;

use herdsman_api::Meta;
use jiff::Timestamp;

/// The tag that names the controller which is responsible for a VM.
pub const OWNER_TAG: &str = "herdsman/owner";
/// The tag that holds a VM's [`Claim`].
pub const CLAIM_TAG: &str = "herdsman/claim";

/// Which machine object a VM belongs to. Claims order by age, and the newer one wins.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Claim {
    /// When the object was created.
    pub created: Timestamp,
    /// The object's UID.
    pub uid: String,
}

impl Claim {
    /// The claim that an object makes.
    pub fn of(object: &Meta) -> Self {
        Self { created: object.created(), uid: object.uid.clone() }
    }

    /// Reads a tag. One that cannot be read proves nothing for us, so it outranks every real claim.
    pub fn parse(tag: &str) -> Self {
        let read = || {
            let (seconds, uid) = tag.split_once('_')?;
            Some(Self { created: Timestamp::from_second(seconds.parse().ok()?).ok()?, uid: uid.into() })
        };
        read().unwrap_or_else(|| Self { created: Timestamp::MAX, uid: tag.into() })
    }
}

/// The tag's value: Unix seconds and the UID, in characters that every cloud allows.
impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}", self.created.as_second(), self.uid)
    }
}

/// A VM as one read saw it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Vm {
    /// The cloud's ID.
    pub id: String,
    /// What a Machine's `spec.providerID` says for it.
    pub provider_id: String,
    /// The name of the machine that it was launched for; may be empty.
    pub name: String,
    /// The name that its Node will have; may be empty until it runs.
    pub node_name: String,
    /// Its availability zone.
    pub zone: String,
    /// Whether it runs.
    pub state: VmState,
    /// The cloud's words for why it stopped or ended; may be empty.
    pub state_cause: String,
    /// When it was launched.
    pub launched_at: Timestamp,
    /// Its [`OWNER_TAG`].
    pub owner: Option<String>,
    /// Its [`CLAIM_TAG`].
    pub claim: Option<Claim>,
    /// Its network interfaces, which some classes adjust after the launch.
    pub interfaces: Vec<Interface>,
    /// What only Hetzner Cloud says of it.
    pub server: Option<Box<crate::hcloud::Server>>,
}

/// Whether a VM runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum VmState {
    /// Launched, and not running yet.
    Pending,
    /// Powered on.
    Running,
    /// Powering off; it can be started again.
    Stopping,
    /// Powered off; it can be started again.
    Stopped,
    /// On its way out for good, though it may still run for a moment.
    ShuttingDown,
    /// Ended for good.
    Terminated,
    /// A state that this version does not know. Nothing is concluded from it.
    #[default]
    Unknown,
}

impl VmState {
    /// Whether the VM will never serve again.
    pub fn is_gone(self) -> bool {
        matches!(self, Self::ShuttingDown | Self::Terminated)
    }

    /// Whether nothing runs on the VM, so that its pods and volumes can safely move.
    pub fn is_off(self) -> bool {
        matches!(self, Self::Stopped | Self::Terminated)
    }
}

/// A VM's network interface.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Interface {
    /// The cloud's ID.
    pub id: String,
    /// Its position on the VM.
    pub device_index: u32,
    /// Whether it is a fabric adapter, which has no source check to turn off.
    pub is_fabric: bool,
    /// Whether the cloud drops traffic for other addresses.
    pub checks_source: bool,
    /// How many IPv6 prefixes it has.
    pub ipv6_prefixes: u32,
}

/// What the cloud's own checks say of a running VM.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Health {
    /// All checks pass.
    Reachable,
    /// The checks have not had their first result.
    Initialising,
    /// A check fails.
    Impaired {
        /// Which, such as `instance reachability`.
        check: String,
        /// Since when, by the cloud's account.
        since: Option<Timestamp>,
    },
    /// No check fails, and the cloud plans to interrupt the VM.
    MaintenanceScheduled {
        /// What it plans, such as `instance-retirement`.
        event: String,
        /// The earliest start.
        not_before: Option<Timestamp>,
    },
    /// The cloud cannot or will not say.
    #[default]
    Unknown,
}

/// The answer to a successful read.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Look<T> {
    /// What the cloud said.
    pub saw: T,
    /// When the request was sent: the answer is no fresher than this.
    pub at: Timestamp,
}

/// A read of one VM. `None` means that the cloud did not list it, which alone proves nothing.
pub type VmLook = Look<Option<Vm>>;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_form_of_a_claim_is_stable() {
        let claim = Claim { created: "2027-01-02T03:04:05Z".parse().unwrap(), uid: "0b1c-77".into() };
        assert_eq!(claim.to_string(), "1798859045_0b1c-77");
        assert_eq!(Claim::parse("1798859045_0b1c-77"), claim);
    }

    #[test]
    fn an_unreadable_claim_outranks_real_ones() {
        for tag in ["", "mine", "x_y", "99999999999999999_y"] {
            assert!(Claim::parse(tag) > Claim::parse("1798859045_z"), "{tag}");
        }
    }
}
