//! The life of one instance's kubelet.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use http::StatusCode;
use http::header::CONTENT_TYPE;
use jiff::Timestamp;
use serde_json::json;
use tokio::sync::watch;
use tokio::time::sleep;

use super::{Fleet, node};
use crate::ec2::{Instance, InstanceState};
use crate::kind::Kind;
use crate::lock;

const FIRST_RETRY: Duration = Duration::from_millis(50);
const LONGEST_RETRY: Duration = Duration::from_secs(2);

pub(super) struct Kubelet {
    fleet: Arc<Fleet>,
    instance: Instance,
    /// Once it has joined, a kubelet has a certificate and needs its token no longer.
    has_joined: bool,
}

impl Kubelet {
    /// Follows an instance through every start and stop, until it is terminated.
    pub async fn run(fleet: Arc<Fleet>, instance: Instance, mut state: watch::Receiver<InstanceState>) -> Result<()> {
        let mut kubelet = Self { fleet: fleet.clone(), instance, has_joined: false };
        let is_running = |state: &InstanceState| *state == InstanceState::Running;
        while state.wait_for(is_running).await.is_ok() {
            tokio::select! {
                biased;
                _ = async { state.wait_for(|state| !is_running(state)).await.map(drop) } => {}
                result = kubelet.boot() => result?,
            }
            fleet.power_off(&kubelet.instance);
            sleep(fleet.config.unknown_after).await;
            node::set_reachable(&fleet.cluster, &kubelet.instance, false).await?;
        }
        Ok(())
    }

    /// Runs for as long as the instance does.
    async fn boot(&mut self) -> Result<()> {
        let fleet = self.fleet.clone();
        sleep(fleet.config.boot_time).await;
        let mut pause = FIRST_RETRY;
        loop {
            (fleet.rules.subscribe()).wait_for(|rules| rules.admit(&self.instance)).await?;
            if self.register().await.is_ok() {
                break;
            }
            sleep(pause).await;
            pause = LONGEST_RETRY.min(pause * 2);
        }
        self.has_joined = true;
        fleet.power_on(&self.instance);
        loop {
            sleep(fleet.config.heartbeat.unwrap_or(Duration::MAX)).await;
            self.beat().await;
        }
    }

    async fn register(&self) -> Result<()> {
        let fleet = &self.fleet;
        let token = match self.has_joined {
            true => &fleet.admin_token,
            false => bootstrap_token(&self.instance.user_data).unwrap_or_default(),
        };
        let _slot = fleet.connections.acquire().await?;
        let node = node::manifest(&self.instance, &lock(&fleet.taints));
        let request = fleet.http.post(&fleet.nodes_url).bearer_auth(token);
        let request = request.header(CONTENT_TYPE, "application/json");
        let reply = request.body(node.to_string()).send().await?;
        let (status, outcome) = (reply.status(), reply.error_for_status_ref().map(drop));
        // The connection is reused only once the answer has been read.
        reply.bytes().await?;
        match status {
            StatusCode::CONFLICT => node::set_reachable(&fleet.cluster, &self.instance, true).await,
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                *lock(&fleet.refusals).entry(self.instance.id.clone()).or_default() += 1;
                Ok(outcome?)
            }
            _ => Ok(outcome?),
        }
    }

    async fn beat(&self) {
        let name = &self.instance.private_dns_name;
        if self.fleet.live.borrow().contains(name) {
            let ready = json!({"type": "Ready", "lastHeartbeatTime": node::stamp(Timestamp::now())});
            let patch = json!({"status": {"conditions": [ready]}});
            // A kubelet whose Node was deleted carries on without one.
            let _ = self.fleet.cluster.merge_status(Kind::NODE, name, &patch).await;
        }
    }
}

/// The first word of the user data that has the form of a bootstrap token.
pub fn bootstrap_token(user_data: &str) -> Option<&str> {
    user_data
        .split(|c: char| !(c.is_ascii_lowercase() || c.is_ascii_digit() || c == '.'))
        .find(|word| word.split('.').map(str::len).eq([6, 16]))
}
