//! A deployment's status.

use herdsman_api::mcm::{MachineDeployment, MachineDeploymentStatus, MachineSet};
use herdsman_api::{ConditionStatus, Object, Time};
use jiff::{SignedDuration, Timestamp};

use super::revision;
use super::roster::Roster;
use crate::pool::draft::{Draft, count, stored_count};
use crate::pool::lineup::is_available;
use crate::pool::report::{Conditions, OVERSHOOTING, Tally, cause_named, condition, find, without_summary};
use crate::pool::validate::Pace;
use crate::pool::{DeploymentView, overshoot};
use crate::reason::{Cause, Reason};
use crate::{AnyObject, Event, Plan, Write};

/// The reasons of the `Progressing` condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
enum Progress {
    NewMachineSetCreated,
    FoundNewMachineSet,
    MachineSetUpdated,
    NewMachineSetAvailable,
    DeploymentPaused,
    DeploymentResumed,
    #[strum(serialize = "ProgressDeadlineExceeded")]
    DeadlineExceeded,
    MachineSetCreateError,
}

impl Progress {
    fn status_and_message(self) -> (ConditionStatus, &'static str) {
        use ConditionStatus::{False, True, Unknown};
        match self {
            Self::NewMachineSetCreated => (True, "A set was made for the template"),
            Self::FoundNewMachineSet => (True, "An earlier set has the template"),
            Self::MachineSetUpdated => (True, "The rollout is under way"),
            Self::NewMachineSetAvailable => (True, "The rollout is complete"),
            Self::DeploymentPaused => (Unknown, "The deployment is paused"),
            Self::DeploymentResumed => (Unknown, "The deployment was resumed"),
            Self::DeadlineExceeded => (False, "The rollout has stalled for longer than progressDeadlineSeconds"),
            Self::MachineSetCreateError => (False, "The set for the template could not be created"),
        }
    }
}

/// Whether the pool has just the wanted Machines, all of them current and available.
pub(super) fn is_complete(deployment: &MachineDeployment, roster: &Roster) -> bool {
    let replicas = count(deployment.spec.replicas);
    !roster.is_rolling_out()
        && roster.current().is_some_and(|current| current.machines.len() == replicas)
        && roster.machines().all(is_available)
}

/// Adds the status to a plan. `pace` is absent if the deployment is not valid.
pub(super) fn report(
    mut draft: Draft<MachineDeployment>,
    view: &DeploymentView,
    roster: &Roster,
    pace: Option<Pace>,
    own_problems: Vec<Reason>,
    now: Timestamp,
) -> Plan {
    let deployment = view.deployment;
    let (stored, tally) = (&deployment.status.conditions, Tally::of(roster.machines()));
    let wanted = stored_count(roster.members.iter().map(|member| member.size()).sum()).max(deployment.spec.replicas);
    let mut status = MachineDeploymentStatus {
        replicas: tally.all,
        updated_replicas: stored_count(roster.current().map_or(0, |current| current.machines.len())),
        ready_replicas: tally.ready,
        available_replicas: tally.available,
        unavailable_replicas: (wanted - tally.available).max(0),
        preserved_failed_replicas: tally.preserved_failed,
        collision_count: deployment.status.collision_count,
        observed_generation: deployment.metadata.generation,
        conditions: stored.clone(),
        failed_machines: tally.failed_machines(),
    };
    let creates_set = draft.plan.actions.iter().any(|write| matches!(write, Write::Create(AnyObject::Set(_))));
    if creates_set {
        status.collision_count = Some(revision::free_hash(view, roster).1).filter(|&collisions| collisions != 0);
    }
    let problem = tally.chief_problem(own_problems.into_iter().chain(roster.sets().filter_map(problem_of_set)));
    let mut news = Vec::from_iter(tally.announce(problem.as_ref(), stored));
    if let Some(event) = news.first_mut().filter(|e| e.reason == Cause::InvalidSpec.name()) {
        event.reason = if deployment.spec.selector.is_empty() { "SelectingAll" } else { event.reason };
    }
    let advanced = status.available_replicas > deployment.status.available_replicas
        || outdated(&status) < outdated(&deployment.status);

    let mut conditions = Conditions { list: &mut status.conditions, now: now.into(), has_update_time: true };
    if let Some(pace) = pace.filter(|_| !deployment.metadata.is_deleting()) {
        let enough = count(tally.available + tally.preserved_failed) >= pace.floor();
        let (reason, message) = match enough {
            true => ("MinimumReplicasAvailable", "Enough machines are available"),
            false => ("MinimumReplicasUnavailable", "Too few machines are available"),
        };
        conditions.set(condition::AVAILABLE, enough.into(), reason, message);
        let gauge = Gauge { view, roster, advanced, creates_set };
        news.extend(gauge.record(&mut conditions, &mut draft.plan, now));
    }
    let failure = roster.sets().find_map(|set| find(&set.status.conditions, condition::REPLICA_FAILURE));
    conditions.flag(condition::REPLICA_FAILURE, failure.map(|held| (held.reason.as_str(), held.message.as_str())));
    let frozen = roster.sets().find(|set| overshoot::is_frozen(&set.metadata));
    let frozen = frozen.map(|set| format!("Set {} has too many machines", set.name()));
    conditions.flag(condition::FROZEN, frozen.as_deref().map(|message| (OVERSHOOTING, message)));
    conditions.explain(condition::REPAIR_SUSPENDED, tally.repair_suspended().as_ref());
    conditions.explain(condition::PROBLEM, problem.as_ref());

    let urgent = view.write_error.is_some() && status.conditions != *stored;
    draft.plan.reason = problem;
    let (metadata, spec) = (deployment.metadata.clone(), deployment.spec.clone());
    draft.finish(MachineDeployment { metadata, spec, status }, news, urgent)
}

