//! CustomResourceDefinitions, generated from the types.

mod caph;
mod mcm;
mod rules;

pub use caph::caph;
pub use mcm::mcm;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use crate::Object;

/// The JSON pointer to the schema in a definition.
pub const SCHEMA: &str = "/spec/versions/0/schema/openAPIV3Schema";

fn count(name: &str, path: &str) -> Value {
    column(name, "integer", path)
}

fn text(name: &str, path: &str) -> Value {
    column(name, "string", path)
}

fn age() -> Value {
    column("Age", "date", ".metadata.creationTimestamp")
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
