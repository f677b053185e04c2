//! Restores, in which deployments, sets and Machines come back ownerless and in any order.

use herdsman_api::keys::annotation;
use herdsman_api::mcm::{Machine, MachineDeployment, MachineSet};
use jiff::{SignedDuration, Timestamp};

use super::draft::count;
use super::{note, template};
use crate::record::is_restored;
use crate::standing::{Standing, after};

/// How long after a restored set its deployment and the other sets may come.
const SIBLINGS: SignedDuration = SignedDuration::from_secs(30);
/// How long after a restored set its Machines may come, unless the deployment is paused.
const MACHINES: SignedDuration = SignedDuration::from_mins(10);
/// How long a restored Machine outranks the ones that were made while it was away.
const SENIORITY: SignedDuration = SignedDuration::from_hours(1);

/// Whether more of a restore is expected for a set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Restore {
    Over,
    Until(Timestamp),
    UntilResumed,
}

impl Restore {
    pub fn of<'a>(
        set: &MachineSet,
        live: impl Iterator<Item = &'a Machine>,
        deployment: Option<&MachineDeployment>,
        standing: &Standing,
        now: Timestamp,
    ) -> Self {
        let meta = &set.metadata;
        let lost_owner =
            meta.controller().is_none() && (deployment.is_some() || meta.annotation(annotation::REVISION).is_some());
        if !lost_owner && meta.annotation(note::RESTORING).is_none() {
            return Self::Over;
        }
        let paused = deployment.is_some_and(|deployment| deployment.spec.paused);
        // Only a set that creates Machines meanwhile can have any that did not come with the restore.
        let creates = !paused && deployment.is_some_and(|d| template::is_same(&d.spec.template, &set.spec.template));
        let incomplete = live.filter(|machine| !creates || is_restored(machine)).count() < count(set.spec.replicas);
        if incomplete && paused {
            return Self::UntilResumed;
        }
        let patience = if incomplete && deployment.is_some() { MACHINES } else { SIBLINGS };
        let end = standing.deadline(meta.created(), patience);
        if now < end { Self::Until(end) } else { Self::Over }
    }
}

pub(super) fn is_just_restored(machine: &Machine, now: Timestamp) -> bool {
    now < after(machine.metadata.created(), SENIORITY) && is_restored(machine)
}
