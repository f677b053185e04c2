//! Work on a server, over SSH.
//!
//! A [`Shell`] is one connection. Each step is a fixed bash script with a deadline, to which values are
//! only ever data. A step that changes something names the boot it is meant for and does nothing in any
//! other. Long jobs run detached, and [`Shell::probe`] reads their progress from the server.

mod acts;
mod connection;
mod disks;
mod hardware;
mod jobs;
mod key;
mod probe;
mod step;

pub use connection::{Shell, SshTimeouts};
pub use key::SshKey;
