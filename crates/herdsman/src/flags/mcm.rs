//! The flags of `herdsman mcm`: all of both originals', and a few of its own.

use std::net::{IpAddr, SocketAddr};

use clap::{ArgAction, Args, ValueEnum};
use herdsman_api::duration;
use herdsman_cloud::Endpoints;
use herdsman_control::cluster::Source;
use herdsman_control::mcm::{Options, Role};
use herdsman_plan::machine::MachineSettings;
use herdsman_plan::pool::PoolSettings;
use herdsman_plan::timeouts::{EVICTION_PERIOD, Timeouts};
use jiff::SignedDuration;

use super::{Election, go_bool, ignored, namespace, positive};
use crate::logging::Format;

const DEFAULT_EXHAUSTED_RETRY: SignedDuration = SignedDuration::from_mins(10);

/// Flags of the originals that tune what Herdsman does by itself, or never had an effect.
const IGNORED: [&str; 10] = [
    "concurrent-syncs",
    "kube-api-qps",
    "kube-api-burst",
    "kube-api-content-type",
    "min-resync-period",
    "machine-safety-overshooting-period",
    "controller-start-interval",
    "cloud-provider",
    "vmodule",
    "log-flush-frequency",
];
const IGNORED_SWITCHES: [&str; 3] = ["profiling", "contention-profiling", "logtostderr"];

#[derive(Clone, Copy, ValueEnum)]
enum RoleFlag {
    /// MachineDeployments and MachineSets
    Deployments,
    /// Machines, classes, Nodes and the cloud
    Machines,
}

/// The flags of `herdsman mcm`.
#[derive(Args)]
#[command(args_override_self = true, args = ignored(&IGNORED, &IGNORED_SWITCHES), after_help = "The originals' tuning flags, such as --concurrent-syncs and --kube-api-qps, are accepted and have no effect.")]
pub struct McmFlags {
    /// Play one role only, beside a process that plays the other
    #[arg(long)]
    role: Option<RoleFlag>,
    /// The namespace of the machine objects
    #[arg(long, default_value = "default", value_parser = namespace)]
    namespace: String,
    /// The cluster that machines join: a kubeconfig, empty for the pod's own cluster, or "none"
    #[arg(long, value_name = "FILE", default_value = "", hide_default_value = true)]
    target_kubeconfig: String,
    /// The cluster with the machine objects: a kubeconfig, empty for the target, or "inClusterConfig"
    #[arg(long, value_name = "FILE", default_value = "", hide_default_value = true)]
    control_kubeconfig: String,
    /// The address for /healthz, /readyz and /metrics
    #[arg(long, default_value = "0.0.0.0")]
    address: IpAddr,
    /// Their port [default: 10258, or 10259 for --role machines]
    #[arg(long)]
    port: Option<u16>,
    #[command(flatten)]
    pub logging: Logging,
    #[command(flatten)]
    election: Election,
    #[command(flatten)]
    machines: Machines,
    #[command(flatten)]
    safety: Safety,
}

/// The flags that shape the log.
#[derive(Args)]
pub struct Logging {
    /// 4 and above also log each failed call
    #[arg(long = "v", short = 'v', value_name = "LEVEL", default_value_t = 0)]
    pub verbosity: u8,
    /// How log lines look
    #[arg(long, value_name = "FORMAT", default_value = "klog")]
    pub log_format: Format,
}

#[derive(Args)]
#[command(next_help_heading = "Machines")]
struct Machines {
    /// How long a new machine may take to become Running
    #[arg(long, value_name = "TIME", default_value = "20m", value_parser = duration::parse)]
    machine_creation_timeout: SignedDuration,
    /// How long a Node may be unhealthy
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = duration::parse)]
    machine_health_timeout: SignedDuration,
    /// How long a VM without a Ready Node may fail a check of the cloud; 0 only reports it
    #[arg(long, value_name = "TIME", default_value = "3m", value_parser = duration::parse)]
    machine_impaired_timeout: SignedDuration,
    /// How long a drain waits for pods before it uses force
    #[arg(long, value_name = "TIME", default_value = "2h", value_parser = duration::parse)]
    machine_drain_timeout: SignedDuration,
    /// For how many periods of 20s an eviction may be refused before the pod is deleted
    #[arg(long, value_name = "COUNT", default_value_t = 360, value_parser = clap::value_parser!(i32).range(0..))]
    machine_max_evict_retries: i32,
    /// How long a drain waits for a volume to detach, after its pod's grace period
    #[arg(long, value_name = "TIME", default_value = "2m", value_parser = duration::parse)]
    machine_pv_detach_timeout: SignedDuration,
    /// How long a drain waits for a volume to attach elsewhere
    #[arg(long, value_name = "TIME", default_value = "90s", value_parser = duration::parse)]
    machine_pv_reattach_timeout: SignedDuration,
    /// How long an in-place update may take
    #[arg(long, value_name = "TIME", default_value = "20m", value_parser = duration::parse)]
    machine_inplace_update_timeout: SignedDuration,
    /// How long a preserved machine is kept
    #[arg(long, value_name = "TIME", default_value = "96h", value_parser = duration::parse)]
    machine_preserve_timeout: SignedDuration,
    /// The longest wait between launches while capacity or quota has run out
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = duration::parse)]
    resource_exhausted_retry: SignedDuration,
    /// The first wait before a pool whose new machines keep failing tries again
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = duration::parse)]
    pool_backoff: SignedDuration,
    /// The Node conditions that make a machine unhealthy unless they are False
    #[arg(long, value_name = "LIST", default_value_t = MachineSettings::default().node_conditions)]
    node_conditions: String,
    /// Extra groups for bootstrap tokens, separated by commas
    #[arg(long, value_name = "LIST", default_value = "", hide_default_value = true, value_parser = token_groups)]
    bootstrap_token_auth_extra_groups: String,
    /// How often the cloud is asked about machines that are joining or unhealthy
    #[arg(long, value_name = "TIME", default_value = "15s", value_parser = positive)]
    cloud_poll_period: SignedDuration,
    /// Keep the autoscaler from removing a pool's Nodes during its rollout
    #[arg(long, value_name = "BOOL", default_value = "true", num_args = 0..=1, require_equals = true, default_missing_value = "true", action = ArgAction::Set, value_parser = go_bool)]
    autoscaler_scaledown_annotation_during_rollout: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Safety")]
