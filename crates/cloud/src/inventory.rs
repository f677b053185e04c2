//! All that reads have shown of the VMs, so that planning a machine costs no call.

use std::collections::HashMap;
use std::sync::Arc;

use herdsman_plan::sighting::Sighting;
use herdsman_plan::vm::{Look, Vm, VmState};
use jiff::Timestamp;

use crate::Access;

#[derive(Default)]
struct Entry {
    sighting: Sighting,
    /// The name that it is filed under, once it is known to belong to a cluster.
    name: Option<Arc<str>>,
    /// One for each scope whose tags it is known to bear. Classes with different role tags can list the same VM.
    seen_by: Vec<Arc<Access>>,
}

/// The VMs by ID. What is known of one outlasts a change of credentials.
#[derive(Default)]
pub struct Inventory {
    by_id: HashMap<Arc<str>, Box<Entry>>,
    ids_by_name: HashMap<Arc<str>, Vec<Arc<str>>>,
    /// All that is kept of a retired VM: its state, and when a read last showed it.
    retired: HashMap<Arc<str>, (VmState, Timestamp)>,
}

impl Inventory {
    /// What is known of a VM.
    pub fn get(&self, vm_id: &str) -> Option<&Sighting> {
        self.by_id.get(vm_id).map(|entry| &entry.sighting)
    }

    /// The VMs of a cluster that have a name.
    pub fn named<'a>(&'a self, access: &'a Access, name: &str) -> impl Iterator<Item = &'a Sighting> + use<'a> {
        let entries = self.ids_by_name.get(name).into_iter().flatten().filter_map(|id| self.by_id.get(id));
        entries
            .filter(move |entry| entry.seen_by.iter().any(|other| same_cluster(access, other)))
            .map(|entry| &entry.sighting)
    }

    /// Takes in the answer to a call about one VM.
    pub fn edit(&mut self, vm_id: &str, edit: impl FnOnce(&mut Sighting)) {
        edit(&mut self.by_id.entry(vm_id.into()).or_default().sighting);
    }

    /// Takes in a VM that is known to belong to a cluster, from a listing, a search or a launch.
    pub fn observe_member(&mut self, access: &Arc<Access>, mut vm: Vm, at: Timestamp) {
        let id: Arc<str> = vm.id.as_str().into();
        // No VM comes back from the dead, whatever a lagging read says.
        if let Some((state, _)) = self.retired.remove(&id).filter(|_| vm.state != VmState::Terminated) {
            vm.state = state;
        }
        let entry = self.by_id.entry(id.clone()).or_default();
        entry.seen_by.retain(|other| !same_cluster(access, other));
        entry.seen_by.reserve_exact(1);
        entry.seen_by.push(access.clone());
        // A listing that a later read has overtaken does not bring an old name back.
        let newer = entry.sighting.vm.as_ref().filter(|_| at < entry.sighting.at);
        let name: Arc<str> = newer.unwrap_or(&vm).name.as_str().into();
        entry.sighting.observe(Look { saw: Some(vm), at });
        if entry.name.as_ref() != Some(&name) {
            unname(&mut self.ids_by_name, entry.name.replace(name.clone()).as_deref(), &id);
            self.ids_by_name.entry(name).or_insert_with(|| Vec::with_capacity(1)).push(id);
        }
    }

    /// Drops all but the state of a VM that has ended. EC2 lists those for an hour, so under churn most are such.
    pub fn retire(&mut self, vm_id: &str) {
        let Some(ended) = self.get(vm_id).and_then(|seen| Some((seen.state().filter(|it| it.is_gone())?, seen.at)))
        else {
            return;
        };
        if let Some((id, entry)) = self.by_id.remove_entry(vm_id) {
            unname(&mut self.ids_by_name, entry.name.as_deref(), &id);
            self.retired.insert(id, ended);
        }
    }

    /// The state of a VM that has been retired.
    pub fn retired(&self, vm_id: &str) -> Option<VmState> {
        self.retired.get(vm_id).map(|&(state, _)| state)
    }

    /// Forgets the VMs that are not worth keeping, by their ID and the time of their last read.
    pub fn retain(&mut self, keep: impl Fn(&str, Timestamp) -> bool) {
        for (id, entry) in self.by_id.extract_if(|id, entry| !keep(id, entry.sighting.at)) {
            unname(&mut self.ids_by_name, entry.name.as_deref(), &id);
        }
        self.retired.retain(|id, &mut (_, at)| keep(id, at));
    }
}

fn same_cluster(one: &Access, other: &Access) -> bool {
    (one.region(), one.scope()) == (other.region(), other.scope())
}

fn unname(ids_by_name: &mut HashMap<Arc<str>, Vec<Arc<str>>>, name: Option<&str>, id: &str) {
    let Some((name, ids)) = name.and_then(|name| Some((name, ids_by_name.get_mut(name)?))) else { return };
    ids.retain(|other| **other != *id);
    if ids.is_empty() {
        ids_by_name.remove(name);
    }
}

#[cfg(test)]
mod tests {
    use herdsman_api::mcm::MachineClass;
    use serde_json::json;

