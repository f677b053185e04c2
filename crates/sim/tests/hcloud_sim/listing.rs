//! Pages, order and filters.

use herdsman_sim::hcloud::{Architecture, HcloudConfig, IMAGE, Image, Server, ServerStatus, SshKey, labels};
use serde_json::json;

use crate::client::{start, start_with};

#[tokio::test]
async fn pages_hold_25_by_default_and_at_most_50() {
    let cloud = start().await;
    (0..60).for_each(|index| _ = cloud.plant_ssh_key(SshKey::random(&format!("key-{index:02}"))));

    let second = cloud.get("/ssh_keys?page=2").await;
    assert_eq!((second.names("ssh_keys").len(), second.names("ssh_keys")[0]), (25, "key-25"));
    let pagination =
        json!({"page": 2, "per_page": 25, "previous_page": 1, "next_page": 3, "last_page": 3, "total_entries": 60});
    assert_eq!(second.body["meta"]["pagination"], pagination);
    assert!(second.header("Link").contains(&format!("<{}/ssh_keys?page=3>; rel=\"next\"", cloud.endpoint())));

    let last = cloud.get("/ssh_keys?page=2&per_page=500").await;
    assert_eq!((last.names("ssh_keys").len(), &last.body["meta"]["pagination"]["next_page"]), (10, &json!(null)));
    assert!(cloud.get("/ssh_keys?page=9").await.names("ssh_keys").is_empty());
    assert_eq!(cloud.get("/ssh_keys?page=0").await.error(), "422 invalid_input page");
    cloud.assert_conforms();
}

#[tokio::test]
async fn only_sorted_lists_keep_their_order_when_shuffling() {
    let cloud = start_with(HcloudConfig { shuffle_unsorted: true, ..Default::default() }).await;
    let mut names: Vec<_> = (0..25).map(|index| format!("s-{index:02}")).collect();
    names.iter().for_each(|name| _ = cloud.plant_server(Server::new(name)));

    assert_ne!(cloud.get("/servers").await.names("servers"), cloud.get("/servers").await.names("servers"));
    assert_eq!(cloud.get("/servers?sort=id").await.names("servers"), names);
    names.reverse();
    assert_eq!(cloud.get("/servers?sort=name:desc&sort=id").await.names("servers"), names);
    assert_eq!(cloud.get("/servers?sort=size").await.error(), "422 invalid_input sort");
}

#[tokio::test]
async fn servers_are_filtered_by_name_status_and_every_form_of_selector() {
    let cloud = start().await;
    cloud.plant_server(Server { labels: labels([("env", "prod"), ("example.com/role", "")]), ..Server::new("a") });
    cloud.plant_server(Server { labels: labels([("env", "test")]), status: ServerStatus::Off, ..Server::new("b") });
    cloud.plant_server(Server::new("c"));

    for (query, expected) in [
        ("name=b", "b"),
        ("name=nobody", ""),
        ("status=off", "b"),
        ("status=off&status=running", "abc"),
        ("label_selector=env=prod", "a"),
        ("label_selector=env==test", "b"),
        ("label_selector=env!=prod", "bc"),
        ("label_selector=env", "ab"),
        ("label_selector=!env", "c"),
        ("label_selector=example.com/role=", "a"),
        ("label_selector=env in (prod, test),!example.com/role", "b"),
        ("label_selector=env notin (prod,dev)", "bc"),
    ] {
        assert_eq!(cloud.get(&format!("/servers?{query}")).await.names("servers").concat(), expected, "{query}");
    }
    for selector in ["env in prod", "env=a b", "env,,", "=prod"] {
        let reply = cloud.get(&format!("/servers?label_selector={selector}")).await;
        assert_eq!(reply.error(), "422 invalid_input label_selector", "{selector}");
    }
    cloud.assert_conforms();
}

#[tokio::test]
async fn system_images_are_found_by_name_and_snapshots_by_label() {
    let cloud = start().await;
    let snapshot = cloud.plant_image(Image::snapshot(labels([("image", "ours")]), Architecture::Arm));
    cloud.plant_image(Image { deprecated: true, ..Image::system("old", Architecture::X86) });

    for (query, count) in [
        (format!("name={IMAGE}").as_str(), 2),
        (format!("name={IMAGE}&architecture=arm&type=system").as_str(), 1),
        ("label_selector=image=ours&architecture=x86", 0),
        ("name=old", 0),
        ("name=old&include_deprecated=true", 1),
    ] {
        assert_eq!(cloud.get(&format!("/images?{query}")).await.names("images").len(), count, "{query}");
    }
    assert_eq!(cloud.get("/images?label_selector=image=ours").await.body["images"][0]["id"], snapshot);
    cloud.assert_conforms();
}
