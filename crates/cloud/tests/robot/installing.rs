//! installimage, the image command and the pre-provision command.

use herdsman_plan::remote::*;
use herdsman_sim::hcloud::{self, Hcloud, HcloudConfig};
use herdsman_sim::host::{Booted, Change, Disk, HostConfig, IMAGE_COMMAND, IMAGE_PATH, Installer, System};
use herdsman_sim::wait::eventually;

use crate::rig::*;

/// Everything that could end a quotation or a here-document, and bytes that are not text.
const HOSTILE: &[u8] = b"'\"`reboot` $(reboot) \\\nEOF\nEOF_VIA_SSH\n\0\xff\r\n very-secret-join-token";

async fn booted(rig: &Rig) -> Booted {
    let Some(Change::Up(booted)) = rig.hosts.subscribe().recv().await else { panic!("no system came up") };
    booted
}

fn command(program: Program, devices: Devices) -> ImageCommand {
    let url = "oci://me:hunter2@a.example/it's $(reboot)".into();
    ImageCommand { program, url, name: HOSTNAME.into(), devices, bootstrap_data: HOSTILE.into() }
}

async fn start_command(visit: &Visit, command: &ImageCommand) -> Result<(), SshError> {
    let token = "it's hunter2\n".into();
    visit.shell.start_image_command(&visit.boot, command, Some(&token), cleared(SERVER), &allowed()).await
}

#[tokio::test]
async fn an_install_writes_the_disk_with_the_wwn_and_hands_over_the_bootstrap_data_untouched() {
    let rig = Rig::new(HostConfig::default()).await;
    let (visit, wwns) = (rig.rescue().await, rig.host.wwns());
    rig.host.configure(|config| config.disk_names_reversed = true);
    let bootstrap_data = HOSTILE.repeat(4000);
    let install = Install {
        bootstrap_data: bootstrap_data.clone().into(),
        post_install_script: "\u{feff}set -axv\r\necho made >/etc/mark\r\nfalse # no line end".into(),
        ..install(&wwns[..1])
    };
    assert_eq!(visit.install(&install).await, Progress::Succeeded);
    assert_eq!(rig.written(), wwns[..1]);
    let renamed = visit.shell.probe().await.unwrap();
    assert_eq!((&*renamed.hostname, renamed.is_rescue), (HOSTNAME, true));
    assert_eq!(rig.say("grep -c herdsman_user_data= installimage-wrapper.sh.log").await, "0\n");

    visit.reboot().await;
    let probe = rig.visit(System::Installed).await.shell.probe().await.unwrap();
    assert_eq!((&*probe.hostname, probe.is_rescue, &probe.jobs), (HOSTNAME, false, &Jobs::default()));
    let booted = booted(&rig).await;
    assert!(booted.user_data == bootstrap_data && booted.boot_id == probe.boot_id && probe.boot_id != visit.boot);
    assert_eq!(rig.say("cat /etc/mark; stat -c %a /var/lib/cloud/seed/*/user-data").await, "made\n600\n");
    rig.assert_no_command_line_has(&["very-secret"]);
}

#[tokio::test]
async fn the_configuration_has_the_hinted_drives_in_the_system_s_order_and_every_kind_of_line() {
    let rig = Rig::new(HostConfig { disks: [(); 3].map(|()| Disk::default()).into(), ..HostConfig::default() }).await;
    let (visit, wwns) = (rig.rescue().await, rig.host.wwns());
    let [group, name, mount, file_system, size] = ["vg0", "root", "/", "ext4", "10G"].map(String::from);
    let layout = Layout {
        raid_level: Some(1),
        partitions: vec![partition("btrfs.1", "btrfs", " 20G\n"), partition("lvm", "vg0", "all")],
        logical_volumes: vec![LogicalVolume { group, name, mount, file_system, size }],
        subvolumes: vec![Subvolume { volume: "btrfs.1".into(), name: "@home".into(), mount: "/home".into() }],
    };
    let install = Install { layout, ..install(&[wwns[2].clone(), wwns[0].clone()]) };
    assert_eq!(visit.install(&install).await, Progress::Succeeded);
    let expected = format!(
        "DRIVE1 /dev/sda\nDRIVE2 /dev/sdc\nHOSTNAME {HOSTNAME}\nSWRAID 1\nSWRAIDLEVEL 1\nPART btrfs.1 btrfs 20G\n\
         PART lvm vg0 all\nLV vg0 root / ext4 10G\nSUBVOL btrfs.1 @home /home\nIMAGE {IMAGE_PATH}\n"
    );
    assert_eq!(rig.say("cat /autosetup").await, expected);
    assert!(rig.written().len() == 2 && !rig.written().contains(&wwns[1]));
}

