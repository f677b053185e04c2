//! A machine's timeouts: its own where it has them, else the controller's.

use herdsman_api::keys::annotation;
use herdsman_api::mcm::MachineSpec;
use herdsman_api::{StringMap, duration};
use jiff::SignedDuration;

use crate::reason::Reason;

/// The time that one of `maxEvictRetries` stands for.
pub const EVICTION_PERIOD: SignedDuration = SignedDuration::from_secs(20);

/// How long a machine may take over each thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Timeouts {
    /// To become Running.
    pub creation: SignedDuration,
    /// To recover.
    pub health: SignedDuration,
    /// To be drained.
    pub drain: SignedDuration,
    /// To be updated in place.
    pub in_place_update: SignedDuration,
    /// To be kept for diagnosis.
    pub preserve: SignedDuration,
    /// To get a pod's eviction granted.
    pub eviction: SignedDuration,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self {
            creation: SignedDuration::from_mins(20),
            health: SignedDuration::from_mins(10),
            drain: SignedDuration::from_hours(2),
            in_place_update: SignedDuration::from_mins(20),
            preserve: SignedDuration::from_hours(96),
            eviction: EVICTION_PERIOD * 360,
        }
    }
}

impl Timeouts {
    /// These timeouts with a spec's own laid over them, and the first of those that is not valid.
    /// A bad field keeps the default, so that it cannot block a deletion.
    pub fn overlaid(mut self, spec: &MachineSpec, annotations: &StringMap, spec_path: &str) -> (Self, Option<Reason>) {
        let mut invalid = None;
        let fields = [
            ("creationTimeout", &spec.creation_timeout, &mut self.creation),
            ("healthTimeout", &spec.health_timeout, &mut self.health),
            ("drainTimeout", &spec.drain_timeout, &mut self.drain),
            ("inPlaceUpdateTimeout", &spec.in_place_update_timeout, &mut self.in_place_update),
            ("machinePreserveTimeout", &spec.machine_preserve_timeout, &mut self.preserve),
        ];
        for (field, text, timeout) in fields {
            match text.as_deref().map(duration::parse) {
                None => {}
                Some(Ok(own)) => *timeout = own,
                Some(Err(error)) => invalid = invalid.or(Some(Reason::invalid(&format!("{spec_path}.{field}"), error))),
            }
        }
        let key = annotation::EFFECTIVE_CREATION_TIMEOUT;
        match annotations.get(key).map(|text| duration::parse(text)) {
            None => {}
            Some(Ok(own)) => self.creation = own,
            Some(Err(error)) => invalid = invalid.or(Some(Reason::invalid(&format!("annotation {key}"), error))),
        }
        match spec.max_evict_retries {
            None => {}
            Some(retries @ 0..) => self.eviction = EVICTION_PERIOD * retries,
            Some(retries) => {
                let field = format!("{spec_path}.maxEvictRetries");
                invalid = invalid.or(Some(Reason::invalid(&field, format_args!("{retries} is negative"))));
            }
        }
        (self, invalid)
    }
}

/// Checks the timeouts of a spec that sits at `spec_path` in an object with these annotations.
pub fn check(spec: &MachineSpec, annotations: &StringMap, spec_path: &str) -> Result<(), Reason> {
    Timeouts::default().overlaid(spec, annotations, spec_path).1.map_or(Ok(()), Err)
}
