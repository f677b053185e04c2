//! Of several processes only the leader acts, and each tells probes how it stands.

use herdsman_sim::ec2::{Ec2, Ec2Config};

use crate::rig::*;

const LEASES: [&str; 2] = ["machine-controller", "machine-controller-manager"];

/// A lease that outlasts the test, so that only its release can hand it over.
const LONG_LEASE: [&str; 4] = [
    "--leader-elect=true",
    "--leader-elect-lease-duration=10m",
    "--leader-elect-renew-deadline=5m",
    "--leader-elect-retry-period=200ms",
];
const SHORT_LEASE: [&str; 4] = [
    "--leader-elect=true",
    "--leader-elect-lease-duration=4s",
    "--leader-elect-renew-deadline=3s",
    "--leader-elect-retry-period=200ms",
];

fn writes(view: &World) -> usize {
    view.control_proxy.ledger().count(Request::is_work) + view.target_proxy.ledger().count(Request::is_work)
}

#[tokio::test]
async fn a_standby_is_healthy_and_ready_and_does_nothing() -> Result<()> {
    let (world, leader) = start(&LONG_LEASE).await?;
    let (view, unused_cloud) = (world.second_view().await?, Ec2::start(Ec2Config::default()).await);
    let standby = view.start_controller(mcm(&view, &LONG_LEASE).env("AWS_ENDPOINT_URL", unused_cloud.endpoint()))?;
    standby.ready().await?;
    world.apply_pool("pool", 3).await;
    world.until_running(3).await;
    world.scale("pool", 1).await;
    world.until_running(1).await;

    for process in [&leader, &standby] {
        assert!(process.is_healthy().await);
        process.ready().await?;
        process.metrics().await?;
    }
    assert_eq!(view.control_proxy.ledger().count(Request::is_write), 0);
    assert_eq!((writes(&view), unused_cloud.ledger().total()), (0, 0));
    Ok(())
}

#[tokio::test]
async fn a_leader_is_healthy_at_once_and_ready_only_with_full_caches() -> Result<()> {
    let world = World::start(config()).await?;
    let is_listing = |request: &Request| request.is(Verb::List, "machines");
    world.control_proxy.fail_when(Fault::Hang, is_listing);
    let leader = world.start_controller(mcm(&world, &LONG_LEASE))?;
    world.eventually("it lists Machines", async || world.control_proxy.ledger().count(is_listing) > 0).await;
    assert_eq!((leader.get("/healthz").await?.0, leader.get("/readyz").await?.0), (200, 503));
    world.control_proxy.heal();
    leader.ready().await
}

#[tokio::test]
async fn sigterm_releases_both_leases_and_the_standby_carries_on() -> Result<()> {
    let (world, leader) = start(&LONG_LEASE).await?;
    let view = world.second_view().await?;
    view.start_controller(mcm(&view, &LONG_LEASE))?.ready().await?;
    world.apply_pool("pool", 2).await;
    world.until_running(2).await;

    // The standby looks away, so that the free leases can be seen.
    view.control_proxy.fail_when(Fault::Status(503), |request| request.resource == "leases");
    assert_eq!(leader.terminate().await.code(), Some(0));
    for lease in LEASES {
        assert_eq!(world.get(Kind::LEASE, lease).await.text("/spec/holderIdentity"), "", "{lease}");
    }
    view.control_proxy.heal();
    world.scale("pool", 3).await;
    world.until_running(3).await;
    for lease in LEASES {
        assert_eq!(world.get(Kind::LEASE, lease).await["spec"]["leaseTransitions"], 1, "{lease}");
    }
    let ledger = world.ec2.ledger();
    assert_eq!((ledger.launched().len(), ledger.terminated().len()), (3, 0));
    Ok(())
}

#[tokio::test]
async fn a_leader_stopped_past_its_lease_acts_no_more_and_exits_with_a_failure() -> Result<()> {
    let (world, stopped) = start(&SHORT_LEASE).await?;
    world.apply_pool("pool", 1).await;
    let is_settled = async || {
        world.get(Kind::MACHINE_DEPLOYMENT, "pool").await["status"]["readyReplicas"] == 1
            && world.tokens().await.is_empty()
    };
    world.eventually("the pool has settled", is_settled).await;
    stopped.pause();

    let view = world.second_view().await?;
    let successor = view.start_controller(mcm(&view, &SHORT_LEASE))?;
    world.scale("pool", 2).await;
    let machines = world.until_running(2).await;
    successor.kill();

    // It wakes to work that nobody else does, and only its own clock can tell it that it no longer leads.
    world.scale("pool", 3).await;
    world.delete(Kind::MACHINE, machines[0].name()).await;
    world.control_proxy.fail_when(Fault::Status(503), |request| request.resource == "leases");
    let (written, asked) = (writes(&world), world.control_proxy.ledger());
    stopped.resume();
    let has_asked = async || world.control_proxy.ledger().since(&asked).count(|it| it.resource == "leases") >= 10;
    world.eventually("it has tried to renew for a while", has_asked).await;
    world.control_proxy.heal();

    assert_eq!(stopped.exited().await.code(), Some(1));
    assert!(stopped.log().text().contains("has passed to another process"));
    let ledger = world.ec2.ledger();
    assert_eq!((writes(&world), ledger.launched().len(), ledger.terminated().len()), (written, 2, 0));
    Ok(())
}
