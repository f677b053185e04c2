//! What the fence leaves behind.

use super::stage::*;

/// Checks that an act on a VM has left one event and one log line, both with this evidence.
async fn assert_recorded(world: &World, controller: &Controller, act: &str, vm: &str, on: &str, evidence: &[&str]) {
    let event = until_event(world, act, vm).await;
    assert_eq!(event["involvedObject"]["name"], on);
    let log = controller.log().text();
    let lines: Vec<_> = log.lines().filter(|line| line.contains(act) && line.contains(vm)).collect();
    assert_eq!(lines.len(), 1, "{lines:?}");
    for words in evidence {
        assert!(event.text("/message").contains(words) && lines[0].contains(words), "{words:?} is not in {lines:?}");
    }
    let counted = controller.metric("herdsman_fence_acts_total", &[("act", act)]).await;
    assert_eq!(counted, Some(1.0), "{act}");
}

#[tokio::test]
async fn a_replacement_its_drain_and_its_termination_each_leave_their_evidence() -> Result<()> {
    let (world, controller, machines) = running_pool(3, &["--machine-health-timeout=1s"]).await?;
    let (machine, claim) = (&machines[0], claim_of(&machines[0]));
    world.apply(&manifests::pod("work", node_name(machine))).await;
    world.kubelets.set_condition(node_name(machine), "DiskPressure", "True").await?;
    until_replaced(&world, machine, 3).await;
    for (act, why) in [
        ("ReplacingMachine", "DiskPressure=True"),
        ("DrainingNode", "its Machine is being deleted"),
        ("TerminatingVm", "its Machine is being deleted"),
    ] {
        assert_recorded(&world, &controller, act, vm_of(machine), machine.name(), &[why, "was running", &claim]).await;
    }
    Ok(())
}

#[tokio::test]
async fn a_collected_orphan_leaves_its_evidence_on_the_class() -> Result<()> {
    let (world, controller, _) = running_pool(1, &[]).await?;
    let leak = world.ec2.plant(orphan(&world).await);
    until_terminated(&world, &leak).await;
    sweeps(&world, 2).await;
    let evidence = ["it bears this owner", "found no Machine", "no Node is Ready", OLD_CLAIM];
    assert_recorded(&world, &controller, "TerminatingVm", &leak, "pool", &evidence).await;
    Ok(())
}

#[tokio::test]
async fn each_refusal_leaves_a_reason_on_the_machine_an_event_and_a_count() -> Result<()> {
    let (world, controller, machines) = running_pool(4, &[]).await?;
    let assert_explained = async |machine: &Value, cause: &str, words: &str| {
        let held = until_cause(&world, machine.name(), cause).await;
        assert!(held.text(DESCRIPTION).contains(words), "{}", held.text(DESCRIPTION));
        until_event(&world, cause, words).await;
        let is_counted = async || controller.metric("herdsman_fence_refusals_total", &[("reason", cause)]).await;
        assert!(world.eventually("the refusal is counted", is_counted).await >= 1.0);
    };
    world.ec2.set_tag(vm_of(&machines[0]), CLAIM, NEW_CLAIM);
    assert_explained(&machines[0], "Superseded", "no longer the owner").await;

    for machine in &machines[1..3] {
        world.kubelets.go_dark(node_name(machine)).await?;
    }
    assert_explained(&machines[1], "RepairSuspended", "looks like an outage").await;

    world.target_proxy.fail(Fault::Refuse);
    until_frozen(&world, &controller, true).await;
    world.delete(Kind::MACHINE, machines[3].name()).await;
    assert_explained(&machines[3], "Frozen", "the target cluster's API server does not answer").await;
    assert_nothing_terminated(&world);
    Ok(())
}
