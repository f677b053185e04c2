//! The caches, and the ways through them.

use herdsman_api::caph::keys::{annotation, label};
use herdsman_api::caph::{
    HCloudMachine, HCloudMachineTemplate, HCloudRemediation, HetznerBareMetalHost, HetznerBareMetalMachine,
    HetznerBareMetalRemediation, HetznerCluster,
};
use herdsman_api::core::{Namespace, Secret};
use herdsman_api::{Meta, Object, OwnerReference, capi};
use herdsman_plan::caph::{Lineage, is_paused};

use crate::store::Store;

pub struct World {
    /// What objects must bear to be this controller's; empty for anything.
    watch_filter: String,
    pub namespaces: Store<Namespace>,
    pub secrets: Store<Secret>,
    pub clusters: Store<capi::Cluster>,
    pub machines: Store<capi::Machine>,
    pub sites: Store<HetznerCluster>,
    pub servers: Store<HCloudMachine>,
    pub templates: Store<HCloudMachineTemplate>,
    pub cures: Store<HCloudRemediation>,
    pub hosts: Store<HetznerBareMetalHost>,
    pub metals: Store<HetznerBareMetalMachine>,
    pub host_cures: Store<HetznerBareMetalRemediation>,
}

/// Positions of indexes. A kind that has the same index has it in the same place.
pub const BY_CLUSTER: usize = 0;
/// Sites and templates by their Cluster, remediations by their Machine.
pub const BY_OWNER: usize = 0;
/// Every site, host and bare-metal machine, under the empty value.
pub const BY_NAMESPACE: usize = 1;
/// Hosts by the machine that has claimed them.
pub const BY_CONSUMER: usize = 2;
const BY_BOOTSTRAP: usize = 0;
/// The Secrets that some site owns, under the empty value.
const OWNED_BY_A_SITE: usize = 0;

fn cluster_name<T: Object>(object: &T) -> Option<&str> {
    object.meta().label(label::CLUSTER_NAME)
}

fn owner<T: Object, O: Object>(object: &T) -> Option<&str> {
    object.meta().owner(O::KIND)
}

impl World {
    pub fn new(watch_filter: &str) -> Self {
        Self {
            watch_filter: watch_filter.into(),
            namespaces: Store::by_name(&[]),
            secrets: Store::by_namespace(&[|secret: &Secret| secret.metadata.owner(HetznerCluster::KIND).map(|_| "")]),
            clusters: Store::by_namespace(&[]),
            machines: Store::by_namespace(&[|machine: &capi::Machine| Some(&machine.spec.bootstrap.data_secret_name)]),
            sites: Store::by_namespace(&[owner::<_, capi::Cluster>, |_| Some("")]),
            servers: Store::by_namespace(&[cluster_name]),
            templates: Store::by_namespace(&[owner::<_, capi::Cluster>]),
            cures: Store::by_namespace(&[owner::<_, capi::Machine>]),
            hosts: Store::by_namespace(&[cluster_name, |_| Some(""), HetznerBareMetalHost::consumer]),
            metals: Store::by_namespace(&[cluster_name, |_| Some("")]),
            host_cures: Store::by_namespace(&[owner::<_, capi::Machine>]),
        }
    }

    pub fn is_complete(&self) -> bool {
        let Self { namespaces, secrets, clusters, machines, sites, servers, templates, cures, .. } = self;
        let cloud = [namespaces.synced, secrets.synced, clusters.synced, machines.synced, sites.synced, servers.synced];
        let rest = [templates.synced, cures.synced, self.hosts.synced, self.metals.synced, self.host_cures.synced];
        cloud.into_iter().chain(rest).all(|synced| synced)
    }

    /// Whether an object is this controller's to look after, and not paused.
    pub fn is_active(&self, object: &Meta, cluster: Option<&capi::Cluster>) -> bool {
        self.is_watched(object) && !is_paused(object, cluster)
    }

    /// Whether an object is this controller's to look after.
    pub fn is_watched(&self, object: &Meta) -> bool {
        let namespace = self.namespaces.get(&object.namespace);
        (self.watch_filter.is_empty() || object.label(label::WATCH_FILTER) == Some(&self.watch_filter))
            && namespace.is_none_or(|it| it.metadata.annotation(annotation::SKIP_NAMESPACE) != Some("true"))
    }

    /// Whether a HetznerCluster is planned.
    pub fn is_managed(&self, site: &HetznerCluster) -> bool {
        let cluster = self.cluster_of(&site.metadata);
        self.is_active(&site.metadata, cluster)
            && !site.metadata.annotations.contains_key(annotation::MANAGED_BY)
            && (cluster.is_some() || site.metadata.is_deleting())
    }

