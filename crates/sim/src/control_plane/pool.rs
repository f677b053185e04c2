//! Control planes that the tests of one process use in turn.

use std::ops::Deref;
use std::path::PathBuf;
use std::process::Output;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use serde_json::json;

use super::{ControlPlane, ControlPlaneConfig, User, wipe};
use crate::cluster::Cluster;
use crate::lock;

static IDLE: Mutex<Vec<Arc<ControlPlane>>> = Mutex::new(Vec::new());

/// Sole use of a clean control plane and a fresh namespace in it, until dropped.
pub struct Lease {
    loan: Arc<Loan>,
    cluster: Cluster,
}

/// Returns a control plane to the pool when dropped.
struct Loan(Arc<ControlPlane>);

impl Lease {
    /// Takes an idle control plane with this configuration, or starts one. It never waits for
    /// another lease to end, so a test may hold several.
    pub async fn take(config: ControlPlaneConfig) -> Result<Self> {
        let idle = {
            let mut idle = lock(&IDLE);
            idle.retain(|plane| plane.is_reusable());
            let position = idle.iter().position(|plane| plane.config == config);
            position.map(|position| idle.remove(position))
        };
        let plane = match idle {
            Some(plane) => {
                wipe::wipe(&plane.admin()?).await?;
                plane
            }
            None => Arc::new(ControlPlane::start(config).await?),
        };
        Self::enter(Arc::new(Loan(plane)), &fresh_namespace()).await
    }

    /// Another fresh namespace in the same control plane, which stays out of the pool until both leases have ended.
    pub async fn next_door(&self) -> Result<Self> {
        Self::enter(self.loan.clone(), &fresh_namespace()).await
    }

    /// Starts a control plane that ends with the lease, for work in the given namespace.
    pub async fn dedicated(config: ControlPlaneConfig, namespace: &str) -> Result<Self> {
        let plane = ControlPlane::start(config).await?;
        plane.retire();
        Self::enter(Arc::new(Loan(Arc::new(plane))), namespace).await
    }

    async fn enter(loan: Arc<Loan>, namespace: &str) -> Result<Self> {
        let cluster = loan.0.access().connect(User::Admin, namespace)?;
        let manifest = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}});
        cluster.apply(&manifest).await?;
        Ok(Self { loan, cluster })
    }

    /// An administrator's client for the lease's namespace.
    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    /// The lease's namespace.
    pub fn namespace(&self) -> &str {
        self.cluster.namespace()
    }

    /// A kubeconfig file that leads straight to the API server and the lease's namespace.
    pub fn kubeconfig(&self, user: User) -> Result<PathBuf> {
        self.access().kubeconfig(user, self.namespace())
    }

    /// Runs the real kubectl as the administrator, in the lease's namespace.
    pub async fn kubectl(&self, args: &[&str], stdin: &str) -> Result<Output> {
        self.kubectl_in(self.namespace(), args, stdin).await
    }

    pub(crate) fn config(&self) -> &ControlPlaneConfig {
        &self.config
    }
}

impl Deref for Lease {
    type Target = ControlPlane;

    fn deref(&self) -> &ControlPlane {
        &self.loan.0
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        if self.0.is_reusable() {
            lock(&IDLE).push(self.0.clone());
        }
    }
}

fn fresh_namespace() -> String {
    format!("test-{:08x}", rand::random::<u32>())
}
