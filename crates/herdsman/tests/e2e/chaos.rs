//! Random scaling, deletions, crashes and faults, judged by the cloud's ledger.
//!
//! `HERDSMAN_SEEDS=100..400` runs other seeds, and `HERDSMAN_SEEDS_AT_ONCE` says how many run side by side. A seed
//! fixes the steps, which a failure prints, but not the timing of the processes.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::ops::Range;
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use anyhow::Context;
use futures::{FutureExt, StreamExt};
use herdsman_sim::ec2::{self, Action, Instance};
use herdsman_sim::proxy::Proxy;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::rig::*;

const POOLS: [&str; 2] = ["plain", "set-up"];
const STEPS: usize = 30;

#[derive(Clone, Copy, Debug)]
enum Server {
    Control,
    Target,
}

#[derive(Clone, Copy, Debug)]
enum CloudFault {
    Error(&'static str),
    ErrorAfterEffect,
    Disconnect,
    DisconnectAfterEffect,
    /// The call takes effect, and is answered after the next [`Step::Heal`].
    Stall,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Scale(&'static str, i32),
    /// The Machine at this place, counting round.
    DeleteMachine(usize),
    Crash,
    Outage(Server, Fault),
    DelayWatches(Server, Duration),
    /// The next write takes effect, and its answer is lost at the next [`Step::Heal`].
    LoseAnswer(Server),
    LagReads(Duration),
    Cloud(Action, CloudFault, usize),
    Heal,
}

impl Step {
    fn random(rng: &mut StdRng) -> Self {
        use {Action::*, CloudFault::*};
        let server = pick(rng, &[Server::Control, Server::Target]);
        let lag = Duration::from_millis(rng.random_range(0..800));
        match rng.random_range(0..24) {
            0..5 => Self::Scale(pick(rng, &POOLS), rng.random_range(0..5)),
            5..8 => Self::DeleteMachine(rng.random_range(0..100)),
            8..11 => Self::Crash,
            11..13 => {
                Self::Outage(server, pick(rng, &[Fault::Refuse, Fault::Hang, Fault::Status(500), Fault::Status(503)]))
            }
            13 => Self::DelayWatches(server, lag),
            14 => Self::LoseAnswer(server),
            15 => Self::LagReads(lag),
            16..19 => {
                let actions = [
                    RunInstances,
                    RunInstances,
                    TerminateInstances,
                    DescribeInstances,
                    ModifyNetworkInterfaceAttribute,
                ];
                let errors = [Error("InternalError"), Error("RequestLimitExceeded"), Error("UnauthorizedOperation")];
                let faults = [pick(rng, &errors), ErrorAfterEffect, Disconnect, DisconnectAfterEffect, Stall];
                Self::Cloud(pick(rng, &actions), pick(rng, &faults), rng.random_range(1..3))
            }
            _ => Self::Heal,
        }
    }
}

fn pick<T: Copy>(rng: &mut StdRng, choices: &[T]) -> T {
    *choices.choose(rng).unwrap()
}

struct Run<'a> {
    world: &'a World,
    controller: Controller,
    replicas: BTreeMap<&'static str, i32>,
    /// The most Machines that the steps so far have called for.
    wanted: usize,
    cloud_faults: Vec<ec2::Fault>,
    holds: Vec<herdsman_sim::proxy::Hold>,
}

impl Run<'_> {
    fn proxy(&self, server: Server) -> &Proxy {
        match server {
            Server::Control => &self.world.control_proxy,
            Server::Target => &self.world.target_proxy,
        }
    }

