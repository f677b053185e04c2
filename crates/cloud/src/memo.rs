//! A value that is fetched once for everyone who needs it.

use std::time::Duration;

use herdsman_plan::fault::CloudError;
use tokio::sync::Mutex;
use tokio::time::Instant;

pub(crate) struct Memo<T>(Mutex<Option<Kept<T>>>);

struct Kept<T> {
    result: Result<T, CloudError>,
    until: Instant,
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T: Clone> Memo<T> {
    /// The kept value, or else what `fetch` gives, which also says how long to keep it.
    /// A failure is shared only with those who were waiting for it.
    pub async fn get<F>(&self, fetch: impl FnOnce() -> F) -> Result<T, CloudError>
    where
        F: Future<Output = Result<(T, Duration), CloudError>>,
    {
        let asked = Instant::now();
        let mut kept = self.0.lock().await;
        if let Some(kept) = kept.as_ref().filter(|kept| asked < kept.until) {
            return kept.result.clone();
        }
        // Boxed, so that the many callers who never fetch do not carry room for it.
        let fetched = Box::pin(fetch()).await;
        let until = Instant::now() + fetched.as_ref().map_or(Duration::ZERO, |&(_, keep)| keep);
        kept.insert(Kept { result: fetched.map(|(value, _)| value), until }).result.clone()
    }

    /// Drops the kept value if it is the one that has turned out bad, unless a fetch is under way.
    pub fn forget_if(&self, is_bad: impl Fn(&T) -> bool) {
        if let Ok(mut kept) = self.0.try_lock() {
            kept.take_if(|kept| kept.result.as_ref().is_ok_and(is_bad));
        }
    }
}
