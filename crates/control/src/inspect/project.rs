//! Searching the Cloud projects of HetznerClusters for stray servers.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use herdsman_api::caph::{HCloudMachine, HetznerCluster};
use herdsman_api::core::{Lease, Secret};
use herdsman_api::mcm::{Machine, Phase};
use herdsman_api::{Object, capi};
use herdsman_cloud::{Access, Account, Clouds};
use herdsman_plan::caph::is_paused;
use herdsman_plan::caph::naming::{disown_if_foreign, is_marked};
use herdsman_plan::orphan::Bindings;
use herdsman_plan::vm::Vm;

use super::strays::{NodeRead, judge};
use super::survey::{Origin, Search, Searched};
use super::{Error, Inspector, Survey, Target, Unsearched, list};
use crate::caph::{LEASE, access_of, kubeconfig_name};
use crate::cluster::{Cluster, Filter, within};

/// How long a workload cluster may take to list its Nodes.
const PATIENCE: Duration = Duration::from_secs(10);

/// A project and its servers, which clusters can share.
type Listing = Result<(Account, Vec<Vm>), String>;

/// The controller runs in a namespace of its own choosing.
pub(super) fn caph_leases() -> Filter {
    Filter { namespace: String::new(), fields: format!("metadata.name={LEASE}") }
}

impl Inspector {
    pub(super) async fn search_sites(&self, sites: Vec<HetznerCluster>, clouds: &Clouds) -> Result<Vec<Search>, Error> {
        if sites.is_empty() {
            return Ok(Vec::new());
        }
        let accesses = join_all(sites.iter().map(|site| self.access_to(site))).await;
        let projects: HashSet<_> = accesses.iter().flatten().collect();
        let list = async |access: &Access| {
            let account = clouds.account(access);
            let vms = account.list(access.scope()).await.map(|look| look.saw).map_err(|error| error.to_string());
            (access.clone(), vms.map(|vms| (account, vms)))
        };
        let listings: HashMap<_, _> = join_all(projects.into_iter().map(list)).await.into_iter().collect();
        // A machine exists before its server does, so in this order no new server looks stray.
        // Clusters of one name in two namespaces share their label, so the machines of all count.
        let machines: Arc<[_]> = self.everywhere(Filter::default()).await?.into_iter().map(stand_in).collect();
        let leases = self.everywhere(caph_leases()).await.unwrap_or_default();
        let bindings = Bindings::of(&*machines);
        let searches = sites.iter().zip(accesses).map(|(site, access)| {
            let found = access.and_then(|access| servers_of(site, &listings[&access]));
            self.search_site(site, found, &machines, &bindings, &leases)
        });
        join_all(searches).await.into_iter().collect()
    }

    /// From all namespaces if that is allowed, or else from the one in view.
    async fn everywhere<T: Object>(&self, filter: Filter) -> Result<Vec<T>, Error> {
        let listing = match list(&self.control, &filter).await {
            Err(error) if error.is_forbidden() => {
                list(&self.control, &Filter { namespace: self.namespace.clone(), ..filter }).await
            }
            listing => listing,
        };
        Ok(listing?.items)
    }

    async fn secret_of(&self, site: &HetznerCluster, name: &str) -> Result<Option<Secret>, String> {
        let _slot = self.control.slot().await;
        let read = self.control.get(&site.metadata.namespace, name).await;
        read.map_err(|error| Error::of("read Secret", name)(error).to_string())
    }

    async fn access_to(&self, site: &HetznerCluster) -> Result<Access, String> {
        let secret = self.secret_of(site, &site.spec.credentials.name).await?;
        access_of(site, secret.as_ref()).map_err(|reason| reason.detail)
    }

