//! Planning an HCloudMachine, and making its calls.

use std::collections::BTreeMap;
use std::sync::Arc;

use herdsman_api::Object;
use herdsman_api::caph::{HCloudMachine, HetznerCluster, KeyPairReference};
use herdsman_cloud::{Provider, Shell, SshKey, SshTimeouts};
use herdsman_plan::caph::server::{ServerCall, ServerMemo, ServerStep, ServerView, plan_server, plan_stranded};
use herdsman_plan::caph::{Attempts, Call, Lineage};
use herdsman_plan::fault::{CloudError, Fault};
use herdsman_plan::hcloud::NewServer;
use herdsman_plan::machine::{Backoff, Failure};
use herdsman_plan::reason::{Cause, Reason};
use herdsman_plan::remote::{SshError, SshFailure, SshTarget};
use herdsman_plan::sighting::Sighting;
use herdsman_plan::standing::after;
use herdsman_plan::vm::Look;
use jiff::{SignedDuration, Timestamp};

use super::acts::Calling;
use super::engine::{Engine, Key, Queue};
use super::projects::{Known, Link};

/// How long the other machines wait while one finds out whether a server type is back.
const SCOUTING: SignedDuration = SignedDuration::from_secs(5);
static NOTHING_SOLD_OUT: BTreeMap<(String, String), Backoff> = BTreeMap::new();

/// What this process keeps for one HCloudMachine.
#[derive(Default)]
pub struct Tracked {
    pub memo: ServerMemo,
    is_paused: bool,
}

impl Calling for HCloudMachine {
    const QUEUE: Queue = Queue::Server;
    type Step = ServerStep;

    fn attempts<'a>(engine: &'a mut Engine, uid: &str) -> Option<&'a mut Attempts<ServerStep>> {
        Some(&mut engine.servers.get_mut(uid)?.memo.attempts)
    }
}

impl Known {
    /// What reads have shown of the server that a machine names, or else of the one that has its name.
    pub fn sighting_of(&self, machine: &HCloudMachine) -> Option<&Sighting> {
        match machine.vm_id() {
            Some(id) => self.inventory.get(id),
            None => {
                self.inventory.named(&self.link.access, machine.name()).max_by_key(|seen| (seen.misses == 0, seen.at))
            }
        }
    }
}

impl Engine {
    pub fn plan_server(&mut self, key: &Key, now: Timestamp) -> Option<()> {
        let machine = self.world.servers.get(&key.name)?.clone();
        let Some(lineage) = self.world.lineage(&machine.metadata) else {
            let plan = plan_stranded(&machine, now);
            return self
                .world
                .is_active(&machine.metadata, None)
                .then(|| drop(self.carry_out(key, &*machine, None, plan, now)));
        };
        let tracked = self.servers.get_mut(&machine.metadata.uid)?;
        let is_paused = !self.world.is_active(&machine.metadata, lineage.cluster);
        if std::mem::replace(&mut tracked.is_paused, is_paused) {
            tracked.memo.resumed_at = now;
        }
        if is_paused {
            return None;
        }
        let plan = plan_server(&self.server_view(&machine, lineage)?, now);
        let site = self.world.sites.held(&lineage.site.metadata)?.clone();
        for call in self.carry_out(key, &*machine, Some(&site), plan, now) {
            self.call_for_server(&machine, &site, call);
        }
        Some(())
    }

