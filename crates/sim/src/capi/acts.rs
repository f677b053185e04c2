//! What Cluster API's controllers do when a test says so.

use std::sync::Arc;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::manager::DRAIN_HOOK;
use super::manifests::{Infrastructure, cluster_secret, hetzner_object, in_cluster, owned_by};
use super::{ClusterManifests, HetznerWorld, MachineManifests};
use crate::cluster::{Cluster, Object};
use crate::control_plane::{Access, User};
use crate::kind::Kind;
use crate::kubelets::node;
use crate::lock;
use crate::manifests::{Edit, object};
use crate::proxy::Proxy;
use crate::site::must;
use crate::wait::retry;

impl ClusterManifests {
    /// Creates the objects, with the Cluster as the HetznerCluster's owner.
    pub async fn create(&self, cluster: &Cluster) -> Result<()> {
        cluster.apply(&self.secret).await?;
        let owner = cluster.create(&self.cluster).await?;
        cluster.create(&self.infrastructure.clone().with(owned_by(&owner))).await.map(drop)
    }
}

impl MachineManifests {
    /// Creates the objects: the Cluster owns the Machine, which owns the other two.
    pub async fn create(&self, cluster: &Cluster) -> Result<()> {
        let name = self.machine.text("/spec/clusterName");
        let owner = cluster.get(Kind::CLUSTER, name).await?.with_context(|| format!("there is no Cluster {name}"))?;
        let machine = cluster.create(&self.machine.clone().with(owned_by(&owner))).await?;
        for manifest in [&self.bootstrap, &self.infrastructure] {
            cluster.create(&manifest.clone().with(owned_by(&machine))).await?;
        }
        Ok(())
    }
}

impl HetznerWorld {
    /// Creates a cluster's objects, without waiting for the controller.
    pub async fn create_cluster(&self, manifests: ClusterManifests) {
        must(manifests.create(self.control.cluster()).await);
    }

    /// Creates a machine's objects, without waiting for the controller.
    pub async fn create_machine(&self, manifests: MachineManifests) {
        must(manifests.create(self.control.cluster()).await);
    }

    /// Sets or clears a Cluster's `spec.paused`.
    pub async fn set_paused(&self, cluster: &str, paused: bool) {
        self.patch(Kind::CLUSTER, cluster, json!({"spec": {"paused": paused}})).await;
    }

    /// Once this Machine is deleted, it stays in its drain, with its infrastructure untouched.
    pub async fn hold_drain(&self, machine: &str) {
        self.patch(Kind::CAPI_MACHINE, machine, json!({"metadata": {"annotations": {DRAIN_HOOK: ""}}})).await;
    }

    /// Ends [`HetznerWorld::hold_drain`].
    pub async fn finish_drain(&self, machine: &str) {
        self.patch(Kind::CAPI_MACHINE, machine, json!({"metadata": {"annotations": {DRAIN_HOOK: null}}})).await;
    }

    /// Sets a condition of a Machine, such as `APIServerPodHealthy`, `NodeHealthy` or `NodeReady`, and keeps the others.
    pub async fn set_machine_condition(&self, machine: &str, condition: &str, holds: bool) {
        let cluster = self.control.cluster();
        let entry = json!({
            "type": condition,
            "status": if holds { "True" } else { "False" },
            "reason": "Simulated",
            "message": "",
            "lastTransitionTime": node::stamp(Timestamp::now()),
        });
        let attempt = || async {
            let old = self.get(Kind::CAPI_MACHINE, machine).await;
            let others = old.items("/status/conditions").iter().filter(|other| other["type"] != condition);
            let patch = json!({
                "metadata": {"resourceVersion": old["metadata"]["resourceVersion"]},
                "status": {"conditions": others.chain([&entry]).collect::<Vec<_>>()},
            });
            cluster.patch(Kind::CAPI_MACHINE, &format!("{machine}/status"), &patch).await
        };
        must(retry(attempt).await);
    }

    /// Waits until a Machine is provisioned, and registers a Ready Node of its name in the target cluster.
    pub async fn register_node(&self, machine: &str) {
        let provider_id = self.until_provisioned(machine).await["spec"]["providerID"].take();
        let fields = json!({"spec": {"providerID": provider_id}, "status": {"conditions": node::conditions(true)}});
        must(self.target.cluster().create(&object("v1", "Node", machine, fields)).await);
    }

    /// Registers a Machine's Node, and sets `nodeRef`, `NodeHealthy` and `NodeReady`.
    pub async fn join(&self, machine: &str) {
        self.register_node(machine).await;
        self.link_node(machine, machine).await;
    }

    /// Sets a Machine's `nodeRef`, `NodeHealthy` and `NodeReady`.
    pub async fn link_node(&self, machine: &str, node: &str) {
        self.patch_status(Kind::CAPI_MACHINE, machine, json!({"nodeRef": {"name": node}})).await;
        for condition in ["NodeHealthy", "NodeReady"] {
            self.set_machine_condition(machine, condition, true).await;
        }
    }

    /// Does what a MachineHealthCheck does with a failing Machine: it creates a remediation of the fitting kind and
    /// the Machine's name, with this `strategy`.
    pub async fn fail_health_check(&self, machine: &str, strategy: Value) {
        for condition in ["NodeHealthy", "NodeReady", "HealthCheckSucceeded"] {
            self.set_machine_condition(machine, condition, false).await;
        }
        let owner = self.get(Kind::CAPI_MACHINE, machine).await;
        let kind = Infrastructure::of(&owner).remediation_name;
        let manifest = hetzner_object(kind, machine, json!({"strategy": strategy}));
        self.apply(&manifest.with(owned_by(&owner)).with(in_cluster(owner.text("/spec/clusterName")))).await;
    }

    /// Publishes a cluster's kubeconfig, which leads to the target cluster through a proxy of its own.
    pub async fn connect_workload(&self, cluster: &str) -> Arc<Proxy> {
        let proxy = Arc::new(must(Proxy::start(self.target.access()).await));
        self.publish_kubeconfig(cluster, proxy.access(), User::Controller).await;
        lock(&self.workload_proxies).push(proxy.clone());
        proxy
    }

    /// Writes the Secret `<cluster>-kubeconfig`, with inline credentials for any API server.
    pub async fn publish_kubeconfig(&self, cluster: &str, server: &Access, user: User) {
        let secret =
            cluster_secret(cluster, &format!("{cluster}-kubeconfig"), &server.kubeconfig_text(user, "default"));
        self.apply(&secret.with(owned_by(&self.get(Kind::CLUSTER, cluster).await))).await;
    }
}
