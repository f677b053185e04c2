//! What listings have shown of one Cloud project, and how its failures read on objects.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::conditions::{Board, TOKEN, Words};
use crate::fault::Fault;
use crate::hcloud::{Balancer, Group, Network, Resource};
use crate::machine::Backoff;
use crate::reason::{Cause, Reason};
use crate::vm::{Look, Vm};

/// What listings have shown of one Cloud project. All its clusters share them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Holdings {
    /// How many servers of Cluster API machines there are. The inventory has each.
    pub servers: Option<Look<usize>>,
    /// Its load balancers.
    pub balancers: Option<Look<Vec<Balancer>>>,
    /// Its networks.
    pub networks: Option<Look<Vec<Network>>>,
    /// Its placement groups.
    pub groups: Option<Look<Vec<Group>>>,
    /// How the listings of each kind have been failing.
    pub failures: BTreeMap<Resource, Backoff>,
    /// Whether a listing has long been waiting for the rate limit.
    pub throttled: bool,
    /// By cluster label, the live server with the newest claim of another controller.
    pub rivals: BTreeMap<String, Vm>,
}

impl Holdings {
    /// When the last successful listing of a kind was sent.
    pub fn listed_at(&self, resource: Resource) -> Option<Timestamp> {
        match resource {
            Resource::Server => self.servers.as_ref().map(|look| look.at),
            Resource::Balancer => self.balancers.as_ref().map(|look| look.at),
            Resource::Network => self.networks.as_ref().map(|look| look.at),
            Resource::Group => self.groups.as_ref().map(|look| look.at),
        }
    }

    /// The balancer with an ID.
    pub fn balancer(&self, id: u64) -> Option<&Balancer> {
        self.balancers.as_ref()?.saw.iter().find(|balancer| balancer.identity.id == id)
    }

    /// Why the project cannot be read, apart from its token.
    pub fn trouble(&self) -> Option<Reason> {
        let lasting = self.failures.values().find(|failed| failed.is_loud() || failed.count > 2);
        let throttled = || self.throttled.then(|| Reason::new(Cause::Throttled, ""));
        lasting.map(|failed| failed.failure.reason.clone()).or_else(throttled)
    }

    /// The project, unless it refuses the token.
    pub fn accepted(&self) -> Result<&Self, Reason> {
        let refusal = self.failures.values().find(|failed| failed.failure.fault == Some(Fault::Credentials));
        refusal.map_or(Ok(self), |failed| Err(failed.failure.reason.clone()))
    }
}

impl Board<'_> {
    /// Says how the token stands. Nothing is said until it has been tried.
    pub fn note_token(&mut self, project: Result<&Holdings, &Reason>) {
        match project {
            Ok(holdings) if holdings.servers.is_some() => self.pass(TOKEN),
            Ok(_) => {}
            Err(reason) if reason.cause == Cause::SecretUnusable => {
                self.fail(TOKEN, Words("HetznerSecretUnreachable", "SecretUnreachable"), reason);
            }
            Err(reason) => self.fail(TOKEN, Words("HCloudCredentialsInvalid", "Invalid"), reason),
        }
    }
}
