//! The pods of the Nodes that are being drained, and removing them.
//!
//! No other pod is cached. A Node's pods are read live, so one that was bound just before the
//! cordon is never missed, and read again whenever a single shared watch shows a change among them.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use herdsman_api::core::{PersistentVolume, PersistentVolumeClaim, Pod};
use herdsman_api::mcm::Machine;
use herdsman_api::{Meta, Object};
use herdsman_cloud::Access;
use herdsman_plan::fence::{Clearance, Drain};
use herdsman_plan::machine::{DrainView, Fenced, HostedPod, Removal, Volume};
use herdsman_plan::reason::Reason;
use jiff::Timestamp;
use tokio::task::AbortHandle;

use super::engine::{Engine, Queue, Shared};
use crate::cluster::{ApiError, Filter, WatchEvent};
use crate::gate::Needs;
use crate::recorder::Subject;

/// How long a read waits for more changes to gather.
const GATHER: Duration = Duration::from_millis(100);
const RETRY: Duration = Duration::from_secs(2);

/// What each claim, by namespace and name, has turned out to be.
type Claims = HashMap<(String, String), Option<Volume>>;

struct Watched {
    node: String,
    access: Option<Arc<Access>>,
    pods: Option<Vec<HostedPod>>,
    failure: Option<Reason>,
    claims: Claims,
    reading: Option<AbortHandle>,
    /// Whether something has changed since the read in flight began.
    stale: bool,
}

/// The drains in progress, by the name of their Machine.
#[derive(Default)]
pub struct Drains {
    by_machine: HashMap<String, Watched>,
    by_node: HashMap<String, String>,
    watch: Option<AbortHandle>,
}

impl Drains {
    pub fn machines(&self) -> impl Iterator<Item = &str> {
        self.by_machine.keys().map(String::as_str)
    }

    pub fn watches(&self, machine: &str) -> bool {
        self.by_machine.contains_key(machine)
    }

    pub fn forget(&mut self, machine: &str) {
        if let Some(watched) = self.by_machine.remove(machine) {
            self.by_node.remove(&watched.node);
            watched.reading.into_iter().for_each(|reading| reading.abort());
        }
        if let Some(watch) = self.watch.take_if(|_| self.by_machine.is_empty()) {
            watch.abort();
        }
    }
}

impl Engine {
    pub fn drain_view(&self, machine: &str) -> DrainView<'_> {
        let Some(watched) = self.drains.by_machine.get(machine) else { return DrainView::default() };
        let has_pods = watched.pods.as_ref().is_some_and(|pods| !pods.is_empty());
        DrainView {
            pods: watched.pods.as_deref(),
            failure: watched.failure.as_ref(),
            budgets: if has_pods { self.world.budgets.all().collect() } else { Vec::new() },
            attachments: self.world.attachments.all().collect(),
        }
    }

    pub fn watch_pods(&mut self, machine: &Machine, node: String) {
        let Some(tracked) = self.machines.of(machine) else { return };
        tracked.memo.drain = Some(Box::default());
        let access = self.classes.link(&machine.spec.class.name).map(|link| link.access.clone());
        self.drains.by_node.insert(node.clone(), machine.name().into());
        let watched =
            Watched { node, access, pods: None, failure: None, claims: Claims::new(), reading: None, stale: false };
        self.drains.by_machine.insert(machine.name().into(), watched);
        self.read_pods(machine.name(), Duration::ZERO);
    }

    pub fn forget_pods(&mut self, machine: &Machine) {
        if let Some(tracked) = self.machines.of(machine) {
            tracked.memo.drain = None;
            tracked.drain_recorded &= machine.metadata.is_deleting();
        }
        self.drains.forget(machine.name());
    }

    fn read_pods(&mut self, machine: &str, delay: Duration) {
        let Some(watched) = self.drains.by_machine.get_mut(machine) else { return };
        watched.stale = watched.reading.is_some();
        if watched.stale {
            return;
        }
        let (shared, node, access, mut claims) =
            (self.shared.clone(), watched.node.clone(), watched.access.clone(), std::mem::take(&mut watched.claims));
        let read = async move {
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
            }
            let _slot = shared.target().slot().await;
            (Box::pin(hosted_pods(&shared, &node, access.as_deref(), &mut claims)).await, claims, tokio::task::id())
        };
        let name = machine.to_owned();
        let reading = self.spawn(read, move |engine, (pods, claims, task)| {
            let Some(watched) = engine.drains.by_machine.get_mut(&name) else { return };
            if watched.reading.take_if(|reading| reading.id() == task).is_some() {
                watched.claims = claims;
                engine.pods_read(&name, pods);
            }
        });
        self.drains.by_machine.get_mut(machine).into_iter().for_each(|watched| watched.reading = Some(reading.clone()));
    }

    fn pods_read(&mut self, machine: &str, read: Result<Vec<HostedPod>, ApiError>) {
        let Some(watched) = self.drains.by_machine.get_mut(machine) else { return };
        watched.failure = read.as_ref().err().map(|error| error.reason("reading the Node's pods"));
        self.agenda.touch(Queue::Machine, machine);
        match read {
            Err(error) => {
                self.shared.gate.note(&error);
                self.read_pods(machine, RETRY);
            }
            Ok(pods) => {
                let needs_watch =
                    !pods.is_empty() && self.drains.watch.is_none() && self.shared.control.rehearsal().is_none();
                watched.pods = Some(pods);
                if watched.stale {
                    self.read_pods(machine, GATHER);
                }
                if needs_watch {
                    self.drains.watch = Some(self.spawn(watch_for_changes(self.shared.clone()), |_, ()| {}));
                }
            }
        }
    }

    pub fn remove_pod(
        &mut self,
        machine: &Arc<Machine>,
        clearance: Clearance<Drain>,
        removal: Removal,
        pod: Meta,
        now: Timestamp,
    ) {
        let pods =
            self.drains.by_machine.get(machine.name()).and_then(|watched| watched.pods.as_deref()).unwrap_or_default();
        let Some(drain) = self.machines.of(machine).and_then(|tracked| tracked.memo.drain.as_mut()) else { return };
        drain.begin(&pod.uid, removal, pods, now);
        let valid_until = clearance.valid_until();
        self.record_fenced(&Queue::Machine.key(machine.name()), &Subject::of(&**machine), &Fenced::Drain(clearance));
        let (shared, machine, uid) = (self.shared.clone(), machine.clone(), pod.uid.clone());
        let remove = async move {
            let target = shared.target();
            let _slot = target.slot().await;
            shared.gate.confirm(Needs::Both).await?;
            match removal {
                _ if Timestamp::now() >= valid_until => Err(ApiError::Withheld),
                Removal::Evict => Box::pin(target.evict(&pod)).await,
                Removal::Delete | Removal::Kill => {
                    tracing::warn!(pod = format!("{}/{}", pod.namespace, pod.name), "deleting a pod by force");
                    Box::pin(target.discard(Pod::KIND, &pod, (removal == Removal::Kill).then_some(0))).await
                }
            }
        };
        self.spawn(remove, move |engine, outcome| {
            let Some(drain) = engine.machines.of(&machine).and_then(|tracked| tracked.memo.drain.as_mut()) else {
                return;
            };
            match &outcome {
                Err(ApiError::Withheld) => drain.withdraw(&uid),
                outcome => drain.end(&uid, outcome.as_ref().err().map(ToString::to_string), Timestamp::now()),
            }
            engine.agenda.touch(Queue::Machine, machine.name());
            match outcome {
                Ok(()) => engine.read_pods(machine.name(), GATHER),
                Err(error) => engine.shared.gate.note(&error),
            }
        });
    }
}

