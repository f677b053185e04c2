//! An administrator's access to a cluster, with objects as JSON.

use anyhow::{Context, Result};
use http::Method;
use http::header::CONTENT_TYPE;
use serde_json::{Value, json};

use crate::kind::{Kind, api_path};

/// Shorthand for reading objects.
pub trait Object {
    /// The string at a JSON pointer such as `/status/phase`; empty if there is none.
    fn text(&self, pointer: &str) -> &str;

    /// The array at a JSON pointer; empty if there is none.
    fn items(&self, pointer: &str) -> &[Value];

    /// The object's name.
    fn name(&self) -> &str {
        self.text("/metadata/name")
    }

    /// Whether the object's deletion has been asked for.
    fn is_deleted(&self) -> bool {
        !self.text("/metadata/deletionTimestamp").is_empty()
    }

    /// The entry of `status.conditions` with this type.
    fn condition(&self, kind: &str) -> Option<&Value> {
        let conditions = self.items("/status/conditions");
        conditions.iter().find(|entry| entry["type"] == kind)
    }

    /// Whether the condition is present and `True`.
    fn is(&self, condition: &str) -> bool {
        self.condition(condition).is_some_and(|entry| entry["status"] == "True")
    }
}

impl Object for Value {
    fn text(&self, pointer: &str) -> &str {
        self.pointer(pointer).and_then(Value::as_str).unwrap_or("")
    }

    fn items(&self, pointer: &str) -> &[Value] {
        let array = self.pointer(pointer).and_then(Value::as_array);
        array.map_or(&[], Vec::as_slice)
    }
}

/// A client that works in one namespace. It belongs to the runtime on which it was made.
#[derive(Clone)]
pub struct Cluster {
    client: kube::Client,
    namespace: String,
}

impl Cluster {
    pub(crate) fn new(client: kube::Client) -> Self {
        let namespace = client.default_namespace().to_owned();
        Self { client, namespace }
    }

    /// The same cluster, seen from another namespace.
    pub fn within(&self, namespace: &str) -> Self {
        Self { client: self.client.clone(), namespace: namespace.to_owned() }
    }

    /// The namespace of objects that name none.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// The client underneath, for typed access.
    pub fn client(&self) -> kube::Client {
        self.client.clone()
    }

    /// Creates or updates an object by server-side apply.
    pub async fn apply(&self, manifest: &Value) -> Result<Value> {
        let path =
            format!("{}/{}?fieldManager=herdsman-sim&force=true", self.collection_of(manifest).await?, manifest.name());
        self.send(Method::PATCH, &path, "apply-patch+yaml", manifest).await
    }

    /// Applies every document of a YAML text, in order.
    pub async fn apply_yaml(&self, yaml: &str) -> Result<Vec<Value>> {
        let mut applied = Vec::new();
        for manifest in serde_saphyr::from_str_multiple::<Value, Vec<_>>(yaml)? {
            applied.push(self.apply(&manifest).await?);
        }
        Ok(applied)
    }

    /// Creates an object that must not exist yet.
    pub async fn create(&self, manifest: &Value) -> Result<Value> {
        let path = self.collection_of(manifest).await?;
        self.send(Method::POST, &path, "json", manifest).await
    }

    /// Like [`Cluster::create`] in this namespace, with one request. `query` is empty or starts with `?`.
    pub async fn post(&self, kind: Kind<'_>, query: &str, manifest: &Value) -> Result<Value> {
        self.send(Method::POST, &(kind.path(Some(&self.namespace)) + query), "json", manifest).await
    }

    /// The object, if it exists.
    pub async fn get(&self, kind: Kind<'_>, name: &str) -> Result<Option<Value>> {
        unless_missing(self.read(&self.path(kind, name)).await)
    }

    /// The objects of this namespace, by name.
    pub async fn list(&self, kind: Kind<'_>) -> Result<Vec<Value>> {
        self.list_at(&kind.path(Some(&self.namespace))).await
    }

