//! Static keys and web identity.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use herdsman_cloud::{Access, SecretData};
use herdsman_plan::fault::Fault;
use herdsman_sim::ec2::{ACCESS_KEY_ID, Action, Ec2, ROLE_ARN, SECRET_ACCESS_KEY, WEB_IDENTITY_TOKEN};
use serde_json::json;
use tempfile::NamedTempFile;

use crate::rig::*;

/// A Secret that also has static keys, which the token outranks.
pub fn web_identity(token_file: &Path) -> SecretData {
    let mut keys = static_keys();
    keys.extend(secret(&[
        ("workloadIdentityTokenFile", &format!("{}\n", token_file.display())),
        ("roleARN", ROLE_ARN),
    ]));
    keys
}

pub fn token_file(contents: &str) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, contents).unwrap();
    file
}

fn rotate(ec2: &Ec2, file: &NamedTempFile) {
    ec2.configure(|config| config.web_identity_tokens = ["rotated-token".into()].into());
    std::fs::write(file, "rotated-token").unwrap();
}

#[tokio::test]
async fn keys_work_with_a_byte_order_mark_and_line_ends_and_the_provider_s_names_come_first() {
    let (ec2, _) = start().await;
    let keys = secret(&[
        ("providerAccessKeyId", &format!("\u{feff}{ACCESS_KEY_ID}\r\n")),
        ("providerSecretAccessKey", &format!(" {SECRET_ACCESS_KEY}\n")),
        ("accessKeyID", "other"),
        ("secretAccessKey", "other"),
    ]);
    assert_eq!(Client::new(ec2.endpoint(), &keys).list().await, Ok(Vec::new()));
}

#[tokio::test]
async fn wrong_keys_are_tried_once() {
    let (ec2, _) = start().await;
    let client = Client::new(ec2.endpoint(), &secret(&[("accessKeyID", ACCESS_KEY_ID), ("secretAccessKey", "wrong")]));
    assert_eq!((client.list().await.unwrap_err().fault, ec2.ledger().total()), (Fault::Credentials, 1));
}

#[tokio::test]
async fn classes_share_an_account_if_keys_and_region_are_the_same() {
    let (ec2, _) = start().await;
    let clouds = clouds(ec2.endpoint());
    let account = |patch, keys| clouds.account(&Access::of(&class(patch), &keys).unwrap());
    let first = account(json!({}), static_keys());
    assert!(Arc::ptr_eq(&first, &account(json!({"tags": {"kubernetes.io/role/a": "1"}}), static_keys())));
    assert!(!Arc::ptr_eq(&first, &account(json!({}), secret(&[("accessKeyID", "a"), ("secretAccessKey", "b")]))));
    account(json!({"region": "us-east-2"}), static_keys()).read("i-1").await.unwrap();
    assert_eq!(ec2.ledger().calls().map(|call| &call.region).collect::<Vec<_>>(), ["us-east-2"]);
}

#[tokio::test]
async fn one_exchange_of_the_token_serves_all_calls() {
    let (ec2, _) = start().await;
    let file = token_file(&format!("\u{feff}{WEB_IDENTITY_TOKEN}\r\n"));
    let client = Client::new(ec2.endpoint(), &web_identity(file.path()));
    futures::future::try_join_all((0..10).map(|_| client.list())).await.unwrap();
    client.launch(&recipe(json!({})), "a").await.unwrap();
    assert_eq!(ec2.ledger().count(Action::AssumeRoleWithWebIdentity), 1);
    assert!(ec2.ledger().calls().all(|call| call.access_key != ACCESS_KEY_ID));
}

#[tokio::test]
async fn keys_are_renewed_before_they_expire_with_the_token_as_it_is_then() {
    let (ec2, _) = start().await;
    let file = token_file(WEB_IDENTITY_TOKEN);
    let client = Client::new(ec2.endpoint(), &web_identity(file.path()));
    client.list().await.unwrap();
    rotate(&ec2, &file);
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(56 * 60)).await;
    tokio::time::resume();
    client.list().await.unwrap();
    let ledger = ec2.ledger();
    let tokens = ledger.calls().filter_map(|call| call.params.get("WebIdentityToken"));
    assert_eq!(tokens.collect::<Vec<_>>(), [WEB_IDENTITY_TOKEN, "rotated-token"]);
}

#[tokio::test]
async fn keys_that_ec2_refuses_are_not_used_again() {
    let (ec2, _) = start().await;
    let file = token_file(WEB_IDENTITY_TOKEN);
    let client = Client::new(ec2.endpoint(), &web_identity(file.path()));
    client.list().await.unwrap();
    rotate(&ec2, &file);
    ec2.expire_temporary_keys();
    assert_eq!(client.list().await.unwrap_err().fault, Fault::Credentials);
    assert_eq!(client.list().await, Ok(Vec::new()));
}

#[tokio::test]
async fn a_missing_empty_or_refused_token_is_explained_and_can_be_mended() {
    let (ec2, _) = start().await;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("token");
    let client = Client::new(ec2.endpoint(), &web_identity(&path));
    let steps =
        [("workloadIdentityTokenFile", "\n"), ("it is empty", "bad"), ("InvalidIdentityToken", WEB_IDENTITY_TOKEN)];
    for (explanation, next_contents) in steps {
        let error = client.list().await.unwrap_err();
        assert!(error.fault == Fault::Credentials && error.message.contains(explanation), "{error:?}");
        std::fs::write(&path, next_contents).unwrap();
    }
    assert_eq!(client.list().await, Ok(Vec::new()));
}
