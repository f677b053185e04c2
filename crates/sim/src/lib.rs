//! Simulated clouds and kubelets, and a real local control plane.

pub mod calls;
pub mod capi;
pub mod cluster;
pub mod control_plane;
pub mod controller;
pub mod ec2;
pub mod faults;
pub mod hcloud;
pub mod history;
pub mod host;
pub mod kind;
pub mod kubelets;
pub mod ledger;
pub mod manifests;
pub mod mirror;
pub mod moto;
pub mod port;
pub mod prelude;
pub mod process;
pub mod programs;
pub mod proxy;
pub mod robot;
mod serve;
pub mod site;
pub mod usage;
pub mod wait;
mod watch;
pub mod webhooks;
pub mod world;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex even if it is poisoned: one test's panic must not fail the others.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
