//! The fence's second half: the last look at leadership and the API servers before a request leaves.
//!
//! A plan was right when it was made. Its requests may then wait for a connection or for the
//! cloud's budget, so each asks here again.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use herdsman_cloud::Authority;

use crate::cluster::ApiError;
use crate::lease::Leadership;
use crate::probe::Probe;

/// Which clusters an act must be able to see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needs {
    Control,
    Both,
}

impl Needs {
    pub fn target_if(needed: bool) -> Self {
        if needed { Self::Both } else { Self::Control }
    }
}

pub struct Gate {
    pub leadership: Leadership,
    pub control: Arc<Probe>,
    pub target: Option<Arc<Probe>>,
    closed: AtomicBool,
}

impl Gate {
    pub fn new(leadership: Leadership, control: Arc<Probe>, target: Option<Arc<Probe>>) -> Arc<Self> {
        Arc::new(Self { leadership, control, target, closed: AtomicBool::new(false) })
    }

    /// Lets nothing more through, because the process is ending.
    pub fn close(&self) {
        self.closed.store(true, Ordering::Relaxed);
    }

    /// Whether this process leads and the clusters are not known to be down.
    pub fn is_open(&self, needs: Needs) -> bool {
        !self.closed.load(Ordering::Relaxed) && self.leadership.holds() && self.probes(needs).all(Probe::is_up)
    }

    /// Whether plans are worth making. In a rehearsal they are, although the gate is never open.
    pub fn may_plan(&self, needs: Needs) -> bool {
        self.leadership.is_pretended() || self.is_open(needs)
    }

    /// Lets a harmless request through.
    pub fn pass(&self, needs: Needs) -> Result<(), ApiError> {
        if self.is_open(needs) { Ok(()) } else { Err(ApiError::Withheld) }
    }

    /// Lets a launch or a destructive act through, once the clusters have shown that they answer.
    pub async fn confirm(&self, needs: Needs) -> Result<(), ApiError> {
        let answers = futures::future::join_all(self.probes(needs).map(Probe::confirm)).await;
        if answers.into_iter().all(|answered| answered) && self.is_open(needs) {
            Ok(())
        } else {
            Err(ApiError::Withheld)
        }
    }

    /// The same question, for the cloud's queues to ask.
    pub fn authority(self: &Arc<Self>, needs: Needs) -> Authority {
        let gate = self.clone();
        Arc::new(move || gate.is_open(needs))
    }

    /// Has both servers probed if a failure may mean that one is down.
    pub fn note(&self, error: &ApiError) {
        if error.is_outage() {
            self.probes(Needs::Both).for_each(Probe::doubt);
        }
    }

    pub fn probes(&self, needs: Needs) -> impl Iterator<Item = &Probe> {
        std::iter::once(&*self.control).chain(self.target.as_deref().filter(|_| needs == Needs::Both))
    }
}
