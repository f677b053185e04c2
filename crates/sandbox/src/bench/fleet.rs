//! Many clusters under one `herdsman caph`, in one Hetzner project. Some of their API servers hang.

use std::time::Instant;

use anyhow::{Context, Result, bail};
use futures::{StreamExt, TryStreamExt, stream};
use herdsman_sim::hcloud;
use herdsman_sim::prelude::*;
use herdsman_sim::site::Site;
use herdsman_sim::wait::{PATIENCE, within};
use herdsman_sim::webhooks::Webhooks;

use super::cluster::{found, ready};
use super::commands;
use super::sample::Metric;
use super::scenario::Act;
use super::trial::{Arena, Contender, End, Setting};
use super::verdict::{Expected, Found};
use crate::program::Herdsman;
use crate::shell::Shell;
use crate::worlds::hetzner_config;

const WRITERS: usize = 8;
/// One cluster in this many is unreachable.
const UNREACHABLE: usize = 10;
const ADMISSIONS: usize = 200;

/// Each of its clusters has one machine.
pub struct Fleet<'a> {
    herdsman: &'a Herdsman,
    world: HetznerWorld,
    webhooks: Webhooks,
    setting: Setting,
}

impl<'a> Fleet<'a> {
    pub async fn start(contender: &Contender<'a>, setting: Setting) -> Result<Self> {
        let Contender::Herdsman(herdsman) = *contender else { bail!("only Herdsman is measured with many clusters") };
        let mut config = hetzner_config()?;
        config.control_plane.audit = true;
        Ok(Self { herdsman, world: HetznerWorld::start(config).await?, webhooks: Webhooks::new()?, setting })
    }

    async fn create(&self, number: usize) -> Result<()> {
        let (world, name) = (&self.world, format!("cluster-{number}"));
        ClusterManifests::new(&name).create(world.control.cluster()).await?;
        if number.is_multiple_of(UNREACHABLE) {
            world.connect_workload(&name).await.fail(Fault::Hang);
        } else {
            world.publish_kubeconfig(&name, world.target.access(), User::Controller).await;
        }
        MachineManifests::worker(&name, &format!("{name}-worker")).create(world.control.cluster()).await
    }

    async fn up(&self) -> Result<End> {
        let (started, count, mirror) = (Instant::now(), self.setting.machines, &self.world.mirror);
        stream::iter(0..count).map(Ok).try_for_each_concurrent(WRITERS, |number| self.create(number)).await?;
        let last_object = Instant::now();
        Ok(match tokio::time::timeout(self.setting.time_limit, mirror.until(|it| ready(it) == count)).await {
            Ok(()) => {
                End::Done(vec![(Metric::WallSeconds, started.elapsed()), (Metric::TailSeconds, last_object.elapsed())])
            }
            Err(_) => End::TimedOut(format!("{} HCloudMachines are ready", mirror.read(ready))),
        })
    }

    async fn run_commands(&self, controller: &Controller) -> Result<End> {
        let shell = Shell::create(&self.world, self.world.hcloud.endpoint(), self.herdsman)?;
        let kubeconfig = format!("--kubeconfig={}", self.world.control.kubeconfig(User::Admin)?.display());
        let lease = format!("--leader-elect-namespace={}", self.world.namespace());
        let commands = [
            (Metric::StatusSeconds, &["status"][..]),
            (Metric::ExplainSeconds, &["explain", "hetznercluster/cluster-0"]),
            (Metric::OrphansSeconds, &["orphans"]),
            (Metric::PreviewSeconds, &["preview", "caph", &kubeconfig, &lease]),
        ];
        commands::measure(controller, &shell, &commands).await
    }

    /// An HCloudMachine as the API server would store it.
    async fn dry_run(&self) -> Result<Value> {
        let manifest = MachineManifests::worker("cluster-0", "dry-run").infrastructure;
        self.world.control.cluster().post(Kind::HCLOUD_MACHINE, "?dryRun=All", &manifest).await
    }

    async fn median_millis(&self) -> Result<f64> {
        Ok(commands::time(ADMISSIONS, async || self.dry_run().await).await? * 1000.0)
    }

    async fn admit(&self) -> Result<End> {
        let (bare, without) = (self.dry_run().await?, self.median_millis().await?);
        self.webhooks.register(self.world.control.cluster(), &herdsman::webhook_configurations()?).await?;
        let is_defaulted = async || self.dry_run().await.is_ok_and(|admitted| admitted["spec"] != bare["spec"]);
        within(PATIENCE, is_defaulted).await.context("the webhooks are not called")?;
        Ok(End::Measured(vec![(Metric::AdmissionMillis, self.median_millis().await? - without)]))
    }
}

impl Arena for Fleet<'_> {
    type Call = hcloud::Call;
    const CALLS: Metric = Metric::HetznerCalls;

    fn site(&self) -> &Site {
        &self.world
    }

    fn ledger(&self) -> hcloud::Ledger {
        self.world.hcloud.ledger()
    }

    fn refusals(ledger: &hcloud::Ledger) -> (Metric, usize) {
        (Metric::HetznerRefused, ledger.refused())
    }

    fn controllers(&self, _: &Contender<'_>) -> Vec<ControllerConfig> {
        vec![self.herdsman.caph(&self.world).flags(self.webhooks.flags())]
    }

    async fn is_led(&self) -> bool {
        self.world.control.cluster().list(Kind::LEASE).await.is_ok_and(|leases| !leases.is_empty())
    }

    async fn perform(&self, act: Act, controllers: &[Controller]) -> Result<End> {
        match (act, controllers) {
            (Act::Up, _) => self.up().await,
            (Act::Admit, _) => self.admit().await,
            (Act::Commands, [controller]) => self.run_commands(controller).await,
            _ => bail!("{act:?} is not measured for many clusters"),
        }
    }

    fn expected(&self, act: Act) -> Expected {
        let machines = self.setting.machines;
        let launches = if act == Act::Up { machines } else { 0 };
        Expected { launches, terminations: 0, machines, nodes: 0, peak: Some(machines) }
    }

    async fn found(&self, ledger: &hcloud::Ledger) -> Result<Found> {
        found(&self.world, ledger).await
    }
}
