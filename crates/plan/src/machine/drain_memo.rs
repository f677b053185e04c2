//! What a process remembers of a drain.

use std::collections::BTreeMap;

use herdsman_api::core::{Node, Pod};
use jiff::{SignedDuration, Timestamp};

use super::Removal;
use crate::standing::after;

/// A pod on a Node that is being drained.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct HostedPod {
    /// The pod.
    pub pod: Pod,
    /// Those of its persistent volumes that the machine's cloud provides.
    pub volumes: Vec<Volume>,
}

/// A persistent volume of the machine's cloud.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Volume {
    /// The PersistentVolume's name.
    pub name: String,
    /// The cloud's ID.
    pub id: String,
}

impl Volume {
    pub(super) fn is_attached_to(&self, node: &Node) -> bool {
        node.status.volumes_attached.iter().any(|attached| attached.name.ends_with(&self.id))
    }
}

/// The latest try at removing a pod.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Attempt {
    pub removal: Removal,
    pub in_flight: bool,
    /// The API server's words, if the latest try that has ended was refused.
    pub refusal: Option<String>,
    pub refusals: u32,
    /// When the first try began that counts toward `maxEvictRetries`.
    pub counted_from: Option<Timestamp>,
    pub at: Timestamp,
}

/// The volumes of the pod that was evicted last, on their way to another Node.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Move {
    pub pod_uid: String,
    pub pod_name: String,
    pub volumes: Vec<Volume>,
    /// Whether something will start the pod again elsewhere.
    pub returns: bool,
    pub grace_ends: Timestamp,
    pub detached_at: Option<Timestamp>,
}

/// What a process remembers of a drain.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct DrainMemo {
    pub(super) attempts: BTreeMap<String, Attempt>,
    pub(super) moving: Option<Move>,
}

impl DrainMemo {
    /// Notes that the removal of the pod with this UID, one of the Node's `pods`, has begun.
    pub fn begin(&mut self, pod_uid: &str, removal: Removal, pods: &[HostedPod], now: Timestamp) {
        let last = self.attempts.remove(pod_uid);
        let counted_from = last.as_ref().and_then(|last| last.counted_from).or(Some(now));
        let (refusal, refusals) = last.map_or((None, 0), |last| (last.refusal, last.refusals));
        self.attempts
            .insert(pod_uid.into(), Attempt { removal, in_flight: true, refusal, refusals, counted_from, at: now });
        let Some(hosted) = pods.iter().find(|hosted| hosted.pod.metadata.uid == pod_uid) else { return };
        if hosted.pod.claims().next().is_some() {
            // A volume that another pod of the Node still mounts does not detach.
            let is_own = |volume: &&Volume| pods.iter().filter(|other| other.volumes.contains(volume)).count() == 1;
            let grace = hosted.pod.spec.termination_grace_period_seconds.unwrap_or(30);
            self.moving = Some(Move {
                pod_uid: pod_uid.into(),
                pod_name: pod_name(&hosted.pod),
                volumes: hosted.volumes.iter().filter(is_own).cloned().collect(),
                returns: hosted.pod.metadata.controller().is_some(),
                grace_ends: after(now, SignedDuration::from_secs(grace)),
                detached_at: None,
            });
        }
    }

    /// Notes how a removal has ended: well, or with the API server's refusal.
    pub fn end(&mut self, pod_uid: &str, refusal: Option<String>, now: Timestamp) {
        if refusal.is_some() {
            self.moving.take_if(|moving| moving.pod_uid == pod_uid);
        }
        if let Some(attempt) = self.attempts.get_mut(pod_uid) {
            attempt.refusals += u32::from(refusal.is_some());
            (attempt.in_flight, attempt.refusal, attempt.at) = (false, refusal, now);
        }
    }

    /// Notes that a pod's refusals so far use up none of its retries.
    pub fn renew_retries(&mut self, pod_uid: &str) {
        if let Some(attempt) = self.attempts.get_mut(pod_uid) {
            attempt.counted_from = None;
        }
    }

    /// Notes that a removal was never sent.
    pub fn withdraw(&mut self, pod_uid: &str) {
        self.attempts.remove(pod_uid);
        self.moving.take_if(|moving| moving.pod_uid == pod_uid);
    }

    /// The volumes of the pod that was evicted last.
    pub fn moving_volumes(&self) -> &[Volume] {
        self.moving.as_ref().map_or(&[], |moving| &moving.volumes)
    }

    /// Notes when the moving volumes have left the Node.
    pub fn observe(&mut self, node: &Node, now: Timestamp) {
        if let Some(moving) = &mut self.moving
            && !moving.volumes.iter().any(|volume| volume.is_attached_to(node))
        {
            moving.detached_at.get_or_insert(now);
        }
    }
}

pub(super) fn pod_name(pod: &Pod) -> String {
    format!("{}/{}", pod.metadata.namespace, pod.metadata.name)
}
