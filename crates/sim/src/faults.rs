//! Faults injected into the calls to a simulated cloud.

use std::sync::{Arc, Mutex};

use tokio::sync::watch;

use crate::calls::ApiCall;
use crate::wait::PATIENCE;

type Condition<C> = Box<dyn Fn(&C) -> bool + Send>;

/// A choice of calls, which becomes a [`Fault`] once told what to do to them.
///
/// A fault meets calls that passed authentication and throttling. If several match, the oldest wins.
/// Conditions run under the simulator's lock, so they must not call it.
#[must_use = "nothing is injected until an effect is chosen"]
pub struct Calls<C: ApiCall> {
    rules: Rules<C>,
    conditions: Vec<Condition<C>>,
    skip: usize,
    times: usize,
}

/// An injected fault. It stays in force when this handle is dropped.
#[derive(Clone, Debug)]
pub struct Fault<C>(Arc<watch::Sender<Progress<C>>>);

#[derive(Debug)]
struct Progress<C> {
    arrived: Vec<Arc<C>>,
    /// Set once the fault is over: whether held calls go on.
    resume: Option<bool>,
}

/// Whether a fault strikes before or after the call's effect.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Before,
    After,
}

/// Why a call gets no successful reply.
#[derive(Clone)]
pub(crate) enum Failure<E> {
    Error(E),
    Disconnect,
}

impl<E> From<E> for Failure<E> {
    fn from(error: E) -> Self {
        Self::Error(error)
    }
}

/// What a fault does to a call.
#[derive(Clone)]
pub(crate) struct Strike<C: ApiCall> {
    stage: Stage,
    /// Without a failure, the call is held.
    failure: Option<Failure<C::Error>>,
    fault: Fault<C>,
}

struct Rule<C: ApiCall> {
    conditions: Vec<Condition<C>>,
    skip: usize,
    times: usize,
    strike: Strike<C>,
}

/// The faults in force. Clones share them.
#[derive(Clone)]
pub(crate) struct Rules<C: ApiCall>(Arc<Mutex<Vec<Rule<C>>>>);

impl<C: ApiCall> Calls<C> {
    /// Only calls that satisfy a condition, for instance on their access key.
    pub fn matching(mut self, condition: impl Fn(&C) -> bool + Send + 'static) -> Self {
        self.conditions.push(Box::new(condition));
        self
    }

    /// Spares the first matching calls.
    pub fn skip(self, skip: usize) -> Self {
        Self { skip, ..self }
    }

    /// Only so many calls, instead of all until the fault is removed.
    pub fn times(self, times: usize) -> Self {
        Self { times, ..self }
    }

    /// Only one call.
    pub fn once(self) -> Self {
        self.times(1)
    }

    /// Answers an error, with no effect.
    pub fn fail(self, error: impl Into<C::Error>) -> Fault<C> {
        self.inject(Stage::Before, Some(Failure::Error(error.into())))
    }

    /// Applies the effect, then answers an error.
    pub fn fail_after_effect(self, error: impl Into<C::Error>) -> Fault<C> {
        self.inject(Stage::After, Some(Failure::Error(error.into())))
    }

    /// Closes the connection, with no effect.
    pub fn disconnect(self) -> Fault<C> {
        self.inject(Stage::Before, Some(Failure::Disconnect))
    }

    /// Applies the effect, then closes the connection.
    pub fn disconnect_after_effect(self) -> Fault<C> {
        self.inject(Stage::After, Some(Failure::Disconnect))
    }

    /// Holds calls before their effect. Once released they take effect, even if the caller has died.
    pub fn hold(self) -> Fault<C> {
        self.inject(Stage::Before, None)
    }

    /// Applies the effect, then holds the reply.
    pub fn hold_after_effect(self) -> Fault<C> {
        self.inject(Stage::After, None)
    }

