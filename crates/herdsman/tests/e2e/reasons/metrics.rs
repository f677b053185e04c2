//! Herdsman's own metrics.

use herdsman_sim::ec2::Instance;
use manifests::{CLUSTER_TAG, ROLE_TAG};

use super::*;

#[tokio::test]
async fn metrics_tell_of_reasons_times_calls_and_strays_and_none_outlives_its_object() -> Result<()> {
    let (world, controller) = start(&["--machine-safety-orphan-vms-period=500ms"]).await?;
    let until = async |name: &str, labels: &[(&str, &str)], wanted: f64| {
        let has_it = async || controller.metric(name, labels).await == Some(wanted);
        world.eventually(&format!("{name}{labels:?} is {wanted}"), has_it).await;
    };
    world.kubelets.hold_joins(|_| true);
    world.apply_pool("alpaca", 2).await;
    until("herdsman_machines", &[("pool", "alpaca"), ("phase", "Pending"), ("reason", "AwaitingNode")], 2.0).await;
    world.kubelets.release_joins();
    let machines = world.until_running(2).await;
    until("herdsman_machines", &[("phase", "Running"), ("reason", "")], 2.0).await;
    assert_eq!(controller.metric("herdsman_machines", &[("reason", "AwaitingNode")]).await, None);
    until("herdsman_machine_join_seconds_count", &[], 2.0).await;
    until("herdsman_cloud_calls_total", &[("action", "RunInstances"), ("outcome", "Ok")], 2.0).await;
    until("herdsman_cloud_budget_waiting", &[("action", "RunInstances")], 0.0).await;
    assert!(controller.metric("herdsman_cloud_budget_remaining", &[("action", "RunInstances")]).await > Some(0.0));
    until("herdsman_leader", &[], 1.0).await;
    until("herdsman_frozen", &[], 0.0).await;

    let stray = world.ec2.plant(Instance::tagged([(CLUSTER_TAG, "1"), (ROLE_TAG, "1")]));
    until("herdsman_stray_vms", &[("reason", "NoOwner")], 1.0).await;
    world.ec2.terminate(&stray, "Client.UserInitiatedShutdown");
    until("herdsman_stray_vms", &[], 0.0).await;
    world.ec2.set_tag(vm_of(&machines[0]), "herdsman/claim", "4000000000_newer");
    until("herdsman_fence_refusals_total", &[("reason", "Superseded")], 1.0).await;

    for kind in [Kind::MACHINE_DEPLOYMENT, Kind::MACHINE_CLASS] {
        world.delete(kind, "alpaca").await;
        world.until_gone(kind, "alpaca").await;
    }
    until("herdsman_machine_drain_seconds_count", &[], 1.0).await;
    until("herdsman_fence_acts_total", &[("act", "TerminatingVm")], 1.0).await;
    let is_forgotten = async || !controller.metrics().await.unwrap().contains("alpaca");
    world.eventually("no series names the pool, its set or its machines", is_forgotten).await;
    let is_dropped = async || !controller.metrics().await.unwrap().contains("herdsman_cloud_budget_remaining{");
    world.eventually("the account's budget is dropped", is_dropped).await;
    Ok(())
}
