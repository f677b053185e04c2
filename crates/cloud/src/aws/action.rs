//! The calls that Herdsman makes, and their published limits.

use crate::budget::Limit;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::IntoStaticStr, strum::VariantArray)]
pub(super) enum Action {
    RunInstances,
    TerminateInstances,
    DescribeInstances,
    DescribeInstanceStatus,
    DescribeImages,
    CreateTags,
    ModifyNetworkInterfaceAttribute,
    AssignIpv6Addresses,
    GetConsoleOutput,
    AssumeRoleWithWebIdentity,
}

/// The IAM actions that the client's calls need. The exchange of a web identity token is unsigned, and needs none.
pub fn iam_actions() -> impl Iterator<Item = String> {
    <Action as strum::VariantArray>::VARIANTS.iter().filter(|action| !action.is_sts()).map(|action| action.in_iam())
}

impl Action {
    pub fn in_iam(self) -> String {
        format!("ec2:{self}")
    }

    pub fn limit(self) -> Limit {
        let (burst, per_second, concurrency) = match self {
            Self::RunInstances => (5.0, 2.0, 64),
            Self::TerminateInstances => (100.0, 5.0, 8),
            Self::DescribeInstances | Self::DescribeImages | Self::GetConsoleOutput => (100.0, 20.0, 8),
            // Whether a list of IDs counts as a filter is not published, so this is the lower of the two limits.
            Self::DescribeInstanceStatus => (50.0, 10.0, 8),
            Self::CreateTags => (100.0, 10.0, 16),
            Self::ModifyNetworkInterfaceAttribute | Self::AssignIpv6Addresses => (100.0, 5.0, 32),
            // Our own choice: one exchange lasts an hour.
            Self::AssumeRoleWithWebIdentity => (5.0, 2.0, 1),
        };
        Limit { burst, per_second, concurrency }
    }

    pub fn is_sts(self) -> bool {
        self == Self::AssumeRoleWithWebIdentity
    }

    pub fn api_version(self) -> &'static str {
        if self.is_sts() { "2011-06-15" } else { "2016-11-15" }
    }

    /// Whether an unanswered call can be sent again without a fresh look at what it did.
    pub fn is_repeatable(self) -> bool {
        self != Self::AssignIpv6Addresses
    }
}
