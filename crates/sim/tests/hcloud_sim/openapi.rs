//! The check against Hetzner's OpenAPI description.

use herdsman_sim::hcloud::{OPENAPI_VARIABLE, Side};
use serde_json::json;

use crate::client::start;

#[tokio::test]
async fn requests_that_depart_from_the_description_are_found_if_it_is_at_hand() {
    let cloud = start().await;
    let mut expected = Vec::new();
    for (fields, problem) in [
        (json!({"datacenter": "fsn1-dc14"}), "body.datacenter is unknown"),
        (json!({"public_net": {"enable_ipv5": true}}), "body.public_net.enable_ipv5 is unknown"),
        (json!({"location": null}), "body.location is null"),
        (json!({"networks": ["1"]}), "body.networks[0] breaks type"),
        (json!({"labels": {"a": "b:c"}}), "body.labels.a breaks pattern"),
    ] {
        cloud.create_server("a", fields).await;
        expected.push(problem);
    }
    for (path, problem) in [
        ("/servers?colour=red", "query.colour is unknown"),
        ("/servers?sort=size", "query.sort breaks enum"),
        ("/servers?page=one", "query.page breaks type"),
        ("/actions", "query lacks \"id\""),
        ("/datacenters", "no such operation"),
    ] {
        cloud.get(path).await;
        expected.push(problem);
    }
    cloud.post("/networks", json!({"name": "a"})).await;
    expected.push("body lacks ip_range");

    let found = cloud.ledger().violations();
    let is_at_hand = std::env::var_os(OPENAPI_VARIABLE).is_some();
    assert_eq!(found.len(), if is_at_hand { expected.len() } else { 0 }, "{found:#?}");
    for (violation, problem) in found.iter().zip(expected) {
        assert!(violation.side == Side::Request && violation.problem.contains(problem), "{violation:?}");
    }
}
