//! What is done in workload clusters: their Secrets and their kubelets' certificates.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rcgen::{CertificateParams, DistinguishedName, DnType, KeyPair};

use crate::steps::*;

async fn workload_secret(world: &HetznerWorld, name: &str, key: &str) -> Option<String> {
    let secret = world.target.cluster().within("kube-system").get(Kind::SECRET, name).await.unwrap()?;
    String::from_utf8(BASE64_STANDARD.decode(secret["data"][key].as_str()?).unwrap()).ok()
}

#[tokio::test]
async fn the_workload_cluster_gets_the_credentials_and_a_new_token_at_once() -> Result<()> {
    let (world, _controller) = start(&["--drift-period=100s"]).await?;
    let system = world.target.cluster().within("kube-system");
    system.apply(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "hcloud"}, "stringData": {"mine": "stays"}})).await?;
    let site = ready_cluster(&world, with_network(blue())).await;
    world.until_condition(SITE, CLUSTER, Style::Old, "TargetClusterReady", "KubeConfigNotFound").await;

    let program = "{clusters: [{name: c, cluster: {server: 'https://127.0.0.1:1'}}], users: [{name: u, user: {exec: {command: 'false'}}}]}";
    world.apply(&capi::cluster_secret(CLUSTER, "blue-kubeconfig", program)).await;
    let names_the_cause = |site: &Value| {
        Style::New
            .find(site, "TargetClusterReady")
            .is_some_and(|it| it.text("/message").contains("name no file or program"))
    };
    world.until(SITE, CLUSTER, "refuses to run a program", names_the_cause).await;
    world.connect_workload(CLUSTER).await;
    world.until_condition(SITE, CLUSTER, Style::New, "TargetClusterSecretReady", "True").await;
    let wanted = [
        ("hetzner", capi::TOKEN_KEY, hcloud::TOKEN.to_owned()),
        ("hetzner", "network", site["status"]["networkStatus"]["id"].to_string()),
        ("hetzner", "apiserver-host", balancer(&world).ipv4.to_string()),
        ("hetzner", "apiserver-port", capi::ENDPOINT_PORT.to_string()),
        ("hcloud", "token", hcloud::TOKEN.to_owned()),
        ("hcloud", "robot-user", String::new()),
        ("hcloud", "mine", "stays".to_owned()),
    ];
    for (name, key, value) in wanted {
        assert_eq!(workload_secret(&world, name, key).await, Some(value), "{name} {key}");
    }
    assert_eq!(workload_secret(&world, "hetzner", "token").await, None);

    let rotated = "r".repeat(64);
    world.hcloud.add_token(&rotated);
    set_token(&world, capi::SECRET, &format!("{rotated}\n")).await;
    world
        .eventually("it is passed on", async || {
            workload_secret(&world, "hcloud", "token").await.as_ref() == Some(&rotated)
        })
        .await;
    Ok(())
}

/// Has a kubelet ask for a certificate, and gives the request's name.
async fn request(world: &HetznerWorld, case: &str, node: &str, names: &[&str], edit: Value) -> String {
    let mut params = CertificateParams::new(names.iter().map(|&name| name.to_owned()).collect::<Vec<_>>()).unwrap();
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::OrganizationName, "system:nodes");
    params.distinguished_name.push(DnType::CommonName, format!("system:node:{}", edit["as"].as_str().unwrap_or(node)));
    let pem = params.serialize_request(&KeyPair::generate().unwrap()).unwrap().pem().unwrap();
    let name = format!("{}-{case}", world.namespace());
    let spec = json!({"request": BASE64_STANDARD.encode(pem), "signerName": "kubernetes.io/kubelet-serving", "usages": ["digital signature", "server auth"]});
    let manifest = json!({
        "apiVersion": "certificates.k8s.io/v1",
        "kind": "CertificateSigningRequest",
        "metadata": {"name": name},
        "spec": spec.with(edit.with(json!({"as": null}))),
    });
    let user = format!("--as=system:node:{node}");
    world
        .kubectl(
            &["create", "--validate=false", "-f-", &user, "--as-group=system:nodes", "--as-group=system:masters"],
            &manifest.to_string(),
        )
        .await;
    name
}

