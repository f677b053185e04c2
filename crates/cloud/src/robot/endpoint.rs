//! Robot's calls and their limits.

use reqwest::Method;

use crate::budget::Limit;

const HOUR: f64 = 3600.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::IntoStaticStr, strum::VariantArray)]
pub(super) enum Endpoint {
    ListServers,
    GetServer,
    RenameServer,
    GetResetTypes,
    Reset,
    GetRescue,
    ActivateRescue,
    DeactivateRescue,
    ListKeys,
    CreateKey,
}

impl Endpoint {
    pub fn method(self) -> Method {
        match self {
            Self::RenameServer | Self::Reset | Self::ActivateRescue | Self::CreateKey => Method::POST,
            Self::DeactivateRescue => Method::DELETE,
            _ => Method::GET,
        }
    }

    pub fn path(self, server: u64) -> String {
        match self {
            Self::ListServers => "server".into(),
            Self::GetServer | Self::RenameServer => format!("server/{server}"),
            Self::GetResetTypes | Self::Reset => format!("reset/{server}"),
            Self::GetRescue | Self::ActivateRescue | Self::DeactivateRescue => format!("boot/{server}/rescue"),
            Self::ListKeys | Self::CreateKey => "key".into(),
        }
    }

    /// What Robot publishes.
    pub fn limit(self) -> Limit {
        let hourly = match self {
            Self::Reset => 50.0,
            Self::ListServers | Self::GetServer | Self::RenameServer | Self::CreateKey => 200.0,
            _ => 500.0,
        };
        limit(hourly, HOUR)
    }
}

pub(super) fn limit(calls: f64, seconds: f64) -> Limit {
    Limit { burst: calls, per_second: calls / seconds, concurrency: 64 }
}
