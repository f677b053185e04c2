//! `herdsman orphans`.

use herdsman_sim::ec2::{Action, Instance, InstanceState};
use herdsman_sim::kubelets::HOLD_POD_LABEL;
use manifests::{CLUSTER_TAG, ROLE_TAG};

use super::{Running, flag, herdsman};
use crate::rig::*;

const CLAIM: &str = "herdsman/claim";

/// A world with one healthy machine, whose Node shows that the Nodes in view are the cluster's.
async fn settled(config: WorldConfig) -> Result<(World, Value)> {
    let (world, _) = start_in(config, &[]).await?;
    world.kubelets.never_join(|instance| instance.tag("Name") == Some("stray"));
    world.apply_pool("web", 1).await;
    let machine = world.until_running(1).await.remove(0);
    Ok((world, machine))
}

fn plant(world: &World, owner: Option<&str>) -> String {
    let owned = owner.into_iter().flat_map(|owner| [("herdsman/owner", owner), (CLAIM, "1700000000_gone")]);
    world.ec2.plant(Instance::tagged([(CLUSTER_TAG, "1"), (ROLE_TAG, "1"), ("Name", "stray")].into_iter().chain(owned)))
}

/// A VM with a Ready Node and no Machine, as after someone removed a Machine's finalizer.
async fn abandoned(world: &World, name: &str) -> (String, String) {
    world.apply(&manifests::machine(name, "web")).await;
    let machine = world.until_phase(name, "Running").await;
    let (vm, node) = (vm_of(&machine), machine.text("/metadata/labels/node"));
    // The controller would put the finalizer back.
    world.control_proxy.fail_when(Fault::Hang, Request::is_write);
    world.patch(Kind::MACHINE, name, json!({"metadata": {"finalizers": null}})).await;
    world.delete(Kind::MACHINE, name).await;
    world.control_proxy.heal();
    world.until_gone(Kind::MACHINE, name).await;
    (vm.into(), node.into())
}

async fn pod_under_budget(world: &World, node: &str) {
    world.apply(&manifests::pod("db", node)).await;
    world.eventually("the pod is ready", async || world.get(Kind::POD, "db").await.is("Ready")).await;
    world.apply(&manifests::disruption_budget("db", 1)).await;
    let status = json!({"observedGeneration": 1, "disruptionsAllowed": 0, "currentHealthy": 1, "desiredHealthy": 1, "expectedPods": 1});
    world.patch_status(Kind::PDB, "db", status).await;
}

async fn is_cordoned(world: &World, node: &str) -> bool {
    world.get(Kind::NODE, node).await["spec"]["unschedulable"] == true
}

#[tokio::test]
async fn strays_are_listed_with_their_reasons_and_no_node_is_ruled_out_unseen() -> Result<()> {
    let (world, machine) = settled(config().separate_target()).await?;
    let lease = world.get(Kind::LEASE, "machine-controller").await;
    let [ours, theirs, nobodys] = [Some(lease.text("/metadata/uid")), Some("other"), None].map(|it| plant(&world, it));
    let (serving, _) = abandoned(&world, "left").await;
    let kept = async |flag: &str| {
        let report = herdsman(&world, &["orphans", "-ojson", flag]).await.json();
        let strays = report.items("/namespaces/0/strays");
        assert_eq!(strays.len(), 4);
        [&ours, &serving, &theirs, &nobodys]
            .map(|id| strays.iter().find(|it| it["id"] == **id).unwrap()["kept"].clone())
    };
    let target = flag("target-kubeconfig", &world.target.kubeconfig(User::Admin)?);
    assert_eq!(kept(&target).await, ["InGrace", "NodeReady", "OtherOwner", "NoOwner"]);
    let said = herdsman(&world, &["orphans", &target]).await;
    assert!(!said.shows(&["4 stray VMs", "its Node is Ready", &theirs]).out.contains(vm_of(&machine)));

    let wrong = flag("target-kubeconfig", &world.control.kubeconfig(User::Admin)?);
    let forbidden = flag("target-kubeconfig", &world.target.kubeconfig(User::Restricted)?);
    for blind in ["-n=", &wrong, &forbidden, "--target-kubeconfig=none"] {
        assert_eq!(kept(blind).await, ["NodesUnknown", "NodesUnknown", "OtherOwner", "NoOwner"], "{blind}");
        let said = herdsman(&world, &["orphans", "--terminate", &serving, "--yes", blind]).await;
        said.fails_with("has a Node to drain");
    }
    world.ec2.on(Action::DescribeInstances).deny();
    let said = herdsman(&world, &["orphans", &target]).await;
    assert!(said.fails_with("may be incomplete").out.contains("Not searched with class web"));
    assert!(world.ec2.ledger().terminated().is_empty());
    Ok(())
}

#[tokio::test]
async fn only_a_stray_of_this_cluster_is_terminated_and_only_when_told() -> Result<()> {
    let (world, machine) = settled(config()).await?;
    let (stray, foreign) = (plant(&world, Some("other")), world.ec2.plant(Instance::tagged([("Name", "stray")])));
    let terminate = async |id: &str| herdsman(&world, &["orphans", "--terminate", id, "--yes"]).await;
    terminate(vm_of(&machine)).await.fails_with(&format!("Machine {} stands for", machine.name()));
    terminate(&foreign).await.fails_with("lacks this cluster's tags");
    terminate("i-0000000000000dead").await.fails_with("lists no VM");
    herdsman(&world, &["orphans", "--terminate", &stray]).await.fails_with("pass --yes");
    assert!(world.ec2.ledger().terminated().is_empty());

    assert!(terminate(&stray).await.shows(&["Terminated"]).err.contains("ANOTHER CONTROLLER OWNS THIS VM"));
    terminate(&stray).await.fails_with("already terminated");
    assert_eq!(world.ec2.ledger().terminated(), [stray]);
    Ok(())
}

