//! A server's hardware, and what its disks hold.

/// The hardware as the rescue system sees it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Hardware {
    /// The kernel's `MemTotal`.
    pub memory_kib: u64,
    /// The processors.
    pub cpu: Cpu,
    /// One entry per address of each interface that is up, without loopback and link-local IPv6.
    pub nics: Vec<Nic>,
    /// The block devices of type disk, in the system's order.
    pub disks: Vec<Disk>,
}

/// A server's processors. What is unknown is empty or 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cpu {
    /// Such as `x86_64`.
    pub architecture: String,
    /// The model's name.
    pub model: String,
    /// The highest clock rate.
    pub max_mhz: u32,
    /// The number of logical processors.
    pub threads: u32,
    /// The feature flags.
    pub flags: Vec<String>,
}

/// One address of a network interface.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Nic {
    /// The interface's name.
    pub name: String,
    /// Its PCI model; may be empty.
    pub model: String,
    /// Its hardware address.
    pub mac: String,
    /// The address with its prefix length.
    pub address: String,
    /// The link's speed, or 0 if it is unknown.
    pub speed_mbps: u32,
}

/// A disk. What is unknown is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Disk {
    /// Its name without `/dev/`, which holds for this boot only.
    pub device: String,
    /// Its world wide name.
    pub wwn: String,
    /// Its size.
    pub size_bytes: u64,
    /// Its maker.
    pub vendor: String,
    /// Its model.
    pub model: String,
    /// Its serial number.
    pub serial: String,
    /// Its SCSI address.
    pub hctl: String,
    /// Whether it spins.
    pub rotational: bool,
}

/// What must be known before a disk is written.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct DiskFacts {
    /// Every disk of the server. A WWN that was asked for and did not appear in time is not among them.
    pub disks: Vec<DiskState>,
    /// The software RAIDs, whether assembled or not.
    pub raids: Vec<Raid>,
}

/// A disk and what it holds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct DiskState {
    /// The disk.
    pub disk: Disk,
    /// Measured only for the disks that were asked for.
    pub health: Option<DiskHealth>,
    /// Whether it or one of its partitions is an LVM physical volume.
    pub has_lvm: bool,
    /// Its partitions that could start a system.
    pub systems: Vec<FoundSystem>,
}

/// The measurements of a disk.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DiskHealth {
    /// The disk's own verdict.
    pub smart: Smart,
    /// The speed of a sequential read with direct I/O; `None` if reading failed.
    pub read_kib_per_second: Option<u64>,
}

/// The result of the SMART overall check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Smart {
    /// The disk calls itself healthy.
    Passed,
    /// The disk expects to fail.
    Failed,
    /// No verdict could be had, as behind some RAID controllers.
    Unavailable,
}

/// A partition that looks like a part of an operating system.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FoundSystem {
    /// Its name without `/dev/`.
    pub partition: String,
    /// What it looks like.
    pub kind: SystemKind,
}

/// The parts of a system that could be booted in place of the new one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
pub enum SystemKind {
    /// It has `boot` and `etc`.
    #[strum(serialize = "Linux root")]
    Root,
    /// It has a kernel and an initial RAM disk.
    #[strum(serialize = "Linux /boot")]
    Boot,
    /// It has an `EFI` folder.
    #[strum(serialize = "EFI")]
    Efi,
}

/// A software RAID.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Raid {
    /// Such as `md0`, or its UUID if it is not assembled.
    pub name: String,
    /// The WWNs of its disks, sorted. A disk without one appears under its device name.
    pub members: Vec<String>,
}

/// The disks to erase.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum WipeDisks {
    /// Every disk that has a WWN.
    All,
    /// These, and none at all unless each is found.
    Wwns(Vec<String>),
}

/// Whether a text has the form of a world wide name.
pub fn is_wwn(text: &str) -> bool {
    (5..=64).contains(&text.len()) && text.chars().all(|c| c.is_ascii_alphanumeric() || "._=:-".contains(c))
}
