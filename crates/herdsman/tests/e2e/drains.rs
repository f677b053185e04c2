//! Drains, with the real scheduler and the real controllers behind workloads and disruption budgets.

use std::time::Duration;

use futures::future::join_all;
use herdsman_api::Time;
use herdsman_api::keys::{annotation, label};
use herdsman_sim::ec2::Action;
use herdsman_sim::kubelets::HOLD_POD_LABEL;
use jiff::{SignedDuration, Timestamp};

use crate::rig::*;
use crate::shorthand::*;

/// Applies a budget for the pods labelled `app: <name>`, and waits until it counts this many healthy ones.
pub async fn protect(world: &World, name: &str, min_available: i32, healthy: i32) {
    world.apply(&manifests::disruption_budget(name, min_available)).await;
    let is_current = |budget: &Value| {
        budget["status"]["observedGeneration"] == budget["metadata"]["generation"]
            && budget["status"]["currentHealthy"] == healthy
    };
    world.until(Kind::PDB, name, "is counted", is_current).await;
}

/// Blocks the eviction of an app's healthy pods the way a sick replica does.
async fn block(world: &World, app: &str, healthy: i32) {
    let labels = json!({"metadata": {"labels": {"app": app, HOLD_POD_LABEL: "true"}}});
    let nowhere = json!({"spec": {"nodeName": null, "nodeSelector": {"no": "such-node"}}});
    world.apply(&manifests::pod("sick", "").with(labels).with(nowhere)).await;
    protect(world, app, healthy, healthy).await;
}

fn refused_evictions(world: &World) -> usize {
    world.target_proxy.ledger().count(|request| request.subresource == "eviction" && request.status == Some(429))
}

fn deleted_at(machine: &Value) -> Result<Timestamp> {
    Ok(machine.text("/metadata/deletionTimestamp").parse()?)
}

fn deadline_of(machine: &Value) -> Result<Timestamp> {
    Ok(machine.text(DESCRIPTION).rsplit(' ').next().unwrap_or_default().trim_end_matches(')').parse()?)
}

async fn pods_on(world: &World, machine: &Value) -> Vec<Value> {
    let mut pods = world.list(Kind::POD).await;
    pods.retain(|pod| pod.text("/spec/nodeName") == node_name(machine));
    pods
}

#[tokio::test]
async fn a_drain_keeps_to_the_budget_and_leaves_daemon_and_mirror_pods() -> Result<()> {
    let (world, _) = start_with_workloads(&[]).await?;
    let machine = &running_pool(&world, 1, json!({})).await[0];
    world.apply(&manifests::deployment("web", 4)).await;
    let daemon = json!({"kind": "DaemonSet", "spec": {"replicas": null}});
    world.apply(&manifests::deployment("daemon", 0).with(daemon)).await;
    run_pod(&world, machine, "mirror", json!({"metadata": {"annotations": {annotation::MIRROR_POD: "1"}}})).await;
    run_pod(&world, machine, "bare", json!({"spec": {"volumes": [{"name": "scratch", "emptyDir": {}}]}})).await;
    protect(&world, "web", 3, 4).await;
    world.eventually("all pods are there", async || pods_on(&world, machine).await.len() == 7).await;
    let pods = Recording::start(world.target.cluster(), Kind::POD).await?;

    world.kubelets.hold_joins(|_| true);
    let termination = world.ec2.on(Action::TerminateInstances).hold();
    world.delete(Kind::MACHINE, machine.name()).await;
    until_it_says(&world, machine, &format!("PodDisruptionBudget {}/web", world.namespace())).await;
    world.eventually("the replacement is launched", async || world.ec2.live_instances().len() == 2).await;
    let node = world.get(Kind::NODE, node_name(machine)).await;
    assert!(node.is_cordoned() && node.is("Terminating"));
    assert_eq!((node.reason("Terminating"), termination.hits()), ("ScaleDown", 0));

    world.kubelets.release_joins();
    termination.arrived().await;
    let left = pods_on(&world, machine).await;
    assert_eq!(left.iter().map(|pod| pod.label("app")).collect::<Vec<_>>(), [Some("daemon"), Some("mirror")]);
    assert!(!left.iter().any(Object::is_deleted));
    termination.release();
    world.until_gone(Kind::MACHINE, machine.name()).await;
    protect(&world, "web", 3, 4).await;
    let serves_web = |pod: &Value| pod.label("app") == Some("web") && pod.is("Ready") && !pod.is_deleted();
    assert_eq!(pods.history().await?.fewest(serves_web), 3);
    assert_eq!((evicted(&world).len(), forced_out(&world).len()), (5, 0));
    Ok(())
}

