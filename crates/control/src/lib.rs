//! Herdsman's controllers: watches, leases, and carrying plans out.
//!
//! One task owns all caches and plans synchronously from them. Requests run as tasks of their own
//! and report back to it, so nothing is locked and no wait holds up another object.

pub mod caph;
pub mod cluster;
mod engine;
mod gate;
pub mod grants;
pub mod inspect;
pub mod lease;
pub mod mcm;
mod metrics;
pub mod preview;
mod probe;
mod recorder;
mod schedule;
mod serve;
mod store;

pub use engine::Error;
