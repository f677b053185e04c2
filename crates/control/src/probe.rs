//! Whether an API server answers.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use herdsman_api::Object;
use tokio::sync::{Mutex, Notify, watch};
use tokio::time::Instant;

use crate::cluster::{ApiError, Cluster, within};

/// An answer this recent is proof enough for an act.
const PROOF_LASTS: Duration = Duration::from_secs(1);
const MAX_WAIT: Duration = Duration::from_secs(10);
const MAX_RETRY_PERIOD: Duration = Duration::from_secs(2);

type Ask = Box<dyn Fn() -> BoxFuture<'static, Result<(), ApiError>> + Send + Sync>;

/// Asks one API server for an object that need not exist: now and then, after any failure, and before every act.
pub struct Probe {
    name: &'static str,
    ask: Ask,
    patience: Duration,
    /// When the latest question was sent. The lock lets many callers share one.
    asked_at: Mutex<Option<Instant>>,
    /// Since when the server has not answered.
    down_since: watch::Sender<Option<Instant>>,
    doubted: Notify,
}

impl Probe {
    /// A probe that counts as frozen once the server has been silent for `patience`.
    pub fn new<T: Object>(name: &'static str, cluster: &Cluster, namespace: &str, patience: Duration) -> Arc<Self> {
        let (cluster, namespace) = (cluster.clone(), namespace.to_owned());
        let ask = move || {
            let (cluster, namespace) = (cluster.clone(), namespace.clone());
            async move { cluster.get::<T>(&namespace, "dummy_name").await.map(drop) }.boxed()
        };
        let (asked_at, down_since) = (Mutex::new(None), watch::Sender::new(None));
        Arc::new(Self { name, ask: Box::new(ask), patience, asked_at, down_since, doubted: Notify::new() })
    }

    /// Asks once in each period, and more often while the server is down.
    pub async fn run(self: Arc<Self>, period: Duration) {
        loop {
            if self.check(Duration::ZERO).await {
                let _ = tokio::time::timeout(period, self.doubted.notified()).await;
            }
            tokio::time::sleep((self.patience / 5).clamp(Duration::from_millis(50), MAX_RETRY_PERIOD)).await;
        }
    }

    /// Has the server asked soon, because a request to it has failed.
    pub fn doubt(&self) {
        self.doubted.notify_one();
    }

    /// Whether the server has answered just now.
    pub async fn confirm(&self) -> bool {
        self.is_up() && self.check(PROOF_LASTS).await
    }

    pub fn is_up(&self) -> bool {
        self.down_since.borrow().is_none()
    }

    /// Whether the server has been silent for longer than the patience.
    pub fn is_long_down(&self) -> bool {
        self.down_since.borrow().is_some_and(|since| since.elapsed() >= self.patience)
    }

    /// Waits until the server is up, or down.
    pub async fn wait_for(&self, up: bool) {
        let _ = self.down_since.subscribe().wait_for(|since| since.is_none() == up).await;
    }

    async fn check(&self, max_age: Duration) -> bool {
        let wanted_at = Instant::now();
        let mut asked_at = self.asked_at.lock().await;
        if asked_at.is_some_and(|at| at + max_age >= wanted_at) || (!max_age.is_zero() && !self.is_up()) {
            return self.is_up();
        }
        let sent = Instant::now();
        let answer = within(self.patience.clamp(PROOF_LASTS * 2, MAX_WAIT), (self.ask)()).await;
        *asked_at = Some(sent);
        match (&answer, self.is_up()) {
            (Ok(()), false) => {
                tracing::info!("the {} cluster's API server answers again", self.name);
                self.down_since.send_replace(None);
            }
            (Err(error), true) => {
                tracing::warn!(%error, "the {} cluster's API server does not answer; holding all acts", self.name);
                self.down_since.send_replace(Some(sent));
                self.doubt();
            }
            _ => {}
        }
        answer.is_ok()
    }
}
