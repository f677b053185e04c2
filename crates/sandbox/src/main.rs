//! Herdsman with a control plane and a simulated cloud on one laptop.

mod bench;
mod program;
mod sandbox;
mod scenario;
mod shell;
mod terminal;
mod worlds;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anstream::eprintln;
use anyhow::{Result, bail};
use clap::{Parser, Subcommand};
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::program::{AS_HERDSMAN, Herdsman};
use crate::sandbox::{Sandbox, until_ended};
use crate::scenario::{Running, Scenario};

/// Runs Herdsman with a real Kubernetes API server and a simulated cloud, all on loopback.
#[derive(Parser)]
#[command(name = "herdsman-sandbox", version, args_conflicts_with_subcommands = true)]
struct Cli {
    /// End once the pool is ready or the scenario is over; the status is 0 only if all went well
    #[arg(long)]
    exit: bool,
    /// Play a failure, and show what Herdsman does about it
    #[arg(long, value_name = "NAME")]
    scenario: Option<Scenario>,
    /// The herdsman binary to run [default: the copy built into this program]
    #[arg(long, value_name = "PATH", global = true)]
    controller: Option<PathBuf>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Measure the controller under its default flags
    Bench(bench::Options),
}

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    if arguments.get(1).is_some_and(|first| first == AS_HERDSMAN) {
        return herdsman::main(arguments[1..].to_vec());
    }
    let cli = Cli::parse_from(arguments);
    let outcome = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(run(cli));
        // Tasks own temporary folders and must be dropped, but a download is not worth waiting for.
        runtime.shutdown_timeout(Duration::from_secs(3));
        outcome
    });
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

/// A signal drops whatever is under way, which ends its processes and removes its folders.
async fn run(cli: Cli) -> Result<ExitCode> {
    let mut signals = Signals::catch()?;
    let sandbox = tokio::select! {
        biased;
        status = signals.next() => return Ok(status),
        sandbox = work(cli) => sandbox?,
    };
    let Some(sandbox) = sandbox else { return Ok(ExitCode::SUCCESS) };
    tokio::select! {
        biased;
        _ = signals.next() => Ok(ExitCode::SUCCESS),
        error = until_ended(sandbox.controller()) => bail!(error),
    }
}

/// Does what the command line asks. Returns the sandbox if it is to stay up.
async fn work(cli: Cli) -> Result<Option<Running>> {
    let herdsman = Herdsman::at(cli.controller)?;
    if let Some(Command::Bench(options)) = cli.command {
        return bench::run(&herdsman, options).await.map(|()| None);
    }
    let sandbox = match cli.scenario {
        Some(scenario) => scenario.play(&herdsman).await?,
        None => Sandbox::start(&herdsman, &[]).await?.into(),
    };
    if cli.exit {
        terminal::quote(&sandbox.listing().await?);
        return Ok(None);
    }
    sandbox.invite().await?;
    Ok(Some(sandbox))
}

struct Signals {
    interrupt: Signal,
    terminate: Signal,
}

impl Signals {
    fn catch() -> Result<Self> {
        Ok(Self { interrupt: signal(SignalKind::interrupt())?, terminate: signal(SignalKind::terminate())? })
    }

    /// Waits for a signal, and returns the status that a shell would report for it.
    async fn next(&mut self) -> ExitCode {
        tokio::select! {
            _ = self.interrupt.recv() => 130.into(),
            _ = self.terminate.recv() => 143.into(),
        }
    }
}
