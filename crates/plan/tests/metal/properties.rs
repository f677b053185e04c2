//! Whatever a host answers, and whenever the controller is restarted, the ladder ends.

use herdsman_api::caph::{HostError, HostState};
use herdsman_plan::remote::{CloudInit, SshFailure};
use jiff::SignedDuration;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::rig::{NAME, Reply, Rig, rescue, silent, system};

/// The three rungs, the wait for cloud-init, and the slack for polls.
const LONGEST: SignedDuration = SignedDuration::from_mins(8 + 10 + 10 + 45 + 10 + 4);

#[derive(Clone, Debug)]
struct Spell {
    doors: (Reply, Reply),
    cloud_init: CloudInit,
    plans: u32,
    ends_in_restart: bool,
}

fn spell() -> impl Strategy<Value = Spell> {
    let failures = [SshFailure::Timeout, SshFailure::Refused, SshFailure::KeyRejected, SshFailure::Other].map(silent);
    let answers = [rescue("r", "rescue"), rescue("r", NAME), system("s", NAME), system("s", "other")];
    let reply = || select([&failures[..], &answers[..]].concat());
    let cloud_init = select(vec![CloudInit::Running, CloudInit::Running, CloudInit::Done, CloudInit::Failed]);
    ((reply(), reply()), cloud_init, prop_oneof![1..6_u32, 1..20_u32], any::<bool>())
        .prop_map(|(doors, cloud_init, plans, ends_in_restart)| Spell { doors, cloud_init, plans, ends_in_restart })
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(2091), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_run_of_answers_ends_in_time_with_one_reset_a_rung_and_never_provisioned_in_rescue(
        spells in prop::collection::vec(spell(), 1..12),
        offered in select(vec![vec!["sw", "hw"], vec!["hw"], vec!["sw"]]),
        forbids_ssh in prop::bool::weighted(0.2),
    ) {
        let mut rig = Rig::on_rung(HostState::EnsureProvisioned, HostError::None, 0);
        rig.host.spec.status.reboot_types = offered.iter().map(|&name| name.into()).collect();
        rig.settings.hosts.poll_period = SignedDuration::from_mins(2);
        if forbids_ssh {
            rig.forbid_ssh();
        }
        let (start, mut saw_rescue) = (rig.now, false);
        let is_rescue = |reply: &Reply| reply.as_ref().is_ok_and(|probe| probe.is_rescue);
        let last = Spell { plans: 5000, ends_in_restart: false, ..spells[spells.len() - 1].clone() };
        'run: for spell in spells.iter().chain([&last]) {
            (rig.doors, rig.cloud_init) = (spell.doors.clone(), spell.cloud_init.clone());
            for _ in 0..spell.plans {
                let (looks, next) = (rig.looks.len(), rig.step());
                if rig.state() == HostState::Provisioned || rig.failure().is_some() {
                    break 'run;
                }
                if rig.looks.len() > looks {
                    saw_rescue = is_rescue(&rig.doors.0) || (!forbids_ssh && is_rescue(&rig.doors.1));
                }
                prop_assert!(next.is_some(), "it waits without a timer: {:?}", rig.host);
                rig.now = rig.now.max(next.unwrap());
            }
            if spell.ends_in_restart {
                rig.restart();
            }
        }
        match rig.failure() {
            Some((error, cause)) => prop_assert!(error == HostError::Fatal && cause.is_problem()),
            None => prop_assert!(rig.state() == HostState::Provisioned && !saw_rescue),
        }
        prop_assert!(rig.now.duration_since(start) <= LONGEST);
        let resets: Vec<_> = rig.acts().into_iter().filter(|act| act != "Disarm").collect();
        let mut on_offer = offered.iter();
        prop_assert!(resets.iter().all(|reset| on_offer.any(|name| name == reset)), "{resets:?}");
    }
}

#[test]
fn a_restart_after_any_plan_repeats_no_rung() {
    for restart_after in 0..300 {
        let mut rig = Rig::on_rung(HostState::EnsureProvisioned, HostError::None, 15);
        rig.settings.hosts.poll_period = SignedDuration::from_mins(2);
        rig.answer(rescue("r", NAME));
        for _ in 0..restart_after {
            let Some(next) = rig.step() else { return };
            rig.now = rig.now.max(next);
        }
        rig.restart();
        assert_eq!(rig.run(1300).status().error_type, HostError::Fatal);
        let count = |name| rig.acts().iter().filter(|&act| act == name).count();
        // A process that dies between writing a rung down and sending it loses that one rung.
        assert!(count("sw") <= 1 && count("hw") <= 1 && count("sw") + count("hw") >= 1, "{:?}", rig.acts());
    }
    panic!("the ladder never ended");
}
