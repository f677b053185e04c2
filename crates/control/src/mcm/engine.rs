//! The one task that owns the caches and plans from them.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use herdsman_api::Object;
use herdsman_cloud::Clouds;
use herdsman_plan::fence::{Act, Clearance};
use herdsman_plan::standing::after;
use herdsman_plan::standing::{Freeze, Standing};
use jiff::{SignedDuration, Timestamp};
use tokio::task::AbortHandle;

use super::classes::Classes;
use super::listings::Listings;
use super::machines::Machines;
use super::metrics::Telemetry;
use super::pods::Drains;
use super::pools::Pools;
use super::tokens::Tokens;
use super::world::World;
use super::{Options, Role};
use crate::cluster::{CONCURRENCY, Cluster};
use crate::engine::{
    Letters, MAX_SLEEP, Mailbox, Mode, PLANS_PER_TURN, SHORT_SLEEP, Tasks, Vigil, WRITE_BACKLOG, Writing, drive,
};
use crate::gate::Gate;
use crate::recorder::{Recorder, Subject};
use crate::schedule::Schedule;

/// A rush is over once no write has queued for this long.
const RUSH_FADES: SignedDuration = SignedDuration::from_millis(500);
/// For how long a set that goes from batch to batch may keep other objects waiting.
const RIGHT_OF_WAY: SignedDuration = SignedDuration::from_secs(3);

/// What the engine shares with its tasks and the HTTP server.
pub struct Shared {
    pub options: Options,
    pub control: Cluster,
    pub target: Option<Cluster>,
    pub clouds: Clouds,
    pub gate: Arc<Gate>,
    pub recorder: Recorder,
    pub telemetry: Arc<Telemetry>,
    pub mailbox: Mailbox<Engine>,
}

impl Shared {
    /// Leaves the evidence for an act that has passed the fence: a log line, an event and a count.
    pub fn record_act<A: Act>(&self, subject: &Subject, clearance: &Clearance<A>) {
        self.telemetry.common.record_act(&self.recorder, subject, clearance);
    }

    /// Without a target cluster no Node is known, so nothing asks for it.
    pub fn target(&self) -> &Cluster {
        self.target.as_ref().unwrap_or(&self.control)
    }
}

/// The kinds of thing that are planned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Queue {
    Deployment,
    Set,
    Machine,
    Class,
    Secret,
    Node,
    /// The listings of the clouds, and the sweeps that follow them.
    Listings,
}

/// One thing to plan.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub queue: Queue,
    pub name: Arc<str>,
}

impl Queue {
    pub fn key(self, name: &str) -> Key {
        Key { queue: self, name: name.into() }
    }

    pub fn role(self) -> Role {
        if matches!(self, Self::Deployment | Self::Set) { Role::Deployments } else { Role::Machines }
    }
}

/// The keys to plan. It stands apart, so that keys can be touched while the caches are being read.
pub struct Agenda {
    pub schedule: Schedule<Key>,
    /// The machines whose entry in the census may be out of date.
    pub recount: Vec<Arc<str>>,
    /// When writes last queued for a turn.
    queued_at: Timestamp,
    shared: Arc<Shared>,
}

impl Agenda {
    pub fn touch(&mut self, queue: Queue, name: &str) {
        if !self.shared.options.plays(queue.role()) {
            return;
        }
        let key = queue.key(name);
        if queue == Queue::Machine {
            self.recount.push(key.name.clone());
        }
        if self.schedule.touch(key, Timestamp::now()) {
            self.shared.telemetry.queued(queue);
        }
    }

    /// Touches an object whose work has come a step further. Work that has begun goes first, so that it ends sooner.
    pub fn carry_on(&mut self, queue: Queue, name: &str) {
        self.touch(queue, name);
        let schedule = &mut self.schedule;
        if queue == Queue::Machine
            || schedule.oldest_touch().is_none_or(|at| Timestamp::now() < after(at, RIGHT_OF_WAY))
        {
            schedule.hasten(&queue.key(name));
        }
    }

    /// While writes queue for the API server: the time by which that is over, unless more come.
    pub fn rush_ends(&self, now: Timestamp) -> Option<Timestamp> {
        Some(after(self.queued_at, RUSH_FADES)).filter(|&end| now < end)
    }

    pub fn touch_all<'a, T: Object>(&mut self, queue: Queue, objects: impl IntoIterator<Item = &'a T>) {
        objects.into_iter().for_each(|object| self.touch(queue, object.name()));
    }
}

