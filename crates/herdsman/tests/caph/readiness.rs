//! Real API servers behind a balancer that Herdsman makes with no `healthCheck` given.

use std::collections::BTreeMap;

use herdsman_sim::capi::{Anonymous, ApiServers};
use herdsman_sim::hcloud::{Health, Operation};

use crate::rig::*;

const READS: usize = 6;

/// Real servers need more of a probe than a script does, and the fall-back to TCP is not what these tests are about.
async fn start_with(machines: &[&str], anonymous: Anonymous) -> Result<(HetznerWorld, ApiServers)> {
    let mut config = config();
    config.hcloud.probe_second = std::time::Duration::from_millis(50);
    let (world, _) = start_in(config, &[]).await?;
    let servers = ApiServers::start(&world, CLUSTER, machines, anonymous).await?;
    Ok((world, servers))
}

async fn until_answered_by(world: &HetznerWorld, servers: &ApiServers, machines: &[&str]) {
    let expected: Vec<_> = machines.iter().map(|machine| Some(machine.to_string())).collect();
    let do_answer = async || servers.answers(READS).await.into_keys().eq(expected.iter().cloned());
    world.eventually(&format!("{machines:?} answer every read"), do_answer).await;
}

/// The check that the balancer was created with must have stayed.
fn assert_check_is_untouched(world: &HetznerWorld) {
    let ledger = world.hcloud.ledger();
    let creation = ledger.calls_to(Operation::CreateBalancer).next().unwrap();
    let check = &creation.request["services"][0]["health_check"];
    let expected = json!({
        "protocol": "http",
        "interval": 5,
        "retries": 2,
        "http": {"path": "/readyz", "tls": true, "status_codes": ["2??", "401"]},
    });
    assert_eq!(check.clone().with(expected), *check);
    assert_eq!([Operation::UpdateService, Operation::RemoveTarget].map(|change| ledger.count(change)), [0, 0]);
}

#[tokio::test]
async fn an_api_server_without_its_etcd_gets_no_traffic_until_it_recovers() -> Result<()> {
    let (world, servers) = start_with(&["sick", "sound"], Anonymous::Allowed).await?;
    until_answered_by(&world, &servers, &["sick", "sound"]).await;

    servers.lose_etcd("sick");
    servers.until_health(&world, "sick", Health::Unhealthy).await?;
    let forwarded = world.hcloud.forwarded("sick");
    assert_eq!(servers.answers(READS).await, BTreeMap::from([(Some("sound".into()), READS)]));
    assert!(servers.accepts_connections("sick").await?);
    assert_eq!(servers.readiness("sick").await?, 500);
    assert_eq!(world.hcloud.forwarded("sick"), forwarded);

    servers.regain_etcd("sick");
    until_answered_by(&world, &servers, &["sick", "sound"]).await;
    assert_check_is_untouched(&world);
    Ok(())
}

#[tokio::test]
async fn traffic_flows_to_an_api_server_that_refuses_anonymous_requests() -> Result<()> {
    let (world, servers) = start_with(&["closed"], Anonymous::Refused).await?;
    assert_eq!(servers.readiness("closed").await?, 401);
    until_answered_by(&world, &servers, &["closed"]).await;
    // Herdsman itself gets through the balancer.
    world.until_condition(Kind::HETZNER_CLUSTER, CLUSTER, Style::Old, "TargetClusterSecretReady", "True").await;
    assert_check_is_untouched(&world);
    Ok(())
}
