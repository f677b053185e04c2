//! The least time that any controller could take: the fewest writes, sent straight to the API server, plus boot time.

use std::time::{Duration, Instant};

use anyhow::Result;
use futures::future::try_join_all;
use herdsman_sim::cluster::Cluster;
use herdsman_sim::ec2::{Action, Bucket, Instance};
use herdsman_sim::kubelets::node_manifest;
use herdsman_sim::prelude::*;
use tokio::sync::Semaphore;

use super::{FIRST_CLASS, SURGE_PERCENT, WRITERS};
use crate::bench::scenario::{Account, Act, Scenario};
use crate::worlds::{BOOT_TIME, world_config};

struct Writer<'a> {
    cluster: &'a Cluster,
    turns: Semaphore,
}

fn name(number: usize) -> String {
    format!("machine-{number}")
}

impl Writer<'_> {
    /// The Machine, its token and its provider ID; after the boot, its Node and its phase.
    async fn up(&self, number: usize) -> Result<()> {
        let (cluster, name, turn) = (self.cluster, name(number), self.turns.acquire().await?);
        let held = json!({"metadata": {"finalizers": ["machine.sapcloud.io/machine-controller-manager"]}});
        cluster.post(Kind::MACHINE, "", &manifests::machine(&name, FIRST_CLASS).with(held)).await?;
        let token = manifests::bootstrap_token(&format!("{number:06}"), "0123456789abcdef");
        cluster.within("kube-system").post(Kind::SECRET, "", &token).await?;
        let booted = tokio::time::sleep(BOOT_TIME);
        let node =
            node_manifest(&Instance { private_dns_name: name.clone(), ..Instance::tagged([("Name", &name)]) }, &[]);
        let bound = json!({"metadata": {"labels": {"node": name}}, "spec": {"providerID": node["spec"]["providerID"]}});
        cluster.patch(Kind::MACHINE, &name, &bound).await?;
        drop(turn);
        booted.await;
        let _turn = self.turns.acquire().await?;
        cluster.post(Kind::NODE, "", &node).await?;
        let status = json!({"currentStatus": {"phase": "Running"}, "conditions": node["status"]["conditions"]});
        cluster.patch_status(Kind::MACHINE, &name, &status).await.map(drop)
    }

    /// The Machine's deletion, the cordon, the Node's deletion and the Machine's release.
    async fn down(&self, number: usize) -> Result<()> {
        let (cluster, name, _turn) = (self.cluster, name(number), self.turns.acquire().await?);
        cluster.delete(Kind::MACHINE, &name).await?;
        cluster.patch(Kind::NODE, &name, &json!({"spec": {"unschedulable": true}})).await?;
        cluster.delete(Kind::NODE, &name).await?;
        cluster.patch(Kind::MACHINE, &name, &json!({"metadata": {"finalizers": null}})).await.map(drop)
    }
}

/// When the account's bucket lets the last of some launches through, and that machine has booted.
fn paced(account: Account, machines: usize) -> Duration {
    let rate = account.limits().rate(Bucket::Requests(Action::RunInstances));
    let queue = rate.map_or(0.0, |rate| (machines as f64 - f64::from(rate.burst)).max(0.0) / rate.per_second);
    Duration::from_secs_f64(queue) + account.latency() / 2 + BOOT_TIME
}

/// The floors of those acts that have one, from a fresh world without a controller.
pub async fn measure(
    acts: &[(Act, Option<Scenario>)],
    machines: usize,
    account: Account,
) -> Result<Vec<(Scenario, Duration)>> {
    let world = World::start(world_config()?).await?;
    let writer = Writer { cluster: world.control.cluster(), turns: Semaphore::new(WRITERS) };
    let mut floors = Vec::new();
    for &(act, scenario) in acts {
        let started = Instant::now();
        let floor = match act {
            Act::Up => {
                try_join_all((0..machines).map(|number| writer.up(number))).await?;
                started.elapsed().max(paced(account, machines))
            }
            Act::Down => {
                try_join_all((0..machines).map(|number| writer.down(number))).await?;
                started.elapsed()
            }
            Act::Roll => BOOT_TIME * u32::try_from(machines.div_ceil((machines * SURGE_PERCENT).div_ceil(100)))?,
            _ => continue,
        };
        floors.extend(scenario.map(|scenario| (scenario, floor)));
    }
    Ok(floors)
}
