//! What is learnt over SSH.

use std::net::SocketAddr;

/// Where a server's SSH daemon listens. The user is always root.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SshTarget {
    /// The server's ID at Robot or the cloud. A clearance must name it.
    pub server_id: String,
    /// The address and port.
    pub address: SocketAddr,
}

/// A failed step on a server. It holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[error("{message}")]
pub struct SshError {
    /// What kind of failure it is.
    pub failure: SshFailure,
    /// The step, the address and the cause, in one line.
    pub message: String,
}

/// The kinds of failure, by the reaction that each asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr)]
pub enum SshFailure {
    /// No route, or no answer in time. A command may have had its effect.
    Timeout,
    /// The port is closed.
    Refused,
    /// The server does not accept the key.
    KeyRejected,
    /// The server shows another host key than the pinned one, as it does after a boot into another system.
    HostKeyChanged,
    /// The connection broke, or the answer made no sense. A command may have had its effect.
    Other,
    /// Nothing was done: it is not the expected boot, or not the rescue system.
    WrongBoot,
    /// Nothing was done: the clearance or the leadership ran out first.
    Lapsed,
    /// Nothing was done: the job's own values cannot be used.
    BadSpec,
    /// The command ran and reported failure.
    CommandFailed,
}

/// What a server says of itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Probe {
    /// Its hostname. installimage gives the rescue system the final one.
    pub hostname: String,
    /// The kernel's ID for this boot.
    pub boot_id: String,
    /// Whether it is the rescue system, whatever it is called by now.
    pub is_rescue: bool,
    /// The fingerprint of its host key, as `SHA256:...`.
    pub host_key: String,
    /// The long jobs of this boot. Outside the rescue system none has started.
    pub jobs: Jobs,
}

/// The jobs that run detached in the rescue system, each at most once per boot.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Jobs {
    /// The operator's command.
    pub pre_provision: Progress,
    /// The image's download. It stays unstarted for an image with a path, and for an install that CAPH began.
    pub download: Progress,
    /// installimage, whether Herdsman or CAPH started it.
    pub install: Progress,
    /// The image command, whether Herdsman or CAPH started it.
    pub image_command: Progress,
    /// What the image command says in its `output.json`, as one short line; may be empty.
    pub image_message: String,
}

/// How far a job is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Progress {
    /// It has not been started in this boot.
    #[default]
    NotStarted,
    /// It is under way.
    Running,
    /// It has ended well.
    Succeeded,
    /// It has ended badly, and only a new boot lets it run again. The cause is one line without secrets.
    Failed(String),
}

/// How cloud-init stands on the installed system.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum CloudInit {
    /// It is at work, or has yet to begin.
    Running,
    /// It was switched off for this boot.
    Disabled,
    /// It has finished, perhaps with warnings.
    Done,
    /// It claims to have finished, but its log shows that it was terminated.
    Interrupted,
    /// It has failed, whatever its exit code.
    Failed,
    /// It is not installed.
    Missing,
    /// It reports a status that this version does not know.
    Unknown(String),
}
