//! Balancers, networks and groups, and the actions that change things.

use futures::future::join_all;
use herdsman_plan::hcloud::{Address, BalancerChange, Check, HttpCheck, ServerChange, Service, TargetHealth};

use crate::rig::*;

fn service(listen_port: u16, http: Option<HttpCheck>) -> Service {
    let check = Check { port: 6443, interval: 5, timeout: 3, retries: 2, http };
    Service { protocol: "tcp".into(), listen_port, destination_port: 6443, proxy_protocol: false, check }
}

fn readyz() -> Option<HttpCheck> {
    let (domain, path, status_codes) = ("kubernetes".into(), "/readyz".into(), vec!["2??".into(), "401".into()]);
    Some(HttpCheck { tls: true, domain, path, response: "ok".into(), status_codes })
}

#[tokio::test]
async fn what_is_created_and_relabelled_reads_back_the_same() {
    let rig = Rig::start().await;
    let (name, own) = (String::from("c"), labels([("owner", "c")]));
    let (range, subnet, zone) = ("10.0.0.0/16".into(), "10.0.0.0/24".into(), "eu-central".into());
    rig.apply(Change::CreateNetwork { name: name.clone(), labels: own.clone(), range, subnet, zone }).await.unwrap();
    rig.apply(Change::CreateGroup { name: name.clone(), labels: own.clone() }).await.unwrap();
    let network = rig.project.networks().await.unwrap().saw.remove(0);
    let group = rig.project.groups().await.unwrap().saw.remove(0);
    let create = Change::CreateBalancer {
        name,
        labels: own.clone(),
        kind: "lb11".into(),
        algorithm: "least_connections".into(),
        location: sim::LOCATION.into(),
        network: Some(network.identity.id),
        services: vec![service(24443, readyz()), service(24080, None)],
    };
    rig.cloud.on(Operation::CreateBalancer).once().disconnect_after_effect();
    assert_eq!(fault(rig.apply(create).await), Some(Fault::Unavailable));
    assert_eq!((rig.count(Operation::CreateBalancer), rig.count(Operation::ListActions)), (1, 0));

    let balancer = rig.project.balancers().await.unwrap().saw.remove(0);
    assert_eq!(balancer.services, [service(24080, None), service(24443, readyz())]);
    assert_eq!((&*balancer.kind, &*balancer.algorithm), ("lb11", "least_connections"));
    assert_eq!(
        (balancer.ipv4, balancer.private[0].network),
        (Some(rig.cloud.balancers()[0].ipv4), network.identity.id)
    );
    assert_eq!(network.subnets, ["10.0.0.0/24"]);
    let new = labels([("owner", "d")]);
    for (resource, identity) in [
        (Resource::Balancer, balancer.identity),
        (Resource::Network, network.identity),
        (Resource::Group, group.identity),
    ] {
        assert_eq!((&*identity.name, &identity.labels), ("c", &own));
        rig.apply(Change::Relabel(resource, identity.id, new.clone())).await.unwrap();
    }
    let cloud = &rig.cloud;
    assert_eq!(
        [&cloud.balancers()[0].labels, &cloud.networks()[0].labels, &cloud.placement_groups()[0].labels],
        [&new; 3]
    );
}

#[tokio::test]
async fn every_change_of_a_balancer_takes_effect_and_those_that_may_be_repeated_can_be() {
    let rig = Rig::start().await;
    let id = rig.cloud.plant_balancer(sim::Balancer::new("api")).id;
    let [kept, dropped] = rig.plant(2)[..] else { unreachable!() };
    let (ip, network) = (Address::Ip([127, 9, 9, 9].into()), plant_network(&rig.cloud));
    let plain = service(24443, Some(HttpCheck { domain: String::new(), tls: false, ..readyz().unwrap() }));
    for (change, times) in [
        (BalancerChange::Rename("new".into()), 1),
        (BalancerChange::Type("lb21".into()), 1),
        (BalancerChange::Algorithm("least_connections".into()), 1),
        (BalancerChange::Attach(network), 2),
        (BalancerChange::AddService(service(24443, readyz())), 1),
        (BalancerChange::AddService(service(24080, None)), 1),
        (BalancerChange::UpdateService(plain.clone()), 1),
        (BalancerChange::DeleteService(24080), 1),
        (BalancerChange::AddTarget(ip.clone(), false), 2),
        (BalancerChange::AddTarget(Address::Server(dropped), false), 1),
        (BalancerChange::AddTarget(Address::Server(kept), false), 2),
        (BalancerChange::RemoveTarget(Address::Server(dropped)), 2),
        (BalancerChange::RemoveTarget(Address::Server(7)), 1),
    ] {
        for _ in 0..times {
            assert_eq!(rig.apply(Change::Balancer(id, change.clone())).await, Ok(()), "{change:?}");
        }
    }
    let read = rig.project.balancers().await.unwrap().saw.remove(0);
    assert_eq!((&*read.identity.name, &*read.kind, &*read.algorithm), ("new", "lb21", "least_connections"));
    assert_eq!((read.services, read.private[0].network), (vec![plain], network));
    assert_eq!(read.targets.into_iter().map(|target| target.address).collect::<Vec<_>>(), [Address::Server(kept), ip]);
}

