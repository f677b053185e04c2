//! Whether an act left the right machines, and launched and terminated no others.

use std::collections::BTreeSet;

/// What an act should amount to.
pub struct Expected {
    pub launches: usize,
    pub terminations: usize,
    pub machines: usize,
    pub nodes: usize,
    /// How many VMs may be live at once, if the act launches any.
    pub peak: Option<usize>,
}

/// What the ledger and the cluster show afterwards.
#[derive(Clone)]
pub struct Found {
    /// The machine name of each VM that the act launched.
    pub launched_for: Vec<String>,
    pub terminations: usize,
    pub peak: usize,
    pub live_vms: BTreeSet<String>,
    /// The VM of each Machine.
    pub bound_vms: BTreeSet<String>,
    pub nodes: usize,
    pub tokens: usize,
}

/// Everything that is wrong.
pub fn flaws(expected: &Expected, found: &Found) -> Vec<String> {
    let launches = found.launched_for.len();
    let counts = [
        ("VMs launched", launches, expected.launches),
        ("VMs terminated", found.terminations, expected.terminations),
        ("duplicate VMs", launches - found.launched_for.iter().collect::<BTreeSet<_>>().len(), 0),
        ("leaked VMs", found.live_vms.difference(&found.bound_vms).count(), 0),
        ("machines with a live VM", found.live_vms.intersection(&found.bound_vms).count(), expected.machines),
        ("Nodes", found.nodes, expected.nodes),
        ("bootstrap tokens", found.tokens, 0),
    ];
    let wrong = counts.into_iter().filter(|(_, is, should)| is != should);
    let overshoot = expected.peak.filter(|&most| found.peak > most);
    wrong
        .map(|(what, is, should)| format!("{is} {what}, not {should}"))
        .chain(overshoot.map(|most| format!("{} VMs at once, over {most}", found.peak)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flaws_after(change: impl FnOnce(&mut Found)) -> Vec<String> {
        let vms = BTreeSet::from(["i-1", "i-2"].map(String::from));
        let mut found = Found {
            launched_for: vec!["a".into(), "b".into()],
            terminations: 0,
            peak: 2,
            live_vms: vms.clone(),
            bound_vms: vms,
            nodes: 2,
            tokens: 0,
        };
        change(&mut found);
        flaws(&Expected { launches: 2, terminations: 0, machines: 2, nodes: 2, peak: Some(2) }, &found)
    }

    #[test]
    fn overshoots_duplicates_and_leaks_are_each_named() {
        assert!(flaws_after(|_| {}).is_empty());
        assert_eq!(flaws_after(|found| found.peak = 3), ["3 VMs at once, over 2"]);
        assert_eq!(flaws_after(|found| found.launched_for.push("c".into())), ["3 VMs launched, not 2"]);
        assert_eq!(flaws_after(|found| found.launched_for[1] = "a".into()), ["1 duplicate VMs, not 0"]);
        assert_eq!(flaws_after(|found| found.live_vms.extend(["i-3".into()])), ["1 leaked VMs, not 0"]);
        assert_eq!(flaws_after(|found| found.live_vms.clear()), ["0 machines with a live VM, not 2"]);
        assert_eq!(flaws_after(|found| found.terminations = 1), ["1 VMs terminated, not 0"]);
        assert_eq!(flaws_after(|found| (found.nodes, found.tokens) = (3, 1)).len(), 2);
    }
}
