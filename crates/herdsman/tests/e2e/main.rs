//! The real binary against a real API server, a simulated EC2 and simulated kubelets.

mod chaos;
mod crash_points;
mod crashes;
mod credentials;
mod gardener;
mod invalid;
mod leaders;
mod life;
mod peers;
mod people;
mod reasons;
mod rig;
mod upkeep;
mod upstream;
