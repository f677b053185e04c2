//! An explanation as text.

use super::report::{Explanation, Life, Stage, Step, Subject};
use crate::people::Report;
use crate::people::page::{Page, Tone, clock, count, span};
use crate::people::pool::{Member, Pool};
use crate::people::status::tree;
use crate::people::wait::Wait;

impl Report for Explanation {
    fn write(&self, page: &mut Page) {
        page.say("", Tone::Strong, &format!("{} {}", self.kind, self.name));
        if let Some(namespace) = self.namespace.as_ref().filter(|_| !matches!(self.subject, Subject::Node { .. })) {
            page.fact("Namespace", Tone::Plain, namespace);
        }
        self.subject.write_facts(page);
        self.vacancy.iter().for_each(|vacancy| vacancy.write(page));
        match &self.subject {
            Subject::Machine(life) => write_timeline(page, &life.timeline),
            Subject::Pool(pool) => write_pool(page, pool),
            Subject::Class { machines, .. } => write_machines(page, machines),
            Subject::Cluster(cluster) => cluster.write_parts(page),
            Subject::Server(server) => server.write_course(page),
            Subject::Node { .. } => write_stray_node(page, self.namespace.as_deref()),
        }
        match &self.wait {
            Some(wait) => write_wait(page, wait, matches!(self.subject, Subject::Machine(_))),
            None => self.subject.write_no_wait(page),
        }
        if let Some(lines) = &self.console {
            page.heading("End of the console output");
            if lines.is_empty() {
                page.say("  ", Tone::Faint, "The cloud has none yet. It can take a few minutes after the launch.");
            }
            lines.iter().for_each(|line| page.hang("  ", "    ", &[(Tone::Plain, line)]));
        }
    }
}

impl Subject {
    fn write_facts(&self, page: &mut Page) {
        match self {
            Self::Machine(life) => write_life(page, life),
            Self::Cluster(cluster) => cluster.facts.write_facts(page),
            Self::Server(server) => server.facts.write_facts(page),
            Self::Pool(pool) => {
                page.fact("Machines", pool.health.mark().0, &tree::readiness(pool));
                page.fact("Class", Tone::Plain, &pool.class);
            }
            Self::Class { provider, secrets, is_deleting, machines } => {
                page.fact("Provider", Tone::Plain, provider);
                page.fact("Secrets", Tone::Plain, &secrets.join(", "));
                page.fact("Used by", Tone::Plain, &count(machines.len(), "machine"));
                if *is_deleting {
                    page.fact("State", Tone::Busy, "being deleted; it stays for as long as a VM may need it");
                }
            }
            Self::Node { is_ready, vm, is_marked_unmanaged } => {
                let mark = if *is_marked_unmanaged { ", marked as not managed" } else { "" };
                page.fact("State", Tone::Plain, &format!("{}{mark}", readiness(*is_ready)));
                page.fact("VM", Tone::Plain, vm.as_deref().unwrap_or("not known"));
            }
        }
    }

    fn write_no_wait(&self, page: &mut Page) {
        let text = match self {
            Self::Machine(life) if life.member.is_ready => "The machine is ready, and waits for nothing.",
            Self::Pool(pool) if pool.is_paused && pool.rollout.is_some() => {
                "The rollout waits until spec.paused is set to false."
            }
            Self::Pool(pool) if pool.ready == pool.wanted && pool.rollout.is_none() && !pool.is_deleting => {
                "The pool is complete, and waits for nothing."
            }
            Self::Cluster(cluster) if cluster.facts.is_ready => "The cluster is ready, and waits for nothing.",
            Self::Server(server) if server.facts.member.is_ready => "It is ready, and waits for nothing.",
            Self::Machine(_) | Self::Pool(_) | Self::Cluster(_) | Self::Server(_) => {
                "No controller has reported a reason to wait."
            }
            Self::Class { .. } => "No controller has reported a problem with the class.",
            Self::Node { .. } => return,
        };
        page.gap();
        page.say("", Tone::Plain, text);
    }
}

fn readiness(is_ready: bool) -> &'static str {
    if is_ready { "Ready" } else { "not Ready" }
}

fn write_life(page: &mut Page, life: &Life) {
    let member = &life.member;
    page.fact("Phase", member.health.mark().0, &format!("{} for {}", member.phase, page.age(member.phase_since)));
    let told = member.wait.as_ref().and_then(|wait| wait.cause);
    if let Some(cause) = life.failed.filter(|&cause| told != Some(cause)) {
        page.fact("Failed", Tone::Plain, cause.summary());
    }
    for (label, name) in [("Pool", &life.deployment), ("Set", &life.set)] {
        name.iter().for_each(|name| page.fact(label, Tone::Plain, name));
    }
    page.fact("Class", Tone::Plain, &life.class);
    page.fact("VM", Tone::Plain, member.vm.as_deref().unwrap_or("none yet"));
    if let Some(node) = &member.node {
        let state = life.node_is_ready.map_or_default(|is_ready| format!(", {}", readiness(is_ready)));
        page.fact("Node", Tone::Plain, &format!("{node}{state}"));
    }
}

