//! Terminating a stray VM on a person's word.

use std::sync::Arc;
use std::time::Duration;

use herdsman_api::Object;
use herdsman_api::core::{Node, Pod};
use herdsman_api::keys::finalizer;
use herdsman_api::mcm::Machine;
use herdsman_cloud::{Account, Authority, Clouds};
use herdsman_plan::Event;
use herdsman_plan::fence::{self, Act, Clearance, Drain, Terminate, Warrant};
use herdsman_plan::machine::stays;
use herdsman_plan::orphan::Bindings;
use herdsman_plan::standing::Standing;
use http::StatusCode;
use jiff::Timestamp;
use tokio::time::{Instant, sleep};

use super::cloud::clouds;
use super::survey::{Origin, Search};
use super::{Error, Inspector, NodeSight, Stray, Unsearched, list};
use crate::cluster::{Cluster, Filter, Part};
use crate::recorder::{Recorder, Subject};

const POLL: Duration = Duration::from_secs(1);
/// A kubelet's heartbeat can overtake a write to its Node.
const NODE_WRITE_TRIES: usize = 5;

/// A stray VM that a person may have terminated, as it was shown to them.
pub struct Condemned {
    /// The VM. Its Node is known.
    pub stray: Stray,
    /// How many pods a drain would evict.
    pub pods: usize,
    origin: Origin,
    target: Option<Cluster>,
    account: Account,
    clouds: Clouds,
}

impl Condemned {
    fn node(&self) -> Option<&Node> {
        match &self.stray.node {
            NodeSight::Found(node) => Some(node),
            NodeSight::Absent | NodeSight::Unknown(_) => None,
        }
    }
}

/// A step of a removal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Progress {
    /// The Node with this name takes no new pods.
    Cordoned(String),
    /// It takes pods again, because the VM turned out to be wanted.
    Uncordoned(String),
    /// The pod with this name has been told to stop.
    Evicted(String),
    /// The pod with this name may not go yet, in the API server's words.
    Blocked(String, String),
    /// The cloud is ending the VM.
    Terminated,
    /// The Node with this name is gone.
    NodeDeleted(String),
}

impl Inspector {
    /// Finds the stray VM with this ID, or says why it may not be terminated.
    pub async fn condemn(&self, vm_id: &str) -> Result<Condemned, Error> {
        let clouds = clouds()?;
        self.namespace().ok_or_else(|| Error::Refused("name one namespace".into()))?;
        let (searches, _) = self.searches(&clouds).await?;
        let mut listings = searches.iter().flat_map(|search| search.searched.iter().map(move |it| (search, it)));
        let Some((search, found)) = listings.find(|(_, it)| it.vms.iter().any(|vm| vm.id == vm_id)) else {
            return Err(why_unlisted(&searches, vm_id).await);
        };
        let (stray, target) = (pick(search, vm_id).await?, search.target.clone());
        let pods = match (&stray.node, &target) {
            (NodeSight::Found(node), Some(target)) => pods_to_evict(target, node).await?.len(),
            _ => 0,
        };
        let (origin, account) = (found.origin.clone(), found.account.clone());
        Ok(Condemned { stray, pods, origin, target, account, clouds })
    }

    /// Drains the VM's Node, terminates the VM and deletes the Node, and gives the evidence.
    /// The drain, and then the VM's shutdown, may each take `patience`.
    pub async fn remove(
        &self,
        condemned: &Condemned,
        patience: Duration,
        tell: &mut dyn FnMut(Progress),
    ) -> Result<String, Error> {
        let recorder = Recorder::start(self.control.clone());
        let mut removal = Removal { inspector: self, condemned, recorder, patience, tell, is_wanted: false };
        let outcome = removal.run().await;
        removal.recorder.flush().await;
        outcome
    }

    async fn search_again(&self, Condemned { origin, clouds, .. }: &Condemned) -> Result<Search, Error> {
        let mut searches = match origin {
            Origin::Class(_) => self.search_classes(clouds).await?,
            Origin::Site(site) => {
                let live = self.control.get(&site.metadata.namespace, site.name()).await;
                self.search_sites(Vec::from_iter(live.map_err(Error::of("read HetznerCluster", site.name()))?), clouds)
                    .await?
            }
        };
        searches.pop().ok_or_else(no_way)
    }
}

