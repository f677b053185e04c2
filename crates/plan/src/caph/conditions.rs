//! Conditions, which every kind keeps in two styles.

use herdsman_api::caph::{Condition, NewStatus, OldCondition};
use herdsman_api::{ConditionStatus, Time};

use crate::reason::{Cause, Reason};

/// Types that earlier versions of the original wrote.
const OBSOLETE: [&str; 9] = [
    "InstanceReady",
    "InstanceBootstrapReady",
    "HostProvisionSucceeded",
    "HetznerBareMetalHostReady",
    "HetznerClusterTargetClusterReady",
    "NetworkAttached",
    "LoadBalancerAttachedToNetwork",
    "AssociateBMHCondition",
    "RateLimitExceeded",
];

/// The type of the condition that is there while an object waits, with the [`Cause`] as its reason.
pub const WAITING: &str = "Waiting";

/// One word in its old and its new spelling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Words(pub &'static str, pub &'static str);

impl Words {
    /// A word that is spelt the same in both styles.
    pub const fn same(word: &'static str) -> Self {
        Self(word, word)
    }
}

/// A type of condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Aspect {
    /// Its type. One that is empty is not kept in that style.
    pub kind: Words,
    /// The new style's reason while all is well.
    pub fine: &'static str,
}

impl Aspect {
    /// An aspect with its two types and its reason while all is well.
    pub const fn new(old: &'static str, new: &'static str, fine: &'static str) -> Self {
        Self { kind: Words(old, new), fine }
    }

    /// An aspect that has the same type in both styles.
    pub const fn named(kind: &'static str, fine: &'static str) -> Self {
        Self::new(kind, kind, fine)
    }

    /// An aspect that the original lacks. It is kept in the new style alone: the original sums up every condition of
    /// the old one, so after a hand-over one that was left False would make `Ready` False for ever.
    pub const fn own(kind: &'static str, fine: &'static str) -> Self {
        Self::new("", kind, fine)
    }
}

/// The summary, which Cluster API mirrors.
pub const READY: Aspect = Aspect::named("Ready", "Ready");
/// Whether the Cloud token can be had, and works.
pub const TOKEN: Aspect = Aspect::named("HCloudTokenAvailable", "Available");
/// Whether Hetzner answers. The new style has only conditions that are True during a rate limit.
pub const API: Aspect = Aspect::new("HetznerAPIReachable", "", "");

/// The conditions of an object, for editing.
pub struct Board<'a> {
    /// Those of the old style.
    pub old: &'a mut Vec<OldCondition>,
    /// Those of the new style.
    pub new: &'a mut NewStatus,
    /// The generation that they speak of; 0 where writing them would raise it.
    pub generation: i64,
    /// The time of any transition.
    pub now: Time,
}

