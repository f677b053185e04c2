//! An API server in memory, and the controller's loop around the pool planners.

use std::collections::BTreeMap;

use herdsman_api::core::Node;
use herdsman_api::mcm::{Machine, MachineClass, MachineDeployment, MachineSet, Phase, PoolCondition};
use herdsman_api::{Meta, Object};
use herdsman_plan::pool::{DeploymentView, PoolSettings, SetMembers, SetView, plan_deployment, plan_set};
use herdsman_plan::standing::Standing;
use herdsman_plan::{AnyObject, Plan, Write};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

/// The name of the one deployment.
pub const POOL: &str = "pool";

#[derive(Default)]
pub struct World {
    pub now: Timestamp,
    pub deployments: BTreeMap<String, MachineDeployment>,
    pub sets: BTreeMap<String, MachineSet>,
    pub machines: BTreeMap<String, Machine>,
    pub nodes: BTreeMap<String, Node>,
    pub class: Option<MachineClass>,
    pub standing: Standing,
    pub settings: PoolSettings,
    /// While set, the creation of Machines is refused with this message.
    pub refusal: Option<&'static str>,
    /// Writes that were planned and have not ended, by the name of the planned object.
    pub in_flight: BTreeMap<String, Vec<Write>>,
    /// The class of every Machine that a plan has created.
    pub launches: Vec<String>,
    pub events: Vec<&'static str>,
    serial: u64,
}

pub fn rolling(surge: impl Into<Value>, unavailable: impl Into<Value>) -> Value {
    json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": surge.into(), "maxUnavailable": unavailable.into()}})
}

pub fn in_place(orchestration: &str, surge: i32, unavailable: i32) -> Value {
    let update = json!({"maxSurge": surge, "maxUnavailable": unavailable, "orchestrationType": orchestration});
    json!({"type": "InPlaceUpdate", "inPlaceUpdate": update})
}

pub fn recreate() -> Value {
    json!({"type": "Recreate"})
}

pub fn deployment(replicas: i32, strategy: Value) -> MachineDeployment {
    let class = json!({"kind": "MachineClass", "name": "v1"});
    let template = json!({"metadata": {"labels": {"name": POOL}}, "spec": {"class": class}});
    let selector = json!({"matchLabels": {"name": POOL}});
    let spec = json!({"replicas": replicas, "selector": selector, "strategy": strategy, "template": template});
    serde_json::from_value(json!({"metadata": {"name": POOL}, "spec": spec})).unwrap()
}

impl World {
    pub fn empty() -> Self {
        let now = "2027-01-01T00:00:00Z".parse().unwrap();
        Self { now, class: Some(MachineClass::default()), ..Self::default() }
    }

    /// A pool whose machines are all Running.
    pub fn with_pool(replicas: i32, strategy: Value) -> Self {
        let mut world = Self::empty();
        world.apply(Write::Create(deployment(replicas, strategy).into()));
        world.converge();
        world.launches.clear();
        world
    }

    pub fn pool(&self) -> &MachineDeployment {
        &self.deployments[POOL]
    }

    pub fn only_set(&self) -> &MachineSet {
        assert_eq!(self.sets.len(), 1);
        self.sets.values().next().unwrap()
    }

    pub fn condition(&self, kind: &str) -> Option<&PoolCondition> {
        self.pool().status.conditions.iter().find(|held| held.kind == kind)
    }

    pub fn reason(&self, kind: &str) -> Option<&str> {
        self.condition(kind).map(|held| held.reason.as_str())
    }

    pub fn names(&self) -> Vec<String> {
        self.machines.keys().cloned().collect()
    }

    pub fn names_in(&self, phase: Phase) -> Vec<String> {
        self.names().into_iter().filter(|name| self.machines[name].phase() == phase).collect()
    }

    pub fn deleting(&self) -> Vec<String> {
        self.names().into_iter().filter(|name| self.machines[name].metadata.is_deleting()).collect()
    }

    /// How many Machines are Running, and neither being deleted nor updated.
    pub fn serving(&self) -> usize {
        let selected = |node: &Node| node.metadata.label(herdsman_api::keys::label::SELECTED_FOR_UPDATE).is_some();
        let serves = |m: &&Machine| !m.metadata.is_deleting() && !self.nodes.get(m.name()).is_some_and(selected);
        self.machines.values().filter(|machine| machine.phase() == Phase::Running).filter(serves).count()
    }

    pub fn pass(&mut self, seconds: i64) {
        self.now += SignedDuration::from_secs(seconds);
    }

    pub fn edit_pool(&mut self, edit: impl FnOnce(&mut MachineDeployment)) {
        self.edit(self.pool().clone(), edit);
    }

    pub fn edit_machine(&mut self, name: &str, edit: impl FnOnce(&mut Machine)) {
        self.edit(self.machines[name].clone(), edit);
    }

    pub fn edit_node(&mut self, name: &str, edit: impl FnOnce(&mut Node)) {
        self.edit(self.nodes[name].clone(), edit);
    }

    pub fn edit<T: Into<AnyObject>>(&mut self, mut object: T, edit: impl FnOnce(&mut T)) {
        edit(&mut object);
        assert!(self.apply(Write::Update(object.into())));
    }

    pub fn roll_to(&mut self, class: &str) {
        self.edit_pool(|pool| pool.spec.template.spec.class.name = class.into());
    }

    pub fn scale(&mut self, replicas: i32) {
        self.edit_pool(|pool| pool.spec.replicas = replicas);
    }

