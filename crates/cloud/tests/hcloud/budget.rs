//! Calls under the rate limit.

use futures::future::join_all;
use jiff::SignedDuration;

use crate::rig::*;

/// A project whose bucket has just been seen to hold so many calls.
async fn with_left(calls: u32) -> Rig {
    let rig = Rig::start().await;
    rig.cloud.configure(|config| config.rate_limit = sim::DOCUMENTED_RATE);
    rig.cloud.drain_to(calls + 1);
    rig.project.groups().await.unwrap();
    rig
}

#[tokio::test]
async fn calls_wait_for_a_bucket_that_others_have_used_and_none_is_refused() {
    let rig = with_left(3).await;
    assert!(!rig.project.is_throttled() && rig.project.budgets()[0].remaining < 100.0);
    let throttled = eventually("calls wait", async || rig.project.is_throttled());
    let (results, ()) = tokio::join!(join_all((0..6).map(|_| rig.project.server_named("a"))), throttled);
    assert!(results.iter().all(Result::is_ok) && !rig.project.is_throttled());
    assert_eq!(rig.cloud.ledger().refused(), 0);
}

#[tokio::test]
async fn an_answer_that_was_overtaken_brings_no_calls_back() {
    let rig = with_left(3000).await;
    let slow = rig.cloud.on(Operation::ListServers).once().hold_after_effect();
    let overtake = async {
        slow.arrived().await;
        futures::future::try_join_all((0..100).map(|_| rig.project.groups())).await.unwrap();
        // The simulator writes its headers last, so this makes them those of the call's arrival.
        rig.cloud.drain_to(2999);
        slow.release();
    };
    tokio::join!(rig.project.server_named("a"), overtake).0.unwrap();
    assert!(rig.project.budgets()[0].remaining < 2950.0);
}

#[tokio::test]
async fn refused_calls_wait_and_resume_one_by_one() {
    let rig = with_left(3000).await;
    let refusals = rig.cloud.on_any().times(3).fail("rate_limit_exceeded");
    rig.cloud.drain_to(3);
    let (results, calls) = rig.cost(join_all((0..3).map(|_| rig.project.server_named("a")))).await;
    assert!(results.iter().all(Result::is_ok));
    assert_eq!((refusals.hits(), calls), (3, 6));
}

#[tokio::test]
async fn an_urgent_call_passes_waiting_listings() {
    let rig = with_left(0).await;
    let id = rig.plant(1)[0];
    tokio::select! {
        biased;
        _ = join_all((0..30).map(|_| rig.project.networks())) => panic!("the listings went first"),
        result = rig.terminate(id) => assert!(result.is_ok()),
    }
    assert!(rig.count(Operation::ListNetworks) < 10);
}

#[tokio::test]
async fn leave_that_ends_during_the_wait_sends_nothing() {
    let rig = with_left(3000).await;
    let id = rig.plant(1)[0];
    rig.create(&new_server("warm")).await.unwrap();
    rig.cloud.configure(|config| config.rate_limit.per_second = 0.001);
    rig.cloud.drain_to(1);
    rig.project.groups().await.unwrap();

    let (before, (authority, revoke), always) = (rig.cloud.ledger(), revocable(), allowed());
    let (server, group) = (new_server("a"), Change::CreateGroup { name: "a".into(), labels: labels([]) });
    let results = tokio::join!(
        biased;
        rig.project.terminate(clearance(&id.to_string(), SignedDuration::from_millis(200)), &always),
        rig.project.shut_down(cleared(id), &authority),
        rig.project.create_server(&server, &authority),
        rig.project.apply(&group, &authority),
        async { revoke() },
    );
    assert_eq!([fault(results.0), fault(results.1), fault(results.2), fault(results.3)], [Some(Fault::Lapsed); 4]);
    assert_eq!(rig.cloud.ledger().since(&before).total(), 0);
}
