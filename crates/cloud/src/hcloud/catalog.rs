//! The types, images, keys and networks that servers are made from, cached so that a create is one call.

use std::sync::Arc;
use std::time::Duration;

use herdsman_plan::fault::{CloudError, Fault};
use herdsman_plan::hcloud::Resource;
use tokio::time::Instant;

use super::client::Client;
use super::replies::{Image, Key, Listed, Network, ServerType};
use super::request::Request;
use crate::budget::Priority;
use crate::memo::Memo;

/// The label that gives a snapshot a name.
const IMAGE_LABEL: &str = "caph-image-name";
/// A list that lacks something is fetched again, but no sooner than this.
const SHORTEST_KEEP: Duration = Duration::from_secs(3);

pub(super) struct Catalog {
    types: Cached<ServerType>,
    images: Cached<Image>,
    keys: Cached<Key>,
    networks: Cached<Network>,
}

impl Catalog {
    pub fn new(client: &Arc<Client>) -> Self {
        let images = Request::get("ListImages", "images").with("status", "available").with("include_deprecated", true);
        let images = ["system", "app", "snapshot"].into_iter().fold(images, |request, kind| request.with("type", kind));
        Self {
            types: Cached::new(client, Request::get("ListServerTypes", "server_types"), 3600),
            // Short, because a label can move to a newer snapshot.
            images: Cached::new(client, images.with("sort", "id:desc"), 60),
            keys: Cached::new(client, Request::get("ListSshKeys", "ssh_keys").with("sort", "id:desc"), 600),
            networks: Cached::new(client, Request::list(Resource::Network), 600),
        }
    }

    pub async fn server_type(&self, name: &str) -> Result<ServerType, CloudError> {
        let missing = || CloudError::new(Fault::TypeMissing, format!("there is no server type {name:?}"));
        self.types.first(|size| size.name == name, missing).await
    }

    /// A deprecated image counts only if no other has the name.
    pub async fn image(&self, name: &str, architecture: &str) -> Result<u64, CloudError> {
        let is_named = |image: &&Image| {
            let names = [Some(&image.name).filter(|own| !own.is_empty()), image.labels.get(IMAGE_LABEL)];
            image.architecture == architecture && names.into_iter().flatten().any(|own| own == name)
        };
        let pick = |images: &[Image]| {
            let (current, old): (Vec<_>, Vec<_>) =
                images.iter().filter(is_named).partition(|image| image.deprecation.is_none());
            let ids: Vec<_> = if current.is_empty() { old } else { current }.iter().map(|image| image.id).collect();
            let (fault, which) = match ids[..] {
                [id] => return Ok(id),
                [] => (Fault::ImageMissing, format!("no available {architecture} image")),
                _ => (Fault::ImageAmbiguous, format!("each of the {architecture} images {ids:?}")),
            };
            Err(CloudError::new(fault, format!("{which} has {name:?} as its name or as its label {IMAGE_LABEL}")))
        };
        self.images.pick(pick).await
    }

    /// The keys with these names, each once.
    pub async fn keys(&self, names: &[String]) -> Result<Vec<Key>, CloudError> {
        let mut keys = Vec::<Key>::new();
        for name in names {
            if keys.iter().all(|key| key.name != *name) {
                keys.push(self.keys.first(|key| key.name == *name, || key_missing("named", name)).await?);
            }
        }
        Ok(keys)
    }

    pub async fn key_with(&self, fingerprint: &str) -> Result<Key, CloudError> {
        let matches = |key: &Key| key.fingerprint.eq_ignore_ascii_case(fingerprint);
        self.keys.first(matches, || key_missing("with the fingerprint", fingerprint)).await
    }

    pub async fn network(&self, name: &str) -> Result<u64, CloudError> {
        let missing = || CloudError::new(Fault::Refused, format!("the project has no network named {name:?}"));
        Ok(self.networks.first(|network| network.name == name, missing).await?.id)
    }

    /// Has every list fetched anew, after Hetzner has refused something that may have come from one.
    pub fn doubt(&self) {
        self.types.doubt();
        self.images.doubt();
        self.keys.doubt();
        self.networks.doubt();
    }
}

fn key_missing(how: &str, text: &str) -> CloudError {
    CloudError::new(Fault::KeyMissing, format!("the project has no SSH key {how} {text:?}"))
}

/// All pages of one listing, with the time when they arrived.
struct Cached<T> {
    client: Arc<Client>,
    request: Request,
    keep: Duration,
    memo: Memo<(Instant, Arc<[T]>)>,
}

impl<T: Listed + Clone> Cached<T> {
    fn new(client: &Arc<Client>, request: Request, keep_seconds: u64) -> Self {
        Self { client: client.clone(), request, keep: Duration::from_secs(keep_seconds), memo: Memo::default() }
    }

    async fn first(&self, matches: impl Fn(&T) -> bool, missing: impl Fn() -> CloudError) -> Result<T, CloudError> {
        self.pick(|items| items.iter().find(|item| matches(item)).cloned().ok_or_else(&missing)).await
    }

    async fn pick<R>(&self, pick: impl Fn(&[T]) -> Result<R, CloudError>) -> Result<R, CloudError> {
        if let Ok(picked) = pick(&self.items().await?) {
            return Ok(picked);
        }
        self.doubt();
        pick(&self.items().await?)
    }

    async fn items(&self) -> Result<Arc<[T]>, CloudError> {
        let fetch = || async {
            let items = self.client.all(None, &self.request, Priority::Urgent).await?.saw;
            Ok(((Instant::now(), items.into()), self.keep))
        };
        Ok(self.memo.get(fetch).await?.1)
    }

    fn doubt(&self) {
        self.memo.forget_if(|(fetched, _)| fetched.elapsed() >= SHORTEST_KEEP);
    }
}
