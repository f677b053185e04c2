//! The flags of `herdsman caph` that concern dedicated servers.

use std::path::PathBuf;

use clap::Args;
use herdsman_plan::caph::metal::HostSettings;
use herdsman_plan::remote::Program;
use jiff::SignedDuration;

use super::positive;

#[derive(Args)]
#[command(next_help_heading = "Bare-metal hosts")]
pub struct Hosts {
    /// A program that must succeed in the rescue system before a host is installed
    #[arg(long, value_name = "FILE", default_value = "", hide_default_value = true, value_parser = program)]
    pre_provision_command: PathBuf,
    /// How often a host that is waited for is looked at
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = positive)]
    host_poll_period: SignedDuration,
    /// How long the old system may go on answering after a reboot
    #[arg(long, value_name = "TIME", default_value = "15s", value_parser = positive)]
    host_reboot_grace: SignedDuration,
    /// How long a boot may take after a reboot over SSH
    #[arg(long, value_name = "TIME", default_value = "8m", value_parser = positive)]
    host_ssh_reboot_timeout: SignedDuration,
    /// How long a boot may take after a software reset
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = positive)]
    host_software_reset_timeout: SignedDuration,
    /// How long a boot may take after a hardware reset
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = positive)]
    host_hardware_reset_timeout: SignedDuration,
    /// How long each rung of a reboot by annotation may take
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = positive)]
    host_node_reboot_timeout: SignedDuration,
    /// How long a silent host with noSSHAfterInstallImage is watched for a return to the rescue system
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = positive)]
    host_quiet_boot: SignedDuration,
    /// How long the pre-provision command, the installation and cloud-init may each take
    #[arg(long, value_name = "TIME", default_value = "45m", value_parser = positive)]
    host_install_timeout: SignedDuration,
    /// How many failed installations, or machines that fail to boot, set a host aside
    #[arg(long, value_name = "COUNT", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    host_install_rounds: u32,
}

impl From<Hosts> for HostSettings {
    fn from(flags: Hosts) -> Self {
        Self {
            poll_period: flags.host_poll_period,
            reboot_grace: flags.host_reboot_grace,
            ssh_reboot_timeout: flags.host_ssh_reboot_timeout,
            software_reset_timeout: flags.host_software_reset_timeout,
            hardware_reset_timeout: flags.host_hardware_reset_timeout,
            node_reboot_timeout: flags.host_node_reboot_timeout,
            quiet_boot: flags.host_quiet_boot,
            install_timeout: flags.host_install_timeout,
            install_rounds: flags.host_install_rounds,
            pre_provision: Some(flags.pre_provision_command).filter(|path| !path.as_os_str().is_empty()).map(Program),
        }
    }
}

/// An empty path stands for none.
fn program(text: &str) -> Result<PathBuf, &'static str> {
    let (path, name) = (PathBuf::from(text), text.rsplit('/').next().unwrap_or_default());
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_well_named = name.len() >= 3
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.ends_with(is_plain)
        && name.chars().all(|c| is_plain(c) || "_.-".contains(c));
    match text {
        "" => Ok(path),
        _ if !is_well_named => Err("its name must match [a-z][a-z0-9_.-]+[a-z0-9]"),
        _ if !path.is_file() => Err("there is no such file"),
        _ => Ok(path),
    }
}
