//! Keeping a machine's labels, annotations, taints and virtual capacity on its Node.

use std::collections::BTreeMap;

use herdsman_api::core::Node;
use herdsman_api::keys::{annotation, finalizer, label, node_condition};
use herdsman_api::mcm::NodeTemplate;
use herdsman_api::{ConditionStatus, Quantity};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::draft::Draft;

impl Draft<'_> {
    pub fn sync_node(&mut self) {
        let Some(node) = &mut self.node else { return };
        // Whoever is deleting the Node's Machine, here or after a move, has taken the finalizer off.
        if node
            .condition(node_condition::TERMINATING)
            .is_some_and(|condition| condition.status == ConditionStatus::True)
        {
            return;
        }
        let machine = self.view.machine;
        node.metadata.set_finalizer(finalizer::NODE, true);
        node.metadata.set_annotation(annotation::NOT_MANAGED, None);
        if machine.metadata.name.len() <= super::ownership::MAX_LABEL_BYTES {
            node.metadata.set_label(label::MACHINE_NAME, Some(&machine.metadata.name));
        }
        // An entry that could not be read would look as if it had been removed.
        if machine.metadata.flaw.is_none() {
            apply_template(node, &machine.spec.node_template);
        }
        if let Some(capacity) = self.view.class.virtual_capacity {
            apply_capacity(node, capacity);
        }
    }
}

fn apply_template(node: &mut Node, template: &NodeTemplate) {
    let last: NodeTemplate = last_applied(node, annotation::LAST_APPLIED_TEMPLATE);
    merge(&mut node.metadata.labels, &last.metadata.labels, &template.metadata.labels);
    merge(&mut node.metadata.annotations, &last.metadata.annotations, &template.metadata.annotations);
    let (wanted, earlier) = (&template.spec.taints, &last.spec.taints);
    node.spec.taints.retain(|taint| {
        wanted.iter().any(|kept| kept.is_same(taint)) || !earlier.iter().any(|ours| ours.is_same(taint))
    });
    wanted.iter().cloned().for_each(|taint| node.set_taint(taint));
    if (&last.metadata.labels, &last.metadata.annotations, earlier)
        != (&template.metadata.labels, &template.metadata.annotations, wanted)
    {
        record(node, annotation::LAST_APPLIED_TEMPLATE, template);
    }
}

/// Capacity and its record take a write each. A key enters the record first and leaves it last, so none is forgotten.
fn apply_capacity(node: &mut Node, wanted: &BTreeMap<String, Quantity>) {
    let last: BTreeMap<String, Quantity> = last_applied(node, annotation::LAST_APPLIED_CAPACITY);
    let capacity = &mut node.status.capacity;
    let size = capacity.len();
    capacity.retain(|name, _| wanted.contains_key(name) || !last.contains_key(name));
    let has_shrunk = capacity.len() < size;
    for (name, amount) in wanted {
        // The API server respells amounts, so only their values can be compared.
        if capacity.get(name).is_none_or(|held| !held.is_worth(amount)) {
            capacity.insert(name.clone(), amount.clone());
        }
    }
    let is_recorded = last.len() == wanted.len()
        && wanted.iter().all(|(name, amount)| last.get(name).is_some_and(|held| held.is_worth(amount)));
    match wanted.is_empty() {
        _ if has_shrunk || is_recorded => {}
        true => node.metadata.set_annotation(annotation::LAST_APPLIED_CAPACITY, None),
        false => record(node, annotation::LAST_APPLIED_CAPACITY, wanted),
    }
}

fn merge(live: &mut BTreeMap<String, String>, last: &BTreeMap<String, String>, wanted: &BTreeMap<String, String>) {
    live.retain(|key, _| !last.contains_key(key) || wanted.contains_key(key));
    live.extend(wanted.iter().map(|(key, value)| (key.clone(), value.clone())));
}

fn last_applied<T: DeserializeOwned + Default>(node: &Node, key: &str) -> T {
    node.metadata.annotation(key).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

fn record(node: &mut Node, key: &str, applied: &impl Serialize) {
    node.metadata.set_annotation(key, serde_json::to_string(applied).ok().as_deref());
}
