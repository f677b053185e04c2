//! Requests to one Kubernetes API server, for Herdsman's own trimmed types.

mod connect;
mod decode;
mod error;
pub(crate) mod patch;
mod watch;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use herdsman_api::{Kind, Meta, Object};
use http::{Method, Request, Response, StatusCode, header};
use kube::client::Body;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::{Semaphore, SemaphorePermit};

use self::connect::TokenFile;
pub use self::connect::{ConnectError, Source};
pub use self::decode::object as decode;
pub use self::error::ApiError;
pub use self::patch::Part;
pub use self::watch::WatchEvent;
use crate::preview::Rehearsal;

/// Enough requests at once to keep an API server busy, and few enough to leave it to others too.
pub(crate) const CONCURRENCY: u32 = 24;
const TIMEOUT: Duration = Duration::from_secs(30);
pub(crate) const PAGE_SIZE: usize = 500;

/// A connection to one API server. Clones share it.
#[derive(Clone)]
pub struct Cluster {
    client: kube::Client,
    token_file: Option<Arc<TokenFile>>,
    slots: Arc<Slots>,
    rehearsal: Option<Rehearsal>,
}

struct Slots {
    free: Semaphore,
    /// Each request that waits for a turn holds a clone.
    queue: Arc<()>,
}

impl Default for Slots {
    fn default() -> Self {
        Self { free: Semaphore::new(CONCURRENCY as usize), queue: Arc::default() }
    }
}

/// Which objects of a kind to read.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Empty for all namespaces, or for a kind that has none.
    pub namespace: String,
    /// A field selector; may be empty.
    pub fields: String,
}

impl Filter {
    /// Everything in a namespace.
    pub fn namespace(namespace: &str) -> Self {
        Self { namespace: namespace.into(), fields: String::new() }
    }
}

/// The objects of a kind at one moment.
#[derive(Debug, Default)]
pub struct Listing<T> {
    /// The objects.
    pub items: Vec<T>,
    /// That moment, from which a watch can go on.
    pub version: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PageMeta {
    resource_version: String,
    r#continue: String,
    remaining_item_count: Option<usize>,
}

#[derive(Deserialize)]
struct Page<'a> {
    metadata: PageMeta,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

impl Cluster {
    /// The same connection, through which nothing but reads can leave.
    pub(crate) fn for_rehearsal(self, rehearsal: &Rehearsal) -> Self {
        Self { rehearsal: Some(rehearsal.clone()), ..self }
    }

    pub(crate) fn rehearsal(&self) -> Option<&Rehearsal> {
        self.rehearsal.as_ref()
    }

    /// The namespace that the kubeconfig's context names.
    pub fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    /// Waits for a turn among the bulk of requests. Leases and probes take none, so they never queue.
    pub async fn slot(&self) -> Option<SemaphorePermit<'_>> {
        let _place = self.slots.queue.clone();
        self.slots.free.acquire().await.ok()
    }

    /// How many requests wait for a turn.
    pub fn queue_length(&self) -> usize {
        Arc::strong_count(&self.slots.queue) - 1
    }

    /// Waits until all requests that hold or await a turn have ended.
    pub async fn settle(&self) {
        drop(self.slots.free.acquire_many(CONCURRENCY).await);
    }

    /// Reads one object live.
    pub async fn get<T: Object>(&self, namespace: &str, name: &str) -> Result<Option<T>, ApiError> {
        match self.call(Method::GET, &path(T::KIND, namespace, &[name]), None).await {
            Err(error) if error.is(StatusCode::NOT_FOUND) => Ok(None),
            body => decode::object(&body?).map(Some),
        }
    }

    /// Reads all matching objects live, in pages.
    pub async fn list<T: Object>(&self, filter: &Filter) -> Result<Listing<T>, ApiError> {
        self.list_where(filter, |_| true).await
    }

