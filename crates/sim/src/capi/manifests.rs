//! Valid manifests of clusters and machines, to create as they are or to edit first. None names a namespace.

use serde_json::{Value, json};

use crate::cluster::Object;
pub use crate::hcloud::{IMAGE, LOCATION, SERVER_TYPE, TOKEN};
use crate::kind::{CLUSTER_API, HETZNER_API, Kind};
use crate::manifests::{Edit, object, secret_data};

/// The Secret with the Hetzner token, which all clusters of a namespace share.
pub const SECRET: &str = "hetzner";
/// The key of the token in it.
pub const TOKEN_KEY: &str = "hcloud";
/// The name of the project's SSH key.
pub const SSH_KEY: &str = "admin";
/// Where a balancer listens. It differs from [`NODE_PORT`] so that a mix-up shows.
pub const ENDPOINT_PORT: u16 = 8443;
/// Where the API server of a control plane listens.
pub const NODE_PORT: u16 = 6443;
/// The label that ties an object to its Cluster.
pub const CLUSTER_LABEL: &str = "cluster.x-k8s.io/cluster-name";
/// The label of control-plane machines.
pub const CONTROL_PLANE_LABEL: &str = "cluster.x-k8s.io/control-plane";

pub(super) const CLUSTER_FINALIZER: &str = "cluster.cluster.x-k8s.io";
pub(super) const MACHINE_FINALIZER: &str = "machine.cluster.x-k8s.io";

/// What a Machine can stand on.
#[derive(Clone, Copy)]
pub(super) struct Infrastructure {
    pub name: &'static str,
    pub kind: Kind<'static>,
    pub remediation_name: &'static str,
    pub remediation: Kind<'static>,
}

const CLOUD: Infrastructure = Infrastructure {
    name: "HCloudMachine",
    kind: Kind::HCLOUD_MACHINE,
    remediation_name: "HCloudRemediation",
    remediation: Kind::HCLOUD_REMEDIATION,
};

const METAL: Infrastructure = Infrastructure {
    name: "HetznerBareMetalMachine",
    kind: Kind::METAL_MACHINE,
    remediation_name: "HetznerBareMetalRemediation",
    remediation: Kind::METAL_REMEDIATION,
};

impl Infrastructure {
    pub fn of(machine: &Value) -> Self {
        if machine.text("/spec/infrastructureRef/kind") == METAL.name { METAL } else { CLOUD }
    }
}

/// A Hetzner object of any kind.
pub fn hetzner_object(kind: &str, name: &str, spec: Value) -> Value {
    object(HETZNER_API, kind, name, json!({"spec": spec}))
}

/// A Cluster API object of any kind.
pub fn cluster_api_object(kind: &str, name: &str, spec: Value) -> Value {
    object(CLUSTER_API, kind, name, json!({"spec": spec}))
}

/// How Cluster API refers to an object.
pub fn reference(to: &Value) -> Value {
    let group = to.text("/apiVersion").split('/').next();
    json!({"apiGroup": group, "kind": to["kind"], "name": to.name()})
}

/// A patch that makes a stored object the controlling owner.
pub fn owned_by(owner: &Value) -> Value {
    let reference = json!({
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": owner.name(),
        "uid": owner["metadata"]["uid"],
        "controller": true,
    });
    json!({"metadata": {"ownerReferences": [reference]}})
}

/// A patch that labels an object as part of a cluster.
pub fn in_cluster(cluster: &str) -> Value {
    json!({"metadata": {"labels": {CLUSTER_LABEL: cluster}}})
}

/// A Secret of Cluster API's own type, whose content is under `value`.
pub fn cluster_secret(cluster: &str, name: &str, value: &str) -> Value {
    let secret = object("v1", "Secret", name, secret_data(&[("value", value)]));
    secret.with(in_cluster(cluster)).with(json!({"type": "cluster.x-k8s.io/secret"}))
}

/// The user data of a machine.
pub fn user_data(machine: &str) -> String {
    format!("#cloud-config\nruncmd:\n- join-cluster --token bootstrap-secret --name {machine}\n")
}

/// An HCloudMachineTemplate for servers like those of [`MachineManifests::worker`].
pub fn machine_template(name: &str) -> Value {
    hetzner_object("HCloudMachineTemplate", name, json!({"template": {"spec": server_spec()}}))
}

fn server_spec() -> Value {
    json!({"type": SERVER_TYPE, "imageName": IMAGE})
}

