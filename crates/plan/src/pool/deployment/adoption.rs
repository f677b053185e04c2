//! Which sets are a deployment's, and the hash label that keeps their Machines apart.

use herdsman_api::Object;
use herdsman_api::keys::{finalizer, label};

use crate::Write;
use crate::pool::draft::{adopt, controls, release, update};
use crate::pool::{DeploymentView, SetMembers, note, template};

/// The writes that must succeed before the deployment's sets can be counted.
pub(super) fn writes(view: &DeploymentView) -> Vec<Write> {
    let deployment = view.deployment;
    let mut writes = Vec::new();
    for members in view.sets.iter().filter(|members| !members.set.metadata.is_deleting()) {
        let meta = &members.set.metadata;
        match (deployment.spec.selector.matches(&meta.labels), controls(deployment, meta)) {
            (true, true) => writes.extend(next_hash_step(members)),
            (false, true) => writes.push(update(members.set, |set| release(&mut set.metadata))),
            (true, false) if meta.controller().is_none() => writes.push(update(members.set, |set| {
                adopt(deployment, &mut set.metadata);
                set.metadata.set_finalizer(finalizer::MANAGER, true);
                set.metadata.set_annotation(note::RESTORING, Some("true"));
            })),
            _ => {}
        }
    }
    writes
}

/// Gives a set without a hash one. The selector comes last, so that it never drops a Machine.
fn next_hash_step(members: &SetMembers) -> Vec<Write> {
    let (set, key) = (members.set, label::TEMPLATE_HASH);
    if set.spec.selector.match_labels.contains_key(key) {
        return Vec::new();
    }
    let Some(hash) = set.spec.template.metadata.labels.get(key) else {
        let hash = template::hash(&set.spec.template, set.name());
        return vec![update(set, |set| set.spec.template.metadata.labels.extend([(key.into(), hash)]))];
    };
    let machines = members.machines.iter().map(|&(machine, _)| machine);
    let unlabelled = machines.filter(|m| !m.metadata.is_deleting() && m.metadata.label(key) != Some(hash));
    let mut writes: Vec<_> = unlabelled.map(|m| update(m, |m| m.metadata.set_label(key, Some(hash)))).collect();
    // Machines that are still being created or restored would come without the label.
    if writes.is_empty() && !members.busy && !awaits_machines(members) {
        writes.push(update(set, |set| {
            set.metadata.set_label(key, Some(hash));
            set.spec.selector.match_labels.insert(key.into(), hash.clone());
        }));
    }
    writes
}

fn awaits_machines(members: &SetMembers) -> bool {
    members.set.metadata.annotation(note::RESTORING).is_some()
        && members.machines.len() < crate::pool::draft::count(members.set.spec.replicas)
}
