//! Keeping machines for diagnosis.

use herdsman_api::keys::{annotation, taint};
use jiff::{SignedDuration, Timestamp};

use crate::rig::*;
use crate::shorthand::*;

const EXPIRY: &str = "/status/currentStatus/preserveExpiryTime";
const IMPATIENT: [&str; 1] = ["--machine-health-timeout=1s"];

async fn wish(world: &World, kind: Kind<'_>, name: &str, value: Option<&str>) {
    set_annotation(world, kind, name, annotation::PRESERVE, value).await;
}

async fn set_sick(world: &World, machine: &Value, is_sick: bool) -> Result<()> {
    world.kubelets.set_condition(node_name(machine), "KernelDeadlock", if is_sick { "True" } else { "False" }).await
}

async fn until_preserved(world: &World, machine: &Value, reason: &str) -> Value {
    let is_preserved = |node: &Value| node.is("Preserved") && node.reason("Preserved") == reason && is_pinned(node);
    world.until(Kind::NODE, node_name(machine), "is preserved", is_preserved).await
}

/// Waits until a machine serves and is preserved no longer, and returns it.
async fn until_released(world: &World, machine: &Value) -> Value {
    let is_released = |machine: &Value| is_serving(machine) && machine.text(EXPIRY).is_empty();
    let machine = world.until(Kind::MACHINE, machine.name(), "is released", is_released).await;
    let node = world.get(Kind::NODE, node_name(&machine)).await;
    assert!(!node.is("Preserved") && is_unpinned(&node) && !node.has_taint(taint::PRESERVED), "{node}");
    assert_eq!(node.reason("Preserved"), "Preservation stopped.");
    machine
}

/// Brings the expiry forward, as an operator may.
async fn expire_soon(world: &World, machine: &Value) {
    let soon = format!("{:.0}", Timestamp::now() + SignedDuration::from_secs(2));
    world.patch_status(Kind::MACHINE, machine.name(), json!({"currentStatus": {"preserveExpiryTime": soon}})).await;
}

#[tokio::test]
async fn a_healthy_machine_is_preserved_until_its_time_is_up() -> Result<()> {
    let (world, _) = start_steady(&[]).await?;
    let machine = &running_pool(&world, 1, json!({"template": {"spec": {"machinePreserveTimeout": "5h"}}})).await[0];
    run_pod(&world, machine, "app", json!({})).await;

    let asked = Timestamp::now() - SignedDuration::from_secs(1);
    wish(&world, Kind::MACHINE, machine.name(), Some("now")).await;
    let node = until_preserved(&world, machine, "Preserved by user.").await;
    assert!(!node.has_taint(taint::PRESERVED) && !node.is_cordoned());
    let expiry: Timestamp = world.get(Kind::MACHINE, machine.name()).await.text(EXPIRY).parse()?;
    assert!((asked..Timestamp::now()).contains(&(expiry - SignedDuration::from_hours(5))));

    expire_soon(&world, machine).await;
    assert_eq!(until_released(&world, machine).await.annotation(annotation::PRESERVE), None);
    assert!(evicted(&world).is_empty() && world.ec2.ledger().terminated().is_empty());
    Ok(())
}

#[tokio::test]
async fn the_nodes_wish_outranks_the_machines_and_its_withdrawal_is_noticed() -> Result<()> {
    let (world, _) = start_steady(&[]).await?;
    let machine = &running_pool(&world, 1, json!({})).await[0];
    wish(&world, Kind::MACHINE, machine.name(), Some("false")).await;
    wish(&world, Kind::NODE, node_name(machine), Some("now")).await;
    until_preserved(&world, machine, "Preserved by user.").await;
    let noted = world.get(Kind::MACHINE, machine.name()).await;
    assert_eq!(
        [annotation::PRESERVE, annotation::LAST_NODE_PRESERVE].map(|key| noted.annotation(key)),
        [None, Some("now")]
    );

    wish(&world, Kind::NODE, node_name(machine), None).await;
    assert_eq!(until_released(&world, machine).await.annotation(annotation::LAST_NODE_PRESERVE), None);
    Ok(())
}

