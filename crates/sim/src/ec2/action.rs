//! The actions served, and the dispatch of a call to its handler.

use super::{ApiError, Call, State, describe, launch, modify, sts, xml::Xml};

/// An API action, named as on the wire.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display, strum::EnumString)]
pub enum Action {
    /// Launches instances.
    RunInstances,
    /// Lists instances.
    DescribeInstances,
    /// Lists status checks and scheduled events.
    DescribeInstanceStatus,
    /// Looks up images.
    DescribeImages,
    /// Terminates instances.
    TerminateInstances,
    /// Adds or overwrites tags.
    CreateTags,
    /// Sets an interface's source/destination check.
    ModifyNetworkInterfaceAttribute,
    /// Gives an interface IPv6 prefixes or addresses.
    AssignIpv6Addresses,
    /// Reads an instance's console.
    GetConsoleOutput,
    /// Exchanges a token for temporary credentials, at STS.
    AssumeRoleWithWebIdentity,
    /// Anything else, which is answered with `InvalidAction`.
    Unknown,
}

/// What a handler did.
#[derive(Default)]
pub(super) struct Effect {
    /// The members of the reply.
    pub xml: Xml,
    /// Instances acted on that the request did not name.
    pub touched: Vec<String>,
    /// Instances newly launched or newly shutting down.
    pub changed: Vec<String>,
}

impl Action {
    pub(super) fn is_sts(self) -> bool {
        self == Self::AssumeRoleWithWebIdentity
    }
}

pub(super) fn perform(state: &mut State, call: &Call, effect: &mut Effect) -> Result<(), ApiError> {
    if call.params.flag("DryRun")? == Some(true) {
        let message = "Request would have succeeded, but DryRun flag is set.";
        return Err(ApiError::new("DryRunOperation", message));
    }
    let handler = match call.action {
        Action::RunInstances => launch::run_instances,
        Action::DescribeInstances => describe::instances,
        Action::DescribeInstanceStatus => describe::statuses,
        Action::DescribeImages => describe::images,
        Action::GetConsoleOutput => describe::console_output,
        Action::TerminateInstances => modify::terminate,
        Action::CreateTags => modify::create_tags,
        Action::ModifyNetworkInterfaceAttribute => modify::interface_attribute,
        Action::AssignIpv6Addresses => modify::assign_ipv6,
        Action::AssumeRoleWithWebIdentity => sts::assume_role,
        Action::Unknown => {
            let name = call.params.get("Action").unwrap_or_default();
            let message = format!("The action {name} is not valid for this web service.");
            return Err(ApiError::new("InvalidAction", message));
        }
    };
    handler(state, call, effect)
}
