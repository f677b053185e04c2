//! The one task that owns the caches and plans from them.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use herdsman_api::Object;
use herdsman_cloud::Clouds;
use herdsman_plan::fence::{Act, Clearance};
use herdsman_plan::standing::{Freeze, Standing, after};
use herdsman_plan::{Event, Plan};
use jiff::{SignedDuration, Timestamp};
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinSet};

use super::classes::Classes;
use super::listings::Listings;
use super::machines::Machines;
use super::metrics::Telemetry;
use super::pods::Drains;
use super::pools::Pools;
use super::tokens::Tokens;
use super::world::World;
use super::writes::Writing;
use super::{Options, Role};
use crate::cluster::Cluster;
use crate::gate::{Gate, Needs};
use crate::recorder::{Recorder, Subject};
use crate::schedule::Schedule;

/// How many plans are made before requests and watches get the thread back.
const PLANS_PER_TURN: usize = 64;
/// With this many writes in flight, a plan would only wait and grow stale, so it is made later.
const WRITE_BACKLOG: usize = 64;
const LETTERS_PER_TURN: usize = 512;
const MAX_SLEEP: Duration = Duration::from_secs(30);
/// How often the standing is looked at while something is down or slow.
const SHORT_SLEEP: Duration = Duration::from_millis(100);
const MAX_FREEZES_KEPT: usize = 1000;

/// What the engine shares with its tasks and the HTTP server.
pub struct Shared {
    pub options: Options,
    pub control: Cluster,
    pub target: Option<Cluster>,
    pub clouds: Clouds,
    pub gate: Arc<Gate>,
    pub recorder: Recorder,
    pub telemetry: Arc<Telemetry>,
    pub mailbox: Mailbox,
}

impl Shared {
    /// Leaves the evidence for an act that has passed the fence: a log line, an event and a count.
    pub fn record_act<A: Act>(&self, subject: &Subject, clearance: &Clearance<A>) {
        self.telemetry.passed(A::EVENT);
        self.recorder.record(subject, Event::normal(A::EVENT, clearance.evidence()));
    }

    /// Without a target cluster no Node is known, so nothing asks for it.
    pub fn target(&self) -> &Cluster {
        self.target.as_ref().unwrap_or(&self.control)
    }
}

type Letter = Box<dyn FnOnce(&mut Engine) + Send>;

/// How other tasks have something done to the engine.
pub struct Mailbox(mpsc::UnboundedSender<Letter>);

impl Mailbox {
    pub fn new() -> (Self, mpsc::UnboundedReceiver<Letter>) {
        let (sender, letters) = mpsc::unbounded_channel();
        (Self(sender), letters)
    }

    pub fn send(&self, letter: impl FnOnce(&mut Engine) + Send + 'static) {
        let _ = self.0.send(Box::new(letter));
    }

    /// Has the engine work something out. There is no answer until this process leads.
    pub async fn ask<T: Send + 'static>(&self, question: impl FnOnce(&mut Engine) -> T + Send + 'static) -> Option<T> {
        let (sender, answer) = tokio::sync::oneshot::channel();
        self.send(move |engine| drop(sender.send(question(engine))));
        answer.await.ok()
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

/// How far the controller can act.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// It does not lead yet, or its caches are filling.
    #[default]
    Starting,
    /// All is well.
    Working,
    /// Something has just stopped answering. Nothing is planned, and nothing is said on objects yet.
    Holding,
    /// That has lasted.
    Frozen,
}

/// The keys to plan. It stands apart, so that keys can be touched while the caches are being read.
pub struct Agenda {
    pub schedule: Schedule<Key>,
    /// The machines whose entry in the census may be out of date.
    pub recount: Vec<Arc<str>>,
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
    pub mode: Mode,
    /// Since when the controller has not been able to act.
    blind_since: Option<Timestamp>,
    tasks: JoinSet<()>,
}

impl Engine {
    /// Waits for the leadership, fills the caches, and works for ever.
    pub async fn run(shared: Arc<Shared>, mut letters: mpsc::UnboundedReceiver<Letter>) -> Infallible {
        let mut leadership = shared.gate.leadership.clone();
        while !leadership.holds() {
            leadership.changed().await;
        }
        let mut engine = Self::new(shared);
        engine.start_watches();
        let mut batch = Vec::new();
        loop {
            let pause = engine.turn();
            if pause.is_zero() {
                tokio::task::yield_now().await;
                batch.extend(std::iter::from_fn(|| letters.try_recv().ok()).take(LETTERS_PER_TURN));
            } else {
                tokio::select! {
                    _ = letters.recv_many(&mut batch, LETTERS_PER_TURN) => {}
                    () = leadership.changed() => {}
                    () = tokio::time::sleep(pause) => {}
                }
            }
            batch.drain(..).for_each(|letter| letter(&mut engine));
        }
    }

