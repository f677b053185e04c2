//! Rolling a pool from one template to the next by replacing its machines.

use std::time::Duration;

use herdsman_api::keys::{annotation, taint};
use herdsman_sim::ec2::Action;
use herdsman_sim::history::version_of;

use crate::rig::*;
use crate::shorthand::*;

/// Makes a class, and gives the patch that moves a deployment's spec to it.
pub async fn new_class(world: &World, name: &str) -> Value {
    world.apply_class(name).await;
    json!({"template": {"spec": {"class": {"name": name}}}})
}

fn rolling(surge: impl Into<Value>, unavailable: impl Into<Value>) -> Value {
    json!({"strategy": {"rollingUpdate": {"maxSurge": surge.into(), "maxUnavailable": unavailable.into()}}})
}

fn class_of(machine: &Value) -> &str {
    machine.text("/spec/class/name")
}

fn names(objects: &[Value]) -> Vec<&str> {
    objects.iter().map(Object::name).collect()
}

fn is_tainted(node: &Value) -> bool {
    node.has_taint(taint::PREFER_NO_SCHEDULE)
}

/// The class and revision of each set, by class.
async fn revisions(world: &World) -> Vec<String> {
    let describe = |set: &Value| {
        format!(
            "{} {}",
            set.text("/spec/template/spec/class/name"),
            set.annotation(annotation::REVISION).unwrap_or("-")
        )
    };
    let mut sets: Vec<_> = world.list(Kind::MACHINE_SET).await.iter().map(describe).collect();
    sets.sort();
    sets
}

async fn until_event(world: &World, reason: &str) {
    world.eventually(reason, async || world.events().await.iter().any(|event| event["reason"] == reason)).await;
}

#[tokio::test]
async fn a_rolling_update_uses_its_surge_and_unavailability_and_no_more() -> Result<()> {
    let (world, _) = start_steady(&[]).await?;
    running_pool(&world, 6, rolling("25%", "25%")).await;
    until_complete(&world).await;
    let machines = Recording::start(world.control.cluster(), Kind::MACHINE).await?;
    let nodes = Recording::start(world.target.cluster(), Kind::NODE).await?;

    world.kubelets.hold_joins(|_| true);
    edit_pool(&world, new_class(&world, "new").await).await;
    world.eventually("three are on their way", async || world.ec2.ledger().launched().len() == 9).await;
    world.kubelets.release_joins();
    let pool = until_complete(&world).await;

    let (machines, nodes) = (machines.history().await?, nodes.history().await?);
    assert_eq!((machines.most(|_| true), machines.fewest(is_serving)), (8, 5));
    assert!(world.until_running(6).await.iter().all(|machine| class_of(machine) == "new"));
    assert_eq!((world.ec2.ledger().launched().len(), world.ec2.ledger().terminated().len()), (12, 6));
    assert_eq!(revisions(&world).await, ["new 2", "pool 1"]);
    assert_eq!(pool.annotation(annotation::REVISION), Some("2"));
    assert!(nodes.versions().filter(|node| node.is_cordoned()).all(is_tainted), "pods could land on an old Node");
    let is_unmarked = |node: &Value| is_unpinned(node) && !is_tainted(node);
    world.eventually("no mark is left", async || world.nodes().await.iter().all(is_unmarked)).await;
    Ok(())
}

#[tokio::test]
async fn a_rollback_takes_the_rollouts_marks_off_the_nodes_and_leaves_the_users() -> Result<()> {
    let (world, _) = start_steady(&[]).await?;
    let old = running_pool(&world, 2, json!({})).await;
    let (plain, marked) = (node_name(&old[0]), node_name(&old[1]));
    let own_taints = json!([{"key": "own", "effect": "PreferNoSchedule"}]);
    world.patch(Kind::NODE, marked, json!({"spec": {"taints": own_taints}})).await;
    set_annotation(&world, Kind::NODE, marked, annotation::SCALE_DOWN_DISABLED, Some("true")).await;

    world.kubelets.register_with_taints([json!({"key": taint::CRITICAL_COMPONENTS, "effect": "NoSchedule"})]);
    edit_pool(&world, new_class(&world, "new").await).await;
    world.until(Kind::NODE, plain, "is marked", |node| is_tainted(node) && is_pinned(node)).await;
    world.until(Kind::NODE, marked, "is tainted", is_tainted).await;
    let is_new_and_pinned = |node: &Value| node.has_taint(taint::CRITICAL_COMPONENTS) && is_pinned(node);
    let new = world
        .eventually("the new Node is pinned", async || world.nodes().await.into_iter().find(is_new_and_pinned))
        .await;
    assert!(!is_tainted(&new));

    edit_pool(&world, json!({"rollbackTo": {"revision": 7}})).await;
    until_event(&world, "DeploymentRollbackRevisionNotFound").await;
    edit_pool(&world, json!({"rollbackTo": {"revision": 0}})).await;
    until_event(&world, "DeploymentRollback").await;
    let pool = until_complete(&world).await;
    assert!(pool["spec"]["rollbackTo"].is_null());
    assert_eq!(pool["spec"]["template"]["metadata"]["labels"], json!({"name": "pool"}));
    assert_eq!(names(&world.until_running(2).await), names(&old));
    assert_eq!(revisions(&world).await, ["new 2", "pool 3"]);
    world.until(Kind::NODE, plain, "is unmarked", |node| !is_tainted(node) && is_unpinned(node)).await;
    let marked = world.until(Kind::NODE, marked, "is untainted", |node| !is_tainted(node)).await;
    assert_eq!(marked["spec"]["taints"], own_taints);
    assert_eq!(marked.annotation(annotation::SCALE_DOWN_DISABLED), Some("true"));
    assert_eq!(marked.annotation(annotation::SCALE_DOWN_DISABLED_BY_US), None);
    Ok(())
}

