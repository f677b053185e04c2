//! Listings, reads by ID, status checks and the console.

use std::collections::BTreeSet;

use futures::future::{join_all, try_join_all};
use herdsman_cloud::Access;
use herdsman_plan::fault::Fault;
use herdsman_plan::vm::{Claim, Health, VmState};
use herdsman_sim::ec2::{Action, Check, Instance, ScheduledEvent, StatusChecks};
use jiff::Timestamp;
use serde_json::json;

use crate::rig::*;

#[tokio::test]
async fn a_listing_follows_short_pages_and_holds_only_vms_with_both_tags() {
    let (ec2, client) = start().await;
    ec2.configure(|config| config.short_pages = true);
    let ids = BTreeSet::from_iter(plant(&ec2, 400));
    for tag in [CLUSTER_TAG, ROLE_TAG] {
        ec2.plant(Instance::tagged([(tag, "1")]));
    }
    let listed = client.list().await.unwrap();
    assert_eq!((listed.len(), ec2.ledger().total()), (400, 3));
    assert_eq!(listed.into_iter().map(|vm| vm.id).collect::<BTreeSet<_>>(), ids);
}

#[tokio::test]
async fn a_listing_with_a_failed_page_is_no_listing() {
    let (ec2, client) = start().await;
    plant(&ec2, 501);
    ec2.on(Action::DescribeInstances).skip(1).fail("InternalError");
    assert_eq!(client.list().await.unwrap_err().fault, Fault::Unavailable);
}

#[tokio::test]
async fn wildcards_in_a_tag_key_are_only_text() {
    let (ec2, client) = start().await;
    plant(&ec2, 1);
    let own = ec2.plant(Instance::tagged([("kubernetes.io/cluster/*", "1"), (ROLE_TAG, "1")]));
    let access = Access::of(&class(json!({"tags": {"kubernetes.io/cluster/*": "1"}})), &static_keys()).unwrap();
    let listed = client.account.list(access.scope()).await.unwrap().saw;
    assert_eq!(listed.into_iter().map(|vm| vm.id).collect::<Vec<_>>(), [own]);
}

#[tokio::test]
async fn a_hundred_reads_are_one_call_and_an_unknown_vm_is_just_absent() {
    let (ec2, client) = start().await;
    let ids = plant(&ec2, 100);
    ec2.vanish(&ids[7]);
    let looks = try_join_all(ids.iter().map(|id| client.account.read(id))).await.unwrap();
    for (id, look) in ids.iter().zip(looks) {
        assert_eq!(look.saw.map(|vm| vm.id).as_ref(), (*id != ids[7]).then_some(id));
    }
    assert_eq!(ec2.ledger().total(), 1);
}

#[tokio::test]
async fn batches_keep_within_ec2_s_sizes() {
    let (ec2, client) = start().await;
    let ids = plant(&ec2, 250);
    try_join_all(ids.iter().map(|id| client.account.read(id))).await.unwrap();
    try_join_all(ids.iter().map(|id| client.account.health(id))).await.unwrap();
    let calls = [Action::DescribeInstances, Action::DescribeInstanceStatus];
    assert_eq!(calls.map(|action| ec2.ledger().count(action)), [2, 3]);
}

#[tokio::test]
async fn a_read_never_shares_the_answer_to_an_earlier_request() {
    let (ec2, client) = start().await;
    let id = plant(&ec2, 1).remove(0);
    let first = ec2.on(Action::DescribeInstances).once().hold_after_effect();
    let (early, late) = tokio::join!(client.read(&id), async {
        first.arrived().await;
        ec2.terminate(&id, "Server.SpotInstanceTermination");
        let vm = client.read(&id).await;
        first.release();
        vm
    });
    assert_eq!((early.state, late.state), (VmState::Running, VmState::Terminated));
    assert_eq!(late.state_cause, "Server.SpotInstanceTermination: Spot instance termination");
}

#[tokio::test]
async fn reads_wait_out_throttling_and_brief_failures() {
    let (ec2, client) = start().await;
    let id = plant(&ec2, 1).remove(0);
    for code in ["RequestLimitExceeded", "InternalError"] {
        let fault = ec2.on_any().times(2).fail(code);
        let (vm, listed) = tokio::join!(client.read(&id), client.list());
        assert_eq!((fault.hits(), listed.unwrap()), (2, vec![vm]));
    }
}

#[tokio::test]
async fn only_an_impaired_check_is_a_fault() {
    let (ec2, client) = start().await;
    let time: Timestamp = "2027-01-02T03:04:05Z".parse().unwrap();
    let (ok, bad) = (Check::Ok, Check::Impaired(time));
    let impaired = |name| Health::Impaired { check: format!("{name} reachability"), since: Some(time) };
    let retiring = Health::MaintenanceScheduled { event: "instance-retirement".into(), not_before: Some(time) };
    let cases = [
        ([ok, ok, Check::NotApplicable], None, Health::Reachable),
        ([Check::Initializing, ok, ok], None, Health::Initialising),
        ([Check::InsufficientData, ok, ok], None, Health::Unknown),
        ([bad, ok, ok], Some("Degraded"), impaired("instance")),
        ([bad, bad, ok], None, impaired("system")),
        ([ok, ok, bad], None, impaired("attached EBS")),
        ([ok, ok, ok], Some("Degraded"), retiring),
        ([ok, ok, ok], Some("[Completed] Degraded"), Health::Reachable),
    ];
    for ([instance, system, attached_ebs], event, health) in cases {
        let id = plant(&ec2, 1).remove(0);
        ec2.set_checks(&id, StatusChecks { instance, system, attached_ebs });
        let code = "instance-retirement".into();
        let event =
            event.map(|text| ScheduledEvent { code, description: text.into(), not_before: time, not_after: None });
        ec2.set_events(&id, event.into_iter().collect());
        assert_eq!(client.account.health(&id).await.unwrap().saw, health);
    }
}

#[tokio::test]
async fn a_stopped_or_unknown_vm_has_unknown_health_and_the_others_get_theirs() {
    let (ec2, client) = start().await;
    let ids = plant(&ec2, 3);
    ec2.stop(&ids[0], "Client.UserInitiatedShutdown");
    ec2.vanish(&ids[1]);
    let looks = join_all(ids.iter().map(|id| client.account.health(id))).await;
    let health: Vec<_> = looks.into_iter().map(|look| look.unwrap().saw).collect();
    assert_eq!(health, [Health::Unknown, Health::Unknown, Health::Reachable]);
}

#[tokio::test]
async fn optional_calls_are_not_repeated_once_forbidden() {
    let (ec2, client) = start().await;
    let id = plant(&ec2, 1).remove(0);
    let policy = ec2.on_any().deny();
    for _ in 0..3 {
        assert_eq!(client.account.health(&id).await.unwrap_err().fault, Fault::Permission);
        let claimed = client.account.claim(&id, OWNER, &Claim::parse("1_a"), &allowed()).await;
        assert_eq!(claimed.unwrap_err().fault, Fault::Permission);
    }
    assert_eq!(policy.hits(), 2);
}

#[tokio::test]
async fn the_console_is_read_on_instances_that_keep_no_latest_output() {
    let (ec2, client) = start().await;
    let id = plant(&ec2, 1).remove(0);
    assert_eq!(client.account.console(&id).await.unwrap(), "");
    ec2.set_console_output(&id, "Kernel panic\r\n");
    ec2.on(Action::GetConsoleOutput).with_param("Latest", "true").fail("UnsupportedOperation");
    assert_eq!(client.account.console(&id).await.unwrap(), "Kernel panic\r\n");
}
