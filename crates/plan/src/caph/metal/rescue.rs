//! From an idle host to one that is ready to be installed: preparing, registering and pre-provisioning.

use herdsman_api::caph::{HostError, HostState, SshKey};
use jiff::{SignedDuration, Timestamp};

use super::inventory::{details, root_disks};
use super::pass::{Halt, Pass, Step};
use super::words::{self, Mark};
use super::{Answer, Ask, Boot, Door, Goal, HostCall, RobotCall, Rung, ShellCall, Sight};
use crate::Event;
use crate::reason::{Cause, Reason};
use crate::remote::{Probe, Progress, Rescue, SshFailure};

/// A rescue system that is being worked in.
pub(super) struct Workplace<'a> {
    pub probe: &'a Probe,
    pub boot: Boot,
    /// When the work must be done, and whether the look shows that it was not.
    pub deadline: Timestamp,
    pub is_overdue: bool,
}

fn unfit(mark: Mark, detail: impl AsRef<str>) -> Halt {
    Halt::error(HostError::Permanent, mark, Reason::new(Cause::HostUnfit, detail))
}

impl<'a> Pass<'a> {
    /// Arms the rescue system and reboots.
    pub(super) fn prepare(&mut self) -> Step {
        let Answer::Server(server) = self.robot(RobotCall::Server)? else { return Err(Halt::Asked) };
        let ipv4 = server.ipv4.ok_or_else(|| unfit(words::NO_IPV4, "the server has no IPv4 address"))?;
        self.status().ipv4 = ipv4.to_string();
        self.status().ipv6 = server.ipv6.map_or_default(|address| address.to_string());
        if self.stored().reboot_types.is_empty()
            && let Answer::ResetTypes(types) = self.robot(RobotCall::ResetTypes)?
        {
            self.status().reboot_types = types.iter().map(ToString::to_string).collect();
        }
        self.set_next_boot(Goal::Rescue)?;
        if self.view.may_log_in()
            && let Some(Ok(probe)) = &self.look(Ask { system: true, ..Ask::default() })?.sighting.system
        {
            self.memo.left = Some(probe.into());
            return Err(self.begin_climb(Goal::Rescue, Rung::Ssh));
        }
        let reset = self.ladder(Goal::Rescue).rung_above();
        let rung = reset.ok_or_else(|| unfit(words::BOOT_TIMED_OUT, "Robot offers no reset for the server"))?;
        Err(self.begin_climb(Goal::Rescue, rung))
    }

    /// The fingerprint of a door's key, once Robot has that key.
    pub(super) fn stored_key(&mut self, door: Door) -> Step<String> {
        let keys = &self.stored().ssh_status;
        let references = self.view.site.zip(self.stored().ssh_spec.as_ref());
        let is_shared = references.is_some_and(|(site, spec)| site.spec.ssh_keys.rescue == spec.secret_ref);
        let key = match keys.rescue_key.clone().filter(|_| door == Door::System && is_shared) {
            Some(key) => key,
            None => match self.robot(RobotCall::Key(door))? {
                Answer::Key(key) => SshKey { name: key.name.clone(), fingerprint: key.fingerprint.clone() },
                _ => return Err(Halt::Asked),
            },
        };
        let keys = &mut self.status().ssh_status;
        let slot = if door == Door::Rescue { &mut keys.rescue_key } else { &mut keys.os_key };
        Ok(slot.insert(key).fingerprint.clone())
    }

    /// Waits for the rescue system, lists the hardware and checks the hints against it.
    pub(super) fn register(&mut self) -> Step {
        if self.memo.pinned.is_none() {
            return self.await_rescue();
        }
        // While the hints will not do, the host waits here with its disks listed, and costs no call.
        root_disks(self.view.host)?;
        self.sheet.board().pass(words::HINTS);
        self.enter(HostState::PreProvisioning);
        Ok(())
    }

    fn await_rescue(&mut self) -> Step {
        let seen = self.look(Ask { rescue: true, ..Ask::default() })?;
        let grace_end = self.after_rung(self.view.settings.hosts.reboot_grace);
        let is_rejected = matches!(&seen.sighting.rescue, Some(Err(error)) if error.failure == SshFailure::KeyRejected);
        let is_armed =
            is_rejected && seen.began >= grace_end && *self.robot(RobotCall::Rescue)? == Answer::Rescue(Rescue::Armed);
        let mut sight = seen.sighting.towards_rescue(self.memo.left.as_ref(), is_armed);
        if sight == Sight::Arrived && self.memo.left.is_none() && seen.began < grace_end {
            sight =
                Sight::Stuck(Reason::new(Cause::BootIgnored, "a rescue system answers, which may be about to reboot"));
        }
        let (Sight::Arrived, Some(Ok(probe))) = (&sight, &seen.sighting.rescue) else {
            return self.climb(Goal::Rescue, seen, &sight);
        };
        let hardware = match self.shell(Door::Rescue, &probe.into(), ShellCall::Hardware) {
            Ok(Answer::Hardware(hardware)) if !hardware.nics.is_empty() => hardware,
            Ok(_) => return Err(self.fail_round(words::RESCUE_LOST, "the rescue system lists no network address")),
            Err(Halt::Stopped(stop)) => return self.climb(Goal::Rescue, seen, &Sight::Absent(stop.reason)),
            Err(asked) => return Err(asked),
        };
        self.climb(Goal::Rescue, seen, &sight)?;
        self.clear_error();
        let status = self.status();
        (status.hardware_details, status.reboot_triggered_at) = (Some(details(hardware)), None);
        self.memo.pinned = Some(probe.into());
        Ok(())
    }

