//! Who goes when a pool shrinks. The tests play the cluster autoscaler.

use std::collections::BTreeSet;

use herdsman_api::Time;
use herdsman_api::keys::annotation;
use herdsman_sim::cluster::refusal;
use jiff::Timestamp;

use crate::rig::*;
use crate::shorthand::*;

/// The autoscaler's one update, made from the deployment as it was read.
fn removal(pool: &Value, machine: &Value, replicas: i32) -> Value {
    let now = Time::from(Timestamp::now()).to_string();
    let entry = format!("{}~{now}", machine.name());
    let entries: Vec<_> = pool.annotation(annotation::TRIGGER_DELETION).into_iter().chain([&*entry]).collect();
    let annotations = json!({annotation::TRIGGER_DELETION: entries.join(","), annotation::SCALER_TIME: now});
    let metadata = json!({"resourceVersion": pool["metadata"]["resourceVersion"], "annotations": annotations});
    json!({"metadata": metadata, "spec": {"replicas": replicas}})
}

async fn ask_to_remove(world: &World, machine: &Value, replicas: i32) {
    let is_accepted = async || {
        let update = removal(&world.get(Kind::MACHINE_DEPLOYMENT, "pool").await, machine, replicas);
        world.control.cluster().patch(Kind::MACHINE_DEPLOYMENT, "pool", &update).await.is_ok()
    };
    world.eventually("the update is accepted", is_accepted).await;
}

async fn until_pruned(world: &World) {
    let is_pruned = |pool: &Value| pool.annotation(annotation::TRIGGER_DELETION).is_none();
    world.until(Kind::MACHINE_DEPLOYMENT, "pool", "lists no machine", is_pruned).await;
}

#[tokio::test]
async fn overlapping_and_repeated_requests_remove_exactly_the_named_machines() -> Result<()> {
    let (world, _) = start_steady(&[]).await?;
    let machines = running_pool(&world, 5, json!({})).await;
    let (slow, quick) = (&machines[4], &machines[3]);
    run_pod(&world, slow, "slow", json!({})).await;
    hold_pod(&world, "slow", true).await;
    // Without the autoscaler's word, this one would go first.
    set_annotation(&world, Kind::MACHINE, machines[0].name(), annotation::PRIORITY, Some("2")).await;
    let stale = until_complete(&world).await;
    let nodes = Recording::start(world.target.cluster(), Kind::NODE).await?;
    let pools = Recording::start(world.control.cluster(), Kind::MACHINE_DEPLOYMENT).await?;

    let resize =
        world.control_proxy.hold(Stage::Before, |it| it.is(Verb::Patch, "machinesets") && it.subresource.is_empty());
    ask_to_remove(&world, slow, 4).await;
    let set = resize.arrived().await.name;
    let clash = world.control.cluster().patch(Kind::MACHINE_DEPLOYMENT, "pool", &removal(&stale, quick, 4)).await;
    assert_eq!(clash.err().as_ref().and_then(refusal), Some(409));
    ask_to_remove(&world, quick, 3).await;
    // The controller's own write of the set's replicas conflicts too.
    set_annotation(&world, Kind::MACHINE_SET, &set, "touched", Some("yes")).await;
    resize.release();
    until_it_says(&world, slow, "slow").await;
    until_pruned(&world).await;
    ask_to_remove(&world, slow, 3).await;
    until_pruned(&world).await;
    hold_pod(&world, "slow", false).await;
    until_complete(&world).await;

    let ledger = world.ec2.ledger();
    assert_eq!(BTreeSet::from_iter(ledger.terminated()), [slow, quick].map(|it| vm_of(it).to_owned()).into());
    assert_eq!((ledger.launched().len(), world.machines().await.len()), (5, 3));
    let nodes = nodes.history().await?;
    let cordoned: BTreeSet<_> = nodes.versions().filter(|node| node.is_cordoned()).map(Object::name).collect();
    assert_eq!(cordoned, [slow, quick].map(node_name).into());
    assert_eq!(pools.history().await?.course("pool", |pool| pool.reason("Progressing")), ["NewMachineSetAvailable"]);
    Ok(())
}

#[tokio::test]
async fn a_named_machine_goes_even_if_the_replicas_have_risen_again() -> Result<()> {
    let (world, controller) = start_steady(&[]).await?;
    let machines = running_pool(&world, 2, json!({})).await;
    controller.kill();
    ask_to_remove(&world, &machines[1], 1).await;
    world.scale("pool", 2).await;
    controller.restart()?;

    world.until_gone(Kind::MACHINE, machines[1].name()).await;
    world.until_running(2).await;
    until_pruned(&world).await;
    assert_eq!(world.ec2.ledger().terminated(), [vm_of(&machines[1])]);
    Ok(())
}

#[tokio::test]
async fn an_older_autoscalers_bare_name_counts_and_senseless_entries_do_not() -> Result<()> {
    let (world, _) = start_steady(&[]).await?;
    let machines = running_pool(&world, 3, json!({})).await;
    set_annotation(&world, Kind::MACHINE, machines[0].name(), annotation::PRIORITY, Some("2")).await;

    let entries = format!("{}~yesterday,,nobody~2020-01-01T00:00:00Z,{}", machines[1].name(), machines[2].name());
    let update = json!({"metadata": {"annotations": {annotation::TRIGGER_DELETION: entries}}, "spec": {"replicas": 2}});
    world.patch(Kind::MACHINE_DEPLOYMENT, "pool", update).await;
    until_pruned(&world).await;
    until_complete(&world).await;
    assert_eq!(world.ec2.ledger().terminated(), [vm_of(&machines[2])]);
    Ok(())
}

#[tokio::test]
async fn victims_go_by_preservation_then_priority_then_health_then_age() -> Result<()> {
    let (world, _) = start_steady(&[]).await?;
    let first = running_pool(&world, 3, json!({})).await;
    let (preserved, important, oldest) = (&first[0], &first[1], &first[2]);
    let next_second = Timestamp::now().as_second() + 1;
    world.eventually("later machines are younger", async || Timestamp::now().as_second() >= next_second).await;
    world.scale("pool", 6).await;
    let mut later = world.until_running(6).await;
    later.retain(|machine| first.iter().all(|earlier| earlier.name() != machine.name()));
    let (young, unhealthy, cheap) = (&later[0], &later[1], &later[2]);
    world.kubelets.hold_joins(|_| true);
    world.scale("pool", 7).await;
    let is_pending = |machine: &Value| machine.text(PHASE) == "Pending";
    let pending =
        world.eventually("one is pending", async || world.machines().await.into_iter().find(is_pending)).await;

    for (machine, priority) in [(preserved, "1"), (cheap, "2"), (young, "high"), (important, "10")] {
        set_annotation(&world, Kind::MACHINE, machine.name(), annotation::PRIORITY, Some(priority)).await;
    }
    set_annotation(&world, Kind::MACHINE, preserved.name(), annotation::PRESERVE, Some("now")).await;
    world.until(Kind::NODE, node_name(preserved), "is preserved", |node| node.is("Preserved")).await;
    world.kubelets.set_condition(node_name(unhealthy), "DiskPressure", "True").await?;
    world.until_phase(unhealthy.name(), "Unknown").await;

    let order = [cheap, &pending, unhealthy, oldest, young, important, preserved];
    for replicas in (0..7).rev() {
        world.scale("pool", replicas).await;
        let left = usize::try_from(replicas)?;
        world.eventually("one more has gone", async || world.machines().await.len() == left).await;
    }
    assert_eq!(world.ec2.ledger().terminated(), order.map(vm_of));
    Ok(())
}
