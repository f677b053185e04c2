//! How the controller is to run.

use std::net::SocketAddr;
use std::time::Duration;

use herdsman_cloud::Endpoints;
use herdsman_plan::machine::MachineSettings;
use herdsman_plan::pool::PoolSettings;
use jiff::SignedDuration;

use crate::cluster::Source;
use crate::lease::Timing;

/// One half of the work, which the original gives a process of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// MachineDeployments and MachineSets.
    Deployments,
    /// Machines, classes, Secrets, Nodes and the cloud.
    Machines,
}

/// Everything that flags and the environment decide.
#[derive(Clone)]
pub struct Options {
    /// The one role to play, or both.
    pub only: Option<Role>,
    /// Where the objects are.
    pub namespace: String,
    /// The cluster that holds the objects.
    pub control: Source,
    /// The cluster that the machines join, if any.
    pub target: Option<Source>,
    /// Where to serve probes and metrics.
    pub listen: SocketAddr,
    /// How to elect a leader, if at all.
    pub election: Option<Timing>,
    /// Where the clouds are.
    pub endpoints: Endpoints,
    /// How to treat machines.
    pub machines: MachineSettings,
    /// How to treat sets and deployments.
    pub pools: PoolSettings,
    /// The extra groups of bootstrap tokens, separated by commas.
    pub token_groups: String,
    /// The longest wait between launches while capacity or quota has run out.
    pub exhausted_retry: SignedDuration,
    /// The longest time between two sweeps for orphans.
    pub sweep_period: SignedDuration,
    /// How far apart two sweeps must be before an orphan is collected.
    pub orphan_grace: SignedDuration,
    /// How often an API server is probed while all is well.
    pub probe_period: Duration,
    /// How long an API server must be silent before the freeze is announced. Acts stop at once.
    pub freeze_after: Duration,
}

impl Options {
    /// Whether this process plays a role.
    pub fn plays(&self, role: Role) -> bool {
        self.only.is_none_or(|only| only == role)
    }
}
