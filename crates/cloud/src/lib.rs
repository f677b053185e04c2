//! Herdsman's cloud providers, inventory and call budgets.
//!
//! A class and its Secrets give an [`Access`], which is enough to find and end VMs, and a [`Recipe`],
//! which a launch needs as well. [`Clouds`] turns an `Access` into an [`Account`], whose calls are
//! paced, batched and classified, so that callers think of one machine at a time.

mod access;
mod aws;
mod batch;
mod budget;
mod clouds;
mod endpoints;
mod field;
mod hcloud;
mod inventory;
mod memo;
mod provider;
mod recipe;
mod redact;
mod review;
mod robot;
mod ssh;
mod user_data;

pub use access::{Access, Scope, SecretData};
pub use aws::iam_actions;
pub use budget::Turn;
pub use clouds::{BudgetLevel, CallReport, Clouds, Observer};
pub use endpoints::Endpoints;
pub use field::Invalid;
pub use hcloud::Project;
pub use inventory::Inventory;
pub use provider::{Account, Authority, Launch, Provider, Trial};
pub use recipe::Recipe;
pub use review::{ClassReview, UnknownKey};
pub use robot::Robot;
pub use ssh::{Shell, SshKey, SshTimeouts};
