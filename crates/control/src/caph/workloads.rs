//! The connections to workload clusters. Each has its own, so one that hangs delays no other.

use std::collections::BTreeMap;
use std::time::Duration;

use herdsman_api::Meta;
use herdsman_api::caph::HetznerCluster;
use herdsman_api::core::{CertificateSigningRequest, Secret, SecretBytes};
use herdsman_plan::caph::cluster::{Step, WorkloadSecret};
use herdsman_plan::reason::{Cause, Reason};
use tokio::task::AbortHandle;

use super::engine::Engine;
use crate::cluster::{ApiError, Cluster, within};

pub const PATIENCE: Duration = Duration::from_secs(10);
/// A person is waiting, and learns that the cluster did not answer.
const REHEARSAL_PATIENCE: Duration = Duration::from_secs(1);
const SYSTEM_NAMESPACE: &str = "kube-system";

/// A workload cluster that has answered.
pub struct Workload {
    /// What the connection was made from.
    pub kubeconfig: SecretBytes,
    pub cluster: Cluster,
    /// The open requests of its kubelets, by name.
    pub requests: BTreeMap<String, CertificateSigningRequest>,
    watch: Option<AbortHandle>,
}

impl Drop for Workload {
    fn drop(&mut self) {
        self.watch.iter().for_each(AbortHandle::abort);
    }
}

impl Engine {
    /// The connection to a workload cluster, once that has answered.
    pub fn workload_of(&self, site: &HetznerCluster) -> Option<&Workload> {
        self.sites.get(&site.metadata.uid)?.workload.as_ref()
    }

    pub fn ask_ready(&mut self, site: &HetznerCluster) -> Option<()> {
        let has_failed = self.sites.get(&site.metadata.uid)?.memo.attempts.failure(Step::AskReady).is_some();
        let patience = match self.shared.control.rehearsal() {
            None => PATIENCE,
            Some(_) if has_failed => return None,
            Some(_) => REHEARSAL_PATIENCE,
        };
        let kubeconfig = self.world.kubeconfig_of(site)?.data.get("value").cloned().unwrap_or_default();
        let (known, key) = (self.workload_of(site).map(|workload| workload.cluster.clone()), site.metadata.clone());
        let work = async move {
            let unreachable = |why: String| Reason::new(Cause::WorkloadUnreachable, why);
            let cluster = match known {
                Some(cluster) => cluster,
                None => Cluster::connect_inline(kubeconfig.text().unwrap_or_default()).await.map_err(|error| {
                    unreachable(format!("the key value of its kubeconfig Secret cannot be used: {error}"))
                })?,
            };
            within(patience, cluster.ask_ready()).await.map_err(|error| unreachable(format!("/readyz: {error}")))?;
            Ok::<_, Reason>((kubeconfig, cluster))
        };
        self.run_call(site, Step::AskReady, work, move |engine, uid, (kubeconfig, cluster)| {
            if engine.sites.get(uid).is_some_and(|site| site.workload.is_none()) {
                let watch = engine.shared.options.approves_csrs.then(|| engine.watch_requests(&key, &cluster));
                let workload = Workload { kubeconfig, cluster, requests: BTreeMap::new(), watch };
                engine.sites.entry(uid.into()).or_default().workload = Some(workload);
            }
        });
        Some(())
    }

    pub fn sync_secrets(&mut self, site: &HetznerCluster, secrets: Vec<WorkloadSecret>) -> Option<()> {
        let (cluster, mandate) = (self.workload_of(site)?.cluster.clone(), self.mandate(site, site));
        let work = async move {
            mandate.confirm().await.map_err(|error| Reason::from(&error))?;
            for secret in &secrets {
                let what = format!("Secret {} of the workload cluster", secret.0);
                within(PATIENCE, sync(&cluster, secret)).await.map_err(|error| error.reason(&what))?;
            }
            Ok::<_, Reason>(secrets)
        };
        self.run_call(site, Step::SyncSecrets, work, |engine, uid, secrets| {
            engine.edit_site(uid, |memo| memo.synced = secrets)
        });
        Some(())
    }
}

/// Other keys in the Secret stay.
async fn sync(cluster: &Cluster, (name, data): &WorkloadSecret) -> Result<(), ApiError> {
    let Some(held) = cluster.get::<Secret>(SYSTEM_NAMESPACE, name).await? else {
        let metadata = Meta { name: name.clone(), namespace: SYSTEM_NAMESPACE.into(), ..Meta::default() };
        return cluster.create(&Secret { metadata, data: data.clone(), ..Secret::default() }).await.map(drop);
    };
    let mut wanted = held.clone();
    wanted.data.extend(data.clone());
    if wanted == held { Ok(()) } else { cluster.replace(&wanted).await.map(drop) }
}
