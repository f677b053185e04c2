//! Beside the Go originals, and handing over to and from them.
//!
//! `HERDSMAN_PEER_BIN` names a folder with their `machine-controller-manager` and `machine-controller`.

use std::collections::BTreeSet;

use herdsman_sim::ec2::Action;

use crate::gardener::{MANAGER_FLAGS, PROVIDER_FLAGS};
use crate::rig::*;

/// The original never frees its lease, so a short one keeps hand-overs quick.
const SHORT_LEASE: [&str; 3] =
    ["--leader-elect-lease-duration=6s", "--leader-elect-renew-deadline=5s", "--leader-elect-retry-period=1s"];

#[derive(Clone, Copy, Debug)]
enum Maker {
    Original,
    Herdsman,
}

/// The two roles, each played by either maker.
struct Pair([Controller; 2]);

impl Pair {
    fn start(world: &World, folder: &std::path::Path, makers: [Maker; 2]) -> Result<Self> {
        let role = |maker, file: &str, role: &str, flags: &str| {
            let config = match maker {
                Maker::Original => world.direct_controller(folder.join(file), &[]),
                Maker::Herdsman => world.direct_controller(BIN, &["mcm", role]),
            };
            world.start_controller(config.flags(flags.split_whitespace()).flags(SHORT_LEASE))
        };
        Ok(Self([
            role(makers[0], "machine-controller-manager", "--role=deployments", MANAGER_FLAGS)?,
            role(makers[1], "machine-controller", "--role=machines", PROVIDER_FLAGS)?,
        ]))
    }

    async fn stop(self) {
        for controller in &self.0 {
            assert!(controller.exit_status().is_none(), "it has ended by itself:\n{}", controller.log().tail(20));
            controller.terminate().await;
        }
    }
}

/// A pool as Gardener would make it, with a Node template and the initialise step.
async fn apply_pool(world: &World, replicas: i32) {
    for class in ["old", "new"] {
        world.apply(&manifests::secret(class)).await;
        world.apply(&world.class(class).with(json!({"providerSpec": {"srcAndDstChecksEnabled": false}}))).await;
    }
    let node = json!({"metadata": {"labels": {"team": "a"}}, "spec": {"taints": [{"key": "own", "effect": "PreferNoSchedule"}]}});
    let template =
        json!({"metadata": {"creationTimestamp": null}, "spec": {"nodeTemplate": node, "healthTimeout": "10m0s"}});
    world
        .apply(&manifests::machine_deployment("pool", "old", replicas).with(json!({"spec": {"template": template}})))
        .await;
}

/// Scales the pool up by one, which shows that both roles work, and checks that no machine was lost on the way.
async fn grow(world: &World, vms: &mut BTreeSet<String>) {
    let count = vms.len() + 1;
    world.scale("pool", count as i32).await;
    let now: BTreeSet<_> = world.until_running(count).await.iter().map(|machine| vm_of(machine).to_owned()).collect();
    assert!(now.is_superset(vms), "{vms:?} became {now:?}");
    *vms = now;
    let is_counted = async || world.get(Kind::MACHINE_DEPLOYMENT, "pool").await["status"]["availableReplicas"] == count;
    world.eventually("the deployment counts them", is_counted).await;
}

#[tokio::test]
async fn a_pool_passes_between_the_originals_herdsman_and_both_mixed_pairs() -> Result<()> {
    use Maker::{Herdsman, Original};
    let Some(folder) = peers() else { return Ok(()) };
    let world = World::start(config()).await?;
    apply_pool(&world, 0).await;
    let mut vms = BTreeSet::new();
    for makers in [[Original; 2], [Herdsman; 2], [Original; 2], [Herdsman, Original], [Original, Herdsman]] {
        let pair = Pair::start(&world, &folder, makers)?;
        grow(&world, &mut vms).await;
        if let [_, Herdsman] = makers {
            let are_claimed = async || world.ec2.instances().iter().all(|vm| vm.tag("herdsman/claim").is_some());
            world.eventually("every VM is claimed", are_claimed).await;
        }
        pair.stop().await;
    }
    assert_eq!(world.list(Kind::MACHINE_SET).await.len(), 1);
    let ledger = world.ec2.ledger();
    assert_eq!((ledger.launched().len(), ledger.count(Action::TerminateInstances)), (vms.len(), 0));

    // The original can undo all that Herdsman has put on the objects.
    let _pair = Pair::start(&world, &folder, [Original; 2])?;
    world.delete(Kind::MACHINE_DEPLOYMENT, "pool").await;
    world.until_gone(Kind::MACHINE_DEPLOYMENT, "pool").await;
    assert!(world.ec2.live_instances().is_empty() && world.nodes().await.is_empty());
    Ok(())
}

/// One maker begins a rollout and is stopped while a pod holds up the first drain; the other finishes it.
async fn hand_over_in_a_rollout(first: Maker, second: Maker) -> Result<()> {
    let Some(folder) = peers() else { return Ok(()) };
    let world = World::start(config()).await?;
    let pair = Pair::start(&world, &folder, [first; 2])?;
    apply_pool(&world, 2).await;
    let old = world.until_running(2).await;
    let held = json!({"metadata": {"finalizers": ["example.com/hold"]}});
    for machine in &old {
        world.apply(&manifests::pod(machine.name(), machine.text("/metadata/labels/node")).with(held.clone())).await;
    }
    world
        .patch(Kind::MACHINE_DEPLOYMENT, "pool", json!({"spec": {"template": {"spec": {"class": {"name": "new"}}}}}))
        .await;
    let is_draining = async || world.list(Kind::POD).await.iter().any(|pod| pod.is_deleted());
    world.eventually("a drain has begun", is_draining).await;
    pair.stop().await;
    assert_eq!(world.ec2.ledger().count(Action::TerminateInstances), 0);

    let _pair = Pair::start(&world, &folder, [second; 2])?;
    for machine in &old {
        world.patch(Kind::POD, machine.name(), json!({"metadata": {"finalizers": null}})).await;
    }
    for machine in &old {
        world.until_gone(Kind::MACHINE, machine.name()).await;
    }
    let new = world.until_running(2).await;
    assert!(new.iter().all(|machine| machine.text("/spec/class/name") == "new"));
    let is_clean = |node: &Value| {
        !node["metadata"]["annotations"].to_string().contains("scale-down-disabled")
            && node.items("/spec/taints").iter().all(|taint| !taint.text("/key").contains("sapcloud"))
    };
    world.eventually("the rollout's marks are off the Nodes", async || world.nodes().await.iter().all(is_clean)).await;
    let ledger = world.ec2.ledger();
    assert_eq!((ledger.launched().len(), ledger.terminated().len(), ledger.peak_live()), (4, 2, 3));
    assert_eq!(world.list(Kind::MACHINE_SET).await.len(), 2);
    Ok(())
}

#[tokio::test]
async fn herdsman_finishes_the_originals_rollout_and_drain() -> Result<()> {
    hand_over_in_a_rollout(Maker::Original, Maker::Herdsman).await
}

#[tokio::test]
async fn the_original_finishes_herdsmans_rollout_and_drain() -> Result<()> {
    hand_over_in_a_rollout(Maker::Herdsman, Maker::Original).await
}
