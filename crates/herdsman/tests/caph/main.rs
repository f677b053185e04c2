//! `herdsman caph` against a real API server and a simulated Hetzner, with the simulator in Cluster API's part.

mod admission;
mod balancer;
mod checks;
#[path = "../common/mod.rs"]
mod common;
mod life;
mod metal;
mod ownership;
mod peers;
mod people;
mod readiness;
mod remediation;
mod rescue;
mod rig;
mod silence;
mod stand_in;
mod steps;
mod workload;
