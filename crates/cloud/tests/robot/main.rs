//! The Robot client and the work over SSH, against the simulator and a real OpenSSH.

mod account;
mod disks;
mod downloads;
mod hosts;
mod installing;
mod openssh;
mod rig;