    /// The names of the deployment and the sets.
    pub fn planned(&self) -> Vec<String> {
        self.deployments.keys().chain(self.sets.keys()).cloned().collect()
    }

    pub fn plan(&self, name: &str) -> Plan {
        let (class, standing, settings) = (self.class.as_ref(), &self.standing, &self.settings);
        let owner_of = |meta: &Meta| meta.controller().map(|owner| owner.uid.clone());
        let plan = if let Some(set) = self.sets.get(name) {
            let visible = |m: &&Machine| owner_of(&m.metadata).is_none_or(|uid| uid == set.metadata.uid);
            let (machines, deployment) = (self.machines.values().filter(visible).collect(), self.deployments.get(POOL));
            let write_error = self.refusal;
            plan_set(&SetView { set, machines, deployment, class, write_error, standing, settings }, self.now)
        } else if let Some(deployment) = self.deployments.get(name) {
            let members = self.sets.values().map(|set| {
                let owned =
                    self.machines.values().filter(|m| owner_of(&m.metadata).as_ref() == Some(&set.metadata.uid));
                let machines = owned.map(|machine| (machine, self.nodes.get(machine.name()))).collect();
                SetMembers { set, machines, busy: self.in_flight.contains_key(set.name()) }
            });
            let (sets, name_taken) = (members.collect(), &|name: &str| self.sets.contains_key(name));
            let view = DeploymentView { deployment, sets, name_taken, class, write_error: None, standing, settings };
            plan_deployment(&view, self.now)
        } else {
            Plan::default()
        };
        let mut uids: Vec<_> = plan.actions.iter().map(|write| &meta(write.object()).uid).collect();
        uids.retain(|uid| !uid.is_empty());
        uids.sort();
        assert!(uids.windows(2).all(|pair| pair[0] != pair[1]), "two writes to one object: {plan:#?}");
        assert!(plan.wake_at.is_none_or(|time| time > self.now), "a wake-up in the past: {plan:#?}");
        plan
    }

    /// Plans one object and carries the plan out. Says whether anything was written.
    pub fn step(&mut self, name: &str) -> bool {
        let plan = self.plan(name);
        self.events.extend(plan.events.iter().map(|event| event.reason));
        plan.actions.into_iter().map(|write| self.apply(write)).filter(|&written| written).count() > 0
    }

    /// Runs the planners until they write nothing more. Machines stay as they are.
    pub fn settle(&mut self) {
        for _ in 0..200 {
            if self.planned().iter().filter(|name| self.step(name)).count() == 0 {
                return;
            }
        }
        panic!("the planners never rest: {:#?}", self.planned().iter().map(|n| self.plan(n)).collect::<Vec<_>>());
    }

    /// Carries out a write as the API server would. Says whether it succeeded.
    pub fn apply(&mut self, write: Write) -> bool {
        if let Write::Create(AnyObject::Machine(machine)) = &write {
            if self.refusal.is_some() {
                return false;
            }
            self.launches.extend(machine.vm_id().is_none().then(|| machine.spec.class.name.clone()));
        }
        self.serial += 1;
        let (serial, now) = (self.serial, self.now);
        match write.object().clone() {
            AnyObject::Deployment(object) => store(&mut self.deployments, &write, *object, serial, now),
            AnyObject::Set(object) => store(&mut self.sets, &write, *object, serial, now),
            AnyObject::Machine(object) => store(&mut self.machines, &write, *object, serial, now),
            AnyObject::Node(object) => store(&mut self.nodes, &write, *object, serial, now),
            other => panic!("pools do not write {other:?}"),
        }
    }
}

fn meta(object: &AnyObject) -> &Meta {
    match object {
        AnyObject::Deployment(object) => object.meta(),
        AnyObject::Set(object) => object.meta(),
        AnyObject::Machine(object) => object.meta(),
        AnyObject::Node(object) => object.meta(),
        other => panic!("pools do not write {other:?}"),
    }
}

/// The kinds, with a way to tell that a write has changed the spec.
trait Stored: Object {
    fn same_spec(&self, other: &Self) -> bool;
}

macro_rules! stored {
    ($($kind:ty),*) => {$(
        impl Stored for $kind {
            fn same_spec(&self, other: &Self) -> bool {
                self.spec == other.spec
            }
        }
    )*};
}
stored!(MachineDeployment, MachineSet, Machine, Node);

fn store<T: Stored>(all: &mut BTreeMap<String, T>, write: &Write, mut object: T, serial: u64, now: Timestamp) -> bool {
    let held = all.get(object.name());
    let spec_changed = held.is_none_or(|held| !held.same_spec(&object));
    let meta = object.meta_mut();
    match (write, held) {
        (Write::Create(_), None) => {
            if meta.name.is_empty() {
                meta.name = format!("{}{serial:05}", meta.generate_name);
            }
            (meta.uid, meta.generation, meta.creation_timestamp) = (format!("uid-{serial}"), 0, Some(now.into()));
        }
        (Write::Create(_), Some(_)) | (_, None) => return false,
        (_, Some(held)) if held.meta().resource_version != meta.resource_version => return false,
        (Write::Delete(_), _) => meta.deletion_timestamp = meta.deletion_timestamp.or(Some(now.into())),
        _ => {}
    }
    meta.generation += i64::from(spec_changed);
    meta.resource_version = serial.to_string();
    if meta.is_deleting() && meta.finalizers.is_empty() {
        all.remove(object.name());
    } else {
        all.insert(object.name().into(), object);
    }
    true
}
