//! What Cluster API's manager does unasked: it copies a provider's results to Clusters and Machines, and deletes
//! in order.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures::{StreamExt, stream};
use serde_json::{Value, json};

use super::manifests::{CLUSTER_FINALIZER, CLUSTER_LABEL, CONTROL_PLANE_LABEL, Infrastructure, MACHINE_FINALIZER};
use crate::cluster::{Cluster, Object};
use crate::kind::Kind;
use crate::manifests::Edit;
use crate::mirror::{Mirror, Objects};

/// The kinds that the manager follows.
pub(super) const KINDS: [Kind; 5] =
    [Kind::CLUSTER, Kind::CAPI_MACHINE, Kind::HETZNER_CLUSTER, Kind::HCLOUD_MACHINE, Kind::METAL_MACHINE];
/// A deleted Machine keeps its infrastructure while it has this annotation.
pub(super) const DRAIN_HOOK: &str = "pre-drain.delete.hook.machine.cluster.x-k8s.io/sim";

const PAUSED: &str = "cluster.x-k8s.io/paused";
const INFRASTRUCTURE_NAME: &str = "/spec/infrastructureRef/name";
const RETRY_PAUSE: Duration = Duration::from_millis(100);
const WRITERS: usize = 8;

enum Write {
    Patch(Value),
    Status(Value),
    Delete,
}