#[tokio::test]
async fn a_kubelet_gets_a_certificate_for_its_own_name_and_addresses_alone() -> Result<()> {
    let (world, _controller) = start(&[]).await?;
    ready_cluster(&world, blue()).await;
    ready_cluster(&world, ClusterManifests::new("red")).await;
    world.connect_workload(CLUSTER).await;
    let early = request(&world, "early", "hand", &["hand"], json!({})).await;
    let ip = world.hcloud.server(ready_machine(&world, worker("hand")).await).unwrap().ipv4.unwrap().to_string();
    ready_machine(&world, MachineManifests::worker("red", "neighbour")).await;
    let undecided = [
        request(&world, "neighbour", "neighbour", &["neighbour"], json!({})).await,
        request(&world, "client", "hand", &[], json!({"signerName": "kubernetes.io/kube-apiserver-client-kubelet"}))
            .await,
    ];
    let decided = [
        (early, "Approved"),
        (request(&world, "own", "hand", &["hand", &ip], json!({})).await, "Approved"),
        (request(&world, "ip", "hand", &["hand", "127.9.9.9"], json!({})).await, "Denied"),
        (request(&world, "dns", "hand", &["kubernetes"], json!({})).await, "Denied"),
        (request(&world, "subject", "hand", &["hand"], json!({"as": "neighbour"})).await, "Denied"),
        (
            request(&world, "usage", "hand", &["hand"], json!({"usages": ["server auth", "client auth"]})).await,
            "Denied",
        ),
    ];
    for (name, verdict) in decided {
        let request =
            world.until(Kind::CSR, &name, "is decided", |it| !it.items("/status/conditions").is_empty()).await;
        assert_eq!(request["status"]["conditions"][0]["type"], verdict, "{name}");
    }
    for name in undecided {
        assert!(world.get(Kind::CSR, &name).await.items("/status/conditions").is_empty(), "{name}");
    }
    Ok(())
}

#[tokio::test]
async fn workload_clusters_that_hang_delay_no_other_and_lose_nothing() -> Result<()> {
    let (world, _controller) = start(&["--orphan-grace=0s", "--drift-period=1s"]).await?;
    let names: Vec<_> = (0..10).map(|index| format!("cluster-{index}")).collect();
    let start = async |name: &String| {
        ready_cluster(
            &world,
            ClusterManifests::new(name).spec(json!({"skipCreatingHetznerSecretInWorkloadCluster": true})),
        )
        .await;
        ready_machine(&world, MachineManifests::worker(name, &format!("{name}-hand"))).await;
        let proxy = world.connect_workload(name).await;
        world.until_condition(SITE, name, Style::New, "TargetClusterReady", "True").await;
        proxy
    };
    let proxies = futures::future::join_all(names.iter().map(start)).await;
    for proxy in &proxies[..4] {
        let earlier = proxy.ledger();
        proxy.fail(Fault::Hang);
        world.eventually("a request hangs", async || !proxy.ledger().since(&earlier).is_empty()).await;
    }
    // A machine even of a cluster that hangs needs nothing of it.
    for name in [&names[0], &names[9]] {
        ready_machine(&world, MachineManifests::worker(name, &format!("{name}-more"))).await;
    }
    for name in &names[..4] {
        until_waiting(&world, SITE, name, "WorkloadUnreachable").await;
    }
    proxies.iter().for_each(|proxy| proxy.heal());
    for name in &names {
        world.until_condition(SITE, name, Style::New, "TargetClusterReady", "True").await;
    }
    assert_eq!((world.hcloud.servers().len(), world.hcloud.ledger().deleted().len()), (12, 0));
    Ok(())
}
