//! Child processes and temporary folders that cannot outlive this process.
//!
//! Destructors do not run on `kill -9`, on Ctrl-C or for statics, but the kernel closes pipes in
//! every case. So each child and each folder has a small shell that waits for a pipe to close.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, PipeWriter};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal};
use tempfile::TempDir;

use crate::lock;

/// Leaves a watcher in the new process group, then becomes the program, so that its ID and exit
/// status are the real ones. Descriptor 4 keeps the folder's janitor waiting until it has ended.
const SUPERVISOR: &str = r#"exec 3<&0 4>&1 </dev/null >&2
(trap '' HUP TERM; read -r _ <&3; kill -s KILL 0) &
exec "$@" 3<&-"#;

const JANITOR: &str = r#"trap '' HUP TERM; read -r _; rm -rf -- "$1""#;

/// Generous, because it only matters on an overloaded machine.
const START_LIMIT: Duration = Duration::from_secs(240);

/// A temporary folder, removed once its last clone and last [`Process`] are gone.
#[derive(Clone, Debug)]
pub struct Scratch(Arc<Folder>);

#[derive(Debug)]
struct Folder {
    directory: TempDir,
    janitor: Child,
    lifeline: PipeWriter,
}

impl Scratch {
    /// Makes an empty folder that only this user can read.
    pub fn new() -> Result<Self> {
        let directory = tempfile::Builder::new()
            .prefix("herdsman-")
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
            .tempdir()
            .context("creating a temporary folder")?;
        let (reader, lifeline) = io::pipe()?;
        let janitor =
            shell(JANITOR).arg(directory.path()).stdin(reader).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Self(Arc::new(Folder { directory, janitor, lifeline })))
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        self.0.directory.path()
    }

    /// Writes a file in the folder and returns its path.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.path().join(name);
        fs::write(&path, contents).with_context(|| format!("writing {}", path.display()))?;
        Ok(path)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // `TempDir` does the janitor's work on an orderly exit.
        let _ = self.janitor.kill();
        let _ = self.janitor.wait();
    }
}

/// A shell in its own process group, out of the reach of a terminal's Ctrl-C.
fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script, "sh"]).process_group(0);
    command
}

/// A file that a process writes its output to.
#[derive(Clone, Debug)]
pub struct Log(PathBuf);

impl Log {
    /// Where the file is.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// All output so far.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.0).unwrap_or_default()).into_owned()
    }

    /// The last lines of output.
    pub fn tail(&self, lines: usize) -> String {
        let text = self.text();
        let all: Vec<_> = text.lines().collect();
        all[all.len().saturating_sub(lines)..].join("\n")
    }
}

/// A running program. It is killed when dropped, and when this process ends in any way.
#[derive(Debug)]
pub struct Process {
    name: String,
    child: Mutex<Child>,
    log: Log,
    _scratch: Scratch,
}

impl Process {
    /// Starts a program in `scratch`, with `environment` in place of this process's own.
    /// Its output is appended to `<name>.log` there.
    pub fn spawn(
        scratch: &Scratch,
        name: &str,
        program: &Path,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
        environment: &[(String, String)],
    ) -> Result<Self> {
        let log = Log(scratch.path().join(format!("{name}.log")));
        let child = shell(SUPERVISOR)
            .arg(std::path::absolute(program)?)
            .args(arguments)
            .env_clear()
            .envs(environment.iter().cloned())
            .current_dir(scratch.path())
            .stdin(Stdio::piped())
            .stdout(scratch.0.lifeline.try_clone()?)
            .stderr(File::options().create(true).append(true).open(log.path())?)
            .spawn()
            .with_context(|| format!("starting {}", program.display()))?;
        Ok(Self { name: name.to_owned(), child: Mutex::new(child), log, _scratch: scratch.clone() })
    }

    /// The program's process ID.
    pub fn id(&self) -> u32 {
        lock(&self.child).id()
    }

    /// The program's output.
    pub fn log(&self) -> &Log {
        &self.log
    }

    /// How the program ended, or `None` while it runs.
    pub fn exit_status(&self) -> Option<ExitStatus> {
        lock(&self.child).try_wait().ok().flatten()
    }

    /// Sends a signal, unless the program has ended and its ID may be another's.
    pub fn signal(&self, signal: Signal) {
        let mut child = lock(&self.child);
        if matches!(child.try_wait(), Ok(None)) {
            let _ = rustix::process::kill_process(Pid::from_child(&child), signal);
        }
    }

    /// Kills the program and waits until it is gone.
    pub fn kill(&self) {
        let mut child = lock(&self.child);
        let _ = child.kill();
        // Waiting closes the pipe, which ends the watcher and whatever the program started.
        let _ = child.wait();
    }

    /// Waits until `ready` holds. Fails, with the end of the log, if the program ends first.
    pub async fn until_ready<F>(&self, ready: impl Fn() -> F) -> Result<()>
    where
        F: Future<Output = bool>,
    {
        let started = Instant::now();
        loop {
            let probe = tokio::time::timeout(Duration::from_secs(10), ready()).await;
            if let Some(status) = self.exit_status() {
                bail!("{} ended with {status}:\n{}", self.name, self.log.tail(20));
            } else if probe == Ok(true) {
                return Ok(());
            } else if started.elapsed() > START_LIMIT {
                bail!("{} did not become ready:\n{}", self.name, self.log.tail(20));
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
