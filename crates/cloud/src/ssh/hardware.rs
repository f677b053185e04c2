//! Takes a server's inventory.

use herdsman_plan::remote::{Cpu, Hardware, Nic, SshError, SshFailure};
use serde::Deserialize;

use super::Shell;
use super::disks::{Device, disks};
use super::step::{Report, Step, one_line};

/// An entry of `ip -j address`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Interface {
    ifname: String,
    operstate: String,
    address: String,
    addr_info: Vec<Address>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Address {
    local: String,
    prefixlen: u8,
}

impl Shell {
    /// Reads the memory, processors, network interfaces and disks.
    pub async fn hardware(&self) -> Result<Hardware, SshError> {
        const STEP: &str = "hardware inventory";
        let report = self.run(Step::new(STEP, &[include_str!("scripts/hardware.sh")])).await?;
        let unreadable = |what| self.error(SshFailure::CommandFailed, STEP, format_args!("cannot read the {what}"));
        let memory = report.text("memory").split_whitespace().nth(1).and_then(|kib| kib.parse().ok());
        Ok(Hardware {
            memory_kib: memory.ok_or_else(|| unreadable("memory size"))?,
            cpu: cpu(report.text("cpu")),
            nics: nics(&report).ok_or_else(|| unreadable("network addresses"))?,
            disks: disks(&report).ok_or_else(|| unreadable("disks"))?.iter().map(Device::disk).collect(),
        })
    }
}

fn cpu(lscpu: &str) -> Cpu {
    let value = |label| lscpu.lines().find_map(|line| line.trim_start().strip_prefix(label)).unwrap_or_default().trim();
    Cpu {
        architecture: one_line(value("Architecture:")),
        model: one_line(value("Model name:")),
        max_mhz: value("CPU max MHz:").parse::<f64>().unwrap_or_default() as u32,
        threads: value("CPU(s):").parse().unwrap_or_default(),
        flags: value("Flags:").split_whitespace().map(one_line).collect(),
    }
}

fn nics(report: &Report) -> Option<Vec<Nic>> {
    let interfaces: Vec<Interface> = serde_json::from_str(report.text("addresses")).ok()?;
    let mut nics = Vec::new();
    for interface in interfaces.iter().filter(|interface| interface.operstate == "UP" && interface.ifname != "lo") {
        let detail = |what| report.text(&format!("{what} {}", interface.ifname));
        let addresses = interface.addr_info.iter().filter(|address| !address.local.starts_with("fe80:"));
        nics.extend(addresses.map(|Address { local, prefixlen }| Nic {
            name: one_line(&interface.ifname),
            model: one_line(detail("model").split_once(": ").unwrap_or_default().1),
            mac: one_line(&interface.address),
            address: one_line(&format!("{local}/{prefixlen}")),
            speed_mbps: detail("speed").parse().unwrap_or_default(),
        }));
    }
    Some(nics)
}
