//! The other side: a machine controller that keeps no record, as the original's, with kubelets and node agents.

use herdsman_api::ConditionStatus;
use herdsman_api::core::Node;
use herdsman_api::keys::{label, node_condition, taint};
use herdsman_api::mcm::{OperationState, OperationType, Phase};
use herdsman_plan::Write;

use crate::world::World;

impl World {
    pub fn set_phase(&mut self, name: &str, phase: Phase) {
        let now = self.now.into();
        self.edit_machine(name, |machine| {
            let operation = &mut machine.status.last_operation;
            let joined = matches!(machine.status.current_status.phase, Phase::Running | Phase::Unknown);
            operation.kind = if joined { OperationType::HealthCheck } else { OperationType::Create };
            operation.state = if phase == Phase::Failed { OperationState::Failed } else { OperationState::Processing };
            operation.description = format!("now {phase}");
            machine.status.current_status.phase = phase;
            machine.status.current_status.last_update_time = Some(now);
        });
    }

    /// Takes a Machine one step further on its ordinary way. Says whether there was one.
    pub fn advance(&mut self, name: &str) -> bool {
        let machine = &self.machines[name];
        let has_label = |key| self.nodes.get(name).is_some_and(|node| node.metadata.label(key).is_some());
        match machine.phase() {
            Phase::Terminating => {
                self.machines.remove(name);
                self.nodes.remove(name);
            }
            _ if machine.metadata.is_deleting() => self.set_phase(name, Phase::Terminating),
            Phase::New => {
                self.edit_machine(name, |machine| machine.spec.provider_id = format!("vm/{name}"));
                self.set_phase(name, Phase::Pending);
            }
            Phase::Pending => {
                let mut node = Node::default();
                node.metadata.name = name.into();
                self.apply(Write::Create(node.into()));
                self.set_phase(name, Phase::Running);
            }
            Phase::Running if has_label(label::SELECTED_FOR_UPDATE) && !has_label(label::UPDATE_RESULT) => {
                self.edit_node(name, |node| node.spec.unschedulable = true);
                self.set_phase(name, Phase::InPlaceUpdating);
            }
            Phase::InPlaceUpdating => {
                let now = self.now.into();
                self.edit_node(name, |node| {
                    node.metadata.set_label(label::UPDATE_RESULT, Some("successful"));
                    node.set_condition(
                        node_condition::IN_PLACE_UPDATE,
                        ConditionStatus::True,
                        "UpdateSuccessful",
                        "",
                        now,
                    );
                });
                self.set_phase(name, Phase::InPlaceUpdateSuccessful);
            }
            Phase::Unknown | Phase::InPlaceUpdateSuccessful => self.set_phase(name, Phase::Running),
            _ if self.nodes.get(name).is_some_and(|node| node.has_taint(taint::CRITICAL_COMPONENTS)) => {
                self.edit_node(name, |node| node.remove_taint(taint::CRITICAL_COMPONENTS));
            }
            _ => return false,
        }
        true
    }

    /// Lets the planners rest, and then every Machine take a step. Says whether any did.
    pub fn round(&mut self) -> bool {
        self.settle();
        self.pass(1);
        self.names().iter().filter(|name| self.advance(name)).count() > 0
    }

    /// Runs until nothing is left to do or to wait for.
    pub fn converge(&mut self) {
        for _ in 0..500 {
            if !self.round() {
                self.settle();
                match self.planned().iter().filter_map(|name| self.plan(name).wake_at).min() {
                    Some(time) => self.now = time,
                    None if self.round() => {}
                    None => return,
                }
            }
        }
        panic!("the pool never converges: {:#?}", self.sets);
    }

    /// Checks that the pool is as its spec asks, and that no rollout has left a trace.
    pub fn assert_complete(&self) {
        let (spec, status) = (&self.pool().spec, &self.pool().status);
        let counts = [status.replicas, status.updated_replicas, status.available_replicas];
        assert_eq!(counts, [spec.replicas; 3], "{:#?}", self.sets);
        assert_eq!(self.machines.len(), spec.replicas as usize);
        assert_eq!(status.observed_generation, self.pool().metadata.generation);
        let reasons: Vec<_> = status.conditions.iter().map(|held| held.reason.as_str()).collect();
        assert_eq!(reasons, ["MinimumReplicasAvailable", "NewMachineSetAvailable"]);
        for node in self.nodes.values() {
            assert!(node.metadata.labels.is_empty() && node.metadata.annotations.is_empty(), "{node:#?}");
            assert_eq!(node.spec, Default::default());
        }
        assert!(self.machines.values().all(|machine| machine.metadata.label(label::UPDATE_RESULT).is_none()));
        assert!(self.sets.values().all(|set| set.metadata.label(label::SCALE_UP_DISABLED).is_none()));
        assert!(self.planned().iter().all(|name| self.plan(name).actions.is_empty()));
    }
}
