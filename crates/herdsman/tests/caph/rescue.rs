//! Cloud servers whose image is written from the rescue system.

use herdsman_sim::host::{CloudHosts, HostConfig, Hosts, IMAGE_COMMAND, KeyPair, System};
use herdsman_sim::process::Scratch;

use crate::steps::*;

struct Stage {
    world: HetznerWorld,
    hosts: Hosts,
    behind: CloudHosts,
    commands: Scratch,
}

impl Stage {
    async fn new() -> Result<Self> {
        let (world, hosts, commands) = (HetznerWorld::start(config()).await?, Hosts::start().await?, Scratch::new()?);
        let (behind, pair) = (hosts.back(&world.hcloud, HostConfig::default()), KeyPair::generate());
        commands.write("write-image", IMAGE_COMMAND)?;
        commands
            .write("fail", "#!/bin/bash\necho '{\"message\": \"no such image\"}' >/root/output.json\necho sorry\n")?;
        world.hcloud.plant_ssh_key(hcloud::SshKey::new("rescuer", &pair.public));
        let data = json!({"name": "rescuer", "public": pair.public, "private": pair.private});
        world
            .apply(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "rescue"}, "stringData": data}))
            .await;
        let reference =
            json!({"name": "rescue", "key": {"name": "name", "publicKey": "public", "privateKey": "private"}});
        world
            .create_cluster(
                blue().spec(json!({"sshKeys": {"hcloud": [{"name": "rescuer"}], "robotRescueSecretRef": reference}})),
            )
            .await;
        Ok(Self { world, hosts, behind, commands })
    }

    fn start(&self, world: &HetznerWorld) -> Result<Controller> {
        let port = format!("--rescue-ssh-port={}", self.hosts.rescue_port());
        world
            .start_controller(caph(world, &[&port, &format!("--image-command-dir={}", self.commands.path().display())]))
    }
}

fn from_url(name: &str, command: &str) -> MachineManifests {
    worker(name).spec(json!({"imageName": null, "imageURL": "oci://images.test/node:1", "imageURLCommand": command}))
}

#[tokio::test]
async fn an_image_is_written_once_whatever_happens_to_the_controller_or_the_status() -> Result<()> {
    let stage = Stage::new().await?;
    let (world, controller) = (&stage.world, stage.start(&stage.world)?);
    let steps = [Operation::CreateServer, Operation::EnableRescue, Operation::PowerOn, Operation::UpdateServer];
    let steps = steps.map(|step| world.hcloud.on(step).once().hold_after_effect());
    world.create_machine(from_url("hand", "write-image")).await;
    for step in steps {
        step.arrived().await;
        controller.restart()?;
        step.release();
    }
    let id = server_of(&world.until_ready(SERVER, "hand").await);
    let host = stage.behind.get(id).unwrap();
    world.eventually("the new system is up", async || host.ledger().boots().len() == 2).await;
    assert_eq!((host.ledger().boots()[0], host.hostname().as_deref()), (System::Rescue, Some("hand")));
    assert_eq!(world.hcloud.server(id).unwrap().user_data, "");

    // A move loses the status.
    let status = json!({"ready": null, "bootState": null, "bootStateSince": null, "externalIDs": null});
    controller.kill();
    world.patch_status(SERVER, "hand", status).await;
    controller.restart()?;
    world.until_ready(SERVER, "hand").await;
    assert_eq!((host.ledger().runs("write-system").len(), host.ledger().boots().len()), (1, 2));
    assert_eq!([Operation::EnableRescue, Operation::PowerOn].map(|it| world.hcloud.ledger().count(it)), [1, 1]);
    world.hcloud.assert_conforms();
    Ok(())
}

#[tokio::test]
async fn a_failed_command_or_a_missed_rescue_system_has_the_machine_replaced() -> Result<()> {
    let stage = Stage::new().await?;
    let world = &stage.world;
    stage.start(world)?;
    world.create_machine(from_url("failing", "fail")).await;
    assert!(until_waiting(world, SERVER, "failing", "ProvisioningFailed").await.contains("no such image"));
    world.hcloud.configure(|config| config.quirks.skips_rescue = true);
    world.create_machine(from_url("astray", "write-image")).await;
    assert!(until_waiting(world, SERVER, "astray", "ProvisioningFailed").await.contains("not the rescue system"));
    for name in ["failing", "astray"] {
        world.until(Kind::CAPI_MACHINE, name, "is to be replaced", is_asked_to_go).await;
        assert!(stage.behind.get(server_of(&world.get(SERVER, name).await)).unwrap().ledger().written().is_empty());
    }
    Ok(())
}
