//! Whether a controller is at work. Without one, a status is only its last word.

use herdsman_api::core::Lease;
use herdsman_api::{Object, Time};
use herdsman_control::caph;
use herdsman_control::inspect::Snapshot;
use herdsman_control::mcm::{DEPLOYMENT_LEASE, MACHINE_LEASE};
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::page::{Page, Tone};

/// A Lease's times come from its holder's clock.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(30);

/// Why no controller is known to hold a Lease.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "state", rename_all_fields = "camelCase")]
pub enum Vacancy {
    /// The Leases could not be read.
    Unknown,
    /// There is no such Lease.
    Missing { lease: &'static str },
    /// A controller without leader election made it, and may or may not still run.
    NeverHeld { lease: &'static str },
    /// Its holder gave it up, or has stopped renewing it.
    Abandoned { lease: &'static str, last_renewed: Time },
}

impl Vacancy {
    /// What is amiss with either role in a namespace.
    pub fn in_namespace(leases: Option<&[Lease]>, namespace: &str, now: Timestamp) -> Option<Self> {
        let Some(leases) = leases else { return Some(Self::Unknown) };
        let of = |name| {
            let lease = leases.iter().find(|lease| lease.metadata.namespace == namespace && lease.name() == name);
            Self::of(name, lease, now)
        };
        // When the machine role is away, that is the news.
        of(MACHINE_LEASE).or_else(|| of(DEPLOYMENT_LEASE))
    }

    /// What is amiss with `herdsman caph`, which may run in any namespace.
    pub fn of_caph(snapshot: &Snapshot, namespace: &str, now: Timestamp) -> Option<Self> {
        let named =
            snapshot.hetzner.leases.iter().chain(&snapshot.leases).flatten().filter(|it| it.name() == caph::LEASE);
        let vacancy = |lease| Self::of(caph::LEASE, Some(lease), now);
        match named.min_by_key(|&lease| (lease.metadata.namespace != namespace, vacancy(lease).is_some())) {
            Some(lease) => vacancy(lease),
            None if snapshot.hetzner.leases.is_some() => Some(Self::Missing { lease: caph::LEASE }),
            None => Some(Self::Unknown),
        }
    }

    /// Whether it is certain that no controller runs.
    pub fn is_problem(&self) -> bool {
        matches!(self, Self::Missing { .. } | Self::Abandoned { .. })
    }

    pub fn of(name: &'static str, lease: Option<&Lease>, now: Timestamp) -> Option<Self> {
        let Some(Lease { spec, .. }) = lease else { return Some(Self::Missing { lease: name }) };
        let Ok(renewed) = spec.renew_time.parse::<Timestamp>() else { return Some(Self::NeverHeld { lease: name }) };
        let term = SignedDuration::from_secs(spec.lease_duration_seconds.into()) + CLOCK_SKEW;
        let is_abandoned = spec.holder_identity.is_empty() || now.duration_since(renewed) > term;
        is_abandoned.then(|| Self::Abandoned { lease: name, last_renewed: renewed.into() })
    }

    pub fn write(&self, page: &mut Page) {
        const IDLE: &str = "Statuses may be out of date, and nothing moves until a controller runs.";
        page.gap();
        match self {
            Self::Unknown => {
                page.say("", Tone::Faint, "The Leases cannot be read, so a controller may or may not run.")
            }
            Self::NeverHeld { lease } => {
                let text = format!("No controller holds the Lease {lease}: one runs without leader election, or none.");
                page.say("", Tone::Faint, &text);
            }
            Self::Missing { lease } => {
                page.warn(&format!("No controller holds the Lease {lease}, which does not exist. {IDLE}"))
            }
            Self::Abandoned { lease, last_renewed } => {
                let when = page.when(*last_renewed);
                page.warn(&format!("No controller holds the Lease {lease}, last renewed {when}. {IDLE}"));
            }
        }
    }
}
