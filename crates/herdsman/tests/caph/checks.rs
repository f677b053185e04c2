//! The balancer's check of the API servers: the default, the fallback to TCP, and changes that must not cause an outage.

use herdsman_sim::hcloud::{CheckProtocol, HealthCheck};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::steps::*;

const GATE: &str = "capi.syself.com/http-health-check-for-controlplane-loadbalancer";

fn check(world: &HetznerWorld) -> HealthCheck {
    balancer(world).service(capi::ENDPOINT_PORT).unwrap().health_check.clone()
}

async fn until_check(world: &HetznerWorld, reason: &str) -> Value {
    world.until_condition(SITE, CLUSTER, Style::New, "LoadBalancerHealthCheck", reason).await
}

async fn until_proof(world: &HetznerWorld, proof: &str) {
    until_balancer(world, proof, |it| it.labels.get("herdsman/check").is_some_and(|held| held == proof)).await;
}

/// A cluster with a TCP check, and a healthy control plane that answers HTTP requests with `status`.
async fn serving_cluster(world: &HetznerWorld, status: u16) -> u64 {
    world.hcloud.route("plane", Backend::Status(status));
    ready_cluster(world, blue().spec(json!({"controlPlaneLoadBalancer": {"healthCheck": {"protocol": "tcp"}}}))).await;
    let id = ready_machine(world, worker("plane").control_plane()).await;
    world.until_condition(SITE, CLUSTER, Style::New, "LoadBalancerTargetsHealthy", "True").await;
    id
}

fn quick_check(protocol: &str) -> Value {
    json!({"healthCheck": {"protocol": protocol, "path": "/readyz", "intervalSeconds": 3, "timeoutSeconds": 1, "retries": 1}})
}

#[tokio::test]
async fn a_default_that_has_worked_outlasts_any_outage() -> Result<()> {
    let (world, controller) = start(&["--balancer-check-patience=500ms"]).await?;
    ready_cluster(&world, blue()).await;
    let (first, ledger) = (check(&world), world.hcloud.ledger());
    let sent = &ledger.calls_to(Operation::CreateBalancer).next().unwrap().request["services"][0]["health_check"];
    assert_eq!(
        (&sent["protocol"], &sent["http"]["tls"], &sent["http"]["path"]),
        (&json!("http"), &json!(true), &json!("/readyz"))
    );
    assert_eq!(
        (&sent["http"]["status_codes"], &sent["http"]["domain"]),
        (&json!(["2??", "401"]), &json!("kubernetes"))
    );

    // The API server takes longer to start than the patience lasts, so TCP gets a turn.
    ready_machine(&world, worker("plane").control_plane()).await;
    world.eventually("TCP is tried", async || check(&world).protocol == CheckProtocol::Tcp).await;
    world.eventually("the default is tried again", async || check(&world) == first).await;
    world.hcloud.route("plane", Backend::Status(200));
    world.connect_workload(CLUSTER).await;
    until_proof(&world, "proven").await;

    world.hcloud.route("plane", Backend::Status(500));
    until_health(&world, "plane", Health::Unhealthy).await;
    let earlier = world.hcloud.ledger();
    controller.restart()?;
    listings(&world, 8).await;
    assert_eq!(check(&world), first);
    assert!(world.hcloud.ledger().since(&earlier).writes().is_empty());
    Ok(())
}

#[tokio::test]
async fn tcp_is_kept_only_once_the_api_is_ready_while_the_default_fails() -> Result<()> {
    let (world, _controller) = start(&["--balancer-check-patience=500ms"]).await?;
    world.hcloud.route("plane", Backend::Status(403));
    ready_cluster(&world, blue()).await;
    let workload = world.connect_workload(CLUSTER).await;
    workload.fail(Fault::Status(500));
    ready_machine(&world, worker("plane").control_plane()).await;
    let turns = async || world.hcloud.ledger().count(Operation::UpdateService) >= 2;
    world.eventually("TCP has had a turn, and lost it again", turns).await;
    assert_eq!(balancer(&world).labels["herdsman/check"], "untried");

    workload.heal();
    until_proof(&world, "tcp-fallback").await;
    until_check(&world, "TcpFallback").await;
    assert_eq!(check(&world).protocol, CheckProtocol::Tcp);
    until_health(&world, "plane", Health::Healthy).await;
    Ok(())
}

