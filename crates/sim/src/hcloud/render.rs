//! Resources as the API shows them.

use std::net::Ipv6Addr;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::api::Listed;
use super::catalog::{self, BalancerType, Location};
use super::traffic::Member;
use super::{
    Balancer, Image, Labels, Network, PlacementGroup, PrivateNet, Project, Server, ServerType, SshKey, Target,
};

const INCLUDED_TRAFFIC: u64 = 20 << 40;

pub(super) fn time(time: Timestamp) -> Value {
    json!(time.strftime("%Y-%m-%dT%H:%M:%S+00:00").to_string())
}

/// A resource's network in the range reserved for documentation.
fn ipv6(id: u64, host: u16) -> Ipv6Addr {
    Ipv6Addr::new(0x2001, 0xdb8, (id >> 16) as u16, id as u16, 0, 0, 0, host)
}

/// The part of [`Listed`] that resources with these fields have in common.
macro_rules! identity {
    ($kind:literal $(, $labels:ident)?) => {
        const KIND: &str = $kind;

        fn id(&self) -> u64 {
            self.id
        }

        fn name(&self) -> &str {
            self.name.as_ref()
        }

        $(
            fn labels(&self) -> &Labels {
                &self.$labels
            }

            fn created(&self) -> Timestamp {
                self.created
            }
        )?
    };
}

impl Listed for Location {
    identity!("location");

    fn render(&self, _: &Project) -> Value {
        json!({
            "id": self.id, "name": self.name, "description": self.city, "city": self.city, "country": self.country,
            "latitude": 0.0, "longitude": 0.0, "network_zone": self.zone,
        })
    }
}

impl Listed for BalancerType {
    identity!("load_balancer_type");

    fn render(&self, _: &Project) -> Value {
        json!({
            "id": self.id, "name": self.name, "description": self.name.to_uppercase(), "deprecated": null, "prices": [],
            "max_services": self.max_services, "max_targets": self.max_targets, "max_connections": 10_000 << (self.id - 1),
            "max_assigned_certificates": 10, "deprecation": null,
        })
    }
}

impl Listed for ServerType {
    identity!("server_type");

    fn render(&self, project: &Project) -> Value {
        let location = |name: &String| {
            let (id, available) = (catalog::location(name).id, !project.config.is_sold_out(&self.name, name));
            json!({"id": id, "name": name, "deprecation": null, "available": available, "recommended": available})
        };
        json!({
            "id": self.id, "name": self.name, "description": self.name.to_uppercase(), "cores": self.cores,
            "memory": self.memory, "disk": self.disk, "architecture": self.architecture, "storage_type": "local",
            "cpu_type": if self.name.starts_with("ccx") { "dedicated" } else { "shared" }, "deprecated": false,
            "deprecation": null, "prices": [], "locations": Value::from_iter(self.locations.iter().map(location)),
        })
    }
}

impl Listed for Image {
    const KIND: &str = "image";
    const FILTERS: &[&str] = &["type", "status", "architecture"];

    fn id(&self) -> u64 {
        self.id
    }

    fn name(&self) -> &str {
        self.name.as_deref().unwrap_or_default()
    }

    fn labels(&self) -> &Labels {
        &self.labels
    }

    fn created(&self) -> Timestamp {
        self.created
    }

    fn render(&self, _: &Project) -> Value {
        let deprecation = json!({"announced": time(self.created), "unavailable_after": time(self.created)});
        json!({
            "id": self.id, "name": self.name, "type": self.kind(), "status": self.status, "labels": self.labels,
            "architecture": self.architecture, "created": time(self.created), "description": self.name(),
            "deprecation": self.deprecated.then_some(deprecation), "deleted": null, "bound_to": null,
            "created_from": null, "disk_size": 5, "image_size": null, "os_flavor": "unknown", "os_version": null,
            "protection": {"delete": false}, "rapid_deploy": self.name.is_some(),
        })
    }
}

impl Listed for SshKey {
    identity!("ssh_key", labels);
    const FILTERS: &[&str] = &["fingerprint"];

    fn render(&self, _: &Project) -> Value {
        json!({
            "id": self.id, "name": self.name, "labels": self.labels, "created": time(self.created),
            "public_key": self.public_key, "fingerprint": self.fingerprint().unwrap_or_default(),
        })
    }
}

impl Listed for PlacementGroup {
    identity!("placement_group", labels);
    const FILTERS: &[&str] = &["type"];

    fn render(&self, project: &Project) -> Value {
        json!({
            "id": self.id, "name": self.name, "labels": self.labels, "created": time(self.created), "type": "spread",
            "servers": project.members_of(self.id),
        })
    }
}

impl Listed for Network {
    identity!("network", labels);

