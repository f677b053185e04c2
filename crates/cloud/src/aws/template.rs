//! Validates a providerSpec and turns it into the parameters of RunInstances.
//!
//! The same class and machine must always give the same request, or EC2 will not take a replay for one.

use std::collections::HashSet;

use herdsman_api::mcm::Machine;
use herdsman_plan::vm::{CLAIM_TAG, Claim, OWNER_TAG};

use super::NAME_TAG;
use super::params::Params;
use super::setup::Setup;
use crate::field::{Field, Invalid};

const PLACEMENT_ANNOTATION: &str = "machine.sapcloud.io/awsPlacement";
/// Stands for the image's root device.
const ROOT: &str = "/root";
/// EC2's 50, less the name, the owner and the claim.
const MAX_TAGS: usize = 47;
const SWITCH: &[&str] = &["enabled", "disabled"];
const VOLUME_TYPES: &[&str] = &["gp2", "gp3", "io1", "io2", "st1", "sc1", "standard"];

/// What the launches of a class have in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Template {
    pub machine_type: String,
    pub setup: Setup,
    pub(super) ami: String,
    common: Params,
    /// The number of the block device that takes the name of the image's root device.
    root_device: usize,
    tags: Vec<(String, String)>,
    placement: Option<Params>,
}

impl Template {
    pub fn of(spec: &Field) -> Result<Self, Invalid> {
        let ami = spec.get("ami")?.required_text()?;
        let machine_type = spec.get("machineType")?.required_text()?;
        let mut common = Params::default().with("MinCount", 1).with("MaxCount", 1);
        common.set("ImageId", ami);
        common.set("InstanceType", machine_type);
        common.set_some("KeyName", spec.get("keyName")?.text()?);
        instance_profile(&spec.get("iam")?, &mut common)?;
        let root_device = block_devices(&spec.get("blockDevices")?, &mut common)?;
        let ipv6_prefixes = interfaces(&spec.get("networkInterfaces")?, &mut common)?;
        metadata_options(&spec.get("instanceMetadataOptions")?, &mut common)?;
        cpu_options(&spec.get("cpuOptions")?, &mut common)?;
        capacity_reservation(&spec.get("capacityReservation")?, &mut common)?;
        market(spec, &mut common)?;
        let disable_source_check = spec.get("srcAndDstChecksEnabled")?.flag()? == Some(false);
        Ok(Self {
            machine_type: machine_type.into(),
            setup: Setup { disable_source_check, ipv6_prefixes },
            ami: ami.into(),
            common,
            root_device,
            tags: tags(&spec.get("tags")?)?,
            placement: class_placement(&spec.get("placement")?)?,
        })
    }

    /// The class's placement, or else the one in the machine's annotation.
    pub fn placement_for(&self, machine: &Machine) -> Result<Params, Invalid> {
        let annotation = machine.spec.node_template.metadata.annotations.get(PLACEMENT_ANNOTATION);
        match (&self.placement, annotation.filter(|json| !json.trim().is_empty())) {
            (None, Some(json)) => annotated_placement(json),
            (placement, _) => Ok(placement.clone().unwrap_or_default()),
        }
    }

    /// The whole request for a machine, but for its user data.
    pub(super) fn request(&self, machine: &Machine, owner: &str, root_device_name: &str) -> Result<Params, Invalid> {
        if machine.metadata.uid.is_empty() {
            return Err(Invalid::new("metadata.uid", "is required, to make the launch idempotent"));
        }
        let mut params = self.common.clone().with("ClientToken", &machine.metadata.uid);
        params.set(format_args!("BlockDeviceMapping.{}.DeviceName", self.root_device), root_device_name);
        params.append(&self.placement_for(machine)?);
        let claim = Claim::of(&machine.metadata).to_string();
        let own = [(NAME_TAG, machine.metadata.name.as_str()), (OWNER_TAG, owner), (CLAIM_TAG, &claim)];
        for (number, resource) in (1..).zip(["instance", "volume", "network-interface"]) {
            let tags = self.tags.iter().map(|(key, value)| (key.as_str(), value.as_str())).chain(own);
            params.set(format_args!("TagSpecification.{number}.ResourceType"), resource);
            params.set_tags(format_args!("TagSpecification.{number}.Tag"), tags);
        }
        Ok(params)
    }
}

fn instance_profile(iam: &Field, params: &mut Params) -> Result<(), Invalid> {
    match (iam.get("name")?.text()?, iam.get("arn")?.text()?) {
        (Some(name), None) => params.set("IamInstanceProfile.Name", name),
        (None, Some(arn)) => params.set("IamInstanceProfile.Arn", arn),
        _ => return Err(iam.invalid("must have exactly one of name and arn")),
    }
    Ok(())
}

