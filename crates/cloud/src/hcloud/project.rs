//! One project of Hetzner Cloud, and what only Hetzner can be asked.

use std::fmt;
use std::sync::Arc;

use herdsman_api::caph::SshKey;
use herdsman_plan::fault::{CloudError, Fault};
use herdsman_plan::fence::{Clearance, PowerOff, Remove, Reset};
use herdsman_plan::hcloud::{Balancer, Change, Group, Network, NewServer, Resource, ServerChange, ServerType};
use herdsman_plan::vm::{Look, Vm, VmLook};
use serde::de::IgnoredAny;

use super::actions::{Accepted, Actions};
use super::catalog::Catalog;
use super::changes;
use super::client::{Client, Login, required};
use super::ids::required_number;
use super::lookup::{ByClaim, ById};
use super::replies::{self, Key, Listed, OneServer};
use super::request::Request;
use crate::Authority;
use crate::batch::Batcher;
use crate::budget::{Budget, Limit, Priority};
use crate::clouds::Wire;
use crate::provider::{ensure_authority, ensure_clearance};

/// Its turns are never spent, so it only bounds the launches that are under way.
const LAUNCHES: Limit = Limit { burst: 16.0, per_second: 1.0, concurrency: 16 };

/// Hetzner Cloud as seen with one token. Its calls behave as those of [`Provider`](crate::Provider) do.
pub struct Project {
    pub(super) client: Arc<Client>,
    pub(super) catalog: Catalog,
    pub(super) by_id: Batcher<ById>,
    pub(super) by_claim: Batcher<ByClaim>,
    /// Apart from the client's budget, which a launch that holds a turn still needs for the catalog.
    pub(super) launches: Arc<Budget>,
    actions: Actions,
}

impl fmt::Debug for Project {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Project").finish_non_exhaustive()
    }
}

impl Project {
    pub(crate) fn new(wire: Wire, login: Login) -> Self {
        let client = Arc::new(Client::new(wire, login));
        Self {
            catalog: Catalog::new(&client),
            by_id: Batcher::new(ById::new(client.clone())),
            by_claim: Batcher::new(ByClaim(client.clone())),
            launches: Budget::new(LAUNCHES),
            actions: Actions::new(client.clone()),
            client,
        }
    }

    /// Whether calls are now waiting for the rate limit.
    pub fn is_throttled(&self) -> bool {
        let level = self.client.level();
        level.waiting > 0 && level.remaining < 1.0
    }

    /// All load balancers, by ID.
    pub async fn balancers(&self) -> Result<Look<Vec<Balancer>>, CloudError> {
        self.all::<replies::Balancer, _>(Resource::Balancer).await
    }

    /// All private networks, by ID.
    pub async fn networks(&self) -> Result<Look<Vec<Network>>, CloudError> {
        self.all::<replies::Network, _>(Resource::Network).await
    }

    /// All placement groups, by ID.
    pub async fn groups(&self) -> Result<Look<Vec<Group>>, CloudError> {
        self.all::<replies::Group, _>(Resource::Group).await
    }

    async fn all<T: Listed, R: From<T>>(&self, resource: Resource) -> Result<Look<Vec<R>>, CloudError> {
        let Look { saw, at } = self.client.all::<T>(None, &Request::list(resource), Priority::Routine).await?;
        Ok(Look { saw: saw.into_iter().map(R::from).collect(), at })
    }

    /// The server with a name, whoever it belongs to.
    pub async fn server_named(&self, name: &str) -> Result<VmLook, CloudError> {
        let request = Request::list(Resource::Server).with("name", name);
        let Look { saw, at } = self.client.all::<replies::Server>(None, &request, Priority::Urgent).await?;
        let server = saw.into_iter().find(|server| server.name.eq_ignore_ascii_case(name));
        Ok(Look { saw: server.map(|server| server.into_vm(at)), at })
    }

    /// A size of server, from the cache if it is there.
    pub async fn server_type(&self, name: &str) -> Result<ServerType, CloudError> {
        Ok(self.catalog.server_type(name).await?.into())
    }