#[tokio::test]
async fn a_strays_node_is_drained_within_its_budgets_and_deleted_once_the_vm_is_off() -> Result<()> {
    let (world, _) = settled(config()).await?;
    let (vm, node) = abandoned(&world, "left").await;
    // Not this controller's, so that it leaves the Node to the command.
    world.ec2.set_tag(&vm, "herdsman/owner", "other");
    pod_under_budget(&world, &node).await;
    let daemon_set = json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "d", "uid": "1", "controller": true});
    let metadata = json!({"ownerReferences": [daemon_set], "labels": {HOLD_POD_LABEL: "true"}});
    world.apply(&manifests::pod("agent", &node).with(json!({ "metadata": metadata }))).await;

    let said = herdsman(&world, &["orphans", "--terminate", &vm, "--yes", "--timeout=2s"]).await;
    said.fails_with("evicts 1 pod ").fails_with("disruption budget").fails_with("stays cordoned");
    assert!(is_cordoned(&world, &node).await && world.ec2.ledger().terminated().is_empty());
    assert!(world.get(Kind::POD, "db").await["metadata"]["deletionTimestamp"].is_null());

    world.delete(Kind::PDB, "db").await;
    world.ec2.configure(|ec2| ec2.shutdown_time = std::time::Duration::from_secs(3600));
    let held = world.ec2.on(Action::TerminateInstances).hold_after_effect();
    let command = Running::piped(&world, &["orphans", "--terminate", &vm, "--yes"]);
    held.arrived().await;
    assert!(world.find(Kind::POD, "db").await.is_none());
    let before = world.ec2.ledger();
    held.release();
    let reads =
        || world.ec2.ledger().since(&before).calls().filter(|call| call.params.iter().any(|(_, it)| it == vm)).count();
    world.eventually("it has looked at the VM twice", async || reads() >= 2).await;
    assert!(world.get(Kind::NODE, &node).await["metadata"]["deletionTimestamp"].is_null());
    world.ec2.edit(&vm, |instance| instance.state = InstanceState::Terminated);
    assert!(command.succeeds().await);

    assert!(world.find(Kind::NODE, &node).await.is_none());
    assert!(world.get(Kind::POD, "agent").await["metadata"]["deletionTimestamp"].is_null());
    let events = world.events().await;
    let evidence = events.iter().find(|event| event["reason"] == "TerminatingVm").unwrap().text("/message");
    assert!(evidence.contains("an operator confirmed it") && evidence.contains(&vm), "{evidence}");
    assert_eq!(world.ec2.ledger().terminated(), [vm]);
    Ok(())
}

#[tokio::test]
async fn a_vm_that_is_taken_over_during_its_drain_is_spared_and_uncordoned() -> Result<()> {
    let (world, _) = settled(config()).await?;
    let (vm, node) = abandoned(&world, "left").await;
    pod_under_budget(&world, &node).await;
    let take_over = async {
        world.eventually("the Node is cordoned", async || is_cordoned(&world, &node).await).await;
        world.ec2.set_tag(&vm, CLAIM, "4000000000_newer");
        world.delete(Kind::PDB, "db").await;
    };
    let arguments = ["orphans", "--terminate", &vm, "--yes"];
    let (said, ()) = tokio::join!(herdsman(&world, &arguments), take_over);
    said.fails_with("bears the claim 4000000000_newer");
    assert!(!is_cordoned(&world, &node).await && world.ec2.ledger().terminated().is_empty());
    Ok(())
}

#[tokio::test]
async fn a_person_is_asked_and_what_changes_meanwhile_counts() -> Result<()> {
    let (world, _) = settled(config()).await?;
    let ask = |id: &str| Running::on_terminal(&world, &format!("NO_COLOR=1 $HERDSMAN orphans --terminate {id}"));
    let (nobodys, theirs) = (plant(&world, None), plant(&world, Some("other")));
    for (id, prompt, answer, outcome) in [
        (&nobodys, "[y/N]", "", "not confirmed"),
        (&theirs, "Type the VM's ID", "y", "not confirmed"),
        (&nobodys, "[y/N]", "y", "Terminated"),
        (&theirs, "Type the VM's ID", theirs.as_str(), "Terminated"),
    ] {
        let Some(mut terminal) = ask(id) else { return Ok(()) };
        terminal.until(prompt).await;
        terminal.answer(answer).await;
        terminal.until(outcome).await;
        assert_eq!(terminal.succeeds().await, outcome == "Terminated");
    }

    let (restored, node) = abandoned(&world, "left").await;
    let Some(mut terminal) = ask(&restored) else { return Ok(()) };
    terminal.until("[y/N]").await;
    world.ec2.on(Action::CreateTags).deny();
    let provider_id = format!("aws:///eu-west-1/{restored}");
    world.apply(&manifests::machine("back", "web").with(json!({"spec": {"providerID": provider_id}}))).await;
    terminal.answer("y").await;
    assert!(!terminal.until("Machine back stands for").await.contains("cordoned"));
    assert!(!is_cordoned(&world, &node).await);
    assert_eq!(world.ec2.ledger().terminated(), [nobodys, theirs]);
    Ok(())
}
