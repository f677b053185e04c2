//! Runs one script and reads what it reports.

use std::collections::BTreeMap;
use std::fmt;

use herdsman_plan::fence::Clearance;
use herdsman_plan::remote::{SshError, SshFailure};
use jiff::Timestamp;
use russh::client::Msg;
use russh::{Channel, ChannelMsg};
use tokio::time::timeout;

use super::Shell;
use super::connection::error;
use crate::Authority;

const PRELUDE: &str = include_str!("scripts/prelude.sh");
pub(super) const DISKS: &str = include_str!("scripts/disks.sh");
pub(super) const JOBS: &str = include_str!("scripts/jobs.sh");

/// The exit code with which the scripts refuse another boot or system.
const WRONG_BOOT: u32 = 90;
const MAX_OUTPUT_BYTES: usize = 4 << 20;
const MAX_LINE_CHARS: usize = 300;

/// A script with its values.
pub(super) struct Step<'a> {
    name: &'static str,
    script: String,
    arguments: Vec<&'a str>,
    input: Vec<u8>,
    is_long: bool,
    may_hang_up: bool,
    authority: Option<&'a Authority>,
    /// The server that the clearance names, and when it lapses.
    clearance: Option<(&'a str, Timestamp)>,
}

impl<'a> Step<'a> {
    /// `name` is for errors.
    pub fn new(name: &'static str, parts: &[&'static str]) -> Self {
        Self {
            name,
            script: [PRELUDE, &parts.concat()].concat(),
            arguments: Vec::new(),
            input: Vec::new(),
            is_long: false,
            may_hang_up: false,
            authority: None,
            clearance: None,
        }
    }

    /// Values that anyone on the server may see.
    pub fn arguments(mut self, arguments: impl IntoIterator<Item = &'a str>) -> Self {
        self.arguments.extend(arguments);
        self
    }

    /// For the script's `receive_value`. A shell cannot hold NULs, so they are left out.
    pub fn value(mut self, value: &[u8]) -> Self {
        self.input.extend(value.iter().filter(|&&byte| byte != 0).chain(&[0]));
        self
    }

    /// For the script's `receive_file`.
    pub fn file(mut self, contents: &[u8]) -> Self {
        self = self.value(contents.len().to_string().as_bytes());
        self.input.extend_from_slice(contents);
        self
    }

    pub fn long(self) -> Self {
        Self { is_long: true, ..self }
    }

    /// A connection that ends once the script has been sent is a success.
    pub fn may_hang_up(self) -> Self {
        Self { may_hang_up: true, ..self }
    }

    pub fn under(self, authority: &'a Authority) -> Self {
        Self { authority: Some(authority), ..self }
    }

    pub fn cleared<A>(self, clearance: &'a Clearance<A>, authority: &'a Authority) -> Self {
        Self { clearance: Some((clearance.vm_id(), clearance.valid_until())), ..self.under(authority) }
    }

    fn objection(&self, server_id: &str) -> Option<&'static str> {
        match self.clearance {
            Some((cleared, _)) if cleared != server_id => Some("the clearance is for another server"),
            Some((_, until)) if Timestamp::now() >= until => Some("the clearance is too old"),
            _ => self.authority.filter(|authority| !authority()).map(|_| "the controller may no longer act"),
        }
    }
}

/// The named values that a script has emitted.
pub(super) struct Report(BTreeMap<String, String>);

impl Report {
    fn read(output: &[u8]) -> Self {
        let text = String::from_utf8_lossy(output);
        let mut fields = text.split('\0').skip(1).map(String::from);
        Self(std::iter::from_fn(|| fields.next().zip(fields.next())).collect())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim())
    }

    /// Empty if it is absent.
    pub fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default()
    }
}

/// What a command left behind. Its standard error is dropped: it may quote secrets.
#[derive(Default)]
struct Ending {
    output: Vec<u8>,
    exit_code: Option<u32>,
}

impl Shell {
    pub(super) async fn run(&self, step: Step<'_>) -> Result<Report, SshError> {
        let (name, may_hang_up) = (step.name, step.may_hang_up);
        let limit = if step.is_long { self.timeouts.long_command } else { self.timeouts.command };
        let Ok(ending) = timeout(limit, Box::pin(self.execute(step))).await else {
            self.line.hang_up();
            return Err(self.error(SshFailure::Timeout, name, format_args!("no answer within {limit:?}")));
        };
        let Ending { output, exit_code } = ending?;
        let report = Report::read(&output);
        match (exit_code, report.get("cause")) {
            (Some(WRONG_BOOT), Some(cause)) => Err(self.error(SshFailure::WrongBoot, name, cause)),
            (_, Some(cause)) => Err(self.error(SshFailure::CommandFailed, name, cause)),
            (Some(0), None) => Ok(report),
            (Some(code), None) => Err(self.error(SshFailure::CommandFailed, name, format_args!("exit code {code}"))),
            (None, None) if may_hang_up => Ok(report),
            (None, None) => Err(self.error(SshFailure::Other, name, "the connection ended")),
        }
    }

    async fn execute(&self, step: Step<'_>) -> Result<Ending, SshError> {
        let name = step.name;
        let broken = |cause: russh::Error| self.error(SshFailure::Other, name, cause);
        let words = ["exec", "bash", "-c", &step.script, "herdsman"].into_iter().chain(step.arguments.iter().copied());
        let command = shlex::try_join(words).map_err(|cause| self.error(SshFailure::BadSpec, name, cause))?;
        let channel = self.session.channel_open_session().await.map_err(broken)?;
        if let Some(objection) = step.objection(&self.target.server_id) {
            let _ = channel.close().await;
            return Err(self.error(SshFailure::Lapsed, name, format_args!("not sent, because {objection}")));
        }
        channel.exec(true, command).await.map_err(broken)?;
        converse(channel, step.input).await.map_err(|cause| {
            self.line.hang_up();
            self.error(SshFailure::Other, name, cause)
        })
    }

    pub(super) fn error(&self, failure: SshFailure, step: &str, cause: impl fmt::Display) -> SshError {
        error(failure, step, &self.target, cause)
    }
}

/// Sends and reads side by side, because a script may end without reading its input.
async fn converse(channel: Channel<Msg>, input: Vec<u8>) -> Result<Ending, &'static str> {
    let (mut reader, writer) = channel.split();
    let send = async {
        if input.is_empty() || writer.data_bytes(input).await.is_ok() {
            let _ = writer.eof().await;
        }
        std::future::pending().await
    };
    let read = async {
        let mut ending = Ending::default();
        loop {
            match reader.wait().await {
                Some(ChannelMsg::Data { data }) if ending.output.len() + data.len() > MAX_OUTPUT_BYTES => {
                    return Err("the output is too long");
                }
                Some(ChannelMsg::Data { data }) => ending.output.extend_from_slice(&data),
                Some(ChannelMsg::ExitStatus { exit_status }) => ending.exit_code = Some(exit_status),
                Some(ChannelMsg::Failure) => return Err("the server refuses to run commands"),
                Some(ChannelMsg::Close) | None => return Ok(ending),
                Some(_) => {}
            }
        }
    };
    tokio::select! { ending = read => ending, never = send => never }
}

/// A server's words, fit for a status or a terminal.
pub(super) fn one_line(text: &str) -> String {
    text.trim().chars().take(MAX_LINE_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect()
}
