//! What passes between a Machine and its Node.

use herdsman_api::keys::{annotation, finalizer, label, taint};
use herdsman_sim::kubelets::{bootstrap_token, node_manifest};
use jiff::{SignedDuration, Timestamp};

use crate::rig::*;
use crate::shorthand::*;

fn is_held(node: &Value) -> bool {
    node.items("/metadata/finalizers").contains(&json!(finalizer::NODE))
}

fn recorded(node: &Value, key: &str) -> Option<Value> {
    serde_json::from_str(node.annotation(key)?).ok()
}

#[tokio::test]
async fn the_node_template_is_kept_on_the_node_beside_what_others_put_there() -> Result<()> {
    let (world, _) = start_steady(&[]).await?;
    let with_template = |template: &Value| json!({"template": {"spec": {"nodeTemplate": template}}});
    let taint = |key: &str, value: &str| json!({"key": key, "value": value, "effect": "NoSchedule"});
    let first = json!({
        "metadata": {"labels": {"kept": "1", "dropped": "1"}, "annotations": {"dropped": "1"}},
        "spec": {"taints": [taint("kept", "1"), taint("dropped", "1")]},
    });
    let machine = &running_pool(&world, 1, with_template(&first)).await[0];
    let name = node_name(machine);
    let node = world.until(Kind::NODE, name, "has the template", |node| node.has_taint("dropped")).await;
    assert_eq!(recorded(&node, annotation::LAST_APPLIED_TEMPLATE), Some(first));
    assert_eq!((node.label(label::MACHINE_NAME), node.annotation("dropped")), (Some(machine.name()), Some("1")));
    assert!(is_held(&node));

    let meddling = json!({
        "metadata": {"labels": {"own": "1", "kept": null}, "annotations": {"own": "1"}},
        "spec": {"taints": [taint("own", "1"), taint("dropped", "1")]},
    });
    world.patch(Kind::NODE, name, meddling).await;
    world.until(Kind::NODE, name, "is repaired", |node| node.has_taint("kept") && node.label("kept").is_some()).await;

    let second = json!({
        "metadata": {"labels": {"kept": "2", "dropped": null}, "annotations": null},
        "spec": {"taints": [taint("kept", "2")]},
    });
    edit_pool(&world, with_template(&second)).await;
    let node = world.until(Kind::NODE, name, "follows", |node| node.label("kept") == Some("2")).await;
    assert_eq!(node["spec"]["taints"], json!([taint("own", "1"), taint("kept", "2")]));
    assert_eq!([node.label("own"), node.annotation("own")], [Some("1"); 2]);
    assert_eq!([node.label("dropped"), node.annotation("dropped")], [None; 2]);
    assert_eq!(node["status"]["images"].as_array().map(Vec::len), Some(15));
    assert_eq!((world.list(Kind::MACHINE_SET).await.len(), world.ec2.ledger().launched().len()), (1, 1));
    Ok(())
}

#[tokio::test]
async fn virtual_capacity_follows_the_class_and_leaves_real_capacity_alone() -> Result<()> {
    let (world, _) = start_steady(&[]).await?;
    let machine = &running_pool(&world, 1, json!({})).await[0];
    let real = world.get(Kind::NODE, node_name(machine)).await["status"]["capacity"].take();
    let shape = json!({
        "capacity": {"cpu": 2, "gpu": 0, "memory": "8Gi"},
        "instanceType": "m5.large",
        "region": "eu-west-1",
        "zone": "eu-west-1a",
    });

    for (change, expected) in [
        (json!({"example.com/a": 2, "example.com/b": "1000"}), json!({"example.com/a": "2", "example.com/b": "1k"})),
        (json!({"example.com/a": "3", "example.com/b": null}), json!({"example.com/a": "3"})),
        (Value::Null, json!({})),
    ] {
        let mut template = shape.clone();
        template["virtualCapacity"] = change;
        world.patch(Kind::MACHINE_CLASS, "pool", json!({"nodeTemplate": template})).await;
        let keys = |map: &Value| map.as_object().map(|map| map.keys().cloned().collect::<Vec<_>>());
        let follows = |node: &Value| {
            node["status"]["capacity"] == real.clone().with(expected.clone())
                && recorded(node, annotation::LAST_APPLIED_CAPACITY).and_then(|record| keys(&record))
                    == keys(&expected).filter(|keys| !keys.is_empty())
        };
        world.until(Kind::NODE, node_name(machine), &format!("has {expected}"), follows).await;
    }
    Ok(())
}

