//! The network settings that RunInstances has no parameter for.

use herdsman_plan::vm::Vm;

use super::action::Action;
use super::params::Params;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Setup {
    pub(super) disable_source_check: bool,
    /// How many prefixes each interface should have, by device index.
    pub(super) ipv6_prefixes: Vec<u32>,
}

impl Setup {
    pub fn is_due(&self, vm: &Vm) -> bool {
        !vm.state.is_gone() && self.calls(vm).is_none_or(|calls| !calls.is_empty())
    }

    /// The calls that the VM still needs; `None` if that depends on interfaces which it does not show yet.
    pub(super) fn calls(&self, vm: &Vm) -> Option<Vec<(Action, Params)>> {
        let has_wishes = self.disable_source_check || self.ipv6_prefixes.iter().any(|&count| count > 0);
        if has_wishes && vm.interfaces.is_empty() {
            return None;
        }
        let mut calls = Vec::new();
        for interface in &vm.interfaces {
            let params = || Params::default().with("NetworkInterfaceId", &interface.id);
            if self.disable_source_check && interface.checks_source && !interface.is_fabric {
                calls.push((Action::ModifyNetworkInterfaceAttribute, params().with("SourceDestCheck.Value", false)));
            }
            let wanted = self.ipv6_prefixes.get(interface.device_index as usize).copied().unwrap_or(0);
            if wanted > interface.ipv6_prefixes {
                let missing = wanted - interface.ipv6_prefixes;
                calls.push((Action::AssignIpv6Addresses, params().with("Ipv6PrefixCount", missing)));
            }
        }
        Some(calls)
    }
}
