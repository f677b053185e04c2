//! The flags of `herdsman caph`: all of the original's, and a few of its own.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;

use clap::{ArgAction, Args, ValueEnum};
use herdsman_api::duration;
use herdsman_cloud::Endpoints;
use herdsman_control::caph::Options;
use herdsman_control::caph::webhook::WebhookOptions;
use herdsman_control::cluster::Source;
use herdsman_plan::caph::Settings;
use jiff::SignedDuration;

use super::hosts::Hosts;
use super::{Election, go_bool, ignored, namespace, positive};
use crate::logging::Format;

/// Flags of the original that tune what Herdsman does by itself.
const IGNORED: [&str; 7] = [
    "hetznercluster-concurrency",
    "hcloudmachine-concurrency",
    "hetznerbaremetalmachine-concurrency",
    "hetznerbaremetalhost-concurrency",
    "sync-period",
    "rate-limit",
    "skip-crd-migration-phases",
];
const IGNORED_SWITCHES: [&str; 1] = ["debug-hcloud-api-calls"];

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum LogLevel {
    /// Also each failed call
    Debug,
    /// What is done, and what goes wrong
    Info,
    /// The same as info, since the log holds the evidence for every destructive act
    Error,
}

/// The addresses that one `host:port` stands for.
#[derive(Clone)]
struct Listener(Vec<SocketAddr>);

/// The flags of `herdsman caph`.
#[derive(Args)]
#[command(args_override_self = true, args = ignored(&IGNORED, &IGNORED_SWITCHES), after_help = "The original's tuning flags, such as --hcloudmachine-concurrency and --rate-limit, are accepted and have no effect.")]
pub struct CaphFlags {
    /// The management cluster [default: KUBECONFIG, or else the pod's own cluster]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<String>,
    /// Look after this namespace alone [default: all]
    #[arg(long, default_value = "", hide_default_value = true, value_parser = any_namespace)]
    namespace: String,
    /// Look after only the objects whose label cluster.x-k8s.io/watch-filter has this value
    #[arg(long, value_name = "VALUE", default_value = "", hide_default_value = true)]
    watch_filter: String,
    /// The namespace of the Lease [default: the pod's]
    #[arg(long, value_name = "NAMESPACE", default_value = "", hide_default_value = true, value_parser = any_namespace)]
    leader_elect_namespace: String,
    /// Where to serve /metrics; 0 for nowhere
    #[arg(long, value_name = "HOST:PORT", default_value = "localhost:8080", value_parser = listener)]
    metrics_bind_address: Listener,
    /// Where to serve /healthz and /readyz; 0 for nowhere
    #[arg(long, value_name = "HOST:PORT", default_value = ":9440", value_parser = listener)]
    health_probe_bind_address: Listener,
    /// Leave kubelets' requests for serving certificates undecided
    #[arg(long, value_name = "BOOL", default_value = "false", num_args = 0..=1, require_equals = true, default_missing_value = "true", action = ArgAction::Set, value_parser = go_bool)]
    disable_csr_approval: bool,
    /// How much is logged
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: LogLevel,
    /// How log lines look
    #[arg(long, value_name = "FORMAT", default_value = "json")]
    pub log_format: Format,
    #[command(flatten)]
    webhooks: Webhooks,
    #[command(flatten)]
    election: Election,
    #[command(flatten)]
    servers: Servers,
    #[command(flatten)]
    hosts: Hosts,
    #[command(flatten)]
    safety: CaphSafety,
}

#[derive(Args)]
#[command(next_help_heading = "Webhooks")]
struct Webhooks {
    /// Serve no admission webhooks
    #[arg(long, value_name = "BOOL", default_value = "false", num_args = 0..=1, require_equals = true, default_missing_value = "true", action = ArgAction::Set, value_parser = go_bool)]
    skip_webhooks: bool,
    /// Where to serve them
    #[arg(long, value_name = "HOST:PORT", default_value = ":9443", value_parser = listener)]
    webhook_bind_address: Listener,
    /// The folder with their tls.crt and tls.key
    #[arg(long, value_name = "DIR", default_value = "/tmp/k8s-webhook-server/serving-certs")]
    webhook_cert_dir: PathBuf,
}

