//! Many dark Nodes at once are an outage, which no replacement would mend.

use std::time::Duration;

use futures::future::try_join_all;
use jiff::Timestamp;

use super::stage::*;

const SUSPENDED: &str = "RepairSuspended";
const HOUR: Duration = Duration::from_secs(3600);

async fn go_dark(world: &World, machines: &[Value]) -> Result<()> {
    try_join_all(machines.iter().map(|machine| world.kubelets.go_dark(node_name(machine)))).await.map(drop)
}

async fn machines_of(world: &World, pool: &str) -> Vec<Value> {
    let mut machines = world.machines().await;
    machines.retain(|machine| machine["metadata"]["labels"]["name"] == pool);
    machines
}

async fn change_health_timeout(world: &World, pool: &str, timeout: &str) {
    set_health_timeout(world, pool, timeout).await;
    let has_it = |machine: &Value| machine["spec"]["healthTimeout"] == timeout;
    world.eventually("the machines have the timeout", async || machines_of(world, pool).await.iter().all(has_it)).await;
}

#[tokio::test]
async fn no_machine_is_lost_when_all_nodes_go_dark_and_return_one_by_one() -> Result<()> {
    let (world, _, machines) = running_pool(30, &[]).await?;
    go_dark(&world, &machines).await?;
    let is_explained =
        async || until_condition(&world, "pool", SUSPENDED, SUSPENDED).await.contains("over half of all");
    world.eventually("the deployment says why", is_explained).await;
    change_health_timeout(&world, "pool", "1s").await;
    sweeps(&world, 10).await;
    assert_nothing_terminated(&world);

    // Eleven of thirty are still over a third of the zone.
    let (early, late) = machines.split_at(19);
    for machine in early {
        world.kubelets.come_back(node_name(machine)).await?;
    }
    let is_zonal = async || until_condition(&world, "pool", SUSPENDED, SUSPENDED).await.contains("zone eu-west-1a");
    world.eventually("only the zone's rule holds", is_zonal).await;
    change_health_timeout(&world, "pool", "1h").await;
    let lifted = Timestamp::now();
    world.kubelets.come_back(node_name(&late[0])).await?;
    let waiting = until_cause(&world, late[1].name(), "NodeUnhealthy").await;
    assert!(deadline(&waiting).unwrap().as_second() >= (lifted + HOUR).as_second(), "the timeout did not start afresh");
    for machine in &late[1..] {
        world.kubelets.come_back(node_name(machine)).await?;
    }
    assert_eq!(vms_of(&world.until_running(30).await), vms_of(&machines));
    until_no_condition(&world, "pool", SUSPENDED).await;
    assert_undrained(&world, &machines).await;

    set_health_timeout(&world, "pool", "1s").await;
    go_dark(&world, &machines[..1]).await?;
    until_replaced(&world, &machines[0], 30).await;
    assert_eq!(terminated(&world), vms_of(&machines[..1]));
    Ok(())
}

#[tokio::test]
async fn a_zone_that_is_cut_off_keeps_its_vms_while_another_zone_is_repaired() -> Result<()> {
    let (world, _) = start(&EAGER).await?;
    for zone in ['a', 'b', 'c'] {
        let name = format!("zone-{zone}");
        world.apply(&manifests::secret(&name)).await;
        world.apply(&world.class(&name).with(manifests::in_zone(zone))).await;
        world.apply(&manifests::machine_deployment(&name, &name, 3)).await;
    }
    world.until_running(9).await;
    let (good, cut_off) = (machines_of(&world, "zone-a").await, machines_of(&world, "zone-c").await);
    world.kubelets.never_join(|vm| vm.zone == "eu-west-1c");
    go_dark(&world, &cut_off).await?;
    let message = until_condition(&world, "zone-c", SUSPENDED, SUSPENDED).await;
    assert!(message.contains("zone eu-west-1c"), "{message}");
    change_health_timeout(&world, "zone-c", "1s").await;

    world.scale("zone-c", 4).await;
    let find = async || machines_of(&world, "zone-c").await.into_iter().find(|it| it.text(PHASE) == "Pending");
    let requested = world.eventually("the requested VM is up", find).await;
    world.scale("zone-c", 3).await;
    set_health_timeout(&world, "zone-a", "1s").await;
    go_dark(&world, &good[..1]).await?;
    world.until_gone(Kind::MACHINE, good[0].name()).await;
    let is_repaired = async || machines_of(&world, "zone-a").await.iter().all(|it| it.text(PHASE) == "Running");
    world.eventually("the good zone is repaired", is_repaired).await;
    world.eventually("the request is withdrawn", async || machines_of(&world, "zone-c").await.len() == 3).await;
    sweeps(&world, 4).await;

    assert_eq!(terminated(&world), vms_of([&requested, &good[0]]));
    assert_undrained(&world, &cut_off).await;
    assert!(!world.get(Kind::MACHINE_DEPLOYMENT, "zone-a").await.is(SUSPENDED));
    Ok(())
}

#[tokio::test]
async fn a_deletion_goes_on_and_a_vm_that_is_gone_is_replaced_while_repair_is_suspended() -> Result<()> {
    let (world, _, machines) = running_pool(6, &[]).await?;
    go_dark(&world, &machines).await?;
    until_condition(&world, "pool", SUSPENDED, SUSPENDED).await;
    world.delete(Kind::MACHINE, machines[0].name()).await;
    world.ec2.terminate(vm_of(&machines[1]), "Server.SpotInstanceTermination");
    for machine in &machines[..2] {
        world.until_gone(Kind::MACHINE, machine.name()).await;
    }
    world.eventually("both are replaced", async || world.ec2.live_instances().len() == 6).await;
    until_cause(&world, machines[2].name(), SUSPENDED).await;
    assert_eq!(terminated(&world), vms_of(&machines[..1]));
    Ok(())
}
