//! Updating machines in place. The tests play Gardener's node agent.

use herdsman_api::keys::{annotation, label, taint};

use crate::drains::protect;
use crate::rig::*;
use crate::rollouts::new_class;
use crate::shorthand::*;

fn in_place(orchestration: &str) -> Value {
    let pace = json!({"maxSurge": 0, "maxUnavailable": 1, "orchestrationType": orchestration});
    json!({"strategy": {"type": "InPlaceUpdate", "rollingUpdate": null, "inPlaceUpdate": pace}})
}

fn stage(node: &Value) -> &str {
    node.reason("InPlaceUpdate")
}

fn awaits_agent(node: &Value) -> bool {
    stage(node) == "ReadyForUpdate" && node.label(label::UPDATE_RESULT).is_none()
}

async fn next_for_agent(world: &World) -> Value {
    world
        .eventually("a Node is ready for its update", async || world.nodes().await.into_iter().find(awaits_agent))
        .await
}

async fn report(world: &World, node: &Value, result: &str) {
    set_label(world, Kind::NODE, node.name(), label::UPDATE_RESULT, result).await;
}

/// Waits until the very same machines belong to the set of this class, and bear no mark of the update.
async fn until_updated(world: &World, machines: &[Value], class: &str) {
    until_complete(world).await;
    let sets = world.list(Kind::MACHINE_SET).await;
    let set = sets.iter().find(|set| set.text("/spec/template/spec/class/name") == class).unwrap();
    for machine in machines {
        let has_moved = |it: &Value| {
            it["metadata"]["ownerReferences"].as_array().is_some_and(|owners| owners.len() == 1)
                && it.text("/metadata/ownerReferences/0/name") == set.name()
                && it.label(label::TEMPLATE_HASH) == set.label(label::TEMPLATE_HASH)
                && it.label(label::UPDATE_RESULT).is_none()
                && is_serving(it)
        };
        world.until(Kind::MACHINE, machine.name(), "has moved", has_moved).await;
        let labels = [label::CANDIDATE_FOR_UPDATE, label::SELECTED_FOR_UPDATE, label::UPDATE_RESULT];
        let is_back = |node: &Value| {
            labels.iter().all(|key| node.label(key).is_none())
                && node.annotation(annotation::UPDATE_FAILED_REASON).is_none()
                && !node.is_cordoned()
                && !node.has_taint(taint::PREFER_NO_SCHEDULE)
                && is_unpinned(node)
        };
        let node = world.until(Kind::NODE, node_name(machine), "is back in service", is_back).await;
        assert!(node.has_taint(taint::CRITICAL_COMPONENTS));
        assert_eq!(stage(&node), "UpdateSuccessful");
    }
    assert_eq!((world.ec2.ledger().launched().len(), world.ec2.ledger().terminated().len()), (machines.len(), 0));
}

#[tokio::test]
async fn automatic_updates_drain_one_node_at_a_time_and_keep_every_vm() -> Result<()> {
    let (world, controller) = start_steady(&[]).await?;
    let machines = running_pool(&world, 3, in_place("Auto")).await;
    for machine in &machines {
        run_pod(&world, machine, node_name(machine), json!({})).await;
    }
    let nodes = Recording::start(world.target.cluster(), Kind::NODE).await?;
    let phases = Recording::start(world.control.cluster(), Kind::MACHINE).await?;

    for class in ["second", "third"] {
        edit_pool(&world, new_class(&world, class).await).await;
        for turn in 0..machines.len() {
            let node = next_for_agent(&world).await;
            assert!(node.is_cordoned() && world.find(Kind::POD, node.name()).await.is_none());
            report(&world, &node, "successful").await;
            if turn == 1 {
                controller.restart()?;
            }
        }
        until_updated(&world, &machines, class).await;
    }

    let (nodes, phases) = (nodes.history().await?, phases.history().await?);
    assert_eq!(nodes.most(Marked::is_cordoned), 1);
    let stages = ["CandidateForUpdate", "SelectedForUpdate", "DrainSuccessful", "ReadyForUpdate", "UpdateSuccessful"];
    let round = ["InPlaceUpdating", "InPlaceUpdateSuccessful", "Running"];
    for machine in &machines {
        assert_eq!(nodes.course(node_name(machine), stage)[1..], stages.repeat(2));
        assert_eq!(phases.course(machine.name(), |machine| machine.text(PHASE))[1..], round.repeat(2));
    }
    assert!(forced_out(&world).is_empty());
    Ok(())
}

