//! The first pool of a cluster that is full of pods is drained, while the last grows by one.

use std::time::Instant;

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use herdsman_sim::kubelets::HOLD_POD_LABEL;
use herdsman_sim::prelude::*;
use herdsman_sim::wait::within;

use super::observer::Observer;
use super::{FIRST_CLASS, Pool, WRITERS, pool_name};
use crate::bench::sample::Metric;
use crate::bench::trial::End;

/// Each Node runs one pod of each, and each has a budget.
const APPS: usize = 30;

fn app(number: usize) -> String {
    format!("app-{number}")
}

/// An app's pod on a machine's Node.
pub(super) fn pod_on(machine: &Value, number: usize) -> Value {
    let pod = manifests::pod(&format!("{}-{}", app(number), machine.name()), machine.text("/metadata/labels/node"));
    pod.with(json!({"metadata": {"labels": {"app": app(number)}}}))
}

impl Pool<'_> {
    pub(super) async fn post_pods(&self, pods: impl Iterator<Item = Value>) -> Result<()> {
        let post = async |pod| self.world.target.cluster().post(Kind::POD, "", &pod).await.map(drop);
        stream::iter(pods).map(Ok).try_for_each_concurrent(WRITERS, post).await
    }

    /// The budget of the first app allows no eviction yet.
    pub(super) async fn place_pods(&self) -> Result<()> {
        ensure!(self.pools > 1, "a drain beside a launch needs two machines");
        let cluster = self.world.target.cluster();
        let machines = self.world.control.cluster().list(Kind::MACHINE).await?;
        let place = |machine: &Value, number| {
            // Starting the pods that stay would only double the time that this takes.
            let hold = (machine.text("/metadata/labels/name") != pool_name(0)).then_some("true");
            pod_on(machine, number).with(json!({"metadata": {"labels": {HOLD_POD_LABEL: hold}}}))
        };
        self.post_pods(machines.iter().flat_map(|machine| (0..APPS).map(|number| place(machine, number)))).await?;
        for number in 0..APPS {
            cluster.post(Kind::PDB, "", &manifests::disruption_budget(&app(number), 1)).await?;
            self.allow(number, if number == 0 { 0 } else { self.size(0) }).await?;
        }
        Ok(())
    }

    /// Plays the disruption controller.
    async fn allow(&self, number: usize, evictions: usize) -> Result<()> {
        let status = json!({
            "observedGeneration": 1,
            "expectedPods": self.setting.machines,
            "desiredHealthy": 1,
            "currentHealthy": 1 + evictions,
            "disruptionsAllowed": evictions,
        });
        self.world.target.cluster().patch_status(Kind::PDB, &app(number), &status).await.map(drop)
    }

    /// The launch is asked for once evictions have begun, and no drain can end before it has.
    pub(super) async fn drain(&self) -> Result<End> {
        let (cluster, last) = (self.world.target.cluster(), self.pools - 1);
        let mut observer = Observer::open(self.world.control.cluster().clone()).await?;
        let started = Instant::now();
        let act = async {
            self.edit(0, json!({"replicas": 0})).await?;
            let has_evicted = async || {
                let budget = cluster.get(Kind::PDB, &app(1)).await.ok().flatten();
                budget.is_some_and(|budget| budget["status"]["disruptionsAllowed"] != self.size(0))
            };
            within(self.setting.time_limit, has_evicted).await;
            let asked = Instant::now();
            self.edit(last, json!({"replicas": self.size(last) + 1})).await?;
            observer.until_among(&format!("{}-", pool_name(last)), self.size(last) + 1, FIRST_CLASS).await?;
            let launch = asked.elapsed();
            if !self.world.ec2.ledger().terminated().is_empty() {
                return Ok(End::Wrong("a VM was terminated while a budget protected its pod".into()));
            }
            self.allow(0, self.size(0)).await?;
            observer.until(self.setting.machines + 1 - self.size(0), FIRST_CLASS).await?;
            Ok(End::Done(vec![(Metric::WallSeconds, started.elapsed()), (Metric::LaunchSeconds, launch)]))
        };
        let end = tokio::time::timeout(self.setting.time_limit, act).await;
        end.unwrap_or_else(|_| Ok(End::TimedOut(observer.progress(FIRST_CLASS))))
    }
}
