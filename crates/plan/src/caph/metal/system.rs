//! The installed system: seeing it up, rebooting it on request, and taking it out of its cluster.

use herdsman_api::caph::keys::annotation;
use herdsman_api::caph::{HostError, HostState};

use super::pass::{Halt, Pass, Seen, Step};
use super::{Ask, Boot, Door, Goal, HostCall, HostCallKind, Memo, PREFIX, RobotCall, RobotKind, Rung, ShellCall};
use super::{ShellKind, Sight, words};
use crate::Event;
use crate::caph::conditions::Words;
use crate::fault::Fault;
use crate::fence::{self, Writing};
use crate::reason::{Cause, Reason};
use crate::remote::CloudInit;
use crate::standing::after;

fn cloud_init_failed(what: &str) -> Halt {
    Halt::error(
        HostError::Fatal,
        words::INSTALL_FAILED,
        Reason::new(Cause::CloudInitFailed, format!("cloud-init {what}")),
    )
}

impl Pass<'_> {
    /// Gets the host out of the rescue system and into the installed one, and waits for cloud-init.
    pub(super) fn ensure_provisioned(&mut self) -> Step {
        let may_log_in = self.view.may_log_in();
        let seen = self.look(Ask { rescue: true, system: may_log_in, cloud_init: may_log_in, node: None })?;
        let sight = seen.sighting.towards_installed(self.memo.left.as_ref(), &self.view.hostname());
        match self.memo.arrived_on {
            // It has fallen back into the rescue system. The rungs that were sent stay spent.
            Some(rung) if matches!(sight, Sight::Stuck(_)) => {
                self.memo.arrived_on = None;
                self.set_error(rung.record(), &format!("sent a {rung}"));
                self.status().reboot_triggered_at = Some(self.now.into());
                return Ok(());
            }
            Some(_) => {}
            None => {
                self.climb(Goal::Installed, seen, &sight)?;
                self.memo.arrived_on = Some(self.ladder(Goal::Installed).rung);
                self.clear_error();
                self.status().reboot_triggered_at = None;
            }
        }
        if may_log_in {
            self.await_cloud_init(seen, &sight)?;
        }
        self.enter(HostState::Provisioned);
        self.memo = Memo { stage: self.memo.stage, climb: self.memo.climb.take(), ..Memo::default() };
        self.sheet.plan.events.push(Event::normal("Provisioned", format!("{} is up", self.view.hostname())));
        Ok(())
    }

    fn await_cloud_init(&mut self, seen: Seen, sight: &Sight) -> Step {
        let deadline = self.work_deadline(self.view.settings.hosts.install_timeout);
        let state = match (sight, &seen.sighting.system, &seen.sighting.cloud_init) {
            (Sight::Arrived, _, Some(CloudInit::Done)) => return Ok(()),
            (Sight::Arrived, _, Some(CloudInit::Failed)) => return Err(cloud_init_failed("reports an error")),
            (Sight::Arrived, _, Some(CloudInit::Missing)) => return Err(cloud_init_failed("is not installed")),
            (Sight::Arrived, Some(Ok(probe)), Some(state @ (CloudInit::Disabled | CloudInit::Interrupted))) => {
                return self.rerun_cloud_init(probe.into(), state);
            }
            (Sight::Absent(reason) | Sight::Wrong(reason), ..) => format!("cannot be asked: {}", reason.detail),
            (_, _, Some(CloudInit::Unknown(status))) => format!("reports {status:?}"),
            _ => "is running".into(),
        };
        if seen.began >= deadline {
            return Err(cloud_init_failed(&format!("has not finished in time, and {state}")));
        }
        self.look_again(Some(deadline));
        Err(Reason::new(Cause::HostProvisioning, format!("cloud-init {state}")).until(deadline).into())
    }

    /// cloud-init gets one more boot in which to do its work.
    fn rerun_cloud_init(&mut self, boot: Boot, state: &CloudInit) -> Step {
        let is_interrupted = *state == CloudInit::Interrupted;
        if self.memo.cloud_init_rebooted.is_some() {
            return Err(cloud_init_failed(if is_interrupted { "was interrupted again" } else { "stays disabled" }));
        }
        let cleaning = HostCallKind::Shell(ShellKind::CleanCloudInit);
        if self.sheet.attempts.failure(cleaning).is_some_and(|failed| failed.count >= 3) {
            return Err(cloud_init_failed("was interrupted, and cannot be reset"));
        }
        if is_interrupted {
            self.shell(Door::System, &boot, ShellCall::CleanCloudInit)?;
        }
        self.memo.left = Some(boot);
        Err(self.begin_climb(Goal::Installed, Rung::Ssh))
    }

    /// Looks after a provisioned host, which costs no call unless a reboot is asked for.
    pub(super) fn serve(&mut self) -> Step {
        let node = self.view.machine.map(|machine| &machine.status.node_ref.name).filter(|name| !name.is_empty());
        if self.view.host.metadata.annotation(annotation::REBOOT).is_some() {
            return self.reboot(node);
        }
        if self.stored().rebooted {
            self.end_reboot();
            self.sheet.board().clear(words::REBOOTED);
            return Ok(());
        }
        if let Some(node) = node {
            self.record_boot_id(node);
        }
        self.check_system_key()
    }

    fn record_boot_id(&mut self, node: &str) {
        let look = self.last_look();
        let read = look.and_then(|(_, sighting)| sighting.node_boot.as_ref());
        if let Some(read) = read {
            self.note_boot_id(read);
        }
        let is_known = matches!(read, Some(Ok(boot)) if !boot.is_empty());
        let period = self.view.settings.drift_period;
        if !is_known && look.is_none_or(|(held, _)| self.sheet.reached(after(held.ended, period))) {
            self.sheet.call(HostCall::Look(Ask { node: Some(node.into()), ..Ask::default() }));
        }
    }

    fn note_boot_id(&mut self, read: &Result<String, String>) {
        let (word, why) = match read {
            Ok(boot) if !boot.is_empty() => {
                self.status().node_boot_id.clone_from(boot);
                return self.sheet.board().pass(words::BOOT_ID);
            }
            Ok(_) => (words::NO_BOOT_ID.1, Reason::new(Cause::NodeMissing, "or it reports no boot ID")),
            Err(why) => (Words::same("GetNodeInWorkloadClusterFailed"), Reason::new(Cause::WorkloadUnreachable, why)),
        };
        self.sheet.board().fail(words::BOOT_ID, word, &why);
    }

    fn reboot(&mut self, node: Option<&String>) -> Step {
        let pointless =
            |why| Halt::error(HostError::Fatal, words::NO_BOOT_ID, Reason::new(Cause::ProvisioningFailed, why));
        if self.view.machine.is_none() {
            return Err(Reason::new(Cause::AwaitingOwner, "the host's Machine is not known").into());
        }
        let node = node.ok_or_else(|| pointless("a reboot was asked for, but the Machine has no Node"))?;
        let system = self.view.may_log_in() && self.view.system_key.is_some();
        let seen = self.look(Ask { system, node: Some(node.clone()), ..Ask::default() })?;
        let (probe, read) = (seen.sighting.system.as_ref(), seen.sighting.node_boot.as_ref());
        if self.stored().rebooted {
            let sight = seen.sighting.towards_reboot(self.memo.left.as_ref(), &self.stored().node_boot_id);
            self.climb(Goal::Reboot, seen, &sight)?;
            self.end_reboot();
            self.memo.failed_boots = 0;
            self.sheet.board().pass(words::REBOOTED);
            return Ok(());
        }
        if matches!(read, Some(Ok(boot)) if boot.is_empty()) {
            return Err(pointless("a reboot was asked for, but the Node reports no boot ID"));
        }
        read.into_iter().for_each(|read| self.note_boot_id(read));
        self.memo.left = probe.and_then(|probe| probe.as_ref().ok()).map(Boot::from);
        let rung = if self.memo.left.is_some() { Rung::Ssh } else { Rung::Hardware };
        Err(self.begin_climb(Goal::Reboot, rung))
    }

    fn end_reboot(&mut self) {
        self.sheet.object.metadata.set_annotation(annotation::REBOOT, None);
        self.memo.left = None;
        self.enter(HostState::Provisioned);
    }

    /// Gives the server its idle name and stops it being a Node. The disks are left as they are.
    pub(super) fn deprovision(&mut self) -> Step {
        self.sheet.object.metadata.set_annotation(annotation::REBOOT, None);
        let hostname = self.view.hostname();
        let is_unknown = self.fault(HostCallKind::Robot(RobotKind::Rename)) == Some(Fault::VmUnknown);
        // Without its HetznerCluster there is no login, and none will come.
        let may_touch = !is_unknown && self.view.site.is_some() && !self.view.is_superseded();
        if may_touch {
            self.robot(RobotCall::Rename(hostname.strip_prefix(PREFIX).unwrap_or(&hostname).into()))?;
        }
        let is_reachable = self.view.system_key.is_some() && !self.stored().ipv4.is_empty();
        if may_touch && self.view.may_log_in() && is_reachable {
            self.leave_cluster(&hostname)?;
        }
        let is_deleting = self.view.host.metadata.is_deleting();
        self.enter(if is_deleting { HostState::Deleting } else { HostState::Idle });
        self.status().node_boot_id.clear();
        let Memo { stage, failed_boots, failure, .. } = self.memo;
        self.memo = Memo { stage, failed_boots, failure, ..Memo::default() };
        Ok(())
    }

    /// One try, and only on a system that bears the machine's name.
    fn leave_cluster(&mut self, hostname: &str) -> Step {
        let (view, attempts, kind) = (self.view, self.sheet.attempts, HostCallKind::Shell(ShellKind::Deprovision));
        let failed = attempts.failure(kind).or(attempts.failure(HostCallKind::Look));
        let why = match failed.filter(|failed| !failed.failure.is_wait()) {
            Some(failed) => failed.failure.reason.detail.clone(),
            None if attempts.done_at(kind).is_some() => return Ok(()),
            None => match (
                &self.look(Ask { system: true, ..Ask::default() })?.sighting.system,
                fence::check_claim(view.host, view.consumer),
            ) {
                (_, Err(unclaimed)) => unclaimed,
                (Some(Err(error)), _) => error.message.clone(),
                (Some(Ok(probe)), _) if !probe.is_rescue && probe.hostname == hostname => {
                    let why = "resetting kubeadm, since the machine is being deleted";
                    let verdict = fence::clear_host_wipe(
                        view.host,
                        view.consumer,
                        Writing::NodeState,
                        why,
                        view.standing,
                        self.now,
                    );
                    let call = ShellCall::Deprovision(self.cleared(verdict)?);
                    return Err(self.ask(HostCall::Shell(Door::System, probe.into(), call)));
                }
                _ => format!("it does not run the system of {hostname}"),
            },
        };
        self.sheet.plan.events.push(Event::normal("KubeadmNotReset", format!("The host is released as it is: {why}")));
        Ok(())
    }
}
