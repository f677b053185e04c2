//! Carrying plans out, against API servers that check preconditions and a cloud that honours client tokens.

use std::sync::Arc;

use herdsman_api::core::Node;
use herdsman_api::mcm::Machine;
use herdsman_api::{Meta, Object};
use herdsman_plan::fault::{CloudError, Fault};
use herdsman_plan::machine::{Action, Backoff, Call, CallKind, Failure, Removal, Turn};
use herdsman_plan::standing::Freeze;
use herdsman_plan::vm::{Claim, Look, VmState};
use herdsman_plan::{AnyObject, Write};
use jiff::Timestamp;

use super::{Blindfold, Objects, SECOND, World};

impl World {
    /// Carries out one plan. Says whether the machine has to be planned again.
    pub(super) fn carry_out(&mut self, site: usize, name: &str, actions: Vec<Action>) -> bool {
        let (now, mut again) = (self.now, !actions.is_empty());
        for action in actions {
            match action {
                Action::Write(write) => again &= self.write(site, &write),
                Action::Fenced(fenced, write) => {
                    let harm = self.harm_of_fenced(site, name, &fenced);
                    let written = self.write(site, &write);
                    self.harm.extend(harm.filter(|_| written));
                    again &= written;
                }
                Action::Call(call) => self.begin(site, name, call),
                Action::QueueForLaunch => {
                    let memo = self.memo(site, name);
                    (memo.turn, memo.queued_at) = (Turn::Queued, memo.queued_at.or(Some(now)));
                }
                Action::LeaveQueue => self.memo(site, name).turn = Turn::None,
                Action::WatchPods(_) => self.memo(site, name).drain = Some(Box::default()),
                Action::ForgetPods => self.memo(site, name).drain = None,
                Action::RenewRetries(pod_uid) => {
                    self.memo(site, name).drain.iter_mut().for_each(|drain| drain.renew_retries(&pod_uid));
                }
                Action::RemovePod(_, removal, pod) => self.remove_pod(site, name, removal, &pod),
            }
        }
        again
    }

    /// Says whether the write met its precondition.
    fn write(&mut self, site: usize, write: &Write) -> bool {
        let (now, place) = (self.now, &mut self.sites[site]);
        let (machine_cache, node_cache) =
            place.process.stale.as_mut().map(|(machines, nodes)| (machines, nodes)).unzip();
        match write.object() {
            AnyObject::Node(node) => apply::<Node>(write, node, &mut self.nodes, node_cache, now),
            AnyObject::Machine(machine) => {
                let mut machine = Machine::clone(machine);
                let respecified = place.machines.get(machine.name()).is_some_and(|stored| stored.spec != machine.spec);
                machine.metadata.generation += i64::from(respecified);
                let written = apply(write, &machine, &mut place.machines, machine_cache, now);
                if written && !place.machines.contains_key(machine.name()) {
                    place.process.memos.remove(machine.name());
                    self.harm.extend(self.harm_of_release(&machine));
                }
                written
            }
            other => panic!("a machine's plan writes {other:?}"),
        }
    }

    fn begin(&mut self, site: usize, name: &str, call: Call) {
        let (kind, now) = (call.kind(), self.now);
        self.memo(site, name).begin(kind, now);
        if matches!(call, Call::Launch(_) | Call::Claim(..) | Call::Terminate(_)) {
            return self.sites[site].process.unsent.push((Some(name.into()), call));
        }
        let outcome = self.answer(site, call).map_err(failure);
        if let (CallKind::List, Err(failed)) = (kind, &outcome) {
            extend_run(&mut self.sites[site].process.listing_failure, failed, now);
        }
        self.memo(site, name).end(kind, outcome, now);
    }

