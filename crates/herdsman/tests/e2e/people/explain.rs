//! `herdsman explain`.

use herdsman_sim::ec2::{Action, Check, StatusChecks};

use super::{flag, herdsman};
use crate::rig::*;

#[tokio::test]
async fn every_kind_is_explained_under_each_of_its_names() -> Result<()> {
    let (world, _) = start_in(config().separate_target(), &[]).await?;
    world.apply_pool("web", 1).await;
    let machine = world.until_running(1).await.remove(0);
    let (name, node) = (machine.name(), machine.text("/metadata/labels/node"));
    let target = flag("target-kubeconfig", &world.target.kubeconfig(User::Admin)?);
    let life =
        ["requested", "VM launched", "Node registered", "after the request", "waits for nothing", vm_of(&machine)];
    for (kind, name) in [("mc", name), ("Machine", name), ("machine.machine.sapcloud.io", name), ("no", node)] {
        herdsman(&world, &["explain", kind, name]).await.shows(&life);
        let joined = format!("{kind}/{name}");
        herdsman(&world, &["explain", &joined, "-A", &target]).await.shows(&life).shows(&[&format!("{node}, Ready")]);
    }
    let report = herdsman(&world, &["explain", "mc", name, "-o", "json"]).await.json();
    let stages: Vec<_> = report.items("/machine/timeline").iter().map(|step| step.text("/stage")).collect();
    assert_eq!(stages, ["Requested", "Launched", "Registered", "Ready"]);

    let set = machine.text("/metadata/ownerReferences/0/name");
    herdsman(&world, &["explain", "mcs", set]).await.shows(&["MachineSet web-", "1/1 ready"]);
    herdsman(&world, &["explain", "mcd/web"]).await.shows(&["MachineDeployment web", "The pool is complete"]);
    herdsman(&world, &["explain", "mcc/web"]).await.shows(&["MachineClass web", "1 machine"]);
    world.apply(&json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "pet"}})).await;
    herdsman(&world, &["explain", "node/pet", &target]).await.shows(&["No Machine in namespace"]);
    herdsman(&world, &["explain", "node/pet"]).await.fails_with("see --target-kubeconfig");
    herdsman(&world, &["explain", "pod/web"]).await.fails_with("unknown kind \"pod\"");
    herdsman(&world, &["explain", "web"]).await.fails_with("as in machine/NAME");
    assert_eq!(world.ec2.ledger().count(Action::GetConsoleOutput), 0);
    Ok(())
}

#[tokio::test]
async fn an_unreachable_machine_is_explained_with_its_deadline_and_console() -> Result<()> {
    let (world, _) = start(&[]).await?;
    let checks = StatusChecks { instance: Check::Impaired(jiff::Timestamp::now()), ..StatusChecks::default() };
    world.ec2.configure(|ec2| ec2.initial_checks = checks);
    world.kubelets.never_join(|_| true);
    world.apply_class("web").await;
    world.apply(&manifests::machine("stuck", "web")).await;
    let is_told = async || {
        Some(world.get(Kind::MACHINE, "stuck").await).filter(|it| it.text(DESCRIPTION).contains("reachability"))
    };
    let machine = world.eventually("the check is named", is_told).await;
    world
        .ec2
        .set_console_output(vm_of(&machine), &("early\r\n".repeat(500) + "\x1b[2J\x1b]0;title\x07Kernel panic\r\n"));

    let advice = ["Problem: VmImpaired", "instance reachability", "The deadline is in ", "herdsman explain --console"];
    assert!(!herdsman(&world, &["explain", "mc/stuck"]).await.shows(&advice).out.contains("Kernel panic"));
    let said = herdsman(&world, &["explain", "mc/stuck", "--console"]).await;
    said.shows(&advice).shows(&["  early\n  Kernel panic\n"]);
    assert_eq!(said.out.matches("early").count(), 39);
    assert_eq!(world.ec2.ledger().count(Action::GetConsoleOutput), 1);

    world.ec2.on(Action::GetConsoleOutput).deny();
    let said = herdsman(&world, &["explain", "mc/stuck", "--console"]).await;
    assert!(said.fails_with("UnauthorizedOperation").out.contains("VmImpaired"));
    Ok(())
}
