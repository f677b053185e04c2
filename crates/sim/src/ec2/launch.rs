//! RunInstances.

use std::collections::{BTreeMap, BTreeSet};

use base64::{Engine, prelude::BASE64_STANDARD};

use super::action::Effect;
use super::modify::read_tags;
use super::world::Launch;
use super::{ApiError, Call, Ec2Config, Instance, InstanceState, NetworkInterface, Params, State, render};

const MAX_USER_DATA: usize = 16 * 1024;
const MAX_TOKEN_LENGTH: usize = 64;
const MAX_COUNT: usize = 1000;

/// The parameters understood, as members by parent, with `N` for a list index.
const KNOWN: &[(&str, &str)] = &[
    (
        "",
        "Action Version DryRun ImageId InstanceType MinCount MaxCount KeyName UserData ClientToken SubnetId EbsOptimized DisableApiTermination DisableApiStop InstanceInitiatedShutdownBehavior",
    ),
    ("SecurityGroupId", "N"),
    ("Monitoring", "Enabled"),
    ("IamInstanceProfile", "Arn Name"),
    ("TagSpecification.N", "ResourceType"),
    ("TagSpecification.N.Tag.N", "Key Value"),
    ("BlockDeviceMapping.N", "DeviceName NoDevice VirtualName"),
    (
        "BlockDeviceMapping.N.Ebs",
        "DeleteOnTermination Encrypted Iops KmsKeyId SnapshotId Throughput VolumeSize VolumeType",
    ),
    (
        "NetworkInterface.N",
        "AssociatePublicIpAddress DeleteOnTermination Description DeviceIndex InterfaceType Ipv6AddressCount Ipv6PrefixCount NetworkCardIndex PrimaryIpv6 SubnetId",
    ),
    ("NetworkInterface.N.SecurityGroupId", "N"),
    ("MetadataOptions", "HttpEndpoint HttpProtocolIpv6 HttpPutResponseHopLimit HttpTokens InstanceMetadataTags"),
    ("CpuOptions", "AmdSevSnp CoreCount NestedVirtualization ThreadsPerCore"),
    ("CapacityReservationSpecification", "CapacityReservationPreference"),
    (
        "CapacityReservationSpecification.CapacityReservationTarget",
        "CapacityReservationId CapacityReservationResourceGroupArn",
    ),
    ("InstanceMarketOptions", "MarketType"),
    (
        "InstanceMarketOptions.SpotOptions",
        "BlockDurationMinutes InstanceInterruptionBehavior MaxPrice SpotInstanceType ValidUntil",
    ),
    (
        "Placement",
        "Affinity AvailabilityZone AvailabilityZoneId GroupId GroupName HostId HostResourceGroupArn PartitionNumber SpreadDomain Tenancy",
    ),
];

pub(super) fn run_instances(state: &mut State, call: &Call, effect: &mut Effect) -> Result<(), ApiError> {
    check_names(&call.params)?;
    let wanted = (0..count(&call.params)?).map(|_| requested(call, &state.config));
    let wanted: Vec<_> = wanted.collect::<Result<_, _>>()?;
    let key = (wanted[0].zone.clone(), wanted[0].client_token.clone());
    if let Some(launch) = state.world.launches.get(&key) {
        check_replay(state, launch, &call.params)?;
        effect.touched = launch.ids.clone();
    } else {
        effect.changed = wanted.iter().map(|instance| instance.id.clone()).collect();
        effect.touched = effect.changed.clone();
        for instance in wanted {
            state.world.add(instance, state.world.hide_new, state.config.read_lag, &state.config);
        }
        if !key.1.is_empty() {
            let launch = Launch { params: call.params.clone(), ids: effect.changed.clone() };
            state.world.launches.insert(key, launch);
        }
    }
    let records: Vec<_> = effect.touched.iter().filter_map(|id| state.world.get(id)).collect();
    render::reservation(&mut effect.xml, &records, &state.config);
    Ok(())
}

fn check_replay(state: &State, launch: &Launch, params: &Params) -> Result<(), ApiError> {
    if launch.params != *params {
        let message =
            "Arguments on this idempotent request are inconsistent with arguments used in previous request(s).";
        return Err(ApiError::new("IdempotentParameterMismatch", message));
    }
    let replayable = |id: &String| {
        state
            .world
            .get(id)
            .is_some_and(|record| state.config.replay_terminated || record.instance.state != InstanceState::Terminated)
    };
    if !launch.ids.iter().all(replayable) {
        let message = "The client token you have provided is associated with a terminated instance. Please use a different client token.";
        return Err(ApiError::new("IdempotentInstanceTerminated", message));
    }
    Ok(())
}

fn check_names(params: &Params) -> Result<(), ApiError> {
    for (name, _) in params.iter() {
        let is_index = |part: &str| part.parse::<u32>().is_ok_and(|index| index > 0);
        let mut parts: Vec<_> = name.split('.').map(|part| if is_index(part) { "N" } else { part }).collect();
        let (member, parent) = (parts.pop().unwrap_or_default(), parts.join("."));
        if !KNOWN.iter().any(|(known, members)| *known == parent && members.split(' ').any(|known| known == member)) {
            return Err(ApiError::new("UnknownParameter", format!("The parameter {name} is not recognized")));
        }
    }
    Ok(())
}

fn count(params: &Params) -> Result<usize, ApiError> {
    let read = |name| params.parsed::<usize>(name)?.ok_or_else(|| ApiError::missing(name));
    match (read("MinCount")?, read("MaxCount")?) {
        (min, max) if min == 0 || min > max => {
            Err(ApiError::invalid("MinCount must be at least 1 and at most MaxCount"))
        }
        (min, _) if min > MAX_COUNT => Err("InstanceLimitExceeded".into()),
        (_, max) => Ok(max.min(MAX_COUNT)),
    }
}

