//! The guarantees of `docs/safety.md`.

mod claims;
mod evidence;
mod finalizers;
mod freeze;
mod moves;
mod orphans;
mod outages;
mod overshoot;
mod silence;
mod stage;
