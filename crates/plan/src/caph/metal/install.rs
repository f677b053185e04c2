//! Checking the disks and writing the image.

use herdsman_api::caph::keys::annotation;
use herdsman_api::caph::{HostError, InstallImage};

use super::disks::{ailment, conflict, disks_to_wipe};
use super::inventory::root_disks;
use super::pass::{Halt, Pass, Step};
use super::rescue::Workplace;
use super::words::{self, Mark};
use super::{Answer, Door, Goal, HostCallKind, RobotCall, Rung, ShellCall, ShellKind};
use crate::Event;
use crate::fault::Fault;
use crate::fence::{self, Clearance, Wipe, Writing};
use crate::reason::{Cause, Reason};
use crate::remote::{BadSpec, Devices, ImageCommand, ImageSource, Install, Layout, Program, Progress};
use crate::remote::{LogicalVolume, Partition, Subvolume};

fn bad_spec(error: BadSpec) -> Halt {
    Halt::error(HostError::Provisioning, words::BAD_IMAGE, Reason::new(Cause::InvalidSpec, error.to_string()))
}

fn bad_disks(mark: Mark, detail: impl AsRef<str>) -> Halt {
    Halt::error(HostError::Permanent, mark, Reason::new(Cause::DisksUnfit, detail))
}

fn layout(spec: &InstallImage) -> Layout {
    let partitions = spec.partitions.iter().cloned();
    let volumes = spec.logical_volume_definitions.iter().cloned();
    let subvolumes = spec.btrfs_definitions.iter().cloned();
    Layout {
        raid_level: (spec.swraid == 1).then_some(spec.swraid_level),
        partitions: partitions
            .map(|it| Partition { mount: it.mount, file_system: it.file_system, size: it.size })
            .collect(),
        logical_volumes: volumes
            .map(|it| LogicalVolume {
                group: it.vg,
                name: it.name,
                mount: it.mount,
                file_system: it.filesystem,
                size: it.size,
            })
            .collect(),
        subvolumes: subvolumes.map(|it| Subvolume { volume: it.volume, name: it.subvolume, mount: it.mount }).collect(),
    }
}