#[tokio::test]
async fn a_blocked_drain_says_why_and_keeps_its_deadline_across_a_restart() -> Result<()> {
    let (world, controller) = start_with_workloads(&["--machine-drain-timeout=1h"]).await?;
    let machine = &running_pool(&world, 1, json!({})).await[0];
    run_pod(&world, machine, "db", json!({})).await;
    block(&world, "db", 1).await;
    let long_ago = json!({"lastUpdateTime": "2020-01-01T00:00:00Z"});
    let status = json!({"currentStatus": long_ago, "lastOperation": long_ago});
    world.patch_status(Kind::MACHINE, machine.name(), status).await;

    world.delete(Kind::MACHINE, machine.name()).await;
    let culprits = format!("pod {0}/db under PodDisruptionBudget {0}/db", world.namespace());
    let blocked = until_it_says(&world, machine, &culprits).await;
    let began = deleted_at(&blocked)?;
    assert_eq!(blocked["status"]["lastOperation"]["state"], "Processing");
    assert_eq!(deadline_of(&blocked)?, began + SignedDuration::from_hours(1));
    let names_them = |pool: &Value| pool.condition("Problem").is_some_and(|it| it.text("/message").contains(&culprits));
    world.until(Kind::MACHINE_DEPLOYMENT, "pool", "names the pod and the budget", names_them).await;

    controller.kill();
    let refused = refused_evictions(&world);
    world.eventually("the clock has moved on", async || Timestamp::now() > began + SignedDuration::from_secs(2)).await;
    controller.restart()?;
    world.eventually("the eviction is tried again", async || refused_evictions(&world) > refused).await;
    assert_eq!(deadline_of(&until_it_says(&world, machine, &culprits).await)?, deadline_of(&blocked)?);
    assert!(forced_out(&world).is_empty() && world.ec2.ledger().terminated().is_empty());

    let timeout = Timestamp::now().duration_since(began).as_secs() + 3;
    world.patch(Kind::MACHINE, machine.name(), json!({"spec": {"drainTimeout": format!("{timeout}s")}})).await;
    world.until_gone(Kind::POD, "db").await;
    assert!(Timestamp::now() >= began + SignedDuration::from_secs(timeout), "forced before the deadline");
    world.until_gone(Kind::MACHINE, machine.name()).await;
    assert_eq!(forced_out(&world), ["db"]);
    assert_eq!(world.ec2.ledger().terminated(), [vm_of(machine)]);
    Ok(())
}

#[tokio::test]
async fn a_budget_that_can_never_allow_an_eviction_is_reported_as_gardener_expects() -> Result<()> {
    let (world, _) = start_with_workloads(&["--machine-max-evict-retries=0"]).await?;
    let machine = &running_pool(&world, 1, json!({})).await[0];
    run_pod(&world, machine, "db", json!({})).await;
    protect(&world, "db", 1, 1).await;

    world.delete(Kind::MACHINE, machine.name()).await;
    let complains = |pool: &Value| {
        let failure = &pool["status"]["failedMachines"][0];
        failure["name"] == machine.name()
            && failure
                .text("/lastOperation/description")
                .contains("is misconfigured and requires zero voluntary evictions")
    };
    world.until(Kind::MACHINE_DEPLOYMENT, "pool", "lists the machine as failed", complains).await;

    world.apply(&manifests::disruption_budget("db", 0)).await;
    world.until_gone(Kind::MACHINE, machine.name()).await;
    assert_eq!((evicted(&world), forced_out(&world)), (vec!["db".into()], vec![]));
    assert!(until_complete(&world).await.items("/status/failedMachines").is_empty());
    Ok(())
}

#[tokio::test]
async fn a_pod_gets_all_its_eviction_retries_and_is_then_deleted() -> Result<()> {
    let (world, controller) = start_with_workloads(&[]).await?;
    let machine = &running_pool(&world, 1, json!({"template": {"spec": {"maxEvictRetries": 30}}})).await[0];
    run_pod(&world, machine, "db", json!({})).await;
    block(&world, "db", 1).await;

    controller.kill();
    world.delete(Kind::MACHINE, machine.name()).await;
    let first_try = deleted_at(&world.get(Kind::MACHINE, machine.name()).await)? + SignedDuration::from_secs(2);
    world.eventually("the clock has moved on", async || Timestamp::now() > first_try).await;
    controller.restart()?;
    let deadline = deadline_of(&until_it_says(&world, machine, "PodDisruptionBudget").await)?;
    let refused_at = deadline - Duration::from_secs(30 * 20);
    assert!((first_try..=Timestamp::now()).contains(&refused_at), "counted from {}", Time::from(refused_at));
    assert!(forced_out(&world).is_empty());

    world.patch(Kind::MACHINE, machine.name(), json!({"spec": {"maxEvictRetries": 0}})).await;
    world.until_gone(Kind::MACHINE, machine.name()).await;
    assert_eq!((evicted(&world), forced_out(&world)), (vec![], vec!["db".into()]));
    Ok(())
}

