//! The machine objects at one moment, read once or kept current by watches.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::{BoxFuture, join_all};
use herdsman_api::caph::{HCloudMachine, HetznerBareMetalHost, HetznerBareMetalMachine, HetznerCluster};
use herdsman_api::core::Lease;
use herdsman_api::mcm::{Machine, MachineClass, MachineDeployment, MachineSet};
use herdsman_api::{Object, capi};
use tokio::sync::watch;

use super::project::caph_leases;
use super::{Error, Inspector, either_api, list};
use crate::cluster::{Cluster, Filter, Listing, WatchEvent};

const RETRY: Duration = Duration::from_secs(2);

/// The objects in view, each kind ordered by namespace and name.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// The MachineDeployments.
    pub deployments: Vec<MachineDeployment>,
    /// The MachineSets.
    pub sets: Vec<MachineSet>,
    /// The Machines.
    pub machines: Vec<Machine>,
    /// The MachineClasses.
    pub classes: Vec<MachineClass>,
    /// The Leases, unless they could not be read.
    pub leases: Option<Vec<Lease>>,
    /// The objects under Cluster API.
    pub hetzner: Hetzner,
    /// Why one of the two APIs is left out, although it is installed.
    pub unread: Option<String>,
}

/// The Hetzner kinds in view, and Cluster API's own as far as they can be read.
#[derive(Clone, Debug, Default)]
pub struct Hetzner {
    /// The HetznerClusters.
    pub sites: Vec<HetznerCluster>,
    /// The HCloudMachines.
    pub servers: Vec<HCloudMachine>,
    /// The HetznerBareMetalMachines.
    pub metals: Vec<HetznerBareMetalMachine>,
    /// The HetznerBareMetalHosts.
    pub hosts: Vec<HetznerBareMetalHost>,
    /// The Clusters.
    pub clusters: Vec<capi::Cluster>,
    /// The Machines.
    pub machines: Vec<capi::Machine>,
    /// The controllers' Leases in all namespaces, unless they could not be read.
    pub leases: Option<Vec<Lease>>,
}

/// Where a snapshot holds a kind.
type Place<T> = fn(&mut Snapshot) -> &mut Vec<T>;
/// Keeps a kind current.
type Keep = Box<dyn FnOnce(watch::Sender<Live>) -> BoxFuture<'static, ()> + Send>;

/// A kind that has been listed.
struct Read {
    fill: Box<dyn FnOnce(&mut Snapshot) + Send>,
    keep: Keep,
}

/// A snapshot that watches keep current.
#[derive(Debug, Default)]
pub struct Live {
    /// What is known.
    pub snapshot: Snapshot,
    /// Why some kinds are out of date, by their plural.
    pub stale: BTreeMap<&'static str, Error>,
}

impl Inspector {
    /// Reads the objects of whichever APIs are installed.
    pub async fn snapshot(&self) -> Result<Snapshot, Error> {
        Ok(self.read().await?.0)
    }

    /// Reads the objects, and keeps them current for as long as the receiver lives.
    pub async fn follow(&self) -> Result<watch::Receiver<Live>, Error> {
        let (snapshot, keepers) = self.read().await?;
        let (live, receiver) = watch::channel(Live { snapshot, ..Live::default() });
        for keep in keepers {
            tokio::spawn(keep(live.clone()));
        }
        Ok(receiver)
    }

    async fn read(&self) -> Result<(Snapshot, Vec<Keep>), Error> {
        let mcm = join_all([
            self.read_kind(self.filter(), |all| &mut all.machines),
            self.read_kind(self.filter(), |all| &mut all.sets),
            self.read_kind(self.filter(), |all| &mut all.deployments),
            self.read_kind(self.filter(), |all| &mut all.classes),
        ]);
        let leases = self.read_kind(self.lease_filter(), |all| all.leases.get_or_insert_default());
        let (mcm, caph, leases) = tokio::join!(mcm, self.read_hetzner(), leases);
        let (reads, unread) = either_api(mcm.into_iter().collect(), caph)?;
        let mut snapshot = Snapshot { unread, ..Snapshot::default() };
        let fill = |Read { fill, keep }| {
            fill(&mut snapshot);
            keep
        };
        let keepers = reads.into_iter().chain(leases).map(fill).collect();
        Ok((snapshot, keepers))
    }

