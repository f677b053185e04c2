//! The budget against a model of the cloud's bucket, on a paused clock: all times here are simulated.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use futures::FutureExt;
use futures::future::join_all;
use tokio::time::sleep;

use super::*;

/// What EC2 publishes for launches.
const PUBLISHED: Limit = Limit { burst: 5.0, per_second: 2.0, concurrency: 64 };
/// The way to the cloud, and the way back.
const LATENCY: Duration = Duration::from_millis(50);

struct Bucket {
    burst: f64,
    per_second: f64,
    level: Cell<(f64, Instant)>,
}

impl Bucket {
    fn full(burst: f64, per_second: f64) -> Self {
        Self { burst, per_second, level: Cell::new((burst, Instant::now())) }
    }

    fn take(&self) -> bool {
        let (tokens, since) = self.level.get();
        let tokens = self.burst.min(tokens + since.elapsed().as_secs_f64() * self.per_second);
        let accepted = tokens >= 1.0;
        self.level.set((tokens - f64::from(accepted), Instant::now()));
        accepted
    }
}

#[derive(Debug)]
struct Run {
    seconds: f64,
    refusals: usize,
}

/// Asks for all calls at once, and repeats each until the bucket accepts it.
async fn run(budget: &Arc<Budget>, bucket: &Bucket, calls: usize) -> Run {
    let call = || async {
        let mut refusals = 0;
        loop {
            let turn = budget.turn(Priority::Urgent).await;
            sleep(LATENCY).await;
            let accepted = bucket.take();
            sleep(LATENCY).await;
            turn.finish((!accepted).then_some(Fault::Throttled));
            if accepted {
                return refusals;
            }
            refusals += 1;
        }
    };
    let started = Instant::now();
    let refusals = join_all((0..calls).map(|_| call())).await.into_iter().sum();
    Run { seconds: started.elapsed().as_secs_f64(), refusals }
}

#[tokio::test(start_paused = true)]
async fn a_cloud_without_a_limit_is_not_held_to_the_published_one() {
    let run = run(&Budget::new(PUBLISHED), &Bucket::full(1e9, 1e9), 1000).await;
    assert!(run.seconds < 3.0 && run.refusals == 0, "{run:?}");
}

#[tokio::test(start_paused = true)]
async fn the_published_bucket_is_used_up_with_few_refusals() {
    let run = run(&Budget::new(PUBLISHED), &Bucket::full(5.0, 2.0), 100).await;
    assert!((47.5..47.5 * 1.03).contains(&run.seconds) && run.refusals <= 12, "{run:?}");
}

#[tokio::test(start_paused = true)]
async fn a_raised_limit_is_found() {
    let run = run(&Budget::new(PUBLISHED), &Bucket::full(50.0, 20.0), 1000).await;
    assert!(run.seconds < 47.5 * 1.1 && run.refusals <= 70, "{run:?}");
}

#[tokio::test(start_paused = true)]
async fn a_bucket_that_another_client_half_empties_is_not_hammered() {
    let (budget, bucket) = (Budget::new(PUBLISHED), Bucket::full(5.0, 2.0));
    // It never does without: what it cannot have at once, it takes as soon as it is there.
    let rival = async {
        let mut each_second = tokio::time::interval(Duration::from_secs(1));
        loop {
            each_second.tick().await;
            while !bucket.take() {
                sleep(Duration::from_millis(10)).await;
            }
        }
    };
    let run = tokio::select! { biased; run = run(&budget, &bucket, 100) => run, never = rival => never };
    assert!(run.seconds < 95.0 * 1.1 && run.refusals <= 20, "{run:?}");
}

#[tokio::test(start_paused = true)]
async fn a_cloud_that_refuses_everything_is_asked_seldom_and_the_pace_recovers() {
    let budget = Budget::new(PUBLISHED);
    let (until, mut calls) = (Instant::now() + Duration::from_secs(60), 0);
    while let Ok(turn) = timeout_at(until, budget.turn(Priority::Urgent)).await {
        turn.finish(Some(Fault::Throttled));
        calls += 1;
        assert!(calls <= 45);
    }
    let run = run(&budget, &Bucket::full(5.0, 2.0), 100).await;
    assert!(run.seconds < 47.5 * 1.25, "{run:?}");
}

#[tokio::test(start_paused = true)]
async fn urgent_calls_overtake_all_routine_ones_but_the_first() {
    let (budget, served) = (Budget::new(PUBLISHED), RefCell::new(Vec::new()));
    budget.turn(Priority::Urgent).await.finish(Some(Fault::Throttled));
    let call = async |name: &'static str| {
        let priority = if name.starts_with("urgent") { Priority::Urgent } else { Priority::Routine };
        budget.turn(priority).await.finish(None);
        served.borrow_mut().push(name);
    };
    join_all(["routine 1", "routine 2", "routine 3", "urgent 1", "urgent 2"].map(call)).await;
    assert_eq!(served.take(), ["routine 1", "urgent 1", "urgent 2", "routine 2", "routine 3"]);
}

#[tokio::test(start_paused = true)]
async fn only_an_unused_turn_is_given_back() {
    let budget = Budget::new(PUBLISHED);
    drop(budget.turn(Priority::Urgent).await);
    assert_eq!(budget.remaining(), 5.0);
    budget.turn(Priority::Urgent).await.spend();
    assert_eq!(budget.remaining(), 4.0);
}

#[tokio::test(start_paused = true)]
async fn a_caller_that_gives_up_leaves_the_line() {
    let budget = Budget::new(Limit { concurrency: 1, ..PUBLISHED });
    let held = budget.turn(Priority::Urgent).await;
    let mut waiting = Box::pin(budget.turn(Priority::Routine));
    assert!(waiting.as_mut().now_or_never().is_none());
    assert_eq!(budget.waiting(), 1);
    drop((waiting, held));
    assert_eq!(budget.waiting(), 0);
    assert!(budget.turn(Priority::Routine).now_or_never().is_some());
}
