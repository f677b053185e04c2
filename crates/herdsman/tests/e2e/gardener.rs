//! The two roles as Gardener runs them: two file names, its command lines, and exactly its RBAC.

use std::collections::BTreeSet;

use herdsman_sim::process::Scratch;

use crate::rig::*;

/// Gardener's arguments, except for the kubeconfigs, namespace and port, which the world sets.
pub const MANAGER_FLAGS: &str = "--machine-safety-overshooting-period=1m --safety-up=2 --safety-down=1 \
    --concurrent-syncs=30 --kube-api-qps=150 --kube-api-burst=200 --v=3";
pub const PROVIDER_FLAGS: &str = "--kube-api-qps=100 --kube-api-burst=200 --machine-creation-timeout=20m \
    --machine-drain-timeout=2h --machine-health-timeout=10m --machine-safety-apiserver-statuscheck-timeout=30s \
    --machine-safety-apiserver-statuscheck-period=1m --machine-safety-orphan-vms-period=30m --v=3";

const MANAGER_METRICS: &str = "mcm_machine_deployment_items_total mcm_machine_set_items_total
    mcm_machine_stale_machines_total mcm_machine_deployment_info mcm_machine_deployment_info_spec_paused
    mcm_machine_deployment_info_spec_replicas mcm_machine_deployment_info_spec_min_ready_seconds
    mcm_machine_deployment_info_spec_rolling_update_max_surge
    mcm_machine_deployment_info_spec_rolling_update_max_unavailable
    mcm_machine_deployment_info_spec_revision_history_limit mcm_machine_deployment_status_replicas
    mcm_machine_deployment_status_available_replicas mcm_machine_deployment_status_unavailable_replicas
    mcm_machine_deployment_status_ready_replicas mcm_machine_deployment_status_updated_replicas
    mcm_machine_deployment_status_condition mcm_machine_set_info mcm_machine_set_info_spec_replicas
    mcm_machine_set_info_spec_min_ready_seconds mcm_machine_set_status_replicas
    mcm_machine_set_status_available_replicas mcm_machine_set_status_ready_replicas
    mcm_machine_set_status_fully_labelled_replicas";
const PROVIDER_METRICS: &str = "mcm_machine_items_total mcm_machine_controller_frozen
    mcm_machine_current_status_phase mcm_machine_info mcm_machine_status_condition
    mcm_machine_create_duration_seconds mcm_machine_initialize_duration_seconds mcm_machine_join_duration_seconds
    mcm_machine_delete_duration_seconds mcm_machine_drain_duration_seconds mcm_machine_num_failed_join
    mcm_cloud_api_requests_total mcm_cloud_api_api_request_duration_seconds_count
    mcm_cloud_api_driver_request_duration_seconds_count";
const SHARED_METRICS: &str = "mcm_misc_scrape_failure_total process_max_fds process_open_fds mcm_workqueue_depth
    mcm_workqueue_unfinished_work_seconds mcm_workqueue_longest_running_processor_seconds mcm_workqueue_adds_total
    mcm_workqueue_retries_total mcm_workqueue_queue_duration_seconds_count mcm_workqueue_work_duration_seconds_count";

fn rule(group: &str, resources: &str, verbs: &str) -> Value {
    let words = |text: &str| text.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
    json!({"apiGroups": [group], "resources": words(resources), "verbs": words(verbs)})
}

/// A role of this kind for the restricted user, and its binding.
fn granted(kind: &str, namespace: Option<&str>, rules: &[Value]) -> [Value; 2] {
    const GROUP: &str = "rbac.authorization.k8s.io";
    let object = |kind: &str| json!({"apiVersion": format!("{GROUP}/v1"), "kind": kind, "metadata": {"name": "gardener", "namespace": namespace}});
    let binding = json!({
        "roleRef": {"apiGroup": GROUP, "kind": kind, "name": "gardener"},
        "subjects": [{"apiGroup": GROUP, "kind": "User", "name": User::Restricted.name()}],
    });
    [object(kind).with(json!({"rules": rules})), object(&format!("{kind}Binding")).with(binding)]
}

async fn grant_gardeners_rbac(world: &World) -> Result<()> {
    const ALL: &str = "create get list watch update patch delete deletecollection";
    let kinds = "machines machinesets machinedeployments machineclasses";
    let statuses = kinds.replace(' ', "/status ") + "/status";
    let own_leases = json!({"resourceNames": ["machine-controller", "machine-controller-manager"]});
    let control = [
        rule("machine.sapcloud.io", &format!("{kinds} {statuses}"), ALL),
        rule("", "secrets", ALL),
        rule("", "events", "get list create patch update"),
        rule("coordination.k8s.io", "leases", "create"),
        rule("coordination.k8s.io", "leases", "get watch update").with(own_leases),
    ];
    let target = [
        rule(
            "",
            "nodes nodes/status pods persistentvolumes persistentvolumeclaims endpoints replicationcontrollers",
            ALL,
        ),
        rule("", "pods/eviction", "create"),
        rule("policy", "poddisruptionbudgets", "list watch"),
        rule("storage.k8s.io", "volumeattachments", "get list watch delete"),
    ];
    let tokens = [rule("", "secrets", "create get list delete")];
    world.target.retire();
    for object in granted("Role", Some(world.namespace()), &control) {
        world.control.cluster().apply(&object).await?;
    }
    for object in granted("ClusterRole", None, &target).iter().chain(&granted("Role", Some("kube-system"), &tokens)) {
        world.target.cluster().apply(object).await?;
    }
    let may_make_tokens = async || {
        let args = ["auth", "can-i", "create", "secrets", "-n", "kube-system", "--as", User::Restricted.name()];
        world.target.kubectl(&args, "").await.is_ok_and(|output| output.status.success())
    };
    world.eventually("the roles are in force", may_make_tokens).await;
    Ok(())
}

