//! A simulated Hetzner Cloud, served over HTTP on loopback, with load balancers that really probe and forward.
//!
//! A change that the API carries out in an action takes effect when the action succeeds, and its resource is locked
//! until then. Public IPv4 addresses are loopback addresses that nothing else uses. Networks may lie in 127.0.0.0/8
//! too, for tests in which a private address is dialled.

mod actions;
mod api;
mod balancer;
mod catalog;
mod config;
mod controls;
mod error;
mod labels;
mod ledger;
mod openapi;
mod operation;
mod project;
mod render;
mod requests;
mod resources;
mod server;
mod traffic;
mod views;

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tokio::net::TcpListener;
use tokio_util::sync::{CancellationToken, DropGuard};

pub use balancer::{Algorithm, Balancer, CheckProtocol, HealthCheck, HttpCheck, Service, ServiceProtocol, Target};
pub use catalog::{Architecture, Image, ImageStatus, ServerType};
pub use config::{DOCUMENTED_RATE, HcloudConfig};
pub use error::ApiError;
pub use labels::{Labels, labels};
pub use ledger::{Call, Ledger};
pub use openapi::{OPENAPI_VARIABLE, Side, Violation};
pub use operation::Operation;
pub use resources::{Network, PlacementGroup, PrivateNet, SshKey, Subnet};
pub use server::{Quirks, Server, ServerStatus, System};
pub use traffic::{Backend, Health, TargetState};

pub use crate::calls::Outcome;
pub use crate::ec2::Rate;
use crate::faults::Rules;
use project::Project;

/// A choice of Hetzner Cloud calls to inject a fault into.
pub type Calls = crate::faults::Calls<Call>;

/// A fault injected into Hetzner Cloud calls.
pub type Fault = crate::faults::Fault<Call>;

/// A token of [`PROJECT`] that is valid from the start.
pub const TOKEN: &str = "simulatedHetznerCloudToken00000000000000000000000000000000000000";
/// The project that exists from the start.
pub const PROJECT: &str = "default";
/// Where servers and balancers are, unless they name another location.
pub const LOCATION: &str = "fsn1";
/// An x86 server type.
pub const SERVER_TYPE: &str = "cpx22";
/// An Arm server type.
pub const ARM_SERVER_TYPE: &str = "cax11";
/// A system image that exists for both architectures.
pub const IMAGE: &str = "ubuntu-24.04";

/// How often servers, actions and probes move on while nobody calls.
const TICK: Duration = Duration::from_millis(10);

/// A running simulator, looking at one of its projects. Clones share it, and it stops when the last one is dropped.
#[derive(Clone)]
pub struct Hcloud {
    endpoint: Arc<str>,
    project: Arc<str>,
    shared: Shared,
    _running: Arc<DropGuard>,
}

struct Token {
    project: String,
    read_only: bool,
}

struct State {
    config: Arc<HcloudConfig>,
    projects: BTreeMap<String, Project>,
    tokens: HashMap<String, Token>,
    /// By project; callers without one share a bucket.
    buckets: HashMap<Option<String>, requests::Level>,
    faults: Rules<Call>,
    action_faults: Rules<Call>,
    calls: Vec<Arc<Call>>,
}

#[derive(Clone)]
struct Shared {
    state: Arc<Mutex<State>>,
    stop: CancellationToken,
}

impl Shared {
    /// Locks the state and brings it up to the present.
    fn lock(&self) -> MutexGuard<'_, State> {
        let mut state = crate::lock(&self.state);
        state.projects.values_mut().for_each(Project::advance);
        state
    }

    fn in_project<T>(&self, name: &str, act: impl FnOnce(&mut Project) -> T) -> T {
        act(self.lock().project(name))
    }

    /// Runs a task until it ends or the simulator stops.
    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.stop.clone().run_until_cancelled_owned(task));
    }

    async fn keep_time(self) {
        loop {
            tokio::time::sleep(TICK).await;
            self.lock().projects.values_mut().for_each(|project| project.run_balancers(&self));
        }
    }
}

impl State {
    fn project(&mut self, name: &str) -> &mut Project {
        let new = || Project::new(name, self.config.clone(), self.action_faults.clone());
        self.projects.entry(name.into()).or_insert_with(new)
    }
}