    fn answer(&mut self, site: usize, call: Call) -> Result<(), Fault> {
        match (call, self.given.cloud_fault) {
            (Call::ReadNode(_), _) if self.is_blind(site, Blindfold::LiveNode) => {}
            (Call::ReadNode(name), _) => {
                if let Some((_, cache)) = &mut self.sites[site].process.stale {
                    refresh(cache, &self.nodes, &name);
                }
            }
            (Call::ReleaseVolumes(_, released), _) => {
                self.attachments.retain(|held| !released.contains(&held.metadata))
            }
            (_, Some(fault)) => return Err(fault),
            (Call::List, _) => self.list(site),
            (Call::FindClaimed, _) => drop(self.observe_all(site)),
            (Call::Recheck(..), _) if self.is_blind(site, Blindfold::ReadAge) => {}
            (Call::ReadVm(id) | Call::Recheck(id, _), _) => self.observe(site, &id, self.read(site, &id)),
            (Call::ReadHealth(id), _) => {
                let saw = self.vms.iter().find(|real| real.vm.id == id).map(|real| real.health.clone());
                let look = Look { saw: saw.unwrap_or_default(), at: self.now };
                self.sites[site].process.sightings.entry(id).or_default().observe_health(look);
            }
            (other, _) => panic!("nothing here calls for {other:?}"),
        }
        Ok(())
    }

    /// The oldest unsent call reaches the cloud. Its reply may be lost.
    pub fn land(&mut self, site: usize, replied: bool) {
        let (name, call) = self.sites[site].process.unsent.remove(0);
        let (kind, now, before) = (call.kind(), self.now, self.sites[site].process.clone());
        let mut outcome = match self.given.cloud_fault {
            _ if self.has_lapsed(site, &call) => Err(Fault::Lapsed),
            Some(fault) => Err(fault),
            None => self.change_cloud(site, name.as_deref(), &call),
        };
        if !replied && outcome.is_ok() {
            (self.sites[site].process, outcome) = (before, Err(Fault::Unavailable));
        }
        let run = &mut self.sites[site].process.launch_failure;
        match (kind, outcome) {
            (_, Err(Fault::Lapsed | Fault::AlreadyLaunched)) => {}
            (CallKind::Launch, Err(fault)) => extend_run(run, &failure(fault), now),
            (CallKind::Launch, Ok(())) => *run = None,
            _ => {}
        }
        if let Some(name) = name {
            self.memo(site, &name).end(kind, outcome.map_err(failure), now);
        }
    }

    /// The last check before a call is sent.
    fn has_lapsed(&self, site: usize, call: &Call) -> bool {
        let (valid_until, needs_target) = match call {
            Call::Terminate(clearance) => (clearance.valid_until(), clearance.needs_target()),
            Call::Claim(_, valid_until) => (*valid_until, false),
            _ => (Timestamp::MAX, true),
        };
        let freeze = self.sites[site].process.standing.freeze;
        freeze.is_some_and(|freeze| freeze == Freeze::Control || needs_target)
            || (self.now >= valid_until && !self.is_blind(site, Blindfold::ClearanceAge))
    }

    fn change_cloud(&mut self, site: usize, name: Option<&str>, call: &Call) -> Result<(), Fault> {
        let machine = name.and_then(|name| self.cached_machines(site).get(name)).cloned();
        let claim = machine.as_ref().map(|machine| Claim::of(&machine.metadata));
        let (now, owner) = (self.now, Some(self.sites[site].process.standing.owner.clone()));
        if name.is_some() && machine.is_none() {
            return Err(Fault::Lapsed);
        }
        self.harm.extend(self.harm_of_call(site, machine.as_deref(), call));
        let sightings = &mut self.sites[site].process.sightings;
        match call {
            Call::Claim(id, _) => {
                for real in self.vms.iter_mut().filter(|real| real.vm.id == *id) {
                    real.claimed_at = if real.vm.claim == claim { real.claimed_at } else { now };
                    for vm in sightings.get_mut(id).and_then(|seen| seen.vm.as_mut()).into_iter().chain([&mut real.vm])
                    {
                        (vm.owner, vm.claim) = (owner.clone(), claim.clone());
                    }
                }
            }
            Call::Terminate(clearance) => {
                let id = clearance.vm_id();
                sightings.entry(id.into()).or_default().observe_termination(VmState::ShuttingDown, now);
                let lives = |vm: &&mut herdsman_plan::vm::Vm| vm.id == id && !vm.state.is_gone();
                self.vms
                    .iter_mut()
                    .map(|real| &mut real.vm)
                    .filter(lives)
                    .for_each(|vm| vm.state = VmState::ShuttingDown);
            }
            _ => return self.launch(site, name.unwrap_or_default(), owner, claim),
        }
        Ok(())
    }