/// One instance as the call asks for it.
fn requested(call: &Call, config: &Ec2Config) -> Result<Instance, ApiError> {
    let params = &call.params;
    let image_id = params.require("ImageId")?;
    config.root_device(image_id)?;
    let client_token = params.get("ClientToken").unwrap_or_default();
    if client_token.len() > MAX_TOKEN_LENGTH || !client_token.is_ascii() {
        return Err(ApiError::invalid(format!("ClientToken must be at most {MAX_TOKEN_LENGTH} ASCII characters")));
    }
    let interfaces = interfaces(params)?;
    Ok(Instance {
        zone: zone(call, &interfaces)?,
        instance_type: params.get("InstanceType").unwrap_or("m1.small").into(),
        image_id: image_id.into(),
        state: InstanceState::Pending,
        tags: instance_tags(params)?,
        user_data: user_data(params)?,
        client_token: client_token.into(),
        interfaces,
        termination_protected: params.flag("DisableApiTermination")? == Some(true),
        checks: config.initial_checks,
        launch_params: params.clone(),
        ..Instance::new(&call.region)
    })
}

fn user_data(params: &Params) -> Result<String, ApiError> {
    let bytes = BASE64_STANDARD
        .decode(params.get("UserData").unwrap_or_default())
        .map_err(|_| ApiError::invalid("Invalid BASE64 encoding of user data."))?;
    if bytes.len() > MAX_USER_DATA {
        return Err(ApiError::invalid(format!("User data is limited to {MAX_USER_DATA} bytes")));
    }
    Ok(String::from_utf8_lossy(&bytes).into())
}

fn instance_tags(params: &Params) -> Result<BTreeMap<String, String>, ApiError> {
    let mut of_instance = BTreeMap::new();
    for member in params.members("TagSpecification") {
        let tags = read_tags(params, &format!("{member}.Tag"))?;
        match params.require(&format!("{member}.ResourceType"))? {
            _ if tags.is_empty() => return Err(ApiError::invalid("Tag specification must have at least one tag")),
            "instance" => of_instance = tags,
            "volume" | "network-interface" | "spot-instances-request" => {}
            other => {
                return Err(ApiError::invalid(format!(
                    "'{other}' is not a valid taggable resource type for this operation."
                )));
            }
        }
    }
    Ok(of_instance)
}

fn interfaces(params: &Params) -> Result<Vec<NetworkInterface>, ApiError> {
    let members = params.members("NetworkInterface");
    if members.is_empty() {
        return Ok(vec![interface(params, "")?]);
    }
    if params.get("SubnetId").or(params.get("SecurityGroupId.1")).is_some() {
        let message = "Network interfaces and an instance-level subnet ID or security groups may not be specified on the same request";
        return Err(ApiError::combination(message));
    }
    let (mut interfaces, mut slots) = (Vec::new(), BTreeSet::new());
    for member in members {
        params.require(&format!("{member}.DeviceIndex"))?;
        let interface = interface(params, &format!("{member}."))?;
        if !slots.insert((interface.network_card_index, interface.device_index)) {
            return Err(ApiError::invalid("Each network interface requires a unique device index."));
        }
        interfaces.push(interface);
    }
    Ok(interfaces)
}

fn interface(params: &Params, prefix: &str) -> Result<NetworkInterface, ApiError> {
    let name = |member: &str| format!("{prefix}{member}");
    let subnet = params.get(&name("SubnetId")).unwrap_or("subnet-a");
    if !subnet.starts_with("subnet-") {
        return Err(ApiError::new("InvalidSubnetID.NotFound", format!("The subnet ID '{subnet}' does not exist")));
    }
    let interface_type = params.get(&name("InterfaceType")).unwrap_or("interface");
    if !["interface", "efa", "efa-only"].contains(&interface_type) {
        return Err(ApiError::invalid(format!("Invalid value '{interface_type}' for InterfaceType")));
    }
    let mut interface = NetworkInterface {
        security_groups: params.list(&name("SecurityGroupId")).into_iter().map(Into::into).collect(),
        device_index: params.parsed(&name("DeviceIndex"))?.unwrap_or(0),
        network_card_index: params.parsed(&name("NetworkCardIndex"))?.unwrap_or(0),
        interface_type: interface_type.into(),
        delete_on_termination: params.flag(&name("DeleteOnTermination"))?.unwrap_or(true),
        ..NetworkInterface::new(subnet)
    };
    interface.assign_ipv6(
        params.parsed(&name("Ipv6AddressCount"))?.unwrap_or(0),
        params.parsed(&name("Ipv6PrefixCount"))?.unwrap_or(0),
    );
    Ok(interface)
}

fn zone(call: &Call, interfaces: &[NetworkInterface]) -> Result<String, ApiError> {
    let subnet = &interfaces[0].subnet_id;
    let letter = subnet.chars().last().filter(|letter| ('a'..='f').contains(letter)).unwrap_or('a');
    let zone = format!("{}{letter}", call.region);
    let names_subnet = call.params.iter().any(|(name, _)| name.ends_with("SubnetId"));
    match call.params.get("Placement.AvailabilityZone") {
        Some(asked) if names_subnet && asked != zone => Err(ApiError::invalid(format!(
            "Value ({asked}) for parameter availabilityZone is invalid. Subnet '{subnet}' is in the availability zone {zone}"
        ))),
        Some(asked) => Ok(asked.into()),
        None => Ok(zone),
    }
}