fn tags(field: &Field) -> Result<Vec<(String, String)>, Invalid> {
    let mut tags = Vec::new();
    for (key, tag) in field.entries()?.into_iter().filter(|&(key, _)| key != NAME_TAG) {
        let value = tag.text()?.unwrap_or_default();
        tag.ensure(!key.starts_with("herdsman/"), "keys that start with herdsman/ are Herdsman's own")?;
        tag.ensure(!key.starts_with("aws:"), "keys that start with aws: are AWS's own")?;
        tag.ensure((1..=128).contains(&key.chars().count()), "the key must have 1 to 128 characters")?;
        tag.ensure(value.chars().count() <= 256, "must have at most 256 characters")?;
        tags.push((key.into(), value.into()));
    }
    let problem = format!("must have at most {MAX_TAGS} entries, to leave room for Name, {OWNER_TAG} and {CLAIM_TAG}");
    field.ensure(tags.len() <= MAX_TAGS, &problem)?;
    Ok(tags)
}

/// Returns the number of the root device, whose name is left out.
fn block_devices(field: &Field, params: &mut Params) -> Result<usize, Invalid> {
    let devices = field.items()?;
    field.ensure(!devices.is_empty(), "must have an entry for the root disk")?;
    let (mut root, mut names) = (None, HashSet::new());
    for (number, device) in (1..).zip(&devices) {
        let name_field = device.get("deviceName")?;
        let name = name_field.text()?.unwrap_or_default();
        name_field.ensure(names.insert(name), "must differ from the names of the other devices")?;
        if name == ROOT || devices.len() == 1 {
            root = Some(number);
        } else {
            name_field.ensure(is_data_device(name), "must be /root, /dev/sd[a-z] or /dev/xvd[a-c][a-z]?")?;
            params.set(format_args!("BlockDeviceMapping.{number}.DeviceName"), name);
        }
        volume(&device.get("ebs")?, &format!("BlockDeviceMapping.{number}.Ebs"), params)?;
    }
    root.ok_or_else(|| field.invalid("must have one entry with the deviceName /root"))
}

fn is_data_device(name: &str) -> bool {
    matches!(
        name.strip_prefix("/dev/").map(str::as_bytes),
        Some(
            [b's', b'd', b'a'..=b'z'] | [b'x', b'v', b'd', b'a'..=b'c'] | [b'x', b'v', b'd', b'a'..=b'c', b'a'..=b'z']
        )
    )
}

fn volume(ebs: &Field, prefix: &str, params: &mut Params) -> Result<(), Invalid> {
    let key = |name| format!("{prefix}.{name}");
    let (kind, size, iops) = (ebs.get("volumeType")?, ebs.get("volumeSize")?, ebs.get("iops")?);
    let kind = kind.one_of(VOLUME_TYPES)?.ok_or_else(|| kind.invalid("is required"))?;
    params.set(key("VolumeType"), kind);
    params.set(key("VolumeSize"), size.positive()?.ok_or_else(|| size.invalid("must be above 0"))?);
    match iops.count()?.filter(|&iops| iops > 0) {
        None if matches!(kind, "io1" | "io2") => return Err(iops.invalid(format!("is required for {kind}"))),
        iops => params.set_some(key("Iops"), iops),
    }
    params.set_some(key("Throughput"), ebs.get("throughput")?.positive()?);
    params.set_some(key("SnapshotId"), ebs.get("snapshotID")?.text()?);
    params.set(key("Encrypted"), ebs.get("encrypted")?.flag()?.unwrap_or(false));
    params.set(key("DeleteOnTermination"), ebs.get("deleteOnTermination")?.flag()?.unwrap_or(true));
    Ok(())
}

/// Returns how many IPv6 prefixes each interface should get after the launch.
fn interfaces(field: &Field, params: &mut Params) -> Result<Vec<u32>, Invalid> {
    let interfaces = field.items()?;
    field.ensure(!interfaces.is_empty(), "must have at least one entry")?;
    (0..).zip(&interfaces).map(|(position, field)| interface(field, position, params)).collect()
}

fn interface(field: &Field, position: u32, params: &mut Params) -> Result<u32, Invalid> {
    let key = |name| format!("NetworkInterface.{}.{name}", position + 1);
    params.set(key("SubnetId"), field.get("subnetID")?.required_text()?);
    let groups = field.get("securityGroupIDs")?;
    let group_ids = groups.items()?.iter().map(Field::required_text).collect::<Result<Vec<_>, _>>()?;
    groups.ensure(!group_ids.is_empty(), "must have at least one entry")?;
    params.set_list(key("SecurityGroupId"), group_ids);
    params.set(key("DeviceIndex"), field.get("deviceIndex")?.count()?.unwrap_or(position));
    params.set_some(key("NetworkCardIndex"), field.get("networkCardIndex")?.count()?);
    params.set_some(key("InterfaceType"), field.get("interfaceType")?.one_of(&["interface", "efa", "efa-only"])?);
    params.set_some(key("AssociatePublicIpAddress"), field.get("associatePublicIPAddress")?.flag()?);
    params.set_some(key("Description"), field.get("description")?.text()?);
    params.set(key("DeleteOnTermination"), field.get("deleteOnTermination")?.flag()?.unwrap_or(true));
    if let Some(count) = field.get("ipv6AddressCount")?.count()? {
        params.set(key("Ipv6AddressCount"), count);
        params.set(key("PrimaryIpv6"), field.get("primaryIpv6")?.flag()?.unwrap_or(true));
    }
    Ok(field.get("ipv6PrefixCount")?.count()?.unwrap_or(0))
}

