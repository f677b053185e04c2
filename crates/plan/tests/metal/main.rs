//! The planners of dedicated servers, driven against a scripted host under a clock that the test turns.

mod disks;
mod ladder;
mod machines;
mod properties;
mod rig;
mod states;
