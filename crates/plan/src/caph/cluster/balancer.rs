//! The load balancer in front of the API servers, apart from its targets and its check.

use herdsman_api::StringMap;
use herdsman_api::caph::keys::annotation;
use herdsman_api::caph::{BalancerStatus, Endpoint, ServiceSpec, TargetStatus};

use super::ownership::{Unowned, clash};
use super::{Draft, Step, check};
use crate::caph::conditions::{Aspect, Words};
use crate::caph::naming::{CLUSTER_LABEL_PREFIX, balancer_name};
use crate::hcloud::{Address, Balancer, BalancerChange, Change, Resource, Service};
use crate::reason::{Cause, Reason};

pub(super) const BALANCER: Aspect = Aspect::named("LoadBalancerReady", "Ready");
const CREATE_FAILED: Words = Words("LoadBalancerCreateFailed", "CreationFailed");
const UPDATE_FAILED: Words = Words("LoadBalancerUpdateFailed", "UpdateFailed");
const OWNING_FAILED: Words = Words("LoadBalancerFailedToOwn", "OwningFailed");
const SERVICES_FAILED: Words = Words("LoadBalancerServiceSyncFailed", "SyncingServicesFailed");
const ATTACH_FAILED: Words = Words("NetworkAttachFailed", "AttachingToNetworkFailed");
const AWAITS_PROXY: Words = Words("LoadBalancerWaitingToActivateProxyProtocol", "WaitingToActivateProxyProtocol");

impl<'a> Draft<'a> {
    /// Says whether the balancer is there, or none is wanted.
    pub(super) fn keep_balancer(&mut self) -> bool {
        if !self.view.site.spec.balancer.enabled {
            return true;
        }
        self.follow(Resource::Balancer, None);
        let Some(listed) = &self.holdings.balancers else { return false };
        let Some(balancer) = self.find_balancer(&listed.saw) else { return false };
        self.report(balancer);
        // Judged apart, so that the time of a standing condition does not move with each plan.
        let mut troubles = self.keep_shape(balancer);
        troubles.extend(self.keep_api_service(balancer));
        troubles.extend(self.keep_extra_services(balancer).map(|reason| (SERVICES_FAILED, reason)));
        match troubles.into_iter().min_by_key(|(_, reason)| reason.cause) {
            Some((word, reason)) => self.hold_up(BALANCER, word, reason),
            None => self.sheet.board().pass(BALANCER),
        }
        self.keep_targets(balancer);
        true
    }

    /// The port on which the balancer serves the API.
    pub(super) fn listen_port(&self) -> u16 {
        let spec = &self.view.site.spec;
        spec.control_plane_endpoint.as_ref().map(|it| it.port).filter(|&port| port != 0).unwrap_or(spec.balancer.port)
    }

