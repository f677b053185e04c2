//! The copy of an object that a planner edits. What differs from the snapshot at the end becomes the plan's write.

use herdsman_api::Object;
use herdsman_api::caph::keys::finalizer;
use herdsman_api::caph::{
    HCloudMachine, HCloudMachineTemplate, HCloudRemediation, HetznerBareMetalHost, HetznerBareMetalMachine,
    HetznerBareMetalRemediation, HetznerCluster, NewStatus, OldCondition,
};
use jiff::{SignedDuration, Timestamp};

use super::conditions::Board;
use super::{Action, AnyObject, Attempts, Call, Plan, Write};
use crate::Event;
use crate::fault::Fault;
use crate::reason::{Cause, Reason};
use crate::standing::after;

/// A call that has queued or run for this long is said to wait for the rate limit.
const NOTICEABLE: SignedDuration = SignedDuration::from_secs(45);
/// The longest and the shortest time between two polls are powers of two, so that all objects' polls meet.
const POLL_SECONDS: (i64, i64) = (1, 8);

/// A kind that has conditions.
pub trait Reporting: Object + Into<AnyObject> {
    /// Whether its conditions are in its spec, so that writing them raises its generation.
    const STATUS_IN_SPEC: bool = false;
    /// Whether the original's definition has room for conditions. If not, none are written.
    const HAS_CONDITIONS: bool = true;

    /// Its conditions in both styles.
    fn conditions(&mut self) -> (&mut Vec<OldCondition>, &mut NewStatus);

    /// Whether the specs are equal.
    fn has_spec_of(&self, other: &Self) -> bool;
}

macro_rules! reporting {
    ($($kind:ty: $has_conditions:literal,)*) => {$(
        impl Reporting for $kind {
            const HAS_CONDITIONS: bool = $has_conditions;

            fn conditions(&mut self) -> (&mut Vec<OldCondition>, &mut NewStatus) {
                (&mut self.status.conditions, &mut self.status.v1beta2)
            }

            fn has_spec_of(&self, other: &Self) -> bool {
                self.spec == other.spec
            }
        }
    )*};
}

reporting! {
    HetznerCluster: true,
    HCloudMachine: true,
    HCloudMachineTemplate: true,
    HCloudRemediation: true,
    HetznerBareMetalMachine: true,
    HetznerBareMetalRemediation: false,
}

impl Reporting for HetznerBareMetalHost {
    const STATUS_IN_SPEC: bool = true;

    fn conditions(&mut self) -> (&mut Vec<OldCondition>, &mut NewStatus) {
        (&mut self.spec.status.conditions, &mut self.spec.status.v1beta2)
    }

    fn has_spec_of(&self, other: &Self) -> bool {
        self.spec == other.spec
    }
}

/// A plan in the making.
pub struct Sheet<'a, T, C: Call> {
    /// The object as the snapshot has it.
    pub stored: &'a T,
    /// The object as it should be.
    pub object: T,
    /// How its calls have gone.
    pub attempts: &'a Attempts<C::Kind>,
    /// The time.
    pub now: Timestamp,
    /// All but the write to the object itself.
    pub plan: Plan<C>,
}

impl<'a, T: Reporting, C: Call> Sheet<'a, T, C> {
    /// A plan that does nothing.
    pub fn new(stored: &'a T, attempts: &'a Attempts<C::Kind>, now: Timestamp) -> Self {
        Self { stored, object: stored.clone(), attempts, now, plan: Plan::default() }
    }

