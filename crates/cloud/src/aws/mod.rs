//! Amazon EC2, spoken in its query protocol.

mod action;
mod batches;
mod client;
mod ec2;
mod errors;
mod ids;
mod login;
mod params;
mod replies;
mod setup;
mod status;
mod sts;
mod template;
mod trial;

pub use action::iam_actions;
pub(crate) use ec2::Ec2;
pub(crate) use ids::{instance_id, volume_id};
pub(crate) use login::{Login, region, scope};
pub(crate) use template::Template;

/// The provider's name in metrics.
pub const PROVIDER: &str = "aws";
pub(crate) const MAX_USER_DATA_BYTES: usize = 16 * 1024;
/// The tag that holds the machine's name.
pub(crate) const NAME_TAG: &str = "Name";
