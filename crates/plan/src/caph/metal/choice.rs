//! Which host a machine gets.

use std::collections::BTreeMap;

use herdsman_api::Object;
use herdsman_api::caph::{HetznerBareMetalHost, HetznerBareMetalMachine, HostState};
use sha2::{Digest, Sha256};

use super::inventory::{hinted, suit};
use crate::caph::is_paused;
use crate::reason::{Cause, Reason};

/// Why a machine cannot have a host.
fn obstacle(machine: &HetznerBareMetalMachine, host: &HetznerBareMetalHost) -> Option<&'static str> {
    let (selector, labels, status) = (&machine.spec.host_selector, &host.metadata.labels, &host.spec.status);
    let is_selected = selector.match_labels.iter().all(|(key, value)| labels.get(key) == Some(value))
        && selector.match_expressions.iter().all(|test| test.passes(labels) == Some(true));
    let hints = host.spec.root_device_hints.as_ref();
    let do_hints_fit = hints.is_none() || hinted(hints).is_ok_and(|wwns| suit(wwns, machine.spec.install_image.swraid));
    let obstacles = [
        (!is_selected, "not selected"),
        (host.spec.consumer_ref.is_some(), "in use"),
        (host.metadata.is_deleting(), "being deleted"),
        (host.spec.maintenance_mode, "in maintenance"),
        (is_paused(&host.metadata, None), "paused"),
        (!status.error_message.is_empty() || host.metadata.flaw.is_some(), "with an error"),
        (status.provisioning_state != HostState::Idle, "not idle"),
        (!do_hints_fit, "with root device hints that do not suit swraid"),
    ];
    obstacles.into_iter().find_map(|(holds, obstacle)| holds.then_some(obstacle))
}

/// The host that a machine should try to claim: the one it has chosen, for as long as that is free.
pub(super) fn choose<'a>(
    machine: &HetznerBareMetalMachine,
    hosts: &[&'a HetznerBareMetalHost],
) -> Result<&'a HetznerBareMetalHost, Reason> {
    let tests = &machine.spec.host_selector.match_expressions;
    if let Some(index) = tests.iter().position(|test| test.passes(&machine.metadata.labels).is_none()) {
        let field = format!("spec.hostSelector.matchExpressions[{index}]");
        return Err(Reason::invalid(&field, "the operator is unknown, or does not go with the values"));
    }
    // The hash spreads machines over the hosts, so that few of them reach for the same one.
    let rank = |host: &&HetznerBareMetalHost| {
        let lot = Sha256::digest(format!("{}/{}", machine.name(), host.name()));
        (machine.host_name() != Some(host.name()), host.spec.root_device_hints.is_none(), lot)
    };
    hosts.iter().copied().filter(|host| obstacle(machine, host).is_none()).min_by_key(rank).ok_or_else(|| {
        let mut counts = BTreeMap::<_, u32>::new();
        hosts.iter().filter_map(|host| obstacle(machine, host)).for_each(|held| *counts.entry(held).or_default() += 1);
        let counts: Vec<_> = counts.iter().map(|(obstacle, count)| format!("{count} {obstacle}")).collect();
        let detail = if counts.is_empty() { "the namespace has no hosts".into() } else { counts.join(", ") };
        Reason::new(Cause::NoAvailableHost, detail)
    })
}
