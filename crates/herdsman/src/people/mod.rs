//! The commands for people. Each builds a report as typed data, which is then shown as text or as JSON.

mod cluster;
mod explain;
mod orphans;
mod page;
mod pool;
mod preview;
mod status;
#[cfg(test)]
mod tests;
mod vacancy;
mod wait;

use std::io::Write;
use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use herdsman_control::cluster::Source;
use herdsman_control::inspect::{Inspector, Target};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use self::page::Page;
pub use self::page::{count, printable};

/// A command that needs only a kubeconfig.
#[derive(Subcommand)]
pub enum Command {
    /// Show clusters, pools and machines as a tree, problems first
    Status(status::Flags),
    /// Say what an object waits for, what happens next, and what you can do
    Explain(explain::Flags),
    /// List the VMs that no Machine stands for, or terminate one
    Orphans(orphans::Flags),
    /// Say what a controller would do if it took over now, and change nothing
    #[command(subcommand)]
    Preview(preview::Controller),
}

impl Command {
    /// Runs the command.
    pub async fn run(self) -> anyhow::Result<()> {
        let outcome = match self {
            Self::Status(flags) => status::run(flags).await,
            Self::Explain(flags) => explain::run(flags).await,
            Self::Orphans(flags) => orphans::run(flags).await,
            Self::Preview(controller) => preview::run(controller).await,
        };
        // Errors quote objects and the cloud too.
        outcome.map_err(|error| match error.is::<std::io::Error>() {
            true => error,
            false => anyhow::anyhow!(printable(&format!("{error:#}"))),
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// The flags that kubectl has too, and where the Nodes are.
#[derive(Args)]
#[command(next_help_heading = "Cluster and output")]
struct Common {
    /// The kubeconfig of the cluster with the machine objects [default: $KUBECONFIG, then ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The context in it [default: the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// The namespace [default: that of the context]
    #[arg(long, short = 'n', value_name = "NAME")]
    namespace: Option<String>,
    /// Look in every namespace
    #[arg(long, short = 'A')]
    all_namespaces: bool,
    /// The kubeconfig of the cluster with the Nodes if that is another, or "none"
    #[arg(long, value_name = "FILE")]
    target_kubeconfig: Option<PathBuf>,
    /// How to show the result
    #[arg(long, short = 'o', value_name = "FORMAT", default_value = "text")]
    output: Format,
}

/// What a command has found.
trait Report: Serialize {
    /// Lays it out for people.
    fn write(&self, page: &mut Page);
}

impl Common {
    async fn connect(&self) -> anyhow::Result<Inspector> {
        let target = match &self.target_kubeconfig {
            None => Target::Assumed,
            Some(path) if path.as_os_str() == "none" => Target::None,
            Some(path) => Target::Given(Source::Kubeconfig { path: Some(path.clone()), context: None }),
        };
        let named = self.namespace.clone().filter(|name| !name.is_empty());
        let control = Source::Kubeconfig { path: self.kubeconfig.clone(), context: self.context.clone() };
        Ok(Inspector::connect(&control, target, if self.all_namespaces { Some(String::new()) } else { named }).await?)
    }

    fn show(&self, report: &impl Report) -> anyhow::Result<()> {
        self.output.show(report)
    }
}

impl Format {
    fn show(self, report: &impl Report) -> anyhow::Result<()> {
        let text = match self {
            Format::Text => Page::of(&std::io::stdout(), Timestamp::now()).with(report),
            Format::Json => json(report)?,
        };
        Ok(std::io::stdout().write_all(text.as_bytes())?)
    }
}

/// JSON escapes only some control characters, and `jq -r` would bring those back.
pub fn json(report: &impl Serialize) -> serde_json::Result<String> {
    fn clean(value: &mut Value) {
        match value {
            Value::String(text) => *text = printable(text),
            Value::Array(items) => items.iter_mut().for_each(clean),
            Value::Object(fields) => fields.values_mut().for_each(clean),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
    let mut value = serde_json::to_value(report)?;
    clean(&mut value);
    Ok(format!("{value:#}\n"))
}

/// Says that a namespace has none of something, and where else to look.
fn nothing_in(namespace: Option<&str>, what: &str) -> String {
    match namespace {
        Some(namespace) => format!("no {what} in namespace {namespace}; name another with -n, or use -A"),
        None => format!("no {what} in any namespace"),
    }
}
