//! Working out who uses a Secret.

use herdsman_api::caph::keys::finalizer;
use herdsman_api::caph::{HCloudMachine, HetznerCluster};
use herdsman_api::core::Secret;
use herdsman_api::{Object, capi};
use herdsman_plan::caph::cluster::is_finished;
use herdsman_plan::caph::secret::{Tie, plan_secret};

use super::engine::{Engine, Key};
use super::world::kubeconfig_name;
use crate::recorder::Subject;

impl Engine {
    pub fn plan_secret(&mut self, key: &Key) -> Option<()> {
        let (world, secret) = (&self.world, self.world.secrets.get(&key.name)?.clone());
        // A Secret that a user made must not go with the last machine that boots from it.
        let is_generated = secret.metadata.controller().is_some();
        let is_active = |server: &&HCloudMachine| {
            let lineage = world.lineage(&server.metadata);
            !server.metadata.is_deleting() && lineage.is_some_and(|it| world.is_active(&server.metadata, it.cluster))
        };
        let servers = world.machines_booting_from(&secret.metadata).filter_map(|machine| world.server_of(machine));
        let owners = servers.take_while(|_| is_generated).filter(is_active).map(Object::as_owner).collect();
        let ties = world.sites_in(&secret.metadata.namespace).map(|site| (site, self.tie(site, &secret, is_generated)));
        let write = plan_secret(&secret, ties, owners)?;
        self.write_any(key, &Subject::of(&*secret), write, None);
        Some(())
    }

    fn tie(&self, site: &HetznerCluster, secret: &Secret, is_generated: bool) -> Tie {
        let (meta, name) = (&site.metadata, secret.name());
        let is_held = [finalizer::of, finalizer::former].iter().any(|of| meta.has_finalizer(&of(HetznerCluster::KIND)));
        let boots_from_it = || {
            let cluster = meta.owner(capi::Cluster::KIND);
            self.world
                .machines_booting_from(&secret.metadata)
                .any(|machine| Some(&*machine.spec.cluster_name) == cluster)
        };
        if !self.world.is_managed(site) || (!is_held && !meta.is_deleting()) {
            Tie::Unknown
        } else if is_finished(site) || !is_held {
            Tie::None
        } else if site.spec.credentials.name == name || site.spec.ssh_keys.rescue.name == name {
            Tie::Needs
        } else if kubeconfig_name(site).is_some_and(|it| it == name) || (!is_generated && boots_from_it()) {
            Tie::Uses
        } else {
            Tie::None
        }
    }
}
