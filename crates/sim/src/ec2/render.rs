//! Resources as XML, at the size that EC2 sends them.

use super::world::Record;
use super::xml::Xml;
use super::{ACCOUNT_ID, Check, Ec2Config, Instance, InstanceState, NetworkInterface};

const VPC_ID: &str = "vpc-0a1b2c3d4e5f67890";

/// Members that are the same for every instance.
const FIXED_MEMBERS: &str = "<dnsName/><reason/><amiLaunchIndex>0</amiLaunchIndex><productCodes/>\
    <monitoring><state>disabled</state></monitoring><architecture>x86_64</architecture>\
    <rootDeviceType>ebs</rootDeviceType><virtualizationType>hvm</virtualizationType>\
    <hypervisor>xen</hypervisor><ebsOptimized>false</ebsOptimized><enaSupport>true</enaSupport>\
    <cpuOptions><coreCount>1</coreCount><threadsPerCore>2</threadsPerCore></cpuOptions>\
    <capacityReservationSpecification><capacityReservationPreference>open\
    </capacityReservationPreference></capacityReservationSpecification>\
    <hibernationOptions><configured>false</configured></hibernationOptions>\
    <enclaveOptions><enabled>false</enabled></enclaveOptions>\
    <metadataOptions><state>applied</state><httpTokens>required</httpTokens>\
    <httpPutResponseHopLimit>2</httpPutResponseHopLimit><httpEndpoint>enabled</httpEndpoint>\
    <httpProtocolIpv6>disabled</httpProtocolIpv6><instanceMetadataTags>disabled\
    </instanceMetadataTags></metadataOptions>\
    <maintenanceOptions><autoRecovery>default</autoRecovery></maintenanceOptions>\
    <bootMode>uefi-preferred</bootMode><currentInstanceBootMode>uefi</currentInstanceBootMode>\
    <platformDetails>Linux/UNIX</platformDetails><usageOperation>RunInstances</usageOperation>\
    <privateDnsNameOptions><hostnameType>ip-name</hostnameType>\
    <enableResourceNameDnsARecord>false</enableResourceNameDnsARecord>\
    <enableResourceNameDnsAAAARecord>false</enableResourceNameDnsAAAARecord>\
    </privateDnsNameOptions><networkPerformanceOptions><bandwidthWeighting>default\
    </bandwidthWeighting></networkPerformanceOptions><operator><managed>false</managed></operator>";

pub(super) fn reservation<'x>(xml: &'x mut Xml, records: &[&Record], config: &Ec2Config) -> &'x mut Xml {
    xml.optional("reservationId", records.first().map(|record| related_id("r", &record.instance.id)));
    xml.text("ownerId", ACCOUNT_ID).text("groupSet", "");
    xml.items("instancesSet", records, |xml, record| match record.instance.state {
        // A pending instance's look depends on a setting that can change, so it is not kept.
        InstanceState::Pending => xml.raw(&instance(&record.instance, config)),
        _ => xml.raw(record.xml.get_or_init(|| instance(&record.instance, config))),
    })
}

pub(super) fn state<'x>(xml: &'x mut Xml, name: &str, state: InstanceState) -> &'x mut Xml {
    xml.nest(name, |xml| xml.text("code", state as u8).text("name", state))
}

/// The ID of a resource that belongs to another.
fn related_id(kind: &str, owner: &str) -> String {
    format!("{kind}-{}", owner.split_once('-').map_or(owner, |(_, digits)| digits))
}

fn instance(instance: &Instance, config: &Ec2Config) -> String {
    let params = &instance.launch_params;
    let root_device = config.root_device(&instance.image_id).unwrap_or("/dev/xvda");
    let dns_name = match instance.state {
        InstanceState::Terminated => "",
        InstanceState::Pending if config.dns_name_empty_while_pending => "",
        _ => &instance.private_dns_name,
    };
    let mut xml = Xml::default();
    xml.text("instanceId", &instance.id).text("imageId", &instance.image_id);
    state(&mut xml, "instanceState", instance.state)
        .text("privateDnsName", dns_name)
        .optional("keyName", params.get("KeyName"))
        .text("instanceType", &instance.instance_type)
        .time("launchTime", instance.launch_time)
        .nest("placement", |xml| {
            xml.text("availabilityZone", &instance.zone).text("groupName", "").text("tenancy", "default")
        })
        .text("rootDeviceName", root_device)
        .text("clientToken", &instance.client_token)
        .optional("instanceLifecycle", params.get("InstanceMarketOptions.MarketType"))
        .raw(FIXED_MEMBERS);
    if let Some(reason) = &instance.state_reason {
        xml.nest("stateReason", |xml| xml.text("code", &reason.code).text("message", &reason.message));
    }
    if !instance.tags.is_empty() {
        xml.items("tagSet", &instance.tags, |xml, (key, value)| xml.text("key", key).text("value", value));
    }
    if instance.state == InstanceState::Terminated {
        xml.raw("<groupSet/><blockDeviceMapping/><networkInterfaceSet/>");
    } else {
        attachments(&mut xml, instance, root_device, dns_name);
    }
    xml.0
}

