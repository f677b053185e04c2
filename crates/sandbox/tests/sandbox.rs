//! The sandbox as a person runs it.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

use herdsman_sim::prelude::*;
use herdsman_sim::process::Scratch;
use herdsman_sim::wait::{PATIENCE, within};
use rustix::process::{Pid, Signal, kill_process};

const LIMIT: Duration = PATIENCE.saturating_mul(4);
/// The commands that the sandbox prints must survive such a folder name.
const TEMPORARY: &str = "Pat's files";

/// A run of the sandbox, with a temporary folder of its own.
struct Run {
    child: Child,
    scratch: Scratch,
}

impl Run {
    fn start(arguments: &[&str]) -> Self {
        let scratch = Scratch::new().unwrap();
        let temporary = scratch.path().join(TEMPORARY);
        fs::create_dir(&temporary).unwrap();
        let child = Command::new(env!("CARGO_BIN_EXE_herdsman-sandbox"))
            .args(arguments)
            .env("TMPDIR", temporary)
            .env_remove("HERDSMAN_PEER_BIN")
            .stdout(File::create(scratch.path().join("stdout")).unwrap())
            .stderr(File::create(scratch.path().join("stderr")).unwrap())
            .spawn()
            .unwrap();
        Self { child, scratch }
    }

    fn output(&self, stream: &str) -> String {
        fs::read_to_string(self.scratch.path().join(stream)).unwrap()
    }

