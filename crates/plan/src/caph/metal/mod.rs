//! Dedicated servers: choosing and claiming a host, installing it, getting it to boot, and giving it back.

mod names;

pub use names::{PREFIX, node_name, target_addresses};
