//! Machines go and come, and nothing of those that went may stay.

use std::time::Instant;

use anyhow::Result;
use herdsman_sim::prelude::*;

use super::Pool;
use crate::bench::meter::MIB;
use crate::bench::sample::Metric;
use crate::bench::trial::End;

pub const ROUNDS: usize = 10;

impl Pool<'_> {
    pub(super) async fn churn(&self, controller: &Controller) -> Result<End> {
        let (started, mut resident) = (Instant::now(), Vec::new());
        for _ in 0..ROUNDS {
            let gone = self.world.control.cluster().list(Kind::MACHINE).await?;
            if let end @ End::TimedOut(_) = self.down().await? {
                return Ok(end);
            }
            if let end @ End::TimedOut(_) = self.up().await? {
                return Ok(end);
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