    async fn search_site(
        &self,
        site: &HetznerCluster,
        found: Result<Searched, String>,
        machines: &Arc<[Machine]>,
        bindings: &Bindings<'_>,
        leases: &[Lease],
    ) -> Result<Search, Error> {
        let namespace = &site.metadata.namespace;
        let vms = found.as_ref().map_or(&[][..], |found| &found.vms);
        let is_borne = |lease: &Lease| {
            vms.iter().any(|vm| !bindings.is_stray(vm) && vm.owner.as_ref() == Some(&lease.metadata.uid))
        };
        let lease =
            leases.iter().min_by_key(|lease| (!is_borne(lease), lease.metadata.namespace != *namespace)).cloned();
        let mut survey =
            Survey { namespace: namespace.clone(), cluster: Some(site.name().into()), lease, ..Survey::default() };
        let mut target = None;
        if vms.iter().any(|vm| bindings.is_stray(vm)) {
            let nodes;
            (target, nodes) = self.workload_of(site).await;
            // Only this cluster's machines tell whether any has joined it.
            let is_bound = |machine: &&Machine| machine.vm_id().is_none_or(|id| vms.iter().any(|vm| vm.id == id));
            let own: Vec<_> = machines.iter().filter(is_bound).cloned().collect();
            survey.strays = judge(vms, &own, &nodes, survey.owner().unwrap_or_default());
            survey.is_paused = is_paused(&site.metadata, self.cluster_of(site).await?.as_ref());
        }
        survey
            .unsearched
            .extend(found.as_ref().err().map(|error| Unsearched { class: site.name().into(), error: error.clone() }));
        Ok(Search { survey, searched: found.into_iter().collect(), machines: machines.clone(), target })
    }

    async fn cluster_of(&self, site: &HetznerCluster) -> Result<Option<capi::Cluster>, Error> {
        let Some(name) = site.metadata.owner(capi::Cluster::KIND) else { return Ok(None) };
        self.control.get(&site.metadata.namespace, name).await.map_err(Error::of("read Cluster", name))
    }

    /// The workload cluster and its Nodes. What a person says of it outranks the kubeconfig Secret.
    async fn workload_of(&self, site: &HetznerCluster) -> (Option<Cluster>, NodeRead) {
        if !matches!(self.target, Target::Assumed) {
            return (self.target().cloned(), self.read_nodes().await);
        }
        let read = async {
            let name = kubeconfig_name(site).ok_or("no Cluster owns it")?;
            let secret = self.secret_of(site, &name).await?.ok_or_else(|| format!("there is no Secret {name}"))?;
            let cluster = Cluster::connect_inline(secret.text("value").unwrap_or_default()).await;
            let cluster = cluster.map_err(|error| format!("Secret {name} cannot be used: {error}"))?;
            let nodes = within(PATIENCE, cluster.list(&Filter::default())).await;
            Ok::<_, String>((nodes.map_err(|error| Error::of("list", "nodes")(error).to_string())?.items, cluster))
        };
        match read.await {
            Ok((nodes, cluster)) => (Some(cluster), NodeRead::Own(nodes)),
            Err(why) => (None, NodeRead::Failed(format!("{why}; name the workload cluster with --target-kubeconfig"))),
        }
    }
}

fn servers_of(site: &HetznerCluster, listing: &Listing) -> Result<Searched, String> {
    let (account, all) = listing.as_ref().map_err(Clone::clone)?;
    let own = all.iter().filter(|vm| vm.server.as_ref().is_some_and(|server| is_marked(&server.labels, site)));
    let vms = own.map(|vm| disown_if_foreign(vm, site)).collect();
    Ok(Searched { origin: Origin::Site(site.clone().into()), account: account.clone(), vms })
}

/// A machine of the other API that stands for the same server, so that one set of rules judges both.
fn stand_in(server: HCloudMachine) -> Machine {
    let mut machine = Machine { metadata: server.metadata, ..Machine::default() };
    machine.spec.provider_id = server.spec.provider_id;
    if server.status.ready {
        machine.status.current_status.phase = Phase::Running;
    }
    machine
}
