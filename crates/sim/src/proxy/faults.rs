//! What a proxy has been told to get wrong.

use std::sync::Arc;
use std::time::Duration;

use crate::ledger::Request;

pub(super) type Matcher = Arc<dyn Fn(&Request) -> bool + Send + Sync>;

/// A way for an API server to be down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Connections are closed without an answer, and open watches are cut. If this applies to all
    /// requests, the port stops listening too.
    Refuse,
    /// Requests and open watches stall. Those whose client is still there go on after the fault.
    Hang,
    /// Requests get this HTTP status, and open watches are cut.
    Status(u16),
}

#[derive(Default)]
pub(super) struct Faults {
    pub everywhere: Option<Fault>,
    pub selective: Vec<(Matcher, Fault)>,
    /// `Duration::MAX` holds events until the rule is removed.
    pub lags: Vec<(Matcher, Duration)>,
}

impl Faults {
    pub fn fault(&self, request: &Request) -> Option<Fault> {
        self.everywhere.or_else(|| newest(&self.selective, request))
    }

    pub fn lag(&self, request: &Request) -> Duration {
        newest(&self.lags, request).unwrap_or_default()
    }

    pub fn refuses_connections(&self) -> bool {
        self.everywhere == Some(Fault::Refuse)
    }
}

fn newest<T: Copy>(rules: &[(Matcher, T)], request: &Request) -> Option<T> {
    let rule = rules.iter().rev().find(|(matches, _)| matches(request));
    rule.map(|(_, effect)| *effect)
}
