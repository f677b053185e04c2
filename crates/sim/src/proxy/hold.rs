//! Stopping one request in flight, so that a test can act at exactly that point.

use tokio::sync::{oneshot, watch};

use super::faults::Matcher;
use crate::ledger::Request;
use crate::wait::PATIENCE;

/// Where a request is stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Before the server sees it.
    Before,
    /// After the server has carried it out, before the client hears so.
    After,
}

/// A request that is, or will be, stopped. Dropping this cuts its connection, so that the request
/// ([`Stage::Before`]) or its answer ([`Stage::After`]) is lost.
#[must_use = "the hold ends when this is dropped"]
pub struct Hold {
    arrival: watch::Receiver<Option<Request>>,
    release: oneshot::Sender<()>,
}

impl Hold {
    /// Waits until the request has been stopped. Panics after [`PATIENCE`].
    pub async fn arrived(&self) -> Request {
        let mut arrival = self.arrival.clone();
        let _ = tokio::time::timeout(PATIENCE, arrival.wait_for(Option::is_some)).await;
        self.request().expect("the request to hold never came")
    }

    /// The request, if it has been stopped yet.
    pub fn request(&self) -> Option<Request> {
        self.arrival.borrow().clone()
    }

    /// Lets the request go on, even if its client has died meanwhile.
    pub fn release(self) {
        let _ = self.release.send(());
    }
}

/// The proxy's end of a [`Hold`].
pub(super) struct Trap {
    pub stage: Stage,
    matches: Matcher,
    remaining: usize,
    arrival: watch::Sender<Option<Request>>,
    release: oneshot::Receiver<()>,
}

impl Trap {
    pub fn new(stage: Stage, nth: usize, matches: Matcher) -> (Self, Hold) {
        let (announce, arrival) = watch::channel(None);
        let (release, released) = oneshot::channel();
        let trap = Self { stage, matches, remaining: nth, arrival: announce, release: released };
        (trap, Hold { arrival, release })
    }

    /// Counts a request against every trap, and takes out the first whose turn has come.
    pub fn spring(traps: &mut Vec<Self>, request: &Request) -> Option<Self> {
        traps.retain(|trap| !trap.arrival.is_closed());
        let mut due = None;
        for (index, trap) in traps.iter_mut().enumerate() {
            if (trap.matches)(request) {
                trap.remaining = trap.remaining.saturating_sub(1);
                due = due.or((trap.remaining == 0).then_some(index));
            }
        }
        due.map(|index| traps.remove(index))
    }

    /// Tells the test of the request and waits. Fails if the test drops the hold.
    pub async fn stop(self, request: Request) -> anyhow::Result<()> {
        self.arrival.send_replace(Some(request));
        Ok(self.release.await?)
    }
}
