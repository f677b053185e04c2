//! Draining pods that have volumes. The tests play the storage driver.

use std::time::Duration;

use herdsman_sim::ec2::{Action, InstanceState};

use crate::drains::protect;
use crate::rig::*;
use crate::shorthand::*;

const EBS: &str = "ebs.csi.aws.com";

/// Makes a claim and its volume, both of this name. The driver knows it as `vol-<name>`.
async fn provision(world: &World, name: &str, driver: &str) {
    let size = json!({"storage": "1Gi"});
    let common = json!({"apiVersion": "v1", "metadata": {"name": name}, "spec": {"accessModes": ["ReadWriteOnce"]}});
    let volume = json!({"capacity": size, "csi": {"driver": driver, "volumeHandle": format!("vol-{name}")}});
    world.apply(&common.clone().with(json!({"kind": "PersistentVolume", "spec": volume}))).await;
    let claim = json!({"volumeName": name, "resources": {"requests": size}});
    world.apply(&common.with(json!({"kind": "PersistentVolumeClaim", "spec": claim}))).await;
    world.until(Kind::PVC, name, "is bound", |claim| claim["status"]["phase"] == "Bound").await;
}

/// Reports a volume as attached to a Node, and gives the attachment's name.
pub async fn attach(world: &World, volume: &str, node: &str) -> String {
    let name = format!("{volume}-on-{node}");
    let spec = json!({"attacher": EBS, "nodeName": node, "source": {"persistentVolumeName": volume}});
    let kind = json!({"apiVersion": "storage.k8s.io/v1", "kind": "VolumeAttachment"});
    world.apply(&kind.with(json!({"metadata": {"name": name}, "spec": spec}))).await;
    world.patch_status(Kind::VOLUME_ATTACHMENT, &name, json!({"attached": true})).await;
    name
}

/// Runs a StatefulSet whose one pod, `<name>-0`, has a priority and mounts a claim.
async fn run_stateful(world: &World, name: &str, claim: &str, priority: i32) {
    let class = format!("priority-{priority}");
    let kind = json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"});
    world.apply(&kind.with(json!({"metadata": {"name": class}, "value": priority}))).await;
    let pod = json!({
        "priorityClassName": class,
        "terminationGracePeriodSeconds": 1,
        "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}],
    });
    let set = json!({"kind": "StatefulSet", "spec": {"template": {"spec": pod}}});
    world.apply(&manifests::deployment(name, 1).with(set)).await;
    world.until(Kind::POD, &format!("{name}-0"), "is ready", |pod| pod.is("Ready")).await;
}

#[tokio::test]
async fn pods_with_volumes_go_by_priority_each_once_the_last_ones_volume_has_moved() -> Result<()> {
    let (world, _) =
        start_with_workloads(&["--machine-pv-detach-timeout=1h", "--machine-pv-reattach-timeout=1h"]).await?;
    let machine = &running_pool(&world, 1, json!({})).await[0];
    let by_priority = [("b", 30), ("c", 20), ("a", 10)];
    for (name, priority) in by_priority {
        provision(&world, name, EBS).await;
        run_stateful(&world, name, name, priority).await;
        attach(&world, name, node_name(machine)).await;
    }
    run_pod(&world, machine, "plain", json!({})).await;
    let attached = ["vol-b", "vol-c", "vol-a"];
    world.kubelets.set_attached_volumes(node_name(machine), &attached).await?;

    world.delete(Kind::MACHINE, machine.name()).await;
    world.until_gone(Kind::POD, "plain").await;
    let replacement =
        world.eventually("a replacement runs", async || world.machines().await.into_iter().find(is_serving)).await;
    let mut gone = Vec::new();
    for (index, (name, _)) in by_priority.into_iter().enumerate() {
        gone.push(format!("{name}-0"));
        let waits_for = async |step: &str| {
            until_it_says(
                &world,
                machine,
                &format!("volume {name} of pod {}/{name}-0 has not {step}", world.namespace()),
            )
            .await;
            assert_eq!(evicted(&world).into_iter().filter(|pod| pod != "plain").collect::<Vec<_>>(), gone);
            assert!(world.ec2.ledger().terminated().is_empty());
        };
        waits_for("detached").await;
        world.kubelets.set_attached_volumes(node_name(machine), &attached[index + 1..]).await?;
        waits_for("attached to another Node").await;
        attach(&world, name, node_name(&replacement)).await;
    }
    world.until_gone(Kind::MACHINE, machine.name()).await;
    assert!(forced_out(&world).is_empty());
    Ok(())
}