    /// Makes one attempt to create a server, and returns it with the keys that it got. It does not wait for it to run.
    pub async fn create_server(
        &self,
        server: &NewServer,
        authority: &Authority,
    ) -> Result<(Vm, Vec<SshKey>), CloudError> {
        let guard = |name| ensure_authority(authority, name);
        let (mut request, mut keys) = self.creation(server).await?;
        let mut result = self.client.write::<OneServer>(&request, &guard).await;
        if result.as_ref().is_err_and(|error| matches!(error.fault, Fault::Invalid | Fault::Refused)) {
            // What was refused may be an image or key that has gone since it was cached.
            self.catalog.doubt();
            let fresh = self.creation(server).await?;
            if fresh.0 != request {
                (request, keys) = fresh;
                result = self.client.write(&request, &guard).await;
            }
        }
        let Look { saw, at } = required(&request, result?)?;
        let keys = keys.into_iter().map(|key| SshKey { name: key.name, fingerprint: key.fingerprint });
        Ok((saw.server.into_vm(at), keys.collect()))
    }

    async fn creation(&self, server: &NewServer) -> Result<(Request, Vec<Key>), CloudError> {
        let user_data = changes::user_data(server)?;
        let architecture = self.catalog.server_type(&server.server_type).await?.architecture;
        let image = self.catalog.image(&server.image, &architecture).await?;
        let keys = self.catalog.keys(&server.ssh_keys).await?;
        Ok((changes::create_server(server, user_data, image, &keys), keys))
    }

    /// Makes a change, and waits until it has taken effect. A create is only awaited until it is accepted.
    pub async fn apply(&self, change: &Change, authority: &Authority) -> Result<(), CloudError> {
        let keys = match change {
            Change::Server(_, ServerChange::ArmRescue(names)) => self.catalog.keys(names).await?,
            _ => Vec::new(),
        };
        let request = changes::request(change, &keys);
        let accepted = self.client.write::<Accepted>(&request, &|name| ensure_authority(authority, name)).await?;
        match (change, accepted.saw.and_then(|accepted| accepted.action)) {
            (Change::Balancer(..) | Change::Server(..), Some(action)) => self.actions.finish(&request, action).await,
            _ => Ok(()),
        }
    }

    /// Presses a server's power button. Its system may ignore that.
    pub async fn shut_down(&self, clearance: Clearance<PowerOff>, authority: &Authority) -> Result<(), CloudError> {
        let request = |id| Request::action("ShutDownServer", Resource::Server, id, "shutdown", None);
        self.act_on_server(request, &clearance, authority).await
    }

    /// Asks a server's system to reboot. It may ignore that.
    pub async fn reboot(&self, clearance: Clearance<Reset>, authority: &Authority) -> Result<(), CloudError> {
        let request = |id| Request::action("RebootServer", Resource::Server, id, "reboot", None);
        self.act_on_server(request, &clearance, authority).await
    }

    /// Deletes a balancer, network or placement group, unless it is gone already.
    pub async fn remove(
        &self,
        resource: Resource,
        clearance: Clearance<Remove>,
        authority: &Authority,
    ) -> Result<(), CloudError> {
        if resource == Resource::Server {
            return Err(CloudError::new(Fault::Invalid, "a server is deleted only with a clearance to terminate it"));
        }
        self.act(|id| Request::delete(resource, id), &clearance, authority).await.map(drop)
    }

    pub(super) async fn act_on_server<A: Sync>(
        &self,
        request: impl FnOnce(u64) -> Request,
        clearance: &Clearance<A>,
        authority: &Authority,
    ) -> Result<(), CloudError> {
        if self.act(request, clearance, authority).await? { Ok(()) } else { Err(unknown(clearance.vm_id())) }
    }

    /// Sends a destructive request while its clearance holds. Returns whether Hetzner knew what it concerns.
    async fn act<A: Sync>(
        &self,
        request: impl FnOnce(u64) -> Request,
        clearance: &Clearance<A>,
        authority: &Authority,
    ) -> Result<bool, CloudError> {
        let request = Request { harmless: &["not_found"], ..request(required_number(clearance.vm_id())?) };
        let guard = |name| ensure_clearance(clearance, authority, name);
        Ok(self.client.write::<IgnoredAny>(&request, &guard).await?.saw.is_some())
    }
}

pub(super) fn unknown(server_id: &str) -> CloudError {
    CloudError::new(Fault::VmUnknown, format!("the project has no server {server_id}"))
}
