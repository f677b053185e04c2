//! MachineDeployments on the simulated EC2.

mod churn;
mod commands;
mod drain;
pub mod floor;
mod leaders;
mod observer;

use std::cell::RefCell;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use futures::{StreamExt, TryStreamExt, stream};
use herdsman_sim::ec2;
use herdsman_sim::prelude::*;
use herdsman_sim::site::Site;

use self::observer::Observer;
use super::sample::Metric;
use super::scenario::{Act, Layout};
use super::trial::{Arena, Contender, End, Setting};
use super::verdict::{Expected, Found};
use crate::program::Herdsman;
use crate::sandbox::vm_of;
use crate::worlds::world_config;

const FIRST_CLASS: &str = "first";
const SECOND_CLASS: &str = "second";
const SURGE_PERCENT: usize = 10;
/// How many requests the benchmark itself has in flight: enough to keep the API server busy.
const WRITERS: usize = 24;

pub const ORIGINALS: [&str; 2] = ["machine-controller-manager", "machine-controller"];
const TUNING: [&str; 3] = ["--kube-api-qps=5000", "--kube-api-burst=10000", "--concurrent-syncs=50"];

pub struct Pool<'a> {
    world: World,
    /// Absent while the original is measured, which has no `/readyz` and no commands.
    herdsman: Option<&'a Herdsman>,
    /// The process that is about to hand over.
    predecessor: RefCell<Option<Controller>>,
    pools: usize,
    setting: Setting,
}

fn pool_name(number: usize) -> String {
    format!("pool-{number}")
}

impl<'a> Pool<'a> {
    /// Starts a world with empty pools.
    pub async fn start(contender: &Contender<'a>, setting: Setting, layout: Layout) -> Result<Self> {
        let mut config = world_config()?;
        config.control_plane.audit = true;
        // Looking for the Nodes of ended VMs would load the API server while the clock runs.
        (config.kubelets.unknown_after, config.kubelets.heartbeat) = (Duration::MAX, layout.heartbeat);
        (config.ec2.limits, config.ec2.latency) = (layout.account.limits(), layout.account.latency());
        let (world, pools) = (World::start(config).await?, layout.pools.min(setting.machines));
        let strategy = json!({"spec": {"strategy": {"rollingUpdate": {"maxSurge": format!("{SURGE_PERCENT}%")}}}});
        let pool = |number| manifests::machine_deployment(&pool_name(number), FIRST_CLASS, 0).with(strategy.clone());
        let classes =
            [FIRST_CLASS, SECOND_CLASS].map(|name| manifests::machine_class(name, world.namespace(), "cloud"));
        for manifest in [manifests::secret("cloud")].into_iter().chain(classes).chain((0..pools).map(pool)) {
            world.control.cluster().apply(&manifest).await?;
        }
        let herdsman = match *contender {
            Contender::Herdsman(herdsman) => Some(herdsman),
            Contender::Original(_) => None,
        };
        Ok(Self { world, herdsman, predecessor: RefCell::default(), pools, setting })
    }

    /// A pool's share of the machines.
    fn size(&self, pool: usize) -> usize {
        self.setting.machines / self.pools + usize::from(pool < self.setting.machines % self.pools)
    }

    async fn edit(&self, pool: usize, spec: Value) -> Result<()> {
        let patch = json!({"spec": spec});
        self.world.control.cluster().patch(Kind::MACHINE_DEPLOYMENT, &pool_name(pool), &patch).await.map(drop)
    }

    /// Times a change to each pool's spec, until there are `count` Running machines of a class and no others.
    async fn change(&self, spec: impl Fn(usize) -> Value, count: usize, class: &str) -> Result<End> {
        let mut observer = Observer::open(self.world.control.cluster().clone()).await?;
        let started = Instant::now();
        let edit = async |pool| self.edit(pool, spec(pool)).await;
        stream::iter(0..self.pools).map(Ok).try_for_each_concurrent(WRITERS, edit).await?;
        match tokio::time::timeout(self.setting.time_limit, observer.until(count, class)).await {
            Ok(observed) => observed.map(|()| End::after(started.elapsed())),
            Err(_) => Ok(End::TimedOut(observer.progress(class))),
        }
    }

    async fn up(&self) -> Result<End> {
        self.change(|pool| json!({"replicas": self.size(pool)}), self.setting.machines, FIRST_CLASS).await
    }

    async fn down(&self) -> Result<End> {
        self.change(|_| json!({"replicas": 0}), 0, FIRST_CLASS).await
    }
}

impl Arena for Pool<'_> {
    type Call = ec2::Call;
    const CALLS: Metric = Metric::Ec2Calls;

    fn site(&self) -> &Site {
        &self.world
    }

    fn ledger(&self) -> ec2::Ledger {
        self.world.ec2.ledger()
    }

    fn refusals(ledger: &ec2::Ledger) -> (Metric, usize) {
        (Metric::Ec2Refused, ledger.refused())
    }

    fn controllers(&self, contender: &Contender<'_>) -> Vec<ControllerConfig> {
        match contender {
            Contender::Herdsman(herdsman) => vec![herdsman.direct(&self.world)],
            Contender::Original(folder) => {
                ORIGINALS.map(|name| self.world.direct_controller(folder.join(name), &[]).flags(TUNING)).into()
            }
        }
    }

    async fn is_led(&self) -> bool {
        let count = async |kind| self.world.control.cluster().list(kind).await.map_or(0, |objects| objects.len());
        count(Kind::LEASE).await == 2 && count(Kind::MACHINE_SET).await == self.pools
    }

    async fn arrange(&self, act: Act, controllers: &[Controller]) -> Result<bool> {
        match act {
            Act::Handover => self.stand_by(controllers).await.map(|()| true),
            Act::Drain => self.place_pods().await.map(|()| true),
            _ => Ok(false),
        }
    }

    async fn perform(&self, act: Act, controllers: &[Controller]) -> Result<End> {
        match (act, controllers) {
            (Act::Up, _) => self.up().await,
            (Act::Down, _) => self.down().await,
            (Act::Roll, _) => {
                let spec = |_| json!({"template": {"spec": {"class": {"name": SECOND_CLASS}}}});
                self.change(spec, self.setting.machines, SECOND_CLASS).await
            }
            (Act::Restart, _) => self.restart(controllers).await,
            (Act::Idle, _) => Ok(self.setting.idle().await),
            (Act::Drain, _) => self.drain().await,
            (Act::Handover, [standby]) => self.hand_over(standby).await,
            (Act::Commands, [controller]) => self.run_commands(controller).await,
            (Act::Churn, [controller]) => self.churn(controller).await,
            _ => bail!("{act:?} is not measured for these processes"),
        }
    }

    fn expected(&self, act: Act) -> Expected {
        let size = self.setting.machines;
        let (launches, terminations, machines, peak) = match act {
            Act::Up => (size, 0, size, Some(size)),
            Act::Roll => (size, size, size, Some(size + (size * SURGE_PERCENT).div_ceil(100))),
            Act::Down => (0, size, 0, None),
            Act::Drain => (1, self.size(0), size + 1 - self.size(0), None),
            Act::Churn => (self.churned(), self.churned(), size, Some(size)),
            _ => (0, 0, size, None),
        };
        Expected { launches, terminations, machines, nodes: machines, peak }
    }

    async fn found(&self, ledger: &ec2::Ledger) -> Result<Found> {
        let (ec2, cluster) = (&self.world.ec2, self.world.control.cluster());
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
