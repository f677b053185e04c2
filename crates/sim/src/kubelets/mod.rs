//! Simulated kubelets: each running instance joins with the token in its user data, then plays
//! its pods. They also stand in for the node controller when a Node falls silent.

mod kubelet;
pub(crate) mod node;
mod pods;
mod servers;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::{Semaphore, mpsc, watch};
use tokio::task::JoinSet;

use kubelet::Kubelet;
pub use kubelet::bootstrap_token;
pub use node::manifest as node_manifest;

use crate::cluster::Cluster;
use crate::control_plane::{Access, User};
use crate::ec2::{Instance, InstanceState};
use crate::kind::Kind;
use crate::lock;
use crate::wait::retry;

/// Kubelets leave a pod with this label as it is: never started, or terminating for ever.
pub const HOLD_POD_LABEL: &str = "herdsman/sim-hold";

/// How kubelets behave.
#[derive(Clone, Debug)]
pub struct KubeletConfig {
    /// From an instance's start to its first attempt to join.
    pub boot_time: Duration,
    /// From an instance's stop to its Node's conditions turning `Unknown`.
    pub unknown_after: Duration,
    /// How often each kubelet writes its Node's status, if at all.
    pub heartbeat: Option<Duration>,
}

impl Default for KubeletConfig {
    fn default() -> Self {
        Self { boot_time: Duration::from_millis(100), unknown_after: Duration::from_secs(1), heartbeat: None }
    }
}

type Matcher = Box<dyn Fn(&Instance) -> bool + Send + Sync>;

#[derive(Default)]
struct Rules {
    never: Vec<Matcher>,
    held: Option<Matcher>,
}

impl Rules {
    fn admit(&self, instance: &Instance) -> bool {
        !(self.never.iter().chain(&self.held)).any(|matches| matches(instance))
    }
}

/// What all kubelets share.
struct Fleet {
    config: KubeletConfig,
    cluster: Cluster,
    http: reqwest::Client,
    nodes_url: String,
    admin_token: String,
    /// Keeps a wave of joins on a few connections, since each costs a TLS handshake.
    connections: Semaphore,
    rules: watch::Sender<Rules>,
    taints: Mutex<Vec<Value>>,
    /// By instance ID.
    refusals: Mutex<HashMap<String, usize>>,
    /// The instances that run and have joined, by Node name.
    running: Mutex<HashMap<String, Instance>>,
    /// Those of them that are not dark.
    live: watch::Sender<HashSet<String>>,
}

impl Fleet {
    fn power_on(&self, instance: &Instance) {
        let mut running = lock(&self.running);
        running.insert(instance.private_dns_name.clone(), instance.clone());
        self.set_live(&instance.private_dns_name, true);
    }

    fn power_off(&self, instance: &Instance) {
        let name = &instance.private_dns_name;
        let mut running = lock(&self.running);
        if running.get(name).is_some_and(|known| known.id == instance.id) {
            running.remove(name);
            self.set_live(name, false);
        }
    }

    fn set_live(&self, node: &str, is_live: bool) {
        self.live.send_if_modified(|live| match is_live {
            true => live.insert(node.to_owned()),
            false => live.remove(node),
        });
    }

    async fn dispatch(self: Arc<Self>, mut instances: mpsc::UnboundedReceiver<Instance>) -> Result<()> {
        let mut kubelets = JoinSet::new();
        let mut states = HashMap::new();
        while let Some(instance) = instances.recv().await {
            let (id, state) = (instance.id.clone(), instance.state);
            let sender = states.entry(id.clone()).or_insert_with(|| {
                let (sender, receiver) = watch::channel(state);
                kubelets.spawn(Kubelet::run(self.clone(), instance, receiver));
                sender
            });
            sender.send_replace(state);
            if state == InstanceState::Terminated {
                states.remove(&id);
            }
            while kubelets.try_join_next().is_some() {}
        }
        kubelets.join_all().await.into_iter().collect()
    }
}

/// The kubelets of one cluster, stopped when dropped.
pub struct Kubelets {
    fleet: Arc<Fleet>,
    _tasks: JoinSet<Result<()>>,
}

