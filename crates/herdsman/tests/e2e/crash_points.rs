//! `kill -9` at each request of a machine's life. A rehearsal finds the requests, so new ones are covered too.

use std::collections::BTreeMap;

use herdsman_sim::ec2::{self, Action};
use herdsman_sim::proxy::{Hold, Proxy};
use herdsman_sim::wait::within;

use crate::rig::*;

/// A kind of request that the controller sends.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Control(Write),
    Target(Write),
    Cloud(Action),
}

/// A verb, a resource and a subresource.
type Write = (Verb, String, String);

/// The nth request of its kind, counted from 1.
type Point = (Step, usize);

fn write_of(request: &Request) -> Write {
    (request.verb, request.resource.clone(), request.subresource.clone())
}

/// How many requests of each kind have been sent.
fn tally(world: &World) -> BTreeMap<Step, usize> {
    let writes = |proxy: &Proxy| proxy.ledger().0.into_iter().filter(Request::is_work).map(|it| write_of(&it));
    let mut counts: BTreeMap<_, _> =
        world.ec2.ledger().counts().into_iter().map(|(a, n)| (Step::Cloud(a), n)).collect();
    for step in writes(&world.control_proxy).map(Step::Control).chain(writes(&world.target_proxy).map(Step::Target)) {
        *counts.entry(step).or_default() += 1;
    }
    counts
}

/// The requests that are sent while `half` runs.
async fn rehearse(world: &World, half: impl Future<Output = ()>) -> Vec<Point> {
    let before = tally(world);
    half.await;
    let points = |(step, total): (Step, usize)| {
        let count = total - before.get(&step).unwrap_or(&0);
        // Reads are polled, so a slow rehearsal has more of them, all alike.
        let count = if is_read(&step) { count.min(3) } else { count };
        (1..=count).map(move |nth| (step.clone(), nth))
    };
    tally(world).into_iter().flat_map(points).collect()
}

fn is_read(step: &Step) -> bool {
    matches!(step, Step::Cloud(action) if action.to_string().starts_with("Describe"))
}

/// Whether every life has this request. The number of polls, retries and coalesced statuses depends on timing.
fn is_certain((step, nth): &Point) -> bool {
    *nth == 1 && !is_read(step) && !matches!(step, Step::Control((_, _, part)) if part == "status")
}

enum Trap {
    Kubernetes(Hold),
    Cloud(ec2::Fault),
}

impl Trap {
    fn set(world: &World, (step, nth): Point, stage: Stage) -> Self {
        let hold = |proxy: &Proxy, write| Self::Kubernetes(proxy.hold_nth(stage, nth, move |it| write_of(it) == write));
        match step {
            Step::Control(write) => hold(&world.control_proxy, write),
            Step::Target(write) => hold(&world.target_proxy, write),
            Step::Cloud(action) => {
                let call = world.ec2.on(action).skip(nth - 1).once();
                Self::Cloud(if stage == Stage::Before { call.hold() } else { call.hold_after_effect() })
            }
        }
    }

    fn is_sprung(&self) -> bool {
        match self {
            Self::Kubernetes(hold) => hold.request().is_some(),
            Self::Cloud(fault) => fault.hits() > 0,
        }
    }
}

/// Like a [`Hold`], it loses the request or its answer.
impl Drop for Trap {
    fn drop(&mut self) {
        if let Self::Cloud(fault) = self {
            fault.discard();
        }
    }
}

/// Runs `half`, with a crash and a restart at `point`.
async fn crash_during(
    (world, controller): (&World, &Controller),
    point: Option<&Point>,
    stage: Stage,
    half: impl Future<Output = ()>,
) {
    let Some(point) = point else { return half.await };
    let (trap, is_over) = (Trap::set(world, point.clone(), stage), std::cell::Cell::new(false));
    let crash = async {
        let is_decided = async || trap.is_sprung() || (is_over.get() && !is_certain(point));
        assert!(within(herdsman_sim::wait::PATIENCE, is_decided).await.is_some(), "{point:?} never came");
        println!("{stage:?} {point:?}: {}", if trap.is_sprung() { "killed" } else { "not sent this time" });
        if trap.is_sprung() {
            controller.kill();
            drop(trap);
            controller.restart().unwrap();
        }
    };
    tokio::join!(crash, async {
        half.await;
        is_over.set(true);
    });
}

/// Brings up a pool of one. No read shows the VM until the Machine has recorded it.
async fn come(world: &World, name: &str) {
    let earlier = world.ec2.ledger();
    world.ec2.hide_new_instances();
    world.kubelets.hold_joins(|_| true);
    world.apply(&manifests::secret(name)).await;
    world.apply(&world.class(name).with(json!({"providerSpec": {"srcAndDstChecksEnabled": false}}))).await;
    world.apply(&manifests::machine_deployment(name, name, 1)).await;
    let bound = async || world.machines().await.into_iter().find(|machine| !vm_of(machine).is_empty());
    let machine = world.eventually("a machine has its VM", bound).await;
    world.ec2.reveal_instances();
    world.until_phase(machine.name(), "Pending").await;
    world.kubelets.release_joins();
    world.until_running(1).await;
    world.eventually("the token is gone", async || world.tokens().await.is_empty()).await;

    assert_eq!(world.ec2.ledger().since(&earlier).launched(), [vm_of(&machine)]);
    assert!(!world.ec2.instance(vm_of(&machine)).unwrap().interfaces[0].source_dest_check);
    assert_eq!(world.list(Kind::MACHINE_SET).await.len(), 1);
}

async fn go(world: &World, name: &str) {
    let (earlier, kinds) = (world.ec2.ledger(), [Kind::MACHINE_DEPLOYMENT, Kind::MACHINE_CLASS, Kind::SECRET]);
    for kind in kinds {
        world.delete(kind, name).await;
    }
    for kind in kinds {
        world.until_gone(kind, name).await;
    }
    until_nothing_is_left(world).await;
    assert!(world.list(Kind::MACHINE_SET).await.is_empty());
    let ledger = world.ec2.ledger().since(&earlier);
    assert_eq!((ledger.launched().len(), ledger.terminated().len()), (0, 1));
}

/// Each life has one crash on the way up and one on the way down.
async fn crash_at_each_request(stage: Stage) -> Result<()> {
    let (world, controller) = start(&["--cloud-consistency-window=5m"]).await?;
    let up = rehearse(&world, come(&world, "rehearsal")).await;
    let down = rehearse(&world, go(&world, "rehearsal")).await;
    for action in [Action::RunInstances, Action::ModifyNetworkInterfaceAttribute, Action::TerminateInstances] {
        assert!(up.iter().chain(&down).any(|(step, _)| *step == Step::Cloud(action)), "{action} was not rehearsed");
    }
    for life in 0..up.len().max(down.len()) {
        let name = format!("life-{life}");
        // As in the rehearsal, nothing is cached.
        controller.restart()?;
        crash_during((&world, &controller), up.get(life), stage, come(&world, &name)).await;
        crash_during((&world, &controller), down.get(life), stage, go(&world, &name)).await;
    }
    Ok(())
}

#[tokio::test]
async fn a_crash_before_any_request_takes_effect_makes_one_vm_and_leaves_nothing() -> Result<()> {
    crash_at_each_request(Stage::Before).await
}

#[tokio::test]
async fn a_crash_before_any_answer_arrives_makes_one_vm_and_leaves_nothing() -> Result<()> {
    crash_at_each_request(Stage::After).await
}
