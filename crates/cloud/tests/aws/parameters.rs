//! What each providerSpec field puts on the wire.

use std::collections::BTreeSet;

use herdsman_api::mcm::{Machine, MachineClass};
use herdsman_cloud::Recipe;
use herdsman_sim::ec2::{Action, Ec2, IMAGE_ID};
use serde_json::{Value, json};

use crate::rig::*;

/// Launches, and returns the parameters as `name=value`, but for those that differ with the machine.
async fn sent(ec2: &Ec2, client: &Client, class: &MachineClass, machine: &Machine) -> BTreeSet<String> {
    let recipe = Recipe::of(class, &static_keys()).unwrap();
    let vm = client.launch_if(&recipe, machine, &allowed()).await.unwrap();
    let params = ec2.instance(&vm.id).unwrap().launch_params;
    let is_own = |name: &str| ["ClientToken", "UserData", "TagSpecification"].iter().any(|own| name.starts_with(own));
    params.iter().filter(|(name, _)| !is_own(name)).map(|(name, value)| format!("{name}={value}")).collect()
}

/// Checks how each patch changes the smallest class's request: `name=value` is added or changed, `-name` is gone.
/// Names are given without the prefix.
async fn assert_changes(prefix: &str, cases: &[(Value, &str)]) {
    let (ec2, client) = start().await;
    let plain = sent(&ec2, &client, &class(json!({})), &machine("plain")).await;
    for (number, (patch, changes)) in cases.iter().enumerate() {
        let mut expected = plain.clone();
        for change in changes.split_whitespace() {
            let name = change.trim_start_matches('-').split('=').next().unwrap();
            expected.retain(|param| !param.starts_with(&format!("{prefix}{name}=")));
            expected.extend(change.contains('=').then(|| format!("{prefix}{change}")));
        }
        let machine = machine(&number.to_string());
        assert_eq!(sent(&ec2, &client, &class(patch.clone()), &machine).await, expected, "{patch}");
    }
}

#[tokio::test]
async fn the_smallest_class_sends_only_the_defaults() {
    let (ec2, client) = start().await;
    let expected = format!(
        "Action=RunInstances Version=2016-11-15 MinCount=1 MaxCount=1 ImageId={IMAGE_ID} InstanceType=m5.large
         IamInstanceProfile.Name=nodes BlockDeviceMapping.1.DeviceName=/dev/xvda
         BlockDeviceMapping.1.Ebs.VolumeType=gp3 BlockDeviceMapping.1.Ebs.VolumeSize=50
         BlockDeviceMapping.1.Ebs.Encrypted=false BlockDeviceMapping.1.Ebs.DeleteOnTermination=true
         NetworkInterface.1.SubnetId=subnet-a NetworkInterface.1.SecurityGroupId.1=sg-1
         NetworkInterface.1.DeviceIndex=0 NetworkInterface.1.DeleteOnTermination=true"
    );
    let sent = sent(&ec2, &client, &class(json!({})), &machine("a")).await;
    assert_eq!(sent, expected.split_whitespace().map(String::from).collect());
}

#[tokio::test]
async fn instance_fields() {
    let cases = [
        (json!({"ami": "ami-2", "machineType": "x9.new"}), "ImageId=ami-2 InstanceType=x9.new"),
        (json!({"keyName": "a&b=c+é"}), "KeyName=a&b=c+é"),
        (json!({"keyName": ""}), ""),
        (json!({"iam": {"name": "", "arn": "arn:p"}}), "-IamInstanceProfile.Name IamInstanceProfile.Arn=arn:p"),
        (json!({"apiVersion": "v1", "ebsOptimized": true, "monitoring": true, "unheardOf": [1]}), ""),
        (json!({"srcAndDstChecksEnabled": false}), ""),
    ];
    assert_changes("", &cases).await;
}

#[tokio::test]
async fn disk_fields() {
    let mut unsent = disk("any name", json!({"kmsKeyID": "key", "iops": 0}));
    (unsent["noDevice"], unsent["virtualName"]) = (json!("x"), json!("ephemeral0"));
    let cases = [
        (on_disk(json!({"volumeType": "io1", "iops": 3000})), "1.Ebs.VolumeType=io1 1.Ebs.Iops=3000"),
        (on_disk(json!({"throughput": 250, "snapshotID": "snap-1"})), "1.Ebs.Throughput=250 1.Ebs.SnapshotId=snap-1"),
        (on_disk(json!({"encrypted": true, "volumeSize": 8})), "1.Ebs.Encrypted=true 1.Ebs.VolumeSize=8"),
        (on_disk(json!({"deleteOnTermination": false})), "1.Ebs.DeleteOnTermination=false"),
        (json!({"blockDevices": [unsent]}), ""),
        (
            json!({"blockDevices": [disk("/dev/xvdba", json!({})), disk("/root", json!({"volumeType": "gp2"}))]}),
            "1.DeviceName=/dev/xvdba 2.DeviceName=/dev/xvda 2.Ebs.VolumeType=gp2 2.Ebs.VolumeSize=50
             2.Ebs.Encrypted=false 2.Ebs.DeleteOnTermination=true",
        ),
    ];
    assert_changes("BlockDeviceMapping.", &cases).await;
}

