//! Taking a machine's server away. The object stays until the server is gone, or cannot exist.

use jiff::{SignedDuration, Timestamp};

use super::{AVAILABLE, Draft, ServerCall, ServerStep};
use crate::caph::cluster::has_used_cloud;
use crate::caph::conditions::Words;
use crate::fault::Fault;
use crate::hcloud::{Address, Resource, Server};
use crate::reason::{Cause, Reason};
use crate::standing::after;
use crate::vm::{Vm, VmState};

const DELETING: Words = Words("InstanceTerminated", "Deleting");
/// The `instanceState` of a machine whose server was there when its deletion began.
const BEING_DELETED: &str = "deleting";
/// How long a creation that has had no answer can take to have its effect.
const IN_FLIGHT: SignedDuration = SignedDuration::from_secs(30);
const WHY: &str = "its machine is being deleted";

impl Draft<'_> {
    pub(super) fn delete(&mut self, no_access: Option<Reason>) {
        let (machine, site) = (self.view.machine, self.view.lineage.site);
        if !self.sheet.is_held() {
            self.is_silent = true;
            return;
        }
        match (no_access, machine.vm_id()) {
            (Some(_), None) if !has_used_cloud(site) => self.sheet.release(),
            (Some(reason), _) => self.sheet.wait(reason),
            (None, None) => self.rule_out_server(),
            (None, Some(id)) => self.remove(id),
        }
    }

    fn leave(&mut self, detail: &str, trouble: Option<Reason>) {
        let reason = trouble.unwrap_or_else(|| Reason::new(Cause::ServerDeleting, detail));
        self.hold_up(AVAILABLE, DELETING, reason);
    }

    /// A machine that names no server may have one all the same.
    fn rule_out_server(&mut self) {
        let (view, attempts) = (self.view, self.sheet.attempts);
        if attempts.running_since(ServerStep::Create).is_some() {
            return self.leave("the creation of its server is still under way", None);
        }
        if let Some((vm, _)) = self.listed().filter(|(vm, server)| self.may_adopt(vm, server)) {
            return self.sheet.object.spec.provider_id.clone_from(&vm.provider_id);
        }
        let unanswered = attempts.failure(ServerStep::Create).filter(|it| it.failure.fault == Some(Fault::Unavailable));
        // A predecessor's creation may have been under way when this process took over.
        let is_inherited = view.machine.metadata.created() <= view.standing.leading_since;
        let doubt = unanswered.map(|failed| failed.at).max(is_inherited.then_some(view.standing.leading_since));
        let landed_by = doubt.map_or_default(|at| after(at, IN_FLIGHT.min(view.settings.consistency_window)));
        let certain_at =
            landed_by.max(view.memo.deleting_since).max(attempts.ended_at(ServerStep::Create).unwrap_or_default());
        if self.holdings.listed_at(Resource::Server) >= Some(certain_at) {
            self.sheet.release();
        } else if self.sheet.reached(certain_at) {
            self.await_listing();
        } else {
            self.leave("", Some(Reason::new(Cause::LaunchUnconfirmed, "").until(certain_at)));
        }
    }

    fn remove(&mut self, id: &str) {
        let view = self.view;
        let Some(seen) = view.sighting.filter(|seen| seen.at >= view.memo.deleting_since) else {
            let trouble = self.read(id);
            return self.await_cloud(trouble);
        };
        if let Some((vm, server)) = self.listed() {
            self.sheet.object.status.instance_state = BEING_DELETED.into();
            return self.take_down(vm, server);
        }
        let was_there = seen.vm.is_some() || view.machine.status.instance_state == BEING_DELETED;
        let is_ended = self.sheet.attempts.ended_at(ServerStep::Terminate).is_some();
        if is_ended || (seen.misses >= 2 && (was_there || seen.at >= self.visible_by())) {
            return self.sheet.release();
        }
        let trouble = self.poll(id, view.memo.deleting_since);
        self.leave("Hetzner does not know the server, which has to be confirmed", trouble);
    }

    fn take_down(&mut self, vm: &Vm, server: &Server) {
        let (view, attempts) = (self.view, self.sheet.attempts);
        let (patience, looked_at) = (view.settings.shutdown_timeout, view.sighting.map(|seen| seen.at));
        // Hetzner can accept a deletion and then fail to carry it out.
        let deleted_at = attempts.done_at(ServerStep::Terminate);
        if server.status == BEING_DELETED || deleted_at.is_some_and(|at| looked_at < Some(after(at, patience))) {
            let trouble = self.poll(&vm.id, deleted_at.unwrap_or(view.memo.deleting_since));
            return self.leave("", trouble);
        }
        if self.is_target(vm) && !self.sheet.reached(after(view.memo.deleting_since, patience)) {
            return self.leave("it is being taken off the load balancer", None);
        }
        let asked_at = attempts.done_at(ServerStep::ShutDown);
        let is_refused = attempts.failure(ServerStep::ShutDown).is_some_and(|failed| !failed.failure.is_wait());
        let is_up = matches!(vm.state, VmState::Running | VmState::Stopping) && view.machine.status.ready;
        let trouble = match asked_at {
            None if is_up && !is_refused => self.clear(&vm.id, WHY, view.memo.deleting_since).map(ServerCall::ShutDown),
            Some(at) if is_up && !self.sheet.reached(after(at, patience)) => Err(self.poll(&vm.id, at)),
            _ => self.clear(&vm.id, WHY, self.recheck_from(asked_at)).map(ServerCall::Terminate),
        }
        .map_or_else(|trouble| trouble, |call| self.sheet.call(call));
        self.leave("", trouble);
    }

    /// Each attempt to delete has a read of its own, from after the shutdown and after the last attempt.
    fn recheck_from(&self, shut_down_at: Option<Timestamp>) -> Timestamp {
        let earlier = shut_down_at.max(self.sheet.attempts.ended_at(ServerStep::Terminate));
        earlier.unwrap_or_default().max(self.view.memo.deleting_since)
    }

    fn is_target(&self, vm: &Vm) -> bool {
        let balancer = self.view.lineage.site.status.balancer.as_ref().and_then(|it| self.holdings.balancer(it.id));
        let address = vm.id.parse().map(Address::Server);
        balancer.is_some_and(|it| {
            it.targets.iter().any(|target| !target.selected && Ok(&target.address) == address.as_ref())
        })
    }
}
