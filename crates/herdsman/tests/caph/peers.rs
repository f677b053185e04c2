//! Under the real Cluster API manager, and handing over to and from the Go original.
//!
//! `HERDSMAN_PEER_BIN` names a folder with `capi-manager`, its definitions in `capi/crds`, its webhook configurations
//! in `capi/webhooks.yaml`, and a `caph-manager` that obeys `HCLOUD_ENDPOINT` and `ROBOT_ENDPOINT`.

use std::collections::BTreeSet;
use std::path::Path;

use herdsman_sim::capi::{CLUSTER_LABEL, cluster_api_object, hetzner_object, reference};
use herdsman_sim::controller::Listeners;
use herdsman_sim::hcloud::Operation;
use herdsman_sim::webhooks::Webhooks;

use crate::rig::*;

const POOL: &str = "pool";
const CONTROL_PLANE: &str = "plane";
const MACHINE_DEPLOYMENT: Kind = Kind::namespaced("cluster.x-k8s.io/v1beta2", "machinedeployments");

fn full_cluster() -> ClusterManifests {
    let groups = json!([{"name": "spread", "type": "spread"}]);
    ClusterManifests::new(CLUSTER).spec(json!({"hcloudNetwork": {"enabled": true}, "hcloudPlacementGroups": groups}))
}

/// A world in which the real manager runs, with its admission webhooks.
async fn under_real_manager(folder: &Path) -> Result<(HetznerWorld, Webhooks)> {
    let crds = format!("{}\n---\n{}", herdsman::caph_crds()?, yaml_in(&folder.join("capi/crds")));
    let world = HetznerWorld::start(HetznerWorldConfig::for_real_manager(crds)).await?;
    let webhooks = Webhooks::new()?;
    let config = ControllerConfig::new(folder.join("capi-manager"), &[])
        .listeners(Listeners::Separate { probes: "--health-addr", metrics: "--diagnostics-address" })
        .flags([
            format!("--kubeconfig={}", world.control.kubeconfig(User::Admin)?.display()),
            format!("--webhook-port={}", webhooks.address().port()),
            format!("--webhook-cert-dir={}", webhooks.folder().display()),
            "--insecure-diagnostics".into(),
        ]);
    world.start_controller(config)?.ready().await?;
    webhooks.register(world.control.cluster(), &std::fs::read_to_string(folder.join("capi/webhooks.yaml"))?).await?;
    Ok((world, webhooks))
}

/// As a user would: the owner references are the manager's to set.
async fn apply_cluster(world: &HetznerWorld) {
    let cluster = full_cluster();
    let plane = MachineManifests::worker(CLUSTER, CONTROL_PLANE).control_plane();
    let bootstrap = capi::cluster_secret(CLUSTER, "workers-bootstrap", &capi::user_data(POOL));
    let template = capi::machine_template(POOL);
    let labels = json!({CLUSTER_LABEL: CLUSTER, "pool": POOL});
    let machine = json!({
        "clusterName": CLUSTER,
        "bootstrap": {"dataSecretName": bootstrap.name()},
        "infrastructureRef": reference(&template),
    });
    let pool = json!({
        "clusterName": CLUSTER,
        "replicas": 1,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": machine},
    });
    let strategy = json!({"type": "Reboot", "retryLimit": 1, "timeout": "2s"});
    let remedy =
        hetzner_object("HCloudRemediationTemplate", POOL, json!({"template": {"spec": {"strategy": strategy}}}));
    let check = json!({
        "clusterName": CLUSTER,
        "selector": {"matchLabels": labels},
        "checks": {"unhealthyNodeConditions": [{"type": "Ready", "status": "False", "timeoutSeconds": 1}]},
        "remediation": {"templateRef": {"apiVersion": remedy["apiVersion"], "kind": remedy["kind"], "name": POOL}},
    });
    let workers =
        [cluster_api_object("MachineDeployment", POOL, pool), cluster_api_object("MachineHealthCheck", POOL, check)];
    let parts =
        [cluster.secret, cluster.infrastructure, cluster.cluster, plane.bootstrap, plane.infrastructure, plane.machine];
    for manifest in parts.into_iter().chain([bootstrap, template, remedy]).chain(workers) {
        world.apply(&manifest).await;
    }
    world.publish_kubeconfig(CLUSTER, world.target.access(), User::Admin).await;
}

