//! The Secrets that a host needs, and what a change of one means.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use herdsman_api::caph::{HostError, HostState, KeyPairReference, SecretReference, SecretStatus};
use herdsman_api::core::{Secret, SecretBytes};
use sha2::{Digest, Sha256};

use super::pass::{Halt, Pass, Step};
use super::words::{self, Mark};
use crate::reason::{Cause, Reason};

/// A Secret as the original records it: with the SHA-256 of its data as compact JSON.
pub fn secret_status(secret: &Secret) -> SecretStatus {
    let json = serde_json::to_vec(&secret.data).unwrap_or_default();
    SecretStatus {
        credentials: SecretReference {
            name: secret.metadata.name.clone(),
            namespace: secret.metadata.namespace.clone(),
        },
        credentials_data_hash: BASE64_STANDARD.encode(Sha256::digest(json)),
        credentials_version: String::new(),
    }
}

fn has_changed(recorded: Option<&SecretStatus>, now: &SecretStatus) -> bool {
    let hash = recorded.map_or("", |recorded| &recorded.credentials_data_hash);
    !hash.is_empty() && hash != now.credentials_data_hash
}

fn missing(name: &str) -> Reason {
    Reason::new(Cause::SecretUnusable, format!("there is no Secret {name:?}"))
}

fn check_keys<const N: usize>(secret: &Secret, keys: [&String; N]) -> Result<(), Reason> {
    let Some(key) = keys.into_iter().find(|key| secret.text(key).is_none()) else { return Ok(()) };
    Err(Reason::new(Cause::SecretUnusable, format!("Secret {} has nothing under {key:?}", secret.metadata.name)))
}

fn key_pair(secret: Option<&Secret>, reference: &KeyPairReference, absent: Mark) -> Step<SecretStatus> {
    let secret = secret.ok_or_else(|| Halt::marked(absent, missing(&reference.name)))?;
    check_keys(secret, [&reference.key.name, &reference.key.public_key, &reference.key.private_key])
        .map_err(|reason| Halt::error(HostError::Preparation, words::BAD_KEY, reason))?;
    Ok(secret_status(secret))
}

impl Pass<'_> {
    /// Checks the key pairs of a host that is being provisioned. Says whether a new key has made it start again.
    pub(super) fn check_secrets(&mut self, state: HostState) -> Step<bool> {
        if state == HostState::Provisioned {
            return Ok(false);
        }
        let site = self.view.site.ok_or_else(|| self.no_site())?;
        let rescue = key_pair(self.view.rescue_key, &site.spec.ssh_keys.rescue, words::NO_RESCUE_KEY)?;
        let system = self.system_key()?;
        if state != HostState::EnsureProvisioned {
            self.bootstrap_data()?;
        }
        let keys = &mut self.status().ssh_status;
        let is_rescue_new = has_changed(keys.current_rescue.replace(rescue.clone()).as_ref(), &rescue);
        let is_system_new = has_changed(keys.current_os.replace(system.clone()).as_ref(), &system);
        keys.rescue_key.take_if(|_| is_rescue_new);
        keys.os_key.take_if(|_| is_system_new);
        // Either way the host needs a fresh rescue system: to be let in, or to be installed once more.
        let restarts = if state == HostState::EnsureProvisioned { is_system_new } else { is_rescue_new };
        if restarts {
            self.start_round();
        }
        Ok(restarts)
    }

    /// Checks that a provisioned host's key pair is the one that it was installed with.
    pub(super) fn check_system_key(&mut self) -> Step {
        let system = self.system_key()?;
        let recorded = &mut self.status().ssh_status.current_os;
        if has_changed(recorded.as_ref(), &system) {
            let detail = format!("Secret {} has changed since the host was installed", system.credentials.name);
            let reason = Reason::new(Cause::SecretUnusable, detail);
            return Err(Halt::error(HostError::Registration, words::BAD_KEY, reason));
        }
        *recorded = Some(system);
        Ok(())
    }

    fn system_key(&self) -> Step<SecretStatus> {
        let spec =
            self.stored().ssh_spec.as_ref().ok_or_else(|| Reason::invalid("spec.status.sshSpec", "is missing"))?;
        key_pair(self.view.system_key, &spec.secret_ref, words::NO_SYSTEM_KEY)
    }

    pub(super) fn check_login(&self) -> Step {
        let reference = &self.view.site.ok_or_else(|| self.no_site())?.spec.credentials;
        let secret = self.view.credentials.ok_or_else(|| Halt::marked(words::NO_LOGIN, missing(&reference.name)))?;
        check_keys(secret, [&reference.key.hetzner_robot_user, &reference.key.hetzner_robot_password])
            .map_err(|reason| Halt::marked(words::BAD_LOGIN, reason))
    }

    pub(super) fn bootstrap_data(&self) -> Step<SecretBytes> {
        let name = self.stored().user_data.as_ref().map_or("", |reference| &reference.name);
        let data = self.view.bootstrap.ok_or_else(|| missing(name))?.data.get("value").cloned();
        data.ok_or_else(|| {
            Reason::new(Cause::SecretUnusable, format!("Secret {name} has nothing under \"value\"")).into()
        })
    }

    fn no_site(&self) -> Reason {
        Reason::new(
            Cause::AwaitingCluster,
            format!("there is no HetznerCluster {:?}", self.stored().hetzner_cluster_ref),
        )
    }
}