fn outdated(status: &MachineDeploymentStatus) -> i32 {
    status.replicas.saturating_sub(status.updated_replicas)
}

/// A problem that only the set can know of.
fn problem_of_set(set: &MachineSet) -> Option<Reason> {
    use Cause::{InvalidSpec, Overshoot, PoolBackingOff, RestorePaused, WriteRefused};
    let problem = find(&set.status.conditions, condition::PROBLEM)?;
    let cause = cause_named(&problem.reason)?;
    matches!(cause, InvalidSpec | WriteRefused | PoolBackingOff | Overshoot | RestorePaused)
        .then(|| Reason::new(cause, format!("set {}: {}", set.name(), without_summary(cause, &problem.message))))
}

/// Judges a rollout's progress. The condition's `lastUpdateTime` is when it last made any.
struct Gauge<'a> {
    view: &'a DeploymentView<'a>,
    roster: &'a Roster<'a>,
    /// Whether a machine has become available or an old one has gone. Replacing a failed one is no progress.
    advanced: bool,
    creates_set: bool,
}

impl Gauge<'_> {
    fn record(&self, conditions: &mut Conditions, plan: &mut Plan, now: Timestamp) -> Option<Event> {
        let (deployment, standing) = (self.view.deployment, self.view.standing);
        let held = find(&deployment.status.conditions, condition::PROGRESSING);
        let before = held.and_then(|held| held.reason.parse().ok());
        let (mut progress, since) = match (self.news(before), before) {
            (None, Some(before)) => (before, held.and_then(|held| held.last_update_time).unwrap_or(now.into())),
            (news, _) => (news.unwrap_or(Progress::MachineSetUpdated), Time::from(now)),
        };
        let running = !matches!(
            progress,
            Progress::NewMachineSetAvailable | Progress::DeploymentPaused | Progress::DeadlineExceeded
        );
        if let Some(seconds) =
            deployment.spec.progress_deadline_seconds.filter(|_| running && standing.freeze.is_none())
        {
            let deadline = standing.deadline(since.get(), SignedDuration::from_secs(seconds.max(1).into()));
            if now < deadline {
                plan.wake_by(deadline);
            } else if progress != Progress::MachineSetCreateError {
                progress = Progress::DeadlineExceeded;
            }
        }
        let (status, message) = progress.status_and_message();
        conditions.set(condition::PROGRESSING, status, progress.into(), message);
        if let Some(held) = conditions.list.iter_mut().find(|held| held.kind == condition::PROGRESSING) {
            held.last_update_time = Some(since);
        }
        (status == ConditionStatus::False && before != Some(progress)).then(|| Event::warning(progress.into(), message))
    }

    /// The stage that the rollout has just entered or advanced in, if it has.
    fn news(&self, before: Option<Progress>) -> Option<Progress> {
        let (deployment, roster) = (self.view.deployment, self.roster);
        let enter = |stage| (before != Some(stage)).then_some(stage);
        // The autoscaler scales down only in this stage, so scaling and unhealthy machines must not end it.
        let stays_complete =
            before == Some(Progress::NewMachineSetAvailable) && roster.current().is_some() && !roster.is_rolling_out();
        if deployment.spec.paused {
            return enter(Progress::DeploymentPaused);
        }
        if stays_complete || is_complete(deployment, roster) {
            return enter(Progress::NewMachineSetAvailable);
        }
        if self.creates_set {
            let refused = self.view.write_error.is_some();
            return enter(if refused { Progress::MachineSetCreateError } else { Progress::NewMachineSetCreated });
        }
        let edited = deployment.status.observed_generation != deployment.metadata.generation;
        match before {
            Some(Progress::DeploymentPaused) => Some(Progress::DeploymentResumed),
            None | Some(Progress::NewMachineSetAvailable | Progress::MachineSetCreateError)
                if roster.current().is_some() =>
            {
                Some(Progress::FoundNewMachineSet)
            }
            Some(Progress::NewMachineSetAvailable) => Some(Progress::MachineSetUpdated),
            _ => (self.advanced || edited).then_some(Progress::MachineSetUpdated),
        }
    }
}