    fn inject(self, stage: Stage, failure: Option<Failure<C::Error>>) -> Fault<C> {
        let Self { rules, conditions, skip, times } = self;
        let fault = Fault(Arc::new(watch::Sender::new(Progress { arrived: Vec::new(), resume: None })));
        let strike = Strike { stage, failure, fault: fault.clone() };
        crate::lock(&rules.0).push(Rule { conditions, skip, times, strike });
        fault
    }
}

impl<C: ApiCall> Fault<C> {
    /// Waits until the fault has struck, and returns the first call as it was then. Panics after [`PATIENCE`].
    pub async fn arrived(&self) -> C {
        let first = self.until(|progress| progress.arrived.first().map(|call| C::clone(call)));
        tokio::time::timeout(PATIENCE, first).await.expect("the call never came")
    }

    /// How many calls it has struck.
    pub fn hits(&self) -> usize {
        self.0.borrow().arrived.len()
    }

    /// Ends the fault. Calls that it holds go on.
    pub fn release(&self) {
        self.end(true);
    }

    /// Ends the fault. Calls that it holds go no further, and their connections close.
    pub fn discard(&self) {
        self.end(false);
    }

    fn end(&self, resume: bool) {
        self.0.send_modify(|progress| progress.resume = progress.resume.or(Some(resume)));
    }

    async fn until<T>(&self, read: impl Fn(&Progress<C>) -> Option<T>) -> T {
        let mut changes = self.0.subscribe();
        loop {
            if let Some(value) = read(&changes.borrow_and_update()) {
                return value;
            }
            // This handle keeps the channel open.
            let _ = changes.changed().await;
        }
    }
}

impl<C: ApiCall> Default for Rules<C> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<C: ApiCall> Rules<C> {
    /// Starts describing a fault for all calls.
    pub fn calls(&self) -> Calls<C> {
        Calls { rules: self.clone(), conditions: Vec::new(), skip: 0, times: usize::MAX }
    }

    /// What the first matching fault does to this call.
    pub fn strike(&self, call: &C) -> Option<Strike<C>> {
        let mut rules = crate::lock(&self.0);
        rules.retain(|rule| rule.times > 0 && rule.strike.fault.0.borrow().resume.is_none());
        for rule in rules.iter_mut() {
            if !rule.conditions.iter().all(|condition| condition(call)) {
                continue;
            }
            if rule.skip == 0 {
                rule.times -= 1;
                return Some(rule.strike.clone());
            }
            rule.skip -= 1;
        }
        None
    }
}

impl<C: ApiCall> Strike<C> {
    /// Tells the fault's handle about the call.
    pub fn arrive(&self, call: Arc<C>) {
        self.fault.0.send_modify(|progress| progress.arrived.push(call));
    }

    /// What becomes of the call; `None` while it is held.
    pub fn verdict(&self) -> Option<Result<(), Failure<C::Error>>> {
        self.verdict_at(&self.fault.0.borrow())
    }

    fn verdict_at(&self, progress: &Progress<C>) -> Option<Result<(), Failure<C::Error>>> {
        match &self.failure {
            Some(failure) => Some(Err(failure.clone())),
            None => progress.resume.map(|resume| if resume { Ok(()) } else { Err(Failure::Disconnect) }),
        }
    }

    async fn land(&self, call: Arc<C>) -> Result<(), Failure<C::Error>> {
        self.arrive(call);
        self.fault.until(|progress| self.verdict_at(progress)).await
    }
}

/// Has a call's effect, with a fault striking before or after. The effect returns the call as it then stands.
pub(crate) async fn around<C: ApiCall, T>(
    strike: Option<Strike<C>>,
    call: &Arc<C>,
    effect: impl FnOnce() -> (Arc<C>, Result<T, C::Error>),
) -> Result<T, Failure<C::Error>> {
    let strike_at = |stage| strike.as_ref().filter(|strike| strike.stage == stage);
    if let Some(strike) = strike_at(Stage::Before) {
        strike.land(call.clone()).await?;
    }
    let (call, result) = effect();
    if let Some(strike) = strike_at(Stage::After) {
        strike.land(call).await?;
    }
    result.map_err(Failure::Error)
}
