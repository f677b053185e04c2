//! What the answers of a host amount to, for each goal of the ladder.

use super::{Boot, Sight, Sighting};
use crate::reason::{Cause, Reason};
use crate::remote::{Jobs, Probe, SshError, SshFailure};

impl From<&SshError> for Reason {
    fn from(error: &SshError) -> Self {
        let cause = match error.failure {
            SshFailure::Timeout => Cause::SshTimedOut,
            SshFailure::Refused => Cause::SshRefused,
            SshFailure::KeyRejected => Cause::SshKeyRejected,
            _ => Cause::SshFailed,
        };
        Reason::new(cause, &error.message)
    }
}

fn is_same(probe: &Probe, left: Option<&Boot>) -> bool {
    left.is_some_and(|left| left.id == probe.boot_id)
}

/// installimage gives the rescue system the final hostname, so the name alone cannot rule it out.
fn is_rescue(probe: &Probe, left: Option<&Boot>) -> bool {
    probe.is_rescue || probe.hostname == "rescue" || is_same(probe, left.filter(|left| left.is_rescue))
}

fn still_in_rescue() -> Reason {
    Reason::new(Cause::StillInRescue, "the rescue system answers")
}

fn not_rebooted() -> Reason {
    Reason::new(Cause::BootIgnored, "the system that was to be rebooted still answers")
}

impl Sighting {
    /// On the way into a fresh rescue system. `is_armed` says that Robot still has one waiting for the next boot.
    pub fn towards_rescue(&self, left: Option<&Boot>, is_armed: bool) -> Sight {
        match &self.rescue {
            Some(Ok(probe)) if !probe.is_rescue => {
                let detail = format!("{:?} answers, and not the rescue system", probe.hostname);
                Sight::Stuck(Reason::new(Cause::BootIgnored, detail))
            }
            // A rescue system that has done any work may have the disks mounted.
            Some(Ok(probe)) if is_same(probe, left) || probe.jobs != Jobs::default() => Sight::Stuck(not_rebooted()),
            Some(Ok(_)) => Sight::Arrived,
            Some(Err(error)) if error.failure == SshFailure::KeyRejected && is_armed => Sight::Stuck(error.into()),
            Some(Err(error)) => Sight::Absent(error.into()),
            None => Sight::Blind,
        }
    }

    /// On the way into the system that was just installed, in two steps.
    pub fn towards_installed(&self, left: Option<&Boot>, hostname: &str) -> Sight {
        // Step 1: is it still in rescue? Every kind of SSH failure is taken alike here, for a host that is
        // rebooting or has rebooted. That is only an assumption, which step 2 then verifies.
        match &self.rescue {
            Some(Ok(probe)) if is_rescue(probe, left) => Sight::Stuck(still_in_rescue()),
            _ => self.is_installed_system_up(left, hostname),
        }
    }

    /// Step 2: is the installed system up, under the wanted hostname?
    fn is_installed_system_up(&self, left: Option<&Boot>, hostname: &str) -> Sight {
        match (&self.system, &self.rescue) {
            (Some(Ok(probe)), _) if is_rescue(probe, left) => Sight::Absent(still_in_rescue()),
            (Some(Ok(probe)), _) if is_same(probe, left) => Sight::Absent(not_rebooted()),
            (Some(Ok(probe)), _) if probe.hostname == hostname => Sight::Arrived,
            (Some(Ok(probe)), _) => {
                let detail = format!("the hostname is {:?}, not {hostname:?}", probe.hostname);
                Sight::Wrong(Reason::new(Cause::WrongHostname, detail))
            }
            (Some(Err(error)), _) => Sight::Absent(error.into()),
            // It may not be asked. But whatever answered step 1, even by rejecting the key, is no rescue system.
            (None, Some(Ok(_) | Err(SshError { failure: SshFailure::KeyRejected, .. }))) => Sight::Arrived,
            (None, _) => Sight::Quiet,
        }
    }

    /// On the way through a reboot, before which the Node reported the boot ID `node_boot`.
    pub fn towards_reboot(&self, left: Option<&Boot>, node_boot: &str) -> Sight {
        let old_node = || Reason::new(Cause::BootIgnored, "the Node does not report a new boot ID");
        match (&self.node_boot, &self.system) {
            (Some(Ok(boot)), _) if !boot.is_empty() && boot != node_boot => Sight::Arrived,
            (_, Some(Ok(probe))) if probe.is_rescue => Sight::Stuck(still_in_rescue()),
            (_, Some(Ok(probe))) if is_same(probe, left) || probe.boot_id == node_boot => Sight::Stuck(not_rebooted()),
            (Some(Ok(_)), Some(Ok(_))) => Sight::Wrong(old_node()),
            (_, Some(Ok(_))) => Sight::Arrived,
            (_, Some(Err(error))) => Sight::Absent(error.into()),
            (Some(Ok(_)), None) => Sight::Absent(old_node()),
            (_, None) => Sight::Blind,
        }
    }
}
