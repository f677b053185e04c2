//! Herdsman's decisions, as pure functions.
