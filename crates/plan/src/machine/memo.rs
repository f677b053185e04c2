//! What a process remembers of a Machine. Losing it in a restart costs time, never safety.

use herdsman_api::mcm::ErrorCode;
use jiff::{SignedDuration, Timestamp};

use super::DrainMemo;
use crate::fault::{CloudError, Fault};
use crate::fence::ActKind;
use crate::reason::Reason;
use crate::standing::after;

/// The kinds of background call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr)]
#[allow(missing_docs, reason = "each is documented on `Call`")]
pub enum CallKind {
    List,
    ReadVm,
    Recheck(ActKind),
    FindClaimed,
    ReadHealth,
    ReadNode,
    Launch,
    SetUp,
    Claim,
    Terminate,
    ReleaseVolumes,
    RevokeToken,
}

impl CallKind {
    /// Whether both are one request to the cloud, and so run one at a time and share their failures.
    pub fn is_like(self, other: Self) -> bool {
        let is_read = |kind| matches!(kind, Self::ReadVm | Self::Recheck(_));
        self == other || (is_read(self) && is_read(other))
    }
}

/// Why a call failed.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Failure {
    /// What to tell the operator.
    pub reason: Reason,
    /// Its kind, if the cloud failed and not Kubernetes.
    pub fault: Option<Fault>,
}

impl From<CloudError> for Failure {
    fn from(error: CloudError) -> Self {
        Self { reason: Reason::from(&error), fault: Some(error.fault) }
    }
}

impl From<Reason> for Failure {
    fn from(reason: Reason) -> Self {
        Self { reason, fault: None }
    }
}

impl Failure {
    /// Whether the call merely has to be asked for again.
    pub fn is_wait(&self) -> bool {
        matches!(self.fault, Some(Fault::Throttled | Fault::Lapsed))
    }

    /// The code that a creation which fails this way reports.
    pub fn code(&self) -> ErrorCode {
        match self.fault {
            Some(Fault::Capacity | Fault::Quota) => ErrorCode::ResourceExhausted,
            Some(Fault::Credentials) => ErrorCode::Unauthenticated,
            Some(Fault::Permission) => ErrorCode::PermissionDenied,
            Some(Fault::ImageMissing) => ErrorCode::NotFound,
            Some(Fault::Unavailable) => ErrorCode::Unavailable,
            _ => ErrorCode::Internal,
        }
    }
}

/// A run of failures, and when to try again.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Backoff {
    /// The latest.
    pub failure: Failure,
    /// How many came in a row.
    pub count: u32,
    /// When the latest came.
    pub at: Timestamp,
    /// When to try again.
    pub retry_at: Timestamp,
}

impl Backoff {
    /// The longest wait after a failure that may pass by itself.
    pub const SHORT_CAP: SignedDuration = SignedDuration::from_secs(30);
    /// The longest wait after one that takes a person to mend.
    pub const LONG_CAP: SignedDuration = SignedDuration::from_mins(3);

    /// The run after one more failure. The wait doubles each time, up to `cap`.
    pub fn after(earlier: Option<&Self>, failure: Failure, cap: SignedDuration, now: Timestamp) -> Self {
        let count = earlier.map_or(1, |earlier| earlier.count.saturating_add(1));
        let (first, cap) = match failure.fault {
            Some(Fault::Capacity | Fault::Quota | Fault::Credentials | Fault::Permission | Fault::NameTaken) => {
                (2000, cap)
            }
            Some(
                Fault::Refused
                | Fault::Invalid
                | Fault::ImageMissing
                | Fault::ImageAmbiguous
                | Fault::TypeMissing
                | Fault::KeyMissing,
            ) => (1000, cap),
            _ => (250, cap.min(Self::SHORT_CAP)),
        };
        let wait = SignedDuration::from_millis(first << (count - 1).min(20)).min(cap);
        Self { failure, count, at: now, retry_at: after(now, wait) }
    }

    /// Whether the failure is real trouble. A hiccup must not abort Gardener's reconciliation.
    pub fn is_loud(&self) -> bool {
        match self.failure.fault {
            Some(Fault::Throttled | Fault::Lapsed | Fault::VmUnknown | Fault::AlreadyLaunched) => false,
            Some(Fault::Unavailable) | None => self.count > 6,
            Some(_) => true,
        }
    }
}

