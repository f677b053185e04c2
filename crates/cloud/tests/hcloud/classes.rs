//! MachineClasses with `provider: HCloud`.

use herdsman_api::mcm::{Machine, MachineClass};
use herdsman_cloud::{Access, Launch, Recipe, SecretData};
use herdsman_plan::vm::Claim;
use herdsman_sim::manifests::Edit;

use crate::rig::*;

const FINGERPRINT: &str = "00:11:22:33:44:55:66:77:88:99:aa:bb:cc:dd:ee:ff";

fn class(patch: Value) -> MachineClass {
    let spec = json!({
        "cluster": "test", "zone": "hel1-dc2", "serverType": sim::SERVER_TYPE, "imageName": sim::IMAGE,
        "sshFingerprint": FINGERPRINT,
    });
    MachineClass { provider: "HCloud".into(), provider_spec: spec.with(patch), ..Default::default() }
}

fn keys() -> SecretData {
    secret(&[("token", sim::TOKEN)])
}

/// A recipe whose SSH key the project has.
fn recipe(rig: &Rig, patch: Value) -> Recipe {
    let key = sim::SshKey::random("nodes");
    let patch = patch.with(json!({"sshFingerprint": key.fingerprint().unwrap().to_uppercase()}));
    rig.cloud.plant_ssh_key(key);
    Recipe::of(&class(patch), &keys()).unwrap()
}

async fn launch(rig: &Rig, recipe: &Recipe, machine: &Machine) -> Result<Vm, CloudError> {
    let launch = Launch { recipe, machine, owner: OWNER, token: Some(&TOKEN.into()) };
    rig.project.launch(rig.project.launch_turn().await, launch, &allowed()).await
}

#[tokio::test]
async fn a_launch_follows_the_class_and_is_listed_for_its_cluster_alone() {
    let rig = Rig::start().await;
    let (network, group) = (plant_network(&rig.cloud), rig.cloud.plant_placement_group(sim::PlacementGroup::new("g")));
    let recipe = recipe(&rig, json!({"networkName": "nodes", "placementGroupID": group.to_string()}));
    let vm = launch(&rig, &recipe, &machine("a")).await.unwrap();
    assert_eq!((&*vm.name, &*vm.node_name, &*vm.zone, vm.owner.as_deref()), ("a", "a", "hel1", Some(OWNER)));
    assert_eq!(vm.claim, Some(Claim::of(&machine("a").metadata)));
    let made = rig.cloud.server_named("a").unwrap();
    assert_eq!((made.private_net[0].network, made.placement_group, made.ssh_keys.len()), (network, Some(group), 1));
    assert!(made.user_data.contains(&format!("--token {TOKEN} --name a ")));
    assert_eq!(made.labels["topology.kubernetes.io/zone"], "hel1-dc2");

    for (cluster, count) in [("test", 1), ("other", 0)] {
        let access = Access::of(&class(json!({"cluster": cluster})), &keys()).unwrap();
        assert_eq!(rig.project.list(access.scope()).await.unwrap().saw.len(), count);
    }
    assert!(rig.list().await.unwrap().is_empty());
}

#[tokio::test]
async fn more_launches_than_may_be_under_way_all_get_their_turn() {
    let rig = Rig::start().await;
    let (recipe, machines) = (recipe(&rig, json!({})), (0..50).map(|n| machine(&format!("m{n}"))).collect::<Vec<_>>());
    let (launched, calls) =
        rig.cost(futures::future::join_all(machines.iter().map(|it| launch(&rig, &recipe, it)))).await;
    assert!(launched.iter().all(Result::is_ok));
    assert_eq!(calls, 50 + 3, "keys, types and images");
}

