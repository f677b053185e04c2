//! Reading objects, including those with a field that cannot be read.

use herdsman_api::Object;
use serde_json::Value;
use serde_path_to_error::Segment;

use super::ApiError;

/// After this many bad fields, whatever holds the next one is left out whole.
const SINGLE_FIELDS: usize = 8;
const MAX_REPAIRS: usize = 32;

/// Reads an object. A bad field is left out and noted as its flaw, so that the object can still be reported on and deleted.
pub fn object<T: Object>(json: &[u8]) -> Result<T, ApiError> {
    if let Ok(object) = serde_json::from_slice(json) {
        return Ok(object);
    }
    let mut value: Value = serde_json::from_slice(json)?;
    let mut flaw = None;
    let mut object = T::default();
    for repairs in 0..=MAX_REPAIRS {
        match serde_path_to_error::deserialize(&value) {
            Ok(read) => {
                object = read;
                break;
            }
            Err(_) if repairs == MAX_REPAIRS => *object.meta_mut() = serde_json::from_value(value["metadata"].take())?,
            Err(error) => {
                flaw.get_or_insert_with(|| format!("{}: {}", error.path(), error.inner()));
                let segments: Vec<_> = error.path().iter().collect();
                remove(&mut value, &segments[..segments.len().saturating_sub(usize::from(repairs >= SINGLE_FIELDS))]);
            }
        }
    }
    object.meta_mut().flaw = flaw.map(Into::into);
    Ok(object)
}

fn remove(value: &mut Value, path: &[&Segment]) -> Option<Value> {
    match (path, value) {
        ([Segment::Map { key }], Value::Object(map)) => map.remove(key),
        ([Segment::Seq { index }], Value::Array(items)) if *index < items.len() => Some(items.remove(*index)),
        ([Segment::Map { key }, rest @ ..], value) => remove(value.get_mut(key)?, rest),
        ([Segment::Seq { index }, rest @ ..], value) => remove(value.get_mut(*index)?, rest),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use herdsman_api::mcm::Machine;
    use serde_json::json;

    use super::*;

    #[test]
    fn bad_fields_are_named_and_the_rest_is_kept() {
        for count in [1, 100] {
            let labels: serde_json::Map<_, _> = (0..count).map(|index| (format!("l{index}"), json!(true))).collect();
            let stored = json!({
                "metadata": { "name": "m" },
                "spec": { "providerID": "aws:///r/i-1", "nodeTemplate": { "metadata": { "labels": labels, "annotations": null } } },
            });
            let machine: Machine = object(stored.to_string().as_bytes()).unwrap();
            assert_eq!(machine.vm_id(), Some("i-1"));
            let flaw = machine.metadata.flaw.unwrap();
            assert!(flaw.starts_with("spec.nodeTemplate.metadata.labels.l0: invalid type: boolean"), "{flaw}");
        }
    }
}
