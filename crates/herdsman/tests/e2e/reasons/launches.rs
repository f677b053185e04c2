//! Launches that fail or have to wait.

use herdsman_sim::ec2::SECRET_ACCESS_KEY;

use super::*;

#[tokio::test]
async fn a_sold_out_pool_says_so_retries_as_one_and_fills_up_by_itself() -> Result<()> {
    let (world, _) = start(&["--resource-exhausted-retry=2s"]).await?;
    let sold_out = world
        .ec2
        .on(Action::RunInstances)
        .with_param("InstanceType", "p5.48xlarge")
        .fail("InsufficientInstanceCapacity");
    world.apply_pool("rare", 0).await;
    world.patch(Kind::MACHINE_CLASS, "rare", json!({"providerSpec": {"machineType": "p5.48xlarge"}})).await;
    world.scale("rare", 50).await;
    until_problem(&world, "rare", Some("CapacityExhausted")).await;
    let all_say_so = async || {
        let pool = world.get(Kind::MACHINE_DEPLOYMENT, "rare").await;
        let failed = pool.items("/status/failedMachines");
        failed.len() == 50 && failed.iter().all(|it| it["lastOperation"]["errorCode"] == "ResourceExhausted")
    };
    world.eventually("all fifty give the autoscaler its code", all_say_so).await;

    let before = world.ec2.ledger();
    world.apply_pool("plain", 2).await;
    let is_ready = async || world.get(Kind::MACHINE_DEPLOYMENT, "plain").await["status"]["readyReplicas"] == 2;
    world.eventually("the other pool is ready", is_ready).await;
    until_problem(&world, "plain", None).await;
    let retries = || {
        let ledger = world.ec2.ledger().since(&before);
        let refused = ledger.calls().filter(|call| call.error_code() == Some("InsufficientInstanceCapacity"));
        refused.map(|call| call.time).collect::<Vec<_>>()
    };
    let times =
        world.eventually("it has tried three more times", async || Some(retries()).filter(|it| it.len() >= 3)).await;
    // Load can only stretch the gaps.
    assert!(times.windows(2).all(|pair| pair[1].duration_since(pair[0]).as_secs() >= 1), "{times:?}");

    sold_out.release();
    world.until_running(52).await;
    until_problem(&world, "rare", None).await;
    assert_eq!(world.ec2.ledger().launched().len(), 52);
    Ok(())
}

#[tokio::test]
async fn refused_credentials_show_everywhere_and_leave_no_trace_once_corrected() -> Result<()> {
    let (world, controller) = start(&[]).await?;
    world.apply_pool("pool", 1).await;
    world.until_running(1).await;
    let set_key = async |key| {
        world.patch(Kind::SECRET, "pool", manifests::secret_data(&[("providerSecretAccessKey", key)])).await
    };
    set_key("mistyped").await;
    let class_says_so =
        async || world.get(Kind::MACHINE_CLASS, "pool").await.to_string().contains("CredentialsRefused");
    world.eventually("the class has the error", class_says_so).await;
    world.scale("pool", 3).await;
    let lists_both = async || {
        let pool = until_problem(&world, "pool", Some("CredentialsRefused")).await;
        let failed = pool.items("/status/failedMachines");
        failed.len() == 2 && failed.iter().all(|it| it.text("/lastOperation/description").contains("AuthFailure"))
    };
    world.eventually("the pool lists both machines", lists_both).await;
    assert_eq!(controller.metric("herdsman_machines", &[("reason", "CredentialsRefused")]).await, Some(2.0));

    set_key(SECRET_ACCESS_KEY).await;
    world.until_running(3).await;
    let is_clean = async || {
        let objects = world.kubectl(&["get", "mcd,mcs,mc,mcc", "-o", "json"], "").await;
        let all = objects + &controller.metrics().await.unwrap();
        !["AuthFailure", "CredentialsRefused", "Unauthenticated", "\"failedMachines\""]
            .iter()
            .any(|old| all.contains(old))
    };
    world.eventually("no object or metric keeps the error", is_clean).await;
    assert_eq!(world.ec2.ledger().launched().len(), 3);
    Ok(())
}

#[tokio::test]
async fn throttling_is_a_wait_and_never_a_failure() -> Result<()> {
    let (world, _) = start_steady(&["--machine-creation-timeout=8s"]).await?;
    let throttling = world.ec2.on(Action::RunInstances).fail("RequestLimitExceeded");
    world.apply_pool("pool", 1).await;
    let pool = until_problem(&world, "pool", Some("Throttled")).await;
    let machine = world.machines().await.remove(0);
    assert_eq!((cause(&machine).as_str(), machine.text(STATE)), ("Throttled", "Processing"));
    assert!(pool.items("/status/failedMachines").is_empty());
    assert_eq!(events_about(&world, machine.name()).await, [""; 0]);
    // It has outwaited its creation timeout. The join itself may take longer than that on a busy host.
    let patient = json!({"spec": {"template": {"spec": {"creationTimeout": "1h"}}}});
    world.patch(Kind::MACHINE_DEPLOYMENT, "pool", patient).await;
    let has_time = async || world.get(Kind::MACHINE, machine.name()).await["spec"]["creationTimeout"] == "1h";
    world.eventually("the machine has the longer timeout", has_time).await;
    throttling.release();
    assert_eq!(world.until_running(1).await[0].name(), machine.name());
    until_problem(&world, "pool", None).await;
    Ok(())
}

#[tokio::test]
async fn a_pool_whose_machines_keep_failing_backs_off_and_keeps_their_causes() -> Result<()> {
    let (world, _) = start(&["--machine-impaired-timeout=1s", "--pool-backoff=1h"]).await?;
    world.ec2.configure(|ec2| ec2.initial_checks = impaired());
    world.kubelets.hold_joins(|_| true);
    world.apply_pool("pool", 1).await;
    let pool = until_problem(&world, "pool", Some("PoolBackingOff")).await;
    assert!(pool.condition("Problem").unwrap().text("/message").contains("reachability"), "{pool}");
    until_nothing_is_left(&world).await;
    let replaced = until_replacements(&world, "pool", 2).await;
    assert!(replaced.iter().all(|entry| entry["cause"] == "VmImpaired"), "{replaced:?}");
    assert_eq!(world.ec2.ledger().launched().len(), 2);

    world.ec2.configure(|ec2| ec2.initial_checks = checks(Check::Ok));
    world.kubelets.release_joins();
    world.patch(Kind::MACHINE_CLASS, "pool", json!({"providerSpec": {"ami": "ami-0fedcba9876543210"}})).await;
    world.until_running(1).await;
    until_problem(&world, "pool", None).await;
    assert_eq!(until_replacements(&world, "pool", 2).await, replaced);
    Ok(())
}
