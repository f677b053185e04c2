use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::meta::object;
use crate::{Meta, Quantity};

/// A recipe for VMs: the cloud, its settings and the credentials. Edits apply to later launches only.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["providerSpec"]))]
pub struct MachineClass {
    /// Standard object metadata.
    #[schemars(skip)]
    pub metadata: Meta,
    /// The cloud that runs the VMs, such as AWS.
    pub provider: String,
    /// The launch settings, in the provider's own format.
    #[schemars(extend("type" = "object", "x-kubernetes-preserve-unknown-fields" = true))]
    pub provider_spec: serde_json::Value,
    /// The Secret that holds userData, and may hold the cloud credentials.
    pub secret_ref: Option<SecretReference>,
    /// A Secret with the cloud credentials. Its keys outrank those of secretRef.
    pub credentials_secret_ref: Option<SecretReference>,
    /// What a Node of this class looks like, so that the autoscaler can scale up from zero.
    pub node_template: Option<NodeShape>,
}
object!(MachineClass, super::API_VERSION, "machineclasses");

impl MachineClass {
    /// The Secrets that the class refers to, each with the field that does so. Later ones outrank earlier ones.
    pub fn secret_refs(&self) -> impl Iterator<Item = (&'static str, &SecretReference)> {
        [("secretRef", &self.secret_ref), ("credentialsSecretRef", &self.credentials_secret_ref)]
            .into_iter()
            .filter_map(|(field, reference)| Some((field, reference.as_ref()?)))
    }
}

/// Names a Secret.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-map-type" = "atomic"))]
pub struct SecretReference {
    /// The Secret's name.
    pub name: String,
    /// The Secret's namespace, which must be the class's own.
    pub namespace: String,
}

/// The size and place of a class's Nodes.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend(
    "required" = ["capacity", "instanceType", "region", "zone"],
    "x-kubernetes-preserve-unknown-fields" = true,
))]
pub struct NodeShape {
    /// The resources of one Node: at least cpu, gpu and memory.
    pub capacity: BTreeMap<String, Quantity>,
    /// Extra resources that are written into the capacity of every Node of the class.
    pub virtual_capacity: BTreeMap<String, Quantity>,
    /// The cloud's name for the machine size.
    pub instance_type: String,
    /// The region that the Nodes run in.
    pub region: String,
    /// The zone that the Nodes run in.
    pub zone: String,
    /// The processor architecture, such as amd64 or arm64.
    pub architecture: String,
}