#[tokio::test]
async fn an_install_with_hostile_values_or_without_leave_never_starts() {
    let rig = Rig::new(HostConfig::default()).await;
    let (visit, good) = (rig.rescue().await, install(&rig.host.wwns()[..1]));
    for value in ["all\nDRIVE2 /dev/sdb", "all crypt", "a[$(reboot)]", "`reboot`", "1\rG", "PASSWD", ""] {
        let mut bad = good.clone();
        bad.layout.partitions[1].size = value.into();
        let error = visit.start_install(&bad).await.unwrap_err();
        assert!(error.failure == SshFailure::BadSpec && error.message.contains("partitions[1].size"), "{error}");
        let bad = Install { hostname: value.into(), ..good.clone() };
        assert_eq!(failure(visit.start_install(&bad).await), SshFailure::BadSpec);
    }
    let Visit { shell, boot } = &visit;
    assert_eq!(failure(visit.start_install(&install(&["0xmissing".into()])).await), SshFailure::CommandFailed);
    assert_eq!(
        failure(shell.start_install("earlier", &good, cleared(SERVER), &allowed()).await),
        SshFailure::WrongBoot
    );
    assert_eq!(failure(shell.start_install(boot, &good, lapsed(SERVER), &allowed()).await), SshFailure::Lapsed);
    assert_eq!((visit.jobs().await, rig.written()), (Jobs::default(), vec![]));
}

#[tokio::test]
async fn an_install_outlives_its_connection_runs_once_per_boot_and_excludes_other_writers() {
    let rig = Rig::new(HostConfig { installer: Installer::Held, ..HostConfig::default() }).await;
    let wwns = rig.host.wwns();
    let (visit, job) = (rig.rescue().await, install(&wwns[..1]));
    futures::future::try_join_all((0..4).map(|_| visit.start_install(&job))).await.unwrap();
    drop(visit);

    let visit = rig.visit(System::Rescue).await;
    assert_eq!(visit.jobs().await.install, Progress::Running);
    assert_eq!(failure(visit.wipe(&wwns).await), SshFailure::CommandFailed);
    let rival = command(rig.program("write", IMAGE_COMMAND), Devices::NamesOf(wwns.clone()));
    assert_eq!(failure(start_command(&visit, &rival).await), SshFailure::CommandFailed);
    rig.host.configure(|config| config.installer = Installer::Works);
    assert_eq!(visit.outcome(|jobs| jobs.install).await, Progress::Succeeded);
    assert_eq!(visit.install(&job).await, Progress::Succeeded);
    assert_eq!((rig.host.ledger().runs("installimage").len(), rig.written()), (1, wwns[..1].to_vec()));
}

