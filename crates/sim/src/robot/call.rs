//! A call to Robot, and the errors that it can meet.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::calls::{ApiCall, Outcome};

/// What a call asks for. Each has a limit of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Action {
    /// `GET /server`
    ListServers,
    /// `GET /server/{number}`
    GetServer,
    /// `POST /server/{number}`
    RenameServer,
    /// `GET /reset/{number}`
    GetReset,
    /// `POST /reset/{number}`
    Reset,
    /// `GET /boot/{number}/rescue`
    GetRescue,
    /// `POST /boot/{number}/rescue`
    ActivateRescue,
    /// `DELETE /boot/{number}/rescue`
    DeactivateRescue,
    /// `GET /key`
    ListKeys,
    /// `POST /key`
    CreateKey,
    /// Anything else.
    Unknown,
}

impl Action {
    /// The action, and the server that it concerns.
    pub(super) fn of(method: &str, path: &str) -> (Self, Option<u64>) {
        let segments: Vec<_> = path.split('/').skip(1).collect();
        let action = match (method, &segments[..]) {
            ("GET", ["server"]) => Self::ListServers,
            ("GET", ["server", _]) => Self::GetServer,
            ("POST", ["server", _]) => Self::RenameServer,
            ("GET", ["reset", _]) => Self::GetReset,
            ("POST", ["reset", _]) => Self::Reset,
            ("GET", ["boot", _, "rescue"]) => Self::GetRescue,
            ("POST", ["boot", _, "rescue"]) => Self::ActivateRescue,
            ("DELETE", ["boot", _, "rescue"]) => Self::DeactivateRescue,
            ("GET", ["key"]) => Self::ListKeys,
            ("POST", ["key"]) => Self::CreateKey,
            _ => Self::Unknown,
        };
        (action, segments.get(1).and_then(|number| number.parse().ok()))
    }

    pub(super) fn documented_limit(self) -> usize {
        match self {
            Self::Reset => 50,
            Self::ListServers | Self::GetServer | Self::RenameServer | Self::CreateKey => 200,
            _ => 500,
        }
    }
}

/// One request and what became of it.
#[derive(Clone, Debug)]
pub struct Call {
    /// Its place in the order of arrival, from 0.
    pub sequence: usize,
    /// When it arrived.
    pub time: Timestamp,
    /// The user that it claimed to be from.
    pub user: String,
    /// What it asked for.
    pub action: Action,
    /// The server that it named.
    pub server: Option<u64>,
    /// The fields of its body, in order.
    pub form: Vec<(String, String)>,
    /// How it was answered.
    pub outcome: Outcome,
}

impl Call {
    /// The values of a field, which for a list may be spelled with `[]`.
    pub fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        let named = self.form.iter().filter(move |(field, _)| field.trim_end_matches("[]") == name);
        named.map(|(_, value)| value.as_str())
    }

    /// The first value of a field.
    pub fn value(&self, name: &str) -> Option<&str> {
        self.values(name).next()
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

/// An error reply. A code alone converts into one, with the status that Robot gives it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ApiError {
    /// The HTTP status.
    pub status: u16,
    /// Robot's code. If it is empty, the body is not JSON.
    pub code: String,
    /// Further members of the error object.
    pub details: Value,
}

impl ApiError {
    /// A status with a body that is not JSON.
    pub fn bare(status: u16) -> Self {
        Self { status, code: String::new(), details: json!({}) }
    }

    pub(super) fn invalid(field: &str, is_missing: bool) -> Self {
        let (missing, invalid) = (is_missing.then_some([field]), (!is_missing).then_some([field]));
        Self { details: json!({ "missing": missing, "invalid": invalid }), .."INVALID_INPUT".into() }
    }

    pub(super) fn body(&self) -> String {
        if self.code.is_empty() {
            return format!("<html><body>{}</body></html>", self.status);
        }
        let message = self.code.to_lowercase().replace('_', " ");
        let mut error = json!({ "status": self.status, "code": self.code, "message": message });
        for (name, value) in self.details.as_object().into_iter().flatten() {
            error[name] = value.clone();
        }
        json!({ "error": error }).to_string()
    }
}

impl From<&str> for ApiError {
    fn from(code: &str) -> Self {
        let status = match code {
            "INVALID_INPUT" => 400,
            "UNAUTHORIZED" => 401,
            "RATE_LIMIT_EXCEEDED" | "FORBIDDEN" => 403,
            "BOOT_ALREADY_ENABLED" | "BOOT_BLOCKED" | "KEY_ALREADY_EXISTS" | "RESET_MANUAL_ACTIVE" => 409,
            _ if code.ends_with("NOT_FOUND") || code.ends_with("NOT_AVAILABLE") => 404,
            _ => 500,
        };
        Self { code: code.into(), ..Self::bare(status) }
    }
}

impl std::fmt::Display for ApiError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.status, self.code)
    }
}

impl std::error::Error for ApiError {}
