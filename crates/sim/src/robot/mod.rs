//! A simulated Hetzner Robot, served over HTTP on loopback, whose servers are simulated hosts.
//!
//! All users belong to one account, and all callers count as one address for the lock-out.

mod api;
mod call;
mod requests;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::net::TcpListener;
use tokio_util::sync::{CancellationToken, DropGuard};

pub use call::{Action, ApiError, Call};

use crate::faults::Rules;
use crate::host::{Host, HostConfig, Hosts};

/// A choice of Robot calls to inject a fault into.
pub type Calls = crate::faults::Calls<Call>;
/// A fault injected into Robot calls.
pub type Fault = crate::faults::Fault<Call>;
/// A snapshot of the history of Robot calls.
pub type Ledger = crate::calls::Ledger<Call>;

/// A webservice user that is valid from the start.
pub const USER: &str = "#ws+simulated";
/// The password of [`USER`].
pub const PASSWORD: &str = "simulated robot:password";

const FIRST_SERVER: u64 = 1001;

/// How Robot behaves. The default is as documented, without latency.
#[derive(Clone, Debug)]
pub struct RobotConfig {
    /// How long a call takes.
    pub latency: Duration,
    /// The sliding window in which calls count toward their limits, in whole seconds.
    pub interval: Duration,
    /// Limits that replace the documented ones.
    pub limits: BTreeMap<Action, usize>,
}

impl Default for RobotConfig {
    fn default() -> Self {
        Self { latency: Duration::ZERO, interval: Duration::from_hours(1), limits: BTreeMap::new() }
    }
}

/// A server as Robot knows it.
#[derive(Clone, Debug)]
pub struct Server {
    /// Robot's ID for it.
    pub number: u64,
    /// Its name in Robot.
    pub name: String,
    /// The resets that it offers: by default `sw`, `hw` and `man`.
    pub reset_types: Vec<&'static str>,
    /// Whether Robot shows its IPv4 address.
    pub has_ipv4: bool,
    /// The machine itself.
    pub host: Host,
    /// The fingerprints of the last arming.
    rescue_keys: Vec<String>,
}

/// A stored public key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key {
    /// Its name, which need not be unique.
    pub name: String,
    /// Its MD5 fingerprint.
    pub fingerprint: String,
    /// Its line for `authorized_keys`.
    pub data: String,
}

/// A running simulator. Clones share it, and it stops when the last one is dropped.
#[derive(Clone)]
pub struct Robot {
    endpoint: Arc<str>,
    hosts: Hosts,
    shared: Shared,
    _running: Arc<DropGuard>,
}

#[derive(Default)]
struct State {
    config: RobotConfig,
    passwords: HashMap<String, String>,
    failed_logins: u32,
    blocked_until: Option<Instant>,
    /// When the calls that count toward each limit were made.
    recent: BTreeMap<Action, VecDeque<Instant>>,
    servers: BTreeMap<u64, Server>,
    servers_added: u64,
    keys: Vec<Key>,
    faults: Rules<Call>,
    calls: Vec<Arc<Call>>,
}

type Shared = Arc<Mutex<State>>;

impl Robot {
    /// Starts a simulator without servers on a free loopback port, on the current runtime.
    pub async fn start(hosts: &Hosts, config: RobotConfig) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let endpoint = format!("http://{}", listener.local_addr()?).into();
        let (shared, stop) = (Arc::new(Mutex::new(State { config, ..State::default() })), CancellationToken::new());
        let (serving, stopped) = (shared.clone(), stop.clone());
        let respond = move |request| requests::respond(serving.clone(), stopped.clone(), request);
        tokio::spawn(stop.clone().run_until_cancelled_owned(crate::serve::http(listener, stop.clone(), respond)));
        let robot = Self { endpoint, hosts: hosts.clone(), shared, _running: Arc::new(stop.drop_guard()) };
        robot.set_password(USER, PASSWORD);
        Ok(robot)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        crate::lock(&self.shared)
    }

    /// The URL for `ROBOT_ENDPOINT`.
    pub fn endpoint(&self) -> &str {
        &self.endpoint
    }

    /// The room that its servers are in.
    pub fn hosts(&self) -> &Hosts {
        &self.hosts
    }

    /// Changes the configuration.
    pub fn configure(&self, change: impl FnOnce(&mut RobotConfig)) {
        change(&mut self.state().config);
    }

    /// Adds a user, or changes a password.
    pub fn set_password(&self, user: &str, password: &str) {
        self.state().passwords.insert(user.into(), password.into());
    }

    /// Whether failed logins have blocked the callers.
    pub fn is_locked_out(&self) -> bool {
        self.state().is_locked_out()
    }

    /// Adds a server under the next number, and switches it on.
    pub fn add_server(&self, config: HostConfig) -> Result<Server> {
        let host = self.hosts.add(config)?;
        let mut state = self.state();
        let number = FIRST_SERVER + state.servers_added;
        state.servers_added += 1;
        let reset_types = vec!["sw", "hw", "man"];
        let server = Server { number, name: String::new(), reset_types, has_ipv4: true, host, rescue_keys: Vec::new() };
        Ok(state.servers.entry(number).or_insert(server).clone())
    }

    /// The servers, by number.
    pub fn servers(&self) -> Vec<Server> {
        self.state().servers.values().cloned().collect()
    }

    /// One server as it is now.
    pub fn server(&self, number: u64) -> Option<Server> {
        self.state().servers.get(&number).cloned()
    }

    /// Changes what Robot knows of a server.
    ///
    /// # Panics
    /// If there is no such server.
    pub fn edit_server(&self, number: u64, change: impl FnOnce(&mut Server)) {
        change(self.state().servers.get_mut(&number).expect("Robot knows the server"));
    }

    /// Stores a public key, as someone else would.
    pub fn plant_key(&self, name: &str, data: &str) -> Result<Key, ApiError> {
        self.state().add_key(name, data)
    }

    /// Deletes every stored key.
    pub fn clear_keys(&self) {
        self.state().keys.clear();
    }

    /// The stored keys.
    pub fn keys(&self) -> Vec<Key> {
        self.state().keys.clone()
    }

    /// The history of calls up to now.
    pub fn ledger(&self) -> Ledger {
        let state = self.state();
        Ledger { calls: state.calls.clone(), peak_live: state.servers_added as usize }
    }

    /// Starts describing a fault for calls of one action.
    pub fn on(&self, action: Action) -> Calls {
        self.on_any().matching(move |call| call.action == action)
    }

    /// Starts describing a fault for calls of every action.
    pub fn on_any(&self) -> Calls {
        self.state().faults.calls()
    }
}

impl std::fmt::Debug for Robot {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Robot").field(&self.endpoint).finish()
    }
}
