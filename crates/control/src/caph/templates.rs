//! Planning an HCloudMachineTemplate, and reading its server type.

use herdsman_api::Object;
use herdsman_api::caph::HCloudMachineTemplate;
use herdsman_plan::caph::Attempts;
use herdsman_plan::caph::template::{ReadType, plan_template};
use herdsman_plan::reason::{Cause, Reason};
use jiff::Timestamp;

use super::acts::Calling;
use super::engine::{Engine, Key, Queue};

impl Calling for HCloudMachineTemplate {
    const QUEUE: Queue = Queue::Template;
    type Step = ();

    fn attempts<'a>(engine: &'a mut Engine, uid: &str) -> Option<&'a mut Attempts<()>> {
        Some(&mut engine.templates.get_mut(uid)?.attempts)
    }
}

impl Engine {
    pub fn plan_template(&mut self, key: &Key, now: Timestamp) -> Option<()> {
        let template = self.world.templates.get(&key.name)?.clone();
        let cluster = self.world.cluster_of(&template.metadata);
        if !self.world.is_active(&template.metadata, cluster) {
            return None;
        }
        let site = cluster.and_then(|cluster| self.world.site_named_by(&template.metadata.namespace, cluster.name()));
        let site = site.ok_or_else(|| Reason::new(Cause::AwaitingOwner, "its Cluster has no HetznerCluster yet"));
        let api = site.and_then(|site| self.project_of(site)).map(|known| known.link.api.clone());
        let plan = plan_template(&template, api.clone().map(drop), self.templates.get(&template.metadata.uid)?, now);
        let ReadType(name) = self.carry_out(key, &*template, None, plan, now).pop()?;
        let api = api.ok()?;
        self.run_call(&*template, (), async move { api.server_type(&name).await }, |engine, uid, server_type| {
            if let Some(memo) = engine.templates.get_mut(uid) {
                memo.server_type = Some(server_type);
            }
        });
        Some(())
    }
}
