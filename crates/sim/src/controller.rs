//! The controller under test, as a process that can reach nothing but loopback.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, ensure};
use rustix::process::Signal;

use crate::lock;
use crate::port::{Port, http_client};
use crate::process::{Log, Process, Scratch};
use crate::usage::Usage;
use crate::wait::eventually;

/// Unless they are set, these point at a loopback port where nothing listens.
const ENDPOINTS: [&str; 3] = ["AWS_ENDPOINT_URL", "HCLOUD_ENDPOINT", "ROBOT_ENDPOINT"];

/// How a program is told where to serve its probes and metrics.
#[derive(Clone, Copy, Debug)]
pub enum Listeners {
    /// Both on one port, with `--address` and `--port`.
    Shared,
    /// On a port each, with flags that take `host:port`.
    Separate {
        /// The flag for `/healthz` and `/readyz`.
        probes: &'static str,
        /// The flag for `/metrics`.
        metrics: &'static str,
    },
}

/// How to start a controller.
#[derive(Clone, Debug)]
pub struct ControllerConfig {
    program: PathBuf,
    leading: Vec<String>,
    flags: Vec<String>,
    environment: BTreeMap<String, String>,
    listeners: Listeners,
}

impl ControllerConfig {
    /// A program and the arguments that precede its flags, such as `mcm`.
    pub fn new(program: impl Into<PathBuf>, leading: &[&str]) -> Self {
        Self {
            program: program.into(),
            leading: leading.iter().map(ToString::to_string).collect(),
            flags: Vec::new(),
            environment: BTreeMap::new(),
            listeners: Listeners::Shared,
        }
    }

    /// Sets the namespace and both clusters.
    pub fn clusters(self, namespace: &str, control: &Path, target: &Path) -> Self {
        self.flags([
            format!("--namespace={namespace}"),
            format!("--control-kubeconfig={}", control.display()),
            format!("--target-kubeconfig={}", target.display()),
        ])
    }

    /// Replaces [`Listeners::Shared`].
    pub fn listeners(self, listeners: Listeners) -> Self {
        Self { listeners, ..self }
    }

    /// Adds flags. One written `--name=value` replaces an earlier one of that name.
    pub fn flags(mut self, flags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        for flag in flags.into_iter().map(Into::<String>::into) {
            if let Some(end) = flag.find('=') {
                self.flags.retain(|old| !old.starts_with(&flag[..=end]));
            }
            self.flags.push(flag);
        }
        self
    }

    /// Sets an environment variable; nothing is inherited.
    pub fn env(mut self, name: &str, value: impl Into<String>) -> Self {
        self.environment.insert(name.to_owned(), value.into());
        self
    }
}

/// A controller process and its successors. It is killed when the last clone is dropped, and its
/// log is printed if that happens in a panic.
#[derive(Clone)]
pub struct Controller(Arc<Inner>);

struct Inner {
    process: Mutex<Process>,
    config: ControllerConfig,
    scratch: Scratch,
    port: Port,
    metrics_port: Option<Port>,
    _nowhere: Port,
}

impl Controller {
    /// Starts the process, with its [`Listeners`] on free loopback ports.
    pub fn start(config: ControllerConfig) -> Result<Self> {
        let program = &config.program;
        ensure!(program.is_file(), "{} is missing", program.display());
        let (scratch, port, nowhere) = (Scratch::new()?, Port::reserve()?, Port::reserve()?);
        let (flags, metrics_port) = match config.listeners {
            Listeners::Shared => (["--address=127.0.0.1".into(), format!("--port={}", port.number())], None),
            Listeners::Separate { probes, metrics } => {
                let second = Port::reserve()?;
                ([format!("{probes}={}", port.address()), format!("{metrics}={}", second.address())], Some(second))
            }
        };
        let mut config = config.env("AWS_EC2_METADATA_DISABLED", "true").flags(flags);
        for name in ENDPOINTS {
            let endpoint = config.environment.entry(name.to_owned());
            endpoint.or_insert_with(|| nowhere.url());
        }
        Ok(Self(Arc::new(Inner {
            process: Mutex::new(spawn(&config, &scratch)?),
            config,
            scratch,
            port,
            metrics_port,
            _nowhere: nowhere,
        })))
    }

    /// Kills the process if it runs, and starts another with the same port and log.
    pub fn restart(&self) -> Result<()> {
        let mut process = lock(&self.0.process);
        process.kill();
        *process = spawn(&self.0.config, &self.0.scratch)?;
        Ok(())
    }

    /// Sends SIGKILL and waits until the process is gone.
    pub fn kill(&self) {
        lock(&self.0.process).kill();
    }

    /// Sends SIGTERM and waits for the exit.
    pub async fn terminate(&self) -> ExitStatus {
        lock(&self.0.process).signal(Signal::TERM);
        self.exited().await
    }