    /// The object's conditions.
    pub fn board(&mut self) -> Board<'_> {
        let generation = if T::STATUS_IN_SPEC { 0 } else { self.stored.meta().generation };
        let (old, new) = self.object.conditions();
        Board { old, new, generation, now: self.now.into() }
    }

    /// Whether a time has come. If not, the object is planned again then.
    pub fn reached(&mut self, time: Timestamp) -> bool {
        if self.now < time {
            self.plan.wake_by(time);
        }
        self.now >= time
    }

    /// Says what the object waits for. Of several reasons the most telling stays.
    pub fn wait(&mut self, reason: Reason) {
        if self.plan.reason.as_ref().is_none_or(|held| reason.cause < held.cause) {
            self.plan.reason = Some(reason);
        }
    }

    /// Makes a call, unless one of its kind is running or backing off, and says what is wrong with such calls.
    pub fn call(&mut self, call: C) -> Option<Reason> {
        let kind = call.kind();
        let (failed, running_since) = (self.attempts.failure(kind), self.attempts.running_since(kind));
        let is_asked = self.plan.actions.iter().any(|held| matches!(held, Action::Call(held) if held.kind() == kind));
        if running_since.is_none() && !is_asked && failed.is_none_or(|failed| self.reached(failed.retry_at)) {
            self.plan.act(Action::Call(call));
        }
        self.trouble(kind)
    }

    /// What is wrong with calls of a kind.
    pub fn trouble(&mut self, kind: C::Kind) -> Option<Reason> {
        let (failed, running_since) = (self.attempts.failure(kind), self.attempts.running_since(kind));
        match failed.filter(|failed| failed.failure.fault != Some(Fault::Lapsed)) {
            Some(failed) => Some(failed.failure.reason.clone()),
            None => running_since
                .is_some_and(|since| self.reached(after(since, NOTICEABLE)))
                .then(|| Reason::new(Cause::Throttled, "")),
        }
    }

    /// Whether it is time to look again at something that has been awaited since `since`.
    ///
    /// The longer the wait, the rarer the looks, but never rarer than `limit`.
    pub fn is_poll_due(&mut self, since: Timestamp, looked_at: Timestamp, limit: SignedDuration) -> bool {
        let seconds = (looked_at.duration_since(since).as_secs() / 4).clamp(POLL_SECONDS.0, POLL_SECONDS.1);
        let period = i64::try_from(limit.as_millis()).unwrap_or(i64::MAX).clamp(1, 1000 << seconds.ilog2());
        let next_tick = (looked_at.as_millisecond() / period + 1) * period;
        self.reached(Timestamp::from_millisecond(next_tick).unwrap_or(Timestamp::MAX))
    }

    /// Whether the stored object bears its kind's finalizer, in either spelling.
    pub fn is_held(&self) -> bool {
        [finalizer::of(T::KIND), finalizer::former(T::KIND)].iter().any(|name| self.stored.meta().has_finalizer(name))
    }

    /// Adds the kind's finalizer, and says whether it is stored yet.
    pub fn hold(&mut self) -> bool {
        let meta = self.object.meta_mut();
        if !meta.is_deleting() {
            meta.set_finalizer(&finalizer::of(T::KIND), true);
            meta.set_finalizer(&finalizer::former(T::KIND), false);
        }
        self.is_held()
    }

    /// Lets the object go.
    pub fn release(&mut self) {
        for name in [finalizer::of(T::KIND), finalizer::former(T::KIND)] {
            self.object.meta_mut().set_finalizer(&name, false);
        }
    }

    /// Adds a write to another object.
    pub fn write(&mut self, write: Write) {
        self.plan.act(Action::Write(write));
    }

    /// Adds the write to the metadata and spec, if they have changed, and leaves the status as it is stored.
    pub fn finish_quietly(mut self) -> Plan<C> {
        if self.is_edited() {
            self.plan.act(Action::Write(Write::Update(self.object.into())));
        }
        self.plan
    }

    fn is_edited(&self) -> bool {
        self.object.meta() != self.stored.meta() || !self.object.has_spec_of(self.stored)
    }

    /// Records the reason on the object, and adds the write. A status follows in the next plan if anything else changed.
    pub fn finish(mut self) -> Plan<C> {
        let reason = self.plan.reason.clone();
        let is_news = self.board().wait(reason.as_ref());
        if !T::HAS_CONDITIONS {
            let (old, new) = self.object.conditions();
            (*old, *new) = Default::default();
        }
        let is_edited = self.is_edited();
        if is_news && T::HAS_CONDITIONS && (T::STATUS_IN_SPEC || !is_edited) {
            self.plan.events.extend(reason.as_ref().filter(|reason| reason.cause.is_problem()).map(Event::from));
        }
        if is_edited {
            self.plan.act(Action::Write(Write::Update(self.object.into())));
        } else if self.object != *self.stored {
            self.plan.act(Action::Write(Write::UpdateStatus(self.object.into())));
        }
        self.plan
    }
}
