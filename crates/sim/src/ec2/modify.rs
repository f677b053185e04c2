//! The actions that change existing instances.

use std::collections::{BTreeMap, BTreeSet};

use super::action::Effect;
use super::{ApiError, Call, Instance, InstanceState, Params, State, render};

const MAX_IDS: usize = 1000;
const MAX_TAGS: usize = 50;
const MAX_KEY_LENGTH: usize = 127;
const MAX_VALUE_LENGTH: usize = 256;

pub(super) fn terminate(state: &mut State, call: &Call, effect: &mut Effect) -> Result<(), ApiError> {
    let named = batch(state, call, "InstanceId")?;
    let protected: Vec<_> =
        named.iter().filter(|instance| instance.termination_protected && instance.state.is_live()).collect();
    let refusal = protected.first().map(|instance| {
        let message = format!(
            "The instance '{}' may not be terminated. Modify its 'disableApiTermination' instance attribute and try again.",
            instance.id
        );
        ApiError::new("OperationNotPermitted", message)
    });
    // A protected instance spares its whole zone, while the other zones go through.
    let spared: BTreeSet<_> = protected.iter().map(|instance| &instance.zone).collect();
    let doomed = named.iter().filter(|instance| !spared.contains(&instance.zone));
    let doomed: Vec<_> = doomed.map(|instance| (instance.id.clone(), instance.state)).collect();

    effect.xml.items("instancesSet", &doomed, |xml, (id, previous)| {
        let current = if previous.is_live() { InstanceState::ShuttingDown } else { *previous };
        render::state(xml.text("instanceId", id), "currentState", current);
        render::state(xml, "previousState", *previous)
    });
    for (id, _) in doomed {
        let reason = Some("Client.UserInitiatedShutdown".into());
        if state.world.begin(&id, InstanceState::ShuttingDown, reason, &state.config) {
            effect.changed.push(id);
        }
    }
    refusal.map_or(Ok(()), Err)
}

pub(super) fn create_tags(state: &mut State, call: &Call, effect: &mut Effect) -> Result<(), ApiError> {
    let tags = read_tags(&call.params, "Tag")?;
    if tags.is_empty() {
        return Err(ApiError::missing("tagSet"));
    }
    for instance in batch(state, call, "ResourceId")? {
        let added = tags.keys().filter(|key| !instance.tags.contains_key(*key));
        check_tag_count(instance.tags.len() + added.count())?;
    }
    for id in &call.instance_ids {
        state.world.edit(id, |instance| instance.tags.extend(tags.clone()));
    }
    effect.xml.text("return", true);
    Ok(())
}

pub(super) fn interface_attribute(state: &mut State, call: &Call, effect: &mut Effect) -> Result<(), ApiError> {
    let check =
        call.params.flag("SourceDestCheck.Value")?.ok_or_else(|| ApiError::combination("No attributes specified."))?;
    let (id, place) = find_interface(state, call)?;
    state.world.edit(&id, |instance| instance.interfaces[place].source_dest_check = check);
    effect.touched.push(id);
    effect.xml.text("return", true);
    Ok(())
}

pub(super) fn assign_ipv6(state: &mut State, call: &Call, effect: &mut Effect) -> Result<(), ApiError> {
    let addresses = call.params.parsed("Ipv6AddressCount")?.unwrap_or(0);
    let prefixes = call.params.parsed("Ipv6PrefixCount")?.unwrap_or(0);
    if (addresses == 0) == (prefixes == 0) {
        return Err(ApiError::combination("Specify either Ipv6AddressCount or Ipv6PrefixCount."));
    }
    let (id, place) = find_interface(state, call)?;
    state.world.edit(&id, |instance| {
        let interface = &mut instance.interfaces[place];
        let (had_addresses, had_prefixes) = (interface.ipv6_addresses.len(), interface.ipv6_prefixes.len());
        interface.assign_ipv6(addresses, prefixes);
        effect
            .xml
            .text("networkInterfaceId", &interface.id)
            .items("assignedIpv6Addresses", &interface.ipv6_addresses[had_addresses..], |xml, address| xml.raw(address))
            .items("assignedIpv6PrefixSet", &interface.ipv6_prefixes[had_prefixes..], |xml, prefix| xml.raw(prefix));
    });
    effect.touched.push(id);
    Ok(())
}

/// Reads and validates the tags listed under a name.
pub(super) fn read_tags(params: &Params, name: &str) -> Result<BTreeMap<String, String>, ApiError> {
    let mut tags = BTreeMap::new();
    for member in params.members(name) {
        let key = params.get(&format!("{member}.Key")).unwrap_or_default();
        let value = params.get(&format!("{member}.Value")).unwrap_or_default();
        let problem = if key.is_empty() {
            "Tag key cannot be empty".into()
        } else if key.starts_with("aws:") {
            "Tag keys starting with 'aws:' are reserved for internal use".into()
        } else if key.chars().count() > MAX_KEY_LENGTH {
            format!("Tag key exceeds the maximum length of {MAX_KEY_LENGTH} characters")
        } else if value.chars().count() > MAX_VALUE_LENGTH {
            format!("Tag value exceeds the maximum length of {MAX_VALUE_LENGTH} characters")
        } else if tags.insert(key.into(), value.into()).is_some() {
            format!("Duplicate tag key '{key}' specified.")
        } else {
            continue;
        };
        return Err(ApiError::invalid(problem));
    }
    check_tag_count(tags.len())?;
    Ok(tags)
}

fn check_tag_count(count: usize) -> Result<(), ApiError> {
    if count > MAX_TAGS {
        let message = format!("The maximum number of Tags for a resource is {MAX_TAGS}.");
        return Err(ApiError::new("TagLimitExceeded", message));
    }
    Ok(())
}

fn batch<'a>(state: &'a State, call: &'a Call, name: &str) -> Result<Vec<&'a Instance>, ApiError> {
    let ids = call.params.list(name);
    if ids.is_empty() {
        return Err(ApiError::missing(name));
    }
    if ids.len() > MAX_IDS {
        return Err(ApiError::invalid(format!("{} IDs exceed the maximum of {MAX_IDS}", ids.len())));
    }
    let records = state.world.view(&call.region).require(&ids)?;
    Ok(records.into_iter().map(|record| &record.instance).collect())
}

fn find_interface(state: &State, call: &Call) -> Result<(String, usize), ApiError> {
    let id = call.params.require("NetworkInterfaceId")?;
    let (instance, place) = state.world.view(&call.region).interface(id)?;
    Ok((instance.id.clone(), place))
}
