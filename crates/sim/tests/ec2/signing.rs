//! Signatures, keys and temporary credentials.

use std::time::Duration;

use herdsman_sim::ec2::{ACCESS_KEY_ID, Ec2Config, ROLE_ARN, WEB_IDENTITY_TOKEN};

use crate::client::start;

#[tokio::test]
async fn only_a_fresh_signature_by_a_valid_key_passes() {
    let (ec2, mut client) = start(Ec2Config::default()).await;
    let refused = client.with_key(ACCESS_KEY_ID, "mistyped", None).launch(&[]).await;
    assert_eq!((refused.status, refused.code()), (401, "AuthFailure"));
    assert!(ec2.instances().is_empty());

    let second = client.with_key("AKIASECOND", "secret", None);
    assert_eq!(second.describe(&[]).await.code(), "AuthFailure");
    ec2.add_key("AKIASECOND", "secret");
    assert_eq!(second.describe(&[]).await.code(), "ok");
    ec2.revoke_key("AKIASECOND");
    assert_eq!(second.describe(&[]).await.code(), "AuthFailure");

    client.clock_lag = Duration::from_mins(16);
    assert_eq!(client.describe(&[]).await.code(), "RequestExpired");
}

#[tokio::test]
async fn temporary_credentials_need_their_token_and_expire() {
    let (ec2, client) = start(Ec2Config::default()).await;
    let assume = async |token| {
        let params = [("RoleArn", ROLE_ARN), ("RoleSessionName", "test"), ("WebIdentityToken", token)];
        client.call("AssumeRoleWithWebIdentity", &params).await
    };
    assert_eq!(assume("stale").await.code(), "InvalidIdentityToken");
    let issued = assume(WEB_IDENTITY_TOKEN).await;
    let (id, secret) = (issued.all("AccessKeyId")[0], issued.all("SecretAccessKey")[0]);
    assert_eq!(client.with_key(id, secret, None).describe(&[]).await.code(), "AuthFailure");
    let session = client.with_key(id, secret, issued.first("SessionToken"));
    assert_eq!(session.describe(&[]).await.code(), "ok");
    ec2.expire_temporary_keys();
    assert_eq!(session.describe(&[]).await.code(), "RequestExpired");
}
