//! The ladder, case by case: what is done on each rung, for each answer, before and after each limit.

use herdsman_api::caph::HostError::{
    self, ConnectionRefused, Fatal, HardwareReset, Permanent, SoftwareReset, SshReboot,
};
use herdsman_api::caph::HostState::{EnsureProvisioned, Provisioned, Registering};
use herdsman_api::caph::keys::annotation;
use herdsman_plan::caph::metal::{Boot, Memo};
use herdsman_plan::fault::Fault;
use herdsman_plan::reason::Cause;
use herdsman_plan::remote::SshFailure::{KeyRejected, Other, Refused, Timeout};
use herdsman_plan::remote::{CloudInit, Progress};

use crate::rig::{NAME, Reply, Rig, rescue, silent, system};

const NO_RUNG: HostError = HostError::None;
const NOTHING: [&str; 0] = [];

/// A freshly installed host, some seconds after a rung, whose doors give these answers.
fn installed(rung: HostError, seconds: i64, rescue: Reply, system: Reply) -> Rig {
    let mut rig = Rig::on_rung(EnsureProvisioned, rung, seconds);
    rig.doors = (rescue, system);
    rig
}

fn in_rescue(rung: HostError, seconds: i64) -> Rig {
    installed(rung, seconds, rescue("r", "rescue"), silent(KeyRejected))
}

fn dark(rung: HostError, seconds: i64) -> Rig {
    installed(rung, seconds, silent(Timeout), silent(Timeout))
}

#[track_caller]
fn assert_waits(mut rig: Rig) {
    let rung = rig.status().error_type;
    rig.run(0);
    assert_eq!((rig.acts(), rig.state(), rig.failure()), (vec![], EnsureProvisioned, None));
    assert_eq!(rig.status().error_type, if rung == ConnectionRefused { NO_RUNG } else { rung });
}

#[test]
fn nothing_is_sent_after_the_hardware_reset_and_rescue_is_named_at_its_end() {
    let mut rig = in_rescue(HardwareReset, 20);
    assert_eq!(rig.run(570).failure(), None);
    assert_eq!(rig.run(20).failure(), Some((Fatal, Cause::StillInRescue)));
    assert_eq!(rig.acts(), NOTHING);
    assert!(!rig.host.metadata.annotations.contains_key(annotation::PERMANENT_ERROR));
}

#[test]
fn rescue_may_answer_during_the_grace() {
    [NO_RUNG, SoftwareReset].into_iter().for_each(|rung| assert_waits(in_rescue(rung, 14)));
}

#[test]
fn rescue_after_the_grace_is_disarmed_and_gets_the_weakest_reset_on_offer() {
    for rung in [NO_RUNG, SshReboot, ConnectionRefused] {
        let mut rig = in_rescue(rung, 15);
        assert_eq!(rig.run(0).acts(), ["Disarm", "sw"]);
        assert_eq!((rig.status().error_type, rig.status().reboot_triggered_at), (SoftwareReset, Some(rig.now.into())));
    }
    let mut rig = in_rescue(NO_RUNG, 15);
    rig.host.spec.status.reboot_types = vec!["hw".into(), "power".into()];
    assert_eq!(rig.run(0).acts(), ["Disarm", "hw"]);
}

#[test]
fn the_software_reset_gets_ten_minutes_in_which_robot_is_left_alone() {
    let mut rig = in_rescue(NO_RUNG, 15);
    assert_eq!(rig.run(595).calls.len(), 2);
    assert!((55..=65).contains(&rig.looks.len()), "{}", rig.looks.len());
}

#[test]
fn rescue_after_the_software_reset_has_had_its_time_gets_the_hardware_reset() {
    assert_waits(in_rescue(SoftwareReset, 599));
    assert_eq!(in_rescue(SoftwareReset, 600).run(0).acts(), ["Disarm", "hw"]);
}

#[test]
fn any_other_answer_at_the_rescue_door_leaves_it_to_the_installed_system() {
    for reply in [silent(Timeout), silent(Refused), silent(KeyRejected), silent(Other), system("s", "other")] {
        assert_waits(installed(NO_RUNG, 60, reply.clone(), silent(Refused)));
        assert_eq!(installed(SoftwareReset, 60, reply, system("s", NAME)).run(0).state(), Provisioned);
    }
}

#[test]
fn a_host_that_forbids_logins_is_accepted_once_it_cannot_be_in_rescue() {
    for rung in [NO_RUNG, SoftwareReset, HardwareReset] {
        let mut rig = installed(rung, 1, silent(KeyRejected), silent(Other));
        rig.forbid_ssh();
        assert_eq!((rig.run(0).state(), rig.status().error_type), (Provisioned, NO_RUNG));
        assert!(rig.looks.iter().all(|ask| !ask.system && !ask.cloud_init));
    }
    let mut rig = dark(NO_RUNG, 0);
    rig.forbid_ssh();
    assert_eq!(rig.run(290).state(), EnsureProvisioned);
    assert_eq!(rig.run(20).state(), Provisioned);
}

