//! Crashes, lost answers and late news make no second VM, and leave no VM or token behind.

use std::time::Duration;

use herdsman_plan::token;
use herdsman_sim::ec2::{self, Action};

use crate::rig::*;

/// For tests that must not see the window pass.
const LONG_WINDOW: &str = "--cloud-consistency-window=5m";

async fn apply_machine(world: &World) {
    world.apply_class("class").await;
    world.apply(&manifests::machine("machine", "class")).await;
}

/// Kills the controller while it waits for the answer to a held launch.
async fn kill_at(controller: &Controller, launch: ec2::Fault, world: &World) {
    world.eventually("the launch arrives", async || launch.hits() > 0).await;
    controller.kill();
    launch.discard();
}

fn next_launch(world: &World) -> ec2::Fault {
    world.ec2.on(Action::RunInstances).once().hold_after_effect()
}

/// Waits until the cloud has been searched a few more times.
async fn until_searched_again(world: &World) {
    let earlier = world.ec2.ledger();
    let is_searched = async || world.ec2.ledger().since(&earlier).count(Action::DescribeInstances) >= 3;
    world.eventually("the cloud is searched again", is_searched).await;
}

async fn assert_runs_on_the_only_vm(world: &World) {
    let machines = world.until_running(1).await;
    assert_eq!(world.ec2.ledger().launched(), [vm_of(&machines[0])]);
}

/// Waits until the controller has read a kind's watch up to now: only then can it put a finalizer back.
async fn until_caught_up(world: &World, kind: Kind<'_>) {
    let object = world.list(kind).await.remove(0);
    world.patch(kind, object.name(), json!({"metadata": {"finalizers": null}})).await;
    let is_back = async || !world.get(kind, object.name()).await.items("/metadata/finalizers").is_empty();
    world.eventually("the finalizer is back", is_back).await;
}

fn created(world: &World, resource: &str) -> usize {
    world.control_proxy.ledger().count(|request| request.is(Verb::Create, resource) && request.status == Some(201))
}

#[tokio::test]
async fn three_crashes_while_the_vm_is_hidden_from_reads_launch_it_once() -> Result<()> {
    let (world, controller) = start(&[LONG_WINDOW]).await?;
    world.ec2.hide_new_instances();
    let mut launch = next_launch(&world);
    apply_machine(&world).await;
    for crash in 1..=3 {
        kill_at(&controller, launch.clone(), &world).await;
        assert_eq!(vm_of(&world.get(Kind::MACHINE, "machine").await), "");
        if crash < 3 {
            launch = next_launch(&world);
        }
        controller.restart()?;
    }
    assert_runs_on_the_only_vm(&world).await;
    assert_eq!(world.ec2.ledger().count(Action::RunInstances), 4);
    Ok(())
}

#[tokio::test]
async fn a_machine_deleted_during_its_launch_outlives_a_restart_and_removes_the_late_vm() -> Result<()> {
    let (world, controller) = start(&[LONG_WINDOW]).await?;
    let launch = world.ec2.on(Action::RunInstances).once().hold();
    apply_machine(&world).await;
    world.eventually("the launch arrives", async || launch.hits() > 0).await;
    // While its token cannot be revoked, the late VM can register a Node.
    world.target_proxy.fail_when(Fault::Status(403), |request| request.is(Verb::Delete, "secrets"));
    world.delete(Kind::MACHINE, "machine").await;
    controller.restart()?;
    until_searched_again(&world).await;
    assert_eq!(world.get(Kind::MACHINE, "machine").await.text(PHASE), "Terminating");

    world.ec2.hide_new_instances();
    launch.release();
    world.eventually("the late VM registers a Node", async || world.nodes().await.len() == 1).await;
    world.target_proxy.heal();
    world.ec2.reveal_instances();
    until_nothing_is_left(&world).await;
    let (ledger, vm) = (world.ec2.ledger(), world.ec2.instances().remove(0));
    assert_eq!((ledger.launched(), ledger.terminated()), (vec![vm.id.clone()], vec![vm.id]));
    assert_eq!(vm.launch_params.get("BlockDeviceMapping.1.Ebs.DeleteOnTermination"), Some("true"));
    Ok(())
}