    async fn take(&mut self, step: Step) {
        let world = self.world;
        match step {
            Step::Scale(pool, replicas) => {
                self.wanted += (replicas - self.replicas.insert(pool, replicas).unwrap_or(0)).max(0) as usize;
                world.apply(&manifests::machine_deployment(pool, pool, replicas)).await;
            }
            Step::DeleteMachine(place) => {
                if let Some(machine) = world.machines().await.iter().cycle().nth(place) {
                    self.wanted += 1;
                    world.delete(Kind::MACHINE, machine.name()).await;
                }
            }
            Step::Crash => {
                assert_eq!(self.controller.exit_status(), None, "the controller has ended by itself");
                self.controller.restart().unwrap();
            }
            Step::Outage(server, fault) => self.proxy(server).fail(fault),
            Step::DelayWatches(server, lag) => self.proxy(server).delay_watches(lag, |_| true),
            Step::LoseAnswer(server) => self.holds.push(self.proxy(server).hold(Stage::After, Request::is_work)),
            Step::LagReads(lag) => world.ec2.configure(|config| config.read_lag = lag),
            Step::Cloud(action, fault, times) => {
                let calls = world.ec2.on(action).times(times);
                self.cloud_faults.push(match fault {
                    CloudFault::Error(code) => calls.fail(code),
                    CloudFault::ErrorAfterEffect => calls.fail_after_effect("InternalError"),
                    CloudFault::Disconnect => calls.disconnect(),
                    CloudFault::DisconnectAfterEffect => calls.disconnect_after_effect(),
                    CloudFault::Stall => calls.hold_after_effect(),
                });
            }
            Step::Heal => {
                // A fault that has met no request yet lies in wait.
                self.holds.retain(|hold| hold.request().is_none());
                self.cloud_faults.iter().filter(|fault| fault.hits() > 0).for_each(ec2::Fault::release);
                for proxy in [&world.control_proxy, &world.target_proxy] {
                    proxy.heal();
                    proxy.release_watches();
                }
            }
        }
    }

    async fn calm_down(&mut self) {
        self.holds.clear();
        self.cloud_faults.iter().for_each(ec2::Fault::release);
        self.take(Step::Heal).await;
    }

    /// Whether each pool has its machines, each machine its VM and Node, and nothing else is left.
    async fn has_converged(&self, strangers: &BTreeSet<String>) -> bool {
        let world = self.world;
        let machines = world.machines().await;
        let runs = |it: &Value| it.text(PHASE) == "Running" && it["metadata"]["deletionTimestamp"].is_null();
        let is_full = |pool: &Value| {
            let wanted = self.replicas[pool.name()];
            machines.iter().filter(|it| it.text("/metadata/labels/name") == pool.name()).count() == wanted as usize
                && pool["status"]["readyReplicas"].as_i64().unwrap_or(0) == i64::from(wanted)
        };
        let ids = |objects: &[Value]| objects.iter().map(|it| vm_of(it).to_owned()).collect::<BTreeSet<_>>();
        let live = || world.ec2.live_instances().into_iter().map(|vm| vm.id).collect::<BTreeSet<_>>();
        machines.iter().all(runs)
            && world.list(Kind::MACHINE_DEPLOYMENT).await.iter().all(is_full)
            && &live() - strangers == ids(&machines)
            && ids(&world.nodes().await) == ids(&machines)
            && world.tokens().await.is_empty()
    }

    fn check_ledger(&self, strangers: &BTreeSet<String>) {
        let (ec2, mut names) = (&self.world.ec2, BTreeSet::new());
        let ledger = ec2.ledger();
        for vm in ledger.launched().iter().filter_map(|id| ec2.instance(id)) {
            assert!(names.insert(vm.tags["Name"].clone()), "a second VM was launched for {}", vm.tags["Name"]);
        }
        assert!(names.len() <= self.wanted, "{} VMs were launched for {} machines", names.len(), self.wanted);
        for call in ledger.calls().filter(|call| !call.action.to_string().starts_with("Describe")) {
            assert!(!call.instance_ids.iter().any(|id| strangers.contains(id)), "{} on a stranger's VM", call.action);
        }
        assert_eq!(self.controller.exit_status(), None, "the controller has ended by itself");
    }
}

