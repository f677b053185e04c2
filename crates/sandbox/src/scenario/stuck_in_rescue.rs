//! The story of syself/cluster-api-provider-hetzner#2073.

use anyhow::{Result, ensure};
use herdsman_sim::capi::Metal;
use herdsman_sim::host::{HostConfig, Restart, System, When};
use herdsman_sim::prelude::*;

use crate::program::Herdsman;
use crate::shell::Shell;
use crate::terminal::{quote, say, show, step};
use crate::worlds::{hetzner_config, start_metal};

const CLUSTER: &str = "demo";
const HOST: &str = "ax42";
const MACHINE: &str = "worker";
const FLAGS: [&str; 3] = ["--host-poll-period=500ms", "--host-reboot-grace=4s", "--host-software-reset-timeout=6s"];

/// Everything ends when this is dropped.
pub struct Stage {
    pub world: HetznerWorld,
    pub controller: Controller,
    metal: Metal,
    shell: Shell,
}

pub async fn play(herdsman: &Herdsman) -> Result<Stage> {
    let (world, metal) = start_metal(hetzner_config()?, CLUSTER).await?;
    let controller = world.start_controller(metal.attach(herdsman.caph(&world)).flags(FLAGS))?;
    step("Starting herdsman caph", controller.ready()).await?;
    let shell = Shell::create(&world, world.hcloud.endpoint(), herdsman)?;
    let stage = Stage { world, controller, metal, shell };

    say("1. A machine claims a dedicated server, which is booted into the rescue system and installed. Then it \
         ignores the reboot. installimage has given the rescue system the final hostname, so it looks finished.");
    let (ignores_reboot, ignores_software_reset) = (When::InRescue, When::InRescue);
    let config = HostConfig { ignores_reboot, ignores_software_reset, rescue_stays_armed: true, ..Default::default() };
    let host = stage.metal.add_host(HOST, config).await?.host;
    stage.metal.machine(CLUSTER, MACHINE).create(stage.world.control.cluster()).await?;
    step("Installing", stage.until("the installation has ended", has_passed_installing)).await?;
    show("The host", &format!("runs the rescue system, as {}", host.hostname().unwrap_or_default()));

    say("2. Herdsman knows the rescue system by its boot. After the grace (4s here, 15s by default) it disarms \
         rescue in Robot and sends a software reset, which the host ignores too.");
    step("Waiting for the reset", stage.until("it is sent", |_| host.ledger().restarts().len() > 2)).await?;
    stage
        .until("it is recorded", |status| {
            status["errorType"].is_string() || status["provisioningState"] == "provisioned"
        })
        .await?;
    stage.explain().await?;

    say("3. When that has had its time (6s here, 10m by default), the hardware reset follows, and works.");
    let is_provisioned = |status: &Value| status["provisioningState"] == "provisioned";
    step("Waiting for the installed system", stage.until("the host is provisioned", is_provisioned)).await?;
    stage.explain().await?;

    say("4. The ledgers of the host and of Robot.");
    let restarts = host.ledger().restarts();
    show("Restarts", &format!("{restarts:?}, of which the first led into the rescue system"));
    show("Robot calls", &format!("{:?}", stage.metal.robot.ledger().counts()));
    ensure!(
        restarts[1..] == [Restart::Reboot, Restart::Software, Restart::Hardware],
        "each rung should have been sent once"
    );
    ensure!(host.system() == System::Installed, "the host should run the installed system");
    say("Right: each rung was sent once, and the host was called provisioned only when it had left the rescue system.");
    Ok(stage)
}

fn has_passed_installing(status: &Value) -> bool {
    status.text("/provisioningState").ends_with("provisioned")
}

impl Stage {
    async fn until(&self, what: &str, holds: impl Fn(&Value) -> bool) -> Result<()> {
        let look =
            async || self.world.find(Kind::METAL_HOST, HOST).await.is_some_and(|host| holds(&host["spec"]["status"]));
        self.world.wait_until(what, look).await
    }

    async fn explain(&self) -> Result<()> {
        let subject = format!("host/{HOST}");
        quote(&format!("$ herdsman explain {subject}\n{}", self.shell.run(&["explain", &subject]).await?));
        Ok(())
    }

    /// Says how to reach the cluster, and what to try.
    pub fn invite(&self) {
        let commands = [
            "herdsman status".into(),
            format!("herdsman explain host/{HOST}"),
            format!("kubectl delete machine {MACHINE}"),
        ];
        say("The host is provisioned.");
        self.shell.invite(&[("Log", self.controller.log().path())], &commands);
    }
}
