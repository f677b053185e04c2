//! Pauses, outages, bad tokens and rate limits: none of them costs a machine.

use herdsman_sim::hcloud::Rate;

use crate::steps::*;

#[tokio::test]
async fn nothing_is_done_about_what_is_paused_skipped_or_another_controllers() -> Result<()> {
    let (world, _controller) = start(&["--watch-filter=ours"]).await?;
    let ours = json!({"metadata": {"labels": {"cluster.x-k8s.io/watch-filter": "ours"}}});
    let mark = |manifest: Value| manifest.with(ours.clone());
    let cluster = |name, annotations: Value| {
        let cluster = ClusterManifests::new(name);
        let infrastructure = mark(cluster.infrastructure).with(json!({"metadata": {"annotations": annotations}}));
        ClusterManifests { infrastructure, ..cluster }
    };
    let machine = |name| MachineManifests { infrastructure: mark(worker(name).infrastructure), ..worker(name) };
    world.create_cluster(ClusterManifests::new("unlabelled")).await;
    world.create_cluster(cluster("external", json!({"cluster.x-k8s.io/managed-by": "someone"}))).await;
    world.create_cluster(cluster("resting", json!({"cluster.x-k8s.io/paused": ""}))).await;
    ready_cluster(&world, cluster(CLUSTER, json!({}))).await;
    let doomed = ready_machine(&world, machine("doomed")).await;
    // A second cluster in the project keeps the listings coming.
    ready_cluster(&world, cluster("clock", json!({}))).await;

    world.set_paused(CLUSTER, true).await;
    listings(&world, 2).await;
    let earlier = world.hcloud.ledger();
    world.create_machine(machine("late")).await;
    world.delete(SERVER, "doomed").await;
    listings(&world, 3).await;
    assert!(world.hcloud.ledger().since(&earlier).writes().is_empty());
    assert_eq!(world.hcloud.balancers().len(), 2);

    let skip = |value| json!({"metadata": {"annotations": {"capi.syself.com/skip-namespace": value}}});
    world.patch(Kind::NAMESPACE, world.namespace(), skip("true")).await;
    // Two watches bring the two changes, so the first gets time to arrive.
    let is_still = async || world.hcloud.ledger().since(&earlier).writes().is_empty();
    world.consistently("the paused cluster rests", std::time::Duration::from_secs(1), is_still).await;
    world.set_paused(CLUSTER, false).await;
    world.consistently("the skipped namespace rests", std::time::Duration::from_secs(2), is_still).await;
    world.patch(Kind::NAMESPACE, world.namespace(), skip("false")).await;
    world.until_ready(SERVER, "late").await;
    world.eventually("the deletion goes on", async || world.hcloud.server(doomed).is_none()).await;
    Ok(())
}

#[tokio::test]
async fn nothing_is_deleted_while_the_management_cluster_is_silent() -> Result<()> {
    let (world, controller) = start(&["--freeze-after=500ms"]).await?;
    ready_cluster(&world, blue()).await;
    let id = ready_machine(&world, worker("doomed")).await;
    let reads = [Operation::GetServer, Operation::ListServers].map(|read| world.hcloud.on(read).hold());
    world.delete(SERVER, "doomed").await;
    reads[0].arrived().await;
    world.control_proxy.fail(Fault::Status(503));
    world.eventually("it is frozen", async || controller.metric("herdsman_frozen", &[]).await == Some(1.0)).await;
    reads.iter().for_each(hcloud::Fault::release);
    let earlier = world.control_proxy.ledger();
    world
        .eventually("it has probed a few more times", async || world.control_proxy.ledger().since(&earlier).len() >= 8)
        .await;
    assert_eq!([Operation::Shutdown, Operation::DeleteServer].map(|it| world.hcloud.ledger().count(it)), [0, 0]);
    world.control_proxy.heal();
    world.eventually("the deletion goes on", async || world.hcloud.server(id).is_none()).await;
    Ok(())
}

#[tokio::test]
async fn a_lost_server_is_given_up_on_only_when_no_ready_node_contradicts_the_cloud() -> Result<()> {
    let (world, _controller) = start(&["--cloud-consistency-window=0s"]).await?;
    ready_cluster(&world, blue()).await;
    let id = ready_machine(&world, worker("hand")).await;
    world.join("hand").await;
    let outage = world.hcloud.on_any().fail("unavailable");
    until_waiting(&world, SITE, CLUSTER, "CloudUnavailable").await;
    outage.release();
    listings(&world, 1).await;
    world.hcloud.delete(id);
    until_waiting(&world, SERVER, "hand", "ServerUnlisted").await;
    listings(&world, 4).await;
    assert_eq!(Style::New.find(&world.get(SERVER, "hand").await, "Ready").unwrap()["status"], "True");
    assert!(!is_asked_to_go(&world.get(Kind::CAPI_MACHINE, "hand").await));

    world.set_machine_condition("hand", "NodeReady", false).await;
    world.until(Kind::CAPI_MACHINE, "hand", "is to be replaced", is_asked_to_go).await;
    world.until_condition(SERVER, "hand", Style::Old, "ServerAvailable", "NoHCloudServerFound").await;
    delete_cluster(&world, CLUSTER).await;
    assert_eq!(world.hcloud.ledger().created(), [id]);
    Ok(())
}

