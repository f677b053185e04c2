//! Classifies the failures of Hetzner Cloud.

use herdsman_plan::fault::{CloudError, Fault};
use http::StatusCode;
use serde::Deserialize;
use serde_json::Value;

use crate::clouds::bare_status;
use crate::redact::redact;

const MAX_MESSAGE_CHARS: usize = 1000;

/// A failed call or action, with Hetzner's code if it gave one.
pub(super) struct Failure {
    pub code: String,
    pub error: CloudError,
}

impl Failure {
    /// Whether another change of the same resource was in the way.
    pub fn is_busy(&self) -> bool {
        matches!(self.code.as_str(), "locked" | "conflict" | "robot_unavailable")
    }
}

impl From<CloudError> for Failure {
    fn from(error: CloudError) -> Self {
        Self { code: String::new(), error }
    }
}

impl From<Failure> for CloudError {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}

/// The error of a reply or an action.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Detail {
    pub code: String,
    message: String,
    /// Its shape depends on the code.
    details: Value,
}

impl Detail {
    /// `status` is absent for an action's error.
    pub fn classify(&self, name: &str, status: Option<StatusCode>, secrets: &[&[u8]]) -> Failure {
        let offenders = ["fields", "limits"].into_iter().filter_map(|key| self.details[key].as_array()).flatten();
        let offenders: Vec<_> = offenders.filter_map(offender).collect();
        let mut text = format!("{}: {}", self.code, self.message.trim());
        if !offenders.is_empty() {
            text = format!("{text} ({})", offenders.join("; "));
        }
        let text: String = text.chars().take(MAX_MESSAGE_CHARS).collect();
        let text = redact(&text, secrets).replace(char::is_control, " ");
        Failure {
            code: self.code.clone(),
            error: CloudError::new(fault(&self.code, status), format!("{name}: {text}")),
        }
    }
}

/// A field or quota, with what is said of it.
fn offender(entry: &Value) -> Option<String> {
    let name = entry["name"].as_str()?;
    let said: Vec<_> = entry["messages"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    Some(if said.is_empty() { name.into() } else { format!("{name}: {}", said.join(", ")) })
}

/// The error in a reply that is no success. `secrets` are what the request held that it must not repeat.
pub(super) fn from_reply(name: &str, status: StatusCode, body: &[u8], secrets: &[&[u8]]) -> Failure {
    #[derive(Deserialize)]
    struct Reply {
        error: Detail,
    }
    match serde_json::from_slice::<Reply>(body) {
        Ok(Reply { error }) if !error.code.is_empty() => error.classify(name, Some(status), secrets),
        _ => bare_status(name, status).into(),
    }
}

fn fault(code: &str, status: Option<StatusCode>) -> Fault {
    match code {
        "rate_limit_exceeded" => Fault::Throttled,
        "unauthorized" => Fault::Credentials,
        "token_readonly" | "forbidden" => Fault::Permission,
        "resource_limit_exceeded" => Fault::Quota,
        "resource_unavailable" | "placement_error" => Fault::Capacity,
        "uniqueness_error" => Fault::NameTaken,
        "invalid_input" | "json_error" => Fault::Invalid,
        "server_error" | "service_error" | "bad_gateway" | "unavailable" | "timeout" => Fault::Unavailable,
        "maintenance" | "locked" | "conflict" | "robot_unavailable" => Fault::Refused,
        _ => match status {
            Some(StatusCode::TOO_MANY_REQUESTS) => Fault::Throttled,
            Some(StatusCode::UNAUTHORIZED) => Fault::Credentials,
            Some(status) if !status.is_client_error() || status == StatusCode::REQUEST_TIMEOUT => Fault::Unavailable,
            _ => Fault::Refused,
        },
    }
}
