//! The commands for people, run as a person or a script would.

mod explain;
mod orphans;
mod proxy;
mod status;

use std::path::Path;
use std::process::Stdio;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use crate::rig::*;

/// Gives a command a terminal. It comes with util-linux.
const SCRIPT: &str = "/usr/bin/script";

/// A program that knows the world's control cluster and cloud, and nothing else.
fn command(world: &World, program: &str) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("KUBECONFIG", world.control.kubeconfig(User::Admin).unwrap());
    command.env("AWS_ENDPOINT_URL", world.ec2.endpoint()).env("TERM", "xterm");
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    command
}

async fn herdsman(world: &World, arguments: &[&str]) -> Said {
    command(world, BIN).args(arguments).output().await.unwrap().into()
}

fn flag(name: &str, path: &Path) -> String {
    format!("--{name}={}", path.display())
}

/// A command that is still running.
struct Running {
    child: Child,
    shown: Vec<u8>,
}

impl Running {
    fn piped(world: &World, arguments: &[&str]) -> Self {
        Self { child: command(world, BIN).args(arguments).spawn().unwrap(), shown: Vec::new() }
    }

    /// Runs a shell command line, in which `$HERDSMAN` is the binary, on a terminal of 80 columns.
    fn on_terminal(world: &World, line: &str) -> Option<Self> {
        if !cfg!(target_os = "linux") || !Path::new(SCRIPT).exists() {
            not_run("script from util-linux is not installed");
            return None;
        }
        let mut script = command(world, SCRIPT);
        script.env("HERDSMAN", BIN).env("PATH", "/usr/bin:/bin").stdin(Stdio::piped());
        script.args(["-qec", &format!("stty cols 80 rows 24; {line}"), "/dev/null"]);
        Some(Self { child: script.spawn().unwrap(), shown: Vec::new() })
    }

    /// Reads until some text has been shown, and gives and forgets all up to its end.
    async fn until(&mut self, text: &str) -> String {
        loop {
            if let Some(start) = self.shown.windows(text.len()).position(|window| window == text.as_bytes()) {
                return String::from_utf8(self.shown.drain(..start + text.len()).collect()).unwrap();
            }
            let read = self.child.stdout.as_mut().unwrap().read_buf(&mut self.shown);
            let has_more = matches!(tokio::time::timeout(herdsman_sim::wait::PATIENCE, read).await, Ok(Ok(1..)));
            assert!(has_more, "wanted {text:?} in {}", String::from_utf8_lossy(&self.shown));
        }
    }

    async fn answer(&mut self, line: &str) {
        self.child.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).await.unwrap();
    }

    async fn succeeds(mut self) -> bool {
        let _keeps_the_terminal_open = self.child.stdin.take();
        self.child.wait().await.unwrap().success()
    }
}
