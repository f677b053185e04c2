//! Launching, changing and terminating.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use herdsman_sim::ec2::{ACCESS_KEY_ID, Ec2Config, Instance, InstanceState::*, MISSING_IMAGE_ID, REGION};

use crate::client::{FOREVER, PATIENCE, start};

const TOKEN: (&str, &str) = ("ClientToken", "machine-1");

#[tokio::test]
async fn a_client_token_launches_once_per_zone() {
    let (ec2, client) = start(Ec2Config::default()).await;
    let id = client.launch(&[TOKEN]).await.id();
    assert_eq!(client.launch(&[TOKEN]).await.id(), id);
    let changed = client.launch(&[TOKEN, ("KeyName", "other")]).await;
    assert_eq!(changed.code(), "IdempotentParameterMismatch");
    assert_eq!(ec2.ledger().launched(), [id.as_str()]);
    let by_token = [("Filter.1.Name", "client-token"), ("Filter.1.Value.1", TOKEN.1)];
    assert_eq!(client.describe(&by_token).await.ids(), [&id]);

    let moved = client.launch(&[TOKEN, ("SubnetId", "subnet-b")]).await.id();
    assert_eq!(ec2.instance(&moved).unwrap().zone, "eu-west-1b");

    client.terminate(&[&id]).await;
    assert_eq!(client.launch(&[TOKEN]).await.code(), "IdempotentInstanceTerminated");
    ec2.configure(|config| config.replay_terminated = true);
    assert_eq!(client.launch(&[TOKEN]).await.first("name"), Some("terminated"));
    assert_eq!(ec2.ledger().launched(), [id, moved]);
}

#[tokio::test]
async fn bad_launches_are_refused() {
    let (ec2, client) = start(Ec2Config::default()).await;
    let user_data = |size| BASE64_STANDARD.encode("x".repeat(size));
    let tagged = ("TagSpecification.1.ResourceType", "instance");
    for (param, code) in [
        (("UserData", user_data(16_385).as_str()), "InvalidParameterValue"),
        (("UserData", "not base64"), "InvalidParameterValue"),
        (("ImageId", MISSING_IMAGE_ID), "InvalidAMIID.NotFound"),
        (("ClientToken", &"t".repeat(65)), "InvalidParameterValue"),
        (("TagSpecification.1.Tag.2.Key", "aws:mine"), "InvalidParameterValue"),
        (("TagSpecification.1.Tag.1.Value", &"v".repeat(257)), "InvalidParameterValue"),
        (("NetworkInterface.1.Groups.1", "sg-1"), "UnknownParameter"),
        (("NetworkInterface.1.SubnetId", "subnet-a"), "MissingParameter"),
        (("MinCount", "0"), "InvalidParameterValue"),
        (("DryRun", "true"), "DryRunOperation"),
    ] {
        let reply = client.launch(&[tagged, ("TagSpecification.1.Tag.1.Key", "k"), param]).await;
        assert_eq!(reply.code(), code, "{}", param.0);
    }
    assert!(ec2.instances().is_empty());

    let id = client.launch(&[("UserData", &user_data(16_384))]).await.id();
    assert_eq!(ec2.instance(&id).unwrap().user_data.len(), 16_384);
    let debug = format!("{:?} {:?}", ec2.instances(), ec2.ledger());
    assert!(!debug.contains("xxxx") && !debug.contains(&user_data(6)));
}

#[tokio::test]
async fn subscribers_see_every_state_without_further_calls() {
    let moment = Duration::from_millis(20);
    let (ec2, client) = start(Ec2Config { boot_time: moment, shutdown_time: moment, ..Default::default() }).await;
    let planted = ec2.plant(Instance::new(REGION));
    let mut changes = ec2.subscribe();
    let mut expect = async |id: &str, states: &[_]| {
        for state in states {
            let seen = tokio::time::timeout(PATIENCE, changes.recv()).await.unwrap().unwrap();
            assert_eq!((seen.id.as_str(), &seen.state), (id, state));
        }
    };
    expect(&planted, &[Running]).await;
    let id = client.launch(&[]).await.id();
    expect(&id, &[Pending, Running]).await;
    ec2.stop(&id, "Client.InstanceInitiatedShutdown");
    expect(&id, &[Stopping, Stopped]).await;
    ec2.terminate(&id, "Server.SpotInstanceTermination");
    expect(&id, &[ShuttingDown, Terminated]).await;
    ec2.vanish(&planted);
    expect(&planted, &[Terminated]).await;

    let listed = client.describe(&[]).await;
    assert_eq!(listed.ids(), [&id]);
    assert!(listed.all("code").contains(&"Server.SpotInstanceTermination"));
    assert_eq!((ec2.ledger().peak_live(), ec2.ledger().terminated()), (2, vec![]));
}

#[tokio::test]
async fn a_pending_instance_can_lack_its_name() {
    let config = Ec2Config { boot_time: FOREVER, dns_name_empty_while_pending: true, ..Default::default() };
    let (ec2, client) = start(config).await;
    let id = client.launch(&[]).await.id();
    assert_eq!(client.describe(&[]).await.first("privateDnsName"), None);
    ec2.edit(&id, |instance| instance.state = Running);
    let name = ec2.instance(&id).unwrap().private_dns_name;
    assert_eq!(client.describe(&[]).await.first("privateDnsName"), Some(name.as_str()));
}

#[tokio::test]
async fn a_bad_id_sinks_a_termination_and_protection_spares_a_zone() {
    let (ec2, client) = start(Ec2Config::default()).await;
    let protected = client.launch(&[("DisableApiTermination", "true")]).await.id();
    let neighbour = client.launch(&[]).await.id();
    let far = client.launch(&[("SubnetId", "subnet-c")]).await.id();

    assert_eq!(client.terminate(&[&far, "i-0123"]).await.code(), "InvalidInstanceID.NotFound");
    assert_eq!(ec2.live_instances().len(), 3);
    assert_eq!(client.terminate(&[&protected, &neighbour, &far]).await.code(), "OperationNotPermitted");
    assert_eq!(client.terminate(&[&far]).await.ids(), [&far]);
    let terminations = ec2.ledger().terminations();
    let who: Vec<_> = terminations.iter().map(|t| (&t.instance_id, t.access_key.as_str())).collect();
    assert_eq!(who, [(&far, ACCESS_KEY_ID)]);
}

#[tokio::test]
async fn tagging_is_all_or_nothing() {
    let (ec2, client) = start(Ec2Config::default()).await;
    let bare = ec2.plant(Instance::new(REGION));
    let full = ec2.plant(Instance::tagged((0..50).map(|n| (n.to_string(), ""))));
    let tag = async |key| {
        let tag = [("Tag.1.Key", key), ("Tag.1.Value", "new")];
        client.call_listing("CreateTags", &tag, "ResourceId", &[&bare, &full]).await
    };
    assert_eq!(tag("extra").await.code(), "TagLimitExceeded");
    assert!(ec2.instance(&bare).unwrap().tags.is_empty());
    assert_eq!(tag("7").await.code(), "ok");
    assert!(ec2.instances().iter().all(|instance| instance.tag("7") == Some("new")));
}
