//! Running counts over all machines, for the two brakes on repair: outages, and one replacement at a time.

use std::collections::BTreeMap;

use herdsman_api::capi;
use herdsman_api::core::Node;
use herdsman_api::keys::label;
use herdsman_api::mcm::{Machine, Phase};
use jiff::{SignedDuration, Timestamp};

use crate::record::is_restored;
use crate::sighting::Sighting;
use crate::standing::after;
use crate::vm::{Vm, VmState};

/// How long a pool stays unsettled after a machine has left it, so that the replacement can appear.
const SETTLING: SignedDuration = SignedDuration::from_secs(2);

/// What one machine adds to the counts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Entry {
    /// The machine's zone; empty if it is not known.
    pub zone: String,
    /// What it adds to its zone.
    pub light: Light,
    /// The group within which machines are replaced one at a time; empty for a machine on its own.
    pub pool: String,
    /// Whether it is on its way in or out, which holds back the pool's repairs.
    pub in_transit: bool,
}

/// What a machine says about its zone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Light {
    /// Nothing: it has not joined, is leaving, or its VM is down.
    #[default]
    Uncounted,
    /// Its Node is Ready.
    Lit,
    /// Its Node is not Ready, and the cloud does not show its VM to be down.
    Dark,
}

impl Entry {
    /// The entry for a Machine of Cluster API. Its health check decides how many are replaced at once.
    pub fn of_member(machine: &capi::Machine, sighting: Option<&Sighting>) -> Self {
        let vm = sighting.and_then(|sighting| sighting.vm.as_ref());
        let down = vm.is_some_and(is_down) || sighting.is_some_and(|sighting| sighting.misses >= 2);
        let light = match machine.is_node_ready() {
            _ if machine.status.node_ref.name.is_empty() || machine.metadata.is_deleting() => Light::Uncounted,
            true => Light::Lit,
            false if down => Light::Uncounted,
            false => Light::Dark,
        };
        Self { zone: vm.map_or_default(|vm| vm.zone.clone()), light, ..Self::default() }
    }

    /// The entry for a machine.
    pub fn of(machine: &Machine, node: Option<&Node>, sighting: Option<&Sighting>) -> Self {
        if machine.is_superseded() {
            return Self::default();
        }
        let meta = &machine.metadata;
        let vm = sighting.and_then(|sighting| sighting.vm.as_ref());
        let serving = matches!(machine.phase(), Phase::Running | Phase::Unknown) && !meta.is_deleting();
        let down = vm.is_some_and(is_down);
        // A restored machine joined long ago, and stays Pending for as long as an outage lasts.
        let rejoining =
            machine.phase() == Phase::Pending && !meta.is_deleting() && node.is_some() && is_restored(machine);
        let light = match node.is_some_and(Node::is_ready) {
            _ if !serving && !rejoining => Light::Uncounted,
            true => Light::Lit,
            false if down => Light::Uncounted,
            false => Light::Dark,
        };
        let zone = vm.map(|vm| vm.zone.as_str()).or_else(|| node?.metadata.label(label::ZONE));
        let pool = meta.label(label::POOL).or_else(|| Some(&meta.controller()?.uid));
        Self {
            zone: zone.unwrap_or_default().into(),
            light,
            pool: pool.unwrap_or_default().into(),
            in_transit: !serving && !machine.is_preserved(),
        }
    }
}

fn is_down(vm: &Vm) -> bool {
    !matches!(vm.state, VmState::Running | VmState::Pending | VmState::Unknown)
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Tally {
    joined: u32,
    dark: u32,
    suspended: bool,
    lifted_at: Timestamp,
}

impl Tally {
    fn count(&mut self, light: Light, step: i32) {
        if light != Light::Uncounted {
            self.joined = self.joined.saturating_add_signed(step);
        }
        if light == Light::Dark {
            self.dark = self.dark.saturating_add_signed(step);
        }
    }

    /// Suspends repair while at least `least` and over one in `share` are dark. Says whether that changed.
    fn judge(&mut self, least: u32, share: u32, now: Timestamp) -> bool {
        let was = std::mem::replace(&mut self.suspended, self.dark >= least && self.dark * share > self.joined);
        if was && !self.suspended {
            self.lifted_at = now;
        }
        was != self.suspended
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Traffic {
    in_transit: u32,
    settled_at: Timestamp,
}

/// The counts over all machines.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Census {
    all: Tally,
    by_zone: BTreeMap<String, Tally>,
    by_pool: BTreeMap<String, Traffic>,
}

/// Where an outage is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outage<'a> {
    /// In all zones together.
    Everywhere,
    /// In one zone.
    Zone(&'a str),
}

impl std::fmt::Display for Outage<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Everywhere => f.write_str("over half of all machines")?,
            Self::Zone(zone) => write!(f, "over a third of the machines in zone {zone}")?,
        }
        f.write_str(" have a running VM and no Ready Node, which looks like an outage")
    }
}

