//! Terminations: batched, never sent without leave, and never reported as less than they may have been.

use futures::FutureExt;
use futures::future::join_all;
use herdsman_plan::fault::Fault;
use herdsman_sim::ec2::Action::TerminateInstances;
use herdsman_sim::ec2::Ec2;
use jiff::SignedDuration;

use crate::rig::*;

/// Terminates all at once, and returns the position and fault of each failure.
async fn failures(client: &Client, ids: &[String]) -> Vec<(usize, Fault)> {
    let results = join_all(ids.iter().map(|id| client.terminate(id))).await;
    results.into_iter().enumerate().filter_map(|(position, result)| Some((position, result.err()?.fault))).collect()
}

fn live(ec2: &Ec2) -> Vec<String> {
    ec2.live_instances().into_iter().map(|instance| instance.id).collect()
}

/// A protected VM, and one in another zone that the same failing call terminates.
fn plant_for_partial_failure(ec2: &Ec2) -> Vec<String> {
    let ids = plant(ec2, 2);
    ec2.edit(&ids[0], |instance| instance.termination_protected = true);
    ec2.edit(&ids[1], |instance| instance.zone = "eu-west-1b".into());
    ids
}

#[tokio::test]
async fn a_hundred_terminations_are_one_call() {
    let (ec2, client) = start().await;
    let ids = plant(&ec2, 101);
    assert_eq!(failures(&client, &ids[1..]).await, []);
    assert_eq!((ec2.ledger().total(), &live(&ec2)[..]), (1, &ids[..1]));
}

#[tokio::test]
async fn an_unknown_or_protected_vm_fails_alone() {
    let (ec2, client) = start().await;
    let ids = plant(&ec2, 100);
    ec2.hide(&ids[10]);
    ec2.edit(&ids[20], |instance| instance.termination_protected = true);
    assert_eq!(failures(&client, &ids).await, [(10, Fault::VmUnknown), (20, Fault::Refused)]);
    assert_eq!((ec2.ledger().total(), live(&ec2)), (3, vec![ids[10].clone(), ids[20].clone()]));
}

#[tokio::test]
async fn a_culprit_that_the_error_does_not_name_is_found_by_halving() {
    let (ec2, client) = start().await;
    let ids = plant(&ec2, 64);
    let denied = ids[41].clone();
    ec2.on(TerminateInstances).matching(move |call| call.instance_ids.contains(&denied)).deny();
    assert_eq!(failures(&client, &ids).await, [(41, Fault::Permission)]);
    assert_eq!((ec2.ledger().total(), &live(&ec2)[..]), (13, &ids[41..42]));
}

#[tokio::test]
async fn not_found_is_not_success() {
    let (ec2, client) = start().await;
    let ids = plant(&ec2, 1);
    ec2.hide(&ids[0]);
    assert_eq!(failures(&client, &ids).await, [(0, Fault::VmUnknown)]);
    assert_eq!(live(&ec2), ids);
}

#[tokio::test]
async fn a_lapsed_clearance_is_left_out_of_its_batch() {
    let (ec2, client) = start().await;
    let (ids, authority) = (plant(&ec2, 2), allowed());
    let stale = client.account.terminate(clearance(&ids[0], SignedDuration::ZERO), &authority);
    let (stale, fresh) = tokio::join!(stale, client.terminate(&ids[1]));
    assert_eq!((stale.unwrap_err().fault, fresh.unwrap().is_gone()), (Fault::Lapsed, true));
    assert_eq!(ec2.ledger().terminated(), ids[1..]);
}

#[tokio::test]
async fn authority_withdrawn_during_throttling_sends_nothing_more() {
    let (ec2, client) = start().await;
    let (ids, (authority, withdraw)) = (plant(&ec2, 1), revocable());
    let withdrawing = move |_: &_| {
        withdraw();
        true
    };
    ec2.on(TerminateInstances).matching(withdrawing).once().fail("RequestLimitExceeded");
    assert_eq!(client.terminate_if(&ids[0], &authority).await.unwrap_err().fault, Fault::Lapsed);
    assert_eq!((ec2.ledger().total(), live(&ec2)), (1, ids));
}

#[tokio::test]
async fn a_termination_that_its_caller_dropped_is_not_sent() {
    let (ec2, client) = start().await;
    let ids = plant(&ec2, 2);
    let mut kept = Box::pin(client.terminate(&ids[0]));
    assert!(kept.as_mut().now_or_never().is_none());
    assert!(client.terminate(&ids[1]).now_or_never().is_none());
    kept.await.unwrap();
    assert_eq!(ec2.ledger().terminated(), ids[..1]);
}

#[tokio::test]
async fn a_lost_answer_is_asked_for_again() {
    let (ec2, client) = start().await;
    let ids = plant(&ec2, 2);
    ec2.on(TerminateInstances).once().disconnect_after_effect();
    assert_eq!(failures(&client, &ids).await, []);
    assert_eq!(ec2.ledger().total(), 2);
}

#[tokio::test]
async fn a_refusal_after_a_lost_answer_leaves_the_outcome_open() {
    let (ec2, client) = start().await;
    let ids = plant(&ec2, 1);
    ec2.on(TerminateInstances).once().disconnect_after_effect();
    ec2.on(TerminateInstances).deny();
    assert_eq!(failures(&client, &ids).await, [(0, Fault::Unavailable)]);
    assert_eq!(ec2.ledger().terminated(), ids);
}

#[tokio::test]
async fn a_refusal_after_a_partly_failed_batch_leaves_the_outcome_open() {
    let (ec2, client) = start().await;
    let ids = plant_for_partial_failure(&ec2);
    ec2.on(TerminateInstances).skip(1).fail("AuthFailure");
    assert_eq!(failures(&client, &ids).await, [(0, Fault::Refused), (1, Fault::Unavailable)]);
    assert_eq!(ec2.ledger().terminated(), ids[1..]);
}

#[tokio::test]
async fn a_lapse_after_a_partly_failed_batch_leaves_the_outcome_open() {
    let (ec2, client) = start().await;
    let (ids, (authority, withdraw)) = (plant_for_partial_failure(&ec2), revocable());
    let first = ec2.on(TerminateInstances).once().hold();
    let (_, ended, ()) = tokio::join!(client.terminate(&ids[0]), client.terminate_if(&ids[1], &authority), async {
        first.arrived().await;
        withdraw();
        first.release();
    });
    assert_eq!((ended.unwrap_err().fault, &ec2.ledger().terminated()[..]), (Fault::Unavailable, &ids[1..]));
}
