//! Switching servers on and off, and the rescue system.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::{Reference, body, servers};
use crate::hcloud::error::{Result, require};
use crate::hcloud::{ApiError, Call, Project, Server, ServerStatus};

fn switch(project: &mut Project, call: &Call, command: &str, change: fn(&mut Server)) -> Result<Value> {
    project.act(call, command, move |_, server| {
        change(server);
        Ok(())
    })
}

fn hears_acpi(server: &Server) -> bool {
    server.status == ServerStatus::Running && !server.quirks.ignores_acpi
}

pub(super) fn on(project: &mut Project, call: &Call) -> Result<Value> {
    switch(project, call, "start_server", |server| {
        if server.status == ServerStatus::Off {
            server.status = ServerStatus::Starting;
        }
    })
}

pub(super) fn off(project: &mut Project, call: &Call) -> Result<Value> {
    switch(project, call, "stop_server", |server| server.status = ServerStatus::Off)
}

pub(super) fn shutdown(project: &mut Project, call: &Call) -> Result<Value> {
    switch(project, call, "shutdown_server", |server| {
        if hears_acpi(server) {
            server.status = ServerStatus::Off;
        }
    })
}

/// The status stays `running` throughout.
pub(super) fn reboot(project: &mut Project, call: &Call) -> Result<Value> {
    switch(project, call, "reboot_server", |server| {
        if hears_acpi(server) {
            server.boot();
        }
    })
}

pub(super) fn reset(project: &mut Project, call: &Call) -> Result<Value> {
    switch(project, call, "reset_server", Server::boot)
}

pub(super) fn enable_rescue(project: &mut Project, call: &Call) -> Result<Value> {
    #[derive(Deserialize)]
    struct Rescue {
        #[serde(rename = "type")]
        kind: Option<String>,
        ssh_keys: Option<Vec<Reference>>,
    }
    let rescue: Rescue = body(call)?;
    require(rescue.kind.is_none_or(|kind| kind == "linux64"), ApiError::invalid("type", "must be linux64"))?;
    let keys = servers::find_keys(project, rescue.ssh_keys.as_deref())?;
    let mut reply = project.act(call, "enable_rescue", move |project, server: &mut Server| {
        server.rescue_until = Some(Timestamp::now() + project.config.rescue_lifetime);
        server.rescue_keys.clone_from(&keys);
        Ok(())
    })?;
    // Hetzner's Python client counts on it even when there are keys.
    reply["root_password"] = servers::ROOT_PASSWORD.into();
    Ok(reply)
}

pub(super) fn disable_rescue(project: &mut Project, call: &Call) -> Result<Value> {
    switch(project, call, "disable_rescue", |server| server.rescue_until = None)
}
