//! The webhooks, as a real API server calls them.

use std::fs;

use herdsman_sim::capi::{hetzner_object, machine_template};
use herdsman_sim::webhooks::Webhooks;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use crate::rig::*;

/// A world whose API server consults a controller. That acts on nothing here, since no object has an owner.
struct Gate {
    world: HetznerWorld,
    webhooks: Webhooks,
    _controller: Controller,
}

impl Gate {
    async fn start(configurations: &str) -> Result<Self> {
        let (world, webhooks) = (HetznerWorld::start(config()).await?, Webhooks::new()?);
        let _controller = world.start_controller(caph(&world, &[]).flags(webhooks.flags()))?;
        _controller.ready().await?;
        let gate = Self { world, webhooks, _controller };
        gate.register(configurations).await?;
        Ok(gate)
    }

    /// Waits until both configurations are in force.
    async fn register(&self, configurations: &str) -> Result<()> {
        self.webhooks.register(self.world.control.cluster(), configurations).await?;
        let is_in_force = async || {
            let (good, bad) = (server("probe"), server("probe").with(json!({"spec": {"imageName": null}})));
            self.kubectl(&["create", "--dry-run=server", "-ojson"], &good).await.out.contains("publicNetwork")
                && self.kubectl(&["create", "--dry-run=server"], &bad).await.err.contains("there is no image")
        };
        self.world.eventually("the webhooks are called", is_in_force).await;
        Ok(())
    }

    async fn kubectl(&self, arguments: &[&str], object: &Value) -> Said {
        let arguments = [arguments, &["--validate=false", "-f", "-"]].concat();
        self.world.control.kubectl(&arguments, &object.to_string()).await.unwrap().into()
    }

    /// Creates an object, and gives the refusal if there is one.
    async fn create(&self, object: &Value) -> String {
        self.world.control.cluster().create(object).await.err().map_or_default(|error| format!("{error:#}"))
    }

    async fn patch(&self, object: &Value, patch: Value) -> String {
        let plural = plural(object);
        let kind = Kind::namespaced(object.text("/apiVersion"), &plural);
        let patched = self.world.control.cluster().patch(kind, object.name(), &patch).await;
        patched.err().map_or_default(|error| format!("{error:#}"))
    }
}

fn plural(object: &Value) -> String {
    format!("{}s", object.text("/kind").to_lowercase())
}

#[track_caller]
fn assert_refused(refusal: &str, field: &str) {
    assert!(refusal.contains(&format!("{field}: ")), "wanted {field} in {refusal:?}");
}

fn spec(fields: Value) -> Value {
    json!({ "spec": fields })
}

fn cluster(name: &str) -> Value {
    ClusterManifests::new(name).infrastructure.with(json!({"metadata": {"labels": null}}))
}

fn server(name: &str) -> Value {
    MachineManifests::worker(CLUSTER, name).infrastructure
}

fn metal(name: &str) -> Value {
    let install = json!({"image": {"path": "/root/base.tar.gz"}, "partitions": []});
    hetzner_object("HetznerBareMetalMachine", name, json!({"installImage": install}))
}

fn host(name: &str, server: u64) -> Value {
    hetzner_object("HetznerBareMetalHost", name, json!({"serverID": server}))
}

fn remediation(kind: &str) -> Value {
    hetzner_object(kind, "cure", json!({"strategy": {"timeout": "3m"}}))
}

fn template_of(object: Value) -> Value {
    hetzner_object(
        &format!("{}Template", object.text("/kind")),
        object.name(),
        json!({"template": {"spec": object["spec"]}}),
    )
}

/// The configurations as CAPH installs them, in which most kinds have a mutating webhook too.
fn configurations_of_caph() -> Result<String> {
    let mut both: Vec<Value> = serde_saphyr::from_str_multiple(&herdsman::webhook_configurations()?)?;
    let is_mutated =
        |hook: &&Value| !["clustertemplate", "machinetemplate"].iter().any(|it| hook.text("/name").contains(it));
    let mutating: Value = both[1].items("/webhooks").iter().filter(is_mutated).cloned().collect();
    both[0]["webhooks"] = serde_json::from_str(&mutating.to_string().replace("/validate-", "/mutate-"))?;
    assert_eq!([&both[0], &both[1]].map(|it| it.items("/webhooks").len()), [8, 11]);
    Ok(format!("{}\n---\n{}", both[0], both[1]))
}

