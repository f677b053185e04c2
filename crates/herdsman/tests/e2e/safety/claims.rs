//! Taking VMs over, and giving them up.

use super::stage::*;

/// A Running Machine and its VM as the original leaves them, before any controller has started.
async fn from_the_original(world: &World, name: &str) -> Instance {
    let vm = plant_joined(world, worker(name, &[])).await;
    let finalizers = ["machine.sapcloud.io/machine-controller-manager"];
    world.apply(&manifests::machine(name, "pool").with(json!({"metadata": {"finalizers": finalizers}}))).await;
    world.patch(Kind::MACHINE, name, machine_for(name, &vm)).await;
    world.patch(Kind::MACHINE, name, json!({"metadata": {"labels": {"node": vm.private_dns_name}}})).await;
    world.patch_status(Kind::MACHINE, name, json!({"currentStatus": {"phase": "Running"}})).await;
    vm
}

/// A world with one Running Machine, `single`.
async fn single(flags: &[&str]) -> Result<(World, Controller, Value)> {
    let (world, controller) = start(flags).await?;
    world.apply_class("pool").await;
    world.apply(&manifests::machine("single", "pool")).await;
    let machine = world.until_phase("single", "Running").await;
    Ok((world, controller, machine))
}

fn take_over(world: &World, machine: &Value) {
    world.ec2.edit(vm_of(machine), |vm| {
        vm.tags.extend([(OWNER.into(), "elsewhere".into()), (CLAIM.into(), NEW_CLAIM.into())]);
    });
}

#[tokio::test]
async fn a_launch_carries_owner_and_claim() -> Result<()> {
    let (world, _, _) = running_pool(2, &[]).await?;
    until_claimed(&world).await;
    assert_eq!(world.ec2.ledger().count(Action::CreateTags), 0);
    Ok(())
}

#[tokio::test]
async fn the_originals_vms_are_claimed_and_keep_their_tags() -> Result<()> {
    let world = World::start(config()).await?;
    world.apply_class("pool").await;
    let bound = from_the_original(&world, "bound").await;
    let unrecorded = plant_joined(&world, worker("unrecorded", &[])).await;
    world.apply(&manifests::machine("unrecorded", "pool")).await;

    eager_controller(&world, &[])?.ready().await?;
    let machines = world.until_running(2).await;
    until_claimed(&world).await;
    for (machine, planted) in machines.iter().zip([bound, unrecorded]) {
        let mut tags = world.ec2.instance(vm_of(machine)).unwrap().tags;
        tags.retain(|key, _| key != OWNER && key != CLAIM);
        assert_eq!((vm_of(machine), tags), (&*planted.id, planted.tags));
    }
    assert_eq!(world.ec2.ledger().count(Action::RunInstances), 0);
    assert_nothing_terminated(&world);
    Ok(())
}

#[tokio::test]
async fn a_namesake_with_another_claim_or_without_the_clusters_tags_is_not_adopted() -> Result<()> {
    let world = World::start(config()).await?;
    let claimed = worker("single", &[(OWNER, "elsewhere"), (CLAIM, OLD_CLAIM)]);
    let namesakes = [claimed, Instance::tagged([("Name", "single")])].map(|vm| world.ec2.plant(vm));
    world.apply_class("pool").await;
    world.apply(&manifests::machine("single", "pool")).await;
    eager_controller(&world, &[])?;
    let is_bound = async || Some(world.get(Kind::MACHINE, "single").await).filter(|it| !vm_of(it).is_empty());
    let machine = world.eventually("it has a VM", is_bound).await;
    assert!(!namesakes.iter().any(|id| id == vm_of(&machine)));

    world.delete(Kind::MACHINE, "single").await;
    world.until_gone(Kind::MACHINE, "single").await;
    assert_eq!(terminated(&world), vms_of([&machine]));
    assert_eq!(world.ec2.ledger().count(Action::CreateTags), 0);
    Ok(())
}

#[tokio::test]
async fn a_policy_that_forbids_tagging_is_reported_and_stops_no_work() -> Result<()> {
    let world = World::start(config()).await?;
    world.apply_class("pool").await;
    let policy = world.ec2.on(Action::CreateTags).deny();
    let leaving = from_the_original(&world, "leaving").await;
    from_the_original(&world, "staying").await;
    let controller = eager_controller(&world, &[])?;
    until_class_problem(&world, "ClaimNotWritten").await;
    until_event(&world, "ClaimNotWritten", "CreateTags").await;

    world.apply(&manifests::machine("new", "pool")).await;
    world.delete(Kind::MACHINE, "leaving").await;
    world.until_gone(Kind::MACHINE, "leaving").await;
    world.until_running(2).await;
    assert_eq!(terminated(&world), [leaving.id].into());

    // One process does not repeat a forbidden call for minutes.
    assert!(policy.hits() <= 2);
    policy.release();
    controller.restart()?;
    until_claimed(&world).await;
    until_class_problem(&world, "").await;
    Ok(())
}