/// Gives every provisioned Machine a Node, until there are this many workers and the manager calls all of them ready.
async fn until_workers(world: &HetznerWorld, count: usize) -> BTreeSet<String> {
    let are_ready = async || {
        let machines = world.list(Kind::CAPI_MACHINE).await;
        for machine in
            machines.iter().filter(|machine| !machine.is_deleted() && machine["spec"]["providerID"].is_string())
        {
            if world.find(Kind::NODE, machine.name()).await.is_none() {
                world.register_node(machine.name()).await;
            }
        }
        let is_ready =
            |machine: &Value| machine.is("InfrastructureReady") && machine.is("NodeReady") && !machine.is_deleted();
        let names = machines.iter().map(|machine| machine.name().to_owned()).filter(|name| name != CONTROL_PLANE);
        (machines.len() == count + 1 && machines.iter().all(is_ready)).then(|| names.collect())
    };
    let workers: BTreeSet<_> = world.eventually(&format!("{count} workers are ready"), are_ready).await;
    let servers = world.hcloud.servers().into_iter().map(|server| server.name).filter(|name| name != CONTROL_PLANE);
    assert_eq!(servers.collect::<BTreeSet<_>>(), workers);
    workers
}

#[tokio::test]
async fn the_real_manager_creates_scales_remediates_and_deletes_a_cluster() -> Result<()> {
    let Some(folder) = peers() else { return Ok(()) };
    let (world, _webhooks) = under_real_manager(&folder).await?;
    let admission = Webhooks::new()?;
    world.start_controller(caph(&world, &[]).flags(admission.flags()))?.ready().await?;
    admission.register(world.control.cluster(), &herdsman::webhook_configurations()?).await?;

    apply_cluster(&world).await;
    until_workers(&world, 1).await;
    let cluster = world.until(Kind::CLUSTER, CLUSTER, "is ready", |cluster| cluster.is("InfrastructureReady")).await;
    assert_eq!(cluster.text("/spec/controlPlaneEndpoint/host"), world.hcloud.balancers()[0].ipv4.to_string());
    assert_eq!(cluster["status"]["failureDomains"], json!([{"name": capi::LOCATION, "controlPlane": true}]));
    let has_capacity = |template: &Value| template["status"]["capacity"]["cpu"].is_string();
    world.until(Kind::HCLOUD_MACHINE_TEMPLATE, POOL, "has a capacity", has_capacity).await;

    world.patch(MACHINE_DEPLOYMENT, POOL, json!({"spec": {"replicas": 3}})).await;
    until_workers(&world, 3).await;
    world.patch(MACHINE_DEPLOYMENT, POOL, json!({"spec": {"replicas": 2}})).await;
    let sick = until_workers(&world, 2).await.pop_first().unwrap();

    // The reboot does not help, so the machine is handed back and its set replaces it.
    let server = world.hcloud.server_named(&sick).unwrap().id;
    let not_ready = json!({"type": "Ready", "status": "False", "lastTransitionTime": "2020-01-01T00:00:00Z"});
    world.patch_status(Kind::NODE, &sick, json!({"conditions": [not_ready]})).await;
    world.until_gone(Kind::CAPI_MACHINE, &sick).await;
    until_workers(&world, 2).await;
    assert_eq!(world.hcloud.ledger().accepted(Operation::Reboot), [server]);

    delete_cluster(&world, CLUSTER).await;
    assert_cloud_is_empty(&world);
    let ledger = world.hcloud.ledger();
    assert_eq!((ledger.created().len(), ledger.deleted().len(), ledger.peak_live()), (5, 5, 4));
    world.hcloud.assert_conforms();
    Ok(())
}

