//! A machine controller for Kubernetes.
