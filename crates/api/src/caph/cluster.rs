use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{NewStatus, OldCondition, SshKey};
use crate::meta::object;
use crate::{Meta, StringMap};

/// What the machines of one cluster share at Hetzner: credentials, network, placement groups and the API's load balancer.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HetznerCluster {
    /// Standard object metadata.
    #[schemars(skip)]
    pub metadata: Meta,
    /// What is wanted.
    pub spec: HetznerClusterSpec,
    /// What was last seen.
    pub status: HetznerClusterStatus,
}
object!(HetznerCluster, super::API_VERSION, "hetznerclusters");

/// What a HetznerCluster should have.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HetznerClusterSpec {
    /// Where the Kubernetes API is reached. An empty host or port is filled in from the load balancer.
    pub control_plane_endpoint: Option<Endpoint>,
    /// The load balancer in front of the API servers. Without this block there is none.
    #[serde(rename = "controlPlaneLoadBalancer")]
    pub balancer: BalancerSpec,
    /// The locations that control planes are spread over. They become the failure domains.
    pub control_plane_regions: Vec<String>,
    /// A private network for the servers and the load balancer. It cannot be changed.
    #[serde(rename = "hcloudNetwork")]
    pub network: NetworkSpec,
    /// The placement groups that machines may name.
    #[serde(rename = "hcloudPlacementGroups")]
    pub placement_groups: Vec<PlacementGroupSpec>,
    /// The Secret with the Cloud token and the Robot login.
    #[serde(rename = "hetznerSecretRef")]
    pub credentials: CredentialsReference,
    /// Keeps the credentials from being copied into kube-system of the workload cluster.
    #[serde(rename = "skipCreatingHetznerSecretInWorkloadCluster")]
    pub skip_workload_secret: bool,
    /// The keys that may log in to servers and rescue systems.
    pub ssh_keys: ClusterSshKeys,
}

/// A host and a port.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Endpoint {
    /// A name or an IP address.
    pub host: String,
    /// The port that clients connect to.
    pub port: u16,
}

/// The load balancer in front of the API servers.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct BalancerSpec {
    /// Whether there is one. It cannot be changed.
    pub enabled: bool,
    /// The name of an existing balancer to use. Such a balancer outlives the cluster.
    pub name: String,
    /// Its location. It cannot be changed.
    pub region: String,
    /// Its size.
    #[serde(rename = "type")]
    pub kind: String,
    /// How it picks a target for a connection.
    pub algorithm: String,
    /// The port on which the API servers listen. It cannot be changed.
    pub port: u16,
    /// More ports to forward. Services that are not listed are removed.
    pub extra_services: Vec<ServiceSpec>,
    /// Sends the PROXY header to the API servers. It cannot be turned off again.
    pub enable_proxy_protocol: bool,
    /// Which addresses of bare-metal control planes become targets. Empty means dualstack.
    pub target_address_family: String,
    /// How the API servers are probed. Without it, a new balancer probes /readyz and an existing one keeps its check.
    pub health_check: Option<HealthCheckSpec>,
}

/// One more port of the load balancer.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ServiceSpec {
    /// What is spoken on it.
    pub protocol: String,
    /// The port on the balancer.
    pub listen_port: u16,
    /// The port on the targets.
    pub destination_port: u16,
}

/// How the load balancer probes the API servers. Fields that are left out keep their values.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HealthCheckSpec {
    /// tcp only connects; http and https send a request.
    pub protocol: String,
    /// The port to probe, if not that of the API servers.
    pub port: u16,
    /// The time between probes.
    pub interval_seconds: u32,
    /// How long a probe may take.
    pub timeout_seconds: u32,
    /// How many probes in a row must agree before a target's health changes.
    pub retries: u32,
    /// The path to request. It must answer without credentials.
    pub path: String,
    /// The Host header to send.
    pub domain: String,
    /// Text that the answer must contain.
    pub response: String,
    /// The statuses that pass, where ? stands for any digit.
    pub status_codes: Vec<String>,
}

/// A private network with one subnet.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct NetworkSpec {
    /// Whether there is one.
    pub enabled: bool,
    /// The addresses of the whole network.
    pub cidr_block: String,
    /// The addresses that servers get.
    pub subnet_cidr_block: String,
    /// The zone of the subnet, which must hold all locations in use.
    pub network_zone: String,
}

