//! What the API accepts and refuses for balancers.

use herdsman_sim::hcloud::{Balancer, CheckProtocol, Server, Service, Target};
use serde_json::json;

use crate::client::{start, with};

#[tokio::test]
async fn services_get_defaults_and_bad_checks_change_nothing() {
    let cloud = start().await;
    let id = cloud.plant_balancer(Balancer { public_interface: false, ..Balancer::new("api") }).id;
    let add = async |port: u16| {
        cloud
            .tell_balancer(id, "add_service", json!({"protocol": "tcp", "listen_port": port, "destination_port": 6443}))
            .await
    };
    let update = async |check| {
        cloud.tell_balancer(id, "update_service", json!({"listen_port": 443, "health_check": check})).await
    };
    add(443).await.ok();
    assert_eq!(add(443).await.error(), "422 source_port_already_used");

    for (check, field) in [
        (json!({"protocol": "https"}), "protocol"),
        (json!({"interval": 2}), "interval"),
        (json!({"retries": 6}), "retries"),
        (json!({"protocol": "http", "http": {"path": "/a b"}}), "http.path"),
        (json!({"protocol": "http", "http": {"domain": "a%b"}}), "http.domain"),
    ] {
        assert_eq!(update(check).await.error(), format!("422 invalid_input health_check.{field}"));
    }
    assert_eq!(cloud.balancer(id).unwrap().services, [Service::tcp(443, 6443)]);

    update(json!({"protocol": "http", "http": {"path": "/readyz", "tls": true}})).await.ok();
    let check = cloud.balancer(id).unwrap().services.remove(0).health_check;
    assert_eq!((check.protocol, check.interval, check.http.unwrap().tls), (CheckProtocol::Http, 15, true));

    for port in 1..5 {
        add(port).await.ok();
    }
    assert_eq!(add(5).await.error(), "403 resource_limit_exceeded");
    cloud.tell_balancer(id, "change_type", json!({"load_balancer_type": "lb21"})).await.ok();
    add(5).await.ok();
    let shrunk = cloud.tell_balancer(id, "change_type", json!({"load_balancer_type": "lb11"})).await;
    assert_eq!(shrunk.error(), "422 invalid_load_balancer_type");
    cloud.get("/load_balancers").await.ok();
    cloud.assert_replies_conform();
}

#[tokio::test]
async fn targets_must_be_reachable_and_go_with_their_server() {
    let cloud = start().await;
    let id = cloud.plant_balancer(Balancer::new("api")).id;
    let server = cloud.plant_server(Server::new("a"));
    let bare = cloud.create_server("b", json!({"public_net": {"enable_ipv4": false}})).await.id("server");
    cloud.configure(|config| config.dedicated_ips = Some(["127.0.9.1".parse().unwrap()].into()));
    let by_id = |id| json!({"type": "server", "server": {"id": id}});
    let by_ip = |ip: &str| json!({"type": "ip", "ip": {"ip": ip}});

    for (action, target, answer) in [
        ("add_target", by_id(server.id), "201"),
        ("add_target", by_id(server.id), "422 target_already_defined"),
        ("add_target", by_id(bare), "422 missing_ipv4"),
        ("add_target", with(by_id(bare), json!({"use_private_ip": true})), "422 load_balancer_not_attached_to_network"),
        ("add_target", by_ip(&server.ipv4.unwrap().to_string()), "422 cloud_resource_ip_not_allowed"),
        ("add_target", by_ip("127.0.9.2"), "422 ip_not_owned"),
        ("add_target", by_ip("127.0.9.1"), "201"),
        ("remove_target", by_id(bare), "422 load_balancer_target_not_found"),
    ] {
        assert_eq!(cloud.tell_balancer(id, action, target).await.error(), answer);
    }
    cloud.delete(server.id);
    assert_eq!(cloud.balancer(id).unwrap().targets, [Target::Ip("127.0.9.1".parse().unwrap())]);
    assert_eq!(cloud.tell_balancer(id, "remove_target", by_id(server.id)).await.error(), "422 invalid_input server");
    cloud.assert_conforms();
}
