//! Holding a document to a CRD's schema, as the API server does.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Write;

use herdsman_api::{IntOrString, Quantity};
use serde_json::{Map, Value};

use super::Severity;
use super::node::{Content, Node};
use super::spelling::nearest;

const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
/// A longer value is cut where a message quotes it.
const QUOTED_CHARS: usize = 60;

/// Something amiss in an object.
pub struct Note {
    pub severity: Severity,
    pub line: u64,
    pub field: String,
    pub message: String,
}

/// One pass over a document.
#[derive(Default)]
pub struct Walk {
    pub notes: Vec<Note>,
    /// The fields that are missing or were left out, and have been reported.
    lost: BTreeSet<String>,
    /// How many values were left out for a variable in them.
    pub unresolved: usize,
    path: String,
}

impl Walk {
    /// The value as it would be stored, with its defaults. What would be refused is noted and left out.
    pub fn conform(&mut self, node: &Node, schema: &Value) -> Option<Value> {
        let problem = match (&node.content, schema["type"].as_str()) {
            (Content::Map(entries), Some("object")) => return Some(self.object(node, entries, schema).into()),
            (Content::List(items), Some("array")) => {
                let item =
                    |(index, item)| self.within(format_args!("[{index}]"), |walk| walk.conform(item, &schema["items"]));
                // A gap would shift the indexes in later findings.
                return Some(
                    items.iter().enumerate().map(item).collect::<Vec<_>>().into_iter().map_while(|it| it).collect(),
                );
            }
            (Content::Map(entries), None) if schema[INT_OR_STRING] != true => {
                return Some(self.object(node, entries, &serde_json::json!({ PRESERVE: true })).into());
            }
            (Content::Scalar(value), _) => objection(value, schema),
            (_, None) if schema[INT_OR_STRING] != true => None,
            _ => Some(format!("must be {}", wanted(schema))),
        };
        let Some(problem) = problem else { return Some(node.to_value()) };
        if node.text().is_some() && node.has_variable() {
            self.unresolved += 1;
        } else {
            self.note(Severity::Error, node, problem);
        }
        self.lost.insert(self.field());
        None
    }

    /// Whether a field, or one above or below it, has been left out.
    pub fn explains(&self, field: &str) -> bool {
        let mut above = field.match_indices(['.', '[']).map(|(end, _)| &field[..end]).chain([field]);
        let has_below =
            |start: String| self.lost.range(start.clone()..).next().is_some_and(|next| next.starts_with(&start));
        above.any(|place| self.lost.contains(place)) || has_below(format!("{field}.")) || has_below(format!("{field}["))
    }

    fn object(&mut self, node: &Node, entries: &[(String, Node)], schema: &Value) -> Map<String, Value> {
        let (mut fields, mut seen) = (Map::new(), HashSet::new());
        let properties = || schema["properties"].as_object().into_iter().flatten();
        let mut meant = HashSet::new();
        for (key, member) in entries.iter().rev() {
            self.within(format_args!(".{key}"), |walk| {
                if !seen.insert(key.as_str()) {
                    return walk.note(
                        Severity::Warning,
                        member,
                        "it is given again below, and that counts; keep one".into(),
                    );
                }
                match schema["properties"].get(key).or(schema.get("additionalProperties")) {
                    Some(_) if member.is_null() => {}
                    Some(rules) => fields.extend(walk.conform(member, rules).map(|value| (key.clone(), value))),
                    None if schema[PRESERVE] == true => drop(fields.insert(key.clone(), member.to_value())),
                    None => {
                        let known = properties().map(|(name, _)| name.as_str());
                        let guess = nearest(key, known.clone());
                        meant.extend(guess);
                        walk.note(Severity::Error, member, unknown_key(guess, known));
                    }
                }
            });
        }
        for (name, rules) in properties().filter(|(name, _)| node.get(name).is_none_or(Node::is_null)) {
            let is_required = schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
            match rules.get("default") {
                Some(default) => drop(fields.insert(name.clone(), default.clone())),
                None if is_required || meant.contains(name.as_str()) => self.within(format_args!(".{name}"), |walk| {
                    if !meant.contains(name.as_str()) {
                        walk.note(Severity::Error, node, format!("is required; add it as {}", wanted(rules)));
                    }
                    walk.lost.insert(walk.field());
                }),
                None => {}
            }
        }
        fields
    }

    fn within<T>(&mut self, step: std::fmt::Arguments, work: impl FnOnce(&mut Self) -> T) -> T {
        let length = self.path.len();
        let _ = self.path.write_fmt(step);
        let result = work(self);
        self.path.truncate(length);
        result
    }

    fn field(&self) -> String {
        self.path.trim_start_matches('.').into()
    }

    fn note(&mut self, severity: Severity, node: &Node, message: String) {
        self.notes.push(Note { severity, line: node.line, field: self.field(), message });
    }
}

/// What to say about a key that means nothing where it stands.
pub fn unknown_key<'a>(guess: Option<&str>, known: impl Iterator<Item = &'a str>) -> String {
    match guess {
        Some(guess) => format!("is not known; did you mean {guess}?"),
        None => format!(
            "is not known here; remove it, or check its indentation (known: {})",
            known.collect::<Vec<_>>().join(", ")
        ),
    }
}

fn wanted(schema: &Value) -> &'static str {
    match schema["type"].as_str() {
        Some("object") => "a map",
        Some("array") => "a list",
        Some("string") => "a string",
        Some("integer") => "a whole number",
        Some("boolean") => "true or false",
        _ => "a whole number or a string",
    }
}

fn objection(value: &Value, schema: &Value) -> Option<String> {
    let fits = match schema["type"].as_str() {
        Some("string") if value.is_number() || value.is_boolean() => {
            return Some("must be a string; put it in quotes".into());
        }
        Some("string") => value.is_string(),
        Some("integer") => value.is_i64(),
        Some("boolean") => value.is_boolean(),
        Some(_) => false,
        None => schema[INT_OR_STRING] != true || value.is_i64() || value.is_string(),
    };
    if fits { bounds(value, schema) } else { Some(format!("must be {}", wanted(schema))) }
}

fn bounds(value: &Value, schema: &Value) -> Option<String> {
    let quoted = || value.to_string().chars().take(QUOTED_CHARS).collect::<String>();
    if let Some(choices) = schema["enum"].as_array().filter(|choices| !choices.contains(value)) {
        let choices: Vec<_> = choices.iter().map(Value::to_string).collect();
        return Some(format!("must be one of {}, not {}", choices.join(", "), quoted()));
    }
    let is_amount = schema[INT_OR_STRING] == true && schema["pattern"].is_string();
    if value.as_str().is_some_and(|text| is_amount && !Quantity(IntOrString::String(text.into())).is_valid()) {
        return Some(format!("{} is not an amount; write it like 4, 500m or 16Gi", quoted()));
    }
    let (size, [least, most], unit) = match value.as_str() {
        Some(text) => (text.chars().count().try_into().ok()?, ["minLength", "maxLength"], " characters long"),
        None => (value.as_i64()?, ["minimum", "maximum"], ""),
    };
    match (schema[least].as_i64(), schema[most].as_i64()) {
        (Some(1), _) if value == "" => Some("must not be empty; give it a value, or remove it".into()),
        (Some(least), _) if size < least => Some(format!("must be at least {least}{unit}")),
        (_, Some(most)) if size > most => Some(format!("must be at most {most}{unit}")),
        _ => None,
    }
}
