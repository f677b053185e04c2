//! Snapshots for the planner of machines, and handing its actions on.

use std::collections::HashMap;
use std::sync::Arc;

use herdsman_api::Object;
use herdsman_api::core::Node;
use herdsman_api::mcm::Machine;
use herdsman_plan::census::{Census, Entry};
use herdsman_plan::machine::{self, Action, Backoff, ClassView, CloudView, Fenced, MachineView, Memo};
use herdsman_plan::reason::{Cause, Reason};
use herdsman_plan::sighting::Sighting;
use jiff::Timestamp;

use super::engine::{Engine, Key, Queue};
use super::launches::Place;
use super::writes::Order;
use crate::engine::Mode;
use crate::recorder::Subject;
use crate::store::Change;

/// What is remembered of one Machine.
#[derive(Default)]
pub struct Tracked {
    pub uid: String,
    pub memo: Memo,
    pub place: Option<Place>,
    /// Whether the evidence for its drain has been recorded.
    pub drain_recorded: bool,
    entry: Entry,
    /// Whether the write that gives up on it is in flight.
    giving_up: bool,
}

/// How the launches of one pool are going.
#[derive(Default)]
pub struct Launching {
    pub backoff: Option<Backoff>,
    /// Each queued or running launch holds a clone.
    pub active: Arc<()>,
}

/// What is remembered of all machines.
#[derive(Default)]
pub struct Machines {
    /// Boxed, since up to half of a table is empty.
    pub by_name: HashMap<Arc<str>, Box<Tracked>>,
    pub census: Census,
    /// By [`pool_of`].
    pub launching: HashMap<String, Launching>,
}

/// The UID that a machine shares with those whose launches succeed and fail as its own do.
pub fn pool_of(machine: &Machine) -> &str {
    machine.metadata.controller().map_or(&machine.metadata.uid, |owner| &owner.uid)
}

impl Machines {
    /// The memory of a Machine, unless another has taken its name since.
    pub fn of(&mut self, machine: &Machine) -> Option<&mut Tracked> {
        self.by_name.get_mut(machine.name()).map(Box::as_mut).filter(|tracked| tracked.uid == machine.metadata.uid)
    }

    /// Ends every back-off of these machines, because their class has changed.
    pub fn retry_class<'a>(&mut self, machines: impl Iterator<Item = &'a Machine>) {
        for machine in machines {
            self.of(machine).into_iter().for_each(|tracked| tracked.memo.retry_now());
            self.launching.get_mut(pool_of(machine)).into_iter().for_each(|pool| pool.backoff = None);
        }
    }

    pub fn writes_ended(&mut self, name: &str) {
        if let Some(tracked) = self.by_name.get_mut(name) {
            tracked.giving_up = false;
        }
    }
}

impl Engine {
    pub fn sighting_of(&self, machine: &Machine) -> Option<&Sighting> {
        self.listings.inventory.get(machine.vm_id()?)
    }

    pub fn node_of(&self, machine: &Machine) -> Option<&Node> {
        let (by_id, by_name) = self.world.nodes_near(machine);
        machine::node_of(machine, self.sighting_of(machine), by_id, by_name)
    }

    /// Starts and ends the memory of a Machine, and touches what its coming or going bears on.
    pub fn track_machine(&mut self, change: &Change<Machine>) {
        let now = Timestamp::now();
        let (old, new) = (change.old.as_deref(), change.new.as_deref());
        let identity = |machine: &Machine| (machine.metadata.uid.clone(), machine.spec.class.name.clone());
        if old.map(identity) == new.map(identity) {
            return;
        }
        for machine in change.both() {
            self.classes.note_use(&machine.spec.class.name, now);
            self.agenda.touch(Queue::Class, &machine.spec.class.name);
        }
        if old.map(|old| &old.metadata.uid) == new.map(|new| &new.metadata.uid) {
            return self.machines.retry_class(new.into_iter());
        }
        if let Some(old) = old {
            self.forget_machine(old, now);
        }
        if let Some(new) = new {
            // Whatever was there when the caches were first filled, an earlier leader may have launched.
            let memo = if self.world.machines.has_been_listed {
                Memo::default()
            } else {
                Memo::inherited(self.standing.leading_since)
            };
            let tracked = Tracked { uid: new.metadata.uid.clone(), memo, ..Tracked::default() };
            self.machines.by_name.insert(new.name().into(), tracked.into());
            if !self.world.machines.has_been_listed && new.vm_id().is_none() {
                self.tokens.suspect(new);
            }
        }
    }

