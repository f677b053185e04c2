//! Keeping a set's count of Machines.

use herdsman_api::keys::{annotation, finalizer, label};
use herdsman_api::mcm::{Machine, MachineSet, MachineSetStatus, Phase};
use herdsman_api::{Meta, Object};
use jiff::Timestamp;

use super::draft::{Draft, adopt, controls, count, delete, leaves_orphans, release, stored_count, update};
use super::lineup::{has_moved_in, is_live, is_spent, must_go, rank};
use super::replacement::{Replacement, remember};
use super::report::{Conditions, OVERSHOOTING, Tally, class_problem, condition, find, refusal};
use super::restore::Restore;
use super::{SetView, backoff, note, overshoot, preserve, template, validate};
use crate::reason::{Cause, Reason};
use crate::standing::Freeze;
use crate::{Event, Plan, Write};

/// Decides what a set does now.
pub fn plan_set(view: &SetView, now: Timestamp) -> Plan {
    let freeze = view.standing.freeze;
    if freeze == Some(Freeze::Control) {
        return Plan { reason: freeze.map(Reason::from), ..Plan::default() };
    }
    let owned: Vec<_> = view.machines.iter().copied().filter(|m| controls(view.set, &m.metadata)).collect();
    let problems = freeze.map(Reason::from).into_iter().chain(refusal(view.write_error)).collect();
    let mut planner = Planner { view, now, owned: &owned, draft: Draft::new(view.set), problems, attempt: None };
    if view.set.metadata.is_deleting() {
        planner.wind_up();
    } else if freeze.is_none() {
        planner.tend();
    }
    planner.report()
}

struct Planner<'a> {
    view: &'a SetView<'a>,
    now: Timestamp,
    owned: &'a [&'a Machine],
    draft: Draft<'a, MachineSet>,
    problems: Vec<Reason>,
    /// The reason of `ReplicaFailure`, should the API server be refusing what this plan asks for.
    attempt: Option<&'static str>,
}