#[tokio::test]
async fn targets_come_in_order_with_their_health_and_those_that_a_selector_picks() {
    let rig = Rig::start().await;
    let ids = rig.plant(2);
    rig.cloud.route("planted-0", sim::Backend::Status(200));
    let picked = sim::Target::Selector { selector: format!("{MACHINE_LABEL}=planted-0"), use_private_ip: false };
    let (services, targets) = (vec![sim::Service::tcp(24443, 6443)], vec![sim::Target::server(ids[1]), picked]);
    rig.cloud.plant_balancer(sim::Balancer { services, targets, ..sim::Balancer::new("api") });
    let wanted = [(ids[0], true, TargetHealth::Healthy), (ids[1], false, TargetHealth::Unhealthy)].map(
        |(id, selected, health)| herdsman_plan::hcloud::Target {
            address: Address::Server(id),
            selected,
            health: vec![(24443, health)],
        },
    );
    eventually("both have a verdict", async || rig.project.balancers().await.unwrap().saw[0].targets == wanted).await;
}

#[tokio::test]
async fn a_server_is_attached_armed_and_switched_on() {
    let rig = Rig::start().await;
    let (id, network) = (rig.plant(1)[0], plant_network(&rig.cloud));
    rig.cloud.plant_ssh_key(sim::SshKey::random("rescue"));
    rig.cloud.stop(id);
    for change in
        [ServerChange::Attach(network), ServerChange::Attach(network), ServerChange::ArmRescue(vec!["rescue".into()])]
    {
        rig.apply(Change::Server(id, change)).await.unwrap();
    }
    assert!(rig.read(id).await.unwrap().server.unwrap().rescue_armed);
    assert_eq!(rig.project.networks().await.unwrap().saw[0].servers, [id]);
    rig.apply(Change::Server(id, ServerChange::PowerOn)).await.unwrap();
    let server = rig.cloud.server(id).unwrap();
    assert!(server.runs(sim::System::Rescue) && server.rescue_keys[0].name == "rescue");

    let balancer = rig.cloud.plant_balancer(sim::Balancer::new("api")).id;
    for change in [BalancerChange::Attach(network), BalancerChange::AddTarget(Address::Server(id), true)] {
        rig.apply(Change::Balancer(balancer, change)).await.unwrap();
    }
    assert_eq!(rig.cloud.balancers()[0].targets, [sim::Target::Server { id, use_private_ip: true }]);
}

#[tokio::test]
async fn a_lock_is_waited_out_and_a_failed_action_is_an_error() {
    let rig = Rig::start().await;
    let power_on = Change::Server(rig.plant(1)[0], ServerChange::PowerOn);
    rig.cloud.on(Operation::PowerOn).once().fail("locked");
    rig.cloud.on(Operation::PowerOn).once().fail("conflict");
    rig.cloud.on_action(Operation::PowerOn).once().fail("resource_unavailable");
    assert_eq!(fault(rig.apply(power_on.clone()).await), Some(Fault::Capacity));
    assert_eq!(rig.count(Operation::PowerOn), 3);

    rig.cloud.on(Operation::ListActions).fail("forbidden");
    assert_eq!(fault(rig.apply(power_on).await), Some(Fault::Unavailable));
}

#[tokio::test]
async fn actions_are_awaited_together() {
    let rig = Rig::start().await;
    let ids = rig.plant(30);
    ids.iter().for_each(|&id| rig.cloud.stop(id));
    let running = rig.cloud.on_action(Operation::PowerOn).hold();
    let release = async {
        eventually("a poll has found them running", async || rig.count(Operation::ListActions) > 1).await;
        running.release();
    };
    let power_on = async |&id| {
        rig.apply(Change::Server(id, ServerChange::PowerOn)).await.unwrap();
        assert_ne!(rig.cloud.server(id).unwrap().status, sim::ServerStatus::Off);
    };
    tokio::join!(join_all(ids.iter().map(power_on)), release);
    assert!(rig.count(Operation::ListActions) < 30);
}
