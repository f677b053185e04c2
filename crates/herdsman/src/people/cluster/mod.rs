//! The clusters under Cluster API, each with its load balancer and machines.

mod balancer;
mod machine;
mod text;

use std::collections::{BTreeMap, HashMap};

use herdsman_api::caph::keys::label;
use herdsman_api::caph::{HetznerBareMetalHost, HetznerBareMetalMachine, HetznerCluster};
use herdsman_api::{Meta, Object, capi};
use herdsman_control::inspect::Hetzner;
use herdsman_plan::caph::is_paused;
use serde::Serialize;

use self::balancer::Balancer;
pub use self::machine::{Backing, host};
use super::pool::Member;
use super::wait::{Health, Wait};

/// A HetznerCluster, or the gap where machines expect one.
#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Cluster {
    #[serde(skip)]
    pub namespace: String,
    /// That of the Cluster; empty for machines that name none.
    pub name: String,
    pub hetzner_cluster: Option<String>,
    /// The worst of its own, its balancer's and its machines'.
    pub health: Health,
    pub is_ready: bool,
    pub is_paused: bool,
    pub is_deleting: bool,
    pub endpoint: Option<String>,
    pub wait: Option<Wait>,
    pub balancer: Option<Balancer>,
    /// Worst first, and the control plane before its equals.
    pub groups: Vec<Group>,
}

/// The control plane, a MachineDeployment, or the other workers.
#[derive(Debug, PartialEq, Serialize)]
pub struct Group {
    pub name: String,
    /// Worst first, and like ones together.
    pub machines: Vec<Member>,
}

type ByName<'a, T> = HashMap<(&'a str, &'a str), &'a T>;

/// Finds the objects that belong together.
pub struct Index<'a> {
    all: &'a Hetzner,
    clusters: ByName<'a, capi::Cluster>,
    machines: ByName<'a, capi::Machine>,
    metals: ByName<'a, HetznerBareMetalMachine>,
    hosts: ByName<'a, HetznerBareMetalHost>,
}

impl<'a> Index<'a> {
    pub fn of(all: &'a Hetzner) -> Self {
        fn by_name<T: Object>(objects: &[T]) -> ByName<'_, T> {
            objects.iter().map(|object| ((object.meta().namespace.as_str(), object.name()), object)).collect()
        }
        let (clusters, machines) = (by_name(&all.clusters), by_name(&all.machines));
        Self { all, clusters, machines, metals: by_name(&all.metals), hosts: by_name(&all.hosts) }
    }

    /// The machine that has claimed a host.
    pub fn user_of(&self, host: &'a HetznerBareMetalHost) -> Option<&'a HetznerBareMetalMachine> {
        self.metals.get(&(host.metadata.namespace.as_str(), host.consumer()?)).copied()
    }

    /// The cloud servers and bare-metal machines.
    pub fn backings(&self) -> impl Iterator<Item = Backing<'a>> {
        let owner =
            |meta: &'a Meta| self.machines.get(&(meta.namespace.as_str(), meta.owner(capi::Machine::KIND)?)).copied();
        let host_of = |metal: &'a HetznerBareMetalMachine| {
            let host = self.hosts.get(&(metal.metadata.namespace.as_str(), metal.host_name()?)).copied();
            host.filter(|host| host.consumer() == Some(metal.name()))
        };
        let servers = self.all.servers.iter().map(move |server| Backing::server(server, owner(server.meta())));
        servers
            .chain(self.all.metals.iter().map(move |metal| Backing::metal(metal, owner(metal.meta()), host_of(metal))))
    }

    /// Every cluster, ordered by namespace and name.
    pub fn clusters(&self) -> Vec<Cluster> {
        let mut members = BTreeMap::<_, Vec<_>>::new();
        for backing in self.backings() {
            members.entry((backing.meta.namespace.as_str(), backing.cluster())).or_default().push(backing);
        }
        let mut clusters = Vec::new();
        for site in &self.all.sites {
            let key = (site.metadata.namespace.as_str(), cluster_name(site));
            let is_paused = is_paused(&site.metadata, self.clusters.get(&key).copied());
            clusters.push(Cluster { is_paused, ..Cluster::of(site, &members.remove(&key).unwrap_or_default()) });
        }
        clusters.extend(
            members.into_iter().map(|((namespace, name), members)| Cluster::missing(namespace, name, &members)),
        );
        clusters
    }
}

/// Under a ClusterClass the Cluster and its HetznerCluster have different names.
pub fn cluster_name(site: &HetznerCluster) -> &str {
    site.metadata.owner(capi::Cluster::KIND).or(site.metadata.label(label::CLUSTER_NAME)).unwrap_or(site.name())
}

impl Cluster {
    fn of(site: &HetznerCluster, members: &[Backing]) -> Self {
        let wait = Wait::of_conditions(&site.status.conditions, &site.status.v1beta2);
        let endpoint = site.spec.control_plane_endpoint.as_ref().filter(|endpoint| !endpoint.host.is_empty());
        let (groups, balancer, is_deleting) =
            (groups(members), Balancer::of(site, members), site.metadata.is_deleting());
        let own = wait
            .as_ref()
            .map_or(if site.status.ready && !is_deleting { Health::Well } else { Health::Busy }, Wait::health);
        let parts = members.iter().map(|backing| backing.member.health).chain(balancer.as_ref().map(|it| it.health));
        Self {
            namespace: site.metadata.namespace.clone(),
            name: cluster_name(site).into(),
            hetzner_cluster: Some(site.name().into()),
            health: parts.fold(own, Health::min),
            is_ready: site.status.ready,
            is_paused: false,
            is_deleting,
            endpoint: endpoint.map(|endpoint| format!("{}:{}", endpoint.host, endpoint.port)),
            wait,
            balancer,
            groups,
        }
    }

    fn missing(namespace: &str, name: &str, members: &[Backing]) -> Self {
        let wait =
            Wait::in_words("No HetznerCluster belongs to these machines, so nothing is done for them.", true, None);
        Self {
            namespace: namespace.into(),
            name: name.into(),
            hetzner_cluster: None,
            health: Health::Problem,
            wait: Some(wait),
            ..Self::of(&HetznerCluster::default(), members)
        }
    }

    pub fn machines(&self) -> impl Iterator<Item = &Member> {
        self.groups.iter().flat_map(|group| &group.machines)
    }
}

fn groups(members: &[Backing]) -> Vec<Group> {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for backing in members {
        let is_worker = backing.label(label::CONTROL_PLANE).is_none();
        let name = if is_worker { backing.label(label::DEPLOYMENT_NAME).unwrap_or("workers") } else { "control plane" };
        by_name.entry((is_worker, name)).or_default().push(backing.member.clone());
    }
    let group = |((_, name), mut machines): ((bool, &str), Vec<Member>)| {
        machines.sort_by_key(Member::likeness);
        Group { name: name.into(), machines }
    };
    let mut groups: Vec<_> = by_name.into_iter().map(group).collect();
    groups.sort_by_key(|group| group.machines[0].health);
    groups
}
