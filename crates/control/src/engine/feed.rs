//! Keeping the cache of one kind full.

use std::sync::Arc;
use std::time::Duration;

use herdsman_api::Object;

use super::Mailbox;
use crate::cluster::{ApiError, Cluster, Filter, WatchEvent};
use crate::probe::Probe;
use crate::store::{Change, Store};

const FIRST_RETRY: Duration = Duration::from_millis(200);
const LAST_RETRY: Duration = Duration::from_secs(5);
/// These can be large, and no machine has a use for them.
pub const UNWANTED_SECRETS: &str = "type!=helm.sh/release.v1,type!=kubernetes.io/service-account-token";

/// Where an engine caches a kind, and what it does about a change.
pub struct Feed<E, T> {
    pub store: fn(&mut E) -> &mut Store<T>,
    pub changed: fn(&mut E, &Change<T>),
}

impl<E: 'static, T: Object> Feed<E, T> {
    /// Takes in news of an object, from a watch or from the answer to a request.
    pub fn learn(&self, engine: &mut E, event: WatchEvent<T>) {
        let change = match event {
            WatchEvent::Put(object) => (self.store)(engine).put(object),
            WatchEvent::Deleted(object) => (self.store)(engine).remove(object.meta()),
        };
        if let Some(change) = change {
            (self.changed)(engine, &change);
        }
    }

    /// Lists and watches for ever. While that fails, the cache counts as incomplete, which freezes the controller.
    pub async fn follow(self, cluster: Cluster, filter: Filter, probe: Arc<Probe>, mailbox: Mailbox<E>) {
        if cluster.rehearsal().is_some() {
            return drop(self.list(&cluster, &filter, &mailbox).await);
        }
        let (mut pause, mut last_error, store) = (FIRST_RETRY, None, self.store);
        loop {
            probe.wait_for(true).await;
            let error = tokio::select! {
                outcome = self.list_and_watch(&cluster, &filter, &mailbox, &mut pause) => match outcome {
                    Ok(()) => continue,
                    Err(error) => Some(error),
                },
                // A watch on a server that hangs never ends by itself.
                () = probe.wait_for(false) => None,
            };
            mailbox.send(move |engine| store(engine).synced = false);
            probe.doubt();
            if let Some(error) = error.as_ref().filter(|&error| last_error.as_ref() != Some(error)) {
                tracing::warn!(%error, "{} cannot be listed or watched", T::KIND.plural);
            }
            last_error = error;
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(LAST_RETRY);
        }
    }

    /// Fills the cache, and gives the version from which to watch.
    async fn list(&self, cluster: &Cluster, filter: &Filter, mailbox: &Mailbox<E>) -> Result<String, ApiError> {
        let Self { store, changed } = *self;
        let known = mailbox.ask(move |engine| store(engine).latest_version()).await.unwrap_or_default();
        let listing = cluster.list::<T>(filter).await?;
        let version = listing.version.clone();
        mailbox.send(move |engine| {
            let changes = store(engine).replace(listing, known);
            changes.iter().for_each(|change| changed(engine, change));
            store(engine).has_been_listed = true;
        });
        Ok(version)
    }

    async fn list_and_watch(
        &self,
        cluster: &Cluster,
        filter: &Filter,
        mailbox: &Mailbox<E>,
        pause: &mut Duration,
    ) -> Result<(), ApiError> {
        let Self { store, changed } = *self;
        let version = self.list(cluster, filter, mailbox).await?;
        let began = tokio::time::Instant::now();
        let learn = |event| mailbox.send(move |engine| Self { store, changed }.learn(engine, event));
        let outcome = cluster.watch(filter, version, learn).await;
        if began.elapsed() > LAST_RETRY {
            *pause = FIRST_RETRY;
        }
        outcome
    }
}
