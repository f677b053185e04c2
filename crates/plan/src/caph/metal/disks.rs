//! What must hold before a disk is written.

use std::collections::BTreeSet;

use crate::remote::{DiskFacts, DiskState, Smart, WipeDisks, is_wwn};

/// The slowest sequential reads that pass, in KiB a second.
const SLOWEST_SPINNING: u64 = 20_000;
const SLOWEST_SOLID: u64 = 40_000;

/// What is wrong with the health of a disk that was measured.
pub fn ailment(state: &DiskState) -> Option<String> {
    let (health, wwn) = (state.health.as_ref()?, &state.disk.wwn);
    let slowest = if state.disk.rotational { SLOWEST_SPINNING } else { SLOWEST_SOLID };
    match (health.smart, health.read_kib_per_second) {
        (Smart::Failed, _) => Some(format!("disk {wwn} fails its SMART check")),
        (Smart::Unavailable, _) => Some(format!("disk {wwn} gives no SMART verdict")),
        (_, None) => Some(format!("disk {wwn} cannot be read")),
        (_, Some(speed)) => (speed < slowest).then(|| format!("disk {wwn} reads {speed} KiB/s, less than {slowest}")),
    }
}

/// What would be destroyed in part by an installation on the root disks, or be booted in its place.
pub fn conflict(facts: &DiskFacts, roots: &[String]) -> Option<String> {
    let on_disk = facts.disks.iter().find_map(|state| {
        let wwn = &state.disk.wwn;
        if roots.contains(wwn) {
            return state.has_lvm.then(|| format!("root disk {wwn} holds an LVM volume"));
        }
        let found = state.systems.first()?;
        Some(format!("disk {wwn} holds a {} partition ({}), which could be booted", found.kind, found.partition))
    });
    let roots: BTreeSet<_> = roots.iter().collect();
    let across = facts.raids.iter().find_map(|raid| {
        let members: BTreeSet<_> = raid.members.iter().collect();
        (!members.is_disjoint(&roots) && members != roots)
            .then(|| format!("RAID {} spans {}, which are not the root disks", raid.name, raid.members.join(" and ")))
    });
    across.or(on_disk)
}

/// Reads the value of the annotation that asks for a wipe.
pub fn disks_to_wipe(text: &str) -> Result<WipeDisks, String> {
    let words: Vec<String> = text.split_whitespace().map(Into::into).collect();
    if words == ["all"] {
        return Ok(WipeDisks::All);
    }
    match words.iter().find(|word| !is_wwn(word)) {
        Some(word) => Err(format!("{word:?} is not a WWN")),
        None => Ok(WipeDisks::Wwns(words)),
    }
}