    fn new(shared: Arc<Shared>) -> Self {
        let now = Timestamp::now();
        Self {
            world: World::default(),
            agenda: Agenda { schedule: Schedule::default(), recount: Vec::new(), shared: shared.clone() },
            standing: Standing { leading_since: now, freeze: Some(Freeze::Control), ..Standing::default() },
            writing: HashMap::new(),
            pools: Pools::default(),
            machines: Machines::default(),
            classes: Classes::default(),
            listings: Listings::default(),
            tokens: Tokens::default(),
            drains: Drains::default(),
            mode: Mode::Starting,
            blind_since: Some(now),
            tasks: JoinSet::new(),
            shared,
        }
    }

    /// Runs `work` in the background, and then `done` on the engine.
    pub fn spawn<T: Send + 'static>(
        &mut self,
        work: impl Future<Output = T> + Send + 'static,
        done: impl FnOnce(&mut Engine, T) + Send + 'static,
    ) -> AbortHandle {
        let shared = self.shared.clone();
        self.tasks.spawn(async move {
            let outcome = work.await;
            shared.mailbox.send(move |engine| done(engine, outcome));
        })
    }

    /// Plans what is due, and says how long there is nothing to do.
    fn turn(&mut self) -> Duration {
        while let Some(ended) = self.tasks.try_join_next() {
            // An object whose task has died would wait for ever; a restart picks it up again.
            if let Some(panic) = ended.err().and_then(|error| error.try_into_panic().ok()) {
                std::panic::resume_unwind(panic);
            }
        }
        self.take_stock(Timestamp::now());
        let may_plan =
            self.mode == Mode::Working || (self.mode == Mode::Frozen && self.standing.freeze == Some(Freeze::Target));
        if !may_plan {
            self.agenda.recount.clear();
            return SHORT_SLEEP;
        }
        for _ in 0..PLANS_PER_TURN {
            if self.agenda.schedule.writes() >= WRITE_BACKLOG {
                return SHORT_SLEEP;
            }
            let now = Timestamp::now();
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
        let until_due = self
            .agenda
            .schedule
            .next_due()
            .map(|due| due.duration_since(Timestamp::now()).try_into().unwrap_or_default());
        until_due.unwrap_or(MAX_SLEEP).min(if self.mode == Mode::Working { MAX_SLEEP } else { SHORT_SLEEP })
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

    /// Sets the timer that a plan asks for.
    pub fn heed_wake<A>(&mut self, key: &Key, plan: &Plan<A>, now: Timestamp) {
        if let Some(time) = plan.wake_at {
            self.agenda.schedule.wake_by(key, time.max(after(now, SignedDuration::from_millis(5))));
        }
    }

    /// Works out whether the controller can act, and plans everything afresh when that changes.
    fn take_stock(&mut self, now: Timestamp) {
        let gate = &self.shared.gate;
        let freeze = match (
            gate.is_open(Needs::Control) && self.knows_control(),
            gate.is_open(Needs::Both) && self.knows_target(),
        ) {
            (false, _) => Some(Freeze::Control),
            (true, false) => Some(Freeze::Target),
            (true, true) => None,
        };
        let blind_since = *self.blind_since.get_or_insert(now);
        let has_lasted = now.duration_since(blind_since).unsigned_abs() >= self.shared.options.freeze_after
            || gate.probes(Needs::Both).any(|probe| probe.is_long_down());
        let mode = match (freeze, self.mode) {
            (None, _) => Mode::Working,
            (Some(_), mode) if has_lasted || mode == Mode::Frozen => Mode::Frozen,
            (Some(_), Mode::Starting) => Mode::Starting,
            (Some(_), _) => Mode::Holding,
        };
        if freeze.is_none() {
            self.blind_since = None;
            self.note_thaw(blind_since, now);
        }
        let owner = self.shared.gate.leadership.owner().unwrap_or_else(|| self.standing.owner.clone());
        if (mode, freeze, &owner) == (self.mode, self.standing.freeze, &self.standing.owner) {
            return;
        }
        match (self.mode, mode) {
            (Mode::Frozen, Mode::Frozen) => {}
            (_, Mode::Frozen) => {
                tracing::warn!(cluster = ?freeze, "frozen: launching, replacing, draining and terminating nothing")
            }
            (Mode::Starting, Mode::Working) => {
                tracing::info!(machines = self.world.machines.all().count(), "leading, with full caches")
            }
            (Mode::Frozen, Mode::Working) => tracing::info!("thawed"),
            _ => {}
        }
        (self.mode, self.standing.freeze, self.standing.owner) = (mode, freeze, owner);
        self.shared.telemetry.set_mode(mode);
        self.touch_everything();
    }

    fn note_thaw(&mut self, blind_since: Timestamp, now: Timestamp) {
        if matches!(self.mode, Mode::Starting | Mode::Working) {
            return;
        }
        // Nobody knows how long an outage had lasted when this process came up into it.
        let began = if blind_since == self.standing.leading_since { Timestamp::UNIX_EPOCH } else { blind_since };
        let freezes = &mut self.standing.past_freezes;
        freezes.drain(..freezes.len().saturating_sub(MAX_FREEZES_KEPT));
        freezes.push((began, now));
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
