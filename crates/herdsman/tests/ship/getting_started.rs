//! The commands of the getting-started page, run against the sandbox's control plane and simulated clouds.
//!
//! No pod runs there, so each test starts the controller itself, in place of the page's installation.

use herdsman_sim::capi::owned_by;
use herdsman_sim::hcloud::{SshKey, TOKEN};

use crate::rig::*;

/// Runs the first block of commands under a heading, and gives its output.
async fn follow(site: &Site, cloud: &str, heading: &str) -> Result<String> {
    let page = read("docs/getting-started.md");
    let section = page.split_once(&format!("### {heading}\n")).unwrap().1;
    let commands = section.split_once("```sh\n").unwrap().1.split_once("```").unwrap().0;
    let home = Scratch::new()?;
    std::os::unix::fs::symlink(BIN, home.path().join("herdsman"))?;
    std::os::unix::fs::symlink(site.control.kubectl_path(), home.path().join("kubectl"))?;
    let mut shell = isolated("/bin/sh", &home);
    shell.env("PATH", home.path()).env("KUBECONFIG", site.control.kubeconfig(User::Admin)?).env("HCLOUD_TOKEN", TOKEN);
    shell.envs(["AWS_ENDPOINT_URL", "HCLOUD_ENDPOINT", "ROBOT_ENDPOINT"].map(|name| (name, cloud)));
    run(shell.args(["-exc", commands])).await
}

#[tokio::test]
async fn on_aws_a_pool_is_made_grown_and_removed() -> Result<()> {
    let world = aws_world().await?;
    world.ec2.add_key("YOUR_ACCESS_KEY_ID", "YOUR_SECRET_ACCESS_KEY");
    world.start_controller(world.controller(BIN, &["mcm"]).flags(BRISK_MCM))?;
    follow(&world, world.ec2.endpoint(), "Make a pool").await?;
    assert_eq!(world.ec2.live_instances().len(), 3);
    follow(&world, world.ec2.endpoint(), "Grow it and remove it").await?;
    assert_eq!((world.ec2.instances().len(), world.ec2.live_instances().len()), (5, 0));
    Ok(())
}

#[tokio::test]
async fn on_hetzner_cloud_the_example_gets_its_balancer_and_servers() -> Result<()> {
    let world = hetzner_world().await?;
    let example = documents(&read("examples/hcloud-cluster.yaml"))?;
    let is_foreign = |it: &&Value| it["kind"] != "Cluster" && !it.text("/apiVersion").starts_with("infrastructure.");
    world.control.install_crds(&stand_ins(example.iter().filter(is_foreign))).await?;
    world.hcloud.plant_ssh_key(SshKey::random("admin"));
    world.start_controller(world.controller(BIN, &["caph"]).flags(BRISK_CAPH))?;

    // What Cluster API would do: adopt the HetznerCluster, and make a machine from each template.
    let cluster_api = async {
        world.until(Kind::HETZNER_CLUSTER, "example", "exists", |_| true).await;
        let held = json!({"metadata": {"finalizers": ["cluster.cluster.x-k8s.io"]}});
        let cluster = world.patch(Kind::CLUSTER, "example", held).await;
        let owned = owned_by(&cluster).with(herdsman_sim::capi::in_cluster("example"));
        world.patch(Kind::HETZNER_CLUSTER, "example", owned).await;
        for template in example.iter().filter(|object| object["kind"] == "HCloudMachineTemplate") {
            let spec = template["spec"]["template"]["spec"].clone();
            world.create_machine(MachineManifests::worker("example", template.name()).spec(spec)).await;
            world.until_provisioned(template.name()).await;
        }
        Ok(())
    };
    tokio::try_join!(follow(&world, world.hcloud.endpoint(), "Make a cluster"), cluster_api)?;
    let cloud = &world.hcloud;
    let counts = || [cloud.balancers().len(), cloud.placement_groups().len(), cloud.servers().len()];
    assert_eq!(counts(), [1, 1, 2]);
    follow(&world, cloud.endpoint(), "Remove it").await?;
    assert_eq!(counts(), [0; 3]);
    Ok(())
}
