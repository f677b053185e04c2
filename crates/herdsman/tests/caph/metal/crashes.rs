//! A controller that is killed, and hosts that another controller has left halfway.

use herdsman_sim::host::Restart::{Reboot, Software};
use herdsman_sim::host::{CloudInit, HostConfig, Installer, System};
use herdsman_sim::process::Scratch;
use herdsman_sim::robot::Action;

use super::Yard;
use crate::rig::*;

#[tokio::test(flavor = "multi_thread")]
async fn a_kill_in_every_state_repeats_no_reset_and_no_installation() -> Result<()> {
    let folder = Scratch::new()?;
    let command = folder.path().join("check-host");
    std::fs::write(&command, "#!/bin/bash\necho >>/root/runs\nuntil [ -e /root/go ]; do sleep 0.1; done\n")?;
    let (yard, controller) = Yard::start(&[&format!("--pre-provision-command={}", command.display())]).await?;
    let robot = &yard.metal.robot;
    let crash_in = async |state: &str| {
        yard.until_state("a", state).await;
        controller.kill();
        controller.restart()?;
        controller.ready().await
    };
    let arming = robot.on(Action::ActivateRescue).once().hold_after_effect();
    let reset = robot.on(Action::Reset).once().hold_after_effect();
    let config = HostConfig {
        boot_held: true,
        installer: Installer::Held,
        cloud_init: CloudInit::Running,
        ..HostConfig::default()
    };
    let host = yard.metal.add_host("a", config).await?.host;

    crash_in("").await?;
    yard.create_machine(yard.machine("a")).await;
    arming.arrived().await;
    crash_in("preparing").await?;
    // Robot has reset the host, and the controller never hears of it.
    reset.arrived().await;
    crash_in("preparing").await?;
    crash_in("registering").await?;
    host.configure(|config| config.boot_held = false);
    host.until(System::Rescue).await;
    let runs = async || host.run("cat /root/runs").await.map_or_default(|output| output.stdout.len());
    yard.eventually("the pre-provision command runs", async || runs().await > 0).await;
    crash_in("pre-provisioning").await?;
    host.run("touch /root/go").await?;
    yard.until_installing(&host, 1).await;
    crash_in("image-installing").await?;
    assert_eq!(runs().await, 1);
    host.configure(|config| (config.installer, config.boot_held) = (Installer::Works, true));
    crash_in("ensure-provisioned").await?;
    host.configure(|config| config.boot_held = false);
    yard.until_status("a", "rebootTriggeredAt", "").await;
    crash_in("ensure-provisioned").await?;
    host.configure(|config| config.cloud_init = CloudInit::Done);
    crash_in("provisioned").await?;
    yard.until_provisioned("a").await;

    let renaming = robot.on(Action::RenameServer).once().hold();
    yard.delete(Kind::METAL_HOST, "a").await;
    renaming.arrived().await;
    crash_in("deprovisioning").await?;
    yard.until_gone(Kind::METAL_HOST, "a").await;
    yard.until_condition(Kind::METAL_MACHINE, "a", Style::Old, "HostReady", "HostNotFound").await;
    yard.until_replacement_is_asked("a").await;
    let ledger = host.ledger();
    assert_eq!(
        (ledger.restarts(), ledger.runs("installimage").len(), ledger.runs("kubeadm").len()),
        (vec![Software, Reboot], 1, 1)
    );
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn hosts_that_the_original_left_are_taken_on_from_where_they_are() -> Result<()> {
    let yard = Yard::new().await?;
    // The state and the error that were stored, whether the host is in rescue, and the restarts that are left to send.
    let cases: [(_, _, _, &[_]); 7] = [
        ("preparing", "", false, &[Reboot, Reboot]),
        ("registering", "software reboot triggered", true, &[Reboot]),
        ("pre-provisioning", "", true, &[Reboot]),
        ("provisioning", "", true, &[Reboot]),
        ("image-installing", "", false, &[]),
        ("ensure-provisioned", "connection refused error of SSH command", false, &[]),
        ("provisioned", "", false, &[]),
    ];
    let mut hosts = Vec::new();
    for (state, error, is_in_rescue, _) in cases {
        let host = yard.metal.add_host(state, yard.preinstalled(&format!("bm-{state}"))).await?.host;
        if is_in_rescue {
            host.arm_rescue([&yard.metal.key.public]);
            host.restart();
        }
        host.until(if is_in_rescue { System::Rescue } else { System::Installed }).await;
        let spec = yard.machine(state).infrastructure["spec"].take();
        let status = json!({
            "provisioningState": state, "errorType": error, "hetznerClusterRef": CLUSTER, "ipv4": host.address(),
            "installImage": spec["installImage"], "sshSpec": spec["sshSpec"], "rebootTypes": ["sw", "hw", "man"],
            "userData": {"name": format!("{state}-bootstrap"), "namespace": yard.namespace()},
            "hardwareDetails": {"storage": [{"wwn": host.wwns()[0]}]},
        });
        let consumer = json!({
            "apiVersion": "infrastructure.cluster.x-k8s.io/v1beta1", "kind": "HetznerBareMetalMachine",
            "namespace": yard.namespace(), "name": state,
        });
        let metadata = json!({"finalizers": ["hetznerbaremetalhost.infrastructure.cluster.x-k8s.io"]});
        yard.patch(
            Kind::METAL_HOST,
            state,
            json!({"metadata": metadata, "spec": {"consumerRef": consumer, "status": status}}),
        )
        .await;
        yard.create_machine(yard.machine(state)).await;
        hosts.push(host);
    }

    let _controller = yard.run(&[])?;
    for ((state, _, _, restarts), host) in cases.into_iter().zip(hosts) {
        yard.until_provisioned(state).await;
        let ledger = host.ledger();
        assert_eq!((&ledger.restarts()[..], ledger.written().is_empty()), (restarts, restarts.is_empty()), "{state}");
        assert!(state != "provisioned" || ledger.commands().is_empty());
        let finalizers = yard.get(Kind::METAL_HOST, state).await["metadata"]["finalizers"].take();
        assert_eq!(finalizers, json!(["infrastructure.cluster.x-k8s.io/hetznerbaremetalhost"]));
    }
    Ok(())
}
