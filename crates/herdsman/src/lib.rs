//! Herdsman's command line.

mod check;
mod flags;
mod logging;
mod people;

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use clap::{CommandFactory, Parser, Subcommand, ValueEnum};
use tokio::signal::unix::{SignalKind, signal};

use crate::flags::{CaphFlags, McmFlags};

const FILE_NAMES: &str = "Under the file name machine-controller-manager, machine-controller or manager, it is the \
    controller of that name.";

/// Creates, watches, repairs, rolls and removes the machines of a Kubernetes cluster.
#[derive(Parser)]
#[command(name = "herdsman", bin_name = "herdsman", version, propagate_version = true, after_help = FILE_NAMES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the controller for machine.sapcloud.io, in place of machine-controller-manager
    Mcm(Box<McmFlags>),
    /// Run the controller for Hetzner under Cluster API, in place of cluster-api-provider-hetzner
    Caph(Box<CaphFlags>),
    #[command(flatten)]
    People(people::Command),
    /// Check manifests of either API offline, with the rules of the API server and the controller
    Check(check::Flags),
    /// Print the CustomResourceDefinitions, for kubectl apply
    Crds {
        /// Whose kinds to print
        #[arg(value_enum, default_value_t)]
        api: Api,
    },
    /// Print a script that completes commands and flags in a shell
    #[command(after_help = "For example, put this into ~/.bashrc:\n  source <(herdsman completions bash)")]
    Completions {
        /// The shell to write it for
        shell: clap_complete::Shell,
    },
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Api {
    /// The four kinds of machine.sapcloud.io
    #[default]
    Mcm,
    /// The eleven Hetzner kinds of infrastructure.cluster.x-k8s.io
    Caph,
}

/// Runs a command line, whose first word is the program's own path.
pub fn main(arguments: Vec<OsString>) -> ExitCode {
    let cli = Cli::parse_from(with_role_of_file_name(arguments));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let outcome = runtime.context("cannot start").and_then(|runtime| {
        let outcome = runtime.block_on(run(cli.command));
        // A name lookup that hangs must not hold up the exit.
        runtime.shutdown_background();
        outcome
    });
    match outcome {
        Err(error)
            if error.downcast_ref::<std::io::Error>().is_none_or(|io| io.kind() != std::io::ErrorKind::BrokenPipe) =>
        {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

/// Under the file name of one of the originals, the program is that original.
fn with_role_of_file_name(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let words: &[&str] = match arguments.first().and_then(|path| Path::new(path).file_name()?.to_str()) {
        Some("machine-controller-manager") => &["mcm", "--role=deployments"],
        Some("machine-controller") => &["mcm", "--role=machines"],
        Some("manager") => &["caph"],
        _ => return arguments,
    };
    arguments.splice(1..1, words.iter().map(OsString::from));
    arguments
}

async fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Mcm(flags) => {
            logging::start(flags.logging.verbosity >= 4, flags.logging.log_format);
            Ok(herdsman_control::mcm::run(flags.into_options()?, stop_signal()?).await?)
        }
        Command::Caph(flags) => {
            logging::start(flags.is_verbose(), flags.log_format);
            Ok(herdsman_control::caph::run(flags.into_options()?, stop_signal()?).await?)
        }
        Command::People(command) => command.run().await,
        Command::Completions { shell } => {
            // The generator panics if a write fails, as it does into a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut command_line(), "herdsman", &mut script);
            Ok(std::io::stdout().write_all(&script)?)
        }
        Command::Check(flags) => check::run(&flags),
        Command::Crds { api: Api::Mcm } => Ok(std::io::stdout().write_all(crds()?.as_bytes())?),
        Command::Crds { api: Api::Caph } => Ok(std::io::stdout().write_all(caph_crds()?.as_bytes())?),
    }
}

fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

/// Every command and flag.
pub fn command_line() -> clap::Command {
    Cli::command()
}

/// The CustomResourceDefinitions of `herdsman mcm`, as a stream of YAML documents.
pub fn crds() -> anyhow::Result<String> {
    yaml_stream(&herdsman_api::crd::mcm())
}

/// The CustomResourceDefinitions of `herdsman caph`, as a stream of YAML documents.
pub fn caph_crds() -> anyhow::Result<String> {
    yaml_stream(&herdsman_api::crd::caph())
}

/// The two webhook configurations of `herdsman caph`, under CAPH's names, as a stream of YAML documents.
pub fn webhook_configurations() -> anyhow::Result<String> {
    yaml_stream(&herdsman_api::caph::webhooks::configurations(Default::default()))
}

fn yaml_stream(documents: &[serde_json::Value]) -> anyhow::Result<String> {
    documents.iter().map(|document| Ok(format!("---\n{}", serde_saphyr::to_string(document)?))).collect()
}
