//! A world with a controller and the example pool.

use std::time::Duration;

use anyhow::{Error, Result, anyhow, bail, ensure};
use herdsman_sim::prelude::*;
use herdsman_sim::site::Site;
use herdsman_sim::wait::{Outcome, PATIENCE, within};

use crate::program::Herdsman;
use crate::shell::Shell;
use crate::terminal::{say, step};
use crate::worlds::{fetch_programs, world_config};

/// The example's MachineDeployment.
pub const POOL: &str = "workers";
/// How many machines it starts with.
pub const POOL_SIZE: usize = 3;

/// A Secret, two classes and a pool of three.
pub const MANIFEST: &str = include_str!("../pool.yaml");

/// Fails, with the end of its log, if a controller has ended.
pub fn ensure_alive(controller: &Controller) -> Result<()> {
    match controller.exit_status() {
        Some(status) => bail!("the controller ended with {status}:\n{}", controller.log().tail(20)),
        None => Ok(()),
    }
}

/// Resolves only if a controller ends by itself.
pub async fn until_ended(controller: &Controller) -> Error {
    loop {
        if let Err(error) = ensure_alive(controller) {
            return error;
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

/// Runs the real kubectl, and returns its output.
pub async fn kubectl(site: &Site, arguments: &[&str], stdin: &str) -> Result<String> {
    let output = site.control.kubectl(arguments, stdin).await?;
    ensure!(output.status.success(), "kubectl {}: {}", arguments.join(" "), String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Everything ends when this is dropped.
pub struct Sandbox {
    pub world: World,
    pub controller: Controller,
    shell: Shell,
}

impl Sandbox {
    /// Starts everything, applies the example and waits until its pool is ready.
    pub async fn start(herdsman: &Herdsman, flags: &[&str]) -> Result<Self> {
        fetch_programs().await?;
        let world = step("Starting etcd, kube-apiserver and a simulated EC2", World::start(world_config()?)).await?;
        let sandbox = step("Starting herdsman mcm", Self::control(world, herdsman, flags)).await?;
        step("Applying pool.yaml with kubectl", sandbox.kubectl(&["apply", "-f", "-"], MANIFEST)).await?;
        step(&format!("Waiting for {POOL_SIZE} machines to join"), sandbox.until_ready(POOL_SIZE)).await?;
        Ok(sandbox)
    }

    /// Starts a controller in a world.
    pub async fn control(world: World, herdsman: &Herdsman, flags: &[&str]) -> Result<Self> {
        let controller = world.start_controller(herdsman.behind_proxies(&world).flags(flags.iter().copied()))?;
        controller.ready().await?;
        let shell = Shell::create(&world, world.ec2.endpoint(), herdsman)?;
        Ok(Self { world, controller, shell })
    }

    /// Runs the real kubectl, and returns its output.
    pub async fn kubectl(&self, arguments: &[&str], stdin: &str) -> Result<String> {
        kubectl(&self.world, arguments, stdin).await
    }

    pub async fn list(&self, kind: Kind<'_>) -> Result<Vec<Value>> {
        self.world.control.cluster().list(kind).await
    }

    pub async fn get(&self, kind: Kind<'_>, name: &str) -> Result<Value> {
        self.world.control.cluster().get(kind, name).await?.ok_or_else(|| anyhow!("{}/{name} is gone", kind.plural))
    }

    pub async fn scale(&self, replicas: usize) -> Result<()> {
        self.kubectl(&["scale", "machinedeployment", POOL, &format!("--replicas={replicas}")], "").await.map(drop)
    }

    /// Waits for a condition. If it does not come, the error says what the world looks like.
    pub async fn until<O: Outcome>(&self, what: &str, mut holds: impl AsyncFnMut() -> Result<O>) -> Result<O::Found> {
        let attempt = async || match ensure_alive(&self.controller) {
            Ok(()) => holds().await.map(Outcome::found).transpose(),
            Err(error) => Some(Err(error)),
        };
        match within(PATIENCE, attempt).await {
            Some(outcome) => outcome,
            None => bail!("timed out waiting until {what}\n{}", self.world.report().await),
        }
    }

    /// Waits until the pool consists of this many available machines, and returns them.
    pub async fn until_ready(&self, count: usize) -> Result<Vec<Value>> {
        let serves = |machine: &Value| {
            machine.text("/status/currentStatus/phase") == "Running"
                && machine["metadata"]["deletionTimestamp"].is_null()
        };
        self.until(&format!("{count} machines are ready"), async || {
            let is_counted = self.get(Kind::MACHINE_DEPLOYMENT, POOL).await?["status"]["availableReplicas"] == count;
            let machines = self.list(Kind::MACHINE).await?;
            Ok((is_counted && machines.len() == count && machines.iter().all(serves)).then_some(machines))
        })
        .await
    }

    /// Says how to reach the sandbox, and what to try.
    pub async fn invite(&self) -> Result<()> {
        let machines = self.list(Kind::MACHINE).await?;
        let machine = machines.first().ok_or_else(|| anyhow!("the pool is empty"))?.name();
        let commands = [
            "kubectl get machinedeployments,machines,nodes".into(),
            "herdsman status".into(),
            format!("herdsman explain machine/{machine}"),
            format!("kubectl delete machine {machine}"),
            format!("kubectl scale machinedeployment {POOL} --replicas=6"),
            format!(
                r#"kubectl patch machinedeployment {POOL} --type=merge -p '{{"spec":{{"template":{{"spec":{{"class":{{"name":"large"}}}}}}}}}}'"#
            ),
            "herdsman orphans".into(),
        ];
        say("The pool is ready.");
        let (manifest, log) = (self.shell.write("pool.yaml", MANIFEST)?, self.controller.log());
        self.shell.invite(&[("Manifest", &manifest), ("Log", log.path())], &commands);
        Ok(())
    }
}

/// The ID of a Machine's instance; empty if it has none.
pub fn vm_of(machine: &Value) -> &str {
    machine.text("/spec/providerID").rsplit('/').next().unwrap_or_default()
}