#[tokio::test]
async fn a_repeated_launch_finds_its_own_server_and_no_one_else_s() {
    let rig = Rig::start().await;
    let (recipe, own) = (recipe(&rig, json!({})), machine("a"));
    rig.cloud.on(Operation::CreateServer).once().disconnect_after_effect();
    assert_eq!(fault(launch(&rig, &recipe, &own).await), Some(Fault::Unavailable));
    rig.cloud.on(Operation::ListServers).once().fail("forbidden");
    assert_eq!(fault(launch(&rig, &recipe, &own).await), Some(Fault::Unavailable));
    assert_eq!(launch(&rig, &recipe, &own).await.unwrap().id, rig.cloud.ledger().created()[0].to_string());

    let mut namesake = machine("a");
    namesake.metadata.uid = "another".into();
    rig.cloud.plant_server(sim::Server::new("b"));
    for stranger in [namesake, machine("b")] {
        assert_eq!(fault(launch(&rig, &recipe, &stranger).await), Some(Fault::NameTaken));
    }
    assert_eq!(rig.cloud.ledger().writes().iter().filter(|call| call.accepted).count(), 1);
}

#[tokio::test]
async fn a_missing_key_or_network_is_named() {
    let rig = Rig::start().await;
    let lost_network = recipe(&rig, json!({"networkName": "lost"}));
    for (recipe, word) in [(lost_network, "lost"), (Recipe::of(&class(json!({})), &keys()).unwrap(), FINGERPRINT)] {
        assert!(launch(&rig, &recipe, &machine("a")).await.unwrap_err().message.contains(word));
    }
    assert!(rig.cloud.ledger().writes().is_empty());
}

#[test]
fn a_bad_field_is_named_and_only_the_cluster_is_needed_for_deleting() {
    for (field, values) in [
        ("cluster", json!([null, "a,b", "-a", "a".repeat(64), 1])),
        ("zone", json!(["", "hel 1"])),
        ("serverType", json!([null, " "])),
        ("imageName", json!([null, 7])),
        ("sshFingerprint", json!([null, "SHA256:abc", "00:11"])),
        ("placementGroupID", json!(["spread", "0", 42])),
        ("networkName", json!([["a"]])),
        ("floatingPoolName", json!(["pool"])),
    ] {
        for value in values.as_array().unwrap() {
            let class = class(json!({field: value}));
            assert_eq!(Recipe::of(&class, &keys()).unwrap_err().field, format!("providerSpec.{field}"), "{value}");
            assert_eq!(Access::of(&class, &keys()).is_ok(), field != "cluster");
        }
    }
}

#[test]
fn the_secret_and_the_machine_must_fit() {
    let with = |key: &str, bytes: Vec<u8>| {
        Recipe::of(&class(json!({})), &keys().into_iter().chain([(key.into(), bytes.into())]).collect())
    };
    for (key, bytes) in [("token", vec![b'\n']), ("userData", vec![b'x'; 32769]), ("userData", vec![0x1f, 0x8b])] {
        assert_eq!(with(key, bytes).unwrap_err().field, format!("Secret key {key}"));
    }
    let full = with("userData", [&[b'x'; 32752][..], b"<<MACHINE_NAME>>"].concat()).unwrap();
    assert!(full.check(&machine(&"m".repeat(16))).is_ok() && full.check(&machine(&"m".repeat(17))).is_err());
    assert_eq!(
        with("userData", vec![b'x']).unwrap().check(&machine(&"m".repeat(64))).unwrap_err().field,
        "metadata.name"
    );
}

#[test]
fn server_and_volume_ids_are_read_in_all_their_forms() {
    let access = Access::of(&class(json!({})), &keys()).unwrap();
    assert_eq!(["hcloud://42", "hcloud:///hel1-dc2/42"].map(|id| access.vm_id(id)), [Ok("42"), Ok("42")]);
    assert!(["hcloud://bm-42", "hrobot://42", "hcloud://", "hcloud://042"].iter().all(|id| access.vm_id(id).is_err()));
    for (driver, id) in [("csi.hetzner.cloud", Some("9")), ("ebs.csi.aws.com", None)] {
        let volume = serde_json::from_value(json!({"spec": {"csi": {"driver": driver, "volumeHandle": "9"}}})).unwrap();
        assert_eq!(access.volume_id(&volume), id);
    }
}
