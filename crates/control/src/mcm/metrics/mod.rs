//! What the controller says about itself on `/readyz` and `/metrics`.
//!
//! Series about objects are made from the caches at each scrape, so none outlives its object.

mod counters;
mod machines;
mod pools;

use std::sync::Arc;

use herdsman_api::mcm::{Machine, MachineDeployment, MachineSet};
use herdsman_cloud::BudgetLevel;
use herdsman_plan::orphan::Kept;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::DescriptorEncoder;

pub use self::counters::Telemetry;
use self::counters::{PoolLabels, PoolTimes, QUEUES};
use super::Role;
use super::engine::{Engine, Queue, Shared};
use crate::engine::Mode;
use crate::metrics::gauges::Gauges;
use crate::metrics::{page, snapshot};
use crate::serve::Report;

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
        gauges.put_process(self.is_leader, self.is_frozen)?;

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

impl Report for Shared {
    fn readiness(&self) -> Result<(), &'static str> {
        self.telemetry.common.mode().readiness(&self.gate)
    }

    async fn metrics(&self) -> String {
        let (mut caches, mode) = (None, self.telemetry.common.mode());
        if mode != Mode::Starting {
            caches = snapshot(&self.mailbox, Engine::caches).await;
            self.telemetry.scraped(caches.is_some());
        }
        let scrape = Scrape {
            only: self.options.only,
            namespace: self.options.namespace.clone(),
            is_leader: self.gate.leadership.holds(),
            is_frozen: mode.is_frozen(&self.gate),
            budgets: self.clouds.budgets(),
            pool_times: caches.as_ref().map_or_default(|caches| self.telemetry.times_of_pools_in(&caches.machines)),
            caches,
        };
        page(&self.telemetry.registry, scrape)
    }
}
