//! What the end-to-end tests share.

use std::sync::LazyLock;

pub use anyhow::Result;
pub use herdsman_sim::prelude::*;

pub use crate::common::*;

pub const PHASE: &str = "/status/currentStatus/phase";
pub const DESCRIPTION: &str = "/status/lastOperation/description";

/// Shortens the waits that no test is about. Timeouts that replace machines keep their defaults.
pub const BRISK: [&str; 5] = [
    "--leader-elect=false",
    "--cloud-poll-period=300ms",
    "--cloud-consistency-window=3s",
    "--machine-safety-apiserver-statuscheck-timeout=4s",
    "--pool-backoff=1s",
];

/// Herdsman's own definitions, or those in the folder that `HERDSMAN_TEST_CRDS` names.
static CRDS: LazyLock<String> = LazyLock::new(|| crds("HERDSMAN_TEST_CRDS", herdsman::crds));

pub fn config() -> WorldConfig {
    WorldConfig::new(CRDS.as_str())
}

/// `herdsman mcm` with brisk flags and these.
pub fn mcm(world: &World, flags: &[&str]) -> ControllerConfig {
    world.controller(BIN, &["mcm"]).flags(BRISK).flags(flags.iter().copied())
}

/// A world with a controller that is ready.
pub async fn start(flags: &[&str]) -> Result<(World, Controller)> {
    start_in(config(), flags).await
}

pub async fn start_in(config: WorldConfig, flags: &[&str]) -> Result<(World, Controller)> {
    let world = World::start(config).await?;
    let controller = world.start_controller(mcm(&world, flags))?;
    controller.ready().await?;
    Ok((world, controller))
}

/// The ID of a Machine's instance.
pub fn vm_of(machine: &Value) -> &str {
    machine.text("/spec/providerID").rsplit('/').next().unwrap()
}

/// Waits until no Machine, instance, Node or token is left.
pub async fn until_nothing_is_left(world: &World) {
    let is_empty = async || {
        world.machines().await.is_empty()
            && world.ec2.live_instances().is_empty()
            && world.nodes().await.is_empty()
            && world.tokens().await.is_empty()
    };
    world.eventually("no machine, instance, Node or token is left", is_empty).await;
}

pub fn node_name(machine: &Value) -> &str {
    machine.text("/metadata/labels/node")
}

/// What a Machine waits for: its `cause`, and the `deadline` if there is one.
pub fn record(machine: &Value) -> Value {
    serde_json::from_str(machine.text("/status/lastKnownState")).unwrap_or_default()
}

/// Waits until a Machine gives this cause, and returns it.
pub async fn until_cause(world: &World, machine: &str, cause: &str) -> Value {
    let says_so =
        async || world.find(Kind::MACHINE, machine).await.filter(|found| record(found).text("/cause") == cause);
    world.eventually(&format!("{machine} says {cause}"), says_so).await
}
