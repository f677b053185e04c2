//! Machines and their pods go and come, and nothing of those that went may stay.

use std::time::Instant;

use anyhow::Result;
use herdsman_sim::prelude::*;

use super::drain::pod_on;
use super::{FIRST_CLASS, Pool, pool_name};
use crate::bench::meter::MIB;
use crate::bench::sample::Metric;
use crate::bench::trial::End;

const ROUNDS: usize = 10;
const PODS_A_MACHINE: usize = 3;

impl Pool<'_> {
    /// How many machines are replaced in all rounds.
    pub(super) fn churned(&self) -> usize {
        (0..ROUNDS).map(|round| self.size(round % self.pools)).sum()
    }

    /// In each round, one pool gets pods, is drained away, and comes back.
    pub(super) async fn churn(&self, controller: &Controller) -> Result<End> {
        let (started, mut resident) = (Instant::now(), Vec::new());
        for pool in (0..self.pools).cycle().take(ROUNDS) {
            let mut gone = self.world.control.cluster().list(Kind::MACHINE).await?;
            gone.retain(|machine| machine.text("/metadata/labels/name") == pool_name(pool));
            self.post_pods(gone.iter().flat_map(|machine| (0..PODS_A_MACHINE).map(|app| pod_on(machine, app)))).await?;
            for replicas in [0, self.size(pool)] {
                let spec = |number| json!({"replicas": if number == pool { replicas } else { self.size(number) }});
                let count = self.setting.machines - self.size(pool) + replicas;
                if let end @ End::TimedOut(_) = self.change(spec, count, FIRST_CLASS).await? {
                    return Ok(end);
                }
            }
            let metrics = controller.metrics().await?;
            if let Some(machine) = gone.iter().find(|machine| metrics.contains(machine.name())) {
                return Ok(End::Wrong(format!("a series has outlived the Machine {}", machine.name())));
            }
            resident.push(controller.usage()?.resident_bytes as f64 / MIB);
        }
        let growth = resident[ROUNDS - 1] - resident[ROUNDS / 2 - 1];
        Ok(End::Measured(vec![(Metric::WallSeconds, started.elapsed().as_secs_f64()), (Metric::GrowthMib, growth)]))
    }
}