/// Adds a machine, which shows that the controller works.
async fn grow(world: &HetznerWorld, machine: MachineManifests) {
    let name = machine.machine.name().to_owned();
    // The original needs what its webhook would fill in.
    let spec = json!({"placementGroupName": "spread", "publicNetwork": {"enableIPv4": true, "enableIPv6": true}});
    world.create_machine(machine.spec(spec)).await;
    world.join(&name).await;
}

async fn until_targets(world: &HetznerWorld, count: usize) {
    let has_them = async || world.hcloud.balancers()[0].targets.len() == count;
    world.eventually(&format!("the balancer has {count} targets"), has_them).await;
}

async fn stop(controller: Controller) {
    assert!(controller.exit_status().is_none(), "it has ended by itself:\n{}", controller.log().tail(20));
    controller.terminate().await;
}

#[tokio::test]
async fn a_cluster_passes_from_the_original_to_herdsman_and_back_with_no_server_replaced() -> Result<()> {
    let Some(folder) = peers() else { return Ok(()) };
    let world = HetznerWorld::start(config()).await?;
    // The original writes to its definitions.
    world.control.retire();
    let original = world.direct_controller(folder.join("caph-manager"), &[]);
    let plane = |name| MachineManifests::worker(CLUSTER, name).control_plane();

    let controller = world.start_controller(original.clone())?;
    world.create_cluster(full_cluster()).await;
    world.until_ready(Kind::HETZNER_CLUSTER, CLUSTER).await;
    world.publish_kubeconfig(CLUSTER, world.target.access(), User::Admin).await;
    tokio::join!(grow(&world, plane("first")), grow(&world, MachineManifests::worker(CLUSTER, "worker")));
    until_targets(&world, 1).await;
    stop(controller).await;
    let made_by_original = world.hcloud.ledger();

    let controller = world.start_controller(caph(&world, &["--leader-elect=true"]))?;
    grow(&world, plane("second")).await;
    until_targets(&world, 2).await;
    let are_claimed = async || {
        let servers = world.hcloud.servers().into_iter().map(|server| server.labels);
        let mut labels = servers.chain(world.hcloud.balancers().into_iter().map(|balancer| balancer.labels));
        labels.all(|labels| labels.contains_key("herdsman/claim"))
    };
    world.eventually("the servers and the balancer are claimed", are_claimed).await;
    for machine in ["first", "worker", "second"] {
        world.until_condition(Kind::HCLOUD_MACHINE, machine, Style::Old, "Ready", "True").await;
    }
    stop(controller).await;
    let ledger = world.hcloud.ledger().since(&made_by_original);
    let is_relabelling = |operation: &Operation| operation.as_ref().starts_with("PUT ");
    let changes = ledger.writes().into_iter().filter(|call| call.accepted).map(|call| call.operation);
    let changes: Vec<_> = changes.filter(|operation| !is_relabelling(operation)).collect();
    assert_eq!(changes, [Operation::CreateServer, Operation::AddTarget]);

    // The original can go on with all that Herdsman has written, and undo it.
    world.start_controller(original)?;
    grow(&world, plane("third")).await;
    until_targets(&world, 3).await;
    let ledger = world.hcloud.ledger();
    assert_eq!((ledger.created().len(), ledger.deleted().len(), ledger.count(Operation::CreateBalancer)), (4, 0, 1));
    for (kind, name) in
        [(Kind::HETZNER_CLUSTER, CLUSTER), (Kind::HCLOUD_MACHINE, "first"), (Kind::HCLOUD_MACHINE, "second")]
    {
        world.until_condition(kind, name, Style::Old, "Ready", "True").await;
    }
    world.delete(Kind::CLUSTER, CLUSTER).await;
    // It keeps removing the targets that it has removed, until a change makes it look at the balancer again.
    until_targets(&world, 0).await;
    world.patch(Kind::HETZNER_CLUSTER, CLUSTER, json!({"metadata": {"annotations": {"example.com/wake": ""}}})).await;
    world.until_gone(Kind::CLUSTER, CLUSTER).await;
    assert_cloud_is_empty(&world);
    Ok(())
}
