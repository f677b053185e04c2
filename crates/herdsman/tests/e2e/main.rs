//! The real binary against a real API server, a simulated EC2 and simulated kubelets.

mod autoscaler;
mod chaos;
#[path = "../common/mod.rs"]
mod common;
mod costs;
mod crash_points;
mod crashes;
mod credentials;
mod drains;
mod gardener;
mod hcloud_pools;
mod in_place;
mod invalid;
mod leaders;
mod life;
mod nodes;
mod peers;
mod people;
mod preservation;
mod reasons;
mod rig;
mod rollouts;
mod safety;
mod shorthand;
mod upkeep;
mod upstream;
mod volumes;
