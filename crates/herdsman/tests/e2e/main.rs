//! The real binary against a real API server, a simulated EC2 and simulated kubelets.

mod gardener;
mod invalid;
mod life;
mod peers;
mod people;
mod reasons;
mod rig;
