//! Injected faults.

use super::{Call, Params};

/// A choice of EC2 calls to inject a fault into.
pub type Calls = crate::faults::Calls<Call>;

/// A fault injected into EC2 calls.
pub type Fault = crate::faults::Fault<Call>;

impl Calls {
    /// Only calls whose parameters satisfy a condition.
    pub fn when(self, condition: impl Fn(&Params) -> bool + Send + 'static) -> Self {
        self.matching(move |call| condition(&call.params))
    }

    /// Only calls with this parameter value.
    pub fn with_param(self, name: &str, value: &str) -> Self {
        let (name, value) = (name.to_owned(), value.to_owned());
        self.when(move |params| params.get(&name) == Some(&value))
    }

    /// Refuses as an IAM policy does.
    pub fn deny(self) -> Fault {
        self.fail("UnauthorizedOperation")
    }
}
