//! What an HCloudMachineTemplate tells the autoscaler, so that it can scale up from zero.

use herdsman_api::caph::keys::finalizer;
use herdsman_api::caph::{HCloudMachine, HCloudMachineTemplate, NodeInfo};
use herdsman_api::{IntOrString, Object, Quantity, capi};
use jiff::Timestamp;

use super::conditions::{Aspect, Words};
use super::{Attempts, Call, Plan, Sheet};
use crate::hcloud::ServerType;
use crate::reason::{Cause, Reason};

const AVAILABLE: Aspect = Aspect::new("", "Available", "Available");

/// Reads the server type with this name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReadType(pub String);

impl Call for ReadType {
    type Kind = ();

    fn kind(&self) {}
}

/// What this process remembers of a template.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TemplateMemo {
    /// How the read has gone.
    pub attempts: Attempts<()>,
    /// Its answer.
    pub server_type: Option<ServerType>,
}

/// Decides what to do about a template now. `access` says why its Cluster's project cannot be read.
pub fn plan_template(
    stored: &HCloudMachineTemplate,
    access: Result<(), Reason>,
    memo: &TemplateMemo,
    now: Timestamp,
) -> Plan<ReadType> {
    let mut sheet = Sheet::new(stored, &memo.attempts, now);
    sheet.object.metadata.set_finalizer(&finalizer::former(HCloudMachine::KIND), false);
    if stored.metadata.is_deleting() {
        return sheet.finish_quietly();
    }
    if stored.metadata.owner_references.iter().any(|owner| owner.kind == "ClusterClass") {
        sheet.object.status.owner_type = "ClusterClass".into();
        sheet.board().pass(Aspect { fine: "OwnedByClusterClass", ..AVAILABLE });
    } else if stored.metadata.owner(capi::Cluster::KIND).is_none() {
        let reason = Reason::new(Cause::AwaitingOwner, "no Cluster owns the template yet");
        sheet.board().fail(AVAILABLE, Words::same("WaitingForOwnerCluster"), &reason);
        sheet.wait(reason);
    } else {
        sheet.object.status.owner_type = "Cluster".into();
        let trouble = match &memo.server_type {
            // Judged by the capacity alone, since the original's definition drops the rest.
            _ if !stored.status.capacity.is_empty() => None,
            Some(server_type) => {
                describe(&mut sheet.object, server_type);
                None
            }
            None => {
                match access.err().or_else(|| sheet.call(ReadType(stored.spec.template.spec.server_type.clone()))) {
                    None => return sheet.finish_quietly(),
                    trouble => trouble,
                }
            }
        };
        match trouble {
            None => sheet.board().pass(AVAILABLE),
            Some(reason) => {
                let word =
                    if reason.cause == Cause::AwaitingOwner { "MissingInfrastructureRef" } else { reason.cause.name() };
                sheet.board().fail(AVAILABLE, Words::same(word), &reason);
                sheet.wait(reason);
            }
        }
    }
    let waiting = sheet.plan.reason.clone();
    sheet.board().summarise(&[], waiting.as_ref());
    sheet.finish()
}

fn describe(template: &mut HCloudMachineTemplate, server_type: &ServerType) {
    let memory = match server_type.memory_mb {
        megabytes if megabytes % 1000 == 0 => format!("{}G", megabytes / 1000),
        megabytes => format!("{megabytes}M"),
    };
    let amounts = [("cpu", server_type.cores.to_string()), ("memory", memory)];
    template.status.capacity =
        amounts.map(|(name, amount)| (name.into(), Quantity(IntOrString::String(amount)))).into();
    let architecture = if server_type.is_arm { "arm64" } else { "amd64" }.into();
    template.status.node_info = Some(NodeInfo { architecture, operating_system: "linux".into() });
}
