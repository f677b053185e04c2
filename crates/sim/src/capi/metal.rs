//! Dedicated servers for a [`HetznerWorld`]: Robot, its hosts, their objects and their kubelets.

use anyhow::Result;
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::JoinSet;

use super::{ClusterManifests, HetznerWorld, MachineManifests, hetzner_object};
use crate::cluster::Cluster;
use crate::controller::ControllerConfig;
use crate::host::{Change, HostConfig, Hosts, IMAGE_PATH, KeyPair};
use crate::kind::Kind;
use crate::kubelets::node;
use crate::manifests::{Edit, object, secret_data};
use crate::robot::{PASSWORD, Robot, RobotConfig, Server, USER};
use crate::wait::retry;

/// The Secret with the key pair of both the rescue and the installed systems.
pub const SSH_SECRET: &str = "robot-ssh";
/// The key of Robot's password in [`super::SECRET`].
pub const PASSWORD_KEY: &str = "robot-password";
const USER_KEY: &str = "robot-user";
/// A label that every host has, with its own name.
const HOST_LABEL: &str = "host";

/// A Robot account whose hosts register Nodes once they are installed.
pub struct Metal {
    /// The account.
    pub robot: Robot,
    /// What [`SSH_SECRET`] holds.
    pub key: KeyPair,
    cluster: Cluster,
    _kubelets: JoinSet<()>,
}

fn key_reference() -> Value {
    json!({"name": SSH_SECRET, "key": {"name": "sshkey-name", "publicKey": "ssh-publickey", "privateKey": "ssh-privatekey"}})
}

impl Metal {
    /// Starts an account without servers, and creates [`SSH_SECRET`].
    pub async fn start(world: &HetznerWorld) -> Result<Self> {
        let (hosts, key, cluster) = (Hosts::start().await?, KeyPair::generate(), world.control.cluster().clone());
        let data = [("sshkey-name", "cluster"), ("ssh-publickey", &key.public), ("ssh-privatekey", &key.private)];
        cluster.apply(&object("v1", "Secret", SSH_SECRET, secret_data(&data))).await?;
        let mut _kubelets = JoinSet::new();
        _kubelets.spawn(report_boots(hosts.subscribe(), world.target.cluster().clone()));
        Ok(Self { robot: Robot::start(&hosts, RobotConfig::default()).await?, key, cluster, _kubelets })
    }

    /// Leads a controller to this account and its rescue systems.
    pub fn attach(&self, config: ControllerConfig) -> ControllerConfig {
        let port = format!("--rescue-ssh-port={}", self.robot.hosts().rescue_port());
        config.env("ROBOT_ENDPOINT", self.robot.endpoint()).flags([port])
    }

    /// A cluster that has the login and the rescue key.
    pub fn cluster(&self, name: &str) -> ClusterManifests {
        let mut manifests = ClusterManifests::new(name).spec(json!({
            "hetznerSecretRef": {"key": {"hetznerRobotUser": USER_KEY, "hetznerRobotPassword": PASSWORD_KEY}},
            "sshKeys": {"robotRescueSecretRef": key_reference()},
        }));
        manifests.secret = manifests.secret.with(secret_data(&[(USER_KEY, USER), (PASSWORD_KEY, PASSWORD)]));
        manifests
    }

    /// Adds a server, and a host for it whose hints name its first disk.
    pub async fn add_host(&self, name: &str, config: HostConfig) -> Result<Server> {
        let server = self.robot.add_server(config)?;
        let spec = json!({"serverID": server.number, "rootDeviceHints": {"wwn": server.host.wwns().first()}});
        let labels = json!({"metadata": {"labels": {HOST_LABEL: name}}});
        self.cluster.create(&hetzner_object("HetznerBareMetalHost", name, spec).with(labels)).await?;
        Ok(server)
    }

    /// A worker that takes any host.
    pub fn machine(&self, cluster: &str, name: &str) -> MachineManifests {
        let partitions = json!([
            {"mount": "/boot", "fileSystem": "ext4", "size": "1024M"},
            {"mount": "/", "fileSystem": "ext4", "size": "all"},
        ]);
        let spec = json!({
            "installImage": {"image": {"path": IMAGE_PATH}, "partitions": partitions},
            "sshSpec": {"secretRef": key_reference(), "portAfterInstallImage": self.robot.hosts().rescue_port()},
        });
        MachineManifests::bare_metal(cluster, name, spec)
    }

    /// A worker that takes only the host of this name.
    pub fn machine_on(&self, cluster: &str, name: &str, host: &str) -> MachineManifests {
        self.machine(cluster, name).spec(json!({"hostSelector": {"matchLabels": {HOST_LABEL: host}}}))
    }
}

async fn report_boots(mut changes: UnboundedReceiver<Change>, workload: Cluster) {
    while let Some(change) = changes.recv().await {
        let Change::Up(booted) = change else { continue };
        let status = json!({"conditions": node::conditions(true), "nodeInfo": {"bootID": booted.boot_id}});
        let report = || async {
            match workload.get(Kind::NODE, &booted.hostname).await? {
                Some(_) => workload.patch_status(Kind::NODE, &booted.hostname, &status).await,
                None => workload.create(&object("v1", "Node", &booted.hostname, json!({"status": status}))).await,
            }
        };
        // A kubelet that cannot reach its API server has nobody to tell.
        let _ = retry(report).await;
    }
}
