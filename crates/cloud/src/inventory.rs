//! All that reads have shown of the VMs, so that planning a machine costs no call.

use std::collections::HashMap;
use std::sync::Arc;

use herdsman_plan::sighting::Sighting;
use herdsman_plan::vm::{Look, Vm};
use jiff::Timestamp;

use crate::Access;

#[derive(Default)]
struct Entry {
    sighting: Sighting,
    /// The cluster whose tags the VM is known to bear, and its name then.
    member: Option<(Arc<Access>, Arc<str>)>,
}

/// The VMs by ID. What is known of one outlasts a change of credentials.
#[derive(Default)]
pub struct Inventory {
    by_id: HashMap<Arc<str>, Box<Entry>>,
    ids_by_name: HashMap<Arc<str>, Vec<Arc<str>>>,
}

impl Inventory {
    /// What is known of a VM.
    pub fn get(&self, vm_id: &str) -> Option<&Sighting> {
        self.by_id.get(vm_id).map(|entry| &entry.sighting)
    }

    /// The VMs of a cluster that have a name.
    pub fn named<'a>(&'a self, access: &'a Access, name: &str) -> impl Iterator<Item = &'a Sighting> + use<'a> {
        let same_cluster = move |other: &Access| (other.region(), other.scope()) == (access.region(), access.scope());
        let entries = self.ids_by_name.get(name).into_iter().flatten().filter_map(|id| self.by_id.get(id));
        entries
            .filter(move |entry| entry.member.as_ref().is_some_and(|(seen_by, _)| same_cluster(seen_by)))
            .map(|entry| &entry.sighting)
    }

    /// Takes in the answer to a call about one VM.
    pub fn edit(&mut self, vm_id: &str, edit: impl FnOnce(&mut Sighting)) {
        edit(&mut self.by_id.entry(vm_id.into()).or_default().sighting);
    }

    /// Takes in a VM that is known to belong to a cluster, from a listing, a search or a launch.
    pub fn observe_member(&mut self, access: &Arc<Access>, vm: Vm, at: Timestamp) {
        let (id, name): (Arc<str>, Arc<str>) = (vm.id.as_str().into(), vm.name.as_str().into());
        let entry = self.by_id.entry(id.clone()).or_default();
        entry.sighting.observe(Look { saw: Some(vm), at });
        match &mut entry.member {
            Some((seen_by, known)) if *known == name => *seen_by = access.clone(),
            member => {
                if let Some((_, old_name)) = member.replace((access.clone(), name.clone())) {
                    unname(&mut self.ids_by_name, &old_name, &id);
                }
                self.ids_by_name.entry(name).or_insert_with(|| Vec::with_capacity(1)).push(id);
            }
        }
    }

    /// Forgets the VMs that are not worth keeping.
    pub fn retain(&mut self, keep: impl Fn(&str, &Sighting) -> bool) {
        for (id, entry) in self.by_id.extract_if(|id, entry| !keep(id, &entry.sighting)) {
            if let Some((_, name)) = entry.member {
                unname(&mut self.ids_by_name, &name, &id);
            }
        }
    }
}

fn unname(ids_by_name: &mut HashMap<Arc<str>, Vec<Arc<str>>>, name: &str, id: &str) {
    let Some(ids) = ids_by_name.get_mut(name) else { return };
    ids.retain(|other| **other != *id);
    if ids.is_empty() {
        ids_by_name.remove(name);
    }
}
