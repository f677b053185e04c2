//! Servers with a cluster's label that no machine stands for.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use herdsman_api::caph::{HCloudMachine, HetznerCluster};
use herdsman_api::core::Node;
use herdsman_cloud::Provider;
use herdsman_plan::caph::naming::{cluster_label, disown_if_foreign};
use herdsman_plan::fault::CloudError;
use herdsman_plan::fence::{self, OrphanProof, Terminate, Warrant};
use herdsman_plan::orphan::{self, Bindings, Kept, ReadyNodes, Suspects, Sweep, plan_sweep};
use herdsman_plan::vm::{Vm, VmLook};
use jiff::Timestamp;

use super::engine::{Engine, Queue};
use super::projects::Link;
use crate::cluster::Filter;
use crate::recorder::Subject;

/// What the sweeps of one cluster have found.
#[derive(Default)]
pub struct Strays {
    /// Those that the last sweep left running.
    pub kept: BTreeMap<String, Kept>,
    suspects: Suspects,
    /// When the listing was sent that the last sweep began with.
    swept_at: Option<Timestamp>,
    /// How many of its strays may yet be collected.
    collectable: usize,
    is_reading: bool,
    /// The orphans whose last read or deletion is under way.
    being_collected: HashSet<String>,
}

impl Strays {
    /// How many orphans will yet be collected, by a sweep since a time.
    pub fn collectable_since(&self, since: Timestamp) -> Option<usize> {
        self.swept_at.filter(|&at| at >= since).map(|_| self.collectable)
    }
}

fn bindings<'a>(machines: impl Iterator<Item = &'a HCloudMachine>) -> Bindings<'a> {
    Bindings::of_objects(machines.map(|machine| (&machine.metadata, machine.vm_id())))
}

impl Engine {
    /// Judges the servers of a listing, which are given by cluster label. Only a stray of our own is worth live reads.
    pub fn sweep(&mut self, project: &str, by_cluster: &BTreeMap<&str, Vec<&Vm>>, listed_at: Timestamp) {
        let bound = bindings(self.world.servers.all());
        let strays_of = |site: Arc<HetznerCluster>| {
            let vms = by_cluster.get(cluster_label(&site).as_str()).into_iter().flatten();
            let strays: Vec<_> = vms.filter(|vm| bound.is_stray(vm)).map(|vm| disown_if_foreign(vm, &site)).collect();
            (site, strays)
        };
        let sites = self.sites_of_project(project).into_iter();
        let found: Vec<_> =
            sites.filter(|it| self.world.is_managed(it) && !it.metadata.is_superseded()).map(strays_of).collect();
        for (site, strays) in found {
            self.sweep_site(site, strays, listed_at);
        }
    }

    fn sweep_site(&mut self, site: Arc<HetznerCluster>, strays: Vec<Vm>, listed_at: Timestamp) -> Option<()> {
        let (shared, workload) = (self.shared.clone(), self.workload_of(&site).map(|it| it.cluster.clone()));
        let state = &mut self.sites.get_mut(&site.metadata.uid)?.strays;
        let own = strays.iter().filter(|vm| vm.owner.as_ref() == Some(&self.standing.owner)).count();
        (state.swept_at, state.collectable) = (Some(listed_at), own);
        if own == 0 {
            return self.judge_strays(&site, &strays, &[], None);
        }
        if std::mem::replace(&mut state.is_reading, true) {
            return None;
        }
        let here = Filter::namespace(&site.metadata.namespace);
        let live_reads = async move {
            let machines = shared.control.list::<HCloudMachine>(&here).await.ok()?;
            let nodes = async { workload?.list::<Node>(&Filter::default()).await.ok() }.await;
            Some((machines.items, nodes.map(|nodes| nodes.items)))
        };
        self.tasks.spawn(live_reads, move |engine, read| {
            engine.sites.get_mut(&site.metadata.uid).into_iter().for_each(|it| it.strays.is_reading = false);
            read.and_then(|(machines, nodes)| engine.judge_strays(&site, &strays, &machines, nodes.as_deref()));
            engine.agenda.touch(Queue::Cluster.key(&site.metadata));
        });
        Some(())
    }

    fn judge_strays(
        &mut self,
        site: &Arc<HetznerCluster>,
        strays: &[Vm],
        live: &[HCloudMachine],
        nodes: Option<&[Node]>,
    ) -> Option<()> {
        if strays.is_empty() {
            let state = &mut self.sites.get_mut(&site.metadata.uid)?.strays;
            (state.kept, state.suspects) = Default::default();
            return Some(());
        }
        let (now, link) = (Timestamp::now(), self.project_of(site).ok()?.link.clone());
        let census = self.census(site, now);
        let state = &mut self.sites.get_mut(&site.metadata.uid)?.strays;
        let sweep = Sweep {
            vms: strays,
            bindings: bindings(live.iter().chain(self.world.servers.all())),
            ready: nodes.map(ReadyNodes::of),
            never_joined: &|_| false,
            suspects: &state.suspects,
            grace: self.shared.options.orphan_grace,
            census: &census,
            standing: &self.standing,
        };
        let findings = plan_sweep(&sweep, now);
        for event in orphan::news(&state.kept, &findings.kept) {
            self.shared.recorder.record(&Subject::of(&**site), event);
        }
        // A workload cluster that is being deleted will never answer again, so what only it could clear is left.
        state.collectable =
            findings.collect.len() + findings.kept.values().filter(|&&kept| kept == Kept::InGrace).count();
        (state.kept, state.suspects) = (findings.kept, findings.suspects);
        for (vm_id, proof) in
            findings.collect.into_iter().filter(|(vm_id, _)| state.being_collected.insert(vm_id.clone()))
        {
            let (site, link, api, id) = (site.clone(), link.clone(), link.api.clone(), vm_id.clone());
            self.tasks.spawn(async move { api.read(&id).await }, move |engine, look| {
                engine.collect(site, link, vm_id, &proof, look)
            });
        }
        Some(())
    }

    fn collect(
        &mut self,
        site: Arc<HetznerCluster>,
        link: Link,
        vm_id: String,
        proof: &OrphanProof,
        look: Result<VmLook, CloudError>,
    ) {
        // A machine may have been restored for it, or the cluster paused, while the claim was being read.
        let is_bound = self.world.servers.all().any(|machine| machine.vm_id() == Some(&vm_id));
        let is_managed = self.world.sites.held(&site.metadata).is_some_and(|site| self.world.is_managed(site));
        let clearance = look.ok().filter(|_| is_managed && !is_bound).and_then(|look| {
            fence::clear::<Terminate>(Warrant::Orphan(proof), &vm_id, Some(&look), &self.standing, Timestamp::now())
                .ok()
        });
        let mandate = self.mandate(&*site, &site);
        let work = async move {
            let Some(clearance) = clearance else { return Ok(()) };
            let authority = mandate.confirm_act(&clearance).await?;
            link.api.terminate(clearance, &authority).await.map(drop)
        };
        self.tasks.spawn(work, move |engine, outcome: Result<(), CloudError>| {
            if let Err(error) = outcome {
                tracing::warn!(%error, server = vm_id, "an orphan could not be deleted");
            }
            engine.sites.get_mut(&site.metadata.uid).map(|it| it.strays.being_collected.remove(&vm_id));
        });
    }
}
