//! Credentials stay for as long as a VM needs them, and no longer.

use super::stage::*;

const KINDS: [Kind; 3] = [Kind::SECRET, Kind::MACHINE_CLASS, Kind::MACHINE_DEPLOYMENT];

#[tokio::test]
async fn secret_class_and_machines_can_be_deleted_in_every_order() -> Result<()> {
    let (world, _) = start(&EAGER).await?;
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        world.apply_pool("pool", 2).await;
        world.until_running(2).await;
        for index in order {
            world.delete(KINDS[index], "pool").await;
        }
        for kind in KINDS {
            world.until_gone(kind, "pool").await;
        }
        until_nothing_is_left(&world).await;
    }
    assert_eq!(terminated(&world).len(), 12);
    Ok(())
}

#[tokio::test]
async fn a_shared_secret_serves_the_second_pool_until_that_is_gone_too() -> Result<()> {
    let (world, _, first) = running_pool(2, &[]).await?;
    world.apply(&manifests::machine_class("second", world.namespace(), "pool")).await;
    world.apply(&manifests::machine_deployment("second", "second", 1)).await;
    world.until_running(3).await;
    for kind in KINDS {
        world.delete(kind, "pool").await;
    }
    world.until_gone(Kind::MACHINE_CLASS, "pool").await;
    assert_eq!(terminated(&world), vms_of(&first));

    world.scale("second", 2).await;
    world.until_running(2).await;
    world.delete(Kind::MACHINE_CLASS, "second").await;
    world.delete(Kind::MACHINE_DEPLOYMENT, "second").await;
    world.until_gone(Kind::SECRET, "pool").await;
    until_nothing_is_left(&world).await;
    Ok(())
}

#[tokio::test]
async fn the_last_finalizer_waits_for_a_collectable_orphan_and_for_no_strangers_vm() -> Result<()> {
    let (world, controller, _) = running_pool(1, &["--orphan-grace=1h"]).await?;
    let foreign = world.ec2.plant(worker("foreign", &[(OWNER, "elsewhere"), (CLAIM, OLD_CLAIM)]));
    world.ec2.plant(orphan(&world).await);
    for kind in KINDS {
        world.delete(kind, "pool").await;
    }
    world.until_gone(Kind::MACHINE_DEPLOYMENT, "pool").await;
    until_class_problem(&world, "OrphansRemain").await;
    assert!(world.find(Kind::SECRET, "pool").await.is_some());

    controller.kill();
    eager_controller(&world, &[])?;
    world.until_gone(Kind::SECRET, "pool").await;
    assert_eq!(Vec::from_iter(world.ec2.live_instances().into_iter().map(|vm| vm.id)), [foreign]);
    Ok(())
}
