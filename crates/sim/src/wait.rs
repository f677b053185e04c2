//! Waiting for conditions.

use std::time::{Duration, Instant};

use anyhow::Result;

/// How long a condition may take. It only matters when a test fails or the machine is overloaded.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// What a condition returns: `bool`, or `Option` to hand over what it found.
pub trait Outcome {
    /// What the wait returns.
    type Found;

    /// `None` while the condition does not hold.
    fn found(self) -> Option<Self::Found>;
}

impl Outcome for bool {
    type Found = ();

    fn found(self) -> Option<()> {
        self.then_some(())
    }
}

impl<T> Outcome for Option<T> {
    type Found = T;

    fn found(self) -> Option<T> {
        self
    }
}

/// Polls a condition until it holds; `None` if the limit passes first.
pub async fn within<O: Outcome>(limit: Duration, mut condition: impl AsyncFnMut() -> O) -> Option<O::Found> {
    let started = Instant::now();
    let poll = async {
        loop {
            match condition().await.found() {
                Some(found) => return found,
                None => pause(started).await,
            }
        }
    };
    tokio::time::timeout(limit, poll).await.ok()
}

/// Polls a condition until it holds, and panics after [`PATIENCE`].
pub async fn eventually<O: Outcome>(what: &str, condition: impl AsyncFnMut() -> O) -> O::Found {
    let found = within(PATIENCE, condition).await;
    found.unwrap_or_else(|| panic!("timed out waiting until {what}"))
}

/// Repeats an attempt until it succeeds, or returns its last error after [`PATIENCE`].
pub(crate) async fn retry<T, F>(attempt: impl Fn() -> F) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    let started = Instant::now();
    loop {
        match attempt().await {
            Err(_) if started.elapsed() < PATIENCE => pause(started).await,
            result => return result,
        }
    }
}

/// Longer as the wait goes on, so that polling does not starve what it waits for.
pub(crate) async fn pause(started: Instant) {
    let (shortest, longest) = (Duration::from_millis(20), Duration::from_millis(250));
    tokio::time::sleep((started.elapsed() / 10).clamp(shortest, longest)).await;
}
