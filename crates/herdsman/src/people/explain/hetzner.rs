//! Explanations of the kinds under Cluster API.

use anyhow::Context;
use herdsman_api::caph::{HetznerBareMetalHost, HetznerCluster, NewStatus, OldCondition};
use herdsman_api::{ConditionStatus, Meta, Object, Time};
use herdsman_control::inspect::Snapshot;
use herdsman_plan::caph::cluster::{CHECK, TARGET_HEALTHY, TARGETS_HEALTHY};
use herdsman_plan::caph::conditions::WAITING;
use herdsman_plan::caph::metal::Climb;
use jiff::Timestamp;
use serde::Serialize;

use super::report::{Explanation, Subject};
use super::{find, ladder, only};
use crate::people::cluster::{self, Backing, Cluster, Index, cluster_name};
use crate::people::nothing_in;
use crate::people::page::{Page, Tone};
use crate::people::pool::Member;
use crate::people::vacancy::Vacancy;
use crate::people::wait::{Health, Wait};

/// What a name can be the name of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A HetznerCluster, or its Cluster.
    Cluster,
    /// A Machine, or what it stands on.
    Machine,
    Server,
    Metal,
    Host,
    Node,
}

impl Kind {
    pub fn named(word: &str) -> Option<Self> {
        Some(match word.strip_suffix('s').unwrap_or(word) {
            "cluster" | "cl" | "hetznercluster" | "hccl" => Self::Cluster,
            "hcloudmachine" | "hcma" | "server" => Self::Server,
            "hetznerbaremetalmachine" | "hbmm" => Self::Metal,
            "hetznerbaremetalhost" | "hbmh" | "host" => Self::Host,
            _ => return None,
        })
    }
}

/// An object with its conditions.
#[derive(Debug, Serialize)]
pub struct Infrastructure<T> {
    #[serde(flatten)]
    pub facts: T,
    /// Those that do not hold come first.
    conditions: Vec<Condition>,
}

#[derive(Debug, Serialize)]
struct Condition {
    #[serde(rename = "type")]
    kind: String,
    status: ConditionStatus,
    reason: String,
    since: Time,
}

/// A cloud server, a bare-metal machine or a host.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Server {
    #[serde(flatten)]
    pub member: Member,
    cluster: Option<String>,
    /// The Machine; for a host, the HetznerBareMetalMachine.
    machine: Option<String>,
    host: Option<String>,
    server_type: Option<String>,
    location: Option<String>,
    /// Hetzner's word for a cloud server's state.
    state: Option<String>,
    addresses: Vec<String>,
    /// The latest boot of the host.
    ladder: Option<Climb>,
}

pub fn explain(
    kind: Kind,
    name: &str,
    namespace: Option<&str>,
    snapshot: &Snapshot,
    now: Timestamp,
) -> anyhow::Result<Explanation> {
    let (all, index) = (&snapshot.hetzner, Index::of(&snapshot.hetzner));
    let (kind, meta, wait, subject) = match kind {
        Kind::Cluster => {
            let what = format!("HetznerCluster {name}");
            let named = all.sites.iter().filter(|site| site.name() == name || cluster_name(site) == name);
            let site = only(named, |site| site.meta(), &what)?.with_context(|| nothing_in(namespace, &what))?;
            let is_its = |it: &Cluster| {
                it.namespace == site.metadata.namespace && it.hetzner_cluster.as_deref() == Some(site.name())
            };
            let cluster = index.clusters().into_iter().find(is_its).context(what)?;
            let wait =
                cluster.wait.clone().into_iter().chain(Wait::of_worst(cluster.machines())).min_by_key(Wait::health);
            let subject =
                Subject::Cluster(Infrastructure::of(cluster, (&site.status.conditions, &site.status.v1beta2)));
            (HetznerCluster::KIND.name, site.meta(), wait, subject)
        }
        Kind::Host => {
            let host = find(&all.hosts, name, namespace)?;
            let (server, status) = (Server::of_host(host), &host.spec.status);
            let wait = server.member.wait.clone();
            (
                HetznerBareMetalHost::KIND.name,
                host.meta(),
                wait,
                Subject::Server(Infrastructure::of(server, (&status.conditions, &status.v1beta2))),
            )
        }
        kind => {
            let what = format!("{} {name}", if kind == Kind::Node { "machine for Node" } else { "Hetzner machine" });
            let named = index.backings().filter(|backing| is_meant(backing, kind, name));
            let backing = only(named, |backing| backing.meta, &what)?.with_context(|| nothing_in(namespace, &what))?;
            let subject = Subject::Server(Infrastructure::of(Server::of(&backing), backing.conditions));
            (backing.kind, backing.meta, backing.member.wait, subject)
        }
    };
    let Meta { name, namespace, .. } = meta.clone();
    let vacancy = Vacancy::of_caph(snapshot, &namespace, now);
    Ok(Explanation { kind, name, namespace: Some(namespace), vacancy, wait, subject, console: None })
}

