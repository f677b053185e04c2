//! Throttling, injected faults and what the ledger makes of them.

use herdsman_sim::ec2::{Action::*, Bucket, Ec2Config, Limits, Outcome, REGION};

use crate::client::{start, until};

#[tokio::test]
async fn buckets_refuse_the_excess_and_refill() {
    let limits =
        Limits::none().with(Bucket::Requests(RunInstances), 2, 0.0).with(Bucket::Resources(RunInstances), 4, 0.0);
    let (ec2, client) = start(Ec2Config { limits, ..Default::default() }).await;
    assert_eq!(client.launch(&[("MaxCount", "5")]).await.code(), "RequestLimitExceeded");
    for status in [200, 200, 503] {
        assert_eq!(client.launch(&[]).await.status, status);
    }
    assert_eq!((ec2.ledger().refused(), ec2.ledger().launched().len()), (2, 2));

    ec2.configure(|config| config.limits = Limits::documented());
    while client.launch(&[]).await.status != 200 {
        assert!(ec2.ledger().refused() < 2000, "the bucket never refilled");
        tokio::time::sleep(std::time::Duration::from_millis(10)).await;
    }
}

#[tokio::test]
async fn another_client_can_drain_one_bucket() {
    let unfiltered = Bucket::Unfiltered(DescribeInstances);
    let limits = Limits::documented().with(unfiltered, 50, 0.0);
    let (ec2, client) = start(Ec2Config { limits, ..Default::default() }).await;
    ec2.drain(REGION, unfiltered);
    assert_eq!(client.describe(&[]).await.code(), "RequestLimitExceeded");
    assert_eq!(client.describe(&[("MaxResults", "5")]).await.code(), "ok");
}

#[tokio::test]
async fn a_fault_strikes_only_the_chosen_calls() {
    let (ec2, client) = start(Ec2Config::default()).await;
    let sold_out = "InsufficientInstanceCapacity";
    let fault = ec2.on(RunInstances).with_param("InstanceType", "p5").skip(1).times(2).fail(sold_out);
    for (kind, code) in [("p5", "ok"), ("p5", sold_out), ("m5", "ok"), ("p5", sold_out), ("p5", "ok")] {
        assert_eq!(client.launch(&[("InstanceType", kind)]).await.code(), code);
    }
    assert_eq!((fault.hits(), ec2.instances().len()), (2, 3));

    let before = ec2.ledger();
    let denial = ec2.on(DescribeInstances).deny();
    assert_eq!(client.describe(&[]).await.status, 403);
    denial.release();
    assert_eq!(client.describe(&[]).await.status, 200);
    assert_eq!(ec2.ledger().since(&before).counts(), [(DescribeInstances, 2)].into());
}

#[tokio::test]
async fn the_ledger_shows_effects_that_the_caller_never_heard_of() {
    let (ec2, client) = start(Ec2Config::default()).await;
    ec2.on_any().once().disconnect();
    ec2.on_any().once().disconnect_after_effect();
    ec2.on_any().once().fail_after_effect("InternalError");
    for status in [0, 0, 500] {
        assert_eq!(client.launch(&[]).await.status, status);
    }
    let history: Vec<_> = ec2.ledger().calls().map(|call| (call.outcome.clone(), call.changed.len())).collect();
    assert_eq!(history, [(Outcome::Dropped, 0), (Outcome::Dropped, 1), (Outcome::Error("InternalError".into()), 1)]);
    assert_eq!(ec2.instances().len(), 2);
}

#[tokio::test]
async fn a_held_call_outlives_its_caller() {
    let (ec2, client) = start(Ec2Config::default()).await;
    let hold = ec2.on(RunInstances).hold();
    let caller = client.clone();
    let caller = tokio::spawn(async move { caller.launch(&[]).await });
    assert_eq!(hold.arrived().await.outcome, Outcome::InFlight);
    caller.abort();
    assert!(caller.await.is_err());
    assert!(client.describe(&[]).await.ids().is_empty());
    hold.release();
    until(|| ec2.instances().len() == 1).await;
}

#[tokio::test]
async fn a_held_reply_has_had_its_effect_and_a_discarded_call_has_none() {
    let (ec2, client) = start(Ec2Config::default()).await;
    let hold = ec2.on(RunInstances).hold_after_effect();
    let (reply, seen) = tokio::join!(client.launch(&[]), async {
        let call = hold.arrived().await;
        assert_eq!(client.describe(&[]).await.ids(), call.changed);
        hold.release();
        call.changed
    });
    assert_eq!(reply.ids(), seen);

    let hold = ec2.on(TerminateInstances).hold();
    let ids = reply.ids();
    let (reply, ()) = tokio::join!(client.terminate(&ids), async {
        hold.arrived().await;
        hold.discard();
    });
    assert_eq!((reply.status, ec2.live_instances().len()), (0, 1));
}

#[tokio::test]
async fn dropping_the_last_handle_stops_the_server() {
    let (ec2, client) = start(Ec2Config::default()).await;
    let last = ec2.clone();
    drop(ec2);
    let hold = last.on_any().hold();
    let (reply, ()) = tokio::join!(client.describe(&[]), async move {
        hold.arrived().await;
        drop(last);
    });
    assert_eq!(reply.status, 0);
}
