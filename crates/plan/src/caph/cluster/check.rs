//! The balancer's check of the API servers: which one is wanted, and how it is changed without an outage.
//!
//! A new check is first sent to the targets by the controller itself. Then it is put on trial: the old one is
//! written down, the service is changed in place, and the old one comes back if no target passes.

use herdsman_api::Time;
use herdsman_api::caph::keys::annotation;
use herdsman_api::caph::{BalancerSpec, HealthCheckSpec};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{ClusterCall, Draft, Step};
use crate::Event;
use crate::caph::conditions::{Aspect, Words};
use crate::hcloud::{
    Address, Answer, Balancer, BalancerChange, Change, Check, HttpCheck, Identity, Resource, Service, TargetHealth,
};
use crate::reason::{Cause, Reason};
use crate::standing::after;

/// Whether the balancer can tell an API server that is ready from one that only keeps its port open.
pub const CHECK: Aspect = Aspect::own("LoadBalancerHealthCheck", "ChecksReadiness");
/// On a balancer whose check is Herdsman's default: its [`Proof`].
const PROOF_LABEL: &str = "herdsman/check";
/// Go answers 400 to a request without a Host header, whatever the path.
const DOMAIN: &str = "kubernetes";

/// What experience has shown of the default check on one balancer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum Proof {
    /// No target has ever passed it.
    Untried,
    /// One has, so it stays whatever happens.
    Proven,
    /// It failed while the API was ready, so the balancer only connects.
    TcpFallback,
}

/// A change of the check. It is kept in an annotation, so that a restart or a move cannot strand a bad one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "camelCase")]
enum Record {
    Trial { wanted: Check, previous: Check, since: Time },
    Undone { wanted: Check, previous: Check, targets: Vec<String> },
}

/// What Hetzner gives a service that names no check.
pub(super) fn hetzners_own(port: u16) -> Check {
    Check { port, interval: 15, timeout: 10, retries: 3, http: None }
}

pub(super) fn tcp_default(spec: &BalancerSpec) -> Check {
    Check { port: spec.port, interval: 5, timeout: 3, retries: 2, http: None }
}

/// An API server that refuses anonymous requests answers 401, and must still get traffic.
pub(super) fn readiness_default(spec: &BalancerSpec) -> Check {
    let status_codes = ["2??", "401"].map(String::from).into();
    let http =
        HttpCheck { tls: true, domain: DOMAIN.into(), path: "/readyz".into(), status_codes, response: String::new() };
    Check { http: Some(http), ..tcp_default(spec) }
}

/// The check of a new balancer.
pub(super) fn first(spec: &BalancerSpec) -> Check {
    match &spec.health_check {
        Some(given) => overlay(given, spec.port, &hetzners_own(spec.port)),
        None if spec.enable_proxy_protocol => tcp_default(spec),
        None => readiness_default(spec),
    }
}

/// The label that a new balancer gets for its check.
pub(super) fn first_label(spec: &BalancerSpec) -> Option<(String, String)> {
    let is_default = spec.health_check.is_none() && !spec.enable_proxy_protocol;
    is_default.then(|| (PROOF_LABEL.into(), <&str>::from(Proof::Untried).into()))
}

/// The check of an API service that is added to an existing balancer.
pub(super) fn replacement(spec: &BalancerSpec, balancer: &Identity) -> Check {
    let is_vouched_for = matches!(proof(balancer), Some(Proof::Untried | Proof::Proven));
    if spec.health_check.is_some() || is_vouched_for { first(spec) } else { tcp_default(spec) }
}

/// Whether the balancer's check is Herdsman's to choose.
pub(super) fn is_default(spec: &BalancerSpec, balancer: &Identity) -> bool {
    spec.health_check.is_none() && proof(balancer).is_some()
}

fn proof(balancer: &Identity) -> Option<Proof> {
    balancer.labels.get(PROOF_LABEL)?.parse().ok()
}

/// The check that is held, with the fields that the spec sets.
fn overlay(given: &HealthCheckSpec, destination_port: u16, held: &Check) -> Check {
    let number = |given: u32, held: u32| if given == 0 { held } else { given };
    let text = |given: &str, held: &str| if given.is_empty() { held.to_owned() } else { given.to_owned() };
    let http = matches!(given.protocol.as_str(), "http" | "https").then(|| {
        let status_codes = ["2??", "3??"].map(String::from).into();
        let fresh = HttpCheck { domain: DOMAIN.into(), path: "/".into(), status_codes, ..HttpCheck::default() };
        let held = held.http.as_ref().unwrap_or(&fresh);
        let mut status_codes =
            Vec::clone(if given.status_codes.is_empty() { &held.status_codes } else { &given.status_codes });
        status_codes.sort_unstable();
        status_codes.dedup();
        HttpCheck {
            tls: given.protocol == "https",
            domain: text(&given.domain, &held.domain),
            path: text(&given.path, &held.path),
            response: text(&given.response, &held.response),
            status_codes,
        }
    });
    let interval = number(given.interval_seconds, held.interval);
    Check {
        port: if given.port == 0 { destination_port } else { given.port },
        interval,
        timeout: number(given.timeout_seconds, held.timeout.min(interval)),
        retries: number(given.retries, held.retries),
        http,
    }
}