async fn series_names(controller: &Controller) -> Result<BTreeSet<String>> {
    let page = controller.metrics().await?;
    let samples = page.lines().filter(|line| !line.starts_with('#'));
    Ok(samples.filter_map(|line| line.split(['{', ' ']).next().map(str::to_owned)).collect())
}

/// Whether a line starts like `I0102 15:04:05.000000 1 file:1] `.
fn is_klog(line: &str) -> bool {
    let shape = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "0").replace(['W', 'E'], "I");
    let fields: Vec<_> = line.split_whitespace().take(4).collect();
    matches!(fields[..], [day, time, process, source]
        if shape(day) == "I0000" && shape(time) == "00:00:00.000000" && process.parse::<u32>().is_ok()
            && source.contains(':') && source.ends_with(']'))
}

#[tokio::test]
async fn both_containers_work_under_gardeners_command_lines_and_rbac() -> Result<()> {
    let world = World::start(config().separate_target()).await?;
    grant_gardeners_rbac(&world).await?;
    let folder = Scratch::new()?;
    let container = |name: &str, flags: &str| -> Result<Controller> {
        let path = folder.path().join(name);
        std::os::unix::fs::symlink(BIN, &path)?;
        world.start_controller(world.controller_as(User::Restricted, path, &[]).flags(flags.split_whitespace()))
    };
    let manager = container("machine-controller-manager", MANAGER_FLAGS)?;
    let provider = container("machine-controller", PROVIDER_FLAGS)?;

    for class in ["old", "new"] {
        world.apply(&manifests::secret(class)).await;
        world.apply(&world.class(class).with(json!({"providerSpec": {"srcAndDstChecksEnabled": false}}))).await;
    }
    let as_gardener_writes_it = json!({"spec": {"revisionHistoryLimit": 0, "minReadySeconds": 500}});
    world.apply(&manifests::machine_deployment("pool", "old", 2).with(as_gardener_writes_it)).await;
    let old = world.until_running(2).await;
    world.apply(&manifests::pod("app", old[0].text("/metadata/labels/node"))).await;
    world
        .patch(Kind::MACHINE_DEPLOYMENT, "pool", json!({"spec": {"template": {"spec": {"class": {"name": "new"}}}}}))
        .await;
    for machine in &old {
        world.until_gone(Kind::MACHINE, machine.name()).await;
    }
    world.until_running(2).await;
    assert_eq!(world.target_proxy.ledger().count(|request| request.subresource == "eviction"), 1);

    for lease in ["machine-controller-manager", "machine-controller"] {
        let holder = world.get(Kind::LEASE, lease).await;
        assert_eq!(holder.text("/spec/holderIdentity"), std::fs::read_to_string("/proc/sys/kernel/hostname")?.trim());
    }
    for (controller, own, others) in
        [(&manager, MANAGER_METRICS, PROVIDER_METRICS), (&provider, PROVIDER_METRICS, MANAGER_METRICS)]
    {
        assert!(controller.is_healthy().await);
        let names = series_names(controller).await?;
        let missing: Vec<_> = [own, SHARED_METRICS]
            .into_iter()
            .flat_map(str::split_whitespace)
            .filter(|name| !names.contains(*name))
            .collect();
        let misplaced: Vec<_> = others.split_whitespace().filter(|name| names.contains(*name)).collect();
        assert!(missing.is_empty() && misplaced.is_empty(), "missing {missing:?}, on the wrong port {misplaced:?}");
    }
    assert_eq!(
        provider.metric("mcm_machine_current_status_phase", &[("namespace", world.namespace())]).await,
        Some(2.0)
    );
    for service in ["get_by_id", "get_by_tag_and_status", "terminate", "disable_source_dest_check"] {
        let labels = [("provider", "aws"), ("service", &format!("instance_{service}"))];
        assert!(provider.metric("mcm_cloud_api_requests_total", &labels).await >= Some(1.0), "{service}");
    }

    // Gardener deletes a cluster's machines by force, and everything at once.
    for machine in world.machines().await {
        world.patch(Kind::MACHINE, machine.name(), json!({"metadata": {"labels": {"force-deletion": "True"}}})).await;
    }
    let doomed = [(Kind::MACHINE_DEPLOYMENT, "pool"), (Kind::MACHINE_CLASS, "new"), (Kind::SECRET, "new")];
    for (kind, name) in doomed {
        world.delete(kind, name).await;
    }
    until_nothing_is_left(&world).await;
    for (kind, name) in doomed {
        world.until_gone(kind, name).await;
    }
    for controller in [&manager, &provider] {
        assert!(controller.terminate().await.success());
        assert_eq!(controller.log().text().lines().find(|line| !is_klog(line)), None);
    }
    for proxy in [&world.control_proxy, &world.target_proxy] {
        let forbidden: Vec<_> = proxy.ledger().0.into_iter().filter(|request| request.status == Some(403)).collect();
        assert!(forbidden.is_empty(), "{forbidden:?}");
    }
    Ok(())
}
