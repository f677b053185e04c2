//! Valid manifests to apply as they are, or to edit first. None names a namespace.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::ec2::{ACCESS_KEY_ID, IMAGE_ID, REGION, SECRET_ACCESS_KEY};
use crate::kind::MACHINE_API;

/// The tag key that makes an instance part of the simulated cluster.
pub const CLUSTER_TAG: &str = "kubernetes.io/cluster/sim";
/// The tag key that makes an instance a worker.
pub const ROLE_TAG: &str = "kubernetes.io/role/node";
/// User data with both placeholders.
pub const USER_DATA: &str = "#!/bin/sh\njoin-cluster --token '<<BOOTSTRAP_TOKEN>>' --machine '<<MACHINE_NAME>>'\n";

/// Editing a manifest in passing.
pub trait Edit {
    /// Applies a JSON merge patch: objects are merged, `null` removes, all else replaces.
    #[must_use]
    fn with(self, patch: Value) -> Value;
}

impl Edit for Value {
    fn with(self, patch: Value) -> Value {
        let Value::Object(changes) = patch else {
            return patch;
        };
        let mut fields = match self {
            Value::Object(fields) => fields,
            _ => Default::default(),
        };
        for (key, change) in changes {
            let old = fields.remove(&key).unwrap_or_default();
            if !change.is_null() {
                fields.insert(key, old.with(change));
            }
        }
        Value::Object(fields)
    }
}

pub(crate) fn object(api_version: &str, kind: &str, name: &str, fields: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}).with(fields)
}

/// The `data` of a Secret, or a patch to it, from plain text.
pub fn secret_data(entries: &[(&str, &str)]) -> Value {
    let encode = |(key, value): &(&str, &str)| (key.to_string(), STANDARD.encode(value));
    json!({"data": entries.iter().map(encode).collect::<Value>()})
}

/// A Secret with [`USER_DATA`] and a key that the simulated EC2 accepts.
pub fn secret(name: &str) -> Value {
    let data = secret_data(&[
        ("userData", USER_DATA),
        ("providerAccessKeyId", ACCESS_KEY_ID),
        ("providerSecretAccessKey", SECRET_ACCESS_KEY),
    ]);
    object("v1", "Secret", name, data)
}

/// An AWS MachineClass for zone a, whose Secret is `secret` in `namespace`.
pub fn machine_class(name: &str, namespace: &str, secret: &str) -> Value {
    let fields = json!({
        "provider": "AWS",
        "secretRef": {"name": secret, "namespace": namespace},
        "providerSpec": {
            "region": REGION,
            "ami": IMAGE_ID,
            "machineType": "m5.large",
            "iam": {"name": "nodes"},
            "blockDevices": [{"ebs": {"volumeType": "gp3", "volumeSize": 50}}],
            "tags": {CLUSTER_TAG: "1", ROLE_TAG: "1"},
        },
    });
    object(MACHINE_API, "MachineClass", name, fields).with(in_zone('a'))
}

/// A patch that moves a [`machine_class`] to the zone with this letter.
pub fn in_zone(letter: char) -> Value {
    let interface = json!({"subnetID": format!("subnet-{letter}"), "securityGroupIDs": ["sg-0123456789abcdef0"]});
    json!({"providerSpec": {"networkInterfaces": [interface]}})
}

fn machine_spec(class: &str) -> Value {
    json!({"class": {"kind": "MachineClass", "name": class}})
}

/// A Machine that belongs to no set.
pub fn machine(name: &str, class: &str) -> Value {
    object(MACHINE_API, "Machine", name, json!({"spec": machine_spec(class)}))
}

/// A MachineSet that selects by the label `name`.
pub fn machine_set(name: &str, class: &str, replicas: i32) -> Value {
    let spec = json!({
        "replicas": replicas,
        "selector": {"matchLabels": {"name": name}},
        "template": {"metadata": {"labels": {"name": name}}, "spec": machine_spec(class)},
    });
    object(MACHINE_API, "MachineSet", name, json!({"spec": spec}))
}

/// A MachineDeployment that selects by the label `name` and rolls with a surge of one.
pub fn machine_deployment(name: &str, class: &str, replicas: i32) -> Value {
    let strategy = json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}});
    machine_set(name, class, replicas).with(json!({"kind": "MachineDeployment", "spec": {"strategy": strategy}}))
}

/// A bare pod that is bound to a Node and has the label `app: <name>`.
pub fn pod(name: &str, node: &str) -> Value {
    let fields = json!({
        "metadata": {"labels": {"app": name}},
        "spec": {"nodeName": node, "containers": [{"name": "main", "image": "registry.example/app"}]},
    });
    object("v1", "Pod", name, fields)
}

/// A Deployment of pods with the label `app: <name>`.
pub fn deployment(name: &str, replicas: i32) -> Value {
    let template = pod(name, "").with(json!({
        "apiVersion": null,
        "kind": null,
        "metadata": {"name": null},
        "spec": {"nodeName": null},
    }));
    let spec = json!({"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template});
    object("apps/v1", "Deployment", name, json!({"spec": spec}))
}

/// A PodDisruptionBudget for pods with the label `app: <name>`.
pub fn disruption_budget(name: &str, min_available: i32) -> Value {
    let spec = json!({"minAvailable": min_available, "selector": {"matchLabels": {"app": name}}});
    object("policy/v1", "PodDisruptionBudget", name, json!({"spec": spec}))
}

/// The Secret in `kube-system` that makes the bootstrap token `<id>.<secret>` valid.
pub fn bootstrap_token(id: &str, secret: &str) -> Value {
    let data = secret_data(&[("token-id", id), ("token-secret", secret), ("usage-bootstrap-authentication", "true")]);
    object("v1", "Secret", &format!("bootstrap-token-{id}"), data)
        .with(json!({"metadata": {"namespace": "kube-system"}, "type": "bootstrap.kubernetes.io/token"}))
}