#[tokio::test]
async fn a_machine_stays_pending_until_its_critical_components_are_ready() -> Result<()> {
    let (world, _) = start_steady(&[]).await?;
    world.kubelets.register_with_taints([json!({"key": taint::CRITICAL_COMPONENTS, "effect": "NoSchedule"})]);
    world.apply_class("small").await;
    let template = json!({"spec": {"nodeTemplate": {"metadata": {"labels": {"early": "yes"}}}}});
    let machine = world.apply(&manifests::machine("worker", "small").with(template)).await;

    let machine = until_it_says(&world, &machine, taint::CRITICAL_COMPONENTS).await;
    assert!(machine.text(PHASE) == "Pending" && machine.is("Ready"));
    world.until(Kind::NODE, node_name(&machine), "has its label", |node| node.label("early").is_some()).await;
    assert_eq!(world.tokens().await.len(), 1);

    world.patch(Kind::NODE, node_name(&machine), json!({"spec": {"taints": null}})).await;
    let operation = &world.until_phase("worker", "Running").await["status"]["lastOperation"];
    assert_eq!([operation.text("/type"), operation.text("/state")], ["Create", "Successful"]);
    Ok(())
}

#[tokio::test]
async fn a_token_lasts_as_long_as_its_machines_own_timeout_and_ends_with_the_join_or_the_machine() -> Result<()> {
    let (world, controller) = start_steady(&["--machine-creation-timeout=1s"]).await?;
    world.kubelets.hold_joins(|_| true);
    world.apply_class("small").await;
    let began = Timestamp::now();
    for name in ["joining", "deleted"] {
        world.apply(&manifests::machine(name, "small").with(json!({"spec": {"creationTimeout": "50m"}}))).await;
        world.until_phase(name, "Pending").await;
    }
    let expiries = [
        "get",
        "secrets",
        "-n",
        "kube-system",
        "-o",
        r#"go-template={{range .items}}{{.data.expiration | base64decode}} {{end}}"#,
    ];
    let expiries = world.kubectl(&expiries, "").await;
    let expiries: Vec<Timestamp> = expiries.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
    assert_eq!(expiries.iter().filter(|&&expiry| expiry >= began + SignedDuration::from_mins(50)).count(), 2);
    let flag_passed = Timestamp::now() + SignedDuration::from_secs(2);
    world.eventually("the flag's timeout has passed", async || Timestamp::now() > flag_passed).await;
    controller.restart()?;

    world.delete(Kind::MACHINE, "deleted").await;
    world.until_gone(Kind::MACHINE, "deleted").await;
    assert_eq!(world.tokens().await.len(), 1);
    world.kubelets.release_joins();
    let machine = world.until_phase("joining", "Running").await;
    assert_eq!((world.kubelets.refusals(vm_of(&machine)), world.ec2.ledger().launched().len()), (0, 2));
    world.eventually("no token is left", async || world.tokens().await.is_empty()).await;
    Ok(())
}

#[tokio::test]
async fn deleting_a_node_drains_it_and_replaces_its_machine() -> Result<()> {
    let (world, _) = start_steady(&[]).await?;
    let machines = running_pool(&world, 2, json!({})).await;
    let (doomed, node) = (&machines[0], node_name(&machines[0]));
    run_pod(&world, doomed, "slow", json!({})).await;
    hold_pod(&world, "slow", true).await;
    world.until(Kind::NODE, node, "has its finalizer", is_held).await;

    world.delete(Kind::NODE, node).await;
    world.until(Kind::POD, "slow", "is evicted", Object::is_deleted).await;
    assert_eq!(until_it_says(&world, doomed, "slow").await.text(PHASE), "Terminating");
    assert!(world.get(Kind::NODE, node).await.is_cordoned());
    assert!(world.ec2.ledger().terminated().is_empty());

    hold_pod(&world, "slow", false).await;
    world.until_running(2).await;
    world.until_gone(Kind::NODE, node).await;
    assert_eq!(world.ec2.ledger().terminated(), [vm_of(doomed)]);
    assert!(forced_out(&world).is_empty());
    Ok(())
}

