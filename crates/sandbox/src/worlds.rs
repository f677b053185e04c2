//! The worlds that the sandbox, its scenarios and the benchmark start from.

use std::time::Duration;

use anyhow::Result;
use herdsman_sim::hcloud::DOCUMENTED_RATE;
use herdsman_sim::prelude::*;
use herdsman_sim::programs::Bundle;

use crate::terminal::step;

/// From a VM's launch to its Node's registration.
pub const BOOT_TIME: Duration = Duration::from_secs(2);

/// Fetches the Kubernetes programs unless they are cached.
pub async fn fetch_programs() -> Result<()> {
    if !Bundle::KUBERNETES.is_installed() {
        step("Fetching etcd, Kubernetes and kubectl from conda-forge (first use only)", Bundle::KUBERNETES.install())
            .await?;
    }
    Ok(())
}

/// A world with a control plane of its own, whose machines take [`BOOT_TIME`] to join.
pub fn world_config() -> Result<WorldConfig> {
    let mut config = WorldConfig::new(herdsman::crds()?);
    config.dedicated = Some("default".into());
    config.ec2.boot_time = BOOT_TIME;
    config.kubelets.boot_time = Duration::ZERO;
    Ok(config)
}

/// The same for `herdsman caph`, whose servers take [`BOOT_TIME`] to start.
pub fn hetzner_config() -> Result<HetznerWorldConfig> {
    let mut config = HetznerWorldConfig::new(&herdsman::caph_crds()?);
    config.dedicated = Some("default".into());
    config.hcloud.boot_time = BOOT_TIME;
    config.hcloud.probe_second = Duration::from_secs(1);
    config.hcloud.rate_limit = DOCUMENTED_RATE;
    Ok(config)
}

/// A world with a Robot account, and a cluster that uses it.
pub async fn start_metal(config: HetznerWorldConfig, cluster: &str) -> Result<(HetznerWorld, capi::Metal)> {
    fetch_programs().await?;
    if !Bundle::HOSTS.is_installed() {
        step("Fetching bubblewrap, curl and jq from conda-forge (first use only)", Bundle::HOSTS.install()).await?;
    }
    let world = HetznerWorld::start(config).await?;
    let metal = capi::Metal::start(&world).await?;
    metal.cluster(cluster).create(world.control.cluster()).await?;
    world.publish_kubeconfig(cluster, world.target.access(), User::Controller).await;
    Ok((world, metal))
}
