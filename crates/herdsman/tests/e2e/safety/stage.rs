//! Setting the stage for the safety tests, and the signs that they wait for.

use std::collections::BTreeSet;

use herdsman_sim::ec2::{ACCESS_KEY_ID, Call};
pub use herdsman_sim::ec2::{Action, Instance};
use herdsman_sim::kubelets::HOLD_POD_LABEL;
use herdsman_sim::manifests::{CLUSTER_TAG, ROLE_TAG};
use jiff::Timestamp;

pub use crate::rig::*;

pub const OWNER: &str = "herdsman/owner";
pub const CLAIM: &str = "herdsman/claim";
/// The claim of a Machine that was deleted long ago.
pub const OLD_CLAIM: &str = "1000000000_long-gone";
/// A claim that outranks every Machine of a test.
pub const NEW_CLAIM: &str = "4000000000_from-elsewhere";

/// A sweep that collects whatever it may within a second.
pub const EAGER: [&str; 2] = ["--machine-safety-orphan-vms-period=300ms", "--orphan-grace=500ms"];
/// Leader election with a short term.
pub const ELECTED: [&str; 4] = [
    "--leader-elect=true",
    "--leader-elect-lease-duration=4s",
    "--leader-elect-renew-deadline=3s",
    "--leader-elect-retry-period=300ms",
];

/// Starts an [`EAGER`] controller, without waiting for it.
pub fn eager_controller(world: &World, flags: &[&str]) -> Result<Controller> {
    world.start_controller(mcm(world, &[&EAGER, flags].concat()))
}

/// A world with an [`EAGER`] controller, and the Running Machines of its deployment `pool`.
pub async fn running_pool(replicas: usize, flags: &[&str]) -> Result<(World, Controller, Vec<Value>)> {
    let (world, controller) = start(&[&EAGER, flags].concat()).await?;
    world.apply_pool("pool", replicas.try_into()?).await;
    let machines = world.until_running(replicas).await;
    Ok((world, controller, machines))
}

pub fn created(object: &Value) -> Timestamp {
    object.text("/metadata/creationTimestamp").parse().unwrap()
}

/// The claim that a Machine's VM should bear.
pub fn claim_of(machine: &Value) -> String {
    format!("{}_{}", created(machine).as_second(), machine.text("/metadata/uid"))
}

pub fn deadline(machine: &Value) -> Option<Timestamp> {
    record(machine).text("/deadline").parse().ok()
}

pub fn vms_of<'a>(machines: impl IntoIterator<Item = &'a Value>) -> BTreeSet<String> {
    machines.into_iter().map(|machine| vm_of(machine).to_owned()).collect()
}

pub fn terminated(world: &World) -> BTreeSet<String> {
    world.ec2.ledger().terminated().into_iter().collect()
}

/// The owner tag of this world's controller.
pub async fn owner(world: &World) -> String {
    world.get(Kind::LEASE, "machine-controller").await.text("/metadata/uid").to_owned()
}

/// A VM of the cluster as the original launches it, with any further tags.
pub fn worker(name: &str, tags: &[(&str, &str)]) -> Instance {
    Instance::tagged([("Name", name), (CLUSTER_TAG, "1"), (ROLE_TAG, "1")].iter().chain(tags).copied())
}

/// A VM that this world's controller has leaked.
pub async fn orphan(world: &World) -> Instance {
    worker("leaked", &[(OWNER, &owner(world).await), (CLAIM, OLD_CLAIM)])
}

/// Plants a VM and waits until it has a Ready Node.
pub async fn plant_joined(world: &World, instance: Instance) -> Instance {
    world.apply(&manifests::bootstrap_token("plants", "0123456789abcdef")).await;
    let instance = Instance { user_data: "plants.0123456789abcdef".into(), ..instance };
    world.ec2.plant(instance.clone());
    world.eventually("it has joined", async || world.find(Kind::NODE, &instance.private_dns_name).await).await;
    instance
}

/// A Machine of class `pool` that names a VM.
pub fn machine_for(name: &str, instance: &Instance) -> Value {
    let provider_id = format!("aws:///{}/{}", instance.region, instance.id);
    manifests::machine(name, "pool").with(json!({"spec": {"providerID": provider_id}}))
}

/// Puts a pod on a Node that does not stop until [`remove_pod`], and so holds up its drain.
pub async fn slow_pod(world: &World, name: &str, node: &str) {
    world.apply(&manifests::pod(name, node).with(json!({"metadata": {"labels": {HOLD_POD_LABEL: "true"}}}))).await;
}

pub async fn until_evicted(world: &World, pod: &str) {
    let is_evicted = async || world.get(Kind::POD, pod).await.is_deleted();
    world.eventually(&format!("{pod} is evicted"), is_evicted).await;
}

/// Lets a [`slow_pod`] that has been evicted stop.
pub async fn remove_pod(world: &World, name: &str) {
    world.patch(Kind::POD, name, json!({"metadata": {"labels": {HOLD_POD_LABEL: null}}})).await;
    world.until_gone(Kind::POD, name).await;
}

/// Removes a Machine behind the controller's back, which leaks its VM.
pub async fn abandon(world: &World, machine: &str) {
    world.patch(Kind::MACHINE, machine, json!({"metadata": {"finalizers": null}})).await;
    world.delete(Kind::MACHINE, machine).await;
}