fn is_meant(backing: &Backing, kind: Kind, name: &str) -> bool {
    match kind {
        Kind::Node => backing.member.node.as_deref() == Some(name),
        Kind::Machine => backing.meta.name == name || backing.owner.is_some_and(|owner| owner.name() == name),
        _ => backing.meta.name == name && backing.server.is_some() == (kind == Kind::Server),
    }
}

impl<T> Infrastructure<T> {
    /// The old style has the more telling reasons, so the new one counts only where that is absent.
    fn of(facts: T, (old, new): (&[OldCondition], &NewStatus)) -> Box<Self> {
        let condition = |kind: &str, status, reason: &str, since| Condition {
            kind: kind.into(),
            status,
            reason: reason.into(),
            since,
        };
        let mut conditions: Vec<_> =
            old.iter().map(|it| condition(&it.kind, it.status, &it.reason, it.last_transition_time)).collect();
        let own = [CHECK, TARGETS_HEALTHY, TARGET_HEALTHY].map(|aspect| aspect.kind.1);
        let is_new_only = |kind: &str| {
            kind != WAITING && (old.is_empty() || own.contains(&kind)) && old.iter().all(|it| it.kind != kind)
        };
        let newer = new.conditions.iter().filter(|it| is_new_only(&it.kind));
        conditions.extend(newer.map(|it| condition(&it.kind, it.status, &it.reason, it.last_transition_time)));
        conditions.sort_by_key(|condition| condition.status == ConditionStatus::True);
        Box::new(Self { facts, conditions })
    }

    fn write_conditions(&self, page: &mut Page) {
        if !self.conditions.is_empty() {
            page.heading("Conditions");
        }
        for Condition { kind, status, reason, since } in &self.conditions {
            let tone = if *status == ConditionStatus::True { Health::Well } else { Health::Busy }.mark().0;
            let detail = format!(" for {}{}{reason}", page.age(*since), if reason.is_empty() { "" } else { ": " });
            page.hang(
                "  ",
                "    ",
                &[(Tone::Plain, &format!("{kind} is ")), (tone, &status.to_string()), (Tone::Faint, &detail)],
            );
        }
    }
}

impl Infrastructure<Cluster> {
    pub fn write_parts(&self, page: &mut Page) {
        if self.facts.balancer.is_some() || !self.facts.groups.is_empty() {
            page.heading("Parts");
            self.facts.write_tree(page, false);
        }
        self.write_conditions(page);
    }
}

impl Infrastructure<Server> {
    pub fn write_course(&self, page: &mut Page) {
        self.write_conditions(page);
        self.facts.ladder.iter().for_each(|climb| ladder::write(page, climb));
    }
}

fn given(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.into())
}

impl Server {
    fn of(backing: &Backing) -> Self {
        let server = backing.server;
        let addresses = server.iter().flat_map(|server| &server.status.addresses).map(|it| it.address.clone());
        Self {
            member: backing.member.clone(),
            cluster: given(backing.cluster()),
            machine: backing.meta.owner(herdsman_api::capi::Machine::KIND).map(Into::into),
            host: backing.host.map(|host| host.name().into()),
            server_type: server.and_then(|server| given(&server.spec.server_type)),
            location: server.and_then(|server| given(&server.status.region)),
            state: server.and_then(|server| given(&server.status.instance_state)),
            addresses: addresses.chain(backing.host.into_iter().flat_map(addresses_of)).collect(),
            ladder: backing.host.and_then(ladder::of),
        }
    }

    fn of_host(host: &HetznerBareMetalHost) -> Self {
        Self {
            member: cluster::host(host),
            cluster: given(&host.spec.status.hetzner_cluster_ref),
            machine: host.consumer().map(Into::into),
            host: None,
            server_type: None,
            location: None,
            state: None,
            addresses: addresses_of(host).collect(),
            ladder: ladder::of(host),
        }
    }

    pub fn write_facts(&self, page: &mut Page) {
        let member = &self.member;
        page.fact("Phase", member.health.mark().0, &format!("{} for {}", member.phase, page.age(member.phase_since)));
        let server = [&member.vm, &self.server_type, &self.location, &self.state].into_iter().flatten();
        let server = given(&server.map(String::as_str).collect::<Vec<_>>().join(", "));
        let facts = [
            ("Cluster", &self.cluster),
            ("Machine", &self.machine),
            ("Host", &self.host),
            ("Server", &server),
            ("Address", &given(&self.addresses.join(", "))),
            ("Node", &member.node),
        ];
        for (label, value) in facts {
            value.iter().for_each(|value| page.fact(label, Tone::Plain, value));
        }
    }
}

fn addresses_of(host: &HetznerBareMetalHost) -> impl Iterator<Item = String> {
    [&host.spec.status.ipv4, &host.spec.status.ipv6].into_iter().filter_map(|address| given(address))
}
