use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The hardware of a dedicated server.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HardwareDetails {
    /// Its memory.
    #[serde(rename = "ramGB")]
    pub ram_gb: u64,
    /// Its processors.
    pub cpu: CpuDetails,
    /// One entry for each address of each interface that is up.
    pub nics: Vec<NicDetails>,
    /// Its disks.
    pub storage: Vec<DiskDetails>,
}

/// The processors of a server.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct CpuDetails {
    /// The architecture, such as x86_64.
    pub arch: String,
    /// The model's name.
    pub model: String,
    /// The highest clock rate.
    pub clock_gigahertz: String,
    /// The number of logical processors.
    pub threads: u32,
    /// Not in use.
    pub cores: u32,
    /// The feature flags.
    pub flags: Vec<String>,
}

/// One address of a network interface.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct NicDetails {
    /// The interface's name.
    pub name: String,
    /// Its PCI model.
    pub model: String,
    /// Its hardware address.
    pub mac: String,
    /// The address, with its prefix length.
    pub ip: String,
    /// The link's speed, or 0 if it is unknown.
    pub speed_mbps: i64,
}

/// A disk.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct DiskDetails {
    /// Its world wide name, for rootDeviceHints.
    pub wwn: String,
    /// Not in use, because device names change between boots.
    pub name: String,
    /// Its size in bytes.
    pub size_bytes: u64,
    /// Its size in units of 10^9 bytes.
    #[serde(rename = "sizeGB")]
    pub size_gb: u64,
    /// Its maker.
    pub vendor: String,
    /// Its model.
    pub model: String,
    /// Its serial number.
    pub serial_number: String,
    /// Its SCSI address.
    pub hctl: String,
    /// Whether it spins.
    pub rota: bool,
}
