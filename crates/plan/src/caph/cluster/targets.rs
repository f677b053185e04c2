//! Which control planes the balancer forwards to, and what it makes of them.

use std::net::IpAddr;

use herdsman_api::caph::keys::annotation;
use herdsman_api::caph::{HCloudMachine, HetznerCluster};
use herdsman_api::{Meta, capi};
use jiff::SignedDuration;

use super::{Draft, Step};
use crate::caph::Holdings;
use crate::caph::conditions::{Aspect, Board, Words};
use crate::hcloud::{Address, Balancer, BalancerChange, Resource, Target, TargetHealth};
use crate::reason::{Cause, Reason};
use crate::sighting::Sighting;
use crate::standing::after;
use crate::vm::{Claim, VmState};

/// On a HetznerCluster: whether all targets pass the check.
pub const TARGETS_HEALTHY: Aspect = Aspect::own("LoadBalancerTargetsHealthy", "Healthy");
/// On a control-plane machine: whether its targets pass the check.
pub const TARGET_HEALTHY: Aspect = Aspect::own("LoadBalancerTargetHealthy", "Healthy");
/// For how long after a change the balancer is read closely until its targets pass.
const WARM_UP: SignedDuration = SignedDuration::from_mins(2);

/// A control-plane machine of either kind, as the balancer needs to know it.
#[derive(Clone, Debug)]
pub struct Member<'a> {
    /// The HCloudMachine or HetznerBareMetalMachine.
    pub meta: &'a Meta,
    /// Its Machine.
    pub machine: Option<&'a capi::Machine>,
    /// The targets that it should have, unless it is leaving.
    pub wanted: Vec<Address>,
    /// All the targets that it can have.
    pub possible: Vec<Address>,
    /// Whether the balancer reaches it over the private network.
    pub private: bool,
    /// Where the controller might reach it.
    pub ip: Option<IpAddr>,
}

impl<'a> Member<'a> {
    /// A cloud server.
    pub fn server(object: &'a HCloudMachine, machine: Option<&'a capi::Machine>, sighting: Option<&Sighting>) -> Self {
        let meta = &object.metadata;
        let id = object.vm_id().and_then(|id| id.parse().ok()).filter(|_| !meta.is_superseded());
        let own = sighting.and_then(Sighting::listed).filter(|vm| vm.claim == Some(Claim::of(meta)));
        let server =
            own.filter(|vm| vm.state == VmState::Running && object.status.ready).and_then(|vm| vm.server.as_ref());
        let private = server.and_then(|server| server.private.first()).map(|place| place.ip);
        let ip = server.and_then(|server| server.ipv4).or(private).map(IpAddr::V4);
        let possible: Vec<_> = id.map(Address::Server).into_iter().collect();
        let wanted = if ip.is_some() { possible.clone() } else { Vec::new() };
        Self { meta, machine, wanted, possible, private: private.is_some(), ip }
    }

    /// A bare-metal host with these addresses.
    pub fn host(meta: &'a Meta, machine: Option<&'a capi::Machine>, ips: &[IpAddr], site: &HetznerCluster) -> Self {
        let family = site.spec.balancer.target_address_family.as_str();
        let is_selected = |ip: &&IpAddr| family != if ip.is_ipv4() { "ipv6" } else { "ipv4" };
        let wanted = ips.iter().filter(is_selected).copied().map(Address::Ip).collect();
        let possible = ips.iter().copied().map(Address::Ip).collect();
        Self { meta, machine, wanted, possible, private: false, ip: ips.first().copied() }
    }

    /// Its Machine is deleted before its Node is drained, and the infrastructure machine only afterwards.
    fn is_leaving(&self) -> bool {
        self.meta.is_deleting() || self.machine.is_some_and(|machine| machine.metadata.is_deleting())
    }

    fn is_unwanted(&self, address: &Address) -> bool {
        self.is_leaving() || (matches!(address, Address::Ip(_)) && !self.wanted.contains(address))
    }
}

impl Target {
    /// What the balancer makes of it for the service on a port.
    pub fn health_on(&self, port: u16) -> TargetHealth {
        self.health.iter().find(|(listen_port, _)| *listen_port == port).map_or_default(|&(_, health)| health)
    }
}

