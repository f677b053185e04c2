//! The stand-ins for programs that need hardware or privileges. Each refuses arguments that it does not know.

mod disks;
mod installimage;
mod lsblk;
mod system;

use std::sync::Arc;

pub(super) use system::{INTERFACE, KUBELET_DISABLED};

use super::boot::Running;
use super::{Event, Output};

/// The stand-ins on every system's path.
pub(super) const NAMES: [&str; 17] = [
    "crictl",
    "dd",
    "dmsetup",
    "ethtool",
    "grub-fstest",
    "hostname",
    "ip",
    "kubeadm",
    "lsblk",
    "lscpu",
    "lspci",
    "mdadm",
    "reboot",
    "smartctl",
    "systemctl",
    "wipefs",
    "write-system",
];

/// What a tool prints, or its exit code and complaint.
type Answer = Result<String, (u32, String)>;

fn complain<T>(complaint: impl Into<String>) -> Result<T, (u32, String)> {
    Err((1, complaint.into()))
}

fn unknown(arguments: &[&str]) -> Answer {
    Err((64, format!("the simulator does not know the arguments {arguments:?}")))
}

/// Runs a stand-in. `None` leaves the work to the real program.
pub(super) async fn run(running: &Arc<Running>, words: Vec<String>) -> Option<Output> {
    let host = running.host()?;
    let (tool, arguments) = words.split_first()?;
    let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
    host.state().ledger.record(Event::Tool(words.clone()));
    let answer = match tool.as_str() {
        "installimage" => installimage::install(&host, running, &arguments).await,
        "write-system" => installimage::write_system(&host, running, &arguments).await,
        "lsblk" => lsblk::list(&host.state(), &arguments),
        "dd" => return disks::dd(&mut host.state(), &arguments),
        "smartctl" => return Some(disks::smartctl(&host.state(), &arguments)),
        "cloud-init" => return Some(system::cloud_init(&host, running, &arguments)),
        "grub-fstest" | "wipefs" | "mdadm" | "dmsetup" => disks::run(&mut host.state(), tool, &arguments),
        _ => system::run(&host, running, tool, &arguments),
    };
    Some(output(tool, answer))
}

fn output(tool: &str, answer: Answer) -> Output {
    match answer {
        Ok(text) => printed(0, text),
        Err((status, complaint)) => {
            Output { status, stdout: Vec::new(), stderr: format!("{tool}: {complaint}\n").into() }
        }
    }
}

fn printed(status: u32, text: impl Into<Vec<u8>>) -> Output {
    Output { status, stdout: text.into(), stderr: Vec::new() }
}
