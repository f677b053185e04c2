//! Herdsman's decisions, as pure functions of a snapshot and the time.
//!
//! Nothing here reads a clock, draws a random number or does I/O, so a timer, an event and a
//! restart all run the same code, and tests and the model check can drive it directly.

pub mod caph;
pub mod census;
pub mod class;
pub mod fault;
pub mod fence;
pub mod hcloud;
pub mod machine;
pub mod node;
pub mod orphan;
mod plan;
pub mod pool;
pub mod reason;
pub mod record;
pub mod remote;
pub mod sighting;
pub mod standing;
pub mod timeouts;
pub mod token;
pub mod vm;

pub use plan::{AnyObject, Event, Plan, Write};
