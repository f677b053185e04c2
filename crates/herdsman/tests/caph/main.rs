//! `herdsman caph` against a real API server and a simulated Hetzner, with the simulator in Cluster API's part.

#[path = "../common/mod.rs"]
mod common;
mod metal;
mod peers;
mod readiness;
#[allow(dead_code)]
mod rig;
mod stand_in;
