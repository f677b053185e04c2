//! Writing an image to a new server's disk from the rescue system.
//!
//! Each step follows from what the server shows. A label on it says whether its disk is still to be written, so a
//! machine that has lost its status in a move is never sent down this path while it is in service.

use std::net::{IpAddr, SocketAddr};

use herdsman_api::Object;
use herdsman_api::caph::{BootState, ExternalIds};
use jiff::Timestamp;

use super::{Draft, PROVISIONED, ServerCall, ServerStep};
use crate::caph::conditions::{Aspect, Words};
use crate::hcloud::{Server, ServerChange};
use crate::reason::{Cause, Reason};
use crate::remote::{Devices, ImageCommand, Probe, Program, Progress, SshTarget};
use crate::vm::{Vm, VmState};

/// What the server is created from. It never boots.
pub(super) const BASE_IMAGE: &str = "ubuntu-24.04";
const IMAGE_LABEL: &str = "herdsman/image";
const PENDING: &str = "pending";
const WRITTEN: &str = "written";
const PRIVATE_KEY: Aspect = Aspect::new("SSHPrivateKeyAvailable", "", "");
const TO_RESCUE: Words = Words::same("BootingToRescue");
const COMMAND_FAILED: Words = Words::same("CustomProvisionerFailed");

pub(super) fn pending_label() -> (String, String) {
    (IMAGE_LABEL.into(), PENDING.into())
}

fn label(server: &Server) -> Option<&str> {
    server.labels.get(IMAGE_LABEL).map(String::as_str)
}

