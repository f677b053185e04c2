//! What must outlive the process and has no field in `spec.status`. It is kept as JSON in one annotation.

use herdsman_api::Time;
use herdsman_api::caph::HetznerBareMetalHost;
use herdsman_api::caph::keys::annotation;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Goal, Rung};
use crate::reason::Cause;
use crate::remote::Probe;

/// The notes on a host. A host that the original left has none, and works as well.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Memo {
    /// Rises whenever what was seen and done so far ceases to count.
    pub stage: u32,
    /// The rounds of installation that have failed for this machine.
    pub failed_rounds: u32,
    /// The machines in a row for which the ladder ran out.
    pub failed_boots: u32,
    /// The rescue boot that is being worked in.
    pub pinned: Option<Boot>,
    /// The boot that the ladder is to get away from.
    pub left: Option<Boot>,
    /// When the work of this state began.
    pub working_since: Option<Timestamp>,
    /// Since when the clocks have stood still.
    pub held_since: Option<Timestamp>,
    /// The time of a write that went through only because the host's claim was as the controller knew it.
    pub confirmed_at: Option<Timestamp>,
    /// A rung that is about to be sent.
    pub order: Option<Order>,
    /// The latest ladder.
    pub climb: Option<Climb>,
    /// The rung at which the installed system came up, while cloud-init is awaited.
    pub arrived_on: Option<Rung>,
    /// Whether cloud-init has had its second boot.
    pub cloud_init_rebooted: Option<bool>,
    /// What the health check found and was told to overlook.
    pub disk_warning: Option<String>,
    /// The cause of a fatal or permanent error.
    pub failure: Option<Cause>,
}

impl Memo {
    /// The notes on a host. Unreadable ones count as none.
    pub fn of(host: &HetznerBareMetalHost) -> Self {
        let text = host.metadata.annotation(annotation::HOST_MEMO);
        text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    /// Puts the notes on a host.
    pub fn store(&self, host: &mut HetznerBareMetalHost) {
        let text = serde_json::to_string(self).ok().filter(|_| *self != Self::default());
        host.metadata.set_annotation(annotation::HOST_MEMO, text.as_deref());
    }
}

/// One boot of a host.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Boot {
    /// The kernel's ID for it.
    pub id: String,
    /// The fingerprint of its SSH host key.
    pub host_key: String,
    /// Whether it is a rescue system.
    pub is_rescue: bool,
}

impl From<&Probe> for Boot {
    fn from(probe: &Probe) -> Self {
        Self { id: probe.boot_id.clone(), host_key: probe.host_key.clone(), is_rescue: probe.is_rescue }
    }
}

/// A rung that is written down before it is sent. Only its author sends it; any other process takes it for sent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Order {
    /// The rung.
    pub rung: Rung,
    /// The boot that it is for.
    pub goal: Goal,
    /// The object and the spell of leadership that it was written in.
    pub author: String,
    /// When it was written.
    pub at: Timestamp,
}

/// A ladder's course, for people.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Climb {
    /// The boot that it is for.
    pub goal: Goal,
    /// The rungs that were sent, oldest first.
    pub sent: Vec<Sent>,
    /// What the last look showed.
    pub seen: String,
    /// What comes next unless that changes, and when. Nothing once the ladder has ended.
    pub next: Option<(String, Time)>,
}

impl Climb {
    /// A ladder on which nothing has happened yet.
    pub fn towards(goal: Goal) -> Self {
        Self { goal, sent: Vec::new(), seen: String::new(), next: None }
    }
}

/// A rung that was sent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sent {
    /// The rung.
    pub rung: Rung,
    /// When.
    pub at: Time,
    /// What had been seen; empty for the rung that began the ladder.
    pub because: String,
}
