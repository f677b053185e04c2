use serde::{Deserialize, Serialize};

use crate::Meta;
use crate::meta::object;

/// A lock that leaders take turns to hold.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Lease {
    /// Standard object metadata.
    pub metadata: Meta,
    /// Who holds the lease.
    pub spec: LeaseSpec,
}
object!(Lease, "coordination.k8s.io/v1", "leases");

/// Who holds a lease. Its times come from other hosts' clocks, so they are kept as text and never computed with.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LeaseSpec {
    /// The holder; empty if the lease is free.
    pub holder_identity: String,
    /// How long others wait after the last renewal that they saw.
    pub lease_duration_seconds: u32,
    /// When the holder took the lease.
    pub acquire_time: String,
    /// When the holder last renewed it.
    pub renew_time: String,
    /// How often the holder has changed.
    pub lease_transitions: u32,
}
