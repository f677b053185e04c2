//! Taking the pods off a Node: gently while there is time, then by force.

use herdsman_api::ConditionStatus;
use herdsman_api::core::{Node, Pod, PodDisruptionBudget, PodPhase};
use herdsman_api::keys::{annotation, node_condition};
use jiff::{SignedDuration, Timestamp};

use super::draft::{Draft, Held};
use super::drain_memo::{Attempt, Volume, pod_name};
use super::{Action, Removal};
use crate::reason::{Cause, Reason};
use crate::standing::after;
use crate::timeouts::EVICTION_PERIOD;

/// After this long without a working kubelet or disk, pods will not stop by themselves.
const BROKEN_FOR: SignedDuration = SignedDuration::from_mins(5);

/// How a drain has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Drained {
    /// Every pod left by itself.
    Gently,
    /// The pods were killed, and their volumes may be released.
    ByForce,
    /// The Node is dead, and its pods may still be writing.
    NotWhileTheVmRuns,
}

impl<'a> Draft<'a> {
    /// Drains a Node that is closed to new pods. `vm_ends` says that its VM is terminated next.
    pub fn drain(
        &mut self,
        node: &Node,
        began: Timestamp,
        by_force: bool,
        why: &str,
        vm_ends: bool,
    ) -> Result<Drained, Held> {
        let view = self.view;
        self.watches_pods = true;
        if view.memo.drain.is_none() {
            self.plan.act(Action::WatchPods(node.metadata.name.clone()));
        }
        let deadline = self.deadline(began, self.timeouts.drain);
        let vm_down = self.is_vm_gone() || self.is_vm_off();
        let by_force = by_force
            || vm_down
            || self.reached(deadline)
            || self.has_long_lacked(node, node_condition::READY, ConditionStatus::True)
            || self.has_long_lacked(node, node_condition::READONLY_FILESYSTEM, ConditionStatus::False);
        let pods: Vec<&Pod> = match (view.drain.pods, view.drain.failure) {
            (Some(pods), _) => pods.iter().map(|hosted| &hosted.pod).filter(|pod| !stays(pod)).collect(),
            (None, Some(_)) if by_force => Vec::new(),
            (None, failure) => return Err(Held(failure.cloned())),
        };
        if !by_force {
            return self.evict(node, &pods, deadline, why).map(|()| Drained::Gently);
        }
        if (node.is_ready() && !vm_down) || self.is_vm_off() {
            self.force(&pods, Removal::Kill, why)?;
            return Ok(Drained::ByForce);
        }
        if !vm_ends {
            self.force(&pods, Removal::Delete, why)?;
        }
        let is_empty = pods.is_empty() && node.status.volumes_attached.is_empty() && view.drain.pods.is_some();
        Ok(if is_empty { Drained::Gently } else { Drained::NotWhileTheVmRuns })
    }

    fn has_long_lacked(&mut self, node: &Node, kind: &str, good: ConditionStatus) -> bool {
        let since = node
            .condition(kind)
            .filter(|condition| condition.status != good)
            .and_then(|condition| condition.last_transition_time);
        since.is_some_and(|since| self.reached(self.deadline(since.get(), BROKEN_FOR)))
    }

