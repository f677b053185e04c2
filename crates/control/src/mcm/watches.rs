//! Keeping the caches full, and working out what each change bears on.

use herdsman_api::Object;
use herdsman_api::core::{Node, PodDisruptionBudget, Secret, VolumeAttachment};
use herdsman_api::mcm::{Machine, MachineClass, MachineDeployment, MachineSet};
use jiff::Timestamp;

use super::Role;
use super::engine::{Engine, Queue, Shared};
use super::world::{NOBODY, World, controller};
use crate::cluster::{Cluster, Filter, WatchEvent};
use crate::engine::{Feed, UNWANTED_SECRETS};
use crate::store::{Change, Store};

/// A kind that is cached.
pub trait Cached: Object {
    /// Whether it lives in the target cluster.
    const IN_TARGET: bool;

    fn store(world: &mut World) -> &mut Store<Self>;

    /// Touches whatever depends on the object.
    fn changed(engine: &mut Engine, change: &Change<Self>);

    fn cluster(shared: &Shared) -> &Cluster {
        if Self::IN_TARGET { shared.target() } else { &shared.control }
    }
}

macro_rules! cached {
    ($($kind:ty: $store:ident, $in_target:literal, $changed:ident;)*) => {$(
        impl Cached for $kind {
            const IN_TARGET: bool = $in_target;

            fn store(world: &mut World) -> &mut Store<Self> {
                &mut world.$store
            }

            fn changed(engine: &mut Engine, change: &Change<Self>) {
                engine.$changed(change);
            }
        }
    )*};
}

cached! {
    MachineDeployment: deployments, false, deployment_changed;
    MachineSet: sets, false, set_changed;
    Machine: machines, false, machine_changed;
    MachineClass: classes, false, class_changed;
    Secret: secrets, false, secret_changed;
    Node: nodes, true, node_changed;
    PodDisruptionBudget: budgets, true, budget_changed;
    VolumeAttachment: attachments, true, attachment_changed;
}

impl Engine {
    pub fn start_watches(&mut self) {
        let shared = self.shared.clone();
        let (options, has_target) = (&shared.options, shared.target.is_some());
        let (pools, machines) = (options.plays(Role::Deployments), options.plays(Role::Machines));
        let here = Filter::namespace(&options.namespace);
        self.start_watch::<MachineDeployment>(pools, here.clone());
        self.start_watch::<MachineSet>(pools, here.clone());
        self.start_watch::<Machine>(true, here.clone());
        self.start_watch::<MachineClass>(true, here.clone());
        self.start_watch::<Secret>(machines, Filter { fields: UNWANTED_SECRETS.into(), ..here });
        self.start_watch::<Node>(has_target, Filter::default());
        self.start_watch::<PodDisruptionBudget>(has_target && machines, Filter::default());
        self.start_watch::<VolumeAttachment>(has_target && machines, Filter::default());
        self.load_tokens(has_target && machines);
    }

    fn start_watch<T: Cached>(&mut self, needed: bool, filter: Filter) {
        if needed {
            let (shared, gate) = (&self.shared, &self.shared.gate);
            let probe = gate.target.as_ref().filter(|_| T::IN_TARGET).unwrap_or(&gate.control).clone();
            let follow = Self::feed::<T>().follow(T::cluster(shared).clone(), filter, probe, shared.mailbox.clone());
            self.spawn(follow, |_, ()| {});
        } else {
            T::store(&mut self.world).synced = true;
        }
    }

    pub fn knows_control(&self) -> bool {
        let World { deployments, sets, machines, classes, secrets, .. } = &self.world;
        deployments.synced && sets.synced && machines.synced && classes.synced && secrets.synced
    }

    pub fn knows_target(&self) -> bool {
        self.world.nodes.synced && self.world.budgets.synced && self.world.attachments.synced && self.tokens.loaded
    }

    /// Takes in news of an object, from a watch or from the answer to a request.
    pub fn learn<T: Cached>(&mut self, event: WatchEvent<T>) {
        Self::feed().learn(self, event);
    }

    fn feed<T: Cached>() -> Feed<Self, T> {
        Feed { store: |engine| T::store(&mut engine.world), changed: T::changed }
    }

