//! Classes, machines and accounts to test with.

use herdsman_api::mcm::{Machine, MachineClass};
use herdsman_cloud::{Access, Account, Authority, Launch, Recipe, SecretData};
use herdsman_plan::fault::CloudError;
use herdsman_plan::vm::{Vm, VmState};
use herdsman_sim::ec2::{ACCESS_KEY_ID, Ec2, Ec2Config, IMAGE_ID, Instance, REGION, SECRET_ACCESS_KEY};
use jiff::SignedDuration;
use serde_json::{Value, json};

pub use crate::common::*;

pub const CLUSTER_TAG: &str = "kubernetes.io/cluster/test";
pub const ROLE_TAG: &str = "kubernetes.io/role/node";

/// Applies a JSON merge patch.
fn merged(mut target: Value, patch: Value) -> Value {
    let Value::Object(members) = patch else { return patch };
    for (key, value) in members {
        target[&key] = merged(target[&key].take(), value);
    }
    target
}

pub fn disk(name: &str, patch: Value) -> Value {
    json!({"deviceName": name, "ebs": merged(json!({"volumeType": "gp3", "volumeSize": 50}), patch)})
}

pub fn interface(patch: Value) -> Value {
    merged(json!({"subnetID": "subnet-a", "securityGroupIDs": ["sg-1"]}), patch)
}

/// A patch for a class's only disk.
pub fn on_disk(patch: Value) -> Value {
    json!({"blockDevices": [disk("/root", patch)]})
}

/// A patch for a class's only interface.
pub fn on_interface(patch: Value) -> Value {
    json!({"networkInterfaces": [interface(patch)]})
}

/// The smallest valid class, with a patch on its providerSpec.
pub fn class(patch: Value) -> MachineClass {
    let spec = json!({
        "region": REGION, "ami": IMAGE_ID, "machineType": "m5.large", "iam": {"name": "nodes"},
        "blockDevices": [disk("/root", json!({}))], "networkInterfaces": [interface(json!({}))],
        "tags": {CLUSTER_TAG: "1", ROLE_TAG: "1"},
    });
    MachineClass { provider: "AWS".into(), provider_spec: merged(spec, patch), ..Default::default() }
}

pub fn static_keys() -> SecretData {
    secret(&[("accessKeyID", ACCESS_KEY_ID), ("secretAccessKey", SECRET_ACCESS_KEY)])
}

pub fn recipe(patch: Value) -> Recipe {
    Recipe::of(&class(patch), &static_keys()).unwrap()
}

pub fn with_placement(mut machine: Machine, json: &str) -> Machine {
    machine.spec.node_template.metadata.annotations.insert("machine.sapcloud.io/awsPlacement".into(), json.into());
    machine
}

/// An account, with shorthands for its calls.
pub struct Client {
    pub access: Access,
    pub account: Account,
}

impl Client {
    pub fn new(endpoint: &str, secret: &SecretData) -> Self {
        let access = Access::of(&class(json!({})), secret).unwrap();
        Self { account: clouds(endpoint).account(&access), access }
    }

    pub async fn launch_if(&self, recipe: &Recipe, machine: &Machine, authority: &Authority) -> Result<Vm, CloudError> {
        let launch = Launch { recipe, machine, owner: OWNER, token: Some(&TOKEN.into()) };
        self.account.launch(self.account.launch_turn().await, launch, authority).await
    }

    pub async fn launch(&self, recipe: &Recipe, name: &str) -> Result<Vm, CloudError> {
        self.launch_if(recipe, &machine(name), &allowed()).await
    }

    pub async fn list(&self) -> Result<Vec<Vm>, CloudError> {
        Ok(self.account.list(self.access.scope()).await?.saw)
    }

    pub async fn read(&self, id: &str) -> Vm {
        self.account.read(id).await.unwrap().saw.unwrap()
    }

    pub async fn terminate_if(&self, id: &str, authority: &Authority) -> Result<VmState, CloudError> {
        self.account.terminate(clearance(id, SignedDuration::from_hours(1)), authority).await
    }

    pub async fn terminate(&self, id: &str) -> Result<VmState, CloudError> {
        self.terminate_if(id, &allowed()).await
    }
}

pub async fn start() -> (Ec2, Client) {
    let ec2 = Ec2::start(Ec2Config::default()).await;
    let client = Client::new(ec2.endpoint(), &static_keys());
    (ec2, client)
}

/// Adds running instances with the cluster's tags.
pub fn plant(ec2: &Ec2, count: usize) -> Vec<String> {
    (0..count).map(|_| ec2.plant(Instance::tagged([(CLUSTER_TAG, "1"), (ROLE_TAG, "1")]))).collect()
}