    pub fn server_view<'a>(&'a self, machine: &'a HCloudMachine, lineage: Lineage<'a>) -> Option<ServerView<'a>> {
        let project = self.project_of(lineage.site);
        let needs_key = !machine.spec.image_url.is_empty() && !machine.status.ready;
        Some(ServerView {
            machine,
            lineage,
            sighting: project.as_ref().ok().and_then(|known| known.sighting_of(machine)),
            sold_out: project.as_ref().map_or(&NOTHING_SOLD_OUT, |known| &known.sold_out),
            project: project.map(|known| &known.holdings),
            credentials: self.world.credentials_of(lineage.site),
            bootstrap: lineage.machine.and_then(|machine| self.world.bootstrap_of(machine)),
            rescue_key: if needs_key { self.rescue_key(lineage.site).map(drop) } else { Ok(()) },
            memo: &self.servers.get(&machine.metadata.uid)?.memo,
            standing: &self.standing,
            settings: &self.shared.options.settings,
        })
    }

    /// The key with which a cluster's rescue systems are entered.
    pub fn rescue_key(&self, site: &HetznerCluster) -> Result<SshKey, Reason> {
        self.private_key(
            &site.metadata.namespace,
            "spec.sshKeys.robotRescueSecretRef of the HetznerCluster",
            &site.spec.ssh_keys.rescue,
        )
    }

    /// The private half of the key pair that a field refers to.
    pub fn private_key(&self, namespace: &str, field: &str, pair: &KeyPairReference) -> Result<SshKey, Reason> {
        let (name, key) = (&pair.name, &pair.key.private_key);
        let unusable = |problem: String| Reason::new(Cause::SecretUnusable, format!("{field}: {problem}"));
        let secret = self
            .world
            .secrets
            .get_in(namespace, name)
            .ok_or_else(|| unusable(format!("there is no Secret {name:?}")))?;
        let bytes = secret.data.get(key).ok_or_else(|| unusable(format!("Secret {name:?} has no key {key:?}")))?;
        SshKey::parse(&format!("key {key:?} of Secret {name:?}"), bytes.expose())
            .map_err(|invalid| unusable(invalid.to_string()))
    }

    fn call_for_server(&mut self, machine: &HCloudMachine, site: &Arc<HetznerCluster>, call: ServerCall) -> Option<()> {
        let (step, mandate, link) =
            (call.kind(), self.mandate(machine, site), self.project_of(site).ok()?.link.clone());
        let api = link.api.clone();
        match call {
            ServerCall::Create(request) => self.create(machine, site.clone(), link, *request),
            ServerCall::Find(name) => {
                self.run_call(machine, step, async move { api.server_named(&name).await }, move |engine, _, look| {
                    if let Some((vm, known)) = look.saw.zip(engine.projects.by_id.get_mut(&link.id)) {
                        known.inventory.observe_member(&link.access, vm, look.at);
                    }
                })
            }
            ServerCall::Read(id) => {
                let owner = self.world.machine_of(&machine.metadata);
                let cluster = (owner.is_some_and(|it| it.is_control_plane()) || !site.status.ready)
                    .then(|| Queue::Cluster.key(&site.metadata));
                self.run_call(
                    machine,
                    step,
                    async move { api.read(&id).await.map(|look| (id, look)) },
                    move |engine, _, (id, look)| {
                        engine.observe(&link, &id, look);
                        cluster.into_iter().for_each(|key| engine.agenda.touch(key));
                    },
                );
            }
            ServerCall::Change(change, stale_at) => {
                self.run_call(machine, step, mandate.apply(api, change, stale_at), |engine, uid, change| {
                    if let Some(tracked) = engine.servers.get_mut(uid) {
                        tracked.memo.echo.note(change, Timestamp::now());
                    }
                });
            }
            ServerCall::ShutDown(clearance) => {
                let work = async move {
                    let authority = mandate.confirm_act(&clearance).await?;
                    api.shut_down(clearance, &authority).await
                };
                self.run_call(machine, step, work, |_, _, ()| {});
            }
            ServerCall::Terminate(clearance) => {
                let work = async move {
                    let authority = mandate.confirm_act(&clearance).await?;
                    api.terminate(clearance, &authority).await
                };
                self.run_call(machine, step, work, |_, _, _| {});
            }
            ServerCall::Probe(target) => {
                let connect = self.enter_rescue(machine, site, target, false)?;
                let work = async move {
                    let at = Timestamp::now();
                    Ok::<_, Failure>(Look { saw: async { connect.await?.probe().await }.await, at })
                };
                self.run_call(machine, step, work, |engine, uid, look| {
                    engine.servers.get_mut(uid).into_iter().for_each(|tracked| tracked.memo.probe = Some(look.clone()));
                });
            }
            ServerCall::Install(target, boot, command, clearance) => {
                let (connect, token) =
                    (self.enter_rescue(machine, site, target, true)?, self.shared.options.registry_token.clone());
                let work = async move {
                    let shell = connect.await.map_err(ssh_failure)?;
                    let authority = mandate.confirm_act(&clearance).await?;
                    shell
                        .start_image_command(&boot, &command, token.as_ref(), clearance, &authority)
                        .await
                        .map_err(ssh_failure)
                };
                self.run_call(machine, step, work, |_, _, ()| {});
            }
            ServerCall::Reboot(target, boot, clearance) => {
                let connect = self.enter_rescue(machine, site, target, true)?;
                let work = async move {
                    let shell = connect.await.map_err(ssh_failure)?;
                    let authority = mandate.confirm_act(&clearance).await?;
                    shell.reboot(&boot, clearance, &authority).await.map_err(ssh_failure)
                };
                self.run_call(machine, step, work, |_, _, ()| {});
            }
        }
        Some(())
    }

    /// Logs in to a server's rescue system. What follows a probe goes only to the host that answered it.
    fn enter_rescue(
        &self,
        machine: &HCloudMachine,
        site: &HetznerCluster,
        target: SshTarget,
        is_pinned: bool,
    ) -> Option<impl Future<Output = Result<Shell, SshError>> + use<>> {
        let probe =
            self.servers.get(&machine.metadata.uid)?.memo.probe.as_ref().and_then(|look| look.saw.as_ref().ok());
        let (key, pin) = (self.rescue_key(site).ok()?, probe.filter(|_| is_pinned).map(|probe| probe.host_key.clone()));
        Some(async move { Shell::connect(&target, &key, pin.as_deref(), SshTimeouts::default()).await })
    }

    fn create(&mut self, machine: &HCloudMachine, site: Arc<HetznerCluster>, link: Link, request: NewServer) {
        let (place, began) = ((request.server_type.clone(), request.location.clone()), Timestamp::now());
        if let Some(sold_out) = self.projects.by_id.get_mut(&link.id).and_then(|known| known.sold_out.get_mut(&place)) {
            sold_out.retry_at = after(began, SCOUTING);
        }
        let (mandate, mailbox, asked) = (self.mandate(machine, &site), self.shared.mailbox.clone(), link.clone());
        let work = async move {
            let created = async { asked.api.create_server(&request, &mandate.confirm().await?).await }.await;
            let refusal = created.as_ref().err().cloned();
            mailbox.send(move |engine| _ = engine.note_supply(&asked.id, place, began, refusal));
            created
        };
        let name = machine.name().to_owned();
        self.run_call(machine, ServerStep::Create, work, move |engine, uid, (vm, ssh_keys)| {
            tracing::info!(machine = name, server = vm.id, "created");
            if let Some(known) = engine.projects.by_id.get_mut(&link.id) {
                known.inventory.observe_member(&link.access, vm, Timestamp::now());
            }
            if let Some(tracked) = engine.servers.get_mut(uid) {
                tracked.memo.ssh_keys = ssh_keys;
            }
        });
    }

    /// Lets all machines of a type and location learn from one's creation.
    fn note_supply(
        &mut self,
        id: &str,
        place: (String, String),
        began: Timestamp,
        refusal: Option<CloudError>,
    ) -> Option<()> {
        let sold_out = &mut self.projects.by_id.get_mut(id)?.sold_out;
        match refusal {
            // Creations that were under way together count as one.
            Some(error) if matches!(error.fault, Fault::Capacity | Fault::Quota) => {
                if sold_out.get(&place).is_none_or(|earlier| earlier.at <= began) {
                    let failed =
                        Backoff::after(sold_out.get(&place), error.into(), Backoff::LONG_CAP, Timestamp::now());
                    sold_out.insert(place, failed);
                }
            }
            Some(_) => {}
            None => {
                sold_out.remove(&place)?;
                for site in self.sites_of_project(id) {
                    self.forgive(&site);
                    self.touch_machines_of(&site);
                }
            }
        }
        Some(())
    }
}

fn ssh_failure(error: SshError) -> Failure {
    match error.failure {
        SshFailure::Lapsed => CloudError::new(Fault::Lapsed, error.message).into(),
        _ => Reason::new(Cause::Booting, error.message).into(),
    }
}
