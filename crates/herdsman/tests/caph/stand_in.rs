//! The simulator's Cluster API, on which all other tests here rest. The test itself plays the provider.

use crate::rig::*;

const HELD: &str = "example.com/provider";

async fn hold(world: &HetznerWorld, kind: Kind<'_>, name: &str, is_held: bool) {
    world.patch(kind, name, json!({"metadata": {"finalizers": is_held.then_some([HELD])}})).await;
}

async fn provision(world: &HetznerWorld, machine: MachineManifests) {
    let name = machine.machine.name().to_owned();
    world.create_machine(machine.spec(json!({"providerID": "hcloud://7"}))).await;
    hold(world, Kind::HCLOUD_MACHINE, &name, true).await;
    world.patch_status(Kind::HCLOUD_MACHINE, &name, json!({"ready": true})).await;
    world.join(&name).await;
}

#[tokio::test]
async fn it_publishes_results_and_deletes_in_order() -> Result<()> {
    let world = HetznerWorld::start(config()).await?;
    world
        .create_cluster(ClusterManifests::new(CLUSTER).spec(json!({"controlPlaneEndpoint": {"host": "127.0.0.9"}})))
        .await;
    let status = json!({"ready": true, "failureDomains": {"fsn1": {"controlPlane": true}}});
    world.patch_status(Kind::HETZNER_CLUSTER, CLUSTER, status).await;
    let cluster = world.until(Kind::CLUSTER, CLUSTER, "has a status", |cluster| cluster["status"].is_object()).await;
    assert_eq!(cluster["status"]["failureDomains"], json!([{"name": "fsn1", "controlPlane": true}]));
    assert_eq!(cluster["spec"]["controlPlaneEndpoint"], json!({"host": "127.0.0.9", "port": capi::ENDPOINT_PORT}));
    provision(&world, MachineManifests::worker(CLUSTER, "plane").control_plane()).await;
    for worker in ["quick", "slow"] {
        provision(&world, MachineManifests::worker(CLUSTER, worker)).await;
    }
    world.fail_health_check("quick", json!({"timeout": "1s"})).await;

    world.hold_drain("slow").await;
    world.delete(Kind::CLUSTER, CLUSTER).await;
    for (machine, untouched) in [("quick", Some("slow")), ("slow", Some("plane")), ("plane", None)] {
        world.finish_drain(machine).await;
        world.until(Kind::HCLOUD_MACHINE, machine, "is being deleted", Value::is_deleted).await;
        if let Some(next) = untouched {
            assert!(!world.get(Kind::HCLOUD_MACHINE, next).await.is_deleted());
        }
        assert!(!world.get(Kind::HETZNER_CLUSTER, CLUSTER).await.is_deleted());
        hold(&world, Kind::HCLOUD_MACHINE, machine, false).await;
        world.until_gone(Kind::CAPI_MACHINE, machine).await;
    }
    world.until_gone(Kind::CLUSTER, CLUSTER).await;
    for kind in [Kind::HETZNER_CLUSTER, Kind::HCLOUD_REMEDIATION, Kind::NODE] {
        assert!(world.list(kind).await.is_empty(), "{kind:?}");
    }
    Ok(())
}

#[tokio::test]
async fn a_move_renews_owners_and_loses_status() -> Result<()> {
    let old = HetznerWorld::start(config()).await?;
    old.create_cluster(ClusterManifests::new(CLUSTER)).await;
    old.connect_workload(CLUSTER).await;
    provision(&old, MachineManifests::worker(CLUSTER, "worker")).await;
    let new = old.second_namespace().await?;

    old.move_to(&new).await;
    let (machine, server) =
        (new.get(Kind::CAPI_MACHINE, "worker").await, new.get(Kind::HCLOUD_MACHINE, "worker").await);
    assert_eq!(server["metadata"]["ownerReferences"][0]["uid"], machine["metadata"]["uid"]);
    assert_eq!((server_of(&server), &machine["status"]), (7, &Value::Null));
    assert_ne!(server["status"]["ready"], true);
    assert_eq!(new.get(Kind::CLUSTER, CLUSTER).await["spec"]["paused"], false);
    let secrets = async |world: &HetznerWorld| {
        world.list(Kind::SECRET).await.iter().map(|secret| secret.name().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(secrets(&new).await, ["blue-kubeconfig", "worker-bootstrap"]);
    // No provider has made the cluster an owner of its credentials.
    assert_eq!(secrets(&old).await, [capi::SECRET]);
    assert!(old.list(Kind::HCLOUD_MACHINE).await.is_empty());
    Ok(())
}