    fn find_balancer(&mut self, balancers: &'a [Balancer]) -> Option<&'a Balancer> {
        let marked: Vec<_> = balancers.iter().filter(|it| self.is_candidate(&it.identity)).collect();
        let (word, reason) = match &marked[..] {
            [balancer] => match self.own(Step::Balancer, Resource::Balancer, &balancer.identity) {
                Ok(()) => return Some(balancer),
                Err(Unowned::Clash(reason)) => (OWNING_FAILED, Some(reason)),
                Err(Unowned::Claiming(trouble)) => (OWNING_FAILED, trouble),
            },
            [_, other, ..] => {
                let why = "is one of several with this cluster's label";
                (OWNING_FAILED, Some(clash(Resource::Balancer, &other.identity, why)))
            }
            [] if self.view.site.spec.balancer.name.is_empty() => self.create_balancer(),
            [] => (OWNING_FAILED, self.take_named(balancers)),
        };
        reason.into_iter().for_each(|reason| self.hold_up(BALANCER, word, reason));
        None
    }

    fn take_named(&mut self, balancers: &[Balancer]) -> Option<Reason> {
        let name = &self.view.site.spec.balancer.name;
        let Some(named) = balancers.iter().map(|it| &it.identity).find(|it| it.name == *name) else {
            return Some(Reason::invalid(
                "spec.controlPlaneLoadBalancer.name",
                format!("there is no balancer {name:?}"),
            ));
        };
        if named.labels.keys().any(|key| key.starts_with(CLUSTER_LABEL_PREFIX)) {
            return Some(clash(Resource::Balancer, named, "belongs to another cluster"));
        }
        self.change(
            Step::Balancer,
            Change::Relabel(Resource::Balancer, named.id, self.own_labels(named.labels.clone())),
        )
    }

    fn create_balancer(&mut self) -> (Words, Option<Reason>) {
        let (site, spec) = (self.view.site, &self.view.site.spec.balancer);
        if site.spec.control_plane_endpoint.is_none() {
            let reason = Reason::invalid("spec.controlPlaneEndpoint", "is required; its host may be empty");
            return (Words::same("MissingControlPlaneEndpoint"), Some(reason));
        }
        self.sheet.object.status.balancer = None;
        let mut labels = self.own_labels(StringMap::new());
        labels.extend(check::first_label(spec));
        let create = Change::CreateBalancer {
            name: balancer_name(site),
            labels,
            kind: spec.kind.clone(),
            algorithm: spec.algorithm.clone(),
            location: spec.region.clone(),
            network: self.sheet.object.status.network.as_ref().map(|network| network.id),
            services: std::iter::once(self.api_service(check::first(spec))).chain(self.extra_services()).collect(),
        };
        (CREATE_FAILED, self.change(Step::Balancer, create))
    }

    fn report(&mut self, balancer: &Balancer) {
        let text = |ip: Option<String>| ip.unwrap_or_default();
        let port = self.listen_port();
        let target = |address: &Address| match address {
            Address::Server(id) => TargetStatus { kind: "server".into(), server_id: *id, ip: String::new() },
            Address::Ip(ip) => TargetStatus { kind: "ip".into(), server_id: 0, ip: ip.to_string() },
        };
        let status = BalancerStatus {
            id: balancer.identity.id,
            ipv4: text(balancer.ipv4.map(|ip| ip.to_string())),
            ipv6: text(balancer.ipv6.map(|ip| ip.to_string())),
            internal_ip: text(balancer.private.first().map(|place| place.ip.to_string())),
            targets: balancer.targets.iter().filter(|it| !it.selected).map(|it| target(&it.address)).collect(),
            protected: balancer.identity.protected,
            proxy_protocol_enabled: balancer.services.iter().any(|it| it.listen_port == port && it.proxy_protocol),
        };
        let endpoint = self.sheet.object.spec.control_plane_endpoint.get_or_insert_with(Endpoint::default);
        endpoint.port = port;
        if endpoint.host.is_empty() {
            endpoint.host.clone_from(&status.ipv4);
        }
        self.sheet.object.status.balancer = Some(status);
    }

    /// Changes the balancer, and says what is wrong with such changes.
    pub(super) fn alter(&mut self, step: Step, balancer: &Balancer, change: BalancerChange) -> Option<Reason> {
        self.change(step, Change::Balancer(balancer.identity.id, change))
    }

    fn keep_shape(&mut self, balancer: &Balancer) -> Vec<(Words, Reason)> {
        let spec = &self.view.site.spec.balancer;
        let differs = |wanted: &String, held: &String| (!wanted.is_empty() && wanted != held).then(|| wanted.clone());
        let change = None
            .or_else(|| differs(&spec.name, &balancer.identity.name).map(BalancerChange::Rename))
            .or_else(|| differs(&spec.algorithm, &balancer.algorithm).map(BalancerChange::Algorithm))
            .or_else(|| differs(&spec.kind, &balancer.kind).map(BalancerChange::Type));
        let network = self.sheet.object.status.network.as_ref().filter(|_| balancer.private.is_empty());
        let attach = network.map(|network| BalancerChange::Attach(network.id));
        [(UPDATE_FAILED, Step::Shape, change), (ATTACH_FAILED, Step::Attach, attach)]
            .into_iter()
            .filter_map(|(word, step, change)| Some((word, self.alter(step, balancer, change?)?)))
            .collect()
    }

    fn api_service(&self, check: crate::hcloud::Check) -> Service {
        let spec = &self.view.site.spec.balancer;
        Service {
            protocol: "tcp".into(),
            listen_port: self.listen_port(),
            destination_port: spec.port,
            proxy_protocol: spec.enable_proxy_protocol,
            check,
        }
    }

    fn keep_api_service(&mut self, balancer: &'a Balancer) -> Option<(Words, Reason)> {
        let spec = &self.view.site.spec.balancer;
        let Some(held) = balancer.services.iter().find(|it| it.listen_port == self.listen_port()) else {
            let service = self.api_service(check::replacement(spec, &balancer.identity));
            return Some((
                SERVICES_FAILED,
                self.alter(Step::ApiService, balancer, BalancerChange::AddService(service))?,
            ));
        };
        let mut wanted = moved(held, "tcp", spec.port);
        let mut gate = None;
        if spec.enable_proxy_protocol && !held.proxy_protocol {
            gate = self.await_annotation(annotation::PROXY_PROTOCOL).map(|reason| (AWAITS_PROXY, reason));
            wanted.proxy_protocol = gate.is_none();
            if gate.is_none() && check::is_default(spec, &balancer.identity) {
                wanted.check = check::tcp_default(spec);
            }
        }
        if wanted == *held {
            self.keep_check(balancer, held);
            return gate;
        }
        let trouble = self.alter(Step::ApiService, balancer, BalancerChange::UpdateService(wanted));
        trouble.map(|reason| (SERVICES_FAILED, reason)).or(gate)
    }

    /// What to say unless there are control planes, and all of them bear an annotation.
    pub(super) fn await_annotation(&self, key: &str) -> Option<Reason> {
        let members = &self.view.members;
        let lacking = match members.iter().find(|member| member.meta.annotation(key) != Some("true")) {
            Some(member) => format!("{} lacks", member.meta.name),
            None if members.is_empty() => "no control plane has".into(),
            None => return None,
        };
        Some(Reason::new(Cause::AwaitingAnnotation, format!("{lacking} the annotation {key}=true")))
    }

    fn extra_services(&self) -> impl Iterator<Item = Service> + use<'a> {
        let api_port = self.listen_port();
        let service = |spec: &ServiceSpec| Service {
            protocol: if spec.protocol.is_empty() { "tcp".into() } else { spec.protocol.clone() },
            listen_port: spec.listen_port,
            destination_port: spec.destination_port,
            proxy_protocol: false,
            check: check::hetzners_own(spec.destination_port),
        };
        self.view.site.spec.balancer.extra_services.iter().filter(move |it| it.listen_port != api_port).map(service)
    }

    fn keep_extra_services(&mut self, balancer: &Balancer) -> Option<Reason> {
        let is_listed = |port| port == self.listen_port() || self.extra_services().any(|it| it.listen_port == port);
        let unlisted = balancer.services.iter().map(|held| held.listen_port).find(|&port| !is_listed(port));
        let mend = |wanted: Service| match balancer.services.iter().find(|held| held.listen_port == wanted.listen_port)
        {
            None => Some(BalancerChange::AddService(wanted)),
            Some(held) => Some(moved(held, &wanted.protocol, wanted.destination_port))
                .filter(|service| service != held)
                .map(BalancerChange::UpdateService),
        };
        let change = unlisted.map(BalancerChange::DeleteService).or_else(|| self.extra_services().find_map(mend))?;
        self.alter(Step::Services, balancer, change)
    }
}

/// A service with another protocol or destination. A check of the old destination moves along.
fn moved(held: &Service, protocol: &str, destination_port: u16) -> Service {
    let mut service = Service { protocol: protocol.into(), destination_port, ..held.clone() };
    if held.check.port == held.destination_port {
        service.check.port = destination_port;
    }
    service
}
