//! All instances, their indexes and the passing of time.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap};
use std::time::{Duration, Instant};

use tokio::sync::mpsc;

use super::{ApiError, Ec2Config, Instance, InstanceState, Params, StateReason};

const TERMINATED_VISIBLE_FOR: Duration = Duration::from_hours(1);

/// An instance with what only the simulator knows about it.
pub(super) struct Record {
    pub instance: Instance,
    pub hidden: bool,
    visible_from: Instant,
    state_since: Instant,
    /// When the present, transient state ends.
    settles_at: Option<Instant>,
    /// Its rendering, which is the bulk of a describe's cost.
    pub xml: OnceCell<String>,
}

/// A launch that a client token stands for.
pub(super) struct Launch {
    pub params: Params,
    pub ids: Vec<String>,
}

#[derive(Default)]
pub(super) struct World {
    /// By position, which is the order of launch and never changes.
    records: BTreeMap<usize, Record>,
    added: usize,
    positions: HashMap<String, usize>,
    /// The positions that ever had an interface ID, client token or `Name` tag.
    mentions: HashMap<String, BTreeSet<usize>>,
    deadlines: BinaryHeap<Reverse<(Instant, String)>>,
    subscribers: Vec<mpsc::UnboundedSender<Instance>>,
    live: usize,
    pub peak_live: usize,
    pub hide_new: bool,
    /// By zone and client token.
    pub launches: HashMap<(String, String), Launch>,
}

/// What the API shows in one region at one moment.
pub(super) struct View<'a> {
    world: &'a World,
    region: &'a str,
    now: Instant,
}

impl World {
    pub fn instances(&self) -> impl Iterator<Item = &Instance> {
        self.records.values().map(|record| &record.instance)
    }

    pub fn get(&self, id: &str) -> Option<&Record> {
        self.records.get(self.positions.get(id)?)
    }

    pub fn get_mut(&mut self, id: &str) -> Option<&mut Record> {
        self.records.get_mut(self.positions.get(id)?)
    }

    pub fn view<'a>(&'a self, region: &'a str) -> View<'a> {
        View { world: self, region, now: Instant::now() }
    }

    pub fn subscribe(&mut self) -> mpsc::UnboundedReceiver<Instance> {
        let (sender, receiver) = mpsc::unbounded_channel();
        for instance in self.instances() {
            let _ = sender.send(instance.clone());
        }
        self.subscribers.push(sender);
        receiver
    }

    pub fn add(&mut self, instance: Instance, hidden: bool, lag: Duration, config: &Ec2Config) {
        let (id, now) = (instance.id.clone(), Instant::now());
        let record = Record {
            instance,
            hidden,
            visible_from: now + lag,
            state_since: now,
            settles_at: None,
            xml: OnceCell::new(),
        };
        self.positions.insert(id.clone(), self.added);
        self.records.insert(self.added, record);
        self.added += 1;
        self.index(&id);
        self.entered_state(&id, false);
        self.schedule(&id, config);
    }

    /// Changes an instance, keeping indexes and subscribers in step.
    pub fn edit(&mut self, id: &str, change: impl FnOnce(&mut Instance)) {
        let Some(record) = self.get_mut(id) else { return };
        let before = record.instance.state;
        change(&mut record.instance);
        record.xml.take();
        if record.instance.state != before {
            record.state_since = Instant::now();
            record.settles_at = None;
            self.entered_state(id, before.is_live());
        }
        self.index(id);
    }

    /// Moves a live instance to a transient state, which ends by itself. Returns whether it was live.
    pub fn begin(&mut self, id: &str, state: InstanceState, reason: Option<StateReason>, config: &Ec2Config) -> bool {
        let live = self.get(id).is_some_and(|record| record.instance.state.is_live());
        if live {
            self.edit(id, |instance| (instance.state, instance.state_reason) = (state, reason));
            self.schedule(id, config);
        }
        live
    }

    pub fn remove(&mut self, id: &str) {
        self.edit(id, |instance| instance.state = InstanceState::Terminated);
        if let Some(position) = self.positions.remove(id) {
            self.records.remove(&position);
        }
    }

    pub fn reveal_all(&mut self) {
        self.hide_new = false;
        let now = Instant::now();
        for record in self.records.values_mut() {
            (record.hidden, record.visible_from) = (false, now);
        }
    }

