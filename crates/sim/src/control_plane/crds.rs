//! Installing custom resource definitions.

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use serde_json::{Value, json};

use crate::cluster::{Cluster, Object};
use crate::kind::{Kind, api_path};
use crate::wait::retry;

/// Applies the definitions in a YAML text and waits until their kinds are served.
pub(super) async fn install(cluster: &Cluster, yaml: &str) -> Result<()> {
    let definitions = cluster.apply_yaml(yaml).await?;
    let waits = definitions.iter().map(|definition| retry(|| ensure_served(cluster, definition.name())));
    try_join_all(waits).await.map(drop)
}

/// An installed definition.
pub(crate) struct Definition {
    api_version: String,
    manifest: Value,
}

impl Definition {
    pub async fn all(cluster: &Cluster) -> Result<Vec<Self>> {
        let manifests = cluster.list(Kind::CRD).await?.into_iter();
        Ok(manifests.map(|manifest| Self { api_version: stored_version(&manifest), manifest }).collect())
    }

    /// Its kind, in the stored version.
    pub fn kind(&self) -> Kind<'_> {
        Kind {
            api_version: &self.api_version,
            plural: self.manifest.text("/spec/names/plural"),
            namespaced: self.manifest["spec"]["scope"] == "Namespaced",
        }
    }
}

/// The API version in which a definition's objects are stored.
fn stored_version(definition: &Value) -> String {
    let mut versions = definition.items("/spec/versions").iter();
    let stored = versions.find(|version| version["storage"] == true);
    let name = stored.map_or("", |version| version.text("/name"));
    format!("{}/{name}", definition.text("/spec/group"))
}

async fn ensure_served(cluster: &Cluster, name: &str) -> Result<()> {
    let definition = cluster.get(Kind::CRD, name).await?;
    let definition = definition.with_context(|| format!("there is no CRD {name}"))?;
    ensure!(definition.is("Established"), "{name} is not established");

    // The API server stalls each creation by two seconds while a definition looks new.
    let mut conditions = definition.items("/status/conditions").to_vec();
    for condition in &mut conditions {
        condition["lastTransitionTime"] = json!("2020-01-01T00:00:00Z");
    }
    let status = json!({"conditions": conditions});
    cluster.patch_status(Kind::CRD, name, &status).await?;

    let version = stored_version(&definition);
    let plural = definition.text("/spec/names/plural");
    let discovery = cluster.read(&api_path(&version)).await?;
    let mut resources = discovery.items("/resources").iter();
    ensure!(resources.any(|resource| resource["name"] == plural), "{name} is not in discovery");
    // Reading from the watch cache fails until the cache is filled.
    let path = Kind::global(&version, plural).path(None);
    let cached = format!("{path}?resourceVersion=0");
    cluster.read(&cached).await.map(drop)
}