/// A group of up to ten servers that run on different hardware.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PlacementGroupSpec {
    /// The name by which machines refer to it.
    pub name: String,
    /// How its servers are placed.
    #[serde(rename = "type")]
    pub kind: String,
}

/// Names the Secret with the credentials.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct CredentialsReference {
    /// The Secret's name, in the same namespace.
    pub name: String,
    /// Where each value is in the Secret.
    pub key: CredentialKeys,
}

/// Keys of the Secret with the credentials.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct CredentialKeys {
    /// Holds the token of the Cloud project.
    pub hcloud_token: String,
    /// Holds the user of the Robot webservice.
    pub hetzner_robot_user: String,
    /// Holds that user's password.
    pub hetzner_robot_password: String,
    /// Holds the name of one more SSH key of the project, which every cloud server gets.
    pub ssh_key: String,
}

/// The SSH keys of a cluster.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterSshKeys {
    /// Keys of the Cloud project, for machines that name none of their own.
    pub hcloud: Vec<SshKey>,
    /// The key pair with which the controller logs in to rescue systems.
    #[serde(rename = "robotRescueSecretRef")]
    pub rescue: KeyPairReference,
}

/// Names a Secret with an SSH key pair.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct KeyPairReference {
    /// The Secret's name, in the same namespace.
    pub name: String,
    /// Where each value is in the Secret.
    pub key: KeyPairKeys,
}

/// Keys of a Secret with an SSH key pair.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct KeyPairKeys {
    /// Holds the name under which Robot stores the key.
    pub name: String,
    /// Holds the public half.
    pub public_key: String,
    /// Holds the private half.
    pub private_key: String,
}

/// What a HetznerCluster was last seen to have.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct HetznerClusterStatus {
    /// Whether machines can be made.
    #[serde_with(skip_apply)]
    pub ready: bool,
    /// The load balancer.
    #[serde(rename = "controlPlaneLoadBalancer")]
    pub balancer: Option<BalancerStatus>,
    /// The private network.
    #[serde(rename = "networkStatus")]
    pub network: Option<NetworkStatus>,
    /// The placement groups.
    #[serde(rename = "hcloudPlacementGroups")]
    pub placement_groups: Vec<PlacementGroupStatus>,
    /// The locations that machines can be spread over.
    pub failure_domains: BTreeMap<String, FailureDomain>,
    /// The cluster's state, aspect by aspect.
    pub conditions: Vec<OldCondition>,
    /// The same in the newer form.
    pub v1beta2: NewStatus,
}

/// The load balancer as it was last seen.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct BalancerStatus {
    /// Hetzner's ID.
    pub id: u64,
    /// Its public IPv4 address.
    pub ipv4: String,
    /// Its public IPv6 address.
    pub ipv6: String,
    /// Its address in the private network.
    #[serde(rename = "internalIP")]
    pub internal_ip: String,
    /// What it forwards to.
    pub targets: Vec<TargetStatus>,
    /// Whether it is protected from deletion.
    pub protected: bool,
    /// Whether the API servers get the PROXY header.
    pub proxy_protocol_enabled: bool,
}

/// One target of the load balancer.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct TargetStatus {
    /// server for a cloud server, ip for a bare-metal host.
    #[serde(rename = "type")]
    pub kind: String,
    /// The cloud server's ID.
    #[serde(rename = "serverID")]
    pub server_id: u64,
    /// The host's address.
    pub ip: String,
}

/// The private network as it was last seen.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct NetworkStatus {
    /// Hetzner's ID.
    pub id: u64,
    /// The IDs of the servers in it, in order.
    pub attached_servers: Vec<u64>,
}

/// A placement group as it was last seen.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PlacementGroupStatus {
    /// Hetzner's ID.
    pub id: u64,
    /// The name by which machines refer to it.
    pub name: String,
    /// How its servers are placed.
    #[serde(rename = "type")]
    pub kind: String,
    /// The IDs of the servers in it, in order.
    pub servers: Vec<u64>,
}

/// One location that machines can be put in.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "crate::is_zero")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct FailureDomain {
    /// Whether control planes may run there.
    pub control_plane: bool,
    /// Free-form facts about it.
    pub attributes: StringMap,
}
