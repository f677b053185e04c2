//! What keeps a disk from being written.

use herdsman_api::caph::HostError::{Fatal, Permanent, Registration};
use herdsman_api::caph::HostState::{ImageInstalling, Provisioned, Registering};
use herdsman_api::caph::keys::annotation;
use herdsman_plan::caph::metal::{HostCall, Memo, ShellCall};
use herdsman_plan::fence::{Refusal, Writing, clear_host_wipe};
use herdsman_plan::reason::Cause;
use herdsman_plan::remote::{DiskFacts, FoundSystem, Raid, Smart, SystemKind, WipeDisks};
use serde_json::json;

use crate::rig::{DATA, ROOT, Rig, object, rescue};

fn installing() -> Rig {
    let mut rig = Rig::new(ImageInstalling);
    rig.answer(rescue("r", "rescue"));
    rig
}

fn span_both(facts: &mut DiskFacts) {
    facts.raids.push(Raid { name: "md0".into(), members: vec![DATA.into(), ROOT.into()] });
}

#[test]
fn an_unfit_disk_sets_the_host_aside_before_any_write_and_is_named() {
    type Spoil = fn(&mut DiskFacts);
    let cases: [(Spoil, &str, &str); 6] = [
        (|facts| facts.disks[0].health.as_mut().unwrap().smart = Smart::Failed, "CheckDiskFailed", ROOT),
        (|facts| facts.disks[0].health.as_mut().unwrap().read_kib_per_second = Some(39_999), "CheckDiskFailed", ROOT),
        (|facts| facts.disks[0].has_lvm = true, "LinuxOnOtherDiskFound", ROOT),
        (
            |facts| facts.disks[1].systems.push(FoundSystem { partition: "sdb1".into(), kind: SystemKind::Efi }),
            "LinuxOnOtherDiskFound",
            DATA,
        ),
        (span_both, "LinuxOnOtherDiskFound", DATA),
        (|facts| drop(facts.disks.remove(0)), "NoStorageDeviceFound", ROOT),
    ];
    for (spoil, word, wwn) in cases {
        let mut rig = installing();
        spoil(&mut rig.facts);
        assert_eq!((rig.run(60).failure(), rig.acts()), (Some((Permanent, Cause::DisksUnfit)), vec![]));
        assert_eq!(rig.condition("ProvisionSucceeded").reason, word);
        assert!(rig.status().error_message.contains(wwn), "{}", rig.status().error_message);
    }
}

#[test]
fn a_slow_disk_passes_if_it_spins_or_the_check_is_waived() {
    let ways: [fn(&mut Rig); 3] = [
        |rig| rig.facts.disks[0].disk.rotational = true,
        |rig| rig.metal.spec.skip_check_disk = true,
        |rig| rig.host.metadata.set_annotation(annotation::IGNORE_CHECK_DISK, Some("")),
    ];
    for way in ways {
        let mut rig = installing();
        rig.facts.disks[0].health.as_mut().unwrap().read_kib_per_second = Some(20_000);
        way(&mut rig);
        assert_eq!(rig.run(0).acts(), ["Install"]);
    }
}

#[test]
fn a_raid_over_exactly_the_root_disks_is_installed_over() {
    let mut rig = installing();
    rig.host.spec.root_device_hints = Some(object(json!({ "raid": { "wwn": [ROOT, DATA] } })));
    rig.host.spec.status.install_image.as_mut().unwrap().swraid = 1;
    span_both(&mut rig.facts);
    let Some(HostCall::Shell(_, _, ShellCall::Install(install, _))) = rig.run(0).calls.last() else { panic!() };
    assert_eq!((&install.wwns[..], install.layout.raid_level), (&[ROOT.to_owned(), DATA.into()][..], Some(0)));
}

#[test]
fn the_wipe_that_is_asked_for_happens_once_and_a_bad_one_never() {
    let mut rig = installing();
    span_both(&mut rig.facts);
    rig.host.metadata.set_annotation(annotation::WIPE_DISK, Some(&format!(" {DATA}  {ROOT}\n")));
    assert_eq!(rig.run(60).acts(), ["Wipe", "Install"]);
    assert_eq!(rig.host.metadata.annotation(annotation::WIPE_DISK), None);

    let mut rig = installing();
    rig.host.metadata.set_annotation(annotation::WIPE_DISK, Some("eui.data /dev/sda"));
    assert_eq!((rig.run(60).acts(), rig.condition("ProvisionSucceeded").reason.as_str()), (vec![], "WipeDiskFailed"));
}

#[test]
fn bad_hints_keep_the_host_waiting_in_rescue_at_no_cost_until_they_are_mended() {
    let raid = |wwns: &[&str]| json!({ "raid": { "wwn": wwns } });
    let both = json!({ "wwn": ROOT, "raid": { "wwn": [ROOT, DATA] } });
    for hints in [json!(null), json!({}), both, raid(&[ROOT]), json!({ "wwn": "eui.other" })] {
        let mut rig = Rig::new(Registering);
        rig.answer(rescue("r", "rescue"));
        rig.host.spec.root_device_hints = object(hints);
        assert_eq!((rig.run(9000).state(), rig.status().error_type), (Registering, Registration));
        assert!(rig.looks.len() < 5 && rig.acts().is_empty());
        rig.host.spec.root_device_hints = object(json!({ "wwn": ROOT }));
        assert_eq!(rig.run(0).acts(), ["Install"]);
    }
    let mut rig = installing();
    rig.host.spec.root_device_hints = object(raid(&[ROOT, DATA]));
    assert_eq!(rig.run(0).failure(), Some((Fatal, Cause::HintsUnusable)));
}

#[test]
fn the_fence_clears_only_hinted_disks_of_a_host_whose_claim_was_just_confirmed() {
    let (root, data) = ([ROOT.to_owned()], [DATA.to_owned()]);
    let verdict = |edit: fn(&mut Rig), writing| {
        let mut rig = installing();
        Memo { confirmed_at: Some(rig.now), ..Memo::default() }.store(&mut rig.host);
        edit(&mut rig);
        clear_host_wipe(&rig.host, Some(&rig.metal), writing, "", &rig.standing, rig.now)
            .map(|it| it.vm_id().to_owned())
    };
    assert_eq!(verdict(|_| {}, Writing::Image(&root)), Ok("7".into()));
    assert_eq!(verdict(|rig| rig.now += herdsman_plan::fence::FRESH, Writing::Image(&root)), Err(Refusal::StaleRead));
    for refused in [
        verdict(|_| {}, Writing::Image(&data)),
        verdict(|_| {}, Writing::Erase(&WipeDisks::All)),
        verdict(|_| {}, Writing::NodeState),
        verdict(|rig| rig.host.spec.status.provisioning_state = Provisioned, Writing::Image(&root)),
        verdict(|rig| rig.host.spec.consumer_ref = None, Writing::Image(&root)),
        verdict(|rig| rig.metal.metadata.set_annotation(annotation::HOST, Some("ns/other")), Writing::Image(&root)),
    ] {
        std::assert_matches!(refused, Err(Refusal::NotOurs(_)));
    }
}
