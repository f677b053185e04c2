//! One contender in one world.

use std::fmt::Debug;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use herdsman_sim::calls::{ApiCall, Ledger};
use herdsman_sim::prelude::*;
use herdsman_sim::site::Site;
use herdsman_sim::wait::{PATIENCE, within};

use super::meter::{Reading, forget_peak};
use super::sample::{Failure, Metric, Sample};
use super::scenario::Act;
use super::verdict::{Expected, Found, flaws};
use crate::program::Herdsman;
use crate::sandbox::ensure_alive;

const HOUR: Duration = Duration::from_secs(3600);
/// That of a settled EC2 account. A shorter time says nothing about the calls of an hour.
const LISTING_PERIOD: Duration = Duration::from_mins(5);

/// What is measured.
pub enum Contender<'a> {
    Herdsman(&'a Herdsman),
    /// The Go programs in a folder.
    Original(&'a Path),
}

impl Contender<'_> {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Herdsman(_) => "Herdsman",
            Self::Original(_) => "the original",
        }
    }
}

/// The dimensions of a trial.
#[derive(Clone, Copy)]
pub struct Setting {
    pub machines: usize,
    pub idle_time: Duration,
    pub time_limit: Duration,
}

impl Setting {
    pub async fn idle(&self) -> End {
        tokio::time::sleep(self.idle_time).await;
        End::after(self.idle_time)
    }
}

/// How an act ended.
pub enum End {
    /// With the times that mean anything for it.
    Done(Vec<(Metric, Duration)>),
    /// With figures that are not all in seconds.
    Measured(Vec<(Metric, f64)>),
    TimedOut(String),
    /// With a flaw that the ledger cannot show.
    Wrong(String),
}

impl End {
    pub fn after(wall: Duration) -> Self {
        Self::Done(vec![(Metric::WallSeconds, wall)])
    }
}

/// A world, and what the acts mean in it.
pub trait Arena {
    /// A call to its cloud.
    type Call: ApiCall<Action: Debug>;
    /// What those calls are reported as.
    const CALLS: Metric;

    fn site(&self) -> &Site;

    fn ledger(&self) -> Ledger<Self::Call>;

    /// How many calls the rate limit refused.
    fn refusals(ledger: &Ledger<Self::Call>) -> (Metric, usize);

    /// The processes that make up a contender.
    fn controllers(&self, contender: &Contender<'_>) -> Vec<ControllerConfig>;

    /// Whether the contender has taken up what the world starts with.
    async fn is_led(&self) -> bool;

    /// Does what must precede an act but is no part of it. Returns whether there was anything to do.
    async fn prepare(&self, _: Act) -> bool {
        false
    }

    /// Like [`Arena::prepare`], for what concerns the processes.
    async fn arrange(&self, _: Act, _: &[Controller]) -> Result<bool> {
        Ok(false)
    }

    async fn perform(&self, act: Act, controllers: &[Controller]) -> Result<End>;

    fn expected(&self, act: Act) -> Expected;

    /// The result of an act that made these calls.
    async fn found(&self, ledger: &Ledger<Self::Call>) -> Result<Found>;
}

pub struct Trial<A> {
    arena: A,
    controllers: Vec<Controller>,
    setting: Setting,
}

impl<A: Arena> Trial<A> {
    /// Starts the contender, and waits until it leads and has settled.
    pub async fn start(arena: A, contender: &Contender<'_>, setting: Setting) -> Result<Self> {
        let controllers = arena.controllers(contender).into_iter().map(|config| arena.site().start_controller(config));
        let controllers = controllers.collect::<Result<_>>()?;
        let trial = Self { arena, controllers, setting };
        let has_started = async || trial.ensure_alive().is_err() || trial.arena.is_led().await;
        within(PATIENCE, has_started).await.context("the controller did not take up its objects")?;
        trial.ensure_alive()?;
        Reading::once_quiet(&trial.arena, &trial.controllers).await?;
        Ok(trial)
    }

    fn ensure_alive(&self) -> Result<()> {
        self.controllers.iter().try_for_each(ensure_alive)
    }

    /// Carries an act out, and checks its result.
    pub async fn measure(&self, act: Act) -> Result<Sample> {
        let Self { arena, controllers, setting } = self;
        self.ensure_alive()?;
        if arena.prepare(act).await | arena.arrange(act, controllers).await? {
            Reading::once_quiet(arena, controllers).await?;
        }
        controllers.iter().try_for_each(forget_peak)?;
        let mut before = Reading::take(arena, controllers)?;
        if act == Act::Restart {
            before.cpu = Duration::ZERO;
        }
        let end = arena.perform(act, controllers).await?;
        self.ensure_alive()?;
        let after = match (&end, act) {
            (End::TimedOut(_), _) | (_, Act::Idle) => Reading::take(arena, controllers)?,
            _ => Reading::once_quiet(arena, controllers).await?,
        };
        let (figures, failure) = match end {
            End::TimedOut(progress) => {
                (vec![(Metric::WallSeconds, setting.time_limit.as_secs_f64())], Some(Failure::TimedOut(progress)))
            }
            End::Wrong(flaw) => (Vec::new(), Some(Failure::Wrong(flaw))),
            End::Done(times) => (times.into_iter().map(|(metric, time)| (metric, time.as_secs_f64())).collect(), None),
            End::Measured(figures) => (figures, None),
        };
        let mut sample = Sample { failure, ..after.since(&before) };
        if sample.failure.is_none() {
            let flaws = flaws(&arena.expected(act), &arena.found(&arena.ledger().since(&before.cloud)).await?);
            sample.failure = (!flaws.is_empty()).then(|| Failure::Wrong(flaws.join("; ")));
        }
        sample.figures.extend(figures);
        if act == Act::Commands {
            // The costs would be a mixture of the controller's and the commands'.
            sample.figures.retain(|&metric, _| metric < Metric::CpuSeconds);
        }
        if act == Act::Idle && setting.idle_time >= LISTING_PERIOD {
            let hourly = sample.figures[&A::CALLS] * HOUR.div_duration_f64(setting.idle_time);
            sample.figures.insert(Metric::CallsAnHour, hourly);
        }
        Ok(sample)
    }
}
