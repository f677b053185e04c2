//! The accounts in use, and what they share.

use std::any::Any;
use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::fmt::Display;
use std::sync::{Arc, Weak};
use std::time::Duration;

use herdsman_api::core::SecretBytes;
use herdsman_plan::fault::{CloudError, Fault};
use http::StatusCode;
use parking_lot::Mutex;

use crate::access::Login;
use crate::robot::{Robot, Robots};
use crate::{Access, Account, Endpoints, Invalid, Project, Provider, aws};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// Short, because a request on a connection that the other side is just closing has an unknown outcome.
const IDLE_TIMEOUT: Duration = Duration::from_secs(5);

/// One HTTP call, for metrics.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallReport {
    /// The cloud, such as `aws`.
    pub provider: &'static str,
    /// The cloud's name for the call.
    pub action: &'static str,
    /// The original's name for it in metrics.
    pub service: &'static str,
    /// How long it took, without the wait for the budget.
    pub duration: Duration,
    /// How it failed.
    pub fault: Option<Fault>,
}

/// Is told of every HTTP call.
pub type Observer = Arc<dyn Fn(&CallReport) + Send + Sync>;

/// How one action's budget stands.
#[derive(Clone, Debug, PartialEq)]
pub struct BudgetLevel {
    /// The cloud, such as `aws`.
    pub provider: &'static str,
    /// The region.
    pub region: String,
    /// The cloud's name for the call.
    pub action: &'static str,
    /// How many calls the cloud's bucket is thought to hold.
    pub remaining: f64,
    /// How many calls wait for it.
    pub waiting: usize,
}

/// What every account sends its requests through.
#[derive(Clone)]
pub(crate) struct Wire {
    pub http: reqwest::Client,
    pub endpoints: Arc<Endpoints>,
    pub observer: Observer,
}

/// Hands out accounts. A process needs one.
pub struct Clouds {
    wire: Wire,
    robots: Robots,
    accounts: Mutex<HashMap<Login, Weak<dyn Provider>>>,
}

impl Clouds {
    /// Sets up the HTTP client. Nothing is sent yet.
    pub fn new(mut endpoints: Endpoints, observer: Observer) -> Result<Self, Invalid> {
        let mut http = reqwest::Client::builder()
            .user_agent(concat!("herdsman/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(REQUEST_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT)
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never());
        if let Some(roots) = endpoints.roots.take() {
            http = http.tls_certs_only(roots);
        }
        if !endpoints.use_proxy {
            http = http.no_proxy();
        }
        let http = http.build().map_err(|error| Invalid::new("trusted certificates", root_cause(&error)))?;
        Ok(Self {
            wire: Wire { http, endpoints: Arc::new(endpoints), observer },
            robots: Robots::default(),
            accounts: Mutex::default(),
        })
    }

    /// The account for a credential and region. It lives, with what its budget has learnt, as long as a clone does.
    pub fn account(&self, access: &Access) -> Account {
        let mut accounts = self.accounts.lock();
        if let Some(account) = accounts.get(&access.login).and_then(Weak::upgrade) {
            return account;
        }
        let account: Account = match &access.login {
            Login::Aws(login) => Arc::new(aws::Ec2::new(self.wire.clone(), login.clone())),
            Login::HCloud(login) => Arc::new(Project::new(self.wire.clone(), login.clone())),
        };
        accounts.retain(|_, account| account.strong_count() > 0);
        accounts.insert(access.login.clone(), Arc::downgrade(&account));
        account
    }

    /// The same account with the calls that only Hetzner Cloud has, if it is one of that cloud's.
    pub fn project(&self, access: &Access) -> Option<Arc<Project>> {
        let account: Arc<dyn Any + Send + Sync> = self.account(access);
        account.downcast().ok()
    }

    /// The Robot account of a webservice user. It lives as long as this value does.
    pub fn robot(&self, user: &SecretBytes, password: &SecretBytes) -> Result<Robot, Invalid> {
        self.robots.get(&self.wire, user, password)
    }

    /// One level per provider, region and action: of several accounts the emptiest, with all their waiting calls.
    pub fn budgets(&self) -> Vec<BudgetLevel> {
        let mut levels = BTreeMap::<_, BudgetLevel>::new();
        let accounts: Vec<_> = self.accounts.lock().values().filter_map(Weak::upgrade).collect();
        for level in accounts.iter().flat_map(|account| account.budgets()).chain(self.robots.budgets()) {
            levels
                .entry((level.provider, level.region.clone(), level.action))
                .and_modify(|merged| {
                    merged.remaining = merged.remaining.min(level.remaining);
                    merged.waiting += level.waiting;
                })
                .or_insert(level);
        }
        levels.into_values().collect()
    }
}

/// A call whose outcome is unknown.
pub(crate) fn unavailable(action: impl Display, problem: impl Display) -> CloudError {
    CloudError::new(Fault::Unavailable, format!("{action}: {problem}"))
}

/// An error that is not in the cloud's own form: something on the way has answered, perhaps after passing the request on.
pub(crate) fn bare_status(action: impl Display, status: StatusCode) -> CloudError {
    let fault = if status == StatusCode::TOO_MANY_REQUESTS { Fault::Throttled } else { Fault::Unavailable };
    // Only the number: Gardener would take a phrase such as "Unauthorized" for a fault of the user's.
    CloudError::new(fault, format!("{action}: HTTP {}", status.as_u16()))
}

/// A reply's body, or why it cannot be had.
pub(crate) async fn read_body(mut response: reqwest::Response, max_bytes: usize) -> Result<Vec<u8>, String> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| root_cause(&error.without_url()))? {
        if body.len() + chunk.len() > max_bytes {
            return Err("the reply is too long".into());
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// The innermost error, which says what happened and, unlike the outer ones, quotes no URL.
pub(crate) fn root_cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
