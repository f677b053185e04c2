//! What machines cost in requests. Counts hold on a busy computer, where times do not.

use std::collections::HashSet;

use herdsman_sim::ec2::Action;

use crate::rig::*;
use crate::shorthand::*;

const MACHINES: usize = 100;

/// The writes to the status of Machines that had not recorded their VM yet.
fn statuses_before_launch(requests: &[Request]) -> usize {
    let mut bound = HashSet::new();
    let patches = requests.iter().filter(|request| request.is(Verb::Patch, "machines"));
    patches.fold(0, |count, patch| {
        if patch.subresource.is_empty() {
            bound.insert(&patch.name);
        }
        count + usize::from(!bound.contains(&patch.name))
    })
}

fn count(world: &World, matches: impl Fn(&Request) -> bool) -> usize {
    [&world.control_proxy, &world.target_proxy].iter().map(|proxy| proxy.ledger().count(&matches)).sum()
}

/// Waits until nothing is left that the controller would write.
async fn until_settled(world: &World) {
    // A slow computer has time for as long as it makes progress.
    for count in (20..=MACHINES).step_by(20) {
        world.eventually(&format!("{count} VMs are launched"), async || world.ec2.instances().len() >= count).await;
    }
    // Statuses are coalesced, so either may come first, and a deployment repeats its set's problem.
    let is_final = |pool: &Value| {
        pool["status"]["readyReplicas"] == MACHINES
            && pool["status"]["observedGeneration"] == pool["metadata"]["generation"]
            && pool.condition("Problem").is_none()
    };
    for kind in [Kind::MACHINE_SET, Kind::MACHINE_DEPLOYMENT] {
        world.eventually("the status is final", async || world.list(kind).await.iter().any(is_final)).await;
    }
    world.eventually("the tokens are gone", async || world.tokens().await.is_empty()).await;
    let are_held = async || world.nodes().await.iter().all(|node| !node.items("/metadata/finalizers").is_empty());
    world.eventually("the Nodes have their finalizers", are_held).await;
}

#[tokio::test]
async fn a_hundred_machines_cost_few_requests_in_their_life_and_a_restart_costs_no_write() -> Result<()> {
    // A start that takes longer than this patience would be told on the pool, as a freeze.
    let patient = "--machine-safety-apiserver-statuscheck-timeout=10m";
    let mut config = config();
    config.kubelets.unknown_after = herdsman_sim::wait::PATIENCE;
    let (world, controller) = start_in(config, &["--cloud-poll-period=15s", patient]).await?;
    world.apply_pool("pool", MACHINES as i32).await;
    until_settled(&world).await;
    let (written, launching) = (count(&world, Request::is_work), world.ec2.ledger());
    assert!(launching.total() * 10 <= 16 * MACHINES, "{:?}", launching.counts());
    assert!(world.machines().await.iter().all(|machine| machine["metadata"]["managedFields"].is_null()));

    controller.kill();
    let successor = world.start_controller(mcm(&world, &["--machine-safety-orphan-vms-period=300ms", patient]))?;
    successor.ready().await?;
    let has_swept = async || world.ec2.ledger().since(&launching).count(Action::DescribeInstances) >= 5;
    world.eventually("the successor has listed the VMs a few times", has_swept).await;
    successor.kill();
    assert_eq!(count(&world, Request::is_work), written);
    let restarted = world.ec2.ledger();
    assert!(restarted.clone().since(&launching).calls().all(|call| call.action.to_string().starts_with("Describe")));

    controller.restart()?;
    world.scale("pool", 0).await;
    until_nothing_is_left(&world).await;
    let (ledger, ending) = (world.control_proxy.ledger(), world.ec2.ledger().since(&restarted));
    assert!(ending.total() * 10 <= 15 * MACHINES, "{:?}", ending.counts());
    assert!(count(&world, |request| request.is(Verb::List, "pods")) <= MACHINES);
    // On a slow computer, machines that have queued for ten seconds say so. The first never have to.
    let notices = statuses_before_launch(&ledger);
    assert!(notices < MACHINES, "{notices} notices");
    // A Machine is created, bound, Pending, Running, deleted, Terminating and released. Its Node is marked, told,
    // cordoned and deleted, and its token is made and deleted.
    for (resource, each, besides) in
        [("machines", 7, notices + MACHINES / 10), ("nodes", 4, 0), ("secrets", 2, 1), ("events", 3, 0)]
    {
        let writes = count(&world, |request| request.is_write() && request.resource == resource);
        assert!(writes <= each * MACHINES + besides, "{writes} writes to {resource}");
    }
    Ok(())
}

#[tokio::test]
async fn a_drain_reads_its_pods_again_only_for_one_that_it_has_not_seen() -> Result<()> {
    let (world, _) = start(&["--cloud-poll-period=10m", "--machine-safety-apiserver-statuscheck-timeout=10m"]).await?;
    let machine = &running_pool(&world, 1, json!({})).await[0];
    for name in ["first", "second", "slow"] {
        run_pod(&world, machine, name, json!({})).await;
    }
    hold_pod(&world, "slow", true).await;
    let reads = || count(&world, |request| request.is(Verb::List, "pods"));

    world.scale("pool", 0).await;
    world.until_gone(Kind::POD, "first").await;
    world.until_gone(Kind::POD, "second").await;
    until_it_says(&world, machine, "slow").await;
    assert_eq!(reads(), 1);

    world.apply(&manifests::pod("late", node_name(machine))).await;
    world.until_gone(Kind::POD, "late").await;
    assert!(world.ec2.ledger().terminated().is_empty());
    hold_pod(&world, "slow", false).await;
    until_nothing_is_left(&world).await;
    assert!(reads() <= 3, "{} reads", reads());
    Ok(())
}
