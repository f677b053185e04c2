//! Hosts going from one machine to the next, and the account that they share.

use std::collections::BTreeSet;
use std::time::Duration;

use herdsman_sim::capi::{PASSWORD_KEY, SECRET};
use herdsman_sim::host::{HostConfig, Installer, Restart, System};
use herdsman_sim::manifests::secret_data;
use herdsman_sim::robot::{Action, PASSWORD};

use super::{PERMANENT_ERROR, Yard};
use crate::rig::*;

/// syself/cluster-api-provider-hetzner#1260, #1261 and #1583.
#[tokio::test(flavor = "multi_thread")]
async fn a_host_that_is_released_while_it_installs_is_installed_from_the_start_for_the_next_machine() -> Result<()> {
    let (yard, _controller) = Yard::start(&[]).await?;
    let port = yard.metal.robot.hosts().other_port();
    let config = HostConfig { installer: Installer::Held, installed_port: Some(port), ..HostConfig::default() };
    let host = yard.metal.add_host("a", config).await?.host;
    let machine = |name| yard.metal.machine(CLUSTER, name).spec(json!({"sshSpec": {"portAfterInstallImage": port}}));
    yard.create_machine(machine("first")).await;
    yard.until_installing(&host, 1).await;

    yard.remove("first").await;
    let released = yard.get(Kind::METAL_HOST, "a").await;
    for style in [Style::Old, Style::New] {
        assert_eq!(style.all(&released).iter().map(|it| it.text("/type")).collect::<Vec<_>>(), ["Ready"]);
    }

    yard.create_machine(machine("second")).await;
    yard.until_installing(&host, 2).await;
    host.configure(|config| config.installer = Installer::Works);
    yard.until_provisioned("second").await;
    assert_eq!(host.ledger().boots()[1..], [System::Rescue, System::Rescue, System::Installed]);
    assert_eq!(host.hostname().unwrap(), "bm-second");
    Ok(())
}

