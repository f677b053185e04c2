//! Pools replace, adopt and count their machines.

use herdsman_sim::ec2::Action;

use crate::rig::*;

async fn until_status(world: &World, kind: Kind<'_>, name: &str, counters: &[(&str, i64)]) {
    let holds = async || {
        let object = world.get(kind, name).await;
        object["status"]["observedGeneration"] == object["metadata"]["generation"]
            && counters.iter().all(|(counter, count)| object["status"][counter].as_i64().unwrap_or(0) == *count)
    };
    world.eventually(&format!("{name} counts {counters:?}"), holds).await;
}

async fn until_event(world: &World, object: &str, reason: &str) {
    let is_it = |event: &Value| event.text("/involvedObject/name") == object && event["reason"] == reason;
    world
        .eventually(&format!("{object} has the event {reason}"), async || world.events().await.iter().any(is_it))
        .await;
}

#[tokio::test]
async fn a_machine_that_never_joins_is_replaced_after_its_creation_timeout() -> Result<()> {
    let (world, _) = start(&["--machine-creation-timeout=2s"]).await?;
    world.kubelets.never_join(|_| true);
    world.apply_pool("pool", 1).await;
    world.eventually("a replacement is launched", async || world.ec2.instances().len() >= 2).await;
    let first = world.ec2.instances().remove(0);
    world.until_gone(Kind::MACHINE, &first.tags["Name"]).await;
    until_event(&world, &first.tags["Name"], "CreationTimedOut").await;
    assert_eq!(world.ec2.ledger().terminated()[0], first.id);

    world.scale("pool", 0).await;
    until_nothing_is_left(&world).await;
    Ok(())
}

#[tokio::test]
async fn unhealthy_machines_are_replaced_one_at_a_time() -> Result<()> {
    let (world, _) = start(&["--machine-health-timeout=1s"]).await?;
    world.apply_pool("pool", 4).await;
    let machines = world.until_running(4).await;
    let sick = &machines[..2];
    world.kubelets.hold_joins(|_| true);
    for machine in sick {
        world.kubelets.set_condition(node_name(machine), "KernelDeadlock", "True").await?;
    }
    let is_queued = async || {
        let machines = world.machines().await;
        let count = |pointer, text| machines.iter().filter(|machine| machine.text(pointer).contains(text)).count();
        (machines.len(), count(PHASE, "Pending"), count("/status/lastKnownState", "RepairQueued")) == (4, 1, 1)
    };
    world.eventually("one is gone and the other waits for the replacement to join", is_queued).await;
    let earlier = world.ec2.ledger();
    let has_waited = async || world.ec2.ledger().since(&earlier).count(Action::DescribeInstanceStatus) >= 10;
    world.eventually("the replacement has been polled for a while", has_waited).await;
    assert_eq!((world.ec2.ledger().launched().len(), world.ec2.ledger().terminated().len()), (5, 1));

    world.kubelets.release_joins();
    for machine in sick {
        world.until_gone(Kind::MACHINE, machine.name()).await;
        until_event(&world, machine.name(), "HealthTimedOut").await;
    }
    world.until_running(4).await;
    let terminated = world.ec2.ledger().terminated();
    assert!(terminated.len() == 2 && sick.iter().all(|machine| terminated.contains(&vm_of(machine).into())));
    Ok(())
}

