//! Sweeping up after machines: VMs and Nodes that no Machine stands for.

use herdsman_api::Object;
use herdsman_api::core::Node;
use herdsman_api::mcm::Machine;
use herdsman_plan::fault::{CloudError, Fault};
use herdsman_plan::fence::{self, OrphanProof, Terminate, Warrant};
use herdsman_plan::node::{StrayNode, plan_stray_node};
use herdsman_plan::orphan::{self, Bindings, Kept, ReadyNodes, Sweep, plan_sweep};
use herdsman_plan::standing::after;
use herdsman_plan::vm::{Vm, VmLook, VmState};
use jiff::{SignedDuration, Timestamp};

use super::calls::terminate;
use super::classes::Link;
use super::engine::{Engine, Key, Queue};
use crate::cluster::Filter;
use crate::recorder::Subject;

/// How soon a sweep is repeated that could not finish its work.
const RETRY: SignedDuration = SignedDuration::from_secs(30);

impl Engine {
    /// Judges the VMs of a listing. Only a stray of our own is worth live reads.
    pub fn sweep(&mut self, link: Link, listed: Vec<String>, listed_at: Timestamp) {
        let bindings = Bindings::of(self.world.machines.all());
        let vms = listed.iter().filter_map(|id| self.listings.inventory.get(id)?.listed());
        let strays: Vec<Vm> = vms.filter(|vm| bindings.is_stray(vm)).cloned().collect();
        if !strays.iter().any(|vm| vm.owner.as_ref() == Some(&self.standing.owner)) {
            return self.judge_strays(&link, &strays, &[], None, listed_at);
        }
        let (shared, frozen) = (self.shared.clone(), self.standing.freeze.is_some());
        let live_reads = async move {
            let machines = shared.control.list::<Machine>(&Filter::namespace(&shared.options.namespace)).await?;
            let nodes = match &shared.target {
                None => Some(Vec::new()),
                Some(_) if frozen => None,
                Some(target) => target.list::<Node>(&Filter::default()).await.ok().map(|nodes| nodes.items),
            };
            Ok((machines.items, nodes))
        };
        self.spawn(live_reads, move |engine, read: Result<_, crate::cluster::ApiError>| match read {
            Ok((machines, nodes)) => engine.judge_strays(&link, &strays, &machines, nodes.as_deref(), listed_at),
            Err(error) => {
                engine.shared.gate.note(&error);
                engine.sweep_again(&link, engine.retry_time());
                engine.listing_ended(&link);
            }
        });
    }

    fn judge_strays(
        &mut self,
        link: &Link,
        strays: &[Vm],
        machines: &[Machine],
        nodes: Option<&[Node]>,
        listed_at: Timestamp,
    ) {
        let (now, subject) = (Timestamp::now(), self.subject_for(link));
        self.recount(now);
        let listing = self.listings.by_access.entry(link.access.clone()).or_default();
        let sweep = Sweep {
            vms: strays,
            bindings: Bindings::of(machines.iter().chain(self.world.machines.all())),
            ready: nodes.map(ReadyNodes::of),
            never_joined: &|id| self.listings.never_joined.contains(id),
            suspects: &listing.suspects,
            grace: self.shared.options.orphan_grace,
            census: &self.machines.census,
            standing: &self.standing,
        };
        let findings = plan_sweep(&sweep, now);
        for (subject, event) in subject.iter().cycle().zip(orphan::news(&listing.kept, &findings.kept)) {
            self.shared.recorder.record(subject, event);
        }
        let is_unfinished =
            findings.kept.values().any(|kept| matches!(kept, Kept::NodesUnknown | Kept::RepairSuspended));
        (listing.kept, listing.suspects, listing.collecting, listing.swept_at) =
            (findings.kept, findings.suspects, findings.collect.len(), Some(listed_at));
        for time in findings.next_due.into_iter().chain(is_unfinished.then(|| self.retry_time())) {
            self.sweep_again(link, time);
        }
        for (vm_id, proof) in findings.collect {
            // An earlier sweep, or one with other credentials, may have got to it since it was listed.
            let has_ended = self.listings.inventory.get(&vm_id).is_none_or(|seen| seen.vanished_at.is_some());
            if has_ended || !self.listings.being_collected.insert(vm_id.clone()) {
                self.sweep_again(link, Timestamp::now());
                continue;
            }
            let (asked, id, link) = (link.account.clone(), vm_id.clone(), link.clone());
            self.spawn(async move { asked.read(&id).await }, move |engine, look| {
                engine.collect(link, vm_id, &proof, look)
            });
        }
        self.listing_ended(link);
    }

