//! Sends requests within the limits, and keeps bad credentials from locking everyone out.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use herdsman_plan::fault::{CloudError, Fault};
use http::header::CONTENT_TYPE;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use strum::VariantArray;
use tokio::sync::OwnedMutexGuard;
use tokio::time::{Instant, sleep, timeout_at};

use super::endpoint::Endpoint;
use super::replies::Refusal;
use super::{Login, PROVIDER};
use crate::budget::{Budget, Limit, Priority, Turn, retry_delay};
use crate::clouds::{BudgetLevel, CallReport, Wire, read_body, root_cause};
use crate::provider::{Authority, ensure_authority};

const BASE_URL: &str = "https://robot-ws.your-server.de";
/// How long a call waits for its budget. The next reset can be over a minute away, which the host should report.
const PATIENCE: Duration = Duration::from_secs(2);
/// Room for tens of thousands of servers.
const MAX_REPLY_BYTES: usize = 32 << 20;

pub(super) struct Client {
    wire: Wire,
    login: Login,
    /// In the order of [`Endpoint::VARIANTS`].
    budgets: Vec<Mutex<Arc<Budget>>>,
    /// Whether Robot has accepted the credentials. Until then the one call in flight holds the lock.
    accepted: Arc<tokio::sync::Mutex<bool>>,
    /// Three failed logins block the caller's address for ten minutes, so there is never a second.
    rejected: OnceLock<CloudError>,
}

/// One call.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    pub endpoint: Endpoint,
    /// Unused where the endpoint concerns no server.
    pub server: u64,
    pub form: &'a [(&'a str, &'a str)],
    pub authority: Option<&'a Authority>,
    /// When the clearance lapses. A cleared call is never repeated once it may have had its effect.
    pub cleared_until: Option<Timestamp>,
}

impl<'a> Call<'a> {
    pub fn read(endpoint: Endpoint, server: u64) -> Self {
        Self { endpoint, server, form: &[], authority: None, cleared_until: None }
    }

    pub fn write(endpoint: Endpoint, server: u64, form: &'a [(&'a str, &'a str)], authority: &'a Authority) -> Self {
        Self { form, authority: Some(authority), ..Self::read(endpoint, server) }
    }

    fn may_send(&self) -> Result<(), Refusal> {
        if self.cleared_until.is_some_and(|until| Timestamp::now() >= until) {
            return Err(Refusal::new(self.endpoint, Fault::Lapsed, "not sent, because the clearance is too old"));
        }
        let action = format_args!("Robot {}", self.endpoint);
        Ok(self.authority.map_or(Ok(()), |authority| ensure_authority(authority, action))?)
    }
}

impl Client {
    pub fn new(wire: Wire, login: Login) -> Arc<Self> {
        let budgets = Endpoint::VARIANTS.iter().map(|endpoint| Mutex::new(Budget::new(endpoint.limit()))).collect();
        Arc::new(Self { wire, login, budgets, accepted: Arc::default(), rejected: OnceLock::new() })
    }

    pub fn budgets(&self) -> Vec<BudgetLevel> {
        let level = |&endpoint: &Endpoint| {
            let budget = self.budget(endpoint);
            let (remaining, waiting) = (budget.remaining(), budget.waiting());
            BudgetLevel { provider: PROVIDER, region: String::new(), action: endpoint.into(), remaining, waiting }
        };
        Endpoint::VARIANTS.iter().map(level).collect()
    }

    fn budget(&self, endpoint: Endpoint) -> Arc<Budget> {
        self.budgets[endpoint as usize].lock().clone()
    }

    pub fn ensure_not_rejected(&self) -> Result<(), CloudError> {
        self.rejected.get().cloned().map_or(Ok(()), Err)
    }

    /// Makes a call, waiting briefly if it is throttled and trying again a few times if it goes unanswered.
    pub async fn call<T: DeserializeOwned>(self: &Arc<Self>, call: Call<'_>) -> Result<T, Refusal> {
        let mut failures = 0;
        let mut deadline = Instant::now() + PATIENCE;
        let body = loop {
            let refusal = match self.attempt(call, deadline).await {
                Ok(body) => break body,
                Err(refusal) => refusal,
            };
            match refusal.error.fault {
                Fault::Throttled if Instant::now() < deadline => {}
                Fault::Unavailable if call.cleared_until.is_none() => {
                    failures += 1;
                    sleep(retry_delay(failures).ok_or(refusal)?).await;
                    deadline = Instant::now() + PATIENCE;
                }
                _ => return Err(refusal),
            }
        };
        // The decoder's own message could quote a password.
        serde_json::from_slice(&body)
            .map_err(|_| Refusal::new(call.endpoint, Fault::Unavailable, "the reply cannot be read"))
    }

