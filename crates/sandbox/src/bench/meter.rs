//! Reads what the controllers have cost so far.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use herdsman_sim::calls::{self, ApiCall};
use herdsman_sim::ledger;
use herdsman_sim::prelude::*;
use herdsman_sim::usage::Usage;

use super::sample::{Metric, Sample};
use super::trial::Arena;

pub const MIB: f64 = (1 << 20) as f64;
/// Trailing work is over once there has been no request for this long.
const QUIET: Duration = Duration::from_secs(2);
const LONGEST_TRAIL: Duration = Duration::from_secs(30);

/// Totals since the world's start, or for processor time since each process's.
pub struct Reading<A: Arena> {
    pub cpu: Duration,
    pub cloud: calls::Ledger<A::Call>,
    server_cpu: Duration,
    peak_bytes: u64,
    requests: ledger::Ledger,
}

impl<A: Arena> Reading<A> {
    /// Parses the whole audit log, so it must not be called while the clock runs.
    pub fn take(arena: &A, controllers: &[Controller]) -> Result<Self> {
        let usages = controllers.iter().map(Controller::usage).collect::<Result<Vec<_>>>()?;
        let (world, cloud) = (arena.site(), arena.ledger());
        let mut requests = world.control.audited_requests(User::Controller)?;
        requests.0.retain(|request| request.resource != "leases" || request.namespace != world.namespace());
        let servers = world.control.processes().iter().map(|server| Ok(Usage::of(server.id())?.cpu));
        Ok(Self {
            server_cpu: servers.sum::<Result<_>>()?,
            cpu: usages.iter().map(|usage| usage.cpu).sum(),
            peak_bytes: usages.iter().map(|usage| usage.peak_resident_bytes).sum(),
            cloud,
            requests,
        })
    }

    /// A reading that includes trailing work, such as events and the pool's status.
    pub async fn once_quiet(arena: &A, controllers: &[Controller]) -> Result<Self> {
        let (started, mut last) = (Instant::now(), Self::take(arena, controllers)?);
        loop {
            tokio::time::sleep(QUIET).await;
            let next = Self::take(arena, controllers)?;
            let is_quiet = next.requests.len() == last.requests.len() && next.cloud.total() == last.cloud.total();
            if is_quiet || started.elapsed() > LONGEST_TRAIL {
                return Ok(next);
            }
            last = next;
        }
    }

    /// What was spent between an earlier reading and this one.
    pub fn since(&self, earlier: &Self) -> Sample {
        let (requests, cloud) = (self.requests.since(&earlier.requests), self.cloud.clone().since(&earlier.cloud));
        let is_event = |request: &Request| request.is_write() && request.resource == "events";
        let (refusals, refused) = A::refusals(&cloud);
        let figures = BTreeMap::from([
            (Metric::CpuSeconds, self.cpu.saturating_sub(earlier.cpu).as_secs_f64()),
            (Metric::ServerCpuSeconds, self.server_cpu.saturating_sub(earlier.server_cpu).as_secs_f64()),
            (Metric::PeakMib, self.peak_bytes as f64 / MIB),
            (Metric::Writes, requests.count(Request::is_work) as f64),
            (Metric::Reads, requests.count(|request| !request.is_write()) as f64),
            (Metric::Events, requests.count(is_event) as f64),
            (A::CALLS, cloud.total() as f64),
            (refusals, refused as f64),
        ]);
        let mut counts = BTreeMap::new();
        for name in requests.iter().map(name_of).chain(cloud.calls().map(|call| format!("{:?}", call.action()))) {
            *counts.entry(name).or_default() += 1;
        }
        Sample { figures, requests: counts, failure: None }
    }
}

/// Lowers a process's peak memory to its present size, so that an earlier act's peak is not reported again.
pub fn forget_peak(controller: &Controller) -> Result<()> {
    std::fs::write(format!("/proc/{}/clear_refs", controller.id()), "5").context("resetting the peak of memory")
}

fn name_of(request: &Request) -> String {
    let name = format!("{:?} {}/{}", request.verb, request.resource, request.subresource);
    name.trim_end_matches('/').to_lowercase()
}
