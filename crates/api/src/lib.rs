//! The Kubernetes kinds that Herdsman reads and writes. No I/O happens here.
//!
//! As in Go, an absent field reads as its zero value and a zero value is left out when written.
//! The core kinds hold only the fields in use, which keeps the caches small; writes are patches,
//! so the other fields are never lost. Secrets and Leases are replaced, so their types keep every field.

pub mod caph;
pub mod capi;
pub mod core;
pub mod crd;
pub mod duration;
pub mod keys;
pub mod label;
pub mod mcm;
mod meta;
mod scalar;
mod selector;

pub use meta::{Kind, Meta, Object, OwnerReference, StringMap};
pub use scalar::{ConditionStatus, IntOrString, Quantity, Time, go_bool};
pub use selector::{Requirement, Selector};

fn is_zero<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
