//! A real etcd and kube-apiserver on loopback, with other Kubernetes servers on request.

mod access;
mod audit;
mod crds;
mod pool;
mod servers;
mod wipe;

use std::process::{Output, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use tokio::io::AsyncWriteExt;

pub(crate) use access::Identity;
pub use access::{Access, User};
pub(crate) use crds::Definition;
pub use pool::Lease;
use servers::Servers;
pub(crate) use wipe::remove;

use crate::cluster::Cluster;
use crate::ledger::Ledger;
use crate::process::Process;
use crate::programs::Bundle;

/// Lets a bootstrap token register a Node. The label marks the binding as part of a clean cluster.
const BOOTSTRAP_RBAC: &str = r#"
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: register-node}
rules: [{apiGroups: [""], resources: [nodes], verbs: [create]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: register-node, labels: {kubernetes.io/bootstrapping: sim}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: register-node}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:bootstrappers"}]
"#;

/// What a control plane runs. The default is etcd and kube-apiserver alone.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ControlPlaneConfig {
    /// Custom resource definitions, as YAML.
    pub crds: String,
    /// The controllers of kube-controller-manager, which is not started if there are none.
    pub controllers: Vec<&'static str>,
    /// Whether kube-scheduler runs.
    pub scheduler: bool,
    /// Whether to keep the log that [`ControlPlane::audited_requests`] reads.
    pub audit: bool,
    /// Whether the API server answers 401 to every request without credentials.
    pub refuses_anonymous: bool,
}

impl ControlPlaneConfig {
    /// Adds the scheduler and the controllers behind workloads, disruption budgets and claims.
    pub fn with_workloads(mut self) -> Self {
        self.scheduler = true;
        self.controllers.extend([
            "daemonset",
            "deployment",
            "disruption",
            "garbagecollector",
            "persistentvolume-binder",
            "podgc",
            "replicaset",
            "serviceaccount",
            "statefulset",
        ]);
        self
    }
}

/// A running control plane. It is tied to no runtime, and ends when dropped.
pub struct ControlPlane {
    servers: Servers,
    config: ControlPlaneConfig,
    reusable: AtomicBool,
}

impl ControlPlane {
    /// Installs the programs if need be, starts them and waits until they serve.
    pub async fn start(config: ControlPlaneConfig) -> Result<Self> {
        Self::start_as(config, &Identity::new(&[])?).await
    }

    pub(crate) async fn start_as(config: ControlPlaneConfig, identity: &Identity) -> Result<Self> {
        let programs = Bundle::KUBERNETES.install().await?;
        let mut servers = Servers::start(programs, &config, identity).await?;
        let admin = servers.access.connect(User::Admin, "default")?;
        admin.apply_yaml(BOOTSTRAP_RBAC).await?;
        // First, because the garbage collector looks for new kinds only every 30 seconds.
        crds::install(&admin, &config.crds).await?;
        if !config.controllers.is_empty() {
            let flags = vec![
                format!("--controllers={}", config.controllers.join(",")),
                // Or it would create its default folder under /usr.
                "--flex-volume-plugin-dir=flex".into(),
            ];
            servers.start_client("kube-controller-manager", flags).await?;
        }
        if config.scheduler {
            servers.start_client("kube-scheduler", Vec::new()).await?;
        }
        Ok(Self { servers, config, reusable: AtomicBool::new(true) })
    }

    /// The API server's address and credentials.
    pub fn access(&self) -> &Access {
        &self.servers.access
    }

    /// An administrator's client for the namespace `default`.
    pub fn admin(&self) -> Result<Cluster> {
        self.access().connect(User::Admin, "default")
    }

    /// The servers, etcd first.
    pub fn processes(&self) -> &[Process] {
        self.servers.processes()
    }

    /// Installs or upgrades definitions and waits until they serve. The control plane then differs
    /// from its configuration, so no later [`Lease`] gets it.
    pub async fn install_crds(&self, yaml: &str) -> Result<()> {
        self.retire();
        crds::install(&self.admin()?, yaml).await
    }

    /// Keeps this control plane from being leased again.
    pub fn retire(&self) {
        self.reusable.store(false, Ordering::Relaxed);
    }

    /// Every request so far of [`User::Controller`] or [`User::Restricted`].
    pub fn audited_requests(&self, user: User) -> Result<Ledger> {
        audit::read(&self.servers.scratch, user)
    }

    /// Runs the real kubectl as the administrator.
    pub async fn kubectl_in(&self, namespace: &str, args: &[&str], stdin: &str) -> Result<Output> {
        let kubeconfig = self.access().kubeconfig(User::Admin, namespace)?;
        let mut child = tokio::process::Command::new(self.kubectl_path())
            .args(args)
            .env_clear()
            .env("HOME", self.servers.scratch.path())
            .env("KUBECONFIG", kubeconfig)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let pipe = child.stdin.take();
        let feed = async move {
            if let Some(mut pipe) = pipe {
                // If kubectl stops reading, its own output says why.
                let _ = pipe.write_all(stdin.as_bytes()).await;
            }
        };
        Ok(tokio::join!(feed, child.wait_with_output()).1?)
    }

    /// Where kubectl is.
    pub fn kubectl_path(&self) -> std::path::PathBuf {
        self.servers.programs.path("kubectl")
    }

    fn is_reusable(&self) -> bool {
        let running = |process: &Process| process.exit_status().is_none();
        self.reusable.load(Ordering::Relaxed) && self.processes().iter().all(running)
    }
}
