//! Getting a machine its server. Hetzner allows a name only once, so a repeated creation makes no second one.

use herdsman_api::caph::HCloudMachine;
use herdsman_api::core::SecretBytes;
use herdsman_api::{Object, StringMap, capi};

use super::{BOOTSTRAP, CREATED, Draft, ServerCall, ServerStep, rescue};
use crate::caph::admission;
use crate::caph::conditions::Words;
use crate::caph::lineage::cluster_superseded;
use crate::caph::naming::{is_marked, scatter};
use crate::fault::Fault;
use crate::hcloud::{MACHINE_LABEL, MAX_USER_DATA_BYTES, NewServer, Server};
use crate::machine::Failure;
use crate::reason::{Cause, Reason};
use crate::standing::after;
use crate::vm::Vm;

const IRRECOVERABLE: Words = Words("ServerCreateFailedIrrecoverableError", "CreationFailedIrrecoverably");
const FAILED: Words = Words("ServerCreateFailedReason", "CreationFailed");
const WAITING: Words = Words::same("WaitingForCluster");

type Obstacle = (Words, Reason);

/// Whether Hetzner has called the request for a machine's server invalid, so that a replacement would fail too.
pub fn is_irrecoverable(machine: &HCloudMachine) -> bool {
    machine.status.conditions.iter().any(|held| held.kind == CREATED.kind.0 && held.reason == IRRECOVERABLE.0)
}

