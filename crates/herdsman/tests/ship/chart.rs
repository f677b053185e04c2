//! The chart, installed by the real helm, with each controller running under its very roles.

use std::collections::BTreeMap;
use std::path::PathBuf;

use base64::Engine;
use herdsman_api::{caph::webhooks, crd};
use herdsman_control::grants::{self, Grant};
use herdsman_sim::webhooks::Webhooks;

use crate::rig::*;

const CHART: &str = "herd deploy/chart --set image.repository=herdsman";
const CONTROLLER: &str = "herd-controller-manager";

/// Brings the files that the chart takes from the code up to date, or fails if they are not.
pub fn generate() -> Result<()> {
    let keep = |name: &str, content: Value| {
        let yaml = serde_saphyr::to_string(&content)?;
        keep_current(&format!("deploy/chart/generated/{name}.yaml"), &format!("# Generated from the code.\n{yaml}"))
    };
    let by_place = |grants: Vec<Grant>| {
        let mut rules = BTreeMap::<_, Vec<_>>::new();
        grants.into_iter().for_each(|grant| rules.entry(grant.place).or_default().push(grant));
        json!(rules)
    };
    keep("mcm-crds", crd::mcm().into())?;
    keep("mcm-rules", by_place(grants::mcm()))?;
    keep("caph-crds", crd::caph().into())?;
    keep("caph-rules", by_place(grants::caph()))?;
    keep("caph-webhooks", webhooks::configurations(Default::default()).into())
}

fn account(site: &Site) -> String {
    format!("system:serviceaccount:{}:{CONTROLLER}", site.namespace())
}

/// What the Deployment of an installed release would run, and as whom.
struct Pod {
    arguments: Vec<String>,
    kubeconfig: PathBuf,
    _folder: Scratch,
}

impl Pod {
    async fn of(site: &Site) -> Result<Self> {
        let deployment = site.get(Kind::DEPLOYMENT, CONTROLLER).await;
        assert_eq!(deployment["spec"]["replicas"], 2);
        let spec = &deployment["spec"]["template"]["spec"];
        assert_is_restricted(site, spec).await?;
        let words = spec.items("/containers/0/command").iter().chain(spec.items("/containers/0/args"));
        let arguments = words.skip(1).map(|word| word.text("").to_owned()).collect();

        let token = site.kubectl(&["create", "token", spec.text("/serviceAccountName")], "").await;
        let access = site.control_proxy.access();
        let kubeconfig = access.kubeconfig_text(User::Admin, site.namespace());
        let folder = Scratch::new()?;
        let kubeconfig = folder.write("kubeconfig", kubeconfig.replace(access.token(User::Admin), token.trim()))?;
        until_allowed(site, &account(site), "create", "leases").await;
        Ok(Self { arguments, kubeconfig, _folder: folder })
    }

    fn arguments(&self) -> Vec<&str> {
        self.arguments.iter().map(String::as_str).collect()
    }

    fn flag(&self, name: &str) -> String {
        format!("--{name}={}", self.kubeconfig.display())
    }
}

/// The API server's own admission is the judge.
async fn assert_is_restricted(site: &Site, spec: &Value) -> Result<()> {
    let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
    site.apply(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "strict", "labels": labels}}))
        .await;
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "trial"}, "spec": spec});
    let admit = async |pod: &Value| {
        stdout(
            site.control.kubectl(&["create", "-n", "strict", "--dry-run=server", "-f", "-"], &pod.to_string()).await?,
        )
    };
    let lax = pod.clone().with(json!({"spec": {"securityContext": null}}));
    site.eventually("the standard is in force", async || admit(&lax).await.is_err()).await;
    admit(&pod).await.map(drop)
}

fn assert_nothing_was_forbidden(site: &Site) {
    let forbidden: Vec<_> = site.control_proxy.ledger().0.into_iter().filter(|it| it.status == Some(403)).collect();
    assert!(forbidden.is_empty(), "{forbidden:#?}");
}