#[test]
fn a_host_that_forbids_logins_is_caught_returning_to_rescue() {
    let mut rig = dark(NO_RUNG, 0);
    rig.forbid_ssh();
    rig.run(120).answer(rescue("again", "rescue"));
    assert_eq!(rig.run(1300).acts(), ["Disarm", "sw", "Disarm", "hw"]);
    assert_eq!(rig.failure(), Some((Fatal, Cause::StillInRescue)));
}

#[test]
fn the_wanted_hostname_clears_rung_and_clock_and_leads_to_cloud_init() {
    for rung in [NO_RUNG, SoftwareReset, HardwareReset] {
        let mut rig = installed(rung, 1, silent(KeyRejected), system("s", NAME));
        rig.cloud_init = CloudInit::Running;
        assert_eq!(rig.run(700).state(), EnsureProvisioned);
        assert_eq!((rig.status().error_type, rig.status().reboot_triggered_at), (NO_RUNG, None));
        rig.cloud_init = CloudInit::Done;
        assert_eq!((rig.run(10).state(), rig.acts()), (Provisioned, vec![]));
    }
}

#[test]
fn nothing_else_counts_during_the_grace() {
    for rung in [NO_RUNG, SoftwareReset, HardwareReset] {
        assert_waits(installed(rung, 14, silent(Timeout), system("s", "other")));
        assert_waits(dark(rung, 14));
    }
}

#[test]
fn the_hardware_reset_gets_ten_minutes_whatever_answers() {
    assert_waits(dark(HardwareReset, 599));
    assert_waits(installed(HardwareReset, 599, silent(Timeout), system("s", "other")));
}

