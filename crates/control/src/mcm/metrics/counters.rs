//! Counting and timing what happens.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use herdsman_api::keys::label;
use herdsman_api::mcm::{Machine, MachineClass, OperationType, Phase};
use herdsman_cloud::CallReport;
use herdsman_plan::machine::{CallKind, Failure};
use herdsman_plan::reason::Cause;
use herdsman_plan::record::Record;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

use crate::mcm::Role;
use crate::mcm::engine::Queue;
use crate::metrics::{Common, Counters, Labels, long_times};

/// The original's names for the queues.
pub const QUEUES: [(Queue, &str); 7] = [
    (Queue::Deployment, "machinedeployment"),
    (Queue::Set, "machineset"),
    (Queue::Machine, "machine"),
    (Queue::Class, "machineclass"),
    (Queue::Secret, "secret"),
    (Queue::Node, "node"),
    (Queue::Listings, "machinesafetyorphanvms"),
];

type Histograms<const N: usize> = Family<Labels<N>, Histogram>;

/// A pool's name, instance type and zone.
pub type PoolLabels = [String; 3];

/// A timed step in a machine's life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "lowercase")]
pub enum Step {
    Create,
    Initialize,
    Join,
    Drain,
    Delete,
}

#[derive(Clone, Debug, Default)]
pub struct PoolTimes {
    pub latest: BTreeMap<Step, f64>,
    pub failed_joins: u32,
}

/// The deployment that a machine belongs to, by Gardener's label, else its set.
pub fn pool_name(machine: &Machine) -> &str {
    machine.metadata.label(label::POOL).or_else(|| Some(&machine.metadata.controller()?.name)).unwrap_or_default()
}

/// Counts what happens.
pub struct Telemetry {
    pub(super) registry: Registry,
    pub common: Common,
    pool_times: Mutex<HashMap<PoolLabels, PoolTimes>>,
    scrape_failures: Counter,
    adds: Counters<1>,
    retries: Counters<1>,
    waits: Histograms<1>,
    plans: Histograms<1>,
    stale_machines: Counter,
    cloud: CloudCounters,
    drains: Histogram,
}

struct CloudCounters {
    successes: Counters<2>,
    failures: Counters<2>,
    latency: Histograms<2>,
    operations: Histograms<2>,
    failed_operations: Family<[(&'static str, String); 3], Counter>,
}

/// Registers metrics if they belong to a role that this process plays.
struct Registrar<'a>(Option<&'a mut Registry>);

impl Registrar<'_> {
    fn add<M: Metric + Clone>(&mut self, name: &str, help: &str, metric: M) -> M {
        self.0.iter_mut().for_each(|registry| registry.register(name, help, metric.clone()));
        metric
    }
}

