//! The brake on a change that Hetzner accepts and that does not take, such as powering on a server that stays off.

use jiff::{SignedDuration, Timestamp};

use crate::hcloud::Change;
use crate::machine::Backoff;
use crate::standing::after;

/// The last change of a kind that succeeded, and how often in a row it was the same.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Echo(Option<(Box<Change>, u32, Timestamp)>);

impl Echo {
    /// Notes a change that has succeeded.
    pub fn note(&mut self, change: Box<Change>, now: Timestamp) {
        let earlier = self.0.take().filter(|(last, _, at)| *last == change && now < after(*at, Backoff::LONG_CAP * 2));
        self.0 = Some((change, earlier.map_or(0, |(_, repeats, _)| repeats + 1), now));
    }

    /// When a change may be made. The wait for the same one again doubles each time.
    pub fn due(&self, change: &Change) -> Timestamp {
        let wait = |repeats: u32| SignedDuration::from_millis(500 << repeats.min(10)).min(Backoff::LONG_CAP);
        let same = self.0.as_ref().filter(|(last, ..)| **last == *change);
        same.map_or(Timestamp::UNIX_EPOCH, |&(_, repeats, at)| after(at, wait(repeats)))
    }
}
