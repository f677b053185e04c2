//! What the controller says about itself on `/readyz` and `/metrics`.
//!
//! Series about objects are made from the caches at each scrape, so none outlives its object.

mod counters;
mod gauges;
mod machines;
mod pools;

use std::sync::Arc;
use std::time::Duration;

use herdsman_api::mcm::{Machine, MachineDeployment, MachineSet};
use herdsman_cloud::BudgetLevel;
use herdsman_plan::orphan::Kept;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, text};
use prometheus_client::registry::Registry;

pub use self::counters::Telemetry;
use self::counters::{PoolLabels, PoolTimes, QUEUES};
use self::gauges::{Gauges, one};
use super::Role;
use super::engine::{Engine, Mode, Queue, Shared};
use crate::gate::Needs;
use crate::serve::Report;

const SNAPSHOT_WAIT: Duration = Duration::from_secs(3);

/// The state at one scrape.
#[derive(Debug, Default)]
struct Scrape {
    only: Option<Role>,
    namespace: String,
    is_leader: bool,
    is_frozen: bool,
    budgets: Vec<BudgetLevel>,
    pool_times: Vec<(PoolLabels, PoolTimes)>,
    /// A standby has no caches, and says nothing about objects.
    caches: Option<Caches>,
}

#[derive(Debug, Default)]
struct Caches {
    deployments: Vec<Arc<MachineDeployment>>,
    sets: Vec<Arc<MachineSet>>,
    machines: Vec<Arc<Machine>>,
    strays: Vec<Kept>,
    ready: Vec<Queue>,
}

impl Engine {
    fn caches(&self) -> Caches {
        // Classes with other credentials can list the same VMs.
        let strays: std::collections::HashMap<_, _> =
            self.listings.by_access.values().flat_map(|listing| &listing.kept).collect();
        Caches {
            deployments: self.world.deployments.snapshot(),
            sets: self.world.sets.snapshot(),
            machines: self.world.machines.snapshot(),
            strays: strays.into_values().copied().collect(),
            ready: self.agenda.schedule.ready().map(|key| key.queue).collect(),
        }
    }
}

impl Collector for Scrape {
    fn encode(&self, encoder: DescriptorEncoder) -> std::fmt::Result {
        let mut gauges = Gauges(encoder);
        let plays = |role| self.only.is_none_or(|only| only == role);
        gauges.put("herdsman_leader", "1 while this process holds its leases.", one(self.is_leader))?;
        gauges.put("herdsman_frozen", "1 while an API server does not answer.", one(self.is_frozen))?;
        let open = std::fs::read_dir("/proc/self/fd").map(|files| ([], files.count() as f64));
        gauges.put("process_open_fds", "Open file descriptors.", open)?;
        let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
        gauges.put("process_max_fds", "The limit on file descriptors.", limit.map(|limit| ([], limit as f64)))?;

        let ready = self.caches.as_ref().map_or(&[][..], |caches| &caches.ready);
        let queues = || QUEUES.iter().filter(|(queue, _)| plays(queue.role()));
        let depths = queues()
            .map(|&(queue, name)| ([("name", name.into())], ready.iter().filter(|&&it| it == queue).count() as f64));
        gauges.put("mcm_workqueue_depth", "Objects that wait to be planned.", depths)?;
        // Plans are made on the thread that serves this scrape, so none is ever under way.
        for name in ["mcm_workqueue_unfinished_work_seconds", "mcm_workqueue_longest_running_processor_seconds"] {
            gauges.put(
                name,
                "The age of plans that are being made.",
                queues().map(|&(_, name)| ([("name", name.into())], 0.0)),
            )?;
        }
        if let Some(caches) = self.caches.as_ref().filter(|_| plays(Role::Deployments)) {
            pools::encode(&mut gauges, caches)?;
        }
        if plays(Role::Machines) {
            machines::encode(&mut gauges, self)?;
        }
        Ok(())
    }
}

impl Shared {
    fn is_frozen(&self) -> bool {
        self.telemetry.mode() == Mode::Frozen || self.gate.probes(Needs::Both).any(|probe| probe.is_long_down())
    }
}

impl Report for Shared {
    fn readiness(&self) -> Result<(), &'static str> {
        match self.telemetry.mode() {
            _ if self.is_frozen() => Err("frozen: an API server does not answer, or its objects cannot be listed"),
            Mode::Starting if self.gate.leadership.is_standby() => Ok(()),
            Mode::Starting => Err("waiting for the lease and for full caches"),
            Mode::Working | Mode::Holding | Mode::Frozen => Ok(()),
        }
    }

    async fn metrics(&self) -> String {
        let mut caches = None;
        if self.telemetry.mode() != Mode::Starting {
            caches =
                tokio::time::timeout(SNAPSHOT_WAIT, self.mailbox.ask(|engine| engine.caches())).await.ok().flatten();
            self.telemetry.scraped(caches.is_some());
        }
        let scrape = Scrape {
            only: self.options.only,
            namespace: self.options.namespace.clone(),
            is_leader: self.gate.leadership.holds(),
            is_frozen: self.is_frozen(),
            budgets: self.clouds.budgets(),
            pool_times: caches
                .as_ref()
                .map(|caches| self.telemetry.times_of_pools_in(&caches.machines))
                .unwrap_or_default(),
            caches,
        };
        let (mut page, mut registry) = (String::new(), Registry::default());
        registry.register_collector(Box::new(scrape));
        // Writing to a string cannot fail.
        let _ = text::encode_registry(&mut page, &self.telemetry.registry)
            .and_then(|()| text::encode(&mut page, &registry));
        page
    }
}
