//! Running an object's calls in the background, and the last look before one that changes something leaves.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use herdsman_api::Object;
use herdsman_api::caph::HetznerCluster;
use herdsman_cloud::{Authority, Project};
use herdsman_plan::caph::Attempts;
use herdsman_plan::fault::{CloudError, Fault};
use herdsman_plan::fence::{Act, Clearance};
use herdsman_plan::hcloud::Change;
use herdsman_plan::machine::Failure;
use jiff::Timestamp;

use super::engine::{Engine, Queue, Shared};
use crate::gate::Needs;
use crate::recorder::Subject;

/// A kind whose plans make calls.
pub trait Calling: Object {
    const QUEUE: Queue;
    /// The kinds of its calls.
    type Step: Copy + Ord + std::fmt::Debug + Send + 'static;

    /// How the calls of the object with a UID have gone, unless it is gone.
    fn attempts<'a>(engine: &'a mut Engine, uid: &str) -> Option<&'a mut Attempts<Self::Step>>;
}

impl Engine {
    /// Runs a call, hands its answer and the object's UID to `learn`, and has the object planned again.
    pub fn run_call<O: Calling, T: Send + 'static, E: Into<Failure> + Send + 'static>(
        &mut self,
        object: &O,
        step: O::Step,
        work: impl Future<Output = Result<T, E>> + Send + 'static,
        learn: impl FnOnce(&mut Engine, &str, T) + Send + 'static,
    ) {
        let (key, uid) = (O::QUEUE.key(object.meta()), object.meta().uid.clone());
        let Some(attempts) = O::attempts(self, &uid) else { return };
        attempts.begin(step, Timestamp::now());
        self.tasks.spawn(work, move |engine, outcome| {
            let outcome = outcome.map(|answer| learn(engine, &uid, answer)).map_err(Into::<Failure>::into);
            if let Some(failure) = outcome.as_ref().err().filter(|failure| !failure.is_wait()) {
                tracing::debug!(kind = O::KIND.name, name = &*key.name, call = ?step, "{}", failure.reason);
            }
            if let Some(attempts) = O::attempts(engine, &uid) {
                attempts.end(step, outcome, Timestamp::now());
                engine.agenda.touch(key);
            }
        });
    }

    /// The right to change things on behalf of an object of a cluster.
    pub fn mandate(&self, object: &impl Object, site: &HetznerCluster) -> Mandate {
        let is_running = self.sites.get(&site.metadata.uid).map_or_default(|site| site.is_running.clone());
        let gate = self.shared.gate.authority(Needs::Control);
        // A call can wait long for the rate limit, and a move begins with a pause.
        let authority = Arc::new(move || is_running.load(Ordering::Relaxed) && gate());
        Mandate { shared: self.shared.clone(), subject: Subject::of(object), authority }
    }
}

/// The right to change things, which each request asks for again as it leaves.
#[derive(Clone)]
pub struct Mandate {
    shared: Arc<Shared>,
    subject: Subject,
    authority: Authority,
}

impl Mandate {
    /// The authority for a change, once the API server has shown that it answers.
    pub async fn confirm(&self) -> Result<Authority, CloudError> {
        match self.shared.gate.confirm(Needs::Control).await {
            Ok(()) if (self.authority)() => Ok(self.authority.clone()),
            _ => Err(CloudError::new(Fault::Lapsed, "the controller is frozen, paused or no longer leads")),
        }
    }

    /// Makes a change that rests on a read, and gives it back.
    pub async fn apply(
        self,
        api: Arc<Project>,
        change: Box<Change>,
        stale_at: Timestamp,
    ) -> Result<Box<Change>, CloudError> {
        let authority = self.confirm().await?;
        let while_fresh: Authority = Arc::new(move || Timestamp::now() < stale_at && authority());
        api.apply(&change, &while_fresh).await.map(|()| change)
    }

    /// The authority for a destructive act, whose evidence is left before the request.
    pub async fn confirm_act<A: Act>(&self, clearance: &Clearance<A>) -> Result<Authority, CloudError> {
        let authority = self.confirm().await?;
        self.shared.counts.record_act(&self.shared.recorder, &self.subject, clearance);
        Ok(authority)
    }
}
