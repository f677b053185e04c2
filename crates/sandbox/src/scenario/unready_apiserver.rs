//! The story of syself/cluster-api-provider-hetzner#1339.

use anyhow::{Context, Result, ensure};
use herdsman_sim::capi::{Anonymous, ApiServers};
use herdsman_sim::hcloud::{Health, Operation};
use herdsman_sim::prelude::*;

use crate::program::Herdsman;
use crate::shell::Shell;
use crate::terminal::{say, show, step};
use crate::worlds::{fetch_programs, hetzner_config};

const CLUSTER: &str = "demo";
const SICK: &str = "control-1";
const SOUND: &str = "control-2";
const READS: usize = 10;
const FLAGS: [&str; 1] = ["--drift-period=2s"];

/// Everything ends when this is dropped.
pub struct Stage {
    pub world: HetznerWorld,
    pub controller: Controller,
    servers: ApiServers,
    shell: Shell,
}

pub async fn play(herdsman: &Herdsman) -> Result<Stage> {
    let stage = Stage::start(herdsman).await?;
    let Stage { world, servers, .. } = &stage;

    say(
        "1. The HetznerCluster names no health check. Herdsman has made its load balancer probe /readyz, and both API \
         servers get traffic.",
    );
    stage.show_check()?;
    stage.show_traffic(&[SICK, SOUND]).await?;

    say(&format!("2. {SICK} loses its etcd. Its port stays open, so a TCP check would go on passing."));
    servers.lose_etcd(SICK);
    step("Waiting for the balancer's probes", servers.until_health(world, SICK, Health::Unhealthy)).await?;
    ensure!(servers.accepts_connections(SICK).await?, "the port of {SICK} should be open");
    show(SICK, &format!("accepts connections, and /readyz answers {}", servers.readiness(SICK).await?));
    let forwarded = world.hcloud.forwarded(SICK);
    stage.show_traffic(&[SOUND]).await?;
    stage.show_condition().await?;
    ensure!(world.hcloud.forwarded(SICK) == forwarded, "{SICK} should have got no connection");

    say("3. Its etcd comes back, and so does its traffic.");
    servers.regain_etcd(SICK);
    step("Waiting for the balancer's probes", servers.until_health(world, SICK, Health::Healthy)).await?;
    stage.show_traffic(&[SICK, SOUND]).await?;

    say("4. The cloud's ledger.");
    let ledger = world.hcloud.ledger();
    let counts =
        [Operation::UpdateService, Operation::RemoveTarget, Operation::DeleteServer].map(|call| ledger.count(call));
    show(
        "Calls",
        &format!(
            "{} to change the check, {} to remove a target, {} to delete a server",
            counts[0], counts[1], counts[2]
        ),
    );
    ensure!(counts == [0; 3], "the balancer and the servers should have been left alone");
    say("Right: the unready API server got no traffic, and got it again when it had recovered.");
    Ok(stage)
}

impl Stage {
    async fn start(herdsman: &Herdsman) -> Result<Self> {
        fetch_programs().await?;
        let start = HetznerWorld::start(hetzner_config()?);
        let world = step("Starting etcd, kube-apiserver and a simulated Hetzner Cloud", start).await?;
        let controller = world.start_controller(herdsman.caph(&world).flags(FLAGS))?;
        step("Starting herdsman caph", controller.ready()).await?;
        let start = ApiServers::start(&world, CLUSTER, &[SICK, SOUND], Anonymous::Allowed);
        let servers = step("Creating a cluster with two real API servers, each with its own etcd", start).await?;
        let shell = Shell::create(&world, world.hcloud.endpoint(), herdsman)?;
        Ok(Self { world, controller, servers, shell })
    }

    fn show_check(&self) -> Result<()> {
        let ledger = self.world.hcloud.ledger();
        let creation = ledger.calls_to(Operation::CreateBalancer).next().context("no balancer was created")?;
        let check = &creation.request["services"][0]["health_check"];
        let (path, codes) = (check.text("/http/path"), &check["http"]["status_codes"]);
        show(
            "Health check",
            &format!("{path} every {} s, {} retries, accepts {codes}", check["interval"], check["retries"]),
        );
        Ok(())
    }

    /// Fails unless these machines, and no other, answer every read.
    async fn show_traffic(&self, machines: &[&str]) -> Result<()> {
        let answers = self.servers.answers(READS).await;
        let line = |(machine, count): (&Option<String>, &usize)| {
            format!("{count} by {}", machine.as_deref().unwrap_or("nobody"))
        };
        show(&format!("{READS} reads, answered"), &answers.iter().map(line).collect::<Vec<_>>().join(", "));
        let answered = answers.keys().map(Option::as_deref);
        ensure!(answered.eq(machines.iter().copied().map(Some)), "{machines:?} should have answered");
        Ok(())
    }

    async fn show_condition(&self) -> Result<()> {
        let names_it = |entry: &&Value| entry["status"] == "False" && entry.text("/message").contains(SICK);
        let find = async || {
            self.world.mirror.read(|objects| {
                Style::New.all(objects.get(Kind::HETZNER_CLUSTER, CLUSTER)?).iter().rfind(names_it).cloned()
            })
        };
        let condition = self.world.wait_until(&format!("the HetznerCluster names {SICK}"), find).await?;
        show(&format!("HetznerCluster {CLUSTER}, {}", condition.text("/type")), condition.text("/message"));
        Ok(())
    }

    /// Says how to reach both clusters, and what to try.
    pub fn invite(&self) -> Result<()> {
        let workload = self.shell.write("workload", &self.servers.access().kubeconfig_text(User::Admin, "default"))?;
        let commands = [
            "kubectl get hetznerclusters,hcloudmachines".into(),
            format!("kubectl describe hetznercluster {CLUSTER}"),
            format!("kubectl delete machine {SICK}"),
        ];
        say("The cluster is ready.");
        self.shell.invite(&[("Workload", &workload), ("Log", self.controller.log().path())], &commands);
        Ok(())
    }
}