#[tokio::test]
async fn a_failed_install_gives_installimage_s_cause_and_nothing_that_the_user_s_script_printed() {
    let rig = Rig::new(HostConfig::default()).await;
    let good = install(&rig.host.wwns()[..1]);
    let script = |text: &str| Install { post_install_script: text.into(), ..good.clone() };
    let mut rootless = good.clone();
    rootless.layout.partitions.pop();
    for (job, expected) in [
        (rootless, "ERROR: there is no partition for /"),
        (script("echo ERROR: hunter2; exit 3"), "exit code = 3"),
        (script("exit 0"), "did not finish"),
        (script("set -v; cat <<NEVER_CLOSED"), "did not finish"),
    ] {
        let cause = cause(rig.rescue().await.install(&job).await);
        assert!(cause.contains(expected) && !cause.contains("hunter2"), "{cause}");
    }
}

#[tokio::test]
async fn an_install_that_caph_began_is_followed_to_its_end_and_not_repeated() {
    let rig = Rig::new(HostConfig::default()).await;
    let begin = format!(
        "printf 'DRIVE1 /dev/sda\\nHOSTNAME theirs\\nPART / ext4 all\\nIMAGE {IMAGE_PATH}\\n' >/autosetup
        printf '#!/bin/bash\\necho POST_INSTALL_SCRIPT_FINISHED\\n' >post-install.sh
        printf '#!/bin/bash\\necho x | .oldroot/nfs/install/installimage -a -c /autosetup -x /root/post-install.sh\\n' \
            >installimage-wrapper.sh
        chmod +x *.sh
        nohup /root/installimage-wrapper.sh >installimage-wrapper.sh.log 2>&1 </dev/null &"
    );
    for (round, fate) in [Installer::Works, Installer::Fails].into_iter().enumerate() {
        rig.host.configure(|config| config.installer = Installer::Held);
        let visit = rig.rescue().await;
        rig.say(&begin).await;
        eventually("installimage runs", async || rig.host.ledger().runs("installimage").len() > round).await;
        visit.start_install(&install(&rig.host.wwns()[1..])).await.unwrap();
        assert_eq!(visit.jobs().await.install, Progress::Running);
        rig.host.configure(|config| config.installer = fate);
        assert_eq!(visit.outcome(|jobs| jobs.install).await == Progress::Succeeded, fate == Installer::Works);
    }
    assert_eq!(rig.written(), rig.host.wwns()[..1]);
}

#[tokio::test]
async fn the_image_command_gets_its_four_arguments_its_token_and_the_bootstrap_data() {
    let rig = Rig::new(HostConfig { disk_names_reversed: true, ..HostConfig::default() }).await;
    let wwns = rig.host.wwns();
    let noting = "#!/bin/bash\nprintf '%s|' \"$@\" \"$OCI_REGISTRY_AUTH_TOKEN\" >/root/seen\n";
    let program = rig.program("write", &format!("{noting}{IMAGE_COMMAND}"));
    for (devices, expected) in [
        (Devices::CloudDisk, "sda".into()),
        (Devices::Wwns(wwns.clone()), wwns.join(" ")),
        (Devices::NamesOf(wwns[..1].into()), "sdb".into()),
    ] {
        let visit = rig.rescue().await;
        start_command(&visit, &command(program.clone(), devices)).await.unwrap();
        assert_eq!(visit.outcome(|jobs| jobs.image_command).await, Progress::Succeeded);
        assert_eq!(visit.jobs().await.image_message, "writing the image");
        let url = "oci://me:hunter2@a.example/it's $(reboot)";
        assert_eq!(
            rig.say("cat seen").await,
            format!("{url}|/root/bootstrap.data|{HOSTNAME}|{expected}|it's hunter2|")
        );
    }
    rig.host.restart();
    assert_eq!(booted(&rig).await.user_data, HOSTILE);
    rig.assert_no_command_line_has(&["hunter2", "very-secret"]);
}