impl Kubelets {
    /// Gives a kubelet to every instance from [`crate::ec2::Ec2::subscribe`].
    pub fn start(target: &Access, instances: mpsc::UnboundedReceiver<Instance>, config: KubeletConfig) -> Result<Self> {
        let fleet = Arc::new(Fleet {
            config,
            cluster: target.connect(User::Admin, "default")?,
            http: target.http()?,
            nodes_url: format!("{}{}", target.url(), Kind::NODE.path(None)),
            admin_token: target.token(User::Admin).to_owned(),
            connections: Semaphore::new(16),
            rules: Default::default(),
            taints: Default::default(),
            refusals: Default::default(),
            running: Default::default(),
            live: Default::default(),
        });
        let mut tasks = JoinSet::new();
        tasks.spawn(fleet.clone().dispatch(instances));
        tasks.spawn(pods::run(fleet.clone()));
        Ok(Self { fleet, _tasks: tasks })
    }

    /// Matching instances that have not joined yet never will.
    pub fn never_join(&self, matches: impl Fn(&Instance) -> bool + Send + Sync + 'static) {
        (self.fleet.rules).send_modify(|rules| rules.never.push(Box::new(matches)));
    }

    /// Matching instances wait to join. Those that only an earlier call matched are let go.
    pub fn hold_joins(&self, matches: impl Fn(&Instance) -> bool + Send + Sync + 'static) {
        (self.fleet.rules).send_modify(|rules| rules.held = Some(Box::new(matches)));
    }

    /// Ends [`Kubelets::hold_joins`].
    pub fn release_joins(&self) {
        self.fleet.rules.send_modify(|rules| rules.held = None);
    }

    /// Later Nodes register with these taints, given as in a Node's spec.
    pub fn register_with_taints(&self, taints: impl IntoIterator<Item = Value>) {
        *lock(&self.fleet.taints) = taints.into_iter().collect();
    }

    /// How often the API server has refused an instance's token.
    pub fn refusals(&self, instance_id: &str) -> usize {
        let refusals = lock(&self.fleet.refusals);
        refusals.get(instance_id).copied().unwrap_or_default()
    }

    /// Cuts a running kubelet off: its Node turns `Unknown` and tainted, and its pods freeze.
    pub async fn go_dark(&self, node: &str) -> Result<()> {
        self.set_reachable(node, false).await
    }

    /// Ends [`Kubelets::go_dark`].
    pub async fn come_back(&self, node: &str) -> Result<()> {
        self.set_reachable(node, true).await
    }

    /// Sets one condition of a Node to `True`, `False` or `Unknown`.
    pub async fn set_condition(&self, node: &str, kind: &str, status: &str) -> Result<()> {
        self.set_condition_for(node, kind, status, Duration::ZERO).await
    }

    /// Sets a condition as though it had changed `age` ago.
    pub async fn set_condition_for(&self, node: &str, kind: &str, status: &str, age: Duration) -> Result<()> {
        let condition = node::condition(kind, status, "Simulated", Timestamp::now() - age);
        let patch = json!({"status": {"conditions": [condition]}});
        self.fleet.cluster.merge_status(Kind::NODE, node, &patch).await
    }

    /// Reports exactly these EBS volumes (`vol-...`) as attached to a Node and in use.
    pub async fn set_attached_volumes(&self, node: &str, volumes: &[&str]) -> Result<()> {
        let name = |volume| format!("kubernetes.io/csi/ebs.csi.aws.com^{volume}");
        let names: Vec<_> = volumes.iter().map(name).collect();
        let attached: Vec<_> = names.iter().map(|name| json!({"name": name, "devicePath": ""})).collect();
        let patch = json!({"status": {"volumesAttached": attached, "volumesInUse": names}});
        self.fleet.cluster.merge_status(Kind::NODE, node, &patch).await
    }

    async fn set_reachable(&self, node: &str, reachable: bool) -> Result<()> {
        // A Node can be seen a moment before its kubelet hears that it has registered.
        let instance = retry(|| async {
            let running = lock(&self.fleet.running);
            let instance = running.get(node).with_context(|| format!("no kubelet runs on {node}"))?;
            self.fleet.set_live(node, reachable);
            Ok(instance.clone())
        })
        .await?;
        node::set_reachable(&self.fleet.cluster, &instance, reachable).await
    }
}
