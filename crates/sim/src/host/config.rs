//! What a host is, and how it misbehaves.

use std::time::Duration;

use super::Disk;

/// A host's hardware and behaviour. The default is a healthy host with two empty disks.
#[derive(Clone, Debug)]
pub struct HostConfig {
    /// The disks, in the order in which the firmware tries them. Installing and wiping change them.
    pub disks: Vec<Disk>,
    /// A system that is on the first disk from the start.
    pub preinstalled: Option<Preinstalled>,
    /// Whether the disks' names are handed out in the opposite order.
    pub disk_names_reversed: bool,
    /// Whether every boot turns that order round.
    pub swaps_disk_names: bool,
    /// How long a system goes on answering after `reboot`.
    pub shutdown_time: Duration,
    /// How long a boot takes.
    pub boot_time: Duration,
    /// Keeps a boot from finishing for as long as it is set.
    pub boot_held: bool,
    /// How many of the coming boots never finish.
    pub failing_boots: u32,
    /// How many of the coming boots start from the disks though rescue is armed, and leave it armed.
    pub missed_rescues: u32,
    /// How many of the coming boots from the disks end in the rescue system instead.
    pub rescue_fallbacks: u32,
    /// Whether rescue stays armed after it has been booted.
    pub rescue_stays_armed: bool,
    /// When `reboot` succeeds and does nothing.
    pub ignores_reboot: When,
    /// When Ctrl+Alt+Del does nothing.
    pub ignores_software_reset: When,
    /// When the reset button does nothing.
    pub ignores_hardware_reset: When,
    /// What the SSH port does while a system is up.
    pub ssh: Ssh,
    /// What it does while none is.
    pub ssh_while_down: Ssh,
    /// The installed system's SSH port, if it is not the rescue system's.
    pub installed_port: Option<u16>,
    /// How installimage and `write-system` fare.
    pub installer: Installer,
    /// How long they take.
    pub install_time: Duration,
    /// How cloud-init fares.
    pub cloud_init: CloudInit,
    /// How it fares in the next boots of the installed system instead, one entry for each.
    pub next_cloud_inits: Vec<CloudInit>,
}

impl Default for HostConfig {
    fn default() -> Self {
        Self {
            disks: vec![Disk::default(), Disk::default()],
            preinstalled: None,
            disk_names_reversed: false,
            swaps_disk_names: false,
            shutdown_time: Duration::ZERO,
            boot_time: Duration::ZERO,
            boot_held: false,
            failing_boots: 0,
            missed_rescues: 0,
            rescue_fallbacks: 0,
            rescue_stays_armed: false,
            ignores_reboot: When::Never,
            ignores_software_reset: When::Never,
            ignores_hardware_reset: When::Never,
            ssh: Ssh::Answer,
            ssh_while_down: Ssh::Refuse,
            installed_port: None,
            installer: Installer::Works,
            install_time: Duration::ZERO,
            cloud_init: CloudInit::Done,
            next_cloud_inits: Vec::new(),
        }
    }
}

/// A system that someone installed earlier.
#[derive(Clone, Debug, Default)]
pub struct Preinstalled {
    /// Its name.
    pub hostname: String,
    /// The lines of root's `authorized_keys`.
    pub authorized_keys: Vec<String>,
    /// What cloud-init was given. Without any, the system is not announced to subscribers.
    pub user_data: Vec<u8>,
}

/// When a host misbehaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    /// Never.
    Never,
    /// While the rescue system runs.
    InRescue,
}

/// What an SSH port does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ssh {
    /// It serves, or if no system is up, hangs up.
    Answer,
    /// It is closed.
    Refuse,
    /// It accepts connections and hangs up.
    HangUp,
    /// It accepts connections and says nothing.
    Hang,
    /// Packets to it vanish.
    Drop,
}

/// How an installation fares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Installer {
    /// It succeeds if its input is valid.
    Works,
    /// It erases the disks and then waits until this setting changes.
    Held,
    /// It erases the disks and then fails.
    Fails,
}

/// How cloud-init fares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CloudInit {
    /// It finishes.
    Done,
    /// It finishes with warnings, and its exit code is 2.
    Degraded,
    /// It goes on until this setting changes.
    Running,
    /// It is switched off.
    Disabled,
    /// It says that it has finished, and its log mentions SIGTERM until it is cleaned.
    Interrupted,
    /// It fails, and its exit code is 1.
    Failed,
    /// It is not installed.
    Missing,
}
