//! Merge patches that touch only what has changed, so that fields unknown to Herdsman stay.

use herdsman_api::Object;
use serde_json::{Map, Value};

/// The part of an object that a write changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Everything but the status.
    Main,
    /// The same, and the server stops recording who wrote which field, which is a quarter of its work on a write.
    MainUntracked,
    /// The status.
    Status,
    /// The decision on a request for a certificate.
    Approval,
}

impl Part {
    pub(super) fn subresource(self) -> Option<&'static str> {
        match self {
            Self::Main | Self::MainUntracked => None,
            Self::Status => Some("status"),
            Self::Approval => Some("approval"),
        }
    }
}

type Fields = Map<String, Value>;

pub fn between<T: Object>(before: &T, after: &T, part: Part) -> serde_json::Result<Value> {
    let (old, new) = (serde_json::to_value(before)?, serde_json::to_value(after)?);
    // A type leaves these out when its own fields are empty, though the object has others.
    let sections: &[&str] = if part.subresource().is_none() { &["metadata", "spec"] } else { &["status"] };
    let (nothing, mut patch) = (Fields::new(), Value::Object(Fields::new()));
    for &section in sections {
        let new = new[section].as_object().unwrap_or(&nothing);
        let mut changes = difference(old[section].as_object().unwrap_or(&nothing), new);
        if part == Part::Status {
            // A count that is absent reads as zero, and kubectl would show a blank.
            changes.extend(
                new.iter().filter(|(_, value)| value.is_number()).map(|(key, value)| (key.clone(), value.clone())),
            );
        }
        if !changes.is_empty() {
            patch[section] = changes.into();
        }
    }
    if part == Part::MainUntracked {
        patch["metadata"]["managedFields"] = serde_json::json!([{}]);
    }
    patch["metadata"]["resourceVersion"] = before.meta().resource_version.as_str().into();
    Ok(patch)
}

fn difference(old: &Fields, new: &Fields) -> Fields {
    let removed = old.keys().filter(|key| !new.contains_key(*key)).map(|key| (key.clone(), Value::Null));
    let changed = new.iter().filter(|&(key, value)| old.get(key) != Some(value)).map(|(key, value)| {
        match (old.get(key), value) {
            (Some(Value::Object(old)), Value::Object(new)) => (key.clone(), difference(old, new).into()),
            _ => (key.clone(), value.clone()),
        }
    });
    removed.chain(changed).collect()
}

#[cfg(test)]
mod tests {
    use herdsman_api::core::Node;
    use serde_json::json;

    use super::*;

    #[test]
    fn emptying_a_trimmed_section_does_not_delete_it() {
        let stored = json!({ "metadata": { "resourceVersion": "7", "labels": { "a": "1", "b": "2" } }, "spec": { "unschedulable": true } });
        let before: Node = serde_json::from_value(stored).unwrap();
        let mut after = before.clone();
        after.spec.unschedulable = false;
        after.metadata.set_label("a", None);
        let wanted = json!({ "metadata": { "resourceVersion": "7", "labels": { "a": null } }, "spec": { "unschedulable": null } });
        assert_eq!(between(&before, &after, Part::Main).unwrap(), wanted);
    }
}