fn write_timeline(page: &mut Page, steps: &[Step]) {
    page.heading("Timeline (UTC)");
    let (mut previous, mut requested) = (None, None);
    for step in steps {
        let Some(at) = step.at else {
            page.say("  ", Tone::Faint, &format!("{:31}{}", "not yet", step.stage.words()));
            continue;
        };
        let gap = previous.replace(at).map(|earlier| format!("+{}", span(at.get().duration_since(earlier.get()))));
        let total = match (step.stage, requested) {
            (Stage::Ready, Some(start)) => format!(", {} after the request", span(at.get().duration_since(start))),
            _ => String::new(),
        };
        requested = requested.or((step.stage == Stage::Requested).then(|| at.get()));
        let time = format!("{}  {:>8}  ", clock(at), gap.unwrap_or_default());
        page.hang("  ", "    ", &[(Tone::Faint, &time), (Tone::Plain, step.stage.words()), (Tone::Faint, &total)]);
    }
}

impl Stage {
    fn words(self) -> &'static str {
        match self {
            Self::Requested => "requested",
            Self::Restored => "restored with its VM",
            Self::Launched => "VM launched",
            Self::Registered => "Node registered",
            Self::Ready => "ready",
            Self::Impaired => "first seen to fail a check",
            Self::Unhealthy => "turned unhealthy",
            Self::GivenUp => "given up on",
            Self::DeletionRequested => "deletion requested",
        }
    }
}

fn write_pool(page: &mut Page, pool: &Pool) {
    if pool.rollout.is_some() || pool.machines().next().is_some() {
        page.heading("Machines");
        tree::rollout(page, "  ", pool);
        tree::sets(page, "  ", pool, false);
    }
    if !pool.replacements.is_empty() {
        page.heading("Last replacements");
    }
    for replacement in pool.replacements.iter().rev() {
        let title = format!("{}  {}  ", replacement.machine, page.when(replacement.time));
        page.hang("  ", "    ", &[(Tone::Plain, &title), (Tone::Bad, replacement.cause.map_or("", |it| it.name()))]);
        page.say("    ", Tone::Faint, &replacement.description);
    }
}

fn write_machines(page: &mut Page, machines: &[Member]) {
    if !machines.is_empty() {
        page.heading("Machines");
        tree::machines(page, "  ", machines, false);
    }
}

fn write_stray_node(page: &mut Page, namespace: Option<&str>) {
    let place = namespace.map_or("any namespace".into(), |name| format!("namespace {name}"));
    page.gap();
    page.say(
        "",
        Tone::Plain,
        &format!("No Machine in {place} stands for this Node, so nothing repairs or replaces it."),
    );
    page.heading("What you can do");
    page.say(
        "  ",
        Tone::Plain,
        "If its VM has the cluster's tags, herdsman orphans says why it is kept, and can remove it.",
    );
}

/// Only a machine's deadline is kept as data; a pool's is part of its message.
fn write_wait(page: &mut Page, wait: &Wait, is_machines: bool) {
    let title = if wait.is_problem { "Problem" } else { "Waiting" };
    let cause = wait.cause.map_or_default(|cause| format!(": {}", cause.name()));
    let since = wait.since.map_or_default(|since| format!(", for {}", page.age(since)));
    page.gap();
    page.hang("", "  ", &[(wait.health().mark().0, &format!("{title}{cause}")), (Tone::Plain, &since)]);
    page.say("  ", Tone::Plain, &wait.message);
    if let Some(next_step) = wait.next_step {
        page.heading("What Herdsman does");
        page.say("  ", Tone::Plain, next_step);
    }
    if let Some(deadline) = wait.deadline {
        let verb = if deadline.get() > page.now { "is" } else { "was" };
        page.say(
            "  ",
            Tone::Plain,
            &format!("The deadline {verb} {}, at {} UTC.", page.when(deadline), clock(deadline)),
        );
    } else if is_machines && wait.is_problem && wait.next_step.is_some() {
        page.say("  ", Tone::Plain, "No deadline is set for this machine.");
    }
    if let Some(remedy) = wait.remedy {
        page.heading("What you can do");
        page.say("  ", Tone::Plain, remedy);
    }
}
