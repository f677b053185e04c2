//! One contender in one world.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::future::{join_all, try_join_all};
use herdsman_sim::ec2::Limits;
use herdsman_sim::prelude::*;
use herdsman_sim::wait::{PATIENCE, within};

use super::meter::{Reading, forget_peak};
use super::observer::Observer;
use super::sample::{Failure, Metric, Sample};
use super::scenario::Act;
use super::verdict::{Expected, Found, flaws};
use crate::program::Herdsman;
use crate::sandbox::{ensure_alive, vm_of, world_config};

const POOL: &str = "pool";
const FIRST_CLASS: &str = "first";
const SECOND_CLASS: &str = "second";
const SURGE_PERCENT: usize = 10;
/// As long as a real node controller waits, so that it does not write to Nodes that are being deleted.
const NODE_GRACE: Duration = Duration::from_secs(40);

const ORIGINALS: [&str; 2] = ["machine-controller-manager", "machine-controller"];
const TUNING: [&str; 3] = ["--kube-api-qps=5000", "--kube-api-burst=10000", "--concurrent-syncs=50"];

/// What is measured.
pub enum Contender<'a> {
    Herdsman(&'a Herdsman),
    /// The two Go programs.
    Original([PathBuf; 2]),
}

impl Contender<'_> {
    /// The Go programs in a folder.
    pub fn original(folder: &std::path::Path) -> Result<Self> {
        let programs = ORIGINALS.map(|name| folder.join(name));
        for program in &programs {
            ensure!(program.is_file(), "HERDSMAN_PEER_BIN: {} is missing", program.display());
        }
        Ok(Self::Original(programs))
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Herdsman(_) => "Herdsman",
            Self::Original(_) => "the original",
        }
    }

    fn configs(&self, world: &World) -> Vec<ControllerConfig> {
        match self {
            Self::Herdsman(herdsman) => vec![herdsman.direct(world)],
            Self::Original(programs) => {
                programs.iter().map(|program| world.direct_controller(program, &[]).flags(TUNING)).collect()
            }
        }
    }
}

/// The dimensions of a trial.
#[derive(Clone, Copy)]
pub struct Setting {
    pub machines: usize,
    pub is_throttled: bool,
    pub idle_time: Duration,
    pub time_limit: Duration,
}

/// How an act ended.
enum End {
    /// With the time that it took, if that means anything.
    Done(Option<Duration>),
    TimedOut(String),
}

pub struct Trial {
    world: World,
    controllers: Vec<Controller>,
    /// The original has no `/readyz`.
    tells_readiness: bool,
    setting: Setting,
}

impl Trial {
    /// Starts a world in which the contender leads and has settled on an empty pool.
    pub async fn start(contender: &Contender<'_>, setting: Setting) -> Result<Self> {
        let mut config = world_config()?;
        config.control_plane.audit = true;
        config.kubelets.unknown_after = NODE_GRACE;
        if setting.is_throttled {
            config.ec2.limits = Limits::documented();
        }
        let world = World::start(config).await?;
        let strategy = json!({"spec": {"strategy": {"rollingUpdate": {"maxSurge": format!("{SURGE_PERCENT}%")}}}});
        for manifest in [
            manifests::secret("cloud"),
            manifests::machine_class(FIRST_CLASS, world.namespace(), "cloud"),
            manifests::machine_class(SECOND_CLASS, world.namespace(), "cloud"),
            manifests::machine_deployment(POOL, FIRST_CLASS, 0).with(strategy),
        ] {
            world.control.cluster().apply(&manifest).await?;
        }
        let controllers = contender.configs(&world).into_iter().map(|config| world.start_controller(config));
        let controllers = controllers.collect::<Result<_>>()?;
        let trial = Self { world, controllers, tells_readiness: matches!(contender, Contender::Herdsman(_)), setting };
        trial.until_leading().await?;
        Reading::once_quiet(&trial.world, &trial.controllers).await?;
        Ok(trial)
    }

    async fn until_leading(&self) -> Result<()> {
        let cluster = self.world.control.cluster();
        let has_started = async || {
            let count = async |kind| cluster.list(kind).await.map_or(0, |objects| objects.len());
            self.ensure_alive().is_err() || (count(Kind::LEASE).await == 2 && count(Kind::MACHINE_SET).await == 1)
        };
        within(PATIENCE, has_started).await.context("the controller did not take up the pool")?;
        self.ensure_alive()
    }

    fn ensure_alive(&self) -> Result<()> {
        self.controllers.iter().try_for_each(ensure_alive)
    }

