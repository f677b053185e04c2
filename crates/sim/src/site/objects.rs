//! Reading and writing objects in whichever cluster their kind belongs to.

use anyhow::Result;
use serde_json::Value;

use super::Site;
use crate::cluster::{Cluster, Object};
use crate::kind::{CLUSTER_API, HETZNER_API, Kind, MACHINE_API};

/// Panics with the whole chain of causes.
pub(crate) fn must<T>(result: Result<T>) -> T {
    result.unwrap_or_else(|error| panic!("{error:#}"))
}

impl Site {
    /// Machine kinds, Secrets, Events and Leases are in the control cluster, all else in the target.
    pub(super) fn home(&self, kind: Kind) -> &Cluster {
        let is_control = [Kind::SECRET, Kind::EVENT, Kind::LEASE].contains(&kind);
        match is_control || [MACHINE_API, CLUSTER_API, HETZNER_API].contains(&kind.api_version) {
            true => self.control.cluster(),
            false => self.target.cluster(),
        }
    }

    /// Creates or updates an object by server-side apply, and returns it.
    pub async fn apply(&self, manifest: &Value) -> Value {
        let home = match manifest.text("/metadata/namespace") {
            "kube-system" => self.target.cluster(),
            _ => {
                let plural = manifest.text("/kind").to_lowercase() + "s";
                self.home(Kind::namespaced(manifest.text("/apiVersion"), &plural))
            }
        };
        must(home.apply(manifest).await)
    }

    /// The object, which must exist.
    pub async fn get(&self, kind: Kind<'_>, name: &str) -> Value {
        let object = self.find(kind, name).await;
        object.unwrap_or_else(|| panic!("{}/{name} does not exist", kind.plural))
    }

    /// The object, if it exists.
    pub async fn find(&self, kind: Kind<'_>, name: &str) -> Option<Value> {
        must(self.home(kind).get(kind, name).await)
    }

    /// The objects of a kind, by name.
    pub async fn list(&self, kind: Kind<'_>) -> Vec<Value> {
        must(self.home(kind).list(kind).await)
    }

    /// Changes an object with a JSON merge patch, and returns it.
    pub async fn patch(&self, kind: Kind<'_>, name: &str, patch: Value) -> Value {
        must(self.home(kind).patch(kind, name, &patch).await)
    }

    /// Merges `status` into an object's status, and returns the object.
    pub async fn patch_status(&self, kind: Kind<'_>, name: &str, status: Value) -> Value {
        must(self.home(kind).patch_status(kind, name, &status).await)
    }

    /// Asks for an object's deletion, without waiting for it.
    pub async fn delete(&self, kind: Kind<'_>, name: &str) {
        must(self.home(kind).delete(kind, name).await);
    }

    /// All Nodes.
    pub async fn nodes(&self) -> Vec<Value> {
        self.list(Kind::NODE).await
    }

    /// The Events of the control namespace.
    pub async fn events(&self) -> Vec<Value> {
        self.list(Kind::EVENT).await
    }

    /// Runs the real kubectl in the control namespace, where it must succeed, and returns its output.
    pub async fn kubectl(&self, args: &[&str], stdin: &str) -> String {
        let output = must(self.control.kubectl(args, stdin).await);
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "kubectl {args:?}: {complaint}");
        String::from_utf8_lossy(&output.stdout).into_owned()
    }
}
