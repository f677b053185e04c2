//! How failures are classified, and what their messages must not hold.

use std::sync::{Arc, Mutex};

use herdsman_cloud::{CallReport, Clouds, Endpoints, Launch};
use herdsman_plan::fault::Fault;
use herdsman_sim::ec2::{ACCESS_KEY_ID, Action, ApiError, MISSING_IMAGE_ID, SECRET_ACCESS_KEY, WEB_IDENTITY_TOKEN};
use serde_json::json;

use crate::credentials::{token_file, web_identity};
use crate::rig::*;

#[tokio::test]
async fn a_failed_launch_is_classified_and_keeps_ec2_s_words() {
    let cases = [
        (
            Fault::Capacity,
            "InsufficientCapacity InsufficientAddressCapacity InsufficientInstanceCapacity InsufficientVolumeCapacity
             Unsupported InsufficientFreeAddressesInSubnet",
        ),
        (
            Fault::Quota,
            "InstanceLimitExceeded VcpuLimitExceeded VolumeLimitExceeded MaxIOPSLimitExceeded RouteLimitExceeded",
        ),
        (Fault::Credentials, "AuthFailure SignatureDoesNotMatch RequestExpired"),
        (Fault::Permission, "UnauthorizedOperation"),
        (Fault::ImageMissing, "InvalidAMIID.NotFound"),
        (Fault::Refused, "InvalidParameterValue InvalidSubnetID.NotFound NeverHeardOfIt"),
        (Fault::Unavailable, "InternalError Unavailable"),
        (Fault::Throttled, "RequestLimitExceeded"),
    ];
    let (ec2, client) = start().await;
    for (fault, codes) in cases {
        for code in codes.split_whitespace() {
            ec2.on(Action::RunInstances).once().fail(ApiError::new(code, "In <EC2's> words."));
            let error = client.launch(&recipe(json!({})), "a").await.unwrap_err();
            assert_eq!((error.fault, error.message), (fault, format!("RunInstances: {code}: In <EC2's> words.")));
        }
    }
    assert_eq!(ec2.ledger().launched().len(), 0);
}

#[tokio::test]
async fn a_launch_that_may_have_succeeded_is_never_called_refused() {
    let (ec2, client) = start().await;
    for (code, status) in [("NeverHeardOfIt", 500), ("InternalError", 400), ("", 403), ("", 502), ("Garbled", 200)] {
        ec2.on(Action::RunInstances).once().fail_after_effect(ApiError::new(code, "").with_status(status));
        let error = client.launch(&recipe(json!({})), "a").await.unwrap_err();
        assert_eq!(error.fault, Fault::Unavailable, "{code} {status}");
    }
}

#[tokio::test]
async fn a_bare_http_status_has_none_of_the_words_by_which_gardener_blames_the_user() {
    let (ec2, client) = start().await;
    for status in [401, 409, 500] {
        ec2.on(Action::RunInstances).once().fail(ApiError::new("", "").with_status(status));
        let error = client.launch(&recipe(json!({})), "a").await.unwrap_err();
        assert_eq!(error.message, format!("RunInstances: HTTP {status}"));
    }
}

#[tokio::test]
async fn a_reply_of_the_wrong_shape_is_not_an_empty_answer() {
    let (ec2, client) = start().await;
    ec2.on_any().fail(ApiError::new("Garbled", "").with_status(200));
    let (listed, read) = tokio::join!(client.list(), client.account.read("i-1"));
    assert_eq!([listed.unwrap_err().fault, read.unwrap_err().fault], [Fault::Unavailable; 2]);
}

#[tokio::test]
async fn a_missing_image_stops_the_launch_and_is_looked_for_again() {
    let (ec2, client) = start().await;
    let recipe = recipe(json!({"ami": MISSING_IMAGE_ID}));
    assert_eq!(client.launch(&recipe, "a").await.unwrap_err().fault, Fault::ImageMissing);
    assert_eq!(ec2.ledger().count(Action::RunInstances), 0);
    ec2.configure(|config| drop(config.images.insert(MISSING_IMAGE_ID.into(), "/dev/sda1".into())));
    client.launch(&recipe, "a").await.unwrap();
}

#[tokio::test]
async fn what_ec2_echoes_of_keys_and_user_data_is_hidden() {
    let (ec2, client) = start().await;
    let instance = ec2.instance(&client.launch(&recipe(json!({})), "a").await.unwrap().id).unwrap();
    let encoded = instance.launch_params.get("UserData").unwrap();
    for echo in [ACCESS_KEY_ID, SECRET_ACCESS_KEY, TOKEN, &instance.user_data, encoded, &encoded[8..40]] {
        ec2.on(Action::RunInstances).once().fail(ApiError::new("InvalidUserData.Malformed", format!("Bad\n({echo})")));
        let error = client.launch(&recipe(json!({})), "a").await.unwrap_err();
        assert_eq!(error.message, "RunInstances: InvalidUserData.Malformed: Bad (<hidden>)");
    }
}

#[tokio::test]
async fn what_sts_echoes_of_the_token_is_hidden() {
    let (ec2, _) = start().await;
    let file = token_file(WEB_IDENTITY_TOKEN);
    ec2.on_any().fail(ApiError::new("InvalidIdentityToken", format!("Bad {WEB_IDENTITY_TOKEN}")));
    let error = Client::new(ec2.endpoint(), &web_identity(file.path())).list().await.unwrap_err();
    assert_eq!(error.message, "AssumeRoleWithWebIdentity: InvalidIdentityToken: Bad <hidden>");
}

#[tokio::test]
async fn debug_output_holds_no_secret() {
    let (_ec2, client) = start().await;
    let launch =
        Launch { recipe: &recipe(json!({})), machine: &machine("a"), owner: OWNER, token: Some(&TOKEN.into()) };
    let shown = format!("{:?} {:?} {launch:?}", client.access, client.account);
    for secret in [ACCESS_KEY_ID, SECRET_ACCESS_KEY, TOKEN, "correct-horse"] {
        let as_bytes = format!("{:?}", secret.as_bytes());
        assert!(!shown.contains(secret) && !shown.contains(as_bytes.trim_matches(['[', ']'])), "{shown}");
    }
}

#[tokio::test]
async fn every_attempt_is_reported_under_the_original_s_name() {
    let (ec2, Client { access, .. }) = start().await;
    let reports = Arc::new(Mutex::new(Vec::new()));
    let seen = reports.clone();
    let observer = Arc::new(move |report: &CallReport| seen.lock().unwrap().push((report.service, report.fault)));
    let account = Clouds::new(Endpoints::at(ec2.endpoint()).unwrap(), observer).unwrap().account(&access);
    ec2.on_any().once().fail("RequestLimitExceeded");
    account.read("i-1").await.unwrap();
    account.list(access.scope()).await.unwrap();
    let expected = [
        ("instance_get_by_id", Some(Fault::Throttled)),
        ("instance_get_by_id", None),
        ("instance_get_by_tag_and_status", None),
    ];
    assert_eq!(*reports.lock().unwrap(), expected);
}