#[tokio::test]
async fn interface_fields() {
    let cases = [
        (on_interface(json!({"securityGroupIDs": ["sg-1", "sg-2"]})), "1.SecurityGroupId.2=sg-2"),
        (on_interface(json!({"deviceIndex": 3, "networkCardIndex": 0})), "1.DeviceIndex=3 1.NetworkCardIndex=0"),
        (on_interface(json!({"interfaceType": "efa", "description": "d"})), "1.InterfaceType=efa 1.Description=d"),
        (on_interface(json!({"associatePublicIPAddress": false})), "1.AssociatePublicIpAddress=false"),
        (on_interface(json!({"deleteOnTermination": false})), "1.DeleteOnTermination=false"),
        (on_interface(json!({"ipv6AddressCount": 1})), "1.Ipv6AddressCount=1 1.PrimaryIpv6=true"),
        (
            on_interface(json!({"ipv6AddressCount": 2, "primaryIpv6": false})),
            "1.Ipv6AddressCount=2 1.PrimaryIpv6=false",
        ),
        (on_interface(json!({"primaryIpv6": true, "ipv6PrefixCount": 1, "interfaceType": ""})), ""),
        (
            json!({"networkInterfaces": [interface(json!({})), interface(json!({"subnetID": "subnet-2a"}))]}),
            "2.SubnetId=subnet-2a 2.SecurityGroupId.1=sg-1 2.DeviceIndex=1 2.DeleteOnTermination=true",
        ),
    ];
    assert_changes("NetworkInterface.", &cases).await;
}

#[tokio::test]
async fn metadata_and_cpu_fields() {
    let metadata = |options| json!({"instanceMetadataOptions": options});
    let cases = [
        (metadata(json!({"httpEndpoint": "disabled"})), "HttpEndpoint=disabled"),
        (metadata(json!({"httpProtocolIpv6": "enabled"})), "HttpProtocolIpv6=enabled"),
        (metadata(json!({"httpTokens": "required"})), "HttpTokens=required"),
        (metadata(json!({"httpPutResponseHopLimit": 64})), "HttpPutResponseHopLimit=64"),
    ];
    assert_changes("MetadataOptions.", &cases).await;
    let cases = [
        (json!({"cpuOptions": {"coreCount": 4, "threadsPerCore": 1}}), "CoreCount=4 ThreadsPerCore=1"),
        (json!({"cpuOptions": {"coreCount": null, "amdSevSnp": "enabled"}}), "AmdSevSnp=enabled"),
        (json!({"cpuOptions": {"nestedVirtualization": "enabled"}}), "NestedVirtualization=enabled"),
    ];
    assert_changes("CpuOptions.", &cases).await;
}

#[tokio::test]
async fn reservation_and_market_fields() {
    let reserved = |key: &str, value: &str| json!({"capacityReservation": {key: value}});
    let cases = [
        (reserved("capacityReservationPreference", "open"), "CapacityReservationPreference=open"),
        (reserved("capacityReservationId", "cr-1"), "CapacityReservationTarget.CapacityReservationId=cr-1"),
        (
            reserved("capacityReservationResourceGroupArn", "arn:g"),
            "CapacityReservationTarget.CapacityReservationResourceGroupArn=arn:g",
        ),
        (
            json!({"capacityReservation": {
                "capacityReservationPreference": "capacity-reservations-only", "capacityReservationId": "cr-1",
            }}),
            "CapacityReservationPreference=capacity-reservations-only \
             CapacityReservationTarget.CapacityReservationId=cr-1",
        ),
    ];
    assert_changes("CapacityReservationSpecification.", &cases).await;
    let cases = [
        (json!({"spotPrice": null}), ""),
        (json!({"spotPrice": ""}), "MarketType=spot SpotOptions.SpotInstanceType=one-time"),
        (json!({"spotPrice": "0.5"}), "MarketType=spot SpotOptions.SpotInstanceType=one-time SpotOptions.MaxPrice=0.5"),
        (
            json!({"spotPrice": "0.5", "instanceMarketOptions": {"marketType": "capacity-block"}}),
            "MarketType=capacity-block",
        ),
    ];
    assert_changes("InstanceMarketOptions.", &cases).await;
}

