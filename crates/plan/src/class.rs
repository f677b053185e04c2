//! Finalizers and messages on classes and their Secrets.

use herdsman_api::core::Secret;
use herdsman_api::keys::{annotation, finalizer};
use herdsman_api::mcm::MachineClass;

use crate::reason::{Cause, Reason};
use crate::{Event, Plan, Write};

/// What depends on a class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dependants {
    /// Some Machine refers to it.
    Machines,
    /// No Machine does, and the cloud has not been searched for leaks since.
    Unknown,
    /// It is the last way to this many orphans that will be collected.
    Orphans(usize),
    /// Nothing.
    None,
}

/// Keeps a class for as long as a VM may need it, and says on it what is wrong.
pub fn plan_class(stored: &MachineClass, dependants: Dependants, problem: Option<Reason>) -> Plan {
    let mut class = stored.clone();
    match dependants {
        Dependants::Machines => class.metadata.set_finalizer(finalizer::MANAGER, true),
        Dependants::None => class.metadata.set_finalizer(finalizer::MANAGER, false),
        Dependants::Unknown | Dependants::Orphans(_) => {}
    }
    let reason = problem.or_else(|| match dependants {
        Dependants::Orphans(count) if class.metadata.is_deleting() => {
            Some(Reason::new(Cause::OrphansRemain, count.to_string()))
        }
        _ => None,
    });
    let text = reason.as_ref().map(|reason| format!("{}: {reason}", reason.cause.name()));
    class.metadata.set_annotation(annotation::PROBLEM, text.as_deref());

    let mut plan = Plan::default();
    if stored.metadata.annotation(annotation::PROBLEM) != text.as_deref() {
        plan.events.extend(reason.as_ref().map(Event::from));
    }
    if class != *stored {
        plan.act(Write::Update(class.into()));
    }
    Plan { reason, ..plan }
}

/// Keeps a Secret for as long as a class refers to it.
pub fn plan_secret(stored: &Secret, in_use: bool) -> Plan {
    let mut metadata = stored.metadata.clone();
    metadata.set_finalizer(finalizer::SECRET, in_use);
    let mut plan = Plan::default();
    if metadata != stored.metadata {
        plan.act(Write::Update(Secret { metadata, ..stored.clone() }.into()));
    }
    plan
}

/// Checks the part of a class that the autoscaler reads.
pub fn check_node_template(class: &MachineClass) -> Result<(), Reason> {
    let Some(shape) = &class.node_template else { return Ok(()) };
    let resources = ["cpu", "gpu", "memory"].into_iter().filter(|name| !shape.capacity.contains_key(*name));
    let fields = [("instanceType", &shape.instance_type), ("region", &shape.region), ("zone", &shape.zone)];
    let mut missing = resources
        .map(|name| format!("capacity.{name}"))
        .chain(fields.into_iter().filter(|(_, value)| value.is_empty()).map(|(name, _)| name.into()));
    missing
        .next()
        .map_or(Ok(()), |field| Err(Reason::new(Cause::InvalidClass, format!("nodeTemplate.{field}: is required"))))
}