    fn attempt(&self, pod: &Pod) -> Option<&'a Attempt> {
        self.view.memo.drain.as_ref()?.attempts.get(&pod.metadata.uid)
    }

    fn remove(&mut self, removals: Vec<(&Pod, Removal)>, why: &str) -> Result<(), Held> {
        if !removals.is_empty() {
            let clearance = self.clear(why)?;
            for (pod, removal) in removals {
                self.plan.act(Action::RemovePod(clearance.clone(), removal, Box::new(pod.metadata.clone())));
            }
        }
        Ok(())
    }

    /// Tries once for each pod, and goes on whatever the answers.
    fn force(&mut self, pods: &[&Pod], removal: Removal, why: &str) -> Result<(), Held> {
        let busy = |pod: &&Pod| self.attempt(pod).is_some_and(|attempt| attempt.in_flight);
        let untried = |pod: &&Pod| !busy(pod) && self.attempt(pod).is_none_or(|attempt| attempt.removal != removal);
        let removals: Vec<_> = pods.iter().copied().filter(untried).map(|pod| (pod, removal)).collect();
        let done = removals.is_empty() && !pods.iter().any(busy);
        self.remove(removals, why)?;
        if done { Ok(()) } else { Err(Held(None)) }
    }

    fn evict(&mut self, node: &Node, pods: &[&Pod], deadline: Timestamp, why: &str) -> Result<(), Held> {
        let moving = self.volume_in_transit(node, pods);
        let (mut removals, mut blocked, mut volume_busy) = (Vec::new(), Vec::new(), moving.is_some());
        let mut pods = pods.to_vec();
        pods.sort_by_key(|pod| (std::cmp::Reverse(pod.spec.priority), &pod.metadata.namespace, &pod.metadata.name));
        for &pod in pods.iter().filter(|pod| !pod.metadata.is_deleting()) {
            let removal = match self.attempt(pod) {
                None => Some(Removal::Evict),
                Some(attempt @ Attempt { refusal: Some(refusal), .. }) => {
                    let budgets = self.view.drain.budgets.iter().copied();
                    let budgets: Vec<_> = budgets.filter(|budget| budget.covers(pod)).collect();
                    let reason = blockage(pod, &budgets, refusal);
                    let patience_ends =
                        self.patience_ends(pod, attempt, reason.cause).map_or(deadline, |end| end.min(deadline));
                    blocked.push(reason.until(patience_ends));
                    let out_of_patience = node.is_ready() && self.reached(patience_ends);
                    self.next_try(attempt, &budgets, out_of_patience)
                }
                Some(_) => None,
            };
            let has_volume = pod.claims().next().is_some();
            if let Some(removal) = removal.filter(|_| !(has_volume && volume_busy)) {
                volume_busy |= has_volume;
                removals.push((pod, removal));
            }
        }
        if let Err(held @ Held(Some(_))) = self.remove(removals, why) {
            return Err(held);
        }
        let stopping = pods.iter().find(|pod| pod.metadata.is_deleting()).or(pods.first());
        let stopping =
            stopping.map(|pod| Reason::new(Cause::Draining, format!("pod {}", pod_name(pod))).until(deadline));
        match blocked.into_iter().min_by_key(|reason| reason.cause).or(moving).or(stopping) {
            None => Ok(()),
            waiting => Err(Held(waiting)),
        }
    }

    /// When a pod's retries run out. Those under a hopeless budget do not count, or mending it would kill the pod.
    fn patience_ends(&mut self, pod: &Pod, attempt: &Attempt, cause: Cause) -> Option<Timestamp> {
        let since = attempt.counted_from?;
        if cause == Cause::BudgetMisconfigured {
            self.plan.act(Action::RenewRetries(pod.metadata.uid.clone()));
            return None;
        }
        Some(self.deadline(since, self.timeouts.eviction))
    }

    /// A refused eviction is tried again soon if the budgets now allow it, and otherwise now and then.
    fn next_try(&mut self, last: &Attempt, budgets: &[&PodDisruptionBudget], out_of_patience: bool) -> Option<Removal> {
        if last.in_flight {
            return None;
        }
        if out_of_patience && last.removal == Removal::Evict {
            return Some(Removal::Kill);
        }
        let allowed = budgets.iter().all(|budget| budget.status.disruptions_allowed > 0);
        let soon = after(
            last.at,
            SignedDuration::from_millis(100 << last.refusals.min(4 + 4 * u32::from(budgets.len() != 1))),
        );
        (self.is_due(last.at, EVICTION_PERIOD) || (allowed && self.reached(soon))).then_some(Removal::Evict)
    }

    /// What the last pod with volumes still waits for. Until that is over, the next one stays.
    fn volume_in_transit(&mut self, node: &Node, pods: &[&Pod]) -> Option<Reason> {
        let (view, settings) = (self.view, self.view.settings);
        let wait = |detail: String, until| Some(Reason::new(Cause::VolumeMoving, detail).until(until));
        // This much survives a restart, since the pod itself shows it.
        for pod in pods.iter().filter(|pod| pod.claims().next().is_some()) {
            let until =
                pod.metadata.deletion_timestamp.map(|grace_ends| after(grace_ends.get(), settings.detach_timeout));
            if let Some(until) = until.filter(|&until| !self.reached(until)) {
                return wait(format!("pod {} is stopping", pod_name(pod)), until);
            }
        }
        let moving = view.memo.drain.as_ref()?.moving.as_ref()?;
        let detach_by = after(moving.grace_ends, settings.detach_timeout);
        if pods.iter().any(|pod| pod.metadata.uid == moving.pod_uid) {
            return wait(format!("pod {} is stopping", moving.pod_name), detach_by)
                .filter(|_| !self.reached(detach_by));
        }
        let is_elsewhere = |volume: &Volume| {
            view.drain.attachments.iter().any(|attachment| {
                attachment.spec.source.persistent_volume_name == volume.name
                    && attachment.spec.node_name != node.metadata.name
                    && attachment.status.attached
            })
        };
        let (volume, step, until) = match moving.volumes.iter().find(|volume| volume.is_attached_to(node)) {
            Some(volume) => (volume, "detached", detach_by),
            None => {
                let volume = moving.volumes.iter().find(|volume| moving.returns && !is_elsewhere(volume))?;
                (
                    volume,
                    "attached to another Node",
                    after(moving.detached_at.unwrap_or(self.now), settings.reattach_timeout),
                )
            }
        };
        wait(format!("volume {} of pod {} has not {step}", volume.name, moving.pod_name), until)
            .filter(|_| !self.reached(until))
    }
}

/// Whether a drain leaves a pod: mirror pods cannot be removed, and a DaemonSet would put its pods back.
pub fn stays(pod: &Pod) -> bool {
    pod.metadata.annotation(annotation::MIRROR_POD).is_some()
        || (pod.metadata.controller().is_some_and(|owner| owner.kind == "DaemonSet")
            && pod.status.phase == PodPhase::Active)
}

fn blockage(pod: &Pod, budgets: &[&PodDisruptionBudget], refusal: &str) -> Reason {
    let name = pod_name(pod);
    let [budget] = budgets else { return Reason::new(Cause::EvictionBlocked, format!("pod {name}: {refusal}")) };
    let (status, budget_name) = (&budget.status, format!("{}/{}", budget.metadata.namespace, budget.metadata.name));
    let hopeless = status.observed_generation == budget.metadata.generation
        && status.expected_pods > 0
        && status.current_healthy >= status.expected_pods
        && status.disrupted_pods.is_empty()
        && status.disruptions_allowed == 0;
    if hopeless {
        // Gardener recognises this phrase.
        let detail = format!(
            "pod {name}: PodDisruptionBudget {budget_name} is misconfigured and requires zero voluntary evictions"
        );
        Reason::new(Cause::BudgetMisconfigured, detail)
    } else {
        Reason::new(Cause::EvictionBlocked, format!("pod {name} under PodDisruptionBudget {budget_name}: {refusal}"))
    }
}
