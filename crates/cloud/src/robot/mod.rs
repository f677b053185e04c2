//! Hetzner Robot, which manages dedicated servers.
//!
//! Provisioning a host costs five calls of its own: its reset types, arming rescue, a reset, disarming
//! and the new name. The lists of servers and keys are read once for all hosts of an account.

mod client;
mod endpoint;
mod replies;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use herdsman_api::core::SecretBytes;
use herdsman_plan::fault::{CloudError, Fault};
use herdsman_plan::fence::{Clearance, Reset};
use herdsman_plan::remote::{Rescue, ResetType, RobotKey, RobotServer};
use parking_lot::Mutex;
use serde::de::{DeserializeOwned, IgnoredAny};
use tokio::time::Instant;

use crate::access::trim_credential;
use crate::clouds::Wire;
use crate::memo::Memo;
use crate::{Authority, BudgetLevel, Invalid, SshKey};
use client::{Call, Client};
use endpoint::Endpoint;
use replies::{KeyReply, RescueReply, ResetReply, ServerReply};

const PROVIDER: &str = "robot";
/// How long the lists of servers and keys are kept.
const KEEP: Duration = Duration::from_secs(300);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Login {
    user: String,
    password: String,
}

/// The accounts that have been used. They are kept for good, because a rejected login must never be forgotten.
#[derive(Default)]
pub(crate) struct Robots(Mutex<HashMap<Login, Robot>>);

impl Robots {
    pub fn get(&self, wire: &Wire, user: &SecretBytes, password: &SecretBytes) -> Result<Robot, Invalid> {
        let text = |field, bytes: &SecretBytes| {
            let text = str::from_utf8(bytes.expose()).ok().map(trim_credential).filter(|text| !text.is_empty());
            text.map(String::from).ok_or_else(|| Invalid::new(field, "must be UTF-8 text that is not empty"))
        };
        let login = Login { user: text("Robot user", user)?, password: text("Robot password", password)? };
        let open = |login: &Login| Robot {
            client: Client::new(wire.clone(), login.clone()),
            servers: Arc::default(),
            keys: Arc::default(),
        };
        Ok(self.0.lock().entry(login).or_insert_with_key(open).clone())
    }

    pub fn budgets(&self) -> Vec<BudgetLevel> {
        self.0.lock().values().flat_map(|robot| robot.client.budgets()).collect()
    }
}

/// Robot as seen with one credential. Clones share its budgets and caches.
///
/// An unknown server is [`Fault::VmUnknown`]. A call that would have to wait long for the rate limit is
/// [`Fault::Throttled`]. After one [`Fault::Credentials`] every call fails that way without being sent.
#[derive(Clone)]
pub struct Robot {
    client: Arc<Client>,
    servers: Arc<Memo<Arc<HashMap<u64, RobotServer>>>>,
    keys: Arc<tokio::sync::Mutex<Option<Keys>>>,
}

struct Keys {
    known: Vec<RobotKey>,
    until: Instant,
}

impl Robot {
    /// A server's addresses. That it is unknown or has no IPv4 address is never concluded from a kept list.
    pub async fn server(&self, number: u64) -> Result<RobotServer, CloudError> {
        self.client.ensure_not_rejected()?;
        match self.servers.get(|| self.list_servers()).await?.get(&number).filter(|server| server.ipv4.is_some()) {
            Some(server) => Ok(server.clone()),
            None => Ok(self.client.call::<ServerReply>(Call::read(Endpoint::GetServer, number)).await?.into()),
        }
    }

    async fn list_servers(&self) -> Result<(Arc<HashMap<u64, RobotServer>>, Duration), CloudError> {
        let replies = self.list::<ServerReply>(Endpoint::ListServers).await?;
        let servers = replies.into_iter().map(RobotServer::from).map(|server| (server.number, server));
        Ok((Arc::new(servers.collect()), KEEP))
    }

    /// Finds a key by its fingerprint, whatever it is called there, or else stores it under this name.
    pub async fn ensure_key(&self, name: &str, key: &SshKey, authority: &Authority) -> Result<RobotKey, CloudError> {
        let find = |keys: &Keys| keys.known.iter().find(|known| known.fingerprint == key.fingerprint()).cloned();
        let mut kept = self.keys.lock().await;
        let keys = match kept.take().filter(|keys| Instant::now() < keys.until) {
            Some(keys) => kept.insert(keys),
            None => kept.insert(self.list_keys().await?),
        };
        if let Some(found) = find(keys) {
            return Ok(found);
        }
        let form = [("name", trim_credential(name)), ("data", key.public_key())];
        match self.client.call::<KeyReply>(Call::write(Endpoint::CreateKey, 0, &form, authority)).await {
            Ok(created) => Ok(keys.known.push_mut(created.into()).clone()),
            Err(refusal) if refusal.code == "KEY_ALREADY_EXISTS" => {
                find(kept.insert(self.list_keys().await?)).ok_or(refusal.error)
            }
            Err(refusal) => Err(refusal.error),
        }
    }

