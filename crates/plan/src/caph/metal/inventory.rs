//! A host's hardware as it is recorded, and the disks that its hints choose.

use herdsman_api::caph::{CpuDetails, DiskDetails, HardwareDetails, NicDetails};
use herdsman_api::caph::{HetznerBareMetalHost, HostError, RootDeviceHints};

use super::pass::{Halt, Step};
use super::words;
use crate::reason::{Cause, Reason};
use crate::remote::{Disk, Hardware, Nic};

pub(super) fn details(hardware: &Hardware) -> HardwareDetails {
    let cpu = &hardware.cpu;
    let nic = |nic: &Nic| NicDetails {
        name: nic.name.clone(),
        model: nic.model.clone(),
        mac: nic.mac.clone(),
        ip: nic.address.clone(),
        speed_mbps: nic.speed_mbps.into(),
    };
    let disk = |disk: &Disk| DiskDetails {
        wwn: disk.wwn.clone(),
        name: String::new(),
        size_bytes: disk.size_bytes,
        size_gb: disk.size_bytes / 1_000_000_000,
        vendor: disk.vendor.clone(),
        model: disk.model.clone(),
        serial_number: disk.serial.clone(),
        hctl: disk.hctl.clone(),
        rota: disk.rotational,
    };
    HardwareDetails {
        ram_gb: hardware.memory_kib / 1024 / 1000,
        cpu: CpuDetails {
            arch: cpu.architecture.clone(),
            model: cpu.model.clone(),
            clock_gigahertz: format!("{:.1}", f64::from(cpu.max_mhz) / 1000.0),
            threads: cpu.threads,
            cores: 0,
            flags: cpu.flags.clone(),
        },
        nics: hardware.nics.iter().map(nic).collect(),
        storage: hardware.disks.iter().map(disk).collect(),
    }
}

/// The WWNs that hints name, or what is wrong with them.
pub(crate) fn hinted(hints: Option<&RootDeviceHints>) -> Result<&[String], &'static str> {
    let hints = hints.ok_or("are missing; copy a WWN from spec.status.hardwareDetails.storage")?;
    match (hints.wwn.is_empty(), hints.raid.wwn.as_slice()) {
        (true, []) => Err("name no disk"),
        (true, [_]) => Err("need at least two disks in raid.wwn"),
        (true, raid) => Ok(raid),
        (false, []) => Ok(std::slice::from_ref(&hints.wwn)),
        (false, _) => Err("must not have both wwn and raid.wwn"),
    }
}

/// Whether these disks suit an installation with this value of `swraid`.
pub(super) fn suit(wwns: &[String], swraid: u8) -> bool {
    (wwns.len() > 1) == (swraid == 1)
}

/// The disks to install on.
pub(super) fn root_disks(host: &HetznerBareMetalHost) -> Step<&[String]> {
    let bad = |error, problem: &str| {
        Halt::error(error, words::BAD_HINTS, Reason::new(Cause::HintsUnusable, format!("rootDeviceHints {problem}")))
    };
    let status = &host.spec.status;
    let wwns = hinted(host.spec.root_device_hints.as_ref()).map_err(|problem| bad(HostError::Registration, problem))?;
    let disks = || status.hardware_details.iter().flat_map(|details| &details.storage);
    if let Some(wwn) = wwns.iter().find(|&wwn| !disks().any(|disk| disk.wwn == *wwn)) {
        return Err(bad(HostError::Registration, &format!("name {wwn:?}, which is no disk of this server")));
    }
    match status.install_image.as_ref().map_or(0, |image| image.swraid) {
        swraid if suit(wwns, swraid) => Ok(wwns),
        1 => Err(bad(HostError::Fatal, "need raid.wwn, since the machine asks for swraid: 1")),
        _ => Err(bad(HostError::Fatal, "need wwn, since the machine asks for swraid: 0")),
    }
}
