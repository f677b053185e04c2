//! What one run of one scenario yields.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Times come first, then costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Metric {
    WallSeconds,
    /// From the creation of the last object until the last machine is ready.
    TailSeconds,
    /// The wall time over that of a single host.
    TimesOneHost,
    /// Until a machine is Running that was asked for while others drain.
    LaunchSeconds,
    StatusSeconds,
    ExplainSeconds,
    OrphansSeconds,
    CheckSeconds,
    PreviewSeconds,
    ScrapeMillis,
    /// What the webhooks add to the median creation.
    AdmissionMillis,
    CpuSeconds,
    /// That of kube-apiserver and etcd.
    ServerCpuSeconds,
    PeakMib,
    /// Of resident memory, over the second half of the churn.
    GrowthMib,
    Writes,
    Reads,
    Events,
    Ec2Calls,
    Ec2Refused,
    HetznerCalls,
    HetznerRefused,
    RobotCalls,
    RobotRefused,
    CallsAnHour,
}

impl Metric {
    pub fn label(self) -> &'static str {
        match self {
            Self::WallSeconds => "Wall time, s",
            Self::TailSeconds => "  after the last object",
            Self::TimesOneHost => "  over that of one host",
            Self::LaunchSeconds => "A launch meanwhile, s",
            Self::StatusSeconds => "status, s",
            Self::ExplainSeconds => "explain, s",
            Self::OrphansSeconds => "orphans, s",
            Self::CheckSeconds => "check of 10 MB, s",
            Self::PreviewSeconds => "preview, s",
            Self::ScrapeMillis => "/metrics, ms",
            Self::AdmissionMillis => "Webhooks add, ms",
            Self::CpuSeconds => "CPU, s",
            Self::ServerCpuSeconds => "API server and etcd CPU, s",
            Self::GrowthMib => "RSS growth in the second half, MiB",
            Self::PeakMib => "Peak RSS, MiB",
            Self::Writes => "Kubernetes writes",
            Self::Reads => "Kubernetes reads",
            Self::Events => "Events",
            Self::Ec2Calls => "EC2 calls",
            Self::HetznerCalls => "Hetzner calls",
            Self::RobotCalls => "Robot calls",
            Self::Ec2Refused | Self::HetznerRefused | Self::RobotRefused => "  of which refused",
            Self::CallsAnHour => "Cloud calls an hour",
        }
    }

    /// How many decimals are worth showing.
    pub fn decimals(self) -> usize {
        match self {
            Self::PeakMib | Self::GrowthMib | Self::ScrapeMillis | Self::AdmissionMillis | Self::ServerCpuSeconds => 1,
            _ if self <= Self::CpuSeconds => 2,
            _ => 0,
        }
    }

    /// Whether it is a cost that each machine adds to.
    pub fn accrues(self) -> bool {
        self >= Self::CpuSeconds && !matches!(self, Self::PeakMib | Self::GrowthMib)
    }
}

/// Why a run does not count as a success.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", tag = "kind", content = "detail")]
pub enum Failure {
    /// The figures cover only the time until the limit.
    TimedOut(String),
    /// It finished, but the ledger shows an overshoot, a duplicate or a leak.
    Wrong(String),
    /// An earlier act in the same world did not finish, so there are no figures.
    Skipped(String),
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::TimedOut(detail) => write!(f, "timed out: {detail}"),
            Self::Wrong(detail) => write!(f, "wrong result: {detail}"),
            Self::Skipped(detail) => write!(f, "not run: {detail}"),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Sample {
    pub figures: BTreeMap<Metric, f64>,
    /// The requests and calls behind the counts, such as `patch machines/status`.
    pub requests: BTreeMap<String, usize>,
    pub failure: Option<Failure>,
}

/// The middle one of some values, or the mean of the middle two.
pub fn median(values: &mut [f64]) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    Some(values.get(values.len().checked_sub(1)? / 2)?.midpoint(values[values.len() / 2]))
}