    /// Carries an act out, and checks its result.
    pub async fn measure(&self, act: Act) -> Result<Sample> {
        self.ensure_alive()?;
        self.controllers.iter().try_for_each(forget_peak)?;
        let mut before = Reading::take(&self.world, &self.controllers)?;
        if act == Act::Restart {
            before.cpu = Duration::ZERO;
        }
        let end = self.perform(act).await?;
        self.ensure_alive()?;
        let after = match (&end, act) {
            (End::TimedOut(_), _) | (_, Act::Idle) => Reading::take(&self.world, &self.controllers)?,
            _ => Reading::once_quiet(&self.world, &self.controllers).await?,
        };
        let (wall, failure) = match end {
            End::TimedOut(progress) => (Some(self.setting.time_limit), Some(Failure::TimedOut(progress))),
            End::Done(wall) => {
                let flaws = flaws(&self.expected(act), &self.found(&before).await?);
                (wall, (!flaws.is_empty()).then(|| Failure::Wrong(flaws.join("; "))))
            }
        };
        let mut sample = Sample { failure, ..after.since(&before) };
        sample.figures.extend(wall.map(|wall| (Metric::WallSeconds, wall.as_secs_f64())));
        Ok(sample)
    }

    async fn perform(&self, act: Act) -> Result<End> {
        let machines = self.setting.machines;
        match act {
            Act::Up => self.change(json!({"replicas": machines}), machines, FIRST_CLASS).await,
            Act::Down => self.change(json!({"replicas": 0}), 0, FIRST_CLASS).await,
            Act::Roll => {
                let spec = json!({"template": {"spec": {"class": {"name": SECOND_CLASS}}}});
                self.change(spec, machines, SECOND_CLASS).await
            }
            Act::Restart => self.restart().await,
            Act::Idle => {
                tokio::time::sleep(self.setting.idle_time).await;
                Ok(End::Done(Some(self.setting.idle_time)))
            }
        }
    }

    /// Times a change to the pool's spec, until it has `count` Running machines of a class and no others.
    async fn change(&self, spec: Value, count: usize, class: &str) -> Result<End> {
        let cluster = self.world.control.cluster();
        let mut observer = Observer::open(cluster.clone()).await?;
        let started = Instant::now();
        cluster.patch(Kind::MACHINE_DEPLOYMENT, POOL, &json!({"spec": spec})).await?;
        match tokio::time::timeout(self.setting.time_limit, observer.until(count, class)).await {
            Ok(observed) => observed.map(|()| End::Done(Some(started.elapsed()))),
            Err(_) => Ok(End::TimedOut(observer.progress(class))),
        }
    }

    /// Times the way from the new process's start until it leads and is ready.
    async fn restart(&self) -> Result<End> {
        join_all(self.controllers.iter().map(Controller::terminate)).await;
        let cluster = self.world.control.cluster();
        let (left, started) = (cluster.list(Kind::LEASE).await?, Instant::now());
        self.controllers.iter().try_for_each(Controller::restart)?;
        // A standby is ready too, so readiness alone would flatter a slow hand-over.
        let leads = async || {
            let leases = cluster.list(Kind::LEASE).await;
            leases.is_ok_and(|leases| leases.iter().all(|lease| !left.contains(lease)))
        };
        if within(self.setting.time_limit, leads).await.is_none() {
            return Ok(End::TimedOut("the new process has not taken the leases".into()));
        }
        if !self.tells_readiness {
            return Ok(End::Done(None));
        }
        try_join_all(self.controllers.iter().map(Controller::ready)).await?;
        Ok(End::Done(Some(started.elapsed())))
    }

    fn expected(&self, act: Act) -> Expected {
        let size = self.setting.machines;
        let (launches, terminations, machines, peak) = match act {
            Act::Up => (size, 0, size, Some(size)),
            Act::Idle | Act::Restart => (0, 0, size, None),
            Act::Roll => (size, size, size, Some(size + (size * SURGE_PERCENT).div_ceil(100))),
            Act::Down => (0, size, 0, None),
        };
        Expected { launches, terminations, machines, peak }
    }

    async fn found(&self, before: &Reading) -> Result<Found> {
        let (ec2, cluster) = (&self.world.ec2, self.world.control.cluster());
        let ledger = ec2.ledger().since(&before.cloud);
        let name_of = |id: &String| ec2.instance(id).and_then(|vm| vm.tag("Name").map(str::to_owned));
        Ok(Found {
            launched_for: ledger.launched().iter().map(|id| name_of(id).unwrap_or_default()).collect(),
            terminations: ledger.terminated().len(),
            peak: ledger.peak_live(),
            live_vms: ec2.live_instances().into_iter().map(|vm| vm.id).collect(),
            bound_vms: cluster.list(Kind::MACHINE).await?.iter().map(|machine| vm_of(machine).to_owned()).collect(),
            nodes: cluster.list(Kind::NODE).await?.len(),
            tokens: cluster.tokens().await?.len(),
        })
    }
}
