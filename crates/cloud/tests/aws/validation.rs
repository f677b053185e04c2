//! Every rule for a class, its Secret and its IDs, and the field that it blames.

use herdsman_api::mcm::MachineClass;
use herdsman_cloud::{Access, Recipe};
use serde_json::{Value, json};

use crate::rig::*;

fn assert_blamed(prefix: &str, cases: &[(Value, &str)]) {
    for (patch, field) in cases {
        let blamed = Recipe::of(&class(patch.clone()), &static_keys()).err().map(|invalid| invalid.field);
        assert_eq!(blamed, Some(format!("providerSpec.{prefix}{field}")), "{patch}");
    }
}

#[test]
fn instance_rules() {
    let cases = [
        (json!({"region": null}), "region"),
        (json!({"region": "eu-west-1a"}), "region"),
        (json!({"region": "example.test/eu-west-1"}), "region"),
        (json!({"ami": " "}), "ami"),
        (json!({"machineType": null}), "machineType"),
        (json!({"keyName": 7}), "keyName"),
        (json!({"iam": null}), "iam"),
        (json!({"iam": "nodes"}), "iam"),
        (json!({"iam": {"arn": "arn:p"}}), "iam"),
        (json!({"srcAndDstChecksEnabled": "false"}), "srcAndDstChecksEnabled"),
        (json!({"spotPrice": 0.5}), "spotPrice"),
        (json!({"instanceMarketOptions": {"marketType": ""}}), "instanceMarketOptions.marketType"),
        (json!({"instanceMarketOptions": {"marketType": "cheap"}}), "instanceMarketOptions.marketType"),
        (json!({"cpuOptions": {"coreCount": 2}}), "cpuOptions"),
        (json!({"cpuOptions": {"threadsPerCore": 2}}), "cpuOptions"),
        (json!({"cpuOptions": {"coreCount": 0, "threadsPerCore": 2}}), "cpuOptions.coreCount"),
        (json!({"cpuOptions": {"coreCount": 2, "threadsPerCore": 3}}), "cpuOptions.threadsPerCore"),
        (json!({"cpuOptions": {"amdSevSnp": "on"}}), "cpuOptions.amdSevSnp"),
        (
            json!({"capacityReservation": {"capacityReservationPreference": "open", "capacityReservationId": "cr-1"}}),
            "capacityReservation",
        ),
        (json!({"placement": {"tenancy": "shared"}}), "placement.tenancy"),
        (json!({"placement": {"affinity": "near"}}), "placement.affinity"),
        (json!({"placement": {"hostId": "h-1", "tenancy": "dedicated"}}), "placement.hostId"),
        (json!({"placement": {"partitionNumber": 0}}), "placement.partitionNumber"),
    ];
    assert_blamed("", &cases);
    let metadata = |key: &'static str, value: Value| (json!({"instanceMetadataOptions": {key: value}}), key);
    let cases = [
        metadata("httpEndpoint", json!("on")),
        metadata("httpProtocolIpv6", json!("on")),
        metadata("httpTokens", json!("enabled")),
        metadata("httpPutResponseHopLimit", json!(65)),
        metadata("httpPutResponseHopLimit", json!(-1)),
    ];
    assert_blamed("instanceMetadataOptions.", &cases);
}

#[test]
fn disk_rules() {
    let named =
        |names: &[&str]| json!({"blockDevices": names.iter().map(|name| disk(name, json!({}))).collect::<Vec<_>>()});
    let cases = [
        (named(&[]), ""),
        (named(&["/dev/sdb", "/dev/sdc"]), ""),
        (named(&["/root", "/root"]), "[1].deviceName"),
        (named(&["/root", "/dev/sdb", "/dev/sdb"]), "[2].deviceName"),
        (named(&["/root", "/dev/xvdd"]), "[1].deviceName"),
        (named(&["/root", "/dev/sdb1"]), "[1].deviceName"),
        (on_disk(json!({"volumeType": null})), "[0].ebs.volumeType"),
        (on_disk(json!({"volumeType": "ssd"})), "[0].ebs.volumeType"),
        (on_disk(json!({"volumeSize": null})), "[0].ebs.volumeSize"),
        (on_disk(json!({"volumeSize": 0})), "[0].ebs.volumeSize"),
        (on_disk(json!({"volumeSize": "50Gi"})), "[0].ebs.volumeSize"),
        (on_disk(json!({"volumeSize": 1_u64 << 32})), "[0].ebs.volumeSize"),
        (on_disk(json!({"iops": -1})), "[0].ebs.iops"),
        (on_disk(json!({"volumeType": "io1"})), "[0].ebs.iops"),
        (on_disk(json!({"throughput": 0})), "[0].ebs.throughput"),
    ];
    assert_blamed("blockDevices", &cases);
}

#[test]
fn interface_rules() {
    let cases = [
        (json!({"networkInterfaces": []}), ""),
        (on_interface(json!({"subnetID": ""})), "[0].subnetID"),
        (on_interface(json!({"securityGroupIDs": []})), "[0].securityGroupIDs"),
        (on_interface(json!({"securityGroupIDs": "sg-1"})), "[0].securityGroupIDs"),
        (on_interface(json!({"securityGroupIDs": ["sg-1", " "]})), "[0].securityGroupIDs[1]"),
        (on_interface(json!({"deviceIndex": -1})), "[0].deviceIndex"),
        (on_interface(json!({"networkCardIndex": -1})), "[0].networkCardIndex"),
        (on_interface(json!({"interfaceType": "trunk"})), "[0].interfaceType"),
        (on_interface(json!({"ipv6AddressCount": -1})), "[0].ipv6AddressCount"),
        (on_interface(json!({"ipv6PrefixCount": -1})), "[0].ipv6PrefixCount"),
    ];
    assert_blamed("networkInterfaces", &cases);
}

