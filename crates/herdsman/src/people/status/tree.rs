//! The branches under a pool: its rollout, its sets and their machines.

use crate::people::page::{Page, Tone, bar};
use crate::people::pool::{Member, Pool};
use crate::people::wait::Health;

/// How many more machines of a group are named after its example.
const NAMED: usize = 2;

/// `3/5 ready`, and what else is unusual about the pool.
pub fn readiness(pool: &Pool) -> String {
    format!("{}/{} ready{}", pool.ready, pool.wanted, states(pool.is_paused, pool.is_deleting))
}

pub fn states(is_paused: bool, is_deleting: bool) -> String {
    let states = [(is_paused, ", paused"), (is_deleting, ", being deleted")];
    states.into_iter().filter_map(|(holds, words)| holds.then_some(words)).collect()
}

pub fn rollout(page: &mut Page, indent: &str, pool: &Pool) {
    let Some(rollout) = pool.rollout else { return };
    let (tone, stage) = match (pool.is_paused, rollout.is_stalled) {
        (true, _) => (Tone::Busy, "rollout paused "),
        (_, true) => (Tone::Bad, "rollout stalled "),
        _ => (Tone::Busy, "rolling out "),
    };
    let counts = format!(" {}/{} updated, {} old", rollout.updated, pool.wanted, rollout.old);
    page.hang(indent, indent, &[(tone, stage), (tone, &bar(rollout.updated, pool.wanted)), (Tone::Plain, &counts)]);
}

/// The machines by set. A pool with only its current set needs no such level.
pub fn sets(page: &mut Page, indent: &str, pool: &Pool, lists_all: bool) {
    let sets: Vec<_> = pool.sets.iter().filter(|set| set.wanted > 0 || !set.machines.is_empty()).collect();
    if let [only] = sets[..]
        && only.is_current
    {
        return machines(page, indent, &only.machines, lists_all);
    }
    for (first, rest, set) in branches(indent, sets) {
        let age = if set.is_current { "current" } else { "old" };
        let revision = set.revision.map_or_default(|number| format!(", revision {number}"));
        let facts = format!("  {age}{revision}, {}/{} ready", set.ready, set.wanted);
        page.hang(&first, &rest, &[(Tone::Plain, &set.name), (Tone::Faint, &facts)]);
        machines(page, &rest, &set.machines, lists_all);
    }
}

/// Machines that are sorted by likeness, one branch for each group or for each machine.
pub fn machines(page: &mut Page, indent: &str, machines: &[Member], lists_all: bool) {
    let groups = machines.chunk_by(|a, b| !lists_all && a.likeness() == b.likeness()).collect();
    for (first, rest, group) in branches(indent, groups) {
        let (example, rest) = (&group[0], rest + "  ");
        let is_named = group.len() == 1 && (lists_all || example.health != Health::Well);
        let title = match is_named {
            true => format!("{}  {} for {}", example.name, example.phase, page.age(example.phase_since)),
            false => format!("{} {}", group.len(), example.phase),
        };
        let (tone, mark) = example.health.mark();
        let cause = example.wait.as_ref().and_then(|wait| wait.cause).map(|cause| format!("  {}", cause.name()));
        page.hang(&first, &rest, &[(tone, mark), (Tone::Plain, &title), (tone, &cause.unwrap_or_default())]);
        if let Some(wait) = example.wait.as_ref().filter(|wait| is_named || wait.is_problem) {
            let deadline = wait.deadline.map_or_default(|time| format!(" (deadline {})", page.when(time)));
            let whose = if is_named { String::new() } else { format!("{}: ", example.name) };
            page.hang(&rest, &rest, &[(Tone::Faint, &whose), (Tone::Plain, &wait.message), (Tone::Faint, &deadline)]);
        }
        if !is_named && example.health == Health::Problem {
            page.say(&rest, Tone::Faint, &format!("also {}", some_names(&group[1..])));
        }
    }
}

fn some_names(machines: &[Member]) -> String {
    let names: Vec<_> = machines.iter().take(NAMED).map(|machine| machine.name.as_str()).collect();
    match machines.len() - names.len() {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}

/// Each item with the margins of its first and its further lines.
pub fn branches<T>(indent: &str, items: Vec<T>) -> impl Iterator<Item = (String, String, T)> {
    let count = items.len();
    items.into_iter().enumerate().map(move |(index, item)| {
        let (first, rest) = if index + 1 == count { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        (format!("{indent}{first}"), format!("{indent}{rest}"), item)
    })
}
