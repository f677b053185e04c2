//! `herdsman preview` foretells what the controller then does, and itself does none of it.

use herdsman_plan::vm::{CLAIM_TAG, OWNER_TAG};
use herdsman_sim::ec2::{Action, Instance};

use crate::rig::*;

/// A site's preview, as a user whom nothing else in the audit log is.
struct Previewer<'a> {
    site: &'a Site,
    arguments: Vec<String>,
    cloud: &'a str,
}

impl<'a> Previewer<'a> {
    fn new(site: &'a Site, cloud: &'a str, controller: &str, flag: &str) -> Result<Self> {
        let kubeconfig = format!("--{flag}={}", site.control.kubeconfig(User::Restricted)?.display());
        Ok(Self {
            site,
            cloud,
            arguments: vec![controller.into(), kubeconfig, format!("--namespace={}", site.namespace())],
        })
    }

    /// Makes the user an administrator, so that nothing but the preview's own restraint keeps it from writing.
    async fn empower(&self) {
        let user = User::Restricted.name();
        let bind = ["create", "clusterrolebinding", "previewer", "--clusterrole=cluster-admin", "--user", user];
        self.site.kubectl(&bind, "").await;
        until_allowed(self.site, user, "*", "*").await;
    }

    /// Whether it succeeded, and all that it printed.
    async fn run(&self, flags: &[&str]) -> Result<(bool, String)> {
        let home = Scratch::new()?;
        let mut command = isolated(BIN, &home);
        command.envs(["AWS_ENDPOINT_URL", "HCLOUD_ENDPOINT", "ROBOT_ENDPOINT"].map(|name| (name, self.cloud)));
        let output = command.arg("preview").args(&self.arguments).args(flags).output().await?;
        Ok((output.status.success(), String::from_utf8([output.stdout, output.stderr].concat())?))
    }

    async fn report(&self) -> Result<Value> {
        let (has_succeeded, text) = self.run(&["-o", "json"]).await?;
        assert!(has_succeeded, "{text}");
        Ok(serde_json::from_str(&text)?)
    }

    fn assert_stored_nothing(&self) -> Result<()> {
        let audited = self.site.control.audited_requests(User::Restricted)?;
        assert!(audited.count(|request| request.is(Verb::List, "machines")) > 0);
        assert_eq!(audited.iter().find(|it| it.is_write() && !it.resource.ends_with("subjectaccessreviews")), None);
        Ok(())
    }
}

/// The names of the objects for which a deed is foretold.
fn doing<'a>(report: &'a Value, deed: &str) -> Vec<&'a str> {
    let intents = report.items("/intents").iter().filter(|intent| intent["deed"] == deed);
    intents.map(|intent| intent.text("/object/name")).collect()
}

/// A world in which a controller has made a pool, and has then been stopped.
async fn abandoned_pool(size: usize) -> Result<(World, Vec<Value>)> {
    let mut config = WorldConfig::new(herdsman::crds()?);
    config.control_plane.audit = true;
    let world = World::start(config).await?;
    let controller = world.start_controller(world.controller(BIN, &["mcm"]).flags(BRISK_MCM))?;
    world.apply_pool("pool", size.try_into()?).await;
    let machines = world.until_running(size).await;
    world.eventually("the tokens are gone", async || world.tokens().await.is_empty()).await;
    controller.terminate().await;
    Ok((world, machines))
}

#[tokio::test]
async fn for_mcm_it_foretells_claims_replacements_and_launches_and_makes_none() -> Result<()> {
    let (world, machines) = abandoned_pool(4).await?;
    let [unclaimed, lost, deleted, _] = &machines[..] else { unreachable!() };
    let previewer = Previewer::new(&world, world.ec2.endpoint(), "mcm", "target-kubeconfig")?;
    previewer.empower().await;
    let before = world.ec2.ledger();
    let (has_succeeded, text) = previewer.run(&[]).await?;
    let all_is_well = "4 machines would be left running. Nothing would be disturbed or deleted.";
    assert!(has_succeeded && text.starts_with(all_is_well), "{text}");

    world.ec2.edit(vm_of(unclaimed), |vm| vm.tags.retain(|key, _| ![CLAIM_TAG, OWNER_TAG].contains(&key.as_str())));
    world.ec2.terminate(vm_of(lost), "Server.SpotInstanceTermination");
    let is_down = async || !world.get(Kind::NODE, lost.text("/metadata/labels/node")).await.is("Ready");
    world.eventually("its Node is down", is_down).await;
    world.delete(Kind::MACHINE, deleted.name()).await;
    let stray = world.ec2.plant(Instance::tagged([(manifests::CLUSTER_TAG, "1"), (manifests::ROLE_TAG, "1")]));
    let report = previewer.report().await?;
    assert_eq!(doing(&report, "claim"), [unclaimed.name()], "{report:#}");
    assert_eq!(doing(&report, "replace"), [lost.name()], "{report:#}");
    assert_eq!(doing(&report, "terminate"), [deleted.name()], "{report:#}");
    assert_eq!((doing(&report, "launch").len(), &report["leftRunning"]), (2, &json!(2)), "{report:#}");
    assert_eq!(report["strays"], json!([{"id": stray, "kept": "NoOwner"}]));
    previewer.assert_stored_nothing()?;
    let calls = world.ec2.ledger().since(&before);
    let mut in_earnest = calls.calls().filter(|call| call.params.get("DryRun") != Some("true"));
    assert!(in_earnest.all(|call| call.action.to_string().starts_with("Describe")), "{:?}", calls.counts());

    world.start_controller(world.controller(BIN, &["mcm"]).flags(BRISK_MCM))?;
    for machine in [lost, deleted] {
        world.until_gone(Kind::MACHINE, machine.name()).await;
    }
    world.until_running(4).await;
    let calls = world.ec2.ledger().since(&before);
    assert_eq!((calls.launched().len(), calls.terminated()), (2, vec![vm_of(deleted).to_owned()]));
    Ok(())
}

