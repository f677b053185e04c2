//! The pods of the Nodes that are being drained, and removing them.
//!
//! No other pod is cached. A Node's pods are read live, so one that was bound just before the
//! cordon is never missed. From that moment on, a single shared watch keeps them current.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use herdsman_api::core::{Pod, PodDisruptionBudget, VolumeAttachment};
use herdsman_api::mcm::Machine;
use herdsman_api::{Meta, Object};
use herdsman_cloud::Access;
use herdsman_plan::fence::{Clearance, Drain};
use herdsman_plan::machine::{DrainView, Fenced, HostedPod, Memo, Removal, Volume};
use herdsman_plan::reason::Reason;
use jiff::Timestamp;
use tokio::sync::Semaphore;
use tokio::task::AbortHandle;

use super::engine::{Engine, Queue, Shared};
use super::pod_reads::{self, Claims, Found, Order};
use crate::cluster::{ApiError, CONCURRENCY, Filter, WatchEvent};
use crate::gate::Needs;
use crate::recorder::Subject;
use crate::store::{Change, version};

const RETRY: Duration = Duration::from_secs(2);
/// However many pods have to leave, they leave some of the turns to launches.
const REMOVALS_AT_ONCE: usize = CONCURRENCY as usize * 2 / 3;

/// How the reading of a Node's pods stands.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Read {
    /// It is in the next round.
    #[default]
    Wanted,
    /// It is in this round.
    Running,
    /// It has failed, and is repeated soon.
    Failed,
    /// It was made at this version, and the watch has carried on from there.
    Done(u64),
}

#[derive(Default)]
struct Watched {
    node: String,
    access: Option<Arc<Access>>,
    pods: Option<Vec<HostedPod>>,
    failure: Option<Reason>,
    claims: Claims,
    read: Read,
    /// The version of the last change that the watch has shown among its pods.
    shown: u64,
}

impl Watched {
    fn pods(&self) -> impl Iterator<Item = &Pod> {
        self.pods.iter().flatten().map(|hosted| &hosted.pod)
    }

    /// Takes in what the watch shows of one of the Node's pods.
    fn learn(&mut self, pod: Pod, is_gone: bool) {
        self.shown = version(&pod.metadata);
        let is_news = matches!(self.read, Read::Done(known) if known < self.shown);
        let Some(pods) = self.pods.as_mut().filter(|_| is_news) else { return };
        match (pods.iter().position(|hosted| hosted.pod.metadata.uid == pod.metadata.uid), is_gone) {
            (Some(index), true) => drop(pods.remove(index)),
            (Some(index), false) => pods[index].pod = pod,
            (None, true) => {}
            // Its volumes are not known, and it counts from now on.
            (None, false) => (self.pods, self.read) = (None, Read::Wanted),
        }
    }
}

/// The drains in progress, by the name of their Machine.
pub struct Drains {
    by_machine: HashMap<String, Watched>,
    by_node: HashMap<String, String>,
    watch: Option<AbortHandle>,
    /// One round of reads runs at a time, so that the Nodes which come meanwhile can share the next.
    is_reading: bool,
    /// What the server last took to list one Node's pods.
    node_time: Duration,
    removals: Arc<Semaphore>,
}

impl Default for Drains {
    fn default() -> Self {
        let (by_machine, by_node, watch, is_reading, node_time) = Default::default();
        Self { by_machine, by_node, watch, is_reading, node_time, removals: Semaphore::new(REMOVALS_AT_ONCE).into() }
    }
}

impl Drains {
    pub fn watches(&self, machine: &str) -> bool {
        self.by_machine.contains_key(machine)
    }

    pub fn forget(&mut self, machine: &str) {
        if let Some(watched) = self.by_machine.remove(machine) {
            self.by_node.remove(&watched.node);
        }
        if let Some(watch) = self.watch.take_if(|_| self.by_machine.is_empty()) {
            watch.abort();
        }
    }
}

fn moving_volumes(memo: &Memo) -> &[Volume] {
    memo.drain.as_ref().map_or(&[], |drain| drain.moving_volumes())
}

