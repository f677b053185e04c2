//! Errors as AWS reports them.

/// An error reply. A bare code converts into one with that code's usual status and message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ApiError {
    /// The HTTP status.
    pub status: u16,
    /// The code, such as `InsufficientInstanceCapacity`.
    pub code: String,
    /// The text for people.
    pub message: String,
}

pub(super) const THROTTLED: &str = "RequestLimitExceeded";

impl ApiError {
    /// An error with the HTTP status that AWS uses for its code.
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        let status = match code {
            "AuthFailure" => 401,
            "UnauthorizedOperation" | "AccessDenied" => 403,
            "DryRunOperation" => 412,
            "InternalError" | "InternalFailure" => 500,
            THROTTLED | "Unavailable" | "ServiceUnavailable" => 503,
            _ if code.starts_with("Insufficient") && code.ends_with("Capacity") => 500,
            _ => 400,
        };
        Self { status, code: code.into(), message: message.into() }
    }

    /// The same error under another HTTP status.
    pub fn with_status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub(super) fn invalid(message: impl Into<String>) -> Self {
        Self::new("InvalidParameterValue", message)
    }

    pub(super) fn combination(message: &str) -> Self {
        Self::new("InvalidParameterCombination", message)
    }

    pub(super) fn missing(name: &str) -> Self {
        Self::new("MissingParameter", format!("The request must contain the parameter {name}"))
    }
}

impl From<&str> for ApiError {
    fn from(code: &str) -> Self {
        let message = match code {
            THROTTLED => "Request limit exceeded.",
            "AuthFailure" => "AWS was not able to validate the provided access credentials",
            "RequestExpired" => "Request has expired.",
            "UnauthorizedOperation" => "You are not authorized to perform this operation.",
            "InternalError" => "An internal error has occurred",
            "Unavailable" => "The service is unavailable. Please try again shortly.",
            "InsufficientInstanceCapacity" => {
                "We currently do not have sufficient capacity in the Availability Zone you requested."
            }
            _ => "The request could not be fulfilled.",
        };
        Self::new(code, message)
    }
}
