//! Errors as Hetzner reports them.

use serde_json::{Value, json};

/// An error reply. A bare code converts into one with that code's usual status.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ApiError {
    /// The HTTP status.
    pub status: u16,
    /// The code, such as `resource_unavailable`.
    pub code: String,
    /// The text for people.
    pub message: String,
    /// What the code adds, such as the offending fields; otherwise null.
    pub details: Box<Value>,
}

pub(super) type Result<T, E = ApiError> = std::result::Result<T, E>;

pub(super) const THROTTLED: &str = "rate_limit_exceeded";

impl ApiError {
    /// An error with the HTTP status that Hetzner uses for its code, or else 422.
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        let status = match code {
            "json_error" => 400,
            "unauthorized" | "token_readonly" => 401,
            "forbidden" | "maintenance" | "resource_limit_exceeded" => 403,
            "not_found" => 404,
            "method_not_allowed" => 405,
            "uniqueness_error" | "conflict" => 409,
            "deprecated_api_endpoint" => 410,
            "resource_unavailable" => 412,
            "locked" | "protected" => 423,
            THROTTLED => 429,
            "server_error" => 500,
            "bad_gateway" => 502,
            "unavailable" => 503,
            "timeout" => 504,
            _ => 422,
        };
        Self { status, code: code.into(), message: message.into(), details: Box::default() }
    }

    /// The same error under another HTTP status.
    pub fn with_status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub(super) fn invalid(field: &str, problem: impl Into<String>) -> Self {
        let details = Box::new(json!({"fields": [{"name": field, "messages": [problem.into()]}]}));
        Self { details, ..Self::new("invalid_input", format!("invalid input in field '{field}'")) }
    }

    pub(super) fn not_unique(field: &str) -> Self {
        let details = Box::new(json!({"fields": [{"name": field}]}));
        Self { details, ..Self::new("uniqueness_error", format!("{field} is already used")) }
    }

    pub(super) fn limit(name: &str) -> Self {
        let details = Box::new(json!({"limits": [{"name": name}]}));
        Self { details, ..Self::new("resource_limit_exceeded", format!("{name} reached")) }
    }

    pub(super) fn not_found(kind: &str, id: u64) -> Self {
        Self::new("not_found", format!("{kind} with ID '{id}' not found"))
    }

    pub(super) fn body(&self) -> Value {
        json!({"error": {"code": self.code, "message": self.message, "details": self.details}})
    }
}

impl From<&str> for ApiError {
    fn from(code: &str) -> Self {
        let message = match code {
            THROTTLED => "limit of requests per hour reached".into(),
            "unauthorized" => "unable to authenticate".into(),
            "locked" => "cannot perform operation because the resource is locked".into(),
            _ => code.replace('_', " "),
        };
        Self::new(code, message)
    }
}

/// Refuses with an error unless a condition holds.
pub(super) fn require(condition: bool, error: impl Into<ApiError>) -> Result<()> {
    if condition { Ok(()) } else { Err(error.into()) }
}
