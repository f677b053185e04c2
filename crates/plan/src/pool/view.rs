//! What the pool planners see.

use herdsman_api::core::Node;
use herdsman_api::mcm::{Machine, MachineClass, MachineDeployment, MachineSet};
use jiff::SignedDuration;

use crate::standing::Standing;

/// The controller's flags that bear on sets and deployments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PoolSettings {
    /// How many Machines beyond its allowance freeze a set.
    pub safety_up: i32,
    /// How far below that limit the count must fall for the set to thaw.
    pub safety_down: i32,
    /// Whether to keep the autoscaler away from a pool's Nodes during a rollout.
    pub annotate_during_rollout: bool,
    /// Whether there is a target cluster, and so Nodes.
    pub has_target: bool,
    /// The first delay of a set whose new machines keep failing.
    pub backoff_base: SignedDuration,
}

impl Default for PoolSettings {
    fn default() -> Self {
        Self {
            safety_up: 2,
            safety_down: 1,
            annotate_during_rollout: true,
            has_target: true,
            backoff_base: SignedDuration::from_secs(30),
        }
    }
}

/// A set and its surroundings.
pub struct SetView<'a> {
    /// The set to plan for.
    pub set: &'a MachineSet,
    /// The Machines that it controls, and every Machine without a controller.
    pub machines: Vec<&'a Machine>,
    /// Its controller or, for an ownerless set, a deployment whose selector matches it.
    pub deployment: Option<&'a MachineDeployment>,
    /// The template's class, if it exists.
    pub class: Option<&'a MachineClass>,
    /// The API server's last refusal of one of this set's writes, until one succeeds.
    pub write_error: Option<&'a str>,
    /// The controller's own situation.
    pub standing: &'a Standing,
    /// The controller's flags.
    pub settings: &'a PoolSettings,
}

/// A set as its deployment sees it.
pub struct SetMembers<'a> {
    /// The set.
    pub set: &'a MachineSet,
    /// The Machines that it controls, with their Nodes.
    pub machines: Vec<(&'a Machine, Option<&'a Node>)>,
    /// Whether the set has writes in flight or creations unconfirmed, so that up to its earlier
    /// `spec.replicas` Machines may yet appear, or the ones it chose may yet go.
    pub busy: bool,
}

/// A deployment and its surroundings.
pub struct DeploymentView<'a> {
    /// The deployment to plan for.
    pub deployment: &'a MachineDeployment,
    /// The sets that it controls, and every set without a controller.
    pub sets: Vec<SetMembers<'a>>,
    /// Whether any set in the namespace has this name.
    pub name_taken: &'a dyn Fn(&str) -> bool,
    /// The template's class, if it exists.
    pub class: Option<&'a MachineClass>,
    /// The API server's last refusal of one of this deployment's writes, until one succeeds.
    pub write_error: Option<&'a str>,
    /// The controller's own situation.
    pub standing: &'a Standing,
    /// The controller's flags.
    pub settings: &'a PoolSettings,
}
