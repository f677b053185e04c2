//! Labels, annotations and finalizers of Cluster API and its Hetzner provider, as they are spelt on objects.

/// Label keys.
pub mod label {
    /// The name of the Cluster that an object belongs to.
    pub const CLUSTER_NAME: &str = "cluster.x-k8s.io/cluster-name";
    /// On a Machine: it runs a control plane.
    pub const CONTROL_PLANE: &str = "cluster.x-k8s.io/control-plane";
    /// The name of the MachineDeployment that a machine belongs to.
    pub const DEPLOYMENT_NAME: &str = "cluster.x-k8s.io/deployment-name";
    /// Assigns an object to the controller that has the same `--watch-filter`.
    pub const WATCH_FILTER: &str = "cluster.x-k8s.io/watch-filter";
}

/// Annotation keys.
pub mod annotation {
    /// Nothing is done about the object, not even its deletion.
    pub const PAUSED: &str = "cluster.x-k8s.io/paused";
    /// On a HetznerCluster: something else looks after it.
    pub const MANAGED_BY: &str = "cluster.x-k8s.io/managed-by";
    /// On a Machine: asks its health check to have it replaced.
    pub const REMEDIATE: &str = "cluster.x-k8s.io/remediate-machine";
    /// On a template: ClusterClass is only trying out a change.
    pub const TOPOLOGY_DRY_RUN: &str = "topology.cluster.x-k8s.io/dry-run";
    /// On a HetznerCluster: its control plane runs elsewhere, so it needs neither regions nor an endpoint.
    pub const ALLOW_EMPTY_ADDRESS: &str = "capi.syself.com/allow-empty-control-plane-address";
    /// On a Namespace: nothing in it is looked after.
    pub const SKIP_NAMESPACE: &str = "capi.syself.com/skip-namespace";
    /// On a control-plane machine: its API server understands the PROXY protocol.
    pub const PROXY_PROTOCOL: &str = "capi.syself.com/proxy-protocol-for-controlplane-loadbalancer";
    /// On a control-plane machine: its API server answers the balancer's HTTP check.
    pub const HTTP_CHECK: &str = "capi.syself.com/http-health-check-for-controlplane-loadbalancer";
    /// On a HetznerCluster: its token has worked, so it may have left something in the cloud.
    pub const CLOUD_USED: &str = "herdsman/cloud-used";
    /// On a HetznerCluster: a change of the balancer's check that is on trial, or was undone.
    pub const CHECK_CHANGE: &str = "herdsman/check-change";
    /// On a HetznerCluster: a person says that what bears its name in the cloud is its own.
    pub const TAKE_OVER: &str = "herdsman/take-over";
    /// On a HetznerCluster: provider IDs of hosts start with `hrobot://`.
    pub const ROBOT_PROVIDER_ID: &str = "capi.syself.com/use-hrobot-provider-id-for-baremetal";
    /// On a Cluster or a bare-metal machine: the hostname follows the server, not the machine.
    pub const CONSTANT_HOSTNAME: &str = "capi.syself.com/constant-bare-metal-hostname";
    /// On a bare-metal machine: the namespace and name of its host.
    pub const HOST: &str = "infrastructure.cluster.x-k8s.io/HetznerBareMetalHost";
    /// On a host: asks for a reboot, and is removed after it.
    pub const REBOOT: &str = "capi.syself.com/reboot";
    /// On a host: the WWNs of disks to erase before the next install, or `all`.
    pub const WIPE_DISK: &str = "capi.syself.com/wipe-disk";
    /// On a host: a disk that fails the health check only draws a warning.
    pub const IGNORE_CHECK_DISK: &str = "capi.syself.com/ignore-check-disk";
    /// On a host: since when it is set aside. Removing it releases the host.
    pub const PERMANENT_ERROR: &str = "capi.syself.com/permanent-error";
    /// On a host: what the controller must remember and `spec.status` has no field for.
    pub const HOST_MEMO: &str = "herdsman/host";
}

/// Finalizers.
pub mod finalizer {
    use crate::Kind;

    /// On the Secrets with the credentials and the rescue key.
    pub const SECRET: &str = "infrastructure.cluster.x-k8s.io/caph-secret";
    /// What earlier versions of the original put there.
    pub const FORMER_SECRET: &str = "hetznercluster.infrastructure.cluster.x-k8s.io/secret";

    /// The finalizer of a kind.
    pub fn of(kind: Kind) -> String {
        format!("infrastructure.cluster.x-k8s.io/{}", kind.name.to_lowercase())
    }

    /// What earlier versions of the original put on a kind.
    pub fn former(kind: Kind) -> String {
        format!("{}.infrastructure.cluster.x-k8s.io", kind.name.to_lowercase())
    }
}
