//! The history of calls.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::{Action, Params, error::THROTTLED};

/// One request and what became of it.
#[derive(Clone, Debug)]
pub struct Call {
    /// Its place in the order of arrival, from 0.
    pub sequence: usize,
    /// When it arrived.
    pub time: Timestamp,
    /// The key it claimed to be signed with; empty if unsigned.
    pub access_key: String,
    /// The region of its signature; empty if unsigned.
    pub region: String,
    /// What it asked for.
    pub action: Action,
    /// Its raw parameters.
    pub params: Params,
    /// The instances that it named, launched, replayed, or whose interface it changed.
    pub instance_ids: Vec<String>,
    /// The instances that it really launched or began to terminate, whatever it was answered.
    pub changed: Vec<String>,
    /// How it was answered.
    pub outcome: Outcome,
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

impl Call {
    /// The error code it was answered with.
    pub fn error_code(&self) -> Option<&str> {
        match &self.outcome {
            Outcome::Error(code) => Some(code),
            _ => None,
        }
    }
}

/// An instance terminated through the API.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Termination {
    /// The instance.
    pub instance_id: String,
    /// The key that did it.
    pub access_key: String,
    /// When the call arrived.
    pub time: Timestamp,
}

/// A snapshot of the history of calls.
#[derive(Clone, Debug)]
pub struct Ledger {
    pub(super) calls: Vec<Arc<Call>>,
    pub(super) peak_live: usize,
}

impl Ledger {
    /// All calls, in order of arrival.
    pub fn calls(&self) -> impl DoubleEndedIterator<Item = &Call> {
        self.calls.iter().map(Arc::as_ref)
    }

    /// The calls of one action.
    pub fn calls_to(&self, action: Action) -> impl DoubleEndedIterator<Item = &Call> {
        self.calls().filter(move |call| call.action == action)
    }

    /// Only the calls that arrived after those of an earlier snapshot.
    pub fn since(mut self, earlier: &Self) -> Self {
        let last = earlier.calls.last().map(|call| call.sequence);
        self.calls.retain(|call| Some(call.sequence) > last);
        self
    }

    /// The number of calls, refused ones included.
    pub fn total(&self) -> usize {
        self.calls.len()
    }

    /// The number of calls of one action, refused ones included.
    pub fn count(&self, action: Action) -> usize {
        self.calls_to(action).count()
    }

    /// The number of calls of each action that was called.
    pub fn counts(&self) -> BTreeMap<Action, usize> {
        let mut counts = BTreeMap::new();
        for call in self.calls() {
            *counts.entry(call.action).or_default() += 1;
        }
        counts
    }

    /// The number of calls answered with this error code.
    pub fn errors(&self, code: &str) -> usize {
        self.calls().filter(|call| call.error_code() == Some(code)).count()
    }

    /// The number of throttled calls.
    pub fn refused(&self) -> usize {
        self.errors(THROTTLED)
    }

    /// The instances launched through the API, each once.
    pub fn launched(&self) -> Vec<String> {
        self.calls_to(Action::RunInstances).flat_map(|call| call.changed.clone()).collect()
    }

    /// The instances terminated through the API, each once.
    pub fn terminated(&self) -> Vec<String> {
        self.terminations().into_iter().map(|termination| termination.instance_id).collect()
    }

    /// Who terminated what, and when.
    pub fn terminations(&self) -> Vec<Termination> {
        let calls = self.calls_to(Action::TerminateInstances);
        calls
            .flat_map(|call| {
                call.changed.iter().map(|id| Termination {
                    instance_id: id.clone(),
                    access_key: call.access_key.clone(),
                    time: call.time,
                })
            })
            .collect()
    }

    /// The most instances, planted ones included, that were ever live at once since the start.
    pub fn peak_live(&self) -> usize {
        self.peak_live
    }
}