#[test]
fn tag_rules() {
    let extra = |count| json!({"tags": Value::from_iter((0..count).map(|number| (format!("tag{number}"), "")))});
    let cases = [
        (json!({"tags": {"herdsman/owner": "me"}}), r#"["herdsman/owner"]"#),
        (json!({"tags": {"aws:x": "1"}}), r#"["aws:x"]"#),
        (json!({"tags": {"": "1"}}), r#"[""]"#),
        (json!({"tags": {"long": "x".repeat(257)}}), r#"["long"]"#),
        (json!({"tags": {"number": 1}}), r#"["number"]"#),
        (extra(46), ""),
    ];
    assert_blamed("tags", &cases);
    assert!(Recipe::of(&class(extra(45)), &static_keys()).is_ok());
    for only in [CLUSTER_TAG, ROLE_TAG] {
        let mut class = class(json!({}));
        class.provider_spec["tags"] = json!({only: "1"});
        assert_eq!(Access::of(&class, &static_keys()).unwrap_err().field, "providerSpec.tags");
    }
}

#[test]
fn secret_rules() {
    let (id, key, large) = (("accessKeyID", "id"), ("secretAccessKey", "key"), "x".repeat(16385));
    let cases: [(&[_], _); 9] = [
        (&[key], "providerAccessKeyId"),
        (&[("accessKeyId", "id"), key], "providerAccessKeyId"),
        (&[id, ("secretAccessKey", "\n")], "providerSecretAccessKey"),
        (&[id, ("secretAccessKey", "two\nlines")], "secretAccessKey"),
        (&[id, key, ("workloadIdentityTokenFile", "")], "workloadIdentityTokenFile"),
        (&[("workloadIdentityTokenFile", "eyJhbGci.eyJzdWIi.c2ln"), ("roleARN", "r")], "workloadIdentityTokenFile"),
        (&[id, key, ("workloadIdentityTokenFile", "/token")], "roleARN"),
        (&[id, key, ("userData", "\n")], "userData"),
        (&[id, key, ("userData", &large)], "userData"),
    ];
    for (keys, blamed) in cases {
        assert_eq!(Recipe::of(&class(json!({})), &secret(keys)).unwrap_err().field, format!("Secret key {blamed}"));
    }
}

#[test]
fn the_provider_must_be_spelled_exactly() {
    let class = MachineClass { provider: "aws".into(), ..class(json!({})) };
    assert_eq!(Access::of(&class, &static_keys()).unwrap_err().field, "provider");
}

#[test]
fn a_class_that_cannot_launch_can_still_delete() {
    let (class, mut secret) = (class(json!({"ami": null, "blockDevices": 7})), static_keys());
    secret.remove("userData");
    assert!(Recipe::of(&class, &secret).is_err());
    assert_eq!(Access::of(&class, &secret).unwrap().region(), "eu-west-1");
}

#[test]
fn user_data_must_fit_once_it_is_filled_in() {
    let mut secret = static_keys();
    secret.insert("userData".into(), format!("{}<<MACHINE_NAME>>", "x".repeat(16384 - 20)).into());
    let recipe = Recipe::of(&class(json!({})), &secret).unwrap();
    assert_eq!(recipe.check(&machine(&"m".repeat(20))), Ok(()));
    assert_eq!(recipe.check(&machine(&"m".repeat(21))).unwrap_err().field, "Secret key userData");
}

#[test]
fn a_bad_placement_annotation_is_named() {
    for json in ["{", "[]", r#"{"tenancy": 1}"#] {
        let field = recipe(json!({})).check(&with_placement(machine("a"), json)).unwrap_err().field;
        assert!(field.starts_with(r#"spec.nodeTemplate.metadata.annotations["machine.sapcloud.io/awsPlacement"]"#));
    }
}

#[test]
fn instance_and_volume_ids_are_read_in_all_their_forms() {
    let access = Access::of(&class(json!({})), &static_keys()).unwrap();
    for id in ["aws:///eu-west-1/i-0a", "aws:///eu-west-1b/i-0a"] {
        assert_eq!(access.vm_id(id), Ok("i-0a"));
    }
    for id in ["", "i-0a", "gce:///zone/i-0a", "aws:///eu-west-1/", "aws:///eu-west-1/i-*"] {
        assert_eq!(access.vm_id(id).unwrap_err().field, "spec.providerID");
    }
    let in_tree = |id| json!({"awsElasticBlockStore": {"volumeID": id}});
    let csi = |driver| json!({"csi": {"driver": driver, "volumeHandle": "vol-1"}});
    let volumes = [
        (in_tree("vol-1"), Some("vol-1")),
        (in_tree("aws:///vol-1"), Some("vol-1")),
        (in_tree("aws://eu-west-1a/vol-1"), Some("vol-1")),
        (csi("ebs.csi.aws.com"), Some("vol-1")),
        (csi("efs.csi.aws.com"), None),
    ];
    for (spec, id) in volumes {
        assert_eq!(access.volume_id(&serde_json::from_value(json!({"spec": spec})).unwrap()), id, "{spec}");
    }
}
