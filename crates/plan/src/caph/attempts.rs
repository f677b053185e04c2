//! How an object's calls have gone. It lives in memory, so it may save time and never prove anything.

use std::collections::BTreeMap;
use std::fmt::Debug;

use jiff::Timestamp;

use crate::machine::{Backoff, Failure};

/// A request to something other than the management cluster.
pub trait Call: Clone + Debug + PartialEq {
    /// Calls of one kind run one at a time for an object, and back off together.
    type Kind: Copy + Debug + Ord;

    /// The call's kind.
    fn kind(&self) -> Self::Kind;
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Attempt {
    running_since: Option<Timestamp>,
    failure: Option<Backoff>,
    done_at: Option<Timestamp>,
}

/// How the calls of each kind have gone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attempts<K>(BTreeMap<K, Attempt>);

impl<K> Default for Attempts<K> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Copy + Ord> Attempts<K> {
    /// Notes that a call was begun.
    pub fn begin(&mut self, kind: K, now: Timestamp) {
        self.0.entry(kind).or_default().running_since = Some(now);
    }

    /// Notes how a call has ended.
    pub fn end(&mut self, kind: K, outcome: Result<(), Failure>, now: Timestamp) {
        let attempt = self.0.entry(kind).or_default();
        attempt.running_since = None;
        match outcome {
            Ok(()) => (attempt.failure, attempt.done_at) = (None, Some(now)),
            Err(failure) => {
                attempt.failure = Some(Backoff::after(attempt.failure.as_ref(), failure, Backoff::LONG_CAP, now));
            }
        }
    }

    /// Ends every back-off, because something has changed that may mend the failures.
    pub fn forgive(&mut self) {
        self.0
            .values_mut()
            .filter_map(|attempt| attempt.failure.as_mut())
            .for_each(|failed| failed.retry_at = failed.at);
    }

    /// Ends the back-off of one kind.
    pub fn hasten(&mut self, kind: K) {
        self.0
            .get_mut(&kind)
            .and_then(|it| it.failure.as_mut())
            .into_iter()
            .for_each(|failed| failed.retry_at = failed.at);
    }

    /// Forgets that calls of a kind have succeeded, because that no longer holds.
    pub fn forget(&mut self, kind: K) {
        self.0.get_mut(&kind).into_iter().for_each(|attempt| attempt.done_at = None);
    }

    /// Since when a call of a kind has been under way.
    pub fn running_since(&self, kind: K) -> Option<Timestamp> {
        self.0.get(&kind)?.running_since
    }

    /// How calls of a kind have been failing.
    pub fn failure(&self, kind: K) -> Option<&Backoff> {
        self.0.get(&kind)?.failure.as_ref()
    }

    /// When a call of a kind last succeeded.
    pub fn done_at(&self, kind: K) -> Option<Timestamp> {
        self.0.get(&kind)?.done_at
    }

    /// When a call of a kind last ended, well or badly. A read from before then may not show its effect.
    pub fn ended_at(&self, kind: K) -> Option<Timestamp> {
        self.done_at(kind).max(self.failure(kind).map(|failed| failed.at))
    }
}
