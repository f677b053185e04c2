//! The history of calls to a simulated cloud.

use std::collections::BTreeMap;
use std::sync::Arc;

/// One request to a simulated cloud, as ledgers and faults see it.
pub trait ApiCall: Clone + Send + Sync + 'static {
    /// What a call can ask for.
    type Action: Copy + Ord;
    /// An error reply.
    type Error: Clone + Send + Sync;

    /// Its place in the order of arrival, from 0.
    fn sequence(&self) -> usize;

    /// What it asked for.
    fn action(&self) -> Self::Action;

    /// How it was answered.
    fn outcome(&self) -> &Outcome;
}

/// How a call was answered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Not yet.
    InFlight,
    /// With success.
    Ok,
    /// With this error code.
    Error(String),
    /// By closing the connection.
    Dropped,
}

impl Outcome {
    /// The error code, if the answer was an error.
    pub fn error_code(&self) -> Option<&str> {
        match self {
            Self::Error(code) => Some(code),
            _ => None,
        }
    }
}

/// A snapshot of the history of calls.
#[derive(Clone, Debug)]
pub struct Ledger<C> {
    pub(crate) calls: Vec<Arc<C>>,
    pub(crate) peak_live: usize,
}

impl<C: ApiCall> Ledger<C> {
    /// All calls, in order of arrival.
    pub fn calls(&self) -> impl DoubleEndedIterator<Item = &C> {
        self.calls.iter().map(Arc::as_ref)
    }

    /// The calls of one action.
    pub fn calls_to(&self, action: C::Action) -> impl DoubleEndedIterator<Item = &C> {
        self.calls().filter(move |call| call.action() == action)
    }

    /// Only the calls that arrived after those of an earlier snapshot.
    pub fn since(mut self, earlier: &Self) -> Self {
        let last = earlier.calls.last().map(|call| call.sequence());
        self.calls.retain(|call| Some(call.sequence()) > last);
        self
    }

    /// The number of calls, refused ones included.
    pub fn total(&self) -> usize {
        self.calls.len()
    }

    /// The number of calls of one action, refused ones included.
    pub fn count(&self, action: C::Action) -> usize {
        self.calls_to(action).count()
    }

    /// The number of calls of each action that was called.
    pub fn counts(&self) -> BTreeMap<C::Action, usize> {
        let mut counts = BTreeMap::new();
        for call in self.calls() {
            *counts.entry(call.action()).or_default() += 1;
        }
        counts
    }

    /// The number of calls answered with this error code.
    pub fn errors(&self, code: &str) -> usize {
        self.calls().filter(|call| call.outcome().error_code() == Some(code)).count()
    }

    /// The most machines, planted ones included, that were ever live at once since the start.
    pub fn peak_live(&self) -> usize {
        self.peak_live
    }
}
