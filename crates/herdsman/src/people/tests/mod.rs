//! The reports on fixed data at a fixed time, as an 80-column terminal shows them.

mod clusters;
mod docs;
mod fleet;

use herdsman_api::Object;
use herdsman_api::core::Node;
use herdsman_control::inspect::{NodeSight, Snapshot, Stray, Survey, Unsearched};
use herdsman_plan::orphan::Kept;
use herdsman_plan::reason::{Cause, Reason};
use herdsman_plan::vm::{Claim, Vm, VmState};
use insta::assert_snapshot;
use serde_json::json;

use self::fleet::{Fleet, ago, now, object, troubled};
use super::Report;
use super::explain::report::Explanation;
use super::explain::tail;
use super::orphans::terminate::Dossier;
use super::orphans::{Orphan, Orphans};
use super::page::Page;
use super::status::Status;
use super::vacancy::Vacancy;

fn text(report: &impl Report) -> String {
    let text = Page::new(80, now()).with(report);
    assert!(text.lines().all(|line| textwrap::core::display_width(line) <= 80), "{text}");
    text
}

fn named<'a, T: Object>(objects: &'a [T], name: &str) -> &'a T {
    objects.iter().find(|object| object.name() == name).unwrap()
}

fn explain_machine(snapshot: &Snapshot, name: &str) -> Explanation {
    Explanation::of_machine(named(&snapshot.machines, name), None, snapshot, now())
}

#[test]
fn status_puts_problems_first() {
    assert_snapshot!(text(&Status::of(&troubled(), false, now())));
}

#[test]
fn status_can_list_every_machine() {
    let mut fleet = Fleet::new();
    fleet.pool("web", 3).running("web-1", 2).waiting("web-1", 1, "Pending", Reason::new(Cause::AwaitingNode, "i-0f"));
    assert_snapshot!(text(&Status::of(&fleet.0, true, now())));
}

#[test]
fn status_fits_a_thousand_machines_on_one_screen() {
    let mut fleet = Fleet::new();
    for pool in 0..10 {
        let (name, dark) = (format!("pool{pool}"), if pool == 7 { 60 } else { 0 });
        let (set, outage) = (format!("{name}-1"), Reason::new(Cause::RepairSuspended, "60 of 100 Nodes are not Ready"));
        fleet.pool(&name, 100).running(&set, 100 - dark).waiting(&set, dark, "Unknown", outage);
    }
    assert_snapshot!(text(&Status::of(&fleet.0, false, now())));
}

#[test]
fn objects_of_the_original_speak_through_phase_and_description() {
    let mut fleet = Fleet::new();
    fleet.pool("web", 3).0.leases = Some(Vec::new());
    for (phase, state, code, description) in [
        ("Running", "Successful", "", "Machine successfully joined the cluster"),
        ("Pending", "Processing", "", "Creating machine on cloud provider"),
        ("CrashLoopBackOff", "Failed", "ResourceExhausted", "InsufficientInstanceCapacity"),
    ] {
        let operation = json!({"type": "Create", "state": state, "errorCode": code, "description": description});
        fleet.machine("web-1", phase, operation, "Created vm".into());
    }
    assert_snapshot!(text(&Status::of(&fleet.0, false, now())) + "\n" + &text(&explain_machine(&fleet.0, "web-1-001")));
}

#[test]
fn explain_tells_of_a_machine_that_cannot_join() {
    let mut explanation = explain_machine(&troubled(), "web-2-006");
    explanation.console = Some(tail("\x1b[0;32m  OK  \x1b[0m Mounted /boot\r\nKernel panic - not syncing\r\n\r\n"));
    assert_snapshot!(text(&explanation));
}

#[test]
fn explain_tells_of_a_machine_that_works() {
    assert_snapshot!(text(&explain_machine(&troubled(), "web-1-000")));
}

#[test]
fn explain_tells_of_a_failed_machine_that_is_preserved() {
    let mut fleet = Fleet::new();
    fleet.pool("web", 1).waiting("web-1", 1, "Failed", Reason::new(Cause::CreationTimedOut, "no Node"));
    fleet.0.machines[0].status.current_status.preserve_expiry_time = Some(ago(-90_000));
    assert_snapshot!(text(&explain_machine(&fleet.0, "web-1-000")));
}