struct Safety {
    /// How long an API server must be silent before the freeze is announced; acts stop at once
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = duration::parse)]
    machine_safety_apiserver_statuscheck_timeout: SignedDuration,
    /// How often the API servers are probed while all is well
    #[arg(long, value_name = "TIME", default_value = "1m", value_parser = positive)]
    machine_safety_apiserver_statuscheck_period: SignedDuration,
    /// The longest time between two sweeps for orphans
    #[arg(long, value_name = "TIME", default_value = "15m", value_parser = positive)]
    machine_safety_orphan_vms_period: SignedDuration,
    /// How far apart two sweeps must be before an orphan is collected
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = duration::parse)]
    orphan_grace: SignedDuration,
    /// How long after a launch the cloud may still fail to show the VM
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = duration::parse)]
    cloud_consistency_window: SignedDuration,
    /// How many machines over its limit freeze a set
    #[arg(long, value_name = "COUNT", default_value_t = 2, value_parser = clap::value_parser!(i32).range(0..))]
    safety_up: i32,
    /// How many of those must go before it thaws
    #[arg(long, value_name = "COUNT", default_value_t = 1, value_parser = clap::value_parser!(i32).range(0..))]
    safety_down: i32,
}

impl McmFlags {
    /// What the flags and the environment amount to.
    pub fn into_options(self) -> anyhow::Result<Options> {
        let Self { machines, safety, .. } = &self;
        let file = |path: &str| Source::Kubeconfig { path: Some(path.into()), context: None };
        let target = match self.target_kubeconfig.as_str() {
            "" => Some(Source::InCluster),
            "none" => None,
            path => Some(file(path)),
        };
        let control = match self.control_kubeconfig.as_str() {
            "" => {
                target.clone().ok_or_else(|| anyhow::anyhow!("--target-kubeconfig=none needs --control-kubeconfig"))?
            }
            "inClusterConfig" => Source::InCluster,
            path => file(path),
        };
        let only = self.role.map(|role| match role {
            RoleFlag::Deployments => Role::Deployments,
            RoleFlag::Machines => Role::Machines,
        });
        let port = self.port.unwrap_or(if only == Some(Role::Machines) { 10259 } else { 10258 });
        Ok(Options {
            only,
            listen: SocketAddr::new(self.address, port),
            election: self.election.timing()?,
            endpoints: Endpoints::from_env()?,
            machines: machines.settings(safety.cloud_consistency_window, target.is_some()),
            pools: PoolSettings {
                safety_up: safety.safety_up,
                safety_down: safety.safety_down,
                annotate_during_rollout: machines.autoscaler_scaledown_annotation_during_rollout,
                has_target: target.is_some(),
                backoff_base: machines.pool_backoff,
            },
            token_groups: machines.bootstrap_token_auth_extra_groups.clone(),
            exhausted_retry: Some(machines.resource_exhausted_retry)
                .filter(|retry| !retry.is_zero())
                .unwrap_or(DEFAULT_EXHAUSTED_RETRY),
            sweep_period: safety.machine_safety_orphan_vms_period,
            orphan_grace: safety.orphan_grace,
            probe_period: safety.machine_safety_apiserver_statuscheck_period.unsigned_abs(),
            freeze_after: safety.machine_safety_apiserver_statuscheck_timeout.unsigned_abs(),
            namespace: self.namespace,
            control,
            target,
        })
    }
}

impl Machines {
    fn settings(&self, consistency_window: SignedDuration, has_target: bool) -> MachineSettings {
        MachineSettings {
            timeouts: Timeouts {
                creation: self.machine_creation_timeout,
                health: self.machine_health_timeout,
                drain: self.machine_drain_timeout,
                in_place_update: self.machine_inplace_update_timeout,
                preserve: self.machine_preserve_timeout,
                eviction: EVICTION_PERIOD * self.machine_max_evict_retries,
            },
            node_conditions: self.node_conditions.clone(),
            impaired_timeout: self.machine_impaired_timeout,
            detach_timeout: self.machine_pv_detach_timeout,
            reattach_timeout: self.machine_pv_reattach_timeout,
            poll_period: self.cloud_poll_period,
            consistency_window,
            has_target,
        }
    }
}

/// The API server refuses a token with any other group, and no machine would ever join.
fn token_groups(text: &str) -> Result<String, &'static str> {
    let is_valid = text.is_empty() || text.split(',').all(|group| group.starts_with("system:bootstrappers:"));
    is_valid.then(|| text.into()).ok_or("each group must start with system:bootstrappers:")
}
