//! The load balancer's settings, services and targets.

use herdsman_sim::hcloud::{Algorithm, Service, ServiceProtocol, Target};

use crate::steps::*;

const PROXY: &str = "capi.syself.com/proxy-protocol-for-controlplane-loadbalancer";

#[tokio::test]
async fn edits_are_applied_in_place_and_changes_by_hand_are_undone() -> Result<()> {
    let (world, _controller) = start(&[]).await?;
    let extra = |protocol, port| json!([{"protocol": protocol, "listenPort": 8132, "destinationPort": port}]);
    ready_cluster(&world, blue().spec(json!({"controlPlaneLoadBalancer": {"extraServices": extra("tcp", 8132)}})))
        .await;
    let plane = ready_machine(&world, worker("plane").control_plane()).await;
    until_balancer(&world, "the server is a target", |it| it.targets_server(plane)).await;

    let edit = json!({"type": "lb21", "algorithm": "least_connections", "extraServices": extra("http", 9000), "enableProxyProtocol": true});
    edit_balancer_spec(&world, edit).await;
    let is_as_wanted = |it: &Balancer| {
        let extra = it.service(8132).map(|extra| (extra.protocol, extra.destination_port, extra.health_check.port));
        (it.balancer_type.as_str(), it.algorithm, it.services.len()) == ("lb21", Algorithm::LeastConnections, 2)
            && extra == Some((ServiceProtocol::Http, 9000, 9000))
            && it.service(capi::ENDPOINT_PORT).is_some_and(|api| api.destination_port == capi::NODE_PORT)
            && it.targets_server(plane)
            && it.labels.contains_key("caph-cluster-blue")
    };
    until_balancer(&world, "the edits are made, though the PROXY protocol waits", is_as_wanted).await;
    world.until_condition(SITE, CLUSTER, Style::New, "LoadBalancerReady", "WaitingToActivateProxyProtocol").await;
    assert!(!balancer(&world).service(capi::ENDPOINT_PORT).unwrap().proxyprotocol);
    world.patch(SERVER, "plane", json!({"metadata": {"annotations": {PROXY: "true"}}})).await;
    world.until_condition(SITE, CLUSTER, Style::New, "LoadBalancerHealthCheck", "TcpOnly").await;
    assert!(balancer(&world).service(capi::ENDPOINT_PORT).unwrap().proxyprotocol);

    let by_hand = Target::server(world.hcloud.plant_server(Server::new("added-by-hand")).id);
    world.hcloud.edit_balancer(balancer(&world).id, |it| {
        (it.targets, it.algorithm) = (vec![by_hand.clone()], Algorithm::RoundRobin);
        it.services = vec![Service::tcp(capi::ENDPOINT_PORT, 1), Service::tcp(22, 22)];
        it.labels.remove("caph-cluster-blue");
    });
    until_balancer(&world, "all is put right", is_as_wanted).await;
    assert!(balancer(&world).targets.contains(&by_hand), "a target that no machine stands for stays");
    assert_eq!(world.hcloud.ledger().count(Operation::CreateBalancer), 1);
    world.hcloud.assert_conforms();
    Ok(())
}

#[tokio::test]
async fn a_control_plane_joins_once_its_api_server_is_healthy_and_leaves_before_its_drain() -> Result<()> {
    let (world, _controller) = start(&[]).await?;
    world.hcloud.configure(|config| config.default_backend = Backend::Status(200));
    ready_cluster(&world, blue().under_kubeadm()).await;
    let first = ready_machine(&world, worker("first").control_plane()).await;
    until_balancer(&world, "the first needs no healthy API server", |it| it.targets_server(first)).await;
    let second = ready_machine(&world, worker("second").control_plane()).await;
    world.until_condition(SERVER, "second", Style::Old, "ServerAvailable", "WaitingForAPIServer").await;
    listings(&world, 2).await;
    assert!(!balancer(&world).targets_server(second));
    world.join("second").await;
    world.set_machine_condition("second", "APIServerPodHealthy", true).await;
    world.until_condition(SERVER, "second", Style::New, "LoadBalancerTargetHealthy", "True").await;

    world.hcloud.route("second", Backend::Status(500));
    assert!(
        until_waiting(&world, SITE, CLUSTER, "TargetUnhealthy")
            .await
            .contains(&format!("second (server {second}) is unhealthy"))
    );
    until_waiting(&world, SERVER, "second", "TargetUnhealthy").await;
    assert!(balancer(&world).targets_server(second));

    world.hold_drain("first").await;
    world.delete(Kind::CAPI_MACHINE, "first").await;
    until_balancer(&world, "it leaves while its Node is drained", |it| !it.targets_server(first)).await;
    assert!(!world.get(SERVER, "first").await.is_deleted() && world.hcloud.server(first).is_some());
    Ok(())
}

#[tokio::test]
async fn a_balancer_that_the_user_brings_or_protects_outlives_its_cluster() -> Result<()> {
    let (world, _controller) = start(&[]).await?;
    world.create_cluster(blue().spec(json!({"controlPlaneLoadBalancer": {"name": "mine"}}))).await;
    world.until_condition(SITE, CLUSTER, Style::Old, "LoadBalancerReady", "LoadBalancerFailedToOwn").await;
    let taken =
        Balancer { labels: labels([("caph-cluster-green", "owned"), ("team", "red")]), ..Balancer::new("mine") };
    let id = world.hcloud.plant_balancer(taken).id;
    until_waiting(&world, SITE, CLUSTER, "NameClash").await;
    assert!(world.hcloud.ledger().writes().is_empty());
    world.hcloud.edit_balancer(id, |it| _ = it.labels.remove("caph-cluster-green"));
    world.until_ready(SITE, CLUSTER).await;
    until_balancer(&world, "it serves the API", |it| it.service(capi::ENDPOINT_PORT).is_some()).await;

    let protected =
        ready_cluster(&world, ClusterManifests::new("red")).await["status"]["controlPlaneLoadBalancer"]["id"].take();
    world.hcloud.edit_balancer(protected.as_u64().unwrap(), |it| it.protected = true);
    world.until(SITE, "red", "is protected", |it| it["status"]["controlPlaneLoadBalancer"]["protected"] == true).await;
    delete_cluster(&world, CLUSTER).await;
    let secret = world.get(Kind::SECRET, capi::SECRET).await;
    assert_eq!(
        (secret.items("/metadata/finalizers").len(), secret.text("/metadata/ownerReferences/0/name")),
        (1, "red")
    );
    delete_cluster(&world, "red").await;
    let left: Vec<_> = world.hcloud.balancers().into_iter().map(|it| it.labels).collect();
    assert_eq!(left, [labels([("team", "red")]), labels([])]);
    Ok(())
}
