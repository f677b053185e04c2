//! Whether a server is a machine's own, and whether it is still there.

use herdsman_api::StringMap;
use herdsman_api::keys::annotation;
use jiff::Timestamp;

use super::{Draft, ServerCall, ServerStep};
use crate::Event;
use crate::caph::naming::{SITE_LABEL, claimed, cluster_label};
use crate::fence::{self, Act, Clearance, FRESH, Refusal, Warrant};
use crate::hcloud::{Change, MACHINE_LABEL, Resource, Server};
use crate::reason::{Cause, Reason};
use crate::sighting::Sighting;
use crate::standing::after;
use crate::vm::{Claim, Vm};

impl<'a> Draft<'a> {
    pub(super) fn claim(&self) -> Option<Claim> {
        Some(Claim::of(&self.view.machine.metadata))
    }

    /// The server, if the latest read showed it.
    pub(super) fn listed(&self) -> Option<(&'a Vm, &'a Server)> {
        let vm = self.view.sighting?.listed()?;
        Some((vm, vm.server.as_deref()?))
    }

    /// These labels, with all that mark a server as this machine's.
    pub(super) fn own_labels(&self, labels: StringMap) -> StringMap {
        let (meta, lineage) = (&self.view.machine.metadata, self.view.lineage);
        let mut labels = claimed(labels, lineage.site, meta, &self.view.standing.owner);
        labels.insert(MACHINE_LABEL.into(), meta.name.clone());
        labels.insert(SITE_LABEL.into(), lineage.site.metadata.uid.clone());
        if let Some(machine) = lineage.machine {
            labels.insert(
                "machine_type".into(),
                if machine.is_control_plane() { "control_plane" } else { "worker" }.into(),
            );
        }
        labels
    }

    pub(super) fn read(&mut self, id: &str) -> Option<Reason> {
        self.sheet.call(ServerCall::Read(id.into()))
    }

    /// Reads the server now and then while something has been awaited since a time.
    pub(super) fn poll(&mut self, id: &str, since: Timestamp) -> Option<Reason> {
        let (looked_at, limit) = (self.view.sighting.map(|seen| seen.at), self.view.settings.drift_period);
        match looked_at.is_none_or(|at| self.sheet.is_poll_due(since, at, limit)) {
            true => self.read(id),
            false => None,
        }
    }

    /// Makes a change on the strength of a read that is fresh and shows the last change. Says what is wrong.
    pub(super) fn change(&mut self, vm: &Vm, change: Change) -> Option<Reason> {
        let attempts = self.sheet.attempts;
        let rests = attempts.failure(ServerStep::Change).is_some_and(|failed| !self.sheet.reached(failed.retry_at));
        if rests || attempts.running_since(ServerStep::Change).is_some() {
            return self.sheet.trouble(ServerStep::Change);
        }
        let is_current =
            |at: &Timestamp| fence::is_fresh(*at, self.sheet.now) && Some(*at) >= attempts.ended_at(ServerStep::Change);
        match self.view.sighting.map(|seen| seen.at).filter(is_current) {
            Some(_) if !self.sheet.reached(self.view.memo.echo.due(&change)) => None,
            Some(at) => self.sheet.call(ServerCall::Change(Box::new(change), after(at, FRESH))),
            None => self.read(&vm.id).or_else(|| self.sheet.trouble(ServerStep::Change)),
        }
    }

    pub(super) fn relabel(&mut self, vm: &Vm, labels: StringMap) -> Option<Reason> {
        self.change(vm, Change::Relabel(Resource::Server, vm.id.parse().ok()?, labels))
    }

    /// Asks the fence about the server, on a read that was sent no sooner than `not_before`.
    pub(super) fn clear<A: Act>(
        &mut self,
        id: &str,
        why: &str,
        not_before: Timestamp,
    ) -> Result<Clearance<A>, Option<Reason>> {
        let view = self.view;
        let look = view.sighting.filter(|seen| seen.at >= not_before).map(Sighting::look);
        let warrant = Warrant::Server(&view.machine.metadata, view.machine.vm_id(), why);
        fence::clear(warrant, id, look.as_ref(), view.standing, self.sheet.now).map_err(|refusal| match refusal {
            Refusal::StaleRead => self.read(id),
            refusal => refusal.reason(),
        })
    }

    /// When a server that the cloud does not know can no longer be one that it does not know yet.
    pub(super) fn visible_by(&self) -> Timestamp {
        let (machine, seen) = (self.view.machine, self.view.sighting.and_then(|seen| seen.vm.as_ref()));
        let recorded = machine.status.boot_state_since.map_or(machine.metadata.created(), |since| since.get());
        after(seen.map_or(recorded, |vm| vm.launched_at), self.view.settings.consistency_window)
    }

    /// Whether reads by ID have shown that the server is no more. A Ready Node outranks them.
    pub(super) fn has_vanished(&self) -> bool {
        let is_node_ready = self.view.lineage.machine.is_some_and(|machine| machine.is_node_ready());
        self.view.sighting.is_some_and(|seen| seen.misses >= 2 && seen.at >= self.visible_by()) && !is_node_ready
    }

    /// Steps back for good if another controller has taken over. Says whether that is so.
    pub(super) fn yield_to_newer_claim(&mut self) -> bool {
        let meta = &self.view.machine.metadata;
        if meta.is_superseded() {
            self.sheet.wait(Reason::new(Cause::Superseded, "this controller is no longer the owner of the server"));
            if meta.is_deleting() {
                self.sheet.release();
            }
            return true;
        }
        let own = self.view.sighting.and_then(|seen| seen.vm.as_ref()).filter(|_| self.view.machine.vm_id().is_some());
        let rival = self.holdings.rivals.get(&cluster_label(self.view.lineage.site));
        let rival = rival.filter(|_| self.has_vanished() && !meta.is_deleting());
        let Some(vm) = own.into_iter().chain(rival).find(|vm| vm.claim > self.claim()) else { return false };
        self.sheet.object.metadata.set_annotation(annotation::SUPERSEDED, Some(&meta.uid));
        let evidence = format!("server {} of the cluster bears a claim that is newer than this machine's", vm.id);
        self.sheet.plan.events.push(Event::warning("NewerClaimSeen", evidence));
        true
    }
}