#[tokio::test]
async fn a_machine_kept_when_failed_is_drained_can_recover_and_is_replaced_once_let_go() -> Result<()> {
    let (world, _) = start_steady(&IMPATIENT).await?;
    let machine = &running_pool(&world, 1, json!({})).await[0];
    run_pod(&world, machine, "app", json!({})).await;
    wish(&world, Kind::NODE, node_name(machine), Some("when-failed")).await;

    set_sick(&world, machine, true).await?;
    let node = until_preserved(&world, machine, "Preserved by user.").await;
    assert!(node.has_taint(taint::PRESERVED) && !node.is_cordoned());
    assert!(node.condition("Preserved").unwrap().text("/message").contains("Preserved node drained successfully."));
    assert_eq!(evicted(&world), ["app"]);
    let counts_it = |pool: &Value| pool["status"]["preservedFailedReplicas"] == 1;
    let pool = world.until(Kind::MACHINE_DEPLOYMENT, "pool", "counts it", counts_it).await;
    assert!(pool.is("Available") && pool.items("/status/failedMachines").is_empty());

    set_sick(&world, machine, false).await?;
    until_released(&world, machine).await;
    run_pod(&world, machine, "again", json!({})).await;
    set_sick(&world, machine, true).await?;
    until_preserved(&world, machine, "Preserved by user.").await;
    assert_eq!(evicted(&world), ["app", "again"]);
    assert_eq!((world.ec2.ledger().launched().len(), world.ec2.ledger().terminated().len()), (1, 0));

    wish(&world, Kind::NODE, node_name(machine), Some("false")).await;
    world.until_gone(Kind::MACHINE, machine.name()).await;
    world.until_running(1).await;
    Ok(())
}

#[tokio::test]
async fn a_machine_preserved_now_is_drained_each_time_it_fails() -> Result<()> {
    let (world, _) = start_steady(&IMPATIENT).await?;
    let machine = &running_pool(&world, 1, json!({})).await[0];
    wish(&world, Kind::MACHINE, machine.name(), Some("now")).await;
    until_preserved(&world, machine, "Preserved by user.").await;
    let expiry = world.get(Kind::MACHINE, machine.name()).await.text(EXPIRY).to_owned();

    for pod in ["first", "second"] {
        run_pod(&world, machine, pod, json!({})).await;
        set_sick(&world, machine, true).await?;
        world.until_gone(Kind::POD, pod).await;
        set_sick(&world, machine, false).await?;
        world.until(Kind::NODE, node_name(machine), "takes pods again", |it| !it.has_taint(taint::PRESERVED)).await;
        assert_eq!(world.until_phase(machine.name(), "Running").await.text(EXPIRY), expiry);
    }
    Ok(())
}

#[tokio::test]
async fn failed_machines_are_preserved_automatically_up_to_the_limit_and_replaced_at_expiry() -> Result<()> {
    let (world, _) = start_steady(&IMPATIENT).await?;
    let machines = running_pool(&world, 2, json!({"autoPreserveFailedMachineMax": 1})).await;
    let (kept, over_the_limit) = (&machines[0], &machines[1]);

    set_sick(&world, kept, true).await?;
    until_preserved(&world, kept, "Preserved by MCM.").await;
    assert_eq!(world.get(Kind::MACHINE, kept.name()).await.annotation(annotation::PRESERVE), Some("auto-preserved"));
    set_sick(&world, over_the_limit, true).await?;
    world.until_gone(Kind::MACHINE, over_the_limit.name()).await;
    assert_eq!(world.ec2.ledger().terminated(), [vm_of(over_the_limit)]);

    expire_soon(&world, kept).await;
    world.until_gone(Kind::MACHINE, kept.name()).await;
    world.until_running(2).await;
    Ok(())
}

#[tokio::test]
async fn a_wish_that_vanished_with_its_node_keeps_no_failed_machine() -> Result<()> {
    let (world, controller) = start_steady(&IMPATIENT).await?;
    let machine = &running_pool(&world, 1, json!({})).await[0];
    wish(&world, Kind::NODE, node_name(machine), Some("when-failed")).await;
    let is_noted = |machine: &Value| machine.annotation(annotation::LAST_NODE_PRESERVE).is_some();
    world.until(Kind::MACHINE, machine.name(), "notes the wish", is_noted).await;

    controller.kill();
    world.patch(Kind::NODE, node_name(machine), json!({"metadata": {"finalizers": null}})).await;
    world.delete(Kind::NODE, node_name(machine)).await;
    controller.restart()?;
    world.until_gone(Kind::MACHINE, machine.name()).await;
    world.until_running(1).await;
    Ok(())
}