#[tokio::test]
async fn mcm_rolls_and_removes_a_pool_under_the_charts_roles() -> Result<()> {
    let world = World::start(WorldConfig::default()).await?;
    world.control.retire();
    helm(Some(&world), &format!("install {CHART}")).await?;
    let pod = Pod::of(&world).await?;
    let flags = [pod.flag("control-kubeconfig"), pod.flag("target-kubeconfig")];
    let controller = world.start_controller(world.controller(BIN, &pod.arguments()).flags(flags).flags(BRISK_MCM))?;
    controller.ready().await?;

    world.apply_pool("pool", 1).await;
    let old = world.until_running(1).await.remove(0);
    world.apply(&manifests::pod("app", old.text("/metadata/labels/node"))).await;
    world.apply_class("new").await;
    let roll = json!({"spec": {"revisionHistoryLimit": 0, "template": {"spec": {"class": {"name": "new"}}}}});
    world.patch(Kind::MACHINE_DEPLOYMENT, "pool", roll).await;
    world.until_gone(Kind::MACHINE, old.name()).await;
    assert_eq!(world.control_proxy.ledger().count(|request| request.subresource == "eviction"), 1);
    for (kind, name) in [(Kind::MACHINE_DEPLOYMENT, "pool"), (Kind::MACHINE_CLASS, "new"), (Kind::SECRET, "new")] {
        world.delete(kind, name).await;
        world.until_gone(kind, name).await;
    }
    assert!(world.ec2.live_instances().is_empty() && world.tokens().await.is_empty());
    assert!(controller.terminate().await.success());
    assert_nothing_was_forbidden(&world);

    let snoop = world.control.kubectl(&["get", "secrets", "--all-namespaces", "--as", &account(&world)], "").await?;
    assert!(stdout(snoop).is_err_and(|error| error.to_string().contains("forbidden")));
    helm(Some(&world), "uninstall herd").await?;
    assert!(world.find(Kind::DEPLOYMENT, CONTROLLER).await.is_none());
    assert_eq!(world.list(Kind::MACHINE_CLASS).await.len(), 1, "the definitions and their objects stay");
    Ok(())
}

/// Has the API server reach the webhooks on loopback. It still checks the chart's certificate for the Service's name.
async fn lead_webhooks_to(site: &Site, place: &Webhooks) -> Result<()> {
    let service =
        json!({"spec": {"type": "ExternalName", "externalName": "localhost", "clusterIP": null, "clusterIPs": null}});
    site.patch(Kind::namespaced("v1", "services"), "herd-webhook-service", service).await;
    for kind in [Kind::MUTATING_WEBHOOKS, Kind::VALIDATING_WEBHOOKS] {
        for mut configuration in site.list(kind).await {
            for webhook in configuration["webhooks"].as_array_mut().unwrap() {
                webhook["clientConfig"]["service"]["port"] = place.address().port().into();
            }
            site.patch(kind, configuration.name(), json!({"webhooks": configuration["webhooks"]})).await;
        }
    }
    let secret = site.get(Kind::SECRET, "herd-webhook-server-cert").await;
    for file in ["tls.crt", "tls.key"] {
        let content = base64::prelude::BASE64_STANDARD.decode(secret["data"][file].text(""))?;
        std::fs::write(place.folder().join(file), content)?;
    }
    Ok(())
}

#[tokio::test]
async fn caph_makes_repairs_and_removes_a_cluster_under_the_charts_roles_and_certificate() -> Result<()> {
    let world = hetzner_world().await?;
    world.control.retire();
    let install = format!("upgrade --install {CHART} --set controller=caph --take-ownership --force-conflicts");
    helm(Some(&world), &install).await?;
    let certificate = async || world.get(Kind::SECRET, "herd-webhook-server-cert").await["data"].take();
    let first = certificate().await;
    helm(Some(&world), &install).await?;
    assert!(first == certificate().await, "an upgrade keeps the certificate");

    let (pod, webhooks) = (Pod::of(&world).await?, Webhooks::new()?);
    lead_webhooks_to(&world, &webhooks).await?;
    // As installed, it serves every namespace.
    let flags = [pod.flag("kubeconfig"), "--namespace=".into()];
    let config = world.controller(BIN, &pod.arguments()).flags(flags).flags(webhooks.flags()).flags(BRISK_CAPH);
    let controller = world.start_controller(config)?;
    controller.ready().await?;

    world.create_cluster(ClusterManifests::new("blue")).await;
    world.apply(&herdsman_sim::capi::machine_template("template")).await;
    for machine in ["rebooted", "replaced"] {
        world.create_machine(MachineManifests::worker("blue", machine)).await;
    }
    for (machine, reboots, phase) in [("rebooted", 1, "Waiting"), ("replaced", 0, "Deleting machine")] {
        world.until_provisioned(machine).await;
        world.fail_health_check(machine, json!({"retryLimit": reboots, "timeout": "1h"})).await;
        world.until(Kind::HCLOUD_REMEDIATION, machine, phase, |it| it["status"]["phase"] == phase).await;
    }
    let edit = json!({"spec": {"type": "cax11"}});
    let refusal = world.control.cluster().patch(Kind::HCLOUD_MACHINE, "rebooted", &edit).await.unwrap_err();
    assert!(format!("{refusal:#}").contains("denied the request"), "{refusal:#}");

    world.delete(Kind::CLUSTER, "blue").await;
    world.until_gone(Kind::CLUSTER, "blue").await;
    assert!(world.hcloud.servers().is_empty() && world.hcloud.balancers().is_empty());
    assert!(controller.terminate().await.success());
    assert_nothing_was_forbidden(&world);
    Ok(())
}

