//! Connecting, probing, rebooting, cloud-init and deprovisioning.

use std::time::Duration;

use herdsman_cloud::{Shell, SshTimeouts};
use herdsman_plan::remote::{self, SshFailure};
use herdsman_sim::host::*;
use herdsman_sim::wait::eventually;

use crate::rig::*;

const BRIEF: Duration = Duration::from_millis(300);

async fn installed(config: HostConfig) -> Rig {
    let pair = KeyPair::generate();
    let authorized_keys = vec![pair.public.clone()];
    let system = Preinstalled { hostname: HOSTNAME.into(), authorized_keys, user_data: BOOTSTRAP.into() };
    let mut rig = Rig::new(HostConfig { preinstalled: Some(system), ..config }).await;
    rig.key = parse(&pair);
    rig
}

#[tokio::test]
async fn each_way_of_not_getting_in_has_its_own_failure() {
    let rig = Rig::new(HostConfig::default()).await;
    let pin = rig.rescue().await.shell.probe().await.unwrap().host_key;
    let connect = async |key, timeouts| Shell::connect(&rig.target(), key, Some(&pin), timeouts).await;
    let stranger = parse(&KeyPair::generate());
    connect(&rig.key, PATIENT).await.unwrap();
    assert_eq!(failure(connect(&stranger, PATIENT).await), SshFailure::KeyRejected);

    rig.rescue().await;
    assert_eq!(failure(connect(&rig.key, PATIENT).await), SshFailure::HostKeyChanged);
    for (ssh, timeouts, expected) in [
        (Ssh::Hang, SshTimeouts { login: BRIEF, ..PATIENT }, SshFailure::Timeout),
        (Ssh::HangUp, PATIENT, SshFailure::Other),
        (Ssh::Refuse, PATIENT, SshFailure::Refused),
        (Ssh::Drop, SshTimeouts { connect: BRIEF, login: BRIEF, ..PATIENT }, SshFailure::Timeout),
    ] {
        rig.host.configure(|config| config.ssh = ssh);
        eventually(&format!("{ssh:?} shows"), async || failure(connect(&rig.key, timeouts).await) == expected).await;
    }
}

#[tokio::test]
async fn a_host_that_hangs_after_the_login_times_out_and_needs_the_reset_button() {
    let rig = installed(HostConfig::default()).await;
    rig.host.until(System::Installed).await;
    let shell = Shell::connect(&rig.target(), &rig.key, None, SshTimeouts { command: BRIEF, ..PATIENT }).await.unwrap();
    let boot = rig.host.boot_id();
    rig.host.freeze();
    assert_eq!(failure(shell.probe().await), SshFailure::Timeout);
    eventually("the connection is closed", async || !shell.is_open()).await;

    rig.host.ask(Restart::Software);
    assert_eq!(rig.host.boot_id(), boot);
    rig.host.ask(Restart::Hardware);
    assert_ne!(Some(rig.visit(System::Installed).await.boot), boot);
}

#[tokio::test]
async fn a_host_can_ignore_a_reboot_miss_its_rescue_and_fall_back_into_it() {
    let rig = installed(HostConfig { ignores_reboot: When::InRescue, ..HostConfig::default() }).await;
    let visit = rig.visit(System::Installed).await;
    rig.host.configure(|config| config.missed_rescues = 1);
    rig.host.arm_rescue([rig.key.public_key()]);
    visit.reboot().await;
    rig.visit(System::Installed).await.reboot().await;
    let visit = rig.visit(System::Rescue).await;
    visit.reboot().await;
    assert_eq!(visit.shell.probe().await.unwrap().boot_id, visit.boot);

    rig.host.configure(|config| config.rescue_fallbacks = 1);
    rig.host.ask(Restart::Software);
    assert_ne!(rig.visit(System::Rescue).await.boot, visit.boot);
    assert_eq!(rig.host.ledger().boots(), [System::Installed, System::Installed, System::Rescue, System::Rescue]);
}

