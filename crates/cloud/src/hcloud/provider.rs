//! The provider interface, on Hetzner Cloud.

use async_trait::async_trait;
use herdsman_api::label;
use herdsman_plan::fault::{CloudError, Fault};
use herdsman_plan::fence::{Clearance, Terminate, is_fresh};
use herdsman_plan::hcloud::{Change, NewServer, Resource};
use herdsman_plan::vm::{CLAIM_TAG, Claim, Health, Look, OWNER_TAG, Vm, VmLook, VmState};
use jiff::Timestamp;
use serde::de::IgnoredAny;

use super::changes;
use super::class::Template;
use super::ids::required_number;
use super::project::{Project, unknown};
use super::replies::Server;
use super::request::Request;
use crate::budget::Priority;
use crate::clouds::unavailable;
use crate::provider::ensure_authority;
use crate::{Authority, BudgetLevel, Launch, Provider, Recipe, Scope, Turn, recipe};

#[async_trait]
impl Provider for Project {
    async fn list(&self, scope: &Scope) -> Result<Look<Vec<Vm>>, CloudError> {
        let request = Request::list(Resource::Server).with("label_selector", scope.keys.join(","));
        let Look { saw, at } = self.client.all::<Server>(None, &request, Priority::Routine).await?;
        Ok(Look { saw: saw.into_iter().map(|server| server.into_vm(at)).collect(), at })
    }

    async fn read(&self, vm_id: &str) -> Result<VmLook, CloudError> {
        self.by_id.ask(vm_id.into()).await
    }

    async fn find(&self, claim: &Claim) -> Result<Look<Vec<Vm>>, CloudError> {
        match claim.to_string() {
            value if label::is_value(&value) => self.by_claim.ask(value).await,
            value => Err(CloudError::new(Fault::Invalid, format!("the claim {value:?} cannot be a label"))),
        }
    }

    async fn health(&self, vm_id: &str) -> Result<Look<Health>, CloudError> {
        let Look { saw, at } = self.read(vm_id).await?;
        Ok(Look { saw: saw.and_then(|vm| vm.server).map_or(Health::Unknown, |server| server.health()), at })
    }

    async fn launch_turn(&self) -> Turn {
        self.launches.turn(Priority::Urgent).await
    }

    async fn launch(&self, _turn: Turn, launch: Launch<'_>, authority: &Authority) -> Result<Vm, CloudError> {
        let recipe::Template::HCloud(template) = &launch.recipe.template else {
            return Err(recipe::of_another_provider());
        };
        let server = self.new_server(template, launch).await?;
        match self.create_server(&server, authority).await {
            Err(error) if error.fault == Fault::NameTaken => {
                self.earlier_launch(&server.name, &Claim::of(&launch.machine.metadata), error).await
            }
            result => Ok(result?.0),
        }
    }

    /// A create sets everything.
    async fn set_up(&self, _: &Recipe, _: &Vm, _: &Authority) -> Result<(), CloudError> {
        Ok(())
    }

    async fn claim(&self, vm_id: &str, owner: &str, claim: &Claim, authority: &Authority) -> Result<(), CloudError> {
        let lapsed = |why: String| CloudError::new(Fault::Lapsed, format!("UpdateServer: not sent, because {why}"));
        // An update replaces all labels, so it starts from those that the server has now.
        let Look { saw, at } = self.read(vm_id).await?;
        let vm = saw.ok_or_else(|| unknown(vm_id))?;
        if let Some(newer) = vm.claim.filter(|other| other > claim) {
            return Err(lapsed(format!("server {vm_id} bears the newer claim {newer}")));
        }
        let mut labels = vm.server.map_or_default(|server| server.labels);
        labels.extend([(OWNER_TAG.into(), owner.into()), (CLAIM_TAG.into(), claim.to_string())]);
        let request = changes::request(&Change::Relabel(Resource::Server, required_number(vm_id)?, labels), &[]);
        let guard = |name| match is_fresh(at, Timestamp::now()) {
            true => ensure_authority(authority, name),
            false => Err(lapsed("the last read of its labels is too old".into())),
        };
        let updated = self.client.write::<IgnoredAny>(&request.idempotent(&["not_found"]), &guard).await?;
        updated.saw.map(drop).ok_or_else(|| unknown(vm_id))
    }

    async fn terminate(&self, clearance: Clearance<Terminate>, authority: &Authority) -> Result<VmState, CloudError> {
        self.act_on_server(|id| Request::delete(Resource::Server, id), &clearance, authority).await?;
        Ok(VmState::ShuttingDown)
    }

    async fn console(&self, _vm_id: &str) -> Result<String, CloudError> {
        Err(CloudError::new(Fault::Refused, "Hetzner Cloud keeps no console output"))
    }

    fn budgets(&self) -> Vec<BudgetLevel> {
        let mut level = self.client.level();
        level.waiting += self.launches.waiting();
        vec![level]
    }
}

impl Project {
    async fn new_server(&self, template: &Template, launch: Launch<'_>) -> Result<NewServer, CloudError> {
        let Launch { recipe, machine, owner, token } = launch;
        let mut labels = template.labels.clone();
        labels.extend([(OWNER_TAG.into(), owner.into()), (CLAIM_TAG.into(), Claim::of(&machine.metadata).to_string())]);
        let network = match &template.network {
            Some(name) => Some(self.catalog.network(name).await?),
            None => None,
        };
        Ok(NewServer {
            name: machine.metadata.name.clone(),
            server_type: template.server_type.clone(),
            image: template.image.clone(),
            location: template.location.clone(),
            labels,
            ssh_keys: vec![self.catalog.key_with(&template.fingerprint).await?.name],
            user_data: recipe.user_data.fill(&machine.metadata.name, token).into(),
            network,
            group: template.group,
            ipv4: true,
            ipv6: true,
            start: true,
        })
    }

    /// The server that has taken a machine's name, if it is that machine's own.
    async fn earlier_launch(&self, name: &str, claim: &Claim, taken: CloudError) -> Result<Vm, CloudError> {
        let unsure = |error| unavailable("CreateServer", format_args!("a server named {name} exists: {error}"));
        match self.server_named(name).await.map_err(unsure)?.saw {
            Some(vm) if vm.claim.as_ref() == Some(claim) => Ok(vm),
            Some(vm) => {
                let message = format!("server {} is named {name}, and does not bear this machine's claim", vm.id);
                Err(CloudError::new(Fault::NameTaken, message))
            }
            None => Err(taken),
        }
    }
}