#[tokio::test]
async fn it_names_the_permissions_that_are_missing() -> Result<()> {
    let (world, _) = abandoned_pool(1).await?;
    let previewer = Previewer::new(&world, world.ec2.endpoint(), "mcm", "target-kubeconfig")?;
    let fails_with = async |flags: &[&str], phrases: &[&str]| -> Result<()> {
        let (has_succeeded, text) = previewer.run(flags).await?;
        assert!(!has_succeeded && phrases.iter().all(|phrase| text.contains(phrase)), "{text}");
        Ok(())
    };
    let eviction = "create pods/eviction in all of the target cluster";
    fails_with(&[], &[eviction, "the preview is incomplete"]).await?;
    previewer.empower().await;
    fails_with(&["--as=system:serviceaccount:default:nobody"], &[eviction, "1 machine would be left running"]).await?;

    let before = world.ec2.ledger();
    world.ec2.on(Action::DescribeInstances).with_param("DryRun", "true").once().fail("UnknownParameter");
    let report = previewer.report().await?;
    assert_eq!(report["cloudPermissions"][0]["action"], "ec2:DescribeInstances", "{report:#}");
    assert_eq!(world.ec2.ledger().since(&before).count(Action::TerminateInstances), 0, "it cannot trust DryRun");

    world.ec2.on(Action::DescribeInstanceStatus).deny();
    assert_eq!(previewer.report().await?.items("/cloudPermissions").len(), 1);
    world.ec2.on(Action::TerminateInstances).deny();
    fails_with(&[], &["ec2:DescribeInstanceStatus (optional): ", "ec2:TerminateInstances: "]).await?;
    previewer.assert_stored_nothing()
}

#[tokio::test]
async fn for_caph_it_foretells_claims_deletions_and_launches_and_makes_none() -> Result<()> {
    let mut config = HetznerWorldConfig::new(&herdsman::caph_crds()?);
    config.control_plane.audit = true;
    let world = HetznerWorld::start(config).await?;
    let start = || world.start_controller(world.controller(BIN, &["caph"]).flags(BRISK_CAPH));
    let controller = start()?;
    world.create_cluster(ClusterManifests::new("blue")).await;
    for name in ["deleted", "kept", "unclaimed"] {
        world.create_machine(MachineManifests::worker("blue", name)).await;
        world.until_provisioned(name).await;
    }
    controller.terminate().await;

    let server = |name| world.hcloud.server_named(name).unwrap().id;
    world.hcloud.edit_server(server("unclaimed"), |it| it.labels.retain(|key, _| !key.starts_with("herdsman/")));
    world.delete(Kind::CAPI_MACHINE, "deleted").await;
    world.until(Kind::HCLOUD_MACHINE, "deleted", "is being deleted", |it| it.is_deleted()).await;
    world.create_machine(MachineManifests::worker("blue", "new")).await;
    world.create_cluster(ClusterManifests::new("green")).await;
    let previewer = Previewer::new(&world, world.hcloud.endpoint(), "caph", "kubeconfig")?;
    previewer.empower().await;
    let (before, doomed) = (world.hcloud.ledger(), server("deleted"));
    let report = previewer.report().await?;
    assert_eq!(doing(&report, "claim"), ["unclaimed"], "{report:#}");
    assert_eq!([doing(&report, "terminate"), doing(&report, "interrupt")].concat(), ["deleted"], "{report:#}");
    assert_eq!([doing(&report, "launch"), doing(&report, "create")], [["new"], ["green"]], "{report:#}");
    assert_eq!(report["leftRunning"], 2, "{report:#}");
    previewer.assert_stored_nothing()?;
    let calls = world.hcloud.ledger().since(&before);
    assert!(calls.total() > 0 && calls.writes().is_empty(), "{:?}", calls.counts());

    start()?;
    world.until_provisioned("new").await;
    world.until_gone(Kind::HCLOUD_MACHINE, "deleted").await;
    assert_eq!(world.hcloud.ledger().since(&before).deleted(), [doomed]);
    Ok(())
}

#[tokio::test]
async fn a_workload_cluster_that_hangs_is_asked_once_and_named() -> Result<()> {
    let world = HetznerWorld::start(HetznerWorldConfig::new(&herdsman::caph_crds()?)).await?;
    let controller = world.start_controller(world.controller(BIN, &["caph"]).flags(BRISK_CAPH))?;
    let bare = json!({"controlPlaneLoadBalancer": {"enabled": false}, "controlPlaneEndpoint": {"host": "api.test"}});
    world.create_cluster(ClusterManifests::new("blue").spec(bare)).await;
    world.create_machine(MachineManifests::worker("blue", "worker")).await;
    world.until_provisioned("worker").await;
    controller.terminate().await;
    let workload = world.connect_workload("blue").await;
    workload.fail(Fault::Hang);

    let previewer = Previewer::new(&world, world.hcloud.endpoint(), "caph", "kubeconfig")?;
    previewer.empower().await;
    let report = previewer.report().await?;
    assert!(report.items("/waits").iter().any(|wait| wait.text("/message").contains("/readyz: ")), "{report:#}");
    assert_eq!(workload.ledger().len(), 1);
    Ok(())
}
