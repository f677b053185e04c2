//! The machines that a balancer's targets stand for, and what is behind their ports.

use std::net::IpAddr;

use super::Backend;
use crate::hcloud::labels::Selector;
use crate::hcloud::{Balancer, Project, Server, System, Target};

/// One machine behind a balancer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::hcloud) enum Member {
    Server { id: u64, private: bool },
    Ip(IpAddr),
}

impl Balancer {
    pub(in crate::hcloud) fn reaches(&self, server: &Server, private: bool) -> bool {
        let is_shared = |network| self.private_net.iter().any(|net| net.network == network);
        if private { server.private_net.iter().any(|net| is_shared(net.network)) } else { server.ipv4.is_some() }
    }
}

impl Project {
    pub fn members(&self, target: &Target) -> Vec<Member> {
        let server = |id| Member::Server { id, private: target.is_private() };
        match target {
            Target::Server { id, .. } => vec![server(*id)],
            Target::Ip(ip) => vec![Member::Ip(*ip)],
            Target::Selector { selector, .. } => {
                let Ok(selector) = Selector::parse(selector) else { return Vec::new() };
                let matching = self.servers.values().filter(|server| selector.matches(&server.labels));
                matching.map(|matching| server(matching.id)).collect()
            }
        }
    }

    pub fn all_members(&self, balancer: &Balancer) -> Vec<Member> {
        let mut members: Vec<_> = balancer.targets.iter().flat_map(|target| self.members(target)).collect();
        members.sort();
        members.dedup();
        members
    }

    /// What routes and counts call a member.
    pub(super) fn member_name(&self, member: Member) -> String {
        match member {
            Member::Server { id, .. } => self.name_of(id).unwrap_or_default(),
            Member::Ip(ip) => ip.to_string(),
        }
    }

    pub(super) fn backend(&self, balancer: &Balancer, member: Member, port: u16) -> Backend {
        let is_up = match member {
            Member::Server { id, private } => self
                .servers
                .get(&id)
                .is_some_and(|server| server.runs(System::Disk) && balancer.reaches(server, private)),
            Member::Ip(_) => true,
        };
        let route = |port| self.traffic.routes.get(&(self.member_name(member), port)).copied();
        if is_up { route(Some(port)).or(route(None)).unwrap_or(self.config.default_backend) } else { Backend::Closed }
    }
}
