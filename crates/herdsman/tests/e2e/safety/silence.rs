//! A read that fails, hangs or lags proves nothing.

use std::time::Duration;

use herdsman_sim::ec2::ApiError;

use super::stage::*;

#[tokio::test]
async fn a_controller_that_cannot_list_machines_is_not_ready_and_deletes_nothing() -> Result<()> {
    let (world, controller, machines) = running_pool(10, &[]).await?;
    // Without a Ready Node, only its Machine protects this one.
    world.kubelets.go_dark(node_name(&machines[0])).await?;
    for fault in [Fault::Status(500), Fault::Hang] {
        controller.kill();
        world.control_proxy.fail_when(fault, |request| request.is(Verb::List, "machines"));
        controller.restart()?;
        world.eventually("it is alive", async || controller.is_healthy().await).await;
        world.consistently("it is not ready", Duration::from_secs(3), async || !controller.is_ready().await).await;
        world.control_proxy.heal();
        controller.ready().await?;
    }
    sweeps(&world, 3).await;
    assert_nothing_terminated(&world);
    assert_eq!(world.ec2.ledger().launched().len(), 10);
    assert_eq!(vms_of(&world.machines().await), vms_of(&machines));
    Ok(())
}

#[tokio::test]
async fn cloud_errors_show_on_the_class_and_never_count_against_a_ready_node() -> Result<()> {
    let (world, controller, machines) = running_pool(1, &["--machine-health-timeout=1s"]).await?;
    let is_noted = async || world.get(Kind::MACHINE_DEPLOYMENT, "pool").await["status"]["readyReplicas"] == 1;
    world.eventually("the pool has settled", is_noted).await;
    let reads = || world.ec2.on(Action::DescribeInstances);
    let throttle = reads().times(2).fail(ApiError::from("RequestLimitExceeded").with_status(429));
    let outage = reads().fail("Unavailable");
    until_class_problem(&world, "CloudUnavailable").await;
    until_condition(&world, "pool", "Problem", "CloudUnavailable").await;
    assert_eq!(throttle.hits(), 2);

    // A new process has no memory of the VM, and asks for it by ID.
    world.ec2.hide(vm_of(&machines[0]));
    outage.release();
    controller.restart()?;
    until_class_problem(&world, "").await;
    until_no_condition(&world, "pool", "Problem").await;
    sweeps(&world, 12).await;
    world.ec2.reveal_instances();
    sweeps(&world, 2).await;

    assert_eq!(world.machines().await[0]["status"], machines[0]["status"]);
    assert_undrained(&world, &machines).await;
    assert_nothing_terminated(&world);
    Ok(())
}

#[tokio::test]
async fn a_dark_machine_is_not_given_up_while_its_vm_cannot_be_read() -> Result<()> {
    let (world, controller, machines) = running_pool(3, &["--machine-health-timeout=1s"]).await?;
    controller.kill();
    let outage = world.ec2.on(Action::DescribeInstances).fail("Unavailable");
    world.kubelets.go_dark(node_name(&machines[0])).await?;
    controller.restart()?;
    let held = until_cause(&world, machines[0].name(), "CloudUnavailable").await;
    assert_eq!(held.text(PHASE), "Unknown");
    assert_undrained(&world, &machines).await;

    outage.release();
    until_replaced(&world, &machines[0], 3).await;
    assert_eq!(terminated(&world), vms_of(&machines[..1]));
    Ok(())
}

#[tokio::test]
async fn a_node_that_has_recovered_behind_a_lagging_watch_keeps_its_machine() -> Result<()> {
    let (world, _, machines) = running_pool(3, &[]).await?;
    world.kubelets.go_dark(node_name(&machines[0])).await?;
    world.until_phase(machines[0].name(), "Unknown").await;
    world.target_proxy.hold_watches(|request| request.resource == "nodes");
    world.kubelets.come_back(node_name(&machines[0])).await?;
    set_health_timeout(&world, "pool", "1s").await;
    let is_judged =
        async || world.find(Kind::MACHINE, machines[0].name()).await.is_none_or(|it| it.text(PHASE) != "Unknown");
    world.eventually("the timeout has run out", is_judged).await;
    sweeps(&world, 2).await;
    assert_eq!(vms_of(&world.machines().await), vms_of(&machines));
    assert_nothing_terminated(&world);
    Ok(())
}