    /// Both streams, with the narration's line breaks undone.
    fn words(&self) -> String {
        (self.output("stderr") + &self.output("stdout")).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    fn folders(&self) -> Vec<PathBuf> {
        fs::read_dir(self.scratch.path().join(TEMPORARY)).unwrap().map(|entry| entry.unwrap().path()).collect()
    }

    /// The command lines of the processes that work in the temporary folder or name it.
    fn processes(&self) -> Vec<String> {
        let folder = self.scratch.path().join(TEMPORARY);
        let folder = folder.to_str().unwrap();
        let describe = |entry: std::io::Result<fs::DirEntry>| {
            let process = entry.ok()?.path();
            let (command, place) = (fs::read(process.join("cmdline")).ok()?, fs::read_link(process.join("cwd")).ok()?);
            let command = String::from_utf8_lossy(&command).into_owned();
            (command.contains(folder) || place.starts_with(folder)).then_some(command)
        };
        fs::read_dir("/proc").unwrap().filter_map(describe).collect()
    }

    async fn until(&mut self, holds: impl Fn(&Self) -> bool) {
        within(LIMIT, async || holds(self) || self.child.try_wait().unwrap().is_some()).await;
        assert!(holds(self), "{}", self.words());
    }

    /// Waits for the end, which must leave nothing behind.
    async fn end(&mut self) -> ExitStatus {
        let status = within(LIMIT, async || self.child.try_wait().unwrap()).await;
        assert!(status.is_some(), "it did not end: {}", self.words());
        within(PATIENCE, async || self.processes().is_empty() && self.folders().is_empty()).await;
        assert_eq!((self.processes(), self.folders()), (vec![], vec![]));
        status.unwrap()
    }

    async fn succeeds(arguments: &[&str], phrases: &[&str]) -> Self {
        let mut run = Self::start(arguments);
        assert!(run.end().await.success(), "{}{}", run.output("stdout"), run.output("stderr"));
        for phrase in phrases {
            assert!(run.words().contains(phrase), "no {phrase:?} in {}", run.words());
        }
        run
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[tokio::test]
async fn with_exit_it_ends_once_the_pool_is_ready() {
    let run = Run::succeeds(&["--exit"], &["Applying pool.yaml with kubectl"]).await;
    assert_eq!(run.output("stdout").matches(" Running ").count(), 3, "{}", run.words());
}

#[tokio::test]
async fn a_controller_that_does_not_work_fails_the_run() {
    for (controller, complaint) in [("/bin/false", "did not become ready"), ("/no/such/file", "is not a file")] {
        let mut run = Run::start(&["--exit", "--controller", controller]);
        assert_eq!(run.end().await.code(), Some(1));
        assert!(run.words().contains(complaint), "{}", run.words());
    }
}

#[tokio::test]
async fn split_brain_shows_what_the_old_controller_refused() {
    let phrases = [
        "Another controller has taken over",
        "another controller owns it",
        "Old controller: 0 RunInstances, 0 TerminateInstances, 0 other changes",
    ];
    Run::succeeds(&["--scenario", "split-brain", "--exit"], &phrases).await;
}

#[tokio::test]
async fn unreachable_shows_the_failed_check_and_the_replacement() {
    let phrases = ["failedMachines: The VM fails a check of the cloud", "Launched: 5 VMs, for a pool of 4"];
    Run::succeeds(&["--scenario", "unreachable", "--exit"], &phrases).await;
}

#[tokio::test]
async fn unready_apiserver_shows_the_traffic_leave_and_return() {
    let phrases = ["/readyz every 5 s, 2 retries", "accepts connections, and /readyz answers 500", "10 by control-2"];
    Run::succeeds(&["--scenario", "unready-apiserver", "--exit"], &phrases).await;
}

#[tokio::test]
async fn stuck_in_rescue_shows_the_ladder() {
    let phrases = ["runs the rescue system, as bm-worker", "hardware reset, since the rescue system answers"];
    Run::succeeds(&["--scenario", "stuck-in-rescue", "--exit"], &phrases).await;
}

#[tokio::test]
async fn the_printed_commands_work_and_ctrl_c_leaves_nothing() {
    let mut run = Run::start(&[]);
    run.until(|run| run.words().contains("Ctrl-C stops")).await;
    for program in ["etcd", "kube-apiserver", "--as-herdsman"] {
        assert!(run.processes().iter().any(|command| command.contains(program)), "{program} is not seen");
    }

    let stdout = run.output("stdout");
    let commands = &stdout[stdout.find("export PATH").unwrap()..stdout.find("Ctrl-C").unwrap()];
    let rolled = "kubectl wait machinedeployment/workers --for=jsonpath={.status.updatedReplicas}=6 --timeout=120s";
    let mut shell = Command::new("/bin/sh");
    let pasted = shell.env_clear().args(["-exc", &format!("{commands}{rolled}")]).output().unwrap();
    assert!(pasted.status.success(), "{}", String::from_utf8_lossy(&pasted.stderr));

    kill_process(Pid::from_child(&run.child), Signal::INT).unwrap();
    assert!(run.end().await.success());
}

#[tokio::test]
async fn a_signal_during_start_up_leaves_nothing_and_is_no_success() {
    for (signal, status) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let mut run = Run::start(&["--exit"]);
        run.until(|run| run.processes().iter().any(|command| command.contains("kube-apiserver"))).await;
        kill_process(Pid::from_child(&run.child), signal).unwrap();
        assert_eq!(run.end().await.code(), Some(status));
    }
}

#[tokio::test]
async fn the_benchmark_counts_each_scenario_of_a_shared_world_apart_and_merges_reports() {
    let run = Run::succeeds(&["bench", "up-1000", "restart-1000", "down-1000", "--scale=0.005", "--json"], &[]).await;
    let report: Value = serde_json::from_str(&run.output("stdout")).unwrap();
    let [up, down, restart] = report.items("/scenarios") else { panic!("{report}") };
    let count = |scenario: &Value, request: &str| scenario["runs"][0]["requests"][request].as_u64();
    assert_eq!([up, down, restart].map(|scenario| count(scenario, "RunInstances")), [Some(5), None, None]);
    assert_eq!((count(up, "create machines"), count(down, "delete nodes")), (Some(5), Some(5)));
    assert_eq!(restart["figures"]["writes"]["median"], 0.0, "{restart}");
    assert_eq!([up, down, restart].map(|scenario| scenario.items("/floors").len()), [1, 1, 0]);

    let folder = herdsman_sim::process::Scratch::new().unwrap();
    let merge = format!("--merge={}", folder.write("earlier.json", report.to_string()).unwrap().display());
    for _ in 0..2 {
        Run::succeeds(&["bench", "--runs=0", &merge, &format!("--out={}", folder.path().display())], &[]).await;
        let [table, chart] =
            ["results.md", "results.svg"].map(|name| std::fs::read_to_string(folder.path().join(name)));
        assert!(table.unwrap().contains("| `down-1000 at 5` | 1 |"), "a run counts once");
        assert!(chart.unwrap().contains(">up-1000 at 5<"));
    }
}

#[tokio::test]
async fn the_benchmark_times_every_command_for_people() {
    let run = Run::succeeds(&["bench", "commands-1000", "--scale=0.002", "--json"], &[]).await;
    let report: Value = serde_json::from_str(&run.output("stdout")).unwrap();
    for command in ["status", "explain", "orphans", "check", "preview"] {
        assert!(report["scenarios"][0]["figures"][format!("{command}Seconds")].is_object(), "{command}: {report}");
    }
}

#[tokio::test]
async fn the_benchmark_counts_hetzners_calls() {
    let run = Run::succeeds(&["bench", "hetzner-create-50", "hetzner-delete-50", "--scale=0.1", "--json"], &[]).await;
    let report: Value = serde_json::from_str(&run.output("stdout")).unwrap();
    let [create, delete] = report.items("/scenarios") else { panic!("{report}") };
    assert_eq!(create["runs"][0]["requests"]["CreateServer"], 5, "{create}");
    assert_eq!(delete["runs"][0]["requests"]["DeleteServer"], 5, "{delete}");
    assert!(create["figures"]["tailSeconds"].is_object() && delete["figures"]["hetznerCalls"].is_object(), "{report}");
}