fn metadata_options(field: &Field, params: &mut Params) -> Result<(), Invalid> {
    params.set_some("MetadataOptions.HttpEndpoint", field.get("httpEndpoint")?.one_of(SWITCH)?);
    params.set_some("MetadataOptions.HttpProtocolIpv6", field.get("httpProtocolIpv6")?.one_of(SWITCH)?);
    params.set_some("MetadataOptions.HttpTokens", field.get("httpTokens")?.one_of(&["required", "optional"])?);
    let hop_limit = field.get("httpPutResponseHopLimit")?;
    let hops = hop_limit.count()?;
    hop_limit.ensure(hops <= Some(64), "must be at most 64")?;
    params.set_some("MetadataOptions.HttpPutResponseHopLimit", hops);
    Ok(())
}

fn cpu_options(field: &Field, params: &mut Params) -> Result<(), Invalid> {
    let threads_per_core = field.get("threadsPerCore")?;
    let (cores, threads) = (field.get("coreCount")?.positive()?, threads_per_core.count()?);
    field.ensure(cores.is_some() == threads.is_some(), "must have both coreCount and threadsPerCore, or neither")?;
    threads_per_core.ensure(matches!(threads, None | Some(1 | 2)), "must be 1 or 2")?;
    params.set_some("CpuOptions.CoreCount", cores);
    params.set_some("CpuOptions.ThreadsPerCore", threads);
    params.set_some("CpuOptions.AmdSevSnp", field.get("amdSevSnp")?.one_of(SWITCH)?);
    params.set_some("CpuOptions.NestedVirtualization", field.get("nestedVirtualization")?.one_of(SWITCH)?);
    Ok(())
}

fn capacity_reservation(field: &Field, params: &mut Params) -> Result<(), Invalid> {
    let choices = [
        ("capacityReservationPreference", "CapacityReservationPreference"),
        ("capacityReservationId", "CapacityReservationTarget.CapacityReservationId"),
        ("capacityReservationResourceGroupArn", "CapacityReservationTarget.CapacityReservationResourceGroupArn"),
    ];
    let mut chosen = None;
    for (name, key) in choices {
        let Some(value) = field.get(name)?.text()? else { continue };
        // This preference goes with a target: it forbids falling back to on-demand capacity.
        if value != "capacity-reservations-only"
            && let Some(other) = chosen.replace(name)
        {
            return Err(field.invalid(format!("must not have both {other} and {name}")));
        }
        params.set(format_args!("CapacityReservationSpecification.{key}"), value);
    }
    Ok(())
}

fn market(spec: &Field, params: &mut Params) -> Result<(), Invalid> {
    let (options, spot_price) = (spec.get("instanceMarketOptions")?, spec.get("spotPrice")?);
    if options.is_set() {
        let market = options.get("marketType")?;
        let choice = market.one_of(&["spot", "on-demand", "capacity-block", "interruptible-capacity-reservation"])?;
        params.set("InstanceMarketOptions.MarketType", choice.ok_or_else(|| market.invalid("is required"))?);
    } else if spot_price.is_set() {
        params.set("InstanceMarketOptions.MarketType", "spot");
        params.set("InstanceMarketOptions.SpotOptions.SpotInstanceType", "one-time");
        params.set_some("InstanceMarketOptions.SpotOptions.MaxPrice", spot_price.text()?);
    }
    Ok(())
}

fn class_placement(field: &Field) -> Result<Option<Params>, Invalid> {
    let mut params = Params::default();
    let (tenancy, host) = (field.get("tenancy")?.one_of(&["default", "dedicated", "host"])?, field.get("hostId")?);
    host.ensure(host.text()?.is_none() || tenancy == Some("host"), "needs the tenancy host")?;
    params.set_some("Placement.GroupId", field.get("groupId")?.text()?);
    params.set_some("Placement.Tenancy", tenancy);
    params.set_some("Placement.HostId", host.text()?);
    params.set_some("Placement.PartitionNumber", field.get("partitionNumber")?.positive()?);
    params.set_some("Placement.Affinity", field.get("affinity")?.one_of(&["default", "host"])?);
    Ok(field.is_set().then_some(params))
}

fn annotated_placement(json: &str) -> Result<Params, Invalid> {
    const NAMES: [&str; 9] = [
        "Affinity",
        "AvailabilityZone",
        "AvailabilityZoneId",
        "GroupId",
        "GroupName",
        "HostId",
        "HostResourceGroupArn",
        "SpreadDomain",
        "Tenancy",
    ];
    let path = format!("spec.nodeTemplate.metadata.annotations[{PLACEMENT_ANNOTATION:?}]");
    let value = serde_json::from_str(json).map_err(|error| Invalid::new(&path, format!("must be JSON: {error}")))?;
    let field = Field::root(&path, &value);
    let mut params = Params::default();
    for name in NAMES {
        params.set_some(format_args!("Placement.{name}"), field.get(name)?.text()?);
    }
    params.set_some("Placement.PartitionNumber", field.get("PartitionNumber")?.positive()?);
    Ok(params)
}
