//! What makes an object of the Hetzner kinds acceptable. The webhooks, the planners and `herdsman check` all ask here.

mod cluster;
mod metal;
mod remediation;
mod server;

use std::fmt;

use herdsman_api::Object;
use herdsman_api::caph::keys::annotation;
use herdsman_api::caph::{HCloudMachineSpec, HetznerCluster};
pub use metal::host_clash;

use crate::reason::Reason;

/// Something to say about one field.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Remark {
    /// Such as `spec.sshKeys[0].name`.
    pub field: String,
    /// What is the matter, and what to do. It never quotes a URL, which may hold a password.
    pub problem: String,
}

impl Remark {
    /// Reads `field: problem`, the form of an object's flaw and of [`Reason::invalid`].
    pub fn parse(text: &str) -> Self {
        let (field, problem) = text.split_once(": ").unwrap_or(("spec", text));
        Self { field: field.into(), problem: problem.into() }
    }
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.field, self.problem)
    }
}

/// What the rules say about an object.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Verdict {
    /// Any of these keeps it out.
    pub errors: Vec<Remark>,
    /// These let it in, but it may not do what its author hopes.
    pub warnings: Vec<Remark>,
}

impl Verdict {
    /// Adds an error.
    pub fn refuse(&mut self, field: &str, problem: impl fmt::Display) {
        self.errors.push(Remark { field: field.into(), problem: problem.to_string() });
    }

    /// Adds a warning.
    pub fn warn(&mut self, field: &str, problem: impl fmt::Display) {
        self.warnings.push(Remark { field: field.into(), problem: problem.to_string() });
    }

    fn keep_fixed<T: PartialEq>(&mut self, field: &str, new: &T, old: &T, remedy: &str) {
        if new != old {
            self.refuse(field, format_args!("it cannot be changed; {remedy}"));
        }
    }

    fn keep_template<T: PartialEq>(&mut self, new: &T, old: &T) {
        self.keep_fixed("spec", new, old, "make a template of another name, and refer to that");
    }

    /// Warns of what an object would be refused for that is made from a template as it stands.
    fn expect_of_copies(&mut self, copy: &impl Rules) {
        let Verdict { errors, warnings } = state(copy);
        for Remark { field, problem } in errors.into_iter().chain(warnings) {
            self.warn(&format!("spec.template.{field}"), problem);
        }
    }

    fn first_error(check: impl FnOnce(&mut Self)) -> Result<(), Reason> {
        let mut verdict = Self::default();
        check(&mut verdict);
        verdict.errors.first().map_or(Ok(()), |error| Err(Reason::invalid(&error.field, &error.problem)))
    }
}

/// The rules of one kind.
pub trait Rules: Object {
    /// Whether ClusterClass tries out changes of this kind in dry runs, to learn whether it must make a new one.
    const IS_ROTATED: bool = false;

    /// What should hold at all times.
    fn check(&self, _verdict: &mut Verdict) {}

    /// What must hold only at its creation.
    fn check_new(&self, _verdict: &mut Verdict) {}

    /// What an update may not do.
    fn check_change(&self, _old: &Self, _verdict: &mut Verdict) {}
}

/// Judges the creation of an object.
pub fn creation<T: Rules>(object: &T) -> Verdict {
    let mut verdict = state(object);
    object.check_new(&mut verdict);
    verdict
}

/// Judges an update. What was already so is not held against it, or a faulty object could never lose its finalizers.
pub fn update<T: Rules>(new: &T, old: &T, is_dry_run: bool) -> Verdict {
    let (mut verdict, before) = (state(new), state(old));
    for (now, before) in [(&mut verdict.errors, before.errors), (&mut verdict.warnings, before.warnings)] {
        let before: std::collections::HashSet<_> = before.into_iter().collect();
        now.retain(|remark| !before.contains(remark));
    }
    let is_trial = T::IS_ROTATED && is_dry_run && new.meta().annotation(annotation::TOPOLOGY_DRY_RUN).is_some();
    if !is_trial {
        new.check_change(old, &mut verdict);
    }
    verdict
}

fn state<T: Rules>(object: &T) -> Verdict {
    let mut verdict = Verdict::default();
    match &object.meta().flaw {
        Some(flaw) => verdict.errors.push(Remark::parse(flaw)),
        None => object.check(&mut verdict),
    }
    verdict
}

/// Whether a HetznerCluster can be acted on. It asks less than admission does, so that no cluster stalls that has
/// worked under another controller.
pub fn check_cluster(cluster: &HetznerCluster) -> Result<(), Reason> {
    Reason::flaw_of(&cluster.metadata).map_or(Ok(()), Err)?;
    Verdict::first_error(|verdict| cluster::essentials(cluster, verdict))
}

/// Whether a server can be made from a spec.
pub fn check_server_spec(spec: &HCloudMachineSpec) -> Result<(), Reason> {
    Verdict::first_error(|verdict| server::spec("spec", spec, verdict))
}
