//! The life of one HetznerCluster.
//!
//! Each part is a file, and none waits for another unless it needs its ID. So a refused change of the
//! balancer holds up neither placement groups nor Secrets.

mod balancer;
mod check;
mod check_search;
mod deletion;
mod network;
mod ownership;
mod targets;
mod view;
mod workload;

pub use check::CHECK;
pub use check_search::Search;
pub use deletion::{has_used_cloud, is_finished};
use herdsman_api::caph::keys::annotation;
use herdsman_api::caph::{FailureDomain, HetznerCluster};
use jiff::{SignedDuration, Timestamp};
pub use targets::{Member, TARGET_HEALTHY, TARGETS_HEALTHY, TargetNote, note_target};
pub use view::{ClusterCall, ClusterMemo, ClusterView, Step};
pub use workload::WorkloadSecret;

use super::conditions::{Aspect, TOKEN, Words};
use super::{Action, Holdings, Plan, Sheet, admission};
use crate::fence::{self, FRESH};
use crate::hcloud::{Change, Resource};
use crate::reason::{Cause, Reason};
use crate::standing::after;

const ENDPOINT: Aspect = Aspect::named("ControlPlaneEndpointSet", "Set");
/// A project with more servers is listed less often, so that listings never take over a fifth of the rate limit.
const SERVERS_PER_PERIOD: usize = 1000;

/// Decides what to do about a HetznerCluster now, and what to remember of the search for a working check.
pub fn plan_cluster(view: &ClusterView, now: Timestamp) -> (Plan<ClusterCall>, Option<Search>) {
    let mut sheet = Sheet::new(view.site, &view.memo.attempts, now);
    let holdings = view.project.clone().and_then(Holdings::accepted);
    sheet.board().note_token(holdings.as_ref().copied());
    let nothing = Holdings::default();
    let mut draft = Draft { view, sheet, holdings: view.project.clone().unwrap_or(&nothing), search: view.memo.search };
    if !draft.yield_to_newer_claim() {
        draft.run(holdings.err());
    }
    let Draft { mut sheet, search, .. } = draft;
    // What a predecessor has said stands until the cloud has answered.
    if sheet.plan.actions.iter().any(|action| matches!(action, Action::List(it) if holdings_lack(view, *it))) {
        return (sheet.finish_quietly(), search);
    }
    let waiting = sheet.plan.reason.clone().filter(|_| !sheet.object.status.ready || view.site.metadata.is_deleting());
    sheet
        .board()
        .summarise(&[TOKEN, network::NETWORK, balancer::BALANCER, network::GROUPS, ENDPOINT], waiting.as_ref());
    (sheet.finish(), search)
}

fn holdings_lack(view: &ClusterView, resource: Resource) -> bool {
    view.project.as_ref().is_ok_and(|project| project.listed_at(resource).is_none() && project.trouble().is_none())
}

struct Draft<'a> {
    view: &'a ClusterView<'a>,
    sheet: Sheet<'a, HetznerCluster, ClusterCall>,
    holdings: &'a Holdings,
    search: Option<Search>,
}