#[tokio::test]
async fn recreate_makes_nothing_until_the_last_old_machine_is_gone() -> Result<()> {
    let (world, _) = start_steady(&[]).await?;
    let old = running_pool(&world, 3, json!({"strategy": {"type": "Recreate", "rollingUpdate": null}})).await;
    run_pod(&world, &old[0], "slow", json!({})).await;
    hold_pod(&world, "slow", true).await;

    edit_pool(&world, new_class(&world, "new").await).await;
    world
        .until(Kind::MACHINE_DEPLOYMENT, "pool", "counts one", |pool| {
            pool["status"]["replicas"] == 1 && !pool.is("Available")
        })
        .await;
    until_it_says(&world, &old[0], "slow").await;
    assert_eq!(revisions(&world).await, ["pool 1"]);

    hold_pod(&world, "slow", false).await;
    until_complete(&world).await;
    assert!(world.until_running(3).await.iter().all(|machine| class_of(machine) == "new"));
    let ledger = world.ec2.ledger();
    let last_termination = ledger.calls_to(Action::TerminateInstances).map(|call| call.sequence).max();
    assert!(ledger.calls_to(Action::RunInstances).nth(3).map(|call| call.sequence) > last_termination);
    Ok(())
}

#[tokio::test]
async fn a_paused_deployment_scales_but_rolls_only_once_resumed() -> Result<()> {
    let (world, _) = start_steady(&[]).await?;
    running_pool(&world, 1, json!({})).await;

    edit_pool(&world, new_class(&world, "new").await.with(json!({"paused": true, "replicas": 2}))).await;
    assert!(world.until_running(2).await.iter().all(|machine| class_of(machine) == "pool"));
    let is_paused =
        |pool: &Value| pool.reason("Progressing") == "DeploymentPaused" && pool["status"]["readyReplicas"] == 2;
    world.until(Kind::MACHINE_DEPLOYMENT, "pool", "is paused", is_paused).await;
    assert_eq!(revisions(&world).await, ["pool 1"]);
    assert!(!world.nodes().await.iter().any(is_tainted));

    edit_pool(&world, json!({"paused": false})).await;
    until_complete(&world).await;
    assert!(world.until_running(2).await.iter().all(|machine| class_of(machine) == "new"));
    Ok(())
}

#[tokio::test]
async fn the_oldest_empty_sets_beyond_the_history_limit_are_deleted() -> Result<()> {
    let (world, _) = start_steady(&[]).await?;
    running_pool(&world, 1, json!({"revisionHistoryLimit": 1})).await;
    for class in ["second", "third"] {
        edit_pool(&world, new_class(&world, class).await).await;
        until_complete(&world).await;
    }
    world.eventually("one old set is left", async || revisions(&world).await == ["second 2", "third 3"]).await;
    edit_pool(&world, json!({"revisionHistoryLimit": 0})).await;
    world.eventually("no old set is left", async || revisions(&world).await == ["third 3"]).await;
    Ok(())
}

