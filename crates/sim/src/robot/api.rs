//! What each call does and answers.

use md5::{Digest, Md5};
use russh::keys::PublicKey;
use serde_json::{Value, json};

use super::{Action, ApiError, Call, Key, Server, State};
use crate::host::Restart;

type Reply = Result<Value, ApiError>;

impl State {
    pub(super) fn perform(&mut self, call: &Call) -> Reply {
        let server = call.server.and_then(|number| self.servers.get_mut(&number)).ok_or("SERVER_NOT_FOUND");
        match call.action {
            Action::ListServers => list(self.servers.values().map(describe), "SERVER_NOT_FOUND"),
            Action::GetServer => Ok(describe(server?)),
            Action::RenameServer => {
                let server = server?;
                server.name = required(call, "server_name")?.into();
                Ok(describe(server))
            }
            Action::GetReset => {
                let server = server?;
                Ok(wrap("reset", server, json!({ "type": offered(server)?, "operating_status": "not supported" })))
            }
            Action::Reset => reset(server?, required(call, "type")?),
            Action::GetRescue => Ok(rescue(server?, &self.keys)),
            Action::ActivateRescue => activate(server?, &self.keys, call),
            Action::DeactivateRescue => {
                let server = server?;
                server.host.disarm_rescue();
                Ok(rescue(server, &self.keys))
            }
            Action::ListKeys => list(self.keys.iter().map(Key::describe), "NOT_FOUND"),
            Action::CreateKey => Ok(self.add_key(required(call, "name")?, required(call, "data")?)?.describe()),
            Action::Unknown => Err("NOT_FOUND".into()),
        }
    }

    pub(super) fn add_key(&mut self, name: &str, data: &str) -> Result<Key, ApiError> {
        let blob = PublicKey::from_openssh(data.trim()).and_then(|key| key.to_bytes());
        let digest = Md5::digest(blob.map_err(|_| ApiError::invalid("data", false))?);
        let fingerprint = digest.iter().map(|&byte| hex::encode([byte])).collect::<Vec<_>>().join(":");
        if self.keys.iter().any(|key| key.fingerprint == fingerprint) {
            return Err("KEY_ALREADY_EXISTS".into());
        }
        Ok(self.keys.push_mut(Key { name: name.into(), fingerprint, data: data.trim().into() }).clone())
    }
}

impl Key {
    fn describe(&self) -> Value {
        let Self { name, fingerprint, data } = self;
        json!({ "key": { "name": name, "fingerprint": fingerprint, "data": data, "created_at": "2026-01-01 00:00:00" } })
    }
}

fn required<'a>(call: &'a Call, field: &str) -> Result<&'a str, ApiError> {
    call.value(field).filter(|value| !value.is_empty()).ok_or_else(|| ApiError::invalid(field, true))
}

/// An empty list is an error.
fn list(items: impl Iterator<Item = Value>, code: &str) -> Reply {
    let items: Vec<_> = items.collect();
    if items.is_empty() { Err(code.into()) } else { Ok(items.into()) }
}

/// An object under its type's name, with the members that every reply about a server has.
fn wrap(kind: &str, server: &Server, mut members: Value) -> Value {
    members["server_number"] = server.number.into();
    members["server_ip"] = server.has_ipv4.then(|| server.host.address().to_string()).into();
    members["server_ipv6_net"] = server.host.ipv6_network().to_string().into();
    json!({ kind: members })
}

fn describe(server: &Server) -> Value {
    let members = json!({
        "server_name": server.name,
        "product": "AX41",
        "dc": "FSN1-DC1",
        "status": "ready",
        "cancelled": false,
        "paid_until": "2099-01-01",
        "ip": server.has_ipv4.then(|| [server.host.address().to_string()]),
        "subnet": null,
    });
    wrap("server", server, members)
}

fn offered(server: &Server) -> Result<&[&str], ApiError> {
    if server.reset_types.is_empty() { Err("RESET_NOT_AVAILABLE".into()) } else { Ok(&server.reset_types) }
}

fn reset(server: &Server, kind: &str) -> Reply {
    if !offered(server)?.contains(&kind) {
        return Err(ApiError::invalid("type", false));
    }
    match kind {
        "sw" => server.host.ask(Restart::Software),
        "hw" => server.host.ask(Restart::Hardware),
        "power" | "power_long" => server.host.power_off(),
        _ => {}
    }
    Ok(wrap("reset", server, json!({ "type": kind })))
}

fn rescue(server: &Server, keys: &[Key]) -> Value {
    let members = if server.host.is_rescue_armed() {
        let armed = keys.iter().filter(|key| server.rescue_keys.contains(&key.fingerprint));
        let armed: Vec<_> = armed.map(Key::describe).collect();
        json!({ "active": true, "os": "linux", "arch": 64, "password": "rescue-root-password", "authorized_key": armed, "host_key": [] })
    } else {
        json!({ "active": false, "os": ["linux", "vkvm"], "arch": [64], "password": null, "authorized_key": [], "host_key": [] })
    };
    wrap("rescue", server, members)
}

fn activate(server: &mut Server, keys: &[Key], call: &Call) -> Reply {
    if required(call, "os")? != "linux" {
        return Err(ApiError::invalid("os", false));
    }
    let stored = |fingerprint| keys.iter().find(|key| key.fingerprint == fingerprint).map(|key| &key.data);
    let lines = call.values("authorized_key").map(stored).collect::<Option<Vec<_>>>();
    let lines = lines.ok_or_else(|| ApiError::invalid("authorized_key", false))?;
    if server.host.is_rescue_armed() {
        return Err("BOOT_ALREADY_ENABLED".into());
    }
    server.host.arm_rescue(lines);
    server.rescue_keys = call.values("authorized_key").map(String::from).collect();
    Ok(rescue(server, keys))
}
