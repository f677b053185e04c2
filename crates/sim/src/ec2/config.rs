//! How the simulator behaves.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{ApiError, IMAGE_ID, Limits, MISSING_IMAGE_ID, StatusChecks, WEB_IDENTITY_TOKEN};

const ROOT_DEVICE: &str = "/dev/xvda";

/// The simulator's settings. By default it is instant, consistent and unlimited.
#[derive(Clone)]
pub struct Ec2Config {
    /// The request and resource buckets.
    pub limits: Limits,
    /// Added to every call, half before its effect and half after.
    pub latency: Duration,
    /// How long an instance is pending.
    pub boot_time: Duration,
    /// How long an instance is stopping or shutting down.
    pub shutdown_time: Duration,
    /// How long a new instance is left out of describes and not found by calls that name it.
    pub read_lag: Duration,
    /// Whether `PrivateDnsName` is empty while an instance is pending.
    pub dns_name_empty_while_pending: bool,
    /// Whether every third page, starting with the first, is cut to half its size.
    pub short_pages: bool,
    /// Whether a terminated instance's client token returns it, instead of `IdempotentInstanceTerminated`.
    pub replay_terminated: bool,
    /// The status checks that a launched instance starts with.
    pub initial_checks: StatusChecks,
    /// Images with their root device names. Every other ID exists too, except [`MISSING_IMAGE_ID`].
    pub images: BTreeMap<String, String>,
    /// The tokens that STS accepts.
    pub web_identity_tokens: BTreeSet<String>,
}

impl Default for Ec2Config {
    fn default() -> Self {
        Self {
            limits: Limits::none(),
            latency: Duration::ZERO,
            boot_time: Duration::ZERO,
            shutdown_time: Duration::ZERO,
            read_lag: Duration::ZERO,
            dns_name_empty_while_pending: false,
            short_pages: false,
            replay_terminated: false,
            initial_checks: StatusChecks::default(),
            images: [(IMAGE_ID.into(), ROOT_DEVICE.into())].into(),
            web_identity_tokens: [WEB_IDENTITY_TOKEN.into()].into(),
        }
    }
}

impl Ec2Config {
    /// The root device of an image, or EC2's refusal of its ID.
    pub(super) fn root_device(&self, image: &str) -> Result<&str, ApiError> {
        if !image.starts_with("ami-") {
            let message = format!("Invalid id: \"{image}\" (expecting \"ami-...\")");
            return Err(ApiError::new("InvalidAMIID.Malformed", message));
        }
        match self.images.get(image) {
            Some(device) => Ok(device),
            None if image != MISSING_IMAGE_ID => Ok(ROOT_DEVICE),
            None => {
                let message = format!("The image id '[{image}]' does not exist");
                Err(ApiError::new("InvalidAMIID.NotFound", message))
            }
        }
    }
}
