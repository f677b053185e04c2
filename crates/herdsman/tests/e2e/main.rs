//! The real binary against a real API server, a simulated EC2 and simulated kubelets.

mod invalid;
mod life;
mod rig;