pub struct Engine {
    pub shared: Arc<Shared>,
    pub world: World,
    pub agenda: Agenda,
    pub standing: Standing,
    pub writing: HashMap<Key, Writing>,
    pub pools: Pools,
    pub machines: Machines,
    pub classes: Classes,
    pub listings: Listings,
    pub tokens: Tokens,
    pub drains: Drains,
    pub vigil: Vigil,
    pub tasks: Tasks<Engine>,
}

impl Engine {
    /// Waits for the leadership, fills the caches, and works for ever.
    pub async fn run(shared: Arc<Shared>, letters: Letters<Self>) -> Infallible {
        drive(shared.gate.leadership.clone(), letters, || Self::start(shared), Self::turn).await
    }

    pub fn start(shared: Arc<Shared>) -> Self {
        let (vigil, standing) = Vigil::new(shared.options.freeze_after);
        let mut engine = Self {
            world: World::default(),
            agenda: Agenda {
                schedule: Schedule::default(),
                recount: Vec::new(),
                queued_at: Timestamp::UNIX_EPOCH,
                shared: shared.clone(),
            },
            standing,
            writing: HashMap::new(),
            pools: Pools::default(),
            machines: Machines::default(),
            classes: Classes::default(),
            listings: Listings::default(),
            tokens: Tokens::default(),
            drains: Drains::default(),
            vigil,
            tasks: Tasks::new(&shared.mailbox),
            shared,
        };
        engine.start_watches();
        engine
    }

    /// Runs `work` in the background, and then `done` on the engine.
    pub fn spawn<T: Send + 'static>(
        &mut self,
        work: impl Future<Output = T> + Send + 'static,
        done: impl FnOnce(&mut Engine, T) + Send + 'static,
    ) -> AbortHandle {
        self.tasks.spawn(work, done)
    }

    /// Plans what is due, and says how long there is nothing to do.
    pub fn turn(&mut self) -> Duration {
        self.tasks.reap();
        let (knows_control, knows_target) = (self.knows_control(), self.knows_target());
        if self.vigil.take_stock(&mut self.standing, &self.shared.gate, knows_control, knows_target) {
            self.shared.telemetry.common.set_mode(self.vigil.mode);
            self.touch_everything();
        }
        let mode = self.vigil.mode;
        let may_plan = mode == Mode::Working || (mode == Mode::Frozen && self.standing.freeze == Some(Freeze::Target));
        if !may_plan {
            self.agenda.recount.clear();
            return SHORT_SLEEP;
        }
        for _ in 0..PLANS_PER_TURN {
            let (now, writes) = (Timestamp::now(), self.agenda.schedule.writes());
            if writes > CONCURRENCY as usize && self.shared.control.rehearsal().is_none() {
                self.agenda.queued_at = now;
            }
            // Tokens are no plan's writes, but queue like them.
            if writes >= WRITE_BACKLOG
                || (mode == Mode::Working && self.shared.target().queue_length() >= WRITE_BACKLOG)
            {
                return SHORT_SLEEP;
            }
            self.recount(now);
            let Some((key, queued_at)) = self.agenda.schedule.next(now) else { break };
            self.plan(&key, now);
            self.agenda.schedule.tidy(&key, now);
            self.shared.telemetry.planned(
                key.queue,
                now.duration_since(queued_at),
                Timestamp::now().duration_since(now),
            );
        }
        self.agenda.schedule.idle_time().min(if mode == Mode::Working { MAX_SLEEP } else { SHORT_SLEEP })
    }

    fn plan(&mut self, key: &Key, now: Timestamp) {
        if self.agenda.schedule.is_writing(key) {
            return;
        }
        match key.queue {
            Queue::Deployment => self.plan_deployment(key, now),
            Queue::Set => self.plan_set(key, now),
            Queue::Machine => self.plan_machine(key, now),
            Queue::Class => self.plan_class(key, now),
            Queue::Secret => self.plan_secret(key),
            Queue::Node => self.plan_node(key, now),
            Queue::Listings => self.plan_listings(key, now),
        }
    }

    fn touch_everything(&mut self) {
        let (world, agenda) = (&self.world, &mut self.agenda);
        agenda.touch_all(Queue::Class, world.classes.all());
        agenda.touch_all(Queue::Secret, world.secrets.all());
        agenda.touch(Queue::Listings, "");
        agenda.touch_all(Queue::Deployment, world.deployments.all());
        agenda.touch_all(Queue::Set, world.sets.all());
        agenda.touch_all(Queue::Machine, world.machines.all());
        agenda.touch_all(Queue::Node, world.nodes.all());
    }
}