    /// Has Robot store the installed system's key, and runs the operator's command.
    pub(super) fn pre_provision(&mut self) -> Step {
        if self.stored().ssh_status.os_key.is_none() {
            self.stored_key(Door::System)?;
        }
        let settings = &self.view.settings.hosts;
        if let Some(program) = &settings.pre_provision {
            let place = self.workplace(settings.install_timeout)?;
            match &place.probe.jobs.pre_provision {
                Progress::Succeeded => {}
                Progress::Failed(why) => {
                    return Err(unfit(words::COMMAND_FAILED, format!("the pre-provision command has failed: {why}")));
                }
                _ if place.is_overdue => {
                    return Err(self.fail_round(words::COMMAND_FAILED, "the pre-provision command took too long"));
                }
                Progress::Running => return Err(self.await_job(&place, "the pre-provision command runs")),
                Progress::NotStarted => return Err(self.start_job(&place, ShellCall::PreProvision(program.clone()))),
            }
        }
        self.enter(HostState::ImageInstalling);
        Ok(())
    }

    /// The rescue system that the host registered in, if that still runs. One that the original began is adopted.
    pub(super) fn workplace(&mut self, limit: SignedDuration) -> Step<Workplace<'a>> {
        let seen = self.look(Ask { rescue: true, ..Ask::default() })?;
        let deadline = self.work_deadline(limit);
        let is_overdue = seen.began >= deadline;
        let probe = match &seen.sighting.rescue {
            Some(Ok(probe)) => probe,
            Some(Err(error)) if is_overdue || error.failure == SshFailure::KeyRejected => {
                return Err(self.fail_round(words::RESCUE_LOST, &error.message));
            }
            Some(Err(error)) => {
                self.look_again(Some(deadline));
                return Err(Halt::marked(words::RESCUE_LOST, Reason::from(error).until(deadline)));
            }
            None => return Err(Halt::Asked),
        };
        let (boot, is_installing) = (Boot::from(probe), self.stored().provisioning_state == HostState::ImageInstalling);
        if probe.hostname != "rescue" && !(is_installing && probe.hostname == self.view.hostname()) {
            return Err(unfit(
                words::RESCUE_LOST,
                format!("{:?} answers in place of the rescue system", probe.hostname),
            ));
        }
        if !probe.is_rescue && self.memo.pinned.is_none() {
            // The original has sent the last reboot, and was stopped before it could record that.
            self.enter(HostState::EnsureProvisioned);
            return Err(Halt::Asked);
        }
        if *self.memo.pinned.get_or_insert_with(|| boot.clone()) != boot {
            return Err(self.fail_round(words::RESCUE_LOST, "the host has rebooted, or shows another host key"));
        }
        Ok(Workplace { probe, boot, deadline, is_overdue })
    }

    pub(super) fn start_job(&mut self, place: &Workplace, job: ShellCall) -> Halt {
        self.ask(HostCall::Shell(Door::Rescue, place.boot.clone(), job))
    }

    pub(super) fn await_job(&mut self, place: &Workplace, what: &str) -> Halt {
        self.look_again(Some(place.deadline));
        Reason::new(Cause::HostProvisioning, what).until(place.deadline).into()
    }

    /// Goes back for a fresh rescue system.
    pub(super) fn start_round(&mut self) {
        self.memo.left = self.memo.pinned.take();
        self.memo.cloud_init_rebooted = None;
        self.enter(HostState::Preparing);
    }

    /// Starts again, since the disks may still be mounted, or sets the host aside once its rounds are used up.
    pub(super) fn fail_round(&mut self, mark: Mark, why: &str) -> Halt {
        self.memo.failed_rounds = self.memo.failed_rounds.saturating_add(1);
        let (failed, rounds) = (self.memo.failed_rounds, self.view.settings.hosts.install_rounds);
        let reason = Reason::new(Cause::InstallFailed, format!("round {failed} of {rounds}: {why}"));
        if failed < rounds {
            self.start_round();
            self.sheet.plan.events.push(Event::from(&reason));
            return Halt::Asked;
        }
        // An image that cannot be fetched is no fault of the host.
        Halt::error(if mark == words::DOWNLOAD_FAILED { HostError::Fatal } else { HostError::Permanent }, mark, reason)
    }
}
