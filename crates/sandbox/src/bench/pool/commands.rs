//! The commands for people, on pools.

use anyhow::{Context, Result};
use herdsman_sim::prelude::*;

use super::{Pool, pool_name};
use crate::bench::commands::measure;
use crate::bench::sample::Metric;
use crate::bench::trial::End;
use crate::sandbox::MANIFEST;
use crate::shell::Shell;

/// How much `check` reads for each machine: 10 MB at 1,000.
const BYTES_A_MACHINE: usize = 10_000;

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
            (Metric::StatusSeconds, &["status"][..]),
            (Metric::ExplainSeconds, &["explain", &pool]),
            (Metric::OrphansSeconds, &["orphans"]),
            (Metric::CheckSeconds, &["check", "-f", &file]),
            (Metric::PreviewSeconds, &["preview", "mcm", &target]),
        ];
        measure(controller, &shell, &commands).await
    }
}
