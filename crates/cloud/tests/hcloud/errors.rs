//! How failures are classified and worded, and which replies are understood.

use sim::ApiError;

use crate::probing::serve;
use crate::rig::*;

#[tokio::test]
async fn each_code_has_its_fault() {
    let rig = Rig::start().await;
    for (error, wanted) in [
        ("uniqueness_error".into(), Fault::NameTaken),
        ("invalid_input".into(), Fault::Invalid),
        ("resource_unavailable".into(), Fault::Capacity),
        ("placement_error".into(), Fault::Capacity),
        ("resource_limit_exceeded".into(), Fault::Quota),
        ("unauthorized".into(), Fault::Credentials),
        ("token_readonly".into(), Fault::Permission),
        ("forbidden".into(), Fault::Permission),
        ("maintenance".into(), Fault::Refused),
        ("server_error".into(), Fault::Unavailable),
        ("timeout".into(), Fault::Unavailable),
        ("invented_tomorrow".into(), Fault::Refused),
        (ApiError::from("invented_tomorrow").with_status(599), Fault::Unavailable),
        ("rate_limit_exceeded".into(), Fault::Throttled),
    ] {
        let code = error.code.clone();
        rig.cloud.on(Operation::CreateServer).once().fail(error);
        let error = rig.create(&new_server("a")).await.unwrap_err();
        assert!(error.fault == wanted && error.message.starts_with(&format!("CreateServer: {code}: ")), "{error:?}");
    }
    assert!(rig.cloud.servers().is_empty());
}

#[tokio::test]
async fn tokens_that_are_unknown_or_only_read_are_told_apart() {
    let rig = Rig::start().await;
    rig.cloud.add_read_only_token("reader");
    assert_eq!(fault(Rig::on(rig.cloud.clone(), "reader").create(&new_server("a")).await), Some(Fault::Permission));
    assert_eq!(fault(Rig::on(rig.cloud.clone(), "unknown").list().await), Some(Fault::Credentials));
}

#[tokio::test]
async fn a_message_names_the_field_and_repeats_no_secret() {
    let rig = Rig::start().await;
    let details = Box::new(json!({"fields": [{"name": "user_data", "messages": [format!("bad: {USER_DATA}")]}]}));
    let echo = ApiError { details, ..ApiError::new("invalid_input", format!("\u{1b}[2J from {}", sim::TOKEN)) };
    rig.cloud.on(Operation::CreateServer).once().fail(echo);
    let message = rig.create(&new_server("a")).await.unwrap_err().message;
    assert_eq!(message, "CreateServer: invalid_input:  [2J from <hidden> (user_data: bad: <hidden>)");

    rig.cloud.configure(|config| config.server_limit = 0);
    let error = rig.create(&new_server("a")).await.unwrap_err();
    assert!(error.fault == Fault::Quota && error.message.ends_with("limit)"), "{error:?}");
}

#[tokio::test]
async fn a_read_outlasts_a_brief_outage() {
    let rig = Rig::start().await;
    rig.cloud.on_any().once().fail("bad_gateway");
    rig.cloud.on_any().once().disconnect();
    let (listed, calls) = rig.cost(rig.project.networks()).await;
    assert_eq!((listed.unwrap().saw, calls), (vec![], 3));
}

#[tokio::test]
async fn unknown_values_are_tolerated_and_a_reply_without_its_list_is_not_an_empty_one() {
    let project = async |body: Value| {
        let (address, _) = serve(false, 200, body.to_string()).await;
        clouds(&format!("http://{address}/v1")).project(&herdsman_cloud::Access::hcloud(&"t".into()).unwrap()).unwrap()
    };
    let server =
        json!({"id": 7, "name": "a", "status": "hibernating", "labels": null, "public_net": {"ipv4": null}, "x": 1});
    let vm = project(json!({"server": server})).await.read("7").await.unwrap().saw.unwrap();
    assert_eq!((vm.state, &*vm.server.unwrap().status), (VmState::Unknown, "hibernating"));

    let service = json!({"listen_port": 443, "protocol": "quic", "health_check": {"protocol": "https", "http": null}});
    let balancer = json!({"id": 1, "services": [service], "targets": [{"type": "satellite"}]});
    let read = project(json!({"load_balancers": [balancer]})).await.balancers().await.unwrap().saw.remove(0);
    assert!(read.targets.is_empty() && read.services[0].check.http.as_ref().unwrap().tls);

    let error = project(json!({"root_password": "hunter2"})).await.balancers().await.unwrap_err();
    assert_eq!(error, CloudError::new(Fault::Unavailable, "ListLoadBalancers: the reply cannot be read"));
}