/// The stray with this ID if all about it is known, or else why not.
async fn pick(search: &Search, vm_id: &str) -> Result<Stray, Error> {
    let refuse = |why: String| Err(Error::Refused(why));
    if let Some(stray) = search.survey.strays.iter().find(|stray| stray.vm.id == vm_id) {
        return match &stray.node {
            _ if search.survey.is_paused => {
                refuse(format!("the cluster of {vm_id} is paused, so its machines may be on the move"))
            }
            NodeSight::Unknown(why) => refuse(format!("cannot tell whether {vm_id} has a Node to drain: {why}")),
            NodeSight::Found(_) | NodeSight::Absent => Ok(stray.clone()),
        };
    }
    if let Some(vm) = search.searched.iter().flat_map(|searched| &searched.vms).find(|vm| vm.id == vm_id) {
        let stands_for = |machine: &&Machine| !vm.state.is_gone() && !Bindings::of([*machine]).is_stray(vm);
        return refuse(match search.machines.iter().find(stands_for) {
            Some(machine) => format!("Machine {} stands for {vm_id}; delete the Machine instead", machine.name()),
            None => format!("{vm_id} is already {}", vm.state),
        });
    }
    Err(why_unlisted(std::slice::from_ref(search), vm_id).await)
}

async fn why_unlisted(searches: &[Search], vm_id: &str) -> Error {
    if let Some(Unsearched { class, error }) = searches.iter().find_map(|search| search.survey.unsearched.first()) {
        return Error::Refused(format!("cannot search for {vm_id} with the credentials of {class}: {error}"));
    }
    for searched in searches.iter().flat_map(|search| &search.searched) {
        if searched.account.read(vm_id).await.is_ok_and(|look| look.saw.is_some()) {
            return Error::Refused(format!("{vm_id} lacks this cluster's tags, so it is left alone"));
        }
    }
    if searches.is_empty() { no_way() } else { unknown(vm_id) }
}

fn no_way() -> Error {
    Error::Refused("the namespace has no MachineClass or HetznerCluster that leads to a cloud".into())
}

fn unknown(vm_id: &str) -> Error {
    Error::Refused(format!("the cloud lists no VM {vm_id}; herdsman orphans shows the strays"))
}

struct Removal<'a> {
    inspector: &'a Inspector,
    condemned: &'a Condemned,
    recorder: Recorder,
    patience: Duration,
    tell: &'a mut dyn FnMut(Progress),
    /// Set when a Machine or a newer claim has turned up for the VM.
    is_wanted: bool,
}