async fn hosted_pods(
    shared: &Shared,
    node: &str,
    access: Option<&Access>,
    claims: &mut Claims,
) -> Result<Vec<HostedPod>, ApiError> {
    let filter = Filter { namespace: String::new(), fields: format!("spec.nodeName={node}") };
    let mut hosted = Vec::new();
    for pod in shared.target().list::<Pod>(&filter).await?.items {
        let mut volumes = Vec::new();
        for claim in pod.claims() {
            let key = (pod.metadata.namespace.clone(), claim.to_owned());
            if !claims.contains_key(&key) {
                claims.insert(key.clone(), volume_of(shared, &key.0, claim, access).await?);
            }
            volumes.extend(claims.get(&key).cloned().flatten());
        }
        hosted.push(HostedPod { pod, volumes });
    }
    Ok(hosted)
}

async fn volume_of(
    shared: &Shared,
    namespace: &str,
    claim: &str,
    access: Option<&Access>,
) -> Result<Option<Volume>, ApiError> {
    let claim = shared.target().get::<PersistentVolumeClaim>(namespace, claim).await?;
    let Some(name) = claim.map(|claim| claim.spec.volume_name).filter(|name| !name.is_empty()) else { return Ok(None) };
    let volume = shared.target().get::<PersistentVolume>("", &name).await?;
    Ok(volume.as_ref().and_then(|volume| access?.volume_id(volume)).map(|id| Volume { name, id: id.into() }))
}

async fn watch_for_changes(shared: Arc<Shared>) {
    let (target, everywhere) = (shared.target(), Filter::default());
    let probe = shared.gate.target.as_deref().unwrap_or(&shared.gate.control);
    let changed = |(WatchEvent::Put(pod) | WatchEvent::Deleted(pod)): WatchEvent<Pod>| {
        let node = pod.spec.node_name;
        shared.mailbox.send(move |engine| {
            engine.drains.by_node.get(&node).cloned().into_iter().for_each(|machine| engine.read_pods(&machine, GATHER))
        });
    };
    loop {
        let version = target.version::<Pod>(&everywhere).await;
        // This covers whatever happened while there was no watch.
        shared.mailbox.send(|engine| {
            let machines: Vec<_> = engine.drains.machines().map(str::to_owned).collect();
            machines.iter().for_each(|machine| engine.read_pods(machine, GATHER));
        });
        if let Ok(version) = version {
            tokio::select! {
                _ = target.watch(&everywhere, version, changed) => {}
                () = probe.wait_for(false) => {}
            }
        }
        tokio::time::sleep(RETRY).await;
        probe.wait_for(true).await;
    }
}
