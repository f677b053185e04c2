//! A machine that has a server: its first boot, and its time in service.

use herdsman_api::caph::{BootState, MachineAddress};
use jiff::{SignedDuration, Timestamp};

use super::{AVAILABLE, BOOTSTRAP, CREATED, Draft, PROVISIONED};
use crate::caph::cluster::note_target;
use crate::caph::conditions::{Aspect, WAITING, Words};
use crate::caph::{Action, ask_for_replacement};
use crate::fence::Replace;
use crate::hcloud::{Address, Change, Resource, Server, ServerChange};
use crate::reason::{Cause, Reason};
use crate::vm::{Vm, VmState};

const NO_SERVER: Words = Words("NoHCloudServerFound", "NotFound");
const GAVE_UP: Words = Words::same("ProvisioningFailed");

impl Draft<'_> {
    pub(super) fn run(&mut self, id: &str) {
        let view = self.view;
        if view.machine.status.boot_state == BootState::ProvisioningFailed {
            return self.stay_failed(id);
        }
        // A server that a listing has left out may only have lost its label.
        let is_current = view.sighting.is_some_and(|seen| Some(seen.at) >= self.holdings.listed_at(Resource::Server));
        let trouble = if is_current { None } else { self.read(id) };
        let Some((vm, server)) = self.listed() else { return self.miss(id, trouble) };
        self.note_cloud(trouble);
        self.mirror(vm, server);
        let labels = self.own_labels(server.labels.clone());
        if labels != server.labels
            && let Some(trouble) = self.relabel(vm, labels)
        {
            self.sheet.wait(Reason::new(Cause::ClaimNotWritten, trouble.to_string()));
        }
        let has_joined = view.lineage.machine.is_some_and(|machine| !machine.status.node_ref.name.is_empty());
        if has_joined
            || view.machine.status.ready
            || view.machine.status.boot_state == BootState::OperatingSystemRunning
        {
            self.serve(vm, server);
        } else if self.needs_rescue(server) {
            self.install(vm, server);
        } else {
            self.boot(vm, server);
        }
    }

    fn mirror(&mut self, vm: &Vm, server: &Server) {
        let public = server.ipv4.map(|ip| ip.to_string()).into_iter().chain(server.ipv6.map(|ip| ip.to_string()));
        let private = server.private.iter().map(|place| MachineAddress::new("InternalIP", place.ip));
        let status = &mut self.sheet.object.status;
        status.addresses = public.map(|ip| MachineAddress::new("ExternalIP", ip)).chain(private).collect();
        status.instance_state.clone_from(&server.status);
        status.region.clone_from(&vm.zone);
        if !self.view.memo.ssh_keys.is_empty() {
            status.ssh_keys.clone_from(&self.view.memo.ssh_keys);
        }
        let mut board = self.sheet.board();
        board.pass(BOOTSTRAP);
        board.pass(CREATED);
    }

    /// Records a boot state, and gives the time since which the machine has been in it.
    pub(super) fn enter(&mut self, state: BootState) -> Timestamp {
        let status = &mut self.sheet.object.status;
        if status.boot_state != state {
            (status.boot_state, status.boot_state_since) = (state, None);
        }
        status.boot_state_since.get_or_insert(self.sheet.now.into()).get()
    }

    /// Says that a stage of the boot is under way, or gives up if a look from after its deadline still shows that.
    pub(super) fn await_stage(
        &mut self,
        word: Words,
        detail: &str,
        limit: (Timestamp, SignedDuration),
        looked_at: Option<Timestamp>,
    ) {
        let deadline = self.view.standing.deadline(limit.0.max(self.view.memo.resumed_at), limit.1);
        match looked_at >= Some(deadline) {
            true => self.fail(PROVISIONED, GAVE_UP, Cause::ProvisioningFailed, &format!("it took too long: {detail}")),
            false => self.hold_up(PROVISIONED, word, Reason::new(Cause::Booting, detail).until(deadline)),
        }
    }

    fn boot(&mut self, vm: &Vm, server: &Server) {
        let since = self.enter(BootState::BootingToRealOs);
        if vm.state == VmState::Running {
            return self.serve(vm, server);
        }
        // A new server shows as off for a moment before Hetzner starts it.
        let is_off = vm.state == VmState::Stopped && !server.locked;
        let trouble = if is_off { self.alter(vm, ServerChange::PowerOn) } else { None }.or(self.poll(&vm.id, since));
        let (word, detail) = match is_off {
            true => (Words::same("ServerOff"), "it is off, and is being switched on"),
            false => (Words("ProvisioningServer", "Provisioning"), "Hetzner is starting it"),
        };
        self.await_stage(
            word,
            detail,
            (since, self.view.settings.boot_timeout),
            self.view.sighting.map(|seen| seen.at),
        );
        trouble.into_iter().for_each(|reason| self.sheet.wait(reason));
    }

    pub(super) fn alter(&mut self, vm: &Vm, change: ServerChange) -> Option<Reason> {
        self.change(vm, Change::Server(vm.id.parse().ok()?, change))
    }

    fn serve(&mut self, vm: &Vm, server: &Server) {
        let (lineage, is_ready) = (self.view.lineage, self.view.machine.status.ready);
        self.enter(BootState::OperatingSystemRunning);
        self.sheet.board().pass(PROVISIONED);
        let network = lineage.site.status.network.as_ref().map(|network| network.id);
        if let Some(network) = network.filter(|&id| server.private.iter().all(|place| place.network != id)) {
            let attaching = || Reason::new(Cause::Booting, "it is being put into the private network");
            let reason = self.alter(vm, ServerChange::Attach(network)).unwrap_or_else(attaching);
            return self.hold_up(AVAILABLE, Words("NetworkAttachFailed", "AttachingToNetworkFailed"), reason);
        }
        self.sheet.object.status.ready = is_ready || !vm.state.is_gone();
        if vm.state.is_off() || vm.state.is_gone() {
            let reason = Reason::new(Cause::ServerOff, format!("Hetzner shows it as {}", server.status));
            return self.hold_up(AVAILABLE, Words::same("ServerOff"), reason);
        }
        let Some(machine) = lineage.machine.filter(|it| it.is_control_plane() && lineage.site.spec.balancer.enabled)
        else {
            return self.sheet.board().pass(AVAILABLE);
        };
        let addresses: Vec<_> = vm.id.parse().map(Address::Server).into_iter().collect();
        let has_joined = !machine.status.node_ref.name.is_empty();
        let Some(note) = note_target(&mut self.sheet.board(), &addresses, has_joined, lineage.site, self.holdings)
        else {
            // The balancer has not been listed yet.
            self.is_silent = is_ready && self.holdings.balancers.is_none();
            return;
        };
        match note.reason.filter(|_| !machine.metadata.is_deleting()) {
            Some(reason) if !note.is_target => self.hold_up(AVAILABLE, Words::same("WaitingForAPIServer"), reason),
            reason => {
                self.sheet.board().pass(AVAILABLE);
                reason.into_iter().for_each(|reason| self.sheet.wait(reason));
            }
        }
    }

    /// The cloud has not shown the server, which by itself proves nothing.
    fn miss(&mut self, id: &str, trouble: Option<Reason>) {
        let Some(vanished_at) = self.view.sighting.and_then(|seen| seen.vanished_at) else {
            return self.await_cloud(trouble);
        };
        if self.has_vanished() {
            // A listing from after the loss must have had the chance to show that the cluster has moved.
            if self.holdings.listed_at(Resource::Server) < Some(vanished_at) {
                return self.await_listing();
            }
            return self.fail(AVAILABLE, NO_SERVER, Cause::VmGone, &format!("Hetzner no longer knows server {id}"));
        }
        // While a Ready Node outranks the reads, each listing leads to another.
        let is_settling = self.view.sighting.is_some_and(|seen| seen.misses < 2 || seen.at < self.visible_by());
        let trouble = trouble.or(if is_settling { self.poll(id, vanished_at) } else { None });
        let doubt = Reason::new(Cause::ServerUnlisted, format!("server {id}"));
        self.sheet.wait(trouble.unwrap_or(doubt));
    }

    /// Gives up on the machine for good. The Machine is told once that is stored.
    pub(super) fn fail(&mut self, aspect: Aspect, word: Words, cause: Cause, why: &str) {
        self.enter(BootState::ProvisioningFailed);
        self.hold_up(aspect, word, Reason::new(cause, why));
    }

    fn stay_failed(&mut self, id: &str) {
        let stored = self.view.machine;
        let held = stored.status.v1beta2.condition(WAITING);
        let why = held.map_or("its provisioning has failed", |held| &held.message);
        self.is_silent = held.is_some();
        self.sheet.wait(Reason::new(Cause::ProvisioningFailed, ""));
        let Some(write) = self.view.lineage.machine.and_then(ask_for_replacement) else { return };
        if let Ok(clearance) = self.clear::<Replace>(id, why, Timestamp::UNIX_EPOCH) {
            self.sheet.plan.act(Action::GiveUp(write, clearance));
        }
    }
}
