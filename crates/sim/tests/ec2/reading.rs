//! Filters, pages, lag and regions.

use herdsman_sim::ec2::{Ec2Config, Instance, REGION};

use crate::client::{Client, FOREVER, start};

#[tokio::test]
async fn filters_are_anded_and_their_values_ored() {
    let (ec2, client) = start(Ec2Config::default()).await;
    let star = ec2.plant(Instance::tagged([("Name", "a*"), ("cluster", "1"), ("role", "1")]));
    let plain = ec2.plant(Instance::tagged([("Name", "ab"), ("cluster", "1")]));
    let other = ec2.plant(Instance::tagged([("Name", "b"), ("role", "1")]));
    ec2.stop(&other, "Client.UserInitiatedShutdown");
    let find = async |name, values: &[&str]| {
        client.call_listing("DescribeInstances", &[("Filter.1.Name", name)], "Filter.1.Value", values).await
    };
    assert_eq!(find("tag:Name", &["a*"]).await.ids(), [&star, &plain]);
    assert_eq!(find("tag:Name", &["a\\*"]).await.ids(), [&star]);
    assert_eq!(find("tag:Name", &["?b"]).await.ids(), [&plain]);
    assert_eq!(find("tag:Name", &["b", "ab", "AB"]).await.ids(), [&plain, &other]);
    assert_eq!(find("instance-id", &["i-0123", &star]).await.ids(), [&star]);
    assert_eq!(find("instance-state-name", &["stopped"]).await.ids(), [&other]);
    assert_eq!(find("instance-id", &["i-0123"; 201]).await.code(), "FilterLimitExceeded");
    assert_eq!(find("colour", &["red"]).await.code(), "InvalidParameterValue");
    let both = [
        ("Filter.1.Name", "tag-key"),
        ("Filter.1.Value.1", "cluster"),
        ("Filter.2.Name", "tag-key"),
        ("Filter.2.Value.1", "role"),
    ];
    assert_eq!(client.describe(&both).await.ids(), [&star]);

    ec2.set_tag(&plain, "Name", "renamed");
    assert!(find("tag:Name", &["ab"]).await.ids().is_empty());
    assert_eq!(find("tag:Name", &["renamed"]).await.all("value")[0], "renamed");
}

#[tokio::test]
async fn pages_cover_ten_thousand_instances_once() {
    let (ec2, client) = start(Ec2Config { short_pages: true, ..Default::default() }).await;
    let planted: Vec<_> = (0..10_000).map(|_| ec2.plant(Instance::new(REGION))).collect();
    let mut page = client.describe(&[("MaxResults", "1000")]).await;
    let mut listed: Vec<String> = Vec::new();
    assert_eq!(page.ids().len(), 500);
    loop {
        listed.extend(page.ids().into_iter().map(Into::into));
        let Some(token) = page.first("nextToken") else { break };
        page = client.describe(&[("MaxResults", "1000"), ("NextToken", token)]).await;
    }
    assert!(listed == planted);

    let with_id = client.describe(&[("MaxResults", "5"), ("InstanceId.1", &planted[0])]).await;
    assert_eq!(with_id.code(), "InvalidParameterCombination");
    let ids: Vec<_> = planted.iter().map(String::as_str).collect();
    for (count, code) in [(100, "ok"), (101, "InvalidParameterValue")] {
        let reply = client.call_listing("DescribeInstanceStatus", &[], "InstanceId", &ids[..count]).await;
        assert_eq!(reply.code(), code);
    }
}

#[tokio::test]
async fn lagging_and_hidden_instances_run_unseen() {
    let (ec2, client) = start(Ec2Config { read_lag: FOREVER, ..Default::default() }).await;
    let token = [("ClientToken", "t")];
    let lagging = client.launch(&token).await.id();
    ec2.configure(|config| *config = Ec2Config::default());
    ec2.hide_new_instances();
    let hidden = client.launch(&[]).await.id();

    assert!(client.describe(&[]).await.ids().is_empty());
    for id in [&lagging, &hidden] {
        assert_eq!(client.describe(&[("InstanceId.1", id)]).await.code(), "InvalidInstanceID.NotFound");
        assert_eq!(client.terminate(&[id]).await.code(), "InvalidInstanceID.NotFound");
    }
    assert_eq!(client.launch(&token).await.id(), lagging);
    assert_eq!(ec2.live_instances().len(), 2);
    ec2.reveal_instances();
    assert_eq!(client.describe(&[]).await.ids(), [&lagging, &hidden]);
}

#[tokio::test]
async fn regions_are_separate() {
    let (_ec2, client) = start(Ec2Config::default()).await;
    let mut elsewhere = Client::clone(&client);
    elsewhere.region = "us-east-1";
    let token = [("ClientToken", "t")];
    let (here, there) = (client.launch(&token).await.id(), elsewhere.launch(&token).await.id());
    assert_eq!(elsewhere.describe(&[]).await.ids(), [&there]);
    assert_eq!(elsewhere.terminate(&[&here]).await.code(), "InvalidInstanceID.NotFound");
}
