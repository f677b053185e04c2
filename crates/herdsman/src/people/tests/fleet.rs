//! Objects as a controller would have left them.

use herdsman_api::mcm::{Machine, MachineDeployment, MachineSet};
use herdsman_api::{Object, Time};
use herdsman_control::inspect::Snapshot;
use herdsman_control::mcm::{DEPLOYMENT_LEASE, MACHINE_LEASE};
use herdsman_plan::pool::{Replacement, note};
use herdsman_plan::reason::{Cause, Reason};
use herdsman_plan::record::Record;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

pub fn now() -> Timestamp {
    "2027-03-04T12:00:00Z".parse().unwrap()
}

pub fn ago(seconds: i64) -> Time {
    (now() - SignedDuration::from_secs(seconds)).into()
}

pub fn object<T: Object>(name: &str, mut fields: Value) -> T {
    for (key, value) in [("name", name), ("namespace", "prod"), ("uid", &format!("uid-{name}"))] {
        fields["metadata"][key] = value.into();
    }
    serde_json::from_value(fields).unwrap()
}

fn template(class: &str) -> Value {
    json!({"spec": {"class": {"name": class}}})
}

pub struct Fleet(pub Snapshot);

impl Fleet {
    /// An empty namespace with a controller at work.
    pub fn new() -> Self {
        let held = json!({"spec": {"holderIdentity": "host", "leaseDurationSeconds": 15, "renewTime": ago(1)}});
        let leases = [MACHINE_LEASE, DEPLOYMENT_LEASE].map(|name| object(name, held.clone()));
        Self(Snapshot { leases: Some(leases.into()), ..Snapshot::default() })
    }

    /// Adds a deployment with the set `NAME-1`.
    pub fn pool(&mut self, name: &str, replicas: i32) -> &mut Self {
        self.0.deployments.push(object(name, json!({"spec": {"replicas": replicas, "template": template(name)}})));
        self.set(1, replicas)
    }

    /// Adds a set with the template of the last deployment.
    fn set(&mut self, revision: u32, replicas: i32) -> &mut Self {
        let pool = self.0.deployments.last().unwrap();
        let annotations = json!({"deployment.kubernetes.io/revision": revision.to_string()});
        let fields = json!({
            "metadata": {"ownerReferences": [pool.as_controller()], "annotations": annotations},
            "spec": {"replicas": replicas, "template": pool.spec.template},
        });
        self.0.sets.push(object(&format!("{}-{revision}", pool.name()), fields));
        self
    }

    fn last_pool(&mut self) -> &mut MachineDeployment {
        self.0.deployments.last_mut().unwrap()
    }

    /// Adds a Machine that is named after its set and its place among all.
    pub fn machine(&mut self, set: &str, phase: &str, operation: Value, state: String) -> &mut Machine {
        let (number, owner) = (self.0.machines.len(), self.0.sets.iter().find(|it| it.name() == set));
        let fields = json!({
            "metadata": {
                "creationTimestamp": ago(300),
                "generation": 2,
                "labels": {"node": format!("ip-10-0-0-{number}.eu-west-1.compute.internal")},
                "ownerReferences": Vec::from_iter(owner.map(MachineSet::as_controller)),
            },
            "spec": {
                "providerID": format!("aws:///eu-west-1/i-0123456789abcd{number:03}"),
                "class": owner.map_or_default(|set| set.spec.template.spec.class.clone()),
            },
            "status": {
                "currentStatus": {"phase": phase, "lastUpdateTime": ago(205)},
                "lastOperation": operation,
                "lastKnownState": state,
            },
        });
        self.0.machines.push(object(&format!("{set}-{number:03}"), fields));
        self.0.machines.last_mut().unwrap()
    }

    pub fn running(&mut self, set: &str, count: usize) -> &mut Self {
        let [launched, registered, joined] = [298, 231, 205].map(|age| Some(ago(age)));
        let record = Record { launched, registered, joined, ..Record::default() };
        for _ in 0..count {
            self.machine(set, "Running", json!({"type": "Create", "state": "Successful"}), record.encode());
        }
        self
    }

    pub fn waiting(&mut self, set: &str, count: usize, phase: &str, reason: Reason) -> &mut Self {
        let record = Record {
            cause: Some(reason.cause),
            since: Some(ago(70)),
            deadline: reason.deadline,
            launched: Some(ago(298)),
            impaired: (reason.cause == Cause::VmImpaired).then(|| ago(85)),
            ..Record::default()
        };
        for _ in 0..count {
            self.machine(set, phase, json!({"description": reason.to_string()}), record.encode());
        }
        self
    }

    fn problem(&mut self, reason: &Reason) -> &mut Self {
        let (cause, message) = (reason.cause.name(), reason.to_string());
        let condition = json!({"type": "Problem", "status": "True", "reason": cause, "message": message, "lastTransitionTime": ago(20)});
        self.last_pool().status.conditions.push(serde_json::from_value(condition).unwrap());
        self
    }
}

/// A rollout to a bad image, a pool that backs off, a broken class, two healthy pools and objects without owners.
pub fn troubled() -> Snapshot {
    let detail = format!("the instance reachability check of i-0123456789abcd006 has failed since {}", ago(100));
    let impaired = Reason::new(Cause::VmImpaired, detail);
    let blocked = Reason::new(Cause::EvictionBlocked, "pod shop/db-0 under PodDisruptionBudget shop/db");
    let mut fleet = Fleet::new();
    fleet.pool("web", 8).running("web-1", 4).last_pool().spec.template.spec.class.name = "web-new".into();
    fleet.0.sets[0].spec.replicas = 4;
    fleet.set(2, 7).running("web-2", 2).waiting("web-2", 4, "Pending", impaired.clone().until(ago(-95).get()));
    fleet.waiting("web-2", 1, "Pending", Reason::new(Cause::AwaitingNode, "i-0f")).problem(&impaired);
    fleet.waiting("web-1", 1, "Terminating", blocked.until(ago(-7000).get()));
    fleet.pool("api", 3).running("api-1", 3).pool("system", 2).running("system-1", 2);

    let replaced = |age: i64, cause: Cause, detail| {
        let description = Reason::new(cause, detail).to_string();
        Replacement { time: ago(age), machine: format!("batch-1-{age}"), cause: Some(cause), description }
    };
    let history = [replaced(900, Cause::VmGone, "i-0b7 (spot reclaim)"), replaced(120, Cause::CreationTimedOut, "")];
    fleet.pool("batch", 2).problem(&Reason::new(Cause::PoolBackingOff, "2 rounds in a row failed before joining"));
    fleet.last_pool().metadata.set_annotation(note::REPLACEMENTS, serde_json::to_string(&history).ok().as_deref());

    fleet.0.sets.push(object("spare", json!({"spec": {"replicas": 1, "template": template("web")}})));
    fleet.running("spare", 1).waiting("bastion", 1, "Pending", Reason::new(Cause::NodeStarting, "has Ready=False"));
    let problem = format!("InvalidClass: {}", Reason::new(Cause::InvalidClass, "providerSpec.ami: is required"));
    let class = json!({
        "metadata": {"annotations": {"herdsman/problem": problem}},
        "provider": "AWS",
        "secretRef": {"name": "cloud"},
    });
    fleet.0.classes.push(object("gpu", class));
    fleet.0.deployments.sort_by_key(|pool| pool.metadata.name.clone());
    fleet.0
}
