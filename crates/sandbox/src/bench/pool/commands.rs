//! How long a person, or Prometheus, waits for an answer.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use herdsman_sim::prelude::*;

use super::{Pool, pool_name};
use crate::bench::sample::{Metric, median};
use crate::bench::trial::End;
use crate::sandbox::MANIFEST;
use crate::shell::Shell;

const REPEATS: usize = 5;
/// How much `check` reads for each machine: 10 MB at 1,000.
const BYTES_A_MACHINE: usize = 10_000;

/// The median time of some work, in seconds.
async fn time(work: impl AsyncFn() -> Result<()>) -> Result<f64> {
    let mut seconds = Vec::new();
    for _ in 0..REPEATS {
        let started = Instant::now();
        work().await?;
        seconds.push(started.elapsed().as_secs_f64());
    }
    Ok(median(&mut seconds).unwrap_or_default())
}

impl Pool<'_> {
    pub(super) async fn run_commands(&self, controller: &Controller) -> Result<End> {
        let herdsman = self.herdsman.context("only Herdsman has commands")?;
        let shell = Shell::create(&self.world, self.world.ec2.endpoint(), herdsman)?;
        let pool = format!("mcd/{}", pool_name(0));
        let copies = (self.setting.machines * BYTES_A_MACHINE).div_ceil(MANIFEST.len());
        let file = shell.write("manifests.yaml", &format!("{MANIFEST}---\n").repeat(copies))?;
        let (file, kubeconfig) = (file.to_string_lossy(), self.world.control.kubeconfig(User::Admin)?);
        let target = format!("--target-kubeconfig={}", kubeconfig.display());
        let commands = [
            (Metric::StatusSeconds, vec!["status"]),
            (Metric::ExplainSeconds, vec!["explain", &pool]),
            (Metric::OrphansSeconds, vec!["orphans"]),
            (Metric::CheckSeconds, vec!["check", "-f", &file]),
            (Metric::PreviewSeconds, vec!["preview", "mcm", &target]),
        ];
        let scrape = time(async || controller.metrics().await.map(drop)).await?;
        let mut figures = vec![(Metric::ScrapeMillis, scrape * 1000.0)];
        for (metric, arguments) in commands {
            let run = async || {
                let output = shell.herdsman().args(&arguments).output().await?;
                ensure!(output.status.success(), "{}: {}", arguments[0], String::from_utf8_lossy(&output.stderr));
                Ok(())
            };
            figures.push((metric, time(run).await?));
        }
        Ok(End::Measured(figures))
    }
}
