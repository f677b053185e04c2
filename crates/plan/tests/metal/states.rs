//! A host's way through its states.

use herdsman_api::caph::HostError::{self, Fatal, Permanent, Registration};
use herdsman_api::caph::HostState::*;
use herdsman_api::caph::keys::annotation;
use herdsman_plan::caph::metal::{HostCall, secret_status};
use herdsman_plan::reason::Cause;
use herdsman_plan::remote::{CloudInit, Program, Progress, SshFailure};
use serde_json::json;

use crate::rig::{NAME, Rig, object, rescue, silent, system};

#[test]
fn a_whole_provisioning_takes_six_calls_to_robot_and_then_nothing() {
    let mut rig = Rig::new(Idle);
    rig.host.spec.status.reboot_types.clear();
    rig.run(60).answer(rescue("r", "rescue"));
    rig.run(60).jobs().install = Progress::Succeeded;
    rig.run(10).answer(system("s", NAME));
    assert_eq!((rig.run(10).state(), rig.status().ipv6.as_str()), (Provisioned, "2001:db8::1"));
    assert_eq!(rig.acts(), ["Arm", "sw", "Install", "Rename", "Reboot"]);
    assert_eq!(rig.calls.iter().filter(|call| matches!(call, HostCall::Robot(_))).count(), 6);
    assert!(rig.status().conditions.iter().all(|held| held.reason.is_empty()), "{:?}", rig.status().conditions);
    assert_eq!(rig.step(), None);
}

#[test]
fn failed_installations_start_from_a_fresh_rescue_system_until_the_rounds_are_used_up() {
    let mut rig = Rig::new(ImageInstalling);
    for boot in ["1", "2", "3"] {
        assert_eq!(rig.failure(), None);
        rig.answer(rescue(boot, "rescue"));
        rig.run(20).jobs().install = Progress::Failed("no space".into());
        rig.run(10);
    }
    assert_eq!(rig.acts(), ["Install", "Arm", "Reboot", "Install", "Arm", "Reboot", "Install"]);
    assert_eq!(rig.failure(), Some((Permanent, Cause::InstallFailed)));

    rig.host.spec.status.install_image = None;
    assert_eq!((rig.run(0).state(), rig.status().error_type), (Idle, Permanent));
    assert!(rig.condition("Ready").message.contains("no space"));
    rig.host.metadata.set_annotation(annotation::PERMANENT_ERROR, None);
    assert_eq!((rig.run(0).status().error_type, rig.status().error_message.as_str()), (HostError::None, ""));
}

#[test]
fn another_host_key_within_the_boot_gets_no_secret() {
    let mut rig = Rig::new(ImageInstalling);
    rig.answer(rescue("r", "rescue"));
    rig.run(0).doors.0.as_mut().unwrap().host_key = "another".into();
    rig.jobs().install = Progress::NotStarted;
    assert_eq!(rig.run(10).acts(), ["Install", "Arm", "Reboot"]);
}

#[test]
fn the_operators_command_must_succeed() {
    let mut rig = Rig::new(PreProvisioning);
    rig.settings.hosts.pre_provision = Some(Program("/check".into()));
    rig.answer(rescue("r", "rescue"));
    rig.jobs().pre_provision = Progress::Running;
    assert_eq!(rig.run(60).state(), PreProvisioning);
    rig.jobs().pre_provision = Progress::Failed("exit code 1".into());
    assert_eq!((rig.run(10).failure(), rig.acts()), (Some((Permanent, Cause::HostUnfit)), vec![]));
}

#[test]
fn the_image_command_has_a_limit_that_works() {
    let mut rig = Rig::new(ImageInstalling);
    let image = rig.host.spec.status.install_image.as_mut().unwrap();
    (image.image_url_command, image.image.url) = ("install".into(), "oci://r/i:t".into());
    rig.answer(rescue("r", "rescue"));
    assert_eq!(rig.run(1190).failure(), None);
    assert_eq!((rig.run(20).failure(), rig.acts()), (Some((Fatal, Cause::InstallFailed)), vec!["ImageCommand".into()]));
}

