//! What flags decide about hosts.

use jiff::SignedDuration;

use crate::remote::Program;

/// The limits and periods of work on hosts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostSettings {
    /// How often a host that is waited for is looked at.
    pub poll_period: SignedDuration,
    /// How long the old system may go on answering after a reboot.
    pub reboot_grace: SignedDuration,
    /// How long a boot may take after a reboot over SSH.
    pub ssh_reboot_timeout: SignedDuration,
    /// The same after a software reset.
    pub software_reset_timeout: SignedDuration,
    /// The same after a hardware reset.
    pub hardware_reset_timeout: SignedDuration,
    /// The same for each rung of a reboot that the annotation asks for.
    pub node_reboot_timeout: SignedDuration,
    /// How long a host that may not be logged in to is watched for a return to the rescue system.
    pub quiet_boot: SignedDuration,
    /// How long the operator's command, the installation and cloud-init may each take.
    pub install_timeout: SignedDuration,
    /// How many rescue boots a machine gets on a host, and how many machines in a row a host may fail to boot for.
    pub install_rounds: u32,
    /// Runs in the rescue system before anything is written.
    pub pre_provision: Option<Program>,
}

impl Default for HostSettings {
    fn default() -> Self {
        Self {
            poll_period: SignedDuration::from_secs(10),
            reboot_grace: SignedDuration::from_secs(15),
            ssh_reboot_timeout: SignedDuration::from_mins(8),
            software_reset_timeout: SignedDuration::from_mins(10),
            hardware_reset_timeout: SignedDuration::from_mins(10),
            node_reboot_timeout: SignedDuration::from_mins(5),
            quiet_boot: SignedDuration::from_mins(5),
            install_timeout: SignedDuration::from_mins(45),
            install_rounds: 3,
            pre_provision: None,
        }
    }
}