impl Telemetry {
    pub fn new(only: Option<Role>) -> Self {
        fn brief<const N: usize>() -> Histograms<N> {
            Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.0001, 4.0, 11)))
        }
        let plays = |role| only.is_none_or(|only| only == role);
        let mut registry = Registry::default();

        let mut any = Registrar(Some(&mut registry));
        let binary = if plays(Role::Deployments) { "machine-controller-manager" } else { "machine-controller" };
        let scrape_failures =
            any.add("mcm_misc_scrape_failure", "Scrapes that the caches did not answer", Counters::default());
        let scrape_failures = scrape_failures.get_or_create(&[("kind", "Machine-count"), ("binary", binary)]).clone();
        let adds = any.add("mcm_workqueue_adds", "Objects queued for planning", Counters::default());
        let retries = any.add("mcm_workqueue_retries", "Plans of which a write failed", Counters::default());
        let waits = any.add("mcm_workqueue_queue_duration_seconds", "The wait for a plan", brief());
        let plans = any.add("mcm_workqueue_work_duration_seconds", "The time that a plan took", brief());
        for (_, name) in QUEUES.into_iter().filter(|(queue, _)| plays(queue.role())) {
            retries.get_or_create(&[("name", name)]).inc_by(0);
        }

        let mut pools = Registrar(plays(Role::Deployments).then_some(&mut registry));
        let stale_machines =
            pools.add("mcm_machine_stale_machines", "Machines deleted after a health failure", Counter::default());

        let mut own = Registrar(plays(Role::Machines).then_some(&mut registry));
        let cloud = CloudCounters {
            successes: own.add("mcm_cloud_api_requests", "Successful requests to the cloud", Family::default()),
            failures: own.add("mcm_cloud_api_requests_failed", "Failed requests to the cloud", Family::default()),
            latency: own.add("mcm_cloud_api_api_request_duration_seconds", "The time that a request took", brief()),
            operations: own.add(
                "mcm_cloud_api_driver_request_duration_seconds",
                "The time that an operation took",
                brief(),
            ),
            failed_operations: own.add("mcm_cloud_api_driver_requests_failed", "Failed operations", Family::default()),
        };
        let drains = own.add(
            "herdsman_machine_drain_seconds",
            "The time from a Machine's deletion to the end of its drain",
            long_times(),
        );
        let common = Common::default();
        own.0.into_iter().for_each(|registry| common.register(registry));
        let pool_times = Mutex::default();
        Self {
            registry,
            common,
            pool_times,
            scrape_failures,
            adds,
            retries,
            waits,
            plans,
            stale_machines,
            cloud,
            drains,
        }
    }

    pub(super) fn scraped(&self, answered: bool) {
        self.scrape_failures.inc_by((!answered).into());
    }

    /// The times of the pools that these machines belong to. The others' are forgotten.
    pub(super) fn times_of_pools_in(&self, machines: &[Arc<Machine>]) -> Vec<(PoolLabels, PoolTimes)> {
        let pools: HashSet<_> = machines.iter().map(|machine| pool_name(machine)).collect();
        let mut times = self.pool_times.lock();
        times.retain(|[pool, ..], _| pools.contains(pool.as_str()));
        times.clone().into_iter().collect()
    }

    pub fn queued(&self, queue: Queue) {
        self.adds.get_or_create(&name_of(queue)).inc();
    }

    pub fn retried(&self, queue: Queue) {
        self.retries.get_or_create(&name_of(queue)).inc();
    }

    pub fn planned(&self, queue: Queue, waited: SignedDuration, took: SignedDuration) {
        self.waits.get_or_create(&name_of(queue)).observe(waited.as_secs_f64().max(0.0));
        self.plans.get_or_create(&name_of(queue)).observe(took.as_secs_f64());
    }

    pub fn cloud_call(&self, call: &CallReport) {
        self.common.cloud_call(call);
        let labels = [("provider", call.provider), ("service", call.service)];
        let counter = if call.fault.is_none() { &self.cloud.successes } else { &self.cloud.failures };
        counter.get_or_create(&labels).inc();
        self.cloud.latency.get_or_create(&labels).observe(call.duration.as_secs_f64());
    }

    /// Notes an operation on a cloud, waits for the budget included.
    pub fn operation(&self, provider: &'static str, kind: CallKind, took: SignedDuration, failure: Option<&Failure>) {
        let operation = match kind {
            CallKind::Launch => "create_machine",
            CallKind::SetUp => "initialize_machine",
            CallKind::Terminate => "delete_machine",
            CallKind::List => "list_machine",
            CallKind::ReadVm | CallKind::Recheck(_) | CallKind::FindClaimed | CallKind::ReadHealth => {
                "get_machine_status"
            }
            _ => return,
        };
        let labels = [("provider", provider), ("operation", operation)];
        match failure {
            None => self.cloud.operations.get_or_create(&labels).observe(took.as_secs_f64()),
            Some(failure) if failure.is_wait() => {}
            Some(failure) => {
                let [provider, operation] = labels.map(|(key, value)| (key, value.to_owned()));
                self.cloud
                    .failed_operations
                    .get_or_create(&[provider, operation, ("error_code", (failure.code() as u8).to_string())])
                    .inc();
            }
        }
    }

    /// Notes a machine's call that has succeeded.
    pub fn call_succeeded(
        &self,
        machine: &Machine,
        class: Option<&MachineClass>,
        kind: CallKind,
        took: SignedDuration,
    ) {
        match (kind, machine.metadata.deletion_timestamp) {
            (CallKind::Launch, _) => self.time(machine, class, Step::Create, took),
            (CallKind::SetUp, _) => self.time(machine, class, Step::Initialize, took),
            (CallKind::Terminate, Some(deleted)) => self.time(machine, class, Step::Drain, since(deleted.get()) - took),
            _ => {}
        }
    }

    /// Notes a change to a machine that was known before.
    pub fn machine_changed(&self, old: &Machine, new: Option<&Machine>, class: Option<&MachineClass>) {
        let Some(new) = new else {
            return old
                .metadata
                .deletion_timestamp
                .into_iter()
                .for_each(|at| self.time(old, class, Step::Delete, since(at.get())));
        };
        let was_creating = new.status.last_operation.kind == OperationType::Create;
        match (old.phase(), new.phase()) {
            (Phase::Failed, Phase::Failed)
                if !old.metadata.is_deleting() && new.metadata.is_deleting() && !was_creating =>
            {
                self.stale_machines.inc();
            }
            (before, now) if before == now => {}
            (_, Phase::Running) if was_creating => self.time(new, class, Step::Join, since(new.metadata.created())),
            (_, Phase::Failed) if was_creating => self.edit_pool(new, class, |times| times.failed_joins += 1),
            _ => {}
        }
        if let Some(cause @ (Cause::Frozen | Cause::Superseded | Cause::RepairSuspended)) = Record::of(new).cause
            && Record::of(old).cause != Some(cause)
        {
            self.common.refused(cause);
        }
    }

    fn time(&self, machine: &Machine, class: Option<&MachineClass>, step: Step, took: SignedDuration) {
        let seconds = took.as_secs_f64().max(0.0);
        match step {
            Step::Join => self.common.joins.observe(seconds),
            Step::Drain => self.drains.observe(seconds),
            _ => {}
        }
        self.edit_pool(machine, class, |times| times.latest.extend([(step, seconds)]));
    }

    fn edit_pool(&self, machine: &Machine, class: Option<&MachineClass>, edit: impl FnOnce(&mut PoolTimes)) {
        let shape = class.and_then(|class| class.node_template.as_ref());
        let (instance_type, zone) = shape.map_or(("", ""), |shape| (&shape.instance_type, &shape.zone));
        edit(self.pool_times.lock().entry([pool_name(machine), instance_type, zone].map(str::to_owned)).or_default());
    }
}

fn name_of(queue: Queue) -> Labels<1> {
    [("name", QUEUES.iter().find(|(it, _)| *it == queue).map_or("", |(_, name)| name))]
}

fn since(time: Timestamp) -> SignedDuration {
    Timestamp::now().duration_since(time)
}
