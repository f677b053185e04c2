//! The machine objects at one moment, read once or kept current by watches.

use std::collections::BTreeMap;
use std::time::Duration;

use herdsman_api::Object;
use herdsman_api::core::Lease;
use herdsman_api::mcm::{Machine, MachineClass, MachineDeployment, MachineSet};
use tokio::sync::watch;

use super::{Error, Inspector, list};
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
    /// Reads the objects.
    pub async fn snapshot(&self) -> Result<Snapshot, Error> {
        Ok(self.read().await?.0)
    }

    /// Reads the objects, and keeps them current for as long as the receiver lives.
    pub async fn follow(&self) -> Result<watch::Receiver<Live>, Error> {
        let (snapshot, [deployments, sets, machines, classes, leases]) = self.read().await?;
        let sees_leases = snapshot.leases.is_some();
        let (live, receiver) = watch::channel(Live { snapshot, ..Live::default() });
        let keeper = |filter| Keeper { cluster: self.control.clone(), filter, live: live.clone() };
        tokio::spawn(keeper(self.filter()).run(deployments, |all| &mut all.deployments));
        tokio::spawn(keeper(self.filter()).run(sets, |all| &mut all.sets));
        tokio::spawn(keeper(self.filter()).run(machines, |all| &mut all.machines));
        tokio::spawn(keeper(self.filter()).run(classes, |all| &mut all.classes));
        if sees_leases {
            tokio::spawn(keeper(self.lease_filter()).run(leases, |all| all.leases.get_or_insert_default()));
        }
        Ok(receiver)
    }

    async fn read(&self) -> Result<(Snapshot, [String; 5]), Error> {
        let (control, filter, lease_filter) = (&self.control, &self.filter(), &self.lease_filter());
        let (machines, sets, deployments, classes, leases) = tokio::join!(
            sorted(control, filter),
            sorted(control, filter),
            sorted(control, filter),
            sorted(control, filter),
            sorted(control, lease_filter),
        );
        let (machines, sets, deployments, classes) = (machines?, sets?, deployments?, classes?);
        let (leases, lease_version) = leases.ok().map(|leases| (leases.items, leases.version)).unzip();
        let snapshot = Snapshot {
            deployments: deployments.items,
            sets: sets.items,
            machines: machines.items,
            classes: classes.items,
            leases,
        };
        let lease_version = lease_version.unwrap_or_default();
        Ok((snapshot, [deployments.version, sets.version, machines.version, classes.version, lease_version]))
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
    async fn run<T: Object>(self, mut version: String, kind: fn(&mut Snapshot) -> &mut Vec<T>) {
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

    async fn read_again<T: Object>(&self, kind: fn(&mut Snapshot) -> &mut Vec<T>) -> String {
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
