//! Nothing is adopted, changed or deleted that is not provably this cluster's, and nothing of its own is left behind.

use herdsman_sim::hcloud::Network;

use crate::steps::*;

#[tokio::test]
async fn its_own_server_is_found_again_and_a_strangers_is_left_alone() -> Result<()> {
    let (world, controller) = start(&[]).await?;
    ready_cluster(&world, blue()).await;
    world.hcloud.on(Operation::CreateServer).once().disconnect_after_effect();
    ready_machine(&world, worker("unanswered")).await;
    let creation = world.hcloud.on(Operation::CreateServer).once().hold_after_effect();
    world.create_machine(worker("unrecorded")).await;
    creation.arrived().await;
    controller.restart()?;
    world.until_ready(SERVER, "unrecorded").await;
    assert_eq!(world.hcloud.ledger().created().len(), 2);

    let lookalike = labels([("caph-cluster-blue", "owned"), ("machine.caph-name", "claimed"), (CLAIM, "1_another")]);
    let strangers = [Server::new("plain"), Server { labels: lookalike, ..Server::new("claimed") }];
    let strangers = strangers.map(|server| world.hcloud.plant_server(server));
    let earlier = world.hcloud.ledger();
    for stranger in &strangers {
        world.create_machine(worker(&stranger.name)).await;
        assert!(until_waiting(&world, SERVER, &stranger.name, "NameClash").await.contains(&stranger.id.to_string()));
    }
    listings(&world, 4).await;
    assert!(world.hcloud.ledger().since(&earlier).count(Operation::CreateServer) <= 2);
    delete_cluster(&world, CLUSTER).await;
    let left: Vec<_> = world.hcloud.servers().into_iter().map(|it| (it.id, it.labels, it.status)).collect();
    assert_eq!(left, strangers.map(|it| (it.id, it.labels, it.status)));
    Ok(())
}

#[tokio::test]
async fn a_machine_that_is_deleted_while_its_server_is_being_created_leaves_none() -> Result<()> {
    let (world, controller) = start(&[]).await?;
    ready_cluster(&world, blue()).await;
    let creation = world.hcloud.on(Operation::CreateServer).once().hold();
    world.create_machine(worker("brief")).await;
    creation.arrived().await;
    controller.kill();
    world.delete(Kind::CAPI_MACHINE, "brief").await;
    world.until(SERVER, "brief", "is being deleted", Value::is_deleted).await;
    let successor = world.start_controller(caph(&world, &["--cloud-consistency-window=5m"]))?;
    successor.ready().await?;
    listings(&world, 3).await;
    creation.release();
    world.until_gone(SERVER, "brief").await;
    let ledger = world.hcloud.ledger();
    assert_eq!((ledger.created().len(), ledger.deleted()), (1, ledger.created()));
    Ok(())
}

#[tokio::test]
async fn a_cluster_of_the_same_name_elsewhere_is_a_clash_and_takes_nothing_with_it() -> Result<()> {
    let (world, _controller) = start(&[]).await?;
    ready_cluster(&world, with_network(blue())).await;
    ready_machine(&world, worker("hand")).await;
    world.until_condition(SITE, CLUSTER, Style::New, "PlacementGroupsSynced", "True").await;
    let earlier = world.hcloud.ledger();

    let other = world.second_namespace().await?;
    other.start_controller(caph(&other, &["--orphan-grace=0s"]))?;
    other.create_cluster(with_network(blue())).await;
    other.create_machine(worker("hand")).await;
    until_waiting(&other, SITE, CLUSTER, "NameClash").await;
    until_waiting(&other, SERVER, "hand", "NameClash").await;
    delete_cluster(&other, CLUSTER).await;
    assert!(world.hcloud.ledger().since(&earlier).writes().is_empty());

    // Nor is what merely has the name, or the label and no claim, taken without more to go on.
    let unclaimed =
        Network { labels: labels([("caph-cluster-red", "owned")]), ..Network::new("red", "127.0.64.0/24".parse()?) };
    let id = world.hcloud.plant_network(unclaimed);
    world.create_cluster(with_network(ClusterManifests::new("red"))).await;
    until_waiting(&world, SITE, "red", "NameClash").await;
    world.patch(SITE, "red", json!({"metadata": {"annotations": {"herdsman/take-over": "true"}}})).await;
    assert_eq!(world.until_ready(SITE, "red").await["status"]["networkStatus"]["id"], id);
    Ok(())
}

#[tokio::test]
async fn a_cluster_of_the_same_name_that_wants_other_things_deletes_only_its_own() -> Result<()> {
    let (world, _controller) = start(&[]).await?;
    let without_balancer =
        json!({"controlPlaneLoadBalancer": {"enabled": false}, "controlPlaneEndpoint": {"host": "api.test"}});
    ready_cluster(&world, with_network(blue()).spec(without_balancer)).await;
    world.until_condition(SITE, CLUSTER, Style::New, "PlacementGroupsSynced", "True").await;
    until_a_later_second(&world).await;

    let other = world.second_namespace().await?;
    other.start_controller(caph(&other, &[]))?;
    ready_cluster(&other, blue().spec(json!({"hcloudPlacementGroups": [{"name": "planes"}]}))).await;
    listings(&other, 2).await;
    until_waiting(&other, SITE, CLUSTER, "NameClash").await;
    delete_cluster(&other, CLUSTER).await;
    let cloud = &world.hcloud;
    assert_eq!([cloud.balancers().len(), cloud.networks().len(), cloud.placement_groups().len()], [0, 1, 1]);
    Ok(())
}