impl Planner<'_> {
    fn wind_up(&mut self) {
        if self.owned.is_empty() || leaves_orphans(&self.view.set.metadata) {
            return self.draft.hold(false);
        }
        let frozen = self.view.standing.freeze.is_some();
        let may_go =
            |m: &&Machine| !m.metadata.is_deleting() && (!frozen || m.metadata.label_is_true(label::FORCE_DELETION));
        self.delete(&self.owned.iter().copied().filter(may_go).collect::<Vec<_>>());
    }

    fn tend(&mut self) {
        let (view, set) = (self.view, self.view.set);
        self.draft.hold(true);
        if let Err(invalid) = validate::set(set) {
            return self.problems.push(invalid);
        }
        // The class of an emptied old set is often deleted, and nobody misses it.
        if set.spec.replicas > 0 || view.deployment.is_none() {
            self.problems.extend(class_problem(&set.spec.template, view.class));
        }
        // Machines are counted only once it is settled whose they are.
        if self.claim() > 0 || !set.metadata.has_finalizer(finalizer::MANAGER) {
            return;
        }
        let live: Vec<_> = self.owned.iter().copied().filter(|machine| is_live(machine)).collect();
        self.judge_overshoot();
        self.note_take_over();
        let restore = Restore::of(set, live.iter().copied(), view.deployment, view.standing, self.now);
        match restore {
            Restore::Over => self.draft.edited.metadata.set_annotation(note::RESTORING, None),
            Restore::Until(end) => self.draft.plan.wake_by(end),
            Restore::UntilResumed => {}
        }
        // Each of these may write to any Machine, so they take turns.
        if self.draft.write(preserve::marks(set, &live)) == 0 && self.shrink(&live) == 0 {
            self.grow(live.len(), restore);
            self.draft.write(self.owned.iter().filter_map(|machine| settings_update(set, machine)));
        }
    }

    /// Adopts the ownerless Machines that match, and releases those that no longer do.
    fn claim(&mut self) -> usize {
        let set = self.view.set;
        self.draft.write(self.view.machines.iter().filter(|m| !m.metadata.is_deleting()).filter_map(|&machine| {
            let meta = &machine.metadata;
            match set.spec.selector.matches(&meta.labels) {
                true if meta.controller().is_none() => Some(update(machine, |m| adopt(set, &mut m.metadata))),
                false if controls(set, meta) => Some(update(machine, |m| release(&mut m.metadata))),
                _ => None,
            }
        }))
    }

    fn judge_overshoot(&mut self) {
        self.problems.extend(overshoot::judge(&mut self.draft.edited.metadata, self.view, self.owned.len()));
    }

    /// When most of its Machines have passed to another controller, so has the set. The mark outlasts them.
    fn note_take_over(&mut self) {
        if self.owned.iter().filter(|machine| machine.is_superseded()).count() * 2 > self.owned.len() {
            self.draft.edited.metadata.set_annotation(annotation::SUPERSEDED, Some(&self.view.set.metadata.uid));
        }
    }

    /// Deletes the Machines that must go, and then any surplus.
    fn shrink(&mut self, live: &[&Machine]) -> usize {
        let (set, now) = (self.view.set, self.now);
        let failed = live.iter().copied().filter(|machine| machine.phase() == Phase::Failed);
        let expiries = failed.clone().filter_map(|machine| machine.status.current_status.preserve_expiry_time);
        expiries.filter(|expiry| expiry.get() > now).for_each(|expiry| self.draft.plan.wake_by(expiry.get()));

        let spent: Vec<_> = failed.filter(|machine| is_spent(machine, now)).collect();
        let meta = &mut self.draft.edited.metadata;
        if !spent.is_empty() {
            remember(meta, spent.iter().map(|machine| Replacement::of(machine)));
        }
        backoff::track(meta, self.view, live, &spent);
        // The evidence is stored before it is deleted, but a refusal to store it stops no repair.
        let unsaved =
            [note::REPLACEMENTS, note::BACKOFF].iter().any(|k| meta.annotation(k) != set.metadata.annotation(k));
        if unsaved && !spent.is_empty() && self.view.write_error.is_none() {
            return 0;
        }

        let (mut victims, mut rest): (Vec<_>, Vec<_>) = live.iter().partition(|machine| must_go(machine, set, now));
        if rest.len() > count(set.spec.replicas) {
            rest.retain(|machine: &&Machine| !has_moved_in(machine));
            rest.sort_by_cached_key(|&machine| rank(machine, set, now));
            victims.extend(&rest[..rest.len().saturating_sub(count(set.spec.replicas))]);
        }
        self.delete(&victims)
    }

    fn delete(&mut self, victims: &[&Machine]) -> usize {
        let deleted = self.draft.write(victims.iter().map(|&machine| delete(machine)));
        if let Some(first) = victims.first() {
            let message = match deleted {
                1 => format!("Deleted machine {}", first.name()),
                _ => format!("Deleted {deleted} machines, such as {}", first.name()),
            };
            self.draft.plan.events.push(Event::normal("SuccessfulDelete", message));
            self.attempt = Some("FailedDelete");
        }
        deleted
    }

    fn grow(&mut self, live: usize, restore: Restore) {
        let (view, set) = (self.view, self.view.set);
        let shares_surge = view.deployment.is_some() && set.metadata.annotation(note::IN_ROLLOUT).is_some();
        let missing = self.wanted().saturating_sub(if shares_surge { self.owned.len() } else { live });
        if missing == 0 {
            return;
        }
        if let Some(wait) = self.reason_to_wait(live, restore) {
            wait.deadline.inspect(|end| self.draft.plan.wake_by(end.get()));
            return self.problems.push(wait);
        }
        if view.class.is_none() || overshoot::is_frozen(&self.draft.edited.metadata) {
            return;
        }
        // While the API server refuses, one Machine is enough to find out when it stops.
        let batch = if view.write_error.is_some() { 1 } else { missing };
        let created = self.draft.write(std::iter::repeat_n(Write::Create(new_machine(set).into()), batch));
        let message = format!("Created {created} {}", if created == 1 { "machine" } else { "machines" });
        self.draft.plan.events.push(Event::normal("SuccessfulCreate", message));
        self.attempt = Some("FailedCreate");
    }

    /// Up to how many Machines the set creates.
    fn wanted(&self) -> usize {
        let set = self.view.set;
        if set.metadata.label(label::SCALE_UP_DISABLED).is_some() {
            return 0;
        }
        match self.view.deployment {
            // An invalid deployment starts no rollout, so its sets carry on as they were.
            Some(deployment) if validate::deployment(deployment, self.view.settings).is_ok() => {
                let old = set.metadata.annotation(note::IN_ROLLOUT) == Some(note::RETIRING)
                    || !template::is_same(&deployment.spec.template, &set.spec.template);
                let stopped = (old && !deployment.spec.paused) || deployment.metadata.is_deleting();
                if stopped { 0 } else { count(set.spec.replicas.min(deployment.spec.replicas)) }
            }
            _ => count(set.spec.replicas),
        }
    }

    fn reason_to_wait(&self, live: usize, restore: Restore) -> Option<Reason> {
        let replicas = self.view.set.spec.replicas;
        if self.draft.edited.metadata.is_superseded() {
            let detail = format!("the set creates no machines while it has the annotation {}", annotation::SUPERSEDED);
            return Some(Reason::new(Cause::Superseded, detail));
        }
        match restore {
            Restore::UntilResumed => {
                Some(Reason::new(Cause::RestorePaused, format!("{live} of {replicas} machines are back")))
            }
            Restore::Until(end) if self.view.deployment.is_none() => {
                let detail = "its deployment, which may be paused, is not back yet";
                (self.now < end).then(|| Reason::new(Cause::RestorePaused, detail).until(end))
            }
            _ => backoff::wait(&self.draft.edited.metadata, self.view, self.now),
        }
    }

    fn report(mut self) -> Plan {
        let (view, set) = (self.view, self.view.set);
        let tally = Tally::of(self.owned.iter().copied());
        let labels = &set.spec.template.metadata.labels;
        let fully_labeled = |m: &&&Machine| labels.iter().all(|(key, value)| m.metadata.labels.get(key) == Some(value));
        let mut status = MachineSetStatus {
            replicas: tally.all,
            fully_labeled_replicas: stored_count(self.owned.iter().filter(fully_labeled).count()),
            ready_replicas: tally.ready,
            available_replicas: tally.available,
            preserved_failed_replicas: tally.preserved_failed,
            auto_preserve_failed_machine_count: stored_count(
                self.owned.iter().filter(|m| preserve::is_automatic(m)).count(),
            ),
            observed_generation: set.metadata.generation,
            conditions: set.status.conditions.clone(),
            last_operation: set.status.last_operation.clone(),
            failed_machines: tally.failed_machines(),
        };
        let problem = tally.chief_problem(self.problems);
        let frozen = overshoot::is_frozen(&set.metadata).then_some((OVERSHOOTING, Cause::Overshoot.summary()));
        let failure = self.attempt.zip(view.write_error);
        let mut conditions = Conditions { list: &mut status.conditions, now: self.now.into(), has_update_time: false };
        conditions.flag(condition::REPLICA_FAILURE, failure);
        conditions.flag(condition::FROZEN, frozen);
        conditions.explain(condition::PROBLEM, problem.as_ref());

        let stored = &set.status.conditions;
        let mut news = Vec::from_iter(tally.announce(problem.as_ref(), stored));
        let new_failure = failure.filter(|_| find(stored, condition::REPLICA_FAILURE).is_none());
        news.extend(new_failure.map(|(reason, error)| Event::warning(reason, error)));
        match (find(stored, condition::FROZEN), frozen) {
            (None, Some((_, message))) => news.push(Event::warning("FrozeMachineSet", message)),
            (Some(_), None) => news.push(Event::normal("UnfrozeMachineSet", "The set may create machines again")),
            _ => {}
        }
        let urgent = view.write_error.is_some() && status.conditions != *stored;
        self.draft.plan.reason = problem;
        self.draft.finish(MachineSet { metadata: set.metadata.clone(), spec: set.spec.clone(), status }, news, urgent)
    }
}

