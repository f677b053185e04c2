//! Follows the Machines with a watch, since polling lists would take the processor from what is measured.

use std::collections::HashMap;

use anyhow::Result;
use futures::StreamExt;
use futures::stream::LocalBoxStream;
use herdsman_sim::cluster::Cluster;
use herdsman_sim::kind::Kind;
use kube::core::WatchEvent;
use serde::Deserialize;

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    name: String,
    resource_version: String,
    deletion_timestamp: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Spec {
    class: Class,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Class {
    name: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    current_status: CurrentStatus,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct CurrentStatus {
    phase: String,
}

/// Only the fields in use are decoded.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Machine {
    metadata: Metadata,
    spec: Spec,
    status: Status,
}

impl Machine {
    fn runs_as(&self, class: &str) -> bool {
        self.status.current_status.phase == "Running"
            && self.metadata.deletion_timestamp.is_none()
            && self.spec.class.name == class
    }
}

#[derive(Deserialize)]
struct List {
    metadata: Metadata,
    items: Vec<Machine>,
}

pub struct Observer {
    cluster: Cluster,
    machines: HashMap<String, Machine>,
    events: LocalBoxStream<'static, kube::Result<WatchEvent<Machine>>>,
}

impl Observer {
    /// Lists the Machines and starts to watch them.
    pub async fn open(cluster: Cluster) -> Result<Self> {
        let Kind { api_version, plural, .. } = Kind::MACHINE;
        let path = format!("/apis/{api_version}/namespaces/{}/{plural}", cluster.namespace());
        let get = |path: &str| http::Request::get(path).body(Vec::new());
        let client = cluster.client();
        let list: List = client.request(get(&path)?).await?;
        let watch = get(&format!("{path}?watch=true&resourceVersion={}", list.metadata.resource_version))?;
        let events = client.request_events(watch).await?.boxed_local();
        let machines = list.items.into_iter().map(|machine| (machine.metadata.name.clone(), machine)).collect();
        Ok(Self { cluster, machines, events })
    }

    /// Waits until there are exactly `count` Machines, all Running and of one class.
    pub async fn until(&mut self, count: usize, class: &str) -> Result<()> {
        self.follow(|machines| machines.len() == count && machines.values().all(|it| it.runs_as(class))).await
    }

    /// Waits until this many of the Machines whose names have a prefix are Running in a class.
    pub async fn until_among(&mut self, prefix: &str, count: usize, class: &str) -> Result<()> {
        let counts = |machine: &&Machine| machine.metadata.name.starts_with(prefix) && machine.runs_as(class);
        self.follow(|machines| machines.values().filter(counts).count() == count).await
    }

    async fn follow(&mut self, holds: impl Fn(&HashMap<String, Machine>) -> bool) -> Result<()> {
        while !holds(&self.machines) {
            match self.events.next().await {
                Some(Ok(WatchEvent::Added(machine) | WatchEvent::Modified(machine))) => {
                    self.machines.insert(machine.metadata.name.clone(), machine);
                }
                Some(Ok(WatchEvent::Deleted(machine))) => drop(self.machines.remove(&machine.metadata.name)),
                Some(Ok(WatchEvent::Bookmark(_))) => {}
                // The API server ends a watch that falls behind.
                Some(Ok(WatchEvent::Error(_)) | Err(_)) | None => *self = Self::open(self.cluster.clone()).await?,
            }
        }
        Ok(())
    }

    /// How far the pool has come.
    pub fn progress(&self, class: &str) -> String {
        let running = self.machines.values().filter(|machine| machine.runs_as(class)).count();
        format!("{} Machines exist, {running} of them Running in the wanted class", self.machines.len())
    }
}
