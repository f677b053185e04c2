//! The provider repository: how it is generated, and that the real clusterctl takes it.

use herdsman_control::caph::webhook::judge;
use regex::{Captures, Regex};

use crate::rig::*;

const PROVIDER: &str = "infrastructure-hetzner";
const FLAVOURS: &str = "deploy/clusterctl/flavours";

/// The example's value for each variable without a default.
const VARIABLES: [(&str, &str); 9] = [
    ("CLUSTER_NAME", "example"),
    ("KUBERNETES_VERSION", "v1.34.1"),
    ("CONTROL_PLANE_MACHINE_COUNT", "3"),
    ("WORKER_MACHINE_COUNT", "3"),
    ("HCLOUD_REGION", "fsn1"),
    ("HCLOUD_CONTROL_PLANE_MACHINE_TYPE", "cpx22"),
    ("HCLOUD_WORKER_MACHINE_TYPE", "cpx22"),
    ("SSH_KEY_NAME", "admin"),
    ("BAREMETAL_POOL", "metal"),
];

const EXAMPLE_HEAD: &str = "\
# A kubeadm cluster on Hetzner Cloud, generated from deploy/clusterctl/flavours. It needs an SSH key named admin in the
# project, and a Secret named hcloud with the project's token under the key hcloud.
";

fn release(file: &str) -> String {
    format!("deploy/clusterctl/{PROVIDER}/v{VERSION}/{file}")
}

fn flavours() -> Result<Vec<String>> {
    let values = documents(&read(&format!("{FLAVOURS}/values.yaml")))?.remove(0);
    Ok(values["flavours"].as_object().unwrap().keys().cloned().collect())
}

fn filled(template: &str) -> Result<String> {
    let value = |found: &Captures| match VARIABLES.iter().find(|(name, _)| *name == &found[1]) {
        Some((_, value)) => value.to_string(),
        None => found[2].to_owned(),
    };
    Ok(Regex::new(r"\$\{([A-Z_]+)(?::=([^}]*))?\}")?.replace_all(template, value).into_owned())
}

async fn components() -> Result<String> {
    let chart = "template caph deploy/chart --namespace caph-system --values deploy/clusterctl/values.yaml";
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "caph-system"}});
    let mut text = "# Generated from deploy/chart.\n".to_owned();
    for object in std::iter::once(namespace).chain(documents(&helm(None, chart).await?)?) {
        let labelled = object.with(json!({"metadata": {"labels": {"cluster.x-k8s.io/provider": PROVIDER}}}));
        text += &format!("---\n{}", serde_saphyr::to_string(&labelled)?);
    }
    Ok(text)
}

fn metadata() -> String {
    let (major, minor) = (env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR"));
    format!(
        "apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3\nkind: Metadata\nreleaseSeries:\n  \
         - {{major: {major}, minor: {minor}, contract: v1beta1}}\n"
    )
}

#[tokio::test]
async fn the_generated_parts_of_the_chart_and_the_repository_are_current() -> Result<()> {
    crate::chart::generate()?;
    keep_current(&release("infrastructure-components.yaml"), &components().await?)?;
    keep_current(&release("metadata.yaml"), &metadata())?;
    for flavour in flavours()? {
        let rendered = helm(None, &format!("template {FLAVOURS} --set flavour={flavour}")).await?;
        let lines = rendered.lines().filter(|line| !line.is_empty() && !line.starts_with("# Source:"));
        let template: String = lines.flat_map(|line| [line, "\n"]).collect();
        let marked = format!("# Generated from {FLAVOURS}.\n{template}");
        keep_current(&release(&format!("cluster-template-{flavour}.yaml")), &marked)?;
        if flavour == "hcloud" {
            keep_current(&release("cluster-template.yaml"), &marked)?;
            keep_current("examples/hcloud-cluster.yaml", &(EXAMPLE_HEAD.to_owned() + &filled(&template)?))?;
        }
    }
    Ok(())
}

/// Has the API server check the objects whose kinds it knows, unknown fields included, and gives them with their defaults.
async fn validate(site: &Site, manifests: &str) -> Result<Vec<Value>> {
    let definitions = site.list(Kind::CRD).await;
    let is_served = |object: &&Value| {
        let is_for = |it: &Value| {
            it["spec"]["names"]["kind"] == object["kind"]
                && object.text("/apiVersion").starts_with(it.text("/spec/group"))
        };
        definitions.iter().any(is_for)
    };
    let objects = documents(manifests)?;
    let list =
        json!({"apiVersion": "v1", "kind": "List", "items": objects.iter().filter(is_served).collect::<Vec<_>>()});
    let create = ["create", "--dry-run=server", "--validate=strict", "-o=yaml", "-f", "-"];
    documents(&site.kubectl(&create, &list.to_string()).await)
}

#[tokio::test]
async fn every_flavour_passes_the_schemas_and_the_rules_of_admission() -> Result<()> {
    let world = hetzner_world().await?;
    for flavour in flavours()? {
        let manifests = filled(&read(&release(&format!("cluster-template-{flavour}.yaml"))))?;
        let objects = validate(&world, &manifests).await?;
        assert!(objects.len() >= 5, "{flavour}");
        for object in objects.iter().filter(|it| it.text("/apiVersion").starts_with("infrastructure.")) {
            let verdict = judge(object.text("/kind"), object.to_string().as_bytes(), None, false)?;
            assert!(verdict.errors.is_empty() && verdict.warnings.is_empty(), "{flavour}: {verdict:?}");
        }
    }
    Ok(())
}

#[tokio::test]
async fn the_real_clusterctl_reads_the_repository_from_a_folder() -> Result<()> {
    let Some(peers) = peers() else { return Ok(()) };
    let crds = format!("{}\n---\n{}", herdsman::caph_crds()?, yaml_in(&peers.join("capi/crds")));
    let (world, home) = (World::start(WorldConfig::new(crds)).await?, Scratch::new()?);
    let url = in_repository(&release("infrastructure-components.yaml")).canonicalize()?;
    let provider = json!({"name": "hetzner", "type": "InfrastructureProvider", "url": url});
    let config = home.write("clusterctl.yaml", json!({"providers": [provider]}).to_string())?;
    let clusterctl = async |arguments: &str| {
        let mut command = isolated(peers.join("clusterctl"), &home);
        command
            .envs(VARIABLES)
            .envs([("CLUSTERCTL_DISABLE_VERSIONCHECK", "true"), ("HERDSMAN_IMAGE", "registry.example/mine")]);
        command.args(arguments.split(' ')).arg("--config").arg(&config);
        run(command.arg(format!("--infrastructure=hetzner:v{VERSION}"))).await
    };

    let components = clusterctl("generate provider --target-namespace=elsewhere").await?;
    assert!(components.contains(&format!("mine:{VERSION}")) && !components.contains("caph-system"));
    let objects = documents(&components)?;
    let of_cert_manager = objects.iter().filter(|object| object.text("/apiVersion").starts_with("cert-manager.io"));
    world.control.install_crds(&stand_ins(of_cert_manager)).await?;

    for flavour in flavours()? {
        let namespace = world.namespace();
        let generate = format!("generate cluster example --flavor={flavour} --target-namespace={namespace}");
        let manifests = clusterctl(&generate).await?;
        assert!(validate(&world, &manifests).await?.len() >= 8, "{flavour}");
        assert!(manifests.contains(r#"version=$(echo "$1" | tr -d v)"#), "the script's own variables stay");
    }
    // Last, because nothing answers its webhooks.
    world.control.cluster().apply_yaml(&components).await.map(drop)
}
