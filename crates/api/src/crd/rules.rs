//! What the API server fills in and enforces for the Hetzner kinds. It is what their first controller's definitions
//! say, so that objects move freely between the two.

use serde_json::{Value, json};

use crate::caph::LOCATIONS;

/// The schema of one field, for editing.
pub(super) struct Field<'a>(&'a mut Value);

impl<'a> Field<'a> {
    /// A kind's schema, without the bounds that only come from the widths of Rust's integers.
    pub fn root(schema: &'a mut Value) -> Self {
        widen_integers(schema);
        Self(schema)
    }

    /// The field at a path such as `sshKeys[].name`.
    pub fn at(&mut self, path: &str) -> Field<'_> {
        Field(path.split('.').fold(&mut *self.0, |schema, step| match step.strip_suffix("[]") {
            Some(list) => &mut schema["properties"][list]["items"],
            None => &mut schema["properties"][step],
        }))
    }

    fn with(&mut self, keyword: &str, value: impl Into<Value>) -> &mut Self {
        self.0[keyword] = value.into();
        self
    }

    pub fn requires(&mut self, fields: &[&str]) -> &mut Self {
        self.with("required", fields)
    }

    fn defaults_to(&mut self, value: impl Into<Value>) -> &mut Self {
        self.with("default", value)
    }

    fn is_one_of<T: Clone + Into<Value>>(&mut self, values: &[T]) -> &mut Self {
        self.with("enum", values)
    }

    fn is_between(&mut self, least: u32, most: u32) -> &mut Self {
        self.with("minimum", least).with("maximum", most)
    }

    fn is_port(&mut self) -> &mut Self {
        self.is_between(1, 65535)
    }

    fn is_location(&mut self) -> &mut Self {
        self.is_one_of(&LOCATIONS.map(|(location, _)| location))
    }

    fn is_not_empty(&mut self) -> &mut Self {
        self.with("minLength", 1)
    }

    fn is_no_longer_than(&mut self, length: u32) -> &mut Self {
        self.with("maxLength", length)
    }

    fn is_atomic(&mut self) -> &mut Self {
        self.with("x-kubernetes-map-type", "atomic")
    }

    fn is_named(&mut self) -> &mut Self {
        self.requires(&["name"]).at("name").is_not_empty();
        self
    }

    fn is_key_pair(&mut self) {
        self.requires(&["key", "name"]).at("key").requires(&["name", "privateKey", "publicKey"]);
    }
}

fn widen_integers(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    if keywords.get("type").is_some_and(|kind| kind == "integer") {
        keywords.retain(|keyword, _| !["minimum", "maximum"].contains(&keyword.as_str()));
        keywords.insert("format".into(), "int64".into());
    }
    keywords.values_mut().for_each(widen_integers);
}

pub(super) fn template(root: &mut Field) {
    root.at("spec").requires(&["template"]).at("template").requires(&["spec"]);
}

pub(super) fn conditions(status: &mut Field) {
    let mut old = status.at("conditions[]");
    old.at("message").is_not_empty().is_no_longer_than(10240);
    old.at("reason").is_not_empty().is_no_longer_than(256);
    old.at("severity").is_no_longer_than(32);
    old.at("type").is_not_empty().is_no_longer_than(256);
    let mut new = status.at("v1beta2.conditions[]");
    new.at("message").is_no_longer_than(32768);
    new.at("observedGeneration").with("minimum", 0);
    new.at("reason").is_not_empty().is_no_longer_than(1024).with("pattern", "^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$");
    new.at("status").is_one_of(&["True", "False", "Unknown"]);
    new.at("type").is_no_longer_than(316);
}

pub(super) fn cluster_spec(spec: &mut Field) {
    spec.requires(&["controlPlaneRegions", "hetznerSecretRef", "sshKeys"]);
    spec.at("controlPlaneEndpoint.host").is_no_longer_than(512);
    spec.at("controlPlaneEndpoint.port").with("format", "int32");
    spec.at("controlPlaneRegions[]").is_location();
    spec.at("hcloudPlacementGroups[]").is_named().at("type").defaults_to("spread").is_one_of(&["spread"]);
    spec.at("sshKeys.hcloud[]").is_named();
    spec.at("sshKeys.robotRescueSecretRef").is_key_pair();
    balancer(&mut spec.at("controlPlaneLoadBalancer"));

    let mut network = spec.at("hcloudNetwork");
    network.requires(&["enabled"]);
    network.at("cidrBlock").defaults_to("10.0.0.0/16");
    network.at("subnetCidrBlock").defaults_to("10.0.0.0/24");
    let mut zones = LOCATIONS.map(|(_, zone)| zone).to_vec();
    zones.dedup();
    network.at("networkZone").defaults_to("eu-central").is_one_of(&zones);

    let mut secret = spec.at("hetznerSecretRef");
    secret.requires(&["key", "name"]).at("name").defaults_to("hetzner");
    secret.at("key").requires(&["hcloudToken"]);
    secret.at("key.hetznerRobotUser").defaults_to("hetzner-robot-user");
    secret.at("key.hetznerRobotPassword").defaults_to("hetzner-robot-password");
    secret.at("key.sshKey").defaults_to("hcloud-ssh-key-name");
}

