//! What the controller says about itself on `/readyz` and `/metrics`.

use std::sync::Arc;

use herdsman_api::caph::keys::label;
use herdsman_api::caph::{HCloudMachine, HetznerBareMetalMachine, HetznerCluster, NewStatus};
use herdsman_api::{ConditionStatus, Meta};
use herdsman_cloud::BudgetLevel;
use herdsman_plan::caph::conditions::WAITING;
use herdsman_plan::orphan::Kept;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::DescriptorEncoder;
use prometheus_client::registry::Registry;

use super::engine::{Engine, Shared};
use crate::engine::Mode;
use crate::metrics::gauges::{Gauges, condition};
use crate::metrics::{page, snapshot};
use crate::serve::Report;
use crate::store::scoped;

/// The state at one scrape.
#[derive(Debug)]
struct Scrape {
    is_leader: bool,
    is_frozen: bool,
    budgets: Vec<BudgetLevel>,
    /// A standby has no caches, and says nothing about objects.
    caches: Option<Caches>,
}

#[derive(Debug)]
struct Caches {
    sites: Vec<Arc<HetznerCluster>>,
    servers: Vec<Arc<HCloudMachine>>,
    metals: Vec<Arc<HetznerBareMetalMachine>>,
    strays: Vec<Kept>,
}

impl Engine {
    fn caches(&self) -> Caches {
        Caches {
            sites: self.world.sites.snapshot(),
            servers: self.world.servers.snapshot(),
            metals: self.world.metals.snapshot(),
            strays: self.sites.values().flat_map(|site| site.strays.kept.values().copied()).collect(),
        }
    }
}

/// A machine's cluster, its phase in the words of the other API, and what it waits for.
fn describe<'a>(meta: &Meta, is_up: bool, status: &'a NewStatus) -> (String, &'static str, &'a str) {
    let cluster = scoped(&meta.namespace, meta.label(label::CLUSTER_NAME).unwrap_or_default());
    let phase = if meta.is_deleting() {
        "Terminating"
    } else if is_up {
        "Running"
    } else {
        "Pending"
    };
    (cluster, phase, status.condition(WAITING).map_or("", |waiting| &waiting.reason))
}

impl Collector for Scrape {
    fn encode(&self, encoder: DescriptorEncoder) -> std::fmt::Result {
        let mut gauges = Gauges(encoder);
        gauges.put_process(self.is_leader, self.is_frozen)?;
        gauges.put_budgets(&self.budgets)?;
        let Some(caches) = &self.caches else { return Ok(()) };
        let servers = caches.servers.iter().map(|it| describe(&it.metadata, it.status.ready, &it.status.v1beta2));
        let metals =
            caches.metals.iter().map(|it| describe(&it.metadata, !it.spec.provider_id.is_empty(), &it.status.v1beta2));
        let machines: Vec<_> = servers.chain(metals).collect();
        gauges.put_machines(machines.iter().map(|(cluster, phase, reason)| [cluster.as_str(), phase, reason]))?;
        gauges.put_strays(&caches.strays)?;
        let conditions = caches.sites.iter().flat_map(|site| {
            let known = site
                .status
                .v1beta2
                .conditions
                .iter()
                .filter(|it| it.kind != WAITING && it.status != ConditionStatus::Unknown);
            known.map(|it| condition(&site.metadata, &it.kind, it.status))
        });
        gauges.put(
            "herdsman_cluster_condition",
            "1 for each condition of a HetznerCluster that is True, 0 for one that is False.",
            conditions,
        )
    }
}

impl Report for Shared {
    fn readiness(&self) -> Result<(), &'static str> {
        self.counts.mode().readiness(&self.gate)
    }

    async fn metrics(&self) -> String {
        let mode = self.counts.mode();
        let caches = if mode == Mode::Starting { None } else { snapshot(&self.mailbox, Engine::caches).await };
        let (is_leader, is_frozen) = (self.gate.leadership.holds(), mode.is_frozen(&self.gate));
        let mut counters = Registry::default();
        self.counts.register(&mut counters);
        page(&counters, Scrape { is_leader, is_frozen, budgets: self.clouds.budgets(), caches })
    }
}
