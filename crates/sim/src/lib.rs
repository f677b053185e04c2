//! Simulated clouds and kubelets, and a real local control plane.

pub mod ec2;
pub mod moto;
pub mod port;
pub mod process;
pub mod programs;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex even if it is poisoned: one test's panic must not fail the others.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
