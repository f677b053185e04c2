//! What Robot and a server's own shell report, and the work that a server can be given.

mod disks;
mod install;
mod robot;
mod shell;

pub use disks::{Cpu, Disk, DiskFacts, DiskHealth, DiskState, FoundSystem, Hardware, Nic, Raid, Smart, SystemKind};
pub use disks::{WipeDisks, is_wwn};
pub use install::{BadSpec, Devices, ImageCommand, ImageSource, Install, Layout, Program};
pub use install::{LogicalVolume, Partition, Subvolume};
pub use robot::{Rescue, ResetType, RobotKey, RobotServer};
pub use shell::{CloudInit, Jobs, Probe, Progress, SshError, SshFailure, SshTarget};
