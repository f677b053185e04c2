//! A simulated project, and a client for it.

use std::sync::Arc;

use herdsman_cloud::Access;
pub use herdsman_cloud::{Project, Provider};
pub use herdsman_plan::fault::{CloudError, Fault};
use herdsman_plan::fence::{Act, Clearance};
pub use herdsman_plan::hcloud::{Change, MACHINE_LABEL, NewServer, Resource};
pub use herdsman_plan::vm::{Vm, VmState};
pub use herdsman_sim::hcloud::{self as sim, Hcloud, HcloudConfig, Operation, labels};
pub use herdsman_sim::wait::eventually;
use jiff::SignedDuration;
pub use serde_json::{Value, json};

pub use crate::common::*;

/// When it is dropped, all calls are checked against Hetzner's OpenAPI description.
pub struct Rig {
    pub cloud: Hcloud,
    pub access: Access,
    pub project: Arc<Project>,
}

impl Rig {
    pub async fn start() -> Self {
        Self::on(Hcloud::start(HcloudConfig { shuffle_unsorted: true, ..Default::default() }).await, sim::TOKEN)
    }

    pub fn on(cloud: Hcloud, token: &str) -> Self {
        let access = Access::hcloud(&token.into()).unwrap();
        Self { project: clouds(cloud.endpoint()).project(&access).unwrap(), cloud, access }
    }

    /// Adds running servers of Cluster API machines, oldest first.
    pub fn plant(&self, count: usize) -> Vec<u64> {
        let first = self.cloud.servers().len();
        let plant = |name: String| {
            let labels = labels([(MACHINE_LABEL, name.as_str())]);
            self.cloud.plant_server(sim::Server { labels, ..sim::Server::new(&name) }).id
        };
        (first..first + count).map(|number| plant(format!("planted-{number}"))).collect()
    }

    pub async fn create(&self, server: &NewServer) -> Result<Vm, CloudError> {
        Ok(self.project.create_server(server, &allowed()).await?.0)
    }

    pub async fn apply(&self, change: Change) -> Result<(), CloudError> {
        self.project.apply(&change, &allowed()).await
    }

    pub async fn read(&self, id: u64) -> Option<Vm> {
        self.project.read(&id.to_string()).await.unwrap().saw
    }

    pub async fn read_all(&self, ids: &[u64]) -> Vec<Option<Vm>> {
        // Unlike `join_all`, this starts every read before any is sent.
        tokio::task::unconstrained(futures::future::join_all(ids.iter().map(|&id| self.read(id)))).await
    }

    pub async fn list(&self) -> Result<Vec<Vm>, CloudError> {
        Ok(self.project.list(self.access.scope()).await?.saw)
    }

    pub async fn terminate(&self, id: u64) -> Result<VmState, CloudError> {
        self.project.terminate(cleared(id), &allowed()).await
    }

    pub fn count(&self, operation: Operation) -> usize {
        self.cloud.ledger().count(operation)
    }

    /// What some work returns, and how many calls it took.
    pub async fn cost<T>(&self, work: impl Future<Output = T>) -> (T, usize) {
        let before = self.cloud.ledger();
        (work.await, self.cloud.ledger().since(&before).total())
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.cloud.assert_conforms();
        }
    }
}

pub fn new_server(name: &str) -> NewServer {
    NewServer {
        name: name.into(),
        server_type: sim::SERVER_TYPE.into(),
        image: sim::IMAGE.into(),
        location: sim::LOCATION.into(),
        labels: labels([(MACHINE_LABEL, name)]),
        user_data: USER_DATA.into(),
        ipv4: true,
        ipv6: true,
        start: true,
        ..Default::default()
    }
}

pub fn cleared<A: Act>(id: u64) -> Clearance<A> {
    clearance(&id.to_string(), SignedDuration::from_hours(1))
}

pub fn fault<T>(result: Result<T, CloudError>) -> Option<Fault> {
    result.err().map(|error| error.fault)
}

pub fn plant_network(cloud: &Hcloud) -> u64 {
    cloud.plant_network(sim::Network::new("nodes", "127.77.0.0/24".parse().unwrap()))
}
