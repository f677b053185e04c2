//! How many Machines each of a deployment's sets should have.

use std::cmp::Reverse;
use std::collections::HashSet;

use herdsman_api::Object;
use herdsman_api::core::Node;
use herdsman_api::keys::label;
use herdsman_api::mcm::{Machine, Phase};
use jiff::Timestamp;

use super::nodes::is_selected;
use super::revision;
use super::roster::{Member, Role, Roster};
use crate::pool::lineup::{chosen_at, has_moved_in, is_available, rank};

use crate::pool::preserve::is_failed_and_preserved;
use crate::pool::restore::is_just_restored;
use crate::pool::validate::{Method, Pace};

/// What the deployment may do beyond following its replicas.
#[derive(Clone, Copy)]
pub(super) enum Licence {
    /// Nothing. `revision` is the highest that it has known.
    Paused { revision: i64 },
    /// Roll out, and if `may_retire`, take old machines out of service for it.
    Rolling { may_retire: bool },
}

/// The outcome of sizing.
pub(super) struct Sizes<'a> {
    /// Each set's replicas, in the roster's order.
    pub replicas: Vec<usize>,
    /// The Machines whose in-place update begins now.
    pub selected: HashSet<&'a str>,
}

impl<'a> Sizes<'a> {
    pub fn decide(roster: &Roster<'a>, pace: Pace, licence: Licence, now: Timestamp) -> Self {
        let slots = roster.members.iter().map(|member| Slot::new(member, pace, licence)).collect();
        let mut sizer = Sizer { slots, pace, now, serving: 0, excused: 0 };
        let mut selected = HashSet::new();
        // A busy set may be acting on an earlier size, so what it will have left cannot be predicted.
        let predictable = roster.members.iter().all(|member| !member.busy);
        match licence {
            Licence::Paused { revision } => sizer.follow_replicas(predictable, revision),
            Licence::Rolling { may_retire } => {
                let steps = pace.method != Method::Recreate && predictable && roster.is_rolling_out();
                if steps {
                    sizer.fit();
                }
                sizer.grow_current(roster);
                let full = sizer.current().is_some_and(|slot| slot.size >= pace.replicas);
                match pace.method {
                    _ if !may_retire => {}
                    Method::Recreate => sizer.shrinkable_old().for_each(|slot| slot.size = 0),
                    _ if !steps => {}
                    Method::InPlaceAuto if !full => selected = sizer.select(),
                    Method::InPlaceManual if !full => {}
                    _ => sizer.retire(),
                }
            }
        }
        Self { replicas: sizer.slots.iter().map(|slot| slot.size).collect(), selected }
    }
}

/// A live Machine, and what losing it would mean.
#[derive(Clone, Copy)]
struct Seat<'a> {
    machine: &'a Machine,
    node: Option<&'a Node>,
}

impl Seat<'_> {
    fn is_serving(self) -> bool {
        is_available(self.machine) && !self.is_chosen() && !self.is_updating()
    }

    fn is_chosen(self) -> bool {
        chosen_at(self.machine).is_some()
    }

    fn is_updating(self) -> bool {
        self.node.is_some_and(is_selected)
    }

    fn can_be_updated(self) -> bool {
        let candidate = self.node.is_some_and(|node| node.metadata.label(label::CANDIDATE_FOR_UPDATE).is_some());
        candidate && !self.is_updating() && self.machine.phase() != Phase::Failed && !self.machine.is_superseded()
    }
}

/// A set and the size that it is being given.
struct Slot<'a> {
    member: Member<'a>,
    size: usize,
    /// Whether Machines are on their way in, which shrinking would make a surplus.
    filling: bool,
    /// Its Machines, last to leave first, so that those before index `size` stay.
    seats: Vec<Seat<'a>>,
}

impl<'a> Slot<'a> {
    fn new(member: &Member<'a>, pace: Pace, licence: Licence) -> Self {
        let moved_in = member.live().any(|(machine, _)| has_moved_in(machine)) && !member.set.metadata.is_deleting();
        let size = if moved_in { member.size().max(member.live().count()) } else { member.size() };
        // While some of its Nodes are being updated, an old set shrinks only as availability allows.
        let updating = || member.live().any(|(_, node)| node.is_some_and(is_selected));
        let delicate = matches!(licence, Licence::Rolling { .. }) && member.role == Role::Old && updating();
        Self {
            member: *member,
            size: if delicate { size } else { size.min(pace.replicas) },
            filling: moved_in || member.is_restoring(),
            seats: Vec::new(),
        }
    }