fn balancer(balancer: &mut Field) {
    balancer.at("enabled").defaults_to(true);
    balancer.at("algorithm").defaults_to("round_robin").is_one_of(&["round_robin", "least_connections"]);
    balancer.at("port").defaults_to(6443).is_port();
    balancer.at("region").is_location();
    balancer.at("targetAddressFamily").is_one_of(&["ipv4", "ipv6", "dualstack"]);
    balancer.at("type").defaults_to("lb11").is_one_of(&["lb11", "lb21", "lb31"]);
    balancer.at("extraServices[].destinationPort").is_port();
    balancer.at("extraServices[].listenPort").is_port();
    balancer.at("extraServices[].protocol").is_one_of(&["http", "https", "tcp"]);
    let mut check = balancer.at("healthCheck");
    check.requires(&["protocol"]).at("protocol").defaults_to("tcp").is_one_of(&["tcp", "http", "https"]);
    check.at("port").is_port();
    check.at("intervalSeconds").is_between(3, 60);
    check.at("timeoutSeconds").is_between(1, 60);
    check.at("retries").is_between(1, 5);
}

pub(super) fn cluster_status(status: &mut Field) {
    conditions(status);
    status.requires(&["ready"]).at("ready").defaults_to(false);
    status.at("controlPlaneLoadBalancer.targets[]").requires(&["type"]).at("type").is_one_of(&["server", "ip"]);
}

pub(super) fn server_spec(spec: &mut Field) {
    spec.requires(&["type"]);
    spec.at("imageName").is_not_empty();
    spec.at("imageURL").is_not_empty();
    spec.at("publicNetwork.enableIPv4").defaults_to(true);
    spec.at("publicNetwork.enableIPv6").defaults_to(true);
    spec.at("sshKeys[]").is_named();
}

pub(super) fn machine_status(status: &mut Field) {
    conditions(status);
    let mut address = status.at("addresses[]");
    address.requires(&["address", "type"]).at("address").is_not_empty().is_no_longer_than(256);
    address.at("type").is_one_of(&["Hostname", "ExternalIP", "InternalIP", "ExternalDNS", "InternalDNS"]);
}

pub(super) fn server_status(status: &mut Field) {
    machine_status(status);
    status.at("region").is_location();
    status.at("sshKeys[]").is_named();
}

pub(super) fn metal_spec(spec: &mut Field) {
    spec.requires(&["installImage"]);
    spec.at("hostSelector.matchExpressions[]").requires(&["key", "operator", "values"]);
    installation(spec);
}

/// What a bare-metal machine asks for, and its host keeps a copy of.
fn installation(parent: &mut Field) {
    let mut install = parent.at("installImage");
    install.requires(&["image", "partitions"]);
    install.at("btrfsDefinitions[]").requires(&["mount", "subvolume", "volume"]);
    install.at("deviceStringType").is_one_of(&["", "short", "wwn"]);
    install.at("logicalVolumeDefinitions[]").requires(&["filesystem", "mount", "name", "size", "vg"]);
    install.at("partitions[]").requires(&["fileSystem", "mount", "size"]);
    install.at("swraid").defaults_to(0).is_one_of(&[0, 1]);
    install.at("swraidLevel").defaults_to(1).is_one_of(&[0, 1, 5, 6, 10]);
    let mut ssh = parent.at("sshSpec");
    ssh.requires(&["secretRef"]).at("secretRef").is_key_pair();
    ssh.at("portAfterInstallImage").defaults_to(22);
}

pub(super) fn host(root: &mut Field) {
    root.at("status").with("type", "object");
    root.at("spec").requires(&["serverID"]).at("consumerRef").is_atomic();
    let mut status = root.at("spec.status");
    conditions(&mut status);
    installation(&mut status);
    status.requires(&["errorCount", "hetznerClusterRef"]).at("errorCount").defaults_to(0);
    status.at("hardwareDetails.nics[].mac").with("pattern", "[0-9a-fA-F]{2}(:[0-9a-fA-F]{2}){5}");
    status.at("userData").is_atomic();
    let mut ssh = status.at("sshStatus");
    for (login, key) in [("currentOS", "osKey"), ("currentRescue", "rescueKey")] {
        ssh.at(login).at("credentials").is_atomic();
        ssh.at(login).at("credentialsDataHash").with("format", "byte");
        ssh.at(key).is_named();
    }
}

pub(super) fn server_remediation(spec: &mut Field) {
    host_remediation(spec);
    spec.at("strategy").0["properties"].as_object_mut().and_then(|fields| fields.remove("onExhaustion"));
}

pub(super) fn host_remediation(spec: &mut Field) {
    let mut strategy = spec.at("strategy");
    strategy.requires(&["timeout"]).at("type").defaults_to("Reboot");
    strategy.at("onExhaustion").is_one_of(&["Reuse", "Retire"]);
    let not_negative =
        json!({ "rule": "duration(self) >= duration('0s')", "message": "must be a duration of 0s or more" });
    strategy.at("cooldown").defaults_to("30m").with("x-kubernetes-validations", [not_negative]);
}
