//! Failures from the field, played out. Each ends with a check of the cloud's ledger.

mod split_brain;
mod stuck_in_rescue;
mod unreachable;
mod unready_apiserver;

use anyhow::Result;
use herdsman_sim::prelude::*;

use crate::program::Herdsman;
use crate::sandbox::{Sandbox, kubectl};
use crate::terminal::show;

const DESCRIPTION: &str = "/status/lastOperation/description";

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Scenario {
    /// A control plane moves while its old controller keeps running with valid credentials
    SplitBrain,
    /// A VM runs, but fails its reachability check and never joins
    Unreachable,
    /// An API server behind a Hetzner load balancer loses its etcd, but keeps its port open
    UnreadyApiserver,
    /// A dedicated server stays in the rescue system after its installation
    StuckInRescue,
}

/// What runs when a story is over.
pub enum Running {
    Pool(Box<Sandbox>),
    Cluster(Box<unready_apiserver::Stage>),
    Host(Box<stuck_in_rescue::Stage>),
}

impl From<Sandbox> for Running {
    fn from(sandbox: Sandbox) -> Self {
        Self::Pool(sandbox.into())
    }
}

impl Running {
    pub fn controller(&self) -> &Controller {
        match self {
            Self::Pool(sandbox) => &sandbox.controller,
            Self::Cluster(stage) => &stage.controller,
            Self::Host(stage) => &stage.controller,
        }
    }

    /// The machines, as kubectl lists them.
    pub async fn listing(&self) -> Result<String> {
        match self {
            Self::Pool(sandbox) => sandbox.kubectl(&["get", "machinedeployments,machines"], "").await,
            Self::Cluster(stage) => kubectl(&stage.world, &["get", "hetznerclusters,hcloudmachines"], "").await,
            Self::Host(stage) => kubectl(&stage.world, &["get", "hetznerbaremetalhosts"], "").await,
        }
    }

    /// Says how to reach it, and what to try.
    pub async fn invite(&self) -> Result<()> {
        match self {
            Self::Pool(sandbox) => sandbox.invite().await,
            Self::Cluster(stage) => stage.invite(),
            Self::Host(stage) => {
                stage.invite();
                Ok(())
            }
        }
    }
}

impl Scenario {
    /// Plays the story, and fails unless it ends well.
    pub async fn play(self, herdsman: &Herdsman) -> Result<Running> {
        match self {
            Self::SplitBrain => split_brain::play(herdsman).await.map(Running::from),
            Self::Unreachable => unreachable::play(herdsman).await.map(Running::from),
            Self::UnreadyApiserver => Ok(Running::Cluster(unready_apiserver::play(herdsman).await?.into())),
            Self::StuckInRescue => Ok(Running::Host(stuck_in_rescue::play(herdsman).await?.into())),
        }
    }
}

fn show_machine(machine: &Value) {
    show(&format!("Machine {}", machine.name()), machine.text(DESCRIPTION));
}

/// Waits for an event with this reason, and shows the first.
async fn show_event(sandbox: &Sandbox, reason: &str) -> Result<()> {
    let find = async || Ok(sandbox.list(Kind::EVENT).await?.into_iter().find(|event| event["reason"] == reason));
    let event = sandbox.until(&format!("there is an event {reason}"), find).await?;
    show(&format!("Event {reason}"), event.text("/message"));
    Ok(())
}
