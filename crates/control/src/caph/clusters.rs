//! Planning a HetznerCluster, and making its calls.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use herdsman_api::caph::HetznerCluster;
use herdsman_api::{Meta, capi};
use herdsman_plan::caph::cluster::{ClusterCall, ClusterMemo, ClusterView, Member, Step, plan_cluster};
use herdsman_plan::caph::naming::is_marked;
use herdsman_plan::caph::{Attempts, Call, metal};
use herdsman_plan::hcloud::{Answer, Resource};
use herdsman_plan::machine::Failure;
use herdsman_plan::reason::Reason;
use herdsman_plan::standing::after;
use herdsman_plan::vm::{Claim, Look};
use jiff::Timestamp;

use super::acts::Calling;
use super::engine::{Engine, Key, Queue};
use super::sweep::Strays;
use super::workloads::Workload;

/// What this process keeps for one HetznerCluster.
#[derive(Default)]
pub struct Site {
    pub memo: ClusterMemo,
    /// The ID of its project, or why it has no token.
    pub project: Option<Result<Arc<str>, Reason>>,
    /// False while its Cluster is paused, and once it is gone. Calls that are still queued look at it.
    pub is_running: Arc<AtomicBool>,
    pub workload: Option<Workload>,
    pub strays: Strays,
    /// When a cloud machine of it last went.
    pub last_departure: Timestamp,
}

impl Drop for Site {
    fn drop(&mut self) {
        self.is_running.store(false, Ordering::Relaxed);
    }
}

impl Calling for HetznerCluster {
    const QUEUE: Queue = Queue::Cluster;
    type Step = Step;

    fn attempts<'a>(engine: &'a mut Engine, uid: &str) -> Option<&'a mut Attempts<Step>> {
        Some(&mut engine.sites.get_mut(uid)?.memo.attempts)
    }
}

impl Engine {
    /// Brings what calls know of a cluster's pause, and its connection, up to date.
    pub fn note_activity(&mut self, site: &HetznerCluster) {
        let is_paused = self.world.cluster_of(&site.metadata).is_some_and(|cluster| cluster.spec.paused);
        let kubeconfig = self.world.kubeconfig_of(site).and_then(|secret| secret.data.get("value"));
        if let Some(kept) = self.sites.get_mut(&site.metadata.uid) {
            kept.is_running.store(!is_paused, Ordering::Relaxed);
            if kept.workload.take_if(|workload| Some(&workload.kubeconfig) != kubeconfig).is_some() {
                kept.memo.attempts.forget(Step::AskReady);
            }
        }
    }

    /// Ends the back-offs of a cluster and its machines, because a Secret has changed.
    pub fn forgive(&mut self, site: &HetznerCluster) {
        self.sites.get_mut(&site.metadata.uid).into_iter().for_each(|kept| kept.memo.attempts.forgive());
        for server in self.world.servers_of(site) {
            self.servers.get_mut(&server.metadata.uid).into_iter().for_each(|kept| kept.memo.attempts.forgive());
        }
    }

    pub fn plan_cluster(&mut self, key: &Key, now: Timestamp) -> Option<()> {
        let site = self.world.sites.get(&key.name)?.clone();
        if !self.world.is_managed(&site) {
            return self.follow_servers_alone(key, &site, now);
        }
        let (plan, search) = plan_cluster(&self.cluster_view(&site)?, now);
        self.sites.get_mut(&site.metadata.uid)?.memo.search = search;
        for call in self.carry_out(key, &*site, Some(&site), plan, now) {
            self.call_for_cluster(&site, call);
        }
        Some(())
    }

    /// The machines of a HetznerCluster that something else manages are still looked after, and need listings.
    fn follow_servers_alone(&mut self, key: &Key, site: &HetznerCluster, now: Timestamp) -> Option<()> {
        let cluster = self.world.cluster_of(&site.metadata);
        self.world.servers_of(site).find(|server| self.world.is_active(&server.metadata, cluster))?;
        let listed_at = self.project_of(site).ok()?.holdings.listed_at(Resource::Server).unwrap_or_default();
        match after(listed_at, self.shared.options.settings.drift_period) {
            due if now < due => self.agenda.schedule.wake_by(key, due),
            _ => self.want_listing(site, Resource::Server),
        }
        Some(())
    }

