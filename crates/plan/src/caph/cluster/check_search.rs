//! Finding out whether the default check can work on a balancer where no target has ever passed it.
//!
//! Failing targets can mean an API server that is still starting, or a probe that can never pass. So the balancer
//! takes turns between the default and TCP. TCP is kept only when the API is ready with credentials while the
//! default fails. A restart merely repeats the experiment.

use jiff::Timestamp;

use super::check::{Proof, is_any, readiness_default, settling_time, tcp_default};
use super::{ClusterCall, Draft, Step};
use crate::hcloud::{Balancer, Resource, Service, TargetHealth};
use crate::standing::after;

/// After this many turns, the balancer is no longer read closely.
const EAGER_TURNS: i32 = 20;

/// How far the search has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Search {
    began: Timestamp,
    /// Whether it is the default's turn, and since when.
    turn: (bool, Timestamp),
    /// Whether a verdict in this turn is known not to be left over from the one before.
    is_verdict_fresh: bool,
    evidence: Evidence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Evidence {
    None,
    /// The API was ready under TCP, and the default gets one more chance.
    ApiReady,
    /// The default has failed that chance.
    DefaultFailed,
}

impl Draft<'_> {
    pub(super) fn search_for_check(&mut self, balancer: &Balancer, service: &Service) {
        let (now, patience) = (self.sheet.now, self.view.settings.check_patience);
        let is_default = service.check.http.is_some();
        let passes = is_any(TargetHealth::Healthy, balancer, service);
        let first = Search { began: now, turn: (is_default, now), is_verdict_fresh: false, evidence: Evidence::None };
        let mut search = self.search.unwrap_or(first);
        if search.turn.0 != is_default {
            (search.turn, search.is_verdict_fresh) = ((is_default, now), false);
        }
        if balancer.targets.is_empty() {
            search = first;
        }
        search.is_verdict_fresh |= !passes;
        if is_default {
            self.remark("Untried", "No API server has passed the balancer's probe of /readyz yet.");
            self.give_default_its_turn(balancer, service, &mut search);
        } else {
            self.remark(
                "TryingTcp",
                "No API server has passed the probe of /readyz yet, so the balancer only connects for a while.",
            );
            self.give_tcp_its_turn(balancer, service, &mut search);
        }
        if !balancer.targets.is_empty() && now < after(search.began, patience * EAGER_TURNS) {
            let since = if search.evidence == Evidence::ApiReady { now } else { search.turn.1 };
            self.follow(Resource::Balancer, Some(since));
        }
        self.search = Some(search);
    }

    fn give_default_its_turn(&mut self, balancer: &Balancer, service: &Service, search: &mut Search) {
        let listed_at = self.holdings.listed_at(Resource::Balancer);
        let has_lasted = |time| listed_at >= Some(after(search.turn.1, time));
        let is_settled = has_lasted(settling_time(&service.check));
        if is_any(TargetHealth::Healthy, balancer, service) {
            if search.is_verdict_fresh || is_settled {
                self.set_proof(balancer, Some(Proof::Proven));
            }
            return;
        }
        let has_failed = is_settled || !is_any(TargetHealth::Unknown, balancer, service);
        if search.evidence == Evidence::ApiReady && has_failed {
            search.evidence = Evidence::DefaultFailed;
        }
        let is_overdue = !balancer.targets.is_empty() && has_lasted(self.view.settings.check_patience);
        if is_overdue || search.evidence == Evidence::DefaultFailed {
            self.set_check(balancer, service, tcp_default(&self.view.site.spec.balancer));
        }
    }

    fn give_tcp_its_turn(&mut self, balancer: &Balancer, service: &Service, search: &mut Search) {
        let (attempts, default) = (self.sheet.attempts, readiness_default(&self.view.site.spec.balancer));
        let is_ready =
            attempts.failure(Step::AskReady).is_none() && attempts.done_at(Step::AskReady) > Some(search.turn.1);
        if !is_ready {
            if self.view.has_kubeconfig {
                self.sheet.call(ClusterCall::AskReady);
            }
            if self.sheet.reached(after(search.turn.1, self.view.settings.check_patience * 2)) {
                search.evidence = Evidence::None;
                self.set_check(balancer, service, default);
            }
            return;
        }
        // Only a probe from after the API's answer shows that the default fails all the same.
        let answered_at = attempts.done_at(Step::AskReady).unwrap_or(search.turn.1);
        if search.evidence == Evidence::None {
            match self.try_on_targets(balancer, service, &default, answered_at) {
                None => return,
                Some(Ok(())) => search.evidence = Evidence::ApiReady,
                Some(Err(_)) => search.evidence = Evidence::DefaultFailed,
            }
        }
        match search.evidence {
            Evidence::DefaultFailed => self.set_proof(balancer, Some(Proof::TcpFallback)),
            _ => self.set_check(balancer, service, default),
        }
    }
}
