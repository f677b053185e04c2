//! The tools that read and write disks.

use super::{Answer, complain, output, printed, unknown};
use crate::host::machine::State;
use crate::host::{Disk, Output, Part, Smart};

/// The disk that a path such as `/dev/sda` or `/dev/sda2` is on, and the index of the partition.
pub(super) fn find(state: &State, path: &str) -> Result<(Disk, Option<usize>), (u32, String)> {
    let on = |(name, disk): (String, Disk)| match path.strip_prefix("/dev/")?.strip_prefix(&name)? {
        "" => Some((disk, None)),
        number => {
            let index = number.parse::<usize>().ok()?.checked_sub(1).filter(|&index| index < disk.parts.len())?;
            Some((disk, Some(index)))
        }
    };
    state.named_disks().into_iter().find_map(on).ok_or_else(|| (1, format!("{path}: No such file or directory")))
}

pub(super) fn run(state: &mut State, tool: &str, arguments: &[&str]) -> Answer {
    match (tool, arguments) {
        ("grub-fstest", [path, "ls", "/"]) => list_files(state, path),
        ("wipefs", ["-af" | "-a", path]) => erase(state, tool, path, arguments[0] == "-af"),
        ("mdadm", ["--stop", path]) => stop_array(state, path),
        ("dmsetup", ["remove", path]) => complain(format!("{path}: No such device or address")),
        _ => unknown(arguments),
    }
}

fn list_files(state: &State, path: &str) -> Answer {
    let (disk, index) = find(state, path)?;
    let names = match index.map(|index| &disk.parts[index]) {
        Some(Part::Data) => "lost+found/ backups/ etcetera/",
        Some(Part::Root) => "lost+found/ bin boot/ dev/ etc/ home/ root/ usr/ var/",
        Some(Part::Boot) => "lost+found/ grub/ initrd.img-6.8.0-51-generic vmlinuz-6.8.0-51-generic",
        Some(Part::Efi) => "efi/",
        _ => return complain("error: unknown filesystem."),
    };
    Ok(format!("{names} \n"))
}

fn erase(state: &mut State, tool: &str, path: &str, is_forced: bool) -> Answer {
    let (disk, index) = find(state, path)?;
    if !is_forced && disk.parts.iter().any(|part| matches!(part, Part::Raid { assembled: true, .. })) {
        return complain(format!("{path}: Device or resource busy"));
    }
    state.write(&disk.wwn, tool, |parts| match index {
        Some(index) => parts[index] = Part::Blank,
        None => parts.clear(),
    });
    Ok(String::new())
}

fn stop_array(state: &mut State, path: &str) -> Answer {
    let mut found = false;
    for part in state.config.disks.iter_mut().flat_map(|disk| &mut disk.parts) {
        if let Part::Raid { array, assembled } = part
            && path == format!("/dev/md{array}")
        {
            found |= std::mem::take(assembled);
        }
    }
    if found { Ok(String::new()) } else { complain(format!("error opening {path}: No such file or directory")) }
}

pub(super) fn smartctl(state: &State, arguments: &[&str]) -> Output {
    const BANNER: &str = "smartctl 7.3 2022-02-28 r5338\n\n";
    const VERDICT: &str = "=== START OF READ SMART DATA SECTION ===\nSMART overall-health self-assessment test result:";
    let ["-H", path] = arguments else { return output("smartctl", unknown(arguments)) };
    match find(state, path).map(|(disk, _)| disk.smart) {
        Ok(Smart::Passed) => printed(0, format!("{BANNER}{VERDICT} PASSED\n")),
        Ok(Smart::Failed) => printed(8, format!("{BANNER}{VERDICT} FAILED!\nDrive failure expected.\n")),
        Ok(Smart::Unsupported) | Err(_) => printed(2, format!("{BANNER}Smartctl open device: {path} failed\n")),
    }
}

/// Reads as if it were interrupted after three seconds. `None` if no disk is involved.
pub(super) fn dd(state: &mut State, arguments: &[&str]) -> Option<Output> {
    let disk =
        |key| arguments.iter().find_map(|word| word.strip_prefix(key).filter(|path| path.starts_with("/dev/sd")));
    if let Some(path) = disk("of=") {
        return Some(output("dd", erase(state, "dd", path, true)));
    }
    let path = disk("if=")?;
    let bytes = match find(state, path) {
        Ok((disk, _)) => disk.read_kib_per_second * 1024 * 3,
        Err(complaint) => return Some(output("dd", Err(complaint))),
    };
    let error = if bytes == 0 { format!("dd: error reading '{path}': Input/output error\n") } else { String::new() };
    let (records, mb, mib) = (bytes >> 17, bytes / 1_000_000, bytes >> 20);
    let summary = format!(
        "{error}{records}+0 records in\n{records}+0 records out\n{bytes} bytes ({mb} MB, {mib} MiB) copied, 3 s, {} MB/s\n",
        mb / 3
    );
    Some(Output { status: if bytes == 0 { 1 } else { 130 }, stdout: Vec::new(), stderr: summary.into() })
}
