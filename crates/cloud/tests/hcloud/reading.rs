//! Listings, and reads of single servers.

use std::sync::Arc;

use herdsman_cloud::Access;
use herdsman_plan::vm::{CLAIM_TAG, Claim, Health};
use sim::ServerStatus;

use crate::rig::*;

#[tokio::test]
async fn a_listing_has_every_page_and_only_the_scope() {
    let rig = Rig::start().await;
    let ids = rig.plant(120);
    rig.cloud.plant_server(sim::Server::new("database"));
    let (listed, calls) = rig.cost(rig.list()).await;
    assert_eq!(listed.unwrap().iter().map(|vm| vm.id.parse().unwrap()).collect::<Vec<u64>>(), ids);
    assert_eq!(calls, 3);
    assert_eq!(rig.project.server_named("database").await.unwrap().saw.unwrap().name, "database");
    assert_eq!(rig.project.server_named("data&name=base").await.unwrap().saw, None);
}

/// Runs work during which a server is deleted between the first page and the second.
async fn deleting_between_pages<T>(rig: &Rig, victim: u64, work: impl Future<Output = T>) -> T {
    let second = rig.cloud.on(Operation::ListServers).matching(|call| call.param("page") == Some("2")).once().hold();
    let interfere = async {
        second.arrived().await;
        rig.cloud.delete(victim);
        second.release();
    };
    tokio::join!(work, interfere).0
}

#[tokio::test]
async fn a_deletion_between_pages_hides_no_server_from_a_listing() {
    let rig = Rig::start().await;
    let ids = rig.plant(70);
    let listed = deleting_between_pages(&rig, ids[69], rig.list()).await.unwrap();
    assert!(ids[..69].iter().all(|id| listed.iter().any(|vm| vm.id == id.to_string())));
}

#[tokio::test]
async fn a_deletion_between_pages_makes_no_other_server_seem_gone() {
    let rig = Rig::start().await;
    let ids = rig.plant(70);
    let read = deleting_between_pages(&rig, ids[69], rig.read_all(&ids[..69])).await;
    assert!(read.iter().all(Option::is_some));
    assert_eq!(rig.count(Operation::GetServer), 1);
}

#[tokio::test]
async fn reads_cost_the_fewer_of_servers_and_pages() {
    let rig = Rig::start().await;
    let ids = rig.plant(200);
    let every_fifth: Vec<_> = ids.iter().copied().step_by(5).collect();
    for (wanted, cost) in [(&ids[..], 4), (&ids[..1], 1), (&ids[..2], 2), (&ids[197..], 1), (&every_fifth, 4)] {
        let (read, calls) = rig.cost(rig.read_all(wanted)).await;
        assert_eq!(read.into_iter().map(|vm| vm.unwrap().id.parse().unwrap()).collect::<Vec<u64>>(), wanted);
        assert_eq!(calls, cost, "for {} servers", wanted.len());
    }

    // Among them are those that lay at the top, at the bottom and between two pages.
    let gone = [&ids[..10], &ids[130..140], &ids[190..]].concat();
    gone.iter().for_each(|&id| rig.cloud.delete(id));
    assert_eq!(rig.cost(rig.read_all(&gone)).await, (vec![None; 30], 4));
    assert_eq!(rig.cost(rig.read(gone[0])).await, (None, 1));
}

#[tokio::test]
async fn a_failed_read_is_no_absence_and_a_bad_id_spoils_no_other_read() {
    let rig = Rig::start().await;
    let id = rig.plant(1)[0];
    let (bad, good) = tokio::join!(rig.project.read("1/actions"), rig.read(id));
    assert_eq!((fault(bad), good.is_some()), (Some(Fault::Invalid), true));
    rig.cloud.on_any().fail(sim::ApiError::new("", "").with_status(404));
    assert_eq!(fault(rig.project.read(&id.to_string()).await), Some(Fault::Unavailable));
    assert_eq!(fault(rig.list().await), Some(Fault::Unavailable));
}

#[tokio::test]
async fn a_status_gives_the_state_and_the_health() {
    let rig = Rig::start().await;
    let id = rig.plant(1)[0];
    let migration = Health::MaintenanceScheduled { event: "migration".into(), not_before: None };
    for (status, state, health) in [
        (ServerStatus::Initializing, VmState::Pending, Health::Initialising),
        (ServerStatus::Running, VmState::Running, Health::Reachable),
        (ServerStatus::Migrating, VmState::Unknown, migration),
        (ServerStatus::Rebuilding, VmState::Unknown, Health::Unknown),
        (ServerStatus::Stopping, VmState::Stopping, Health::Unknown),
        (ServerStatus::Off, VmState::Stopped, Health::Unknown),
        (ServerStatus::Deleting, VmState::ShuttingDown, Health::Unknown),
    ] {
        rig.cloud.edit_server(id, |server| server.status = status);
        assert_eq!(rig.read(id).await.unwrap().state, state);
        assert_eq!(rig.project.health(&id.to_string()).await.unwrap().saw, health);
    }
}

#[tokio::test]
async fn a_claim_keeps_other_labels_finds_its_server_and_yields_to_a_newer_one() {
    let rig = Rig::start().await;
    let id = rig.plant(2)[0];
    let [older, own] = ["100_a", "200_b"].map(Claim::parse);
    rig.project.claim(&id.to_string(), OWNER, &own, &allowed()).await.unwrap();
    assert_eq!(fault(rig.project.claim(&id.to_string(), "other", &older, &allowed()).await), Some(Fault::Lapsed));
    let wanted = labels([(MACHINE_LABEL, "planted-0"), ("herdsman/owner", OWNER), (CLAIM_TAG, "200_b")]);
    assert_eq!(rig.cloud.server(id).unwrap().labels, wanted);

    let ((found, none), calls) =
        rig.cost(async { tokio::join!(rig.project.find(&own), rig.project.find(&older)) }).await;
    assert_eq!((found.unwrap().saw, none.unwrap().saw, calls), (vec![rig.read(id).await.unwrap()], vec![], 1));
    assert_eq!(fault(rig.project.claim("7", OWNER, &own, &allowed()).await), Some(Fault::VmUnknown));
}

#[tokio::test]
async fn a_token_as_an_editor_saves_it_is_the_same_account() {
    let rig = Rig::start().await;
    let (clouds, saved) = (clouds(rig.cloud.endpoint()), format!("\u{feff}{}\r\n", sim::TOKEN));
    let project = clouds.project(&Access::hcloud(&saved.into()).unwrap()).unwrap();
    assert!(std::ptr::addr_eq(Arc::as_ptr(&project), Arc::as_ptr(&clouds.account(&rig.access))));
    assert!(project.groups().await.is_ok());
    assert!(!format!("{:?} {project:?}", rig.access).contains(sim::TOKEN));
    for bad in [&b" \n"[..], b"two words", b"\xff"] {
        assert!(Access::hcloud(&bad.into()).is_err());
    }
}