/// syself/cluster-api-provider-hetzner#1983 and #2144.
#[tokio::test(flavor = "multi_thread")]
async fn a_reboot_cures_one_host_and_another_is_retired_until_a_person_releases_it() -> Result<()> {
    let (yard, _controller) = Yard::start(&[]).await?;
    yard.connect_workload(CLUSTER).await;
    let (cured, broken) =
        (yard.add("cured", HostConfig::default()).await?.host, yard.add("broken", HostConfig::default()).await?.host);
    for (name, host) in [("cured", &cured), ("broken", &broken)] {
        yard.join(name).await;
        yard.until_status(name, "nodeBootID", &host.boot_id().unwrap()).await;
    }
    let (before, strategy) =
        ([cured.ledger(), broken.ledger()], json!({"retryLimit": 2, "timeout": "1h", "onExhaustion": "Retire"}));
    // The wait after a reboot ends when the test shortens it, and so never before the host is back.
    let after_reboot = async |name: &str, count: i64| {
        yard.until(Kind::METAL_REMEDIATION, name, "has rebooted", |it| it["status"]["retryCount"] == count).await;
        yard.until(Kind::METAL_HOST, name, "is back", |it| {
            it["metadata"]["annotations"]["capi.syself.com/reboot"].is_null()
        })
        .await;
    };
    let end_wait = async |name: &str| {
        // It leaves a moment for the news of the Machine, which another watch brings.
        let began = jiff::Timestamp::now() - jiff::SignedDuration::from_secs(3600 - 3);
        yard.patch_status(Kind::METAL_REMEDIATION, name, json!({"lastRemediated": format!("{began:.0}")})).await;
    };

    yard.fail_health_check("cured", strategy.clone()).await;
    after_reboot("cured", 1).await;
    yard.link_node("cured", "bm-cured").await;
    end_wait("cured").await;
    yard.until(Kind::METAL_REMEDIATION, "cured", "has succeeded", |it| it["status"]["phase"] == "Succeeded").await;
    assert!(yard.get(Kind::METAL_MACHINE, "cured").await["status"]["lastRemediatedAt"].is_string());

    yard.fail_health_check("broken", strategy).await;
    for count in [1, 2] {
        after_reboot("broken", count).await;
        end_wait("broken").await;
    }
    yard.until(Kind::METAL_REMEDIATION, "broken", "has given up", |it| it["status"]["phase"] == "Deleting machine")
        .await;
    yard.remove("broken").await;
    yard.create_machine(yard.metal.machine(CLUSTER, "next")).await;
    yard.until_condition(Kind::METAL_MACHINE, "next", Style::New, "HostAssociated", "NoAvailableHost").await;
    assert!(yard.until_waiting("broken", "HostUnfit").await.contains("2 reboots have not cured it"));
    let [cured, broken] = [cured.ledger().since(&before[0]), broken.ledger().since(&before[1])];
    assert_eq!((cured.restarts(), cured.written().len()), (vec![Restart::Reboot], 0));
    assert_eq!(broken.restarts(), [Restart::Reboot; 2]);

    yard.annotate("broken", PERMANENT_ERROR, None).await;
    yard.until(Kind::METAL_HOST, "broken", "is claimed", |it| it["spec"]["consumerRef"]["name"] == "next").await;
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn two_controllers_that_race_give_no_host_to_two_machines_and_no_machine_two_hosts() -> Result<()> {
    const HOSTS: usize = 5;
    let yard = Yard::new().await?;
    let _nothing_is_installed = yard.metal.robot.on_any().hold();
    let controllers = [yard.run(&[])?, yard.run(&[])?];
    for number in 0..2 * HOSTS {
        yard.create_machine(yard.metal.machine(CLUSTER, &format!("m{number}"))).await;
    }
    for controller in &controllers {
        controller.ready().await?;
    }
    // Every machine reaches for each host as it appears.
    for number in 0..HOSTS {
        yard.metal.add_host(&format!("h{number}"), HostConfig::default()).await?;
        yard.until_state(&format!("h{number}"), "preparing").await;
    }

    let has =
        |machine: &&Value, reason| Style::New.find(machine, "HostAssociated").is_some_and(|it| it["reason"] == reason);
    let settled = async || {
        let machines = yard.list(Kind::METAL_MACHINE).await;
        let count = |reason| machines.iter().filter(|machine| has(machine, reason)).count();
        (count("Associated") + count("NoAvailableHost") == 2 * HOSTS && count("Associated") >= HOSTS)
            .then_some(machines)
    };
    let machines = yard.eventually("every machine has a host or has none", settled).await;
    let winners: BTreeSet<_> = machines.iter().filter(|it| has(it, "Associated")).map(|it| it.name()).collect();
    let hosts = yard.list(Kind::METAL_HOST).await;
    assert_eq!(hosts.iter().map(|host| host.text("/spec/consumerRef/name")).collect::<BTreeSet<_>>(), winners);
    assert_eq!(winners.len(), HOSTS);
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_wrong_password_is_tried_once_for_all_hosts_and_a_rate_limit_only_delays() -> Result<()> {
    const NAMES: [&str; 3] = ["a", "b", "c"];
    let yard = Yard::new().await?;
    let robot = &yard.metal.robot;
    yard.patch(Kind::SECRET, SECRET, secret_data(&[(PASSWORD_KEY, "wrong")])).await;
    let mut hosts = Vec::new();
    for name in NAMES {
        hosts.push(yard.add(name, HostConfig::default()).await?.host);
    }
    let _controller = yard.run(&[])?;
    for name in NAMES {
        yard.until_condition(
            Kind::METAL_HOST,
            name,
            Style::Old,
            "RobotCredentialsAvailable",
            "RobotCredentialsInvalid",
        )
        .await;
    }
    assert_eq!((robot.ledger().total(), robot.is_locked_out()), (1, false));

    robot.configure(|config| (config.limits, config.interval) = ([(Action::Reset, 1)].into(), Duration::from_secs(2)));
    yard.patch(Kind::SECRET, SECRET, secret_data(&[(PASSWORD_KEY, &format!("{PASSWORD}\n"))])).await;
    for (name, host) in NAMES.into_iter().zip(hosts) {
        yard.until_provisioned(name).await;
        assert_eq!(host.ledger().restarts(), [Restart::Software, Restart::Reboot]);
    }
    assert_eq!(robot.ledger().errors("UNAUTHORIZED"), 1);
    Ok(())
}