#[tokio::test]
async fn a_machine_deleted_during_a_launch_that_never_lands_goes_in_the_end() -> Result<()> {
    let (world, controller) = start(&[]).await?;
    let launch = world.ec2.on(Action::RunInstances).once().hold();
    apply_machine(&world).await;
    kill_at(&controller, launch, &world).await;
    world.delete(Kind::MACHINE, "machine").await;
    controller.restart()?;
    until_nothing_is_left(&world).await;
    assert_eq!((world.ec2.ledger().count(Action::RunInstances), world.ec2.instances().len()), (1, 0));
    Ok(())
}

#[tokio::test]
async fn late_watch_events_make_no_extra_machine_or_revision() -> Result<()> {
    let (world, _) = start(&[]).await?;
    for (revision, class) in [(1, "first"), (2, "second")] {
        // What the controller itself creates is not heard of at all until the step is over.
        world.control_proxy.delay_watches(Duration::from_millis(500), |_| true);
        world.control_proxy.hold_watches(|watch| ["machines", "machinesets"].contains(&watch.resource.as_str()));
        world.apply_class(class).await;
        world.apply(&manifests::machine_deployment("pool", class, 2)).await;
        let has_rolled = async || world.until_running(2).await.iter().all(|it| it.text("/spec/class/name") == class);
        world.eventually("the pool has rolled", has_rolled).await;

        world.control_proxy.release_watches();
        until_caught_up(&world, Kind::MACHINE_SET).await;
        until_caught_up(&world, Kind::MACHINE).await;
        assert_eq!((created(&world, "machinesets"), created(&world, "machines")), (revision, 2 * revision));
        let ledger = world.ec2.ledger();
        assert_eq!((ledger.launched().len(), ledger.terminated().len()), (2 * revision, 2 * revision - 2));
        let pool = world.get(Kind::MACHINE_DEPLOYMENT, "pool").await;
        assert_eq!(pool.text("/metadata/annotations/deployment.kubernetes.io~1revision"), revision.to_string());
    }
    Ok(())
}

#[tokio::test]
async fn a_lost_answer_to_the_creation_of_a_machine_makes_no_surplus() -> Result<()> {
    let (world, _) = start(&[]).await?;
    world.control_proxy.hold_watches(|watch| watch.resource == "machines");
    let creation = world.control_proxy.hold(Stage::After, |request| request.is(Verb::Create, "machines"));
    world.apply_pool("pool", 3).await;
    assert_eq!(creation.arrived().await.status, Some(201));
    drop(creation);
    world.eventually("three VMs have joined", async || world.nodes().await.len() >= 3).await;
    world.control_proxy.release_watches();
    world.until_running(3).await;
    until_caught_up(&world, Kind::MACHINE).await;
    assert_eq!((created(&world, "machines"), world.ec2.ledger().launched().len()), (3, 3));
    Ok(())
}

/// EC2 refuses a changed request under the same client token, but only within one zone.
#[tokio::test]
async fn a_class_edited_between_crash_and_restart_launches_no_second_vm() -> Result<()> {
    for edit in [json!({"providerSpec": {"machineType": "m5.xlarge"}}), manifests::in_zone('b')] {
        let (world, controller) = start(&[LONG_WINDOW]).await?;
        world.ec2.hide_new_instances();
        let launch = next_launch(&world);
        apply_machine(&world).await;
        kill_at(&controller, launch, &world).await;
        world.patch(Kind::MACHINE_CLASS, "class", edit).await;
        controller.restart()?;
        until_searched_again(&world).await;
        world.ec2.reveal_instances();
        assert_runs_on_the_only_vm(&world).await;
    }
    Ok(())
}

