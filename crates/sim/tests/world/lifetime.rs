//! Nothing outlives the process that started it.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use herdsman_sim::control_plane::ControlPlane;
use herdsman_sim::process::Scratch;
use herdsman_sim::programs::Bundle;
use herdsman_sim::wait::eventually;
use rustix::process::{Pid, Signal, kill_process_group};

/// Makes this test play the victim, and names the file in which it says what it has started.
const REPORT: &str = "HERDSMAN_SIM_VICTIM_REPORT";

#[tokio::test]
async fn servers_and_their_folder_go_when_their_parent_is_killed() {
    if let Ok(report) = std::env::var(REPORT) {
        return play_victim(Path::new(&report)).await;
    }
    Bundle::KUBERNETES.install().await.unwrap();
    for signal in [Signal::KILL, Signal::INT] {
        let scratch = Scratch::new().unwrap();
        let report = scratch.path().join("report");
        let mut victim = Command::new(std::env::current_exe().unwrap())
            .arg("when_their_parent_is_killed")
            .env(REPORT, &report)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .process_group(0)
            .spawn()
            .unwrap();
        let (folder, servers): (String, Vec<u32>) =
            eventually("the servers run", async || serde_json::from_slice(&std::fs::read(&report).ok()?).ok()).await;
        assert!(servers.len() == 2 && servers.iter().all(is_running));
        assert!(Path::new(&folder).exists());

        // To the whole group, as a terminal sends Ctrl-C.
        kill_process_group(Pid::from_child(&victim), signal).unwrap();
        victim.wait().unwrap();
        eventually("the servers are gone", async || !servers.iter().any(is_running)).await;
        eventually("their folder is gone", async || !Path::new(&folder).exists()).await;
    }
}

async fn play_victim(report: &Path) {
    let plane = ControlPlane::start(Default::default()).await.unwrap();
    let servers: Vec<_> = plane.processes().iter().map(|server| server.id()).collect();
    let folder = plane.processes()[0].log().path().parent();
    std::fs::write(report, serde_json::to_vec(&(folder, servers)).unwrap()).unwrap();
    std::io::stdin().read_line(&mut String::new()).unwrap();
    // As for a control plane in a static, no destructor runs.
    std::mem::forget(plane);
}

/// An orphan stays a zombie until init collects it.
fn is_running(id: &u32) -> bool {
    std::fs::read_to_string(format!("/proc/{id}/status")).is_ok_and(|status| !status.contains("(zombie)"))
}