struct Step {
    kind: Kind<'static>,
    name: String,
    write: Write,
    /// A kind and a query that must find nothing. The mirror may not have heard of a new object yet.
    once_gone: Option<(Kind<'static>, String)>,
    /// What is deleted first, as the garbage collector would afterwards.
    leftovers: Vec<(Kind<'static>, String)>,
}

impl Step {
    fn new(kind: Kind<'static>, object: &Value, write: Write) -> Self {
        Self { kind, name: object.name().to_owned(), write, once_gone: None, leftovers: Vec::new() }
    }

    /// Takes Cluster API's finalizer off an owner whose infrastructure is gone.
    fn release(kind: Kind<'static>, owner: &Value, finalizer: &str, infrastructure: Kind<'static>) -> Option<Self> {
        let held = owner.items("/metadata/finalizers");
        let others: Vec<_> = held.iter().filter(|held| *held != finalizer).collect();
        let patch =
            json!({"metadata": {"finalizers": others, "resourceVersion": owner["metadata"]["resourceVersion"]}});
        let once_gone =
            Some((infrastructure, format!("fieldSelector=metadata.name={}", owner.text(INFRASTRUCTURE_NAME))));
        (others.len() < held.len()).then(|| Self { once_gone, ..Self::new(kind, owner, Write::Patch(patch)) })
    }

    fn delete(kind: Kind<'static>, object: &Value) -> Option<Self> {
        (!object.is_deleted()).then(|| Self::new(kind, object, Write::Delete))
    }

    /// The first write that an object needs to have these fields.
    fn converge(kind: Kind<'static>, object: &Value, spec: Value, status: Value) -> Option<Self> {
        let lacks = |part: &str, fields: &Value| object[part].clone().with(fields.clone()) != object[part];
        if lacks("spec", &spec) {
            return Some(Self::new(kind, object, Write::Patch(json!({"spec": spec}))));
        }
        lacks("status", &status).then(|| Self::new(kind, object, Write::Status(status)))
    }
}

fn has_annotation(object: &Value, name: &str) -> bool {
    object["metadata"]["annotations"][name].is_string()
}

fn steps(objects: &Objects) -> Vec<Step> {
    let mut steps = Vec::new();
    let is_active = |object: &&Value| object["spec"]["paused"] != true && !has_annotation(object, PAUSED);
    for cluster in objects.all(Kind::CLUSTER).filter(is_active) {
        let is_member = |machine: &&Value| machine["spec"]["clusterName"] == cluster.name();
        let machines: Vec<_> = objects.all(Kind::CAPI_MACHINE).filter(is_member).collect();
        steps.extend(machines.iter().copied().filter(is_active).filter_map(|machine| machine_step(machine, objects)));
        let infrastructure = objects.get(Kind::HETZNER_CLUSTER, cluster.text(INFRASTRUCTURE_NAME));
        match cluster.is_deleted() {
            true => steps.extend(take_down(cluster, infrastructure, machines)),
            false => steps.extend(infrastructure.and_then(|infrastructure| publish(cluster, infrastructure))),
        }
    }
    steps
}

fn publish(cluster: &Value, infrastructure: &Value) -> Option<Step> {
    if infrastructure["status"]["ready"] != true {
        return None;
    }
    let spec = match cluster.text("/spec/controlPlaneEndpoint/host") {
        "" => json!({"controlPlaneEndpoint": infrastructure["spec"]["controlPlaneEndpoint"]}),
        _ => json!({}),
    };
    let domains = infrastructure["status"]["failureDomains"].as_object().into_iter().flatten();
    let domains: Vec<_> = domains.map(|(name, domain)| domain.clone().with(json!({"name": name}))).collect();
    let status = json!({"initialization": {"infrastructureProvisioned": true}, "failureDomains": domains});
    Step::converge(Kind::CLUSTER, cluster, spec, status)
}

/// Workers go first, then control planes, then the HetznerCluster.
fn take_down(cluster: &Value, infrastructure: Option<&Value>, machines: Vec<&Value>) -> Vec<Step> {
    let is_worker = |machine: &&Value| machine["metadata"]["labels"][CONTROL_PLANE_LABEL].is_null();
    let (workers, control_planes): (Vec<_>, Vec<_>) = machines.into_iter().partition(is_worker);
    if let Some(next) = [workers, control_planes].into_iter().find(|machines| !machines.is_empty()) {
        return next.into_iter().filter_map(|machine| Step::delete(Kind::CAPI_MACHINE, machine)).collect();
    }
    let once_gone = Some((Kind::CAPI_MACHINE, format!("labelSelector={CLUSTER_LABEL}={}", cluster.name())));
    Vec::from_iter(match infrastructure {
        Some(object) => Step::delete(Kind::HETZNER_CLUSTER, object).map(|step| Step { once_gone, ..step }),
        None => Step::release(Kind::CLUSTER, cluster, CLUSTER_FINALIZER, Kind::HETZNER_CLUSTER),
    })
}

fn machine_step(machine: &Value, objects: &Objects) -> Option<Step> {
    let Infrastructure { kind, remediation, .. } = Infrastructure::of(machine);
    match (machine.is_deleted(), objects.get(kind, machine.text(INFRASTRUCTURE_NAME))) {
        (false, None) => None,
        (false, Some(infrastructure)) => {
            let id =
                infrastructure["spec"]["providerID"].as_str().filter(|_| infrastructure["status"]["ready"] == true)?;
            let addresses = &infrastructure["status"]["addresses"];
            let status = json!({"initialization": {"infrastructureProvisioned": true}, "addresses": addresses});
            Step::converge(Kind::CAPI_MACHINE, machine, json!({"providerID": id}), status)
        }
        (true, _) if has_annotation(machine, DRAIN_HOOK) => None,
        (true, Some(infrastructure)) => Step::delete(kind, infrastructure),
        (true, None) => {
            let leftovers = [
                (Kind::NODE, machine.text("/status/nodeRef/name")),
                (Kind::SECRET, machine.text("/spec/bootstrap/dataSecretName")),
                (remediation, machine.name()),
            ];
            let named = leftovers.into_iter().filter(|(_, name)| !name.is_empty());
            let leftovers = named.map(|(kind, name)| (kind, name.to_owned())).collect();
            Some(Step { leftovers, ..Step::release(Kind::CAPI_MACHINE, machine, MACHINE_FINALIZER, kind)? })
        }
    }
}

pub(super) struct Manager {
    pub mirror: Arc<Mirror>,
    pub management: Cluster,
    pub workload: Cluster,
}

impl Manager {
    pub async fn run(self) -> Infallible {
        let mut changes = self.mirror.subscribe();
        loop {
            let steps = steps(&changes.borrow_and_update());
            let outcomes = stream::iter(steps).map(|step| self.take(step)).buffer_unordered(WRITERS);
            if outcomes.collect::<Vec<_>>().await.iter().any(Result::is_err) {
                tokio::time::sleep(RETRY_PAUSE).await;
            } else {
                // The mirror, which this holds, never stops sending.
                let _ = changes.changed().await;
            }
        }
    }

    async fn take(&self, Step { kind, name, write, once_gone, leftovers }: Step) -> Result<()> {
        let cluster = &self.management;
        if let Some((kind, query)) = once_gone
            && !cluster.list_at(&format!("{}?{query}", kind.path(Some(cluster.namespace())))).await?.is_empty()
        {
            return Ok(());
        }
        for (kind, name) in leftovers {
            if kind == Kind::NODE { &self.workload } else { cluster }.delete(kind, &name).await?;
        }
        let object = match write {
            Write::Patch(patch) => cluster.patch(kind, &name, &patch).await?,
            Write::Status(status) => cluster.patch_status(kind, &name, &status).await?,
            Write::Delete => return cluster.delete(kind, &name).await,
        };
        self.mirror.update(kind, object);
        Ok(())
    }
}