    pub fn cluster_view<'a>(&'a self, site: &'a HetznerCluster) -> Option<ClusterView<'a>> {
        let (world, kept, project) = (&self.world, self.sites.get(&site.metadata.uid)?, self.project_of(site));
        let sighting = |id: Option<&str>| project.as_ref().ok()?.inventory.get(id?);
        let control_plane = |object: &Meta| match world.machine_of(object) {
            Some(machine) => capi::Machine::is_control_plane(machine).then_some(Some(machine)),
            // Its Machine is gone, and it may still be a target.
            None => object.is_deleting().then_some(None),
        };
        let servers = world
            .servers_of(site)
            .filter_map(|it| Some(Member::server(it, control_plane(&it.metadata)?, sighting(it.vm_id()))));
        let hosts = world.metals_of(site).filter_map(|it| {
            let ips = world.host_of(it).map_or_default(metal::target_addresses);
            Some(Member::host(&it.metadata, control_plane(&it.metadata)?, &ips, site))
        });
        let mut members: Vec<_> = servers.chain(hosts).collect();
        members.sort_by_key(|member| &member.meta.name);
        let took_over_server = world.servers_of(site).any(|it| {
            sighting(it.vm_id()).and_then(|seen| seen.listed()).is_some_and(|vm| {
                vm.claim == Some(Claim::of(&it.metadata))
                    && vm.launched_at < it.metadata.created()
                    && vm.server.as_ref().is_some_and(|server| is_marked(&server.labels, site))
            })
        });
        Some(ClusterView {
            site,
            cluster: world.cluster_of(&site.metadata),
            credentials: world.credentials_of(site),
            has_kubeconfig: world.kubeconfig_of(site).is_some(),
            owns_secrets: world.secrets_owned_by(site).next().is_some(),
            members,
            machines: world.servers_of(site).count() + world.metals_of(site).count(),
            took_over_server,
            orphans: kept.strays.collectable_since(kept.last_departure),
            project: project.map(|known| &known.holdings),
            memo: &kept.memo,
            standing: &self.standing,
            settings: &self.shared.options.settings,
        })
    }

    fn call_for_cluster(&mut self, site: &HetznerCluster, call: ClusterCall) -> Option<()> {
        let (step, shared, mandate) = (call.kind(), self.shared.clone(), self.mandate(site, site));
        let api = self.project_of(site).ok()?.link.api.clone();
        match call {
            ClusterCall::Change(_, change, stale_at) => {
                self.run_call(site, step, mandate.apply(api, change, stale_at), move |engine, uid, change| {
                    engine.edit_site(uid, |memo| {
                        memo.echoes.entry(step).or_default().note(change, Timestamp::now());
                        // Another check or target may be just what the workload cluster was waiting for.
                        memo.attempts.hasten(Step::AskReady);
                    });
                });
            }
            ClusterCall::Remove(_, resource, clearance) => {
                let work = async move {
                    let authority = mandate.confirm_act(&clearance).await?;
                    api.remove(resource, clearance, &authority).await
                };
                self.run_call(site, step, work, |_, _, ()| {});
            }
            ClusterCall::Try(check, ips, port) => {
                let work = async move {
                    let at = Timestamp::now();
                    let answers =
                        futures::future::join_all(ips.into_iter().map(|ip| shared.clouds.try_check(&check, ip, port)))
                            .await;
                    Ok::<_, Failure>(Look { saw: (check, answers), at })
                };
                self.run_call(site, step, work, |engine, uid, look| {
                    engine.edit_site(uid, |memo| memo.tried = Some(look))
                });
            }
            ClusterCall::Peek(check, ip) => {
                let work = async move { Ok::<_, Failure>(shared.clouds.try_check(&check, ip, check.port).await) };
                self.run_call(site, step, work, |engine, uid, answer| {
                    if let Answer::Passed(status) = answer {
                        engine.edit_site(uid, |memo| memo.anonymous_status = status);
                    }
                });
            }
            ClusterCall::AskReady => self.ask_ready(site)?,
            ClusterCall::SyncSecrets(secrets) => self.sync_secrets(site, secrets)?,
        }
        Some(())
    }

    pub fn edit_site(&mut self, uid: &str, edit: impl FnOnce(&mut ClusterMemo)) {
        if let Some(site) = self.sites.get_mut(uid) {
            edit(&mut site.memo);
        }
    }
}
