use schemars::JsonSchema;
use serde_json::{Value, json};

use super::rules::{self, Field};
use super::{age, column, count, definition, text, wide};
use crate::Object;
use crate::caph::*;

const TEMPLATE: &str = "spec.template.spec";

/// The definitions of the eleven Hetzner kinds of `infrastructure.cluster.x-k8s.io`.
pub fn caph() -> Vec<Value> {
    [clusters(), servers(), hosts(), remediations()].concat()
}

fn clusters() -> Vec<Value> {
    let columns = [
        cluster(),
        column("Ready", "boolean", ".status.ready"),
        text("Endpoint", ".spec.controlPlaneEndpoint.host"),
        wide(text("Regions", ".spec.controlPlaneRegions")),
        wide(column("Network", "boolean", ".spec.hcloudNetwork.enabled")),
    ];
    vec![
        provider_kind::<HetznerCluster>("hccl", &with_wait(&columns, ".status"), |root| {
            rules::cluster_spec(&mut root.at("spec"));
            rules::cluster_status(&mut root.at("status"));
        }),
        provider_kind::<HetznerClusterTemplate>("hcclt", &[age()], |root| {
            rules::template(root);
            rules::cluster_spec(&mut root.at(TEMPLATE));
        }),
    ]
}

fn servers() -> Vec<Value> {
    let columns = [
        cluster(),
        machine(),
        text("Phase", ".status.instanceState"),
        wide(text("Type", ".spec.type")),
        wide(text("ProviderID", ".spec.providerID")),
    ];
    let template_columns = [
        text("Type", ".spec.template.spec.type"),
        text("Image", ".spec.template.spec.imageName"),
        text("Placement group", ".spec.template.spec.placementGroupName"),
    ];
    vec![
        provider_kind::<HCloudMachine>("hcma", &with_wait(&columns, ".status"), |root| {
            rules::server_spec(&mut root.at("spec"));
            rules::server_status(&mut root.at("status"));
        }),
        provider_kind::<HCloudMachineTemplate>("capihcmt", &with_wait(&template_columns, ".status"), |root| {
            rules::template(root);
            rules::server_spec(&mut root.at(TEMPLATE));
            rules::conditions(&mut root.at("status"));
        }),
    ]
}

fn hosts() -> Vec<Value> {
    let machine_columns = [
        cluster(),
        text("Host", r".metadata.annotations.infrastructure\.cluster\.x-k8s\.io/HetznerBareMetalHost"),
        machine(),
        text("Phase", ".status.phase"),
    ];
    let host_columns = [
        count("Server", ".spec.serverID"),
        text("Phase", ".spec.status.provisioningState"),
        text("IPv4", ".spec.status.ipv4"),
        column("Maintenance", "boolean", ".spec.maintenanceMode"),
        text("Machine", ".spec.consumerRef.name"),
        wide(text("IPv6", ".spec.status.ipv6")),
        wide(count("CPU", ".spec.status.hardwareDetails.cpu.threads")),
        wide(count("RAM", ".spec.status.hardwareDetails.ramGB")),
    ];
    let mut host =
        provider_kind::<HetznerBareMetalHost>("hbmh", &with_wait(&host_columns, ".spec.status"), rules::host);
    // Hosts are an inventory that outlives clusters, so `kubectl delete cluster-api` must not reach them.
    host["spec"]["names"].as_object_mut().and_then(|names| names.remove("categories"));
    vec![
        provider_kind::<HetznerBareMetalMachine>("hbmm", &with_wait(&machine_columns, ".status"), |root| {
            rules::metal_spec(&mut root.at("spec"));
            rules::machine_status(&mut root.at("status"));
        }),
        provider_kind::<HetznerBareMetalMachineTemplate>("hbmmt", &[age()], |root| {
            rules::template(root);
            rules::metal_spec(&mut root.at(TEMPLATE));
        }),
        host,
    ]
}

fn remediations() -> Vec<Value> {
    let strategy = |spec: &str| {
        [
            count("Retry limit", &format!("{spec}.strategy.retryLimit")),
            text("Timeout", &format!("{spec}.strategy.timeout")),
        ]
    };
    let progress = [
        text("Phase", ".status.phase"),
        column("Last remediated", "date", ".status.lastRemediated"),
        count("Retry count", ".status.retryCount"),
    ];
    let columns = with_wait(&[&progress[..], &strategy(".spec")].concat(), ".status");
    let template_columns = [&strategy(".spec.template.spec")[..], &[age()]].concat();
    let attempt = |spec: fn(&mut Field)| {
        move |root: &mut Field| {
            spec(&mut root.at("spec"));
            rules::conditions(&mut root.at("status"));
        }
    };
    let template = |spec: fn(&mut Field)| {
        move |root: &mut Field| {
            rules::template(root);
            spec(&mut root.at(TEMPLATE));
            rules::conditions(&mut root.at("status").requires(&["status"]).at("status"));
        }
    };
    vec![
        provider_kind::<HCloudRemediation>("hcr", &columns, attempt(rules::server_remediation)),
        provider_kind::<HCloudRemediationTemplate>("hcrt", &template_columns, template(rules::server_remediation)),
        provider_kind::<HetznerBareMetalRemediation>("hbr", &columns, attempt(rules::host_remediation)),
        provider_kind::<HetznerBareMetalRemediationTemplate>(
            "hbrt",
            &template_columns,
            template(rules::host_remediation),
        ),
    ]
}

fn cluster() -> Value {
    text("Cluster", r".metadata.labels.cluster\.x-k8s\.io/cluster-name")
}

fn machine() -> Value {
    text("Machine", r#".metadata.ownerReferences[?(@.kind=="Machine")].name"#)
}

/// Adds the age, and why the object waits.
fn with_wait(columns: &[Value], status: &str) -> Vec<Value> {
    let waiting = |field| format!(r#"{status}.v1beta2.conditions[?(@.type=="Waiting")].{field}"#);
    [columns, &[age(), text("Waiting", &waiting("reason")), wide(text("Message", &waiting("message")))]].concat()
}

fn provider_kind<T: Object + JsonSchema>(short_name: &str, columns: &[Value], rules: impl FnOnce(&mut Field)) -> Value {
    let mut crd = definition::<T>(short_name, json!({}), columns);
    crd["metadata"]["labels"] = json!({
        // Cluster API resolves references only to kinds that name the contract they keep.
        "cluster.x-k8s.io/v1beta1": "v1beta1",
        "cluster.x-k8s.io/provider": "infrastructure-hetzner",
        // `clusterctl move` passes over kinds without it.
        "clusterctl.cluster.x-k8s.io": "",
    });
    crd["spec"]["names"]["categories"] = json!(["cluster-api"]);
    let version = &mut crd["spec"]["versions"][0];
    rules(&mut Field::root(&mut version["schema"]["openAPIV3Schema"]));
    if version["schema"]["openAPIV3Schema"]["properties"].get("status").is_some() {
        version["subresources"]["status"] = json!({});
    }
    crd
}
