use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::{As, DefaultOnNull};

use super::MachineSpec;
use crate::StringMap;
use crate::core::Taint;

/// What each Machine of a set or deployment is made from.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct MachineTemplate {
    /// The labels, annotations and finalizers of each Machine.
    #[schemars(schema_with = "free_form")]
    pub metadata: TemplateMeta,
    /// The settings of each Machine.
    pub spec: MachineSpec,
}

/// What the controller keeps on a machine's Node.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeTemplate {
    /// The labels and annotations to keep on the Node.
    #[schemars(schema_with = "free_form")]
    pub metadata: TemplateMeta,
    /// Only its taints have an effect.
    pub spec: NodeTemplateSpec,
}

/// Metadata inside a template. The API server does not check it, so nulls do occur.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TemplateMeta {
    /// Labels to hand on.
    #[serde(with = "As::<DefaultOnNull>")]
    pub labels: StringMap,
    /// Annotations to hand on.
    #[serde(with = "As::<DefaultOnNull>")]
    pub annotations: StringMap,
    /// Finalizers to hand on.
    #[serde(with = "As::<DefaultOnNull>")]
    pub finalizers: Vec<String>,
    /// Fields without an effect. They are copied along, because the original compares them.
    #[serde(flatten)]
    #[serde_with(skip_apply)]
    pub other: BTreeMap<String, serde_json::Value>,
}

fn free_form(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true })
}

/// The fields of a Node's spec.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeTemplateSpec {
    /// The taints to keep on the Node.
    pub taints: Vec<Taint>,
    /// Has no effect.
    pub config_source: Option<Box<ConfigSource>>,
    /// Has no effect.
    #[serde(rename = "externalID")]
    pub external_id: String,
    /// Has no effect.
    #[serde(rename = "podCIDR")]
    pub pod_cidr: String,
    /// Has no effect.
    #[serde(rename = "podCIDRs")]
    pub pod_cidrs: Vec<String>,
    /// Has no effect.
    #[serde(rename = "providerID")]
    pub provider_id: String,
    /// Has no effect.
    pub unschedulable: bool,
}

/// A source of kubelet configuration, which Kubernetes no longer reads.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ConfigSource {
    /// Has no effect.
    pub config_map: Option<ConfigMapSource>,
}

/// A ConfigMap with kubelet configuration.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("required" = ["kubeletConfigKey", "name", "namespace"]))]
pub struct ConfigMapSource {
    /// The key that holds the configuration.
    pub kubelet_config_key: String,
    /// The ConfigMap's name.
    pub name: String,
    /// The ConfigMap's namespace.
    pub namespace: String,
    /// The ConfigMap's resource version.
    pub resource_version: String,
    /// The ConfigMap's UID.
    pub uid: String,
}