#[tokio::test]
async fn manual_updates_touch_only_selected_nodes_and_a_failed_one_waits_for_its_operator() -> Result<()> {
    let (world, _) = start_steady(&[]).await?;
    let machines = running_pool(&world, 2, in_place("Manual")).await;
    let (first, second) = (&machines[0], &machines[1]);
    edit_pool(&world, new_class(&world, "new").await).await;
    for machine in &machines {
        world.until(Kind::NODE, node_name(machine), "is a candidate", |it| stage(it) == "CandidateForUpdate").await;
    }

    set_label(&world, Kind::NODE, node_name(first), label::SELECTED_FOR_UPDATE, "true").await;
    let node = next_for_agent(&world).await;
    assert_eq!(node.name(), node_name(first));
    set_annotation(&world, Kind::NODE, node.name(), annotation::UPDATE_FAILED_REASON, Some("the disk is full")).await;
    report(&world, &node, "failed").await;
    assert_eq!(until_it_says(&world, first, "the disk is full").await.text(PHASE), "InPlaceUpdateFailed");
    world.until(Kind::NODE, node.name(), "shows the failure", |node| stage(node) == "UpdateFailed").await;

    report(&world, &node, "successful").await;
    world.until(Kind::MACHINE_DEPLOYMENT, "pool", "counts one", |pool| pool["status"]["updatedReplicas"] == 1).await;
    let untouched = world.get(Kind::NODE, node_name(second)).await;
    assert!(stage(&untouched) == "CandidateForUpdate" && !untouched.is_cordoned());

    set_label(&world, Kind::NODE, node_name(second), label::SELECTED_FOR_UPDATE, "true").await;
    report(&world, &next_for_agent(&world).await, "successful").await;
    until_updated(&world, &machines, "new").await;
    Ok(())
}

#[tokio::test]
async fn an_update_that_times_out_holds_the_rollout_until_its_machine_is_deleted() -> Result<()> {
    let (world, _) = start_steady(&["--machine-inplace-update-timeout=1s"]).await?;
    running_pool(&world, 2, in_place("Auto")).await;
    edit_pool(&world, new_class(&world, "new").await).await;
    let stuck = next_for_agent(&world).await;
    let has_failed = |pool: &Value| pool.reason("Problem") == "InPlaceUpdateFailed";
    let pool = world.until(Kind::MACHINE_DEPLOYMENT, "pool", "reports the failure", has_failed).await;
    assert_eq!(world.nodes().await.iter().filter(|node| node.is_cordoned()).count(), 1);

    world.delete(Kind::MACHINE, pool.text("/status/failedMachines/0/name")).await;
    world.until_gone(Kind::NODE, stuck.name()).await;
    report(&world, &next_for_agent(&world).await, "successful").await;
    until_complete(&world).await;
    assert_eq!((world.ec2.ledger().launched().len(), world.ec2.ledger().terminated().len()), (3, 1));
    Ok(())
}

#[tokio::test]
async fn a_hopeless_drain_is_reported_and_deselecting_its_node_uncordons_it() -> Result<()> {
    let (world, _) = start_with_workloads(&[]).await?;
    let machine = &running_pool(&world, 1, in_place("Manual")).await[0];
    let node = node_name(machine);
    run_pod(&world, machine, "db", json!({})).await;
    protect(&world, "db", 1, 1).await;
    edit_pool(&world, new_class(&world, "new").await).await;

    set_label(&world, Kind::NODE, node, label::SELECTED_FOR_UPDATE, "true").await;
    let operation = &until_it_says(&world, machine, "is misconfigured").await["status"]["lastOperation"];
    assert_eq!([operation.text("/type"), operation.text("/state")], ["DrainNode", "Failed"]);
    world.patch(Kind::NODE, node, json!({"metadata": {"labels": {label::SELECTED_FOR_UPDATE: null}}})).await;
    let candidate = world.until(Kind::NODE, node, "is a candidate", |it| stage(it) == "CandidateForUpdate").await;
    assert!(!candidate.is_cordoned());
    until_it_says(&world, machine, "The Node is healthy").await;

    set_label(&world, Kind::MACHINE, machine.name(), label::FORCE_DRAIN, "True").await;
    set_label(&world, Kind::NODE, node, label::SELECTED_FOR_UPDATE, "true").await;
    next_for_agent(&world).await;
    assert_eq!(forced_out(&world), ["db"]);
    Ok(())
}