    fn collect(&mut self, link: Link, vm_id: String, proof: &OrphanProof, look: Result<VmLook, CloudError>) {
        // A Machine may have been restored for it while the claim was being read.
        let is_bound = self.world.machines_of_vm(&vm_id).next().is_some();
        let cleared = look.ok().filter(|_| !is_bound).map(|look| {
            fence::clear::<Terminate>(Warrant::Orphan(proof), &vm_id, Some(&look), &self.standing, Timestamp::now())
        });
        let (Some(Ok(clearance)), Some(subject)) = (&cleared, self.subject_for(&link)) else {
            if let Some(reason) = cleared.and_then(|cleared| cleared.err()?.reason()) {
                self.shared.telemetry.common.refused(reason.cause);
            }
            self.listings.being_collected.remove(&vm_id);
            return self.sweep_again(&link, self.retry_time());
        };
        let work = terminate(self.shared.clone(), link.account.clone(), subject, clearance.clone());
        self.spawn(work, move |engine, outcome| engine.collected(&link, &vm_id, outcome));
    }

    fn collected(&mut self, link: &Link, vm_id: &str, outcome: Result<VmState, CloudError>) {
        self.listings.being_collected.remove(vm_id);
        match outcome {
            Ok(state) => {
                self.listings.inventory.edit(vm_id, |sighting| sighting.observe_termination(state, Timestamp::now()));
                self.sweep_again(link, Timestamp::now());
            }
            Err(error) => {
                if error.fault != Fault::Lapsed {
                    tracing::warn!(%error, vm_id, "an orphan could not be terminated");
                }
                self.sweep_again(link, self.retry_time());
            }
        }
    }

    fn retry_time(&self) -> Timestamp {
        after(Timestamp::now(), RETRY)
    }

    fn sweep_again(&mut self, link: &Link, time: Timestamp) {
        if let Some(listing) = self.listings.by_access.get_mut(&link.access) {
            listing.wanted_at = Some(listing.wanted_at.map_or(time, |earlier| earlier.min(time)));
            self.agenda.touch(Queue::Listings, "");
        }
    }

    /// The class on which a cluster's strays are reported. Without one, nothing is collected.
    fn subject_for(&self, link: &Link) -> Option<Subject> {
        self.world.class(self.classes.sharing(&link.access).min()?).map(Subject::of)
    }

    pub fn plan_node(&mut self, key: &Key, now: Timestamp) {
        let is_unclaimed = |node: &Node| {
            // A Node that only shares a machine's node name is left to that machine's plan to judge.
            self.world.machines_near(node).all(|machine| machine.vm_id() != node.vm_id() && node.vm_id().is_some())
        };
        let Some(node) = self.world.nodes.get(&key.name).filter(|node| is_unclaimed(node)).cloned() else {
            return drop(self.writing.remove(key));
        };
        let (inventory, vm_id) = (&self.listings.inventory, node.vm_id().unwrap_or_default());
        let seen = inventory.get(vm_id).and_then(|seen| seen.vm.as_ref()).map(|vm| (vm.state, vm.owner.as_deref()));
        let stray = StrayNode {
            node: &node,
            vm: seen.or_else(|| Some((inventory.retired(vm_id)?, Some(&self.standing.owner)))),
            listed: self.listings.are_complete()
                && self.classes.links().all(|(_, link)| self.listings.by_access.contains_key(&link.access)),
            patience: self.shared.options.machines.timeouts.creation,
        };
        let plan = plan_stray_node(&stray, &self.standing, now);
        if !plan.actions.is_empty() {
            tracing::info!(node = node.name(), "tidying a Node that has no Machine");
        }
        self.carry_out(key, Subject::of(&*node), plan, now);
    }
}
