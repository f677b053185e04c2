//! How a call to a cloud can fail, in one vocabulary for all clouds.

use crate::reason::{Cause, Reason};

/// A failed cloud call, classified where the reply was parsed. It holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[error("{message}")]
pub struct CloudError {
    /// What kind of failure it is.
    pub fault: Fault,
    /// The call, with the cloud's own code and words, by which Gardener classifies failures.
    pub message: String,
}

/// The kinds of failure, by the reaction that each asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr)]
pub enum Fault {
    /// Too many calls. It had no effect; ask again.
    Throttled,
    /// The cloud has none to sell here and now.
    Capacity,
    /// The account may have no more.
    Quota,
    /// The credentials are not accepted.
    Credentials,
    /// The credentials do not allow this call.
    Permission,
    /// The image does not exist.
    ImageMissing,
    /// More than one image goes by the name.
    ImageAmbiguous,
    /// The cloud has no such size of VM.
    TypeMissing,
    /// An SSH key is not stored at the cloud.
    KeyMissing,
    /// The cloud allows the name only once, and something has it.
    NameTaken,
    /// The cloud does not know the VM, perhaps only not yet.
    VmUnknown,
    /// An earlier launch for this machine succeeded, with a request that differed.
    AlreadyLaunched,
    /// An earlier launch for this machine succeeded, and its VM has ended.
    LaunchEnded,
    /// The request can never succeed as it is.
    Invalid,
    /// Refused for another cause. It had no effect.
    Refused,
    /// No answer, or an error of the cloud's own. It may have had its effect.
    Unavailable,
    /// Never sent, because its clearance or the leadership ran out while it waited.
    Lapsed,
}

impl CloudError {
    /// An error of a kind.
    pub fn new(fault: Fault, message: impl Into<String>) -> Self {
        Self { fault, message: message.into() }
    }
}

impl From<&CloudError> for Reason {
    fn from(error: &CloudError) -> Self {
        let cause = match error.fault {
            Fault::Throttled | Fault::Lapsed => Cause::Throttled,
            Fault::Capacity => Cause::CapacityExhausted,
            Fault::Quota => Cause::QuotaExceeded,
            Fault::Credentials => Cause::CredentialsRefused,
            Fault::Permission => Cause::PermissionDenied,
            Fault::AlreadyLaunched => Cause::LaunchUnconfirmed,
            Fault::LaunchEnded => Cause::VmGone,
            Fault::NameTaken => Cause::NameClash,
            Fault::ImageMissing
            | Fault::ImageAmbiguous
            | Fault::TypeMissing
            | Fault::KeyMissing
            | Fault::VmUnknown
            | Fault::Invalid
            | Fault::Refused => Cause::CloudRefused,
            Fault::Unavailable => Cause::CloudUnavailable,
        };
        Reason::new(cause, &error.message)
    }
}
