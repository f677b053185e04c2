//! A cluster and its cloud servers from creation to deletion.

use herdsman_sim::hcloud::{PlacementGroup, ServerStatus, SshKey};

use crate::steps::*;

#[tokio::test]
async fn a_cluster_comes_and_goes_under_the_originals_names() -> Result<()> {
    let (world, controller) = start(&[]).await?;
    world.hcloud.plant_ssh_key(SshKey::random("extra"));
    let mut cluster = with_network(blue());
    let token = format!("\u{feff}{}\r\n", hcloud::TOKEN);
    cluster.secret = cluster
        .secret
        .with(json!({"data": null, "stringData": {capi::TOKEN_KEY: token, "hcloud-ssh-key-name": "extra\n"}}));
    let site = ready_cluster(&world, cluster).await;
    let address = balancer(&world).ipv4.to_string();
    assert_eq!(site["spec"]["controlPlaneEndpoint"], json!({"host": address, "port": capi::ENDPOINT_PORT}));
    assert_eq!(site["status"]["failureDomains"], json!({"fsn1": {"controlPlane": true}}));
    assert_eq!(site["metadata"]["finalizers"], json!(["infrastructure.cluster.x-k8s.io/hetznercluster"]));
    assert!(balancer(&world).name.starts_with("blue-kube-apiserver-"));

    world.hcloud.route("plane", Backend::Status(200));
    let plane =
        ready_machine(&world, worker("plane").control_plane().spec(json!({"placementGroupName": "planes"}))).await;
    let hand = ready_machine(&world, worker("hand")).await;
    let server = world.hcloud.server(plane).unwrap();
    for (key, value) in
        [("caph-cluster-blue", "owned"), ("machine.caph-name", "plane"), ("machine_type", "control_plane")]
    {
        assert_eq!(server.labels[key], value);
    }
    assert_eq!(server.user_data, capi::user_data("plane"));
    assert_eq!(server.ssh_keys.iter().map(|key| key.name.as_str()).collect::<Vec<_>>(), [capi::SSH_KEY, "extra"]);
    let group = &world.hcloud.placement_groups()[0];
    assert_eq!((server.placement_group, group.name.as_str()), (Some(group.id), "blue-planes"));
    for (style, condition) in [(Style::Old, "Ready"), (Style::New, "Ready"), (Style::New, "LoadBalancerTargetHealthy")]
    {
        world.until_condition(SERVER, "plane", style, condition, "True").await;
    }
    let status = world.get(SERVER, "plane").await["status"].take();
    let kinds: Vec<_> = status.items("/addresses").iter().map(|address| address.text("/type")).collect();
    assert_eq!(kinds, ["ExternalIP", "ExternalIP", "InternalIP"]);
    assert_eq!((&status["bootState"], &status["instanceState"]), (&json!("OperatingSystemRunning"), &json!("running")));
    assert_eq!(balancer(&world).targets, [hcloud::Target::Server { id: plane, use_private_ip: true }]);
    let is_owned = |secret: &Value| secret["metadata"]["ownerReferences"][0]["kind"] == "HetznerCluster";
    let secret = world.until(Kind::SECRET, capi::SECRET, "is owned", is_owned).await;
    assert_eq!(secret["metadata"]["finalizers"], json!(["infrastructure.cluster.x-k8s.io/caph-secret"]));
    assert_eq!(controller.metric("herdsman_machines", &[("phase", "Running")]).await, Some(2.0));

    delete_cluster(&world, CLUSTER).await;
    assert_cloud_is_empty(&world);
    let ledger = world.hcloud.ledger();
    assert_eq!([ledger.accepted(Operation::Shutdown), ledger.deleted()], [[hand, plane]; 2]);
    let secret = world.get(Kind::SECRET, capi::SECRET).await;
    assert!(secret.items("/metadata/finalizers").is_empty() && secret.items("/metadata/ownerReferences").is_empty());
    for act in ["ShuttingDown", "TerminatingVm", "RemovingResource"] {
        world.eventually(act, async || has_event(&world, act).await).await;
    }
    let said = format!("{}{}", controller.log().text(), json!(world.events().await));
    assert!(!said.contains(hcloud::TOKEN) && !said.contains("bootstrap-secret"));
    world.hcloud.assert_conforms();
    Ok(())
}

