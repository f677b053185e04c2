//! Pools on Hetzner Cloud.

use herdsman_sim::hcloud::{Hcloud, HcloudConfig, Operation, Server, SshKey, labels};
use herdsman_sim::kubelets::{KubeletConfig, Kubelets};

use crate::rig::*;

/// A controller whose endpoint is a simulated project, in which the example has come up.
struct Example {
    world: World,
    cloud: Hcloud,
    yaml: String,
    machines: Vec<Value>,
    _kubelets: Kubelets,
}

async fn example(prepare: impl FnOnce(&Hcloud)) -> Result<Example> {
    let (world, cloud) = (World::start(config()).await?, Hcloud::start(HcloudConfig::default()).await);
    let kubelets = KubeletConfig { unknown_after: std::time::Duration::from_millis(100), ..Default::default() };
    let _kubelets = Kubelets::on_servers(world.target.access(), &cloud, kubelets)?;
    let key = SshKey::random("workers");
    let yaml = include_str!("../../../../examples/hcloud-pool.yaml");
    let yaml = yaml.replace("YOUR_KEY_FINGERPRINT", &key.fingerprint().unwrap());
    cloud.plant_ssh_key(key);
    cloud.add_token("YOUR_API_TOKEN");
    prepare(&cloud);
    let controller = mcm(&world, &["--cloud-consistency-window=1s"]).env("HCLOUD_ENDPOINT", cloud.endpoint());
    world.start_controller(controller)?.ready().await?;
    world.kubectl(&["apply", "-f", "-"], &yaml).await;
    let machines = world.until_running(3).await;
    Ok(Example { world, cloud, yaml, machines, _kubelets })
}

#[tokio::test]
async fn the_example_comes_up_replaces_a_lost_server_and_leaves_nothing() -> Result<()> {
    let lose_an_answer = |cloud: &Hcloud| _ = cloud.on(Operation::CreateServer).once().disconnect_after_effect();
    let Example { world, cloud, yaml, machines, .. } = &example(lose_an_answer).await?;
    for machine in machines {
        let provider_id = format!("hcloud://{}", cloud.server_named(machine.name()).unwrap().id);
        assert_eq!(machine.text("/spec/providerID"), provider_id);
        assert_eq!(world.get(Kind::NODE, machine.name()).await.text("/spec/providerID"), provider_id);
    }

    cloud.delete(vm_of(&machines[0]).parse()?);
    world.until_gone(Kind::MACHINE, machines[0].name()).await;
    world.until_running(3).await;
    world.kubectl(&["delete", "-f", "-"], yaml).await;
    until_nothing_is_left(world).await;
    assert!(cloud.servers().is_empty());
    assert_eq!((cloud.ledger().created().len(), cloud.ledger().deleted().len()), (4, 3));
    cloud.assert_conforms();
    Ok(())
}

#[tokio::test]
async fn the_go_provider_s_server_is_taken_over_and_a_stranger_s_is_left_alone() -> Result<()> {
    let plant = |cloud: &Hcloud| {
        for (name, cluster) in [("inherited", "example"), ("taken", "another")] {
            let labels = labels([("mcm.gardener.cloud/cluster", cluster), ("mcm.gardener.cloud/role", "node")]);
            cloud.plant_server(Server { labels, ..Server::new(name) });
        }
    };
    let Example { world, cloud, .. } = &example(plant).await?;
    let [inherited, stranger] = ["inherited", "taken"].map(|name| cloud.server_named(name).unwrap());
    let spec = json!({"spec": {"providerID": format!("hcloud:///fsn1-dc14/{}", inherited.id)}});
    world.apply(&manifests::machine("inherited", "workers").with(spec)).await;
    world.apply(&manifests::machine("taken", "workers")).await;
    let is_claimed = async || cloud.server(inherited.id).unwrap().labels.contains_key("herdsman/claim");
    world.eventually("the inherited server is claimed", is_claimed).await;
    let clashes = async || world.get(Kind::MACHINE, "taken").await.text("/status/lastKnownState").contains("NameClash");
    world.eventually("the Machine tells of the clash", clashes).await;

    for name in ["inherited", "taken"] {
        world.delete(Kind::MACHINE, name).await;
        world.until_gone(Kind::MACHINE, name).await;
    }
    assert_eq!(cloud.ledger().deleted(), [inherited.id]);
    assert_eq!(cloud.server(stranger.id), Some(stranger));
    cloud.assert_conforms();
    Ok(())
}