impl Draft<'_> {
    pub(super) fn needs_rescue(&self, server: &Server) -> bool {
        let machine = self.view.machine;
        !machine.spec.image_url.is_empty()
            && match machine.status.boot_state {
                BootState::Unset => label(server).is_some(),
                BootState::BootingToRealOs => false,
                _ => true,
            }
    }

    pub(super) fn install(&mut self, vm: &Vm, server: &Server) {
        if let Err(reason) = &self.view.rescue_key {
            return self.hold_up(PRIVATE_KEY, self.key_trouble(), reason.clone());
        }
        self.sheet.board().pass(PRIVATE_KEY);
        let ip = server.ipv4.map(IpAddr::V4).or(server.ipv6.map(IpAddr::V6));
        match ip.or(server.private.first().map(|place| place.ip.into())).filter(|_| vm.state == VmState::Running) {
            None if label(server) == Some(WRITTEN) => self.leave_rescue(),
            None => self.start_rescue(vm, server),
            Some(ip) => {
                // The original waits for these actions if it takes over.
                self.sheet.object.status.external_ids =
                    ExternalIds { action_id_create_server: -1, action_id_enable_rescue_system: -1 };
                let address = SocketAddr::new(ip, self.view.settings.rescue_port);
                self.work_in_rescue(vm, server, SshTarget { server_id: vm.id.clone(), address });
            }
        }
    }

    fn leave_rescue(&mut self) {
        self.enter(BootState::BootingToRealOs);
    }

    fn key_trouble(&self) -> Words {
        let is_named = !self.view.lineage.site.spec.ssh_keys.rescue.name.is_empty();
        Words::same(if is_named { "SSHPrivateKeySecretNotFound" } else { "SSHPrivateKeySecretRefNotConfigured" })
    }

    fn start_rescue(&mut self, vm: &Vm, server: &Server) {
        let (state, change) = match (vm.state == VmState::Stopped && !server.locked, server.rescue_armed) {
            (true, false) => (BootState::Initializing, Some(ServerChange::ArmRescue(self.key_names()))),
            (true, true) => (BootState::EnablingRescue, Some(ServerChange::PowerOn)),
            (false, _) if self.view.machine.status.boot_state == BootState::Unset => (BootState::Initializing, None),
            (false, _) => (self.view.machine.status.boot_state, None),
        };
        let since = self.enter(state);
        self.sheet.object.status.external_ids.action_id_create_server = -1;
        let trouble = change.and_then(|change| self.alter(vm, change)).or(self.poll(&vm.id, since));
        let detail = trouble.as_ref().map_or("it is being started in the rescue system".into(), Reason::to_string);
        self.await_stage(
            TO_RESCUE,
            &detail,
            (since, self.view.settings.boot_timeout),
            self.view.sighting.map(|seen| seen.at),
        );
    }

    fn work_in_rescue(&mut self, vm: &Vm, server: &Server, target: SshTarget) {
        let (view, attempts) = (self.view, self.sheet.attempts);
        if attempts.done_at(ServerStep::Reboot).is_some() {
            return self.leave_rescue();
        }
        let is_started = view.machine.status.boot_state == BootState::RunningImageCommand;
        let since = self.enter(if is_started { BootState::RunningImageCommand } else { BootState::BootingToRescue });
        let look = view.memo.probe.as_ref().filter(|look| Some(look.at) >= attempts.ended_at(ServerStep::Install));
        if look.is_none_or(|look| self.sheet.is_poll_due(since, look.at, view.settings.drift_period)) {
            self.sheet.call(ServerCall::Probe(target.clone()));
        }
        let is_written = label(server) == Some(WRITTEN);
        let detail = match look.map(|look| &look.saw) {
            Some(Ok(probe)) if probe.is_rescue && is_written => return self.reboot(vm, probe, target),
            Some(Ok(probe)) if probe.is_rescue => return self.run_command(vm, server, probe, target, since),
            // It has been rebooted, and the new system may not let the rescue key in.
            Some(_) if is_written => return self.leave_rescue(),
            Some(Ok(probe)) => {
                let why = format!("it has booted a system named {:?}, and not the rescue system", probe.hostname);
                return self.fail(PROVISIONED, TO_RESCUE, Cause::ProvisioningFailed, &why);
            }
            Some(Err(error)) => format!("the rescue system does not answer yet: {error}"),
            None => "the rescue system has not been asked yet".into(),
        };
        self.is_silent = look.is_none() && view.machine.status.boot_state == self.sheet.object.status.boot_state;
        let limit = if is_started { view.settings.image_command_timeout } else { view.settings.boot_timeout };
        self.await_stage(TO_RESCUE, &detail, (since, limit), look.map(|look| look.at));
    }

    fn run_command(&mut self, vm: &Vm, server: &Server, probe: &Probe, target: SshTarget, since: Timestamp) {
        let (settings, looked_at) = (self.view.settings, self.view.memo.probe.as_ref().map(|look| look.at));
        if probe.jobs.image_command == Progress::NotStarted {
            let trouble = self.start_command(vm, probe, target);
            let detail = trouble.map_or("the image command is being started".into(), |reason| reason.to_string());
            return self.await_stage(TO_RESCUE, &detail, (since, settings.boot_timeout), looked_at);
        }
        let (since, message) = (self.enter(BootState::RunningImageCommand), &probe.jobs.image_message);
        let detail = match &probe.jobs.image_command {
            Progress::Failed(why) => {
                let why = format!("the image command has failed: {why} {message}");
                return self.fail(PROVISIONED, COMMAND_FAILED, Cause::ProvisioningFailed, why.trim_end());
            }
            Progress::Succeeded => {
                let mut labels = self.own_labels(server.labels.clone());
                labels.insert(IMAGE_LABEL.into(), WRITTEN.into());
                return self.relabel(vm, labels).into_iter().for_each(|reason| self.sheet.wait(reason));
            }
            _ if message.is_empty() => "the image command is running",
            _ => message,
        };
        self.await_stage(
            Words::same("CustomProvisionerRunning"),
            detail,
            (since, settings.image_command_timeout),
            looked_at,
        );
    }

    fn start_command(&mut self, vm: &Vm, probe: &Probe, target: SshTarget) -> Option<Reason> {
        let object = self.view.machine;
        let bootstrap_data = match self.user_data(self.view.lineage.machine?) {
            Ok(data) => data,
            Err(reason) => return Some(reason),
        };
        if let Err(reason) = crate::caph::admission::check_server_spec(&object.spec) {
            return Some(reason);
        }
        let command = ImageCommand {
            program: Program(self.view.settings.command_folder.join(&object.spec.image_url_command)),
            url: object.spec.image_url.as_str().into(),
            name: object.name().into(),
            devices: Devices::CloudDisk,
            bootstrap_data,
        };
        match self.clear(&vm.id, "it is new, and its image is still to be written", Timestamp::UNIX_EPOCH) {
            Ok(clearance) => {
                self.sheet.call(ServerCall::Install(target, probe.boot_id.clone(), Box::new(command), clearance))
            }
            Err(trouble) => trouble,
        }
    }

    fn reboot(&mut self, vm: &Vm, probe: &Probe, target: SshTarget) {
        let trouble = match self.clear(&vm.id, "its image has been written", Timestamp::UNIX_EPOCH) {
            Ok(clearance) => self.sheet.call(ServerCall::Reboot(target, probe.boot_id.clone(), clearance)),
            Err(trouble) => trouble,
        };
        self.await_cloud(trouble);
    }
}
