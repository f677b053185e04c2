//! A deployment's history: making the set for a template, numbering it, going back, and forgetting.

use herdsman_api::keys::{annotation, finalizer, label, taint};
use herdsman_api::mcm::{MachineDeployment, MachineSet, MachineSetSpec};
use herdsman_api::{Meta, Object};
use jiff::{SignedDuration, Timestamp};

use super::roster::{Member, Role, Roster};
use crate::pool::draft::count;
use crate::pool::{DeploymentView, note, template};
use crate::standing::after;
use crate::{Event, Plan};

/// How many of a reused set's earlier numbers are listed.
const EARLIER_NUMBERS: usize = 20;
/// Gardener polls every 5 s, and must see the old set beside the new one to believe in a rollout.
const OVERLAP: SignedDuration = SignedDuration::from_secs(12);

pub(super) fn number(meta: &Meta) -> i64 {
    meta.annotation(annotation::REVISION).and_then(|text| text.parse().ok()).unwrap_or(0)
}

pub(super) fn highest_old(roster: &Roster) -> i64 {
    roster.old().map(|member| number(&member.set.metadata)).max().unwrap_or(0)
}

/// The first hash for the deployment's template whose name and label are free, and the collisions on the way to it.
pub(super) fn free_hash(view: &DeploymentView, roster: &Roster) -> (String, i32) {
    let deployment = view.deployment;
    let mut collisions = deployment.status.collision_count.unwrap_or(0);
    loop {
        let hash = template::hash(&deployment.spec.template, &collisions.to_string());
        let label_taken = roster.sets().any(|set| set.metadata.label(label::TEMPLATE_HASH) == Some(&hash));
        if !label_taken && !(view.name_taken)(&template::set_name(deployment.name(), &hash)) {
            return (hash, collisions);
        }
        collisions = collisions.wrapping_add(1);
    }
}

/// An empty set for the deployment's template.
pub(super) fn new_set(view: &DeploymentView, roster: &Roster) -> MachineSet {
    let deployment = view.deployment;
    let (hash, _) = free_hash(view, roster);
    let (mut template, mut selector) = (deployment.spec.template.clone(), deployment.spec.selector.clone());
    template.metadata.labels.insert(label::TEMPLATE_HASH.into(), hash.clone());
    let metadata = Meta {
        name: template::set_name(deployment.name(), &hash),
        namespace: deployment.metadata.namespace.clone(),
        labels: template.metadata.labels.clone(),
        finalizers: vec![finalizer::MANAGER.into()],
        owner_references: vec![deployment.as_controller()],
        ..Meta::default()
    };
    selector.match_labels.insert(label::TEMPLATE_HASH.into(), hash);
    MachineSet { metadata, spec: MachineSetSpec { selector, template, ..Default::default() }, ..Default::default() }
}

/// Gives the current set the highest number, and all that flows to it from the deployment without a rollout.
pub(super) fn make_current(set: &mut MachineSet, deployment: &MachineDeployment, roster: &Roster) {
    let (meta, source) = (&mut set.metadata, &deployment.spec);
    let (own, highest) = (number(meta), highest_old(roster));
    if own <= highest {
        if own > 0 {
            let own = own.to_string();
            let earlier = meta.annotation(annotation::REVISION_HISTORY).into_iter().flat_map(|list| list.split(','));
            let numbers: Vec<_> = earlier.chain([own.as_str()]).collect();
            let latest = numbers[numbers.len().saturating_sub(EARLIER_NUMBERS)..].join(",");
            meta.set_annotation(annotation::REVISION_HISTORY, Some(&latest));
        }
        meta.set_annotation(annotation::REVISION, Some(&highest.saturating_add(1).to_string()));
    }
    copy_annotations(&deployment.metadata, meta);
    set.spec.min_ready_seconds = source.min_ready_seconds;
    set.spec.auto_preserve_failed_machine_max = source.auto_preserve_failed_machine_max;
    if !template::has_settings(&set.spec.template.spec, &source.template.spec) {
        template::take_settings(&mut set.spec.template.spec, &source.template.spec);
    }
}

fn copy_annotations(from: &Meta, to: &mut Meta) {
    let copied = from.annotations.iter().filter(|(key, _)| is_copied(key));
    to.annotations.extend(copied.map(|(key, value)| (key.clone(), value.clone())));
}

fn is_copied(key: &str) -> bool {
    const NEVER: [&str; 8] = [
        annotation::KUBECTL_LAST_APPLIED,
        annotation::REVISION,
        annotation::REVISION_HISTORY,
        annotation::DESIRED_REPLICAS,
        annotation::MAX_REPLICAS,
        annotation::UNFREEZE,
        annotation::TRIGGER_DELETION,
        taint::PREFER_NO_SCHEDULE,
    ];
    !NEVER.contains(&key) && !key.starts_with(note::PREFIX)
}

/// Gives the deployment the template and annotations of a revision, where 0 is the one before the current.
pub(super) fn roll_back(deployment: &mut MachineDeployment, roster: &Roster, revision: i64) -> Event {
    deployment.spec.rollback_to = None;
    let revision = if revision == 0 { highest_old(roster) } else { revision };
    let Some(member) = roster.members.iter().find(|member| revision > 0 && number(&member.set.metadata) == revision)
    else {
        return Event::warning("DeploymentRollbackRevisionNotFound", "No set has the revision to roll back to");
    };
    if member.up_to_date {
        let message = format!("Revision {revision} has the template that is already in use");
        return Event::warning("DeploymentRollbackTemplateUnchanged", message);
    }
    deployment.spec.template = member.set.spec.template.clone();
    deployment.spec.template.metadata.labels.remove(label::TEMPLATE_HASH);
    let meta = &mut deployment.metadata;
    let scaler_time = meta.annotations.remove_entry(annotation::SCALER_TIME);
    meta.annotations.retain(|key, _| !is_copied(key));
    copy_annotations(&member.set.metadata, meta);
    meta.annotations.extend(scaler_time);
    Event::normal("DeploymentRollback", format!("Rolled back to revision {revision}"))
}

/// The names of the empty old sets to delete. `sizes` are the sizes that this plan gives the sets.
pub(super) fn obsolete<'a>(
    deployment: &MachineDeployment,
    roster: &Roster<'a>,
    sizes: &[usize],
    now: Timestamp,
    plan: &mut Plan,
) -> Vec<&'a str> {
    let is_spare =
        |member: &Member| member.role == Role::Old && member.footprint() == 0 && !member.busy && !member.is_restoring();
    let spare = roster.members.iter().zip(sizes).filter(|&(member, &size)| size == 0 && is_spare(member));
    let spare = spare.map(|(member, _)| member).filter(|member| !member.set.metadata.is_deleting());
    // An empty twin of the current set is no history, and the original would roll the pool over to it.
    let (mut doomed, mut history): (Vec<&Member>, Vec<_>) = spare.partition(|member| member.up_to_date);
    let limit = deployment.spec.revision_history_limit.map_or(usize::MAX, count);
    let settled_at = match roster.current() {
        Some(current) if current.role == Role::New => None,
        Some(current) if deployment.spec.paused || super::status::is_complete(deployment, roster) => {
            Some(after(current.set.metadata.created(), OVERLAP))
        }
        _ => deployment.spec.paused.then_some(now),
    };
    match settled_at.filter(|_| history.len() > limit) {
        Some(time) if now < time => plan.wake_by(time),
        Some(_) => {
            history.sort_by_key(|member| number(&member.set.metadata));
            doomed.extend(&history[..history.len() - limit]);
        }
        None => {}
    }
    doomed.iter().map(|member| member.set.name()).collect()
}
