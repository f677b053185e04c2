//! Herdsman's CRDs and types take all that machine-controller-manager's do.
//!
//! `HERDSMAN_UPSTREAM` names a folder with its definitions in `crds/` and manifests below `examples/`.

use std::path::{Path, PathBuf};

use herdsman_api::mcm::{Machine, MachineClass, MachineDeployment, MachineSet};

use crate::rig::*;

const SCHEMA: &str = "/spec/versions/0/schema/openAPIV3Schema";
const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";

fn upstream() -> Option<PathBuf> {
    let folder = std::env::var_os("HERDSMAN_UPSTREAM").map(PathBuf::from);
    if folder.is_none() {
        // Past the capture of the test harness, which would hide it.
        let notice = format!("{}: not run, as HERDSMAN_UPSTREAM is not set\n", std::thread::current().name()?);
        std::io::Write::write_all(&mut std::io::stderr(), notice.as_bytes()).unwrap();
    }
    folder
}

fn documents_in(folder: &Path) -> Result<Vec<Value>> {
    let documents: Vec<Value> = serde_saphyr::from_str_multiple(&yaml_in(folder))?;
    Ok(documents.into_iter().filter(Value::is_object).collect())
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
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

/// Notes each way in which our schema refuses, prunes or alters something that theirs takes.
fn compare(path: &str, ours: &Value, theirs: &Value, gaps: &mut Vec<String>) {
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
            "pattern" => theirs[keyword].is_string() && takes_all_quantities(value.text(""), theirs.text("/pattern")),
            "format" if value == "int64" => true,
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

#[test]
fn our_definitions_accept_all_that_the_originals_do() -> Result<()> {
    let Some(folder) = upstream() else { return Ok(()) };
    let (all_ours, all_theirs) = (herdsman_api::crd::mcm(), documents_in(&folder.join("crds"))?);
    assert_eq!(all_theirs.len(), all_ours.len());
    let mut gaps = Vec::new();
    for theirs in &all_theirs {
        let ours = all_ours.iter().find(|ours| ours.name() == theirs.name()).unwrap();
        assert_eq!(theirs.items("/spec/versions").len(), 1);
        for part in ["group", "scope", "names", "versions/0/name"].map(|part| format!("/spec/{part}")) {
            assert_eq!(ours.pointer(&part), theirs.pointer(&part), "{part} of {}", ours.name());
        }
        let [our_parts, their_parts] = [ours, theirs].map(|crd| &crd["spec"]["versions"][0]["subresources"]);
        assert!(entries(their_parts).all(|(name, part)| our_parts[name] == *part), "subresources of {}", ours.name());
        // With this subresource, a status that is sent along with its object is dropped.
        assert_eq!(our_parts["status"], their_parts["status"], "{}", ours.name());
        let [our_schema, their_schema] = [ours, theirs].map(|crd| crd.pointer(SCHEMA).unwrap());
        compare(theirs.text("/spec/names/kind"), our_schema, their_schema, &mut gaps);
    }
    assert!(gaps.is_empty(), "{gaps:#?}");
    Ok(())
}

/// A value with every field of a schema set, and none to its zero.
fn filled(path: &str, schema: &Value) -> Value {
    match (schema.text("/type"), schema.text("/format")) {
        ("object", _) if path.ends_with(".metadata") => {
            json!({"labels": {"key": "label"}, "annotations": {"key": "note"}})
        }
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
        ("string", _) => json!(word_for(path)),
        ("integer", "int64") => json!(i64::from(i32::MAX) + 1),
        ("integer", _) => json!(7),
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
        field => format!("some-{}", field.to_lowercase()),
    }
}

fn through_our_types(object: &Value) -> Result<Value> {
    fn through<T: herdsman_api::Object>(object: &Value) -> Result<Value> {
        Ok(serde_json::to_value(T::deserialize(object)?)?)
    }
    match object.text("/kind") {
        "Machine" => through::<Machine>(object),
        "MachineSet" => through::<MachineSet>(object),
        "MachineDeployment" => through::<MachineDeployment>(object),
        _ => through::<MachineClass>(object),
    }
}

/// The paths of what is in `sent` and is not the same in `kept`.
fn losses(path: &str, sent: &Value, kept: &Value) -> Vec<String> {
    match sent {
        Value::Object(fields) => {
            fields.iter().flat_map(|(name, it)| losses(&format!("{path}.{name}"), it, &kept[name])).collect()
        }
        Value::Array(items) => {
            items.iter().enumerate().flat_map(|(at, it)| losses(&format!("{path}[{at}]"), it, &kept[at])).collect()
        }
        _ => Vec::from_iter((sent != kept).then(|| format!("{path}: {sent} became {kept}"))),
    }
}

#[tokio::test]
async fn an_object_with_every_original_field_survives_the_api_server_and_our_types() -> Result<()> {
    let Some(folder) = upstream() else { return Ok(()) };
    let world = World::start(WorldConfig::new(herdsman::crds()?)).await?;
    let mut lost = Vec::new();
    for crd in documents_in(&folder.join("crds"))? {
        let (name, plural) = (crd.text("/spec/names/kind"), crd.text("/spec/names/plural"));
        let kind = Kind { plural, ..Kind::MACHINE };
        let fields = filled("", crd.pointer(SCHEMA).unwrap()).with(json!({"apiVersion": null, "kind": null}));
        let identity = json!({"apiVersion": kind.api_version, "kind": name, "metadata": {"name": "full"}});
        let mut stored = world.control.cluster().create(&fields.clone().with(identity)).await?;
        if fields["status"].is_object() {
            stored = world.patch_status(kind, "full", fields["status"].clone()).await;
        }
        lost.extend(losses(&format!("stored {name}"), &fields, &stored));
        lost.extend(losses(&format!("decoded {name}"), &fields, &through_our_types(&stored)?));
    }
    assert!(lost.is_empty(), "{lost:#?}");
    Ok(())
}

#[tokio::test]
async fn the_originals_examples_are_accepted_and_understood() -> Result<()> {
    let Some(folder) = upstream() else { return Ok(()) };
    let world = World::start(WorldConfig::new(herdsman::crds()?)).await?;
    let mut examples = Vec::new();
    for project in std::fs::read_dir(folder.join("examples"))? {
        examples.extend(documents_in(&project?.path())?);
    }
    examples.retain(|example| example["apiVersion"] == Kind::MACHINE.api_version);
    assert!(!examples.is_empty());
    for (index, example) in examples.into_iter().enumerate() {
        let place = json!({"metadata": {"name": format!("example-{index}"), "namespace": null}});
        let stored = world.control.cluster().create(&example.with(place)).await?;
        let content = stored.clone().with(json!({"apiVersion": null, "kind": null, "metadata": null}));
        assert_eq!(losses(stored.text("/kind"), &content, &through_our_types(&stored)?), [""; 0]);
    }
    Ok(())
}
