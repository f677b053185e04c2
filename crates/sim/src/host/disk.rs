//! A host's disks.

/// A disk. The default is an empty, healthy SSD with a WWN of its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Disk {
    /// Its world wide name.
    pub wwn: String,
    /// Its size.
    pub size_bytes: u64,
    /// Whether it spins.
    pub rotational: bool,
    /// Its own verdict on its health.
    pub smart: Smart,
    /// How fast it reads. At 0, reading fails.
    pub read_kib_per_second: u64,
    /// Its partitions.
    pub parts: Vec<Part>,
}

impl Default for Disk {
    fn default() -> Self {
        Self {
            wwn: format!("0x5002538e{:08x}", rand::random::<u32>()),
            size_bytes: 512_110_190_592,
            rotational: false,
            smart: Smart::Passed,
            read_kib_per_second: 500_000,
            parts: Vec::new(),
        }
    }
}

impl Disk {
    /// A default disk with these partitions.
    pub fn with(parts: impl IntoIterator<Item = Part>) -> Self {
        Self { parts: parts.into_iter().collect(), ..Self::default() }
    }
}

/// What `smartctl -H` finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Smart {
    /// The disk is healthy.
    Passed,
    /// It is about to fail.
    Failed,
    /// It cannot be asked.
    Unsupported,
}

/// What a partition holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    /// No signature.
    Blank,
    /// A file system with someone's files.
    Data,
    /// A Linux root. If the simulator did not install it, it boots as `other-system` and lets nobody in.
    Root,
    /// A Linux `/boot`.
    Boot,
    /// An EFI system partition.
    Efi,
    /// An LVM physical volume.
    Lvm,
    /// A member of a RAID 1.
    Raid {
        /// The array's number, as in `md0`. Members with the same number belong together.
        array: u8,
        /// Whether the array is running, which keeps its members busy.
        assembled: bool,
    },
}
