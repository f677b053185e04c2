//! A machine's calls in the background, and where their answers go.

use std::sync::Arc;

use herdsman_api::Object;
use herdsman_api::core::{Node, VolumeAttachment};
use herdsman_api::mcm::Machine;
use herdsman_cloud::{Account, Authority};
use herdsman_plan::fault::{CloudError, Fault};
use herdsman_plan::fence::{Clearance, Terminate};
use herdsman_plan::machine::{Call, CallKind, Failure};
use herdsman_plan::reason::{Cause, Reason};
use herdsman_plan::vm::{Claim, VmState};
use jiff::Timestamp;

use super::classes::Link;
use super::engine::{Engine, Queue, Shared};
use crate::cluster::{ApiError, WatchEvent};
use crate::gate::Needs;
use crate::recorder::Subject;

impl Engine {
    pub fn call(&mut self, machine: &Arc<Machine>, call: Call, now: Timestamp) {
        let (shared, kind) = (self.shared.clone(), call.kind());
        match call {
            Call::Launch(token_lifetime) => self.launch(machine, token_lifetime, now),
            Call::RevokeToken => self.revoke_token(machine),
            Call::ReadNode(name) => {
                let cached = self.world.nodes.get(&name).cloned();
                let read = async move {
                    shared
                        .target()
                        .get::<Node>("", &name)
                        .await
                        .map_err(|error| failure(&shared, &error, "reading the Node"))
                };
                self.run_call(machine, kind, read, move |engine, live| {
                    let news = live.map(WatchEvent::Put).or_else(|| Some(WatchEvent::Deleted((*cached?).clone())));
                    news.into_iter().for_each(|news| engine.learn(news));
                });
            }
            Call::ReleaseVolumes(clearance, attachments) => {
                let release = async move {
                    let deletions = async {
                        shared.gate.confirm(Needs::target_if(clearance.needs_target())).await?;
                        futures::future::try_join_all(
                            attachments
                                .iter()
                                .map(|attachment| shared.target().discard(VolumeAttachment::KIND, attachment, None)),
                        )
                        .await
                    };
                    deletions.await.map_err(|error| failure(&shared, &error, "deleting VolumeAttachments"))
                };
                self.run_call(machine, kind, release, |_, _| {});
            }
            call => {
                if let Some(link) = self.classes.link(&machine.spec.class.name).cloned() {
                    self.call_cloud(machine, call, link);
                }
            }
        }
    }

    fn call_cloud(&mut self, machine: &Arc<Machine>, call: Call, link: Link) {
        let (shared, kind, account) = (self.shared.clone(), call.kind(), link.account.clone());
        match call {
            Call::List => self.list(&link),
            Call::ReadVm(vm_id) | Call::Recheck(vm_id, _) => {
                let id = vm_id.clone();
                self.run_call(machine, kind, async move { account.read(&id).await }, move |engine, look| {
                    engine.listings.inventory.edit(&vm_id, |sighting| sighting.observe(look));
                });
            }
            Call::ReadHealth(vm_id) => {
                let id = vm_id.clone();
                self.run_call(machine, kind, async move { account.health(&id).await }, move |engine, look| {
                    engine.listings.inventory.edit(&vm_id, |sighting| sighting.observe_health(look));
                });
            }
            Call::FindClaimed => {
                let claim = Claim::of(&machine.metadata);
                self.run_call(machine, kind, async move { account.find(&claim).await }, move |engine, look| {
                    look.saw
                        .into_iter()
                        .for_each(|vm| engine.listings.inventory.observe_member(&link.access, vm, look.at));
                });
            }
            Call::SetUp(vm) => {
                let Some(recipe) =
                    self.classes.get(&machine.spec.class.name).and_then(|class| class.recipe.clone().ok())
                else {
                    return;
                };
                let set_up = async move { account.set_up(&recipe, &vm, &shared.gate.authority(Needs::Control)).await };
                self.run_call(machine, kind, set_up, |_, ()| {});
            }
            Call::Claim(vm_id, valid_until) => self.claim(machine, link, vm_id, valid_until),
            Call::Terminate(clearance) => {
                let vm_id = clearance.vm_id().to_owned();
                self.run_call(
                    machine,
                    kind,
                    terminate(shared, account, Subject::of(&**machine), clearance),
                    move |engine, state| {
                        engine
                            .listings
                            .inventory
                            .edit(&vm_id, |sighting| sighting.observe_termination(state, Timestamp::now()));
                    },
                );
            }
            Call::Launch(_) | Call::RevokeToken | Call::ReadNode(_) | Call::ReleaseVolumes(..) => {}
        }
    }