    /// Ends the transient states whose time is up.
    pub fn advance(&mut self) {
        let now = Instant::now();
        while self.deadlines.peek().is_some_and(|Reverse((at, _))| *at <= now)
            && let Some(Reverse((at, id))) = self.deadlines.pop()
        {
            if self.get(&id).is_some_and(|record| record.settles_at == Some(at)) {
                self.edit(&id, |instance| {
                    instance.state = match instance.state {
                        InstanceState::Pending => InstanceState::Running,
                        InstanceState::Stopping => InstanceState::Stopped,
                        _ => InstanceState::Terminated,
                    }
                });
            }
        }
    }

    fn schedule(&mut self, id: &str, config: &Ec2Config) {
        let Some(record) = self.get_mut(id) else { return };
        let at = record.state_since
            + match record.instance.state {
                InstanceState::Pending => config.boot_time,
                InstanceState::Stopping | InstanceState::ShuttingDown => config.shutdown_time,
                _ => return,
            };
        record.settles_at = Some(at);
        self.deadlines.push(Reverse((at, id.into())));
    }

    fn entered_state(&mut self, id: &str, was_live: bool) {
        let instance = &self.records[&self.positions[id]].instance;
        self.live = self.live + usize::from(instance.state.is_live()) - usize::from(was_live);
        self.peak_live = self.peak_live.max(self.live);
        self.subscribers.retain(|subscriber| subscriber.send(instance.clone()).is_ok());
    }

    fn index(&mut self, id: &str) {
        let position = self.positions[id];
        let instance = &self.records[&position].instance;
        let interfaces = instance.interfaces.iter().map(|interface| interface.id.as_str());
        for value in interfaces.chain([id, &instance.client_token]).chain(instance.tag("Name")) {
            self.mentions.entry(value.into()).or_default().insert(position);
        }
    }
}

impl<'a> View<'a> {
    fn shows(&self, record: &Record) -> bool {
        let forgotten = record.instance.state == InstanceState::Terminated
            && self.now >= record.state_since + TERMINATED_VISIBLE_FOR;
        record.instance.region == self.region && !record.hidden && record.visible_from <= self.now && !forgotten
    }

    /// Visible records from a position on. `among` narrows them to those that may have one of
    /// these instance IDs, interface IDs, client tokens or names.
    pub fn records(
        &self,
        from: usize,
        among: Option<&[&str]>,
    ) -> impl Iterator<Item = (usize, &'a Record)> + use<'a, '_> {
        let records = &self.world.records;
        let candidates: Box<dyn Iterator<Item = (&'a usize, &'a Record)>> = match among {
            None => Box::new(records.range(from..)),
            Some(values) => {
                let sets = values.iter().filter_map(|value| self.world.mentions.get(*value));
                let positions: BTreeSet<_> = sets.flat_map(|set| set.range(from..)).collect();
                Box::new(positions.into_iter().filter_map(|position| records.get_key_value(position)))
            }
        };
        candidates.filter(|(_, record)| self.shows(record)).map(|(position, record)| (*position, record))
    }

    /// The named instances, without repeats. One bad ID fails them all.
    pub fn require(&self, ids: &[&str]) -> Result<Vec<&'a Record>, ApiError> {
        let (mut found, mut missing, mut seen) = (Vec::new(), Vec::new(), BTreeSet::new());
        for &id in ids.iter().filter(|id| seen.insert(**id)) {
            if !id.strip_prefix("i-").is_some_and(|rest| rest.bytes().all(|byte| byte.is_ascii_hexdigit())) {
                return Err(ApiError::new("InvalidInstanceID.Malformed", format!("Invalid id: \"{id}\"")));
            }
            match self.world.get(id).filter(|record| self.shows(record)) {
                Some(record) => found.push(record),
                None => missing.push(id),
            }
        }
        let message = match missing.as_slice() {
            [] => return Ok(found),
            [id] => format!("The instance ID '{id}' does not exist"),
            ids => format!("The instance IDs '{}' do not exist", ids.join(", ")),
        };
        Err(ApiError::new("InvalidInstanceID.NotFound", message))
    }

    /// The instance that has this interface, and the interface's place in its list.
    pub fn interface(&self, id: &str) -> Result<(&'a Instance, usize), ApiError> {
        self.records(0, Some(&[id]))
            .map(|(_, record)| &record.instance)
            .filter(|instance| instance.state != InstanceState::Terminated)
            .find_map(|instance| Some((instance, instance.interfaces.iter().position(|interface| interface.id == id)?)))
            .ok_or_else(|| {
                let message = format!("The networkInterface ID '{id}' does not exist");
                ApiError::new("InvalidNetworkInterfaceID.NotFound", message)
            })
    }
}
