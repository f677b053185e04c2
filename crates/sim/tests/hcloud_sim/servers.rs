//! The life of servers.

use std::time::Duration;

use herdsman_sim::hcloud::{
    Architecture, HcloudConfig, Image, Labels, Network, Operation, PlacementGroup, SERVER_TYPE, Server, ServerStatus,
    SshKey, System, labels,
};
use http::Method;
use serde_json::json;

use crate::client::{start, start_with};

#[tokio::test]
async fn a_server_keeps_what_it_was_created_with_and_subscribers_see_its_life() {
    let cloud = start().await;
    let mut changes = cloud.subscribe();
    let key = cloud.plant_ssh_key(SshKey::random("admin"));
    let network = cloud.plant_network(Network::new("net", "10.0.0.0/16".parse().unwrap()));
    let group = cloud.plant_placement_group(PlacementGroup::new("spread"));
    let user_data = "x".repeat(32 * 1024);
    let fields = json!({
        "location": "hel1", "ssh_keys": [key], "user_data": user_data, "labels": {"a": "b"}, "networks": [network],
        "placement_group": group, "automount": false,
    });

    let created = cloud.create_server("one", fields).await;
    let (id, shown) = (created.id("server"), &created.body["server"]);
    assert_eq!([&shown["status"], &shown["location"]["name"]], ["initializing", "hel1"]);
    assert_eq!((shown.get("datacenter"), &shown["private_net"][0]["ip"]), (None, &json!("10.0.0.2")));
    assert_eq!([&created.body["action"]["status"], &cloud.action(&created).await["status"]], ["running", "success"]);
    let server = cloud.server(id).unwrap();
    assert!(server.runs(System::Disk) && server.ipv4.unwrap().is_loopback());
    assert_eq!((server.user_data, server.ssh_keys[0].id, server.placement_group), (user_data, key, Some(group)));

    let path = format!("/servers/{id}");
    cloud.send(Method::PUT, &path, json!({"labels": {"c": "d"}})).await.ok();
    cloud.remove(&path).await.ok();
    assert_eq!(cloud.get(&path).await.error(), "404 not_found");
    assert_eq!(cloud.deleted_servers()[0].labels, labels([("c", "d")]));

    use ServerStatus::*;
    let seen: Vec<_> = std::iter::from_fn(|| changes.try_recv().ok()).map(|server| server.status).collect();
    assert_eq!(seen, [Initializing, Starting, Running, Running, Deleted]);
    let ledger = cloud.ledger();
    assert_eq!((ledger.created(), ledger.deleted(), ledger.peak_live()), (vec![id], vec![id], 1));
    assert_eq!(ledger.calls_to(Operation::DeleteServer).next().unwrap().name.as_deref(), Some("one"));
    cloud.assert_conforms();
}

