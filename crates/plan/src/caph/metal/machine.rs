//! The planner of bare-metal machines: claiming a host, mirroring it, and giving it back.

use std::convert::Infallible;

use herdsman_api::caph::keys::{annotation, label};
use herdsman_api::caph::{HetznerBareMetalHost, HetznerBareMetalMachine, HetznerCluster, HostState};
use herdsman_api::caph::{MetalPhase, ObjectReference, OldCondition, SecretReference, SshStatus};
use herdsman_api::core::Secret;
use herdsman_api::{ConditionStatus, Object, OwnerReference, capi};
use jiff::Timestamp;

use super::choice::choose;
use super::names::{addresses, provider_id};
use super::{Memo, target_addresses, words};
use crate::caph::cluster::note_target;
use crate::caph::conditions::{READY, WAITING, Words};
use crate::caph::lineage::cluster_superseded;
use crate::caph::{Action, Attempts, Call, Holdings, Plan, Settings, Sheet, Write, ask_for_replacement, is_paused};
use crate::census::Outage;
use crate::hcloud::Address;
use crate::reason::{Cause, Reason};
use crate::standing::Standing;
use crate::{Event, fence};

/// For planners that only write objects.
impl Call for Infallible {
    type Kind = ();

    fn kind(&self) {}
}

/// All that a bare-metal machine's plan is made from.
#[derive(Clone, Copy, Debug)]
pub struct MetalView<'a> {
    /// The bare-metal machine.
    pub metal: &'a HetznerBareMetalMachine,
    /// The Machine that owns it.
    pub machine: Option<&'a capi::Machine>,
    /// Its Cluster.
    pub cluster: Option<&'a capi::Cluster>,
    /// That Cluster's HetznerCluster.
    pub site: Option<&'a HetznerCluster>,
    /// What its Cloud project was last seen to hold.
    pub holdings: Option<&'a Holdings>,
    /// The Secret with its bootstrap data.
    pub bootstrap: Option<&'a Secret>,
    /// The host whose `consumerRef` names it.
    pub host: Option<&'a HetznerBareMetalHost>,
    /// If there is none, all hosts of its namespace.
    pub pool: &'a [&'a HetznerBareMetalHost],
    /// The outage that it is dark in.
    pub outage: Option<Outage<'a>>,
    /// What flags decide.
    pub settings: &'a Settings,
    /// The controller's situation.
    pub standing: &'a Standing,
}

struct Draft<'a> {
    view: &'a MetalView<'a>,
    sheet: Sheet<'a, HetznerBareMetalMachine, Infallible>,
}

/// Decides what to do about a bare-metal machine.
pub fn plan_metal(view: &MetalView, now: Timestamp) -> Plan<Infallible> {
    let (attempts, meta) = (Attempts::default(), &view.metal.metadata);
    let mut draft = Draft { view, sheet: Sheet::new(view.metal, &attempts, now) };
    if view.standing.freeze.is_some() || is_paused(meta, view.cluster) {
        return Plan::default();
    }
    let reason = if meta.is_deleting() { draft.give_back() } else { draft.run() }.err();
    let mut sheet = draft.sheet;
    let (status, stored) = (&mut sheet.object.status, &view.metal.status);
    if (status.phase, &status.addresses) != (stored.phase, &stored.addresses) {
        status.last_updated = Some(now.into());
    }
    let is_running = status.phase == MetalPhase::Running;
    let aspects = [words::BOOTSTRAP, words::ASSOCIATED, words::HOST_READY];
    sheet.board().summarise(&aspects, reason.as_ref().filter(|_| !is_running));
    reason.into_iter().for_each(|reason| sheet.wait(reason));
    sheet.finish()
}

