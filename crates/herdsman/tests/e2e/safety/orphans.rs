//! Each condition for collecting a VM that no Machine stands for.

use std::time::Duration;

use herdsman_sim::manifests::{CLUSTER_TAG, ROLE_TAG};
use jiff::Timestamp;

use super::stage::*;

/// A class without Machines, and a controller that sweeps for it.
async fn sweeping(flags: &[&str]) -> Result<(World, Controller)> {
    let (world, controller) = start(&[&EAGER, flags].concat()).await?;
    world.apply_class("pool").await;
    sweeps(&world, 1).await;
    Ok((world, controller))
}

/// Plants an orphan and sees it collected. By then every earlier stray has had its grace too.
async fn assert_only_a_decoy_is_collected(world: &World) {
    let decoy = world.ec2.plant(orphan(world).await);
    until_terminated(world, &decoy).await;
    sweeps(world, 1).await;
    assert_eq!(terminated(world), [decoy].into());
}

#[tokio::test]
async fn strays_of_another_owner_or_of_none_are_reported_and_left_running() -> Result<()> {
    let (world, controller) = sweeping(&[]).await?;
    let foreign = world.ec2.plant(worker("foreign", &[(OWNER, "elsewhere"), (CLAIM, OLD_CLAIM)]));
    let unowned = world.ec2.plant(worker("unowned", &[]));
    for (vm, reason, words) in [(foreign, "OtherOwner", "another controller"), (unowned, "NoOwner", "no owner tag")] {
        until_strays(&world, &controller, reason, 1).await;
        let event = until_event(&world, "StrayVms", &vm).await;
        assert!(event.text("/message").contains(words), "{event}");
        assert_eq!((event.text("/type"), event.text("/involvedObject/kind")), ("Warning", "MachineClass"));
    }
    assert_only_a_decoy_is_collected(&world).await;
    Ok(())
}

#[tokio::test]
async fn an_own_vm_outside_the_tags_of_every_class_is_left_running() -> Result<()> {
    let (world, _) = sweeping(&[]).await?;
    for missing in [CLUSTER_TAG, ROLE_TAG] {
        let mut vm = orphan(&world).await;
        vm.tags.remove(missing);
        world.ec2.plant(vm);
    }
    assert_only_a_decoy_is_collected(&world).await;
    Ok(())
}

#[tokio::test]
async fn a_machine_that_the_cache_has_not_seen_protects_its_vm() -> Result<()> {
    let (world, _) = sweeping(&[]).await?;
    world.control_proxy.hold_watches(|request| request.resource == "machines");
    let vm = orphan(&world).await;
    world.apply(&machine_for("unseen", &vm)).await;
    world.ec2.plant(vm);
    assert_only_a_decoy_is_collected(&world).await;
    Ok(())
}

#[tokio::test]
async fn nothing_is_collected_while_machines_cannot_be_read_live() -> Result<()> {
    let (world, _) = sweeping(&[]).await?;
    world.control_proxy.fail_when(Fault::Status(429), |request| request.is(Verb::List, "machines"));
    let leak = world.ec2.plant(orphan(&world).await);
    sweeps(&world, 5).await;
    assert_nothing_terminated(&world);
    world.control_proxy.heal();
    until_terminated(&world, &leak).await;
    Ok(())
}

#[tokio::test]
async fn a_ready_node_protects_its_vm_even_if_the_cache_has_not_seen_it() -> Result<()> {
    let (world, controller) = sweeping(&[]).await?;
    world.target_proxy.hold_watches(|request| request.resource == "nodes");
    let vm = plant_joined(&world, worker("serving", &[(CLAIM, OLD_CLAIM)])).await;
    world.ec2.set_tag(&vm.id, OWNER, &owner(&world).await);
    assert_only_a_decoy_is_collected(&world).await;
    until_strays(&world, &controller, "NodeReady", 1).await;
    until_event(&world, "StrayVms", "its Node is Ready").await;

    world.target_proxy.release_watches();
    world.kubelets.go_dark(&vm.private_dns_name).await?;
    until_terminated(&world, &vm.id).await;
    world.until_gone(Kind::NODE, &vm.private_dns_name).await;
    until_strays(&world, &controller, "NodeReady", 0).await;
    Ok(())
}

