//! Deciding kubelets' requests for serving certificates, in each workload cluster.

use std::net::IpAddr;
use std::time::Duration;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use herdsman_api::caph::{HetznerCluster, MachineAddress};
use herdsman_api::core::{CertificateSigningRequest, SigningCondition};
use herdsman_api::{Meta, Object};
use herdsman_plan::Event;
use herdsman_plan::caph::metal;
use herdsman_plan::caph::signing::{self, Petition, Ruling};
use jiff::Timestamp;
use tokio::task::AbortHandle;
use x509_parser::prelude::{FromDer, GeneralName, ParsedExtension, X509CertificationRequest};

use super::engine::{Engine, Key, Queue};
use crate::cluster::{ApiError, Cluster, Filter, Part, WatchEvent};
use crate::recorder::Subject;

const FIRST_RETRY: Duration = Duration::from_millis(500);
const LAST_RETRY: Duration = Duration::from_secs(30);

impl Engine {
    /// Follows a workload cluster's requests until the handle is aborted.
    pub fn watch_requests(&mut self, site: &Meta, cluster: &Cluster) -> AbortHandle {
        let (mailbox, cluster, site) = (self.shared.mailbox.clone(), cluster.clone(), site.clone());
        let follow = async move {
            let filter = Filter { namespace: String::new(), fields: format!("spec.signerName={}", signing::SIGNER) };
            let tell = |event| {
                let site = site.clone();
                mailbox.send(move |engine: &mut Engine| engine.learn_request(&site, event));
            };
            let mut pause = FIRST_RETRY;
            loop {
                if let Ok(listing) = cluster.list::<CertificateSigningRequest>(&filter).await {
                    pause = FIRST_RETRY;
                    listing.items.into_iter().map(WatchEvent::Put).for_each(tell);
                    let _ = cluster.watch(&filter, listing.version, tell).await;
                }
                tokio::time::sleep(pause).await;
                pause = (pause * 2).min(LAST_RETRY);
            }
        };
        self.tasks.spawn(follow, |_, ()| {})
    }

    fn learn_request(&mut self, site: &Meta, event: WatchEvent<CertificateSigningRequest>) {
        let Some(workload) = self.sites.get_mut(&site.uid).and_then(|site| site.workload.as_mut()) else { return };
        match event {
            WatchEvent::Put(request) if signing::petitioner(&request).is_some() => {
                workload.requests.insert(request.name().into(), request);
                self.agenda.touch(Queue::Signing.key(site));
            }
            WatchEvent::Put(request) | WatchEvent::Deleted(request) => drop(workload.requests.remove(request.name())),
        }
    }

    pub fn plan_signing(&mut self, key: &Key, now: Timestamp) -> Option<()> {
        let site = self.world.sites.get(&key.name)?.clone();
        if !self.world.is_managed(&site) || site.metadata.is_superseded() {
            return None;
        }
        let rule = |request: &CertificateSigningRequest| {
            let addresses = self.addresses_of(&site, signing::petitioner(request)?).unwrap_or_default();
            Some((request.name().to_owned(), signing::rule(request, || read(request), addresses, now)))
        };
        let rulings: Vec<_> = self.workload_of(&site)?.requests.values().filter_map(rule).collect();
        for (name, ruling) in rulings {
            match ruling {
                Ruling::Wait(until) => self.agenda.schedule.wake_by(key, until),
                Ruling::Approve => {
                    self.decide(&site, &name, ["Approved", "CSRValidationSucceed", "It fits its machine."])?
                }
                Ruling::Deny(reason, why) => self.decide(&site, &name, ["Denied", reason, &why])?,
            }
        }
        Some(())
    }