impl Draft<'_> {
    pub(super) fn keep_targets(&mut self, balancer: &Balancer) {
        let view = self.view;
        let members = || view.members.iter().filter(|it| !it.meta.annotations.contains_key(annotation::PAUSED));
        let holds = |address: &Address| balancer.targets.iter().any(|it| it.address == *address && !it.selected);
        let mut leaving = members().flat_map(|it| it.possible.iter().filter(|address| it.is_unwanted(address)));
        let removal = leaving.find(|address| holds(address)).cloned().map(BalancerChange::RemoveTarget);
        let mut trouble = removal.and_then(|change| self.alter(Step::RemoveTarget, balancer, change));

        // The first target cannot wait for a healthy API server, which is reached through the balancer.
        let is_gated = !balancer.targets.is_empty()
            && view.cluster.is_some_and(|cluster| cluster.spec.control_plane_ref.kind == "KubeadmControlPlane");
        let may_join = |it: &&Member| {
            let has_passed = !is_gated || it.machine.is_some_and(|machine| machine.has("APIServerPodHealthy"));
            let is_reachable = !it.private || !balancer.private.is_empty();
            has_passed && is_reachable && !it.is_leaving()
        };
        let is_missing = |address: &&Address| balancer.targets.iter().all(|it| it.address != **address);
        let joining: Vec<_> = members()
            .filter(may_join)
            .flat_map(|it| it.wanted.iter().filter(is_missing).map(|address| (address.clone(), it.private)))
            .collect();
        // After a failure the next has its turn, so that one bad target keeps no other out.
        let failures = self.sheet.attempts.failure(Step::AddTarget).map_or(0, |failed| failed.count as usize);
        if let Some((address, private)) = joining.get(failures % joining.len().max(1)).cloned() {
            trouble = trouble.or(self.alter(Step::AddTarget, balancer, BalancerChange::AddTarget(address, private)));
        }
        self.report_targets(balancer, trouble);
    }

    fn report_targets(&mut self, balancer: &Balancer, trouble: Option<Reason>) {
        let port = self.listen_port();
        let name = |address: &Address| {
            let member = self.view.members.iter().find(|member| member.possible.contains(address));
            member.map_or_else(|| address.to_string(), |member| format!("{} ({address})", member.meta.name))
        };
        let lines: Vec<_> =
            balancer.targets.iter().map(|it| format!("{} is {}", name(&it.address), it.health_on(port))).collect();
        let has_joined = self.view.members.iter().any(Member::has_node);
        let verdict = judge(balancer.targets.iter().map(|it| it.health_on(port)), has_joined, &lines.join(", "));
        match trouble.map(|reason| (Words::same("TargetChangeFailed"), reason)).or(verdict) {
            None => self.sheet.board().pass_with(TARGETS_HEALTHY, &lines.join(", ")),
            Some((word, reason)) => {
                let changes = [Step::AddTarget, Step::ApiService].map(|step| self.sheet.attempts.done_at(step));
                let changed_at = changes.into_iter().max().flatten();
                self.follow(Resource::Balancer, changed_at.filter(|&at| self.sheet.now < after(at, WARM_UP)));
                self.hold_up(TARGETS_HEALTHY, word, reason);
            }
        }
    }
}

impl Member<'_> {
    /// Whether its Node has joined.
    pub fn has_node(&self) -> bool {
        self.machine.is_some_and(|machine| !machine.status.node_ref.name.is_empty())
    }
}

/// What to say unless there are targets and all are healthy. Before a Node has joined, failing is no news.
fn judge(health: impl Iterator<Item = TargetHealth>, has_joined: bool, detail: &str) -> Option<(Words, Reason)> {
    let health: Vec<_> = health.collect();
    let (word, cause, detail) = match health.contains(&TargetHealth::Unhealthy) {
        true if has_joined => ("Unhealthy", Cause::TargetUnhealthy, detail),
        true => ("Unhealthy", Cause::AwaitingApiServer, detail),
        false if health.is_empty() => ("NoTarget", Cause::AwaitingApiServer, "the load balancer has no target for it"),
        false if health.contains(&TargetHealth::Unknown) => ("NotProbedYet", Cause::AwaitingApiServer, detail),
        false => return None,
    };
    Some((Words::same(word), Reason::new(cause, detail)))
}

/// What the balancer has to do with one control-plane machine.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TargetNote {
    /// Whether it forwards to the machine.
    pub is_target: bool,
    /// Why it does not, or why the machine gets no traffic.
    pub reason: Option<Reason>,
}

/// Says on a control-plane machine what the balancer makes of its addresses. There is no note without a balancer.
pub fn note_target(
    board: &mut Board,
    addresses: &[Address],
    has_joined: bool,
    site: &HetznerCluster,
    holdings: &Holdings,
) -> Option<TargetNote> {
    let balancer = holdings.balancer(site.status.balancer.as_ref()?.id)?;
    let port = site.spec.control_plane_endpoint.as_ref()?.port;
    let own = || balancer.targets.iter().filter(|target| addresses.contains(&target.address));
    let lines: Vec<_> = own().map(|it| format!("{} is {}", it.address, it.health_on(port))).collect();
    let verdict = judge(own().map(|it| it.health_on(port)), has_joined, &lines.join(", "));
    match &verdict {
        None => board.pass(TARGET_HEALTHY),
        Some((word, reason)) => board.fail(TARGET_HEALTHY, *word, reason),
    }
    Some(TargetNote { is_target: !lines.is_empty(), reason: verdict.map(|(_, reason)| reason) })
}
