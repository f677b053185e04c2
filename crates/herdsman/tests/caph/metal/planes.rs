//! Control planes of both kinds behind one balancer.

use herdsman_sim::host::{Event, Host, HostConfig};
use jiff::Timestamp;

use super::Yard;
use crate::steps::*;

struct Plane {
    machine: &'static str,
    /// What the balancer calls it.
    target: String,
    host: Option<Host>,
}

/// Adds a control plane whose API server keeps its port open for a while before it is ready.
async fn add(yard: &Yard, machine: &'static str, is_metal: bool) -> Result<Plane> {
    let plane = if is_metal {
        let host = yard.metal.add_host(machine, HostConfig::default()).await?.host;
        yard.create_machine(yard.machine(machine).control_plane()).await;
        Plane { machine, target: host.address().to_string(), host: Some(host) }
    } else {
        yard.create_machine(worker(machine).control_plane()).await;
        Plane { machine, target: machine.into(), host: None }
    };
    yard.until_provisioned(machine).await;
    until_health(yard, &plane.target, Health::Unhealthy).await;
    assert_eq!(traffic(yard, [&plane.target]).await, [0], "{machine}");
    yard.hcloud.route(&plane.target, Backend::Status(200));
    until_health(yard, &plane.target, Health::Healthy).await;
    Ok(plane)
}

/// When a plane's API server was first told to stop.
fn stopped_at(plane: &Plane, calls: &hcloud::Ledger) -> Option<Timestamp> {
    let Some(host) = &plane.host else { return calls.calls_to(Operation::Shutdown).next().map(|call| call.time) };
    let ledger = host.ledger();
    ledger.entries().find(|entry| matches!(&entry.event, Event::Tool(words) if words[0] == "kubeadm")).map(|it| it.time)
}

#[tokio::test(flavor = "multi_thread")]
async fn slow_control_planes_of_both_kinds_are_replaced_with_a_ready_target_at_all_times() -> Result<()> {
    let (yard, _controller) = Yard::start(&["--balancer-check-patience=1h"]).await?;
    yard.hcloud.configure(|config| config.default_backend = Backend::Status(500));
    edit_balancer_spec(&yard, json!({"targetAddressFamily": "ipv4"})).await;
    yard.until_ready(SITE, CLUSTER).await;
    let old = [add(&yard, "old-a", false).await?, add(&yard, "old-b", true).await?, add(&yard, "old-c", false).await?];

    for (old, (name, is_metal)) in old.into_iter().zip([("new-a", true), ("new-b", false), ("new-c", false)]) {
        let (new, earlier) = (add(&yard, name, is_metal).await?, yard.hcloud.ledger());
        yard.remove(old.machine).await;
        let calls = yard.hcloud.ledger().since(&earlier);
        let removals: Vec<_> = calls.calls_to(Operation::RemoveTarget).map(|call| call.time).collect();
        assert!(removals.len() == 1 && Some(removals[0]) < stopped_at(&old, &calls), "{}", old.machine);
        let [to_old, to_new] = traffic(&yard, [&old.target, &new.target]).await;
        assert!(to_old == 0 && to_new > 0, "{name}");
    }
    assert_eq!(balancer(&yard).targets.len(), 3);
    Ok(())
}
