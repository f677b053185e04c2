//! The history of calls.

use http::Method;
use jiff::Timestamp;
use serde_json::Value;

use super::{ApiError, Operation, error::THROTTLED};
use crate::calls::{ApiCall, Outcome};

/// One request and what became of it.
#[derive(Clone, Debug)]
pub struct Call {
    /// Its place in the order of arrival, from 0.
    pub sequence: usize,
    /// When it arrived.
    pub time: Timestamp,
    /// Its bearer token; empty if it had none.
    pub token: String,
    /// The token's project, if the token was valid.
    pub project: Option<String>,
    /// What it asked for.
    pub operation: Operation,
    /// Its HTTP method.
    pub method: Method,
    /// Its path, starting with `/v1`.
    pub path: String,
    /// Its decoded query parameters.
    pub query: Vec<(String, String)>,
    /// Its body: null if it had none, and a string if it was not JSON.
    pub request: Value,
    /// The resource in its path, or the one that it created.
    pub id: Option<u64>,
    /// That resource's name when the call arrived, or the name that it asked to create.
    pub name: Option<String>,
    /// Whether it was a write that the simulator accepted, whatever it was answered.
    pub accepted: bool,
    /// How it was answered.
    pub outcome: Outcome,
    /// The answer's HTTP status, once there is one.
    pub status: Option<u16>,
    /// The answer's body; null if there is none.
    pub response: Value,
}

impl Call {
    /// The error code it was answered with.
    pub fn error_code(&self) -> Option<&str> {
        self.outcome.error_code()
    }

    /// Whether it asks for a change.
    pub fn is_write(&self) -> bool {
        self.method != Method::GET
    }

    /// The first value of a query parameter.
    pub fn param(&self, name: &str) -> Option<&str> {
        self.params(name).first().copied()
    }

    /// All values of a query parameter.
    pub fn params(&self, name: &str) -> Vec<&str> {
        self.query.iter().filter(|(key, _)| key == name).map(|(_, value)| value.as_str()).collect()
    }
}

impl ApiCall for Call {
    type Action = Operation;
    type Error = ApiError;

    fn sequence(&self) -> usize {
        self.sequence
    }

    fn action(&self) -> Operation {
        self.operation
    }

    fn outcome(&self) -> &Outcome {
        &self.outcome
    }
}

/// A snapshot of the history of Hetzner Cloud calls.
pub type Ledger = crate::calls::Ledger<Call>;

impl Ledger {
    /// The number of calls refused by the rate limit.
    pub fn refused(&self) -> usize {
        self.errors(THROTTLED)
    }

    /// The calls that asked for a change, refused ones included.
    pub fn writes(&self) -> Vec<&Call> {
        self.calls().filter(|call| call.is_write()).collect()
    }

    /// The resources on which writes of one operation were accepted.
    pub fn accepted(&self, operation: Operation) -> Vec<u64> {
        self.calls_to(operation).filter(|call| call.accepted).filter_map(|call| call.id).collect()
    }

    /// The servers created through the API.
    pub fn created(&self) -> Vec<u64> {
        self.accepted(Operation::CreateServer)
    }

    /// The servers deleted through the API.
    pub fn deleted(&self) -> Vec<u64> {
        self.accepted(Operation::DeleteServer)
    }
}
