//! Injected faults.

use herdsman_sim::hcloud::{HcloudConfig, Operation, Outcome, Quirks, Server, ServerStatus, System};
use http::Method;
use serde_json::json;

use crate::client::{new_server, start, start_with};

#[tokio::test]
async fn a_scripted_error_meets_only_the_next_calls_of_its_operation() {
    let cloud = start().await;
    cloud.on(Operation::CreateServer).times(2).fail("unavailable");
    cloud.get("/servers").await.ok();
    for _ in 0..2 {
        assert_eq!(cloud.create_server("a", json!({})).await.error(), "503 unavailable");
    }
    cloud.create_server("a", json!({})).await.ok();
    assert_eq!((cloud.ledger().count(Operation::CreateServer), cloud.ledger().created().len()), (3, 1));
    cloud.assert_conforms();
}

#[tokio::test]
async fn a_create_takes_effect_though_its_answer_is_lost_or_held() {
    let cloud = start().await;
    cloud.on(Operation::CreateServer).once().disconnect_after_effect();
    assert!(cloud.try_send(Method::POST, "/servers", new_server("lost")).await.is_err());
    let ledger = cloud.ledger();
    assert_eq!(ledger.calls().next().unwrap().outcome, Outcome::Dropped);
    assert_eq!(ledger.created(), [cloud.server_named("lost").unwrap().id]);

    let hold = cloud.on(Operation::CreateServer).hold_after_effect();
    let (reply, held) = tokio::join!(cloud.create_server("held", json!({})), async {
        let call = hold.arrived().await;
        assert!(cloud.server_named("held").is_some());
        hold.release();
        call
    });
    assert_eq!((held.outcome, held.id), (Outcome::InFlight, Some(reply.id("server"))));
}

#[tokio::test]
async fn a_running_action_locks_and_a_failed_one_has_no_effect() {
    let cloud = start().await;
    let id = cloud.plant_server(Server::new("a")).id;
    let path = format!("/servers/{id}");

    let hold = cloud.on_action(Operation::PowerOff).hold();
    let stopping = cloud.tell_server(id, "poweroff").await;
    assert_eq!(cloud.remove(&path).await.error(), "423 locked");
    assert_eq!(cloud.action(&stopping).await["status"], "running");
    hold.release();
    assert_eq!(cloud.server(id).unwrap().status, ServerStatus::Off);

    cloud.on_action(Operation::DeleteServer).fail("action_failed");
    let deleting = cloud.remove(&path).await;
    let both = cloud.get(&format!("/actions?id={}&id={}", stopping.id("action"), deleting.id("action"))).await;
    let actions = &both.body["actions"];
    assert_eq!([&actions[0]["status"], &actions[1]["error"]["code"]], ["success", "action_failed"]);
    assert!(cloud.server(id).is_some());

    cloud.on_action(Operation::CreateServer).fail("placement_error");
    let created = cloud.create_server("b", json!({})).await;
    assert_eq!(cloud.action(&created).await["status"], "error");
    assert!(cloud.server(created.id("server")).is_none());
    cloud.assert_conforms();
}

#[tokio::test]
async fn quirks_defeat_actions_that_succeed() {
    let quirks = Quirks { stays_off: true, ignores_acpi: true, skips_rescue: true };
    let cloud = start_with(HcloudConfig { quirks, withhold_ipv4: true, ..Default::default() }).await;
    let created = cloud.create_server("a", json!({})).await;
    let id = created.id("server");
    let server = || cloud.server(id).unwrap();
    assert_eq!((server().status, &created.body["server"]["public_net"]["ipv4"]), (ServerStatus::Off, &json!(null)));

    cloud.edit_server(id, |server| server.quirks.stays_off = false);
    for action in ["enable_rescue", "poweron", "shutdown", "reboot"] {
        assert_eq!(cloud.action(&cloud.tell_server(id, action).await).await["status"], "success");
    }
    assert!(server().runs(System::Disk) && server().rescue_enabled() && server().boots == 1);
    cloud.tell_server(id, "reset").await.ok();
    assert_eq!(server().boots, 2);
    cloud.assert_conforms();
}
