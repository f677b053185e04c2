//! Herdsman's CRDs and types take all that the originals' do.
//!
//! Each original has a variable that names a folder with its definitions in `crds/` and manifests below `examples/`.

mod schemas;

use std::path::{Path, PathBuf};

use herdsman_api::crd::{self, SCHEMA};
use herdsman_api::{Object as Typed, caph, mcm};
use schemas::{compare, entries, filled, find_slack};

use crate::rig::*;

struct Original {
    folder: PathBuf,
    ours: Vec<Value>,
    theirs: Vec<Value>,
}

/// The originals that are at hand.
fn originals() -> Result<Vec<Original>> {
    let mut found = Vec::new();
    for (variable, ours) in [("HERDSMAN_UPSTREAM", crd::mcm()), ("HERDSMAN_UPSTREAM_CAPH", crd::caph())] {
        match std::env::var_os(variable).map(PathBuf::from) {
            Some(folder) => found.push(Original { theirs: documents_in(&folder.join("crds"))?, folder, ours }),
            None => not_run(&format!("{variable} is not set")),
        }
    }
    Ok(found)
}

async fn world_with_both_apis() -> Result<World> {
    World::start(WorldConfig::new(herdsman::crds()? + &herdsman::caph_crds()?)).await
}

/// The documents in a folder and below it, with clusterctl's variables filled in.
fn documents_in(path: &Path) -> Result<Vec<Value>> {
    if path.is_dir() {
        let parts = std::fs::read_dir(path)?.map(|entry| documents_in(&entry?.path()));
        return Ok(parts.collect::<Result<Vec<_>>>()?.concat());
    }
    let text = std::fs::read_to_string(path)?.replace("${HCLOUD_REGION}", "fsn1");
    let text = regex::Regex::new(r"\$\{[A-Z_]+\}")?.replace_all(&text, "demo");
    let documents: Vec<Value> = serde_saphyr::from_str_multiple(&text)?;
    Ok(documents.into_iter().filter(Value::is_object).collect())
}

#[test]
fn our_definitions_accept_all_that_the_originals_do() -> Result<()> {
    let mut gaps = Vec::new();
    for original in originals()? {
        assert_eq!(original.theirs.len(), original.ours.len());
        for theirs in &original.theirs {
            let ours = original.ours.iter().find(|ours| ours.name() == theirs.name()).unwrap();
            assert_eq!(theirs.items("/spec/versions").len(), 1);
            for part in ["group", "scope", "names", "versions/0/name"].map(|part| format!("/spec/{part}")) {
                assert_eq!(ours.pointer(&part), theirs.pointer(&part), "{part} of {}", ours.name());
            }
            let [our_parts, their_parts] = [ours, theirs].map(|crd| &crd["spec"]["versions"][0]["subresources"]);
            assert!(
                entries(their_parts).all(|(name, part)| our_parts[name] == *part),
                "subresources of {}",
                ours.name()
            );
            // With this subresource, a status that is sent along with its object is dropped.
            assert_eq!(our_parts["status"], their_parts["status"], "{}", ours.name());
            let [our_schema, their_schema] = [ours, theirs].map(|crd| crd.pointer(SCHEMA).unwrap());
            compare(theirs.text("/spec/names/kind"), our_schema, their_schema, &mut gaps);
            if caph::API_VERSION.starts_with(ours.text("/spec/group")) {
                find_slack(theirs.text("/spec/names/kind"), our_schema, their_schema, &mut gaps);
            }
        }
    }
    assert!(gaps.is_empty(), "{gaps:#?}");
    Ok(())
}

fn through_our_types(object: &Value) -> Result<Value> {
    macro_rules! through {
        ($($type:ty),*) => {$(
            if object["kind"] == <$type>::KIND.name {
                return Ok(serde_json::to_value(serde_json::from_value::<$type>(object.clone())?)?);
            }
        )*};
    }
    through!(mcm::Machine, mcm::MachineSet, mcm::MachineDeployment, mcm::MachineClass);
    through!(caph::HetznerCluster, caph::HetznerClusterTemplate, caph::HCloudMachine, caph::HCloudMachineTemplate);
    through!(caph::HetznerBareMetalHost, caph::HetznerBareMetalMachine, caph::HetznerBareMetalMachineTemplate);
    through!(caph::HCloudRemediation, caph::HCloudRemediationTemplate);
    through!(caph::HetznerBareMetalRemediation, caph::HetznerBareMetalRemediationTemplate);
    anyhow::bail!("{} has no type", object["kind"])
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
        // A zero value is left out, and reads as itself again.
        _ if kept.is_null() && [json!(""), json!(false), json!(0)].contains(sent) => Vec::new(),
        _ => Vec::from_iter((sent != kept).then(|| format!("{path}: {sent} became {kept}"))),
    }
}

#[tokio::test]
async fn an_object_with_every_original_field_survives_the_api_server_and_our_types() -> Result<()> {
    let definitions: Vec<_> = originals()?.into_iter().flat_map(|original| original.theirs).collect();
    let world = world_with_both_apis().await?;
    let mut lost = Vec::new();
    for crd in definitions {
        let (name, plural) = (crd.text("/spec/names/kind"), crd.text("/spec/names/plural"));
        let api_version = format!("{}/{}", crd.text("/spec/group"), crd.text("/spec/versions/0/name"));
        let fields = filled("", crd.pointer(SCHEMA).unwrap()).with(json!({"apiVersion": null, "kind": null}));
        let identity = json!({"apiVersion": api_version, "kind": name, "metadata": {"name": "full"}});
        let mut stored = world.control.cluster().create(&fields.clone().with(identity)).await?;
        if fields["status"].is_object() {
            stored = world.patch_status(Kind::namespaced(&api_version, plural), "full", fields["status"].clone()).await;
        }
        lost.extend(losses(&format!("stored {name}"), &fields, &stored));
        lost.extend(losses(&format!("decoded {name}"), &fields, &through_our_types(&stored)?));
    }
    assert!(lost.is_empty(), "{lost:#?}");
    Ok(())
}

#[tokio::test]
async fn the_originals_examples_are_accepted_and_understood() -> Result<()> {
    let world = world_with_both_apis().await?;
    for original in originals()? {
        let mut examples = documents_in(&original.folder.join("examples"))?;
        examples.retain(|example| example.text("/apiVersion").starts_with(original.ours[0].text("/spec/group")));
        assert!(!examples.is_empty());
        for (index, example) in examples.into_iter().enumerate() {
            let place = json!({"metadata": {"name": format!("example-{index}"), "namespace": null}});
            let stored = world.control.cluster().create(&example.with(place)).await?;
            let content = stored.clone().with(json!({"apiVersion": null, "kind": null, "metadata": null}));
            assert_eq!(losses(stored.text("/kind"), &content, &through_our_types(&stored)?), [""; 0]);
        }
    }
    Ok(())
}
