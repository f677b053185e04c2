//! The notes that Herdsman keeps in a Machine's `status.lastKnownState`.
//!
//! They travel in status writes that happen anyway, and let sets, deployments and the commands
//! for people learn what a machine waits for without reading prose.

use herdsman_api::Time;
use herdsman_api::mcm::Machine;
use serde::{Deserialize, Serialize};
use serde_with::{As, DefaultOnError};

use crate::reason::Cause;

/// A machine's notes. Fields are only ever added.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    /// What the machine waits for, or why it failed. The words are in `lastOperation.description`.
    #[serde(with = "As::<DefaultOnError>")]
    pub cause: Option<Cause>,
    /// When that began.
    pub since: Option<Time>,
    /// When Herdsman stops waiting.
    pub deadline: Option<Time>,
    /// When the creation timeout began: at the first launch that the rate limit let through.
    pub started: Option<Time>,
    /// When the VM was launched.
    pub launched: Option<Time>,
    /// When the Node registered.
    pub registered: Option<Time>,
    /// When the machine first became Running.
    pub joined: Option<Time>,
    /// When Herdsman first saw the cloud's check fail that still fails.
    pub impaired: Option<Time>,
    /// Why the machine was given up on. It outlasts `cause`, into the deletion.
    #[serde(with = "As::<DefaultOnError>")]
    pub failed: Option<Cause>,
    /// The last freeze that the machine waited through, so that a restart does not make that time count.
    pub frozen: Option<(Time, Time)>,
    /// Whether every launch so far is known to have had no effect.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub never_launched: bool,
    /// Whether the Machine came with its VM, as after a restore.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub restored: bool,
}

impl Record {
    /// The notes on a machine. They are empty if another controller wrote its status.
    pub fn of(machine: &Machine) -> Self {
        serde_json::from_str(&machine.status.last_known_state).unwrap_or_default()
    }

    /// The stored form.
    pub fn encode(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

/// Whether a Machine was created with its VM already named, as a restore does it.
pub fn is_restored(machine: &Machine) -> bool {
    // Binding a VM edits the spec, so a first generation with one was born that way.
    machine.vm_id().is_some() && (machine.metadata.generation == 1 || Record::of(machine).restored)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(stored: &str) -> Record {
        let mut machine = Machine::default();
        machine.status.last_known_state = stored.into();
        Record::of(&machine)
    }

    #[test]
    fn the_stored_form_is_stable() {
        let stored = r#"{"cause":"VmImpaired","since":"2027-01-02T03:04:05Z","deadline":"2027-01-02T03:07:05Z","started":"2027-01-02T03:00:00Z","launched":"2027-01-02T03:00:01Z","registered":"2027-01-02T03:01:00Z","joined":"2027-01-02T03:01:30Z","impaired":"2027-01-02T03:04:05Z","failed":"VmGone","neverLaunched":true,"restored":true}"#;
        assert_eq!(read(stored).encode(), stored);
    }

    #[test]
    fn notes_of_other_versions_and_controllers_are_tolerated() {
        let later = read(r#"{"cause":"Novel","restored":true,"more":1}"#);
        assert_eq!(later, Record { restored: true, ..Record::default() });
        assert_eq!(read("Created vm-7"), Record::default());
    }
}