/// An ID that nothing else in this process has, too large for 32 bits.
fn new_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(5_000_000_000);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Hcloud {
    /// Starts a simulator on a free loopback port, on the current runtime.
    ///
    /// # Panics
    /// If no loopback port can be bound.
    pub async fn start(config: HcloudConfig) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free loopback port");
        let address = listener.local_addr().expect("a bound listener has an address");
        let state = State {
            config: Arc::new(config),
            projects: BTreeMap::new(),
            tokens: HashMap::new(),
            buckets: HashMap::new(),
            faults: Rules::default(),
            action_faults: Rules::default(),
            calls: Vec::new(),
        };
        let shared = Shared { state: Arc::new(Mutex::new(state)), stop: CancellationToken::new() };
        let serving = shared.clone();
        let respond = move |request| requests::respond(serving.clone(), address, request);
        shared.spawn(crate::serve::http(listener, shared.stop.clone(), respond));
        shared.spawn(shared.clone().keep_time());
        let _running = Arc::new(shared.stop.clone().drop_guard());
        let hcloud =
            Self { endpoint: format!("http://{address}/v1").into(), project: PROJECT.into(), shared, _running };
        hcloud.add_token(TOKEN);
        hcloud
    }

    /// The API's URL, ending in `/v1`, for `HCLOUD_ENDPOINT`.
    pub fn endpoint(&self) -> &str {
        &self.endpoint
    }

    /// The same simulator, looking at another project, which starts without resources or tokens.
    ///
    /// The configuration, the faults and the ledger are common to all projects.
    pub fn project(&self, name: &str) -> Self {
        Self { project: name.into(), ..self.clone() }
    }

    /// Changes the configuration. Servers and actions keep the deadlines they already have.
    pub fn configure(&self, change: impl FnOnce(&mut HcloudConfig)) {
        let State { config, projects, .. } = &mut *self.shared.lock();
        change(Arc::make_mut(config));
        projects.values_mut().for_each(|project| project.config = config.clone());
    }

    /// The history of calls up to now.
    pub fn ledger(&self) -> Ledger {
        let mut state = self.shared.lock();
        Ledger { calls: state.calls.clone(), peak_live: state.project(&self.project).peak_servers }
    }

    /// Starts describing a fault for calls of one operation.
    pub fn on(&self, operation: Operation) -> Calls {
        self.on_any().matching(move |call| call.operation == operation)
    }

    /// Starts describing a fault for calls of every operation.
    pub fn on_any(&self) -> Calls {
        self.shared.lock().faults.calls()
    }

    /// Starts describing a fault for the actions that accepted calls of one operation start.
    ///
    /// `fail` makes an action end in that error, with no effect; what a failed creation made disappears. `hold` keeps
    /// an action running, and its resource locked, until the fault is released.
    pub fn on_action(&self, operation: Operation) -> Calls {
        self.shared.lock().action_faults.calls().matching(move |call| call.operation == operation)
    }

    /// Makes a token valid for this project.
    pub fn add_token(&self, token: &str) {
        self.grant(token, false);
    }

    /// Makes a token valid for reading this project.
    pub fn add_read_only_token(&self, token: &str) {
        self.grant(token, true);
    }

    /// Makes a token invalid.
    pub fn revoke_token(&self, token: &str) {
        self.shared.lock().tokens.remove(token);
    }

    /// Empties the project's bucket, as another client would. It then refills as usual.
    pub fn drain(&self) {
        self.drain_to(0);
    }

    /// Leaves so many requests in the project's bucket.
    pub fn drain_to(&self, remaining: u32) {
        self.shared.lock().buckets.insert(Some(self.project.to_string()), requests::Level::new(remaining));
    }

    fn grant(&self, token: &str, read_only: bool) {
        self.shared.lock().tokens.insert(token.into(), Token { project: self.project.to_string(), read_only });
    }

    fn with<T>(&self, act: impl FnOnce(&mut Project) -> T) -> T {
        self.shared.in_project(&self.project, act)
    }
}

impl std::fmt::Debug for Hcloud {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Hcloud").field(&self.endpoint).field(&self.project).finish()
    }
}
