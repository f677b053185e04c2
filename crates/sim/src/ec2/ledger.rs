//! The history of calls.

use jiff::Timestamp;

use super::{Action, ApiError, Params, error::THROTTLED};
use crate::calls::{ApiCall, Outcome};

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

impl Call {
    /// The error code it was answered with.
    pub fn error_code(&self) -> Option<&str> {
        self.outcome.error_code()
    }
}

impl ApiCall for Call {
    type Action = Action;
    type Error = ApiError;

    fn sequence(&self) -> usize {
        self.sequence
    }

    fn action(&self) -> Action {
        self.action
    }

    fn outcome(&self) -> &Outcome {
        &self.outcome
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

/// A snapshot of the history of EC2 calls.
pub type Ledger = crate::calls::Ledger<Call>;

impl Ledger {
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
}