#[tokio::test]
async fn a_move_changes_nothing_in_the_cloud_but_the_claims() -> Result<()> {
    let (old, _controller) = start(&[]).await?;
    ready_cluster(&old, with_network(blue())).await;
    let plane = ready_machine(&old, worker("plane").control_plane()).await;
    until_balancer(&old, "the server is a target", |it| it.targets_server(plane)).await;
    old.until(Kind::SECRET, capi::SECRET, "is owned", |it| !it.items("/metadata/ownerReferences").is_empty()).await;
    until_a_later_second(&old).await;
    let (new, earlier) = (old.second_namespace().await?, old.hcloud.ledger());
    new.start_controller(caph(&new, &[]))?;

    old.move_to(&new).await;
    new.until_ready(SITE, CLUSTER).await;
    let machine = new.until_ready(SERVER, "plane").await;
    let is_claimed = async || new.hcloud.server(plane).unwrap().labels[CLAIM].ends_with(machine.text("/metadata/uid"));
    new.eventually("the server bears the new claim", is_claimed).await;
    let relabels =
        [Operation::UpdateServer, Operation::UpdateBalancer, Operation::UpdateNetwork, Operation::UpdatePlacementGroup];
    assert!(new.hcloud.ledger().since(&earlier).writes().iter().all(|call| relabels.contains(&call.operation)));
    delete_cluster(&new, CLUSTER).await;
    assert_cloud_is_empty(&new);
    Ok(())
}

/// Claims are ordered by whole seconds.
async fn until_a_later_second(world: &HetznerWorld) {
    let second = jiff::Timestamp::now().as_second();
    world.eventually("the next second has begun", async || jiff::Timestamp::now().as_second() > second).await;
}

#[tokio::test]
async fn a_controller_that_comes_back_after_a_restore_elsewhere_touches_nothing() -> Result<()> {
    let (old, controller) = start(&["--orphan-grace=0s"]).await?;
    ready_cluster(&old, blue()).await;
    old.connect_workload(CLUSTER).await;
    let kept = ready_machine(&old, worker("kept")).await;
    ready_machine(&old, worker("removed")).await;
    old.until(Kind::SECRET, capi::SECRET, "is owned", |it| !it.items("/metadata/ownerReferences").is_empty()).await;
    controller.kill();
    until_a_later_second(&old).await;
    let new = old.second_namespace().await?;
    old.copy_to(&new).await;
    new.start_controller(caph(&new, &[]))?;
    new.until_ready(SITE, CLUSTER).await;
    let claim = new.until_ready(SERVER, "kept").await["metadata"]["uid"].take();
    new.eventually("it is claimed", async || new.hcloud.server(kept).unwrap().labels[CLAIM].ends_with(claim.text("")))
        .await;
    new.delete(Kind::CAPI_MACHINE, "removed").await;
    new.until_gone(SERVER, "removed").await;
    ready_machine(&new, worker("added")).await;
    let earlier = old.hcloud.ledger();

    controller.restart()?;
    for (kind, name) in [(SITE, CLUSTER), (SERVER, "kept"), (SERVER, "removed")] {
        until_waiting(&old, kind, name, "Superseded").await;
    }
    assert!(!old.list(Kind::CAPI_MACHINE).await.iter().any(is_asked_to_go));
    delete_cluster(&old, CLUSTER).await;
    assert!(old.hcloud.ledger().since(&earlier).writes().is_empty());
    Ok(())
}

#[tokio::test]
async fn only_its_own_orphans_without_a_ready_node_are_collected() -> Result<()> {
    let (world, controller) = start(&["--orphan-grace=1s"]).await?;
    ready_cluster(&world, blue()).await;
    let workload = world.connect_workload(CLUSTER).await;
    workload.fail(Fault::Status(503));
    let own = world.hcloud.server(ready_machine(&world, worker("model")).await).unwrap().labels;
    let plant = |name: &str, changes: &[(&str, &str)]| {
        let mut labels = own.clone();
        labels.extend(
            hcloud::labels([("machine.caph-name", name), (CLAIM, "1_gone")])
                .into_iter()
                .chain(hcloud::labels(changes.iter().copied())),
        );
        world.hcloud.plant_server(Server { labels, ..Server::new(name) }).id
    };
    let (orphan, serving) = (plant("orphan", &[]), plant("serving", &[]));
    plant("other-controller", &[("herdsman/owner", "another")]);
    plant("other-namespace", &[("herdsman/cluster", "another")]);
    let node = json!({"spec": {"providerID": format!("hcloud://{serving}")}, "status": {"conditions": [{"type": "Ready", "status": "True"}]}});
    world
        .target
        .cluster()
        .create(&json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "serving"}}).with(node))
        .await?;
    let kept =
        async |reason, count| controller.metric("herdsman_stray_vms", &[("reason", reason)]).await == Some(count);
    world.eventually("they are kept while the Nodes are unknown", async || kept("NodesUnknown", 2.0).await).await;
    listings(&world, 6).await;
    assert!(world.hcloud.ledger().deleted().is_empty());

    workload.heal();
    world.eventually("the orphan is collected", async || world.hcloud.server(orphan).is_none()).await;
    listings(&world, 5).await;
    assert_eq!(world.hcloud.ledger().deleted(), [orphan]);
    assert!(kept("NodeReady", 1.0).await && kept("OtherOwner", 2.0).await && has_event(&world, "StrayVms").await);
    Ok(())
}