impl Draft<'_> {
    pub(super) fn create(&mut self) {
        if let Some((vm, server)) = self.listed().filter(|(vm, _)| !vm.state.is_gone()) {
            return self.adopt(vm, server);
        }
        let Some(machine) = self.view.lineage.machine else { return };
        let user_data = match self.user_data(machine) {
            Ok(user_data) => user_data,
            Err(reason) => {
                self.sheet.board().fail(CREATED, Words::same("WaitingForBootstrapData"), &reason);
                return self.hold_up(BOOTSTRAP, Words::same("BootstrapNotReady"), reason);
            }
        };
        self.sheet.board().pass(BOOTSTRAP);
        match self.request(machine, user_data) {
            Err((word, reason)) => self.hold_up(CREATED, word, reason),
            Ok(_) if !self.sheet.hold() => {}
            Ok(request) => self.send(request),
        }
    }

    /// Whether a server that has the name of a machine without one is that machine's.
    pub(super) fn may_adopt(&self, vm: &Vm, server: &Server) -> bool {
        let (machine, site) = (self.view.machine, self.view.lineage.site);
        let is_labelled =
            is_marked(&server.labels, site) && server.labels.get(MACHINE_LABEL) == Some(&machine.metadata.name);
        // Until the cluster is ready, its label may be that of a stranger with the same name.
        vm.claim == self.claim() || (vm.claim.is_none() && is_labelled && site.status.ready)
    }

    fn adopt(&mut self, vm: &Vm, server: &Server) {
        if self.may_adopt(vm, server) {
            self.sheet.hold();
            return self.sheet.object.spec.provider_id.clone_from(&vm.provider_id);
        }
        // Listings show only servers of machines, so this one may have to be read by itself.
        let looked_at = self.view.sighting.map_or_default(|seen| seen.at);
        if self.sheet.reached(after(looked_at, self.view.settings.drift_period * 2)) {
            self.read(&vm.id);
        }
        let reason =
            Reason::new(Cause::NameClash, format!("server {:?} (ID {}) is not this machine's", vm.name, vm.id));
        self.hold_up(CREATED, FAILED, reason);
    }

    pub(super) fn user_data(&self, machine: &capi::Machine) -> Result<SecretBytes, Reason> {
        let name = &machine.spec.bootstrap.data_secret_name;
        if name.is_empty() {
            return Err(Reason::new(Cause::AwaitingOwner, "the Machine has no bootstrap data yet"));
        }
        let value =
            self.view.bootstrap.and_then(|secret| secret.data.get("value")).filter(|it| !it.expose().is_empty());
        value.cloned().ok_or_else(|| {
            Reason::new(Cause::SecretUnusable, format!("there is no Secret {name:?} with the key value"))
        })
    }

    fn request(&self, machine: &capi::Machine, user_data: SecretBytes) -> Result<NewServer, Obstacle> {
        let (object, site) = (self.view.machine, self.view.lineage.site);
        let spec = &object.spec;
        Reason::flaw_of(&object.metadata)
            .map_or_else(|| admission::check_server_spec(spec), Err)
            .map_err(|it| (FAILED, it))?;
        if site.metadata.is_superseded() {
            return Err((WAITING, cluster_superseded()));
        }
        let network = site.status.network.as_ref().map(|network| network.id);
        if !site.status.ready || site.metadata.is_deleting() || (site.spec.network.enabled && network.is_none()) {
            return Err((
                WAITING,
                Reason::new(Cause::AwaitingCluster, format!("HetznerCluster {} is not ready", site.name())),
            ));
        }
        let is_rescued = !spec.image_url.is_empty();
        let mut labels = self.own_labels(StringMap::new());
        if is_rescued {
            self.view.rescue_key.clone().map_err(|reason| (Words::same("SSHPrivateKeyUnavailable"), reason))?;
            labels.extend([rescue::pending_label()]);
        } else if user_data.expose().len() > MAX_USER_DATA_BYTES {
            let size = format!(
                "the bootstrap data has {} bytes, and Hetzner takes {MAX_USER_DATA_BYTES}",
                user_data.expose().len()
            );
            return Err((IRRECOVERABLE, Reason::new(Cause::SecretUnusable, size)));
        }
        let public = spec.public_network.unwrap_or_default();
        Ok(NewServer {
            name: object.name().into(),
            server_type: spec.server_type.clone(),
            image: if is_rescued { rescue::BASE_IMAGE.into() } else { spec.image_name.clone() },
            location: self.location(machine).map_err(|reason| (FAILED, reason))?,
            labels,
            ssh_keys: self.key_names(),
            user_data: if is_rescued { SecretBytes::default() } else { user_data },
            network,
            group: self.group()?,
            ipv4: public.ipv4 || network.is_none(),
            ipv6: public.ipv6,
            start: !is_rescued,
        })
    }

    fn location(&self, machine: &capi::Machine) -> Result<String, Reason> {
        if !machine.spec.failure_domain.is_empty() {
            return Ok(machine.spec.failure_domain.clone());
        }
        let domains = &self.view.lineage.site.status.failure_domains;
        let picked = domains.keys().nth(scatter(self.view.machine.name()) % domains.len().max(1));
        let nowhere = || {
            Reason::invalid("spec.failureDomain of the Machine", "is empty, and the cluster has no controlPlaneRegions")
        };
        picked.cloned().ok_or_else(nowhere)
    }

    fn group(&self) -> Result<Option<u64>, Obstacle> {
        let (name, site) = (&self.view.machine.spec.placement_group_name, self.view.lineage.site);
        let word = Words("InstanceHasNonExistingPlacementGroup", "PlacementGroupNotFound");
        match site.status.placement_groups.iter().find(|group| group.name == *name) {
            _ if name.is_empty() => Ok(None),
            Some(group) => Ok(Some(group.id)),
            None if site.spec.placement_groups.iter().any(|group| group.name == *name) => {
                Err((word, Reason::new(Cause::AwaitingCluster, format!("placement group {name:?} is not there yet"))))
            }
            None => {
                Err((word, Reason::invalid("spec.placementGroupName", format!("the cluster has no group {name:?}"))))
            }
        }
    }

    pub(super) fn key_names(&self) -> Vec<String> {
        let (own, site) = (&self.view.machine.spec.ssh_keys, &self.view.lineage.site.spec);
        let mut names: Vec<_> =
            if own.is_empty() { &site.ssh_keys.hcloud } else { own }.iter().map(|key| key.name.clone()).collect();
        let extra = self.view.credentials.and_then(|secret| secret.text(&site.credentials.key.ssh_key));
        names.extend(extra.filter(|extra| names.iter().all(|name| name != extra)).map(String::from));
        names
    }

    fn send(&mut self, request: NewServer) {
        let attempts = self.sheet.attempts;
        self.sheet.object.status.region.clone_from(&request.location);
        let failed = attempts.failure(ServerStep::Create);
        match failed.and_then(|failed| Some((failed, failed.failure.fault?))) {
            Some((failed, Fault::Invalid)) => return self.report(&failed.failure),
            Some((failed, Fault::NameTaken)) if attempts.done_at(ServerStep::Find) < Some(failed.at) => {
                let trouble = self.sheet.call(ServerCall::Find(request.name));
                return self.await_cloud(trouble);
            }
            _ => {}
        }
        // One machine at a time finds out whether a type that was sold out is back.
        let sold_out = self.view.sold_out.get(&(request.server_type.clone(), request.location.clone()));
        if let Some(sold_out) = sold_out.filter(|sold_out| !self.sheet.reached(sold_out.retry_at)) {
            return self.report(&sold_out.failure);
        }
        let trouble = self.sheet.call(ServerCall::Create(Box::new(request)));
        match failed.filter(|failed| !failed.failure.is_wait()) {
            Some(failed) => self.report(&failed.failure),
            None => self.await_cloud(trouble),
        }
    }

    fn report(&mut self, failure: &Failure) {
        let word = match failure.fault {
            Some(Fault::Invalid) => IRRECOVERABLE,
            Some(Fault::ImageMissing) => Words::same("ImageNotFound"),
            Some(Fault::ImageAmbiguous) => Words::same("ImageAmbiguous"),
            Some(Fault::TypeMissing) => Words::same("ServerTypeNotFound"),
            Some(Fault::KeyMissing) => Words::same("SSHKeyNotFound"),
            _ => FAILED,
        };
        self.hold_up(CREATED, word, failure.reason.clone());
    }
}