#[tokio::test]
async fn a_class_edited_after_a_launch_that_never_lands_is_used_in_the_end() -> Result<()> {
    let (world, controller) = start(&[]).await?;
    let launch = world.ec2.on(Action::RunInstances).once().hold();
    apply_machine(&world).await;
    kill_at(&controller, launch, &world).await;
    world.patch(Kind::MACHINE_CLASS, "class", manifests::in_zone('b')).await;
    controller.restart()?;
    assert_runs_on_the_only_vm(&world).await;
    assert!(world.ec2.instances()[0].zone.ends_with('b'));
    Ok(())
}

#[tokio::test]
async fn a_token_name_that_another_machine_holds_is_left_to_it() -> Result<()> {
    let (world, controller) = start(&[LONG_WINDOW]).await?;
    let wanted = token::name(&format!("{}/machine", world.namespace()), 0);
    let theirs = manifests::bootstrap_token(&wanted[wanted.len() - 6..], "0123456789abcdef")
        .with(json!({"metadata": {"annotations": {"herdsman/machine": "elsewhere/other"}}}));
    let theirs = world.apply(&theirs).await;
    world.ec2.hide_new_instances();
    let launch = next_launch(&world);
    apply_machine(&world).await;
    // The successor has to find the same token under its second name.
    kill_at(&controller, launch, &world).await;
    assert_eq!(world.tokens().await.len(), 2);
    controller.restart()?;
    assert_runs_on_the_only_vm(&world).await;
    assert!(!world.ec2.instances()[0].user_data.contains("0123456789abcdef"));

    world.ec2.reveal_instances();
    world.delete(Kind::MACHINE, "machine").await;
    world.until_gone(Kind::MACHINE, "machine").await;
    let left = world.tokens().await;
    assert_eq!(left.iter().map(|token| &token["metadata"]).collect::<Vec<_>>(), [&theirs["metadata"]]);
    Ok(())
}

#[tokio::test]
async fn a_token_goes_when_its_machine_joins_or_is_deleted_without_joining() -> Result<()> {
    let (world, _) = start(&[]).await?;
    world.kubelets.hold_joins(|_| true);
    world.kubelets.never_join(|vm| vm.tag("Name") == Some("never"));
    world.apply_class("class").await;
    for name in ["joins", "never"] {
        world.apply(&manifests::machine(name, "class")).await;
        world.until_phase(name, "Pending").await;
    }
    assert_eq!(world.tokens().await.len(), 2);

    world.kubelets.release_joins();
    world.until_phase("joins", "Running").await;
    world.eventually("one token is left", async || world.tokens().await.len() == 1).await;
    assert!(world.tokens().await[0].text("/metadata/annotations/herdsman~1machine").ends_with("/never"));

    world.delete(Kind::MACHINE, "never").await;
    world.until_gone(Kind::MACHINE, "never").await;
    assert!(world.tokens().await.is_empty());
    assert_eq!(world.ec2.live_instances().len(), 1);
    Ok(())
}

#[tokio::test]
async fn a_set_up_whose_answer_is_lost_assigns_no_second_prefix() -> Result<()> {
    let (world, _) = start(&[]).await?;
    let lost = world.ec2.on(Action::AssignIpv6Addresses).once().disconnect_after_effect();
    let mut class = world.class("dual-stack").with(json!({"providerSpec": {"srcAndDstChecksEnabled": false}}));
    class["providerSpec"]["networkInterfaces"][0]["ipv6PrefixCount"] = 1.into();
    world.apply(&manifests::secret("dual-stack")).await;
    world.apply(&class).await;
    world.apply(&manifests::machine("m", "dual-stack")).await;
    world.until_running(1).await;
    let interface = &world.ec2.instances()[0].interfaces[0];
    assert_eq!((lost.hits(), interface.ipv6_prefixes.len(), interface.source_dest_check), (1, 1, false));
    Ok(())
}
