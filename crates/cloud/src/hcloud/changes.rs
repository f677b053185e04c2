//! Spells changes as requests.

use herdsman_plan::fault::{CloudError, Fault};
use herdsman_plan::hcloud::{
    Address, BalancerChange, Change, MAX_USER_DATA_BYTES, NewServer, Resource, ServerChange, Service,
};
use serde_json::{Value, json};

use super::replies::Key;
use super::request::Request;

/// `keys` are those that the change names.
pub(super) fn request(change: &Change, keys: &[Key]) -> Request {
    match change {
        Change::CreateNetwork { name, labels, range, subnet, zone } => {
            let subnets = json!([{"type": "cloud", "ip_range": subnet, "network_zone": zone}]);
            let body = json!({"name": name, "labels": labels, "ip_range": range, "subnets": subnets});
            Request::post("CreateNetwork", "networks", body)
        }
        Change::CreateGroup { name, labels } => {
            let body = json!({"name": name, "labels": labels, "type": "spread"});
            Request::post("CreatePlacementGroup", "placement_groups", body)
        }
        Change::CreateBalancer { name, labels, kind, algorithm, location, network, services } => {
            let mut body = json!({
                "name": name,
                "labels": labels,
                "load_balancer_type": kind,
                "algorithm": {"type": algorithm},
                "location": location,
                "public_interface": true,
                "services": services.iter().map(service).collect::<Value>(),
            });
            set_some(&mut body, "network", *network);
            Request::post("CreateLoadBalancer", "load_balancers", body)
        }
        Change::Relabel(resource, id, labels) => Request::update(*resource, *id, json!({"labels": labels})),
        Change::Balancer(id, change) => of_balancer(*id, change),
        Change::Server(id, change) => of_server(*id, change, keys),
    }
}

fn of_balancer(id: u64, change: &BalancerChange) -> Request {
    let action = |name, command, body| Request::action(name, Resource::Balancer, id, command, Some(body));
    match change {
        BalancerChange::Rename(name) => Request::update(Resource::Balancer, id, json!({"name": name})),
        BalancerChange::Type(kind) => {
            action("ChangeLoadBalancerType", "change_type", json!({"load_balancer_type": kind}))
        }
        BalancerChange::Algorithm(algorithm) => {
            action("ChangeAlgorithm", "change_algorithm", json!({"type": algorithm})).idempotent(&[])
        }
        BalancerChange::Attach(network) => {
            action("AttachLoadBalancer", "attach_to_network", json!({"network": network}))
                .idempotent(&["load_balancer_already_attached"])
        }
        BalancerChange::AddService(new) => action("AddService", "add_service", service(new)),
        BalancerChange::UpdateService(new) => action("UpdateService", "update_service", service(new)).idempotent(&[]),
        BalancerChange::DeleteService(port) => action("DeleteService", "delete_service", json!({"listen_port": port})),
        BalancerChange::AddTarget(address, is_private) => {
            let mut body = target(address);
            set_some(&mut body, "use_private_ip", matches!(address, Address::Server(_)).then_some(*is_private));
            action("AddTarget", "add_target", body).idempotent(&["target_already_defined"])
        }
        // A server that no longer exists is called invalid input.
        BalancerChange::RemoveTarget(address) => action("RemoveTarget", "remove_target", target(address))
            .idempotent(&["load_balancer_target_not_found", "not_found", "invalid_input"]),
    }
}

fn of_server(id: u64, change: &ServerChange, keys: &[Key]) -> Request {
    let action = |name, command, body| Request::action(name, Resource::Server, id, command, body);
    match change {
        ServerChange::Attach(network) => action("AttachServer", "attach_to_network", Some(json!({"network": network})))
            .idempotent(&["server_already_attached"]),
        ServerChange::PowerOn => action("PowerOnServer", "poweron", None).idempotent(&[]),
        ServerChange::ArmRescue(_) => {
            let body = json!({"type": "linux64", "ssh_keys": keys.iter().map(|key| key.id).collect::<Value>()});
            action("EnableRescue", "enable_rescue", Some(body))
        }
    }
}

/// The check is always sent whole, because Hetzner does not say whether it merges a part.
fn service(service: &Service) -> Value {
    let check = &service.check;
    let http = check.http.as_ref().map(|http| {
        json!({
            "tls": http.tls,
            "domain": Some(&http.domain).filter(|domain| !domain.is_empty()),
            "path": http.path,
            "response": http.response,
            "status_codes": http.accepted(),
        })
    });
    let mut health_check = json!({
        "protocol": if http.is_some() { "http" } else { "tcp" },
        "port": check.port,
        "interval": check.interval,
        "timeout": check.timeout,
        "retries": check.retries,
    });
    set_some(&mut health_check, "http", http);
    json!({
        "protocol": service.protocol,
        "listen_port": service.listen_port,
        "destination_port": service.destination_port,
        "proxyprotocol": service.proxy_protocol,
        "health_check": health_check,
    })
}

fn target(address: &Address) -> Value {
    match address {
        Address::Server(id) => json!({"type": "server", "server": {"id": id}}),
        Address::Ip(ip) => json!({"type": "ip", "ip": {"ip": ip}}),
    }
}

/// A server's user data, if Hetzner can take it.
pub(super) fn user_data(server: &NewServer) -> Result<&str, CloudError> {
    let invalid =
        |problem: &str| CloudError::new(Fault::Invalid, format!("CreateServer: not sent: the user data {problem}"));
    let bytes = server.user_data.expose();
    if bytes.len() > MAX_USER_DATA_BYTES {
        return Err(invalid(&format!("is {} bytes, and Hetzner takes at most {MAX_USER_DATA_BYTES}", bytes.len())));
    }
    str::from_utf8(bytes).map_err(|_| invalid("must be UTF-8 text"))
}

pub(super) fn create_server(server: &NewServer, user_data: &str, image: u64, keys: &[Key]) -> Request {
    let mut body = json!({
        "name": server.name,
        "server_type": server.server_type,
        "image": image.to_string(),
        "location": server.location,
        "labels": server.labels,
        "ssh_keys": keys.iter().map(|key| key.name.as_str()).collect::<Value>(),
        "public_net": {"enable_ipv4": server.ipv4, "enable_ipv6": server.ipv6},
        "start_after_create": server.start,
        "automount": false,
    });
    set_some(&mut body, "user_data", Some(user_data).filter(|text| !text.is_empty()));
    set_some(&mut body, "networks", server.network.map(|id| vec![id]));
    set_some(&mut body, "placement_group", server.group);
    Request { waits: false, ..Request::post("CreateServer", "servers", body) }
}

fn set_some(body: &mut Value, key: &str, value: Option<impl Into<Value>>) {
    if let Some(value) = value {
        body[key] = value.into();
    }
}
