//! Cloud servers, bare-metal machines and hosts in brief.

use herdsman_api::caph::keys::label;
use herdsman_api::caph::{
    BootState, HCloudMachine, HetznerBareMetalHost, HetznerBareMetalMachine, NewStatus, OldCondition,
};
use herdsman_api::{Meta, Object, Time, capi};
use herdsman_plan::caph::conditions::READY;

use crate::people::pool::Member;
use crate::people::wait::{Health, Wait};

/// What a Machine stands on: an HCloudMachine or a HetznerBareMetalMachine.
pub struct Backing<'a> {
    pub kind: &'static str,
    pub meta: &'a Meta,
    pub conditions: (&'a [OldCondition], &'a NewStatus),
    /// Its Machine, if that could be read.
    pub owner: Option<&'a capi::Machine>,
    pub server: Option<&'a HCloudMachine>,
    pub host: Option<&'a HetznerBareMetalHost>,
    pub member: Member,
}

/// How far a machine has come before its Node matters.
enum Progress {
    Pending,
    Provisioning(Option<Time>),
    Failed(Option<Time>),
    Provisioned,
}

impl<'a> Backing<'a> {
    pub fn server(server: &'a HCloudMachine, owner: Option<&'a capi::Machine>) -> Self {
        let (status, vm) = (&server.status, server.vm_id().map(String::from));
        let progress = match status.boot_state {
            BootState::ProvisioningFailed => Progress::Failed(status.boot_state_since),
            _ if status.ready => Progress::Provisioned,
            _ if vm.is_some() => Progress::Provisioning(status.boot_state_since),
            _ => Progress::Pending,
        };
        let wait = Wait::of_conditions(&status.conditions, &status.v1beta2);
        let member = Member { vm, ..member(server.meta(), &status.conditions, owner, progress, wait) };
        let (kind, conditions) = (HCloudMachine::KIND.name, (&status.conditions[..], &status.v1beta2));
        Self { kind, meta: server.meta(), conditions, owner, server: Some(server), host: None, member }
    }

    pub fn metal(
        metal: &'a HetznerBareMetalMachine,
        owner: Option<&'a capi::Machine>,
        host: Option<&'a HetznerBareMetalHost>,
    ) -> Self {
        let status = &metal.status;
        let progress = match host {
            // `ready` is true from the claim on.
            _ if !metal.spec.provider_id.is_empty() => Progress::Provisioned,
            Some(_) => Progress::Provisioning(None),
            None => Progress::Pending,
        };
        // The work is done on the host, so that knows best, unless only the machine has a problem.
        let waits = host.and_then(wait_of).into_iter().chain(Wait::of_conditions(&status.conditions, &status.v1beta2));
        let brief = member(metal.meta(), &status.conditions, owner, progress, waits.min_by_key(Wait::health));
        let member = Member { vm: host.map(|host| host.spec.server_id.to_string()), ..brief };
        let (kind, conditions) = (HetznerBareMetalMachine::KIND.name, (&status.conditions[..], &status.v1beta2));
        Self { kind, meta: metal.meta(), conditions, owner, server: None, host, member }
    }

    /// A label of its Machine, or else its own.
    pub fn label(&self, key: &str) -> Option<&'a str> {
        self.owner.and_then(|owner| owner.metadata.label(key)).or(self.meta.label(key))
    }

    /// The name of its Cluster; empty if it names none.
    pub fn cluster(&self) -> &'a str {
        self.owner.map(|owner| owner.spec.cluster_name.as_str()).or(self.label(label::CLUSTER_NAME)).unwrap_or_default()
    }
}

fn member(
    meta: &Meta,
    conditions: &[OldCondition],
    owner: Option<&capi::Machine>,
    progress: Progress,
    wait: Option<Wait>,
) -> Member {
    let node = owner.map(|owner| owner.status.node_ref.name.clone()).filter(|name| !name.is_empty());
    let ready_since = conditions.iter().find(|held| held.kind == READY.kind.0).map(|held| held.last_transition_time);
    // The Machine is deleted first, and its Node drained.
    let deleted = owner.and_then(|owner| owner.metadata.deletion_timestamp).or(meta.deletion_timestamp);
    let is_up = matches!(progress, Progress::Provisioned) && deleted.is_none();
    let (phase, since) = match progress {
        _ if deleted.is_some() => ("Deleting", deleted),
        Progress::Pending => ("Pending", None),
        Progress::Provisioning(since) => ("Provisioning", since),
        Progress::Failed(since) => ("Failed", since),
        Progress::Provisioned if node.is_some() => ("Running", ready_since),
        Progress::Provisioned => ("Provisioned", ready_since),
    };
    let unready = owner.filter(|owner| is_up && !owner.is_node_ready());
    let is_ready = is_up && unready.is_none();
    let wait = wait.or_else(|| unready.map(|owner| node_wait(owner, ready_since)));
    Member {
        name: meta.name.clone(),
        health: wait.as_ref().map_or(if is_ready { Health::Well } else { Health::Busy }, Wait::health),
        is_ready,
        phase,
        phase_since: since.unwrap_or(meta.created().into()),
        vm: None,
        node,
        wait,
    }
}

/// What Cluster API knows of a Node that is not Ready.
fn node_wait(owner: &capi::Machine, ready_since: Option<Time>) -> Wait {
    let said = owner.status.conditions.iter().find(|held| held.kind == "NodeReady");
    match owner.status.node_ref.name.as_str() {
        "" => Wait::in_words("The server runs, and no Node has joined for it yet.", false, ready_since),
        name => {
            let message = format!("Node {name} is not Ready. {}", said.map_or("", |held| &held.message));
            Wait::in_words(message.trim_end(), true, said.map(|held| held.last_transition_time))
        }
    }
}

fn wait_of(host: &HetznerBareMetalHost) -> Option<Wait> {
    Wait::of_conditions(&host.spec.status.conditions, &host.spec.status.v1beta2)
}

/// A host by itself.
pub fn host(host: &HetznerBareMetalHost) -> Member {
    let (wait, meta) = (wait_of(host), &host.metadata);
    let (phase, at_rest) = match host.consumer() {
        _ if meta.is_deleting() => ("Deleting", Health::Busy),
        _ if host.spec.maintenance_mode => ("InMaintenance", Health::Busy),
        Some(_) => ("Claimed", Health::Well),
        None => ("Free", Health::Well),
    };
    let health = wait.as_ref().map_or(at_rest, Wait::health);
    Member {
        name: meta.name.clone(),
        health,
        is_ready: health == Health::Well,
        phase,
        phase_since: meta.deletion_timestamp.or(host.spec.status.last_updated).unwrap_or(meta.created().into()),
        vm: Some(host.spec.server_id.to_string()),
        node: None,
        wait,
    }
}
