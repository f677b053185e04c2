//! What successive reads have shown of one VM. Reads lag and overtake each other, so they are merged and not just stored.

use jiff::Timestamp;

use crate::vm::{Health, Look, Vm, VmLook, VmState};

/// All that is known of one VM.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sighting {
    /// The VM as it was last seen, if it ever was.
    pub vm: Option<Vm>,
    /// When the latest read was sent.
    pub at: Timestamp,
    /// How many reads by ID in a row have not shown it.
    pub misses: u32,
    /// When the first read was sent that showed it ended or did not show it.
    pub vanished_at: Option<Timestamp>,
    /// What the cloud's checks last said.
    pub health: Option<Look<Health>>,
    /// When each of the first two looks was sent that showed the present impairment.
    pub impaired_at: [Option<Timestamp>; 2],
}

impl Sighting {
    /// Takes in a read, unless a later one is already in.
    pub fn observe(&mut self, look: VmLook) {
        if look.at < self.at {
            return;
        }
        self.at = look.at;
        match look.saw {
            None => self.misses += 1,
            Some(mut vm) => {
                // No VM comes back from the dead, whatever a lagging read says.
                if let Some(known) = self.state().filter(|&known| known.is_gone() && vm.state != VmState::Terminated) {
                    vm.state = known;
                }
                self.misses = 0;
                self.vm = Some(vm);
            }
        }
        self.note_vanishing(look.at);
    }

    /// Takes in the answer to a termination.
    pub fn observe_termination(&mut self, state: VmState, at: Timestamp) {
        if let Some(vm) = self.vm.as_mut().filter(|vm| vm.state != VmState::Terminated) {
            vm.state = if state.is_gone() { state } else { VmState::ShuttingDown };
        }
        self.note_vanishing(at);
    }

    /// Takes in a read of the cloud's checks, unless a later one is already in.
    pub fn observe_health(&mut self, look: Look<Health>) {
        if self.health.as_ref().is_some_and(|known| known.at >= look.at) {
            return;
        }
        self.impaired_at = match (&look.saw, self.impaired_at) {
            (Health::Impaired { .. }, [None, _]) => [Some(look.at), None],
            (Health::Impaired { .. }, [first, second]) => [first, second.or(Some(look.at))],
            _ => [None, None],
        };
        self.health = Some(look);
    }

    /// The state that the VM was last seen in.
    pub fn state(&self) -> Option<VmState> {
        self.vm.as_ref().map(|vm| vm.state)
    }

    /// The VM, if the latest read showed it.
    pub fn listed(&self) -> Option<&Vm> {
        self.vm.as_ref().filter(|_| self.misses == 0)
    }

    /// The latest read, as the fence takes it.
    pub fn look(&self) -> VmLook {
        Look { saw: self.listed().cloned(), at: self.at }
    }

    fn note_vanishing(&mut self, at: Timestamp) {
        let vanished = self.misses > 0 || self.state().is_some_and(VmState::is_gone);
        self.vanished_at = vanished.then(|| self.vanished_at.unwrap_or(at));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn look(second: i64, state: Option<VmState>) -> VmLook {
        Look { saw: state.map(|state| Vm { state, ..Vm::default() }), at: Timestamp::from_second(second).unwrap() }
    }

    #[test]
    fn an_overtaken_read_is_dropped() {
        let mut sighting = Sighting::default();
        sighting.observe(look(20, Some(VmState::Running)));
        sighting.observe(look(10, None));
        assert_eq!((sighting.misses, sighting.vanished_at), (0, None));
    }

    #[test]
    fn a_lagging_read_does_not_revive_a_terminated_vm() {
        let mut sighting = Sighting::default();
        sighting.observe(look(10, Some(VmState::Running)));
        sighting.observe_termination(VmState::ShuttingDown, Timestamp::from_second(11).unwrap());
        sighting.observe(look(12, Some(VmState::Running)));
        assert_eq!(sighting.state(), Some(VmState::ShuttingDown));
        sighting.observe(look(13, Some(VmState::Terminated)));
        assert_eq!(sighting.state(), Some(VmState::Terminated));
    }

    #[test]
    fn misses_are_forgotten_when_the_vm_shows_again() {
        let mut sighting = Sighting::default();
        sighting.observe(look(10, None));
        sighting.observe(look(11, None));
        assert_eq!(sighting.misses, 2);
        sighting.observe(look(12, Some(VmState::Running)));
        assert_eq!((sighting.misses, sighting.vanished_at), (0, None));
    }
}
