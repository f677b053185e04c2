//! The provider interface, on EC2.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use herdsman_api::core::SecretBytes;
use herdsman_plan::fault::{CloudError, Fault};
use herdsman_plan::fence::{Clearance, Terminate};
use herdsman_plan::vm::{Claim, Health, Look, Vm, VmLook, VmState};
use jiff::Timestamp;
use parking_lot::Mutex;

use super::action::Action;
use super::batches::{Lookup, StatusChecks, TagRequest, Tagging, Termination};
use super::client::Client;
use super::login::Login;
use super::params::Params;
use super::replies::{Console, Images, Reservation};
use crate::batch::Batcher;
use crate::budget::Priority;
use crate::clouds::{Wire, unavailable};
use crate::memo::Memo;
use crate::provider::ensure_authority;
use crate::recipe::{Template, of_another_provider};
use crate::{Authority, BudgetLevel, Invalid, Launch, Provider, Recipe, Scope, Turn};

/// An image never changes, so these only bound the cache.
const IMAGE_KEPT_FOR: Duration = Duration::from_secs(24 * 3600);
const MAX_IMAGES: usize = 256;

pub(crate) struct Ec2 {
    client: Arc<Client>,
    by_id: Batcher<Lookup>,
    by_claim: Batcher<Lookup>,
    status_checks: Batcher<StatusChecks>,
    tagging: Batcher<Tagging>,
    termination: Batcher<Termination>,
    root_device_by_image: Mutex<HashMap<String, Arc<Memo<String>>>>,
}

impl Ec2 {
    pub fn new(wire: Wire, login: Login) -> Self {
        let client = Arc::new(Client::new(wire, login));
        Self {
            by_id: Batcher::new(Lookup::by_id(client.clone())),
            by_claim: Batcher::new(Lookup::by_claim(client.clone())),
            status_checks: Batcher::new(StatusChecks(client.clone())),
            tagging: Batcher::new(Tagging(client.clone())),
            termination: Batcher::new(Termination(client.clone())),
            root_device_by_image: Mutex::default(),
            client,
        }
    }

    async fn root_device_name(&self, ami: &str) -> Result<String, CloudError> {
        let memo = {
            let mut images = self.root_device_by_image.lock();
            if images.len() > MAX_IMAGES {
                images.clear();
            }
            images.entry(ami.into()).or_default().clone()
        };
        let describe = || async {
            let params = Params::default().with("ImageId.1", ami);
            let images = self.client.read::<Images>(Action::DescribeImages, Priority::Urgent, &params).await?.saw;
            let (fault, problem) = match images.images_set.item.into_iter().next() {
                Some(image) if !image.root_device_name.is_empty() => {
                    return Ok((image.root_device_name, IMAGE_KEPT_FOR));
                }
                Some(_) => (Fault::Refused, "has no root device"),
                None => (Fault::ImageMissing, "does not exist in this region, or is not shared with this account"),
            };
            Err(CloudError::new(fault, format!("DescribeImages: the image {ami} {problem}")))
        };
        memo.get(describe).await
    }
}

impl fmt::Debug for Ec2 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ec2").field("region", &self.client.region()).finish_non_exhaustive()
    }
}

#[async_trait]
impl Provider for Ec2 {
    async fn list(&self, scope: &Scope) -> Result<Look<Vec<Vm>>, CloudError> {
        let mut filters = Params::default();
        for (number, key) in (1..).zip(&scope.keys) {
            filters.set_filter(number, "tag-key", [key.as_str()]);
        }
        // EC2 does not promise that a repeated filter must match every time.
        self.client.describe(None, filters, |instance| scope.keys.iter().all(|key| instance.tag(key).is_some())).await
    }

    async fn read(&self, vm_id: &str) -> Result<VmLook, CloudError> {
        let Look { mut saw, at } = self.by_id.ask(vm_id.into()).await?;
        Ok(Look { saw: saw.pop(), at })
    }

    async fn find(&self, claim: &Claim) -> Result<Look<Vec<Vm>>, CloudError> {
        self.by_claim.ask(claim.to_string()).await
    }

