//! While an API server does not answer, nothing is launched, replaced, drained or terminated.

use std::time::Duration;

use herdsman_sim::proxy::Proxy;
use jiff::Timestamp;

use super::stage::*;

const PROBING: &str = "--machine-safety-apiserver-statuscheck-period=300ms";
/// A frozen controller gives no sign of its work, so it is watched for several times its timeouts.
const WATCH: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
enum Server {
    Control,
    Target,
}

impl Server {
    fn proxy(self, world: &World) -> &Proxy {
        if self == Self::Control { &world.control_proxy } else { &world.target_proxy }
    }
}

/// A pool of four, of which one Machine's deletion waits for a pod.
async fn mid_deletion(flags: &[&str]) -> Result<(World, Controller, Vec<Value>)> {
    let (world, controller, machines) = running_pool(4, &[&[PROBING], flags].concat()).await?;
    slow_pod(&world, "slow", node_name(&machines[0])).await;
    world.delete(Kind::MACHINE, machines[0].name()).await;
    until_evicted(&world, "slow").await;
    let is_replaced = async || world.machines().await.iter().filter(|it| it.text(PHASE) == "Running").count() == 4;
    world.eventually("its replacement runs", is_replaced).await;
    Ok((world, controller, machines))
}

/// Gives a frozen controller every reason to act, checks that it does not, and that it catches up at the thaw.
async fn tempt(world: &World, controller: &Controller, machines: &[Value], server: Server) -> Result<()> {
    until_frozen(world, controller, true).await;
    remove_pod(world, "slow").await;
    world.delete(Kind::MACHINE, machines[1].name()).await;
    world.kubelets.go_dark(node_name(&machines[2])).await?;
    set_health_timeout(world, "pool", "1s").await;
    world.scale("pool", 5).await;
    world.apply(&manifests::machine_deployment("second", "pool", 1)).await;
    world.apply(&manifests::machine("single", "pool")).await;
    let leak = world.ec2.plant(orphan(world).await);

    if server == Server::Target {
        until_cause(world, machines[1].name(), "Frozen").await;
        until_cause(world, "single", "Frozen").await;
        let message = until_condition(world, "pool", "Problem", "Frozen").await;
        assert!(message.contains("target cluster's API server"), "{message}");
        until_strays(world, controller, "NodesUnknown", 1).await;
    }
    let is_still = async || world.ec2.ledger().count(Action::RunInstances) == 5 && terminated(world).is_empty();
    world.consistently("nothing is launched or terminated", WATCH, is_still).await;
    assert_undrained(world, &machines[1..]).await;
    assert_eq!((world.machines().await.len(), world.list(Kind::MACHINE_SET).await.len()), (6, 1));
    assert!(controller.is_healthy().await && !controller.is_ready().await);

    server.proxy(world).heal();
    until_frozen(world, controller, false).await;
    until_terminated(world, &leak).await;
    until_replaced(world, &machines[2], 7).await;
    assert_eq!(terminated(world), vms_of(&machines[..3]).into_iter().chain([leak]).collect());
    assert_eq!(world.ec2.ledger().launched().len(), 10);
    Ok(())
}

async fn freezes(server: Server, fault: Fault, flags: &[&str]) -> Result<()> {
    let (world, controller, machines) = mid_deletion(flags).await?;
    server.proxy(&world).fail(fault);
    tempt(&world, &controller, &machines, server).await
}

async fn comes_up_frozen(server: Server, flags: &[&str]) -> Result<()> {
    let (world, controller, machines) = mid_deletion(flags).await?;
    server.proxy(&world).fail(Fault::Refuse);
    controller.restart()?;
    tempt(&world, &controller, &machines, server).await
}

#[tokio::test]
async fn a_control_server_that_refuses_stops_everything() -> Result<()> {
    freezes(Server::Control, Fault::Refuse, &[]).await
}

#[tokio::test]
async fn a_control_server_that_hangs_stops_everything() -> Result<()> {
    freezes(Server::Control, Fault::Hang, &[]).await
}

#[tokio::test]
async fn a_control_server_that_answers_5xx_stops_an_elected_leader_without_ending_it() -> Result<()> {
    freezes(Server::Control, Fault::Status(503), &ELECTED).await
}

#[tokio::test]
async fn a_target_server_that_refuses_stops_everything() -> Result<()> {
    freezes(Server::Target, Fault::Refuse, &[]).await
}

#[tokio::test]
async fn a_target_server_that_hangs_stops_an_elected_leader() -> Result<()> {
    freezes(Server::Target, Fault::Hang, &ELECTED).await
}

#[tokio::test]
async fn a_target_server_that_answers_5xx_stops_everything() -> Result<()> {
    freezes(Server::Target, Fault::Status(500), &[]).await
}

#[tokio::test]
async fn a_restart_without_the_control_server_comes_up_frozen_and_alive() -> Result<()> {
    comes_up_frozen(Server::Control, &ELECTED).await
}

#[tokio::test]
async fn a_restart_without_the_target_server_comes_up_frozen_and_alive() -> Result<()> {
    comes_up_frozen(Server::Target, &[]).await
}

#[tokio::test]
async fn a_leader_that_cannot_renew_its_lease_stops_acting() -> Result<()> {
    let (world, controller, machines) = mid_deletion(&ELECTED).await?;
    world.control_proxy.fail_when(Fault::Hang, |request| request.resource == "leases");
    tempt(&world, &controller, &machines, Server::Control).await
}

