//! Dedicated servers: choosing and claiming a host, installing it, getting it to boot, and giving it back.

mod boot;
mod call;
mod choice;
mod cure;
mod disks;
mod host;
mod install;
mod inventory;
mod ladder;
mod machine;
mod memo;
mod names;
mod pass;
mod rescue;
mod secrets;
mod settings;
mod sight;
mod system;
mod words;

pub use call::{Answer, Ask, Door, HostCall, HostCallKind, HostMemory, RobotCall, RobotKind};
pub use call::{ShellCall, ShellKind, Sighting};
pub use cure::{CureView, plan_cure};
pub(crate) use disks::disks_to_wipe;
pub use host::{HostView, plan_host};
pub(crate) use inventory::hinted;
pub use ladder::{Goal, Ladder, Move, Rung, Sight};
pub use machine::{MetalView, plan_metal};
pub use memo::{Boot, Climb, Memo, Order, Sent};
pub use names::{PREFIX, node_name, target_addresses};
pub use secrets::secret_status;
pub use settings::HostSettings;
