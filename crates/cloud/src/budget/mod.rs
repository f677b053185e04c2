//! Paces the calls of one action: never slower than the cloud allows, and never hammering it.

mod pace;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use herdsman_plan::fault::{CloudError, Fault};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout_at};

pub(crate) use pace::Limit;
use pace::{Grant, Outcome, Pace};

/// Which calls go first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Priority {
    Urgent,
    Routine,
}

#[derive(Debug)]
pub(crate) struct Budget {
    pace: Mutex<Pace>,
    /// Tokio's mutex is fair, so it serves as the queue. Only its holder asks the pace.
    line: tokio::sync::Mutex<()>,
    /// Routine calls join the line one at a time, so they neither crowd out urgent ones nor starve.
    routine_line: tokio::sync::Mutex<()>,
    settled: Notify,
    waiting: AtomicUsize,
}

/// Leave from the budget to make one call. Dropping it unused gives it back.
#[derive(Debug)]
#[must_use]
pub struct Turn {
    budget: Arc<Budget>,
    grant: Grant,
    outcome: Outcome,
}

impl Budget {
    pub fn new(limit: Limit) -> Arc<Self> {
        Arc::new(Self {
            pace: Mutex::new(Pace::new(limit, Instant::now())),
            line: Default::default(),
            routine_line: Default::default(),
            settled: Notify::new(),
            waiting: AtomicUsize::new(0),
        })
    }

    pub async fn turn(self: &Arc<Self>, priority: Priority) -> Turn {
        let _waiting = Waiting::among(&self.waiting);
        let _routine = match priority {
            Priority::Routine => Some(self.routine_line.lock().await),
            Priority::Urgent => None,
        };
        let _first = self.line.lock().await;
        loop {
            let admitted = self.pace.lock().admit(Instant::now());
            match admitted {
                Ok(grant) => return Turn { budget: self.clone(), grant, outcome: Outcome::Unsent },
                Err(Some(due)) => _ = timeout_at(due, self.settled.notified()).await,
                Err(None) => self.settled.notified().await,
            }
        }
    }

    pub fn remaining(&self) -> f64 {
        self.pace.lock().remaining(Instant::now())
    }

    pub fn waiting(&self) -> usize {
        self.waiting.load(Ordering::Relaxed)
    }
}

impl Turn {
    /// Marks the call as sent, so that cancelling it gives nothing back.
    pub(crate) fn spend(&mut self) {
        self.outcome = Outcome::Inconclusive;
    }

    /// Takes the cloud's word, in the answer to this call, for how many calls its bucket holds.
    pub(crate) fn note_level(&self, remaining: f64, limit: Limit) {
        self.budget.pace.lock().note_level(self.grant, remaining, limit, Instant::now());
    }

    /// Lets the budget learn from the answer.
    pub(crate) fn finish(mut self, fault: Option<Fault>) {
        self.outcome = match fault {
            Some(Fault::Throttled) => Outcome::Throttled,
            Some(Fault::Unavailable | Fault::Credentials) => Outcome::Inconclusive,
            _ => Outcome::Accepted,
        };
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.budget.pace.lock().settle(self.grant, self.outcome, Instant::now());
        self.budget.settled.notify_one();
    }
}

/// Counts a caller as waiting until it is served or gives up.
struct Waiting<'a>(&'a AtomicUsize);

impl<'a> Waiting<'a> {
    fn among(count: &'a AtomicUsize) -> Self {
        count.fetch_add(1, Ordering::Relaxed);
        Self(count)
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Repeats an attempt while it is throttled, which the budget paces, and a few times if it goes unanswered.
pub(crate) async fn repeat<T, F>(is_repeatable: bool, attempt: impl Fn() -> F) -> Result<T, CloudError>
where
    F: Future<Output = Result<T, CloudError>>,
{
    let (mut failures, mut doubt) = (0, None);
    loop {
        let error = match attempt().await {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        match error.fault {
            Fault::Throttled => {}
            Fault::Unavailable => {
                failures += 1;
                let Some(delay) = retry_delay(failures).filter(|_| is_repeatable) else { return Err(error) };
                doubt = Some(error);
                sleep(delay).await;
            }
            // A later refusal does not undo an unanswered call.
            _ => return Err(doubt.unwrap_or(error)),
        }
    }
}

/// How long to wait before sending a call again that has gone unanswered so often, unless it is time to give up.
pub(crate) fn retry_delay(failures: u32) -> Option<std::time::Duration> {
    let longest_millis = *[200, 800].get(failures.checked_sub(1)? as usize)?;
    Some(std::time::Duration::from_millis(rand::random_range(longest_millis / 2..=longest_millis)))
}
