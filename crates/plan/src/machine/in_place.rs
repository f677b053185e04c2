//! A machine's side of an in-place update: the Node's condition, the drain and the phases.

use herdsman_api::ConditionStatus;
use herdsman_api::core::Node;
use herdsman_api::keys::{annotation, label, node_condition};
use herdsman_api::mcm::{ErrorCode, OperationState, OperationType, Phase};

use super::draft::{Draft, Held};
use crate::reason::{Cause, Reason};

const WHY: &str = "its Node is selected for an in-place update";

/// The reason of a Node's `InPlaceUpdate` condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
enum Stage {
    CandidateForUpdate,
    SelectedForUpdate,
    DrainSuccessful,
    ReadyForUpdate,
    UpdateSuccessful,
    UpdateFailed,
}

impl Draft<'_> {
    pub fn update_in_place(&mut self) {
        let phase = self.machine.phase();
        if matches!(phase, Phase::InPlaceUpdating | Phase::InPlaceUpdateFailed) {
            self.await_agent();
        }
        let Some(node) = self.view.node.filter(|node| node.metadata.label(label::CANDIDATE_FOR_UPDATE).is_some())
        else {
            return;
        };
        let stage = node.condition(node_condition::IN_PLACE_UPDATE).and_then(|condition| condition.reason.parse().ok());
        let selected = node.metadata.label(label::SELECTED_FOR_UPDATE).is_some();
        let (next, message) = match (stage, node.metadata.label(label::UPDATE_RESULT)) {
            (None, _) | (Some(Stage::UpdateSuccessful), None) => {
                (Stage::CandidateForUpdate, "The Node awaits an update.")
            }
            (_, Some("successful")) => (Stage::UpdateSuccessful, "The node agent has updated the Node."),
            (_, Some("failed")) => (Stage::UpdateFailed, failure(node)),
            (Some(Stage::CandidateForUpdate), _) if selected => {
                (Stage::SelectedForUpdate, "The Node is drained for its update.")
            }
            (Some(Stage::SelectedForUpdate), _) if phase == Phase::InPlaceUpdating => {
                (Stage::DrainSuccessful, "The Node has been drained.")
            }
            // The cordon goes first, since only this stage shows whose it is.
            (Some(Stage::SelectedForUpdate), _) if !selected && node.spec.unschedulable => {
                return self.node.iter_mut().for_each(|node| node.spec.unschedulable = false);
            }
            (Some(Stage::SelectedForUpdate), _) if !selected => {
                (Stage::CandidateForUpdate, "The Node awaits an update.")
            }
            (Some(Stage::SelectedForUpdate), _) if matches!(phase, Phase::Running | Phase::Unknown) => {
                return self.drain_for_update(node);
            }
            (Some(Stage::DrainSuccessful), _) => (Stage::ReadyForUpdate, "The node agent may begin."),
            _ => return,
        };
        if let Some(node) = self.node.as_mut().filter(|_| stage != Some(next)) {
            node.set_condition(
                node_condition::IN_PLACE_UPDATE,
                ConditionStatus::True,
                next.into(),
                message,
                self.now.into(),
            );
        }
    }

    fn drain_for_update(&mut self, node: &Node) {
        match self.cordon_and_drain(node) {
            Ok(()) => {
                self.enter(Phase::InPlaceUpdating);
                self.await_agent();
            }
            Err(Held(None)) => {}
            Err(Held(Some(reason))) => {
                let is_hopeless = reason.cause == Cause::BudgetMisconfigured;
                let state = if is_hopeless { OperationState::Failed } else { OperationState::Processing };
                self.report(OperationType::DrainNode, state, ErrorCode::None, reason)
            }
        }
    }

    fn cordon_and_drain(&mut self, node: &Node) -> Result<(), Held> {
        if !node.spec.unschedulable {
            self.draining = Some(self.clear(WHY)?);
            self.node.iter_mut().for_each(|node| node.spec.unschedulable = true);
            return Err(Held(None));
        }
        let selected_at =
            node.condition(node_condition::IN_PLACE_UPDATE).and_then(|condition| condition.last_transition_time);
        let by_force = self.machine.metadata.label(label::FORCE_DRAIN) == Some("True");
        self.drain(node, selected_at.map_or(self.now, |time| time.get()), by_force, WHY, false).map(drop)
    }

    /// The Node restarts during its update, so its health is reported and not judged.
    fn await_agent(&mut self) {
        let node = self.view.node;
        let failed = match node.and_then(|node| node.metadata.label(label::UPDATE_RESULT)) {
            Some("successful") => {
                self.enter(Phase::InPlaceUpdateSuccessful);
                return self.succeed(OperationType::InPlaceUpdate, "The node agent has updated the Node");
            }
            _ if self.machine.phase() == Phase::InPlaceUpdateFailed => return,
            Some("failed") => node.map_or("", failure).to_owned(),
            _ => {
                let deadline = self.deadline(self.phase_began(), self.timeouts.in_place_update);
                let trouble = self.diagnose();
                if !self.reached(deadline) {
                    let detail = trouble.map_or_default(|trouble| trouble.to_string());
                    return self.wait(Reason::new(Cause::UpdatingInPlace, detail).until(deadline));
                }
                trouble.map_or("the node agent did not finish in time".into(), |trouble| trouble.to_string())
            }
        };
        self.enter(Phase::InPlaceUpdateFailed);
        self.fail(ErrorCode::None, Reason::new(Cause::InPlaceUpdateFailed, failed));
    }
}

fn failure(node: &Node) -> &str {
    node.metadata.annotation(annotation::UPDATE_FAILED_REASON).unwrap_or("the node agent gave no reason")
}
