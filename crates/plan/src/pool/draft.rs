//! A plan in the making for one set or deployment.

use herdsman_api::keys::finalizer;
use herdsman_api::{Meta, Object};

use crate::{AnyObject, Plan, Write};

/// The most writes to other objects in one plan. The rest follow in the next.
const MAX_WRITES: usize = 200;

/// Collects the writes to other objects, and the edits to the planned object itself.
pub(super) struct Draft<'a, T> {
    stored: &'a T,
    /// The planned object as it should be, apart from its status.
    pub edited: T,
    pub plan: Plan,
}

impl<'a, T: Object + Into<AnyObject>> Draft<'a, T> {
    pub fn new(stored: &'a T) -> Self {
        Self { stored, edited: stored.clone(), plan: Plan::default() }
    }

    /// Adds as many of the writes as fit, and says how many that were.
    pub fn write(&mut self, writes: impl IntoIterator<Item = Write>) -> usize {
        let before = self.plan.actions.len();
        self.plan.actions.extend(writes.into_iter().take(MAX_WRITES.saturating_sub(before)));
        self.plan.actions.len() - before
    }

    /// Adds or removes the finalizer that makes deletion wait for the children.
    pub fn hold(&mut self, wanted: bool) {
        self.edited.meta_mut().set_finalizer(finalizer::MANAGER, wanted);
    }

    /// Adds the one write to the object itself: its edits, or else `reported`, which is the object with its new
    /// status. An `urgent` status goes first, so that an edit that keeps being refused cannot hide it.
    pub fn finish(mut self, reported: T, news: Vec<crate::Event>, urgent: bool) -> Plan {
        let urgent = urgent && !self.stored.meta().is_deleting();
        if self.edited != *self.stored && !urgent {
            self.plan.act(Write::Update(self.edited.into()));
        } else if reported != *self.stored {
            self.plan.act(Write::UpdateStatus(reported.into()));
            self.plan.events.extend(news);
        }
        self.plan
    }
}

/// The write that makes an edit to an object.
pub(super) fn update<T: Object + Into<AnyObject>>(object: &T, edit: impl FnOnce(&mut T)) -> Write {
    let mut object = object.clone();
    edit(&mut object);
    Write::Update(object.into())
}

pub(super) fn delete<T: Object + Into<AnyObject>>(object: &T) -> Write {
    Write::Delete(object.clone().into())
}

pub(super) fn controls(owner: &impl Object, child: &Meta) -> bool {
    child.controller().is_some_and(|controller| controller.uid == owner.meta().uid)
}

/// Puts the controller first among the owners, which is where the autoscaler looks for it.
pub(super) fn adopt(owner: &impl Object, child: &mut Meta) {
    child.owner_references.retain(|held| !held.controller && held.uid != owner.meta().uid);
    child.owner_references.insert(0, owner.as_controller());
}

pub(super) fn release(child: &mut Meta) {
    child.owner_references.retain(|held| !held.controller);
}

/// Whether the object was deleted with `--cascade=orphan`. The garbage collector then frees its children.
pub(super) fn leaves_orphans(meta: &Meta) -> bool {
    meta.has_finalizer("orphan")
}

/// A count from a spec, where a negative one has already been refused.
pub(super) fn count(replicas: i32) -> usize {
    replicas.try_into().unwrap_or(0)
}

/// A count for a spec or status.
pub(super) fn stored_count(count: usize) -> i32 {
    count.try_into().unwrap_or(i32::MAX)
}