#[tokio::test]
async fn a_cluster_whose_token_never_worked_goes_and_one_whose_token_was_revoked_waits() -> Result<()> {
    let (world, _controller) = start(&[]).await?;
    world.create_cluster(ClusterManifests::new("stillborn").own_secret("wrong", &"x".repeat(64))).await;
    world.create_machine(MachineManifests::worker("stillborn", "never")).await;
    world.until_condition(SITE, "stillborn", Style::Old, "HCloudTokenAvailable", "HCloudCredentialsInvalid").await;
    // The original would have put its finalizers on by now.
    for (kind, name, finalizer) in [(SITE, "stillborn", "hetznercluster"), (SERVER, "never", "hcloudmachine")] {
        let finalizers = [format!("infrastructure.cluster.x-k8s.io/{finalizer}")];
        world.patch(kind, name, json!({"metadata": {"finalizers": finalizers}})).await;
    }
    delete_cluster(&world, "stillborn").await;

    ready_cluster(&world, with_network(blue())).await;
    ready_machine(&world, worker("hand")).await;
    world.until(Kind::SECRET, capi::SECRET, "is held", |it| !it.items("/metadata/finalizers").is_empty()).await;
    world.hcloud.revoke_token(hcloud::TOKEN);
    until_waiting(&world, SERVER, "hand", "CredentialsRefused").await;
    assert_eq!(Style::Old.find(&world.get(SERVER, "hand").await, "Ready").unwrap()["status"], "True");
    let earlier = world.hcloud.ledger();
    world.delete(Kind::SECRET, capi::SECRET).await;
    world.delete(Kind::CLUSTER, CLUSTER).await;
    world.until_condition(SERVER, "hand", Style::Old, "Ready", "HCloudCredentialsInvalid").await;
    let retries = || world.hcloud.ledger().since(&earlier).calls().filter(|call| call.token == hcloud::TOKEN).count();
    world.eventually("the token has been tried again", async || retries() > 0).await;
    assert!(world.find(SERVER, "hand").await.is_some() && retries() < 10);

    let good = "y".repeat(64);
    world.hcloud.add_token(&good);
    set_token(&world, capi::SECRET, &good).await;
    world.until_gone(Kind::CLUSTER, CLUSTER).await;
    world.until_gone(Kind::SECRET, capi::SECRET).await;
    assert_cloud_is_empty(&world);
    Ok(())
}

#[tokio::test]
async fn two_hundred_servers_idle_on_few_calls_and_a_scale_up_waits_out_an_empty_budget() -> Result<()> {
    const SETTLED: usize = 200;
    let (world, controller) = start(&["--drift-period=1s"]).await?;
    world.hcloud.configure(|config| config.shuffle_unsorted = true);
    ready_cluster(&world, with_network(blue())).await;
    let are_ready = async |count| {
        controller.metric("herdsman_machines", &[("phase", "Running"), ("reason", "")]).await == Some(count as f64)
    };
    for batch in (0..SETTLED).step_by(20) {
        futures::future::join_all(
            (batch..batch + 20).map(|index| world.create_machine(worker(&format!("hand-{index}")))),
        )
        .await;
        world.eventually("the batch is ready", async || are_ready(batch + 20).await).await;
    }
    world
        .until(SITE, CLUSTER, "lists all servers", |it| {
            it.items("/status/networkStatus/attachedServers").len() == SETTLED
        })
        .await;
    let are_owned =
        |secret: &Value| !secret.name().ends_with("-bootstrap") || secret.items("/metadata/ownerReferences").len() == 2;
    world.eventually("the Secrets are owned", async || world.list(Kind::SECRET).await.iter().all(are_owned)).await;
    listings(&world, 1).await;
    let (calls, requests) = (world.hcloud.ledger(), world.control_proxy.ledger());
    controller.restart()?;
    listings(&world, 4).await;
    let calls = world.hcloud.ledger().since(&calls);
    let periods = calls.count(Operation::ListNetworks).max(calls.count(Operation::ListServers).div_ceil(4));
    // By default an hour has 36 periods, and a tenth of its budget is 360 calls.
    assert!(calls.total() <= 9 * periods && calls.writes().is_empty(), "{:?}", calls.counts());
    assert_eq!(world.control_proxy.ledger().since(&requests).count(Request::is_work), 0);

    world.hcloud.configure(|config| config.rate_limit = Rate { burst: 3600, per_second: 5.0 });
    let earlier = world.hcloud.ledger();
    controller.kill();
    let controller = world.start_controller(caph(&world, &["--drift-period=100s"]))?;
    listings(&world, 1).await;
    world.hcloud.drain();
    for index in 0..5 {
        world.create_machine(worker(&format!("extra-{index}"))).await;
    }
    let are_ready =
        async || controller.metric("herdsman_machines", &[("phase", "Running")]).await == Some(SETTLED as f64 + 5.0);
    world.eventually("the scale-up is complete", are_ready).await;
    let calls = world.hcloud.ledger().since(&earlier);
    assert!(calls.created().len() == 5 && calls.refused() <= 12, "{} refused", calls.refused());
    Ok(())
}
