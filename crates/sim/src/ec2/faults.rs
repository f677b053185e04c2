//! Injected faults.

use std::sync::Arc;

use tokio::sync::watch;

use super::{ApiError, Call, Params, Shared};

type Condition = Box<dyn Fn(&Call) -> bool + Send>;

/// A choice of calls, which becomes a [`Fault`] once told what to do to them.
///
/// A fault meets calls that passed authentication and throttling. If several match, the oldest wins.
/// Conditions run under the simulator's lock, so they must not call it.
#[must_use = "nothing is injected until an effect is chosen"]
pub struct Calls {
    shared: Shared,
    conditions: Vec<Condition>,
    skip: usize,
    times: usize,
}

/// An injected fault. It stays in force when this handle is dropped.
#[derive(Clone, Debug)]
pub struct Fault(Arc<watch::Sender<Progress>>);

#[derive(Debug, Default)]
struct Progress {
    arrived: Vec<Arc<Call>>,
    /// Set once the fault is over: whether held calls go on.
    resume: Option<bool>,
}

/// Whether a fault strikes before or after the call's effect.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    Before,
    After,
}

/// Why a call gets no successful reply.
#[derive(Clone)]
pub(super) enum Failure {
    Error(ApiError),
    Disconnect,
}

impl From<ApiError> for Failure {
    fn from(error: ApiError) -> Self {
        Self::Error(error)
    }
}

/// What a fault does to a call.
#[derive(Clone)]
pub(super) struct Strike {
    pub stage: Stage,
    /// Without a failure, the call is held.
    failure: Option<Failure>,
    fault: Fault,
}

struct Rule {
    conditions: Vec<Condition>,
    skip: usize,
    times: usize,
    strike: Strike,
}

#[derive(Default)]
pub(super) struct Rules(Vec<Rule>);

impl Calls {
    pub(super) fn new(shared: Shared) -> Self {
        Self { shared, conditions: Vec::new(), skip: 0, times: usize::MAX }
    }

    /// Only calls that satisfy a condition, for instance on their access key.
    pub fn matching(mut self, condition: impl Fn(&Call) -> bool + Send + 'static) -> Self {
        self.conditions.push(Box::new(condition));
        self
    }

    /// Only calls whose parameters satisfy a condition.
    pub fn when(self, condition: impl Fn(&Params) -> bool + Send + 'static) -> Self {
        self.matching(move |call| condition(&call.params))
    }

    /// Only calls with this parameter value.
    pub fn with_param(self, name: &str, value: &str) -> Self {
        let (name, value) = (name.to_owned(), value.to_owned());
        self.when(move |params| params.get(&name) == Some(&value))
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
    pub fn fail(self, error: impl Into<ApiError>) -> Fault {
        self.inject(Stage::Before, Some(Failure::Error(error.into())))
    }

    /// Refuses as an IAM policy does.
    pub fn deny(self) -> Fault {
        self.fail("UnauthorizedOperation")
    }

    /// Applies the effect, then answers an error.
    pub fn fail_after_effect(self, error: impl Into<ApiError>) -> Fault {
        self.inject(Stage::After, Some(Failure::Error(error.into())))
    }

    /// Closes the connection, with no effect.
    pub fn disconnect(self) -> Fault {
        self.inject(Stage::Before, Some(Failure::Disconnect))
    }

    /// Applies the effect, then closes the connection.
    pub fn disconnect_after_effect(self) -> Fault {
        self.inject(Stage::After, Some(Failure::Disconnect))
    }

    /// Holds calls before their effect. Once released they take effect, even if the caller has died.
    pub fn hold(self) -> Fault {
        self.inject(Stage::Before, None)
    }

    /// Applies the effect, then holds the reply.
    pub fn hold_after_effect(self) -> Fault {
        self.inject(Stage::After, None)
    }

    fn inject(self, stage: Stage, failure: Option<Failure>) -> Fault {
        let Self { shared, conditions, skip, times } = self;
        let fault = Fault(Arc::new(watch::Sender::new(Progress::default())));
        let strike = Strike { stage, failure, fault: fault.clone() };
        shared.lock().faults.0.push(Rule { conditions, skip, times, strike });
        fault
    }
}

impl Fault {
    /// Waits until the fault has struck, and returns the first call as it was then.
    pub async fn arrived(&self) -> Call {
        self.until(|progress| progress.arrived.first().map(|call| Call::clone(call))).await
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

    async fn until<T>(&self, read: impl Fn(&Progress) -> Option<T>) -> T {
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

impl Rules {
    /// What the first matching fault does to this call.
    pub fn strike(&mut self, call: &Call) -> Option<Strike> {
        self.0.retain(|rule| rule.times > 0 && rule.strike.fault.0.borrow().resume.is_none());
        for rule in &mut self.0 {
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

impl Strike {
    pub async fn land(&self, call: Arc<Call>) -> Result<(), Failure> {
        self.fault.0.send_modify(|progress| progress.arrived.push(call));
        match &self.failure {
            Some(failure) => Err(failure.clone()),
            None if self.fault.until(|progress| progress.resume).await => Ok(()),
            None => Err(Failure::Disconnect),
        }
    }
}
