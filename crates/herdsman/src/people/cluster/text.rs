//! A cluster as text.

use super::balancer::{Balancer, TargetState};
use super::{Cluster, Group};
use crate::people::page::{Page, Tone};
use crate::people::pool::Member;
use crate::people::status::tree::{self, branches};
use crate::people::wait::Health;

enum Part<'a> {
    Balancer(&'a Balancer),
    Group(&'a Group),
}

impl Cluster {
    /// Its place in a status.
    pub fn write(&self, page: &mut Page, lists_all: bool) {
        let title =
            if self.name.is_empty() { "Machines without a cluster".into() } else { format!("cluster/{}", self.name) };
        page.gap();
        page.hang(
            "",
            "  ",
            &[self.health.mark(), (Tone::Strong, &title), (Tone::Plain, &format!("  {}", self.readiness()))],
        );
        self.wait.iter().for_each(|wait| page.say("  ", Tone::Plain, &wait.message));
        self.write_tree(page, lists_all);
    }

    pub fn write_facts(&self, page: &mut Page) {
        page.fact("Cluster", Tone::Plain, &self.name);
        page.fact("Endpoint", Tone::Plain, self.endpoint.as_deref().unwrap_or("none yet"));
        page.fact("Machines", self.health.mark().0, &self.readiness());
    }

    /// The balancer and the machines, problems first.
    pub fn write_tree(&self, page: &mut Page, lists_all: bool) {
        let balancer = self.balancer.iter().map(|balancer| (balancer.health, Part::Balancer(balancer)));
        let mut parts: Vec<_> =
            balancer.chain(self.groups.iter().map(|it| (it.machines[0].health, Part::Group(it)))).collect();
        parts.sort_by_key(|(health, _)| *health != Health::Problem);
        for (first, rest, (_, part)) in branches("  ", parts) {
            match part {
                Part::Balancer(balancer) => balancer.write(page, &first, &rest),
                Part::Group(Group { name, machines }) => {
                    page.hang(&first, &rest, &[(Tone::Plain, name), (Tone::Faint, &format!("  {}", ready(machines)))]);
                    tree::machines(page, &rest, machines, lists_all);
                }
            }
        }
    }

    fn readiness(&self) -> String {
        ready(self.machines()) + &tree::states(self.is_paused, self.is_deleting)
    }
}

fn ready<'a>(machines: impl IntoIterator<Item = &'a Member>) -> String {
    let (ready, all) =
        machines.into_iter().fold((0, 0), |(ready, all), it| (ready + usize::from(it.is_ready), all + 1));
    format!("{ready}/{all} ready")
}

impl Balancer {
    fn write(&self, page: &mut Page, first: &str, rest: &str) {
        let targets = if self.targets.is_empty() { ", no targets" } else { "" };
        page.hang(
            first,
            rest,
            &[(Tone::Plain, "load balancer"), (Tone::Faint, &format!("  {}{targets}", self.address))],
        );
        let (tone, label) = match self.check.checks_readiness {
            true => (Tone::Faint, String::new()),
            false => (Tone::Busy, format!("! {}: ", self.check.reason)),
        };
        page.hang(rest, rest, &[(tone, &label), (tone, &self.check.message)]);
        self.summary.iter().for_each(|summary| page.say(rest, Tone::Faint, summary));
        for (first, rest, target) in branches(rest, self.targets.iter().collect()) {
            let (mark, state) = match target.state {
                TargetState::Unhealthy => (self.health.min(Health::Busy).mark(), "unhealthy"),
                TargetState::NotProbedYet => (Health::Busy.mark(), "not probed yet"),
                TargetState::NotReported => ((Tone::Faint, "? "), "health not reported"),
                TargetState::Healthy => (Health::Well.mark(), "healthy"),
            };
            let name = target.machine.as_deref().unwrap_or("no machine");
            page.hang(
                &first,
                &rest,
                &[mark, (Tone::Plain, &format!("{name} ({})  ", target.address)), (mark.0, state)],
            );
        }
    }
}
