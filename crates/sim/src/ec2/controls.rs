//! Changes to the world from outside the API. None of them appears in the ledger.
//!
//! Those that take an instance ID panic if there is no such instance.

use std::sync::MutexGuard;
use std::time::Duration;

use super::{Ec2, Instance, InstanceState, ScheduledEvent, State, StateReason, StatusChecks};

impl Ec2 {
    /// Adds an instance that someone else launched, visible at once, and returns its ID.
    pub fn plant(&self, instance: Instance) -> String {
        let State { world, config, .. } = &mut *self.shared.lock();
        let id = instance.id.clone();
        assert!(world.get(&id).is_none(), "instance {id} exists already");
        world.add(instance, false, Duration::ZERO, config);
        id
    }

    /// Terminates an instance, protected or not, for a reason such as `Server.SpotInstanceTermination`.
    pub fn terminate(&self, id: &str, reason: impl Into<StateReason>) {
        self.begin(id, InstanceState::ShuttingDown, Some(reason.into()));
    }

    /// Powers an instance off.
    pub fn stop(&self, id: &str, reason: impl Into<StateReason>) {
        self.begin(id, InstanceState::Stopping, Some(reason.into()));
    }

    /// Boots a stopped instance again.
    pub fn restart(&self, id: &str) {
        self.begin(id, InstanceState::Pending, None);
    }

    /// Removes an instance without trace. Subscribers see it terminate.
    pub fn vanish(&self, id: &str) {
        self.lock_with(id).world.remove(id);
    }

    /// Changes anything about an instance but its ID. A state set here stays.
    pub fn edit(&self, id: &str, change: impl FnOnce(&mut Instance)) {
        self.lock_with(id).world.edit(id, change);
    }

    /// Sets a tag.
    pub fn set_tag(&self, id: &str, key: &str, value: &str) {
        self.edit(id, |instance| drop(instance.tags.insert(key.into(), value.into())));
    }

    /// Sets the status checks.
    pub fn set_checks(&self, id: &str, checks: StatusChecks) {
        self.edit(id, |instance| instance.checks = checks);
    }

    /// Sets the scheduled events.
    pub fn set_events(&self, id: &str, events: Vec<ScheduledEvent>) {
        self.edit(id, |instance| instance.events = events);
    }

    /// Sets what the console has printed.
    pub fn set_console_output(&self, id: &str, text: &str) {
        self.edit(id, |instance| instance.console_output = text.into());
    }

    /// Hides one instance from the API until [`Ec2::reveal_instances`]. It keeps running.
    pub fn hide(&self, id: &str) {
        if let Some(record) = self.lock_with(id).world.get_mut(id) {
            record.hidden = true;
        }
    }

    /// Hides every instance launched from now on until [`Ec2::reveal_instances`].
    pub fn hide_new_instances(&self) {
        self.shared.lock().world.hide_new = true;
    }

    /// Shows all hidden and lagging instances, and stops hiding new ones.
    pub fn reveal_instances(&self) {
        self.shared.lock().world.reveal_all();
    }

    fn begin(&self, id: &str, state: InstanceState, reason: Option<StateReason>) {
        let State { world, config, .. } = &mut *self.lock_with(id);
        world.begin(id, state, reason, config);
    }

    fn lock_with(&self, id: &str) -> MutexGuard<'_, State> {
        let state = self.shared.lock();
        assert!(state.world.get(id).is_some(), "there is no instance {id}");
        state
    }
}
