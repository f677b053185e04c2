//! Control planes that are moved or restored, while the earlier controller may still be about.

use jiff::Timestamp;

use super::stage::*;

/// The second control cluster has its own key, so that the ledger tells the controllers apart.
const SECOND_KEY: &str = "AKIASECONDCONTROLLER";

/// Another API server for the same cloud and Nodes, with the class, its Secret and a controller.
async fn second_control(world: &World) -> Result<(World, Controller)> {
    let second = world.second_control().await?;
    world.ec2.add_key(SECOND_KEY, "second");
    let key = manifests::secret_data(&[("providerAccessKeyId", SECOND_KEY), ("providerSecretAccessKey", "second")]);
    second.apply(&manifests::secret("pool").with(key)).await;
    second.apply(&second.class("pool")).await;
    let controller = eager_controller(&second, &[])?;
    controller.ready().await?;
    Ok((second, controller))
}

/// Objects as a restore brings them back: no UID, status, owner or finalizer.
struct Backup {
    pools: Vec<Value>,
    machines: Vec<Value>,
}

impl Backup {
    async fn of(world: &World) -> Self {
        let bare = |object: &Value| {
            let meta = &object["metadata"];
            let meta = json!({"name": meta["name"], "labels": meta["labels"], "annotations": meta["annotations"]});
            json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "metadata": meta, "spec": object["spec"]})
        };
        let pools = [world.list(Kind::MACHINE_SET).await, world.list(Kind::MACHINE_DEPLOYMENT).await].concat();
        let machines = world.machines().await;
        Self { pools: pools.iter().map(bare).collect(), machines: machines.iter().map(bare).collect() }
    }

    async fn restore(&self, world: &World) -> Result<Vec<Value>> {
        create_all(world, &[&self.machines[..], &self.pools].concat()).await?;
        Ok(self.until_restored(world).await)
    }

    /// Waits until just the original Machines run, each in the original set, and that in its deployment.
    async fn until_restored(&self, world: &World) -> Vec<Value> {
        let owner_of = |object: &Value| object.text("/metadata/ownerReferences/0/name").to_owned();
        let is_whole = async || {
            let (sets, machines) = (world.list(Kind::MACHINE_SET).await, world.machines().await);
            sets.iter().map(owner_of).eq(["pool"])
                && machines.iter().map(Object::name).eq(self.machines.iter().map(Object::name))
                && machines.iter().all(|machine| owner_of(machine) == self.pools[0].name())
        };
        world.eventually("the pool is as it was", is_whole).await;
        let machines = world.until_running(self.machines.len()).await;
        assert_eq!(vms_of(&machines), vms_of(&self.machines));
        machines
    }
}

async fn create_all(world: &World, objects: &[Value]) -> Result<()> {
    // Creation times are in whole seconds, and a restored object has to be newer than its original.
    let second = Timestamp::now().as_second();
    world.eventually("a new second has begun", async || Timestamp::now().as_second() > second).await;
    for object in objects {
        world.control.cluster().create(object).await?;
    }
    Ok(())
}

async fn until_superseded(world: &World, machines: &[Value]) {
    for machine in machines {
        let marked = until_cause(world, machine.name(), "Superseded").await;
        assert_eq!(marked["metadata"]["annotations"]["herdsman/superseded"], machine["metadata"]["uid"]);
    }
}

/// Checks that no controller has launched, terminated or tagged anything since `earlier`.
#[track_caller]
fn assert_only_reads(world: &World, earlier: &herdsman_sim::ec2::Ledger) {
    let ledger = world.ec2.ledger().since(earlier);
    let changes = [Action::RunInstances, Action::TerminateInstances, Action::CreateTags];
    assert_eq!(changes.map(|action| ledger.count(action)), [0; 3], "launches, terminations and tag writes");
}

/// The old controller is cut off, the new one replaces and adds machines, and the old one comes back.
async fn split_brain(old_reaches_target: bool) -> Result<()> {
    let (old, old_controller, before) = running_pool(4, &["--machine-health-timeout=1s"]).await?;
    old.control_proxy.fail(Fault::Refuse);
    if !old_reaches_target {
        old.target_proxy.fail(Fault::Refuse);
    }
    until_frozen(&old, &old_controller, true).await;

    let (new, _) = second_control(&old).await?;
    Backup::of(&old).await.restore(&new).await?;
    until_claimed(&new).await;
    new.scale("pool", 5).await;
    for machine in &before[..2] {
        new.delete(Kind::MACHINE, machine.name()).await;
    }
    until_replaced(&new, &before[0], 5).await;
    let after = until_replaced(&new, &before[1], 5).await;
    // The cloud forgets terminated instances, and their claims with them.
    new.ec2.vanish(vm_of(&before[0]));

    let (cloud, target) = (old.ec2.ledger(), old.target_proxy.ledger());
    old.control_proxy.heal();
    until_superseded(&old, &before[usize::from(!old_reaches_target)..]).await;
    until_strays(&old, &old_controller, "OtherOwner", 3).await;
    until_condition(&old, "pool", "Problem", if old_reaches_target { "Superseded" } else { "Frozen" }).await;
    sweeps(&old, 3).await;

    assert_only_reads(&old, &cloud);
    assert_eq!(old.target_proxy.ledger().since(&target).count(|request| request.verb == Verb::Delete), 0);
    assert_eq!(vms_of(&old.machines().await), vms_of(&before));
    assert_eq!(vms_of(&new.until_running(5).await), vms_of(&after));
    assert_undrained(&new, &after).await;
    Ok(())
}

