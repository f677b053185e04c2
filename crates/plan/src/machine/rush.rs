//! What can wait. A step that is over before its notice is due costs the API server nothing.
//!
//! Only notices wait, never news of trouble, and never for longer than a wait goes unnoticed.

use herdsman_api::core::Node;
use herdsman_api::keys::finalizer;
use herdsman_api::mcm::Phase;
use jiff::Timestamp;

use super::draft::{Draft, NOTICEABLE};
use super::drain::stays;
use crate::reason::Cause;
use crate::record::{self, Record};
use crate::standing::after;

impl Draft<'_> {
    /// Whether what has been due since a time gives way to the writes that queue. If so, the plan wakes for it.
    pub fn gives_way(&mut self, since: Timestamp) -> bool {
        self.view.rush_ends.is_some_and(|end| !self.reached(end.min(after(since, NOTICEABLE))))
    }

    /// Whether the new status only says that the expected step is under way, and is left for later.
    pub fn status_can_wait(&mut self) -> bool {
        let stored = self.view.machine;
        match (stored.phase(), Record::of(stored).cause, self.record.cause) {
            (Phase::New, None, Some(Cause::AwaitingNode)) if !record::is_restored(stored) => {
                self.gives_way(self.launched_by())
            }
            (Phase::Running, None, Some(Cause::Deleting)) => self.gives_way(self.deletion_began()),
            // It names another pod, as it would for each that leaves.
            (Phase::Terminating, Some(Cause::Draining), Some(Cause::Draining)) => {
                let written = stored.status.last_operation.last_update_time.unwrap_or_default().get();
                !self.reached(after(written.min(self.now), self.brisk_period()))
            }
            _ => false,
        }
    }

    /// Whether a Node can do without its `Terminating` condition for now, since nothing has to leave it.
    pub fn condition_can_wait(&mut self, node: &Node) -> bool {
        let drain = &self.view.drain;
        let is_empty = drain.failure.is_none()
            && drain.pods.unwrap_or_default().iter().all(|hosted| stays(&hosted.pod))
            && node.status.volumes_attached.is_empty();
        // Only the condition keeps a controller that the machine has moved to from putting the finalizer back.
        let is_contested = node.spec.unschedulable && node.metadata.has_finalizer(finalizer::NODE);
        is_empty && !is_contested && (self.view.memo.terminated || self.gives_way(self.deletion_began()))
    }

    pub fn deletion_began(&self) -> Timestamp {
        self.view.machine.metadata.deletion_timestamp.unwrap_or_default().get()
    }
}
