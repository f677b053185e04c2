//! A set with far too many Machines creates no more.

use super::stage::*;

const EXTRAS: [&str; 4] = ["extra-1", "extra-2", "extra-3", "extra-4"];
const UNFREEZE: &str = "safety.machine.sapcloud.io/unfreeze";

async fn set_and_deployment(world: &World) -> Vec<Value> {
    [world.list(Kind::MACHINE_SET).await, world.list(Kind::MACHINE_DEPLOYMENT).await].concat()
}

async fn until_marked(world: &World, frozen: bool) {
    let is_marked = |pool: &Value| {
        let mut conditions = pool.items("/status/conditions").iter().chain(pool.items("/status/machineSetCondition"));
        let reason = conditions.find(|it| it["type"] == "Frozen").map(|condition| condition.text("/reason"));
        (pool["metadata"]["labels"]["freeze"] == "True", reason)
            == (frozen, frozen.then_some("OverShootingReplicaCount"))
    };
    let both = async || set_and_deployment(world).await.iter().all(is_marked);
    world.eventually(&format!("set and deployment say frozen={frozen}"), both).await;
}

/// A pool of two that is one machine short, and frozen by Machines that someone else made and holds.
async fn frozen_pool() -> Result<(World, Value)> {
    let (world, _, machines) = running_pool(2, &[]).await?;
    let labels = &world.list(Kind::MACHINE_SET).await[0]["spec"]["selector"]["matchLabels"];
    let annotations = json!({"machinepriority.machine.sapcloud.io": "1"});
    let meta = json!({"metadata": {"labels": labels, "annotations": annotations, "finalizers": ["example.com/hold"]}});
    for name in EXTRAS {
        world.apply(&manifests::machine(name, "pool").with(meta.clone())).await;
    }
    until_marked(&world, true).await;
    until_event(&world, "FrozeMachineSet", "too many machines").await;
    let is_deleted = |machine: &&Value| machine.is_deleted();
    world
        .eventually("the set has shed them", async || world.machines().await.iter().filter(is_deleted).count() == 4)
        .await;

    world.delete(Kind::MACHINE, machines[0].name()).await;
    world.until_gone(Kind::MACHINE, machines[0].name()).await;
    sweeps(&world, 3).await;
    assert_eq!(world.control_proxy.ledger().count(|request| request.is(Verb::Create, "machines")), 2);
    Ok((world, machines[1].clone()))
}

async fn until_serving(world: &World, count: usize) {
    let serves =
        |machine: &&Value| machine.text(PHASE) == "Running" && machine["metadata"]["deletionTimestamp"].is_null();
    world.eventually("the pool is whole", async || world.machines().await.iter().filter(serves).count() == count).await;
}

#[tokio::test]
async fn a_set_that_overshoots_creates_nothing_until_its_count_has_fallen() -> Result<()> {
    let (world, survivor) = frozen_pool().await?;
    for name in EXTRAS {
        let is_released = async || world.get(Kind::MACHINE, name).await.items("/metadata/finalizers").len() == 1;
        world.eventually("only the other finalizer is left", is_released).await;
        world.patch(Kind::MACHINE, name, json!({"metadata": {"finalizers": null}})).await;
    }
    until_marked(&world, false).await;
    until_event(&world, "UnfrozeMachineSet", "").await;
    assert!(vms_of(&world.until_running(2).await).contains(vm_of(&survivor)));
    Ok(())
}

#[tokio::test]
async fn the_unfreeze_annotation_lifts_the_freeze_and_is_consumed() -> Result<()> {
    let (world, _) = frozen_pool().await?;
    world.patch(Kind::MACHINE_DEPLOYMENT, "pool", json!({"metadata": {"annotations": {UNFREEZE: "yes"}}})).await;
    until_serving(&world, 2).await;
    until_marked(&world, false).await;
    let is_consumed = |pool: &Value| pool["metadata"]["annotations"][UNFREEZE].is_null();
    world.eventually("the annotation is gone", async || set_and_deployment(&world).await.iter().all(is_consumed)).await;
    Ok(())
}

#[tokio::test]
async fn a_large_scale_down_with_slow_drains_does_not_freeze() -> Result<()> {
    let (world, controller, machines) = running_pool(10, &[]).await?;
    for machine in &machines {
        slow_pod(&world, machine.name(), node_name(machine)).await;
    }
    world.scale("pool", 1).await;
    let is_draining = |machine: &&Value| record(machine)["cause"] == "Draining";
    world.eventually("nine drain", async || world.machines().await.iter().filter(is_draining).count() == 9).await;
    assert!(!set_and_deployment(&world).await.iter().any(|pool| pool["metadata"]["labels"]["freeze"].is_string()));
    world.scale("pool", 2).await;
    until_serving(&world, 2).await;
    assert!(!controller.log().text().contains("FrozeMachineSet"));
    Ok(())
}