    /// Sends SIGSTOP.
    pub fn pause(&self) {
        lock(&self.0.process).signal(Signal::STOP);
    }

    /// Sends SIGCONT.
    pub fn resume(&self) {
        lock(&self.0.process).signal(Signal::CONT);
    }

    /// Waits for the process to end.
    pub async fn exited(&self) -> ExitStatus {
        eventually("the controller exits", async || self.exit_status()).await
    }

    /// How the process ended, or `None` while it runs.
    pub fn exit_status(&self) -> Option<ExitStatus> {
        lock(&self.0.process).exit_status()
    }

    /// The ID of the current process.
    pub fn id(&self) -> u32 {
        lock(&self.0.process).id()
    }

    /// The output of this process and its predecessors.
    pub fn log(&self) -> Log {
        lock(&self.0.process).log().clone()
    }

    /// The address of the controller's HTTP server.
    pub fn url(&self) -> String {
        self.0.port.url()
    }

    /// The status and body of a GET from the controller's HTTP server.
    pub async fn get(&self, path: &str) -> Result<(u16, String)> {
        get(&self.0.port, path).await
    }

    /// Whether `/healthz` answers 200.
    pub async fn is_healthy(&self) -> bool {
        matches!(self.get("/healthz").await, Ok((200, _)))
    }

    /// Whether `/readyz` answers 200.
    pub async fn is_ready(&self) -> bool {
        matches!(self.get("/readyz").await, Ok((200, _)))
    }

    /// Waits until `/readyz` answers 200. Fails, with the log, if the process ends first.
    pub async fn ready(&self) -> Result<()> {
        let settled = async || self.exit_status().is_some() || self.is_ready().await;
        let in_time = crate::wait::within(crate::wait::PATIENCE, settled).await;
        ensure!(
            in_time.is_some() && self.exit_status().is_none(),
            "the controller did not become ready:\n{}",
            self.log().tail(40)
        );
        Ok(())
    }

    /// The text of `/metrics`.
    pub async fn metrics(&self) -> Result<String> {
        let (status, text) = get(self.0.metrics_port.as_ref().unwrap_or(&self.0.port), "/metrics").await?;
        ensure!(status == 200, "/metrics answered {status}");
        Ok(text)
    }

    /// The sum of a metric's series that bear these labels; `None` if there is none, or no answer.
    pub async fn metric(&self, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
        sum_of_series(&self.metrics().await.ok()?, name, labels)
    }

    /// What the current process has consumed, from Linux's `/proc`.
    pub fn usage(&self) -> Result<Usage> {
        Usage::of(self.id())
    }
}

impl Drop for Inner {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let tail = lock(&self.process).log().tail(60);
            eprintln!("--- end of the controller's log ---\n{tail}");
        }
    }
}

async fn get(port: &Port, path: &str) -> Result<(u16, String)> {
    let client = http_client().timeout(Duration::from_secs(30)).build()?;
    let reply = client.get(port.url() + path).send().await?;
    Ok((reply.status().as_u16(), reply.text().await?))
}

fn spawn(config: &ControllerConfig, scratch: &Scratch) -> Result<Process> {
    let arguments = config.leading.iter().chain(&config.flags);
    let environment: Vec<_> = config.environment.clone().into_iter().collect();
    Process::spawn(scratch, "controller", &config.program, arguments, &environment)
}

fn sum_of_series(metrics: &str, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
    let value = |line: &str| {
        let (series, value) = line.strip_prefix(name)?.rsplit_once(' ')?;
        let bears = |(key, value): &(&str, &str)| {
            let after = |start| series.contains(&format!("{start}{key}={value:?}"));
            after('{') || after(',')
        };
        let is_named = series.is_empty() || series.starts_with('{');
        (is_named && labels.iter().all(bears)).then(|| value.parse::<f64>().ok())?
    };
    metrics.lines().filter_map(value).reduce(|a, b| a + b)
}

#[cfg(test)]
mod tests {
    use super::sum_of_series;

    #[test]
    fn series_are_matched_by_whole_name_and_whole_label() {
        let text = "# HELP up x\nup{zone=\"a\",pool=\"b c\"} 2\nup{subzone=\"a\"} 3\nup_total 7\n";
        assert_eq!(sum_of_series(text, "up", &[]), Some(5.0));
        assert_eq!(sum_of_series(text, "up", &[("zone", "a")]), Some(2.0));
        assert_eq!(sum_of_series(text, "up", &[("pool", "b c")]), Some(2.0));
        assert_eq!(sum_of_series(text, "up", &[("zone", "b")]), None);
        assert_eq!(sum_of_series(text, "up_total", &[]), Some(7.0));
    }
}