    fn is_old(&self) -> bool {
        self.member.role == Role::Old
    }

    fn staying(&self) -> impl Iterator<Item = Seat<'a>> {
        self.seats.iter().copied().take(self.size)
    }
}

struct Sizer<'a> {
    slots: Vec<Slot<'a>>,
    pace: Pace,
    now: Timestamp,
    /// How many of the Machines that stay are in service.
    serving: usize,
    /// How many of the old Machines that stay are kept for diagnosis, and so not expected to serve.
    excused: usize,
}

impl<'a> Sizer<'a> {
    /// Takes stock in mid-rollout, and gives up the places that the pool has no use for.
    fn fit(&mut self) {
        // Old sets replace nothing, so their gaps are better used by the current set.
        self.shrinkable_old().for_each(|slot| slot.size = slot.size.min(slot.member.live().count()));
        self.line_up();
        self.shed();
    }

    /// Scaling without rollout steps.
    fn follow_replicas(&mut self, predictable: bool, revision: i64) {
        if self.slots.iter().any(|slot| slot.member.is_restoring()) {
            return;
        }
        let in_use: Vec<_> = (0..self.slots.len()).filter(|&index| self.slots[index].size > 0).collect();
        if in_use.len() > 1 && predictable {
            self.line_up();
            self.shed();
            if self
                .current()
                .is_some_and(|slot| slot.staying().filter(|s| s.is_serving()).count() >= self.pace.replicas)
            {
                self.shrinkable_old().for_each(|slot| slot.size = 0);
            }
        }
        let number = |index: usize| revision::number(&self.slots[index].member.set.metadata);
        let may_grow = |&index: &usize| self.slots[index].member.set.metadata.label(label::SCALE_UP_DISABLED).is_none();
        let present = (0..self.slots.len()).filter(|&index| !self.slots[index].member.set.metadata.is_deleting());
        let newest = present.max_by_key(|&index| number(index));
        // A deployment that knows a later revision than any of its sets is being restored.
        if newest.is_none_or(|index| number(index) < revision) && in_use.is_empty() {
            return;
        }
        let only = in_use.first().copied().filter(|_| in_use.len() == 1).filter(may_grow);
        let grower = only.or(self.slots.iter().position(|slot| !slot.is_old())).or(newest);
        let missing = self.pace.replicas.saturating_sub(self.total());
        if let Some(index) = grower {
            self.slots[index].size += missing;
        }
    }

    /// Gives the current set the room that the old ones have really left.
    fn grow_current(&mut self, roster: &Roster) {
        let keeps_to_footprint = |member: &Member| !member.busy && (member.size() == 0 || member.is_retiring());
        let room = match self.pace.method {
            _ if roster.old_sets_are_gone() => self.pace.replicas,
            Method::Recreate => 0,
            _ if !roster.old().all(keeps_to_footprint) => 0,
            _ => {
                let old = self.slots.iter().filter(|slot| slot.is_old());
                self.pace.ceiling().saturating_sub(old.map(|slot| slot.member.footprint()).sum())
            }
        };
        if let Some(slot) = self.slots.iter_mut().find(|slot| !slot.is_old()) {
            // The gaps that a set had while it was old may have been given to another.
            if slot.member.is_retiring() && !slot.member.is_restoring() {
                slot.size = slot.size.min(slot.member.live().count());
            }
            slot.size = slot.size.max(room.min(self.pace.replicas));
        }
    }

    fn line_up(&mut self) {
        for slot in self.slots.iter_mut().filter(|slot| slot.size > 0) {
            let set = slot.member.set;
            slot.seats = slot.member.live().map(|(machine, node)| Seat { machine, node }).collect();
            // A set cannot see which Nodes are being updated, so it is assumed to keep those and lose others.
            slot.seats.sort_by_cached_key(|seat| Reverse((seat.is_updating(), rank(seat.machine, set, self.now))));
            self.serving += slot.staying().filter(|seat| seat.is_serving()).count();
            self.excused +=
                slot.staying().filter(|seat| slot.is_old() && is_failed_and_preserved(seat.machine)).count();
        }
    }