    fn render(&self, project: &Project) -> Value {
        let is_in = |nets: &[PrivateNet]| nets.iter().any(|net| net.network == self.id);
        let servers = project.servers.values().filter(|server| is_in(&server.private_net));
        let balancers = project.balancers.values().filter(|balancer| is_in(&balancer.private_net));
        let subnets = self.subnets.iter().map(|subnet| {
            json!({
                "type": if subnet.vswitch_id.is_some() { "vswitch" } else { "cloud" }, "vswitch_id": subnet.vswitch_id,
                "ip_range": subnet.ip_range.to_string(), "network_zone": subnet.network_zone, "gateway": self.gateway(),
            })
        });
        json!({
            "id": self.id, "name": self.name, "labels": self.labels, "created": time(self.created),
            "ip_range": self.ip_range.to_string(), "subnets": Value::from_iter(subnets), "routes": [],
            "servers": Value::from_iter(servers.map(Listed::id)), "expose_routes_to_vswitch": false,
            "load_balancers": Value::from_iter(balancers.map(Listed::id)), "protection": {"delete": self.protected},
        })
    }
}

impl Listed for Server {
    identity!("server", labels);
    const FILTERS: &[&str] = &["status"];

    fn render(&self, project: &Project) -> Value {
        let server_type = project.config.server_types.iter().find(|kind| kind.name == self.server_type);
        let server_type = server_type.unwrap_or_else(|| panic!("there is no server type {}", self.server_type));
        let ipv4 = self.ipv4.map(|ip| json!({"id": self.id, "ip": ip, "blocked": false, "dns_ptr": "static.invalid"}));
        let ipv6 = json!({"id": self.id, "ip": format!("{}/64", ipv6(self.id, 0)), "blocked": false, "dns_ptr": []});
        let private_net = self.private_net.iter().map(|net| {
            let mac = net.ip.octets().map(|octet| format!("{octet:02x}")).join(":");
            json!({"network": net.network, "ip": net.ip, "alias_ips": [], "mac_address": format!("86:00:{mac}")})
        });
        let group = self.placement_group.and_then(|id| project.groups.get(&id));
        let balancers = project.balancers.values().filter(|balancer| balancer.targets_server(self.id));
        json!({
            "id": self.id, "name": self.name, "labels": self.labels, "created": time(self.created),
            "status": self.status, "locked": project.actions.locks(self.id), "rescue_enabled": self.rescue_enabled(),
            "server_type": server_type.render(project), "primary_disk_size": server_type.disk,
            "image": self.image.as_ref().map(|image| image.render(project)),
            "location": catalog::location(&self.location).render(project),
            "public_net": {"ipv4": ipv4, "ipv6": self.has_ipv6.then_some(ipv6), "floating_ips": [], "firewalls": []},
            "private_net": Value::from_iter(private_net), "placement_group": group.map(|group| group.render(project)),
            "load_balancers": Value::from_iter(balancers.map(Listed::id)),
            "protection": {"delete": self.protected, "rebuild": self.protected},
            "backup_window": null, "iso": null, "volumes": [],
            "included_traffic": INCLUDED_TRAFFIC, "ingoing_traffic": null, "outgoing_traffic": null,
        })
    }
}

impl Listed for Balancer {
    identity!("load_balancer", labels);

    fn render(&self, project: &Project) -> Value {
        let private_net = self.private_net.iter().map(|net| json!({"network": net.network, "ip": net.ip}));
        json!({
            "id": self.id, "name": self.name, "labels": self.labels, "created": time(self.created),
            "load_balancer_type": catalog::balancer_type(&self.balancer_type).render(project),
            "location": catalog::location(&self.location).render(project), "algorithm": {"type": self.algorithm},
            "public_net": {
                "enabled": self.public_interface,
                "ipv4": {"ip": self.ipv4, "dns_ptr": null},
                "ipv6": {"ip": ipv6(self.id, 1), "dns_ptr": null},
            },
            "private_net": Value::from_iter(private_net), "protection": {"delete": self.protected},
            "services": self.services,
            "targets": Value::from_iter(self.targets.iter().map(|target| self.render_target(project, target))),
            "included_traffic": INCLUDED_TRAFFIC, "ingoing_traffic": null, "outgoing_traffic": null,
        })
    }
}

impl Balancer {
    fn render_target(&self, project: &Project, target: &Target) -> Value {
        let private = target.is_private();
        let render = |member| {
            let health = Value::from_iter(self.services.iter().map(|service| {
                let status = project.traffic.health((self.id, service.listen_port), member);
                json!({"listen_port": service.listen_port, "status": status})
            }));
            match member {
                Member::Ip(ip) => json!({"type": "ip", "ip": {"ip": ip}, "health_status": health}),
                Member::Server { id, .. } => {
                    json!({"type": "server", "server": {"id": id}, "use_private_ip": private, "health_status": health})
                }
            }
        };
        let mut members = project.members(target).into_iter().map(render);
        match target {
            Target::Selector { selector, .. } => json!({
                "type": "label_selector", "label_selector": {"selector": selector}, "use_private_ip": private,
                "targets": Value::from_iter(members),
            }),
            _ => members.next().unwrap_or_default(),
        }
    }
}
