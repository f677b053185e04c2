//! Hosts that do not boot as they are told.

use herdsman_sim::host::Restart::{Hardware, Reboot, Software};
use herdsman_sim::host::{HostConfig, Installer, Ssh, System, When};
use herdsman_sim::robot::Action;
use jiff::{SignedDuration, Timestamp};

use super::{MEMO, PERMANENT_ERROR, Yard};
use crate::rig::*;

const SHORT_RUNGS: [&str; 3] =
    ["--host-ssh-reboot-timeout=2s", "--host-software-reset-timeout=2s", "--host-hardware-reset-timeout=2s"];

/// syself/cluster-api-provider-hetzner#2073 and #2091.
#[tokio::test(flavor = "multi_thread")]
async fn a_host_that_stays_in_rescue_gets_each_reset_once_and_is_never_called_provisioned() -> Result<()> {
    let (yard, _controller) = Yard::start(&SHORT_RUNGS).await?;
    let rearmed = yard.add("rearmed", HostConfig { rescue_stays_armed: true, ..HostConfig::default() }).await?;
    let deaf =
        HostConfig { ignores_reboot: When::InRescue, ignores_software_reset: When::InRescue, ..HostConfig::default() };
    let stubborn = yard.add("stubborn", deaf.clone()).await?;
    let hopeless = yard.add("hopeless", HostConfig { ignores_hardware_reset: When::InRescue, ..deaf }).await?;
    let dead = yard.add("dead", HostConfig { installer: Installer::Held, ..HostConfig::default() }).await?;
    yard.until_installing(&dead.host, 1).await;
    dead.host.configure(|config| (config.failing_boots, config.installer) = (u32::MAX, Installer::Works));

    for (name, server) in [("rearmed", &rearmed), ("stubborn", &stubborn)] {
        yard.until_state(name, "provisioned").await;
        assert_eq!((server.host.system(), server.host.is_rescue_armed()), (System::Installed, false));
    }
    assert_eq!(rearmed.host.ledger().boots(), [System::Stuck, System::Rescue, System::Rescue, System::Installed]);
    for (name, cause) in [("hopeless", "StillInRescue"), ("dead", "SshRefused")] {
        yard.until_waiting(name, cause).await;
        yard.until_replacement_is_asked(name).await;
        let host = yard.get(Kind::METAL_HOST, name).await;
        assert_eq!(host.text("/spec/status/errorType"), "fatal error");
        assert!(host["metadata"]["annotations"][PERMANENT_ERROR].is_null());
        assert!(yard.get(Kind::METAL_MACHINE, name).await["spec"]["providerID"].is_null());
    }
    // The first reset is the one into the rescue system, which by now bears the final hostname.
    assert_eq!((hopeless.host.system(), hopeless.host.hostname().unwrap().as_str()), (System::Rescue, "bm-hopeless"));
    assert_eq!(rearmed.host.ledger().restarts(), [Software, Reboot, Software]);
    for server in [stubborn, hopeless, dead] {
        assert_eq!(server.host.ledger().restarts(), [Software, Reboot, Software, Hardware]);
    }
    Ok(())
}

/// syself/cluster-api-provider-hetzner#393, #1396, #2125 and #2147.
#[tokio::test(flavor = "multi_thread")]
async fn a_slow_boot_keeps_its_deadline_across_a_restart_and_one_that_overruns_is_tried_again() -> Result<()> {
    let (yard, controller) = Yard::start(&[]).await?;
    let held = |ssh_while_down| HostConfig { boot_held: true, ssh_while_down, ..HostConfig::default() };
    let (slow, late) =
        (yard.add("slow", held(Ssh::HangUp)).await?.host, yard.add("late", held(Ssh::Refuse)).await?.host);
    for name in ["slow", "late"] {
        yard.until_waiting(name, "HostBooting").await;
    }

    // Of its ten minutes, one host has used eight and the other eleven when the controller comes back.
    controller.kill();
    let now = Timestamp::from_second(Timestamp::now().as_second())?;
    for (name, minutes) in [("slow", 8), ("late", 11)] {
        let sent = now - SignedDuration::from_mins(minutes);
        yard.patch(Kind::METAL_HOST, name, json!({"spec": {"status": {"rebootTriggeredAt": sent}}})).await;
    }
    controller.restart()?;
    let deadline = (now + SignedDuration::from_secs(121)).to_string();
    yard.until(Kind::METAL_HOST, "slow", "keeps its deadline", |host| host.text(MEMO).contains(&deadline)).await;
    yard.until_status("late", "errorType", "hardware reboot triggered").await;

    for (name, host) in [("slow", &slow), ("late", &late)] {
        host.configure(|config| config.boot_held = false);
        yard.until_provisioned(name).await;
    }
    assert_eq!(slow.ledger().restarts(), [Software, Reboot]);
    assert_eq!(late.ledger().restarts(), [Software, Hardware, Reboot]);
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn neither_a_dead_host_nor_a_stalled_download_delays_another() -> Result<()> {
    let (yard, _controller) = Yard::start(&[]).await?;
    let download = yard.metal.robot.hosts().web().on_any().hold();
    yard.add("dead", HostConfig { boot_held: true, ssh_while_down: Ssh::Hang, ..HostConfig::default() }).await?;
    yard.metal.add_host("stalled", HostConfig::default()).await?;
    let image = json!({"name": "Ubuntu-2404-noble-amd64-base", "url": herdsman_sim::host::IMAGE_URL});
    yard.create_machine(yard.machine("stalled").spec(json!({"installImage": {"image": image}}))).await;
    download.arrived().await;

    // Its old system lets the key in, so it costs no reset.
    let sound = yard.add("sound", yard.preinstalled("old")).await?;
    yard.until_provisioned("sound").await;
    assert!(yard.metal.robot.ledger().calls_to(Action::Reset).all(|call| call.server != Some(sound.number)));
    yard.until_state("stalled", "image-installing").await;
    assert_ne!(yard.get(Kind::METAL_HOST, "dead").await.text("/spec/status/provisioningState"), "provisioned");
    download.release();
    yard.until_provisioned("stalled").await;
    Ok(())
}
