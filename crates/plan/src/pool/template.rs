//! Which parts of a template make a machine what it is, and which flow to existing machines.

use herdsman_api::duration;
use herdsman_api::keys::label;
use herdsman_api::mcm::{MachineSpec, MachineTemplate, NodeTemplate};

/// Whether two templates make the same machines, so that going from one to the other needs no rollout.
pub fn is_same(a: &MachineTemplate, b: &MachineTemplate) -> bool {
    identity(a).eq(identity(b))
}

/// The parts of a template whose change needs a rollout, in a fixed order, as (kind, key, value).
fn identity(template: &MachineTemplate) -> impl Iterator<Item = [&str; 3]> {
    let (meta, spec) = (&template.metadata, &template.spec);
    let labels = meta.labels.iter().filter(|(key, _)| *key != label::TEMPLATE_HASH);
    (labels.map(|(key, value)| ["label", key, value]))
        .chain(meta.annotations.iter().map(|(key, value)| ["annotation", key, value]))
        .chain(meta.finalizers.iter().map(|name| ["finalizer", name, ""]))
        .chain([["class", &spec.class.api_group, &spec.class.name], ["vm", &spec.provider_id, ""]])
}

/// The value of the hash label. It only tells sets apart, and is never used to compare templates.
pub(super) fn hash(template: &MachineTemplate, salt: &str) -> String {
    format!("{:010}", digest(identity(template).flatten().chain([salt])))
}

/// 32-bit FNV-1a of some texts, each ended by a byte that UTF-8 never uses.
pub(super) fn digest<'a>(texts: impl IntoIterator<Item = &'a str>) -> u32 {
    let bytes = texts.into_iter().flat_map(|text| text.bytes().chain([0xff]));
    bytes.fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// The name of a deployment's set for a hash.
pub(super) fn set_name(deployment: &str, hash: &str) -> String {
    const ALPHABET: &[u8] = b"456789bcdf";
    const LONGEST_PREFIX: usize = 253 - "-45678".len();
    let digits = hash.bytes().rev().take(5).filter_map(|digit| ALPHABET.get(usize::from(digit.wrapping_sub(b'0'))));
    let prefix = deployment.get(..LONGEST_PREFIX).unwrap_or(deployment).trim_end_matches('.');
    prefix.chars().chain(['-']).chain(digits.map(|&letter| char::from(letter))).collect()
}

/// Whether `spec` already has the settings that flow in place from `source`. Spelling does not count, because the
/// original respells durations.
pub(super) fn has_settings(spec: &MachineSpec, source: &MachineSpec) -> bool {
    has_settings_but_creation_timeout(spec, source) && same_duration(&spec.creation_timeout, &source.creation_timeout)
}

pub(super) fn has_settings_but_creation_timeout(spec: &MachineSpec, source: &MachineSpec) -> bool {
    spec.class.kind == source.class.kind
        && same_node_template(&spec.node_template, &source.node_template)
        && same_duration(&spec.health_timeout, &source.health_timeout)
        && same_duration(&spec.drain_timeout, &source.drain_timeout)
        && same_duration(&spec.in_place_update_timeout, &source.in_place_update_timeout)
        && same_duration(&spec.machine_preserve_timeout, &source.machine_preserve_timeout)
        && spec.disable_health_timeout == source.disable_health_timeout
        && spec.max_evict_retries == source.max_evict_retries
        && spec.node_conditions == source.node_conditions
}

/// Gives `spec` the settings that flow in place, and keeps what makes it this machine.
pub(super) fn take_settings(spec: &mut MachineSpec, source: &MachineSpec) {
    let own = std::mem::replace(spec, source.clone());
    spec.provider_id = own.provider_id;
    spec.class.name = own.class.name;
    spec.class.api_group = own.class.api_group;
}

fn same_node_template(a: &NodeTemplate, b: &NodeTemplate) -> bool {
    a.spec == b.spec && a.metadata.labels == b.metadata.labels && a.metadata.annotations == b.metadata.annotations
}

fn same_duration(a: &Option<String>, b: &Option<String>) -> bool {
    a == b || a.as_deref().map(duration::parse) == b.as_deref().map(duration::parse)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn template(value: serde_json::Value) -> MachineTemplate {
        serde_json::from_value(value).unwrap()
    }

    #[test]
    fn only_labels_annotations_class_and_vm_need_a_rollout() {
        let plain = template(json!({"metadata": {"labels": {"a": "1"}}, "spec": {"class": {"name": "c"}}}));
        let dressed = template(json!({
            "metadata": {"labels": {"a": "1", "machine-template-hash": "7"}, "annotations": null, "creationTimestamp": null},
            "spec": {"class": {"name": "c", "kind": "MachineClass"}, "drainTimeout": "1h0m0s", "defaultedLater": 3,
                     "nodeTemplate": {"metadata": {"labels": {"b": "2"}}}},
        }));
        assert!(is_same(&plain, &dressed));
        assert_eq!(hash(&plain, ""), hash(&dressed, ""));
        for other in [
            json!({"metadata": {"annotations": {"a": "1"}}, "spec": {"class": {"name": "c"}}}),
            json!({"metadata": {"labels": {"a": "1"}}, "spec": {"class": {"name": "d"}}}),
            json!({"metadata": {"labels": {"a": "1"}}, "spec": {"class": {"name": "c", "apiGroup": "g"}}}),
            json!({"metadata": {"labels": {"a": "1"}}, "spec": {"class": {"name": "c"}, "providerID": "vm"}}),
        ] {
            let other = template(other);
            assert!(!is_same(&plain, &other));
            assert_ne!(hash(&plain, ""), hash(&other, ""));
        }
    }

    #[test]
    fn set_names_are_valid_however_long_the_deployments() {
        assert_eq!(set_name("pool", "0000001239"), "pool-f7654");
        assert_eq!(set_name(&format!("{}.bbbbbb", "a".repeat(246)), "00000"), format!("{}-44444", "a".repeat(246)));
    }

    #[test]
    fn a_respelled_duration_is_the_same_setting() {
        let spec = |timeout: &str| MachineSpec { drain_timeout: Some(timeout.into()), ..MachineSpec::default() };
        assert!(has_settings(&spec("1h0m0s"), &spec("60m")));
        assert!(!has_settings(&spec("1h0m0s"), &spec("61m")));
    }
}
