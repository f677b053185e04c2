//! Creating servers, and what they are made from.

use futures::future::join_all;
use herdsman_plan::hcloud::{MAX_USER_DATA_BYTES, ServerType};
use sim::{Architecture, Image, ImageStatus, SshKey};

use crate::rig::*;

fn snapshot(name: &str, architecture: Architecture) -> Image {
    Image::snapshot(labels([("caph-image-name", name)]), architecture)
}

#[tokio::test]
async fn a_server_gets_all_that_was_asked_for_in_one_write() {
    let rig = Rig::start().await;
    let keys: Vec<_> = (0..60).map(|number| SshKey::random(&format!("key-{number}"))).collect();
    keys.iter().for_each(|key| _ = rig.cloud.plant_ssh_key(key.clone()));
    let group = Some(rig.cloud.plant_placement_group(sim::PlacementGroup::new("spread")));
    let ssh_keys = ["key-0", "key-59", "key-0"].map(String::from).into();
    let wanted = NewServer { ssh_keys, network: Some(plant_network(&rig.cloud)), group, ..new_server("a") };
    let (created, got) = rig.project.create_server(&wanted, &allowed()).await.unwrap();
    let fingerprints: Vec<_> = got.into_iter().map(|key| Some(key.fingerprint)).collect();
    assert_eq!(fingerprints, [keys[0].fingerprint(), keys[59].fingerprint()]);

    let made = rig.cloud.server_named("a").unwrap();
    assert_eq!((&*made.user_data, made.placement_group, made.ssh_keys.len()), (USER_DATA, group, 2));
    assert_eq!((created.provider_id, &*created.zone), (format!("hcloud://{}", made.id), sim::LOCATION));
    let server = rig.read(made.id).await.unwrap().server.unwrap();
    assert_eq!((server.labels, server.ipv4, server.private[0].ip), (wanted.labels, made.ipv4, made.private_net[0].ip));
    assert!(server.ipv6.unwrap().to_string().ends_with("::1"));

    let bare = NewServer { ipv4: false, start: false, user_data: "".into(), ..new_server("b") };
    let id = rig.create(&bare).await.unwrap().id.parse().unwrap();
    let vm = rig.read(id).await.unwrap();
    assert_eq!((vm.state, vm.server.unwrap().ipv4), (VmState::Stopped, None));
    assert_eq!(rig.cloud.ledger().writes().len(), 2);
}

#[tokio::test]
async fn fifty_servers_cost_little_more_than_their_writes() {
    let rig = Rig::start().await;
    rig.plant(200);
    let create = async {
        let servers: Vec<_> = (0..50).map(|number| new_server(&format!("new-{number}"))).collect();
        let created = join_all(servers.iter().map(|server| rig.create(server))).await;
        let ids: Vec<u64> = created.into_iter().map(|vm| vm.unwrap().id.parse().unwrap()).collect();
        assert!(rig.read_all(&ids).await.into_iter().all(|vm| vm.unwrap().state == VmState::Running));
        ids
    };
    let (ids, calls) = rig.cost(create).await;
    assert_eq!(calls, 50 + 3, "types, images and one page");

    let delete = async |&id| {
        rig.read(id).await.unwrap();
        rig.project.shut_down(cleared(id), &allowed()).await.unwrap();
        assert_eq!(rig.read(id).await.unwrap().state, VmState::Stopped);
        rig.terminate(id).await.unwrap();
        assert_eq!(rig.read(id).await, None);
    };
    let (_, calls) = rig.cost(join_all(ids.iter().map(delete))).await;
    assert!(calls <= 150, "{calls}");
}

