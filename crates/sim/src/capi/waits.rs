//! Conditions, and waiting for them.

use serde_json::Value;

use super::HetznerWorld;
use crate::cluster::Object;
use crate::hcloud::Hcloud;
use crate::kind::Kind;

/// The two lists of conditions that Hetzner's kinds keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// `status.conditions`, with severities.
    Old,
    /// `status.v1beta2.conditions`.
    New,
}

impl Style {
    /// An object's conditions in this style. A host keeps them under `spec.status`.
    pub fn all(self, object: &Value) -> &[Value] {
        let status = object["spec"].get("status").unwrap_or(&object["status"]);
        status.items(match self {
            Self::Old => "/conditions",
            Self::New => "/v1beta2/conditions",
        })
    }

    /// One of them.
    pub fn find<'a>(self, object: &'a Value, condition: &str) -> Option<&'a Value> {
        self.all(object).iter().find(|entry| entry["type"] == condition)
    }
}

impl HetznerWorld {
    /// Waits until a condition has this status (`True`, `False` or `Unknown`) or reason, and returns the condition.
    pub async fn until_condition(
        &self,
        kind: Kind<'_>,
        name: &str,
        style: Style,
        condition: &str,
        state: &str,
    ) -> Value {
        let is_in_state = |entry: &&Value| entry["status"] == state || entry["reason"] == state;
        let find = async || style.find(&self.find(kind, name).await?, condition).filter(is_in_state).cloned();
        self.eventually(&format!("{condition} of {}/{name} is {state}", kind.plural), find).await
    }

    /// Waits until `status.ready` is true, and returns the object.
    pub async fn until_ready(&self, kind: Kind<'_>, name: &str) -> Value {
        self.until(kind, name, "is ready", |object| object["status"]["ready"] == true).await
    }

    /// Waits until Cluster API has seen a Machine's infrastructure ready, and returns the Machine.
    pub async fn until_provisioned(&self, machine: &str) -> Value {
        let is_provisioned = |machine: &Value| {
            machine["status"]["initialization"]["infrastructureProvisioned"] == true
                && machine["spec"]["providerID"].is_string()
        };
        self.until(Kind::CAPI_MACHINE, machine, "is provisioned", is_provisioned).await
    }
}

/// An object's state in a line: what is True by name, and all else in full.
pub(super) fn state(_: Kind, object: &Value) -> String {
    let describe = |entry: &Value| match entry.text("/status") {
        "True" => entry.text("/type").to_owned(),
        status => format!("{}={status} {} {}", entry.text("/type"), entry.text("/reason"), entry["message"]),
    };
    let [old, new] = [Style::Old, Style::New].map(|style| style.all(object).iter().map(describe).collect::<Vec<_>>());
    let (status, spec) = (&object["status"], &object["spec"]);
    let facts = [
        spec.text("/providerID"),
        status.text("/bootState"),
        status.text("/phase"),
        spec.text("/status/provisioningState"),
    ];
    let facts: Vec<_> = facts.into_iter().filter(|fact| !fact.is_empty()).collect();
    format!("ready={} {} [{}] [{}]", status["ready"], facts.join(" "), old.join("; "), new.join("; "))
}

/// A line for each balancer and server, and one for the calls.
pub(super) fn cloud_state(cloud: &Hcloud) -> Vec<String> {
    let ledger = cloud.ledger();
    let errors = ledger.calls().rev().filter_map(|call| Some((call.operation, call.error_code()?))).take(5);
    let mut lines = vec![format!("calls {:?}, the last errors {:?}", ledger.counts(), errors.collect::<Vec<_>>())];
    for balancer in cloud.balancers() {
        lines.push(format!("balancer {} {:?} {:?}", balancer.name, balancer.services, cloud.targets(balancer.id)));
    }
    lines.extend(
        cloud.servers().iter().map(|server| format!("server {} {} {:?}", server.id, server.name, server.status)),
    );
    lines
}
