//! Waits that say what the world looked like when they fail.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::World;
use crate::cluster::Object;
use crate::kind::Kind;
use crate::lock;
use crate::wait::{Outcome, PATIENCE, pause, within};

const PHASE: &str = "/status/currentStatus/phase";

/// Objects of one kind in a report.
const SHOWN: usize = 30;

impl World {
    /// Polls a condition until it is true or `Some`. Panics with a [`World::report`] after
    /// [`PATIENCE`].
    pub async fn eventually<O: Outcome>(&self, what: &str, condition: impl AsyncFnMut() -> O) -> O::Found {
        match within(PATIENCE, condition).await {
            Some(found) => found,
            None => panic!("timed out waiting until {what}\n{}", self.report().await),
        }
    }

    /// Polls a condition for a while, and panics with a [`World::report`] if it is ever false.
    pub async fn consistently(&self, what: &str, span: Duration, mut condition: impl AsyncFnMut() -> bool) {
        let started = Instant::now();
        loop {
            let is_last = started.elapsed() >= span;
            if !condition().await {
                panic!("it did not stay true that {what}\n{}", self.report().await);
            } else if is_last {
                return;
            }
            pause(started).await;
        }
    }

    /// Waits until there are exactly this many Machines, all Running and none being deleted, and
    /// returns them.
    pub async fn until_running(&self, count: usize) -> Vec<Value> {
        let is_settled =
            |machine: &Value| machine.text(PHASE) == "Running" && machine["metadata"]["deletionTimestamp"].is_null();
        self.eventually(&format!("exactly {count} machines run"), async || {
            let machines = self.machines().await;
            (machines.len() == count && machines.iter().all(is_settled)).then_some(machines)
        })
        .await
    }

    /// Waits until a Machine is in a phase, and returns it.
    pub async fn until_phase(&self, machine: &str, phase: &str) -> Value {
        self.eventually(&format!("{machine} is {phase}"), async || {
            let found = self.find(Kind::MACHINE, machine).await;
            found.filter(|found| found.text(PHASE) == phase)
        })
        .await
    }

    /// Waits until an object does not exist.
    pub async fn until_gone(&self, kind: Kind<'_>, name: &str) {
        let what = format!("{}/{name} is gone", kind.plural);
        self.eventually(&what, async || self.find(kind, name).await.is_none()).await;
    }

    /// The state of pools, Machines, Nodes, instances and controllers, for a person to read.
    pub async fn report(&self) -> String {
        let mut lines = Vec::new();
        for (lease, kind) in [
            (&self.control, Kind::MACHINE_DEPLOYMENT),
            (&self.control, Kind::MACHINE_SET),
            (&self.control, Kind::MACHINE),
            (&self.target, Kind::NODE),
        ] {
            match lease.cluster().list(kind).await {
                Ok(objects) => {
                    lines.push(format!("--- {} {} ---", objects.len(), kind.plural));
                    lines.extend(objects.iter().take(SHOWN).map(|object| summary(kind, object)));
                }
                Err(error) => lines.push(format!("--- {error:#} ---")),
            }
        }
        let instances = self.ec2.instances();
        lines.push(format!("--- {} instances ---", instances.len()));
        lines.extend(instances.iter().take(SHOWN).map(|instance| {
            let name = instance.tag("Name").unwrap_or_default();
            format!("{} {} {name}", instance.id, instance.state)
        }));
        for controller in lock(&self.controllers).iter() {
            let state = controller.exit_status().map_or("running".into(), |end| end.to_string());
            lines.push(format!("--- controller ({state}) ---"));
            lines.push(controller.log().tail(20));
        }
        lines.join("\n")
    }
}

fn summary(kind: Kind, object: &Value) -> String {
    let status = &object["status"];
    let state = match kind {
        Kind::NODE => format!("ready={} {}", object.is("Ready"), object["spec"]),
        Kind::MACHINE => format!("{} {}", status["currentStatus"], status["lastOperation"]),
        _ => format!("replicas={} {status}", object["spec"]["replicas"]),
    };
    let deleted = object["metadata"]["deletionTimestamp"].is_string();
    format!("{}{} {state}", object.name(), if deleted { " (deleted)" } else { "" })
}
