//! Leases, users, kubectl and the audit log.

use herdsman_sim::cluster::refusal;
use herdsman_sim::control_plane::{ControlPlaneConfig, Lease};
use herdsman_sim::prelude::*;

use crate::{CRDS, world};

#[tokio::test]
async fn the_next_lease_gets_the_same_server_wiped() {
    // No other test asks for an audit log, so none takes this server in between.
    let config = ControlPlaneConfig { crds: CRDS.into(), audit: true, ..Default::default() };
    let first = Lease::take(config.clone()).await.unwrap();
    let volume = json!({
        "capacity": {"storage": "1Gi"},
        "accessModes": ["ReadWriteOnce"],
        "csi": {"driver": "ebs.csi.aws.com", "volumeHandle": "vol-1"},
    });
    let attachment = json!({"attacher": "ebs", "nodeName": "n", "source": {"persistentVolumeName": "v"}});
    let litter = [
        (Kind::MACHINE, manifests::machine("m", "class")),
        (Kind::POD, manifests::pod("p", "n")),
        (Kind::NODE, json!({"apiVersion": "v1", "kind": "Node"})),
        (Kind::PV, json!({"apiVersion": "v1", "kind": "PersistentVolume", "spec": volume})),
        (
            Kind::VOLUME_ATTACHMENT,
            json!({"apiVersion": "storage.k8s.io/v1", "kind": "VolumeAttachment", "spec": attachment}),
        ),
    ];
    let stuck = json!({"metadata": {"name": "left", "finalizers": ["example.com/stuck"]}});
    for (kind, manifest) in &litter {
        first.cluster().create(&manifest.clone().with(stuck.clone())).await.unwrap();
        assert_eq!(first.cluster().list(*kind).await.unwrap().len(), 1);
    }
    let token = manifests::bootstrap_token("abcdef", "0123456789abcdef");
    first.cluster().apply(&token).await.unwrap();
    let (url, namespace) = (first.access().url().to_owned(), first.namespace().to_owned());
    drop(first);

    let second = Lease::take(config).await.unwrap();
    assert_eq!(second.access().url(), url);
    assert_ne!(second.namespace(), namespace);
    for (kind, _) in litter {
        let left = second.cluster().within(&namespace).list(kind).await.unwrap();
        assert!(left.is_empty(), "{left:?}");
    }
    assert!(second.cluster().tokens().await.unwrap().is_empty());

    let controller = second.access().connect(User::Controller, second.namespace()).unwrap();
    controller.apply(&manifests::machine("m", "class")).await.unwrap();
    controller.list(Kind::NODE).await.unwrap();
    let ledger = herdsman_sim::wait::eventually("the list is audited", async || {
        let ledger = second.audited_requests(User::Controller).unwrap();
        (ledger.count(|request| request.is(Verb::List, "nodes")) == 1).then_some(ledger)
    })
    .await;
    assert_eq!(ledger.writes(), [("machines".into(), 1)].into());
}

#[tokio::test]
async fn clusters_of_one_test_are_separate() {
    let world = World::start(WorldConfig::new(CRDS).separate_target()).await.unwrap();
    let second = world.second_control().await.unwrap();
    world.apply(&manifests::machine("m", "class")).await;
    world.apply(&manifests::pod("p", "n")).await;

    assert_eq!(world.machines().await.len(), 1);
    assert!(second.machines().await.is_empty());
    assert_eq!(second.list(Kind::POD).await.len(), 1);
    assert!(world.control.cluster().list(Kind::POD).await.unwrap().is_empty());
}

#[tokio::test]
async fn the_restricted_user_has_only_what_kubectl_grants() {
    let world = world().await;
    let user = world.control_proxy.access().connect(User::Restricted, world.namespace()).unwrap();
    assert_eq!(refusal(&user.list(Kind::MACHINE).await.unwrap_err()), Some(403));

    let role = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "Role",
        "metadata": {"name": "reader"},
        "rules": [{"apiGroups": ["machine.sapcloud.io"], "resources": ["machines"], "verbs": ["list"]}],
    });
    world.kubectl(&["apply", "-f", "-"], &role.to_string()).await;
    world.kubectl(&["create", "rolebinding", "reader", "--role=reader", "--user=restricted"], "").await;
    world.eventually("the role applies", async || user.list(Kind::MACHINE).await.is_ok()).await;
    assert_eq!(refusal(&user.list(Kind::SECRET).await.unwrap_err()), Some(403));
}

#[tokio::test]
#[should_panic(expected = "--- 1 machines ---\nculprit")]
async fn a_failed_wait_reports_the_machines() {
    let world = world().await;
    world.apply(&manifests::machine("culprit", "class")).await;
    let is_empty = async || world.machines().await.is_empty();
    world.consistently("there is no machine", Default::default(), is_empty).await;
}
