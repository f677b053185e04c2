//! What the cloud knows of a VM.

use herdsman_sim::ec2::ScheduledEvent;

use super::*;

#[tokio::test]
async fn a_failed_check_is_named_on_machine_and_pool_and_outlasts_the_replacement() -> Result<()> {
    let (world, _) = start(&["--machine-impaired-timeout=5s"]).await?;
    world.ec2.configure(|ec2| ec2.initial_checks = checks(Check::Initializing));
    world.kubelets.hold_joins(|_| true);
    world.apply_pool("pool", 1).await;
    let victim = pending(&world).await;
    world.apply_class("class").await;
    let control = joining(&world, "control", json!({})).await;
    // Without the read that must precede it, the replacement waits until the test has seen the reports.
    let node_reads = |request: &Request| request.is(Verb::Get, "nodes");
    world.target_proxy.fail_when(Fault::Hang, node_reads);
    world.ec2.set_checks(vm_of(&victim), impaired());

    let names_it = |text: &str| text.contains("reachability") && text.contains(SINCE);
    let machine = until_cause(&world, victim.name(), "VmImpaired").await;
    assert!(names_it(machine.text(DESCRIPTION)) && machine.text(STATE) == "Failed", "{machine}");
    for kind in [Kind::MACHINE_SET, Kind::MACHINE_DEPLOYMENT] {
        let lists_it =
            async || names_it(world.list(kind).await[0].text("/status/failedMachines/0/lastOperation/description"));
        world.eventually("the pool lists the failure", lists_it).await;
    }
    world.target_proxy.heal();
    world.until_gone(Kind::MACHINE, victim.name()).await;
    world.kubelets.release_joins();
    world.until_running(2).await;

    let [replaced] = &until_replacements(&world, "pool", 1).await[..] else { panic!("more than one was replaced") };
    assert!(replaced["cause"] == "VmImpaired" && names_it(replaced.text("/description")), "{replaced}");
    assert!(until_problem(&world, "pool", None).await.items("/status/failedMachines").is_empty());
    assert_eq!(world.ec2.ledger().terminated(), [vm_of(&victim)]);
    assert_eq!(vm_of(&world.get(Kind::MACHINE, "control").await), control);
    assert_eq!(events_about(&world, "control").await, [""; 0]);
    Ok(())
}

#[tokio::test]
async fn a_vm_that_the_cloud_ends_is_replaced_without_any_timeout_whether_joined_or_joining() -> Result<()> {
    let (world, _) = start(&[]).await?;
    world.apply_pool("pool", 1).await;
    let joined = world.until_running(1).await.remove(0);
    world.kubelets.hold_joins(|_| true);
    world.ec2.terminate(vm_of(&joined), "Server.SpotInstanceTermination");
    world.until_gone(Kind::MACHINE, joined.name()).await;
    world.until_gone(Kind::NODE, joined.text("/metadata/labels/node")).await;
    let joining = pending(&world).await;
    world.ec2.terminate(vm_of(&joining), "Client.VolumeLimitExceeded");
    world.until_gone(Kind::MACHINE, joining.name()).await;
    world.kubelets.release_joins();
    world.until_running(1).await;

    let replaced = until_replacements(&world, "pool", 2).await;
    for (machine, why) in [(&joined, "SpotInstanceTermination"), (&joining, "VolumeLimitExceeded")] {
        let entry = replaced.iter().find(|entry| entry["machine"] == machine.name()).unwrap();
        assert!(entry["cause"] == "VmGone" && entry.text("/description").contains(why), "{entry}");
    }
    assert_eq!((world.ec2.ledger().launched().len(), world.nodes().await.len()), (3, 1));
    Ok(())
}

#[tokio::test]
async fn doubtful_checks_one_bad_look_and_a_missing_permission_fail_nothing() -> Result<()> {
    let (world, _) = start_steady(&["--machine-impaired-timeout=1ms"]).await?;
    world.kubelets.hold_joins(|_| true);
    world.apply_class("class").await;
    let vm = joining(&world, "new", json!({})).await;
    let untouched = until_cause(&world, "new", "AwaitingNode").await;
    assert_eq!(untouched.text(STATE), "Processing");
    for doubtful in [Check::Initializing, Check::InsufficientData] {
        world.ec2.set_checks(&vm, StatusChecks { instance: doubtful, system: doubtful, attached_ebs: doubtful });
        until_looked_at(&world, &vm, 3).await;
    }
    for _ in 0..2 {
        let [bad_look, next_look] = [(); 2].map(|()| world.ec2.on(Action::DescribeInstanceStatus).once().hold());
        bad_look.arrived().await;
        world.ec2.set_checks(&vm, impaired());
        bad_look.release();
        next_look.arrived().await;
        world.ec2.set_checks(&vm, checks(Check::Ok));
        next_look.release();
        until_looked_at(&world, &vm, 1).await;
    }
    world.ec2.on(Action::DescribeInstanceStatus).deny().arrived().await;
    world.ec2.set_checks(&vm, impaired());
    let before = world.ec2.ledger();
    let polls_on = async || world.ec2.ledger().since(&before).count(Action::DescribeInstances) >= 4;
    world.eventually("the VM has been read again", polls_on).await;

    let version = "/metadata/resourceVersion";
    assert_eq!(world.get(Kind::MACHINE, "new").await.text(version), untouched.text(version), "it was written to");
    world.kubelets.release_joins();
    world.until_running(1).await;
    assert_eq!(events_about(&world, "new").await, [""; 0]);
    Ok(())
}