#[tokio::test]
async fn a_recreated_lease_renames_the_owner_and_supersedes_nothing() -> Result<()> {
    let (world, controller, machines) = running_pool(3, &ELECTED).await?;
    let (first_owner, leak) = (owner(&world).await, orphan(&world).await);
    world.delete(Kind::LEASE, "machine-controller").await;
    world.eventually("the Lease is back", async || world.find(Kind::LEASE, "machine-controller").await).await;
    assert_ne!(owner(&world).await, first_owner);
    until_claimed(&world).await;

    world.ec2.plant(leak);
    until_strays(&world, &controller, "OtherOwner", 1).await;
    world.ec2.terminate(vm_of(&machines[0]), "Server.SpotInstanceTermination");
    until_replaced(&world, &machines[0], 3).await;
    assert_nothing_terminated(&world);
    Ok(())
}

#[tokio::test]
async fn vms_that_still_bear_a_lost_lease_are_no_sign_of_another_controller() -> Result<()> {
    let (world, controller, machines) = running_pool(3, &[]).await?;
    controller.kill();
    world.delete(Kind::LEASE, "machine-controller").await;
    world.ec2.on(Action::CreateTags).deny();
    let oldest = machines.iter().min_by_key(|machine| claim_of(machine)).unwrap();
    world.ec2.terminate(vm_of(oldest), "Server.SpotInstanceTermination");
    controller.restart()?;
    until_replaced(&world, oldest, 3).await;
    assert!(!controller.log().text().contains("NewerClaimSeen"));
    Ok(())
}

#[tokio::test]
async fn a_superseded_machine_stays_so_and_deleting_it_only_releases_its_finalizer() -> Result<()> {
    let (world, _, machine) = single(&[&EAGER[..], &["--machine-health-timeout=1s"]].concat()).await?;
    world.apply(&manifests::pod("work", node_name(&machine))).await;
    take_over(&world, &machine);
    until_cause(&world, "single", "Superseded").await;
    until_event(&world, "NewerClaimSeen", NEW_CLAIM).await;

    world.ec2.set_tag(vm_of(&machine), CLAIM, &claim_of(&machine));
    world.kubelets.go_dark(node_name(&machine)).await?;
    sweeps(&world, 5).await;
    assert_eq!(record(&world.get(Kind::MACHINE, "single").await)["cause"], "Superseded");

    let target = world.target_proxy.ledger();
    world.delete(Kind::MACHINE, "single").await;
    world.until_gone(Kind::MACHINE, "single").await;
    sweeps(&world, 4).await;
    assert_nothing_terminated(&world);
    assert_eq!(world.target_proxy.ledger().since(&target).count(Request::is_write), 0);
    Ok(())
}

#[tokio::test]
async fn a_set_whose_machines_are_superseded_makes_no_others_until_a_person_says_so() -> Result<()> {
    let (world, _, machines) = running_pool(2, &[]).await?;
    for machine in &machines {
        take_over(&world, machine);
        until_cause(&world, machine.name(), "Superseded").await;
    }
    let set = machines[0].text("/metadata/ownerReferences/0/name");
    let says = async |words: &str| world.get(Kind::MACHINE_SET, set).await.to_string().contains(words);
    world.eventually("the set is marked", async || says(r#""herdsman/superseded":"#).await).await;
    for machine in &machines {
        world.delete(Kind::MACHINE, machine.name()).await;
    }
    world.until_running(0).await;
    world.eventually("the set says why it waits", async || says("creates no machines").await).await;
    assert_eq!(world.ec2.ledger().launched().len(), 2);

    world.patch(Kind::MACHINE_SET, set, json!({"metadata": {"annotations": {"herdsman/superseded": null}}})).await;
    world.until_running(2).await;
    assert_nothing_terminated(&world);
    Ok(())
}

#[tokio::test]
async fn a_claim_that_changes_before_the_drain_or_during_it_is_read_afresh_and_spares_the_vm() -> Result<()> {
    // No listing or poll comes round, so only the fence's own read can show the change.
    let (world, _, draining) = single(&["--cloud-poll-period=1h"]).await?;
    world.apply(&manifests::machine("idle", "pool")).await;
    let idle = world.until_phase("idle", "Running").await;
    slow_pod(&world, "slow", node_name(&draining)).await;
    world.delete(Kind::MACHINE, "single").await;
    until_evicted(&world, "slow").await;

    take_over(&world, &draining);
    take_over(&world, &idle);
    remove_pod(&world, "slow").await;
    world.delete(Kind::MACHINE, "idle").await;
    world.until_running(0).await;

    assert_nothing_terminated(&world);
    assert_undrained(&world, [&idle]).await;
    assert!(world.find(Kind::NODE, node_name(&draining)).await.is_some());
    Ok(())
}
