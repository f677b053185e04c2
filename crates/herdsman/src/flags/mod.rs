//! The flags of the controllers, and what both have in common.

mod caph;
mod hosts;
mod mcm;

use anyhow::ensure;
use clap::{ArgAction, Args};
use herdsman_api::duration;
use herdsman_control::lease::Timing;
use jiff::SignedDuration;

pub use self::caph::CaphFlags;
pub use self::mcm::McmFlags;

#[derive(Args)]
#[command(next_help_heading = "Leader election")]
struct Election {
    /// Act only while holding the Lease
    #[arg(long, value_name = "BOOL", default_value = "true", num_args = 0..=1, require_equals = true, default_missing_value = "true", action = ArgAction::Set, value_parser = go_bool)]
    leader_elect: bool,
    /// How long a standby waits for a renewal before it takes over
    #[arg(long, value_name = "TIME", default_value = "15s", value_parser = positive)]
    leader_elect_lease_duration: SignedDuration,
    /// How long the leader goes on acting without a renewal
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = positive)]
    leader_elect_renew_deadline: SignedDuration,
    /// How often the Lease is renewed or looked at
    #[arg(long, value_name = "TIME", default_value = "2s", value_parser = positive)]
    leader_elect_retry_period: SignedDuration,
    #[arg(long, hide = true, value_parser = ["leases"])]
    leader_elect_resource_lock: Option<String>,
}

impl Election {
    fn timing(&self) -> anyhow::Result<Option<Timing>> {
        if !self.leader_elect {
            return Ok(None);
        }
        let timing = Timing {
            lease_duration: self.leader_elect_lease_duration.unsigned_abs(),
            renew_deadline: self.leader_elect_renew_deadline.unsigned_abs(),
            retry_period: self.leader_elect_retry_period.unsigned_abs(),
        };
        ensure!(
            timing.renew_deadline < timing.lease_duration,
            "--leader-elect-renew-deadline must be shorter than --leader-elect-lease-duration"
        );
        ensure!(
            timing.retry_period < timing.renew_deadline,
            "--leader-elect-retry-period must be shorter than --leader-elect-renew-deadline"
        );
        Ok(Some(timing))
    }
}

/// Flags that are accepted and have no effect: some with a value, and some switches.
fn ignored(valued: &'static [&str], switches: &'static [&str]) -> impl Iterator<Item = clap::Arg> {
    let hidden = |name: &&'static str| clap::Arg::new(*name).long(*name).hide(true).allow_negative_numbers(true);
    valued.iter().map(hidden).chain(switches.iter().map(move |name| hidden(name).num_args(0..=1).require_equals(true)))
}

fn positive(text: &str) -> anyhow::Result<SignedDuration> {
    let parsed = duration::parse(text)?;
    ensure!(parsed.is_positive(), "it must be longer than zero");
    Ok(parsed)
}

fn go_bool(text: &str) -> Result<bool, &'static str> {
    herdsman_api::go_bool(text).ok_or("write true or false")
}

/// An empty namespace would mean all of them, and mix the machines of different clusters.
fn namespace(text: &str) -> Result<String, &'static str> {
    let is_valid = (1..=63).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-');
    is_valid.then(|| text.into()).ok_or("a namespace has 1 to 63 lower-case letters, digits and hyphens")
}
