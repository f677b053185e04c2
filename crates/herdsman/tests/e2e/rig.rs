//! What the end-to-end tests share.

use std::path::Path;
use std::sync::LazyLock;

pub use anyhow::Result;
pub use herdsman_sim::prelude::*;

pub const BIN: &str = env!("CARGO_BIN_EXE_herdsman");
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
static CRDS: LazyLock<String> = LazyLock::new(|| match std::env::var_os("HERDSMAN_TEST_CRDS") {
    Some(folder) => yaml_in(Path::new(&folder)),
    None => herdsman::crds().unwrap(),
});

/// The files of a folder as one stream of documents.
pub fn yaml_in(folder: &Path) -> String {
    let files = std::fs::read_dir(folder).unwrap().map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap());
    files.collect::<Vec<_>>().join("\n---\n")
}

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

/// Says that a test could not run. It goes past the harness, which hides what a passing test prints.
pub fn not_run(why: &str) {
    use std::io::Write;
    let _ = writeln!(std::io::stderr(), "NOT RUN: {}: {why}", std::thread::current().name().unwrap_or_default());
}
