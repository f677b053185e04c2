//! Tokens, projects and the rate limit.

use herdsman_sim::hcloud::{HcloudConfig, Rate, Server, TOKEN};
use herdsman_sim::wait::eventually;
use jiff::Timestamp;
use serde_json::json;

use crate::client::{start, start_with};

#[tokio::test]
async fn a_token_reaches_one_project_with_its_rights_until_it_is_revoked() {
    let cloud = start().await;
    let ours = cloud.plant_server(Server::new("a")).id;
    cloud.add_read_only_token("reader");
    cloud.project("other").add_token("stranger");

    let reader = cloud.as_user("reader");
    assert_eq!(reader.get("/servers").await.names("servers"), ["a"]);
    assert_eq!(reader.remove(&format!("/servers/{ours}")).await.error(), "401 token_readonly");

    let stranger = cloud.as_user("stranger");
    assert_eq!(stranger.remove(&format!("/servers/{ours}")).await.error(), "404 not_found");
    let theirs = stranger.create_server("a", json!({})).await.id("server");
    assert_eq!((cloud.servers().len(), cloud.project("other").servers()[0].id), (1, theirs));

    cloud.revoke_token(TOKEN);
    assert_eq!(cloud.get("/servers").await.error(), "401 unauthorized");
    assert!(cloud.ledger().deleted().is_empty());
    cloud.assert_conforms();
}

#[tokio::test]
async fn a_project_s_tokens_share_a_bucket_that_others_can_drain() {
    let cloud =
        start_with(HcloudConfig { rate_limit: Rate { burst: 2, per_second: 0.001 }, ..Default::default() }).await;
    cloud.add_token("colleague");
    cloud.project("other").add_token("stranger");
    let before = Timestamp::now().as_second();

    let first = cloud.get("/servers").await;
    assert_eq!([first.header("RateLimit-Limit"), first.header("RateLimit-Remaining")], ["2", "1"]);
    cloud.as_user("colleague").get("/servers").await.ok();
    let refused = cloud.create_server("a", json!({})).await;
    assert_eq!((refused.error().as_str(), refused.header("RateLimit-Remaining")), ("429 rate_limit_exceeded", "0"));
    let full_at: i64 = refused.header("RateLimit-Reset").parse().unwrap();
    assert!(full_at > before + 1900, "the reset is when both requests are back, not the first");
    assert_eq!((cloud.ledger().refused(), cloud.servers().len()), (1, 0));

    let stranger = cloud.as_user("stranger");
    stranger.get("/servers").await.ok();
    cloud.project("other").drain();
    assert_eq!(stranger.get("/servers").await.status, 429);

    cloud.configure(|config| config.rate_limit.per_second = 100.0);
    eventually("the bucket refills", async || cloud.get("/servers").await.status == 200).await;
    cloud.assert_conforms();
}
