//! Which object is planned next.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::hash::Hash;
use std::time::Duration;

use herdsman_plan::Plan;
use herdsman_plan::standing::after;
use jiff::{SignedDuration, Timestamp};

#[derive(Default)]
struct Slot {
    /// Since when it has been ready.
    queued_at: Option<Timestamp>,
    is_hastened: bool,
    wake_at: Option<Timestamp>,
    rests_until: Timestamp,
    writes: usize,
}

/// A queue in which each key stands at most once, with a timer for each.
pub struct Schedule<K> {
    slots: HashMap<K, Slot>,
    /// An entry whose slot has another time, or is hastened, is spent.
    ready: VecDeque<(K, Timestamp)>,
    hastened: VecDeque<K>,
    timers: BTreeSet<(Timestamp, K)>,
    writes: usize,
}

impl<K> Default for Schedule<K> {
    fn default() -> Self {
        let (ready, hastened) = Default::default();
        Self { slots: HashMap::new(), ready, hastened, timers: BTreeSet::new(), writes: 0 }
    }
}

impl<K: Clone + Hash + Ord> Schedule<K> {
    /// Has a key planned soon, and says whether that is news. One with writes in flight is planned when they end.
    pub fn touch(&mut self, key: K, now: Timestamp) -> bool {
        let slot = self.slots.entry(key.clone()).or_default();
        let is_news = slot.queued_at.is_none() && slot.writes == 0;
        if is_news {
            slot.queued_at = Some(now);
            self.ready.push_back((key, now));
        }
        is_news
    }

    /// Moves a key that is ready ahead of all that were merely touched.
    pub fn hasten(&mut self, key: &K) {
        if let Some(slot) = self.slots.get_mut(key).filter(|slot| slot.queued_at.is_some() && !slot.is_hastened) {
            slot.is_hastened = true;
            self.hastened.push_back(key.clone());
        }
    }

    /// Since when the first of the keys that were merely touched has been ready.
    pub fn oldest_touch(&mut self) -> Option<Timestamp> {
        loop {
            let (key, at) = self.ready.front()?;
            if self.slots.get(key).is_some_and(|slot| slot.queued_at == Some(*at) && !slot.is_hastened) {
                return Some(*at);
            }
            self.ready.pop_front();
        }
    }

    /// Has a key planned by a time.
    pub fn wake_by(&mut self, key: &K, time: Timestamp) {
        let slot = self.slots.entry(key.clone()).or_default();
        if slot.wake_at.is_none_or(|earlier| time < earlier) {
            if let Some(later) = slot.wake_at.replace(time) {
                self.timers.remove(&(later, key.clone()));
            }
            self.timers.insert((time, key.clone()));
        }
    }

    /// Keeps a key from being planned before a time, whatever touches it.
    pub fn rest(&mut self, key: &K, until: Timestamp) {
        self.slots.entry(key.clone()).or_default().rests_until = until;
    }

    pub fn begin_write(&mut self, key: &K) {
        self.writes += 1;
        self.slots.entry(key.clone()).or_default().writes += 1;
    }

    /// Says whether it was the key's last write in flight.
    pub fn end_write(&mut self, key: &K) -> bool {
        self.writes -= 1;
        self.slots.get_mut(key).is_none_or(|slot| {
            slot.writes = slot.writes.saturating_sub(1);
            slot.writes == 0
        })
    }

    /// How many writes of all keys are in flight.
    pub fn writes(&self) -> usize {
        self.writes
    }

    pub fn is_writing(&self, key: &K) -> bool {
        self.slots.get(key).is_some_and(|slot| slot.writes > 0)
    }

    /// The next key to plan, with the time since which it has been ready. Its timer is cleared.
    pub fn next(&mut self, now: Timestamp) -> Option<(K, Timestamp)> {
        while self.timers.first().is_some_and(|(time, _)| *time <= now) {
            let (_, key) = self.timers.pop_first()?;
            self.slots.entry(key.clone()).or_default().wake_at = None;
            self.touch(key, now);
        }
        loop {
            let key = match self.hastened.pop_front() {
                Some(key) => key,
                None => self.oldest_touch().and_then(|_| self.ready.pop_front())?.0,
            };
            let Some(slot) = self.slots.get_mut(&key) else { continue };
            slot.is_hastened = false;
            let Some(queued_at) = slot.queued_at.take() else { continue };
            if now < slot.rests_until {
                let until = slot.rests_until;
                self.wake_by(&key, until);
                continue;
            }
            if let Some(time) = slot.wake_at.take() {
                self.timers.remove(&(time, key.clone()));
            }
            return Some((key, queued_at));
        }
    }

    /// For how long there is nothing to plan.
    pub fn idle_time(&self) -> Duration {
        match self.timers.first() {
            _ if !self.ready.is_empty() || !self.hastened.is_empty() => Duration::ZERO,
            Some((due, _)) => due.duration_since(Timestamp::now()).try_into().unwrap_or_default(),
            None => Duration::MAX,
        }
    }

    /// Sets the timer that a plan asks for.
    pub fn heed<A>(&mut self, key: &K, plan: &Plan<A>, now: Timestamp) {
        if let Some(time) = plan.wake_at {
            self.wake_by(key, time.max(after(now, SignedDuration::from_millis(5))));
        }
    }

    /// The keys that are ready.
    pub fn ready(&self) -> impl Iterator<Item = &K> {
        self.slots.iter().filter(|(_, slot)| slot.queued_at.is_some()).map(|(key, _)| key)
    }

    /// Frees the slot of a key that has just been planned and waits for nothing.
    pub fn tidy(&mut self, key: &K, now: Timestamp) {
        let is_idle = |slot: &Slot| {
            slot.queued_at.is_none() && slot.wake_at.is_none() && slot.writes == 0 && slot.rests_until <= now
        };
        if self.slots.get(key).is_some_and(is_idle) {
            self.slots.remove(key);
        }
    }
}
