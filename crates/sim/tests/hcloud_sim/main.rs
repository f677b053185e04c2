//! The simulated Hetzner Cloud, as its clients see it.

mod access;
mod balancers;
mod client;
mod faults;
mod listing;
mod openapi;
mod python;
mod servers;
mod traffic;
