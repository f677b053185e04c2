//! Finding out what the credentials may do, by dry runs.

use herdsman_api::mcm::Machine;
use herdsman_plan::fault::{CloudError, Fault};
use herdsman_plan::vm::{CLAIM_TAG, OWNER_TAG, Vm};

use super::action::Action;
use super::client::Client;
use super::errors::is_dry_run_passed;
use super::params::Params;
use super::replies::Done;
use super::template::Template;
use crate::Trial;
use crate::budget::Priority;

const STAND_IN: &str = "herdsman-preview";

/// The trials that did not pass. Calls on an instance are tried only if there is one.
pub(super) async fn run(
    client: &Client,
    template: &Template,
    root_device_name: Result<String, CloudError>,
    vm: Option<&Vm>,
) -> Vec<Trial> {
    // An imitation of EC2 that ignores the flag would carry the other calls out, so a read goes first.
    if let Some(failed) = dry_run(client, Action::DescribeInstances, Params::default().with("MaxResults", 5)).await {
        return vec![failed];
    }
    let mut calls = vec![(Action::DescribeInstanceStatus, Params::default().with("MaxResults", 5))];
    let mut failed = Vec::new();
    let mut machine = Machine::default();
    (machine.metadata.name, machine.metadata.uid) = (STAND_IN.into(), STAND_IN.into());
    match root_device_name {
        Ok(name) => calls.extend(template.request(&machine, STAND_IN, &name).map(|it| (Action::RunInstances, it))),
        Err(error) => failed.push(outcome(Action::DescribeImages, error)),
    }
    if let Some(vm) = vm {
        let mut tags = Params::default().with("ResourceId.1", &vm.id);
        tags.set_tags("Tag", [(OWNER_TAG, STAND_IN), (CLAIM_TAG, STAND_IN)]);
        calls.push((Action::CreateTags, tags));
        calls.push((Action::TerminateInstances, Params::default().with("InstanceId.1", &vm.id)));
        calls.push((Action::GetConsoleOutput, Params::default().with("InstanceId", &vm.id)));
        // AssignIpv6Addresses has no dry run.
        if let Some(interface) = vm.interfaces.first().filter(|_| template.setup.disable_source_check) {
            let params = Params::default().with("NetworkInterfaceId", &interface.id);
            calls.push((Action::ModifyNetworkInterfaceAttribute, params.with("SourceDestCheck.Value", false)));
        }
    }
    let trials = calls.into_iter().map(|(action, params)| dry_run(client, action, params));
    failed.extend(futures::future::join_all(trials).await.into_iter().flatten());
    failed
}

async fn dry_run(client: &Client, action: Action, params: Params) -> Option<Trial> {
    let error = match client.read::<Done>(action, Priority::Urgent, &params.with("DryRun", true)).await {
        Err(error) if is_dry_run_passed(action, &error) => return None,
        Err(error) => error,
        Ok(_) => CloudError::new(Fault::Refused, "the endpoint ignores DryRun, so no permission was tried"),
    };
    Some(outcome(action, error))
}

fn outcome(action: Action, error: CloudError) -> Trial {
    Trial {
        action: action.in_iam(),
        is_denied: matches!(error.fault, Fault::Permission | Fault::Credentials),
        is_optional: matches!(action, Action::DescribeInstanceStatus | Action::CreateTags | Action::GetConsoleOutput),
        message: error.message,
    }
}
