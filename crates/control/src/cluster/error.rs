//! Why a request to Kubernetes failed.

use std::error::Error;

use herdsman_plan::reason::{Cause, Reason};
use http::StatusCode;
use serde::Deserialize;

/// A failed request.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ApiError {
    /// The API server answered with an error.
    #[error("{message}")]
    Refused {
        /// The HTTP status.
        code: StatusCode,
        /// The server's words.
        message: String,
    },
    /// There was no usable answer, so a write may or may not have happened.
    #[error("{0}")]
    Unanswered(String),
    /// It was never sent, because the controller may not act now.
    #[error("the controller is frozen or no longer leads")]
    Withheld,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Status {
    pub code: u16,
    pub message: String,
}

impl ApiError {
    pub(super) fn from_reply(code: StatusCode, body: &[u8]) -> Self {
        let status = serde_json::from_slice::<Status>(body).ok().filter(|status| !status.message.is_empty());
        Self::Refused { code, message: status.map_or_else(|| code.to_string(), |status| status.message) }
    }

    pub(super) fn unanswered(error: &(dyn Error + 'static)) -> Self {
        let root = std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error);
        Self::Unanswered(root.to_string())
    }

    /// Whether the server answered with this status.
    pub fn is(&self, status: StatusCode) -> bool {
        matches!(self, Self::Refused { code, .. } if *code == status)
    }

    /// Whether the server, and not the request, is at fault. A write may have happened all the same.
    pub fn is_outage(&self) -> bool {
        match self {
            Self::Refused { code, .. } => code.is_server_error(),
            Self::Unanswered(_) => true,
            Self::Withheld => false,
        }
    }

    /// An eviction also answers 409 when it loses the race for a budget, so only the words can tell.
    pub(super) fn is_about_another_uid(&self) -> bool {
        matches!(self, Self::Refused { code: StatusCode::CONFLICT, message } if message.contains("UID"))
    }

    /// What to tell an operator about a request that was meant to do `what`.
    pub fn reason(&self, what: &str) -> Reason {
        Reason::new(Cause::WriteRefused, format!("{what}: {self}"))
    }
}

impl From<kube::Error> for ApiError {
    fn from(error: kube::Error) -> Self {
        Self::unanswered(&error)
    }
}

impl From<serde_json::Error> for ApiError {
    fn from(error: serde_json::Error) -> Self {
        Self::Unanswered(format!("the reply could not be read: {error}"))
    }
}
