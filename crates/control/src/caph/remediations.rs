//! Planning an HCloudRemediation, and making its calls.

use herdsman_api::caph::{HCloudRemediation, HetznerCluster};
use herdsman_api::{Meta, capi};
use herdsman_cloud::Provider;
use herdsman_plan::caph::server_remediation::{CureCall, CureStep, CureView, plan_cure};
use herdsman_plan::caph::{Attempts, Call};
use herdsman_plan::census::{Census, Entry, Light};
use herdsman_plan::reason::Cause;
use herdsman_plan::sighting::Sighting;
use herdsman_plan::standing::after;
use jiff::{SignedDuration, Timestamp};

use super::acts::Calling;
use super::engine::{Engine, Key, Queue};

/// How often a remediation that an outage holds back counts the cluster's machines again.
const RECOUNT: SignedDuration = SignedDuration::from_secs(5);

impl Calling for HCloudRemediation {
    const QUEUE: Queue = Queue::Cure;
    type Step = CureStep;

    fn attempts<'a>(engine: &'a mut Engine, uid: &str) -> Option<&'a mut Attempts<CureStep>> {
        engine.cures.get_mut(uid)
    }
}

impl Engine {
    /// Counts a cluster's machines of both kinds, to tell an outage from single failures.
    pub fn census(&self, site: &HetznerCluster, now: Timestamp) -> Census {
        let project = self.project_of(site).ok();
        let entry =
            |object: &Meta, seen: Option<&Sighting>| Some(Entry::of_member(self.world.machine_of(object)?, seen));
        let servers = self
            .world
            .servers_of(site)
            .filter_map(|it| entry(&it.metadata, project.and_then(|known| known.sighting_of(it))));
        let mut census = Census::default();
        for entry in servers.chain(self.world.metals_of(site).filter_map(|it| entry(&it.metadata, None))) {
            census.replace(&Entry::default(), &entry, now);
        }
        census.judge(now);
        census
    }

    /// No event tells that an outage has ended, so a plan that one holds back is made again soon.
    pub fn recount_if_suspended<A>(&self, plan: &mut herdsman_plan::Plan<A>, now: Timestamp) {
        if plan.reason.as_ref().is_some_and(|reason| reason.cause == Cause::RepairSuspended) {
            plan.wake_by(after(now, RECOUNT.min(self.shared.options.settings.drift_period)));
        }
    }

    pub fn plan_cure(&mut self, key: &Key, now: Timestamp) -> Option<()> {
        let remediation = self.world.cures.get(&key.name).filter(|it| !it.metadata.is_deleting())?.clone();
        let machine: &capi::Machine = self.world.machine_of(&remediation.metadata)?;
        let server = self.world.server_of(machine)?;
        let lineage = self.world.lineage(&server.metadata)?;
        if herdsman_plan::caph::is_paused(&remediation.metadata, None)
            || !self.world.is_active(&server.metadata, lineage.cluster)
        {
            return None;
        }
        let project = self.project_of(lineage.site);
        let sighting = project.clone().map(|known| known.sighting_of(server));
        let (census, entry) =
            (self.census(lineage.site, now), Entry::of_member(machine, sighting.clone().ok().flatten()));
        let view = CureView {
            remediation: &remediation,
            machine,
            server,
            sighting,
            outage: census.outage(&entry.zone).filter(|_| entry.light == Light::Dark),
            attempts: self.cures.get(&remediation.metadata.uid)?,
            standing: &self.standing,
        };
        let mut plan = plan_cure(&view, now);
        self.recount_if_suspended(&mut plan, now);
        let (link, mandate) = (project.ok().map(|known| known.link.clone()), self.mandate(server, lineage.site));
        for call in self.carry_out(key, &*remediation, None, plan, now) {
            let (step, link, mandate) = (call.kind(), link.clone()?, mandate.clone());
            let api = link.api.clone();
            match call {
                CureCall::Read(id) => {
                    let work = async move { api.read(&id).await.map(|look| (id, look)) };
                    self.run_call(&*remediation, step, work, move |engine, _, (id, look)| {
                        engine.observe(&link, &id, look)
                    });
                }
                CureCall::Reboot(clearance) => {
                    let work = async move {
                        let authority = mandate.confirm_act(&clearance).await?;
                        api.reboot(clearance, &authority).await
                    };
                    self.run_call(&*remediation, step, work, |_, _, ()| {});
                }
            }
        }
        Some(())
    }
}
