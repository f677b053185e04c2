//! `status`, `explain` and `orphans` on what the controller writes, where MCM's kinds are not installed.

use herdsman_sim::hcloud::{Backend, Server};

use crate::rig::*;

async fn herdsman(world: &HetznerWorld, arguments: &[&str]) -> Said {
    let mut command = tokio::process::Command::new(BIN);
    command.env_clear().env("KUBECONFIG", world.control.kubeconfig(User::Admin).unwrap());
    command.env("HCLOUD_ENDPOINT", world.hcloud.endpoint()).args(arguments).output().await.unwrap().into()
}

fn plant(world: &HetznerWorld, name: &str, cluster: &str) -> String {
    let labels = [(format!("caph-cluster-{cluster}"), "owned".into()), ("machine.caph-name".into(), name.into())];
    world.hcloud.plant_server(Server { labels: labels.into(), ..Server::new(name) }).id.to_string()
}

#[tokio::test]
async fn they_show_an_unhealthy_target_and_remove_only_a_stray() -> Result<()> {
    let (world, _controller) = start(&[]).await?;
    let tcp = json!({"controlPlaneLoadBalancer": {"healthCheck": {"protocol": "tcp"}}});
    world.create_cluster(ClusterManifests::new(CLUSTER).spec(tcp)).await;
    world.hcloud.route("well", Backend::Status(200));
    for name in ["well", "sick"] {
        world.create_machine(MachineManifests::worker(CLUSTER, name).control_plane()).await;
    }
    for (name, health) in [("well", "Healthy"), ("sick", "Unhealthy")] {
        world.until_provisioned(name).await;
        world.join(name).await;
        world.until_condition(Kind::HCLOUD_MACHINE, name, Style::New, "LoadBalancerTargetHealthy", health).await;
    }
    world.until_condition(Kind::HETZNER_CLUSTER, CLUSTER, Style::New, "LoadBalancerHealthCheck", "TcpOnly").await;
    let [well, sick] = [world.get(Kind::HCLOUD_MACHINE, "well").await, world.get(Kind::HCLOUD_MACHINE, "sick").await];
    let [well, sick] = [&well, &sick].map(|machine| server_of(machine).to_string());
    let (good, bad) = (format!("✓ well (server {well})  healthy"), format!("✗ sick (server {sick})  unhealthy"));
    let lines = ["1 cluster, 2 of 2 machines ready", "✗ cluster/blue", "! TcpOnly: ", &good, &bad];
    let is_shown = async || Some(herdsman(&world, &["status"]).await).filter(|said| said.out.contains(&bad));
    world.eventually("status shows the sick target", is_shown).await.shows(&lines);
    herdsman(&world, &["explain", "cluster/blue"]).await.shows(&["HetznerCluster blue", "Problem: ", &bad]);
    let explained = herdsman(&world, &["explain", "machine/well", "-ojson"]).await.json();
    assert_eq!((explained.text("/kind"), explained.text("/server/vm")), ("HCloudMachine", well.as_str()));
    herdsman(&world, &["explain", "hcma/nobody"]).await.fails_with("no Hetzner machine nobody in namespace");

    // To someone with few rights, the kinds that are not installed look forbidden.
    let kinds = "--resource=hetznerclusters,hcloudmachines,hetznerbaremetalmachines,hetznerbaremetalhosts";
    world.kubectl(&["create", "role", "viewer", "--verb=list", kinds], "").await;
    world.kubectl(&["create", "rolebinding", "viewer", "--role=viewer", "--user", User::Restricted.name()], "").await;
    let as_viewer = format!("--kubeconfig={}", world.control.kubeconfig(User::Restricted)?.display());
    let is_allowed = async || Some(herdsman(&world, &["status", &as_viewer]).await).filter(|said| said.succeeded);
    assert!(!world.eventually("the role counts", is_allowed).await.shows(&[&good]).out.contains("left out"));

    let (stray, foreign) = (plant(&world, "leftover", CLUSTER), plant(&world, "other", "green"));
    let terminate = async |id: &str| herdsman(&world, &["orphans", "--terminate", id, "--yes"]).await;
    herdsman(&world, &["orphans"]).await.shows(&[
        "cluster blue: 1 stray VM",
        &stray,
        "there is no Secret blue-kubeconfig",
    ]);
    terminate(&stray).await.fails_with("cannot tell whether");
    let _workload = world.connect_workload(CLUSTER).await;
    terminate(&well).await.fails_with("Machine well stands for");
    terminate(&foreign).await.fails_with("lacks this cluster's tags");
    world.set_paused(CLUSTER, true).await;
    terminate(&stray).await.fails_with("is paused");
    assert_eq!(world.hcloud.servers().len(), 4);
    world.set_paused(CLUSTER, false).await;
    terminate(&stray).await.shows(&["Terminated"]);
    let is_gone = async || world.hcloud.servers().iter().all(|server| server.name != "leftover");
    world.eventually("the stray is gone", is_gone).await;
    assert_eq!(world.hcloud.servers().len(), 3);
    Ok(())
}
