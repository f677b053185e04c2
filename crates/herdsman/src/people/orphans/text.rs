//! The stray VMs as text.

use herdsman_plan::orphan::Kept;

use super::{Namespace, NodeState, Orphan, Orphans};
use crate::people::Report;
use crate::people::page::{Page, Tone, count};

/// As much of a UID as tells controllers apart.
const OWNER_CHARS: usize = 8;

impl Report for Orphans {
    fn write(&self, page: &mut Page) {
        self.namespaces.iter().for_each(|namespace| namespace.write(page));
        self.unread.iter().for_each(|why| page.left_out(why));
        if self.namespaces.iter().any(|namespace| !namespace.strays.is_empty()) {
            page.gap();
            page.say("", Tone::Faint, "To drain and remove one: herdsman orphans --terminate ID");
        }
    }
}

impl Namespace {
    fn write(&self, page: &mut Page) {
        let found = if self.unsearched.is_empty() { "" } else { " found" };
        page.gap();
        let total = format!(": {}{found}", count(self.strays.len(), "stray VM"));
        let cluster = self.cluster.as_ref().map_or_default(|name| format!(", cluster {name}"));
        page.hang("", "  ", &[(Tone::Strong, &self.name), (Tone::Strong, &cluster), (Tone::Plain, &total)]);
        for unsearched in &self.unsearched {
            page.gap();
            let class =
                if self.cluster.is_some() { String::new() } else { format!(" with class {}", unsearched.class) };
            page.warn(&format!("Not searched{class}: {}", unsearched.error));
        }
        let Some(first) = self.strays.first() else { return };
        self.vacancy.iter().for_each(|vacancy| vacancy.write(page));
        if self.is_paused {
            page.gap();
            page.warn("The cluster is paused, so nothing is collected. During a move, its machines may be elsewhere.");
        }
        if let NodeState::Unknown { why } = &first.node {
            page.gap();
            page.warn(&format!("These VMs may be serving as Nodes: {why}."));
        }
        let width = self.strays.iter().map(|stray| stray.id.len()).max().unwrap_or_default();
        let columns = |id: &str, age: &str, owner: &str| format!("{id:width$}  {age:7}  {owner:OWNER_CHARS$}  ");
        page.gap();
        page.say("", Tone::Strong, &(columns("VM", "AGE", "OWNER") + "WHY IT IS KEPT"));
        for stray in &self.strays {
            let owner = match &stray.owner {
                None => "none".into(),
                Some(_) if stray.owner == self.owner => "ours".into(),
                Some(other) => other.chars().take(OWNER_CHARS).collect::<String>(),
            };
            let tone = if stray.kept == Kept::InGrace { Tone::Plain } else { Tone::Busy };
            let start = columns(&stray.id, &page.age(stray.launched_at), &owner);
            page.hang("", "  ", &[(Tone::Plain, &start), (tone, stray.kept.explanation())]);
            page.say("  ", Tone::Faint, &format!("{}; Node: {}", stray.whereabouts(), stray.node.words()));
        }
    }
}

impl Orphan {
    pub(super) fn whereabouts(&self) -> String {
        let name = if self.name.is_empty() { "unnamed" } else { &self.name };
        format!("{name}, {} in {}", self.state, self.zone)
    }
}

impl NodeState {
    pub(super) fn words(&self) -> String {
        match self {
            Self::Ready { name } => format!("{name}, Ready"),
            Self::NotReady { name } => format!("{name}, not Ready"),
            Self::Absent => "none".into(),
            Self::Unknown { .. } => "not known".into(),
        }
    }
}
