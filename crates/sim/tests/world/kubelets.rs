//! Joining, falling silent and playing pods.

use std::time::Duration;

use herdsman_sim::ec2::{Instance, REGION};
use herdsman_sim::kubelets::HOLD_POD_LABEL;
use herdsman_sim::prelude::*;

use crate::{CRDS, world};

const SECRET: &str = "0123456789abcdef";
const A_WHILE: Duration = Duration::from_millis(500);

fn plant(world: &World, token: &str) -> Instance {
    let user_data = manifests::USER_DATA.replace("<<BOOTSTRAP_TOKEN>>", token);
    let instance = Instance { user_data, ..Instance::new(REGION) };
    world.ec2.plant(instance.clone());
    instance
}

async fn launch(world: &World) -> Instance {
    world.apply(&manifests::bootstrap_token("abcdef", SECRET)).await;
    plant(world, &format!("abcdef.{SECRET}"))
}

async fn until_ready_is(world: &World, kind: Kind<'_>, name: &str, status: &str) -> Value {
    world
        .eventually(&format!("Ready of {name} is {status}"), async || {
            let object = world.find(kind, name).await?;
            (object.condition("Ready")?["status"] == status).then_some(object)
        })
        .await
}

#[tokio::test]
async fn only_a_valid_token_joins() {
    let world = world().await;
    let past = manifests::secret_data(&[("expiration", "2020-01-01T00:00:00Z")]);
    world.apply(&manifests::bootstrap_token("oldold", SECRET).with(past)).await;
    let good = launch(&world).await;
    let node = until_ready_is(&world, Kind::NODE, &good.private_dns_name, "True").await;
    assert_eq!(node["spec"], json!({"providerID": format!("aws:///eu-west-1a/{}", good.id)}));
    assert_eq!(node["metadata"]["labels"]["topology.kubernetes.io/zone"], "eu-west-1a");

    let bad = ["abcdef.ffffffffffffffff", "oldold.0123456789abcdef", "absent.0123456789abcdef", ""]
        .map(|token| plant(&world, token));
    let refused = async || bad.iter().all(|instance| world.kubelets.refusals(&instance.id) >= 2);
    world.eventually("every bad token has been refused", refused).await;
    assert_eq!(world.nodes().await.len(), 1);

    world.apply(&manifests::bootstrap_token("absent", SECRET)).await;
    until_ready_is(&world, Kind::NODE, &bad[2].private_dns_name, "True").await;
}

#[tokio::test]
async fn held_instances_join_when_released_and_barred_ones_never() {
    let world = world().await;
    world.kubelets.hold_joins(|_| true);
    let (held, barred) = (launch(&world).await, launch(&world).await);
    world.kubelets.never_join(move |instance| instance.id == barred.id);
    world.consistently("nothing joins", A_WHILE, async || world.nodes().await.is_empty()).await;

    let taint = json!({"key": "example.com/new", "effect": "NoSchedule"});
    world.kubelets.register_with_taints([taint.clone()]);
    world.kubelets.release_joins();
    let node = until_ready_is(&world, Kind::NODE, &held.private_dns_name, "True").await;
    assert_eq!(node.items("/spec/taints"), [taint]);
    world.consistently("one has joined", A_WHILE, async || world.nodes().await.len() == 1).await;
}

#[tokio::test]
async fn a_node_follows_its_instance() {
    let mut config = WorldConfig::new(CRDS);
    config.kubelets.heartbeat = Some(Duration::from_millis(200));
    let world = World::start(config).await.unwrap();
    let Instance { id, private_dns_name: name, .. } = launch(&world).await;
    let joined = until_ready_is(&world, Kind::NODE, &name, "True").await;
    let beats = async || world.get(Kind::NODE, &name).await.condition("Ready") != joined.condition("Ready");
    world.eventually("a heartbeat comes", beats).await;

    world.kubelets.set_condition(&name, "KernelDeadlock", "True").await.unwrap();
    world.kubelets.set_attached_volumes(&name, &["vol-1"]).await.unwrap();
    let node = world.get(Kind::NODE, &name).await;
    assert!(node.is("KernelDeadlock") && node.is("Ready"));
    assert!(node.text("/status/volumesAttached/0/name").ends_with("^vol-1"));

    world.ec2.stop(&id, "Client.UserInitiatedShutdown");
    until_ready_is(&world, Kind::NODE, &name, "Unknown").await;
    world.ec2.restart(&id);
    let node = until_ready_is(&world, Kind::NODE, &name, "True").await;
    assert!(node.items("/spec/taints").is_empty());
    world.ec2.terminate(&id, "Server.SpotInstanceTermination");
    until_ready_is(&world, Kind::NODE, &name, "Unknown").await;
}

#[tokio::test]
async fn pods_start_and_end_only_on_live_nodes() {
    let world = world().await;
    let node = launch(&world).await.private_dns_name;
    let hold = json!({"metadata": {"labels": {HOLD_POD_LABEL: "true"}}});
    world.apply(&manifests::pod("held", &node).with(hold)).await;
    world.apply(&manifests::pod("app", &node)).await;
    let pod = until_ready_is(&world, Kind::POD, "app", "True").await;
    assert_eq!(pod["status"]["phase"], "Running");

    world.kubelets.go_dark(&node).await.unwrap();
    assert!(!world.get(Kind::POD, "app").await.is("Ready"));
    world.delete(Kind::POD, "app").await;
    let stays = async || world.find(Kind::POD, "app").await.is_some();
    world.consistently("the pod stays", A_WHILE, stays).await;

    world.kubelets.come_back(&node).await.unwrap();
    world.until_gone(Kind::POD, "app").await;
    assert_eq!(world.get(Kind::POD, "held").await["status"]["phase"], "Pending");
}

#[tokio::test]
async fn real_controllers_schedule_workloads_and_count_budgets() {
    for _lease in 0..2 {
        let world = World::start(WorldConfig::new(CRDS).with_workloads()).await.unwrap();
        assert!(world.nodes().await.is_empty());
        launch(&world).await;
        world.apply(&manifests::deployment("app", 3)).await;
        world.apply(&manifests::disruption_budget("app", 2)).await;
        let allows_one = async || world.get(Kind::PDB, "app").await["status"]["disruptionsAllowed"] == 1;
        world.eventually("the budget allows one disruption", allows_one).await;
    }
}