#[tokio::test]
async fn force_deletion_waits_for_nothing_even_if_asked_for_in_mid_drain() -> Result<()> {
    let (world, _) = start_with_workloads(&[]).await?;
    let machines = running_pool(&world, 2, json!({})).await;
    let (early, late) = (&machines[0], &machines[1]);
    for (machine, pod) in [(early, "early"), (late, "late")] {
        run_pod(&world, machine, pod, json!({})).await;
        protect(&world, pod, 1, 1).await;
        hold_pod(&world, pod, true).await;
        crate::volumes::attach(&world, pod, node_name(machine)).await;
    }

    set_label(&world, Kind::MACHINE, early.name(), label::FORCE_DELETION, "True").await;
    world.scale("pool", 0).await;
    world.until_gone(Kind::MACHINE, early.name()).await;
    until_it_says(&world, late, "PodDisruptionBudget").await;
    assert_eq!(forced_out(&world), ["early"]);
    assert_eq!(world.target_proxy.ledger().count(|it| it.subresource == "eviction" && it.name == "early"), 0);
    assert_eq!(world.list(Kind::VOLUME_ATTACHMENT).await.len(), 1);

    set_label(&world, Kind::MACHINE, late.name(), label::FORCE_DELETION, "1").await;
    until_nothing_is_left(&world).await;
    assert!(world.list(Kind::POD).await.is_empty() && world.list(Kind::VOLUME_ATTACHMENT).await.is_empty());
    Ok(())
}

#[tokio::test]
async fn many_blocked_drains_neither_hold_up_a_scale_up_nor_keep_listing_pods() -> Result<()> {
    const BLOCKED: usize = 150;
    let (world, _) = start_with_workloads(&[]).await?;
    // In steps, so that each wait is short enough for a busy computer.
    let steps = || (25..=BLOCKED).step_by(25);
    world.apply_pool("pool", 0).await;
    for size in steps() {
        world.scale("pool", size.try_into()?).await;
        world.until_running(size).await;
    }
    let machines = world.machines().await;
    let pod = |machine: &Value| {
        manifests::pod(machine.name(), node_name(machine)).with(json!({"metadata": {"labels": {"app": "db"}}}))
    };
    let pods: Vec<_> = machines.iter().map(pod).collect();
    for some in pods.chunks(10) {
        join_all(some.iter().map(|pod| world.apply(pod))).await;
    }
    block(&world, "db", BLOCKED.try_into()?).await;
    world.apply_pool("other", 0).await;

    let began = std::time::Instant::now();
    let is_blocked = |machine: &&Value| machine.text(DESCRIPTION).contains("PodDisruptionBudget");
    let blocked = async || world.machines().await.iter().filter(is_blocked).count();
    for count in steps() {
        world.scale("pool", (BLOCKED - count).try_into()?).await;
        world.eventually("every drain is blocked", async || blocked().await == count).await;
    }
    world.scale("other", 10).await;
    world
        .eventually("ten more run", async || world.machines().await.iter().filter(|it| is_serving(it)).count() == 10)
        .await;

    assert_eq!(blocked().await, BLOCKED);
    let ledger = world.target_proxy.ledger();
    assert!(ledger.count(|request| request.is(Verb::List, "pods")) <= BLOCKED, "{:?}", ledger.reads());
    // The server ends each watch after 290 s.
    let watches = ledger.count(|request| request.is(Verb::Watch, "pods")) as u64;
    assert!((1..=1 + began.elapsed().as_secs() / 290).contains(&watches), "{watches} watches");
    assert!(evicted(&world).is_empty() && forced_out(&world).is_empty());
    assert!(world.ec2.ledger().terminated().is_empty());
    Ok(())
}

#[tokio::test]
async fn a_drain_ends_although_the_watch_of_pods_shows_nothing() -> Result<()> {
    let (world, _) = start(&[]).await?;
    let machine = &running_pool(&world, 1, json!({})).await[0];
    run_pod(&world, machine, "web", json!({})).await;
    world.target_proxy.hold_watches(|request| request.resource == "pods");
    world.scale("pool", 0).await;
    until_nothing_is_left(&world).await;
    assert_eq!(evicted(&world), ["web"]);
    Ok(())
}
