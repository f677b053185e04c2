//! Whether the controller can see enough of the world to act.

use jiff::{SignedDuration, Timestamp};

use crate::reason::{Cause, Reason};

/// What keeps the controller from acting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Freeze {
    /// The target cluster's API server does not answer, or its objects are not all known yet.
    Target,
    /// The same for the control cluster, or leadership is in doubt. Nothing is exempt.
    Control,
}

impl From<Freeze> for Reason {
    fn from(freeze: Freeze) -> Self {
        Reason::new(
            Cause::Frozen,
            match freeze {
                Freeze::Target => "the target cluster's API server does not answer",
                Freeze::Control => "the control cluster's API server does not answer",
            },
        )
    }
}

/// The controller's own situation. Only a leader with full caches plans at all.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Standing {
    /// The UID of the machine controller's Lease, which its VMs bear.
    pub owner: String,
    /// Since when this process has led.
    pub leading_since: Timestamp,
    /// What keeps it from acting now.
    pub freeze: Option<Freeze>,
    /// The freezes that have ended, oldest first, each from its start to its end.
    pub past_freezes: Vec<(Timestamp, Timestamp)>,
}

impl Standing {
    /// When a timeout that began at `start` ends, given that frozen time does not count.
    pub fn deadline(&self, start: Timestamp, timeout: SignedDuration) -> Timestamp {
        self.past_freezes.iter().fold(after(start, timeout), |deadline, &(from, to)| {
            let counts = from < deadline && to > start;
            if counts { after(deadline, to.duration_since(from.max(start))) } else { deadline }
        })
    }

    /// Since when the controller has watched without a break. Health timeouts start no earlier.
    pub fn watching_since(&self) -> Timestamp {
        self.past_freezes.last().map_or(self.leading_since, |&(_, thaw)| thaw.max(self.leading_since))
    }
}

/// A time plus a duration, or the end of time.
pub fn after(time: Timestamp, duration: SignedDuration) -> Timestamp {
    time.checked_add(duration).unwrap_or(Timestamp::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frozen_time_counts_toward_no_timeout() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let freezes = [(0, 10), (90, 110), (150, 180), (235, 240), (300, 400)];
        let standing =
            Standing { past_freezes: freezes.map(|(from, to)| (at(from), at(to))).into(), ..Standing::default() };
        assert_eq!(standing.deadline(at(100), SignedDuration::from_secs(100)), at(245));
        assert_eq!(standing.watching_since(), at(400));
    }
}