impl Draft<'_> {
    fn run(&mut self, no_access: Option<Reason>) {
        let (site, trouble) = (self.view.site, self.holdings.trouble());
        if site.metadata.is_deleting() {
            return self.delete(no_access);
        }
        let is_listed = self.view.project.is_ok() && self.follow(Resource::Server, None);
        if let Some(reason) = no_access {
            return self.sheet.wait(reason);
        }
        self.sheet.board().note_api("HCloudRateLimitExceeded", trouble.as_ref());
        trouble.into_iter().for_each(|reason| self.sheet.wait(reason));
        // A cluster in service is looked after even if today's rules would not have let it in.
        let invalid = || admission::check_cluster(site).err().filter(|_| !has_used_cloud(site));
        if let Some(reason) = Reason::flaw_of(&site.metadata).or_else(invalid) {
            return self.sheet.wait(reason);
        }
        if !is_listed {
            return self.list_the_rest();
        }
        // Only a token that has worked gets a finalizer, so a cluster whose token never did can simply be deleted.
        self.sheet.object.metadata.set_annotation(annotation::CLOUD_USED, Some(deletion::USED));
        if self.sheet.hold() && self.sheet.object.metadata == site.metadata {
            self.live();
        }
    }

    /// Has everything else listed beside the servers, which saves a round trip.
    fn list_the_rest(&mut self) {
        let spec = &self.view.site.spec;
        let needed = [(Resource::Balancer, spec.balancer.enabled), (Resource::Network, spec.network.enabled)];
        for (resource, _) in needed.into_iter().chain([(Resource::Group, true)]).filter(|&(_, needed)| needed) {
            self.follow(resource, None);
        }
    }

    fn live(&mut self) {
        let spec = &self.view.site.spec;
        let domain = || FailureDomain { control_plane: true, ..FailureDomain::default() };
        self.sheet.object.status.failure_domains =
            spec.control_plane_regions.iter().map(|region| (region.clone(), domain())).collect();
        self.keep_groups();
        let has_network = self.keep_network();
        let has_balancer = has_network && self.keep_balancer();
        let endpoint = spec.control_plane_endpoint.as_ref().filter(|it| !it.host.is_empty() && it.port != 0);
        if endpoint.is_some() {
            self.sheet.board().pass(ENDPOINT);
        } else if !spec.balancer.enabled {
            let reason = Reason::new(Cause::AwaitingOwner, "spec.controlPlaneEndpoint has no host and port yet");
            self.sheet.board().fail(ENDPOINT, Words("ControlPlaneEndpointNotSet", "NotSet"), &reason);
            self.sheet.wait(reason);
        }
        self.sheet.object.status.ready |= has_balancer && endpoint.is_some();
        if self.sheet.object.status.ready {
            self.visit_workload();
        } else {
            self.sheet.wait(Reason::new(Cause::AwaitingCluster, ""));
        }
    }

    /// Keeps a listing current, more closely while something has been awaited since a time. Says whether there is one.
    fn follow(&mut self, resource: Resource, awaited_since: Option<Timestamp>) -> bool {
        let (listed_at, period) = (self.holdings.listed_at(resource), self.period(resource));
        let is_due = match (listed_at, awaited_since) {
            (None, _) => true,
            (Some(at), Some(since)) => self.sheet.is_poll_due(since, at, period),
            (Some(at), None) => self.sheet.reached(after(at, period)),
        };
        if is_due {
            self.list(resource);
        }
        listed_at.is_some()
    }

    fn period(&self, resource: Resource) -> SignedDuration {
        let servers = self.holdings.servers.as_ref().filter(|_| resource == Resource::Server);
        let periods = servers.map_or(1, |look| look.saw.div_ceil(SERVERS_PER_PERIOD).max(1));
        self.view.settings.drift_period.saturating_mul(i32::try_from(periods).unwrap_or(i32::MAX))
    }

    fn list(&mut self, resource: Resource) {
        if !self.sheet.plan.actions.contains(&Action::List(resource)) {
            self.sheet.plan.act(Action::List(resource));
        }
    }

    /// When the listing was sent, if it is fresh and shows what the last call of this step has done. Else it is renewed.
    fn fresh_listing(&mut self, step: Step) -> Option<Timestamp> {
        let attempts = self.sheet.attempts;
        let rests = attempts.failure(step).is_some_and(|failed| !self.sheet.reached(failed.retry_at));
        if rests || attempts.running_since(step).is_some() {
            return None;
        }
        let (resource, now) = (step.resource()?, self.sheet.now);
        let listed_at = self.holdings.listed_at(resource);
        let current = listed_at.filter(|&at| fence::is_fresh(at, now) && Some(at) >= attempts.ended_at(step));
        if current.is_none() {
            self.list(resource);
        }
        current
    }

    /// Makes a change on the strength of a fresh listing, and says what is wrong with such changes.
    fn change(&mut self, step: Step, change: Change) -> Option<Reason> {
        let due = self.view.memo.echoes.get(&step).map_or_default(|echo| echo.due(&change));
        if let Some(listed_at) = self.fresh_listing(step).filter(|_| self.sheet.reached(due)) {
            self.sheet.call(ClusterCall::Change(step, Box::new(change), after(listed_at, FRESH)));
        }
        self.sheet.trouble(step)
    }

    /// Says on an aspect that it waits, or why it cannot go on.
    fn hold_up(&mut self, aspect: Aspect, word: Words, reason: Reason) {
        self.sheet.board().fail(aspect, word, &reason);
        self.sheet.wait(reason);
    }

    /// Makes a change that an aspect depends on, and says on it if the change fails.
    fn mend(&mut self, aspect: Aspect, word: Words, step: Step, change: Change) {
        if let Some(reason) = self.change(step, change) {
            self.hold_up(aspect, word, reason);
        }
    }
}