    async fn read_hetzner(&self) -> Result<Vec<Read>, Error> {
        let sites = self.read_kind(self.filter(), |all| &mut all.hetzner.sites).await?;
        let needed = join_all([
            self.read_kind(self.filter(), |all| &mut all.hetzner.servers),
            self.read_kind(self.filter(), |all| &mut all.hetzner.metals),
            self.read_kind(self.filter(), |all| &mut all.hetzner.hosts),
        ]);
        let welcome = join_all([
            self.read_kind(self.filter(), |all| &mut all.hetzner.clusters),
            self.read_kind(self.filter(), |all| &mut all.hetzner.machines),
            self.read_kind(caph_leases(), |all| all.hetzner.leases.get_or_insert_default()),
        ]);
        let (needed, welcome) = tokio::join!(needed, welcome);
        let needed = needed.into_iter().filter(|read| !matches!(read, Err(Error::NoDefinition(_))));
        needed.chain(welcome.into_iter().filter(Result::is_ok)).chain([Ok(sites)]).collect()
    }

    fn read_kind<T: Object>(&self, filter: Filter, place: Place<T>) -> BoxFuture<'static, Result<Read, Error>> {
        let cluster = self.control.clone();
        Box::pin(async move {
            let Listing { items, version } = sorted(&cluster, &filter).await?;
            Ok(Read {
                fill: Box::new(move |snapshot| *place(snapshot) = items),
                keep: Box::new(move |live| Box::pin(Keeper { cluster, filter, live }.run(version, place))),
            })
        })
    }

    pub(super) fn filter(&self) -> Filter {
        Filter::namespace(&self.namespace)
    }

    /// Every kubelet has a Lease too, and renews it all the time.
    fn lease_filter(&self) -> Filter {
        Filter { fields: "metadata.namespace!=kube-node-lease".into(), ..self.filter() }
    }
}

fn key<T: Object>(object: &T) -> (&str, &str) {
    (&object.meta().namespace, object.name())
}

async fn sorted<T: Object>(cluster: &Cluster, filter: &Filter) -> Result<Listing<T>, Error> {
    let mut listing = list::<T>(cluster, filter).await?;
    listing.items.sort_by(|a, b| key(a).cmp(&key(b)));
    Ok(listing)
}

/// Keeps one kind current.
struct Keeper {
    cluster: Cluster,
    filter: Filter,
    live: watch::Sender<Live>,
}

impl Keeper {
    async fn run<T: Object>(self, mut version: String, kind: Place<T>) {
        let keep = async {
            loop {
                let changed = |event| self.live.send_modify(|live| apply(kind(&mut live.snapshot), event));
                if let Err(error) = self.cluster.watch(&self.filter, version, changed).await {
                    self.back_off::<T>(Error::of("watch", T::KIND.plural)(error)).await;
                }
                version = self.read_again(kind).await;
            }
        };
        tokio::select! {
            () = keep => {}
            () = self.live.closed() => {}
        }
    }

    async fn read_again<T: Object>(&self, kind: Place<T>) -> String {
        loop {
            match sorted(&self.cluster, &self.filter).await {
                Ok(Listing { items, version }) => {
                    self.live.send_modify(|live| {
                        *kind(&mut live.snapshot) = items;
                        live.stale.remove(T::KIND.plural);
                    });
                    return version;
                }
                Err(error) => self.back_off::<T>(error).await,
            }
        }
    }

    async fn back_off<T: Object>(&self, error: Error) {
        self.live.send_modify(|live| drop(live.stale.insert(T::KIND.plural, error)));
        tokio::time::sleep(RETRY).await;
    }
}

fn apply<T: Object>(objects: &mut Vec<T>, event: WatchEvent<T>) {
    let (WatchEvent::Put(object) | WatchEvent::Deleted(object)) = &event;
    match (objects.binary_search_by(|held| key(held).cmp(&key(object))), event) {
        (Ok(index), WatchEvent::Put(object)) => objects[index] = object,
        (Err(index), WatchEvent::Put(object)) => objects.insert(index, object),
        (Ok(index), WatchEvent::Deleted(_)) => drop(objects.remove(index)),
        (Err(_), WatchEvent::Deleted(_)) => {}
    }
}
