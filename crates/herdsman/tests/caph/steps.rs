//! Steps that the tests of cloud clusters share.

pub use herdsman_sim::hcloud::{self, Backend, Balancer, Health, Operation, Server, labels};
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;

pub use crate::rig::*;

pub const SITE: Kind = Kind::HETZNER_CLUSTER;
pub const SERVER: Kind = Kind::HCLOUD_MACHINE;
pub const CLAIM: &str = "herdsman/claim";
pub const REMEDIATE: &str = "cluster.x-k8s.io/remediate-machine";

pub fn blue() -> ClusterManifests {
    ClusterManifests::new(CLUSTER)
}

pub fn worker(name: &str) -> MachineManifests {
    MachineManifests::worker(CLUSTER, name)
}

pub fn with_network(cluster: ClusterManifests) -> ClusterManifests {
    cluster.spec(json!({"hcloudNetwork": {"enabled": true}, "hcloudPlacementGroups": [{"name": "planes"}]}))
}

/// Creates a cluster, and gives its HetznerCluster once that is ready.
pub async fn ready_cluster(world: &HetznerWorld, cluster: ClusterManifests) -> Value {
    let name = cluster.infrastructure.name().to_owned();
    world.create_cluster(cluster).await;
    world.until_ready(SITE, &name).await
}

/// Creates a machine, and gives its server's ID once it is ready.
pub async fn ready_machine(world: &HetznerWorld, machine: MachineManifests) -> u64 {
    let name = machine.machine.name().to_owned();
    world.create_machine(machine).await;
    server_of(&world.until_ready(SERVER, &name).await)
}

/// Waits until an object says that it waits for a cause, and gives the message.
pub async fn until_waiting(world: &HetznerWorld, kind: Kind<'_>, name: &str, cause: &str) -> String {
    world.until_condition(kind, name, Style::New, "Waiting", cause).await.text("/message").into()
}

/// Waits until the servers have been listed this many more times.
pub async fn listings(world: &HetznerWorld, count: usize) {
    let earlier = world.hcloud.ledger();
    let labelled = || {
        let ledger = world.hcloud.ledger().since(&earlier);
        let is_first_page = |call: &&hcloud::Call| call.param("page").is_none_or(|page| page == "1");
        ledger
            .calls_to(Operation::ListServers)
            .filter(is_first_page)
            .filter(|it| it.param("label_selector").is_some())
            .count()
    };
    world.eventually(&format!("the servers have been listed {count} more times"), async || labelled() >= count).await;
}

/// The one balancer of the project.
pub fn balancer(world: &HetznerWorld) -> Balancer {
    let [balancer] = &world.hcloud.balancers()[..] else { panic!("there must be one balancer") };
    balancer.clone()
}

pub async fn until_balancer(world: &HetznerWorld, what: &str, matches: impl Fn(&Balancer) -> bool) {
    world.eventually(what, async || matches(&balancer(world))).await;
}

pub async fn edit_balancer_spec(world: &HetznerWorld, patch: Value) {
    world.patch(SITE, CLUSTER, json!({"spec": {"controlPlaneLoadBalancer": patch}})).await;
}

pub async fn set_token(world: &HetznerWorld, secret: &str, token: &str) {
    world.patch(Kind::SECRET, secret, json!({"stringData": {capi::TOKEN_KEY: token}})).await;
}

pub async fn has_event(world: &HetznerWorld, reason: &str) -> bool {
    world.events().await.iter().any(|event| event["reason"] == reason)
}

pub fn is_asked_to_go(machine: &Value) -> bool {
    machine["metadata"]["annotations"].get(REMEDIATE).is_some()
}

/// Connects to the API through the balancer a few times, and says how many connections each of these targets got.
pub async fn traffic<const N: usize>(world: &HetznerWorld, targets: [&str; N]) -> [usize; N] {
    let before = targets.map(|target| world.hcloud.forwarded(target));
    for _ in 0..6 {
        let mut stream = TcpStream::connect((balancer(world).ipv4, capi::ENDPOINT_PORT)).await.unwrap();
        // A scripted target closes the connection once it is counted.
        let _ = stream.read(&mut [0]).await;
    }
    std::array::from_fn(|index| world.hcloud.forwarded(targets[index]) - before[index])
}

pub async fn until_health(world: &HetznerWorld, target: &str, health: Health) {
    let is_so = async || world.hcloud.health(balancer(world).id, target, capi::ENDPOINT_PORT) == Some(health);
    world.eventually(&format!("{target} is {health:?}"), is_so).await;
}
