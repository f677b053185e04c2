//! Dedicated servers in the simulated Robot, with the simulator in Cluster API's part.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use herdsman_sim::capi::Metal;
use herdsman_sim::host::{HostConfig, Preinstalled, System};
use herdsman_sim::mirror::Objects;
use herdsman_sim::prelude::*;
use herdsman_sim::robot;
use herdsman_sim::site::Site;

use super::cluster::{CLUSTER, has_cluster_status};
use super::sample::Metric;
use super::scenario::Act;
use super::trial::{Arena, Contender, End, Setting};
use super::verdict::{Expected, Found};
use crate::worlds::{hetzner_config, start_metal};

const BOOT_TIME: Duration = Duration::from_secs(25);
const INSTALL_TIME: Duration = Duration::from_secs(25);
/// Robot allows this many resets an hour. Further hosts run a system that can be rebooted over SSH.
const RESETS: usize = 50;

pub struct Hosts {
    world: HetznerWorld,
    metal: Metal,
    setting: Setting,
}

fn provisioned(objects: &Objects) -> usize {
    objects.all(Kind::METAL_MACHINE).filter(|machine| machine["spec"]["providerID"].is_string()).count()
}

impl Hosts {
    /// Starts a world with idle hosts, and a cluster that has no machines.
    pub async fn start(setting: Setting) -> Result<Self> {
        let mut config = hetzner_config()?;
        config.control_plane.audit = true;
        let (world, metal) = start_metal(config, CLUSTER).await?;
        for number in 0..setting.machines {
            let system = Preinstalled {
                hostname: "old".into(),
                authorized_keys: vec![metal.key.public.clone()],
                ..Default::default()
            };
            let config = HostConfig { preinstalled: (number >= RESETS).then_some(system), ..Default::default() };
            let is_up = if config.preinstalled.is_some() { System::Installed } else { System::Stuck };
            let host = metal.add_host(&format!("host-{number}"), config).await?.host;
            host.until(is_up).await;
            host.configure(|config| (config.boot_time, config.install_time) = (BOOT_TIME, INSTALL_TIME));
        }
        Ok(Self { world, metal, setting })
    }
}

impl Arena for Hosts {
    type Call = robot::Call;
    const CALLS: Metric = Metric::RobotCalls;

    fn site(&self) -> &Site {
        &self.world
    }

    fn ledger(&self) -> robot::Ledger {
        self.metal.robot.ledger()
    }

    fn refusals(ledger: &robot::Ledger) -> (Metric, usize) {
        (Metric::RobotRefused, ledger.errors("RATE_LIMIT_EXCEEDED"))
    }

    fn controllers(&self, contender: &Contender<'_>) -> Vec<ControllerConfig> {
        let Contender::Herdsman(herdsman) = contender else { return Vec::new() };
        vec![self.metal.attach(herdsman.caph(&self.world))]
    }

    async fn is_led(&self) -> bool {
        has_cluster_status(&self.world)
    }

    async fn perform(&self, act: Act, _: &[Controller]) -> Result<End> {
        ensure!(act == Act::Up, "{act:?} is not measured on bare metal");
        let (started, mirror, wanted) = (Instant::now(), &self.world.mirror, self.setting.machines);
        for number in 0..wanted {
            self.metal.machine(CLUSTER, &format!("worker-{number}")).create(self.world.control.cluster()).await?;
        }
        let all_are_up = mirror.until(|objects| provisioned(objects) == wanted);
        Ok(match tokio::time::timeout(self.setting.time_limit, all_are_up).await {
            Ok(()) => End::after(started.elapsed()),
            Err(_) => End::TimedOut(format!("{} hosts are provisioned", mirror.read(provisioned))),
        })
    }

    fn expected(&self, _: Act) -> Expected {
        let size = self.setting.machines;
        Expected { launches: size, terminations: 0, machines: size, nodes: size, peak: None }
    }

    /// An installation counts as a launch.
    async fn found(&self, _: &robot::Ledger) -> Result<Found> {
        let (servers, cluster) = (self.metal.robot.servers(), self.world.control.cluster());
        let installations =
            |server: &robot::Server| vec![server.name.clone(); server.host.ledger().runs("installimage").len()];
        let live = servers.iter().filter(|server| server.host.system() == System::Installed);
        Ok(Found {
            launched_for: servers.iter().flat_map(installations).collect(),
            terminations: 0,
            peak: servers.len(),
            live_vms: live.map(|server| format!("hcloud://bm-{}", server.number)).collect(),
            bound_vms: cluster
                .list(Kind::METAL_MACHINE)
                .await?
                .iter()
                .map(|it| it.text("/spec/providerID").into())
                .collect(),
            nodes: cluster.list(Kind::NODE).await?.len(),
            tokens: cluster.tokens().await?.len(),
        })
    }
}