#[tokio::test]
async fn a_blocked_pod_lets_the_next_go_first_and_volumes_that_never_move_time_out() -> Result<()> {
    let (world, _) =
        start_with_workloads(&["--machine-pv-detach-timeout=1s", "--machine-pv-reattach-timeout=1s"]).await?;
    let machine = &running_pool(&world, 1, json!({})).await[0];
    for (name, priority) in [("blocked", 30), ("stuck", 20), ("homeless", 10)] {
        provision(&world, name, EBS).await;
        run_stateful(&world, name, name, priority).await;
    }
    protect(&world, "blocked", 1, 1).await;
    world.kubelets.set_attached_volumes(node_name(machine), &["vol-stuck"]).await?;

    world.scale("pool", 0).await;
    world.eventually("the other two have gone", async || evicted(&world).len() == 2).await;
    world.delete(Kind::PDB, "blocked").await;
    until_nothing_is_left(&world).await;
    assert_eq!(evicted(&world), ["stuck-0", "homeless-0", "blocked-0"]);
    assert!(forced_out(&world).is_empty());
    Ok(())
}

#[tokio::test]
async fn shared_volumes_and_those_of_other_drivers_are_not_awaited() -> Result<()> {
    let (world, _) =
        start_with_workloads(&["--machine-pv-detach-timeout=1h", "--machine-pv-reattach-timeout=1h"]).await?;
    let machine = &running_pool(&world, 1, json!({})).await[0];
    provision(&world, "files", "efs.csi.aws.com").await;
    provision(&world, "shared", EBS).await;
    for (name, claim, priority) in [("files", "files", 30), ("first", "shared", 20), ("second", "shared", 10)] {
        run_stateful(&world, name, claim, priority).await;
    }
    world.kubelets.set_attached_volumes(node_name(machine), &["vol-files", "vol-shared"]).await?;

    world.scale("pool", 0).await;
    until_it_says(&world, machine, &format!("volume shared of pod {}/second-0 has not detached", world.namespace()))
        .await;
    assert_eq!(evicted(&world), ["files-0", "first-0", "second-0"]);
    Ok(())
}

#[tokio::test]
async fn a_dead_nodes_pod_and_volume_are_released_as_soon_as_its_vm_is_off_and_no_sooner() -> Result<()> {
    let (world, _) = start_with_workloads(&["--machine-health-timeout=1s"]).await?;
    world.ec2.configure(|ec2| ec2.shutdown_time = Duration::from_secs(3600));
    let machine = &running_pool(&world, 1, json!({})).await[0];
    let node = node_name(machine);
    provision(&world, "db", EBS).await;
    run_stateful(&world, "db", "db", 10).await;
    let attachment = attach(&world, "db", node).await;
    world.kubelets.set_attached_volumes(node, &["vol-db"]).await?;

    world.kubelets.go_dark(node).await?;
    world.until(Kind::POD, "db-0", "is evicted", Object::is_deleted).await;
    assert_eq!(world.get(Kind::NODE, node).await.reason("Terminating"), "Unhealthy");
    world.kubelets.set_condition_for(node, "Ready", "Unknown", Duration::from_secs(301)).await?;
    until_it_says(&world, machine, "Waiting for the VM to stop").await;
    let reads = || world.ec2.ledger().count(Action::DescribeInstances);
    let earlier = reads();
    world.eventually("the VM has been seen shutting down", async || reads() > earlier + 2).await;
    assert_eq!(world.ec2.ledger().terminated(), [vm_of(machine)]);
    assert!(forced_out(&world).is_empty());
    assert!(world.find(Kind::VOLUME_ATTACHMENT, &attachment).await.is_some());
    assert!(world.find(Kind::NODE, node).await.is_some());

    world.ec2.edit(vm_of(machine), |instance| instance.state = InstanceState::Terminated);
    let replacement = &world.until_running(1).await[0];
    let has_moved = |pod: &Value| pod.is("Ready") && pod.text("/spec/nodeName") == node_name(replacement);
    world.until(Kind::POD, "db-0", "runs on the replacement", has_moved).await;
    assert_eq!(forced_out(&world), ["db-0"]);
    assert!(world.find(Kind::VOLUME_ATTACHMENT, &attachment).await.is_none());
    Ok(())
}