    /// An object's own change may mend what made its writes fail, so it ends their back-off.
    fn touch_self<T: Object>(&mut self, queue: Queue, change: &Change<T>) {
        let Some(object) = change.both().last() else { return };
        let key = queue.key(object.name());
        if self.writing.get(&key).is_some_and(|writing| writing.is_failing()) {
            self.agenda.schedule.rest(&key, Timestamp::UNIX_EPOCH);
        }
        self.agenda.touch(queue, object.name());
    }

    fn deployment_changed(&mut self, change: &Change<MachineDeployment>) {
        self.touch_self(Queue::Deployment, change);
        for pool in change.both() {
            self.agenda.touch_all(Queue::Set, self.world.sets_of(&pool.metadata.uid).chain(self.world.sets_of(NOBODY)));
        }
    }

    fn set_changed(&mut self, change: &Change<MachineSet>) {
        self.touch_self(Queue::Set, change);
        change.both().for_each(|set| self.touch_deployment_of(set.metadata.controller().map(|owner| &*owner.name)));
    }

    fn touch_deployment_of(&mut self, owner: Option<&str>) {
        match owner {
            Some(owner) => self.agenda.touch(Queue::Deployment, owner),
            None => self.agenda.touch_all(Queue::Deployment, self.world.deployments.all()),
        }
    }

    fn machine_changed(&mut self, change: &Change<Machine>) {
        if let Some(old) = &change.old {
            self.shared.telemetry.machine_changed(old, change.new.as_deref(), self.world.class(&old.spec.class.name));
        }
        if self.shared.options.plays(Role::Machines) {
            self.track_machine(change);
        }
        self.touch_self(Queue::Machine, change);
        for machine in change.both() {
            let Some(owner) = machine.metadata.controller() else {
                self.agenda.touch_all(Queue::Set, self.world.sets.all());
                continue;
            };
            self.agenda.touch(Queue::Set, &owner.name);
            if let Some(set) = controller(&self.world.sets, &machine.metadata)
                .map(|set| set.metadata.controller().map(|owner| owner.name.clone()))
            {
                self.touch_deployment_of(set.as_deref());
            }
        }
    }

    fn class_changed(&mut self, change: &Change<MachineClass>) {
        self.touch_self(Queue::Class, change);
        let (world, agenda) = (&self.world, &mut self.agenda);
        for class in change.both() {
            class.secret_refs().for_each(|(_, secret)| agenda.touch(Queue::Secret, &secret.name));
            agenda.touch_all(
                Queue::Set,
                world.sets.all().filter(|set| set.spec.template.spec.class.name == class.name()),
            );
            agenda.touch_all(
                Queue::Deployment,
                world.deployments.all().filter(|pool| pool.spec.template.spec.class.name == class.name()),
            );
        }
        if let Some(class) = change.both().last() {
            self.read_class(class.name());
        }
    }

    fn secret_changed(&mut self, change: &Change<Secret>) {
        self.touch_self(Queue::Secret, change);
        let Some(secret) = change.both().last() else { return };
        let users: Vec<_> = self.classes_using(secret.name()).map(|class| class.name().to_owned()).collect();
        users.iter().for_each(|class| self.read_class(class));
    }

    fn node_changed(&mut self, change: &Change<Node>) {
        // A heartbeat changes nothing that a deployment looks at.
        let bears_on_pool = match (&change.old, &change.new) {
            (Some(old), Some(new)) => {
                let reasons = |node: &Node| {
                    node.status.conditions.iter().map(|condition| condition.reason.clone()).collect::<Vec<_>>()
                };
                (&old.spec, &old.metadata.labels, &old.metadata.annotations)
                    != (&new.spec, &new.metadata.labels, &new.metadata.annotations)
                    || reasons(old) != reasons(new)
            }
            _ => true,
        };
        for node in change.both() {
            self.listings.never_joined.remove(node.vm_id().unwrap_or_default());
            for machine in self.world.machines_near(node) {
                self.listings.never_joined.remove(machine.vm_id().unwrap_or_default());
                self.agenda.touch(Queue::Machine, machine.name());
                let pool = controller(&self.world.sets, &machine.metadata).and_then(|set| set.metadata.controller());
                if let Some(pool) = pool.filter(|_| bears_on_pool) {
                    self.agenda.touch(Queue::Deployment, &pool.name);
                }
            }
        }
        self.touch_self(Queue::Node, change);
    }
}