    fn forget_machine(&mut self, machine: &Machine, now: Timestamp) {
        if let Some(tracked) = self.machines.by_name.remove(machine.name()) {
            self.machines.census.replace(&tracked.entry, &Entry::default(), now);
        }
        if self.world.machines_of(pool_of(machine)).next().is_none() {
            self.machines.launching.remove(pool_of(machine));
        }
        self.tokens.forget(machine);
        self.drains.forget(machine.name());
        self.retire_if_unused(machine.vm_id().unwrap_or_default());
        let (by_id, by_name) = self.world.nodes_near(machine);
        self.agenda.touch_all(Queue::Node, by_id.into_iter().chain(by_name));
    }

    /// Brings the census up to date, so that no machine is judged before all the news is in.
    pub fn recount(&mut self, now: Timestamp) {
        if self.agenda.recount.is_empty() || !matches!(self.vigil.mode, Mode::Working | Mode::Frozen) {
            return;
        }
        for name in std::mem::take(&mut self.agenda.recount) {
            let Some(machine) = self.world.machines.get(&name) else { continue };
            let mut entry = Entry::of(machine, self.node_of(machine), self.sighting_of(machine));
            let Some(tracked) = self.machines.by_name.get_mut(&name) else { continue };
            entry.in_transit |= tracked.giving_up;
            if entry != tracked.entry {
                self.machines.census.replace(&tracked.entry, &entry, now);
                tracked.entry = entry;
            }
        }
        if self.machines.census.judge(now) {
            self.agenda.touch_all(Queue::Machine, self.world.machines.all());
        }
    }

    pub fn plan_machine(&mut self, key: &Key, now: Timestamp) {
        let Some(machine) = self.world.machines.get(&key.name).cloned() else { return drop(self.writing.remove(key)) };
        let refusal = self.refusal(key).map(|error| Reason::new(Cause::WriteRefused, error));
        let draining = self.drains.watches(&key.name).then(|| self.node_of(&machine).cloned()).flatten();
        let Some(tracked) = self.machines.of(&machine) else { return };
        tracked.memo.write_refusal = refusal;
        if let (Some(drain), Some(node)) = (&mut tracked.memo.drain, &draining) {
            drain.observe(node, now);
        }
        let Some(plan) = self.view(&machine, now).map(|view| machine::plan_machine(&view, now)) else { return };
        self.agenda.schedule.heed(key, &plan, now);
        let (subject, mut orders) = (Subject::of(&*machine), Vec::new());
        self.shared.control.rehearsal().into_iter().for_each(|it| it.note_wait(&subject, plan.reason.as_ref()));
        for action in plan.actions {
            match action {
                _ if self.rehearse(&machine, &action) => {}
                Action::Write(write) => orders.push(Order { write, fenced: None }),
                Action::Fenced(fenced, write) => {
                    if let (Fenced::Replace(_), Some(tracked)) = (&fenced, self.machines.of(&machine)) {
                        tracked.giving_up = true;
                        self.agenda.recount.push(key.name.clone());
                    }
                    orders.push(Order { write, fenced: Some(fenced) });
                }
                Action::Call(call) => self.call(&machine, call, now),
                Action::QueueForLaunch => self.queue_for_launch(&machine, now),
                Action::LeaveQueue => self.leave_queue(&machine),
                Action::WatchPods(node) => self.watch_pods(&machine, node),
                Action::ForgetPods => self.forget_pods(&machine),
                Action::RenewRetries(pod_uid) => {
                    let drain = self.machines.of(&machine).and_then(|tracked| tracked.memo.drain.as_mut());
                    drain.into_iter().for_each(|drain| drain.renew_retries(&pod_uid));
                }
                Action::RemovePod(clearance, removal, pod) => self.remove_pod(&machine, clearance, removal, *pod, now),
            }
        }
        self.write_all(key, subject, orders, plan.events);
    }

