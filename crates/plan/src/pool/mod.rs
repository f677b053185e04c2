//! The planners for MachineSets and MachineDeployments.
//!
//! A set keeps its count of Machines; a deployment sizes its sets. Both count from the Machines
//! themselves and never from a status, and every state between two writes is safe to resume from.

mod backoff;
mod deployment;
mod draft;
mod lineup;
mod overshoot;
mod preserve;
mod replacement;
mod report;
mod restore;
mod set;
mod template;
mod validate;
mod view;

pub use deployment::plan_deployment;
pub use lineup::{is_available, phase_since};
pub use replacement::{Replacement, replacements};
pub use report::{cause_named, cause_of, condition, problem_noted_on, without_summary};
pub use set::plan_set;
pub use template::is_same as is_same_template;
pub use validate::{check_deployment, set as check_set};
pub use view::{DeploymentView, PoolSettings, SetMembers, SetView};

/// The annotations in which the pool planners keep what must survive a restart.
pub mod note {
    /// What all of Herdsman's own annotations begin with.
    pub const PREFIX: &str = "herdsman/";
    /// On a set and its deployment: the last Machines that were replaced, and why.
    pub const REPLACEMENTS: &str = "herdsman/replacements";
    /// On a set: how often in a row its new machines have failed.
    pub const BACKOFF: &str = "herdsman/backoff";
    /// On a set: how many Machines it may have without overshooting.
    pub const ALLOWANCE: &str = "herdsman/allowance";
    /// On a set: it shares its deployment's surge, so its terminating Machines keep their slots.
    /// The value is [`RETIRING`] or [`GROWING`].
    pub const IN_ROLLOUT: &str = "herdsman/in-rollout";
    /// The part of an old set in a rollout. It creates nothing, even if its template is back, until it is resized.
    pub const RETIRING: &str = "retiring";
    /// The part of the current set in a rollout.
    pub const GROWING: &str = "growing";
    /// On a set: it was adopted, and its Machines may still be on their way.
    pub const RESTORING: &str = "herdsman/restoring";
}
