//! Credentials rotate under a running process, and never show in what it says.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use herdsman_sim::ec2::{self, Action, ApiError};
use herdsman_sim::kubelets::bootstrap_token;

use crate::rig::*;

/// Replaces a file in one step, as the kubelet does, and ends it as an editor does.
fn rotate(file: &Path, token: &str) -> Result<()> {
    let next = file.with_extension("next");
    std::fs::write(&next, format!("{token}\n"))?;
    Ok(std::fs::rename(next, file)?)
}

/// A token that may do anything until its Secret is deleted.
async fn issue_token(world: &World, id: &str) -> Result<String> {
    const RBAC: &str = "rbac.authorization.k8s.io";
    let binding = json!({
        "apiVersion": format!("{RBAC}/v1"),
        "kind": "ClusterRoleBinding",
        "metadata": {"name": id},
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"apiGroup": RBAC, "kind": "User", "name": format!("system:bootstrap:{id}")}],
    });
    world.control.cluster().apply(&binding).await?;
    world.apply(&manifests::bootstrap_token(id, "0123456789abcdef")).await;
    Ok(format!("{id}.0123456789abcdef"))
}

async fn apply_web_identity(world: &World, name: &str, token_file: &Path) {
    let file = token_file.to_string_lossy();
    let entries =
        [("userData", manifests::USER_DATA), ("workloadIdentityTokenFile", &file), ("roleARN", ec2::ROLE_ARN)];
    world.apply(&manifests::secret(name).with(json!({"data": null})).with(manifests::secret_data(&entries))).await;
    world.apply(&world.class(name)).await;
    world.apply(&manifests::machine_deployment(name, name, 1)).await;
}

#[tokio::test]
async fn work_goes_on_when_the_token_file_rotates_and_the_old_token_ends() -> Result<()> {
    let (world, folder) = (World::start(config()).await?, tempfile::tempdir()?);
    let (token_file, kubeconfig) = (folder.path().join("token"), folder.path().join("kubeconfig"));
    let (old, new) = (issue_token(&world, "oldold").await?, issue_token(&world, "newnew").await?);
    rotate(&token_file, &old)?;
    let mut settings: Value = serde_json::from_slice(&std::fs::read(world.control.kubeconfig(User::Controller)?)?)?;
    settings["users"][0]["user"] = json!({"tokenFile": token_file});
    std::fs::write(&kubeconfig, settings.to_string())?;
    let controller = world.start_controller(mcm(&world, &[]).clusters(world.namespace(), &kubeconfig, &kubeconfig))?;
    world.apply_pool("pool", 1).await;
    world.until_running(1).await;

    rotate(&token_file, &new)?;
    world.control.cluster().within("kube-system").delete(Kind::SECRET, "bootstrap-token-oldold").await?;
    let is_refused = async || {
        // The API server remembers a good token for ten seconds, and kubectl is costly to start.
        tokio::time::sleep(Duration::from_secs(2)).await;
        let output = world.control.kubectl(&["--token", &old, "get", "--raw", "/api"], "").await.unwrap();
        String::from_utf8_lossy(&output.stderr).contains("Unauthorized")
    };
    world.eventually("the old token is refused", is_refused).await;
    world.scale("pool", 2).await;
    world.until_running(2).await;
    assert_eq!(controller.exit_status(), None);
    Ok(())
}

#[tokio::test]
async fn web_identity_follows_a_rotating_token() -> Result<()> {
    let ((world, _), folder) = (start(&[]).await?, tempfile::tempdir()?);
    let token_file = folder.path().join("token");
    let trust_only = |token: &str| {
        world.ec2.configure(|config| config.web_identity_tokens = [token.to_owned()].into());
        rotate(&token_file, token)
    };
    trust_only("first-token")?;
    apply_web_identity(&world, "pool", &token_file).await;
    world.until_running(1).await;

    trust_only("second-token")?;
    world.ec2.expire_temporary_keys();
    world.scale("pool", 2).await;
    world.until_running(2).await;
    world.scale("pool", 0).await;
    until_nothing_is_left(&world).await;

    let ledger = world.ec2.ledger();
    let tokens = ledger.calls_to(Action::AssumeRoleWithWebIdentity).filter_map(|it| it.params.get("WebIdentityToken"));
    assert_eq!(tokens.collect::<Vec<_>>(), ["first-token", "second-token"]);
    let launches = ledger.calls_to(Action::RunInstances).filter(|call| !call.changed.is_empty());
    let keys: BTreeSet<_> = launches.map(|call| &call.access_key).collect();
    assert!(keys.len() == 2 && keys.iter().all(|key| key.starts_with("ASIA")), "{keys:?}");
    Ok(())
}