    async fn health(&self, vm_id: &str) -> Result<Look<Health>, CloudError> {
        let at = Timestamp::now();
        match self.status_checks.ask(vm_id.into()).await {
            Err(error) if error.fault == Fault::VmUnknown => Ok(Look { saw: Health::Unknown, at }),
            answer => answer,
        }
    }

    async fn launch_turn(&self) -> Turn {
        self.client.turn(Action::RunInstances, Priority::Urgent).await
    }

    async fn launch(&self, turn: Turn, launch: Launch<'_>, authority: &Authority) -> Result<Vm, CloudError> {
        const ACTION: Action = Action::RunInstances;
        let Launch { recipe, machine, owner, token } = launch;
        let Template::Aws(template) = &recipe.template else { return Err(of_another_provider()) };
        let refused = |invalid: Invalid| CloudError::new(Fault::Refused, format!("{ACTION}: not sent: {invalid}"));
        let root_device_name = self.root_device_name(&template.ami).await?;
        let user_data = recipe.user_data.fill(&machine.metadata.name, token);
        let encoded = BASE64_STANDARD.encode(&user_data);
        let params = template.request(machine, owner, &root_device_name).map_err(refused)?.with("UserData", &encoded);

        let permit = self.client.permit_for(ACTION, turn).await?;
        ensure_authority(authority, ACTION)?;
        let secrets = [&user_data, encoded.as_bytes(), token.map_or_default(SecretBytes::expose)];
        let Look { saw, at } = self.client.send::<Reservation>(permit, &params, &secrets).await?;
        let instance = saw.instances_set.item.into_iter().find(|instance| !instance.instance_id.is_empty());
        let mut vm = instance
            .ok_or_else(|| unavailable(ACTION, "the reply names no instance"))?
            .into_vm(self.client.region(), at);
        // The reply need not repeat the tags. Those that it has may be newer, if this was a replay.
        if vm.claim.is_none() {
            (vm.owner, vm.claim) = (Some(owner.into()), Some(Claim::of(&machine.metadata)));
            vm.name.clone_from(&machine.metadata.name);
        }
        Ok(vm)
    }

    async fn set_up(&self, recipe: &Recipe, vm: &Vm, authority: &Authority) -> Result<(), CloudError> {
        let Template::Aws(template) = &recipe.template else { return Err(of_another_provider()) };
        let not_yet = || CloudError::new(Fault::VmUnknown, format!("{} shows no network interface yet", vm.id));
        for (action, params) in template.setup.calls(vm).ok_or_else(not_yet)? {
            self.client.write(action, &params, authority).await?;
        }
        Ok(())
    }

    async fn claim(&self, vm_id: &str, owner: &str, claim: &Claim, authority: &Authority) -> Result<(), CloudError> {
        let (vm_id, owner, claim, authority) = (vm_id.into(), owner.into(), claim.to_string(), authority.clone());
        self.tagging.ask(TagRequest { vm_id, owner, claim, authority }).await
    }

    async fn terminate(&self, clearance: Clearance<Terminate>, authority: &Authority) -> Result<VmState, CloudError> {
        self.termination.ask((clearance, authority.clone())).await
    }

    async fn console(&self, vm_id: &str) -> Result<String, CloudError> {
        const ACTION: Action = Action::GetConsoleOutput;
        let fetch = |latest: bool| async move {
            let params = Params::default().with("InstanceId", vm_id).with("Latest", latest);
            self.client.read::<Console>(ACTION, Priority::Urgent, &params).await
        };
        let mut output = match fetch(true).await {
            // Only Nitro instances have the latest output; the others keep that of their boot.
            Err(error) if error.fault == Fault::Refused => fetch(false).await?.saw.output,
            reply => reply?.saw.output,
        };
        output.retain(|character| !character.is_ascii_whitespace());
        let bytes = BASE64_STANDARD.decode(output).map_err(|_| unavailable(ACTION, "the output is not base64"))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    async fn try_permissions(&self, recipe: &Recipe, vm: Option<&Vm>) -> Vec<crate::Trial> {
        let Template::Aws(template) = &recipe.template else { return Vec::new() };
        super::trial::run(&self.client, template, self.root_device_name(&template.ami).await, vm).await
    }

    fn budgets(&self) -> Vec<BudgetLevel> {
        self.client.budgets()
    }
}
