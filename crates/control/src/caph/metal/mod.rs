//! Planning bare-metal machines, their hosts and their remediations.

mod calls;
mod changes;
mod lines;

use herdsman_api::caph::keys::label;
use herdsman_api::caph::{HetznerBareMetalHost, HetznerBareMetalMachine, HostState};
use herdsman_api::{Meta, Object, capi};
use herdsman_plan::caph::metal::{CureView, HostMemory, HostView, MetalView, plan_cure, plan_host, plan_metal};
use herdsman_plan::caph::{Action, Plan};
use herdsman_plan::census::{Census, Entry, Light, Outage};
use jiff::Timestamp;

use self::lines::Lines;
use super::engine::{Engine, Key};
use super::world::{BY_CONSUMER, BY_NAMESPACE, World};

/// What this process keeps for one host.
#[derive(Default)]
pub struct Tended {
    memory: HostMemory,
    /// Its open connections, unless a call has them.
    lines: Lines,
}

impl World {
    /// The host whose `consumerRef` names a machine, whatever the machine says.
    fn host_naming(&self, metal: &HetznerBareMetalMachine) -> Option<&HetznerBareMetalHost> {
        let mut naming = self.hosts.find_in(BY_CONSUMER, &metal.metadata.namespace, metal.name());
        self.host_of(metal).or_else(|| naming.next())
    }

    fn hosts_in(&self, namespace: &str) -> impl Iterator<Item = &HetznerBareMetalHost> + use<'_> {
        self.hosts.find_in(BY_NAMESPACE, namespace, "")
    }

    fn metal_of(&self, machine: &capi::Machine) -> Option<&HetznerBareMetalMachine> {
        let reference =
            Some(&machine.spec.infrastructure_ref).filter(|it| it.kind == HetznerBareMetalMachine::KIND.name)?;
        self.metals.get_in(&machine.metadata.namespace, &reference.name)
    }

    /// The name of the Cluster that a bare-metal machine belongs to.
    fn cluster_name_of<'a>(&'a self, metal: &'a Meta) -> Option<&'a str> {
        self.machine_of(metal).map(|machine| machine.spec.cluster_name.as_str()).or(metal.label(label::CLUSTER_NAME))
    }
}

impl Engine {
    pub fn plan_host(&mut self, key: &Key, now: Timestamp) -> Option<()> {
        let host = self.world.hosts.get(&key.name).filter(|host| self.world.is_watched(&host.metadata))?.clone();
        let tended = self.hosts.get_mut(&host.metadata.uid)?;
        tended.memory.follow(&host);
        let view = self.host_view(&host)?;
        let plan = plan_host(&view, now);
        let errand = plan.actions.iter().any(|action| matches!(action, Action::Call(_))).then(|| self.errand(&view));
        let has_settled = plan.actions.is_empty() && plan.wake_at.is_none();
        let is_at_rest = matches!(host.spec.status.provisioning_state, HostState::Idle | HostState::Provisioned);
        if has_settled || (is_at_rest && plan.actions.is_empty()) {
            self.hosts.get_mut(&host.metadata.uid)?.lines = Lines::default();
        }
        let call = self.carry_out(key, &*host, None, plan, now).pop()?;
        self.call_for_host(key, &host, errand??, call)
    }

    pub fn host_view<'a>(&'a self, host: &'a HetznerBareMetalHost) -> Option<HostView<'a>> {
        let (world, namespace, status) = (&self.world, &host.metadata.namespace, &host.spec.status);
        let secret = |name: &str| world.secrets.get_in(namespace, name);
        let consumer = host.consumer().and_then(|name| world.metals.get_in(namespace, name));
        let cluster = host.metadata.label(label::CLUSTER_NAME).or_else(|| world.cluster_name_of(&consumer?.metadata));
        let site = world.sites.get_in(namespace, &status.hetzner_cluster_ref);
        Some(HostView {
            host,
            consumer,
            machine: consumer.and_then(|metal| world.machine_of(&metal.metadata)),
            cluster: cluster.and_then(|name| world.clusters.get_in(namespace, name)),
            site,
            credentials: site.and_then(|site| world.credentials_of(site)),
            rescue_key: site.and_then(|site| secret(&site.spec.ssh_keys.rescue.name)),
            system_key: status.ssh_spec.as_ref().and_then(|spec| secret(&spec.secret_ref.name)),
            bootstrap: status.user_data.as_ref().and_then(|data| secret(&data.name)),
            memory: &self.hosts.get(&host.metadata.uid)?.memory,
            settings: &self.shared.options.settings,
            standing: &self.standing,
        })
    }

    pub fn plan_metal(&mut self, key: &Key, now: Timestamp) -> Option<()> {
        let metal = self.world.metals.get(&key.name).filter(|it| self.world.is_watched(&it.metadata))?.clone();
        let (world, namespace) = (&self.world, &metal.metadata.namespace);
        let (machine, host) = (world.machine_of(&metal.metadata), world.host_naming(&metal));
        let name = world.cluster_name_of(&metal.metadata).unwrap_or_default();
        let (cluster, site) = (world.clusters.get_in(namespace, name), world.site_named_by(namespace, name));
        if (machine.is_none() || cluster.is_none()) && !metal.metadata.is_deleting() {
            return None;
        }
        let has_failed = host.is_some_and(|host| host.spec.status.error_type.is_final());
        let census = site.filter(|_| has_failed).map(|site| self.census(site, now));
        let pool: Vec<_> = if host.is_some() { Vec::new() } else { world.hosts_in(namespace).collect() };
        let view = MetalView {
            metal: &metal,
            machine,
            cluster,
            site,
            holdings: site.and_then(|site| self.project_of(site).ok()).map(|known| &known.holdings),
            bootstrap: machine.and_then(|machine| world.bootstrap_of(machine)),
            host,
            pool: &pool,
            outage: census.as_ref().zip(machine).and_then(|(census, machine)| outage_of(census, machine)),
            settings: &self.shared.options.settings,
            standing: &self.standing,
        };
        self.carry_out_writes(key, &*metal, plan_metal(&view, now), now)
    }

    pub fn plan_host_cure(&mut self, key: &Key, now: Timestamp) -> Option<()> {
        let (world, remediation) = (&self.world, self.world.host_cures.get(&key.name)?.clone());
        let machine = world.machine_of(&remediation.metadata)?;
        let metal = world.metal_of(machine).filter(|metal| world.is_watched(&metal.metadata))?;
        let lineage = world.lineage(&metal.metadata)?;
        let (site, host) = (lineage.site, world.host_naming(metal));
        let census = self.census(site, now);
        let view = CureView {
            remediation: &remediation,
            machine,
            cluster: lineage.cluster,
            metal,
            host,
            outage: outage_of(&census, machine),
            standing: &self.standing,
        };
        self.carry_out_writes(key, &*remediation, plan_cure(&view, now), now)
    }

    fn carry_out_writes(
        &mut self,
        key: &Key,
        object: &impl Object,
        mut plan: Plan<std::convert::Infallible>,
        now: Timestamp,
    ) -> Option<()> {
        self.recount_if_suspended(&mut plan, now);
        self.carry_out(key, object, None, plan, now);
        Some(())
    }
}

/// Hosts have no zone, so only the cluster as a whole and its hosts together can be in an outage.
fn outage_of<'a>(census: &'a Census, machine: &capi::Machine) -> Option<Outage<'a>> {
    census.outage("").filter(|_| Entry::of_member(machine, None).light == Light::Dark)
}
