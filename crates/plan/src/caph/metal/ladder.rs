//! The one ladder of ever stronger resets, for every boot that a host is asked for.

use herdsman_api::caph::HostError;
use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use super::HostSettings;
use crate::reason::Reason;

/// The boot that is awaited.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
pub enum Goal {
    /// A fresh rescue system.
    #[strum(serialize = "the boot into the rescue system")]
    Rescue,
    /// The system that was just installed.
    #[strum(serialize = "the boot into the installed system")]
    Installed,
    /// The same system once more, as the annotation asks.
    #[strum(serialize = "the reboot that was asked for")]
    Reboot,
}

/// The ways to make a host boot, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display)]
pub enum Rung {
    /// The `reboot` command. It is also where a ladder stands that has no rung recorded.
    #[strum(serialize = "reboot over SSH")]
    Ssh,
    /// Ctrl+Alt+Del through Robot.
    #[strum(serialize = "software reset")]
    Software,
    /// The reset button. Nothing comes after it.
    #[strum(serialize = "hardware reset")]
    Hardware,
}

impl Rung {
    /// The rung that `errorType` records, if it records one.
    pub fn recorded(error: HostError) -> Option<Self> {
        [Self::Ssh, Self::Software, Self::Hardware].into_iter().find(|rung| rung.record() == error)
    }

    /// How `errorType` records it.
    pub fn record(self) -> HostError {
        match self {
            Self::Ssh => HostError::SshReboot,
            Self::Software => HostError::SoftwareReset,
            Self::Hardware => HostError::HardwareReset,
        }
    }
}

/// What a look at a host amounts to. Each reason is the failure that it becomes if nothing changes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sight {
    /// The awaited system is up.
    Arrived,
    /// It does not answer, and may still be on its way.
    Absent(Reason),
    /// Another system answers, which a reset may get rid of.
    Stuck(Reason),
    /// The host has booted from its disks into something that will not do. No reset mends that.
    Wrong(Reason),
    /// No rescue system answers, and logging in to the installed one is forbidden.
    Quiet,
    /// There is no way to look just now, which says nothing about the host.
    Blind,
}

/// What ends a wait, or what is due now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Move {
    /// The boot counts as done.
    Accept,
    /// Send this rung.
    Climb(Rung),
    /// The ladder has run out.
    Fail(Reason),
}

/// Where a host stands on its way to a goal.
#[derive(Clone, Copy, Debug)]
pub struct Ladder<'a> {
    /// The boot that is awaited.
    pub goal: Goal,
    /// The last rung that was sent.
    pub rung: Rung,
    /// The resets that Robot offers for the host. Empty if that is not known.
    pub offered: &'a [String],
    /// The time limits.
    pub settings: &'a HostSettings,
}

impl Ladder<'_> {
    /// The next move if the sight stays as it is, and how long after the last rung it is due.
    pub fn next_move(&self, sight: &Sight) -> Option<(Move, SignedDuration)> {
        let (grace, limit) = (self.settings.reboot_grace, self.limit());
        let climb = |reason: &Reason| self.rung_above().map_or_else(|| Move::Fail(reason.clone()), Move::Climb);
        // A wrong answer cuts a rung short, except where the host is given every chance: on the last rung, in the
        // slow shutdown of a Node, and for the software reset that is to get it out of the rescue system.
        let is_patient = self.rung_above().is_none() || self.goal == Goal::Reboot;
        let is_leaving_rescue = (self.goal, self.rung) == (Goal::Installed, Rung::Software);
        Some(match sight {
            Sight::Arrived => (Move::Accept, SignedDuration::MIN),
            Sight::Quiet => (Move::Accept, self.settings.quiet_boot.max(grace)),
            Sight::Absent(reason) => (climb(reason), limit),
            Sight::Stuck(reason) => (climb(reason), if is_patient || is_leaving_rescue { limit } else { grace }),
            Sight::Wrong(reason) => (Move::Fail(reason.clone()), if is_patient { limit } else { grace }),
            Sight::Blind => return None,
        })
    }

    /// The weakest reset that is stronger than the last rung.
    pub fn rung_above(&self) -> Option<Rung> {
        let offers = |name: &str| self.offered.iter().any(|offered| offered == name);
        // A Node that ignores the reboot command ignores Ctrl+Alt+Del too.
        let software = (offers("sw") && self.goal != Goal::Reboot).then_some(Rung::Software);
        let hardware = (offers("hw") || self.offered.is_empty()).then_some(Rung::Hardware);
        software.into_iter().chain(hardware).find(|&rung| rung > self.rung)
    }

    fn limit(&self) -> SignedDuration {
        let limit = match (self.goal, self.rung) {
            (Goal::Reboot, _) => self.settings.node_reboot_timeout,
            (_, Rung::Ssh) => self.settings.ssh_reboot_timeout,
            (_, Rung::Software) => self.settings.software_reset_timeout,
            (_, Rung::Hardware) => self.settings.hardware_reset_timeout,
        };
        limit.max(self.settings.reboot_grace)
    }
}