/// What an instance loses when it terminates.
fn attachments(xml: &mut Xml, instance: &Instance, root_device: &str, dns_name: &str) {
    if let Some(primary) = instance.interfaces.first() {
        addressing(xml, instance, primary);
    }
    xml.items("blockDeviceMapping", [root_device], |xml, device| {
        xml.text("deviceName", device).nest("ebs", |xml| {
            xml.text("volumeId", related_id("vol", &instance.id))
                .text("status", "attached")
                .time("attachTime", instance.launch_time)
                .text("deleteOnTermination", true)
        })
    });
    xml.items("networkInterfaceSet", &instance.interfaces, |xml, each| interface(xml, instance, each, dns_name));
}

/// The members that an instance shares with its primary interface.
fn addressing<'x>(xml: &'x mut Xml, instance: &Instance, interface: &NetworkInterface) -> &'x mut Xml {
    xml.text("subnetId", &interface.subnet_id)
        .text("vpcId", VPC_ID)
        .text("privateIpAddress", instance.private_ip)
        .text("sourceDestCheck", interface.source_dest_check)
        .items("groupSet", &interface.security_groups, |xml, group| {
            xml.text("groupId", group).text("groupName", "nodes")
        })
}

fn interface<'x>(xml: &'x mut Xml, instance: &Instance, interface: &NetworkInterface, dns_name: &str) -> &'x mut Xml {
    let [_, b, c, d] = instance.private_ip.octets();
    let pending = instance.state == InstanceState::Pending;
    addressing(xml.text("networkInterfaceId", &interface.id), instance, interface)
        .text("description", "")
        .text("ownerId", ACCOUNT_ID)
        .text("status", "in-use")
        .text("macAddress", format!("02:00:00:{b:02x}:{c:02x}:{d:02x}"))
        .text("privateDnsName", dns_name)
        .nest("attachment", |xml| {
            xml.text("attachmentId", related_id("eni-attach", &interface.id))
                .text("deviceIndex", interface.device_index)
                .text("status", if pending { "attaching" } else { "attached" })
                .time("attachTime", instance.launch_time)
                .text("deleteOnTermination", interface.delete_on_termination)
                .text("networkCardIndex", interface.network_card_index)
        })
        .items("privateIpAddressesSet", [instance.private_ip], |xml, address| {
            xml.text("privateIpAddress", address).text("privateDnsName", dns_name).text("primary", true)
        })
        .items("ipv6AddressesSet", &interface.ipv6_addresses, |xml, address| xml.text("ipv6Address", address))
        .items("ipv6PrefixSet", &interface.ipv6_prefixes, |xml, prefix| xml.text("ipv6Prefix", prefix))
        .text("interfaceType", &interface.interface_type)
}

pub(super) fn status<'x>(xml: &'x mut Xml, instance: &Instance) -> &'x mut Xml {
    xml.text("instanceId", &instance.id).text("availabilityZone", &instance.zone);
    if !instance.events.is_empty() {
        xml.items("eventsSet", &instance.events, |xml, event| {
            xml.text("instanceEventId", related_id("instance-event", &instance.id))
                .text("code", &event.code)
                .text("description", &event.description)
                .time("notBefore", event.not_before);
            event.not_after.into_iter().fold(xml, |xml, time| xml.time("notAfter", time))
        });
    }
    let checks = instance.reported_checks();
    state(xml, "instanceState", instance.state)
        .nest("systemStatus", |xml| check(xml, checks.system))
        .nest("instanceStatus", |xml| check(xml, checks.instance))
        .nest("attachedEbsStatus", |xml| check(xml, checks.attached_ebs))
}

fn check(xml: &mut Xml, check: Check) -> &mut Xml {
    let summary: &str = check.into();
    xml.text("status", summary);
    let detail = match check {
        Check::NotApplicable => return xml,
        Check::Ok => "passed",
        Check::Impaired(_) => "failed",
        Check::Initializing | Check::InsufficientData => summary,
    };
    xml.items("details", [detail], |xml, detail| {
        xml.text("name", "reachability").text("status", detail);
        match check {
            Check::Impaired(since) => xml.time("impairedSince", since),
            _ => xml,
        }
    })
}

pub(super) fn image<'x>(xml: &'x mut Xml, id: &str, root_device: &str) -> &'x mut Xml {
    xml.text("imageId", id)
        .text("imageState", "available")
        .text("imageOwnerId", ACCOUNT_ID)
        .text("creationDate", "2025-01-01T00:00:00.000Z")
        .text("isPublic", true)
        .text("architecture", "x86_64")
        .text("imageType", "machine")
        .text("name", "simulated-linux")
        .text("rootDeviceType", "ebs")
        .text("rootDeviceName", root_device)
        .items("blockDeviceMapping", [root_device], |xml, device| {
            xml.text("deviceName", device).nest("ebs", |xml| {
                xml.text("snapshotId", related_id("snap", id))
                    .text("volumeSize", 8)
                    .text("volumeType", "gp3")
                    .text("deleteOnTermination", true)
            })
        })
        .text("virtualizationType", "hvm")
        .text("enaSupport", true)
}
