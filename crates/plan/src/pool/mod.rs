//! The planners for MachineSets and MachineDeployments.

mod view;

pub use view::{DeploymentView, PoolSettings, SetMembers, SetView};

use crate::{Plan, timeouts};

/// Plans a set. So far it only checks the template's timeouts.
pub fn plan_set(view: &SetView, _now: jiff::Timestamp) -> Plan {
    let set = view.set;
    let reason = timeouts::check(&set.spec.template.spec, &set.metadata.annotations, "spec.template.spec").err();
    Plan { reason, ..Plan::default() }
}

/// Plans a deployment. So far it only checks the template's timeouts.
pub fn plan_deployment(view: &DeploymentView, _now: jiff::Timestamp) -> Plan {
    let pool = view.deployment;
    let reason = timeouts::check(&pool.spec.template.spec, &pool.metadata.annotations, "spec.template.spec").err();
    Plan { reason, ..Plan::default() }
}