/// What the other machines mean for the repair of one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Brakes<'a> {
    /// The outage that suspends its repair.
    pub outage: Option<Outage<'a>>,
    /// When the last such outage ended.
    pub lifted_at: Timestamp,
    /// Whether a machine of its pool is on its way in or out.
    pub pool_unsettled: bool,
}

impl Census {
    /// Swaps a machine's entry. The default entry stands for no machine.
    pub fn replace(&mut self, old: &Entry, new: &Entry, now: Timestamp) {
        for (entry, step) in [(old, -1), (new, 1)] {
            self.all.count(entry.light, step);
            if !entry.zone.is_empty() {
                self.by_zone.entry(entry.zone.clone()).or_default().count(entry.light, step);
            }
            if entry.in_transit && !entry.pool.is_empty() {
                let traffic = self.by_pool.entry(entry.pool.clone()).or_default();
                traffic.in_transit = traffic.in_transit.saturating_add_signed(step);
                traffic.settled_at = after(now, SETTLING);
            }
        }
    }

    /// Begins and lifts suspensions after a round of swaps. Says whether any did.
    pub fn judge(&mut self, now: Timestamp) -> bool {
        self.by_pool.retain(|_, traffic| traffic.in_transit > 0 || traffic.settled_at > now);
        self.by_zone.values_mut().fold(self.all.judge(2, 2, now), |changed, zone| zone.judge(3, 3, now) | changed)
    }

    /// The outage that suspends repair in a zone.
    pub fn outage(&self, zone: &str) -> Option<Outage<'_>> {
        if self.all.suspended {
            return Some(Outage::Everywhere);
        }
        self.by_zone.get_key_value(zone).filter(|(_, tally)| tally.suspended).map(|(zone, _)| Outage::Zone(zone))
    }

    /// The brakes on the machine with this entry.
    pub fn brakes(&self, entry: &Entry, now: Timestamp) -> Brakes<'_> {
        let zone_lifted_at = self.by_zone.get(&entry.zone).map(|tally| tally.lifted_at);
        let unsettled = |traffic: &Traffic| traffic.in_transit > 0 || traffic.settled_at > now;
        Brakes {
            outage: self.outage(&entry.zone),
            lifted_at: self.all.lifted_at.max(zone_lifted_at.unwrap_or_default()),
            pool_unsettled: self.by_pool.get(&entry.pool).is_some_and(unsettled),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A census of zones, each given as its name, its joined machines and how many of them are dark.
    fn census(zones: &[(&str, u32, u32)]) -> Census {
        let mut census = Census::default();
        for &(zone, joined, dark) in zones {
            for index in 0..joined {
                let light = if index < dark { Light::Dark } else { Light::Lit };
                census.replace(
                    &Entry::default(),
                    &Entry { zone: zone.into(), light, ..Entry::default() },
                    Timestamp::MIN,
                );
            }
        }
        census.judge(Timestamp::MIN);
        census
    }

    #[test]
    fn a_zone_needs_three_dark_machines_and_over_a_third() {
        let census = census(&[("two", 2, 2), ("third", 9, 3), ("over", 8, 3), ("fine", 20, 0)]);
        assert_eq!(["two", "third", "over"].map(|zone| census.outage(zone)), [None, None, Some(Outage::Zone("over"))]);
    }

    #[test]
    fn everywhere_needs_two_dark_machines_and_over_half() {
        assert_eq!(census(&[("a", 1, 1)]).outage("a"), None);
        assert_eq!(census(&[("a", 2, 2), ("b", 2, 0)]).outage("b"), None);
        assert_eq!(census(&[("a", 2, 2), ("b", 1, 0)]).outage("b"), Some(Outage::Everywhere));
    }

    #[test]
    fn a_lifted_suspension_is_dated() {
        let mut census = census(&[("a", 2, 2)]);
        let dark = Entry { zone: "a".into(), light: Light::Dark, ..Entry::default() };
        let now = Timestamp::from_second(100).unwrap();
        census.replace(&dark, &Entry { light: Light::Lit, ..dark.clone() }, now);
        assert!(census.judge(now));
        assert_eq!(census.brakes(&dark, now), Brakes { outage: None, lifted_at: now, pool_unsettled: false });
    }
}
