//! The Hetzner Cloud provider, against the simulated cloud.

mod budget;
mod changing;
mod classes;
#[path = "../common/mod.rs"]
mod common;
mod creating;
mod destroying;
mod errors;
mod probing;
mod reading;
mod rig;
