//! Machines come and go.

use herdsman_sim::ec2::Action;

use crate::rig::*;

#[tokio::test]
async fn twenty_machines_come_and_go_and_leave_nothing() -> Result<()> {
    let (world, _) = start_in(config().separate_target(), &[]).await?;
    world.apply_pool("pool", 20).await;
    let machines = world.until_running(20).await;
    world.eventually("the tokens are gone", async || world.tokens().await.is_empty()).await;
    let is_ready = async || world.get(Kind::MACHINE_DEPLOYMENT, "pool").await["status"]["readyReplicas"] == 20;
    world.eventually("the deployment counts them", is_ready).await;
    for machine in &machines {
        let node = world.get(Kind::NODE, machine.text("/metadata/labels/node")).await;
        assert!(node.text("/spec/providerID").ends_with(vm_of(machine)));
        assert_eq!(world.ec2.instance(vm_of(machine)).unwrap().tag("Name"), Some(machine.name()));
    }

    for kind in [Kind::SECRET, Kind::MACHINE_CLASS, Kind::MACHINE_DEPLOYMENT] {
        world.delete(kind, "pool").await;
    }
    until_nothing_is_left(&world).await;
    for kind in [Kind::MACHINE_DEPLOYMENT, Kind::MACHINE_CLASS, Kind::SECRET] {
        world.until_gone(kind, "pool").await;
    }
    assert!(world.list(Kind::MACHINE_SET).await.is_empty());
    let ledger = world.ec2.ledger();
    assert_eq!((ledger.count(Action::RunInstances), ledger.terminated().len()), (20, 20));
    Ok(())
}

#[tokio::test]
async fn the_example_runs_as_an_operator_applies_it() -> Result<()> {
    let (world, _) = start(&[]).await?;
    world.ec2.add_key("YOUR_ACCESS_KEY_ID", "YOUR_SECRET_ACCESS_KEY");
    let example = include_str!("../../../../examples/aws.yaml");
    world.kubectl(&["apply", "-f", "-"], example).await;
    world.until_running(3).await;
    world.kubectl(&["delete", "-f", "-"], example).await;
    until_nothing_is_left(&world).await;
    Ok(())
}

#[tokio::test]
async fn logs_are_json_on_request() -> Result<()> {
    let (world, controller) = start(&["--log-format=json"]).await?;
    world.apply_pool("pool", 1).await;
    let machines = world.until_running(1).await;
    controller.terminate().await;
    let lines: Vec<Value> = controller.log().text().lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    assert!(
        lines.iter().any(|line| line["message"] == "launched" && line["machine"] == machines[0].name()),
        "{lines:?}"
    );
    Ok(())
}
