//! From a deleted Machine to no VM, Node or token. Each pass works out the step from what is left.

use herdsman_api::ConditionStatus;
use herdsman_api::core::Node;
use herdsman_api::keys::{finalizer, node_condition};
use herdsman_api::mcm::{ErrorCode, Phase};
use jiff::Timestamp;

use super::draft::{Draft, Held};
use super::drain::Drained;
use super::{Call, CallKind, TokenState};
use crate::Write;
use crate::fence;
use crate::reason::{Cause, Reason};
use crate::standing::after;
use crate::vm::Claim;

const WHY: &str = "its Machine is being deleted";

impl Draft<'_> {
    pub fn delete(&mut self) {
        if !self.view.machine.metadata.has_finalizer(finalizer::MANAGER) {
            return;
        }
        self.enter(Phase::Terminating);
        self.machine.status.current_status.preserve_expiry_time = None;
        match self.dismantle() {
            Ok(()) => self.machine.metadata.set_finalizer(finalizer::MANAGER, false),
            Err(Held(reason)) => {
                let reason = reason.unwrap_or_else(|| Reason::new(Cause::Deleting, ""));
                if self.is_stuck_by(reason.cause) { self.fail(ErrorCode::None, reason) } else { self.wait(reason) }
            }
        }
    }

    /// Whether a cause takes a person to mend, so that Gardener should stop and show it.
    fn is_stuck_by(&self, cause: Cause) -> bool {
        use Cause::*;
        matches!(
            cause,
            BudgetMisconfigured | CredentialsRefused | PermissionDenied | CloudRefused | InvalidClass | InvalidSpec
        ) || (matches!(cause, ClassMissing | SecretMissing) && self.view.machine.vm_id().is_some())
    }

    fn dismantle(&mut self) -> Result<(), Held> {
        let view = self.view;
        let without_target = match view.standing.freeze {
            Some(freeze) if !fence::is_force_deleted(view.machine) => return Err(Held(Some(freeze.into()))),
            frozen => frozen.is_some(),
        };
        if view.memo.in_flight(CallKind::Launch).is_some() {
            return Err(Held(Some(Reason::new(Cause::Launching, "deletion waits for the cloud's answer"))));
        }
        if view.machine.vm_id().is_none() {
            let revoked = self.revoke_token(without_target);
            return self.rule_out_launch().and(revoked);
        }
        // A machine that has been superseded must not even lose its token, so the claim comes first.
        if view.cloud.sighting.is_none() {
            return Err(self.poll_vm(self.brisk_period()));
        }
        self.rule_out_rivals()?;
        let revoked = self.revoke_token(without_target);
        match view.node {
            _ if without_target => self.terminate()?,
            Some(node) => self.retire(node)?,
            None => {
                if !self.is_vm_gone() {
                    // While the Node is read again, a failing call of the cloud remains the reason.
                    let failing =
                        [CallKind::ReadVm, CallKind::Terminate].into_iter().find_map(|kind| self.failure(kind));
                    let failing = failing.map(|failed| failed.failure.reason.clone());
                    self.confirm_node().map_err(|Held(reason)| Held(reason.or(failing)))?;
                }
                self.terminate()?;
            }
        }
        revoked
    }

    /// With the target cluster out of reach, the token is left to expire.
    fn revoke_token(&mut self, without_target: bool) -> Result<(), Held> {
        if self.view.token == TokenState::Absent || without_target { Ok(()) } else { Err(self.call(Call::RevokeToken)) }
    }

    /// Binds the VM of a machine that never recorded one, or makes sure that there is none.
    fn rule_out_launch(&mut self) -> Result<(), Held> {
        let view = self.view;
        if let Some(vm) = self.adoptable().into_iter().min_by_key(|vm| &vm.id) {
            self.bind(vm);
            return Err(Held(None));
        }
        let Some(doubt) = view.memo.doubt else { return Ok(()) };
        let enough = after(doubt, view.settings.consistency_window);
        let (call, last) = match view.cloud.listed_at {
            None => (Call::List, None),
            Some(_) if view.memo.searched_at >= Some(enough) => return Ok(()),
            Some(_) => (Call::FindClaimed, view.memo.searched_at),
        };
        // Nothing is launched before the class and its Secrets have finalizers, so they cannot have gone since.
        let no_access = view.class.no_access.as_ref().map(|reason| reason.cause);
        let unguarded = matches!(no_access, Some(Cause::ClassMissing | Cause::SecretMissing)) && !view.memo.own_doubt;
        let cannot_ask = no_access.is_some() || self.failure(call.kind()).is_some_and(|failed| failed.is_loud());
        if unguarded || (cannot_ask && self.is_never_launched()) {
            return Ok(());
        }
        Err(self.keep_searching(call, last, enough))
    }

    /// Repeats a search for a VM that may have been launched: once in each period, and when reads have caught up.
    pub fn keep_searching(&mut self, call: Call, last: Option<Timestamp>, enough: Timestamp) -> Held {
        let due = last.is_none_or(|last| self.is_due(last, self.view.settings.poll_period) | self.reached(enough));
        let Held(trouble) = if due { self.call(call) } else { Held(None) };
        Held(trouble.or_else(|| Some(Reason::new(Cause::LaunchUnconfirmed, "looking for its VM").until(enough))))
    }

    /// Drains the Node, terminates the VM, and deletes the Node.
    fn retire(&mut self, node: &Node) -> Result<(), Held> {
        let is_told = node.condition(node_condition::TERMINATING).is_some_and(|it| it.status == ConditionStatus::True);
        let must_tell = !is_told && !self.condition_can_wait(node);
        if must_tell || !node.spec.unschedulable {
            // Pods that were read after the cordon need not be read again.
            self.watches_pods = node.spec.unschedulable;
            self.close(node, must_tell)?;
            return Err(Held(None));
        }
        let began = self.deletion_began();
        let drained = self.drain(node, began, fence::is_force_deleted(self.view.machine), WHY, true)?;
        if drained == Drained::ByForce {
            self.release_volumes(node)?;
        }
        self.terminate()?;
        if drained == Drained::NotWhileTheVmRuns {
            let Held(trouble) = self.poll_vm(self.brisk_period());
            return Err(Held(
                trouble.or_else(|| {
                    Some(Reason::new(Cause::AwaitingVmStop, "its Node is dead, and holds pods or volumes"))
                }),
            ));
        }
        if node.metadata.has_finalizer(finalizer::NODE) {
            self.node.iter_mut().for_each(|node| node.metadata.set_finalizer(finalizer::NODE, false));
        } else if node.metadata.is_deleting() {
            return Ok(());
        } else {
            self.plan.act(Write::Delete(node.clone().into()));
        }
        Err(Held(None))
    }

    fn close(&mut self, stored: &Node, with_condition: bool) -> Result<(), Held> {
        self.draining = Some(self.clear(WHY)?);
        let reason = if self.record.failed.is_some() { "Unhealthy" } else { "ScaleDown" };
        let mut node = stored.clone();
        if with_condition {
            let message = "The Machine is being deleted.";
            node.set_condition(node_condition::TERMINATING, ConditionStatus::True, reason, message, self.now.into());
        }
        node.spec.unschedulable = true;
        // A Node that someone has deleted would vanish, and its pods with it.
        if !node.metadata.is_deleting() {
            node.metadata.set_finalizer(finalizer::NODE, false);
        }
        self.node = Some(node);
        Ok(())
    }

    fn release_volumes(&mut self, node: &Node) -> Result<(), Held> {
        let attached =
            self.view.drain.attachments.iter().filter(|attachment| attachment.spec.node_name == node.metadata.name);
        let attached: Vec<_> = attached
            .filter(|attachment| !attachment.metadata.is_deleting())
            .map(|attachment| attachment.metadata.clone())
            .collect();
        if attached.is_empty() || self.view.memo.volumes_released {
            return Ok(());
        }
        let clearance = self.clear(WHY)?;
        Err(self.call(Call::ReleaseVolumes(clearance, attached)))
    }

    /// Ends the VM, and any twin that a launch into another zone has made.
    fn terminate(&mut self) -> Result<(), Held> {
        let view = self.view;
        let own = Some(Claim::of(&view.machine.metadata));
        let is_live_twin = |sighting: &&&crate::sighting::Sighting| {
            sighting.listed().is_some_and(|vm| vm.claim == own && !vm.state.is_gone())
        };
        let sighting = if self.is_vm_gone() {
            view.cloud.namesakes.iter().find(is_live_twin).copied()
        } else {
            view.cloud.sighting
        };
        let Some(sighting) = sighting else { return Ok(()) };
        let Some(vm) = sighting.listed() else { return Err(self.await_listing()) };
        let kind = CallKind::Terminate;
        if let Some(failed) = self.failure(kind).filter(|failed| !failed.failure.is_wait()) {
            // "Not found" is no proof, so a new read has to show what became of the VM.
            if !self.reached(failed.retry_at) || sighting.at < failed.at {
                if self.now >= failed.retry_at {
                    self.call(Call::ReadVm(vm.id.clone()));
                }
                return Err(Held(Some(failed.failure.reason.clone())));
            }
        }
        let clearance = self.clear_vm(&vm.id, Some(sighting), WHY)?;
        Err(self.call(Call::Terminate(clearance)))
    }
}