#[tokio::test]
async fn new_objects_are_refused_by_field_and_valid_ones_pass_every_path() -> Result<()> {
    let gate = Gate::start(&configurations_of_caph()?).await?;
    let balancer = |fields| json!({"controlPlaneLoadBalancer": fields});
    let network = |fields: Value| json!({"hcloudNetwork": fields.with(json!({"enabled": true}))});
    let install = |fields| json!({"installImage": fields});
    let by_url =
        |url: &str, command: Option<&str>| json!({"imageName": null, "imageURL": url, "imageURLCommand": command});
    let no_keys = json!({"hetznerSecretRef": {"key": {"hcloudToken": "", "hetznerRobotUser": ""}}});
    let selector = |key: &str, operator: &str| json!({"hostSelector": {"matchExpressions": [{"key": key, "operator": operator, "values": []}]}});
    let cases = [
        (cluster(&"c".repeat(51)), json!({}), "metadata.name"),
        (cluster("c"), json!({"controlPlaneRegions": []}), "spec.controlPlaneRegions"),
        (
            cluster("c"),
            network(json!({})).with(json!({"controlPlaneRegions": ["fsn1", "ash"]})),
            "spec.controlPlaneRegions",
        ),
        (cluster("c"), network(json!({"networkZone": "us-east"})), "spec.controlPlaneLoadBalancer.region"),
        (cluster("c"), network(json!({"cidrBlock": "10.0.0.0"})), "spec.hcloudNetwork.cidrBlock"),
        (cluster("c"), network(json!({"subnetCidrBlock": "10.9.0.0/24"})), "spec.hcloudNetwork.subnetCidrBlock"),
        (cluster("c"), balancer(json!({"region": null})), "spec.controlPlaneLoadBalancer.region"),
        (cluster("c"), balancer(json!({"enabled": false})), "spec.controlPlaneEndpoint"),
        (cluster("c"), balancer(json!({"healthCheck": {"path": "/readyz"}})), "healthCheck.path"),
        (cluster("c"), json!({"controlPlaneEndpoint": {"port": 70000}}), "spec.controlPlaneEndpoint.port"),
        (cluster("c"), no_keys, "spec.hetznerSecretRef.key"),
        (server(&"s".repeat(64)), json!({}), "metadata.name"),
        (server("s"), json!({"imageURL": "oci://a/b:c"}), "spec.imageName"),
        (server("s"), json!({"imageURLCommand": "run"}), "spec.imageURLCommand"),
        (server("s"), by_url("oci://a/b:c", None), "spec.imageURLCommand"),
        (server("s"), by_url("oci://a/b:c", Some("../run")), "spec.imageURLCommand"),
        (server("s"), by_url("image.raw", Some("run")), "spec.imageURL"),
        (machine_template("t"), json!({"template": {"spec": {"imageName": null}}}), "spec.template.spec.imageName"),
        (metal("m"), install(json!({"image": {"path": null}})), "spec.installImage.image"),
        (metal("m"), install(json!({"image": {"url": "https://example.com/a.zip"}})), "spec.installImage.image.url"),
        (metal("m"), install(json!({"deviceStringType": "wwn"})), "spec.installImage.deviceStringType"),
        (
            metal("m"),
            install(json!({"imageURLCommand": "run", "image": {"url": "/a"}})),
            "spec.installImage.image.path",
        ),
        (metal("m"), selector("rack", "In"), "spec.hostSelector.matchExpressions[0]"),
        (metal("m"), selector("a rack", "Exists"), "spec.hostSelector.matchExpressions[0]"),
        (remediation("HCloudRemediation"), json!({"strategy": {"timeout": "soon"}}), "spec.strategy.timeout"),
    ];
    for (object, patch, field) in cases {
        assert_refused(&gate.create(&object.with(spec(patch))).await, field);
    }

    let hosted = json!({"metadata": {"annotations": {"capi.syself.com/allow-empty-control-plane-address": "true"}}});
    let valid = [
        cluster(&"c".repeat(50)).with(spec(network(json!({})))),
        cluster("hosted").with(hosted).with(spec(json!({"controlPlaneRegions": [], "controlPlaneLoadBalancer": null}))),
        server(&"s".repeat(63)).with(spec(by_url("/images/a.raw", Some("write-image.sh")))),
        metal("m").with(spec(selector("example.com/rack", "Exists"))),
        host("h", 1),
        remediation("HCloudRemediation"),
        remediation("HetznerBareMetalRemediation"),
        template_of(remediation("HCloudRemediation")),
        template_of(remediation("HetznerBareMetalRemediation")),
        machine_template("t"),
        // A ClusterClass completes these two.
        template_of(cluster("t").with(spec(json!({"controlPlaneRegions": []})))),
        template_of(metal("t").with(spec(install(json!({"image": {"path": null}}))))),
    ];
    for object in valid {
        assert_eq!(gate.create(&object).await, "", "{object}");
    }
    assert_refused(&gate.create(&host("twin", 1)).await, "spec.serverID");
    assert!(gate.create(&host("h", 1)).await.contains("already exists"), "clusterctl move counts on this answer");
    let spread = cluster("wide").with(spec(json!({"controlPlaneRegions": ["fsn1", "ash"]})));
    let said = gate.kubectl(&["create"], &spread).await;
    assert!(said.succeeded && said.err.contains("Warning: spec.controlPlaneRegions: ash"), "{said:#?}");
    Ok(())
}