#[tokio::test]
async fn with_a_timeout_of_zero_a_failed_check_is_one_event_and_clears_on_recovery() -> Result<()> {
    let (world, _) = start(&["--machine-impaired-timeout=0"]).await?;
    world.kubelets.hold_joins(|_| true);
    world.apply_pool("pool", 1).await;
    let machine = pending(&world).await;
    let (name, vm) = (machine.name(), vm_of(&machine));
    for round in 1..=2 {
        world.ec2.set_checks(vm, impaired());
        until_problem(&world, "pool", Some("VmImpaired")).await;
        until_looked_at(&world, vm, 4).await;
        assert_eq!(world.get(Kind::MACHINE, name).await.text(PHASE), "Pending");
        world.ec2.set_checks(vm, checks(Check::Ok));
        assert_eq!(until_cause(&world, name, "AwaitingNode").await.text(STATE), "Processing");
        assert!(until_problem(&world, "pool", None).await.items("/status/failedMachines").is_empty());
        world.eventually("the event is stored", async || events_about(&world, name).await.len() >= round).await;
        assert_eq!(events_about(&world, name).await, vec!["VmImpaired"; round]);
    }
    world.kubelets.release_joins();
    assert_eq!(vm_of(&world.until_running(1).await[0]), vm);
    assert!(!events_about(&world, "pool").await.contains(&"VmImpaired".into()));
    Ok(())
}

#[tokio::test]
async fn exempt_machines_are_only_reported() -> Result<()> {
    let (world, _) = start(&["--machine-impaired-timeout=500ms"]).await?;
    world.kubelets.hold_joins(|instance| instance.tag("Name") != Some("own-health"));
    world.apply_class("class").await;
    world.apply(&manifests::machine("own-health", "class").with(json!({"spec": {"healthTimeout": "1h"}}))).await;
    let joined = world.until_phase("own-health", "Running").await;
    world.kubelets.go_dark(joined.text("/metadata/labels/node")).await?;
    let exempt = [
        ("own-health", vm_of(&joined).to_owned()),
        ("own-creation", joining(&world, "own-creation", json!({"creationTimeout": "1h"})).await),
        ("disabled", joining(&world, "disabled", json!({"disableHealthTimeout": true})).await),
        ("preserved", joining(&world, "preserved", json!({})).await),
    ];
    let preserve = json!({"metadata": {"annotations": {"node.machine.sapcloud.io/preserve": "now"}}});
    world.patch(Kind::MACHINE, "preserved", preserve).await;
    let is_kept = async || {
        !world.get(Kind::MACHINE, "preserved").await.text("/status/currentStatus/preserveExpiryTime").is_empty()
    };
    world.eventually("it is preserved", is_kept).await;
    exempt.iter().for_each(|(_, vm)| world.ec2.set_checks(vm, impaired()));
    for (name, _) in &exempt {
        until_cause(&world, name, "VmImpaired").await;
    }

    world.ec2.set_checks(&joining(&world, "plain", json!({})).await, impaired());
    world.until_phase("plain", "Failed").await;
    for (name, _) in exempt {
        assert_ne!(until_cause(&world, name, "VmImpaired").await.text(PHASE), "Failed", "{name}");
    }
    Ok(())
}

#[tokio::test]
async fn a_stop_and_planned_maintenance_are_told_for_as_long_as_they_hold() -> Result<()> {
    let (world, _) = start(&["--cloud-poll-period=50ms"]).await?;
    world.apply_pool("pool", 1).await;
    let machine = world.until_running(1).await.remove(0);
    let (name, vm) = (machine.name(), vm_of(&machine));
    let (code, description) = ("instance-retirement".into(), "The instance is on degraded hardware".into());
    world.ec2.set_events(vm, vec![ScheduledEvent { code, description, not_before: SINCE.parse()?, not_after: None }]);
    let warned = until_cause(&world, name, "MaintenanceScheduled").await;
    assert!(warned.text(DESCRIPTION).contains(&format!("instance-retirement, not before {SINCE}")), "{warned}");
    assert_eq!((warned.text(PHASE), warned.text(STATE)), ("Running", "Successful"));
    world.ec2.set_events(vm, Vec::new());
    until_cause(&world, name, "").await;

    world.ec2.stop(vm, "Client.InstanceInitiatedShutdown");
    assert!(until_cause(&world, name, "VmStopped").await.text(DESCRIPTION).contains("InstanceInitiatedShutdown"));
    until_problem(&world, "pool", Some("VmStopped")).await;
    world.ec2.restart(vm);
    assert_eq!(until_cause(&world, name, "").await.text(PHASE), "Running");
    until_problem(&world, "pool", None).await;
    assert!(world.ec2.ledger().terminated().is_empty());
    Ok(())
}
