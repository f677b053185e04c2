//! What is found in objects.

use serde_json::{Value, json};

use crate::common::{not_run, yaml_in};
use crate::{VALID, check, edited, run};

/// An edit, and the start of the one finding that it leads to.
type Case = (&'static str, &'static str, &'static str);

fn assert_each_is_found(cases: &[Case], passes: bool) {
    let miss = |(old, new, finding): &Case| {
        let said = check(edited(&[(old, new)]));
        let is_found = said.out.starts_with(&format!("<stdin>:{finding}")) && said.out.lines().count() == 2;
        (!is_found || said.succeeded != passes).then(|| format!("wanted {finding} in\n{}", said.out))
    };
    let misses: String = cases.iter().filter_map(miss).collect();
    assert!(misses.is_empty(), "{misses}");
}

#[test]
fn valid_manifests_pass_and_other_kinds_are_skipped() {
    let others = "---\napiVersion: cluster.x-k8s.io/v1beta2\nkind: Machine\nspec: {clusterName: blue}\n\
                  ---\napiVersion: infrastructure.cluster.x-k8s.io/v1beta1\nkind: DockerMachine\nspec: {a: 1, a: 2}\n\
                  ---\n- just\n- a list\n";
    let said = run(&["--strict", "-f", "-"], format!("{VALID}{others}"));
    assert_eq!(said.out, "Checked 5 objects in 1 file: 0 errors, 0 warnings. Skipped 5 documents of another kind.\n");
    assert!(said.succeeded);
}

#[test]
fn our_examples_and_those_of_the_originals_pass() {
    let ours = yaml_in(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples").as_ref());
    let ours = run(&["--strict", "-f", "-"], ours.replace("YOUR_KEY_FINGERPRINT", &["0f"; 16].join(":")));
    assert!(ours.succeeded, "{ours:#?}");
    for variable in ["HERDSMAN_UPSTREAM", "HERDSMAN_UPSTREAM_CAPH"] {
        let Ok(folder) = std::env::var(variable) else {
            not_run(&format!("{variable} is not set"));
            continue;
        };
        let said = run(&["-f", &folder], "");
        // One example has a field that the original's own definition lacks, so kubectl refuses it too.
        let errors = said
            .out
            .lines()
            .filter(|line| line.contains(": error: ") && !line.contains("class.namespace: is not known"));
        assert!(errors.count() == 0 && said.out.contains("Checked ") && !said.out.contains("Checked 0"), "{said:#?}");
    }
}

#[test]
#[rustfmt::skip]
fn what_a_schema_refuses_is_an_error_with_line_field_and_remedy() {
    assert_each_is_found(&[
        ("  replicas: 3", "  replicas: 3\n  pasued: true", "33: error: MachineDeployment/web: spec.pasued: is not known; did you mean paused?"),
        ("replicas: 3", "replicas: three", "32: error: MachineDeployment/web: spec.replicas: must be a whole number"),
        ("memory: 8Gi", "memory: 8GB", r#"22: error: MachineClass/web: nodeTemplate.capacity.memory: "8GB" is not an amount"#),
        ("[fsn1]", "[fsn2]", r#"53: error: HetznerCluster/blue: spec.controlPlaneRegions[0]: must be one of "fsn1", "#),
        ("    region: fsn1", "    region: fsn1\n    port: 70000", "57: error: HetznerCluster/blue: spec.controlPlaneLoadBalancer.port: must be at most 65535"),
        ("port: 443", "port: 70000", "54: error: HetznerCluster/blue: spec.controlPlaneEndpoint.port: invalid value"),
        ("  sshKeys: {}\n", "", "52: error: HetznerCluster/blue: spec.sshKeys: is required; add it as a map"),
        ("imageName: u", "imagename: u", "71: error: HCloudMachineTemplate/blue-workers: spec.template.spec.imagename: is not known; did you mean imageName?"),
        ("ubuntu-24.04", "24.04", "71: error: HCloudMachineTemplate/blue-workers: spec.template.spec.imageName: must be a string; put it in quotes"),
        ("  name: blue\n", "  name: blue\n  labels: {managed: yes}\n", "52: error: HetznerCluster/blue: metadata.labels.managed: must be a string; put it in quotes"),
        ("name: rack-1", "name: Rack_1", "76: error: HetznerBareMetalHost/Rack_1: metadata.name: Kubernetes refuses it"),
        ("kind: HetznerCluster", "kind: HetznerCluter", "49: error: HetznerCluter/blue: kind: must be HetznerCluster"),
        ("kind: MachineClass", "kind: AWSMachineClass", "2: error: AWSMachineClass/web: kind: must be Machine, "),
        ("io/v1alpha1", "io/v1", "1: error: MachineClass/web: apiVersion: must be machine.sapcloud.io/v1alpha1"),
    ], false);
}

#[test]
#[rustfmt::skip]
fn what_a_controller_refuses_is_an_error_with_line_field_and_remedy() {
    assert_each_is_found(&[
        ("machineType", "machinType", "10: error: MachineClass/web: providerSpec.machinType: is not known; did you mean machineType?"),
        ("volumeSize: 50", "volumeSize: 50, encryptd: true", "14: error: MachineClass/web: providerSpec.blockDevices[0].ebs.encryptd: is not known; did you mean encrypted?"),
        ("subnetID: subnet-a", "SubnetId: ''", "16: error: MachineClass/web: providerSpec.networkInterfaces[0].subnetID: is required"),
        ("node: \"1\"", "node: 1", r#"20: error: MachineClass/web: providerSpec.tags["kubernetes.io/role/node"]: must be a string"#),
        ("provider: AWS", "provider: GCP", r#"5: error: MachineClass/web: provider: must be AWS or HCloud, not "GCP""#),
        ("secretRef: {name: aws}\n", "", "1: error: MachineClass/web: secretRef: is required"),
        ("labels: *labels", "labels: {pool: db}", "35: error: MachineDeployment/web: spec.selector.matchLabels: pool=web is not among"),
        ("10m", "10 minutes", r#"41: error: MachineDeployment/web: spec.template.spec.healthTimeout: "10 minutes" is not a duration"#),
        ("enabled: true", "enabled: true\n    cidrBlock: 10.1.0.0/16", "57: error: HetznerCluster/blue: spec.hcloudNetwork.subnetCidrBlock: 10.0.0.0/24 is outside"),
        ("[fsn1]", "[fsn1, ash]", "53: error: HetznerCluster/blue: spec.controlPlaneRegions: ash is in us-east"),
        ("      imageName: ubuntu-24.04\n", "", "69: error: HCloudMachineTemplate/blue-workers: spec.template.spec.imageName: there is no image"),
        ("serverID: 1001", "serverID: 1001\n---\n{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: HetznerBareMetalHost, metadata: {name: rack-2}, spec: {serverID: 1001}}",
            "80: error: HetznerBareMetalHost/rack-2: spec.serverID: the host rack-1 stands for server 1001 already"),
    ], false);
}

#[test]
#[rustfmt::skip]
fn surprises_are_warnings_that_fail_only_a_strict_check() {
    let spot = ("keyName: admin", r#"spotPrice: """#, "12: warning: MachineClass/web: providerSpec.spotPrice: an empty string means spot instances");
    assert_each_is_found(&[
        spot,
        ("keyName: admin", "colour: red", "12: warning: MachineClass/web: providerSpec.colour: is not known here"),
        ("volumeSize: 50", "volumeSize: 50, kmsKeyID: k", "14: warning: MachineClass/web: providerSpec.blockDevices[0].ebs.kmsKeyID: is never sent"),
        ("  replicas: 3\n", "", "31: warning: MachineDeployment/web: spec.replicas: a new pool without it has no machines"),
        ("replicas: 3", "replicas: 3\n  replicas: 4", "32: warning: MachineDeployment/web: spec.replicas: it is given again below"),
        ("    region: fsn1", "    region: fsn1\n    healthCheck: {retries: 2}", "57: warning: HetznerCluster/blue: spec.controlPlaneLoadBalancer.healthCheck.protocol: tcp, its default"),
    ], true);
    assert!(!run(&["--strict", "-f", "-"], edited(&[(spot.0, spot.1)])).succeeded);
}

#[test]
fn a_class_for_hetzner_has_its_own_keys() {
    let class = "apiVersion: machine.sapcloud.io/v1alpha1\nkind: MachineClass\nmetadata: {name: h}\nprovider: HCloud\n\
                 secretRef: {name: h}\nproviderSpec:\n  cluster: c\n  zone: fsn1\n  severType: cpx32\n";
    assert!(
        check(class)
            .out
            .contains(":9: error: MachineClass/h: providerSpec.severType: is not known; did you mean serverType?")
    );
}

#[test]
fn values_with_variables_are_passed_over_and_the_rest_is_checked() {
    let variables =
        [("region: fsn1", "region: ${REGION}"), ("replicas: 3", "replicas: ${COUNT:=3}"), ("e: blue", "e: ${NAME}")];
    let said = check(edited(&variables));
    assert!(said.succeeded && said.out.ends_with("Passed over 3 values with a ${VARIABLE}.\n"), "{said:#?}");
    assert!(!check(edited(&variables).replace("hcloudToken: hcloud", "hcloudToken: 5")).succeeded);
}

#[test]
fn every_finding_is_reported_in_order_as_text_or_json_without_control_characters() {
    let manifests =
        edited(&[("serverID: 1001", "serverID: 1001\n  \"\\e[2J\": 1"), ("gp3", "gp9"), ("[fsn1]", "fsn1")]);
    assert!(!check(&manifests).out.contains('\x1b'));
    let said = run(&["-f", "-", "-o", "json"], manifests);
    let report: Value = serde_json::from_str(&said.out).unwrap();
    let lines: Value = report["findings"].as_array().unwrap().iter().map(|finding| finding["line"].clone()).collect();
    assert_eq!((said.succeeded, lines), (false, json!([14, 53, 79])));
    let wanted = json!({
        "file": "<stdin>", "line": 53, "severity": "error", "object": "HetznerCluster/blue",
        "field": "spec.controlPlaneRegions", "message": "must be a list",
    });
    assert_eq!(report["findings"][1], wanted);
}
