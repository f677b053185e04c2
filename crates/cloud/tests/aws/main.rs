//! The AWS provider, against the simulated EC2 and against Moto.

#[path = "../common/mod.rs"]
mod common;
mod credentials;
mod errors;
mod launching;
mod moto;
mod parameters;
mod reading;
mod rig;
mod terminating;
mod validation;
