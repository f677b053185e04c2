//! When each cluster's VMs are listed, and what comes of it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use herdsman_api::Object;
use herdsman_cloud::{Access, Inventory};
use herdsman_plan::class::Dependants;
use herdsman_plan::fault::CloudError;
use herdsman_plan::machine::{self, Backoff, CallKind, Failure};
use herdsman_plan::orphan::{Kept, Suspects};
use herdsman_plan::reason::Reason;
use herdsman_plan::standing::after;
use herdsman_plan::vm::{Look, Vm};
use jiff::{SignedDuration, Timestamp};

use super::classes::Link;
use super::engine::{Engine, Key, Queue};

/// A settled cluster is listed once in this many poll periods.
const SETTLED_PERIODS: i32 = 20;
/// However many machines ask for a listing, one begins no sooner than this after the last.
const MIN_SPACING: SignedDuration = SignedDuration::from_secs(1);
/// How long a VM that nothing refers to is remembered after a read last showed it.
const MEMORY: SignedDuration = SignedDuration::from_mins(15);

/// The listings of one cluster's VMs with one set of credentials.
#[derive(Default)]
pub struct Listing {
    /// When the last successful one was sent.
    pub at: Option<Timestamp>,
    pub failure: Option<Backoff>,
    pub rival: Option<Vm>,
    /// The stray VMs that the last sweep left running.
    pub kept: BTreeMap<String, Kept>,
    /// How many orphans the last sweep began to collect.
    pub collecting: usize,
    pub suspects: Suspects,
    /// When the listing was sent that the last sweep judged.
    pub swept_at: Option<Timestamp>,
    /// Why VMs cannot be claimed.
    pub claim_trouble: Option<Reason>,
    /// When the next one is wanted, if that is sooner than usual.
    pub wanted_at: Option<Timestamp>,
    /// Whether one is in flight, or its sweep is.
    pub busy: bool,
    began_at: Timestamp,
}

/// What is known of the clouds.
#[derive(Default)]
pub struct Listings {
    pub inventory: Inventory,
    pub by_access: HashMap<Arc<Access>, Listing>,
    /// The VMs that this process launched, and has seen no Node for.
    pub never_joined: HashSet<String>,
    /// The orphans whose last read or termination is under way.
    pub being_collected: HashSet<String>,
}

impl Listings {
    pub fn retry_now(&mut self, access: &Access) {
        if let Some(listing) = self.by_access.get_mut(access).filter(|listing| listing.failure.is_some()) {
            (listing.failure, listing.wanted_at) = (None, Some(Timestamp::UNIX_EPOCH));
        }
    }

    /// What is wrong with a cloud as a whole, apart from any machine's health.
    pub fn trouble(&self, access: &Access) -> Option<Reason> {
        let listing = self.by_access.get(access)?;
        let lasting = listing.failure.as_ref().filter(|failed| failed.is_loud() || failed.count > 2);
        lasting.map(|failed| failed.failure.reason.clone()).or_else(|| listing.claim_trouble.clone())
    }

    /// The orphans that a sweep since `since` has found. Credentials that are refused can collect none.
    pub fn orphans_since(&self, access: &Access, since: Timestamp) -> Dependants {
        let Some(listing) = self.by_access.get(access) else { return Dependants::Unknown };
        let is_refused = listing.failure.as_ref().is_some_and(|failed| failed.is_loud());
        match listing.collecting + listing.kept.values().filter(|kept| kept.is_collectable()).count() {
            0 if listing.swept_at >= Some(since) || is_refused => Dependants::None,
            0 => Dependants::Unknown,
            count => Dependants::Orphans(count),
        }
    }

    /// Whether every cloud has been listed, or has refused to be.
    pub fn are_complete(&self) -> bool {
        self.by_access
            .values()
            .all(|listing| listing.at.is_some() || listing.failure.as_ref().is_some_and(Backoff::is_loud))
    }
}

impl Engine {
    /// Has a cluster's VMs listed soon, by a request that is sent after now.
    pub fn list(&mut self, link: &Link) {
        let listing = self.listings.by_access.entry(link.access.clone()).or_default();
        if !listing.busy {
            listing.wanted_at = Some(Timestamp::UNIX_EPOCH);
            self.agenda.touch(Queue::Listings, "");
        }
    }

