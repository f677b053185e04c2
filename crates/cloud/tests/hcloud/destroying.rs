//! The calls that take a clearance.

use crate::rig::*;

#[tokio::test]
async fn a_server_is_rebooted_shut_down_and_deleted_with_one_call_each() {
    let rig = Rig::start().await;
    let [other, id] = rig.plant(2)[..] else { unreachable!() };
    rig.project.reboot(cleared(id), &allowed()).await.unwrap();
    assert_eq!(rig.cloud.server(id).unwrap().boots, 2);
    rig.project.shut_down(cleared(id), &allowed()).await.unwrap();
    assert_eq!(rig.cloud.server(id).unwrap().status, sim::ServerStatus::Off);
    assert_eq!(rig.terminate(id).await, Ok(VmState::ShuttingDown));
    assert_eq!((rig.cloud.ledger().total(), rig.cloud.ledger().deleted()), (3, vec![id]));

    assert_eq!(fault(rig.terminate(id).await), Some(Fault::VmUnknown));
    assert_eq!(fault(rig.project.reboot(cleared(id), &allowed()).await), Some(Fault::VmUnknown));
    assert_eq!(fault(rig.project.remove(Resource::Server, cleared(other), &allowed()).await), Some(Fault::Invalid));
    rig.cloud.edit_server(other, |server| server.protected = true);
    assert_eq!(fault(rig.terminate(other).await), Some(Fault::Refused));
    assert!(rig.cloud.server(other).is_some());
}

#[tokio::test]
async fn an_unanswered_delete_is_repeated_and_an_unanswered_reboot_is_not() {
    let rig = Rig::start().await;
    let id = rig.plant(1)[0];
    rig.cloud.on(Operation::Reboot).once().disconnect_after_effect();
    assert_eq!(fault(rig.project.reboot(cleared(id), &allowed()).await), Some(Fault::Unavailable));
    assert_eq!(rig.count(Operation::Reboot), 1);
    rig.cloud.on(Operation::DeleteServer).once().disconnect();
    assert_eq!(rig.terminate(id).await, Ok(VmState::ShuttingDown));
}

#[tokio::test]
async fn leave_is_checked_again_after_a_lock() {
    let rig = Rig::start().await;
    let (id, (authority, revoke)) = (rig.plant(1)[0], revocable());
    let locked = rig.cloud.on(Operation::DeleteServer).once().fail("locked");
    let interfere = async {
        locked.arrived().await;
        revoke();
    };
    assert_eq!(fault(tokio::join!(rig.project.terminate(cleared(id), &authority), interfere).0), Some(Fault::Lapsed));
    assert!(rig.cloud.server(id).is_some());
}

#[tokio::test]
async fn removing_what_is_gone_succeeds() {
    let rig = Rig::start().await;
    for (resource, id) in [
        (Resource::Balancer, rig.cloud.plant_balancer(sim::Balancer::new("api")).id),
        (Resource::Network, plant_network(&rig.cloud)),
        (Resource::Group, rig.cloud.plant_placement_group(sim::PlacementGroup::new("spread"))),
    ] {
        for _ in 0..2 {
            rig.project.remove(resource, cleared(id), &allowed()).await.unwrap();
        }
    }
    assert!(
        rig.cloud.balancers().is_empty() && rig.cloud.networks().is_empty() && rig.cloud.placement_groups().is_empty()
    );
}