/// Changes the health timeout of a deployment's Machines in place. Tests keep it long while they
/// arrange a failure, so that a slow test machine cannot let it run out.
pub async fn set_health_timeout(world: &World, pool: &str, timeout: &str) {
    let patch = json!({"spec": {"template": {"spec": {"healthTimeout": timeout}}}});
    world.patch(Kind::MACHINE_DEPLOYMENT, pool, patch).await;
}

/// Whether a call lists a cluster's VMs, which begins a sweep.
pub fn is_listing(call: &Call) -> bool {
    let by_key = |(_, value): (&str, &str)| value == "instance-id" || value.ends_with(CLAIM);
    call.action == Action::DescribeInstances && !call.params.iter().any(by_key)
}

/// Waits until so many sweeps have begun and ended. Those of an [`EAGER`] controller are 300ms apart or more.
pub async fn sweeps(world: &World, count: usize) {
    sweeps_by(world, ACCESS_KEY_ID, count).await;
}

pub async fn sweeps_by(world: &World, key: &str, count: usize) {
    let seen = || world.ec2.ledger().calls().filter(|call| is_listing(call) && call.access_key == key).count();
    let before = seen();
    world.eventually("more sweeps have run", async || seen() > before + count).await;
}

pub async fn until_terminated(world: &World, vm: &str) {
    world.eventually(&format!("{vm} is terminated"), async || terminated(world).contains(vm)).await;
}

/// Waits until a deployment's condition is True for this reason, and returns its message.
pub async fn until_condition(world: &World, pool: &str, kind: &str, reason: &str) -> String {
    let says_so = async || {
        let deployment = world.get(Kind::MACHINE_DEPLOYMENT, pool).await;
        let condition = deployment.condition(kind).filter(|it| it["status"] == "True" && it["reason"] == reason)?;
        Some(condition.text("/message").to_owned())
    };
    world.eventually(&format!("{pool} has {kind} for {reason}"), says_so).await
}

pub async fn until_no_condition(world: &World, pool: &str, kind: &str) {
    let is_clear = async || !world.get(Kind::MACHINE_DEPLOYMENT, pool).await.is(kind);
    world.eventually(&format!("{pool} no longer has {kind}"), is_clear).await;
}

/// Waits until the class `pool` has a problem with this cause, or none if that is empty.
pub async fn until_class_problem(world: &World, cause: &str) {
    let says_so = async || {
        let class = world.get(Kind::MACHINE_CLASS, "pool").await;
        class.text("/metadata/annotations/herdsman~1problem").split(':').next() == Some(cause)
    };
    world.eventually(&format!("the class's problem is {cause:?}"), says_so).await;
}

/// Waits for an event whose message holds `words`, and returns it.
pub async fn until_event(world: &World, reason: &str, words: &str) -> Value {
    let matches = |event: &Value| event["reason"] == reason && event.text("/message").contains(words);
    let find = async || world.events().await.into_iter().find(matches);
    world.eventually(&format!("a {reason} event says {words:?}"), find).await
}

pub async fn until_strays(world: &World, controller: &Controller, reason: &str, count: u32) {
    let counts = async || controller.metric("herdsman_stray_vms", &[("reason", reason)]).await == Some(count.into());
    world.eventually(&format!("{count} strays are kept for {reason}"), counts).await;
}

pub async fn until_frozen(world: &World, controller: &Controller, frozen: bool) {
    let says_so = async || controller.metric("mcm_machine_controller_frozen", &[]).await == Some(frozen.into());
    world.eventually(&format!("the metric says frozen={frozen}"), says_so).await;
}

/// Waits until the VMs of all Machines bear their claims and this world's owner.
pub async fn until_claimed(world: &World) {
    let all_claimed = async || {
        let owner = owner(world).await;
        world.machines().await.iter().all(|machine| {
            let vm = world.ec2.instance(vm_of(machine));
            vm.is_some_and(|vm| vm.tag(OWNER) == Some(&owner) && vm.tag(CLAIM) == Some(&claim_of(machine)))
        })
    };
    world.eventually("every VM is claimed", all_claimed).await;
}

/// Waits until a Machine is gone and `count` run.
pub async fn until_replaced(world: &World, machine: &Value, count: usize) -> Vec<Value> {
    world.until_gone(Kind::MACHINE, machine.name()).await;
    world.until_running(count).await
}

/// Checks that these Machines' Nodes exist, and that no drain has begun on them.
pub async fn assert_undrained<'a>(world: &World, machines: impl IntoIterator<Item = &'a Value>) {
    let nodes = world.nodes().await;
    for name in machines.into_iter().map(node_name) {
        let node = nodes.iter().find(|node| node.name() == name).unwrap_or_else(|| panic!("{name} was deleted"));
        assert!(node["spec"]["unschedulable"] != true && !node.is("Terminating"), "{name} was drained");
    }
}

#[track_caller]
pub fn assert_nothing_terminated(world: &World) {
    assert_eq!(world.ec2.ledger().count(Action::TerminateInstances), 0, "terminated: {:?}", terminated(world));
}