    async fn list_keys(&self) -> Result<Keys, CloudError> {
        let known = self.list::<KeyReply>(Endpoint::ListKeys).await?.into_iter().map(Into::into).collect();
        Ok(Keys { known, until: Instant::now() + KEEP })
    }

    /// Robot answers an empty list with an error.
    async fn list<T: DeserializeOwned>(&self, endpoint: Endpoint) -> Result<Vec<T>, CloudError> {
        match self.client.call(Call::read(endpoint, 0)).await {
            Err(refusal) if matches!(refusal.code.as_str(), "NOT_FOUND" | "SERVER_NOT_FOUND") => Ok(Vec::new()),
            result => Ok(result?),
        }
    }

    /// The resets that a server offers, which may be none.
    pub async fn reset_types(&self, number: u64) -> Result<Vec<ResetType>, CloudError> {
        match self.client.call::<ResetReply>(Call::read(Endpoint::GetResetTypes, number)).await {
            Err(refusal) if refusal.code == "RESET_NOT_AVAILABLE" => Ok(Vec::new()),
            reply => Ok(reply?.reset.types.iter().filter_map(|name| name.parse().ok()).collect()),
        }
    }

    /// What the server's next boot will start.
    pub async fn rescue(&self, number: u64) -> Result<Rescue, CloudError> {
        let reply: RescueReply = self.client.call(Call::read(Endpoint::GetRescue, number)).await?;
        Ok(if reply.rescue.active { Rescue::Armed } else { Rescue::Disarmed })
    }

    /// Makes the next boot start the rescue system, with this stored key in place of any that was armed before.
    pub async fn arm_rescue(&self, number: u64, fingerprint: &str, authority: &Authority) -> Result<(), CloudError> {
        let form = [("os", "linux"), ("authorized_key[]", fingerprint)];
        let arm = || self.client.call::<IgnoredAny>(Call::write(Endpoint::ActivateRescue, number, &form, authority));
        let mut result = arm().await;
        if result.as_ref().is_err_and(|refusal| refusal.code == "BOOT_ALREADY_ENABLED") {
            self.disarm_rescue(number, authority).await?;
            result = arm().await;
        }
        if result.as_ref().is_err_and(|refusal| refusal.code == "INVALID_INPUT") {
            // Someone may have deleted the key.
            *self.keys.lock().await = None;
        }
        Ok(result.map(drop)?)
    }

    /// Makes the next boot start from the disks, whether or not rescue is armed.
    pub async fn disarm_rescue(&self, number: u64, authority: &Authority) -> Result<(), CloudError> {
        self.change(Call::write(Endpoint::DeactivateRescue, number, &[], authority)).await
    }

    /// Sets the name that Robot shows for a server.
    pub async fn rename(&self, number: u64, name: &str, authority: &Authority) -> Result<(), CloudError> {
        self.change(Call::write(Endpoint::RenameServer, number, &[("server_name", name)], authority)).await
    }

    /// Sends one software or hardware reset to the server whose number the clearance names, if it still holds.
    /// After [`Fault::Unavailable`] the reset may have happened; after any other fault it has not.
    pub async fn reset(
        &self,
        kind: ResetType,
        clearance: Clearance<Reset>,
        authority: &Authority,
    ) -> Result<(), CloudError> {
        let (Ok(number), ResetType::Software | ResetType::Hardware) = (clearance.vm_id().parse(), kind) else {
            let message = format!("Robot Reset: type {kind} is never sent to server {}", clearance.vm_id());
            return Err(CloudError::new(Fault::Refused, message));
        };
        let form = [("type", &*kind.to_string())];
        let call = Call::write(Endpoint::Reset, number, &form, authority);
        self.change(Call { cleared_until: Some(clearance.valid_until()), ..call }).await
    }

    async fn change(&self, call: Call<'_>) -> Result<(), CloudError> {
        Ok(self.client.call::<IgnoredAny>(call).await.map(drop)?)
    }
}

impl fmt::Debug for Robot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Robot").finish_non_exhaustive()
    }
}
