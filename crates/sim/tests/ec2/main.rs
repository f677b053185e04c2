//! The simulated EC2, as its clients see it.

mod boto3;
mod client;
mod faults;
mod launching;
mod reading;
mod signing;
