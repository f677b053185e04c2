//! The private network and the placement groups.

use herdsman_api::caph::{NetworkStatus, PlacementGroupStatus};
use herdsman_api::{Object, StringMap};

use super::ownership::clash;
use super::{Draft, Step};
use crate::caph::conditions::{Aspect, Words};
use crate::caph::naming::group_name;
use crate::hcloud::{Change, Group, Network, Resource};
use crate::reason::Reason;

pub(super) const NETWORK: Aspect = Aspect::named("NetworkReady", "Ready");
pub(super) const GROUPS: Aspect = Aspect::named("PlacementGroupsSynced", "Synced");
const NETWORK_FAILED: Words = Words("NetworkReconcileFailed", "ReconcilingFailed");
const GROUPS_FAILED: Words = Words("PlacementGroupsSyncFailed", "SyncingFailed");

impl<'a> Draft<'a> {
    /// Says whether the network is there, or none is wanted.
    pub(super) fn keep_network(&mut self) -> bool {
        if !self.view.site.spec.network.enabled {
            return true;
        }
        self.follow(Resource::Network, None);
        let Some(listed) = &self.holdings.networks else { return false };
        match self.find_network(&listed.saw) {
            Ok(network) => {
                let attached_servers = network.servers.clone();
                self.sheet.object.status.network = Some(NetworkStatus { id: network.identity.id, attached_servers });
                self.sheet.board().pass(NETWORK);
                true
            }
            Err(reason) => {
                reason.into_iter().for_each(|reason| self.hold_up(NETWORK, NETWORK_FAILED, reason));
                false
            }
        }
    }

    fn find_network(&mut self, networks: &'a [Network]) -> Result<&'a Network, Option<Reason>> {
        let (name, spec) = (self.view.site.name(), &self.view.site.spec.network);
        let marked: Vec<_> = networks.iter().filter(|it| self.is_candidate(&it.identity)).collect();
        let network = match (&marked[..], networks.iter().find(|it| it.identity.name == name)) {
            ([network], _) => network,
            ([_, other, ..], _) => {
                return Err(Some(clash(
                    Resource::Network,
                    &other.identity,
                    "is one of several with this cluster's label",
                )));
            }
            ([], Some(other)) => return Err(Some(clash(Resource::Network, &other.identity, "is not this cluster's"))),
            ([], None) => {
                self.sheet.object.status.network = None;
                let create = Change::CreateNetwork {
                    name: name.into(),
                    labels: self.own_labels(StringMap::new()),
                    range: spec.cidr_block.clone(),
                    subnet: spec.subnet_cidr_block.clone(),
                    zone: spec.network_zone.clone(),
                };
                return Err(self.change(Step::Network, create));
            }
        };
        self.own(Step::Network, Resource::Network, &network.identity).map_err(|unowned| unowned.reason())?;
        let range = |text: &str| text.parse::<ipnet::IpNet>().ok().map(|range| range.trunc());
        match &network.subnets[..] {
            [] => Ok(network),
            [only] if range(only) == range(&spec.subnet_cidr_block) => Ok(network),
            subnets => Err(Some(Reason::invalid(
                "spec.hcloudNetwork.subnetCidrBlock",
                format!("the network must have this one subnet, and has {}", subnets.join(", ")),
            ))),
        }
    }

    pub(super) fn keep_groups(&mut self) {
        let site = self.view.site;
        let is_of_interest = !site.spec.placement_groups.is_empty() || !site.status.placement_groups.is_empty();
        if is_of_interest || self.holdings.groups.is_none() {
            self.follow(Resource::Group, None);
        }
        let Some(listed) = &self.holdings.groups else { return };
        let full_name = |short: &str| group_name(site, short);
        let (mut found, mut troubles) = (Vec::new(), Vec::new());
        for wanted in &site.spec.placement_groups {
            match self.find_group(&listed.saw, full_name(&wanted.name)) {
                Ok(group) => found.push(PlacementGroupStatus {
                    id: group.identity.id,
                    name: wanted.name.clone(),
                    kind: "spread".into(),
                    servers: group.servers.clone(),
                }),
                Err(trouble) => troubles.push(trouble),
            }
        }
        let is_wanted = |name: &str| site.spec.placement_groups.iter().any(|wanted| full_name(&wanted.name) == name);
        let mut groups = listed.saw.iter().map(|group| &group.identity);
        if let Some(surplus) =
            groups.find(|it| !is_wanted(&it.name) && self.is_candidate(it) && self.is_entitled_to(Resource::Group, it))
        {
            troubles.push(self.remove(Step::RemoveGroup, Resource::Group, surplus, "the spec no longer lists it"));
        }
        self.sheet.object.status.placement_groups = found;
        if troubles.is_empty() {
            self.sheet.board().pass(GROUPS);
        } else if let Some(reason) = troubles.into_iter().flatten().next() {
            self.hold_up(GROUPS, GROUPS_FAILED, reason);
        }
    }

    fn find_group(&mut self, groups: &'a [Group], name: String) -> Result<&'a Group, Option<Reason>> {
        let Some(group) = groups.iter().find(|it| it.identity.name == name) else {
            return Err(
                self.change(Step::Groups, Change::CreateGroup { name, labels: self.own_labels(StringMap::new()) })
            );
        };
        if !self.is_candidate(&group.identity) {
            return Err(Some(clash(Resource::Group, &group.identity, "is not this cluster's")));
        }
        self.own(Step::Groups, Resource::Group, &group.identity).map_err(|unowned| unowned.reason())?;
        Ok(group)
    }
}