#[test]
fn explain_tells_of_pools_and_their_last_replacements() {
    let fleet = troubled();
    let of = |name| text(&Explanation::of_deployment(named(&fleet.deployments, name), &fleet, now()));
    assert_snapshot!(of("web") + "\n" + &of("batch"));
}

#[test]
fn explain_tells_of_a_class_and_of_a_node_without_a_machine() {
    let fleet = troubled();
    let class = Explanation::of_class(named(&fleet.classes, "gpu"), &fleet, now());
    assert_snapshot!(text(&class) + "\n" + &text(&Explanation::of_node(&ready_node(), Some("prod"))));
}

fn ready_node() -> Node {
    let status = json!({"conditions": [{"type": "Ready", "status": "True"}]});
    object("ip-10-0-3-7", json!({"spec": {"providerID": "aws:///eu-west-1a/i-0a1"}, "status": status}))
}

fn stray(number: i64, owner: Option<&str>, kept: Kept, node: NodeSight) -> Stray {
    let vm = Vm {
        id: format!("i-0123456789abcdef{number}"),
        name: format!("web-1-{number:03}"),
        zone: "eu-west-1a".into(),
        state: VmState::Running,
        launched_at: ago(400_000 / number.pow(5)).get(),
        owner: owner.map(Into::into),
        claim: owner.map(|_| Claim::parse("1798459045_7d1e0c52-9b1f-4a53-8f0e-3c5a1d2b6e90")),
        ..Vm::default()
    };
    Stray { vm, kept, node }
}

fn anothers() -> Stray {
    let owner = Some("5f3c9a17-40de-4b7c-a1b2-6d8e9f0a1b2c");
    stray(1, owner, Kept::OtherOwner, NodeSight::Found(Box::new(ready_node())))
}

#[test]
fn orphans_says_why_each_is_kept_and_what_it_could_not_see() {
    let lease = Fleet::new().0.leases.unwrap().remove(0);
    let ours = Some(lease.metadata.uid.as_str());
    let strays = vec![
        anothers(),
        stray(2, None, Kept::NoOwner, NodeSight::Absent),
        stray(4, ours, Kept::InGrace, NodeSight::Absent),
    ];
    let blind = Survey {
        namespace: "test".into(),
        lease: Some(lease.clone()),
        strays: vec![stray(3, ours, Kept::NodesUnknown, NodeSight::Unknown("cannot list nodes: forbidden".into()))],
        unsearched: vec![Unsearched { class: "gpu".into(), error: "DescribeInstances: AuthFailure".into() }],
        ..Survey::default()
    };
    let seeing = Survey { namespace: "prod".into(), lease: Some(lease), strays, ..Survey::default() };
    assert_snapshot!(text(&Orphans::of(vec![seeing, blind], now())));
}

#[test]
fn terminating_another_controllers_vm_comes_with_a_warning() {
    assert_snapshot!(text(&Dossier { vm: Orphan::of(&anothers()), pods: 12 }));
}

#[test]
fn control_characters_reach_neither_text_nor_json() {
    let mut fleet = Fleet::new();
    let operation = json!({"state": "Failed", "description": "a\x1b[2J\r\n\u{9b}b\u{202e}c\x07"});
    fleet.pool("web", 1).machine("web-1", "Terminating", operation, String::new());
    let status = Status::of(&fleet.0, false, now());
    for shown in [text(&status), super::json(&status).unwrap()] {
        assert!(shown.contains("a [2J   b c"), "{shown}");
    }
}

#[test]
fn a_lease_is_vacant_when_released_or_long_unrenewed() {
    let vacancy = |holder: &str, age| {
        let spec = json!({"holderIdentity": holder, "leaseDurationSeconds": 15, "renewTime": ago(age)});
        Vacancy::of("lease", Some(&object("lease", json!({ "spec": spec }))), now())
    };
    assert_eq!(vacancy("host", 40), None, "its holder's clock may be behind");
    assert_eq!(vacancy("host", 50), Some(Vacancy::Abandoned { lease: "lease", last_renewed: ago(50) }));
    assert_eq!(vacancy("", 1), Some(Vacancy::Abandoned { lease: "lease", last_renewed: ago(1) }));
}
