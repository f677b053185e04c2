//! A balancer's services and their health checks.

use std::num::NonZeroU16;

use serde::Deserialize;
use serde_json::Value;

use super::body;
use crate::hcloud::error::{Result, require};
use crate::hcloud::{
    ApiError, Balancer, Call, CheckProtocol, HealthCheck, HttpCheck, Project, Service, ServiceProtocol, catalog,
};

/// What a request says about a service. What it leaves out stays, or gets its default.
#[derive(Deserialize)]
pub(super) struct ServiceChange {
    protocol: Option<ServiceProtocol>,
    listen_port: Option<NonZeroU16>,
    destination_port: Option<NonZeroU16>,
    proxyprotocol: Option<bool>,
    health_check: Option<CheckChange>,
}

#[derive(Deserialize)]
struct CheckChange {
    protocol: Option<CheckProtocol>,
    port: Option<NonZeroU16>,
    interval: Option<u32>,
    timeout: Option<u32>,
    retries: Option<u32>,
    /// Replaced whole: a client must not count on a merge, which Hetzner does not promise.
    http: Option<HttpCheck>,
}

fn port(given: Option<NonZeroU16>, default: Option<u16>, field: &str) -> Result<u16> {
    given.map(NonZeroU16::get).or(default).ok_or_else(|| ApiError::invalid(field, "is required"))
}

impl ServiceChange {
    pub fn add_to(&self, balancer: &mut Balancer) -> Result<()> {
        let (listen, destination) = match self.protocol.ok_or_else(|| ApiError::invalid("protocol", "is required"))? {
            ServiceProtocol::Tcp => (None, None),
            ServiceProtocol::Http => (Some(80), Some(80)),
            ServiceProtocol::Https => (Some(443), Some(80)),
        };
        let listen = port(self.listen_port, listen, "listen_port")?;
        let mut service = Service::tcp(listen, port(self.destination_port, destination, "destination_port")?);
        if self.protocol != Some(ServiceProtocol::Tcp) {
            service.health_check.protocol = CheckProtocol::Http;
            service.health_check.http = Some(HttpCheck::default());
        }
        self.apply(&mut service)?;
        require(balancer.service(listen).is_none(), "source_port_already_used")?;
        let limit = catalog::balancer_type(&balancer.balancer_type).max_services;
        require(balancer.services.len() < limit, ApiError::limit("max_services"))?;
        balancer.services.push(service);
        Ok(())
    }

    fn apply(&self, service: &mut Service) -> Result<()> {
        service.protocol = self.protocol.unwrap_or(service.protocol);
        service.destination_port = self.destination_port.map_or(service.destination_port, NonZeroU16::get);
        service.proxyprotocol = self.proxyprotocol.unwrap_or(service.proxyprotocol);
        self.health_check.iter().try_for_each(|change| change.apply(&mut service.health_check))
    }

    /// Where the service that this names is in a balancer's list.
    fn position(&self, balancer: &Balancer) -> Result<usize> {
        let listen = port(self.listen_port, None, "listen_port")?;
        let position = balancer.services.iter().position(|service| service.listen_port == listen);
        position.ok_or_else(|| ApiError::new("not_found", format!("no service listens on port {listen}")))
    }
}

impl CheckChange {
    fn apply(&self, check: &mut HealthCheck) -> Result<()> {
        check.protocol = self.protocol.unwrap_or(check.protocol);
        check.port = self.port.map_or(check.port, NonZeroU16::get);
        check.interval = self.interval.unwrap_or(check.interval);
        check.timeout = self.timeout.unwrap_or(check.timeout);
        check.retries = self.retries.unwrap_or(check.retries);
        let http = self.http.clone().or(check.http.take()).unwrap_or_default();
        let is_code = |code: &String| !code.is_empty() && code.chars().all(|c| c.is_ascii_digit() || "?*".contains(c));
        let rules = [
            ("interval", (3..=60).contains(&check.interval)),
            ("timeout", (1..=60).contains(&check.timeout)),
            ("retries", (1..=5).contains(&check.retries)),
            ("http.path", http.path.starts_with('/') && !http.path.contains(' ')),
            ("http.domain", !http.domain.iter().any(|domain| domain.contains([' ', '%', '\\']))),
            ("http.status_codes", http.status_codes.iter().all(is_code)),
        ];
        check.http = (check.protocol == CheckProtocol::Http).then_some(http);
        rules.into_iter().try_for_each(|(field, holds)| {
            require(holds, ApiError::invalid(&format!("health_check.{field}"), "is out of range or malformed"))
        })
    }
}

pub(super) fn add(project: &mut Project, call: &Call) -> Result<Value> {
    let change: ServiceChange = body(call)?;
    project.act(call, "add_service", move |_, balancer| change.add_to(balancer))
}

pub(super) fn update(project: &mut Project, call: &Call) -> Result<Value> {
    let change: ServiceChange = body(call)?;
    project.act(call, "update_service", move |_, balancer: &mut Balancer| {
        let position = change.position(balancer)?;
        change.apply(&mut balancer.services[position])
    })
}

pub(super) fn delete(project: &mut Project, call: &Call) -> Result<Value> {
    let change: ServiceChange = body(call)?;
    project.act(call, "delete_service", move |_, balancer: &mut Balancer| {
        balancer.services.remove(change.position(balancer)?);
        Ok(())
    })
}