#[tokio::test]
async fn an_image_is_the_one_available_for_the_type_s_architecture() {
    let rig = Rig::start().await;
    let plant = |image| rig.cloud.plant_image(image);
    let [x86, arm] = [Architecture::X86, Architecture::Arm].map(|architecture| plant(snapshot("node", architecture)));
    plant(Image { status: ImageStatus::Creating, ..snapshot("node", Architecture::X86) });
    plant(Image { deprecated: true, ..Image::system("node", Architecture::X86) });
    let old = plant(Image { deprecated: true, ..Image::system("old", Architecture::X86) });
    (0..60).for_each(|_| _ = plant(snapshot(sim::IMAGE, Architecture::X86)));
    for (name, server_type, image, id) in [
        ("a", sim::SERVER_TYPE, "node", x86),
        ("b", sim::ARM_SERVER_TYPE, "node", arm),
        ("c", sim::SERVER_TYPE, "old", old),
    ] {
        rig.create(&NewServer { server_type: server_type.into(), image: image.into(), ..new_server(name) })
            .await
            .unwrap();
        assert_eq!(rig.cloud.server_named(name).unwrap().image.unwrap().id, id);
    }
    assert_eq!(fault(rig.create(&new_server("d")).await), Some(Fault::ImageAmbiguous));
    let size = rig.project.server_type(sim::ARM_SERVER_TYPE).await.unwrap();
    assert_eq!(size, ServerType { cores: 2, memory_mb: 4000, is_arm: true });
}

#[tokio::test]
async fn what_cannot_succeed_is_not_sent() {
    let rig = Rig::start().await;
    let with_data = |bytes: Vec<u8>| NewServer { user_data: bytes.into(), ..new_server("a") };
    for (server, wanted, word) in [
        (NewServer { server_type: "huge".into(), ..new_server("a") }, Fault::TypeMissing, "huge"),
        (NewServer { image: "plan9".into(), ..new_server("a") }, Fault::ImageMissing, "plan9"),
        (NewServer { ssh_keys: vec!["lost".into()], ..new_server("a") }, Fault::KeyMissing, "lost"),
        (with_data(vec![b'x'; MAX_USER_DATA_BYTES + 1]), Fault::Invalid, "32769 bytes"),
        (with_data(vec![0x1f, 0x8b]), Fault::Invalid, "UTF-8"),
    ] {
        let error = rig.create(&server).await.unwrap_err();
        assert!(error.fault == wanted && error.message.contains(word), "{error:?}");
    }
    assert!(rig.cloud.ledger().writes().is_empty());
    rig.create(&with_data(vec![b'x'; MAX_USER_DATA_BYTES])).await.unwrap();
}

#[tokio::test]
async fn misses_share_their_fetches_and_a_stale_cache_heals() {
    let rig = Rig::start().await;
    let stale = Rig::on(rig.cloud.clone(), sim::TOKEN);
    let from = |image: &str, name| NewServer { image: image.into(), ..new_server(name) };
    let replaced = rig.cloud.plant_image(snapshot("node", Architecture::X86));
    stale.create(&from("node", "a")).await.unwrap();

    let late = from("late", "b");
    let (results, calls) = rig.cost(join_all((0..40).map(|_| rig.create(&late)))).await;
    assert!(results.into_iter().all(|result| fault(result) == Some(Fault::ImageMissing)) && calls <= 3, "{calls}");
    rig.cloud.plant_image(snapshot("late", Architecture::X86));
    eventually("the new image is found", async || rig.create(&late).await.is_ok()).await;

    rig.cloud.delete(replaced);
    let successor = rig.cloud.plant_image(snapshot("node", Architecture::X86));
    stale.create(&from("node", "c")).await.unwrap();
    assert_eq!(rig.cloud.server_named("c").unwrap().image.unwrap().id, successor);
}

#[tokio::test]
async fn a_create_whose_answer_is_lost_is_not_repeated() {
    let rig = Rig::start().await;
    rig.cloud.on(Operation::CreateServer).once().disconnect_after_effect();
    assert_eq!(fault(rig.create(&new_server("a")).await), Some(Fault::Unavailable));
    assert_eq!(rig.count(Operation::CreateServer), 1);
    assert_eq!(fault(rig.create(&new_server("a")).await), Some(Fault::NameTaken));
}
