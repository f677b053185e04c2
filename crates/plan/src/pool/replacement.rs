//! The causes of a pool's last replacements, which outlive the Machines.

use herdsman_api::mcm::Machine;
use herdsman_api::{Meta, Time};
use serde::{Deserialize, Serialize};
use serde_with::{As, DefaultOnError};

use super::lineup::phase_since;
use super::note;
use super::report::{cause_of, shortened};
use crate::reason::Cause;

const KEPT: usize = 5;

/// A Machine that failed and was replaced.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Replacement {
    /// When it failed.
    pub time: Time,
    /// Its name.
    pub machine: String,
    /// Why it failed, if that is known.
    #[serde(with = "As::<DefaultOnError>", skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// Its last description.
    pub description: String,
}

impl Replacement {
    pub(super) fn of(machine: &Machine) -> Self {
        Self {
            time: phase_since(machine),
            machine: machine.metadata.name.clone(),
            cause: cause_of(machine),
            description: shortened(&machine.status.last_operation.description),
        }
    }
}

/// The last five replacements of a set or deployment, oldest first.
pub fn replacements(meta: &Meta) -> Vec<Replacement> {
    meta.annotation(note::REPLACEMENTS).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

/// Adds replacements to an object's list. Adding them again changes nothing.
pub(super) fn remember(meta: &mut Meta, more: impl IntoIterator<Item = Replacement>) {
    let mut all = replacements(meta);
    let known = all.len();
    for replacement in more {
        if !all[..known].iter().any(|held| held.machine == replacement.machine) {
            all.push(replacement);
        }
    }
    if all.len() > known {
        all.sort();
        let latest = &all[all.len().saturating_sub(KEPT)..];
        meta.set_annotation(note::REPLACEMENTS, serde_json::to_string(latest).ok().as_deref());
    }
}
