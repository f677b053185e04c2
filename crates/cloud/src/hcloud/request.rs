//! One request, as data.

use std::fmt;

use herdsman_plan::hcloud::Resource;
use http::Method;
use serde_json::Value;

/// It has no `Debug` form, because the body can hold user data.
#[derive(Clone, PartialEq)]
pub(super) struct Request {
    /// Its name in metrics and errors.
    pub name: &'static str,
    pub method: Method,
    pub path: String,
    pub query: Vec<(&'static str, String)>,
    pub body: Option<Value>,
    /// The error codes which say that things already are as wanted.
    pub harmless: &'static [&'static str],
    /// Whether it can be sent again, unanswered, without a fresh look at what it did.
    pub is_repeatable: bool,
    /// Whether throttling is waited out, and not returned.
    pub waits: bool,
}

impl Request {
    fn new(name: &'static str, method: Method, path: String, body: Option<Value>) -> Self {
        let is_repeatable = method != Method::POST;
        Self { name, method, path, query: Vec::new(), body, harmless: &[], is_repeatable, waits: true }
    }

    pub fn get(name: &'static str, path: impl Into<String>) -> Self {
        Self::new(name, Method::GET, path.into(), None)
    }

    pub fn post(name: &'static str, path: impl Into<String>, body: impl Into<Option<Value>>) -> Self {
        Self::new(name, Method::POST, path.into(), body.into())
    }

    pub fn update(resource: Resource, id: u64, body: Value) -> Self {
        let Names { collection, update, .. } = names(resource);
        Self::new(update, Method::PUT, format!("{collection}/{id}"), Some(body))
    }

    pub fn delete(resource: Resource, id: u64) -> Self {
        let Names { collection, delete, .. } = names(resource);
        Self::new(delete, Method::DELETE, format!("{collection}/{id}"), None)
    }

    /// Newest first, which is the order that paging relies on.
    pub fn list(resource: Resource) -> Self {
        let Names { collection, list, .. } = names(resource);
        Self::get(list, collection).with("sort", "id:desc")
    }

    pub fn action(name: &'static str, resource: Resource, id: u64, command: &str, body: Option<Value>) -> Self {
        Self::post(name, format!("{}/{id}/actions/{command}", names(resource).collection), body)
    }

    pub fn with(mut self, key: &'static str, value: impl fmt::Display) -> Self {
        self.query.push((key, value.to_string()));
        self
    }

    /// Marks it as harmless to repeat, with the codes by which a repeat may be refused.
    pub fn idempotent(self, harmless: &'static [&'static str]) -> Self {
        Self { harmless, is_repeatable: true, ..self }
    }

    /// What the body holds that no error may repeat.
    pub fn user_data(&self) -> &str {
        self.body.as_ref().and_then(|body| body["user_data"].as_str()).unwrap_or_default()
    }
}

struct Names {
    collection: &'static str,
    list: &'static str,
    update: &'static str,
    delete: &'static str,
}

fn names(resource: Resource) -> Names {
    let (collection, list, update, delete) = match resource {
        Resource::Server => ("servers", "ListServers", "UpdateServer", "DeleteServer"),
        Resource::Balancer => ("load_balancers", "ListLoadBalancers", "UpdateLoadBalancer", "DeleteLoadBalancer"),
        Resource::Network => ("networks", "ListNetworks", "UpdateNetwork", "DeleteNetwork"),
        Resource::Group => ("placement_groups", "ListPlacementGroups", "UpdatePlacementGroup", "DeletePlacementGroup"),
    };
    Names { collection, list, update, delete }
}
