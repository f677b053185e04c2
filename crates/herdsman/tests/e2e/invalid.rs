//! A bad object says which field is wrong, holds up no other, and resumes once it is corrected.

use herdsman_sim::ec2::Action;

use crate::rig::*;

/// What an object of any of the four kinds says is wrong with it.
fn complaint(object: &Value) -> String {
    let conditions =
        ["/status/conditions", "/status/machineSetCondition"].into_iter().flat_map(|path| object.items(path));
    let mut texts: Vec<_> = conditions.filter(|it| it["type"] == "Problem").map(|it| it.text("/message")).collect();
    texts.extend([object.text(DESCRIPTION), object.text("/metadata/annotations/herdsman~1problem")]);
    texts.join(" ")
}

async fn until_it_complains(world: &World, kind: Kind<'_>, name: &str, words: &str) {
    let says_so = async || complaint(&world.get(kind, name).await).contains(words);
    world.eventually(&format!("{name} says {words:?}"), says_so).await;
}

async fn until_nobody_complains(world: &World) {
    for kind in [Kind::MACHINE_DEPLOYMENT, Kind::MACHINE_SET, Kind::MACHINE_CLASS] {
        let is_quiet = async || world.list(kind).await.iter().all(|object| complaint(object).trim().is_empty());
        world.eventually("no complaint is left", is_quiet).await;
    }
}

#[tokio::test]
async fn bad_pools_name_the_field_and_resume_when_corrected() -> Result<()> {
    let (world, _) = start(&[]).await?;
    let template = |spec: Value| json!({"template": {"spec": spec}});
    let node_label = |value: Value| template(json!({"nodeTemplate": {"metadata": {"labels": {"gpu": value}}}}));
    let cases = [
        ("huge", "spec.replicas", json!({"replicas": 2_000_000_000}), json!({"replicas": 1})),
        (
            "negative",
            "spec.revisionHistoryLimit",
            json!({"revisionHistoryLimit": -1}),
            json!({"revisionHistoryLimit": 1}),
        ),
        (
            "selector",
            "spec.selector",
            json!({"selector": {"matchLabels": {"a": "b"}}}),
            json!({"selector": {"matchLabels": {"a": null}}}),
        ),
        (
            "duration",
            "spec.template.spec.drainTimeout",
            template(json!({"drainTimeout": "5 min"})),
            template(json!({"drainTimeout": "5m"})),
        ),
        (
            "class",
            "spec.template.spec.class.name",
            template(json!({"class": {"name": "absent"}})),
            template(json!({"class": {"name": "good"}})),
        ),
        ("unreadable", "nodeTemplate.metadata.labels.gpu", node_label(json!(true)), node_label(json!("true"))),
    ];
    for (name, _, bad, _) in &cases {
        world.apply(&manifests::machine_deployment(name, "good", 1).with(json!({"spec": bad}))).await;
    }
    world.apply_pool("good", 1).await;
    for (name, field, _, _) in &cases {
        until_it_complains(&world, Kind::MACHINE_DEPLOYMENT, name, field).await;
    }
    world.until_running(1).await;
    assert_eq!(world.ec2.ledger().count(Action::RunInstances), 1);

    for (name, _, _, good) in &cases {
        world.patch(Kind::MACHINE_DEPLOYMENT, name, json!({"spec": good})).await;
    }
    world.until_running(1 + cases.len()).await;
    until_nobody_complains(&world).await;
    assert_eq!(world.ec2.ledger().count(Action::RunInstances), 1 + cases.len());
    Ok(())
}

#[tokio::test]
async fn negative_replicas_are_refused_when_they_are_applied() -> Result<()> {
    let world = World::start(config()).await?;
    let refusal = world.control.cluster().apply(&manifests::machine_deployment("pool", "class", -1)).await.unwrap_err();
    assert!(format!("{refusal:#}").contains("spec.replicas"), "{refusal:#}");
    Ok(())
}

#[tokio::test]
async fn a_machine_tells_each_thing_that_is_missing_in_turn() -> Result<()> {
    let (world, _) = start(&[]).await?;
    world.apply(&manifests::machine("lonely", "late").with(json!({"spec": {"healthTimeout": "soon"}}))).await;
    until_it_complains(&world, Kind::MACHINE, "lonely", "spec.healthTimeout").await;

    world.patch(Kind::MACHINE, "lonely", json!({"spec": {"healthTimeout": null}})).await;
    until_it_complains(&world, Kind::MACHINE, "lonely", "spec.class.name").await;

    let volume =
        |size: i32| json!({"providerSpec": {"blockDevices": [{"ebs": {"volumeType": "gp3", "volumeSize": size}}]}});
    world.apply(&world.class("late").with(volume(0))).await;
    let both_complain = async |words: &str| {
        until_it_complains(&world, Kind::MACHINE, "lonely", words).await;
        until_it_complains(&world, Kind::MACHINE_CLASS, "late", words).await;
    };
    both_complain("secretRef.name").await;

    world.apply(&manifests::secret("late")).await;
    both_complain("providerSpec.blockDevices[0].ebs.volumeSize").await;

    world.patch(Kind::SECRET, "late", manifests::secret_data(&[("userData", &"x".repeat(17_000))])).await;
    world.patch(Kind::MACHINE_CLASS, "late", volume(20)).await;
    both_complain("userData").await;
    assert_eq!(world.get(Kind::MACHINE, "lonely").await.text(PHASE), "CrashLoopBackOff");
    assert_eq!(world.ec2.ledger().count(Action::RunInstances), 0);

    world.patch(Kind::SECRET, "late", manifests::secret_data(&[("userData", manifests::USER_DATA)])).await;
    world.until_running(1).await;
    until_nobody_complains(&world).await;
    Ok(())
}

#[tokio::test]
async fn invalid_objects_can_be_deleted() -> Result<()> {
    let (world, _) = start(&[]).await?;
    world.apply_pool("pool", 1).await;
    let running = world.until_running(1).await;
    world.apply(&manifests::machine("classless", "absent")).await;
    until_it_complains(&world, Kind::MACHINE, "classless", "spec.class.name").await;

    world.patch(Kind::MACHINE_DEPLOYMENT, "pool", json!({"spec": {"strategy": {"type": "Sideways"}}})).await;
    world.patch(Kind::MACHINE, running[0].name(), json!({"spec": {"drainTimeout": "never"}})).await;
    world.patch(Kind::MACHINE_CLASS, "pool", json!({"providerSpec": {"ami": null}})).await;
    world.delete(Kind::MACHINE, "classless").await;
    world.delete(Kind::MACHINE_DEPLOYMENT, "pool").await;
    until_nothing_is_left(&world).await;
    Ok(())
}

#[tokio::test]
async fn a_node_label_that_kubernetes_refuses_is_reported_on_the_machine() -> Result<()> {
    let (world, _) = start(&[]).await?;
    let label = |value: &str| json!({"spec": {"nodeTemplate": {"metadata": {"labels": {"team": value}}}}});
    world.apply_class("class").await;
    world.apply(&manifests::machine("labelled", "class").with(label("two words"))).await;
    until_it_complains(&world, Kind::MACHINE, "labelled", "two words").await;

    world.patch(Kind::MACHINE, "labelled", label("one")).await;
    let is_mended = async || {
        world.nodes().await[0].text("/metadata/labels/team") == "one"
            && world.get(Kind::MACHINE, "labelled").await.text("/status/lastOperation/state") == "Successful"
    };
    world.eventually("the label is set and the complaint is gone", is_mended).await;
    Ok(())
}
