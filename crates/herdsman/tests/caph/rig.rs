//! What the tests of `herdsman caph` share.

use std::sync::LazyLock;

pub use anyhow::Result;
pub use herdsman_sim::prelude::*;

pub use crate::common::*;

/// The cluster of tests that need only one.
pub const CLUSTER: &str = "blue";

/// Shortens the waits that no test is about. Timeouts that fail machines keep their defaults.
pub const BRISK: [&str; 3] = ["--leader-elect=false", "--drift-period=300ms", "--cloud-consistency-window=3s"];

/// Herdsman's own definitions, or those in the folder that `HERDSMAN_TEST_CAPH_CRDS` names.
static CRDS: LazyLock<String> = LazyLock::new(|| crds("HERDSMAN_TEST_CAPH_CRDS", herdsman::caph_crds));

pub fn config() -> HetznerWorldConfig {
    HetznerWorldConfig::new(&CRDS)
}

/// `herdsman caph` with brisk flags and these.
pub fn caph(world: &HetznerWorld, flags: &[&str]) -> ControllerConfig {
    world.controller(BIN, &["caph"]).flags(BRISK).flags(flags.iter().copied())
}

/// A world with a controller that is ready.
pub async fn start(flags: &[&str]) -> Result<(HetznerWorld, Controller)> {
    start_in(config(), flags).await
}

pub async fn start_in(config: HetznerWorldConfig, flags: &[&str]) -> Result<(HetznerWorld, Controller)> {
    let world = HetznerWorld::start(config).await?;
    let controller = world.start_controller(caph(&world, flags))?;
    controller.ready().await?;
    Ok((world, controller))
}

/// The ID of the server of a Machine or an HCloudMachine.
pub fn server_of(machine: &Value) -> u64 {
    machine.text("/spec/providerID").trim_start_matches("hcloud://").parse().unwrap()
}

/// Deletes a Cluster as a user would, and waits until it and all its objects are gone.
pub async fn delete_cluster(world: &HetznerWorld, cluster: &str) {
    world.delete(Kind::CLUSTER, cluster).await;
    world.until_gone(Kind::CLUSTER, cluster).await;
}

pub fn assert_cloud_is_empty(world: &HetznerWorld) {
    let cloud = &world.hcloud;
    let left = [cloud.servers().len(), cloud.balancers().len(), cloud.networks().len(), cloud.placement_groups().len()];
    assert_eq!(left, [0; 4], "servers, balancers, networks and placement groups");
}
