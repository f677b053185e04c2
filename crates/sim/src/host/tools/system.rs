//! The tools that describe or steer the system as a whole.

use serde_json::json;

use super::{Answer, complain, output, printed, unknown};
use crate::host::boot::{CLOUD_INIT_LOG, Running, put};
use crate::host::{Change, CloudInit, Host, Output, Restart};
use crate::lock;

pub const INTERFACE: &str = "eth0";
/// A file that keeps a system from joining its cluster at later boots.
pub const KUBELET_DISABLED: &str = "etc/kubelet.disabled";

const SLOT: &str = "0000:00:1f.6";
const LSCPU: &str = "\
Architecture:                       x86_64
CPU op-mode(s):                     32-bit, 64-bit
CPU(s):                             12
On-line CPU(s) list:                0-11
Model name:                         AMD Ryzen 5 3600 6-Core Processor
BIOS Model name:                    AMD Ryzen 5 3600 6-Core Processor Unknown CPU @ 3.6GHz
CPU max MHz:                        4208.2031
NUMA node0 CPU(s):                  0-11
Flags:                              fpu vme sse2 avx2
";

pub(super) fn run(host: &Host, running: &Running, tool: &str, arguments: &[&str]) -> Answer {
    match (tool, arguments) {
        ("hostname", []) => return Ok(format!("{}\n", running.hostname())),
        ("hostname", [name]) if !name.starts_with('-') => *lock(&running.hostname) = (*name).into(),
        ("reboot", []) => host.ask(Restart::Reboot),
        ("lscpu", []) => return Ok(LSCPU.into()),
        ("ip", ["-j", "address", "show"]) => return Ok(addresses(host)),
        ("ethtool", ["-i", INTERFACE]) => return Ok(format!("driver: e1000e\nbus-info: {SLOT}\n")),
        ("lspci", ["-s", SLOT]) => {
            return Ok("00:1f.6 Ethernet controller: Intel Corporation Ethernet Connection I219-LM\n".into());
        }
        ("kubeadm", ["reset", "-f"]) => host.0.site.announce(Change::Down(host.address())),
        ("systemctl", ["disable", "--now", "kubelet"]) => {
            put(&running.root, KUBELET_DISABLED, "").or_else(|error| complain(error.to_string()))?;
            host.0.site.announce(Change::Down(host.address()));
        }
        ("crictl", ["pods", "-q"]) => return Ok("0a1b2c\n3d4e5f\n".into()),
        ("crictl", ["stopp", _]) => {}
        _ => return unknown(arguments),
    }
    Ok(String::new())
}

fn addresses(host: &Host) -> String {
    let [_, second, third, last] = host.address().octets();
    let address = |local: String, prefixlen: u8| json!({ "local": local, "prefixlen": prefixlen });
    let main = json!({
        "ifname": INTERFACE,
        "operstate": "UP",
        "address": format!("a8:a1:59:{second:02x}:{third:02x}:{last:02x}"),
        "addr_info": [
            address(host.address().to_string(), 26),
            address(std::net::Ipv6Addr::from_bits(host.ipv6_network().to_bits() | 2).to_string(), 64),
            address("fe80::aaa1:59ff:fe00:1".into(), 64),
        ],
    });
    let loopback = json!({ "ifname": "lo", "operstate": "UNKNOWN", "addr_info": [address("127.0.0.1".into(), 8)] });
    let unplugged = json!({ "ifname": "eth1", "operstate": "DOWN", "address": "a8:a1:59:00:00:00", "addr_info": [] });
    json!([loopback, main, unplugged]).to_string()
}

pub(super) fn cloud_init(host: &Host, running: &Running, arguments: &[&str]) -> Output {
    let (code, status) = match running.cloud_init(&host.state()) {
        CloudInit::Done | CloudInit::Interrupted => (0, "done"),
        CloudInit::Degraded => (2, "done"),
        CloudInit::Running => (0, "running"),
        CloudInit::Disabled | CloudInit::Missing => (0, "disabled"),
        CloudInit::Failed => (1, "error"),
    };
    let answer = match arguments {
        ["status"] => return printed(code, format!("status: {status}\n")),
        ["clean", "--logs"] => {
            put(&running.root, CLOUD_INIT_LOG, "").map_or_else(|error| complain(error.to_string()), |()| Ok("".into()))
        }
        _ => unknown(arguments),
    };
    output("cloud-init", answer)
}