#[tokio::test]
async fn only_the_last_line_tells_whether_an_image_command_succeeded_whoever_started_it() {
    let rig = Rig::new(HostConfig::default()).await;
    for (body, succeeds) in [("echo IMAGE_URL_DONE; exit 7", true), ("echo IMAGE_URL_DONE; echo hunter2", false)] {
        let visit = rig.rescue().await;
        let ours = command(rig.program("write", &format!("#!/bin/bash\n{body}")), Devices::CloudDisk);
        let stale = visit.shell.start_image_command(&visit.boot, &ours, None, lapsed(SERVER), &allowed()).await;
        assert_eq!((failure(stale), visit.jobs().await), (SshFailure::Lapsed, Jobs::default()));
        start_command(&visit, &ours).await.unwrap();
        let outcome = visit.outcome(|jobs| jobs.image_command).await;
        assert!((outcome == Progress::Succeeded) == succeeds && !format!("{outcome:?}").contains("hunter2"));

        let visit = rig.rescue().await;
        let begin = format!(
            "mkfifo go; echo 'read <go; {body}' >image-url-command; echo '{{\"mess' >output.json
            bash image-url-command >image-url-command.log </dev/null & echo $! >image-url-command.pid"
        );
        rig.say(&begin).await;
        start_command(&visit, &ours).await.unwrap();
        assert_eq!(visit.jobs().await, Jobs { image_command: Progress::Running, ..Jobs::default() });
        rig.say("echo >go").await;
        assert_eq!(visit.outcome(|jobs| jobs.image_command).await, outcome);
    }
}

#[tokio::test]
async fn the_pre_provision_command_runs_once_under_its_own_name_and_its_exit_code_counts() {
    let rig = Rig::new(HostConfig::default()).await;
    for (ending, expected) in [("", None), ("exit 9", Some("exit code 9")), ("kill -9 $PPID", Some("137"))] {
        let visit = rig.rescue().await;
        let program = rig.program("it's a check", &format!("#!/bin/bash\necho \"$0 $#\" >>/root/runs\n{ending}"));
        for _ in 0..2 {
            visit.shell.start_pre_provision(&visit.boot, &program, &allowed()).await.unwrap();
        }
        match (visit.outcome(|jobs| jobs.pre_provision).await, expected) {
            (outcome, None) => assert_eq!(outcome, Progress::Succeeded),
            (outcome, Some(expected)) => assert!(cause(outcome).contains(expected)),
        }
        assert_eq!(rig.say("cat runs").await, "/root/it's a check 0\n");
    }
    let visit = rig.rescue().await;
    let absent = Program(rig.program("there", "").0.with_file_name("absent"));
    assert_eq!(failure(visit.shell.start_pre_provision(&visit.boot, &absent, &allowed()).await), SshFailure::BadSpec);
}

#[tokio::test]
async fn a_cloud_server_boots_into_rescue_is_written_by_the_image_command_and_reboots_into_its_system() {
    let (rig, cloud) = (Rig::new(HostConfig::default()).await, Hcloud::start(HcloudConfig::default()).await);
    let backing = rig.hosts.back(&cloud, HostConfig::default());
    let server = cloud.plant_server(hcloud::Server::new("plain"));
    let host = eventually("the server has a host", async || backing.get(server.id)).await;
    host.until(System::Installed).await;
    cloud.edit_server(server.id, |server| {
        server.rescue_until = Some(jiff::Timestamp::MAX);
        server.rescue_keys = vec![hcloud::SshKey::new("rescue", rig.key.public_key())];
    });
    cloud.boot(server.id);

    let rig = Rig { host, ..rig };
    let visit = rig.visit(System::Rescue).await;
    start_command(&visit, &command(rig.program("write", IMAGE_COMMAND), Devices::CloudDisk)).await.unwrap();
    assert_eq!(visit.outcome(|jobs| jobs.image_command).await, Progress::Succeeded);
    visit.reboot().await;
    let Booted { address, hostname, user_data, .. } = booted(&rig).await;
    assert_eq!((Some(address), &*hostname, &*user_data), (server.ipv4, HOSTNAME, HOSTILE));
    assert!(cloud.server(server.id).unwrap().runs(hcloud::System::Disk));
    cloud.delete(server.id);
    rig.host.until(System::Off).await;
}