#[tokio::test]
async fn bad_orders_are_refused_by_field_and_create_nothing() {
    let cloud = start().await;
    let group = cloud.plant_placement_group(PlacementGroup::new("full"));
    for index in 0..10 {
        cloud.plant_server(Server { placement_group: Some(group), ..Server::new(&format!("s{index}")) });
    }
    let network = cloud.plant_network(Network::new("net", "10.0.0.0/16".parse().unwrap()));
    let arm_image = cloud.plant_image(Image::snapshot(Labels::new(), Architecture::Arm));
    cloud.sell_out(SERVER_TYPE, "nbg1");

    for (fields, error) in [
        (json!({"name": "s0"}), "409 uniqueness_error name"),
        (json!({"name": "under_score"}), "422 invalid_input name"),
        (json!({"labels": {"a": "b:c"}}), "422 invalid_input labels"),
        (json!({"labels": {"a": "b".repeat(64)}}), "422 invalid_input labels"),
        (json!({"labels": {"hetzner.cloud/a": ""}}), "422 invalid_input labels"),
        (json!({"user_data": "x".repeat(32 * 1024 + 1)}), "422 invalid_input user_data"),
        (json!({"server_type": "huge"}), "422 invalid_input server_type"),
        (json!({"image": arm_image}), "422 invalid_input image"),
        (json!({"ssh_keys": ["nobody"]}), "422 invalid_input ssh_keys"),
        (json!({"start_after_create": "no"}), "422 invalid_input start_after_create"),
        (json!({"public_net": {"enable_ipv4": false, "enable_ipv6": false}}), "422 invalid_input public_net"),
        (json!({"networks": [network], "location": "ash"}), "422 no_subnet_available"),
        (json!({"placement_group": group}), "422 service_error"),
        (json!({"location": "nbg1"}), "412 resource_unavailable"),
    ] {
        assert_eq!(cloud.create_server("new", fields).await.error(), error);
    }
    assert_eq!(cloud.post("/servers", json!({"name": "new"})).await.error(), "422 invalid_input server_type");
    let types = cloud.get(&format!("/server_types?name={SERVER_TYPE}")).await;
    let locations = &types.body["server_types"][0]["locations"];
    assert_eq!([&locations[0]["available"], &locations[1]["available"]], [true, false]);

    cloud.restock(SERVER_TYPE, "nbg1");
    cloud.configure(|config| config.server_limit = 11);
    cloud.create_server("new", json!({"location": "nbg1"})).await.ok();
    assert_eq!(cloud.create_server("newer", json!({})).await.error(), "403 resource_limit_exceeded");
    assert_eq!(cloud.servers().len(), 11);
    cloud.assert_replies_conform();
}

#[tokio::test]
async fn rescue_is_armed_for_one_boot_and_can_lapse() {
    let cloud = start().await;
    let key = cloud.plant_ssh_key(SshKey::random("admin"));
    let id = cloud.create_server("one", json!({"start_after_create": false})).await.id("server");
    let server = || cloud.server(id).unwrap();

    cloud.post(&format!("/servers/{id}/actions/enable_rescue"), json!({"ssh_keys": [key]})).await.ok();
    assert_eq!((server().status, server().rescue_enabled()), (ServerStatus::Off, true));
    cloud.tell_server(id, "poweron").await.ok();
    assert!(server().runs(System::Rescue) && !server().rescue_enabled() && server().rescue_keys[0].id == key);
    cloud.boot(id);
    assert_eq!((server().system, server().boots), (System::Disk, 2));

    cloud.configure(|config| config.rescue_lifetime = Duration::ZERO);
    cloud.tell_server(id, "enable_rescue").await.ok();
    cloud.tell_server(id, "reboot").await.ok();
    assert_eq!((server().system, server().boots), (System::Disk, 3));
    cloud.assert_conforms();
}

#[tokio::test]
async fn a_booting_server_is_locked_and_a_protected_one_stays() {
    let cloud = start_with(HcloudConfig { boot_time: Duration::from_secs(3600), ..Default::default() }).await;
    let booting = cloud.create_server("booting", json!({})).await.id("server");
    assert_eq!(cloud.tell_server(booting, "poweroff").await.error(), "423 locked");
    assert_eq!(cloud.server(booting).unwrap().status, ServerStatus::Starting);

    let id = cloud.plant_server(Server::new("precious")).id;
    cloud
        .post(&format!("/servers/{id}/actions/change_protection"), json!({"delete": true, "rebuild": true}))
        .await
        .ok();
    assert_eq!(cloud.remove(&format!("/servers/{id}")).await.error(), "423 protected");
}

#[tokio::test]
async fn simulators_hand_out_different_loopback_addresses() {
    let (first, second) = (start().await, start().await);
    let plant =
        |index| [&first, &second].map(|cloud| cloud.plant_server(Server::new(&format!("s{index}"))).ipv4.unwrap());
    let addresses: std::collections::HashSet<_> = (0..300).flat_map(plant).collect();
    assert_eq!(addresses.len(), 600);
    assert!(addresses.iter().all(|address| address.is_loopback() && address.octets()[1] != 0));
}