/// The log, the metrics, and every object that the controller writes to, Secrets aside.
async fn all_that_is_said(world: &World, controller: &Controller) -> String {
    let mut said = controller.log().text() + &controller.metrics().await.unwrap();
    let machine_kinds = [Kind::MACHINE, Kind::MACHINE_SET, Kind::MACHINE_DEPLOYMENT, Kind::MACHINE_CLASS];
    for kind in machine_kinds.into_iter().chain([Kind::NODE, Kind::EVENT, Kind::LEASE]) {
        said += &Value::from(world.list(kind).await).to_string();
    }
    said
}

#[tokio::test]
async fn no_secret_is_ever_said_even_when_failing_calls_quote_it() -> Result<()> {
    const PASSWORD: &str = "a-password-in-the-user-data";
    let ((world, controller), folder) = (start(&["--v=9"]).await?, tempfile::tempdir()?);
    let mut said = String::new();
    let mut until_it_says = async |words: &str| {
        let says_so = async || Some(all_that_is_said(&world, &controller).await).filter(|text| text.contains(words));
        said += &world.eventually(&format!("it says {words:?}"), says_so).await;
    };

    let lost_answer = world.target_proxy.hold(Stage::After, |request| request.is(Verb::Create, "secrets"));
    let first_launch = world.ec2.on(Action::RunInstances).once().hold();
    let user_data = manifests::secret_data(&[("userData", &format!("{}{PASSWORD}", manifests::USER_DATA))]);
    world.apply(&manifests::secret("keys").with(user_data.clone())).await;
    world.apply(&world.class("keys")).await;
    world.apply(&manifests::machine_deployment("keys", "keys", 1)).await;
    lost_answer.arrived().await;
    drop(lost_answer);
    until_it_says("creating the bootstrap token").await;

    world.eventually("the launch arrives", async || first_launch.hits() > 0).await;
    let sent = first_launch.arrived().await.params.get("UserData").unwrap().to_owned();
    let quoting = ApiError::new("InvalidParameterValue", format!("Bad user data: {sent}"));
    world.ec2.on(Action::RunInstances).once().fail(quoting);
    first_launch.discard();
    until_it_says("Bad user data").await;
    world.until_running(1).await;

    let token_file = folder.path().join("token");
    rotate(&token_file, ec2::WEB_IDENTITY_TOKEN)?;
    let quoting = ApiError::new("InvalidIdentityToken", format!("Bad token: {}", ec2::WEB_IDENTITY_TOKEN));
    world.ec2.on(Action::AssumeRoleWithWebIdentity).once().fail(quoting);
    apply_web_identity(&world, "role", &token_file).await;
    until_it_says("Bad token").await;
    world.until_running(2).await;

    let wrong_key = manifests::secret_data(&[("providerSecretAccessKey", "a-wrong-secret-key")]);
    world.patch(Kind::SECRET, "keys", wrong_key).await;
    world.scale("keys", 0).await;
    until_it_says("CredentialsRefused").await;
    world.control_proxy.fail(Fault::Status(401));
    world.scale("role", 0).await;
    until_it_says("simulated failure of the API server").await;

    let instances = world.ec2.instances();
    let joins = instances.iter().map(|vm| &bootstrap_token(&vm.user_data).unwrap()[7..]);
    let fixed = [
        PASSWORD,
        "join-cluster",
        &sent[..32],
        &user_data.text("/data/userData")[..32],
        ec2::SECRET_ACCESS_KEY,
        "a-wrong-secret-key",
        ec2::WEB_IDENTITY_TOKEN,
        // How the simulated STS's session tokens end.
        "/+=",
        "Signature=",
        world.control.access().token(User::Controller),
    ];
    for secret in joins.chain(fixed) {
        assert!(!said.contains(secret), "{secret:?} was said");
    }
    Ok(())
}
