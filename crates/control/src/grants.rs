//! The Kubernetes permissions that each controller needs. The chart's roles and `herdsman preview` are made from them.

use herdsman_api::caph::{
    HCloudMachine, HCloudMachineTemplate, HCloudRemediation, HetznerBareMetalHost, HetznerBareMetalMachine,
    HetznerBareMetalRemediation, HetznerCluster,
};
use herdsman_api::mcm::{Machine, MachineClass, MachineDeployment, MachineSet};
use herdsman_api::{Kind, Object, capi};
use serde::Serialize;

use crate::mcm::{DEPLOYMENT_LEASE, MACHINE_LEASE};

/// Where a permission is needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Place {
    /// In the namespace of the machine objects, or in all if all are served.
    Objects,
    /// In the namespace of the leader election.
    Election,
    /// Throughout the cluster that holds the machine objects.
    Control,
    /// Throughout the cluster that machines join.
    Target,
    /// In that cluster's namespace for bootstrap tokens.
    Tokens,
}

/// One rule of a role, which serialises as RBAC has it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Grant {
    /// Where it is needed.
    #[serde(skip)]
    pub place: Place,
    /// The API group.
    pub api_groups: [&'static str; 1],
    /// Plurals, with a slash before a subresource.
    pub resources: Vec<String>,
    /// The only objects that it is needed for, if not all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resource_names: Vec<&'static str>,
    /// What is done to them.
    pub verbs: Vec<&'static str>,
}

impl Place {
    fn grant(self, group: &'static str, resources: &str, verbs: &'static str) -> Grant {
        let (resources, verbs) = (resources.split(' ').map(String::from).collect(), verbs.split(' ').collect());
        Grant { place: self, api_groups: [group], resources, resource_names: Vec::new(), verbs }
    }
}

/// For kinds of one group; `suffix` names a subresource.
fn on_kinds(kinds: &[Kind], suffix: &str, verbs: &'static str) -> Grant {
    let group = kinds.first().and_then(|kind| kind.api_version.split_once('/')).map_or("", |(group, _)| group);
    let resources: Vec<_> = kinds.iter().map(|kind| format!("{}{suffix}", kind.plural)).collect();
    Place::Objects.grant(group, &resources.join(" "), verbs)
}

/// A creation cannot be limited to a name.
fn on_leases(names: &[&'static str]) -> [Grant; 2] {
    let grant = |verbs| Place::Election.grant("coordination.k8s.io", "leases", verbs);
    [grant("create"), Grant { resource_names: names.into(), ..grant("get update") }]
}

/// What `herdsman mcm` needs to play both roles.
pub fn mcm() -> Vec<Grant> {
    let with_status = [MachineDeployment::KIND, MachineSet::KIND, Machine::KIND];
    let mut grants = vec![
        on_kinds(&[MachineDeployment::KIND, MachineClass::KIND], "", "get list watch patch"),
        on_kinds(&[MachineSet::KIND, Machine::KIND], "", "get list watch create patch delete"),
        on_kinds(&with_status, "/status", "patch"),
        Place::Objects.grant("", "secrets", "get list watch patch"),
        Place::Objects.grant("", "events", "create"),
        Place::Target.grant("", "nodes", "get list watch patch delete"),
        Place::Target.grant("", "nodes/status", "patch"),
        Place::Target.grant("", "pods", "list watch delete"),
        Place::Target.grant("", "pods/eviction", "create"),
        Place::Target.grant("", "persistentvolumes persistentvolumeclaims", "get"),
        Place::Target.grant("policy", "poddisruptionbudgets", "list watch"),
        Place::Target.grant("storage.k8s.io", "volumeattachments", "list watch delete"),
        Place::Tokens.grant("", "secrets", "get list create delete"),
    ];
    grants.extend(on_leases(&[DEPLOYMENT_LEASE, MACHINE_LEASE]));
    grants
}

/// What `herdsman caph` needs in the management cluster. It reaches workload clusters with their own kubeconfigs.
pub fn caph() -> Vec<Grant> {
    let with_status = [
        HetznerCluster::KIND,
        HCloudMachine::KIND,
        HCloudMachineTemplate::KIND,
        HCloudRemediation::KIND,
        HetznerBareMetalMachine::KIND,
        HetznerBareMetalRemediation::KIND,
    ];
    let mut grants = vec![
        on_kinds(&[&with_status[..], &[HetznerBareMetalHost::KIND]].concat(), "", "get list watch patch"),
        on_kinds(&with_status, "/status", "patch"),
        on_kinds(&[capi::Cluster::KIND], "", "get list watch"),
        on_kinds(&[capi::Machine::KIND], "", "get list watch patch"),
        on_kinds(&[capi::Machine::KIND], "/status", "patch"),
        Place::Objects.grant("", "secrets", "get list watch update"),
        Place::Objects.grant("", "events", "create"),
        Place::Control.grant("", "namespaces", "list watch"),
    ];
    grants.extend(on_leases(&[crate::caph::LEASE]));
    grants
}