    /// Changes an object with a JSON merge patch.
    pub async fn patch(&self, kind: Kind<'_>, name: &str, patch: &Value) -> Result<Value> {
        let path = self.path(kind, name);
        self.send(Method::PATCH, &path, "merge-patch+json", patch).await
    }

    /// Merges `status` into an object's status.
    pub async fn patch_status(&self, kind: Kind<'_>, name: &str, status: &Value) -> Result<Value> {
        let patch = json!({"status": status});
        self.patch(kind, &format!("{name}/status"), &patch).await
    }

    /// Asks for an object's deletion; a missing one is no error.
    pub async fn delete(&self, kind: Kind<'_>, name: &str) -> Result<()> {
        self.delete_with(kind, name, &json!({})).await
    }

    /// The bootstrap token Secrets.
    pub async fn tokens(&self) -> Result<Vec<Value>> {
        let mut secrets = self.within("kube-system").list(Kind::SECRET).await?;
        secrets.retain(|secret| secret["type"] == "bootstrap.kubernetes.io/token");
        Ok(secrets)
    }

    pub(crate) async fn delete_with(&self, kind: Kind<'_>, name: &str, options: &Value) -> Result<()> {
        let path = self.path(kind, name);
        unless_missing(self.send(Method::DELETE, &path, "json", options).await).map(drop)
    }

    /// Like [`Cluster::patch_status`] for built-in kinds, but merges conditions by type.
    pub(crate) async fn merge_status(&self, kind: Kind<'_>, name: &str, patch: &Value) -> Result<()> {
        let path = format!("{}/status", self.path(kind, name));
        self.send(Method::PATCH, &path, "strategic-merge-patch+json", patch).await.map(drop)
    }

    pub(crate) async fn list_at(&self, path: &str) -> Result<Vec<Value>> {
        let items = self.read(path).await?["items"].take();
        Ok(serde_json::from_value::<Option<_>>(items)?.unwrap_or_default())
    }

    pub(crate) async fn read(&self, path: &str) -> Result<Value> {
        let request = http::Request::get(path).body(Vec::new())?;
        let reply = self.client.request(request).await;
        reply.with_context(|| format!("GET {path}"))
    }

    async fn send(&self, method: Method, path: &str, format: &str, body: &Value) -> Result<Value> {
        let request = http::Request::builder()
            .method(&method)
            .uri(path)
            .header(CONTENT_TYPE, format!("application/{format}"))
            .body(serde_json::to_vec(body)?)?;
        let reply = self.client.request(request).await;
        reply.with_context(|| format!("{method} {path}"))
    }

    fn path(&self, kind: Kind<'_>, name: &str) -> String {
        format!("{}/{name}", kind.path(Some(&self.namespace)))
    }

    async fn collection_of(&self, manifest: &Value) -> Result<String> {
        let (api_version, name) = (manifest.text("/apiVersion"), manifest.text("/kind"));
        let discovery = self.read(&api_path(api_version)).await?;
        let resource = discovery
            .items("/resources")
            .iter()
            .find(|resource| resource["kind"] == name && !resource.text("/name").contains('/'))
            .with_context(|| format!("{api_version} has no kind {name:?}"))?;
        let kind = Kind { api_version, plural: resource.text("/name"), namespaced: resource["namespaced"] == true };
        let namespace = manifest["metadata"]["namespace"].as_str();
        Ok(kind.path(namespace.or(Some(&self.namespace))))
    }
}

/// The HTTP status with which the API server refused a request of a [`Cluster`].
pub fn refusal(error: &anyhow::Error) -> Option<u16> {
    match error.downcast_ref() {
        Some(kube::Error::Api(status)) => Some(status.code),
        _ => None,
    }
}

pub(crate) fn unless_missing<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if refusal(&error) == Some(404) => Ok(None),
        other => other.map(Some),
    }
}
