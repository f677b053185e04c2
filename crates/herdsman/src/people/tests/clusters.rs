//! The reports on clusters under Cluster API.

use herdsman_api::caph::{HCloudMachine, HetznerCluster};
use herdsman_api::{Object, capi};
use herdsman_control::caph::LEASE;
use herdsman_control::inspect::{Snapshot, Survey, Unsearched};
use herdsman_plan::caph::cluster::{CHECK, TARGET_HEALTHY, TARGETS_HEALTHY};
use herdsman_plan::caph::conditions::{Board, READY, WAITING, Words};
use herdsman_plan::caph::metal::{Climb, Goal, Memo, Rung, Sent};
use herdsman_plan::reason::{Cause, Reason};
use insta::assert_snapshot;
use serde_json::{Value, json};

use super::fleet::{Fleet, ago, now, object};
use super::{anothers, text};
use crate::people::explain::hetzner::{Kind, explain};
use crate::people::orphans::Orphans;
use crate::people::status::Status;

const TCP_ONLY: &str =
    "The balancer only connects, so an API server that keeps its port open gets traffic even when it is not ready.";

macro_rules! board {
    ($object:expr) => {
        Board { old: &mut $object.status.conditions, new: &mut $object.status.v1beta2, generation: 1, now: ago(90) }
    };
}

fn wait(mut board: Board, reason: &Reason) {
    board.flag(WAITING, Some((reason.cause.name(), &reason.to_string())));
}

fn add_site<'a>(all: &'a mut Snapshot, name: &str, targets: &[u64]) -> &'a mut HetznerCluster {
    let cluster: capi::Cluster = object(name, json!({}));
    let targets: Value = targets.iter().map(|id| json!({"type": "server", "serverID": id})).collect();
    let fields = json!({
        "metadata": {"ownerReferences": [cluster.as_controller()]},
        "spec": {"controlPlaneEndpoint": {"host": "192.0.2.7", "port": 443}},
        "status": {"ready": true, "controlPlaneLoadBalancer": {"id": 7, "ipv4": "192.0.2.7", "targets": targets}},
    });
    all.hetzner.clusters.push(cluster);
    all.hetzner.sites.push(object(&format!("{name}-x7k2"), fields));
    all.hetzner.sites.last_mut().unwrap()
}

/// A server whose Node is Ready, in the control plane or in the deployment of its name.
fn add_server<'a>(all: &'a mut Snapshot, cluster: &str, group: &str, id: u64) -> &'a mut HCloudMachine {
    let name = format!("{cluster}-{group}-{id}");
    let label = if group == "cp" { "cluster.x-k8s.io/control-plane" } else { "cluster.x-k8s.io/deployment-name" };
    let status =
        json!({"nodeRef": {"name": format!("node-{id}")}, "conditions": [{"type": "NodeReady", "status": "True"}]});
    let machine: capi::Machine = object(
        &name,
        json!({"metadata": {"labels": {label: group}}, "spec": {"clusterName": cluster}, "status": status}),
    );
    let fields = json!({
        "metadata": {"ownerReferences": [machine.as_controller()], "creationTimestamp": ago(200)},
        "spec": {"providerID": format!("hcloud://{id}"), "type": "cpx32"},
        "status": {"ready": true, "region": "fsn1", "instanceState": "running", "addresses": [{"address": format!("192.0.2.{id}")}]},
    });
    all.hetzner.machines.push(machine);
    all.hetzner.servers.push(object(&name, fields));
    all.hetzner.servers.last_mut().unwrap()
}

/// `amber` is well, and `blue` has an unhealthy API server, a TCP check and workers that wait.
fn clusters(mut all: Snapshot) -> Snapshot {
    let held = json!({"spec": {"holderIdentity": "host", "leaseDurationSeconds": 15, "renewTime": ago(1)}});
    all.hetzner.leases = Some(vec![object(LEASE, held)]);
    let amber = add_site(&mut all, "amber", &[1]);
    board!(amber).pass_with(CHECK, "The balancer requests /readyz.");
    let server = add_server(&mut all, "amber", "cp", 1);
    board!(server).pass(TARGET_HEALTHY);

    let unhealthy = Reason::new(Cause::TargetUnhealthy, "blue-cp-12 (server 12) is unhealthy");
    let blue = add_site(&mut all, "blue", &[11, 12]);
    board!(blue).pass(READY);
    board!(blue).remark(CHECK, "TcpOnly", TCP_ONLY);
    board!(blue).fail(TARGETS_HEALTHY, Words::same("Unhealthy"), &unhealthy);
    wait(board!(blue), &unhealthy);
    let server = add_server(&mut all, "blue", "cp", 11);
    board!(server).pass(TARGET_HEALTHY);
    let server = add_server(&mut all, "blue", "cp", 12);
    board!(server).fail(TARGET_HEALTHY, Words::same("Unhealthy"), &unhealthy);
    wait(board!(server), &Reason::new(Cause::TargetUnhealthy, "server 12 is unhealthy"));
    add_server(&mut all, "blue", "web", 13);
    let booting = Reason::new(Cause::Booting, "it is starting").until(ago(-270).get());
    let sold_out = Reason::new(Cause::CapacityExhausted, "cpx32 in fsn1");
    for (id, reason) in [(14, &booting), (15, &sold_out), (16, &sold_out)] {
        let server = add_server(&mut all, "blue", "web", id);
        server.status.ready = false;
        server.spec.provider_id.retain(|_| id == 14);
        board!(server).summarise(&[], Some(reason));
        wait(board!(server), reason);
        all.hetzner.machines.last_mut().unwrap().status = Default::default();
    }
    all.hetzner.hosts.push(object("rack-1", json!({"spec": {"serverID": 1001}})));
    all
}

