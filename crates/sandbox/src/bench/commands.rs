//! How long a person, or Prometheus, waits for an answer.

use std::time::Instant;

use anyhow::Result;
use herdsman_sim::prelude::*;

use super::sample::{Metric, median};
use super::trial::End;
use crate::shell::Shell;

const REPEATS: usize = 5;

/// The median time of some work, in seconds.
pub async fn time<T>(repeats: usize, work: impl AsyncFn() -> Result<T>) -> Result<f64> {
    let mut seconds = Vec::new();
    for _ in 0..repeats {
        let started = Instant::now();
        work().await?;
        seconds.push(started.elapsed().as_secs_f64());
    }
    Ok(median(&mut seconds).unwrap_or_default())
}

/// Times a scrape, and each of some command lines.
pub async fn measure(controller: &Controller, shell: &Shell, commands: &[(Metric, &[&str])]) -> Result<End> {
    let mut figures = vec![(Metric::ScrapeMillis, time(REPEATS, async || controller.metrics().await).await? * 1000.0)];
    for &(metric, arguments) in commands {
        figures.push((metric, time(REPEATS, async || shell.run(arguments).await).await?));
    }
    Ok(End::Measured(figures))
}
