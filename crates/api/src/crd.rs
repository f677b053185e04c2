//! CustomResourceDefinitions, generated from the types.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use crate::Object;
use crate::mcm::{Machine, MachineClass, MachineDeployment, MachineSet};

/// The definitions of the four kinds of `machine.sapcloud.io`.
pub fn mcm() -> Vec<Value> {
    let status = json!({ "status": {} });
    let scalable = json!({
        "status": {},
        "scale": { "specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas" },
    });
    let count = |name, path| column(name, "integer", path);
    let text = |name, path| column(name, "string", path);
    let age = || column("Age", "date", ".metadata.creationTimestamp");
    vec![
        definition::<MachineClass>(
            "mcc",
            json!({}),
            &[text("Provider", ".provider"), age(), text("Problem", ".metadata.annotations.herdsman/problem")],
        ),
        definition::<Machine>(
            "mc",
            status,
            &[
                text("Status", ".status.currentStatus.phase"),
                age(),
                text("Node", ".metadata.labels.node"),
                wide(text("ProviderID", ".spec.providerID")),
                wide(text("Message", ".status.lastOperation.description")),
            ],
        ),
        definition::<MachineSet>(
            "mcs",
            scalable.clone(),
            &[
                count("Desired", ".spec.replicas"),
                count("Current", ".status.replicas"),
                count("Ready", ".status.readyReplicas"),
                age(),
                text("Problem", r#".status.machineSetCondition[?(@.type=="Problem")].reason"#),
                wide(text("Class", ".spec.template.spec.class.name")),
            ],
        ),
        definition::<MachineDeployment>(
            "mcd",
            scalable,
            &[
                count("Ready", ".status.readyReplicas"),
                count("Desired", ".spec.replicas"),
                count("Up-to-date", ".status.updatedReplicas"),
                count("Available", ".status.availableReplicas"),
                age(),
                text("Problem", r#".status.conditions[?(@.type=="Problem")].reason"#),
                wide(text("Class", ".spec.template.spec.class.name")),
                wide(text("Message", r#".status.conditions[?(@.type=="Problem")].message"#)),
            ],
        ),
    ]
}

fn column(name: &str, kind: &str, path: &str) -> Value {
    json!({ "name": name, "type": kind, "jsonPath": path })
}

/// A column that only `kubectl get -o wide` shows.
fn wide(mut column: Value) -> Value {
    column["priority"] = 1.into();
    column
}

fn definition<T: Object + JsonSchema>(short_name: &str, subresources: Value, columns: &[Value]) -> Value {
    let kind = T::KIND;
    let (group, version) = kind.api_version.split_once('/').unwrap_or_default();
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": { "name": format!("{}.{group}", kind.plural) },
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {
                "kind": kind.name,
                "listKind": format!("{}List", kind.name),
                "plural": kind.plural,
                "singular": kind.name.to_lowercase(),
                "shortNames": [short_name],
            },
            "versions": [{
                "name": version,
                "served": true,
                "storage": true,
                "subresources": subresources,
                "additionalPrinterColumns": columns,
                "schema": { "openAPIV3Schema": schema::<T>() },
            }],
        },
    })
}

fn schema<T: JsonSchema>() -> Value {
    let generator = SchemaSettings::openapi3()
        .with(|settings| {
            settings.inline_subschemas = true;
            settings.meta_schema = None;
        })
        .with_transform(RecursiveTransform(make_structural))
        .into_generator();
    let mut schema = generator.into_root_schema_for::<T>().to_value();
    for (field, kind) in [("apiVersion", "string"), ("kind", "string"), ("metadata", "object")] {
        schema["properties"][field] = json!({ "type": kind });
    }
    schema
}

/// A default would alter stored templates and so start rollouts; a null is to be dropped and not stored.
fn make_structural(schema: &mut Schema) {
    for keyword in ["default", "nullable", "title"] {
        schema.remove(keyword);
    }
}