#[derive(Args)]
#[command(next_help_heading = "Servers and load balancers")]
struct Servers {
    /// How often a settled project is read, to notice what was changed by hand
    #[arg(long, value_name = "TIME", default_value = "100s", value_parser = positive)]
    drift_period: SignedDuration,
    /// How long each boot of a cloud server may take
    #[arg(long, value_name = "TIME", default_value = "6m", value_parser = positive)]
    server_boot_timeout: SignedDuration,
    /// How long a cloud server may take to shut down before it is deleted all the same
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = duration::parse)]
    server_shutdown_timeout: SignedDuration,
    /// How long targets may fail a new balancer's check of /readyz before TCP is tried
    #[arg(long, value_name = "TIME", default_value = "1m", value_parser = positive)]
    balancer_check_patience: SignedDuration,
    /// How long an image command may run
    #[arg(long, value_name = "TIME", default_value = "20m", value_parser = positive)]
    image_command_timeout: SignedDuration,
    /// The folder with the programs that imageURLCommand names
    #[arg(long, value_name = "DIR", default_value = "/shared")]
    image_command_dir: PathBuf,
    /// The port on which rescue systems answer SSH
    #[arg(long, value_name = "PORT", default_value_t = 22)]
    rescue_ssh_port: u16,
}

#[derive(Args)]
#[command(next_help_heading = "Safety")]
struct CaphSafety {
    /// How long the API server must be silent before the freeze is announced; acts stop at once
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = duration::parse)]
    freeze_after: SignedDuration,
    /// How far apart two sweeps must be before an orphan is collected
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = duration::parse)]
    orphan_grace: SignedDuration,
    /// How long after its creation the cloud may still fail to show a server
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = duration::parse)]
    cloud_consistency_window: SignedDuration,
}

impl CaphFlags {
    /// Whether each failed call is logged.
    pub fn is_verbose(&self) -> bool {
        self.log_level == LogLevel::Debug
    }

    /// What the flags and the environment amount to.
    pub fn into_options(self) -> anyhow::Result<Options> {
        let Self { webhooks, servers, safety, .. } = self;
        let variable = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
        let path = self.kubeconfig.filter(|path| !path.is_empty()).map(PathBuf::from);
        let is_given = path.is_some() || variable("KUBECONFIG").is_some();
        Ok(Options {
            source: if is_given { Source::Kubeconfig { path, context: None } } else { Source::InCluster },
            namespace: self.namespace,
            watch_filter: self.watch_filter,
            lease_namespace: self.leader_elect_namespace,
            election: self.election.timing()?,
            listen: vec![self.health_probe_bind_address.0, self.metrics_bind_address.0],
            webhooks: (!webhooks.skip_webhooks).then_some(WebhookOptions {
                listen: webhooks.webhook_bind_address.0,
                cert_dir: webhooks.webhook_cert_dir,
            }),
            endpoints: Endpoints::from_env()?,
            settings: Settings {
                drift_period: servers.drift_period,
                boot_timeout: servers.server_boot_timeout,
                image_command_timeout: servers.image_command_timeout,
                shutdown_timeout: servers.server_shutdown_timeout,
                check_patience: servers.balancer_check_patience,
                consistency_window: safety.cloud_consistency_window,
                rescue_port: servers.rescue_ssh_port,
                command_folder: servers.image_command_dir,
                hosts: self.hosts.into(),
            },
            orphan_grace: safety.orphan_grace,
            freeze_after: safety.freeze_after.unsigned_abs(),
            approves_csrs: !self.disable_csr_approval,
            registry_token: variable("OCI_REGISTRY_AUTH_TOKEN").map(|token| token.trim().into()),
        })
    }
}

fn any_namespace(text: &str) -> Result<String, &'static str> {
    if text.is_empty() { Ok(String::new()) } else { namespace(text) }
}

/// As in Go, an empty host means every address, of both families where there are both.
fn listener(text: &str) -> anyhow::Result<Listener> {
    Ok(Listener(match text.strip_prefix(':').map(str::parse::<u16>) {
        _ if matches!(text, "" | "0") => Vec::new(),
        Some(port) => {
            let port = port?;
            vec![(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()]
        }
        None => text.to_socket_addrs()?.collect(),
    }))
}