    fn launch(&mut self, site: usize, name: &str, owner: Option<String>, claim: Option<Claim>) -> Result<(), Fault> {
        let has_token = !self.is_blind(site, Blindfold::ClientToken);
        let vm = match (self.vms.iter().find(|real| has_token && real.launch_claim == claim), self.given.launch_fault) {
            (Some(earlier), _) if earlier.launch_request != self.given.request => return Err(Fault::AlreadyLaunched),
            (Some(earlier), _) if earlier.vm.state.is_gone() => return Err(Fault::LaunchEnded),
            (Some(earlier), _) => earlier.vm.clone(),
            (None, Some(fault)) => return Err(fault),
            (None, None) => {
                let vm = self.add_vm(name, owner, claim);
                self.sites[site].process.unjoined.insert(vm.id.clone());
                vm
            }
        };
        self.harm.extend(self.harm_of_twins());
        self.observe(site, &vm.id.clone(), Look { saw: Some(vm), at: self.now });
        Ok(())
    }

    fn remove_pod(&mut self, site: usize, name: &str, removal: Removal, pod: &Meta) {
        let (now, pods) = (self.now, self.pods.clone());
        let at = pods.iter().position(|hosted| hosted.pod.metadata.uid == pod.uid).expect("the pod exists");
        let forbidden = self.budgets.iter().any(|pdb| pdb.covers(&pods[at].pod) && pdb.status.disruptions_allowed == 0);
        let refusal = (removal == Removal::Evict && forbidden).then(|| "it would violate the budget".to_owned());
        if refusal.is_none() {
            self.removals.push((pod.name.clone(), removal));
            self.pods[at].pod.metadata.deletion_timestamp.get_or_insert((now + SECOND * 30).into());
            self.pods.retain(|hosted| removal != Removal::Kill || hosted.pod.metadata.uid != pod.uid);
        }
        let drain = self.memo(site, name).drain.as_mut().expect("the pods are watched");
        drain.begin(&pod.uid, removal, &pods, now);
        drain.end(&pod.uid, refusal, now);
    }
}

fn failure(fault: Fault) -> Failure {
    CloudError::new(fault, <&str>::from(fault)).into()
}

fn extend_run(run: &mut Option<Backoff>, failure: &Failure, now: Timestamp) {
    *run = Some(Backoff::after(run.as_ref(), failure.clone(), Backoff::LONG_CAP, now));
}

/// Equal contents stand in for equal resource versions, which would tell apart states that behave alike.
fn apply<T: Object>(
    write: &Write,
    object: &T,
    store: &mut Objects<T>,
    cache: Option<&mut Objects<T>>,
    now: Timestamp,
) -> bool {
    let name = object.name();
    if !store.contains_key(name) || cache.as_ref().is_some_and(|cache| cache.get(name) != store.get(name)) {
        return false;
    }
    let mut object = object.clone();
    if matches!(write, Write::Delete(_)) {
        object.meta_mut().deletion_timestamp.get_or_insert(now.into());
    }
    if object.meta().is_deleting() && object.meta().finalizers.is_empty() {
        store.remove(name);
    } else {
        store.insert(name.into(), Arc::new(object));
    }
    if let Some(cache) = cache {
        refresh(cache, store, name);
    }
    true
}

fn refresh<T>(cache: &mut Objects<T>, store: &Objects<T>, name: &str) {
    cache.remove(name);
    cache.extend(store.get(name).map(|object| (name.into(), Arc::clone(object))));
}
