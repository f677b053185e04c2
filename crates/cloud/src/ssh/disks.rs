//! Finds out what a server's disks are and hold.

use std::collections::BTreeMap;

use herdsman_plan::remote::{
    Disk, DiskFacts, DiskHealth, DiskState, FoundSystem, Raid, Smart, SshError, SshFailure, SystemKind,
};
use serde::Deserialize;

use super::Shell;
use super::step::{DISKS, Report, Step, one_line};

#[derive(Deserialize)]
struct Listing {
    blockdevices: Vec<Device>,
}

/// An entry of `lsblk --json`.
#[derive(Deserialize)]
pub(super) struct Device {
    name: String,
    #[serde(rename = "type")]
    kind: String,
    size: Option<u64>,
    vendor: Option<String>,
    model: Option<String>,
    serial: Option<String>,
    wwn: Option<String>,
    hctl: Option<String>,
    rota: Option<bool>,
    fstype: Option<String>,
    uuid: Option<String>,
    #[serde(default)]
    children: Vec<Device>,
}

impl Device {
    pub fn disk(&self) -> Disk {
        let text = |value: &Option<String>| one_line(value.as_deref().unwrap_or_default());
        Disk {
            device: one_line(&self.name),
            wwn: text(&self.wwn),
            size_bytes: self.size.unwrap_or_default(),
            vendor: text(&self.vendor),
            model: text(&self.model),
            serial: text(&self.serial),
            hctl: text(&self.hctl),
            rotational: self.rota.unwrap_or_default(),
        }
    }

    fn partitions(&self) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(|child| child.kind == "part")
    }

    /// The disk itself and those of its partitions that bear a signature.
    fn parts_with(&self, signature: &str) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(self.partitions()).filter(move |part| part.fstype.as_deref() == Some(signature))
    }
}

pub(super) fn disks(report: &Report) -> Option<Vec<Device>> {
    let listing: Listing = serde_json::from_str(report.text("disks")).ok()?;
    Some(listing.blockdevices.into_iter().filter(|device| device.kind == "disk").collect())
}

impl Shell {
    /// Looks at every disk, and measures those with these WWNs. Nothing is written.
    pub async fn disk_facts(&self, boot: &str, wwns: &[String]) -> Result<DiskFacts, SshError> {
        const STEP: &str = "disk checks";
        let patience = self.timeouts.disks.as_secs().to_string();
        let step = Step::new(STEP, &[DISKS, include_str!("scripts/disk-facts.sh")]).arguments([boot, &patience]);
        let step = step.arguments(wwns.iter().map(String::as_str));
        let report = self.run(step.long()).await?;
        let disks =
            disks(&report).ok_or_else(|| self.error(SshFailure::CommandFailed, STEP, "cannot list the disks"))?;
        Ok(DiskFacts { disks: disks.iter().map(|device| state(device, &report)).collect(), raids: raids(&disks) })
    }
}

fn state(device: &Device, report: &Report) -> DiskState {
    let about = |what: &str, device: &Device| report.get(&format!("{what} {}", device.name));
    let health = about("smart", device).map(|verdict| DiskHealth {
        smart: smart(verdict),
        read_kib_per_second: about("read", device).and_then(read_speed),
    });
    let system = |partition: &Device| {
        Some(FoundSystem { partition: one_line(&partition.name), kind: system_kind(about("files", partition)?)? })
    };
    DiskState {
        disk: device.disk(),
        health,
        has_lvm: device.parts_with("LVM2_member").next().is_some(),
        systems: device.partitions().filter_map(system).collect(),
    }
}

/// ATA and NVMe disks answer in the first form, SCSI disks in the second.
fn smart(output: &str) -> Smart {
    let labels = ["SMART overall-health self-assessment test result:", "SMART Health Status:"];
    let verdict = output.lines().find_map(|line| labels.iter().find_map(|label| line.strip_prefix(label)));
    match verdict.map(str::trim) {
        Some("PASSED" | "OK") => Smart::Passed,
        None | Some("UNKNOWN!") => Smart::Unavailable,
        Some(_) => Smart::Failed,
    }
}

/// Reads dd's summary, such as `1048576 bytes (1.0 MB, 1.0 MiB) copied, 3.0 s, 350 kB/s`.
fn read_speed(output: &str) -> Option<u64> {
    let summary = output.lines().last().filter(|_| !output.contains("dd: "))?;
    let number = |text: &str| text.split(' ').next()?.parse::<f64>().ok();
    let (bytes, seconds) = (number(summary)?, number(summary.split_once("copied, ")?.1)?);
    Some((bytes / 1024.0 / seconds) as u64)
}

/// Judges by the names at the top of a file system, where folders end in a slash.
fn system_kind(listing: &str) -> Option<SystemKind> {
    let has = |prefix| listing.split_whitespace().any(|name| name.starts_with(prefix));
    if has("boot/") && has("etc/") {
        Some(SystemKind::Root)
    } else if has("vmlinuz") && (has("initrd") || has("initramfs")) {
        Some(SystemKind::Boot)
    } else {
        (has("efi/") || has("EFI/")).then_some(SystemKind::Efi)
    }
}

/// Members of one array share a UUID, so it is found even if it is not assembled.
fn raids(disks: &[Device]) -> Vec<Raid> {
    let mut raids = BTreeMap::<_, Raid>::new();
    for device in disks {
        for member in device.parts_with("linux_raid_member") {
            let uuid = member.uuid.as_ref().unwrap_or(&member.name);
            let raid = raids.entry(uuid).or_insert_with(|| Raid { name: one_line(uuid), members: Vec::new() });
            if let Some(array) = member.children.iter().find(|child| child.kind != "part") {
                raid.name = one_line(&array.name);
            }
            raid.members.push(one_line(device.wwn.as_ref().unwrap_or(&device.name)));
            raid.members.sort();
            raid.members.dedup();
        }
    }
    raids.into_values().collect()
}