#[tokio::test]
async fn a_machine_says_what_it_lacks_and_goes_on_once_that_is_there() -> Result<()> {
    let (world, _controller) = start(&[]).await?;
    ready_cluster(&world, blue()).await;
    world.hcloud.sell_out(hcloud::ARM_SERVER_TYPE, hcloud::LOCATION);
    let mut unready = worker("unready");
    unready.machine["spec"]["bootstrap"] = json!({});
    world.create_machine(unready).await;
    let faults = [
        ("no-image", json!({"imageName": "missing"}), "ImageNotFound"),
        ("no-type", json!({"type": "missing"}), "ServerTypeNotFound"),
        ("no-key", json!({"sshKeys": [{"name": "late"}]}), "SSHKeyNotFound"),
        ("no-group", json!({"placementGroupName": "late"}), "InstanceHasNonExistingPlacementGroup"),
        ("sold-out", json!({"type": hcloud::ARM_SERVER_TYPE}), "ServerCreateFailedReason"),
        ("sold-out-too", json!({"type": hcloud::ARM_SERVER_TYPE}), "ServerCreateFailedReason"),
    ];
    for (name, spec, reason) in faults {
        world.create_machine(worker(name).spec(spec)).await;
        world.until_condition(SERVER, name, Style::Old, "ServerCreateSucceeded", reason).await;
    }
    until_waiting(&world, SERVER, "sold-out", "CapacityExhausted").await;
    world.until_condition(SERVER, "unready", Style::New, "ServerCreated", "WaitingForBootstrapData").await;
    assert!(world.hcloud.servers().is_empty());

    world.hcloud.restock(hcloud::ARM_SERVER_TYPE, hcloud::LOCATION);
    world.hcloud.plant_ssh_key(SshKey::random("late"));
    world.patch(SITE, CLUSTER, json!({"spec": {"hcloudPlacementGroups": [{"name": "late"}]}})).await;
    world
        .patch(Kind::CAPI_MACHINE, "unready", json!({"spec": {"bootstrap": {"dataSecretName": "unready-bootstrap"}}}))
        .await;
    for name in ["unready", "no-key", "no-group", "sold-out", "sold-out-too"] {
        let machine = world.until_ready(SERVER, name).await;
        assert_eq!(Style::New.find(&machine, "Waiting"), None, "{name}");
    }
    delete_cluster(&world, CLUSTER).await;
    assert_cloud_is_empty(&world);
    Ok(())
}

#[tokio::test]
async fn a_server_that_stays_off_is_started_and_one_that_ignores_a_shutdown_still_goes() -> Result<()> {
    let (world, _controller) = start(&["--server-shutdown-timeout=1s"]).await?;
    ready_cluster(&world, blue()).await;
    world.hcloud.configure(|config| (config.quirks.stays_off, config.quirks.ignores_acpi) = (true, true));
    world.create_machine(worker("drowsy")).await;
    world.until_condition(SERVER, "drowsy", Style::Old, "ServerProvisioned", "ServerOff").await;
    let id = world.hcloud.server_named("drowsy").unwrap().id;
    listings(&world, 4).await;
    let attempts: Vec<_> = world.hcloud.ledger().calls_to(Operation::PowerOn).map(|call| call.time).collect();
    assert!(attempts.windows(2).all(|pair| pair[1].duration_since(pair[0]).as_millis() >= 500), "{attempts:?}");
    world.hcloud.edit_server(id, |server| server.quirks.stays_off = false);
    world.until_ready(SERVER, "drowsy").await;

    world.hcloud.stop(id);
    until_waiting(&world, SERVER, "drowsy", "ServerOff").await;
    listings(&world, 2).await;
    assert_eq!(world.hcloud.server(id).unwrap().status, ServerStatus::Off, "a server in service is not restarted");
    world.hcloud.boot(id);
    world.until_condition(SERVER, "drowsy", Style::New, "Ready", "True").await;

    world.hcloud.on_action(Operation::DeleteServer).once().fail("action_failed");
    world.delete(Kind::CAPI_MACHINE, "drowsy").await;
    world.until_gone(SERVER, "drowsy").await;
    assert!(world.hcloud.servers().is_empty());
    assert_eq!([Operation::Shutdown, Operation::DeleteServer].map(|it| world.hcloud.ledger().count(it)), [1, 2]);
    Ok(())
}

#[tokio::test]
async fn a_template_tells_the_autoscaler_its_size_and_architecture() -> Result<()> {
    let (world, _controller) = start(&[]).await?;
    ready_cluster(&world, blue()).await;
    let owner = capi::owned_by(&world.get(Kind::CLUSTER, CLUSTER).await);
    let arm = json!({"spec": {"template": {"spec": {"type": hcloud::ARM_SERVER_TYPE}}}});
    world.apply(&capi::machine_template("arm").with(arm).with(owner.clone())).await;
    let mut of_class = capi::machine_template("of-class").with(owner);
    of_class["metadata"]["ownerReferences"][0]["kind"] = "ClusterClass".into();
    world.apply(&of_class).await;

    world.until_condition(Kind::HCLOUD_MACHINE_TEMPLATE, "arm", Style::New, "Available", "Available").await;
    let status = world.get(Kind::HCLOUD_MACHINE_TEMPLATE, "arm").await["status"].take();
    assert_eq!((&status["capacity"], &status["ownerType"]), (&json!({"cpu": "2", "memory": "4G"}), &json!("Cluster")));
    // The original's definition has no room for it.
    if std::env::var_os("HERDSMAN_TEST_CAPH_CRDS").is_none() {
        assert_eq!(status["nodeInfo"], json!({"architecture": "arm64", "operatingSystem": "linux"}));
    }
    world
        .until_condition(Kind::HCLOUD_MACHINE_TEMPLATE, "of-class", Style::New, "Available", "OwnedByClusterClass")
        .await;
    assert!(world.get(Kind::HCLOUD_MACHINE_TEMPLATE, "of-class").await["status"]["capacity"].is_null());
    Ok(())
}