#[tokio::test]
async fn a_new_check_waits_for_the_annotation_and_stays_if_a_target_passes() -> Result<()> {
    let (world, _controller) = start(&[]).await?;
    serving_cluster(&world, 200).await;
    edit_balancer_spec(&world, quick_check("https")).await;
    assert!(until_check(&world, "WaitingForAnnotation").await.text("/message").contains(GATE));
    world.patch(SITE, CLUSTER, json!({"spec": {"hcloudPlacementGroups": [{"name": "meanwhile"}]}})).await;
    world.eventually("other work goes on", async || world.hcloud.placement_groups().len() == 1).await;
    assert_eq!(check(&world).protocol, CheckProtocol::Tcp);

    world.patch(SERVER, "plane", json!({"metadata": {"annotations": {GATE: "true"}}})).await;
    until_check(&world, "ChecksReadiness").await;
    assert!(check(&world).http.is_some_and(|http| http.tls && http.path == "/readyz"));
    let ledger = world.hcloud.ledger();
    assert_eq!([Operation::UpdateService, Operation::DeleteService].map(|it| ledger.count(it)), [1, 0]);
    world.hcloud.assert_conforms();
    Ok(())
}

#[tokio::test]
async fn a_check_that_no_target_passes_is_undone_even_across_a_crash() -> Result<()> {
    let (world, controller) = start(&[]).await?;
    serving_cluster(&world, 404).await;
    let good = check(&world);
    world.patch(SERVER, "plane", json!({"metadata": {"annotations": {GATE: "true"}}})).await;
    let change = world.hcloud.on(Operation::UpdateService).once().hold_after_effect();
    edit_balancer_spec(&world, quick_check("https")).await;
    change.arrived().await;
    controller.restart()?;
    change.release();

    until_check(&world, "ChangeReverted").await;
    until_health(&world, "plane", Health::Healthy).await;
    listings(&world, 3).await;
    assert_eq!((check(&world), world.hcloud.ledger().count(Operation::UpdateService)), (good, 2));
    assert_eq!(Style::New.find(&world.get(SITE, CLUSTER).await, "Ready").unwrap()["status"], "True");
    Ok(())
}

#[tokio::test]
async fn a_check_that_fails_when_the_controller_tries_it_never_reaches_the_balancer() -> Result<()> {
    let (world, _controller) = start(&[]).await?;
    let id = serving_cluster(&world, 404).await;
    let target =
        tokio::net::TcpListener::bind((world.hcloud.server(id).unwrap().ipv4.unwrap(), capi::NODE_PORT)).await?;
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = target.accept().await {
            let _ = stream.read(&mut [0; 1024]).await;
            let _ = stream.write_all(b"HTTP/1.1 404 Not Found\r\ncontent-length: 0\r\nconnection: close\r\n\r\n").await;
        }
    });
    world.patch(SERVER, "plane", json!({"metadata": {"annotations": {GATE: "true"}}})).await;
    edit_balancer_spec(&world, quick_check("http")).await;
    assert!(until_check(&world, "ChangeRefused").await.text("/message").contains("404"));
    listings(&world, 2).await;
    assert_eq!(world.hcloud.ledger().count(Operation::UpdateService), 0);
    Ok(())
}

#[tokio::test]
async fn a_readiness_check_on_an_existing_balancer_keeps_traffic_from_the_one_api_server_that_fails_it() -> Result<()> {
    const PLANES: [&str; 3] = ["plane", "second", "third"];
    let (world, _controller) = start(&[]).await?;
    serving_cluster(&world, 200).await;
    world.hcloud.configure(|config| config.default_backend = Backend::Status(200));
    for name in PLANES {
        if name != "plane" {
            ready_machine(&world, worker(name).control_plane()).await;
        }
        world.patch(SERVER, name, json!({"metadata": {"annotations": {GATE: "true"}}})).await;
        until_health(&world, name, Health::Healthy).await;
    }
    let before = balancer(&world);
    edit_balancer_spec(&world, quick_check("https")).await;
    world.eventually("the check is changed", async || check(&world).http.is_some()).await;
    assert_eq!(traffic(&world, PLANES).await.iter().sum::<usize>(), 6);

    world.hcloud.route("second", Backend::Status(500));
    until_health(&world, "second", Health::Unhealthy).await;
    assert_eq!(traffic(&world, PLANES).await[1], 0);
    world.hcloud.route("second", Backend::Status(200));
    until_health(&world, "second", Health::Healthy).await;
    assert!(traffic(&world, PLANES).await[1] > 0);
    let (after, ledger) = (balancer(&world), world.hcloud.ledger());
    assert_eq!((after.id, after.ipv4, ledger.count(Operation::DeleteService)), (before.id, before.ipv4, 0));
    Ok(())
}
