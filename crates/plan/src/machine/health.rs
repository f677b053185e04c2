//! Judging a machine by its Node.

use herdsman_api::ConditionStatus;
use herdsman_api::core::{Node, NodeCondition};
use herdsman_api::keys::{label, node_condition, taint};
use herdsman_api::mcm::{ErrorCode, OperationState, OperationType, Phase};

use super::draft::{Draft, Held};
use super::{Action, Call, Fenced, TokenState};
use crate::Write;
use crate::reason::{Cause, Reason};
use crate::vm::Health;

/// The cloud's checks on a healthy machine are read once in this many poll periods.
const SETTLED_PERIODS: i32 = 40;

impl Draft<'_> {
    /// Looks after a machine whose VM is set up.
    pub fn serve(&mut self) {
        let node = self.view.node;
        match (node, self.vm()) {
            (Some(node), _) => self.label_node_name(&node.metadata.name),
            (None, Some(vm)) if self.machine.metadata.label(label::NODE).is_none() => {
                self.label_node_name(&vm.node_name)
            }
            _ => {}
        }
        if let Some(node) = node {
            if node.metadata.is_deleting() {
                return self.follow_node(node);
            }
            self.copy_conditions(node);
            self.sync_node();
        }
        if !matches!(self.machine.phase(), Phase::InPlaceUpdating | Phase::InPlaceUpdateFailed) {
            self.judge();
        }
        self.update_in_place();
        let has_joined = matches!(self.machine.phase(), Phase::Running | Phase::Unknown);
        if self.view.token != TokenState::Absent && has_joined && !self.gives_way(self.phase_began()) {
            self.call(Call::RevokeToken);
        }
    }

    /// Deleting a Node is how users ask for its machine to be replaced.
    fn follow_node(&mut self, node: &Node) {
        let why = format!("Node {} was deleted", node.metadata.name);
        match self.rule_out_rivals().and_then(|()| self.clear(&why)) {
            Ok(clearance) => {
                self.machine = self.view.machine.clone();
                self.plan.act(Action::Fenced(Fenced::Replace(clearance), Write::Delete(self.machine.clone().into())));
            }
            Err(Held(Some(reason))) => self.wait(reason),
            Err(Held(None)) => {}
        }
    }

    fn copy_conditions(&mut self, node: &Node) {
        let same = |a: &NodeCondition, b: &NodeCondition| {
            a.kind == b.kind
                && a.status == b.status
                && (a.kind != node_condition::IN_PLACE_UPDATE || a.reason == b.reason)
        };
        let (copy, live) = (&mut self.machine.status.conditions, &node.status.conditions);
        if copy.len() != live.len() || !live.iter().all(|condition| copy.iter().any(|copied| same(copied, condition))) {
            copy.clone_from(live);
        }
        if self.machine.phase() == Phase::Pending {
            self.record.registered = node.metadata.creation_timestamp;
        }
    }

    fn judge(&mut self) {
        let phase = self.machine.phase();
        let joining = phase == Phase::Pending
            || (phase == Phase::Failed && self.machine.status.last_operation.kind == OperationType::Create);
        let ailment = match self.view.node {
            Some(node) => self.ailment(node, joining),
            None if joining && self.view.node_name_taken => {
                Some(Reason::new(Cause::NodeNameTaken, self.machine.node_name().unwrap_or_default()))
            }
            None if joining => Some(Reason::new(Cause::AwaitingNode, self.machine.vm_id().unwrap_or_default())),
            None => Some(Reason::new(Cause::NodeMissing, self.machine.node_name().unwrap_or_default())),
        };
        match ailment {
            Some(_) if phase == Phase::Failed => {}
            None if phase == Phase::Failed && self.is_vm_gone() => {}
            Some(ailment) => {
                if !joining {
                    self.enter(Phase::Unknown);
                }
                self.repair(ailment);
            }
            None => self.run(joining),
        }
    }

    /// What keeps a Node from counting as healthy.
    fn ailment(&self, node: &Node, joining: bool) -> Option<Reason> {
        let listed = self.machine.spec.node_conditions.as_ref().unwrap_or(&self.view.settings.node_conditions);
        let is_bad = |condition: &&NodeCondition| match condition.kind.as_str() {
            node_condition::READY => condition.status != ConditionStatus::True,
            kind => condition.status != ConditionStatus::False && listed.split(',').any(|listed| listed == kind),
        };
        let worst = node
            .status
            .conditions
            .iter()
            .filter(is_bad)
            .min_by_key(|condition| condition.kind != node_condition::READY);
        let detail = match worst {
            Some(NodeCondition { kind, status, reason, .. }) if reason.is_empty() => format!("has {kind}={status}"),
            Some(NodeCondition { kind, status, reason, .. }) => format!("has {kind}={status} ({reason})"),
            None if node.status.conditions.is_empty() => "reports no conditions".into(),
            None if joining && node.has_taint(taint::CRITICAL_COMPONENTS) => {
                format!("has the taint {}", taint::CRITICAL_COMPONENTS)
            }
            None => return None,
        };
        let cause = if joining { Cause::NodeStarting } else { Cause::NodeUnhealthy };
        Some(Reason::new(cause, format!("{} {detail}", node.metadata.name)))
    }

    fn run(&mut self, joining: bool) {
        let was = self.machine.phase();
        self.enter(Phase::Running);
        (self.record.impaired, self.record.failed) = (None, None);
        if joining {
            self.record.joined = self.time();
            self.succeed(OperationType::Create, "The Node has joined");
        } else if was != Phase::Running || self.record.cause.is_some_and(|cause| cause != Cause::MaintenanceScheduled) {
            self.succeed(OperationType::HealthCheck, "The Node is healthy");
        }
        self.watch_for_maintenance();
        if let Some(invalid) = self.invalid.clone() {
            self.wait(invalid);
        }
    }

    fn watch_for_maintenance(&mut self) {
        let (Some(sighting), Some(vm_id)) = (self.view.cloud.sighting, self.view.machine.vm_id()) else { return };
        let since = self.view.standing.leading_since.max(self.phase_began());
        let last = sighting.health.as_ref().map_or(since, |look| look.at.max(since));
        self.poll_health(vm_id, last, self.view.settings.poll_period.saturating_mul(SETTLED_PERIODS));
        match sighting.health.as_ref().map(|look| &look.saw) {
            Some(Health::MaintenanceScheduled { event, not_before }) => {
                let detail =
                    not_before.map_or_else(|| event.clone(), |start| format!("{event}, not before {start:.0}"));
                let reason = Reason::new(Cause::MaintenanceScheduled, detail);
                self.report(OperationType::HealthCheck, OperationState::Successful, ErrorCode::None, reason);
            }
            Some(_) if self.record.cause == Some(Cause::MaintenanceScheduled) => {
                self.succeed(OperationType::HealthCheck, "The Node is healthy")
            }
            _ => {}
        }
    }
}
