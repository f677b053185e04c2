//! Robot's replies. Only what is used is read, so the rescue system's password never is.

use std::net::Ipv6Addr;

use herdsman_plan::fault::{CloudError, Fault};
use herdsman_plan::remote::{RobotKey, RobotServer};
use reqwest::StatusCode;
use serde::Deserialize;

use super::endpoint::{Endpoint, limit};
use crate::budget::Limit;
use crate::redact::redact;

const MAX_MESSAGE_CHARS: usize = 300;

#[derive(Deserialize)]
pub(super) struct ServerReply {
    server: Server,
}

#[derive(Deserialize)]
struct Server {
    server_number: u64,
    server_ip: Option<String>,
    server_ipv6_net: Option<String>,
}

impl From<ServerReply> for RobotServer {
    fn from(ServerReply { server }: ServerReply) -> Self {
        let network = server.server_ipv6_net.and_then(|network| network.parse::<Ipv6Addr>().ok());
        Self {
            number: server.server_number,
            ipv4: server.server_ip.and_then(|address| address.parse().ok()),
            ipv6: network.map(|network| Ipv6Addr::from_bits(network.to_bits() | 1)),
        }
    }
}

#[derive(Deserialize)]
pub(super) struct KeyReply {
    key: Key,
}

#[derive(Deserialize)]
struct Key {
    name: String,
    fingerprint: String,
}

impl From<KeyReply> for RobotKey {
    fn from(KeyReply { key }: KeyReply) -> Self {
        Self { name: key.name, fingerprint: key.fingerprint.to_ascii_lowercase() }
    }
}

#[derive(Deserialize)]
pub(super) struct ResetReply {
    pub reset: ResetOptions,
}

#[derive(Deserialize)]
pub(super) struct ResetOptions {
    #[serde(rename = "type")]
    pub types: Vec<String>,
}

#[derive(Deserialize)]
pub(super) struct RescueReply {
    pub rescue: RescueOptions,
}

#[derive(Deserialize)]
pub(super) struct RescueOptions {
    pub active: bool,
}

#[derive(Default, Deserialize)]
struct ErrorReply {
    error: ErrorBody,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ErrorBody {
    code: String,
    message: String,
    missing: Option<Vec<String>>,
    invalid: Option<Vec<String>>,
    #[serde(alias = "max_requests")]
    max_request: Option<u32>,
    interval: Option<u32>,
}

/// A failed call, with what the client itself acts on.
#[derive(Clone, Debug)]
pub(super) struct Refusal {
    pub error: CloudError,
    /// Robot's code; empty if it gave none.
    pub code: String,
    /// The limit that a throttled call is said to have met.
    pub limit: Option<Limit>,
}

impl Refusal {
    pub fn new(endpoint: Endpoint, fault: Fault, cause: impl std::fmt::Display) -> Self {
        CloudError::new(fault, format!("Robot {endpoint}: {cause}")).into()
    }

    pub fn read(endpoint: Endpoint, status: StatusCode, body: &[u8], password: &str) -> Self {
        let ErrorBody { code, message, missing, invalid, max_request, interval } =
            serde_json::from_slice::<ErrorReply>(body).unwrap_or_default().error;
        let fault = match (status.as_u16(), code.as_str()) {
            (401, _) => Fault::Credentials,
            (403, "" | "RATE_LIMIT_EXCEEDED") | (429, _) => Fault::Throttled,
            (403, _) => Fault::Permission,
            (404, "SERVER_NOT_FOUND") => Fault::VmUnknown,
            (400..500, _) => Fault::Refused,
            _ => Fault::Unavailable,
        };
        let fields: Vec<_> = [missing, invalid].into_iter().flatten().flatten().collect();
        let words = format!("{} {code} {message} {}", status.as_u16(), fields.join(", "));
        let words = redact(&words, &[password.as_bytes()]);
        let words: String = words.chars().filter(|c| !c.is_control()).take(MAX_MESSAGE_CHARS).collect();
        let stated = max_request.zip(interval).filter(|&(calls, seconds)| calls > 0 && seconds > 0);
        let limit = stated.map(|(calls, seconds)| limit(calls.into(), seconds.into()));
        Self { code, limit, ..Self::new(endpoint, fault, words.trim_end()) }
    }
}

impl From<CloudError> for Refusal {
    fn from(error: CloudError) -> Self {
        Self { error, code: String::new(), limit: None }
    }
}

impl From<Refusal> for CloudError {
    fn from(refusal: Refusal) -> Self {
        refusal.error
    }
}
