//! The controller for `infrastructure.cluster.x-k8s.io`.

pub mod webhook;