    /// Leaves the evidence for a destructive write. A drain has many steps, and is recorded once.
    pub fn record_fenced(&mut self, key: &Key, subject: &Subject, fenced: &Fenced) {
        match fenced {
            Fenced::Replace(clearance) => self.shared.record_act(subject, clearance),
            Fenced::Drain(clearance) => {
                if self
                    .machines
                    .by_name
                    .get_mut(&key.name)
                    .is_none_or(|tracked| !std::mem::replace(&mut tracked.drain_recorded, true))
                {
                    self.shared.record_act(subject, clearance);
                }
            }
        }
    }

    fn view<'a>(&'a self, machine: &'a Machine, now: Timestamp) -> Option<MachineView<'a>> {
        let tracked = self.machines.by_name.get(machine.name())?;
        let (node, sighting) = (self.node_of(machine), self.sighting_of(machine));
        let link = self.classes.link(&machine.spec.class.name);
        let listing = link.and_then(|link| self.listings.by_access.get(&link.access));
        let is_foreign =
            |named: &Node| named.vm_id().is_some() || named.metadata.created() < machine.metadata.created();
        Some(MachineView {
            machine,
            memo: &tracked.memo,
            class: self.class_view(machine, sighting),
            cloud: CloudView {
                listed_at: listing.and_then(|listing| listing.at),
                listing_failure: listing.and_then(|listing| listing.failure.as_ref()),
                sighting,
                namesakes: link
                    .map_or_default(|link| self.listings.inventory.named(&link.access, machine.name()).collect()),
                rival: listing.and_then(|listing| listing.rival.as_ref()),
            },
            node,
            node_name_taken: node.is_none() && self.world.nodes_near(machine).1.is_some_and(is_foreign),
            token: self.tokens.state(machine, self.world.class(&machine.spec.class.name)),
            drain: self.drain_view(machine.name(), &tracked.memo),
            brakes: self.machines.census.brakes(&tracked.entry, now),
            rush_ends: self.agenda.rush_ends(now),
            standing: &self.standing,
            settings: &self.shared.options.machines,
        })
    }

    fn class_view(&self, machine: &Machine, sighting: Option<&Sighting>) -> ClassView<'_> {
        static NO_CAPACITY: std::collections::BTreeMap<String, herdsman_api::Quantity> =
            std::collections::BTreeMap::new();
        let name = &machine.spec.class.name;
        let (Some(stored), Some(read)) = (self.world.class(name), self.classes.get(name)) else {
            let reason = match name.as_str() {
                "" => Reason::invalid("spec.class.name", "is required"),
                _ => Reason::new(Cause::ClassMissing, format!("spec.class.name: there is no MachineClass {name:?}")),
            };
            return ClassView { no_access: Some(reason.clone()), no_recipe: Some(reason), ..ClassView::default() };
        };
        let in_class = |reason: &Reason| Reason::new(reason.cause, format!("MachineClass {name}: {}", reason.detail));
        let in_machine = |invalid: herdsman_cloud::Invalid| Reason::invalid(&invalid.field, invalid.problem);
        let pool = self.machines.launching.get(pool_of(machine));
        ClassView {
            no_access: match &read.link {
                Ok(link) if machine.vm_id().is_some() => {
                    link.access.vm_id(&machine.spec.provider_id).err().map(in_machine)
                }
                link => link.as_ref().err().map(in_class),
            },
            no_recipe: match &read.recipe {
                Ok(recipe) if machine.vm_id().is_none() => recipe.check(machine).err().map(in_machine),
                recipe => recipe.as_ref().err().map(in_class),
            },
            guarded: read.guarded,
            needs_setup: read
                .recipe
                .as_ref()
                .ok()
                .zip(sighting.and_then(|seen| seen.vm.as_ref()))
                .is_some_and(|(recipe, vm)| recipe.needs_setup(vm)),
            backoff: pool.and_then(|pool| pool.backoff.as_ref()),
            pool_launching: pool.is_some_and(|pool| Arc::strong_count(&pool.active) > 1),
            virtual_capacity: Some(stored.node_template.as_ref().map_or(&NO_CAPACITY, |shape| &shape.virtual_capacity)),
        }
    }
}
