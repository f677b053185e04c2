//! Changes that are over when their step is.

use herdsman_plan::fence::{Clearance, Reset, Wipe};
use herdsman_plan::remote::{SshError, SshFailure, WipeDisks, is_wwn};

use super::Shell;
use super::step::{DISKS, JOBS, Step};
use crate::Authority;

impl Shell {
    /// Asks for a reboot. Success does not show that it happens.
    pub async fn reboot(&self, boot: &str, clearance: Clearance<Reset>, authority: &Authority) -> Result<(), SshError> {
        let step = Step::new("reboot", &[include_str!("scripts/reboot.sh")]).arguments([boot]);
        self.run(step.may_hang_up().cleared(&clearance, authority)).await.map(drop)
    }

    /// Stops the RAIDs and volumes on some disks and erases their signatures, in the rescue system.
    pub async fn wipe(
        &self,
        boot: &str,
        disks: &WipeDisks,
        clearance: Clearance<Wipe>,
        authority: &Authority,
    ) -> Result<(), SshError> {
        const STEP: &str = "wipe";
        let step = Step::new(STEP, &[DISKS, JOBS, include_str!("scripts/wipe.sh")]).arguments([boot]);
        let step = match disks {
            WipeDisks::All => step.arguments(["all"]),
            WipeDisks::Wwns(wwns) if !wwns.is_empty() && wwns.iter().all(|wwn| is_wwn(wwn)) => {
                step.arguments(wwns.iter().map(String::as_str))
            }
            WipeDisks::Wwns(_) => {
                return Err(self.error(SshFailure::BadSpec, STEP, "a WWN has 5 to 64 letters, digits and ._=:-"));
            }
        };
        self.run(step.long().cleared(&clearance, authority)).await.map(drop)
    }

    /// Makes cloud-init forget that it has run, so that it runs afresh at the next boot.
    pub async fn clean_cloud_init(&self, boot: &str, authority: &Authority) -> Result<(), SshError> {
        let step = Step::new("cloud-init clean", &[include_str!("scripts/clean-cloud-init.sh")]);
        self.run(step.arguments([boot]).under(authority)).await.map(drop)
    }

    /// Takes the installed system out of its cluster: resets kubeadm, stops the kubelet and pods, removes their data.
    pub async fn deprovision(
        &self,
        boot: &str,
        clearance: Clearance<Wipe>,
        authority: &Authority,
    ) -> Result<(), SshError> {
        let step = Step::new("deprovisioning", &[include_str!("scripts/deprovision.sh")]).arguments([boot]);
        self.run(step.long().cleared(&clearance, authority)).await.map(drop)
    }
}