#[test]
fn another_hostname_after_the_hardware_reset_is_fatal_and_both_are_named() {
    let mut rig = installed(HardwareReset, 600, silent(Timeout), system("s", "other"));
    assert_eq!(rig.run(0).failure(), Some((Fatal, Cause::WrongHostname)));
    assert!(rig.status().error_message.contains(r#""other", not "bm-m""#));
}

#[test]
fn silence_after_the_hardware_reset_is_fatal_under_its_own_cause() {
    let causes = [
        (Timeout, Cause::SshTimedOut),
        (Refused, Cause::SshRefused),
        (KeyRejected, Cause::SshKeyRejected),
        (Other, Cause::SshFailed),
    ];
    for (failure, cause) in causes {
        let mut rig = installed(HardwareReset, 600, silent(Timeout), silent(failure));
        assert_eq!(rig.run(0).failure(), Some((Fatal, cause)));
        assert!(!rig.status().error_message.contains("hostname"));
        assert_eq!(rig.condition("ProvisionSucceeded").reason, "RebootTimedOut");
    }
}

#[test]
fn another_hostname_on_a_lower_rung_is_fatal_after_the_grace_without_a_reset() {
    for rung in [NO_RUNG, SoftwareReset] {
        let mut rig = installed(rung, 15, silent(Timeout), system("s", "other"));
        assert_eq!((rig.run(0).failure(), rig.acts()), (Some((Fatal, Cause::WrongHostname)), vec![]));
    }
}

#[test]
fn silence_after_the_software_reset_has_had_its_time_gets_the_hardware_reset() {
    assert_eq!(dark(SoftwareReset, 600).run(0).acts(), ["Disarm", "hw"]);
}

#[test]
fn silence_for_eight_minutes_after_the_installation_gets_the_first_reset() {
    assert_eq!(dark(NO_RUNG, 480).run(0).acts(), ["Disarm", "sw"]);
}

#[test]
fn silence_or_rescue_at_the_systems_door_is_waited_out() {
    for (rung, seconds) in [(NO_RUNG, 479), (ConnectionRefused, 479), (SoftwareReset, 599)] {
        assert_waits(dark(rung, seconds));
        assert_waits(installed(rung, seconds, silent(Other), rescue("r", "rescue")));
    }
}

#[test]
fn a_rescue_system_is_known_under_the_final_hostname_and_by_its_boot_alone() {
    assert_eq!(installed(NO_RUNG, 15, rescue("r", NAME), rescue("r", NAME)).run(0).acts(), ["Disarm", "sw"]);
    let mut rig = installed(NO_RUNG, 15, system("r", NAME), system("r", NAME));
    let left = Boot { id: "r".into(), host_key: String::new(), is_rescue: true };
    Memo { left: Some(left), ..Memo::default() }.store(&mut rig.host);
    assert_eq!((rig.run(0).acts(), rig.state()), (vec!["Disarm".into(), "sw".into()], EnsureProvisioned));
}

#[test]
fn paused_time_does_not_count() {
    let mut rig = dark(SoftwareReset, 300);
    rig.run(0).cluster.spec.paused = true;
    let looks = rig.looks.len();
    assert_eq!(rig.run(5000).looks.len(), looks);
    rig.restart();
    rig.cluster.spec.paused = false;
    assert_eq!(rig.run(295).acts(), NOTHING);
    assert_eq!(rig.run(10).acts(), ["Disarm", "hw"]);
}

#[test]
fn frozen_time_does_not_count() {
    let mut rig = dark(SoftwareReset, 900);
    rig.standing.past_freezes = vec![(rig.now - jiff::SignedDuration::from_secs(600), rig.now)];
    assert_eq!(rig.run(295).acts(), NOTHING);
    assert_eq!(rig.run(10).acts(), ["Disarm", "hw"]);
}

#[test]
fn a_throttled_reset_is_still_owed_after_a_restart_and_its_time_starts_when_it_is_sent() {
    let mut rig = dark(SoftwareReset, 600);
    rig.reset_fault = Some(Fault::Throttled);
    assert_eq!((rig.run(3000).acts(), rig.failure()), (vec!["Disarm".into()], None));
    assert_eq!(rig.condition("HetznerAPIReachable").reason, "RateLimitExceeded");
    rig.restart();
    rig.reset_fault = None;
    assert_eq!((rig.run(595).acts().last().unwrap().as_str(), rig.failure()), ("hw", None));
    assert_eq!(rig.run(10).failure(), Some((Fatal, Cause::SshTimedOut)));
}

#[test]
fn rescue_is_armed_again_before_a_long_wait_for_the_reset_lets_it_lapse() {
    let mut rig = Rig::on_rung(Registering, SshReboot, 480);
    rig.reset_fault = Some(Fault::Throttled);
    rig.run(3600).reset_fault = None;
    assert_eq!(rig.run(60).acts(), ["Arm", "Arm", "sw"]);
}

#[test]
fn a_reset_that_robot_keeps_refusing_does_not_hold_the_ladder_up() {
    let mut rig = dark(NO_RUNG, 480);
    rig.reset_fault = Some(Fault::Refused);
    assert_eq!(rig.run(1300).failure(), Some((Fatal, Cause::SshTimedOut)));
}

#[test]
fn a_host_on_which_the_ladder_runs_out_for_the_third_machine_is_set_aside() {
    let mut rig = dark(HardwareReset, 600);
    Memo { failed_boots: 2, ..Memo::default() }.store(&mut rig.host);
    assert_eq!(rig.run(0).failure(), Some((Permanent, Cause::SshTimedOut)));
}

#[test]
fn the_way_into_rescue_is_armed_before_each_reset_and_ends_after_the_last() {
    let used = rescue("r", "rescue").map(|mut probe| {
        probe.jobs.install = Progress::Succeeded;
        probe
    });
    for (reply, seconds) in [(system("s", "old"), 20), (silent(KeyRejected), 20), (used, 20), (silent(Refused), 485)] {
        let mut rig = Rig::on_rung(Registering, SshReboot, 0);
        rig.answer(reply);
        assert_eq!(rig.run(seconds - 10).acts(), NOTHING);
        assert_eq!(rig.run(10).acts(), ["Arm", "sw"]);
        assert_eq!(rig.run(3000).acts(), ["Arm", "sw", "Arm", "hw"]);
        assert_eq!(rig.status().error_type, Fatal);
    }
}

fn asked_to_reboot(reply: Reply) -> Rig {
    let mut rig = Rig::new(Provisioned);
    rig.host.metadata.set_annotation(annotation::REBOOT, Some(""));
    rig.answer(reply);
    rig
}

#[test]
fn a_reboot_ends_when_the_node_reports_a_new_boot() {
    let mut rig = asked_to_reboot(system("old", NAME));
    assert_eq!((rig.run(200).acts(), rig.status().rebooted), (vec!["Reboot".into()], true));
    rig.node_boot = Ok("new".into());
    assert_eq!(rig.run(10).host.metadata.annotation(annotation::REBOOT), None);
    assert_eq!((rig.status().node_boot_id.as_str(), rig.status().error_type), ("new", NO_RUNG));
}

#[test]
fn a_frozen_host_is_reset_even_while_its_cluster_does_not_answer() {
    let mut rig = asked_to_reboot(silent(Timeout));
    rig.node_boot = Err("down".into());
    assert_eq!(rig.run(0).acts(), ["hw"]);
    assert_eq!((rig.run(310).failure(), rig.acts().len()), (Some((Fatal, Cause::SshTimedOut)), 1));
    assert_eq!(asked_to_reboot(system("old", NAME)).run(3000).acts(), ["Reboot", "Disarm", "hw"]);
}

#[test]
fn a_host_that_cannot_be_looked_at_is_not_blamed() {
    let mut rig = asked_to_reboot(silent(Timeout));
    rig.forbid_ssh();
    rig.run(0).node_boot = Err("down".into());
    assert_eq!((rig.run(3000).acts(), rig.failure()), (vec!["hw".into()], None));
}