    fn claim(&mut self, machine: &Arc<Machine>, link: Link, vm_id: String, valid_until: Timestamp) {
        let (shared, owner, claim) = (self.shared.clone(), self.standing.owner.clone(), Claim::of(&machine.metadata));
        let name = machine.name().to_owned();
        let tag = async move {
            let gate = shared.gate.clone();
            let authority: Authority = Arc::new(move || gate.is_open(Needs::Both) && Timestamp::now() < valid_until);
            let outcome = link.account.claim(&vm_id, &owner, &claim, &authority).await;
            let refusal =
                outcome.as_ref().err().filter(|error| matches!(error.fault, Fault::Permission | Fault::Refused));
            if outcome.is_ok() || refusal.is_some() {
                let trouble = refusal.map(|error| Reason::new(Cause::ClaimNotWritten, &error.message));
                shared.mailbox.send(move |engine| engine.note_claim_trouble(&link, trouble));
            }
            outcome.map(|()| (vm_id, owner, claim))
        };
        self.run_call(machine, CallKind::Claim, tag, move |engine, (vm_id, owner, claim)| {
            tracing::info!(machine = name, vm = vm_id, "claimed");
            engine.listings.inventory.edit(&vm_id, |sighting| {
                if let Some(vm) = sighting.vm.as_mut().filter(|vm| vm.claim.as_ref() <= Some(&claim)) {
                    (vm.owner, vm.claim) = (Some(owner), Some(claim));
                }
            });
        });
    }

    fn note_claim_trouble(&mut self, link: &Link, trouble: Option<Reason>) {
        // The cloud's words differ from call to call, and one telling is enough.
        if let Some(listing) = self
            .listings
            .by_access
            .get_mut(&link.access)
            .filter(|listing| listing.claim_trouble.is_some() != trouble.is_some())
        {
            listing.claim_trouble = trouble;
            self.classes.sharing(&link.access).for_each(|class| self.agenda.touch(Queue::Class, class));
        }
    }

    /// Runs a call, hands its answer to `learn`, and has the machine planned again.
    pub fn run_call<T: Send + 'static, E: Into<Failure> + Send + 'static>(
        &mut self,
        machine: &Arc<Machine>,
        kind: CallKind,
        work: impl Future<Output = Result<T, E>> + Send + 'static,
        learn: impl FnOnce(&mut Engine, T) + Send + 'static,
    ) {
        let Some(tracked) = self.machines.of(machine) else { return };
        tracked.memo.begin(kind, Timestamp::now());
        let (name, uid) = (machine.name().to_owned(), machine.metadata.uid.clone());
        self.spawn(work, move |engine, outcome| {
            let outcome = outcome.map(|answer| learn(engine, answer)).map_err(Into::into);
            if let Some(machine) =
                engine.world.machines.get(&name).filter(|machine| machine.metadata.uid == uid).cloned()
            {
                engine.end_call(&machine, kind, outcome);
            }
        });
    }

    pub fn end_call(&mut self, machine: &Machine, kind: CallKind, outcome: Result<(), Failure>) {
        if let Some(tracked) = self.machines.of(machine) {
            let now = Timestamp::now();
            let took = now.duration_since(tracked.memo.in_flight(kind).unwrap_or(now));
            let (telemetry, class) = (&self.shared.telemetry, &machine.spec.class.name);
            if let Some(link) = self.classes.link(class) {
                telemetry.operation(link.access.provider(), kind, took, outcome.as_ref().err());
            }
            if outcome.is_ok() {
                telemetry.call_succeeded(machine, self.world.class(class), kind, took);
            }
            if let Some(failure) = outcome.as_ref().err().filter(|failure| !failure.is_wait()) {
                tracing::debug!(machine = machine.name(), call = ?kind, "{}", failure.reason);
            }
            tracked.memo.end(kind, outcome, now);
            self.agenda.carry_on(Queue::Machine, machine.name());
        }
    }
}

/// The one place where a VM is ended. The evidence is logged before the request leaves.
pub async fn terminate(
    shared: Arc<Shared>,
    account: Account,
    subject: Subject,
    clearance: Clearance<Terminate>,
) -> Result<VmState, CloudError> {
    let needs = Needs::target_if(clearance.needs_target());
    shared.gate.confirm(needs).await.map_err(withheld)?;
    shared.record_act(&subject, &clearance);
    account.terminate(clearance, &shared.gate.authority(needs)).await
}

fn withheld(error: impl ToString) -> CloudError {
    CloudError::new(Fault::Lapsed, error.to_string())
}

/// A failed request to Kubernetes, as the failure of the call that was `doing` something.
pub fn failure(shared: &Shared, error: &ApiError, doing: &str) -> Failure {
    shared.gate.note(error);
    if *error == ApiError::Withheld { withheld(error).into() } else { error.reason(doing).into() }
}
