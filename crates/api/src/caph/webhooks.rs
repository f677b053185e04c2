//! How an API server is told to consult the admission webhooks.

use serde_json::{Value, json};

use super::*;
use crate::{Kind, Object};

/// The kinds that are validated, which is all of them.
const KINDS: [Kind; 11] = [
    HetznerCluster::KIND,
    HetznerClusterTemplate::KIND,
    HCloudMachine::KIND,
    HCloudMachineTemplate::KIND,
    HCloudRemediation::KIND,
    HCloudRemediationTemplate::KIND,
    HetznerBareMetalHost::KIND,
    HetznerBareMetalMachine::KIND,
    HetznerBareMetalMachineTemplate::KIND,
    HetznerBareMetalRemediation::KIND,
    HetznerBareMetalRemediationTemplate::KIND,
];

/// When in admission a webhook is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// First, to fill in fields.
    Mutate,
    /// Last, to accept or refuse.
    Validate,
}

impl Stage {
    /// Where a kind's webhook is served.
    pub fn path(self, kind: Kind) -> String {
        let verb = if self == Self::Mutate { "mutate" } else { "validate" };
        format!("/{verb}-{}-{}", API_VERSION.replace(['.', '/'], "-"), kind.name.to_lowercase())
    }

    /// What is served at a path. Configurations that CAPH left behind call mutating paths that have nothing to do.
    pub fn at(path: &str) -> Option<(Self, Kind)> {
        let mut all = KINDS.into_iter().flat_map(|kind| [(Self::Mutate, kind), (Self::Validate, kind)]);
        all.find(|(stage, kind)| stage.path(*kind) == path)
    }
}

/// The Service in front of the controller's webhook port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Service<'a> {
    /// Its namespace.
    pub namespace: &'a str,
    /// Its name.
    pub name: &'a str,
}

impl Default for Service<'_> {
    /// As in an installation of CAPH.
    fn default() -> Self {
        Self { namespace: "caph-system", name: "caph-webhook-service" }
    }
}

/// The mutating and the validating configuration. Whoever installs them adds the certificate authority.
pub fn configurations(service: Service) -> Vec<Value> {
    // Only one kind has a default that its schema cannot express, so the others are spared a call on each write.
    let stages = [
        (Stage::Mutate, "Mutating", "mutation", &[HCloudMachine::KIND][..]),
        (Stage::Validate, "Validating", "validation", &KINDS),
    ];
    let (group, version) = API_VERSION.split_once('/').unwrap_or_default();
    let configuration = |(stage, adjective, noun, kinds): (Stage, &str, &str, &[Kind])| {
        let webhook = |kind: &Kind| {
            json!({
                "name": format!("{noun}.{}.{group}", kind.name.to_lowercase()),
                "admissionReviewVersions": ["v1"],
                "clientConfig": {
                    "service": { "namespace": service.namespace, "name": service.name, "path": stage.path(*kind) },
                },
                "failurePolicy": "Fail",
                "sideEffects": "None",
                "rules": [{
                    "apiGroups": [group],
                    "apiVersions": [version],
                    "operations": ["CREATE", "UPDATE"],
                    "resources": [kind.plural],
                }],
            })
        };
        json!({
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": format!("{adjective}WebhookConfiguration"),
            "metadata": { "name": format!("caph-{}-webhook-configuration", adjective.to_lowercase()) },
            "webhooks": kinds.iter().map(webhook).collect::<Value>(),
        })
    };
    stages.map(configuration).into()
}
