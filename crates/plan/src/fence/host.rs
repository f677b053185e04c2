//! The fence for dedicated servers. Robot has no tags, so a host's claim is its `consumerRef`.

use herdsman_api::Object;
use herdsman_api::caph::keys::annotation;
use herdsman_api::caph::{HetznerBareMetalHost, HetznerBareMetalMachine, HostState};
use jiff::Timestamp;

use super::{Clearance, FRESH, Refusal, Replace, Reset, Wipe, is_fresh};
use crate::caph::metal::{Memo, disks_to_wipe, hinted};
use crate::remote::WipeDisks;
use crate::standing::{Standing, after};

/// What is to be written on a host.
#[derive(Clone, Copy, Debug)]
pub enum Writing<'a> {
    /// A system, on the disks with these WWNs.
    Image(&'a [String]),
    /// Nothing, over all that these disks hold.
    Erase(&'a WipeDisks),
    /// Nothing, over the files that make it a Node.
    NodeState,
}

/// Checks that a host and a machine name each other.
pub fn check_claim(host: &HetznerBareMetalHost, consumer: Option<&HetznerBareMetalMachine>) -> Result<(), String> {
    match consumer.filter(|machine| host.consumer() == Some(machine.name())) {
        Some(machine) if machine.host_name() == Some(host.name()) => Ok(()),
        Some(machine) => Err(format!("machine {} does not name this host", machine.name())),
        None => Err("consumerRef names no machine that exists".into()),
    }
}

/// Decides whether a host may be rebooted or reset now.
pub fn clear_host_reset(
    host: &HetznerBareMetalHost,
    consumer: Option<&HetznerBareMetalMachine>,
    why: &str,
    standing: &Standing,
    now: Timestamp,
) -> Result<Clearance<Reset>, Refusal> {
    clear(host, consumer, why, standing, now)
}

/// Decides whether a host's disks may be written now. Only disks that a person has named on the host ever are.
pub fn clear_host_wipe(
    host: &HetznerBareMetalHost,
    consumer: Option<&HetznerBareMetalMachine>,
    writing: Writing,
    why: &str,
    standing: &Standing,
    now: Timestamp,
) -> Result<Clearance<Wipe>, Refusal> {
    let state = host.spec.status.provisioning_state;
    let is_installing = state == HostState::ImageInstalling && host.spec.status.install_image.is_some();
    let (is_asked, what) = match writing {
        Writing::Image(wwns) => {
            (is_installing && hinted(host.spec.root_device_hints.as_ref()) == Ok(wwns), wwns.join(" and "))
        }
        Writing::Erase(disks) => {
            let text = host.metadata.annotation(annotation::WIPE_DISK).unwrap_or_default();
            (is_installing && disks_to_wipe(text).as_ref() == Ok(disks), text.into())
        }
        Writing::NodeState => (state == HostState::Deprovisioning, "the installed system".into()),
    };
    if !is_asked {
        return Err(Refusal::NotOurs(format!("the host does not ask for a write to {what}")));
    }
    clear(host, consumer, &format!("{why}, on {what}"), standing, now)
}

/// Decides whether a bare-metal machine may be given up on. `host` is the one that names it, if any does.
pub fn clear_host_replace(
    host: Option<&HetznerBareMetalHost>,
    machine: &HetznerBareMetalMachine,
    why: &str,
    standing: &Standing,
    now: Timestamp,
) -> Result<Clearance<Replace>, Refusal> {
    standing.freeze.map_or(Ok(()), |freeze| Err(Refusal::Frozen(freeze)))?;
    host.map_or(Ok(()), |host| check_claim(host, Some(machine))).map_err(Refusal::NotOurs)?;
    let server = host.map_or_default(|host| host.spec.server_id.to_string());
    Ok(Clearance::new(&server, why.into(), after(now, FRESH), false))
}

/// A cache may lag, so the claim counts only if a write of the host has lately gone through on top of it.
fn clear<A>(
    host: &HetznerBareMetalHost,
    consumer: Option<&HetznerBareMetalMachine>,
    why: &str,
    standing: &Standing,
    now: Timestamp,
) -> Result<Clearance<A>, Refusal> {
    standing.freeze.map_or(Ok(()), |freeze| Err(Refusal::Frozen(freeze)))?;
    check_claim(host, consumer).map_err(Refusal::NotOurs)?;
    let confirmed = Memo::of(host).confirmed_at.filter(|&at| is_fresh(at, now)).ok_or(Refusal::StaleRead)?;
    let (server, consumer) = (host.spec.server_id, host.consumer().unwrap_or_default());
    let evidence = format!("{why}; at {confirmed:.0} server {server} was claimed by {consumer}");
    Ok(Clearance::new(&server.to_string(), evidence, after(confirmed, FRESH), false))
}