#[test]
fn cloud_init_gets_one_more_boot_and_a_limit() {
    let cases: [(_, &[&str]); 4] = [
        (CloudInit::Disabled, &["Reboot"]),
        (CloudInit::Interrupted, &["CleanCloudInit", "Reboot"]),
        (CloudInit::Failed, &[]),
        (CloudInit::Running, &[]),
    ];
    for (state, acts) in cases {
        let mut rig = Rig::new(EnsureProvisioned);
        rig.answer(system("1", NAME));
        rig.cloud_init = state;
        rig.run(60).answer(system("2", NAME));
        assert_eq!(rig.run(2700).failure(), Some((Fatal, Cause::CloudInitFailed)));
        assert_eq!(rig.acts(), acts);
    }
}

#[test]
fn a_secret_is_hashed_as_the_original_does_it() {
    let secret = object(json!({ "data": { "b": "Pz8/", "a": "MQ==" } }));
    // printf '{"a":"MQ==","b":"Pz8/"}' | openssl sha256 -binary | base64
    assert_eq!(secret_status(&secret).credentials_data_hash, "Iw1aSbK5pK4UqPuHpL99lJG6j8sAThgqDHx47Y3UjyI=");
}

#[test]
fn a_new_key_restarts_an_installation_and_is_only_reported_afterwards() {
    for (state, then, error) in
        [(ImageInstalling, Registering, HostError::SshReboot), (Provisioned, Provisioned, Registration)]
    {
        let mut rig = Rig::new(state);
        rig.answer(rescue("r", "rescue"));
        rig.run(0).secret.data.insert("key".into(), "new".into());
        assert_eq!((rig.run(0).state(), rig.status().error_type), (then, error));
    }
}

#[test]
fn kubeadm_is_reset_only_on_the_machines_own_system_and_never_holds_a_release_up() {
    let cases: [(_, &[&str]); 4] = [
        (system("s", NAME), &["Rename", "Deprovision"]),
        (system("s", "bm-stranger"), &["Rename"]),
        (rescue("r", NAME), &["Rename"]),
        (silent(SshFailure::Refused), &["Rename"]),
    ];
    for (reply, acts) in cases {
        let mut rig = Rig::on_rung(EnsureProvisioned, HostError::HardwareReset, 600);
        assert_eq!(rig.run(0).status().error_type, Fatal);
        rig.answer(reply);
        rig.host.spec.status.install_image = None;
        assert_eq!(rig.run(0).acts(), acts);
        assert_eq!((rig.state(), rig.status().error_message.as_str()), (Idle, ""));
        assert_eq!(rig.status().conditions.iter().map(|held| &held.kind).collect::<Vec<_>>(), ["Ready"]);
    }
}

#[test]
fn a_host_that_its_machine_does_not_name_is_neither_reset_nor_written() {
    for state in [Preparing, ImageInstalling] {
        let mut rig = Rig::new(state);
        rig.answer(rescue("r", "rescue"));
        rig.metal.metadata.set_annotation(annotation::HOST, Some("ns/other"));
        assert!(rig.run(60).acts().iter().all(|act| act == "Arm"), "{:?}", rig.acts());
        assert_eq!(rig.status().v1beta2.condition("Waiting").unwrap().reason, "HostUnclaimed");
    }
}

#[test]
fn a_host_whose_cluster_has_moved_on_is_neither_reset_nor_written_even_when_it_is_released() {
    for state in [Preparing, ImageInstalling, EnsureProvisioned, Provisioned] {
        let mut rig = Rig::new(state);
        rig.supersede_cluster();
        rig.host.metadata.set_annotation(annotation::REBOOT, Some(""));
        rig.answer(if state == Provisioned { system("s", NAME) } else { rescue("r", "rescue") });
        assert_eq!(rig.run(3600).state(), state);
        rig.host.spec.status.install_image = None;
        assert_eq!((rig.run(60).state(), &rig.calls), (Idle, &Vec::new()), "{state}");
    }
}
