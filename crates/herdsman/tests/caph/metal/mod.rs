//! Dedicated servers, against a simulated Robot and hosts that answer real SSH.

mod boots;
mod crashes;
mod disks;
mod life;
mod planes;
mod pool;

use std::ops::Deref;

use herdsman_sim::capi::Metal;
use herdsman_sim::host::{Host, HostConfig, Preinstalled};
use herdsman_sim::robot::Server;

use crate::rig::*;

const BRISK_HOSTS: [&str; 2] = ["--host-poll-period=200ms", "--host-reboot-grace=500ms"];
const MEMO: &str = "/metadata/annotations/herdsman~1host";
const PERMANENT_ERROR: &str = "capi.syself.com/permanent-error";

/// A cluster with a Robot account.
struct Yard {
    world: HetznerWorld,
    metal: Metal,
}

impl Deref for Yard {
    type Target = HetznerWorld;

    fn deref(&self) -> &HetznerWorld {
        &self.world
    }
}

impl Yard {
    /// One without a controller.
    async fn new() -> Result<Self> {
        let world = HetznerWorld::start(config()).await?;
        let metal = Metal::start(&world).await?;
        world.create_cluster(metal.cluster(CLUSTER)).await;
        Ok(Self { world, metal })
    }

    async fn start(flags: &[&str]) -> Result<(Self, Controller)> {
        let yard = Self::new().await?;
        let controller = yard.run(flags)?;
        Ok((yard, controller))
    }

    fn run(&self, flags: &[&str]) -> Result<Controller> {
        self.start_controller(self.metal.attach(caph(self, flags).flags(BRISK_HOSTS)))
    }

    /// A worker for the host of its own name.
    fn machine(&self, name: &str) -> MachineManifests {
        self.metal.machine_on(CLUSTER, name, name)
    }

    /// Adds a host, and a worker of the same name for it.
    async fn add(&self, name: &str, config: HostConfig) -> Result<Server> {
        let server = self.metal.add_host(name, config).await?;
        self.create_machine(self.machine(name)).await;
        Ok(server)
    }

    /// A host that runs a system into which the cluster's key can log.
    fn preinstalled(&self, hostname: &str) -> HostConfig {
        let authorized_keys = vec![self.metal.key.public.clone()];
        let system = Preinstalled { hostname: hostname.into(), authorized_keys, user_data: Vec::new() };
        HostConfig { preinstalled: Some(system), ..HostConfig::default() }
    }

    async fn until_status(&self, host: &str, field: &str, value: &str) -> Value {
        let holds = |host: &Value| host["spec"]["status"][field].as_str().unwrap_or_default() == value;
        self.until(Kind::METAL_HOST, host, &format!("has {field} {value:?}"), holds).await
    }

    async fn until_state(&self, host: &str, state: &str) -> Value {
        self.until_status(host, "provisioningState", state).await
    }

    /// Waits until a host's Waiting condition has this cause, and gives its message.
    async fn until_waiting(&self, host: &str, cause: &str) -> String {
        self.until_condition(Kind::METAL_HOST, host, Style::New, "Waiting", cause).await.text("/message").into()
    }

    async fn until_replacement_is_asked(&self, machine: &str) {
        let is_asked = |it: &Value| it["metadata"]["annotations"]["cluster.x-k8s.io/remediate-machine"].is_string();
        self.until(Kind::CAPI_MACHINE, machine, "is to be replaced", is_asked).await;
    }

    async fn until_installing(&self, host: &Host, runs: usize) {
        self.eventually("installimage runs", async || host.ledger().runs("installimage").len() == runs).await;
    }

    async fn annotate(&self, host: &str, key: &str, value: Option<&str>) {
        self.patch(Kind::METAL_HOST, host, json!({"metadata": {"annotations": {key: value}}})).await;
    }

    async fn join(&self, machine: &str) {
        self.until_provisioned(machine).await;
        let node = format!("bm-{machine}");
        self.until(Kind::NODE, &node, "is registered", |_| true).await;
        self.link_node(machine, &node).await;
    }

    async fn remove(&self, machine: &str) {
        self.delete(Kind::CAPI_MACHINE, machine).await;
        self.until_gone(Kind::CAPI_MACHINE, machine).await;
    }
}
