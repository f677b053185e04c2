//! Searching the clouds of a namespace's classes for stray VMs.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use herdsman_api::Object;
use herdsman_api::caph::HetznerCluster;
use herdsman_api::core::Lease;
use herdsman_api::mcm::{Machine, MachineClass};
use herdsman_cloud::{Access, Account, Clouds};
use herdsman_plan::vm::Vm;

use super::cloud::{Secrets, clouds};
use super::strays::{NodeRead, judge};
use super::{Error, Inspector, Stray, Target, either_api, list};
use crate::cluster::{Cluster, Filter};
use crate::mcm::MACHINE_LEASE;

/// The stray VMs of one namespace's classes, or of one HetznerCluster.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// The namespace.
    pub namespace: String,
    /// The HetznerCluster, if it is of one.
    pub cluster: Option<String>,
    /// Whether that is paused.
    pub is_paused: bool,
    /// The controller's Lease, whose UID marks its VMs.
    pub lease: Option<Lease>,
    /// The strays, oldest first.
    pub strays: Vec<Stray>,
    /// The classes whose cloud could not be searched.
    pub unsearched: Vec<Unsearched>,
}

impl Survey {
    /// What the VMs of this namespace's controller have in their owner tag.
    pub fn owner(&self) -> Option<&str> {
        self.lease.as_ref().map(|lease| lease.metadata.uid.as_str())
    }
}

/// A class or HetznerCluster whose cloud could not be searched.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Unsearched {
    /// Its name.
    pub class: String,
    /// What went wrong.
    pub error: String,
}

/// The object whose credentials lead to a cloud.
#[derive(Clone)]
pub(super) enum Origin {
    Class(Box<MachineClass>),
    Site(Box<HetznerCluster>),
}

/// One listing, and what led to it.
pub(super) struct Searched {
    pub origin: Origin,
    pub account: Account,
    pub vms: Vec<Vm>,
}

/// A survey with what it was made from.
pub(super) struct Search {
    pub survey: Survey,
    pub searched: Vec<Searched>,
    pub machines: Arc<[Machine]>,
    /// Where the Nodes were read.
    pub target: Option<Cluster>,
}

impl Inspector {
    /// Surveys each namespace in view that has a class, and each HetznerCluster. Also says why an API is left out.
    pub async fn surveys(&self) -> Result<(Vec<Survey>, Option<String>), Error> {
        let (searches, unread) = self.searches(&clouds()?).await?;
        Ok((searches.into_iter().map(|search| search.survey).collect(), unread))
    }

    pub(super) async fn searches(&self, clouds: &Clouds) -> Result<(Vec<Search>, Option<String>), Error> {
        let sites = async { self.search_sites(list(&self.control, &self.filter()).await?.items, clouds).await };
        let (mcm, caph) = tokio::join!(self.search_classes(clouds), sites);
        either_api(mcm, caph)
    }

    pub(super) async fn search_classes(&self, clouds: &Clouds) -> Result<Vec<Search>, Error> {
        let mut by_namespace = BTreeMap::<_, Vec<_>>::new();
        for class in list::<MachineClass>(&self.control, &self.filter()).await?.items {
            by_namespace.entry(class.metadata.namespace.clone()).or_default().push(class);
        }
        let nodes = self.read_nodes().await;
        let searches = by_namespace.into_iter().map(async |(namespace, classes)| {
            let _slot = self.control.slot().await;
            self.search(&namespace, classes, clouds, &nodes).await
        });
        futures::future::try_join_all(searches).await
    }

    async fn search(
        &self,
        namespace: &str,
        classes: Vec<MachineClass>,
        clouds: &Clouds,
        nodes: &NodeRead,
    ) -> Result<Search, Error> {
        let (mut searched, mut unsearched) = (Vec::new(), Vec::new());
        let (mut secrets, mut known) = (Secrets::new(), HashSet::<Access>::new());
        for class in classes {
            let listing = async {
                let access = self.access(&class, &mut secrets).await?;
                if !known.insert(access.clone()) {
                    return Ok::<_, Error>(None);
                }
                let account = clouds.account(&access);
                Ok(Some((account.list(access.scope()).await?.saw, account)))
            };
            match listing.await {
                Ok(listed) => searched.extend(listed.map(|(vms, account)| Searched {
                    origin: Origin::Class(class.into()),
                    account,
                    vms,
                })),
                Err(error) => unsearched.push(Unsearched { class: class.name().into(), error: error.to_string() }),
            }
        }
        // A Machine exists before its VM does, so in this order no new VM looks stray.
        let machines = list::<Machine>(&self.control, &Filter::namespace(namespace)).await?.items;
        let lease = self.control.get(namespace, MACHINE_LEASE).await.map_err(Error::of("read Lease", MACHINE_LEASE))?;
        let mut survey = Survey { namespace: namespace.into(), lease, unsearched, ..Survey::default() };
        let mut seen = HashSet::new();
        let vms: Vec<_> = searched.iter().flat_map(|it| &it.vms).filter(|vm| seen.insert(&vm.id)).cloned().collect();
        survey.strays = judge(&vms, &machines, nodes, survey.owner().unwrap_or_default());
        Ok(Search { survey, searched, machines: machines.into(), target: self.target().cloned() })
    }

    pub(super) async fn read_nodes(&self) -> NodeRead {
        // What is said of the target cluster cannot hold for every namespace.
        let is_named = self.namespace().is_some() && !matches!(self.target, Target::Assumed);
        let Some(target) = self.target() else {
            return if is_named { NodeRead::NoCluster } else { NodeRead::Guessed(Vec::new()) };
        };
        match list(target, &Filter::default()).await {
            Ok(nodes) if is_named => NodeRead::Named(nodes.items),
            Ok(nodes) => NodeRead::Guessed(nodes.items),
            Err(error) => NodeRead::Failed(error.to_string()),
        }
    }
}
