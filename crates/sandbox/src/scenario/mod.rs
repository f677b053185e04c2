//! Failures from the field, played out. Each ends with a check of the cloud's ledger.

mod split_brain;
mod unreachable;

use anyhow::Result;
use herdsman_sim::prelude::*;

use crate::program::Herdsman;
use crate::sandbox::Sandbox;
use crate::terminal::show;

const DESCRIPTION: &str = "/status/lastOperation/description";

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Scenario {
    /// A control plane moves while its old controller keeps running with valid credentials
    SplitBrain,
    /// A VM runs, but fails its reachability check and never joins
    Unreachable,
}

impl Scenario {
    /// Plays the story, and fails unless it ends well. Returns the sandbox that has the pool by then.
    pub async fn play(self, herdsman: &Herdsman) -> Result<Sandbox> {
        match self {
            Self::SplitBrain => split_brain::play(herdsman).await,
            Self::Unreachable => unreachable::play(herdsman).await,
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
