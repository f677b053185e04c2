//! What one run of one scenario yields.

use std::collections::BTreeMap;

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Metric {
    WallSeconds,
    /// From the creation of the last object until the last machine is ready.
    TailSeconds,
    CpuSeconds,
    PeakMib,
    Writes,
    Reads,
    Events,
    Ec2Calls,
    Ec2Refused,
    HetznerCalls,
    HetznerRefused,
    CallsAnHour,
}

impl Metric {
    pub fn label(self) -> &'static str {
        match self {
            Self::WallSeconds => "Wall time, s",
            Self::TailSeconds => "  after the last object",
            Self::CpuSeconds => "CPU, s",
            Self::PeakMib => "Peak RSS, MiB",
            Self::Writes => "Kubernetes writes",
            Self::Reads => "Kubernetes reads",
            Self::Events => "Events",
            Self::Ec2Calls => "EC2 calls",
            Self::HetznerCalls => "Hetzner calls",
            Self::Ec2Refused | Self::HetznerRefused => "  of which refused",
            Self::CallsAnHour => "Cloud calls an hour",
        }
    }

    /// How many decimals are worth showing.
    pub fn decimals(self) -> usize {
        match self {
            Self::WallSeconds | Self::TailSeconds | Self::CpuSeconds => 2,
            Self::PeakMib => 1,
            _ => 0,
        }
    }

    /// Whether it is a cost that each machine adds to.
    pub fn accrues(self) -> bool {
        !matches!(self, Self::WallSeconds | Self::TailSeconds | Self::PeakMib)
    }
}

/// Why a run does not count as a success.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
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

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Sample {
    pub figures: BTreeMap<Metric, f64>,
    /// The requests and calls behind the counts, such as `patch machines/status`.
    pub requests: BTreeMap<String, usize>,
    pub failure: Option<Failure>,
}