/// After how long the balancer's verdicts are those of this check, and no longer of the one before.
pub(super) fn settling_time(check: &Check) -> SignedDuration {
    SignedDuration::from_secs(i64::from(check.interval) * (i64::from(check.retries) + 1) + i64::from(check.timeout))
}

/// Whether some target has this health for a service.
pub(super) fn is_any(health: TargetHealth, balancer: &Balancer, service: &Service) -> bool {
    balancer.targets.iter().any(|target| target.health_on(service.listen_port) == health)
}

impl Draft<'_> {
    pub(super) fn keep_check(&mut self, balancer: &Balancer, service: &Service) {
        let (site, spec) = (self.view.site, &self.view.site.spec.balancer);
        let proof = proof(&balancer.identity);
        if proof.is_some() && (spec.health_check.is_some() || service.proxy_protocol) {
            return self.set_proof(balancer, None);
        }
        let wanted = match (&spec.health_check, proof) {
            (Some(given), _) => overlay(given, spec.port, &service.check),
            (None, Some(Proof::Untried)) => return self.search_for_check(balancer, service),
            (None, Some(Proof::Proven)) => readiness_default(spec),
            (None, _) => service.check.clone(),
        };
        self.search = None;
        let record: Option<Record> =
            site.metadata.annotation(annotation::CHECK_CHANGE).and_then(|text| serde_json::from_str(text).ok());
        match record {
            Some(Record::Trial { wanted: tried, previous, since }) if tried == service.check => {
                self.judge_trial(balancer, service, previous, since.get());
            }
            Some(Record::Trial { wanted: tried, .. }) if tried == wanted => self.set_check(balancer, service, wanted),
            Some(Record::Undone { wanted: bad, previous, .. }) if bad == service.check => {
                self.set_check(balancer, service, previous);
            }
            Some(Record::Undone { wanted: bad, targets, .. }) if bad == wanted && targets == addresses(balancer) => {
                self.refuse("ChangeReverted", "no target passed the new check, so the last good one is back");
            }
            // A listing from before the change would make a trial look as if it had never begun.
            Some(_) if self.fresh_listing(Step::ApiService).is_none() => {}
            Some(_) => self.record(None),
            None if wanted == service.check => self.describe(balancer, service, proof),
            None => self.begin_change(balancer, service, wanted),
        }
    }

    fn begin_change(&mut self, balancer: &Balancer, service: &Service, wanted: Check) {
        let is_gated = self.view.site.spec.balancer.health_check.is_some() && service.check.http.is_none();
        if let Some(reason) =
            self.await_annotation(annotation::HTTP_CHECK).filter(|_| is_gated && wanted.http.is_some())
        {
            return self.hold_up(CHECK, Words::same("WaitingForAnnotation"), reason);
        }
        if !is_any(TargetHealth::Healthy, balancer, service) {
            // No traffic can be lost, and the change may be the cure.
            return self.set_check(balancer, service, wanted);
        }
        match self.try_on_targets(balancer, service, &wanted, Timestamp::UNIX_EPOCH) {
            None => {}
            Some(Err(why)) => self.refuse("ChangeRefused", &format!("no target passes the new check: {why}")),
            Some(Ok(())) => {
                let (previous, since) = (service.check.clone(), self.sheet.now.into());
                self.record(Some(Record::Trial { wanted, previous, since }));
            }
        }
    }

    /// Has the controller probe the targets. It fails only if some were reached and none passed. `None` until that is known.
    pub(super) fn try_on_targets(
        &mut self,
        balancer: &Balancer,
        service: &Service,
        check: &Check,
        not_before: Timestamp,
    ) -> Option<Result<(), String>> {
        let is_target = |address: &Address| balancer.targets.iter().any(|target| target.address == *address);
        let members = self.view.members.iter().filter(|member| member.possible.iter().any(is_target));
        // The controller sends no PROXY header, so its probes would prove nothing.
        let ips: Vec<_> = members.filter_map(|member| member.ip).filter(|_| !service.proxy_protocol).collect();
        let tried = self.view.memo.tried.as_ref().filter(|look| look.saw.0 == *check && look.at >= not_before);
        let is_stale = tried.is_none_or(|look| self.sheet.reached(after(look.at, self.view.settings.drift_period)));
        if is_stale {
            self.sheet.call(ClusterCall::Try(check.clone(), ips, service.destination_port));
        }
        let answers = &tried?.saw.1;
        let failure = answers.iter().find_map(|answer| if let Answer::Failed(why) = answer { Some(why) } else { None });
        match failure.filter(|_| !answers.iter().any(|answer| matches!(answer, Answer::Passed(_)))) {
            Some(why) => Some(Err(why.clone())),
            None => (!is_stale).then_some(Ok(())),
        }
    }

    fn judge_trial(&mut self, balancer: &Balancer, service: &Service, previous: Check, since: Timestamp) {
        let changed_at = self.sheet.attempts.ended_at(Step::ApiService).unwrap_or(self.view.standing.leading_since);
        let began = since.max(changed_at);
        let is_over = self.holdings.listed_at(Resource::Balancer) >= Some(after(began, settling_time(&service.check)));
        let [passes, is_undecided] =
            [TargetHealth::Healthy, TargetHealth::Unknown].map(|it| is_any(it, balancer, service));
        if passes && is_over {
            self.sheet.plan.events.push(Event::normal("CheckChanged", "Targets pass the load balancer's new check."));
            self.record(None);
        } else if !passes && (is_over || !is_undecided) {
            self.record(Some(Record::Undone { wanted: service.check.clone(), previous, targets: addresses(balancer) }));
        } else {
            // As if the wait had just begun: each second that a bad check stays is one without an API.
            self.follow(Resource::Balancer, Some(self.sheet.now));
            self.remark("ChangeOnTrial", "The new check is undone unless a target passes it.");
        }
    }

    pub(super) fn set_check(&mut self, balancer: &Balancer, service: &Service, check: Check) {
        let change = BalancerChange::UpdateService(Service { check, ..service.clone() });
        if let Some(reason) = self.alter(Step::ApiService, balancer, change) {
            self.hold_up(CHECK, Words::same("ChangeRefused"), reason);
        }
    }

    pub(super) fn set_proof(&mut self, balancer: &Balancer, proof: Option<Proof>) {
        let mut labels = balancer.identity.labels.clone();
        labels.remove(PROOF_LABEL);
        labels.extend(proof.map(|proof| (PROOF_LABEL.into(), <&str>::from(proof).into())));
        let relabel = Change::Relabel(Resource::Balancer, balancer.identity.id, labels);
        self.mend(CHECK, Words::same("RecordingFailed"), Step::Balancer, relabel);
    }

    fn record(&mut self, record: Option<Record>) {
        let text = record.and_then(|record| serde_json::to_string(&record).ok());
        self.sheet.object.metadata.set_annotation(annotation::CHECK_CHANGE, text.as_deref());
    }

    fn refuse(&mut self, word: &'static str, why: &str) {
        self.hold_up(CHECK, Words::same(word), Reason::new(Cause::CheckRefused, why));
    }

    /// Says that the check proves less than readiness, which holds nothing up.
    pub(super) fn remark(&mut self, word: &'static str, message: &str) {
        self.sheet.board().remark(CHECK, word, message);
    }

    fn describe(&mut self, balancer: &Balancer, service: &Service, proof: Option<Proof>) {
        const BLIND: &str = "so an API server that keeps its port open gets traffic even when it is not ready.";
        match (&service.check.http, proof) {
            (None, Some(Proof::TcpFallback)) => self.remark(
                "TcpFallback",
                &format!("The balancer's probe of /readyz failed while the API was ready. It only connects, {BLIND}"),
            ),
            (None, _) => self.remark("TcpOnly", &format!("The balancer only connects, {BLIND}")),
            (Some(http), _) if http.status_codes.iter().any(|code| code == "401") => self.peek(balancer, service),
            (Some(http), _) => self.sheet.board().pass_with(CHECK, &format!("The balancer requests {:?}.", http.path)),
        }
    }

    fn peek(&mut self, balancer: &Balancer, service: &Service) {
        let peeked_at = self.sheet.attempts.ended_at(Step::Peek);
        let is_due = peeked_at.is_none_or(|at| self.sheet.reached(after(at, self.view.settings.drift_period)));
        if let Some(ip) = balancer.ipv4.filter(|_| is_due) {
            self.sheet.call(ClusterCall::Peek(Check { port: service.listen_port, ..service.check.clone() }, ip.into()));
        }
        match self.view.memo.anonymous_status {
            Some(401) => self.remark(
                "AnswersOnly",
                "The API servers answer the balancer with 401, which shows that they run and not that they are ready. \
                 Allow anonymous requests for /readyz alone.",
            ),
            Some(_) => self.sheet.board().pass_with(CHECK, "The balancer requests /readyz."),
            None if peeked_at.is_some() || balancer.ipv4.is_none() => self.remark(
                "Unverified",
                "The balancer requests /readyz. The controller got no answer through it, and cannot tell whether that is a 401.",
            ),
            None => {}
        }
    }
}

fn addresses(balancer: &Balancer) -> Vec<String> {
    balancer.targets.iter().map(|target| target.address.to_string()).collect()
}
