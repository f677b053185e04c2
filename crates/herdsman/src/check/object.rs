//! Telling which documents are Herdsman's, and checking each.

use std::collections::BTreeMap;

use herdsman_api::crd::{self, SCHEMA};
use herdsman_api::{label, mcm};
use herdsman_plan::caph::admission::{Remark, Verdict};
use serde_json::{Value, json};

use super::node::Node;
use super::rules::Judge;
use super::schema::{Note, Walk};
use super::spelling::nearest;
use super::{Finding, Report, Severity};

struct Definition {
    group: String,
    api_version: String,
    schema: Value,
}

pub struct Checker {
    /// By kind.
    definitions: BTreeMap<String, Definition>,
    judge: Judge,
}

/// What a document says that it is.
enum Identity<'a> {
    Ours(&'a str, &'a Definition),
    /// Meant to be one of ours: the field that is wrong, and what it should be.
    Garbled(&'static str, &'a str),
    Other,
}

impl Checker {
    pub fn new() -> Self {
        let definition = |mut crd: Value| {
            let text = |pointer| crd.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
            let (kind, group, version) = (text("/spec/names/kind"), text("/spec/group"), text("/spec/versions/0/name"));
            let mut schema = crd.pointer_mut(SCHEMA).map_or_default(Value::take);
            schema["required"] = json!(["metadata"]);
            schema["properties"]["metadata"] = metadata_schema();
            // The API server drops a status that comes with its object.
            schema["properties"]["status"] = json!({});
            (kind, Definition { api_version: format!("{group}/{version}"), group, schema })
        };
        Self {
            definitions: crd::mcm().into_iter().chain(crd::caph()).map(definition).collect(),
            judge: Judge::default(),
        }
    }

    /// Checks a document, or the items of a `List` or of a bare list.
    pub fn document(&mut self, file: &str, document: &Node, report: &mut Report) {
        let text = |key| document.get(key).and_then(Node::text).unwrap_or_default();
        let items = document.get("items").filter(|_| text("kind").ends_with("List")).unwrap_or(document).items();
        if !items.is_empty() {
            return items.iter().for_each(|item| self.document(file, item, report));
        }
        let notes = match identify(&self.definitions, text("apiVersion"), text("kind")) {
            Identity::Other => return report.skipped += 1,
            Identity::Garbled(field, right) => {
                let line = document.get(field).unwrap_or(document).line;
                vec![Note { severity: Severity::Error, line, field: field.into(), message: format!("must be {right}") }]
            }
            Identity::Ours(kind, definition) => {
                let mut walk = Walk::default();
                let object = walk.conform(document, &definition.schema).unwrap_or_default();
                let mut verdict = self.judge.verdict(kind, &object).unwrap_or_else(|error| Verdict {
                    errors: vec![Remark { field: "metadata".into(), problem: error.to_string() }],
                    ..Verdict::default()
                });
                check_name(&object["metadata"], &mut verdict);
                place(verdict, document, &mut walk);
                report.unresolved += walk.unresolved;
                walk.notes
            }
        };
        report.checked += 1;
        let name = document.find("metadata.name").ok().and_then(Node::text).unwrap_or_default();
        let object = format!("{:.64}/{name:.253}", text("kind")).trim_matches('/').to_owned();
        report.findings.extend(notes.into_iter().map(|Note { severity, line, field, message }| Finding {
            file: file.into(),
            line: Some(line),
            severity,
            object: object.clone(),
            field,
            message,
        }));
    }
}

/// Other projects have kinds of the same names, and other providers share the Hetzner kinds' group.
fn identify<'a>(definitions: &'a BTreeMap<String, Definition>, api_version: &str, kind: &str) -> Identity<'a> {
    let group = api_version.split('/').next().unwrap_or_default();
    if let Some((kind, definition)) = definitions.get_key_value(kind) {
        let is_meant = group.is_empty() || nearest(group, [definition.group.as_str()]).is_some();
        return match api_version == definition.api_version {
            true => Identity::Ours(kind, definition),
            false if is_meant => Identity::Garbled("apiVersion", &definition.api_version),
            false => Identity::Other,
        };
    }
    let of_group =
        definitions.iter().filter(|(_, definition)| definition.group == group).map(|(kind, _)| kind.as_str());
    let is_first_letter_kept = |guess: &&str| kind.get(..1).is_some_and(|first| guess[..1].eq_ignore_ascii_case(first));
    match nearest(kind, of_group.clone()).filter(is_first_letter_kept) {
        Some(guess) => Identity::Garbled("kind", guess),
        // All of this group is Herdsman's, so no other controller would serve it.
        None if api_version == mcm::API_VERSION => {
            Identity::Garbled("kind", "Machine, MachineSet, MachineDeployment or MachineClass")
        }
        None if kind.is_empty() && of_group.count() > 0 => Identity::Garbled("kind", "given"),
        None => Identity::Other,
    }
}

/// Finds the line of each remark. One that only follows from an earlier finding, or from a variable, is dropped.
fn place(Verdict { errors, warnings }: Verdict, document: &Node, walk: &mut Walk) {
    let errors = errors.into_iter().map(|remark| (Severity::Error, remark));
    for (severity, Remark { field, problem }) in errors.chain(warnings.into_iter().map(|it| (Severity::Warning, it))) {
        let found = document.find(&field);
        if found.is_ok_and(Node::has_variable) {
            walk.unresolved += usize::from(!walk.explains(&field));
        } else if !walk.explains(&field) {
            let (Ok(node) | Err(node)) = found;
            walk.notes.push(Note { severity, line: node.line, field, message: problem });
        }
    }
}

fn check_name(metadata: &Value, verdict: &mut Verdict) {
    match metadata["name"].as_str() {
        None if metadata["generateName"].is_null() => {
            verdict.refuse("metadata.name", "is required; add it as a string")
        }
        Some(name) if !label::is_domain(name) => {
            verdict.refuse("metadata.name", "Kubernetes refuses it; use a-z and 0-9, with - or . between them");
        }
        _ => {}
    }
}

/// The API server knows these fields itself, so no definition lists them.
fn metadata_schema() -> Value {
    let (text, any) = (json!({ "type": "string" }), json!({}));
    let map = json!({ "type": "object", "additionalProperties": text });
    let properties = json!({
        "name": { "type": "string", "maxLength": 253 },
        "generateName": text,
        "namespace": text,
        "labels": { "type": "object", "additionalProperties": { "type": "string", "maxLength": 63 } },
        "annotations": map,
        "finalizers": { "type": "array", "items": text },
        "ownerReferences": any,
        "uid": text,
        "resourceVersion": text,
        "generation": any,
        "creationTimestamp": text,
        "deletionTimestamp": text,
        "deletionGracePeriodSeconds": any,
        "managedFields": any,
        "selfLink": text,
    });
    json!({ "type": "object", "properties": properties })
}