impl Engine {
    pub fn drain_view(&self, machine: &str, memo: &Memo) -> DrainView<'_> {
        let Some(watched) = self.drains.by_machine.get(machine) else { return DrainView::default() };
        let namespaces: BTreeSet<_> = watched.pods().map(|pod| &pod.metadata.namespace).collect();
        let moving = moving_volumes(memo).iter().flat_map(|volume| self.world.attachments_of(&volume.name));
        let elsewhere = moving.filter(|attachment| attachment.spec.node_name != watched.node);
        DrainView {
            pods: watched.pods.as_deref(),
            failure: watched.failure.as_ref(),
            budgets: namespaces.into_iter().flat_map(|namespace| self.world.budgets_in(namespace)).collect(),
            attachments: self.world.attachments_to(&watched.node).chain(elsewhere).collect(),
        }
    }

    pub fn budget_changed(&mut self, change: &Change<PodDisruptionBudget>) {
        for (machine, watched) in &self.drains.by_machine {
            if watched.pods().any(|pod| change.both().any(|budget| budget.covers(pod))) {
                self.agenda.touch(Queue::Machine, machine);
            }
        }
    }

    pub fn attachment_changed(&mut self, change: &Change<VolumeAttachment>) {
        for (machine, watched) in &self.drains.by_machine {
            let tracked = self.machines.by_name.get(machine.as_str());
            let moves_volumes = tracked.is_some_and(|tracked| !moving_volumes(&tracked.memo).is_empty());
            if moves_volumes || change.both().any(|attachment| attachment.spec.node_name == watched.node) {
                self.agenda.touch(Queue::Machine, machine);
            }
        }
    }

    pub fn watch_pods(&mut self, machine: &Machine, node: String) {
        let Some(tracked) = self.machines.of(machine) else { return };
        tracked.memo.drain = Some(Box::default());
        let access = self.classes.link(&machine.spec.class.name).map(|link| link.access.clone());
        self.drains.by_node.insert(node.clone(), machine.name().into());
        self.drains.by_machine.insert(machine.name().into(), Watched { node, access, ..Watched::default() });
        self.read_pods();
    }

    pub fn forget_pods(&mut self, machine: &Machine) {
        if let Some(tracked) = self.machines.of(machine) {
            tracked.memo.drain = None;
            tracked.drain_recorded &= machine.metadata.is_deleting();
        }
        self.drains.forget(machine.name());
    }

    /// Begins a round of the reads that are wanted.
    fn read_pods(&mut self) {
        if self.drains.is_reading {
            return;
        }
        let mut orders = Vec::new();
        for (machine, watched) in self.drains.by_machine.iter_mut().filter(|(_, it)| it.read == Read::Wanted) {
            watched.read = Read::Running;
            let (node, access) = (watched.node.clone(), watched.access.clone());
            orders.push(Order { machine: machine.clone(), node, access, claims: std::mem::take(&mut watched.claims) });
        }
        self.drains.is_reading = !orders.is_empty();
        if self.drains.is_reading {
            let (shared, node_time) = (self.shared.clone(), self.drains.node_time);
            self.spawn(async move { pod_reads::read(shared.target(), orders, node_time).await }, Self::round_ended);
        }
    }

    fn round_ended(&mut self, round: Vec<Found>) {
        self.drains.node_time = round.iter().filter_map(|found| found.took).min().unwrap_or(self.drains.node_time);
        let earliest = round.into_iter().filter_map(|found| self.pods_read(found)).min();
        let may_watch = self.drains.watch.is_none() && self.shared.control.rehearsal().is_none();
        if let Some(version) = earliest.filter(|_| may_watch) {
            self.drains.watch = Some(self.spawn(watch_pods(self.shared.clone(), version), Self::watch_ended));
        }
        self.drains.is_reading = false;
        self.read_pods();
    }

    /// Gives the version from which the Node's pods have to be watched, if it has any.
    fn pods_read(&mut self, Found { order: Order { machine, claims, .. }, pods, .. }: Found) -> Option<u64> {
        let watched = self.drains.by_machine.get_mut(&machine).filter(|watched| watched.read == Read::Running)?;
        watched.claims = claims;
        watched.failure = pods.as_ref().err().map(|error| error.reason("reading the Node's pods"));
        self.agenda.carry_on(Queue::Machine, &machine);
        match pods {
            Ok(listing) => {
                let (version, has_pods) = (listing.version.parse().unwrap_or(0), !listing.items.is_empty());
                watched.read = if watched.shown > version { Read::Wanted } else { Read::Done(version) };
                watched.pods = Some(listing.items);
                has_pods.then_some(version)
            }
            Err(error) => {
                watched.read = Read::Failed;
                self.shared.gate.note(&error);
                self.spawn(tokio::time::sleep(RETRY), move |engine, ()| engine.read_again(&machine));
                None
            }
        }
    }

    fn read_again(&mut self, machine: &str) {
        self.drains.by_machine.get_mut(machine).into_iter().for_each(|watched| watched.read = Read::Wanted);
        self.read_pods();
    }

    /// A watch that shows nothing of a removed pod has stalled. Until it does, or the pod is gone, reads stand in.
    fn await_news(&mut self, machine: String, uid: String) {
        let patience = self.shared.options.machines.poll_period.unsigned_abs();
        self.spawn(tokio::time::sleep(patience), move |engine, ()| {
            let Some(watched) = engine.drains.by_machine.get(&machine) else { return };
            let is_unheard_of = |pod: &Pod| {
                pod.metadata.uid == uid && (!pod.metadata.is_deleting() || watched.shown < version(&pod.metadata))
            };
            if watched.pods().any(is_unheard_of) {
                if matches!(watched.read, Read::Done(_)) {
                    engine.read_again(&machine);
                }
                engine.await_news(machine, uid);
            }
        });
    }

    fn pod_changed(&mut self, pod: Pod, is_gone: bool) {
        let Some(machine) = self.drains.by_node.get(&pod.spec.node_name) else { return };
        let Some(watched) = self.drains.by_machine.get_mut(machine) else { return };
        watched.learn(pod, is_gone);
        self.agenda.touch(Queue::Machine, machine);
        if watched.read == Read::Wanted {
            self.read_pods();
        }
    }

    /// New reads cover whatever has happened since, and the next watch begins with them.
    fn watch_ended(&mut self, task: tokio::task::Id) {
        if self.drains.watch.take_if(|watch| watch.id() == task).is_some() {
            // Versions go back if etcd has been restored.
            self.drains.by_machine.values_mut().for_each(|watched| watched.shown = 0);
            let done = self.drains.by_machine.values_mut().filter(|watched| matches!(watched.read, Read::Done(_)));
            done.for_each(|watched| watched.read = Read::Wanted);
            self.read_pods();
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
        let removals = self.drains.removals.clone();
        let remove = async move {
            let target = shared.target();
            let _slots = (removals.acquire().await, target.slot().await);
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
                Ok(()) => engine.await_news(machine.name().into(), uid),
                Err(error) => engine.shared.gate.note(&error),
            }
        });
    }
}

/// Passes on every change to a pod after a version. It ends when it is time to try again.
async fn watch_pods(shared: Arc<Shared>, version: u64) -> tokio::task::Id {
    let (target, everywhere) = (shared.target(), Filter::default());
    let probe = shared.gate.target.as_deref().unwrap_or(&shared.gate.control);
    let changed = |event: WatchEvent<Pod>| {
        shared.mailbox.send(move |engine| match event {
            WatchEvent::Put(pod) => engine.pod_changed(pod, false),
            WatchEvent::Deleted(pod) => engine.pod_changed(pod, true),
        });
    };
    tokio::select! {
        _ = target.watch(&everywhere, version.to_string(), changed) => {}
        () = probe.wait_for(false) => {}
    }
    tokio::time::sleep(RETRY).await;
    probe.wait_for(true).await;
    tokio::task::id()
}