/// The objects of a cluster.
#[derive(Clone)]
pub struct ClusterManifests {
    /// The credentials.
    pub secret: Value,
    /// The Cluster.
    pub cluster: Value,
    /// The HetznerCluster.
    pub infrastructure: Value,
}

impl ClusterManifests {
    /// A Cluster and a HetznerCluster of one name, with a balancer, no network and no control-plane provider.
    pub fn new(name: &str) -> Self {
        let spec = json!({
            "controlPlaneRegions": [LOCATION],
            "controlPlaneEndpoint": {"host": "", "port": ENDPOINT_PORT},
            "controlPlaneLoadBalancer": {"region": LOCATION, "port": NODE_PORT},
            // A controller may dial a private address, so the ranges are on loopback.
            "hcloudNetwork": {"enabled": false, "cidrBlock": "127.0.64.0/18", "subnetCidrBlock": "127.0.64.0/24"},
            "sshKeys": {"hcloud": [{"name": SSH_KEY}]},
            "hetznerSecretRef": {"name": SECRET, "key": {"hcloudToken": TOKEN_KEY}},
        });
        let infrastructure = hetzner_object("HetznerCluster", name, spec).with(in_cluster(name));
        let cluster = cluster_api_object("Cluster", name, json!({"infrastructureRef": reference(&infrastructure)}))
            .with(json!({"metadata": {"finalizers": [CLUSTER_FINALIZER]}}));
        Self { secret: object("v1", "Secret", SECRET, secret_data(&[(TOKEN_KEY, TOKEN)])), cluster, infrastructure }
    }

    /// Merges a patch into the HetznerCluster's spec.
    pub fn spec(self, patch: Value) -> Self {
        Self { infrastructure: self.infrastructure.with(json!({"spec": patch})), ..self }
    }

    /// Gives the cluster a Secret of its own, with this token.
    pub fn own_secret(mut self, name: &str, token: &str) -> Self {
        self.secret = object("v1", "Secret", name, secret_data(&[(TOKEN_KEY, token)]));
        self.spec(json!({"hetznerSecretRef": {"name": name}}))
    }

    /// Names a KubeadmControlPlane, so that targets wait for the condition `APIServerPodHealthy`.
    pub fn under_kubeadm(self) -> Self {
        let name = self.cluster.name();
        let plane = json!({"apiGroup": "controlplane.cluster.x-k8s.io", "kind": "KubeadmControlPlane", "name": name});
        Self { cluster: self.cluster.with(json!({"spec": {"controlPlaneRef": plane}})), ..self }
    }
}

/// The objects of a machine. The Machine and its infrastructure have one name.
#[derive(Clone)]
pub struct MachineManifests {
    /// The Secret `<name>-bootstrap`, with [`user_data`].
    pub bootstrap: Value,
    /// The Machine.
    pub machine: Value,
    /// The HCloudMachine or HetznerBareMetalMachine.
    pub infrastructure: Value,
}

impl MachineManifests {
    /// A worker on a cloud server.
    pub fn worker(cluster: &str, name: &str) -> Self {
        Self::on(cluster, hetzner_object(CLOUD.name, name, server_spec()))
    }

    /// A worker on bare metal, with this HetznerBareMetalMachine spec.
    pub fn bare_metal(cluster: &str, name: &str, spec: Value) -> Self {
        Self::on(cluster, hetzner_object(METAL.name, name, spec))
    }

    fn on(cluster: &str, infrastructure: Value) -> Self {
        let name = infrastructure.name();
        let bootstrap = cluster_secret(cluster, &format!("{name}-bootstrap"), &user_data(name));
        let spec = json!({
            "clusterName": cluster,
            "bootstrap": {"dataSecretName": bootstrap.name()},
            "infrastructureRef": reference(&infrastructure),
        });
        let machine = cluster_api_object("Machine", name, spec)
            .with(in_cluster(cluster))
            .with(json!({"metadata": {"finalizers": [MACHINE_FINALIZER]}}));
        Self { bootstrap, machine, infrastructure: infrastructure.with(in_cluster(cluster)) }
    }

    /// Makes it a control plane.
    pub fn control_plane(self) -> Self {
        let label = json!({"metadata": {"labels": {CONTROL_PLANE_LABEL: ""}}});
        Self { machine: self.machine.with(label.clone()), infrastructure: self.infrastructure.with(label), ..self }
    }

    /// Merges a patch into the infrastructure machine's spec.
    pub fn spec(self, patch: Value) -> Self {
        Self { infrastructure: self.infrastructure.with(json!({"spec": patch})), ..self }
    }
}
