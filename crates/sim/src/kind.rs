//! The kinds of object that tests handle.

/// Where the API server keeps objects of one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind<'a> {
    /// The group and version, as in a manifest.
    pub api_version: &'a str,
    /// The resource's name in URLs.
    pub plural: &'a str,
    /// Whether objects live in a namespace.
    pub namespaced: bool,
}

pub(crate) const MACHINE_API: &str = "machine.sapcloud.io/v1alpha1";
pub(crate) const CLUSTER_API: &str = "cluster.x-k8s.io/v1beta2";
pub(crate) const HETZNER_API: &str = "infrastructure.cluster.x-k8s.io/v1beta1";
const RBAC_API: &str = "rbac.authorization.k8s.io/v1";
const ADMISSION_API: &str = "admissionregistration.k8s.io/v1";

#[allow(missing_docs, reason = "each constant is named for its kind")]
impl Kind<'static> {
    pub const MACHINE: Self = Self::namespaced(MACHINE_API, "machines");
    pub const MACHINE_SET: Self = Self::namespaced(MACHINE_API, "machinesets");
    pub const MACHINE_DEPLOYMENT: Self = Self::namespaced(MACHINE_API, "machinedeployments");
    pub const MACHINE_CLASS: Self = Self::namespaced(MACHINE_API, "machineclasses");
    pub const CLUSTER: Self = Self::namespaced(CLUSTER_API, "clusters");
    pub const CAPI_MACHINE: Self = Self::namespaced(CLUSTER_API, "machines");
    pub const HETZNER_CLUSTER: Self = Self::namespaced(HETZNER_API, "hetznerclusters");
    pub const HCLOUD_MACHINE: Self = Self::namespaced(HETZNER_API, "hcloudmachines");
    pub const HCLOUD_MACHINE_TEMPLATE: Self = Self::namespaced(HETZNER_API, "hcloudmachinetemplates");
    pub const HCLOUD_REMEDIATION: Self = Self::namespaced(HETZNER_API, "hcloudremediations");
    pub const METAL_HOST: Self = Self::namespaced(HETZNER_API, "hetznerbaremetalhosts");
    pub const METAL_MACHINE: Self = Self::namespaced(HETZNER_API, "hetznerbaremetalmachines");
    pub const METAL_REMEDIATION: Self = Self::namespaced(HETZNER_API, "hetznerbaremetalremediations");
    pub const SECRET: Self = Self::namespaced("v1", "secrets");
    pub const EVENT: Self = Self::namespaced("v1", "events");
    pub const LEASE: Self = Self::namespaced("coordination.k8s.io/v1", "leases");
    pub const NAMESPACE: Self = Self::global("v1", "namespaces");
    pub const NODE: Self = Self::global("v1", "nodes");
    pub const CSR: Self = Self::global("certificates.k8s.io/v1", "certificatesigningrequests");
    pub const POD: Self = Self::namespaced("v1", "pods");
    pub const PDB: Self = Self::namespaced("policy/v1", "poddisruptionbudgets");
    pub const PV: Self = Self::global("v1", "persistentvolumes");
    pub const PVC: Self = Self::namespaced("v1", "persistentvolumeclaims");
    pub const VOLUME_ATTACHMENT: Self = Self::global("storage.k8s.io/v1", "volumeattachments");
    pub const STORAGE_CLASS: Self = Self::global("storage.k8s.io/v1", "storageclasses");
    pub const DEPLOYMENT: Self = Self::namespaced("apps/v1", "deployments");
    pub const REPLICA_SET: Self = Self::namespaced("apps/v1", "replicasets");
    pub const STATEFUL_SET: Self = Self::namespaced("apps/v1", "statefulsets");
    pub const DAEMON_SET: Self = Self::namespaced("apps/v1", "daemonsets");
    pub const JOB: Self = Self::namespaced("batch/v1", "jobs");
    pub const ROLE_BINDING: Self = Self::namespaced(RBAC_API, "rolebindings");
    pub const CLUSTER_ROLE_BINDING: Self = Self::global(RBAC_API, "clusterrolebindings");
    pub const CRD: Self = Self::global("apiextensions.k8s.io/v1", "customresourcedefinitions");
    pub const MUTATING_WEBHOOKS: Self = Self::global(ADMISSION_API, "mutatingwebhookconfigurations");
    pub const VALIDATING_WEBHOOKS: Self = Self::global(ADMISSION_API, "validatingwebhookconfigurations");
}

impl<'a> Kind<'a> {
    /// A kind whose objects live in a namespace.
    pub const fn namespaced(api_version: &'a str, plural: &'a str) -> Self {
        Self { api_version, plural, namespaced: true }
    }

    /// A kind whose objects belong to the whole cluster.
    pub const fn global(api_version: &'a str, plural: &'a str) -> Self {
        Self { api_version, plural, namespaced: false }
    }

    /// The path of the objects in one namespace, or in all.
    pub(crate) fn path(self, namespace: Option<&str>) -> String {
        let api = api_path(self.api_version);
        match namespace.filter(|_| self.namespaced) {
            Some(namespace) => format!("{api}/namespaces/{namespace}/{}", self.plural),
            None => format!("{api}/{}", self.plural),
        }
    }
}

pub(crate) fn api_path(api_version: &str) -> String {
    match api_version {
        "v1" => "/api/v1".to_owned(),
        grouped => format!("/apis/{grouped}"),
    }
}
