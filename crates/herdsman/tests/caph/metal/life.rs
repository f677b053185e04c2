//! A host from its claim to its release.

use herdsman_sim::host::{Disk, HostConfig, IMAGE_COMMAND, IMAGE_URL, Installer, Restart, Ssh, System};
use herdsman_sim::process::Scratch;

use super::Yard;
use crate::rig::*;

const REBOOT: &str = "capi.syself.com/reboot";

#[tokio::test(flavor = "multi_thread")]
async fn a_control_plane_is_installed_balanced_rebooted_and_released() -> Result<()> {
    let (yard, controller) = Yard::start(&[]).await?;
    yard.connect_workload(CLUSTER).await;
    let server = yard.metal.add_host("a", HostConfig::default()).await?;
    let (host, robot) = (&server.host, &yard.metal.robot);
    let image = json!({"installImage": {"image": {"name": "Ubuntu-2404-noble-amd64-base", "url": IMAGE_URL}}});
    yard.create_machine(yard.machine("a").control_plane().spec(image)).await;
    yard.join("a").await;

    let machine = yard.until_ready(Kind::METAL_MACHINE, "a").await;
    assert_eq!(machine.text("/spec/providerID"), format!("hcloud://bm-{}", server.number));
    assert!(machine.items("/status/addresses").iter().any(|it| it["address"] == host.address().to_string()));
    assert_eq!((host.hostname().unwrap(), robot.server(server.number).unwrap().name), ("bm-a".into(), "bm-a".into()));
    let seed = host.run("cat /var/lib/cloud/seed/nocloud-net/user-data").await?;
    assert_eq!(String::from_utf8_lossy(&seed.stdout), capi::user_data("a"));
    assert!(robot.ledger().total() <= 8, "{:?}", robot.ledger().counts());
    let targets = async |count| {
        let has = |site: &Value| site.items("/status/controlPlaneLoadBalancer/targets").len() == count;
        yard.until(Kind::HETZNER_CLUSTER, CLUSTER, &format!("has {count} targets"), has).await
    };
    targets(2).await;

    // A host that answers is rebooted over SSH, and one that hangs is reset.
    for restart in [Restart::Reboot, Restart::Hardware] {
        yard.until_status("a", "nodeBootID", &host.boot_id().unwrap()).await;
        let before = host.ledger();
        if restart == Restart::Hardware {
            host.configure(|config| config.ssh = Ssh::Refuse);
            host.freeze();
        }
        yard.annotate("a", REBOOT, Some("")).await;
        yard.until(Kind::METAL_HOST, "a", "has rebooted", |it| it["metadata"]["annotations"][REBOOT].is_null()).await;
        assert_eq!(host.ledger().since(&before).restarts(), [restart]);
    }
    host.configure(|config| config.ssh = Ssh::Answer);

    yard.patch(Kind::METAL_HOST, "a", json!({"spec": {"maintenanceMode": true}})).await;
    yard.until_replacement_is_asked("a").await;
    let before = host.ledger();
    yard.remove("a").await;
    assert!(yard.hcloud.balancers()[0].targets.is_empty());
    let after = host.ledger().since(&before);
    assert_eq!((after.runs("kubeadm").len(), after.written().len(), host.system()), (1, 0, System::Installed));
    let released = yard.get(Kind::METAL_HOST, "a").await;
    assert!(released["spec"]["consumerRef"].is_null() && released["metadata"]["ownerReferences"].is_null());
    assert_eq!(released.items("/spec/status/hardwareDetails/storage").len(), 2);
    assert_eq!(robot.server(server.number).unwrap().name, "a");

    let published = format!("{}{}", controller.log().tail(usize::MAX), json!([yard.events().await, released]));
    for secret in ["bootstrap-secret", herdsman_sim::robot::PASSWORD, "PRIVATE KEY"] {
        assert!(!published.contains(secret), "{secret}");
    }
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn the_image_command_gets_the_hinted_disk_and_its_failure_is_fatal() -> Result<()> {
    let folder = Scratch::new()?;
    std::fs::write(folder.path().join("write-image"), IMAGE_COMMAND)?;
    let (yard, _controller) = Yard::start(&[&format!("--image-command-dir={}", folder.path().display())]).await?;
    let image = json!({"imageURLCommand": "write-image", "image": {"path": null, "url": "oci://images.example/os:1"}});
    let mut hosts = Vec::new();
    for (name, installer) in [("works", Installer::Works), ("fails", Installer::Fails)] {
        let config = HostConfig { installer, swaps_disk_names: true, ..HostConfig::default() };
        hosts.push(yard.metal.add_host(name, config).await?.host);
        yard.create_machine(yard.machine(name).spec(json!({"installImage": image}))).await;
    }
    yard.until_provisioned("works").await;
    assert_eq!(Vec::from_iter(hosts[0].ledger().written()), hosts[0].wwns()[..1]);
    assert!(hosts[0].ledger().runs("installimage").is_empty());
    let failed = yard.until_status("fails", "errorType", "fatal error").await;
    assert_eq!(Style::Old.find(&failed, "ProvisionSucceeded").unwrap()["reason"], "CustomProvisionerFailed");
    yard.until_replacement_is_asked("fails").await;
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn the_example_installs_a_raid_and_its_host_without_hints_waits_for_them() -> Result<()> {
    let (yard, _controller) = Yard::start(&[]).await?;
    let objects = yard.control.cluster().apply_yaml(include_str!("../../../../../examples/bare-metal.yaml")).await?;
    let disk = |wwn: &Value| Disk { wwn: wwn.as_str().unwrap().into(), ..Disk::default() };
    let disks = objects[0].items("/spec/rootDeviceHints/raid/wwn").iter().map(disk).collect();
    let hinted = yard.metal.robot.add_server(HostConfig { disks, ..HostConfig::default() })?.host;
    let bare = yard.metal.robot.add_server(HostConfig::default())?.host;
    let port = json!({"sshSpec": {"portAfterInstallImage": yard.metal.robot.hosts().rescue_port()}});
    let spec = objects[2]["spec"]["template"]["spec"].clone().with(port);
    for name in ["one", "two"] {
        yard.create_machine(MachineManifests::bare_metal(CLUSTER, name, spec.clone())).await;
    }

    let waiting = yard.until_status("ax42-2", "errorType", "registration error").await;
    assert!(bare.ledger().written().is_empty());
    let wwns: Vec<_> = waiting.items("/spec/status/hardwareDetails/storage").iter().map(|it| &it["wwn"]).collect();
    yard.patch(Kind::METAL_HOST, "ax42-2", json!({"spec": {"rootDeviceHints": {"raid": {"wwn": wwns}}}})).await;
    for name in ["one", "two"] {
        yard.until_provisioned(name).await;
    }
    assert_eq!([hinted, bare].map(|host| host.ledger().written().len()), [2, 2]);
    Ok(())
}