#[tokio::test]
async fn fixed_fields_stay_except_in_a_cluster_class_dry_run() -> Result<()> {
    let gate = Gate::start(&herdsman::webhook_configurations()?).await?;
    let balancer = |fields| json!({"controlPlaneLoadBalancer": fields});
    let cluster = cluster("c").with(spec(balancer(json!({"enableProxyProtocol": true}))));
    let (server, metal, host) = (server("s"), metal("m"), host("h", 1));
    let templates = [&server, &metal, &cluster].map(|object| template_of(object.clone()));
    for object in [&cluster, &server, &metal, &host].into_iter().chain(&templates) {
        assert_eq!(gate.create(object).await, "");
    }
    let stored = gate.world.get(Kind::HCLOUD_MACHINE, "s").await;
    assert_eq!(stored["spec"]["publicNetwork"], json!({"enableIPv4": true, "enableIPv6": true}));

    let key = json!({"name": "n", "publicKey": "a", "privateKey": "b"});
    let changes = [
        (&cluster, balancer(json!({"type": "lb21", "healthCheck": {"protocol": "https", "path": "/readyz"}})), ""),
        (&cluster, json!({"hcloudNetwork": {"enabled": true}}), "spec.hcloudNetwork"),
        (&cluster, balancer(json!({"enabled": false})), "enabled"),
        (&cluster, balancer(json!({"port": 443})), "port"),
        (&cluster, balancer(json!({"region": "hel1"})), "region"),
        (&cluster, balancer(json!({"enableProxyProtocol": false})), "enableProxyProtocol"),
        (&cluster, balancer(json!({"healthCheck": {"protocol": "tcp"}})), "healthCheck.path"),
        (&server, json!({"providerID": "hcloud://1", "publicNetwork": {"enableIPv6": false}}), ""),
        (&server, json!({"type": "cax11"}), "spec.type"),
        (&server, json!({"imageName": "other"}), "spec.imageName"),
        (&server, json!({"sshKeys": [{"name": "other"}]}), "spec.sshKeys"),
        (&server, json!({"placementGroupName": "other"}), "spec.placementGroupName"),
        (&metal, json!({"providerID": "hrobot://1", "skipCheckDisk": true}), ""),
        (&metal, json!({"providerID": "hrobot://2"}), "spec.providerID"),
        (&metal, json!({"installImage": {"swraid": 1}}), "spec.installImage"),
        (&metal, json!({"sshSpec": {"secretRef": {"name": "ssh", "key": key}}}), "spec.sshSpec"),
        (&metal, json!({"hostSelector": {"matchLabels": {"rack": "1"}}}), "spec.hostSelector"),
        (&host, json!({"maintenanceMode": true, "rootDeviceHints": {"wwn": "eui.1"}}), ""),
        (&host, json!({"serverID": 2}), "spec.serverID"),
    ];
    for (object, patch, field) in changes {
        match (gate.patch(object, spec(patch)).await, field) {
            (refusal, "") => assert_eq!(refusal, ""),
            (refusal, field) => assert_refused(&refusal, field),
        }
    }

    let edits = [json!({"type": "cax11"}), json!({"skipCheckDisk": true}), json!({"controlPlaneRegions": ["hel1"]})];
    let mark = json!({"metadata": {"annotations": {"topology.cluster.x-k8s.io/dry-run": ""}}});
    let dry_run = ["apply", "--server-side", "--force-conflicts", "--dry-run=server"];
    for (template, edit) in templates.into_iter().zip(edits) {
        let edit = spec(json!({"template": {"spec": edit}}));
        assert_refused(&gate.patch(&template, edit.clone().with(mark.clone())).await, "spec");
        let (is_of_machines, changed) = (template["kind"] != "HetznerClusterTemplate", template.with(edit));
        gate.kubectl(&dry_run, &changed).await.fails_with("spec: it cannot be changed");
        assert_eq!(gate.kubectl(&dry_run, &changed.with(mark.clone())).await.succeeded, is_of_machines);
    }
    Ok(())
}