    /// The Cluster that owns an object.
    pub fn cluster_of(&self, object: &Meta) -> Option<&capi::Cluster> {
        self.clusters.get_in(&object.namespace, object.owner(capi::Cluster::KIND)?)
    }

    /// The Machine that owns an object.
    pub fn machine_of(&self, object: &Meta) -> Option<&capi::Machine> {
        self.machines.get_in(&object.namespace, object.owner(capi::Machine::KIND)?)
    }

    /// The HetznerCluster of the Cluster with a name, even if that Cluster is gone.
    pub fn site_named_by(&self, namespace: &str, cluster: &str) -> Option<&HetznerCluster> {
        match self.clusters.get_in(namespace, cluster).map(|cluster| &cluster.spec.infrastructure_ref) {
            Some(reference) if reference.kind != HetznerCluster::KIND.name => None,
            Some(reference) => self.sites.get_in(namespace, &reference.name),
            None => self.sites.find_in(BY_OWNER, namespace, cluster).next(),
        }
    }

    /// The objects above a machine of either kind. Only a deletion goes on without Cluster API's own.
    pub fn lineage(&self, object: &Meta) -> Option<Lineage<'_>> {
        let machine = self.machine_of(object);
        let name = machine.map(|machine| machine.spec.cluster_name.as_str()).or(object.label(label::CLUSTER_NAME))?;
        let (cluster, site) =
            (self.clusters.get_in(&object.namespace, name), self.site_named_by(&object.namespace, name)?);
        (object.is_deleting() || (machine.is_some() && cluster.is_some())).then_some(Lineage { machine, cluster, site })
    }

    pub fn sites_in(&self, namespace: &str) -> impl Iterator<Item = &HetznerCluster> + use<'_> {
        self.sites.find_in(BY_NAMESPACE, namespace, "")
    }

    pub fn servers_of<'a>(&'a self, site: &HetznerCluster) -> impl Iterator<Item = &'a HCloudMachine> + use<'a> {
        self.servers.find_in(BY_CLUSTER, &site.metadata.namespace, owner::<_, capi::Cluster>(site).unwrap_or_default())
    }

    pub fn metals_of<'a>(
        &'a self,
        site: &HetznerCluster,
    ) -> impl Iterator<Item = &'a HetznerBareMetalMachine> + use<'a> {
        self.metals.find_in(BY_CLUSTER, &site.metadata.namespace, owner::<_, capi::Cluster>(site).unwrap_or_default())
    }

    /// The host that a machine has claimed.
    pub fn host_of(&self, metal: &HetznerBareMetalMachine) -> Option<&HetznerBareMetalHost> {
        self.hosts
            .get_in(&metal.metadata.namespace, metal.host_name()?)
            .filter(|host| host.consumer() == Some(metal.name()))
    }

    /// The HCloudMachine of a Machine.
    pub fn server_of(&self, machine: &capi::Machine) -> Option<&HCloudMachine> {
        let reference = Some(&machine.spec.infrastructure_ref).filter(|it| it.kind == HCloudMachine::KIND.name)?;
        self.servers.get_in(&machine.metadata.namespace, &reference.name)
    }

    /// The Machines whose user data a Secret holds.
    pub fn machines_booting_from<'a>(&'a self, secret: &Meta) -> impl Iterator<Item = &'a capi::Machine> + use<'a> {
        self.machines.find_in(BY_BOOTSTRAP, &secret.namespace, &secret.name)
    }

    /// The Secrets that name a HetznerCluster as an owner.
    pub fn secrets_owned_by<'a>(&'a self, site: &'a HetznerCluster) -> impl Iterator<Item = &'a Secret> {
        let names_it = |owner: &OwnerReference| owner.is_of(HetznerCluster::KIND) && owner.name == site.name();
        let owned = self.secrets.find_in(OWNED_BY_A_SITE, &site.metadata.namespace, "");
        owned.filter(move |secret| secret.metadata.owner_references.iter().any(names_it))
    }

    pub fn bootstrap_of(&self, machine: &capi::Machine) -> Option<&Secret> {
        self.secrets.get_in(&machine.metadata.namespace, &machine.spec.bootstrap.data_secret_name)
    }

    pub fn credentials_of(&self, site: &HetznerCluster) -> Option<&Secret> {
        self.secrets.get_in(&site.metadata.namespace, &site.spec.credentials.name)
    }

    pub fn kubeconfig_of(&self, site: &HetznerCluster) -> Option<&Secret> {
        self.secrets.get_in(&site.metadata.namespace, &kubeconfig_name(site)?)
    }
}

/// The name of the Secret in which Cluster API keeps the workload cluster's kubeconfig.
pub fn kubeconfig_name(site: &HetznerCluster) -> Option<String> {
    owner::<_, capi::Cluster>(site).map(|cluster| format!("{cluster}-kubeconfig"))
}