    pub fn plan_listings(&mut self, key: &Key, now: Timestamp) {
        let options = &self.shared.options;
        let period = options.sweep_period.min(options.machines.poll_period.saturating_mul(SETTLED_PERIODS));
        let links: HashMap<_, _> = self.classes.links().map(|(_, link)| (link.access.clone(), link.clone())).collect();
        self.listings.by_access.retain(|access, listing| listing.busy || links.contains_key(access));
        for (access, link) in links {
            let listing = self.listings.by_access.entry(access).or_default();
            let usual = listing.at.map_or(now, |at| after(at, period));
            let wanted = listing
                .wanted_at
                .map_or(usual, |wanted| wanted.min(usual))
                .max(after(listing.began_at, MIN_SPACING.min(period)));
            let due = listing.failure.as_ref().map_or(wanted, |failed| failed.retry_at);
            if listing.busy {
                continue;
            }
            if now < due {
                self.agenda.schedule.wake_by(key, due);
                continue;
            }
            (listing.busy, listing.began_at, listing.wanted_at) = (true, now, None);
            let asked = link.clone();
            self.spawn(async move { asked.account.list(asked.access.scope()).await }, |engine, listed| {
                engine.listed(link, listed)
            });
        }
    }

    fn listed(&mut self, link: Link, listed: Result<Look<Vec<Vm>>, CloudError>) {
        let now = Timestamp::now();
        let listing = self.listings.by_access.entry(link.access.clone()).or_default();
        let listed = listed.map_err(Failure::from);
        let took = now.duration_since(listing.began_at);
        self.shared.telemetry.operation(link.access.provider(), CallKind::List, took, listed.as_ref().err());
        match listed {
            Err(failure) => {
                if listing.failure.is_none() {
                    tracing::warn!(error = failure.reason.detail, "the cluster's VMs could not be listed");
                }
                listing.failure = Some(Backoff::after(listing.failure.as_ref(), failure, Backoff::LONG_CAP, now));
                self.listing_ended(&link);
            }
            Ok(Look { saw: vms, at }) => {
                let here: HashSet<&str> =
                    self.world.machines.all().map(|machine| machine.metadata.uid.as_str()).collect();
                listing.rival = machine::rival(vms.iter(), &self.standing.owner, |uid| here.contains(uid)).cloned();
                (listing.at, listing.failure) = (Some(at), None);
                let mut ids = Vec::new();
                for vm in vms {
                    let id = vm.id.clone();
                    self.listings.inventory.observe_member(&link.access, vm, at);
                    self.retire_if_unused(&id);
                    ids.push(id);
                }
                let (world, inventory) = (&self.world, &mut self.listings.inventory);
                inventory.retain(|id, at| now < after(at, MEMORY) || world.machines_of_vm(id).next().is_some());
                self.listings.never_joined.retain(|id| {
                    inventory.get(id).is_some_and(|sighting| sighting.vanished_at.is_none() || sighting.misses > 0)
                });
                self.touch_dependants(&link);
                self.sweep(link, ids, at);
            }
        }
    }

    /// Lets go of a VM of our own that has ended, unless a Machine names it or may yet adopt it.
    pub fn retire_if_unused(&mut self, vm_id: &str) {
        let is_unused = |vm: &Vm| {
            vm.owner.as_ref() == Some(&self.standing.owner)
                && self.world.machines.get(&vm.name).is_none()
                && self.world.machines_of_vm(vm_id).next().is_none()
        };
        if self.listings.inventory.get(vm_id).and_then(|seen| seen.vm.as_ref()).is_some_and(is_unused) {
            self.listings.inventory.retire(vm_id);
        }
    }

    pub fn listing_ended(&mut self, link: &Link) {
        self.listings.by_access.entry(link.access.clone()).or_default().busy = false;
        self.agenda.touch(Queue::Listings, "");
        self.touch_dependants(link);
    }

    fn touch_dependants(&mut self, link: &Link) {
        for class in self.classes.sharing(&link.access) {
            self.agenda.touch(Queue::Class, class);
            self.agenda.touch_all(Queue::Machine, self.world.machines_of_class(class));
        }
        for node in self.world.nodes.all().filter(|node| self.world.machines_near(node).next().is_none()) {
            self.agenda.touch(Queue::Node, node.name());
        }
    }
}