#[tokio::test]
async fn an_object_that_got_in_with_faults_can_be_mended_and_deleted_but_not_made_worse() -> Result<()> {
    let (world, webhooks) = (HetznerWorld::start(config()).await?, Webhooks::new()?);
    let held = json!({"metadata": {"finalizers": ["example.com/held"]}});
    let faulty = [
        cluster(&"c".repeat(60)).with(spec(json!({"controlPlaneLoadBalancer": {"region": null}}))),
        cluster("unreadable").with(spec(json!({"controlPlaneEndpoint": {"port": 70000}}))),
        server("s").with(spec(json!({"imageName": null}))),
        host("h", 1),
        host("twin", 1),
    ];
    for object in &faulty {
        world.control.cluster().create(&object.clone().with(held.clone())).await?;
    }
    let _controller = world.start_controller(caph(&world, &[]).flags(webhooks.flags()))?;
    _controller.ready().await?;
    let gate = Gate { world, webhooks, _controller };
    gate.register(&herdsman::webhook_configurations()?).await?;

    let balancer = |fields| spec(json!({"controlPlaneLoadBalancer": fields}));
    assert_refused(&gate.patch(&faulty[0], balancer(json!({"healthCheck": {"domain": "a"}}))).await, "domain");
    assert_eq!(gate.patch(&faulty[0], balancer(json!({"type": "lb21"}))).await, "");
    assert_eq!(gate.patch(&faulty[0], balancer(json!({"region": "fsn1"}))).await, "");
    for object in &faulty {
        let plural = plural(object);
        let (kind, name) = (Kind::namespaced(object.text("/apiVersion"), &plural), object.name());
        gate.world.delete(kind, name).await;
        assert_eq!(gate.patch(object, json!({"metadata": {"finalizers": null}})).await, "", "{object}");
        gate.world.until_gone(kind, name).await;
    }
    Ok(())
}

#[tokio::test]
async fn a_renewed_certificate_is_used_and_stalled_clients_hold_nobody_up() -> Result<()> {
    let gate = Gate::start(&herdsman::webhook_configurations()?).await?;
    let mut stalled = Vec::new();
    for _ in 0..50 {
        stalled.push(TcpStream::connect(gate.webhooks.address()).await?);
        stalled.last_mut().unwrap().write_all(b"\x16\x03\x01").await?;
    }
    let (address, renewed) = (gate.webhooks.address(), Webhooks::new()?);
    let renew = |file| fs::copy(renewed.folder().join(file), gate.webhooks.folder().join(file));
    renew("tls.crt")?;
    assert_eq!(gate.webhooks.post(address, "/", Vec::new()).await?, 404, "half a renewal changes nothing");
    renew("tls.key")?;
    let path = "/validate-infrastructure-cluster-x-k8s-io-v1beta1-hetznercluster";
    assert_eq!(renewed.post(address, path, b"{}".into()).await?, 400);
    // The server may hang up before the client has sent it all.
    assert!(renewed.post(address, path, vec![b' '; 8 << 20]).await.ok().is_none_or(|status| status == 413));
    Ok(())
}

#[tokio::test]
async fn without_a_certificate_the_controller_says_so_and_ends() -> Result<()> {
    let (world, webhooks) = (HetznerWorld::start(config()).await?, Webhooks::new()?);
    fs::write(webhooks.folder().join("tls.key"), "not a key")?;
    let controller = world.start_controller(caph(&world, &[]).flags(webhooks.flags()))?;
    assert!(!controller.exited().await.success());
    assert!(controller.log().text().contains("tls.key holds no private key in PEM form"));
    Ok(())
}