fn explained(all: &Snapshot, kind: Kind, name: &str) -> String {
    text(&explain(kind, name, Some("prod"), all, now()).unwrap())
}

#[test]
fn status_shows_clusters_beside_pools_with_problems_first() {
    let mut fleet = Fleet::new();
    fleet.pool("api", 2).running("api-1", 2);
    assert_snapshot!(text(&Status::of(&clusters(fleet.0), false, now())));
}

#[test]
fn explain_tells_of_a_cluster_and_a_booting_server() {
    let all = clusters(Snapshot::default());
    assert_eq!(explained(&all, Kind::Cluster, "blue"), explained(&all, Kind::Cluster, "blue-x7k2"));
    assert_eq!(explained(&all, Kind::Node, "node-13"), explained(&all, Kind::Machine, "blue-web-13"));
    assert_snapshot!(explained(&all, Kind::Cluster, "blue") + "\n" + &explained(&all, Kind::Server, "blue-web-14"));
}

#[test]
fn objects_of_caph_speak_through_its_conditions() {
    let mut all = Snapshot { unread: Some("cannot list machines: forbidden".into()), ..Snapshot::default() };
    add_site(&mut all, "blue", &[11, 99]);
    add_server(&mut all, "blue", "cp", 11);
    add_server(&mut all, "gone", "web", 12);
    add_server(&mut all, "blue", "web", 13);
    all.hetzner.machines[2].status.conditions[0].status = false.into();
    all.hetzner.machines[2].status.conditions[0].message = "Kubelet stopped posting node status.".into();
    all.hetzner.clusters[0].spec.paused = true;
    let server = add_server(&mut all, "blue", "db", 14);
    server.status.ready = false;
    board!(server).set_old("Ready", false.into(), "Error", "ImageNotFound", "no image is named flatcar");
    assert_snapshot!(text(&Status::of(&all, false, now())));
}

#[test]
fn orphans_are_listed_by_cluster() {
    let of = |name: &str| Survey { namespace: "prod".into(), cluster: Some(name.into()), ..Survey::default() };
    let unsearched = vec![Unsearched { class: "blue".into(), error: "there is no Secret \"hetzner\"".into() }];
    let surveys =
        vec![Survey { strays: vec![anothers()], is_paused: true, ..of("amber") }, Survey { unsearched, ..of("blue") }];
    assert_snapshot!(text(&Orphans::of(surveys, now())));
}

#[test]
fn explain_shows_what_a_hosts_ladder_has_seen_and_sent_and_what_comes_next() {
    let mut all = clusters(Snapshot::default());
    let status =
        json!({"provisioningState": "ensure-provisioned", "ipv4": "192.0.2.9", "hetznerClusterRef": "blue-x7k2"});
    let mut host = object("ax42", json!({"spec": {"serverID": 4711, "status": status}}));
    let seen = String::from("the rescue system answers");
    let sent = vec![
        Sent { rung: Rung::Ssh, at: ago(95), because: String::new() },
        Sent { rung: Rung::Software, at: ago(75), because: seen.clone() },
    ];
    let next = Some((Rung::Hardware.to_string(), ago(-525)));
    Memo { climb: Some(Climb { goal: Goal::Installed, sent, seen, next }), ..Memo::default() }.store(&mut host);
    all.hetzner.hosts.push(host);
    let text = explained(&all, Kind::Host, "ax42");
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let ladder = "The ladder for the boot into the installed system Sent reboot over SSH (1m35s ago) \
        Sent software reset, since the rescue system answers (1m15s ago) \
        Seen the rescue system answers Next hardware reset (in 8m45s)";
    assert!(words.contains(ladder), "{text}");
}
