//! Simulated clouds and kubelets, and a real local control plane.

pub mod ec2;
