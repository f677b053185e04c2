//! Reads EC2's status checks and scheduled events as a VM's health.

use herdsman_plan::vm::{Health, VmState};
use jiff::Timestamp;
use serde::Deserialize;

use super::replies::{Items, State};

/// Events that are over linger for days, with descriptions that begin so.
const OVER: [&str; 3] = ["[Completed]", "[Canceled]", "[Cancelled]"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Statuses {
    pub instance_status_set: Items<Status>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Status {
    pub instance_id: String,
    instance_state: State,
    system_status: Check,
    instance_status: Check,
    attached_ebs_status: Check,
    events_set: Items<Event>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Check {
    status: String,
    details: Items<Detail>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Detail {
    impaired_since: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Event {
    code: String,
    description: String,
    not_before: String,
}

impl Status {
    pub fn health(&self) -> Health {
        if self.instance_state.read() != VmState::Running {
            return Health::Unknown;
        }
        // A bad host or disk makes the guest fail too, so they come first.
        let checks = [
            ("system", &self.system_status),
            ("attached EBS", &self.attached_ebs_status),
            ("instance", &self.instance_status),
        ];
        let with_status = |status| checks.iter().find(|(_, check)| check.status == status);
        if let Some((name, check)) = with_status("impaired") {
            let since = check.details.item.iter().filter_map(|detail| detail.impaired_since.parse().ok()).min();
            Health::Impaired { check: format!("{name} reachability"), since }
        } else if let Some(maintenance) = self.next_event() {
            maintenance
        } else if with_status("initializing").is_some() {
            Health::Initialising
        } else if self.system_status.status == "ok" && self.instance_status.status == "ok" {
            Health::Reachable
        } else {
            Health::Unknown
        }
    }

    fn next_event(&self) -> Option<Health> {
        let is_due = |event: &&Event| !OVER.iter().any(|mark| event.description.starts_with(mark));
        let events =
            self.events_set.item.iter().filter(is_due).map(|event| (event.not_before.parse().ok(), &event.code));
        let (not_before, code) = events.min_by_key(|&(start, code)| (start.unwrap_or(Timestamp::MAX), code))?;
        Some(Health::MaintenanceScheduled { event: code.clone(), not_before })
    }
}
