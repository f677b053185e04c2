//! Comparing two schemas, and making up an object from one.

use crate::rig::*;

const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";

pub fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// Whether one pattern matches each short text that another does. Only quantities have patterns.
fn takes_all_quantities(ours: &str, theirs: &str) -> bool {
    let [ours, theirs] = [ours, theirs].map(|pattern| regex::Regex::new(pattern).unwrap());
    let append = |texts: &Vec<String>, alphabet: &str| -> Vec<String> {
        texts.iter().flat_map(|text| alphabet.chars().map(move |next| format!("{text}{next}"))).collect()
    };
    let numbers = std::iter::successors(Some(vec![String::new()]), |texts| Some(append(texts, "+-.1eE")));
    let numbers: Vec<_> = numbers.take(6).flatten().collect();
    let suffixed = append(&numbers, "0numkKMGTPE");
    let binary = append(&suffixed, "i");
    numbers.iter().chain(&suffixed).chain(&binary).all(|text| !theirs.is_match(text) || ours.is_match(text))
}

fn rules_of(schema: &Value) -> Vec<&str> {
    schema.items("/x-kubernetes-validations").iter().map(|check| check.text("/rule")).collect()
}

/// Notes each constraint of theirs that ours lacks, with which we could store what their controller never expects.
pub fn find_slack(path: &str, ours: &Value, theirs: &Value, gaps: &mut Vec<String>) {
    for (keyword, value) in entries(theirs) {
        let is_kept = match keyword.as_str() {
            "description" | "properties" | "items" | "additionalProperties" | "anyOf" => true,
            "required" => value.items("").iter().all(|field| ours.items("/required").contains(field)),
            "allOf" => ours["enum"].is_array(),
            // Conditions are only ever written by a controller, and the API server does not enforce this format.
            "pattern" if path.ends_with("conditions[].type") => true,
            "format" if value == "double" => true,
            _ => !ours[keyword].is_null(),
        };
        if !is_kept {
            gaps.push(format!("{path}: no {keyword}"));
        }
    }
    for (name, field) in entries(&theirs["properties"]) {
        find_slack(&format!("{path}.{name}"), &ours["properties"][name], field, gaps);
    }
    if theirs["items"].is_object() {
        find_slack(&format!("{path}[]"), &ours["items"], &theirs["items"], gaps);
    }
}

/// Notes each way in which our schema refuses, prunes or alters something that theirs takes.
pub fn compare(path: &str, ours: &Value, theirs: &Value, gaps: &mut Vec<String>) {
    if ours.is_null() {
        return gaps.push(format!("{path}: missing"));
    }
    for keyword in ["type", "x-kubernetes-int-or-string", PRESERVE, "nullable", "default"] {
        if !theirs[keyword].is_null() && ours[keyword] != theirs[keyword] {
            gaps.push(format!("{path}: {keyword}"));
        }
    }
    // Any keyword that is not known to be harmless is a constraint, so it must be theirs too.
    for (keyword, value) in entries(ours) {
        let is_harmless = match keyword.as_str() {
            "description" | "properties" | "items" | "additionalProperties" | PRESERVE => true,
            "required" => value.items("").iter().all(|field| theirs.items("/required").contains(field)),
            "pattern" if theirs[keyword] != *value => {
                theirs[keyword].is_string() && takes_all_quantities(value.text(""), theirs.text("/pattern"))
            }
            "format" if value == "int64" => true,
            "enum" => theirs.get("allOf").map_or(theirs, |parts| &parts[0])[keyword] == *value,
            "x-kubernetes-validations" => rules_of(ours) == rules_of(theirs),
            _ => theirs[keyword] == *value,
        };
        if !is_harmless {
            gaps.push(format!("{path}: {keyword}"));
        }
    }
    let is_open = |part: &Value| part.is_null() && ours[PRESERVE] == true;
    for (name, field) in entries(&theirs["properties"]).filter(|(name, _)| !is_open(&ours["properties"][name])) {
        compare(&format!("{path}.{name}"), &ours["properties"][name], field, gaps);
    }
    for part in ["items", "additionalProperties"].into_iter().filter(|part| theirs[part].is_object()) {
        compare(&format!("{path}[]"), &ours[part], &theirs[part], gaps);
    }
    // Where theirs keeps anything, each field that ours describes is a constraint.
    for (name, field) in entries(&ours["properties"]).filter(|_| theirs[PRESERVE] == true) {
        if theirs["properties"][name].is_null() && !field["type"].is_null() {
            gaps.push(format!("{path}.{name}: type"));
        }
    }
}

/// A value with every field of a schema set, and none to its zero.
pub fn filled(path: &str, schema: &Value) -> Value {
    if let Some(last) = schema.get("allOf").map_or(schema, |parts| &parts[0]).items("/enum").last() {
        return last.clone();
    }
    match (schema.text("/type"), schema.text("/format")) {
        ("object", _) if path.ends_with(".metadata") => {
            json!({"labels": {"key": "label"}, "annotations": {"key": "note"}})
        }
        ("object", _) if path == ".status" && schema["properties"].is_null() => json!({}),
        ("object", _) => {
            let fields = entries(&schema["properties"])
                .map(|(name, field)| (name.clone(), filled(&format!("{path}.{name}"), field)));
            let other = match &schema["additionalProperties"] {
                Value::Null => schema["properties"].is_null().then(|| json!({"nested": [1, "two", true]})),
                values => Some(filled("", values)),
            };
            fields.chain(other.map(|value| ("other".to_owned(), value))).collect()
        }
        ("array", _) => json!([filled(path, &schema["items"])]),
        ("string", "date-time") => json!("2024-05-06T07:08:09Z"),
        ("string", "byte") => json!("aGFzaA=="),
        ("string", _) => json!(word_for(path)),
        ("integer", "int64") => json!(i64::from(i32::MAX) + 1),
        ("integer", _) => json!(4),
        ("boolean", _) => json!(true),
        _ => json!("25"),
    }
}

/// The schemas list no values, but some fields have only a few.
fn word_for(path: &str) -> String {
    match path.rsplit('.').next().unwrap_or_default() {
        "type" if path.ends_with(".lastOperation.type") => "Create".into(),
        "phase" => "Running".into(),
        "status" => "True".into(),
        "state" => "Processing".into(),
        "errorCode" => "Internal".into(),
        "cooldown" => "5m".into(),
        "mac" => "02:00:00:00:00:01".into(),
        "reason" => "SomeReason".into(),
        "bootState" => "BootingToRealOS".into(),
        "provisioningState" => "image-installing".into(),
        "errorType" => "permanent error".into(),
        "rebootTypes" => "hw".into(),
        field => format!("some-{}", field.to_lowercase()),
    }
}
