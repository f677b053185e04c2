//! A MachineDeployment on the simulated EC2.

use std::time::{Duration, Instant};

use anyhow::Result;
use futures::future::{join_all, try_join_all};
use herdsman_sim::ec2::{self, Limits};
use herdsman_sim::prelude::*;
use herdsman_sim::site::Site;
use herdsman_sim::wait::within;

use super::observer::Observer;
use super::sample::Metric;
use super::scenario::Act;
use super::trial::{Arena, Contender, End, Setting};
use super::verdict::{Expected, Found};
use crate::sandbox::{vm_of, world_config};

const POOL: &str = "pool";
const FIRST_CLASS: &str = "first";
const SECOND_CLASS: &str = "second";
const SURGE_PERCENT: usize = 10;
/// As long as a real node controller waits, so that it does not write to Nodes that are being deleted.
const NODE_GRACE: Duration = Duration::from_secs(40);

pub const ORIGINALS: [&str; 2] = ["machine-controller-manager", "machine-controller"];
const TUNING: [&str; 3] = ["--kube-api-qps=5000", "--kube-api-burst=10000", "--concurrent-syncs=50"];

pub struct Pool {
    world: World,
    /// The original has no `/readyz`.
    tells_readiness: bool,
    setting: Setting,
}

impl Pool {
    /// Starts a world with an empty pool.
    pub async fn start(contender: &Contender<'_>, setting: Setting, is_throttled: bool) -> Result<Self> {
        let mut config = world_config()?;
        config.control_plane.audit = true;
        config.kubelets.unknown_after = NODE_GRACE;
        if is_throttled {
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
        Ok(Self { world, tells_readiness: matches!(contender, Contender::Herdsman(_)), setting })
    }

    /// Times a change to the pool's spec, until it has `count` Running machines of a class and no others.
    async fn change(&self, spec: Value, count: usize, class: &str) -> Result<End> {
        let cluster = self.world.control.cluster();
        let mut observer = Observer::open(cluster.clone()).await?;
        let started = Instant::now();
        cluster.patch(Kind::MACHINE_DEPLOYMENT, POOL, &json!({"spec": spec})).await?;
        match tokio::time::timeout(self.setting.time_limit, observer.until(count, class)).await {
            Ok(observed) => observed.map(|()| End::after(started.elapsed())),
            Err(_) => Ok(End::TimedOut(observer.progress(class))),
        }
    }

    /// Times the way from the new process's start until it leads and is ready.
    async fn restart(&self, controllers: &[Controller]) -> Result<End> {
        join_all(controllers.iter().map(Controller::terminate)).await;
        let cluster = self.world.control.cluster();
        let (left, started) = (cluster.list(Kind::LEASE).await?, Instant::now());
        controllers.iter().try_for_each(Controller::restart)?;
        // A standby is ready too, so readiness alone would flatter a slow hand-over.
        let leads = async || {
            let leases = cluster.list(Kind::LEASE).await;
            leases.is_ok_and(|leases| leases.iter().all(|lease| !left.contains(lease)))
        };
        if within(self.setting.time_limit, leads).await.is_none() {
            return Ok(End::TimedOut("the new process has not taken the leases".into()));
        }
        if !self.tells_readiness {
            return Ok(End::Done(Vec::new()));
        }
        try_join_all(controllers.iter().map(Controller::ready)).await?;
        Ok(End::after(started.elapsed()))
    }
}

impl Arena for Pool {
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
        count(Kind::LEASE).await == 2 && count(Kind::MACHINE_SET).await == 1
    }

    async fn perform(&self, act: Act, controllers: &[Controller]) -> Result<End> {
        let machines = self.setting.machines;
        match act {
            Act::Up => self.change(json!({"replicas": machines}), machines, FIRST_CLASS).await,
            Act::Down => self.change(json!({"replicas": 0}), 0, FIRST_CLASS).await,
            Act::Roll => {
                let spec = json!({"template": {"spec": {"class": {"name": SECOND_CLASS}}}});
                self.change(spec, machines, SECOND_CLASS).await
            }
            Act::Restart => self.restart(controllers).await,
            Act::Idle => Ok(self.setting.idle().await),
        }
    }

    fn expected(&self, act: Act) -> Expected {
        let size = self.setting.machines;
        let (launches, terminations, machines, peak) = match act {
            Act::Up => (size, 0, size, Some(size)),
            Act::Idle | Act::Restart => (0, 0, size, None),
            Act::Roll => (size, size, size, Some(size + (size * SURGE_PERCENT).div_ceil(100))),
            Act::Down => (0, size, 0, None),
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
