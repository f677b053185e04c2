//! Which balancers, networks and placement groups are a cluster's own. Its name alone proves nothing.

use std::net::IpAddr;

use herdsman_api::caph::keys::annotation;
use herdsman_api::{StringMap, keys};

use super::{Draft, Step};
use crate::Event;
use crate::caph::naming::{balancer_name, claimed, group_name, is_marked};
use crate::hcloud::{Change, Identity, Resource};
use crate::reason::{Cause, Reason};
use crate::vm::Claim;

/// Why something that bears the cluster's label cannot be used yet.
pub(super) enum Unowned {
    /// The claim is being written, with this trouble.
    Claiming(Option<Reason>),
    /// It is someone else's.
    Clash(Reason),
}

impl Unowned {
    pub fn reason(self) -> Option<Reason> {
        match self {
            Self::Claiming(trouble) => trouble,
            Self::Clash(reason) => Some(reason),
        }
    }
}

impl<'a> Draft<'a> {
    /// Everything in the project that bears the label of a cluster of this name.
    pub(super) fn marked(&self) -> impl Iterator<Item = (Resource, &'a Identity)> + use<'a> {
        let (holdings, site) = (self.holdings, self.view.site);
        let balancers =
            holdings.balancers.iter().flat_map(|look| &look.saw).map(|it| (Resource::Balancer, &it.identity));
        let networks = holdings.networks.iter().flat_map(|look| &look.saw).map(|it| (Resource::Network, &it.identity));
        let groups = holdings.groups.iter().flat_map(|look| &look.saw).map(|it| (Resource::Group, &it.identity));
        balancers.chain(networks).chain(groups).filter(move |(_, identity)| is_marked(&identity.labels, site))
    }

    /// Whether it bears the cluster's label or claim. So a label that was removed by hand is put back.
    pub(super) fn is_candidate(&self, identity: &Identity) -> bool {
        is_marked(&identity.labels, self.view.site) || identity.claim() == Some(Claim::of(&self.view.site.metadata))
    }

    fn is_in_status(&self, resource: Resource, id: u64) -> bool {
        let status = &self.view.site.status;
        match resource {
            Resource::Balancer => status.balancer.as_ref().is_some_and(|it| it.id == id),
            Resource::Network => status.network.as_ref().is_some_and(|it| it.id == id),
            Resource::Group => status.placement_groups.iter().any(|it| it.id == id),
            Resource::Server => false,
        }
    }

    /// Whether more than the name shows this object to stand for the cluster that is in the cloud.
    fn is_same_cluster(&self) -> bool {
        let site = self.view.site;
        let host = site.spec.control_plane_endpoint.as_ref().and_then(|endpoint| endpoint.host.parse().ok());
        // A balancer that this very object has made says nothing about what was there before it.
        let is_endpoint = |it: &Identity| {
            let balancer = self.holdings.balancer(it.id).filter(|_| it.name != balancer_name(site));
            let addresses = balancer.map(|it| [it.ipv4.map(IpAddr::V4), it.ipv6.map(IpAddr::V6)]);
            host.is_some() && addresses.is_some_and(|addresses| addresses.contains(&host))
        };
        self.view.took_over_server
            || site.metadata.annotation(annotation::TAKE_OVER) == Some("true")
            || self.marked().any(|(resource, it)| resource == Resource::Balancer && is_endpoint(it))
    }

    /// Whether the cluster may treat something with its label as its own. It takes over only what it has a use for.
    pub(super) fn is_entitled_to(&self, resource: Resource, identity: &Identity) -> bool {
        let site = self.view.site;
        let is_called_for = match resource {
            Resource::Balancer => site.spec.balancer.enabled,
            Resource::Network => site.spec.network.enabled,
            Resource::Group => site.spec.placement_groups.iter().any(|it| group_name(site, &it.name) == identity.name),
            Resource::Server => false,
        };
        let (claim, own) = (identity.claim(), Some(Claim::of(&site.metadata)));
        let is_inherited = || self.is_in_status(resource, identity.id) || (is_called_for && self.is_same_cluster());
        claim == own || (claim < own && is_inherited())
    }

    pub(super) fn own_labels(&self, labels: StringMap) -> StringMap {
        claimed(labels, self.view.site, &self.view.site.metadata, &self.view.standing.owner)
    }

    /// Makes sure that something with the cluster's label bears its claim.
    pub(super) fn own(&mut self, step: Step, resource: Resource, identity: &Identity) -> Result<(), Unowned> {
        if !self.is_entitled_to(resource, identity) {
            let whose = identity.claim().map_or("no claim".into(), |claim| format!("the claim {claim}"));
            return Err(Unowned::Clash(clash(resource, identity, &format!("bears this cluster's label and {whose}"))));
        }
        let labels = self.own_labels(identity.labels.clone());
        if labels == identity.labels {
            return Ok(());
        }
        Err(Unowned::Claiming(self.change(step, Change::Relabel(resource, identity.id, labels))))
    }

    /// Steps back for good if something that the cluster was using bears a newer claim. Says whether that is so.
    pub(super) fn yield_to_newer_claim(&mut self) -> bool {
        let meta = &self.view.site.metadata;
        if meta.is_superseded() {
            self.sheet.wait(Reason::new(Cause::Superseded, "another HetznerCluster stands for this cluster now"));
            if meta.is_deleting() {
                self.let_go();
            }
            return true;
        }
        let own = Some(Claim::of(meta));
        let mut in_use = self.marked().filter(|(resource, it)| self.is_in_status(*resource, it.id));
        let Some((resource, taken)) = in_use.find(|(_, it)| it.claim() > own) else { return false };
        self.sheet.object.metadata.set_annotation(keys::annotation::SUPERSEDED, Some(&meta.uid));
        let evidence = format!("{resource} {} bears a claim that is newer than this object's", taken.id);
        self.sheet.plan.events.push(Event::warning("NewerClaimSeen", evidence));
        true
    }
}

/// That something is in the way.
pub(super) fn clash(resource: Resource, identity: &Identity, why: &str) -> Reason {
    Reason::new(Cause::NameClash, format!("{resource} {:?} (ID {}) {why}", identity.name, identity.id))
}