async fn render(settings: &str) -> Result<Vec<Value>> {
    documents(&helm(None, &format!("template {CHART} --namespace home --set crds.install=false,{settings}")).await?)
}

#[tokio::test]
async fn a_separate_target_gets_no_roles_here_and_one_namespace_gets_none_elsewhere() -> Result<()> {
    let roles = |objects: &[Value]| -> Vec<String> {
        let roles = objects.iter().filter(|object| object["rules"].is_array());
        roles.map(|role| format!("{}/{}", role.text("/metadata/namespace"), role.name())).collect()
    };
    let mcm = render("mcm.target=kubeconfig,mcm.targetKubeconfigSecret=shoot").await?;
    assert_eq!(roles(&mcm), ["home/home-herd-election", "home/home-herd-objects"]);
    let pod = &mcm.iter().find(|object| object["kind"] == "Deployment").unwrap()["spec"]["template"]["spec"];
    let mounted = format!("--target-kubeconfig={}/kubeconfig", pod.text("/containers/0/volumeMounts/0/mountPath"));
    assert!(pod.items("/containers/0/args").contains(&mounted.into()), "{pod}");
    assert_eq!(pod.text("/volumes/0/secret/secretName"), "shoot");

    let caph = render("controller=caph,watchNamespace=team").await?;
    assert_eq!(roles(&caph), ["/home-herd-control", "home/home-herd-election", "team/home-herd-objects"]);
    Ok(())
}

#[tokio::test]
async fn monitoring_objects_watch_the_releases_own_job() -> Result<()> {
    let settings = "serviceMonitor=true,monitoring.prometheusRule=true,monitoring.dashboard=true";
    let objects = render(&format!("monitoring.{settings},monitoring.labels.release=stack")).await?;
    let of = |kind: &str| objects.iter().find(|object| object["kind"] == kind).unwrap();
    for kind in ["ServiceMonitor", "PrometheusRule", "ConfigMap"] {
        assert_eq!(of(kind)["metadata"]["labels"]["release"], "stack", "{kind}");
    }
    assert_eq!(of("ServiceMonitor")["spec"]["selector"]["matchLabels"], of("Service")["metadata"]["labels"]);
    let job = format!(r#"job="{}", namespace="home""#, of("Service").name());
    let rules = of("PrometheusRule").items("/spec/groups/0/rules");
    assert!(!rules.is_empty() && rules.iter().all(|rule| rule.text("/expr").contains(&job)), "{rules:?}");
    assert_eq!(of("ConfigMap")["data"]["herdsman.json"], read("deploy/chart/files/dashboard.json"));
    Ok(())
}

#[tokio::test]
async fn wrong_values_are_refused_by_name() {
    for (settings, named) in [
        ("controller=capi", "controller"),
        ("replica=3", "replica"),
        ("image.repository=", "image.repository"),
        ("mcm.target=kubeconfig", "mcm.targetKubeconfigSecret"),
    ] {
        let refusal = render(settings).await.unwrap_err().to_string();
        assert!(refusal.contains(named), "{settings}: {refusal}");
    }
}

#[test]
fn the_chart_has_the_programs_version() -> Result<()> {
    let chart = documents(&read("deploy/chart/Chart.yaml"))?.remove(0);
    assert_eq!([chart.text("/version"), chart.text("/appVersion")], [VERSION; 2]);
    Ok(())
}