    use super::*;

    fn access(region: &str, role: &str, key: &str) -> Arc<Access> {
        let tags = json!({"kubernetes.io/cluster/c": "1", format!("kubernetes.io/role/{role}"): "1"});
        let provider_spec = json!({"region": region, "tags": tags});
        let class = MachineClass { provider: "AWS".into(), provider_spec, ..Default::default() };
        let secret = ["accessKeyID", "secretAccessKey"].map(|name| (name.into(), key.into())).into();
        Arc::new(Access::of(&class, &secret).unwrap())
    }

    fn nodes() -> Arc<Access> {
        access("eu-west-1", "node", "key")
    }

    fn vm(id: &str, name: &str) -> Vm {
        Vm { id: id.into(), name: name.into(), ..Vm::default() }
    }

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn ids(inventory: &Inventory, access: &Access, name: &str) -> Vec<String> {
        inventory.named(access, name).map(|sighting| sighting.vm.as_ref().unwrap().id.clone()).collect()
    }

    #[test]
    fn a_name_finds_each_of_its_vms_once() {
        let mut inventory = Inventory::default();
        for (second, (id, name)) in (1..).zip([("i-1", "a"), ("i-2", "a"), ("i-3", "b"), ("i-1", "a")]) {
            inventory.observe_member(&nodes(), vm(id, name), at(second));
        }
        assert_eq!(ids(&inventory, &nodes(), "a"), ["i-1", "i-2"]);
        assert_eq!(inventory.get("i-1").unwrap().at, at(4));
    }

    #[test]
    fn names_count_within_a_cluster_and_region_whatever_the_credentials() {
        let mut inventory = Inventory::default();
        inventory.observe_member(&nodes(), vm("i-1", "a"), at(1));
        assert_eq!(ids(&inventory, &access("eu-west-1", "node", "rotated"), "a"), ["i-1"]);
        assert!(ids(&inventory, &access("eu-west-2", "node", "key"), "a").is_empty());
        assert!(ids(&inventory, &access("eu-west-1", "bastion", "key"), "a").is_empty());
    }

    #[test]
    fn a_vm_with_the_tags_of_two_classes_is_found_through_both() {
        let (mut inventory, gpus) = (Inventory::default(), access("eu-west-1", "gpu", "key"));
        inventory.observe_member(&gpus, vm("i-1", "a"), at(1));
        inventory.observe_member(&nodes(), vm("i-1", "a"), at(2));
        assert_eq!(ids(&inventory, &gpus, "a"), ["i-1"]);
        assert_eq!(ids(&inventory, &nodes(), "a"), ["i-1"]);
    }

    #[test]
    fn a_read_by_id_does_not_make_a_vm_a_member() {
        let mut inventory = Inventory::default();
        inventory.edit("i-1", |sighting| sighting.observe(Look { saw: Some(vm("i-1", "a")), at: at(1) }));
        assert!(inventory.get("i-1").is_some());
        assert!(ids(&inventory, &nodes(), "a").is_empty());
    }

    #[test]
    fn a_vm_goes_by_its_latest_name_even_if_an_older_listing_arrives_last() {
        let mut inventory = Inventory::default();
        for (name, second) in [("old", 1), ("new", 3), ("old", 2)] {
            inventory.observe_member(&nodes(), vm("i-1", name), at(second));
        }
        assert!(ids(&inventory, &nodes(), "old").is_empty());
        assert_eq!(ids(&inventory, &nodes(), "new"), ["i-1"]);
    }

    #[test]
    fn only_an_ended_vm_is_retired_and_a_lagging_listing_does_not_revive_it() {
        let mut inventory = Inventory::default();
        let running = || Vm { state: VmState::Running, ..vm("i-1", "a") };
        inventory.observe_member(&nodes(), running(), at(1));
        inventory.retire("i-1");
        assert_eq!((ids(&inventory, &nodes(), "a").len(), inventory.retired("i-1")), (1, None));

        inventory.edit("i-1", |sighting| sighting.observe_termination(VmState::ShuttingDown, at(2)));
        inventory.retire("i-1");
        assert!(inventory.by_id.is_empty() && inventory.ids_by_name.is_empty());
        inventory.observe_member(&nodes(), running(), at(3));
        inventory.retire("i-1");
        assert_eq!(inventory.retired("i-1"), Some(VmState::ShuttingDown));

        inventory.retain(|_, read_at| read_at > at(3));
        assert!(inventory.retired.is_empty());
    }

    #[test]
    fn forgetting_leaves_nothing_behind() {
        let mut inventory = Inventory::default();
        for (id, name) in [("i-1", "a"), ("i-2", "a"), ("i-3", "b")] {
            inventory.observe_member(&nodes(), vm(id, name), at(1));
        }
        inventory.retain(|id, _| id == "i-2");
        assert_eq!(ids(&inventory, &nodes(), "a"), ["i-2"]);
        assert_eq!((inventory.by_id.len(), inventory.ids_by_name.len()), (1, 1));
    }
}