#[tokio::test]
async fn nothing_is_collected_while_nodes_cannot_be_read_live() -> Result<()> {
    let (world, controller) = sweeping(&[]).await?;
    world.target_proxy.fail_when(Fault::Status(403), |request| request.is(Verb::List, "nodes"));
    let leak = world.ec2.plant(orphan(&world).await);
    sweeps(&world, 5).await;
    assert_nothing_terminated(&world);
    until_strays(&world, &controller, "NodesUnknown", 1).await;
    world.target_proxy.heal();
    until_terminated(&world, &leak).await;
    Ok(())
}

#[tokio::test]
async fn an_orphan_gets_its_whole_grace_and_a_restart_begins_it_again() -> Result<()> {
    let (world, controller) = sweeping(&["--orphan-grace=1h"]).await?;
    let leak = world.ec2.plant(orphan(&world).await);
    sweeps(&world, 4).await;
    assert_nothing_terminated(&world);
    until_strays(&world, &controller, "InGrace", 1).await;

    controller.kill();
    let restarted = Timestamp::now();
    eager_controller(&world, &["--orphan-grace=2s"])?;
    until_terminated(&world, &leak).await;
    assert!(world.ec2.ledger().terminations()[0].time >= restarted + Duration::from_secs(2));
    Ok(())
}

#[tokio::test]
async fn nothing_is_collected_while_repair_is_suspended() -> Result<()> {
    let (world, controller, machines) = running_pool(2, &[]).await?;
    for machine in &machines {
        world.kubelets.go_dark(node_name(machine)).await?;
    }
    until_cause(&world, machines[0].name(), "RepairSuspended").await;
    let leak = world.ec2.plant(orphan(&world).await);
    sweeps(&world, 5).await;
    assert_nothing_terminated(&world);
    until_strays(&world, &controller, "RepairSuspended", 1).await;

    world.kubelets.come_back(node_name(&machines[0])).await?;
    until_terminated(&world, &leak).await;
    Ok(())
}

#[tokio::test]
async fn an_orphan_that_is_taken_over_after_the_last_sweep_is_spared() -> Result<()> {
    let (world, controller) = sweeping(&[]).await?;
    let last_read = world.ec2.on(Action::DescribeInstances).matching(|call| !is_listing(call)).hold();
    let vm = world.ec2.plant(orphan(&world).await);
    world.eventually("the fence reads the claim", async || last_read.hits() > 0).await;
    world.ec2.set_tag(&vm, OWNER, "elsewhere");
    world.ec2.set_tag(&vm, CLAIM, NEW_CLAIM);
    last_read.release();
    assert_only_a_decoy_is_collected(&world).await;
    until_strays(&world, &controller, "OtherOwner", 1).await;
    Ok(())
}

#[tokio::test]
async fn a_vm_whose_launch_is_not_answered_yet_survives_the_sweep() -> Result<()> {
    let (world, _) = sweeping(&[]).await?;
    // A Ready Node would protect the VM too.
    world.kubelets.hold_joins(|_| true);
    let failure = world.ec2.on(Action::RunInstances).once().fail("InternalError");
    let retry = world.ec2.on(Action::RunInstances).hold_after_effect();
    world.apply(&manifests::machine("single", "pool")).await;
    world.eventually("the retry has launched a VM", async || retry.hits() > 0).await;
    assert_only_a_decoy_is_collected(&world).await;

    retry.release();
    world.kubelets.release_joins();
    let machine = world.until_phase("single", "Running").await;
    assert_eq!((failure.hits(), world.ec2.ledger().launched()), (1, vec![vm_of(&machine).to_owned()]));
    Ok(())
}
