//! Whether the workload cluster answers, and the credentials that its cloud controller needs.

use std::collections::BTreeMap;

use herdsman_api::caph::HetznerCluster;
use herdsman_api::core::{Secret, SecretBytes};

use super::{ClusterCall, Draft, Member, Step};
use crate::caph::conditions::{Aspect, Words};
use crate::reason::{Cause, Reason};
use crate::standing::after;

const CONNECTED: Aspect = Aspect::named("TargetClusterReady", "Ready");
const SYNCED: Aspect = Aspect::named("TargetClusterSecretReady", "Ready");
/// The name under which Hetzner's own cloud controller and storage driver look for their Secret.
const HETZNERS_NAME: &str = "hcloud";

/// The name of a Secret in `kube-system` of the workload cluster, and keys that it must have.
pub type WorkloadSecret = (String, BTreeMap<String, SecretBytes>);

impl Draft<'_> {
    pub(super) fn visit_workload(&mut self) {
        let (view, attempts) = (self.view, self.sheet.attempts);
        let is_due = |draft: &mut Self, step| {
            let done_at = attempts.done_at(step).filter(|_| attempts.failure(step).is_none());
            done_at.is_none_or(|at| draft.sheet.reached(after(at, view.settings.drift_period)))
        };
        if !view.has_kubeconfig {
            let reason = Reason::new(Cause::AwaitingApiServer, "the cluster has no kubeconfig Secret yet");
            return self.note_silence(Words("KubeConfigNotFound", "CreationFailed"), reason);
        }
        if is_due(self, Step::AskReady) {
            self.sheet.call(ClusterCall::AskReady);
        }
        if let Some(failed) = attempts.failure(Step::AskReady) {
            let detail = &failed.failure.reason.detail;
            return match attempts.done_at(Step::AskReady).is_some() || view.members.iter().any(Member::has_node) {
                true => self.note_silence(
                    Words("KubeAPIServerNotResponding", "CreationFailed"),
                    Reason::new(Cause::WorkloadUnreachable, detail),
                ),
                false => self.note_silence(
                    Words("TargetClusterControlPlaneNotReady", "CreationFailed"),
                    Reason::new(Cause::AwaitingApiServer, detail),
                ),
            };
        }
        if attempts.done_at(Step::AskReady).is_none() {
            return;
        }
        self.sheet.board().pass(CONNECTED);
        let Some(credentials) = view.credentials.filter(|_| !view.site.spec.skip_workload_secret) else {
            return self.sheet.board().clear(SYNCED);
        };
        let wanted = secrets(&self.sheet.object, credentials);
        if wanted != view.memo.synced || is_due(self, Step::SyncSecrets) {
            self.sheet.call(ClusterCall::SyncSecrets(wanted));
        }
        if let Some(failed) = attempts.failure(Step::SyncSecrets) {
            self.hold_up(SYNCED, Words("TargetSecretSyncFailed", "SyncingSecretFailed"), failed.failure.reason.clone());
        } else if attempts.done_at(Step::SyncSecrets).is_some() {
            self.sheet.board().pass(SYNCED);
        }
    }

    fn note_silence(&mut self, word: Words, reason: Reason) {
        if !self.view.site.spec.skip_workload_secret {
            self.sheet.board().fail(
                SYNCED,
                Words("TargetClusterControlPlaneNotReady", "ControlPlaneNotReady"),
                &reason,
            );
        }
        self.hold_up(CONNECTED, word, reason);
    }
}

fn secrets(site: &HetznerCluster, credentials: &Secret) -> Vec<WorkloadSecret> {
    let (reference, keys) = (&site.spec.credentials, &site.spec.credentials.key);
    let robot = [(&keys.hetzner_robot_user, "robot-user"), (&keys.hetzner_robot_password, "robot-password")];
    let robot = robot.into_iter().filter(|_| !keys.hetzner_robot_user.is_empty());
    let copies: Vec<_> = robot.chain([(&keys.hcloud_token, "token")]).filter(|(key, _)| !key.is_empty()).collect();
    let value = |key: &str| SecretBytes::from(credentials.text(key).unwrap_or_default());

    let mut data: BTreeMap<_, _> = copies.iter().map(|&(key, _)| (key.clone(), value(key))).collect();
    data.extend(site.status.network.iter().map(|network| ("network".into(), network.id.to_string().into())));
    if let Some(endpoint) = &site.spec.control_plane_endpoint {
        data.insert("apiserver-host".into(), endpoint.host.as_str().into());
        data.insert("apiserver-port".into(), endpoint.port.to_string().into());
    }
    let own = (reference.name != HETZNERS_NAME).then(|| (reference.name.clone(), data.clone()));
    data.extend(copies.iter().map(|&(key, usual)| (usual.into(), value(key))));
    own.into_iter().chain([(HETZNERS_NAME.into(), data)]).collect()
}