impl Removal<'_> {
    async fn run(&mut self) -> Result<String, Error> {
        let Some((node, target)) = self.condemned.node().zip(self.condemned.target.as_ref()) else {
            return self.terminate().await;
        };
        let clearance = self.clear::<Drain>().await?;
        self.record(&clearance);
        let cordoned = edit_node(target, node, |node| node.spec.unschedulable = true).await?;
        (self.tell)(Progress::Cordoned(node.name().into()));
        let outcome = match self.drain(target, node, clearance).await {
            Ok(()) => self.terminate().await,
            Err(error) => Err(error),
        };
        if self.is_wanted && cordoned {
            edit_node(target, node, |node| node.spec.unschedulable = false).await?;
            (self.tell)(Progress::Uncordoned(node.name().into()));
        }
        let evidence = outcome?;
        self.delete_node(target, node).await?;
        Ok(evidence)
    }

    /// Reads everything afresh, since a person may take long to answer, and asks the fence.
    async fn clear<A: Act>(&mut self) -> Result<Clearance<A>, Error> {
        let (shown, vm_id) = (&self.condemned.stray.vm, self.condemned.stray.vm.id.as_str());
        let search = self.inspector.search_again(self.condemned).await?;
        self.is_wanted = !Bindings::of(&*search.machines).is_stray(shown);
        if let NodeSight::Found(node) = pick(&search, vm_id).await?.node
            && self.condemned.node().is_none_or(|shown| shown.metadata.uid != node.metadata.uid)
        {
            return Err(Error::Refused(format!("Node {} has joined for {vm_id} meanwhile; ask again", node.name())));
        }
        let look = self.condemned.account.read(vm_id).await?;
        let warrant = Warrant::Person(shown.claim.as_ref());
        let standing = Standing { owner: search.survey.owner().unwrap_or_default().into(), ..Standing::default() };
        fence::clear(warrant, vm_id, Some(&look), &standing, Timestamp::now()).map_err(|refusal| {
            let Some(reason) = refusal.reason() else {
                return Error::Refused(format!("the cloud took too long to show {vm_id}; ask again"));
            };
            self.is_wanted = true;
            Error::Refused(format!("{vm_id} has changed since it was shown, and is left running: {}", reason.detail))
        })
    }

    fn record<A: Act>(&self, clearance: &Clearance<A>) {
        let message = format!("herdsman orphans --terminate: {}", clearance.evidence());
        let subject = match &self.condemned.origin {
            Origin::Class(class) => Subject::of(&**class),
            Origin::Site(site) => Subject::of(&**site),
        };
        self.recorder.record(&subject, Event::normal(A::EVENT, message));
    }

    /// Evicts, and never uses force: a budget that keeps refusing ends the removal.
    async fn drain(&mut self, target: &Cluster, node: &Node, mut clearance: Clearance<Drain>) -> Result<(), Error> {
        let (began, mut is_late) = (Instant::now(), false);
        loop {
            let live = target.get::<Node>("", node.name()).await.map_err(Error::of("read Node", node.name()))?;
            let mut pods = pods_to_evict(target, node).await?;
            // A dead kubelet never confirms that a pod has stopped.
            pods.retain(|pod| !pod.metadata.is_deleting() || live.as_ref().is_some_and(Node::is_ready));
            let Some(first) = pods.first() else { return Ok(()) };
            if is_late {
                return Err(Error::Refused(format!(
                    "pod {} has not left within --timeout; the VM still runs, and Node {} stays cordoned",
                    name_of(first),
                    node.name()
                )));
            }
            for pod in pods.iter().filter(|pod| !pod.metadata.is_deleting()) {
                if Timestamp::now() >= clearance.valid_until() {
                    clearance = self.clear().await?;
                }
                (self.tell)(match target.evict(&pod.metadata).await {
                    Ok(()) => Progress::Evicted(name_of(pod)),
                    Err(error) if error.is(StatusCode::FORBIDDEN) => {
                        return Err(Error::of("evict pod", &name_of(pod))(error));
                    }
                    Err(error) => Progress::Blocked(name_of(pod), error.to_string()),
                });
            }
            sleep(POLL).await;
            is_late = began.elapsed() > self.patience;
        }
    }

    async fn terminate(&mut self) -> Result<String, Error> {
        let clearance = self.clear::<Terminate>().await?;
        self.record(&clearance);
        let evidence = clearance.evidence().to_owned();
        // A person holds no lease that could lapse; the clearance still can.
        let authority: Authority = Arc::new(|| true);
        self.condemned.account.terminate(clearance, &authority).await?;
        (self.tell)(Progress::Terminated);
        Ok(evidence)
    }

    /// Deleting a Node frees its pods and volumes, so it waits until nothing can write to them.
    async fn delete_node(&mut self, target: &Cluster, node: &Node) -> Result<(), Error> {
        let (began, vm_id) = (Instant::now(), &self.condemned.stray.vm.id);
        while !self.condemned.account.read(vm_id).await.is_ok_and(|look| look.saw.is_none_or(|vm| vm.state.is_off())) {
            if began.elapsed() > self.patience {
                let node = node.name();
                return Err(Error::Refused(format!("{vm_id} has not stopped yet; delete Node {node} once it has")));
            }
            sleep(POLL).await;
        }
        edit_node(target, node, |node| node.metadata.set_finalizer(finalizer::NODE, false)).await?;
        target.discard(Node::KIND, &node.metadata, None).await.map_err(Error::of("delete Node", node.name()))?;
        (self.tell)(Progress::NodeDeleted(node.name().into()));
        Ok(())
    }
}

fn name_of(pod: &Pod) -> String {
    format!("{}/{}", pod.metadata.namespace, pod.name())
}

async fn pods_to_evict(target: &Cluster, node: &Node) -> Result<Vec<Pod>, Error> {
    let filter = Filter { namespace: String::new(), fields: format!("spec.nodeName={}", node.name()) };
    let mut pods = list::<Pod>(target, &filter).await?.items;
    pods.retain(|pod| !stays(pod));
    Ok(pods)
}

/// Edits the Node with this UID if it still exists, and says whether that changed it.
async fn edit_node(target: &Cluster, node: &Node, edit: impl Fn(&mut Node)) -> Result<bool, Error> {
    let mut tries = 1;
    loop {
        let live = target.get::<Node>("", node.name()).await.map_err(Error::of("read Node", node.name()))?;
        let Some(before) = live.filter(|live| live.metadata.uid == node.metadata.uid) else { return Ok(false) };
        let mut after = before.clone();
        edit(&mut after);
        if after == before {
            return Ok(false);
        }
        match target.patch(&before, &after, Part::Main).await {
            Err(error) if error.is(StatusCode::CONFLICT) && tries < NODE_WRITE_TRIES => tries += 1,
            Err(error) if error.is(StatusCode::NOT_FOUND) => return Ok(false),
            written => return written.map(|_| true).map_err(Error::of("update Node", node.name())),
        }
    }
}
