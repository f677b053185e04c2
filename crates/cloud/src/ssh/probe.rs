//! Asks a server which system it runs and how its work stands.

use herdsman_plan::remote::{CloudInit, Jobs, Probe, Progress, SshError, SshFailure};

use super::Shell;
use super::step::{JOBS, Report, Step, one_line};

impl Shell {
    /// Reads the server's name, its boot and the progress of its jobs.
    pub async fn probe(&self) -> Result<Probe, SshError> {
        const STEP: &str = "probe";
        let report = self.run(Step::new(STEP, &[JOBS, include_str!("scripts/probe.sh")])).await?;
        let [hostname, boot_id] = ["hostname", "boot"].map(|name| one_line(report.text(name)));
        if hostname.is_empty() || boot_id.is_empty() {
            return Err(self.error(SshFailure::Other, STEP, "the answer has no hostname or boot ID"));
        }
        let is_rescue = report.get("rescue").is_some();
        Ok(Probe { hostname, boot_id, is_rescue, host_key: self.host_key.clone(), jobs: jobs(&report) })
    }

    /// Asks cloud-init how it stands.
    pub async fn cloud_init(&self) -> Result<CloudInit, SshError> {
        let report = self.run(Step::new("cloud-init status", &[include_str!("scripts/cloud-init.sh")])).await?;
        let Some(output) = report.get("status") else { return Ok(CloudInit::Missing) };
        Ok(match output.lines().find_map(|line| line.strip_prefix("status:")).unwrap_or_default().trim() {
            "running" | "not run" | "not started" | "degraded running" => CloudInit::Running,
            "disabled" => CloudInit::Disabled,
            "done" | "degraded done" if report.get("terminated").is_some() => CloudInit::Interrupted,
            "done" | "degraded done" => CloudInit::Done,
            "error" => CloudInit::Failed,
            other => CloudInit::Unknown(one_line(other)),
        })
    }
}

fn jobs(report: &Report) -> Jobs {
    let progress = |job| match report.text(job) {
        "" | "none" => Progress::NotStarted,
        "running" => Progress::Running,
        "succeeded" => Progress::Succeeded,
        other => Progress::Failed(one_line(other.trim_start_matches("failed"))),
    };
    // The file may be caught half-written.
    let output: serde_json::Value = serde_json::from_str(report.text("output")).unwrap_or_default();
    Jobs {
        pre_provision: progress("pre-provision"),
        download: progress("download"),
        install: progress("install"),
        image_command: progress("image-command"),
        image_message: one_line(output["message"].as_str().unwrap_or_default()),
    }
}
