//! Whether the controller can act, and since when.

use std::time::Duration;

use herdsman_plan::standing::{Freeze, Standing};
use jiff::Timestamp;

use crate::gate::{Gate, Needs};

const MAX_FREEZES_KEPT: usize = 1000;

/// How far the controller can act.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// It does not lead yet, or its caches are filling.
    #[default]
    Starting,
    /// All is well.
    Working,
    /// Something has just stopped answering. Nothing is planned, and nothing is said on objects yet.
    Holding,
    /// That has lasted.
    Frozen,
}

impl Mode {
    pub fn is_frozen(self, gate: &Gate) -> bool {
        self == Self::Frozen || gate.probes(Needs::Both).any(|probe| probe.is_long_down())
    }

    /// Why the process is not ready, if it is not.
    pub fn readiness(self, gate: &Gate) -> Result<(), &'static str> {
        match self {
            _ if self.is_frozen(gate) => Err("frozen: an API server does not answer, or its objects cannot be listed"),
            Self::Starting if gate.leadership.is_standby() => Ok(()),
            Self::Starting => Err("waiting for the lease and for full caches"),
            Self::Working | Self::Holding | Self::Frozen => Ok(()),
        }
    }
}

/// Keeps a [`Standing`] true.
pub struct Vigil {
    pub mode: Mode,
    /// Since when the controller has not been able to act.
    blind_since: Option<Timestamp>,
    /// How long that must last before it is announced.
    freeze_after: Duration,
}

impl Vigil {
    /// The vigil and the standing of a process that has just begun to lead.
    pub fn new(freeze_after: Duration) -> (Self, Standing) {
        let now = Timestamp::now();
        let standing = Standing { leading_since: now, freeze: Some(Freeze::Control), ..Standing::default() };
        (Self { mode: Mode::Starting, blind_since: Some(now), freeze_after }, standing)
    }

    /// Brings the standing up to date, given whether the caches of each cluster are full. Says whether it has changed.
    pub fn take_stock(
        &mut self,
        standing: &mut Standing,
        gate: &Gate,
        knows_control: bool,
        knows_target: bool,
    ) -> bool {
        let now = Timestamp::now();
        let freeze = match (gate.may_plan(Needs::Control) && knows_control, gate.may_plan(Needs::Both) && knows_target)
        {
            (false, _) => Some(Freeze::Control),
            (true, false) => Some(Freeze::Target),
            (true, true) => None,
        };
        let blind_since = *self.blind_since.get_or_insert(now);
        let has_lasted = now.duration_since(blind_since).unsigned_abs() >= self.freeze_after;
        let mode = match (freeze, self.mode) {
            (None, _) => Mode::Working,
            (Some(_), mode) if has_lasted || mode.is_frozen(gate) => Mode::Frozen,
            (Some(_), Mode::Starting) => Mode::Starting,
            (Some(_), _) => Mode::Holding,
        };
        if freeze.is_none() {
            self.blind_since = None;
            self.note_thaw(standing, blind_since, now);
        }
        let owner = gate.leadership.owner().unwrap_or_else(|| standing.owner.clone());
        if (mode, freeze, &owner) == (self.mode, standing.freeze, &standing.owner) {
            return false;
        }
        match (self.mode, mode) {
            (Mode::Frozen, Mode::Frozen) => {}
            (_, Mode::Frozen) => {
                tracing::warn!(cluster = ?freeze, "frozen: launching, replacing, draining and terminating nothing")
            }
            (Mode::Starting, Mode::Working) => tracing::info!("leading, with full caches"),
            (Mode::Frozen, Mode::Working) => tracing::info!("thawed"),
            _ => {}
        }
        (self.mode, standing.freeze, standing.owner) = (mode, freeze, owner);
        true
    }

    fn note_thaw(&self, standing: &mut Standing, blind_since: Timestamp, now: Timestamp) {
        if matches!(self.mode, Mode::Starting | Mode::Working) {
            return;
        }
        // Nobody knows how long an outage had lasted when this process came up into it.
        let began = if blind_since == standing.leading_since { Timestamp::UNIX_EPOCH } else { blind_since };
        let freezes = &mut standing.past_freezes;
        freezes.drain(..freezes.len().saturating_sub(MAX_FREEZES_KEPT));
        freezes.push((began, now));
    }
}