#[tokio::test]
async fn what_the_original_made_is_taken_over_in_place() -> Result<()> {
    let world = HetznerWorld::start(config()).await?;
    let mark = || labels([("caph-cluster-blue", "owned"), ("team", "red")]);
    let services = vec![hcloud::Service::tcp(capi::ENDPOINT_PORT, capi::NODE_PORT)];
    let id = world.hcloud.plant_server(Server { labels: mark(), ..Server::new("old") }).id;
    let targets = vec![hcloud::Target::server(id)];
    let planted = world.hcloud.plant_balancer(Balancer {
        labels: mark(),
        services,
        targets,
        ..Balancer::new("blue-kube-apiserver-abcde")
    });
    world.hcloud.plant_placement_group(PlacementGroup { labels: mark(), ..PlacementGroup::new("blue-planes") });
    let endpoint =
        json!({"controlPlaneEndpoint": {"host": planted.ipv4}, "hcloudPlacementGroups": [{"name": "planes"}]});
    world.create_cluster(blue().spec(endpoint)).await;
    let mut machine = worker("old").control_plane().spec(json!({"providerID": format!("hcloud://{id}")}));
    machine.infrastructure["metadata"]["finalizers"] = json!(["hcloudmachine.infrastructure.cluster.x-k8s.io"]);
    world.create_machine(machine).await;

    world.start_controller(caph(&world, &[]))?;
    let machine = world.until_ready(SERVER, "old").await;
    assert_eq!(machine["metadata"]["finalizers"], json!(["infrastructure.cluster.x-k8s.io/hcloudmachine"]));
    world.until_condition(SITE, CLUSTER, Style::New, "LoadBalancerHealthCheck", "TcpOnly").await;
    world.until_condition(SITE, CLUSTER, Style::New, "PlacementGroupsSynced", "True").await;
    world
        .eventually("the server is claimed", async || world.hcloud.server(id).unwrap().labels.contains_key(CLAIM))
        .await;
    listings(&world, 2).await;
    assert_eq!([&balancer(&world).labels["team"], &world.hcloud.server(id).unwrap().labels["team"]], ["red"; 2]);
    let ledger = world.hcloud.ledger();
    let mut writes: Vec<_> = ledger.writes().iter().map(|call| call.operation).collect();
    writes.sort_unstable();
    assert_eq!(writes, [Operation::UpdatePlacementGroup, Operation::UpdateServer, Operation::UpdateBalancer]);
    delete_cluster(&world, CLUSTER).await;
    assert_cloud_is_empty(&world);
    Ok(())
}

#[tokio::test]
async fn under_the_originals_file_name_it_takes_its_flags_and_its_lease() -> Result<()> {
    const LEASE: &str = "hetzner.cluster.x-k8s.io";
    let (world, folder) = (HetznerWorld::start(config()).await?, tempfile::tempdir()?);
    std::os::unix::fs::symlink(BIN, folder.path().join("manager"))?;
    let flags = "--leader-elect=true --hetznercluster-concurrency 5 --hcloudmachine-concurrency=20 --sync-period=3m \
        --hetznerbaremetalmachine-concurrency=2 --hetznerbaremetalhost-concurrency=2 --rate-limit=5m --log-level=debug \
        --debug-hcloud-api-calls --disable-csr-approval=false --skip-crd-migration-phases=CleanupManagedFields --watch-filter=";
    let controller =
        world.start_controller(world.controller(folder.path().join("manager"), &[]).flags(flags.split_whitespace()))?;
    ready_cluster(&world, blue()).await;
    let lease = world.get(Kind::LEASE, LEASE).await;
    assert_eq!(balancer(&world).labels["herdsman/owner"], lease.text("/metadata/uid"));
    assert!(!lease.text("/spec/holderIdentity").is_empty());
    assert!(controller.terminate().await.success());
    assert!(controller.log().text().lines().all(|line| serde_json::from_str::<Value>(line).is_ok()));
    Ok(())
}
