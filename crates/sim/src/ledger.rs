//! A record of requests to an API server.

use std::collections::BTreeMap;
use std::ops::Deref;

use http::{Method, Uri};
use serde::Deserialize;

/// What a request does, in the terms of RBAC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "these are Kubernetes' own verbs")]
pub enum Verb {
    Get,
    List,
    Watch,
    Create,
    Update,
    Patch,
    Delete,
    DeleteCollection,
}

/// One request. Parts that it lacks are empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// What it does.
    pub verb: Verb,
    /// The plural, such as `machines`, or the whole path if it is no resource, such as `/readyz`.
    pub resource: String,
    /// Such as `status` or `eviction`.
    pub subresource: String,
    /// The namespace in the path.
    pub namespace: String,
    /// The name in the path; a creation has none.
    pub name: String,
    /// The answer's HTTP status, once there is one.
    pub status: Option<u16>,
}

impl Request {
    pub(crate) fn parse(method: &Method, uri: &Uri) -> Self {
        let segments: Vec<_> = uri.path().split('/').filter(|s| !s.is_empty()).collect();
        let (namespace, rest) = match segments.as_slice() {
            ["api", _, rest @ ..] | ["apis", _, _, rest @ ..] => match rest {
                ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (*namespace, rest),
                _ => ("", rest),
            },
            _ => ("", &[][..]),
        };
        let part = |index: usize| rest.get(index).copied().unwrap_or_default().to_owned();
        let watches = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes())
            .any(|(key, value)| key == "watch" && (value == "true" || value == "1"));
        let verb = match (method, rest.len() == 1) {
            (&Method::POST, _) => Verb::Create,
            (&Method::PUT, _) => Verb::Update,
            (&Method::PATCH, _) => Verb::Patch,
            (&Method::DELETE, true) => Verb::DeleteCollection,
            (&Method::DELETE, false) => Verb::Delete,
            _ if watches => Verb::Watch,
            (_, true) => Verb::List,
            (_, false) => Verb::Get,
        };
        Self {
            verb,
            resource: rest.first().copied().unwrap_or(uri.path()).to_owned(),
            subresource: part(2),
            namespace: namespace.to_owned(),
            name: part(1),
            status: None,
        }
    }

    /// Whether it has this verb and resource.
    pub fn is(&self, verb: Verb, resource: &str) -> bool {
        self.verb == verb && self.resource == resource
    }

    /// Whether it asks for a change.
    pub fn is_write(&self) -> bool {
        !matches!(self.verb, Verb::Get | Verb::List | Verb::Watch)
    }

    /// Whether it is a write to anything but a Lease or an Event, which come at their own pace.
    pub fn is_work(&self) -> bool {
        self.is_write() && self.resource != "leases" && self.resource != "events"
    }
}

/// Requests in the order of their arrival.
#[derive(Clone, Debug, Default)]
pub struct Ledger(pub Vec<Request>);

impl Deref for Ledger {
    type Target = [Request];

    fn deref(&self) -> &[Request] {
        &self.0
    }
}

impl Ledger {
    /// What came after an earlier copy of this ledger was taken.
    pub fn since(&self, earlier: &Ledger) -> Ledger {
        Ledger(self.iter().skip(earlier.len()).cloned().collect())
    }

    /// How many requests match.
    pub fn count(&self, matches: impl Fn(&Request) -> bool) -> usize {
        self.iter().filter(|request| matches(request)).count()
    }

    /// The number of writes to each resource, subresources included.
    pub fn writes(&self) -> BTreeMap<String, usize> {
        self.by_resource(Request::is_write)
    }

    /// The number of gets, lists and watches of each resource.
    pub fn reads(&self) -> BTreeMap<String, usize> {
        self.by_resource(|request| !request.is_write())
    }

    fn by_resource(&self, matches: impl Fn(&Request) -> bool) -> BTreeMap<String, usize> {
        let mut counts = BTreeMap::new();
        for request in self.iter().filter(|request| matches(request)) {
            *counts.entry(request.resource.clone()).or_default() += 1;
        }
        counts
    }
}
