//! What a planner hands back.

use herdsman_api::core::{Node, Secret};
use herdsman_api::mcm::{Machine, MachineClass, MachineDeployment, MachineSet};
use jiff::Timestamp;

use crate::reason::Reason;

/// What to do about one object now.
///
/// The actions run side by side. Once all have ended, well or badly, the object is planned again
/// from a snapshot that shows their effects. Steps that must come in order take a plan each.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan<A = Write> {
    /// What to do.
    pub actions: Vec<A>,
    /// What to record about the object if all the actions succeed.
    pub events: Vec<Event>,
    /// When to plan again even if nothing has changed.
    pub wake_at: Option<Timestamp>,
    /// What the object waits for.
    pub reason: Option<Reason>,
}

impl<A> Default for Plan<A> {
    fn default() -> Self {
        Self { actions: Vec::new(), events: Vec::new(), wake_at: None, reason: None }
    }
}

impl<A> Plan<A> {
    /// Adds an action.
    pub fn act(&mut self, action: impl Into<A>) {
        self.actions.push(action.into());
    }

    /// Asks to be planned again by `time`. The earliest request wins.
    pub fn wake_by(&mut self, time: Timestamp) {
        self.wake_at = Some(self.wake_at.map_or(time, |earlier| earlier.min(time)));
    }
}

/// A change to a Kubernetes object, given as the object should be afterwards.
///
/// Only what differs from the snapshot is sent. Except for a creation, the write fails if the
/// object has changed since the snapshot, so a plan holds at most one write for each object.
#[derive(Clone, Debug, PartialEq)]
pub enum Write<O = AnyObject> {
    /// Creates the object. Without a name, it gets one from `generate_name`.
    Create(O),
    /// Changes anything but the status.
    Update(O),
    /// Changes the status.
    UpdateStatus(O),
    /// Requests deletion.
    Delete(O),
}

impl<O> Write<O> {
    /// The object that is written.
    pub fn object(&self) -> &O {
        let (Self::Create(object) | Self::Update(object) | Self::UpdateStatus(object) | Self::Delete(object)) = self;
        object
    }
}

macro_rules! any_object {
    ($($variant:ident($type:ty),)*) => {
        /// An object of any kind that plans write.
        #[derive(Clone, Debug, PartialEq)]
        pub enum AnyObject {
            $(#[doc = concat!("A ", stringify!($type), ".")] $variant(Box<$type>),)*
        }

        $(impl From<$type> for AnyObject {
            fn from(object: $type) -> Self {
                Self::$variant(Box::new(object))
            }
        })*
    };
}

pub(crate) use any_object;

any_object! {
    Deployment(MachineDeployment),
    Set(MachineSet),
    Machine(Machine),
    Class(MachineClass),
    Secret(Secret),
    Node(Node),
}

/// Something worth telling an operator once.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Event {
    /// Whether it is bad news.
    pub warning: bool,
    /// What happened, as one word for programs.
    pub reason: &'static str,
    /// What happened, for people.
    pub message: String,
}

impl Event {
    /// Ordinary news.
    pub fn normal(reason: &'static str, message: impl Into<String>) -> Self {
        Self { warning: false, reason, message: message.into() }
    }

    /// Bad news.
    pub fn warning(reason: &'static str, message: impl Into<String>) -> Self {
        Self { warning: true, reason, message: message.into() }
    }
}

impl From<&Reason> for Event {
    fn from(reason: &Reason) -> Self {
        Self::warning(reason.cause.name(), reason.to_string())
    }
}
