//! A simulated EC2 and STS, served over HTTP on loopback in AWS's query protocol.
//!
//! All keys belong to one account. Regions, taken from the signature's scope, are separate.
//! A subnet lies in the zone named by its last letter (`subnet-b` in zone b), or else in zone a.

mod action;
mod auth;
mod buckets;
mod config;
mod controls;
mod describe;
mod error;
mod faults;
mod filter;
mod instance;
mod launch;
mod ledger;
mod modify;
mod params;
mod render;
mod server;
mod sts;
mod world;
mod xml;

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};

pub use action::Action;
pub use buckets::{Bucket, Limits, Rate};
pub use config::Ec2Config;
pub use error::ApiError;
pub use faults::{Calls, Fault};
pub use instance::{Check, Instance, InstanceState, NetworkInterface, ScheduledEvent, StateReason, StatusChecks};
pub use ledger::{Call, Ledger, Termination};
pub use params::Params;

pub use crate::calls::Outcome;

/// An access key that is valid from the start.
pub const ACCESS_KEY_ID: &str = "AKIASIMULATEDEXAMPLE";
/// The secret of [`ACCESS_KEY_ID`].
pub const SECRET_ACCESS_KEY: &str = "simulated/secret+access/key/EXAMPLE00000";
/// A web identity token that STS accepts from the start.
pub const WEB_IDENTITY_TOKEN: &str = "simulated-web-identity-token";
/// A role to assume. Any other well-formed role ARN works too.
pub const ROLE_ARN: &str = "arn:aws:iam::123456789012:role/herdsman";
/// The account that owns everything.
pub const ACCOUNT_ID: &str = "123456789012";
/// The region of planted instances, unless they name another.
pub const REGION: &str = "eu-west-1";
/// An image that exists by default, with root device `/dev/xvda`.
pub const IMAGE_ID: &str = "ami-0123456789abcdef0";
/// An image that never exists.
pub const MISSING_IMAGE_ID: &str = "ami-00000000000000000";

/// How often instances move on while nobody calls.
const TICK: Duration = Duration::from_millis(10);

/// A running simulator. Clones share it, and it stops when the last one is dropped.
#[derive(Clone)]
pub struct Ec2 {
    endpoint: Arc<str>,
    shared: Shared,
    _running: Arc<DropGuard>,
}

struct State {
    config: Ec2Config,
    world: world::World,
    keys: auth::Keys,
    buckets: buckets::Levels,
    faults: crate::faults::Rules<Call>,
    calls: Vec<Arc<Call>>,
}

#[derive(Clone)]
struct Shared(Arc<Mutex<State>>);

impl Shared {
    /// Locks the state and brings it up to the present.
    fn lock(&self) -> MutexGuard<'_, State> {
        let mut state = crate::lock(&self.0);
        state.world.advance();
        state
    }

    async fn keep_time(self) {
        loop {
            tokio::time::sleep(TICK).await;
            drop(self.lock());
        }
    }
}

impl Ec2 {
    /// Starts a simulator on a free loopback port, on the current runtime.
    ///
    /// # Panics
    /// If no loopback port can be bound.
    pub async fn start(config: Ec2Config) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free loopback port");
        let address = listener.local_addr().expect("a bound listener has an address");
        let shared = Shared(Arc::new(Mutex::new(State {
            config,
            world: Default::default(),
            keys: Default::default(),
            buckets: Default::default(),
            faults: Default::default(),
            calls: Vec::new(),
        })));
        let stop = CancellationToken::new();
        let serving = server::serve(listener, shared.clone(), stop.clone());
        tokio::spawn(stop.clone().run_until_cancelled_owned(serving));
        tokio::spawn(stop.clone().run_until_cancelled_owned(shared.clone().keep_time()));
        let ec2 = Self { endpoint: format!("http://{address}").into(), shared, _running: Arc::new(stop.drop_guard()) };
        ec2.add_key(ACCESS_KEY_ID, SECRET_ACCESS_KEY);
        ec2
    }

    /// The URL of both EC2 and STS, for `AWS_ENDPOINT_URL`.
    pub fn endpoint(&self) -> &str {
        &self.endpoint
    }

    /// Changes the configuration. Instances keep the deadlines they already have.
    pub fn configure(&self, change: impl FnOnce(&mut Ec2Config)) {
        change(&mut self.shared.lock().config);
    }

    /// Every instance in launch order, including hidden and terminated ones.
    pub fn instances(&self) -> Vec<Instance> {
        self.shared.lock().world.instances().cloned().collect()
    }

    /// The instances that are neither shutting down nor terminated.
    pub fn live_instances(&self) -> Vec<Instance> {
        let state = self.shared.lock();
        state.world.instances().filter(|instance| instance.state.is_live()).cloned().collect()
    }

    /// One instance, whether or not the API shows it.
    pub fn instance(&self, id: &str) -> Option<Instance> {
        self.shared.lock().world.get(id).map(|record| record.instance.clone())
    }

    /// Yields every existing instance, then a snapshot at each launch and change of state.
    pub fn subscribe(&self) -> mpsc::UnboundedReceiver<Instance> {
        self.shared.lock().world.subscribe()
    }

    /// The history of calls up to now.
    pub fn ledger(&self) -> Ledger {
        let state = self.shared.lock();
        Ledger { calls: state.calls.clone(), peak_live: state.world.peak_live }
    }

    /// Starts describing a fault for calls of one action.
    pub fn on(&self, action: Action) -> Calls {
        self.on_any().matching(move |call| call.action == action)
    }

    /// Starts describing a fault for calls of every action.
    pub fn on_any(&self) -> Calls {
        self.shared.lock().faults.calls()
    }

    /// Makes a long-lived access key valid.
    pub fn add_key(&self, id: &str, secret: &str) {
        self.shared.lock().keys.add(id, secret, None);
    }

    /// Makes a long-lived or temporary access key invalid.
    pub fn revoke_key(&self, id: &str) {
        self.shared.lock().keys.revoke(id);
    }

    /// Ends the life of all temporary credentials issued so far.
    pub fn expire_temporary_keys(&self) {
        self.shared.lock().keys.expire_sessions();
    }

    /// Empties a bucket, as another client of the account would. It then refills as usual.
    pub fn drain(&self, region: &str, bucket: Bucket) {
        self.shared.lock().buckets.drain(region, bucket);
    }
}

impl std::fmt::Debug for Ec2 {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Ec2").field(&self.endpoint).finish()
    }
}