#[tokio::test]
async fn an_old_controller_that_returns_after_a_move_touches_nothing() -> Result<()> {
    split_brain(true).await
}

#[tokio::test]
async fn an_old_controller_that_returns_without_the_target_cluster_touches_nothing() -> Result<()> {
    split_brain(false).await
}

#[tokio::test]
async fn a_second_controller_with_the_same_tags_and_no_machines_only_reports_the_vms() -> Result<()> {
    let (world, _, machines) = running_pool(5, &[]).await?;
    // Without a Ready Node, nothing but the owner tag protects this one.
    world.kubelets.go_dark(node_name(&machines[0])).await?;
    let cloud = world.ec2.ledger();
    let (second, controller) = second_control(&world).await?;
    until_strays(&second, &controller, "OtherOwner", 5).await;
    until_event(&second, "StrayVms", "another controller owns it").await;
    sweeps_by(&second, SECOND_KEY, 4).await;

    assert_only_reads(&world, &cloud);
    assert_eq!(second.target_proxy.ledger().count(Request::is_write), 0);
    Ok(())
}

#[tokio::test]
async fn a_move_there_and_back_keeps_every_vm() -> Result<()> {
    let (home, _, original) = running_pool(3, &[]).await?;
    let (away, _) = second_control(&home).await?;
    let moved = Backup::of(&home).await.restore(&away).await?;
    until_claimed(&away).await;
    until_superseded(&home, &original).await;
    home.delete(Kind::MACHINE_DEPLOYMENT, "pool").await;
    home.until_gone(Kind::MACHINE_DEPLOYMENT, "pool").await;

    let back = Backup::of(&away).await.restore(&home).await?;
    until_claimed(&home).await;
    until_superseded(&away, &moved).await;
    away.delete(Kind::MACHINE_DEPLOYMENT, "pool").await;
    away.until_gone(Kind::MACHINE_DEPLOYMENT, "pool").await;
    sweeps_by(&away, SECOND_KEY, 3).await;
    assert_nothing_terminated(&home);
    assert_undrained(&home, &back).await;
    assert_eq!(home.ec2.ledger().launched().len(), 3);

    home.scale("pool", 0).await;
    until_nothing_is_left(&home).await;
    Ok(())
}

#[tokio::test]
async fn a_copy_of_a_superseded_machine_is_not_superseded() -> Result<()> {
    let (home, _, original) = running_pool(2, &[]).await?;
    let (away, _) = second_control(&home).await?;
    let moved = Backup::of(&home).await.restore(&away).await?;
    until_superseded(&home, &original).await;
    let marked = Backup::of(&home).await;
    home.delete(Kind::MACHINE_DEPLOYMENT, "pool").await;
    home.until_gone(Kind::MACHINE_DEPLOYMENT, "pool").await;

    marked.restore(&home).await?;
    until_claimed(&home).await;
    until_superseded(&away, &moved).await;
    assert_nothing_terminated(&home);
    Ok(())
}

#[tokio::test]
async fn where_tagging_is_forbidden_an_old_controller_still_recreates_nothing_that_the_new_one_replaced() -> Result<()>
{
    let (old, old_controller, before) = running_pool(3, &[]).await?;
    old_controller.kill();
    old.ec2.on(Action::CreateTags).deny();
    let (new, _) = second_control(&old).await?;
    Backup::of(&old).await.restore(&new).await?;
    until_class_problem(&new, "ClaimNotWritten").await;
    new.delete(Kind::MACHINE, before[0].name()).await;
    until_replaced(&new, &before[0], 3).await;

    old_controller.restart()?;
    until_superseded(&old, &before[..1]).await;
    until_event(&old, "NewerClaimSeen", "its VM has vanished").await;
    sweeps(&old, 3).await;
    assert_eq!((old.ec2.ledger().launched().len(), terminated(&old)), (4, vms_of(&before[..1])));
    Ok(())
}

/// A backup of a pool of three whose control cluster is lost, and an empty one to restore it into.
async fn after_a_loss() -> Result<(Backup, World)> {
    let (lost, controller, _) = running_pool(3, &[]).await?;
    controller.kill();
    Ok((Backup::of(&lost).await, second_control(&lost).await?.0))
}

#[tokio::test]
async fn a_paused_restore_creates_nothing_while_its_machines_are_late() -> Result<()> {
    let (mut backup, world) = after_a_loss().await?;
    backup.pools[1]["spec"]["paused"] = true.into();
    create_all(&world, &backup.pools).await?;
    until_condition(&world, "pool", "Problem", "RestorePaused").await;
    sweeps_by(&world, SECOND_KEY, 3).await;
    create_all(&world, &backup.machines).await?;
    backup.until_restored(&world).await;

    world.patch(Kind::MACHINE_DEPLOYMENT, "pool", json!({"spec": {"paused": false}})).await;
    until_no_condition(&world, "pool", "Problem").await;
    sweeps_by(&world, SECOND_KEY, 3).await;
    assert_eq!(world.control_proxy.ledger().count(|request| request.is(Verb::Create, "machines")), 0);
    assert_nothing_terminated(&world);
    Ok(())
}

#[tokio::test]
async fn an_unpaused_restore_takes_its_surplus_from_the_new_vms() -> Result<()> {
    let (backup, world) = after_a_loss().await?;
    create_all(&world, &backup.pools).await?;
    let stand_ins = world.until_running(3).await;
    create_all(&world, &backup.machines).await?;
    let restored = backup.until_restored(&world).await;
    assert_eq!(terminated(&world), vms_of(&stand_ins));
    assert_undrained(&world, &restored).await;
    Ok(())
}
