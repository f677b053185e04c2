//! Classifies the failures of EC2 and STS.

use herdsman_plan::fault::{CloudError, Fault};
use http::StatusCode;
use serde::Deserialize;

use super::action::Action;
use crate::clouds::bare_status;
use crate::redact::redact;

/// Room for an error that names every instance of a batch.
const MAX_MESSAGE_CHARS: usize = 5000;
/// What follows this is long, opaque and different every time.
const OPAQUE_TAIL: &str = "Encoded authorization failure message";

/// EC2 wraps its error in a list; STS does not.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Reply {
    errors: Errors,
    error: Option<Detail>,
    #[serde(alias = "RequestID")]
    request_id: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Errors {
    error: Vec<Detail>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Detail {
    code: String,
    message: String,
}

/// The error in a reply that is no success. `secrets` are what the request held that it must not repeat.
pub(super) fn from_reply(action: Action, status: StatusCode, body: &str, secrets: &[&[u8]]) -> CloudError {
    let reply: Reply = quick_xml::de::from_str(body).unwrap_or_default();
    let Some(Detail { code, message }) = reply.error.into_iter().chain(reply.errors.error).find(has_code) else {
        return bare_status(action, status);
    };
    let message = message.split(OPAQUE_TAIL).next().unwrap_or_default();
    let message: String = message.trim().chars().take(MAX_MESSAGE_CHARS).collect();
    let message = redact(&message, &[secrets, &[reply.request_id.as_bytes()]].concat());
    let message = message.replace(char::is_control, " ");
    CloudError::new(classify(action, status, &code), format!("{action}: {code}: {message}"))
}

/// EC2 says with an error that a dry run would have succeeded.
pub(super) fn is_dry_run_passed(action: Action, error: &CloudError) -> bool {
    error.message.starts_with(&format!("{action}: DryRunOperation:"))
}

fn has_code(detail: &Detail) -> bool {
    (1..100).contains(&detail.code.len()) && detail.code.chars().all(|c| c.is_ascii_alphanumeric() || c == '.')
}

fn classify(action: Action, status: StatusCode, code: &str) -> Fault {
    let code = code.strip_prefix("Client.").or(code.strip_prefix("Server.")).unwrap_or(code);
    if let Some(fault) = launch_fault(code).filter(|_| action == Action::RunInstances) {
        return fault;
    }
    match code {
        "RequestLimitExceeded"
        | "Throttling"
        | "ThrottlingException"
        | "RequestThrottled"
        | "EC2ThrottledException" => Fault::Throttled,
        "InternalError"
        | "InternalFailure"
        | "ServiceUnavailable"
        | "Unavailable"
        | "RequestTimeout"
        | "IDPCommunicationError" => Fault::Unavailable,
        _ if status == StatusCode::TOO_MANY_REQUESTS => Fault::Throttled,
        _ if !status.is_client_error() || status == StatusCode::REQUEST_TIMEOUT => Fault::Unavailable,
        // Whatever STS objects to, the outcome is that there are no credentials.
        _ if action.is_sts() => Fault::Credentials,
        "AuthFailure"
        | "InvalidClientTokenId"
        | "InvalidAccessKeyId"
        | "SignatureDoesNotMatch"
        | "IncompleteSignature"
        | "MissingAuthenticationToken"
        | "ExpiredToken"
        | "RequestExpired" => Fault::Credentials,
        "UnauthorizedOperation" | "AccessDenied" | "AccessDeniedException" => Fault::Permission,
        "InvalidAMIID.NotFound" | "InvalidAMIID.Unavailable" | "InvalidAMIID.Malformed" => Fault::ImageMissing,
        "InvalidInstanceID.NotFound"
        | "InvalidInstanceID.Malformed"
        | "InvalidNetworkInterfaceID.NotFound"
        | "InvalidNetworkInterfaceId.NotFound" => Fault::VmUnknown,
        _ => Fault::Refused,
    }
}

/// These are definite refusals, although some come with the status of a server error.
fn launch_fault(code: &str) -> Option<Fault> {
    Some(match code {
        "InsufficientCapacity"
        | "InsufficientAddressCapacity"
        | "InsufficientInstanceCapacity"
        | "InsufficientVolumeCapacity"
        | "InsufficientHostCapacity"
        | "InsufficientReservedInstanceCapacity"
        | "InsufficientFreeAddressesInSubnet"
        | "ReservationCapacityExceeded"
        | "SpotMaxPriceTooLow"
        | "UnfulfillableCapacity"
        | "Unsupported" => Fault::Capacity,
        "InstanceLimitExceeded"
        | "VcpuLimitExceeded"
        | "VolumeLimitExceeded"
        | "MaxIOPSLimitExceeded"
        | "RouteLimitExceeded"
        | "MaxSpotInstanceCountExceeded"
        | "NetworkInterfaceLimitExceeded" => Fault::Quota,
        "IdempotentParameterMismatch" => Fault::AlreadyLaunched,
        "IdempotentInstanceTerminated" => Fault::LaunchEnded,
        _ => return None,
    })
}
