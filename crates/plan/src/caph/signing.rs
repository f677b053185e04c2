//! Which kubelets get a serving certificate.

use std::net::IpAddr;

use herdsman_api::caph::MachineAddress;
use herdsman_api::core::CertificateSigningRequest;
use jiff::{SignedDuration, Timestamp};

use crate::standing::after;

/// The only signer whose requests are decided.
pub const SIGNER: &str = "kubernetes.io/kubelet-serving";
const NODE_USER_PREFIX: &str = "system:node:";
const NODES_GROUP: &str = "system:nodes";
const MAX_AGE: SignedDuration = SignedDuration::from_hours(1);

/// What a request asks for, once its signature has been checked.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Petition {
    /// The subject's attributes in order, such as `("O", "system:nodes")`.
    pub subject: Vec<(String, String)>,
    /// The DNS names.
    pub names: Vec<String>,
    /// The IP addresses.
    pub ips: Vec<IpAddr>,
    /// Whether it asks for any other kind of name, such as a URI or an e-mail address.
    pub has_other_names: bool,
}

/// What becomes of a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ruling {
    /// It is approved.
    Approve,
    /// It is denied, with a reason for programs and one for people.
    Deny(&'static str, String),
    /// The cluster has no machine with addresses for it yet. It is denied at this time.
    Wait(Timestamp),
}

/// The Node that asks, unless the request is decided or is not a kubelet's for a serving certificate.
pub fn petitioner(request: &CertificateSigningRequest) -> Option<&str> {
    let is_open = request.status.conditions.is_empty() && request.spec.signer_name == SIGNER;
    request.spec.username.strip_prefix(NODE_USER_PREFIX).filter(|_| is_open)
}

/// Decides a kubelet's request, given the addresses of this cluster's machine for that Node.
pub fn rule(
    request: &CertificateSigningRequest,
    read: impl FnOnce() -> Result<Petition, String>,
    addresses: &[MachineAddress],
    now: Timestamp,
) -> Ruling {
    let expiry = after(request.metadata.created(), MAX_AGE);
    if now >= expiry {
        return Ruling::Deny("CSRTooOld", "the request is over an hour old".into());
    }
    if addresses.is_empty() {
        return Ruling::Wait(expiry);
    }
    match read().and_then(|petition| check(request, &petition, addresses)) {
        Ok(()) => Ruling::Approve,
        Err(why) => Ruling::Deny("CSRValidationFailed", why),
    }
}

fn check(request: &CertificateSigningRequest, petition: &Petition, addresses: &[MachineAddress]) -> Result<(), String> {
    let spec = &request.spec;
    let node = spec.username.strip_prefix(NODE_USER_PREFIX).unwrap_or_default();
    let subject = petition.subject.iter().map(|(key, value)| (key.as_str(), value.as_str()));
    let own_ips = || {
        let ips = addresses.iter().filter(|it| matches!(it.kind.as_str(), "InternalIP" | "ExternalIP"));
        ips.filter_map(|it| it.address.split('/').next()?.parse::<IpAddr>().ok())
    };
    let is_usual = |usage: &String| ["digital signature", "key encipherment", "server auth"].contains(&usage.as_str());
    if !spec.groups.iter().any(|group| group == NODES_GROUP) {
        Err(format!("the requester is not in the group {NODES_GROUP}"))
    } else if !subject.eq([("O", NODES_GROUP), ("CN", spec.username.as_str())]) {
        Err(format!("the subject must be O={NODES_GROUP}, CN={}", spec.username))
    } else if !spec.usages.iter().all(is_usual) || !spec.usages.iter().any(|usage| usage == "server auth") {
        Err("the usages are not those of a serving certificate".into())
    } else if petition.has_other_names {
        Err("it asks for names other than DNS names and IP addresses".into())
    } else if let Some(name) = petition.names.iter().find(|name| *name != node) {
        Err(format!("the DNS name {name:?} is not the Node's"))
    } else if let Some(ip) = petition.ips.iter().find(|&&ip| own_ips().all(|own| own != ip)) {
        Err(format!("{ip} is not an address of the machine"))
    } else {
        Ok(())
    }
}
