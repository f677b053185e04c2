//! A status as text.

use super::{Namespace, Status, tree};
use crate::people::Report;
use crate::people::page::{Page, Tone, count};
use crate::people::pool::Pool;
use crate::people::wait::Health;

/// Longer names push their own counts out of line, and not everybody's.
const NAME_COLUMN: usize = 44;

impl Report for Status {
    fn write(&self, page: &mut Page) {
        self.namespaces.iter().for_each(|namespace| namespace.write(page, self.lists_all));
        self.unread.iter().for_each(|why| page.left_out(why));
    }
}

impl Namespace {
    fn write(&self, page: &mut Page, lists_all: bool) {
        self.write_totals(page);
        self.vacancy.iter().for_each(|vacancy| vacancy.write(page));
        self.cluster_vacancy.iter().filter(|it| self.vacancy.as_ref() != Some(it)).for_each(|it| it.write(page));
        let (troubled, others) =
            self.clusters.split_at(self.clusters.partition_point(|it| it.health == Health::Problem));
        troubled.iter().for_each(|cluster| cluster.write(page, lists_all));
        self.write_hosts(page, true, lists_all);
        self.write_mcm(page, lists_all);
        others.iter().for_each(|cluster| cluster.write(page, lists_all));
        self.write_hosts(page, false, lists_all);
    }

    fn write_hosts(&self, page: &mut Page, if_troubled: bool, lists_all: bool) {
        let worst = self.spare_hosts.first().map(|worst| worst.health);
        if let Some(health) = worst.filter(|health| (*health == Health::Problem) == if_troubled) {
            page.gap();
            page.hang("", "  ", &[health.mark(), (Tone::Strong, "Hosts without a machine")]);
            tree::machines(page, "  ", &self.spare_hosts, lists_all);
        }
    }

    fn write_mcm(&self, page: &mut Page, lists_all: bool) {
        for class in &self.class_problems {
            page.gap();
            page.hang("", "  ", &[class.wait.health().mark(), (Tone::Strong, &format!("machineclass/{}", class.name))]);
            page.say("  ", Tone::Plain, &class.wait.message);
        }
        let ownerless = self.ownerless_machines.first().map(|worst| worst.health);
        let (worse, better) = self.pools.split_at(self.pools.partition_point(|pool| Some(pool.health) <= ownerless));
        let width = self.pools.iter().map(|pool| title(pool).len()).filter(|&it| it <= NAME_COLUMN).max().unwrap_or(0);
        write_pools(page, worse, width, lists_all);
        if let Some(health) = ownerless {
            page.gap();
            page.hang("", "  ", &[health.mark(), (Tone::Strong, "Machines without a set")]);
            tree::machines(page, "  ", &self.ownerless_machines, lists_all);
        }
        write_pools(page, better, width, lists_all);
    }

    fn write_totals(&self, page: &mut Page) {
        let ready = self.machines().filter(|machine| machine.is_ready).count();
        let troubled = self.machines().filter(|machine| machine.health == Health::Problem).count();
        let kinds = [(self.clusters.len(), "cluster"), (self.pools.len(), "pool")]
            .into_iter()
            .filter(|(number, _)| *number > 0);
        let kinds: String = kinds.map(|(number, noun)| count(number, noun) + ", ").collect();
        let machines = count(self.machines().count(), "machine");
        let trouble = if troubled == 0 { String::new() } else { format!(", {troubled} with a problem") };
        let totals = format!(": {kinds}{ready} of {machines} ready");
        page.gap();
        page.hang("", "  ", &[(Tone::Strong, &self.name), (Tone::Plain, &totals), (Tone::Bad, &trouble)]);
    }
}

fn title(pool: &Pool) -> String {
    if pool.kind == "MachineSet" { format!("machineset/{}", pool.name) } else { pool.name.clone() }
}

/// Pools that are simply well take one line each.
fn write_pools(page: &mut Page, pools: &[Pool], width: usize, lists_all: bool) {
    let mut follows_line = false;
    for pool in pools {
        let is_line = pool.health == Health::Well && !lists_all;
        if !(is_line && std::mem::replace(&mut follows_line, is_line)) {
            page.gap();
        }
        let title = format!("{:width$}  ", title(pool));
        page.hang("", "  ", &[pool.health.mark(), (Tone::Strong, &title), (Tone::Plain, &tree::readiness(pool))]);
        if let Some(wait) = pool.own_wait() {
            page.say("  ", Tone::Plain, &wait.message);
        }
        if !is_line {
            tree::rollout(page, "  ", pool);
            tree::sets(page, "  ", pool, lists_all);
        }
    }
}
