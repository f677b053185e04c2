use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{HetznerClusterSpec, MetalMachineSpec, RemediationSpec, RemediationStatus, TemplateSpec};
use crate::Meta;
use crate::meta::object;

/// The pattern from which a ClusterClass makes HetznerClusters.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HetznerClusterTemplate {
    /// Standard object metadata.
    #[schemars(skip)]
    pub metadata: Meta,
    /// What is wanted. It cannot be changed.
    pub spec: TemplateSpec<HetznerClusterSpec>,
}
object!(HetznerClusterTemplate, super::API_VERSION, "hetznerclustertemplates");

/// The pattern from which Cluster API makes HetznerBareMetalMachines.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HetznerBareMetalMachineTemplate {
    /// Standard object metadata.
    #[schemars(skip)]
    pub metadata: Meta,
    /// What is wanted. It cannot be changed.
    pub spec: TemplateSpec<MetalMachineSpec>,
}
object!(HetznerBareMetalMachineTemplate, super::API_VERSION, "hetznerbaremetalmachinetemplates");

/// The pattern from which a MachineHealthCheck makes HCloudRemediations.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HCloudRemediationTemplate {
    /// Standard object metadata.
    #[schemars(skip)]
    pub metadata: Meta,
    /// What is wanted.
    pub spec: TemplateSpec<RemediationSpec>,
    /// Not in use.
    pub status: RemediationTemplateStatus,
}
object!(HCloudRemediationTemplate, super::API_VERSION, "hcloudremediationtemplates");

/// The pattern from which a MachineHealthCheck makes HetznerBareMetalRemediations.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HetznerBareMetalRemediationTemplate {
    /// Standard object metadata.
    #[schemars(skip)]
    pub metadata: Meta,
    /// What is wanted.
    pub spec: TemplateSpec<RemediationSpec>,
    /// Not in use.
    pub status: RemediationTemplateStatus,
}
object!(HetznerBareMetalRemediationTemplate, super::API_VERSION, "hetznerbaremetalremediationtemplates");

/// The status of a remediation template, which nothing writes.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RemediationTemplateStatus {
    /// Not in use.
    pub status: RemediationStatus,
}
