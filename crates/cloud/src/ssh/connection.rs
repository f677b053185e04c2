//! Connects, checks the host key, and logs in.

use std::io::ErrorKind;
use std::net::Shutdown;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{fmt, io};

use herdsman_plan::remote::{SshError, SshFailure, SshTarget};
use russh::client::{AuthResult, Config, Handle, Handler, connect_stream};
use russh::keys::{HashAlg, PrivateKeyWithHashAlg, PublicKeyOrCertificate};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::SshKey;

/// How long each kind of step may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SshTimeouts {
    /// Opening the TCP connection.
    pub connect: Duration,
    /// The handshake and the login.
    pub login: Duration,
    /// A command that should answer at once.
    pub command: Duration,
    /// An upload, the disk checks, a wipe or deprovisioning.
    pub long_command: Duration,
    /// How long the disk checks wait for a disk to appear.
    pub disks: Duration,
}

impl Default for SshTimeouts {
    fn default() -> Self {
        let [connect, login, command, long_command, disks] = [5, 20, 30, 600, 30].map(Duration::from_secs);
        Self { connect, login, command, long_command, disks }
    }
}

/// A connection to a server, logged in as root. Dropping it closes it.
pub struct Shell {
    pub(super) session: Handle<HostKeyCheck>,
    pub(super) target: SshTarget,
    pub(super) timeouts: SshTimeouts,
    pub(super) host_key: String,
    pub(super) line: Line,
}

/// Hangs up when dropped. The session runs as a task of its own, which a silent server would keep for ever.
pub(super) struct Line(std::net::TcpStream);

impl Line {
    fn of(stream: TcpStream) -> io::Result<(Self, TcpStream)> {
        stream.set_nodelay(true)?;
        let stream = stream.into_std()?;
        Ok((Self(stream.try_clone()?), TcpStream::from_std(stream)?))
    }

    pub fn hang_up(&self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        self.hang_up();
    }
}

pub(super) struct HostKeyCheck {
    pinned: Option<String>,
    seen: Arc<OnceLock<String>>,
}

impl Handler for HostKeyCheck {
    type Error = russh::Error;

    async fn check_server_key(&mut self, key: &PublicKeyOrCertificate) -> Result<bool, Self::Error> {
        let seen = self.seen.get_or_init(|| key.public_key().fingerprint(HashAlg::Sha256).to_string());
        Ok(self.pinned.as_ref().is_none_or(|pinned| pinned == seen))
    }
}

impl Shell {
    /// Connects and logs in. With a pinned fingerprint, from an earlier probe, no other host key is accepted.
    pub async fn connect(
        target: &SshTarget,
        key: &SshKey,
        pinned_host_key: Option<&str>,
        timeouts: SshTimeouts,
    ) -> Result<Self, SshError> {
        let failed = |failure, cause: &dyn fmt::Display| error(failure, "SSH login", target, cause);
        let stream = timeout(timeouts.connect, TcpStream::connect(target.address)).await;
        let (line, stream) = stream.unwrap_or(Err(ErrorKind::TimedOut.into())).and_then(Line::of).map_err(|cause| {
            let failure = match cause.kind() {
                ErrorKind::ConnectionRefused => SshFailure::Refused,
                ErrorKind::TimedOut | ErrorKind::HostUnreachable | ErrorKind::NetworkUnreachable => SshFailure::Timeout,
                _ => SshFailure::Other,
            };
            failed(failure, &cause.kind())
        })?;

        let seen = Arc::new(OnceLock::new());
        let check = HostKeyCheck { pinned: pinned_host_key.map(Into::into), seen: seen.clone() };
        let login = timeout(timeouts.login, Box::pin(log_in(stream, check, key))).await;
        let host_key = seen.get().cloned().unwrap_or_default();
        match login {
            Ok(Ok(Some(session))) => Ok(Self { session, target: target.clone(), timeouts, host_key, line }),
            Ok(Ok(None)) => Err(failed(SshFailure::KeyRejected, &format!("the key {} is rejected", key.fingerprint()))),
            _ if !host_key.is_empty() && pinned_host_key.is_some_and(|pinned| pinned != host_key) => {
                Err(failed(SshFailure::HostKeyChanged, &format!("the host key has changed to {host_key}")))
            }
            Ok(Err(cause)) => Err(failed(SshFailure::Other, &cause)),
            Err(_) => Err(failed(SshFailure::Timeout, &"the handshake timed out")),
        }
    }

    /// Whether the connection is still up, as far as this end knows.
    pub fn is_open(&self) -> bool {
        !self.session.is_closed()
    }

    /// Where it leads.
    pub fn target(&self) -> &SshTarget {
        &self.target
    }
}

/// `None` if the key is rejected.
async fn log_in(
    stream: TcpStream,
    check: HostKeyCheck,
    key: &SshKey,
) -> Result<Option<Handle<HostKeyCheck>>, russh::Error> {
    let mut session = connect_stream(Arc::new(Config::default()), stream, check).await?;
    let mut hash = None;
    if key.private.algorithm().is_rsa() {
        hash = session.best_supported_rsa_hash().await?.unwrap_or(Some(HashAlg::Sha256));
    }
    let answer = session.authenticate_publickey("root", PrivateKeyWithHashAlg::new(key.private.clone(), hash)).await?;
    match answer {
        AuthResult::Success => Ok(Some(session)),
        // This is how russh reports a connection that ends during the login.
        AuthResult::Failure { remaining_methods, .. } if remaining_methods.is_empty() => Err(russh::Error::Disconnect),
        AuthResult::Failure { .. } => Ok(None),
    }
}

pub(super) fn error(failure: SshFailure, step: &str, target: &SshTarget, cause: impl fmt::Display) -> SshError {
    SshError {
        failure,
        message: format!("{step} at {}: {}", target.address, super::step::one_line(&cause.to_string())),
    }
}

impl fmt::Debug for Shell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Shell").field(&self.target).finish()
    }
}
