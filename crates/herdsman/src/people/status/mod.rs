//! `herdsman status`: every cluster, pool and machine at a glance.

mod text;
pub mod tree;
mod watch;

use std::collections::BTreeMap;

use clap::Args;
use herdsman_api::{Meta, Object};
use herdsman_control::inspect::Snapshot;
use jiff::Timestamp;
use serde::Serialize;

use super::cluster::{self, Cluster, Index};
use super::pool::{Family, Member, Pool};
use super::vacancy::Vacancy;
use super::wait::{Health, Wait};
use super::{Common, Format, nothing_in};

const KINDS: &str = "machines, pools, classes or clusters";

/// The flags of `herdsman status`.
#[derive(Args)]
pub struct Flags {
    /// Keep showing changes as they happen
    #[arg(long, short = 'w')]
    watch: bool,
    /// Give each machine a line, instead of grouping like ones
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    common: Common,
}

/// The namespaces in view that have machine objects.
#[derive(Debug, PartialEq, Serialize)]
pub struct Status {
    /// Those with problems first.
    namespaces: Vec<Namespace>,
    /// Why one of the two APIs is left out.
    unread: Option<String>,
    #[serde(skip)]
    lists_all: bool,
}

#[derive(Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Namespace {
    name: String,
    vacancy: Option<Vacancy>,
    class_problems: Vec<ClassProblem>,
    /// Worst first.
    pools: Vec<Pool>,
    ownerless_machines: Vec<Member>,
    /// Like `vacancy`, of `herdsman caph`.
    cluster_vacancy: Option<Vacancy>,
    /// Worst first.
    clusters: Vec<Cluster>,
    /// The bare-metal hosts that no machine uses.
    spare_hosts: Vec<Member>,
}

#[derive(Debug, PartialEq, Serialize)]
struct ClassProblem {
    name: String,
    wait: Wait,
}

impl Status {
    pub fn of(snapshot: &Snapshot, lists_all: bool, now: Timestamp) -> Self {
        fn home<'a>(all: &'a mut BTreeMap<String, Namespace>, object: &Meta) -> &'a mut Namespace {
            all.entry(object.namespace.clone()).or_default()
        }
        let (family, mut all) = (Family::of(snapshot), BTreeMap::new());
        for class in &snapshot.classes {
            let problem = Wait::of_class(class).map(|wait| ClassProblem { name: class.name().into(), wait });
            home(&mut all, class.meta()).class_problems.extend(problem);
        }
        for deployment in &snapshot.deployments {
            home(&mut all, deployment.meta()).pools.push(family.deployment(deployment));
        }
        for set in family.ownerless_sets() {
            home(&mut all, set.meta()).pools.push(family.lone_set(set));
        }
        for machine in family.ownerless_machines() {
            home(&mut all, machine.meta()).ownerless_machines.push(Member::of(machine));
        }
        for (name, namespace) in &mut all {
            namespace.pools.sort_by_key(|pool| pool.health);
            namespace.ownerless_machines.sort_by_key(Member::likeness);
            namespace.vacancy = Vacancy::in_namespace(snapshot.leases.as_deref(), name, now);
        }
        let index = Index::of(&snapshot.hetzner);
        for cluster in index.clusters() {
            all.entry(cluster.namespace.clone()).or_default().clusters.push(cluster);
        }
        for host in snapshot.hetzner.hosts.iter().filter(|host| index.user_of(host).is_none()) {
            home(&mut all, host.meta()).spare_hosts.push(cluster::host(host));
        }
        let finish = |(name, mut namespace): (String, Namespace)| {
            namespace.clusters.sort_by_key(|cluster| cluster.health);
            namespace.spare_hosts.sort_by_key(Member::likeness);
            let has_hetzner = !namespace.clusters.is_empty() || !namespace.spare_hosts.is_empty();
            let cluster_vacancy = Vacancy::of_caph(snapshot, &name, now).filter(|_| has_hetzner);
            Namespace { cluster_vacancy, name, ..namespace }
        };
        let mut namespaces: Vec<_> = all.into_iter().map(finish).collect();
        namespaces.sort_by_cached_key(|namespace| !namespace.has_problem());
        Self { namespaces, unread: snapshot.unread.clone(), lists_all }
    }
}

impl Namespace {
    fn machines(&self) -> impl Iterator<Item = &Member> {
        let pooled = self.pools.iter().flat_map(Pool::machines).chain(&self.ownerless_machines);
        pooled.chain(self.clusters.iter().flat_map(Cluster::machines))
    }

    fn has_problem(&self) -> bool {
        let healths = self.pools.iter().map(|pool| pool.health).chain(self.clusters.iter().map(|it| it.health));
        let healths = healths.chain(self.machines().chain(&self.spare_hosts).map(|machine| machine.health));
        self.vacancy.iter().chain(&self.cluster_vacancy).any(Vacancy::is_problem)
            || !self.class_problems.is_empty()
            || healths.min() == Some(Health::Problem)
    }
}

pub async fn run(flags: Flags) -> anyhow::Result<()> {
    let inspector = flags.common.connect().await?;
    if flags.watch {
        return watch::run(&inspector, &flags).await;
    }
    let status = Status::of(&inspector.snapshot().await?, flags.all, Timestamp::now());
    if status.namespaces.is_empty() && flags.common.output == Format::Text {
        anyhow::bail!(status.unread.unwrap_or_else(|| nothing_in(inspector.namespace(), KINDS)));
    }
    flags.common.show(&status)
}