#[tokio::test]
async fn a_hang_that_no_probe_has_noticed_still_stops_a_termination() -> Result<()> {
    let (world, controller, machines) = mid_deletion(&["--machine-safety-apiserver-statuscheck-period=1h"]).await?;
    world.control_proxy.fail(Fault::Hang);
    // The server's last answer counts for a second.
    world.consistently("nothing is terminated", WATCH, async || terminated(&world).is_empty()).await;
    remove_pod(&world, "slow").await;
    until_frozen(&world, &controller, true).await;
    assert_nothing_terminated(&world);

    world.control_proxy.heal();
    until_terminated(&world, vm_of(&machines[0])).await;
    Ok(())
}

#[tokio::test]
async fn timeouts_leave_out_the_frozen_time_and_the_thaw_replaces_one_machine_at_a_time() -> Result<()> {
    const HEALTH_TIMEOUT: Duration = Duration::from_secs(600);
    let (world, controller, machines) = running_pool(6, &[PROBING]).await?;
    world.kubelets.never_join(|vm| vm.tag("Name") == Some("joining"));
    world.apply(&manifests::machine("joining", "pool")).await;
    let join_by = deadline(&until_cause(&world, "joining", "AwaitingNode").await).unwrap();
    for machine in &machines[..2] {
        world.kubelets.go_dark(node_name(machine)).await?;
        world.until_phase(machine.name(), "Unknown").await;
    }

    world.target_proxy.fail(Fault::Refuse);
    until_cause(&world, "joining", "Frozen").await;
    until_cause(&world, machines[0].name(), "Frozen").await;
    world.consistently("nothing is terminated", WATCH, async || terminated(&world).is_empty()).await;
    let thaw = Timestamp::now();
    world.target_proxy.heal();
    until_frozen(&world, &controller, false).await;

    let joining = until_cause(&world, "joining", "AwaitingNode").await;
    assert!(deadline(&joining).unwrap() >= join_by + WATCH, "frozen time counted toward the creation timeout");
    let heal_by = deadline(&until_cause(&world, machines[0].name(), "NodeUnhealthy").await).unwrap();
    assert!(heal_by.as_second() >= (thaw + HEALTH_TIMEOUT).as_second(), "the health timeout did not start afresh");

    set_health_timeout(&world, "pool", "1s").await;
    for machine in &machines[..2] {
        until_terminated(&world, vm_of(machine)).await;
    }
    let ledger = world.ec2.ledger();
    let ends: Vec<_> = ledger.terminations().iter().map(|termination| termination.time).collect();
    let first_replacement = ledger.calls_to(Action::RunInstances).find(|call| call.time > thaw).unwrap();
    let launched = world.ec2.instance(&first_replacement.changed[0]).unwrap();
    let joined = created(&world.get(Kind::NODE, &launched.private_dns_name).await);
    assert!(ends[1] > first_replacement.time.max(joined), "the second did not wait for the first's replacement");
    assert_eq!(terminated(&world), vms_of(&machines[..2]));
    Ok(())
}

#[tokio::test]
async fn forced_deletion_cascades_without_the_target_cluster_but_not_without_the_control_cluster() -> Result<()> {
    let (world, controller, _) = running_pool(3, &[PROBING]).await?;
    let machines = world.machines().await;
    world.target_proxy.fail(Fault::Refuse);
    world.control_proxy.fail(Fault::Refuse);
    until_frozen(&world, &controller, true).await;
    for machine in &machines[..2] {
        world.patch(Kind::MACHINE, machine.name(), json!({"metadata": {"labels": {"force-deletion": "True"}}})).await;
    }
    world.delete(Kind::MACHINE_DEPLOYMENT, "pool").await;
    world.consistently("nothing is terminated", WATCH, async || terminated(&world).is_empty()).await;

    world.control_proxy.heal();
    for machine in &machines[..2] {
        world.until_gone(Kind::MACHINE, machine.name()).await;
    }
    sweeps(&world, 3).await;
    assert_eq!(terminated(&world), vms_of(&machines[..2]));
    assert!(world.get(Kind::MACHINE, machines[2].name()).await["metadata"]["deletionTimestamp"].is_null());

    world.target_proxy.heal();
    until_nothing_is_left(&world).await;
    world.until_gone(Kind::MACHINE_DEPLOYMENT, "pool").await;
    Ok(())
}

#[tokio::test]
async fn without_the_target_cluster_only_an_orphan_that_this_process_launched_and_never_saw_join_goes() -> Result<()> {
    let (world, controller) = start(&[&EAGER[..], &[PROBING]].concat()).await?;
    world.apply_class("pool").await;
    world.kubelets.never_join(|vm| vm.tag("Name") != Some("joined"));
    world.apply(&manifests::machine("inherited", "pool")).await;
    world.until_phase("inherited", "Pending").await;
    controller.restart()?;
    world.apply(&manifests::machine("joined", "pool")).await;
    world.apply(&manifests::machine("runaway", "pool")).await;
    world.until_phase("joined", "Running").await;
    let runaway = world.until_phase("runaway", "Pending").await;

    world.target_proxy.fail(Fault::Refuse);
    until_frozen(&world, &controller, true).await;
    controller.pause();
    for machine in ["inherited", "joined", "runaway"] {
        abandon(&world, machine).await;
    }
    controller.resume();
    until_event(&world, "TerminatingVm", "this process launched it and never saw it join").await;
    until_terminated(&world, vm_of(&runaway)).await;
    until_strays(&world, &controller, "NodesUnknown", 2).await;
    sweeps(&world, 3).await;
    assert_eq!(terminated(&world), vms_of([&runaway]));
    Ok(())
}