/// VMs with the cluster's tags: one of the original controller's, and one of another Herdsman's.
fn plant_strangers(world: &World) -> BTreeSet<String> {
    let cluster = [(manifests::CLUSTER_TAG, "1"), (manifests::ROLE_TAG, "1"), ("Name", "plain-bcdfg-hjklm")];
    let claimed = [("herdsman/owner", "another-lease"), ("herdsman/claim", "1577836800_another-machine")];
    world.kubelets.never_join(|vm| vm.user_data.is_empty());
    [&[][..], &claimed].map(|tags| world.ec2.plant(Instance::tagged(cluster.iter().chain(tags).copied()))).into()
}

/// Looks at each VM's Machine the moment the VM begins to shut down.
async fn watch_terminations(world: &World) -> Infallible {
    let mut changes = world.ec2.subscribe();
    loop {
        let vm = changes.recv().await.unwrap();
        if !vm.state.is_live()
            && let Some(machine) = world.find(Kind::MACHINE, &vm.tags["Name"]).await
        {
            let is_deleted = machine.is_deleted();
            assert!(is_deleted, "{} was terminated while {} wanted it", vm.id, machine.name());
        }
    }
}

/// Each step with the pause that follows it.
fn script(seed: u64) -> Vec<(Step, Duration)> {
    let mut rng = StdRng::seed_from_u64(seed);
    let mut steps = Vec::from(POOLS.map(|pool| Step::Scale(pool, 2)));
    steps.extend((0..STEPS).map(|_| Step::random(&mut rng)));
    steps.into_iter().map(|step| (step, Duration::from_millis(rng.random_range(0..300)))).collect()
}

async fn play(seed: u64) -> Result<()> {
    // An eager sweep shows wrong terminations, and one that never collects cannot cover up a leak.
    let grace = if seed.is_multiple_of(2) { "--orphan-grace=0s" } else { "--orphan-grace=1h" };
    let (world, controller) = start(&[grace, "--machine-safety-orphan-vms-period=1s"]).await?;
    let strangers = plant_strangers(&world);
    for pool in POOLS {
        world.apply(&manifests::secret(pool)).await;
        world
            .apply(&world.class(pool).with(json!({"providerSpec": {"srcAndDstChecksEnabled": pool == "plain"}})))
            .await;
    }
    let (replicas, cloud_faults, holds) = Default::default();
    let mut run = Run { world: &world, controller, replicas, wanted: 0, cloud_faults, holds };
    let steps = async {
        for (step, pause) in script(seed) {
            run.take(step).await;
            tokio::time::sleep(pause).await;
        }
        run.calm_down().await;
        run.check_ledger(&strangers);
        world.eventually("the pools have converged", async || run.has_converged(&strangers).await).await;
        run.check_ledger(&strangers);
    };
    tokio::select! {
        () = steps => {}
        never = watch_terminations(&world) => match never {},
    }
    let ledger = world.ec2.ledger();
    println!("seed {seed}: {} launched, {} terminated", ledger.launched().len(), ledger.terminated().len());
    Ok(())
}

fn seeds() -> Result<Range<u64>> {
    let Ok(text) = std::env::var("HERDSMAN_SEEDS") else { return Ok(0..4) };
    let range = text.split_once("..").and_then(|(from, to)| Some(from.parse().ok()?..to.parse().ok()?));
    range.filter(|range| !range.is_empty()).context("HERDSMAN_SEEDS must be a range such as 100..400")
}

#[tokio::test]
async fn random_faults_cause_no_wrong_termination_duplicate_or_leak() -> Result<()> {
    let at_once =
        std::env::var("HERDSMAN_SEEDS_AT_ONCE").map_or(Ok(2), |text| text.parse().map(std::num::NonZero::get));
    let failure = async |seed| {
        let outcome = AssertUnwindSafe(async { play(seed).await.unwrap() }).catch_unwind().await;
        outcome.is_err().then_some(seed).inspect(|_| println!("seed {seed} failed: {:?}", script(seed)))
    };
    let runs =
        futures::stream::iter(seeds()?).map(failure).buffer_unordered(at_once.context("HERDSMAN_SEEDS_AT_ONCE")?);
    let failed: Vec<_> = runs.filter_map(std::future::ready).collect().await;
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    Ok(())
}
