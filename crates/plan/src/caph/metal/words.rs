//! The conditions of hosts and bare-metal machines, as the original spells them.

use crate::caph::conditions::{Aspect, Words};

pub const KEYS: Aspect = Aspect::new("CredentialsAvailable", "SSHKeysAvailable", "Available");
pub const ROBOT: Aspect = Aspect::named("RobotCredentialsAvailable", "Available");
pub const HINTS: Aspect = Aspect::named("RootDeviceHintsValidated", "Validated");
pub const ACTION: Aspect = Aspect::named("ActionCompleted", "");
pub const PROVISIONED: Aspect = Aspect::named("ProvisionSucceeded", "Provisioned");
pub const REBOOTED: Aspect = Aspect::named("RebootSucceeded", "Succeeded");
pub const BOOT_ID: Aspect = Aspect::named("NodeBootIDRetrieved", "Retrieved");

pub const BOOTSTRAP: Aspect = Aspect::new("BootstrapReady", "", "");
pub const ASSOCIATED: Aspect = Aspect::new("HostAssociateSucceeded", "HostAssociated", "Associated");
pub const HOST_READY: Aspect = Aspect::named("HostReady", "Ready");
pub const AVAILABLE: Aspect = Aspect::named("ServerAvailable", "Available");

/// A condition of a host, and the reason with which it is False.
pub type Mark = (Aspect, Words);

pub const UNDER_WAY: Mark = (PROVISIONED, Words("StillProvisioning", "Provisioning"));
pub const NO_SERVER: Mark = (PROVISIONED, Words::same("ServerNotFound"));
pub const NO_IPV4: Mark = (PROVISIONED, Words::same("ServerHasNoIPv4"));
pub const REFUSED: Mark = (PROVISIONED, Words::same("SSHConnectionRefused"));
pub const BOOT_TIMED_OUT: Mark = (PROVISIONED, Words("RebootTimedOut", "RebootTimeoutReached"));
pub const BAD_DISK: Mark = (PROVISIONED, Words("CheckDiskFailed", "CheckingDiskFailed"));
pub const WIPE_FAILED: Mark = (PROVISIONED, Words("WipeDiskFailed", "WipingDiskFailed"));
pub const OTHER_SYSTEM: Mark = (PROVISIONED, Words::same("LinuxOnOtherDiskFound"));
pub const RESCUE_LOST: Mark = (PROVISIONED, Words::same("SSHToRescueSystemFailed"));
pub const BAD_IMAGE: Mark = (PROVISIONED, Words::same("ImageSpecInvalid"));
pub const DOWNLOAD_FAILED: Mark = (PROVISIONED, Words("ImageDownloadFailed", "DownloadingImageFailed"));
pub const NO_DISK: Mark = (PROVISIONED, Words::same("NoStorageDeviceFound"));
pub const COMMAND_FAILED: Mark = (PROVISIONED, Words::same("CustomProvisionerFailed"));
pub const INSTALL_FAILED: Mark = (PROVISIONED, Words::same("InstallationFailed"));
pub const BAD_HINTS: Mark = (HINTS, Words::same("ValidationFailed"));
pub const BAD_KEY: Mark = (KEYS, Words("SSHCredentialsInSecretInvalid", "Invalid"));
pub const NO_RESCUE_KEY: Mark = (KEYS, Words::same("RescueSSHSecretMissing"));
pub const NO_SYSTEM_KEY: Mark = (KEYS, Words::same("OSSSHSecretMissing"));
pub const NO_LOGIN: Mark = (ROBOT, Words("HetznerSecretUnreachable", "SecretUnreachable"));
pub const BAD_LOGIN: Mark = (ROBOT, Words("RobotCredentialsInvalid", "Invalid"));
pub const REBOOTING: Mark = (REBOOTED, Words("WaitingForNodeToBeRebooted", "Rebooting"));
pub const REBOOT_TIMED_OUT: Mark = (REBOOTED, Words("TimedOut", "TimeoutReached"));
pub const RESET_FAILED: Mark = (REBOOTED, Words("RebootBMServerViaAPIFailed", "RebootingBMServerViaAPIFailed"));
pub const NO_BOOT_ID: Mark = (BOOT_ID, Words::same("BootIDEmpty"));