    /// Brings the sets down to the ceiling after a scale-down: the autoscaler's choices, then in proportion.
    fn shed(&mut self) {
        let (ceiling, now) = (self.pace.ceiling(), self.now);
        let mut order: Vec<_> = (0..self.slots.len()).collect();
        for &index in &order {
            let excess = self.total().saturating_sub(self.pace.replicas);
            let most = if self.slots[index].is_old() { usize::MAX } else { excess };
            self.shrink(index, most, |seat| seat.is_some_and(Seat::is_chosen));
        }
        order.sort_by_key(|&index| Reverse(self.slots[index].size));
        let before = self.total();
        for proportional in [true, false] {
            for &index in &order {
                let (size, excess) = (self.slots[index].size, self.total().saturating_sub(ceiling));
                if excess > 0 {
                    let share = size - (2 * size * ceiling + before) / (2 * before);
                    let most = if proportional { share.min(excess) } else { excess };
                    self.shrink(index, most, |seat| seat.is_none_or(|seat| !is_just_restored(seat.machine, now)));
                }
            }
        }
    }

    /// Shrinks the old sets, oldest first and machines that are out of service first.
    fn retire(&mut self) {
        // Old machines that are merely unreachable go no faster than new ones come, so an outage empties nothing.
        let standing_in = |slot: &Slot| slot.staying().filter(|seat| slot.is_old() || seat.is_serving()).count();
        let mut budget = self.slots.iter().map(standing_in).sum::<usize>().saturating_sub(self.pace.floor());
        for even_serving in [false, true] {
            for index in 0..self.slots.len() {
                if self.slots[index].is_old() {
                    budget -= self.shrink(index, budget, |seat| even_serving || !seat.is_some_and(Seat::is_serving));
                }
            }
        }
    }

    /// Picks old Machines for an in-place update, as many as can be spared and are still needed.
    fn select(&self) -> HashSet<&'a str> {
        let current_size = self.current().map_or(0, |slot| slot.size);
        let outdated = self.slots.iter().filter(|slot| !slot.member.up_to_date && !slot.filling);
        let mut seats: Vec<_> = outdated.flat_map(Slot::staying).collect();
        let updating = seats.iter().filter(|seat| seat.is_updating()).count();
        let needed = self.pace.replicas.saturating_sub(current_size + updating);
        seats.retain(|seat| seat.can_be_updated());
        seats.sort_by_key(|seat| !seat.is_serving());
        // A Machine that is out of service costs no availability, so only the count limits how many are tried.
        let room = self.spare().min(needed).min((self.pace.surge + self.pace.unavailable).saturating_sub(updating));
        seats.iter().take(room).map(|seat| seat.machine.name()).collect()
    }

    /// Takes up to `most` places from a set, while availability allows and `may_go` accepts whoever would lose theirs.
    fn shrink(&mut self, index: usize, most: usize, may_go: impl Fn(Option<Seat>) -> bool) -> usize {
        let before = self.slots[index].size;
        let least = if self.slots[index].filling { before } else { before.saturating_sub(most) };
        if may_go(None) {
            let slot = &mut self.slots[index];
            slot.size = least.max(slot.seats.len().min(before));
        }
        while self.slots[index].size > least {
            let slot = &self.slots[index];
            let Some(&seat) = slot.seats.get(slot.size - 1) else { break };
            if !may_go(Some(seat)) || (seat.is_serving() && self.spare() == 0) {
                break;
            }
            self.serving -= usize::from(seat.is_serving());
            self.excused -= usize::from(slot.is_old() && is_failed_and_preserved(seat.machine));
            self.slots[index].size -= 1;
        }
        before - self.slots[index].size
    }

    /// How many Machines can be taken out of service.
    fn spare(&self) -> usize {
        (self.serving + self.excused).saturating_sub(self.pace.floor())
    }

    fn total(&self) -> usize {
        self.slots.iter().map(|slot| slot.size).sum()
    }

    fn current(&self) -> Option<&Slot<'a>> {
        self.slots.iter().find(|slot| !slot.is_old())
    }

    fn shrinkable_old(&mut self) -> impl Iterator<Item = &mut Slot<'a>> {
        self.slots.iter_mut().filter(|slot| slot.is_old() && !slot.filling)
    }
}