#[tokio::test]
async fn a_set_adopts_what_matches_and_releases_what_no_longer_does() -> Result<()> {
    let (world, _) = start(&[]).await?;
    let labelled = |name: &str| json!({"metadata": {"labels": {"name": name}}});
    let owner = async |machine| world.get(Kind::MACHINE, machine).await["metadata"]["ownerReferences"][0].clone();
    world.apply_class("class").await;
    world.apply(&manifests::machine("stray", "class").with(labelled("set"))).await;
    world.apply(&manifests::machine("other", "class").with(labelled("other"))).await;
    world.until_running(2).await;

    let set = manifests::machine_set("set", "class", 2);
    let set = world.apply(&set.with(json!({"spec": {"template": {"metadata": {"labels": {"tier": "a"}}}}}))).await;
    let counters = [("replicas", 2), ("readyReplicas", 2), ("availableReplicas", 2), ("fullyLabeledReplicas", 1)];
    until_status(&world, Kind::MACHINE_SET, "set", &counters).await;
    assert_eq!((&owner("stray").await["uid"], owner("other").await), (&set["metadata"]["uid"], Value::Null));
    assert_eq!(world.ec2.ledger().launched().len(), 3);

    world.patch(Kind::MACHINE, "stray", labelled("released")).await;
    world.until_running(4).await;
    until_status(&world, Kind::MACHINE_SET, "set", &[("replicas", 2), ("fullyLabeledReplicas", 2)]).await;
    assert_eq!(owner("stray").await, Value::Null);

    world.delete(Kind::MACHINE_SET, "set").await;
    world.until_gone(Kind::MACHINE_SET, "set").await;
    assert_eq!(world.until_running(2).await.iter().map(Object::name).collect::<Vec<_>>(), ["other", "stray"]);
    assert_eq!(world.ec2.ledger().terminated().len(), 2);
    Ok(())
}

#[tokio::test]
async fn a_deployment_counts_machines_that_join_run_and_ail() -> Result<()> {
    let (world, _) = start(&[]).await?;
    let until_ready = async |ready: i64| {
        let all = [("replicas", 3), ("updatedReplicas", 3), ("unavailableReplicas", 3 - ready)];
        let counters = [&all[..], &[("readyReplicas", ready), ("availableReplicas", ready)]].concat();
        until_status(&world, Kind::MACHINE_DEPLOYMENT, "pool", &counters).await;
        assert_eq!(world.get(Kind::MACHINE_DEPLOYMENT, "pool").await.is("Available"), ready == 3);
    };
    world.kubelets.hold_joins(|_| true);
    world.apply_pool("pool", 3).await;
    until_ready(0).await;
    world.kubelets.release_joins();
    until_ready(3).await;
    let machine = world.machines().await.remove(0);
    world.kubelets.go_dark(node_name(&machine)).await?;
    until_ready(2).await;
    world.kubelets.come_back(node_name(&machine)).await?;
    until_ready(3).await;
    Ok(())
}

#[tokio::test]
async fn kubectl_scales_a_pool_and_shows_its_columns() -> Result<()> {
    let (world, _) = start(&[]).await?;
    world.apply_pool("pool", 1).await;
    world.kubectl(&["scale", "mcd/pool", "--replicas=2"], "").await;
    let machine = world.until_running(2).await.remove(0);
    // Statuses are coalesced, so either may come first.
    let set = machine.text("/metadata/ownerReferences/0/name");
    for (kind, name) in [(Kind::MACHINE_DEPLOYMENT, "pool"), (Kind::MACHINE_SET, set)] {
        until_status(&world, kind, name, &[("readyReplicas", 2)]).await;
    }

    // Cells may be empty, so each is found by the place of its heading.
    let assert_shows = async |kind: &str, cells: &[(&str, &str)]| {
        let table = world.kubectl(&["get", kind, "--output=wide"], "").await;
        let (headings, row) = table.split_once('\n').unwrap();
        for (heading, cell) in cells {
            let start = headings.find(&format!(" {heading}")).unwrap_or_else(|| panic!("no {heading} in\n{table}"));
            assert_eq!(row[start + 1..].split([' ', '\n']).next(), Some(*cell), "{heading} in\n{table}");
        }
    };
    assert_shows("mcd", &[("READY", "2"), ("DESIRED", "2"), ("UP-TO-DATE", "2"), ("AVAILABLE", "2")]).await;
    assert_shows("mcs", &[("DESIRED", "2"), ("CURRENT", "2"), ("READY", "2")]).await;
    let provider_id = machine.text("/spec/providerID");
    assert_shows("mc", &[("STATUS", "Running"), ("NODE", node_name(&machine)), ("PROVIDERID", provider_id)]).await;
    assert_eq!(world.kubectl(&["get", "mcc", "--output=name"], "").await, "machineclass.machine.sapcloud.io/pool\n");
    Ok(())
}