    /// Like [`Self::list`], keeping only some.
    pub async fn list_where<T: Object>(
        &self,
        filter: &Filter,
        keep: impl Fn(&T) -> bool,
    ) -> Result<Listing<T>, ApiError> {
        let mut items = Vec::new();
        let (limit, mut next) = (PAGE_SIZE.to_string(), String::new());
        loop {
            let body = self
                .call(Method::GET, &query(T::KIND, filter, &[("limit", &limit), ("continue", &next)]), None)
                .await
                .inspect_err(|error| {
                    self.rehearsal.iter().for_each(|it| it.fail(&format!("list {}", T::KIND.plural), error))
                })?;
            let page: Page = serde_json::from_slice(&body)?;
            for item in page.items.unwrap_or_default() {
                items.extend(Some(decode::object(item.get().as_bytes())?).filter(&keep));
            }
            next = page.metadata.r#continue;
            if next.is_empty() {
                return Ok(Listing { items, version: page.metadata.resource_version });
            }
        }
    }

    /// How many objects of a kind there are in all namespaces, if the server tells.
    pub async fn count<T: Object>(&self) -> Result<Option<usize>, ApiError> {
        let body = self.call(Method::GET, &query(T::KIND, &Filter::default(), &[("limit", "1")]), None).await?;
        let Page { metadata, items } = serde_json::from_slice(&body)?;
        let rest = metadata.remaining_item_count.or(metadata.r#continue.is_empty().then_some(0));
        Ok(rest.map(|rest| rest + items.unwrap_or_default().len()))
    }

    /// Succeeds if the server says that it is ready.
    pub async fn ask_ready(&self) -> Result<(), ApiError> {
        self.call(Method::GET, "/readyz", None).await.map(drop)
    }

    /// Whether a kind is installed. Anyone may ask that, even without the right to read it.
    pub async fn serves(&self, kind: Kind) -> Result<bool, ApiError> {
        match self.call(Method::GET, &format!("/apis/{}", kind.api_version), None).await {
            Err(error) if error.is(StatusCode::NOT_FOUND) => Ok(false),
            body => {
                let group: Value = serde_json::from_slice(&body?)?;
                Ok(group["resources"].as_array().into_iter().flatten().any(|it| it["name"] == kind.plural))
            }
        }
    }

    /// Creates an object.
    pub async fn create<T: Object>(&self, object: &T) -> Result<T, ApiError> {
        let path = path(T::KIND, &object.meta().namespace, &[]);
        decode::object(&self.call(Method::POST, &path, Some(typed(object)?)).await?)
    }

    /// Replaces an object whole, unless it has changed. Only for kinds whose type has every field.
    pub async fn replace<T: Object>(&self, object: &T) -> Result<T, ApiError> {
        let path = path(T::KIND, &object.meta().namespace, &[object.name()]);
        decode::object(&self.call(Method::PUT, &path, Some(typed(object)?)).await?)
    }

    /// Sends what differs between two versions of an object, unless it has changed since `before`.
    pub async fn patch<T: Object>(&self, before: &T, after: &T, part: Part) -> Result<T, ApiError> {
        let segments: Vec<_> = std::iter::once(before.name()).chain(part.subresource()).collect();
        let path = path(T::KIND, &before.meta().namespace, &segments);
        decode::object(&self.call(Method::PATCH, &path, Some(patch::between(before, after, part)?)).await?)
    }

    /// Deletes an object unless it has changed, and gives it if finalizers hold it.
    pub async fn delete<T: Object>(&self, object: &Meta) -> Result<Option<T>, ApiError> {
        let options = json!({ "preconditions": { "uid": object.uid, "resourceVersion": object.resource_version } });
        let body = self.call(Method::DELETE, &path(T::KIND, &object.namespace, &[&object.name]), Some(options)).await?;
        Ok(serde_json::from_slice::<T>(&body).ok().filter(|held| held.meta().is_deleting()))
    }

    /// Deletes the object with this UID however it has changed. One that is already gone counts as deleted.
    pub async fn discard(&self, kind: Kind, object: &Meta, grace_seconds: Option<u32>) -> Result<(), ApiError> {
        let options = json!({ "preconditions": { "uid": object.uid }, "gracePeriodSeconds": grace_seconds });
        unless_gone(self.call(Method::DELETE, &path(kind, &object.namespace, &[&object.name]), Some(options)).await)
    }

    /// Evicts the pod with this UID, if its disruption budgets allow.
    pub async fn evict(&self, pod: &Meta) -> Result<(), ApiError> {
        let eviction = json!({
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": { "name": pod.name, "namespace": pod.namespace },
            "deleteOptions": { "preconditions": { "uid": pod.uid } },
        });
        let path = path(herdsman_api::core::Pod::KIND, &pod.namespace, &[&pod.name, "eviction"]);
        unless_gone(self.call(Method::POST, &path, Some(eviction)).await)
    }

    /// Creates an object of a kind that has no type here, and gives the answer.
    pub async fn post(&self, kind: Kind, namespace: &str, object: Value) -> Result<Bytes, ApiError> {
        self.call(Method::POST, &path(kind, namespace, &[]), Some(object)).await
    }

    async fn call(&self, method: Method, path: &str, body: Option<Value>) -> Result<Bytes, ApiError> {
        within(TIMEOUT, async { Ok(self.send(method, path, body).await?.into_body().collect_bytes().await?) }).await
    }

    async fn send(&self, method: Method, path: &str, body: Option<Value>) -> Result<Response<Body>, ApiError> {
        if self.rehearsal.is_some() && method != Method::GET {
            return Err(ApiError::Withheld);
        }
        let content_type = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let mut request = Request::builder().method(method).uri(path).header(header::CONTENT_TYPE, content_type);
        request = request.header(header::USER_AGENT, concat!("herdsman/", env!("CARGO_PKG_VERSION")));
        if let Some(file) = &self.token_file {
            request = request.header(header::AUTHORIZATION, file.header());
        }
        let body = body.map_or_else(Body::empty, |body| Body::from(body.to_string().into_bytes()));
        let response = self.client.send(request.body(body).map_err(|error| ApiError::unanswered(&error))?).await?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        if let Some(file) = self.token_file.as_ref().filter(|_| status == StatusCode::UNAUTHORIZED) {
            file.reload();
        }
        Err(ApiError::from_reply(status, &response.into_body().collect_bytes().await?))
    }
}

/// Gives a request a deadline.
pub(crate) async fn within<T>(
    limit: Duration,
    request: impl Future<Output = Result<T, ApiError>>,
) -> Result<T, ApiError> {
    tokio::time::timeout(limit, request)
        .await
        .unwrap_or_else(|_| Err(ApiError::Unanswered(format!("no answer within {limit:?}"))))
}

/// A UID precondition fails with 409 when the name has passed to another object.
fn unless_gone(result: Result<Bytes, ApiError>) -> Result<(), ApiError> {
    match result {
        Err(error) if error.is(StatusCode::NOT_FOUND) || error.is_about_another_uid() => Ok(()),
        result => result.map(drop),
    }
}

fn typed<T: Object>(object: &T) -> Result<Value, ApiError> {
    let mut value = serde_json::to_value(object)?;
    value["apiVersion"] = T::KIND.api_version.into();
    value["kind"] = T::KIND.name.into();
    Ok(value)
}

fn path(kind: Kind, namespace: &str, rest: &[&str]) -> String {
    let root = if kind.api_version.contains('/') { "/apis/" } else { "/api/" };
    let scope = ["namespaces", namespace].into_iter().filter(|_| !namespace.is_empty());
    let segments = scope.chain([kind.plural]).chain(rest.iter().copied());
    let escaped =
        segments.flat_map(|segment| std::iter::once("/").chain(form_urlencoded::byte_serialize(segment.as_bytes())));
    [root, kind.api_version].into_iter().chain(escaped).collect()
}

fn query(kind: Kind, filter: &Filter, parameters: &[(&str, &str)]) -> String {
    let given = parameters
        .iter()
        .copied()
        .chain([("fieldSelector", filter.fields.as_str())])
        .filter(|(_, value)| !value.is_empty());
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish();
    format!("{}?{query}", path(kind, &filter.namespace, &[]))
}

#[cfg(test)]
mod tests {
    use herdsman_api::core::Node;
    use herdsman_api::mcm::Machine;

    use super::*;

    #[test]
    fn names_stay_one_segment_of_the_path() {
        assert_eq!(path(Node::KIND, "", &["a/../b?c"]), "/api/v1/nodes/a%2F..%2Fb%3Fc");
        assert_eq!(
            path(Machine::KIND, "ns", &["m", "status"]),
            "/apis/machine.sapcloud.io/v1alpha1/namespaces/ns/machines/m/status"
        );
    }
}