impl Board<'_> {
    /// Says that all is well with an aspect.
    pub fn pass(&mut self, aspect: Aspect) {
        self.pass_with(aspect, "");
    }

    /// The same, with a remark.
    pub fn pass_with(&mut self, aspect: Aspect, message: &str) {
        self.set_old(aspect.kind.0, ConditionStatus::True, "", "", message);
        self.set_new(aspect.kind.1, ConditionStatus::True, aspect.fine, message);
    }

    /// Says what is wrong with an aspect, or what it waits for.
    pub fn fail(&mut self, aspect: Aspect, word: Words, reason: &Reason) {
        let (message, severity) = (reason.to_string(), if reason.cause.is_problem() { "Warning" } else { "Info" });
        self.set_old(aspect.kind.0, ConditionStatus::False, severity, word.0, &message);
        self.set_new(aspect.kind.1, ConditionStatus::False, word.1, &message);
    }

    /// Says that an aspect is less than it could be, which holds nothing up.
    pub fn remark(&mut self, aspect: Aspect, word: &str, message: &str) {
        self.set_old(aspect.kind.0, ConditionStatus::False, "Info", word, message);
        self.set_new(aspect.kind.1, ConditionStatus::False, word, message);
    }

    /// Removes an aspect that does not apply.
    pub fn clear(&mut self, aspect: Aspect) {
        self.old.retain(|held| held.kind != aspect.kind.0);
        self.new.conditions.retain(|held| held.kind != aspect.kind.1);
    }

    /// Keeps a condition of the new style that is True while something is the case, and absent otherwise.
    pub fn flag(&mut self, kind: &'static str, word_and_message: Option<(&str, &str)>) {
        match word_and_message {
            Some((word, message)) => self.set_new(kind, ConditionStatus::True, word, message),
            None => self.clear(Aspect::new("", kind, "")),
        }
    }

    /// Says whether Hetzner answers. `limited` is the type that the new style has for a rate limit.
    pub fn note_api(&mut self, limited: &'static str, trouble: Option<&Reason>) {
        let throttled = trouble.filter(|reason| reason.cause == Cause::Throttled);
        self.flag(limited, throttled.map(|reason| ("Exceeded", reason.cause.summary())));
        match trouble {
            Some(reason) if throttled.is_some() => self.fail(API, Words::same("RateLimitExceeded"), reason),
            Some(reason) => self.fail(API, Words::same(reason.cause.name()), reason),
            None if self.old.iter().any(|held| held.kind == API.kind.0) => self.pass(API),
            None => {}
        }
    }

    /// Makes `Ready` echo the first of these aspects that is False. If none is, it is True only if `otherwise` is `None`.
    pub fn summarise(&mut self, aspects: &[Aspect], otherwise: Option<&Reason>) {
        let is_false = |held: &&OldCondition| held.status == ConditionStatus::False;
        let find = |aspect: &Aspect| self.old.iter().filter(is_false).find(|held| held.kind == aspect.kind.0);
        match (aspects.iter().find_map(find).cloned(), otherwise) {
            (Some(first), _) => {
                self.set_old(READY.kind.0, ConditionStatus::False, &first.severity, &first.reason, &first.message);
                self.set_new(READY.kind.1, ConditionStatus::False, "NotReady", &first.message);
            }
            (None, Some(reason)) => self.fail(READY, Words(reason.cause.name(), "NotReady"), reason),
            (None, None) => self.pass(READY),
        }
    }

    /// Records what the object waits for, and says whether that is another cause than before.
    pub(super) fn wait(&mut self, reason: Option<&Reason>) -> bool {
        self.old.retain(|held| !OBSOLETE.contains(&held.kind.as_str()));
        let name = reason.map(|reason| reason.cause.name());
        let is_news = self.new.condition(WAITING).map(|held| held.reason.as_str()) != name;
        if is_news {
            self.flag(WAITING, None);
        }
        self.flag(WAITING, name.zip(reason.map(Reason::to_string).as_deref()));
        is_news
    }

    /// Sets a condition of the old style. `Ready` comes first, as Cluster API sorts them.
    pub fn set_old(&mut self, kind: &str, status: ConditionStatus, severity: &str, reason: &str, message: &str) {
        if kind.is_empty() {
            return;
        }
        let held = self.old.iter().position(|held| held.kind == kind);
        let since = held.map(|at| &self.old[at]).filter(|held| held.status == status);
        let condition = OldCondition {
            kind: kind.into(),
            status,
            severity: severity.into(),
            reason: reason.into(),
            message: message.into(),
            last_transition_time: since.map_or(self.now, |held| held.last_transition_time),
        };
        place(self.old, held, kind, condition);
    }

    /// Sets a condition of the new style.
    pub fn set_new(&mut self, kind: &str, status: ConditionStatus, reason: &str, message: &str) {
        if kind.is_empty() {
            return;
        }
        let held = self.new.conditions.iter().position(|held| held.kind == kind);
        let since = self.new.condition(kind).filter(|held| held.status == status);
        let condition = Condition {
            kind: kind.into(),
            status,
            reason: reason.into(),
            message: message.into(),
            last_transition_time: since.map_or(self.now, |held| held.last_transition_time),
            observed_generation: self.generation,
        };
        place(&mut self.new.conditions, held, kind, condition);
    }
}

fn place<T>(conditions: &mut Vec<T>, held: Option<usize>, kind: &str, condition: T) {
    match held {
        Some(at) => conditions[at] = condition,
        None if kind == READY.kind.0 => conditions.insert(0, condition),
        None => conditions.push(condition),
    }
}
