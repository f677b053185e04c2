//! The Kubernetes kinds that Herdsman reads and writes.
