//! `lsblk`, as JSON or as raw lines without a heading.

use serde_json::{Map, Value, json};

use super::{Answer, complain, unknown};
use crate::host::machine::State;
use crate::host::{Disk, Part};

const COLUMNS: [&str; 11] =
    ["name", "type", "size", "vendor", "model", "serial", "wwn", "hctl", "rota", "fstype", "uuid"];

struct Device {
    values: Value,
    children: Vec<Device>,
}

fn disk(position: usize, name: &str, disk: &Disk) -> Device {
    let values = json!({
        "name": name,
        "type": "disk",
        "size": disk.size_bytes,
        "vendor": "ATA     ",
        "model": "SAMSUNG MZ7LN512",
        "serial": format!("S{}", disk.wwn.trim_start_matches("0x").to_uppercase()),
        "wwn": Some(&disk.wwn).filter(|wwn| !wwn.is_empty()),
        "hctl": format!("{position}:0:0:0"),
        "rota": disk.rotational,
    });
    let partitions = (1..).zip(&disk.parts).map(|(number, part)| partition(format!("{name}{number}"), &disk.wwn, part));
    Device { values, children: partitions.collect() }
}

/// A partition shows the WWN of its disk.
fn partition(name: String, wwn: &str, part: &Part) -> Device {
    let signature = match part {
        Part::Blank => None,
        Part::Data | Part::Root | Part::Boot => Some("ext4"),
        Part::Efi => Some("vfat"),
        Part::Lvm => Some("LVM2_member"),
        Part::Raid { .. } => Some("linux_raid_member"),
    };
    let mut partition = Device {
        values: json!({ "name": name, "type": "part", "wwn": wwn, "fstype": signature }),
        children: Vec::new(),
    };
    if let Part::Raid { array, assembled } = part {
        partition.values["uuid"] = format!("5a1d0000-0000-0000-0000-{array:012x}").into();
        let values = json!({ "name": format!("md{array}"), "type": "raid1", "fstype": "ext4" });
        partition.children.extend(assembled.then(|| Device { values, children: Vec::new() }));
    }
    partition
}

struct Request {
    flags: String,
    columns: Vec<String>,
}

impl Request {
    fn value(&self, device: &Device, column: &str) -> Value {
        match &device.values[column] {
            Value::String(name) if column == "name" && self.flags.contains('p') => format!("/dev/{name}").into(),
            value => value.clone(),
        }
    }

    fn children<'a>(&self, device: &'a Device) -> &'a [Device] {
        if self.flags.contains('d') { &[] } else { &device.children }
    }

    fn json(&self, device: &Device) -> Value {
        let mut entry: Map<_, _> =
            self.columns.iter().map(|column| (column.clone(), self.value(device, column))).collect();
        if !self.children(device).is_empty() {
            entry.insert("children".into(), device.children.iter().map(|child| self.json(child)).collect());
        }
        entry.into()
    }

    fn raw(&self, device: &Device) -> String {
        let cell = |column: &String| match self.value(device, column) {
            Value::Null => String::new(),
            Value::Bool(flag) => u8::from(flag).to_string(),
            Value::String(text) => text.replace(' ', "\\x20"),
            number => number.to_string(),
        };
        let line = self.columns.iter().map(cell).collect::<Vec<_>>().join(" ") + "\n";
        self.children(device).iter().fold(line, |lines, child| lines + &self.raw(child))
    }
}

pub(super) fn list(state: &State, arguments: &[&str]) -> Answer {
    let [flags, "-o", columns, paths @ ..] = arguments else { return unknown(arguments) };
    let request = Request { flags: (*flags).into(), columns: columns.split(',').map(str::to_lowercase).collect() };
    let is_known = flags.chars().all(|flag| "-Jbdnrp".contains(flag));
    if !is_known || !request.columns.iter().all(|column| COLUMNS.contains(&column.as_str())) {
        return unknown(arguments);
    }
    // The rescue system's own files are on a loop device.
    let mut devices =
        vec![Device { values: json!({ "name": "loop0", "type": "loop", "size": 3 << 20 }), children: vec![] }];
    devices.extend(state.named_disks().iter().enumerate().map(|(position, (name, each))| disk(position, name, each)));
    if !paths.is_empty() {
        devices.retain(|device| paths.iter().any(|path| path.strip_prefix("/dev/") == device.values["name"].as_str()));
        if devices.len() < paths.len() {
            return complain(format!("{}: not a block device", paths.join(" ")));
        }
    }
    if flags.contains('J') {
        Ok(json!({ "blockdevices": devices.iter().map(|device| request.json(device)).collect::<Vec<_>>() }).to_string())
    } else if flags.contains('n') && flags.contains('r') {
        Ok(devices.iter().map(|device| request.raw(device)).collect())
    } else {
        unknown(arguments)
    }
}