    async fn attempt(self: &Arc<Self>, call: Call<'_>, deadline: Instant) -> Result<Vec<u8>, Refusal> {
        let endpoint = call.endpoint;
        self.ensure_not_rejected()?;
        let turn = timeout_at(deadline, self.budget(endpoint).turn(Priority::Urgent)).await;
        let turn = turn.map_err(|_| Refusal::new(endpoint, Fault::Throttled, "waiting for the rate limit"))?;
        let trial = Some(self.accepted.clone().lock_owned().await).filter(|accepted| !**accepted);
        self.ensure_not_rejected()?;
        call.may_send()?;
        // A task of its own, so that a rejection is noted even if the caller has given up.
        let sent = tokio::spawn(self.clone().send(endpoint, self.request(call), turn, trial));
        sent.await.unwrap_or_else(|_| Err(Refusal::new(endpoint, Fault::Unavailable, "the call was cancelled")))
    }

    fn request(&self, call: Call<'_>) -> reqwest::RequestBuilder {
        let base = self.wire.endpoints.robot.as_ref().map_or(BASE_URL, |url| url.as_str().trim_end_matches('/'));
        let url = format!("{base}/{}", call.endpoint.path(call.server));
        let request = self.wire.http.request(call.endpoint.method(), url);
        let request = request.basic_auth(&self.login.user, Some(&self.login.password));
        if call.form.is_empty() {
            return request;
        }
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(call.form).finish();
        request.header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(body)
    }

    async fn send(
        self: Arc<Self>,
        endpoint: Endpoint,
        request: reqwest::RequestBuilder,
        mut turn: Turn,
        trial: Option<OwnedMutexGuard<bool>>,
    ) -> Result<Vec<u8>, Refusal> {
        turn.spend();
        let started = Instant::now();
        let result = self.exchange(endpoint, request).await;
        let fault = result.as_ref().err().map(|refusal| refusal.error.fault);
        turn.finish(fault);
        match &result {
            Err(Refusal { error, .. }) if error.fault == Fault::Credentials => {
                let message = format!("{}; no call is made until the credentials change", error.message);
                self.rejected.get_or_init(|| CloudError::new(Fault::Credentials, message));
            }
            Err(Refusal { error, limit, .. }) if error.fault == Fault::Throttled => {
                self.start_from_empty(endpoint, limit.unwrap_or(endpoint.limit())).await;
            }
            Err(Refusal { error, code, .. }) if error.fault == Fault::Unavailable || code.is_empty() => {}
            _ => trial.into_iter().for_each(|mut accepted| *accepted = true),
        }
        let action = endpoint.into();
        (self.wire.observer)(&CallReport {
            provider: PROVIDER,
            action,
            service: action,
            duration: started.elapsed(),
            fault,
        });
        result
    }

    /// A refusal states the limit, so there is nothing to search for: calls go on at its rate.
    async fn start_from_empty(&self, endpoint: Endpoint, limit: Limit) {
        let budget = Budget::new(limit);
        budget.turn(Priority::Urgent).await.finish(Some(Fault::Throttled));
        *self.budgets[endpoint as usize].lock() = budget;
    }

    async fn exchange(&self, endpoint: Endpoint, request: reqwest::RequestBuilder) -> Result<Vec<u8>, Refusal> {
        let unavailable = |cause| Refusal::new(endpoint, Fault::Unavailable, cause);
        let response = request.send().await.map_err(|error| unavailable(root_cause(&error.without_url())))?;
        let status = response.status();
        match read_body(response, MAX_REPLY_BYTES).await {
            body if status.is_success() => body.map_err(unavailable),
            body => Err(Refusal::read(endpoint, status, &body.unwrap_or_default(), &self.login.password)),
        }
    }
}