#[tokio::test]
async fn placement_fields() {
    let cases = [
        (json!({"placement": {"groupId": "pg-1", "partitionNumber": 2}}), "GroupId=pg-1 PartitionNumber=2"),
        (
            json!({"placement": {"tenancy": "host", "hostId": "h-1", "affinity": "host"}}),
            "Tenancy=host HostId=h-1 Affinity=host",
        ),
    ];
    assert_changes("Placement.", &cases).await;
}

#[tokio::test]
async fn the_placement_annotation_counts_only_if_the_class_has_no_placement() {
    let (ec2, client) = start().await;
    let annotation = r#"{"availabilityZone": "eu-west-1a", "GROUPNAME": "g", "PartitionNumber": 3, "other": 1}"#;
    let cases: [(_, &[&str]); 2] = [
        (json!({}), &["AvailabilityZone=eu-west-1a", "GroupName=g", "PartitionNumber=3"]),
        (json!({"placement": {"tenancy": "dedicated"}}), &["Tenancy=dedicated"]),
    ];
    for (number, (patch, expected)) in cases.into_iter().enumerate() {
        let sent = sent(&ec2, &client, &class(patch), &with_placement(machine(&number.to_string()), annotation)).await;
        assert_eq!(sent.iter().filter_map(|param| param.strip_prefix("Placement.")).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn keys_match_in_any_letter_case() {
    let provider_spec = json!({
        "REGION": "eu-west-1", "Ami": IMAGE_ID, "machinetype": "m5.large", "IAM": {"NAME": "nodes"},
        "BlockDevices": [{"DeviceName": "/root", "EBS": {"volumetype": "gp3", "VolumeSize": 50}}],
        "networkinterfaces": [{"subnetId": "subnet-a", "securityGroupIds": ["sg-1"]}],
        "Tags": {CLUSTER_TAG: "1", ROLE_TAG: "1"},
    });
    let class = MachineClass { provider_spec, ..class(json!({})) };
    assert_eq!(Recipe::of(&class, &static_keys()).unwrap(), recipe(json!({})));
}

#[tokio::test]
async fn the_instance_its_disks_and_its_interfaces_get_the_same_tags() {
    let (ec2, client) = start().await;
    let recipe = recipe(json!({"tags": {"Name": "dropped", "name": "R&D = 100%", "Empty": ""}}));
    let vm = client.launch(&recipe, "a").await.unwrap();
    let params = ec2.instance(&vm.id).unwrap().launch_params;
    let expected = [
        ("Empty", ""),
        (CLUSTER_TAG, "1"),
        (ROLE_TAG, "1"),
        ("name", "R&D = 100%"),
        ("Name", "a"),
        ("herdsman/owner", OWNER),
        ("herdsman/claim", "1798859045_uid-a"),
    ];
    for (number, resource) in (1..).zip(["instance", "volume", "network-interface"]) {
        let get = |name: &str| params.get(&format!("TagSpecification.{number}.{name}"));
        let tags = (1..).map_while(|tag| get(&format!("Tag.{tag}.Key")).zip(get(&format!("Tag.{tag}.Value"))));
        assert_eq!((get("ResourceType"), tags.collect::<Vec<_>>()), (Some(resource), expected.into()));
    }
}

#[tokio::test]
async fn the_root_device_is_asked_for_once_per_image() {
    let (ec2, client) = start().await;
    ec2.configure(|config| drop(config.images.insert("ami-2".into(), "/dev/sda1".into())));
    let recipe = recipe(json!({"ami": "ami-2"}));
    for vm in futures::future::join_all(["a", "b", "c"].map(|name| client.launch(&recipe, name))).await {
        let params = ec2.instance(&vm.unwrap().id).unwrap().launch_params;
        assert_eq!(params.get("BlockDeviceMapping.1.DeviceName"), Some("/dev/sda1"));
    }
    assert_eq!(ec2.ledger().count(Action::DescribeImages), 1);
}

#[tokio::test]
async fn the_original_s_example_class_launches() {
    let Some(upstream) = std::env::var_os("HERDSMAN_UPSTREAM") else {
        // Past the harness, which hides what a passing test prints.
        return std::io::Write::write_all(&mut std::io::stderr(), b"NOT RUN: HERDSMAN_UPSTREAM is not set\n").unwrap();
    };
    let path = std::path::Path::new(&upstream).join("examples/provider-aws/machine-class.yaml");
    let class: MachineClass = serde_saphyr::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
    let (ec2, client) = start().await;
    let sent = sent(&ec2, &client, &class, &machine("a")).await;
    for param in ["InstanceMarketOptions.MarketType=spot", "BlockDeviceMapping.2.DeviceName=/dev/sdb"] {
        assert!(sent.contains(param), "{param} is not in {sent:?}");
    }
}
