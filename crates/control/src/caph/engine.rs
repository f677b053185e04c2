//! The one task that owns the caches and plans from them.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use herdsman_api::{Meta, Object};
use herdsman_cloud::Clouds;
use herdsman_plan::caph::template::TemplateMemo;
use herdsman_plan::caph::{Attempts, server_remediation};
use herdsman_plan::standing::Standing;
use jiff::Timestamp;

use super::Options;
use super::clusters::Site;
use super::metal::Tended;
use super::projects::Projects;
use super::servers::Tracked;
use super::world::World;
use crate::cluster::Cluster;
use crate::engine::{
    Letters, MAX_SLEEP, Mailbox, Mode, PLANS_PER_TURN, SHORT_SLEEP, Tasks, Vigil, WRITE_BACKLOG, Writing, drive,
};
use crate::gate::Gate;
use crate::metrics::Common;
use crate::recorder::Recorder;
use crate::schedule::Schedule;
use crate::store::scoped;

/// What the engine shares with its tasks and the HTTP server.
pub struct Shared {
    pub options: Options,
    pub control: Cluster,
    pub clouds: Clouds,
    pub gate: Arc<Gate>,
    pub recorder: Recorder,
    pub counts: Arc<Common>,
    pub mailbox: Mailbox<Engine>,
}

/// The kinds of thing that are planned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Queue {
    Cluster,
    Server,
    Template,
    Cure,
    Metal,
    Host,
    HostCure,
    Secret,
    /// The open requests for certificates in the workload cluster of a HetznerCluster.
    Signing,
    /// The listings of a Cloud project.
    Project,
}

/// One thing to plan. An object's name here is its key in its store.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub queue: Queue,
    pub name: Arc<str>,
}

impl Queue {
    pub fn key(self, object: &Meta) -> Key {
        self.key_in(&object.namespace, &object.name)
    }

    pub fn key_in(self, namespace: &str, name: &str) -> Key {
        Key { queue: self, name: scoped(namespace, name).into() }
    }
}

/// The keys to plan. It stands apart, so that keys can be touched while the caches are being read.
#[derive(Default)]
pub struct Agenda {
    pub schedule: Schedule<Key>,
}

impl Agenda {
    pub fn touch(&mut self, key: Key) {
        self.schedule.touch(key, Timestamp::now());
    }

    pub fn touch_all<'a, T: Object>(&mut self, queue: Queue, objects: impl IntoIterator<Item = &'a T>) {
        objects.into_iter().for_each(|object| self.touch(queue.key(object.meta())));
    }
}

/// What this process remembers of the objects of a kind, by UID. An entry lives exactly as long as its object.
pub type Memos<M> = HashMap<String, M>;

pub struct Engine {
    pub shared: Arc<Shared>,
    pub world: World,
    pub agenda: Agenda,
    pub standing: Standing,
    pub writing: HashMap<Key, Writing>,
    pub projects: Projects,
    pub sites: Memos<Site>,
    pub servers: Memos<Tracked>,
    pub templates: Memos<TemplateMemo>,
    pub cures: Memos<Attempts<server_remediation::CureStep>>,
    pub hosts: Memos<Tended>,
    pub tasks: Tasks<Engine>,
    vigil: Vigil,
}

impl Engine {
    /// Waits for the leadership, fills the caches, and works for ever.
    pub async fn run(shared: Arc<Shared>, letters: Letters<Self>) -> Infallible {
        drive(shared.gate.leadership.clone(), letters, || Self::start(shared), Self::turn).await
    }

    pub fn start(shared: Arc<Shared>) -> Self {
        let (vigil, standing) = Vigil::new(shared.options.freeze_after);
        let mut engine = Self {
            world: World::new(&shared.options.watch_filter),
            agenda: Agenda::default(),
            standing,
            writing: HashMap::new(),
            projects: Projects::default(),
            sites: Memos::new(),
            servers: Memos::new(),
            templates: Memos::new(),
            cures: Memos::new(),
            hosts: Memos::new(),
            tasks: Tasks::new(&shared.mailbox),
            vigil,
            shared,
        };
        engine.start_watches();
        engine
    }

    /// Plans what is due, and says how long there is nothing to do.
    pub fn turn(&mut self) -> Duration {
        self.tasks.reap();
        if self.vigil.take_stock(&mut self.standing, &self.shared.gate, self.world.is_complete(), true) {
            self.shared.counts.set_mode(self.vigil.mode);
            self.touch_everything();
        }
        for _ in 0..PLANS_PER_TURN {
            if self.vigil.mode != Mode::Working || self.agenda.schedule.writes() >= WRITE_BACKLOG {
                return SHORT_SLEEP;
            }
            let now = Timestamp::now();
            let Some((key, _)) = self.agenda.schedule.next(now) else { break };
            if !self.agenda.schedule.is_writing(&key) {
                self.plan(&key, now);
            }
            // An object that is gone or paused makes no plan, and its failed writes are no longer wanted.
            if !self.agenda.schedule.is_writing(&key) {
                self.writing.remove(&key);
            }
            self.agenda.schedule.tidy(&key, now);
        }
        self.agenda.schedule.idle_time().min(MAX_SLEEP)
    }

    fn plan(&mut self, key: &Key, now: Timestamp) -> Option<()> {
        match key.queue {
            Queue::Cluster => self.plan_cluster(key, now),
            Queue::Server => self.plan_server(key, now),
            Queue::Template => self.plan_template(key, now),
            Queue::Cure => self.plan_cure(key, now),
            Queue::Metal => self.plan_metal(key, now),
            Queue::Host => self.plan_host(key, now),
            Queue::HostCure => self.plan_host_cure(key, now),
            Queue::Secret => self.plan_secret(key),
            Queue::Signing => self.plan_signing(key, now),
            Queue::Project => self.plan_project(key, now),
        }
    }

    pub fn touch_everything(&mut self) {
        let (world, agenda) = (&self.world, &mut self.agenda);
        agenda.touch_all(Queue::Cluster, world.sites.all());
        agenda.touch_all(Queue::Signing, world.sites.all());
        agenda.touch_all(Queue::Secret, world.secrets.all());
        agenda.touch_all(Queue::Server, world.servers.all());
        agenda.touch_all(Queue::Template, world.templates.all());
        agenda.touch_all(Queue::Cure, world.cures.all());
        agenda.touch_all(Queue::Metal, world.metals.all());
        agenda.touch_all(Queue::Host, world.hosts.all());
        agenda.touch_all(Queue::HostCure, world.host_cures.all());
    }
}