fn new_machine(set: &MachineSet) -> Machine {
    let template = set.spec.template.clone();
    let mut metadata = Meta {
        generate_name: format!("{}-", set.name()),
        namespace: set.metadata.namespace.clone(),
        labels: template.metadata.labels,
        annotations: template.metadata.annotations,
        finalizers: template.metadata.finalizers,
        owner_references: vec![set.as_controller()],
        ..Meta::default()
    };
    let mut spec = template.spec;
    metadata.set_finalizer(finalizer::MANAGER, true);
    metadata.annotations.entry(annotation::PRIORITY.into()).or_insert_with(|| annotation::DEFAULT_PRIORITY.into());
    if let Some(timeout) = set.metadata.annotation(annotation::EFFECTIVE_CREATION_TIMEOUT) {
        metadata.set_annotation(annotation::EFFECTIVE_CREATION_TIMEOUT, Some(timeout));
        spec.creation_timeout = Some(timeout.into());
    }
    Machine { metadata, spec, ..Machine::default() }
}

/// The write that brings a Machine's timeouts and Node template into line with its set's.
fn settings_update(set: &MachineSet, machine: &Machine) -> Option<Write> {
    let source = &set.spec.template.spec;
    if !is_live(machine) || machine.phase() == Phase::Failed {
        let kind = &source.class.kind;
        return (machine.spec.class.kind != *kind).then(|| update(machine, |m| m.spec.class.kind.clone_from(kind)));
    }
    let own_timeout = machine.metadata.annotation(annotation::EFFECTIVE_CREATION_TIMEOUT).is_some();
    let in_line = if own_timeout { template::has_settings_but_creation_timeout } else { template::has_settings };
    (!in_line(&machine.spec, source)).then(|| {
        update(machine, |edited| {
            template::take_settings(&mut edited.spec, source);
            if own_timeout {
                edited.spec.creation_timeout.clone_from(&machine.spec.creation_timeout);
            }
        })
    })
}
