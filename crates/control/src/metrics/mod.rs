//! The metrics that the controllers of both APIs have in common.

pub mod gauges;

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use herdsman_cloud::{BudgetLevel, CallReport};
use herdsman_plan::Event;
use herdsman_plan::fence::{Act, Clearance};
use herdsman_plan::orphan::Kept;
use herdsman_plan::reason::Cause;
use parking_lot::Mutex;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use strum::IntoEnumIterator;

use self::gauges::{Gauges, Label, one};
use crate::engine::{Mailbox, Mode};
use crate::recorder::{Recorder, Subject};

const SNAPSHOT_WAIT: Duration = Duration::from_secs(3);

pub type Labels<const N: usize> = [(&'static str, &'static str); N];
pub type Counters<const N: usize> = Family<Labels<N>, Counter>;

/// What every controller counts.
pub struct Common {
    mode: Mutex<Mode>,
    calls: Counters<3>,
    acts: Counters<1>,
    refusals: Counters<1>,
    pub joins: Histogram,
}

/// Buckets for what takes seconds to hours.
pub fn long_times() -> Histogram {
    Histogram::new(exponential_buckets(1.0, 2.0, 15))
}

impl Default for Common {
    fn default() -> Self {
        let (mode, calls, acts, refusals) = Default::default();
        Self { mode, calls, acts, refusals, joins: long_times() }
    }
}

impl Common {
    pub fn register(&self, registry: &mut Registry) {
        registry.register("herdsman_cloud_calls", "Requests to the cloud, by outcome", self.calls.clone());
        registry.register(
            "herdsman_machine_join_seconds",
            "The time from a machine's creation to being ready",
            self.joins.clone(),
        );
        registry.register("herdsman_fence_acts", "Destructive acts that passed the fence", self.acts.clone());
        registry.register(
            "herdsman_fence_refusals",
            "Machines and orphans that a safety rule held back",
            self.refusals.clone(),
        );
    }

    pub fn set_mode(&self, mode: Mode) {
        *self.mode.lock() = mode;
    }

    pub fn mode(&self) -> Mode {
        *self.mode.lock()
    }

    pub fn cloud_call(&self, call: &CallReport) {
        let outcome = call.fault.map_or("Ok", Into::into);
        self.calls.get_or_create(&[("provider", call.provider), ("action", call.action), ("outcome", outcome)]).inc();
    }

    /// Leaves the evidence for an act that has passed the fence: a log line, an event and a count.
    pub fn record_act<A: Act>(&self, recorder: &Recorder, subject: &Subject, clearance: &Clearance<A>) {
        self.acts.get_or_create(&[("act", A::EVENT)]).inc();
        recorder.record(subject, Event::normal(A::EVENT, clearance.evidence()));
    }

    pub fn refused(&self, cause: Cause) {
        self.refusals.get_or_create(&[("reason", cause.name())]).inc();
    }
}

/// Has an engine copy what a scrape needs of its caches, unless it is too busy.
pub async fn snapshot<E: 'static, T: Send + 'static>(mailbox: &Mailbox<E>, copy: fn(&E) -> T) -> Option<T> {
    tokio::time::timeout(SNAPSHOT_WAIT, mailbox.ask(move |engine| copy(engine))).await.ok().flatten()
}

/// The counters and the state at one scrape, in the OpenMetrics text format.
pub fn page(counters: &Registry, scrape: impl Collector) -> String {
    let (mut page, mut registry) = (String::new(), Registry::default());
    registry.register_collector(Box::new(scrape));
    // Writing to a string cannot fail.
    let _ = text::encode_registry(&mut page, counters).and_then(|()| text::encode(&mut page, &registry));
    page
}

impl Gauges<'_> {
    pub fn put_process(&mut self, is_leader: bool, is_frozen: bool) -> fmt::Result {
        self.put("herdsman_leader", "1 while this process holds its leases.", one(is_leader))?;
        self.put("herdsman_frozen", "1 while an API server does not answer.", one(is_frozen))?;
        let open = std::fs::read_dir("/proc/self/fd").map(|files| ([], files.count() as f64));
        self.put("process_open_fds", "Open file descriptors.", open)?;
        let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
        self.put("process_max_fds", "The limit on file descriptors.", limit.map(|limit| ([], limit as f64)))
    }

    pub fn put_budgets(&mut self, levels: &[BudgetLevel]) -> fmt::Result {
        fn labels(level: &BudgetLevel) -> [Label<'_>; 3] {
            [
                ("provider", level.provider.into()),
                ("region", level.region.as_str().into()),
                ("action", level.action.into()),
            ]
        }
        let remaining = levels.iter().map(|level| (labels(level), level.remaining));
        self.put(
            "herdsman_cloud_budget_remaining",
            "How many calls the cloud's bucket is thought to hold.",
            remaining,
        )?;
        let waiting = levels.iter().map(|level| (labels(level), level.waiting as f64));
        self.put("herdsman_cloud_budget_waiting", "How many calls wait for the bucket.", waiting)
    }

    /// Counts machines, each given as its pool, its phase and what it waits for.
    pub fn put_machines<'a>(&mut self, machines: impl IntoIterator<Item = [&'a str; 3]>) -> fmt::Result {
        let mut counts = BTreeMap::<_, f64>::new();
        machines.into_iter().for_each(|machine| *counts.entry(machine).or_default() += 1.0);
        let rows = counts.into_iter().map(|([pool, phase, reason], count)| {
            ([("pool", pool.into()), ("phase", phase.into()), ("reason", reason.into())], count)
        });
        self.put("herdsman_machines", "Machines by pool, phase and what they wait for.", rows)
    }

    pub fn put_strays(&mut self, strays: &[Kept]) -> fmt::Result {
        let count = |kept| strays.iter().filter(|&&it| it == kept).count() as f64;
        let rows = Kept::iter().map(|kept| ([("reason", <&str>::from(kept).into())], count(kept)));
        self.put(
            "herdsman_stray_vms",
            "VMs of the cluster that no Machine stands for, by why they are left running.",
            rows,
        )
    }
}