#[tokio::test]
async fn nothing_is_done_to_an_installed_system_without_leave_or_in_another_boot() {
    let rig = installed(HostConfig::default()).await;
    let visit = rig.visit(System::Installed).await;
    let Visit { shell, boot } = &visit;
    assert_eq!(failure(shell.reboot(boot, lapsed(SERVER), &allowed()).await), SshFailure::Lapsed);
    assert_eq!(failure(shell.reboot(boot, cleared("1002"), &allowed()).await), SshFailure::Lapsed);
    assert_eq!(failure(shell.reboot(boot, cleared(SERVER), &deposed()).await), SshFailure::Lapsed);
    assert_eq!(failure(shell.reboot("earlier", cleared(SERVER), &allowed()).await), SshFailure::WrongBoot);
    assert_eq!(failure(shell.deprovision(boot, lapsed(SERVER), &allowed()).await), SshFailure::Lapsed);
    assert_eq!(failure(shell.deprovision("earlier", cleared(SERVER), &allowed()).await), SshFailure::WrongBoot);
    assert_eq!(failure(visit.wipe(&rig.host.wwns()).await), SshFailure::WrongBoot);
    assert_eq!(failure(visit.start_install(&install(&rig.host.wwns())).await), SshFailure::WrongBoot);
    let ledger = rig.host.ledger();
    assert!(ledger.restarts().is_empty() && ledger.written().is_empty() && ledger.runs("kubeadm").is_empty());
}

#[tokio::test]
async fn every_outcome_of_cloud_init_is_told_apart_whatever_its_exit_code() {
    let rig = installed(HostConfig { next_cloud_inits: vec![CloudInit::Interrupted], ..HostConfig::default() }).await;
    let visit = rig.visit(System::Installed).await;
    assert_eq!(visit.shell.cloud_init().await, Ok(remote::CloudInit::Interrupted));
    visit.shell.clean_cloud_init(&visit.boot, &allowed()).await.unwrap();
    visit.reboot().await;

    let visit = rig.visit(System::Installed).await;
    for (simulated, expected) in [
        (CloudInit::Done, remote::CloudInit::Done),
        (CloudInit::Degraded, remote::CloudInit::Done),
        (CloudInit::Running, remote::CloudInit::Running),
        (CloudInit::Disabled, remote::CloudInit::Disabled),
        (CloudInit::Failed, remote::CloudInit::Failed),
    ] {
        rig.host.configure(|config| config.cloud_init = simulated);
        assert_eq!(visit.shell.cloud_init().await, Ok(expected));
    }
}

#[tokio::test]
async fn deprovisioning_takes_the_system_out_of_its_cluster_and_leaves_the_disks() {
    let rig = installed(HostConfig::default()).await;
    let mut changes = rig.hosts.subscribe();
    let visit = rig.visit(System::Installed).await;
    rig.say("mkdir -p /etc/kubernetes/pki /var/lib/etcd/member /var/lib/other").await;
    visit.shell.deprovision(&visit.boot, cleared(SERVER), &allowed()).await.unwrap();

    assert_eq!(rig.say("ls -d /etc/kubernetes /var/lib/*").await, "/var/lib/cloud\n/var/lib/other\n");
    let ledger = rig.host.ledger();
    assert_eq!(["kubeadm", "systemctl", "crictl"].map(|tool| ledger.runs(tool).len()), [1, 1, 3]);
    std::assert_matches!(changes.try_recv(), Ok(Change::Up(_)));
    assert_eq!((changes.try_recv(), rig.written()), (Ok(Change::Down(rig.host.address())), vec![]));
}

#[tokio::test]
async fn a_simulated_host_sees_no_device_network_or_writable_file_of_this_machine() {
    let rig = Rig::new(HostConfig::default()).await;
    rig.rescue().await;
    let look = "find /dev -type b; tail -n +3 /proc/net/dev | grep -v ' lo:'; grep CapEff /proc/self/status
        for path in /usr /bin/bash /dev /sim/tools /sim/programs /sim/in /proc/sys/kernel/hostname; do
          if [[ -w $path ]]; then echo $path; fi
        done";
    assert_eq!(rig.say(look).await, "CapEff:\t0000000000000000\n");
    assert_eq!(rig.say("ls /home /etc").await, "/etc:\nhostname\n");
}
