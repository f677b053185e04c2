//! Short ways to read, mark and await the objects of a pool.

use herdsman_api::keys::annotation;
pub use herdsman_sim::history::Recording;

use crate::rig::*;

/// Keeps an API server that is merely slow from freezing the controller.
const STEADY: [&str; 1] = ["--machine-safety-apiserver-statuscheck-timeout=30s"];

/// Like [`start`], for tests in which no API server fails.
pub async fn start_steady(flags: &[&str]) -> Result<(World, Controller)> {
    start(&[&STEADY, flags].concat()).await
}

/// The same, with the real scheduler and workload controllers.
pub async fn start_with_workloads(flags: &[&str]) -> Result<(World, Controller)> {
    start_in(config().with_workloads(), &[&STEADY, flags].concat()).await
}

/// The labels, annotations and taints of an object.
pub trait Marked {
    fn label(&self, key: &str) -> Option<&str>;
    fn annotation(&self, key: &str) -> Option<&str>;
    fn has_taint(&self, key: &str) -> bool;
    fn is_cordoned(&self) -> bool;
    /// The reason of a condition; empty if there is none.
    fn reason(&self, condition: &str) -> &str;
}

impl Marked for Value {
    fn label(&self, key: &str) -> Option<&str> {
        self["metadata"]["labels"][key].as_str()
    }

    fn annotation(&self, key: &str) -> Option<&str> {
        self["metadata"]["annotations"][key].as_str()
    }

    fn has_taint(&self, key: &str) -> bool {
        self.items("/spec/taints").iter().any(|taint| taint["key"] == key)
    }

    fn is_cordoned(&self) -> bool {
        self["spec"]["unschedulable"] == true
    }

    fn reason(&self, condition: &str) -> &str {
        self.condition(condition).map_or("", |condition| condition.text("/reason"))
    }
}

pub fn is_serving(machine: &Value) -> bool {
    machine.text(PHASE) == "Running" && !machine.is_deleted()
}

/// Whether the controller keeps the autoscaler away from a Node.
pub fn is_pinned(node: &Value) -> bool {
    [annotation::SCALE_DOWN_DISABLED, annotation::SCALE_DOWN_DISABLED_BY_US]
        .iter()
        .all(|key| node.annotation(key) == Some("true"))
}

/// Whether a Node has neither of the annotations that keep the autoscaler away.
pub fn is_unpinned(node: &Value) -> bool {
    node.annotation(annotation::SCALE_DOWN_DISABLED)
        .or(node.annotation(annotation::SCALE_DOWN_DISABLED_BY_US))
        .is_none()
}

/// Makes the deployment `pool`, with a patch to its spec, and waits until its Machines run.
pub async fn running_pool(world: &World, replicas: usize, spec: Value) -> Vec<Value> {
    world.apply_class("pool").await;
    let deployment = manifests::machine_deployment("pool", "pool", 0).with(json!({"spec": {"replicas": replicas}}));
    world.apply(&deployment.with(json!({"spec": spec}))).await;
    world.until_running(replicas).await
}

/// Patches the spec of the deployment `pool`.
pub async fn edit_pool(world: &World, spec: Value) -> Value {
    world.patch(Kind::MACHINE_DEPLOYMENT, "pool", json!({"spec": spec})).await
}

pub async fn set_label(world: &World, kind: Kind<'_>, name: &str, key: &str, value: &str) {
    world.patch(kind, name, json!({"metadata": {"labels": {key: value}}})).await;
}

pub async fn set_annotation(world: &World, kind: Kind<'_>, name: &str, key: &str, value: Option<&str>) {
    world.patch(kind, name, json!({"metadata": {"annotations": {key: value}}})).await;
}

/// Waits until a Machine's last operation has these words, and returns the Machine.
pub async fn until_it_says(world: &World, machine: &Value, words: &str) -> Value {
    let says = |machine: &Value| machine.text(DESCRIPTION).contains(words);
    world.until(Kind::MACHINE, machine.name(), &format!("says {words:?}"), says).await
}

/// Waits until the deployment `pool` has seen its latest spec and reports its rollout complete.
pub async fn until_complete(world: &World) -> Value {
    let is_complete = |pool: &Value| {
        let (status, wanted) = (&pool["status"], &pool["spec"]["replicas"]);
        status["observedGeneration"] == pool["metadata"]["generation"]
            && ["replicas", "updatedReplicas", "availableReplicas"].iter().all(|count| status[count] == *wanted)
            && pool.reason("Progressing") == "NewMachineSetAvailable"
            && pool.is("Available")
    };
    world.until(Kind::MACHINE_DEPLOYMENT, "pool", "is complete", is_complete).await
}

/// Runs a bare pod on a Machine's Node, with a patch to its manifest.
pub async fn run_pod(world: &World, machine: &Value, name: &str, patch: Value) {
    world.apply(&manifests::pod(name, node_name(machine)).with(patch)).await;
    world.until(Kind::POD, name, "is ready", |pod| pod.is("Ready")).await;
}

/// Makes a pod stay terminating once it is told to go, or lets it end.
pub async fn hold_pod(world: &World, name: &str, is_held: bool) {
    let labels = json!({herdsman_sim::kubelets::HOLD_POD_LABEL: is_held.then_some("true")});
    world.patch(Kind::POD, name, json!({"metadata": {"labels": labels}})).await;
}

/// The pods whose eviction the controller has been granted, in order.
pub fn evicted(world: &World) -> Vec<String> {
    let ledger = world.target_proxy.ledger();
    let granted = ledger.iter().filter(|request| request.subresource == "eviction" && request.status == Some(201));
    granted.map(|request| request.name.clone()).collect()
}

/// The pods that the controller has deleted without asking their budgets.
pub fn forced_out(world: &World) -> Vec<String> {
    let ledger = world.target_proxy.ledger();
    ledger.iter().filter(|request| request.is(Verb::Delete, "pods")).map(|request| request.name.clone()).collect()
}