impl Pass<'_> {
    /// Puts the system on the disks, names the server and reboots.
    pub(super) fn install(&mut self) -> Step {
        let (Some(spec), settings) = (&self.stored().install_image, self.view.settings) else { return Ok(()) };
        let by_command = !spec.image_url_command.is_empty();
        let limit = if by_command { settings.image_command_timeout } else { settings.hosts.install_timeout };
        let place = self.workplace(limit)?;
        if by_command {
            self.run_image_command(spec, &place)?
        } else {
            self.run_installimage(spec, &place)?
        }
        self.robot(RobotCall::Rename(self.view.hostname()))?;
        self.memo.left = Some(place.boot);
        Err(self.begin_climb(Goal::Installed, Rung::Ssh))
    }

    fn clear_writing(&mut self, writing: Writing, why: &str) -> Step<Clearance<Wipe>> {
        let view = self.view;
        self.cleared(fence::clear_host_wipe(view.host, view.consumer, writing, why, view.standing, self.now))
    }

    fn run_image_command(&mut self, spec: &InstallImage, place: &Workplace) -> Step {
        let fatal = |why: &str| {
            let reason = Reason::new(Cause::InstallFailed, format!("the image command {why}"));
            Halt::error(HostError::Fatal, words::COMMAND_FAILED, reason)
        };
        let jobs = &place.probe.jobs;
        match &jobs.image_command {
            Progress::Succeeded => Ok(()),
            Progress::Failed(why) => Err(fatal(&format!("has failed: {why}"))),
            _ if place.is_overdue => Err(fatal("has not ended in time")),
            Progress::Running if jobs.image_message.is_empty() => Err(self.await_job(place, "the image command runs")),
            Progress::Running => Err(self.await_job(place, &jobs.image_message)),
            Progress::NotStarted => {
                let wwns = root_disks(self.view.host)?;
                let command = self.image_command(spec, wwns)?;
                let clearance = self.clear_writing(Writing::Image(wwns), "running the image command")?;
                Err(match self.start_job(place, ShellCall::ImageCommand(command.into(), clearance)) {
                    Halt::Stopped(stop) => Halt::error(HostError::Provisioning, words::COMMAND_FAILED, stop.reason),
                    asked => asked,
                })
            }
        }
    }

    fn image_command(&self, spec: &InstallImage, wwns: &[String]) -> Step<ImageCommand> {
        let name = &spec.image_url_command;
        if name.contains('/') || name.contains("..") {
            return Err(bad_spec(BadSpec {
                field: "installImage.imageURLCommand".into(),
                problem: "must be a file name",
            }));
        }
        let command = ImageCommand {
            program: Program(self.view.settings.command_folder.join(name)),
            url: spec.image.url.as_str().into(),
            name: self.view.hostname(),
            devices: if spec.device_string_type == "wwn" {
                Devices::Wwns(wwns.into())
            } else {
                Devices::NamesOf(wwns.into())
            },
            bootstrap_data: self.bootstrap_data()?,
        };
        command.check().map_err(bad_spec)?;
        Ok(command)
    }

    fn run_installimage(&mut self, spec: &InstallImage, place: &Workplace) -> Step {
        let jobs = &place.probe.jobs;
        match &jobs.install {
            Progress::Succeeded => return Ok(()),
            Progress::Failed(why) => return Err(self.fail_round(words::INSTALL_FAILED, why)),
            Progress::Running if place.is_overdue => {
                return Err(self.fail_round(words::INSTALL_FAILED, "installimage has not ended in time"));
            }
            Progress::Running => return Err(self.await_job(place, "installimage runs")),
            Progress::NotStarted => {}
        }
        let install = self.installation(spec).inspect_err(|_| self.memo.working_since = None)?;
        match &jobs.download {
            Progress::Failed(why) => return Err(self.fail_round(words::DOWNLOAD_FAILED, why)),
            Progress::Running if place.is_overdue => {
                return Err(self.fail_round(words::DOWNLOAD_FAILED, "the download has not ended in time"));
            }
            Progress::Running => return Err(self.await_job(place, "the image is being downloaded")),
            _ if place.is_overdue => {
                return Err(self.fail_round(words::INSTALL_FAILED, "installimage could not be started in time"));
            }
            _ => self.check_disks(place, &install.wwns)?,
        }
        if install.image.needs_download() && jobs.download == Progress::NotStarted {
            return Err(self.start_job(place, ShellCall::Download(install.image)));
        }
        let clearance = self.clear_writing(Writing::Image(&install.wwns), "running installimage")?;
        Err(self.start_job(place, ShellCall::Install(install.into(), clearance)))
    }

    fn installation(&self, spec: &InstallImage) -> Step<Install> {
        let install = Install {
            wwns: root_disks(self.view.host)?.into(),
            hostname: self.view.hostname(),
            layout: layout(spec),
            image: ImageSource::of(&spec.image.name, &spec.image.url, &spec.image.path).map_err(bad_spec)?,
            post_install_script: spec.post_install_script.as_str().into(),
            bootstrap_data: self.bootstrap_data()?,
        };
        install.autosetup().map_err(bad_spec)?;
        Ok(install)
    }

    /// Health first, then the wipe that was asked for, then what is left on the disks.
    fn check_disks(&mut self, place: &Workplace, roots: &[String]) -> Step {
        let meta = &self.view.host.metadata;
        let wipe = meta.annotation(annotation::WIPE_DISK).filter(|text| !text.trim().is_empty());
        if wipe.is_some() && self.view.memory.exchange(HostCallKind::Shell(ShellKind::Wipe)).is_some() {
            self.sheet.object.metadata.set_annotation(annotation::WIPE_DISK, None);
            self.next_stage();
            return Err(Halt::Asked);
        }
        let Answer::Disks(facts) = self.shell(Door::Rescue, &place.boot, ShellCall::Disks(roots.into()))? else {
            return Err(Halt::Asked);
        };
        if let Some(wwn) = roots.iter().find(|&wwn| !facts.disks.iter().any(|state| state.disk.wwn == *wwn)) {
            return Err(bad_disks(words::NO_DISK, format!("disk {wwn} has disappeared")));
        }
        let is_lenient = meta.annotation(annotation::IGNORE_CHECK_DISK).is_some()
            || self.view.consumer.is_some_and(|consumer| consumer.spec.skip_check_disk);
        match facts.disks.iter().find_map(ailment) {
            Some(ailment) if !is_lenient => return Err(bad_disks(words::BAD_DISK, ailment)),
            Some(ailment) if self.memo.disk_warning.replace(ailment.clone()).is_none() => {
                self.sheet.plan.events.push(Event::warning("CheckDiskFailed", format!("Going on although {ailment}")));
            }
            _ => {}
        }
        if let Some(text) = wipe {
            return self.wipe(place, text);
        }
        conflict(facts, roots).map_or(Ok(()), |conflict| Err(bad_disks(words::OTHER_SYSTEM, conflict)))
    }

    fn wipe(&mut self, place: &Workplace, text: &str) -> Step {
        let failed = |why: &str| bad_disks(words::WIPE_FAILED, format!("{}: {why}", annotation::WIPE_DISK));
        let disks = disks_to_wipe(text).map_err(|why| failed(&why))?;
        let refusal = self.sheet.attempts.failure(HostCallKind::Shell(ShellKind::Wipe)).map(|failed| &failed.failure);
        if let Some(refusal) = refusal.filter(|it| matches!(it.fault, Some(Fault::Refused | Fault::Invalid))) {
            return Err(failed(&refusal.reason.detail));
        }
        let clearance = self.clear_writing(Writing::Erase(&disks), "erasing what the annotation names")?;
        Err(self.start_job(place, ShellCall::Wipe(disks, clearance)))
    }
}