impl Draft<'_> {
    fn run(&mut self) -> Result<(), Reason> {
        let (view, owner) = (self.view, |what| Reason::new(Cause::AwaitingOwner, what));
        Reason::flaw_of(&view.metal.metadata).map_or(Ok(()), Err)?;
        let machine = view.machine.ok_or_else(|| owner("no Machine owns it"))?;
        let site = view.site.ok_or_else(|| Reason::new(Cause::AwaitingCluster, "there is no HetznerCluster"))?;
        if site.metadata.is_superseded() {
            return Err(cluster_superseded());
        }
        if !self.sheet.hold() {
            return Ok(());
        }
        if machine.spec.bootstrap.data_secret_name.is_empty() {
            let reason = owner("the bootstrap data is not there yet");
            self.sheet.object.status.phase = MetalPhase::Pending;
            let mut board = self.sheet.board();
            board.fail(words::BOOTSTRAP, Words::same("BootstrapNotReady"), &reason);
            board.set_new(
                words::ASSOCIATED.kind.1,
                ConditionStatus::False,
                "WaitingForBootstrapData",
                &reason.to_string(),
            );
            return Err(reason);
        }
        self.sheet.board().pass(words::BOOTSTRAP);
        match view.host {
            Some(host) => self.mirror(host, machine, site),
            None if self.had_host() => self.miss_host(machine),
            None => self.claim(machine, site),
        }
    }

    fn had_host(&self) -> bool {
        let metal = self.view.metal;
        let is_associated =
            |held: &OldCondition| held.kind == words::ASSOCIATED.kind.0 && held.status == ConditionStatus::True;
        !metal.spec.provider_id.is_empty() || metal.status.conditions.iter().any(is_associated)
    }

    /// The choice is stored first, so that a machine reaches for one host at a time, whatever its caches show.
    /// The claim then fails if anything has written to the host since it was seen free.
    fn claim(&mut self, machine: &capi::Machine, site: &HetznerCluster) -> Result<(), Reason> {
        self.sheet.object.status.phase = MetalPhase::Pending;
        let host = choose(self.view.metal, self.view.pool).inspect_err(|reason| {
            let is_spec = reason.cause == Cause::InvalidSpec;
            let word = if is_spec {
                Words("HostAssociateFailed", "AssociationFailed")
            } else {
                Words::same("NoAvailableHost")
            };
            self.sheet.board().fail(words::ASSOCIATED, word, reason);
        })?;
        if self.name_host(host) {
            self.sheet.write(Write::Update(self.claimed(host, machine, site).into()));
            self.sheet.plan.events.push(Event::normal("HostClaimed", format!("Claimed host {}", host.name())));
        }
        Err(Reason::new(Cause::HostProvisioning, format!("claiming host {}", host.name())))
    }

    /// Says whether the stored machine names the host already.
    fn name_host(&mut self, host: &HetznerBareMetalHost) -> bool {
        let value = format!("{}/{}", host.metadata.namespace, host.name());
        self.sheet.object.metadata.set_annotation(annotation::HOST, Some(&value));
        self.view.metal.host_name() == Some(host.name())
    }

    fn claimed(
        &self,
        host: &HetznerBareMetalHost,
        machine: &capi::Machine,
        site: &HetznerCluster,
    ) -> HetznerBareMetalHost {
        let (mut host, metal, kind) = (host.clone(), self.view.metal, HetznerBareMetalMachine::KIND);
        let namespace = metal.metadata.namespace.clone();
        host.spec.consumer_ref.get_or_insert_with(|| ObjectReference {
            api_version: kind.api_version.into(),
            kind: kind.name.into(),
            namespace: namespace.clone(),
            name: metal.name().into(),
            ..ObjectReference::default()
        });
        if !host.metadata.owner_references.iter().any(|owner| owner.uid == metal.metadata.uid) {
            host.metadata.owner_references.retain(|owner| !owner.is_of(kind));
            let controller = host.metadata.controller().is_none();
            host.metadata.owner_references.push(OwnerReference { controller, ..metal.as_owner() });
        }
        host.metadata.set_label(label::CLUSTER_NAME, Some(&machine.spec.cluster_name));
        let status = &mut host.spec.status;
        if status.install_image.is_none()
            && status.provisioning_state == HostState::Idle
            && !status.error_type.is_final()
        {
            status.install_image = Some(metal.spec.install_image.clone());
            status.ssh_spec = Some(metal.spec.ssh_spec.clone());
            status.user_data =
                Some(SecretReference { name: machine.spec.bootstrap.data_secret_name.clone(), namespace });
            status.hetzner_cluster_ref = site.name().into();
        }
        host
    }

    /// Makes the host an owner of the bootstrap Secret, so that they move together, or ends that.
    fn tie_bootstrap(&mut self, host: &HetznerBareMetalHost, is_tied: bool) -> bool {
        // A Secret that a user made must not go with the last of its owners.
        let Some(secret) = self.view.bootstrap.filter(|secret| secret.metadata.controller().is_some()) else {
            return true;
        };
        let is_done = secret.metadata.owner_references.iter().any(|owner| owner.uid == host.metadata.uid) == is_tied;
        if !is_done {
            let mut secret = secret.clone();
            secret.metadata.owner_references.retain(|owner| !owner.is_of(HetznerBareMetalHost::KIND));
            secret.metadata.owner_references.extend(is_tied.then(|| host.as_owner()));
            self.sheet.write(Write::Update(secret.into()));
        }
        is_done
    }

    fn mirror(
        &mut self,
        host: &HetznerBareMetalHost,
        machine: &capi::Machine,
        site: &HetznerCluster,
    ) -> Result<(), Reason> {
        self.name_host(host);
        let claimed = self.claimed(host, machine, site);
        if claimed != *host && !is_paused(&host.metadata, None) {
            self.sheet.write(Write::Update(claimed.into()));
        }
        self.tie_bootstrap(host, true);
        self.copy_conditions(host, machine, site);
        let (from, to) = (&host.spec.status, &mut self.sheet.object);
        let is_provisioned = from.provisioning_state == HostState::Provisioned;
        to.status.addresses = addresses(self.view.metal, host);
        to.status.ready = !from.error_type.is_final();
        to.status.phase = match is_provisioned {
            _ if !to.status.ready => MetalPhase::Deleting,
            true => MetalPhase::Running,
            false => MetalPhase::Provisioning,
        };
        if to.status.phase == MetalPhase::Running && to.spec.provider_id.is_empty() {
            to.spec.provider_id = provider_id(host, site);
        }
        let about = |what: &str| format!("host {}: {what}", host.name());
        if from.error_type.is_final() {
            let cause = Memo::of(host).failure.unwrap_or(Cause::ProvisioningFailed);
            if let Some(outage) = self.view.outage {
                return Err(Reason::new(Cause::RepairSuspended, outage.to_string()));
            }
            return Err(self.give_up(machine, Reason::new(cause, about(&from.error_message))));
        }
        if host.spec.maintenance_mode {
            return Err(self.give_up(machine, Reason::new(Cause::HostInMaintenance, host.name())));
        }
        let waiting = from.v1beta2.condition(WAITING);
        let cause = waiting.and_then(|held| Cause::ALL.iter().copied().find(|cause| cause.name() == held.reason));
        let stage = if from.error_message.is_empty() {
            from.provisioning_state.to_string()
        } else {
            from.error_message.clone()
        };
        cause
            .or((!is_provisioned).then_some(Cause::HostProvisioning))
            .map_or(Ok(()), |cause| Err(Reason::new(cause, about(&stage))))
    }

    fn copy_conditions(&mut self, host: &HetznerBareMetalHost, machine: &capi::Machine, site: &HetznerCluster) {
        let mut board = self.sheet.board();
        board.pass(words::ASSOCIATED);
        let status = &host.spec.status;
        let (old, new) = (words::HOST_READY.kind.0, words::HOST_READY.kind.1);
        match status.conditions.iter().find(|held| held.kind == READY.kind.0 && held.status == ConditionStatus::False) {
            Some(ready) => {
                board.set_old(old, ConditionStatus::False, &ready.severity, &ready.reason, &ready.message);
                board.set_new(new, ConditionStatus::False, "NotReady", &ready.message);
            }
            None if status.provisioning_state == HostState::Provisioned => board.pass(words::HOST_READY),
            None => board.fail(
                words::HOST_READY,
                Words(words::UNDER_WAY.1.0, "NotReady"),
                &Reason::new(Cause::HostProvisioning, ""),
            ),
        }
        let is_balanced = machine.is_control_plane() && site.spec.balancer.enabled;
        if let Some(holdings) = self.view.holdings.filter(|_| is_balanced) {
            let addresses: Vec<_> = target_addresses(host).into_iter().map(Address::Ip).collect();
            note_target(&mut board, &addresses, !machine.status.node_ref.name.is_empty(), site, holdings);
        }
        if is_balanced && !is_target(host, site) {
            board.fail(
                words::AVAILABLE,
                Words::same("WaitingForAPIServer"),
                &Reason::new(Cause::AwaitingApiServer, ""),
            );
        } else {
            board.pass(words::AVAILABLE);
        }
    }

    /// One watch can lag behind another, so a host must stay missing for a while before that counts.
    fn miss_host(&mut self, machine: &capi::Machine) -> Result<(), Reason> {
        let name = self.view.metal.host_name().unwrap_or_default();
        let reason = Reason::new(Cause::HostMissing, format!("host {name} is gone, or has another consumer"));
        let held = self.view.metal.status.v1beta2.condition(WAITING).filter(|held| held.reason == reason.cause.name());
        self.sheet.board().fail(words::HOST_READY, Words("HostNotFound", "NotFound"), &reason);
        let since = held.map_or(self.sheet.now, |held| held.last_transition_time.get());
        if !self.sheet.reached(self.view.standing.deadline(since, self.view.settings.hosts.reboot_grace)) {
            return Err(reason);
        }
        (self.sheet.object.status.ready, self.sheet.object.status.phase) = (false, MetalPhase::Deleting);
        Err(self.give_up(machine, reason))
    }

    fn give_up(&mut self, machine: &capi::Machine, reason: Reason) -> Reason {
        let view = self.view;
        let verdict =
            fence::clear_host_replace(view.host, view.metal, &reason.to_string(), view.standing, self.sheet.now);
        if let (Some(write), Ok(clearance)) = (ask_for_replacement(machine), verdict) {
            self.sheet.plan.act(Action::GiveUp(write, clearance));
        }
        reason
    }

    fn give_back(&mut self) -> Result<(), Reason> {
        let (view, waiting) = (self.view, |what: String| Reason::new(Cause::HostDeprovisioning, what));
        self.sheet.object.status.phase = MetalPhase::Deleting;
        self.sheet.board().flag("Deleting", Some(("Deleting", "")));
        let Some(stored) = view.host else {
            self.sheet.release();
            return Ok(());
        };
        let is_control_plane = view.machine.is_some_and(capi::Machine::is_control_plane)
            || view.metal.metadata.label(label::CONTROL_PLANE).is_some();
        let keeps_targets = |site: &&HetznerCluster| !site.metadata.is_deleting() && !site.metadata.is_superseded();
        let site = view.site.filter(|site| site.spec.balancer.enabled).filter(keeps_targets);
        if is_control_plane && site.is_some_and(|site| is_target(stored, site)) {
            return Err(waiting(format!("host {} is still a target of the load balancer", stored.name())));
        }
        let mut host = stored.clone();
        let status = &mut host.spec.status;
        (status.install_image, status.user_data, status.ssh_status) = (None, None, SshStatus::default());
        // The host was told in an earlier write, so it cannot be about to leave the idle state.
        let is_idle =
            stored.spec.status.provisioning_state == HostState::Idle && stored.spec.status.install_image.is_none();
        if self.tie_bootstrap(stored, false) && is_idle {
            (status.ssh_spec, status.hetzner_cluster_ref, host.spec.consumer_ref) = (None, String::new(), None);
            host.metadata.owner_references.retain(|owner| !owner.is_of(HetznerBareMetalMachine::KIND));
            host.metadata.set_label(label::CLUSTER_NAME, None);
        }
        if host != *stored && !is_paused(&stored.metadata, None) {
            self.sheet.write(Write::Update(host.into()));
        }
        Err(waiting(format!("host {}", stored.name())))
    }
}

fn is_target(host: &HetznerBareMetalHost, site: &HetznerCluster) -> bool {
    let addresses = target_addresses(host);
    let mut targets = site.status.balancer.iter().flat_map(|balancer| &balancer.targets);
    targets.any(|target| target.ip.parse().is_ok_and(|ip| addresses.contains(&ip)))
}