#[tokio::test]
async fn a_rollout_to_machines_that_never_join_slows_down_says_so_and_costs_no_old_one() -> Result<()> {
    let (world, _) = start_steady(&["--pool-backoff=1h"]).await?;
    let old = running_pool(&world, 10, json!({})).await;
    until_complete(&world).await;
    let machines = Recording::start(world.control.cluster(), Kind::MACHINE).await?;
    world
        .ec2
        .configure(|ec2| (ec2.shutdown_time, ec2.latency) = (Duration::from_secs(3600), Duration::from_millis(300)));
    world.kubelets.never_join(|_| true);

    let impatient = json!({"progressDeadlineSeconds": 2, "template": {"spec": {"creationTimeout": "1s"}}});
    edit_pool(&world, new_class(&world, "broken").await.with(impatient)).await;
    let has_stalled = |pool: &Value| {
        (pool.reason("Progressing"), pool.reason("Problem")) == ("ProgressDeadlineExceeded", "PoolBackingOff")
    };
    let pool = world.until(Kind::MACHINE_DEPLOYMENT, "pool", "has stalled", has_stalled).await;
    assert!(pool.is("Available") && !pool.is("Progressing"));
    assert_eq!(world.ec2.ledger().launched().len(), 12);

    let original = json!({"class": {"name": "pool"}, "creationTimeout": null});
    edit_pool(&world, json!({"template": {"spec": original}})).await;
    until_complete(&world).await;
    let machines = machines.history().await?;
    assert_eq!((machines.most(|_| true), machines.fewest(is_serving)), (11, 10));
    assert_eq!(names(&world.until_running(10).await), names(&old));
    Ok(())
}

#[tokio::test]
async fn scaling_in_mid_rollout_makes_no_old_machine_and_keeps_availability() -> Result<()> {
    let (world, _) = start_steady(&[]).await?;
    let old = running_pool(&world, 5, rolling(1, 1)).await;
    let machines = Recording::start(world.control.cluster(), Kind::MACHINE).await?;
    world.kubelets.hold_joins(|_| true);
    edit_pool(&world, new_class(&world, "new").await).await;

    let mut floors = Vec::new();
    for (replicas, serving) in [(5, 4), (8, 4), (3, 2), (6, 2)] {
        floors.push((version_of(&edit_pool(&world, json!({"replicas": replicas})).await), replicas - 1));
        let is_stuck = async || {
            let all = world.machines().await;
            let count = |phase| all.iter().filter(|it| it.text(PHASE) == phase && !it.is_deleted()).count();
            (all.len(), count("Running"), count("Pending")) == (replicas + 1, serving, replicas + 1 - serving)
        };
        world.eventually(&format!("{serving} serve and the surge over {replicas} is used up"), is_stuck).await;
    }
    world.kubelets.release_joins();
    until_complete(&world).await;

    assert!(world.until_running(6).await.iter().all(|machine| class_of(machine) == "new"));
    let machines = machines.history().await?;
    assert!(machines.versions().all(|machine| class_of(machine) == "new" || names(&old).contains(&machine.name())));
    for pair in machines.counts(is_serving).windows(2) {
        let [(_, before), (version, after)] = [pair[0], pair[1]];
        let floor = floors.iter().rfind(|(since, _)| *since < version).unwrap_or(&floors[0]).1;
        assert!(after >= before.min(floor), "from {before} to {after} serving, with a floor of {floor}");
    }
    Ok(())
}

#[tokio::test]
async fn fields_that_an_upgrade_defaults_into_the_template_replace_no_machine() -> Result<()> {
    let (world, controller) = start_steady(&[]).await?;
    let before = running_pool(&world, 2, json!({})).await;
    controller.kill();

    let name = "machinedeployments.machine.sapcloud.io";
    let stored = world.get(Kind::CRD, name).await;
    let mut definition =
        stored.with(json!({"metadata": null, "status": null})).with(json!({"metadata": {"name": name}}));
    let schema = &mut definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    let fields = &mut schema["properties"]["spec"]["properties"]["template"]["properties"]["spec"]["properties"];
    fields["bootMode"] = json!({"type": "string", "default": "uefi"});
    fields["drainTimeout"]["default"] = json!("2h0m0s");
    world.control.install_crds(&definition.to_string()).await?;
    let has_default = |pool: &Value| pool["spec"]["template"]["spec"]["bootMode"] == "uefi";
    world.until(Kind::MACHINE_DEPLOYMENT, "pool", "has gained the field", has_default).await;
    controller.restart()?;

    for machine in &before {
        world
            .until(Kind::MACHINE, machine.name(), "has the timeout", |it| it["spec"]["drainTimeout"] == "2h0m0s")
            .await;
    }
    assert!(has_default(&until_complete(&world).await));
    assert_eq!(revisions(&world).await, ["pool 1"]);
    assert_eq!((world.ec2.ledger().launched().len(), world.ec2.ledger().terminated().len()), (2, 0));
    Ok(())
}
