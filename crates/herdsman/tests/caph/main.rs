//! `herdsman caph` against a real API server and a simulated Hetzner, with the simulator in Cluster API's part.

#[allow(dead_code)]
#[path = "../common/mod.rs"]
mod common;
#[allow(dead_code)]
mod rig;
mod stand_in;
