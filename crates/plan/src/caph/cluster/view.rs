//! What the planner of a HetznerCluster sees, and what it can ask for.

use std::collections::BTreeMap;
use std::net::IpAddr;

use herdsman_api::caph::HetznerCluster;
use herdsman_api::capi;
use herdsman_api::core::Secret;
use jiff::Timestamp;

use super::{Member, Search, WorkloadSecret};
use crate::caph::{Attempts, Call, Echo, Holdings, Settings};
use crate::fence::{Clearance, Remove};
use crate::hcloud::{Answer, Change, Check, Resource};
use crate::reason::Reason;
use crate::standing::Standing;
use crate::vm::Look;

/// The snapshot for one HetznerCluster.
#[derive(Clone, Debug)]
pub struct ClusterView<'a> {
    /// The object.
    pub site: &'a HetznerCluster,
    /// Its owner, which a deletion can outlast.
    pub cluster: Option<&'a capi::Cluster>,
    /// Its Cloud project, or why there is no token.
    pub project: Result<&'a Holdings, Reason>,
    /// The Secret with its credentials.
    pub credentials: Option<&'a Secret>,
    /// Whether the Secret with the workload cluster's kubeconfig exists.
    pub has_kubeconfig: bool,
    /// Whether a Secret still names it as an owner.
    pub owns_secrets: bool,
    /// Its control-plane machines of both kinds, in the order of their names.
    pub members: Vec<Member<'a>>,
    /// How many machines of both kinds it has.
    pub machines: usize,
    /// Whether one of them has taken over a server of the cluster that is older than itself.
    pub took_over_server: bool,
    /// How many orphans will yet be collected; `None` until the servers have been swept since the last machine went.
    pub orphans: Option<usize>,
    /// What this process remembers of it.
    pub memo: &'a ClusterMemo,
    /// The controller's own situation.
    pub standing: &'a Standing,
    /// What flags decide.
    pub settings: &'a Settings,
}

/// What this process remembers of a HetznerCluster.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClusterMemo {
    /// How its calls have gone.
    pub attempts: Attempts<Step>,
    /// The last change of each step.
    pub echoes: BTreeMap<Step, Echo>,
    /// How the targets have answered a check that is wanted.
    pub tried: Option<Look<(Check, Vec<Answer>)>>,
    /// The status with which the default check last passed through the balancer.
    pub anonymous_status: Option<u16>,
    /// How far the search for a working default check has come.
    pub search: Option<Search>,
    /// What was last written to the workload cluster.
    pub synced: Vec<WorkloadSecret>,
}

/// The kinds of call about a cluster. Each backs off by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    /// Any change to the network.
    Network,
    /// Creating or claiming a placement group.
    Groups,
    /// Deleting a placement group.
    RemoveGroup,
    /// Creating, labelling or deleting the balancer.
    Balancer,
    /// Its name, type and algorithm.
    Shape,
    /// Its place in the network.
    Attach,
    /// The service for the API.
    ApiService,
    /// The other services.
    Services,
    /// Adding a target.
    AddTarget,
    /// Removing a target.
    RemoveTarget,
    /// See [`ClusterCall::Try`].
    Try,
    /// See [`ClusterCall::Peek`].
    Peek,
    /// See [`ClusterCall::AskReady`].
    AskReady,
    /// See [`ClusterCall::SyncSecrets`].
    SyncSecrets,
}

impl Step {
    /// What it changes in the cloud.
    pub fn resource(self) -> Option<Resource> {
        match self {
            Self::Network => Some(Resource::Network),
            Self::Groups | Self::RemoveGroup => Some(Resource::Group),
            Self::Try | Self::Peek | Self::AskReady | Self::SyncSecrets => None,
            _ => Some(Resource::Balancer),
        }
    }
}

/// A call about a cluster.
#[derive(Clone, Debug, PartialEq)]
pub enum ClusterCall {
    /// Changes something in the cloud, unless the time has passed until which the listing behind it counts as fresh.
    Change(Step, Box<Change>, Timestamp),
    /// Deletes something in the cloud.
    Remove(Step, Resource, Clearance<Remove>),
    /// Probes these addresses as the balancer would, given the port that they serve on.
    Try(Check, Vec<IpAddr>, u16),
    /// Sends the default check through the balancer, to learn what it is answered.
    Peek(Check, IpAddr),
    /// Asks the workload cluster for `/readyz`, with credentials.
    AskReady,
    /// Writes these Secrets to the workload cluster.
    SyncSecrets(Vec<WorkloadSecret>),
}

impl Call for ClusterCall {
    type Kind = Step;

    fn kind(&self) -> Step {
        match self {
            Self::Change(step, ..) | Self::Remove(step, ..) => *step,
            Self::Try(..) => Step::Try,
            Self::Peek(..) => Step::Peek,
            Self::AskReady => Step::AskReady,
            Self::SyncSecrets(_) => Step::SyncSecrets,
        }
    }
}