#[tokio::test]
async fn a_node_that_registers_again_after_its_machine_is_gone_is_deleted_if_its_vm_was_ours() -> Result<()> {
    let (world, controller) = start_steady(&["--machine-creation-timeout=1s"]).await?;
    let machine = &running_pool(&world, 1, json!({"template": {"spec": {"creationTimeout": "20m"}}})).await[0];
    let own = world.ec2.instance(vm_of(machine)).unwrap();
    world.scale("pool", 0).await;
    until_nothing_is_left(&world).await;
    world.apply(&node_manifest(&own, &[])).await;
    world.until_gone(Kind::NODE, &own.private_dns_name).await;

    controller.kill();
    world.ec2.set_tag(&own.id, "herdsman/owner", "another");
    world.apply(&node_manifest(&own, &[])).await;
    controller.restart()?;
    let is_marked = |node: &Value| node.annotation(annotation::NOT_MANAGED).is_some();
    world.until(Kind::NODE, &own.private_dns_name, "is only marked", is_marked).await;
    Ok(())
}

#[tokio::test]
async fn a_node_is_marked_as_not_managed_while_it_has_no_machine() -> Result<()> {
    let (world, controller) = start_steady(&["--machine-creation-timeout=1s"]).await?;
    let patient = json!({"spec": {"creationTimeout": "20m"}});
    world.apply_class("small").await;
    world.apply(&manifests::machine("worker", "small").with(patient.clone())).await;
    let machine = world.until_phase("worker", "Running").await;
    let is_unmanaged = |node: &Value| node.annotation(annotation::NOT_MANAGED) == Some("1") && !is_held(node);
    let metadata = json!({"name": "stranger", "finalizers": [finalizer::NODE]});
    world.apply(&json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata})).await;
    world.until(Kind::NODE, "stranger", "is marked", is_unmanaged).await;
    let node = world.until(Kind::NODE, node_name(&machine), "has its finalizer", is_held).await;
    assert_eq!(node.annotation(annotation::NOT_MANAGED), None);

    controller.kill();
    world.patch(Kind::MACHINE, "worker", json!({"metadata": {"finalizers": null}})).await;
    world.delete(Kind::MACHINE, "worker").await;
    controller.restart()?;
    world.until(Kind::NODE, node.name(), "is marked", is_unmanaged).await;

    let restored = json!({"spec": {"providerID": machine["spec"]["providerID"]}});
    world.apply(&manifests::machine("worker", "small").with(patient).with(restored)).await;
    let is_managed = |node: &Value| node.annotation(annotation::NOT_MANAGED).is_none() && is_held(node);
    world.until(Kind::NODE, node.name(), "is managed again", is_managed).await;
    assert_eq!((world.ec2.ledger().launched().len(), world.ec2.ledger().terminated().len()), (1, 0));
    Ok(())
}

#[tokio::test]
async fn without_a_target_cluster_machines_end_in_available_with_their_address() -> Result<()> {
    let (world, _) = start_steady(&["--target-kubeconfig=none"]).await?;
    world.kubelets.never_join(|_| true);
    world.apply_pool("pool", 2).await;
    until_complete(&world).await;
    edit_pool(&world, crate::rollouts::new_class(&world, "new").await).await;
    let pool = until_complete(&world).await;

    assert_eq!(pool["status"]["readyReplicas"].as_i64().unwrap_or_default(), 0);
    for machine in world.machines().await {
        let instance = world.ec2.instance(vm_of(&machine)).unwrap();
        assert_eq!((machine.text(PHASE), machine.text("/spec/class/name")), ("Available", "new"));
        assert_eq!(machine["status"]["addresses"], json!([{"type": "Hostname", "address": instance.private_dns_name}]));
        assert_eq!((machine.label(label::NODE), bootstrap_token(&instance.user_data)), (None, None));
        assert_eq!(instance.user_data, manifests::USER_DATA.replace("<<MACHINE_NAME>>", machine.name()));
    }
    world.delete(Kind::MACHINE_DEPLOYMENT, "pool").await;
    until_nothing_is_left(&world).await;
    let ledger = world.control_proxy.ledger();
    assert_eq!(
        ledger.count(|request| ["nodes", "pods"].contains(&&*request.resource) || request.namespace == "kube-system"),
        0
    );
    assert!(world.target_proxy.ledger().is_empty());
    Ok(())
}