/// A machine's place in the queue for the cloud's launch budget.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Turn {
    /// It is not in the queue.
    #[default]
    None,
    /// It waits.
    Queued,
    /// It may launch now.
    Granted,
}

/// What a process remembers of a Machine.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Memo {
    /// Its place in the launch queue.
    pub turn: Turn,
    /// When it first joined that queue.
    pub queued_at: Option<Timestamp>,
    /// When a launch first got past the rate limit.
    pub tried_at: Option<Timestamp>,
    /// The latest time at which a launch of unknown outcome can have happened. For a Machine from
    /// before this leadership, that is when the leadership began.
    pub doubt: Option<Timestamp>,
    /// Whether this process itself sent such a launch.
    pub own_doubt: bool,
    /// When the last successful search for its claim was sent.
    pub searched_at: Option<Timestamp>,
    /// When the last successful live read of its Node was sent.
    pub node_read_at: Option<Timestamp>,
    /// Whether this process has set the VM up.
    pub set_up: bool,
    /// Whether this process has terminated the VM.
    pub terminated: bool,
    /// Whether this process has deleted the Node's VolumeAttachments, or tried to.
    pub volumes_released: bool,
    /// Kubernetes' refusal of the latest write other than a status.
    pub write_refusal: Option<Reason>,
    /// The drain in progress.
    pub drain: Option<Box<DrainMemo>>,
    rechecked_at: [Option<Timestamp>; 3],
    in_flight: Vec<(CallKind, Timestamp)>,
    failures: Vec<(CallKind, Backoff)>,
}

impl Memo {
    /// The memo for a Machine that an earlier leader may have worked on.
    pub fn inherited(leading_since: Timestamp) -> Self {
        Self { doubt: Some(leading_since), ..Self::default() }
    }

    /// Since when a call of this kind has been running.
    pub fn in_flight(&self, kind: CallKind) -> Option<Timestamp> {
        self.in_flight.iter().find(|(running, _)| running.is_like(kind)).map(|&(_, since)| since)
    }

    /// How calls of this kind have been failing.
    pub fn failure(&self, kind: CallKind) -> Option<&Backoff> {
        self.failures.iter().find(|(failed, _)| failed.is_like(kind)).map(|(_, backoff)| backoff)
    }

    /// When the last successful read for the sake of an act was asked for.
    pub fn rechecked_at(&self, act: ActKind) -> Option<Timestamp> {
        self.rechecked_at[act as usize]
    }

    /// Notes that a call has begun.
    pub fn begin(&mut self, kind: CallKind, now: Timestamp) {
        self.in_flight.push((kind, now));
        if kind == CallKind::Launch {
            self.turn = Turn::None;
        }
    }

    /// Notes how a call has ended.
    pub fn end(&mut self, kind: CallKind, outcome: Result<(), Failure>, now: Timestamp) {
        let began = self.in_flight(kind).unwrap_or(now);
        self.in_flight.retain(|(running, _)| !running.is_like(kind));
        let earlier =
            self.failures.iter().position(|(failed, _)| failed.is_like(kind)).map(|at| self.failures.remove(at).1);
        let fault = outcome.as_ref().err().and_then(|failure| failure.fault);
        match (kind, &outcome) {
            (_, Err(failure)) if failure.is_wait() => {}
            (CallKind::Launch, _) => {
                self.tried_at.get_or_insert(began);
                if outcome.is_ok() || matches!(fault, Some(Fault::Unavailable | Fault::AlreadyLaunched)) {
                    (self.doubt, self.own_doubt) = (Some(now), true);
                }
            }
            (CallKind::FindClaimed, Ok(())) => self.searched_at = Some(began),
            (CallKind::Recheck(act), Ok(())) => self.rechecked_at[act as usize] = Some(began),
            (CallKind::ReadNode, Ok(())) => self.node_read_at = Some(began),
            (CallKind::SetUp, Ok(())) => self.set_up = true,
            (CallKind::Terminate, Ok(())) => self.terminated = true,
            (CallKind::ReleaseVolumes, _) => self.volumes_released = true,
            _ => {}
        }
        if let Err(failure) = outcome {
            let earlier = earlier.filter(|_| !failure.is_wait());
            self.failures.push((kind, Backoff::after(earlier.as_ref(), failure, Backoff::LONG_CAP, now)));
        }
    }

    /// Forgets all failures, because the class or its Secrets have changed.
    pub fn retry_now(&mut self) {
        self.failures.clear();
    }
}
