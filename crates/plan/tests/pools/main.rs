//! The planners of sets and deployments, run against a small cluster in memory.

mod deployments;
mod properties;
mod provider;
mod restores;
mod sets;
mod world;
