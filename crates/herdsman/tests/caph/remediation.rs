//! Curing an unhealthy server by rebooting it, and giving up on it.

use crate::steps::*;

const CURE: Kind = Kind::HCLOUD_REMEDIATION;

async fn member(world: &HetznerWorld, name: &str) -> u64 {
    let id = ready_machine(world, worker(name)).await;
    world.join(name).await;
    id
}

async fn until_phase(world: &HetznerWorld, name: &str, phase: &str) -> Value {
    world.until(CURE, name, phase, |cure| cure["status"]["phase"] == phase).await
}

/// The reason with which a Machine's owner was told to replace it, in both styles.
async fn hand_over(world: &HetznerWorld, name: &str) -> Option<String> {
    let machine = world.get(Kind::CAPI_MACHINE, name).await;
    let find =
        |list| machine.items(list).iter().find(|it| it["type"] == "OwnerRemediated").map(|it| it.text("/reason"));
    assert_eq!(find("/status/conditions"), find("/status/deprecated/v1beta1/conditions"));
    find("/status/conditions").map(String::from)
}

#[tokio::test]
async fn a_reboot_cures_one_machine_and_another_is_handed_over() -> Result<()> {
    let (world, _controller) = start(&[]).await?;
    ready_cluster(&world, blue()).await;
    let (cured, broken) = (member(&world, "cured").await, member(&world, "broken").await);
    world.patch(Kind::CAPI_MACHINE, "cured", json!({"metadata": {"annotations": {REMEDIATE: ""}}})).await;
    let reboot = world.hcloud.on(Operation::Reboot).once().hold_after_effect();
    world.fail_health_check("cured", json!({"timeout": "5s", "retryLimit": 1})).await;
    reboot.arrived().await;
    for condition in ["NodeHealthy", "NodeReady"] {
        world.set_machine_condition("cured", condition, true).await;
    }
    reboot.release();
    until_phase(&world, "cured", "Succeeded").await;
    assert!(world.get(SERVER, "cured").await["status"]["lastRemediatedAt"].is_string());
    assert!(
        !is_asked_to_go(&world.get(Kind::CAPI_MACHINE, "cured").await) && hand_over(&world, "cured").await.is_none()
    );

    world.fail_health_check("broken", json!({"timeout": "1s", "retryLimit": 2})).await;
    assert_eq!(until_phase(&world, "broken", "Deleting machine").await["status"]["retryCount"], 2);
    assert_eq!(hand_over(&world, "broken").await.as_deref(), Some("WaitingForRemediation"));
    world.set_machine_condition("broken", "NodeReady", true).await;

    world.delete(CURE, "cured").await;
    world.fail_health_check("cured", json!({"timeout": "1s", "retryLimit": 1})).await;
    until_phase(&world, "cured", "Deleting machine").await;
    assert_eq!(hand_over(&world, "cured").await.as_deref(), Some("RemediationCooldownTriggered"));
    assert_eq!(world.hcloud.ledger().accepted(Operation::Reboot), [cured, broken, broken]);
    Ok(())
}

#[tokio::test]
async fn no_machine_is_handed_over_during_an_outage_or_for_a_request_that_can_never_succeed() -> Result<()> {
    let (world, _controller) = start(&[]).await?;
    ready_cluster(&world, blue()).await;
    for name in ["one", "two", "three"] {
        member(&world, name).await;
    }
    world.set_machine_condition("two", "NodeReady", false).await;
    listings(&world, 1).await;
    world.fail_health_check("one", json!({"timeout": "1s"})).await;
    until_waiting(&world, CURE, "one", "RepairSuspended").await;
    assert_eq!(hand_over(&world, "one").await, None);
    world.set_machine_condition("two", "NodeReady", true).await;
    until_phase(&world, "one", "Deleting machine").await;

    let refusal = world.hcloud.on(Operation::CreateServer).fail("invalid_input");
    world.create_machine(worker("invalid")).await;
    world
        .until_condition(SERVER, "invalid", Style::Old, "ServerCreateSucceeded", "ServerCreateFailedIrrecoverableError")
        .await;
    world.fail_health_check("invalid", json!({"timeout": "1s"})).await;
    world.until_condition(CURE, "invalid", Style::New, "RemediationSkipped", "True").await;
    listings(&world, 5).await;
    assert_eq!((hand_over(&world, "invalid").await, refusal.hits()), (None, 1));
    Ok(())
}