    /// The addresses of this very cluster's machine for a Node.
    fn addresses_of(&self, site: &HetznerCluster, node: &str) -> Option<&[MachineAddress]> {
        let world = &self.world;
        let is_own = |object: &Meta| world.lineage(object).is_some_and(|it| it.site.metadata.uid == site.metadata.uid);
        if let Some(server) = world.servers.get_in(&site.metadata.namespace, node).filter(|it| is_own(&it.metadata)) {
            return Some(&server.status.addresses);
        }
        let cluster = world.cluster_of(&site.metadata)?;
        let mut metals = world.metals_of(site);
        let metal =
            metals.find(|it| world.host_of(it).is_some_and(|host| metal::node_name(it, host, cluster) == node))?;
        Some(&metal.status.addresses)
    }

    fn decide(&mut self, site: &HetznerCluster, name: &str, [kind, reason, message]: [&str; 3]) -> Option<()> {
        let mandate = self.mandate(site, site);
        let workload = self.sites.get_mut(&site.metadata.uid)?.workload.as_mut()?;
        let (open, cluster) = (workload.requests.remove(name)?, workload.cluster.clone());
        let mut decided = open.clone();
        let condition = SigningCondition {
            kind: kind.into(),
            status: "True".into(),
            reason: reason.into(),
            message: message.into(),
        };
        decided.status.conditions.push(condition);
        let denial = (kind == "Denied").then(|| Event::warning("CertificateDenied", format!("{name}: {message}")));
        let (subject, site) = (Subject::of(site), site.metadata.clone());
        let work = async move {
            let sent = match mandate.confirm().await {
                Ok(_) => cluster.patch(&open, &decided, Part::Approval).await.map(drop),
                Err(_) => Err(ApiError::Withheld),
            };
            // The watch tells of a request that has changed or gone.
            let is_overtaken =
                |error: &ApiError| error.is(http::StatusCode::CONFLICT) || error.is(http::StatusCode::NOT_FOUND);
            let Some(error) = sent.err().filter(|error| !is_overtaken(error)) else { return Ok(()) };
            tracing::warn!(%error, request = open.name(), "a request for a certificate could not be decided");
            tokio::time::sleep(if error.is_outage() { FIRST_RETRY * 4 } else { LAST_RETRY }).await;
            Err(Box::new(open))
        };
        self.tasks.spawn(work, move |engine, outcome| match outcome {
            Ok(()) => denial.into_iter().for_each(|event| engine.shared.recorder.record(&subject, event)),
            Err(open) => engine.learn_request(&site, WatchEvent::Put(*open)),
        });
        Some(())
    }
}

fn read(request: &CertificateSigningRequest) -> Result<Petition, String> {
    let unreadable = || "the request is not a PKCS #10 request in PEM".to_owned();
    let pem = BASE64_STANDARD.decode(&request.spec.request).map_err(|_| unreadable())?;
    let (_, pem) = x509_parser::pem::parse_x509_pem(&pem).map_err(|_| unreadable())?;
    let (_, parsed) = X509CertificationRequest::from_der(&pem.contents).map_err(|_| unreadable())?;
    parsed.verify_signature().map_err(|_| "its signature is not valid")?;

    let mut petition = Petition::default();
    for attribute in parsed.certification_request_info.subject.iter_attributes() {
        let key = x509_parser::objects::oid2abbrev(attribute.attr_type(), x509_parser::objects::oid_registry());
        petition.subject.push((key.unwrap_or_default().into(), attribute.as_str().unwrap_or_default().into()));
    }
    for extension in parsed.requested_extensions().into_iter().flatten() {
        let ParsedExtension::SubjectAlternativeName(names) = extension else {
            petition.has_other_names |= matches!(extension, ParsedExtension::ParseError { .. });
            continue;
        };
        for name in &names.general_names {
            match name {
                GeneralName::DNSName(name) => petition.names.push((*name).into()),
                GeneralName::IPAddress(bytes) => petition.ips.push(ip(bytes).ok_or_else(unreadable)?),
                _ => petition.has_other_names = true,
            }
        }
    }
    Ok(petition)
}

fn ip(bytes: &[u8]) -> Option<IpAddr> {
    <[u8; 4]>::try_from(bytes).map(IpAddr::from).or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()
}
