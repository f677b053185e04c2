//! What makes a set or deployment valid, and a deployment's strategy in numbers.

use herdsman_api::keys::label;
use herdsman_api::mcm::{MachineDeployment, MachineSet, MachineTemplate, UpdateLimits};
use herdsman_api::{IntOrString, Meta, Selector};

use super::PoolSettings;
use super::draft::count;
use crate::reason::Reason;
use crate::timeouts;

/// Far more than a cluster can hold, so a higher number is a slip that would cost real money.
const MAX_REPLICAS: i32 = 100_000;

/// How old Machines give way to new ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Method {
    Rolling,
    Recreate,
    InPlaceAuto,
    InPlaceManual,
}

/// A valid strategy, worked out for the deployment's replicas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Pace {
    pub method: Method,
    pub replicas: usize,
    pub surge: usize,
    pub unavailable: usize,
}

impl Pace {
    /// The most Machines that a rollout may have.
    pub fn ceiling(self) -> usize {
        if self.replicas == 0 { 0 } else { self.replicas + self.surge }
    }

    /// The fewest available Machines that a rollout may leave.
    pub fn floor(self) -> usize {
        self.replicas - self.unavailable
    }

    pub fn is_in_place(self) -> bool {
        matches!(self.method, Method::InPlaceAuto | Method::InPlaceManual)
    }
}

/// Whether a set is valid.
pub fn set(set: &MachineSet) -> Result<(), Reason> {
    pool(&set.metadata, set.spec.replicas, &set.spec.selector, &set.spec.template)
}

/// Whether a deployment is valid for a controller that has a target cluster.
pub fn check_deployment(object: &MachineDeployment) -> Result<(), Reason> {
    deployment(object, &PoolSettings { has_target: true, ..PoolSettings::default() }).map(drop)
}

pub(super) fn deployment(deployment: &MachineDeployment, settings: &PoolSettings) -> Result<Pace, Reason> {
    let spec = &deployment.spec;
    pool(&deployment.metadata, spec.replicas, &spec.selector, &spec.template)?;
    let hash = label::TEMPLATE_HASH;
    if spec.selector.match_labels.contains_key(hash) || spec.selector.match_expressions.iter().any(|t| t.key == hash) {
        return Err(Reason::invalid("spec.selector", format_args!("the label {hash} is the controller's to set")));
    }
    not_negative("spec.revisionHistoryLimit", spec.revision_history_limit.unwrap_or(0))?;
    not_negative("spec.progressDeadlineSeconds", spec.progress_deadline_seconds.unwrap_or(0))?;
    pace(deployment, settings)
}

fn pool(meta: &Meta, replicas: i32, selector: &Selector, template: &MachineTemplate) -> Result<(), Reason> {
    Reason::flaw_of(meta).map_or(Ok(()), Err)?;
    not_negative("spec.replicas", replicas)?;
    if replicas > MAX_REPLICAS {
        return Err(Reason::invalid("spec.replicas", format_args!("{replicas} is above the limit of {MAX_REPLICAS}")));
    }
    if selector.is_empty() {
        return Err(Reason::invalid("spec.selector", "it is empty, and would select every machine"));
    }
    let labels = &template.metadata.labels;
    if let Some((key, value)) = selector.match_labels.iter().find(|&(key, value)| labels.get(key) != Some(value)) {
        let problem = format_args!("{key}={value} is not among spec.template.metadata.labels");
        return Err(Reason::invalid("spec.selector.matchLabels", problem));
    }
    for (index, test) in selector.match_expressions.iter().enumerate() {
        let problem = match test.passes(labels) {
            Some(true) => continue,
            Some(false) => "spec.template.metadata.labels do not pass it".into(),
            None => format!("the operator {:?} is not In, NotIn, Exists or DoesNotExist", test.operator),
        };
        return Err(Reason::invalid(&format!("spec.selector.matchExpressions[{index}]"), problem));
    }
    for (field, value) in [("kind", &template.spec.class.kind), ("name", &template.spec.class.name)] {
        if value.is_empty() {
            return Err(required(&format!("spec.template.spec.class.{field}")));
        }
    }
    timeouts::check(&template.spec, &meta.annotations, "spec.template.spec")?;
    timeouts::check(&template.spec, &template.metadata.annotations, "spec.template.spec")
}

fn pace(deployment: &MachineDeployment, settings: &PoolSettings) -> Result<Pace, Reason> {
    let (strategy, replicas) = (&deployment.spec.strategy, count(deployment.spec.replicas));
    match strategy.kind.as_str() {
        "Recreate" => Ok(Pace { method: Method::Recreate, replicas, surge: 0, unavailable: 0 }),
        "RollingUpdate" => {
            let path = "spec.strategy.rollingUpdate";
            limited(Method::Rolling, replicas, strategy.rolling_update.as_ref().ok_or_else(|| required(path))?, path)
        }
        "InPlaceUpdate" if !settings.has_target => {
            Err(Reason::invalid("spec.strategy.type", "InPlaceUpdate needs a target cluster"))
        }
        "InPlaceUpdate" => {
            let path = "spec.strategy.inPlaceUpdate";
            let update = strategy.in_place_update.as_ref().ok_or_else(|| required(path))?;
            match update.orchestration_type.as_str() {
                "Auto" => limited(Method::InPlaceAuto, replicas, &update.limits, path),
                "Manual" => Ok(Pace { surge: 0, ..limited(Method::InPlaceManual, replicas, &update.limits, path)? }),
                other => {
                    let problem = format_args!("{other:?} is not Auto or Manual");
                    Err(Reason::invalid(&format!("{path}.orchestrationType"), problem))
                }
            }
        }
        other => {
            let problem = format_args!("{other:?} is not RollingUpdate, Recreate or InPlaceUpdate");
            Err(Reason::invalid("spec.strategy.type", problem))
        }
    }
}

fn limited(method: Method, replicas: usize, limits: &UpdateLimits, path: &str) -> Result<Pace, Reason> {
    let surge = hundredths(limits.max_surge.as_ref(), replicas, path, "maxSurge")?.div_ceil(100);
    let unavailable = hundredths(limits.max_unavailable.as_ref(), replicas, path, "maxUnavailable")? / 100;
    // With no room on either side a rollout could never begin.
    let unavailable = if surge == 0 { unavailable.max(1) } else { unavailable };
    Ok(Pace { method, replicas, surge, unavailable: unavailable.min(replicas) })
}

/// A count or a percentage of the replicas, in hundredths of a machine.
fn hundredths(limit: Option<&IntOrString>, replicas: usize, path: &str, field: &str) -> Result<usize, Reason> {
    let limit = limit.ok_or_else(|| required(&format!("{path}.{field}")))?;
    let value = match limit {
        IntOrString::Int(machines) => usize::try_from(*machines).ok().map(|machines| machines.saturating_mul(100)),
        IntOrString::String(text) => {
            let percent = text.strip_suffix('%').and_then(|digits| digits.parse::<usize>().ok());
            percent.map(|percent| percent.saturating_mul(replicas))
        }
    };
    value.ok_or_else(|| {
        let problem = format_args!("{:?} is neither a count like 1 nor a percentage like 25%", limit.to_string());
        Reason::invalid(&format!("{path}.{field}"), problem)
    })
}

fn not_negative(field: &str, value: i32) -> Result<(), Reason> {
    if value < 0 { Err(Reason::invalid(field, format_args!("{value} is negative"))) } else { Ok(()) }
}

fn required(field: &str) -> Reason {
    Reason::invalid(field, "it is required")
}
