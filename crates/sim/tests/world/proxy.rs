//! The proxy's ledger, faults and holds.

use std::time::{Duration, Instant};

use futures::StreamExt;
use futures::stream::BoxStream;
use herdsman_sim::cluster::{Cluster, refusal};
use herdsman_sim::prelude::*;
use herdsman_sim::wait::PATIENCE;
use k8s_openapi::api::core::v1::Secret;
use kube::core::WatchEvent;
use tokio::time::timeout;

use crate::world;

const A_WHILE: Duration = Duration::from_millis(400);

type Events = BoxStream<'static, kube::Result<WatchEvent<Secret>>>;

async fn proxied() -> (World, Cluster) {
    let world = world().await;
    let client = world.control_proxy.access().connect(User::Controller, world.namespace());
    (world, client.unwrap())
}

async fn watch_secrets(client: &Cluster) -> Events {
    let api = kube::Api::<Secret>::default_namespaced(client.client());
    let version = api.list(&Default::default()).await.unwrap().metadata.resource_version;
    api.watch(&Default::default(), &version.unwrap()).await.unwrap().boxed()
}

/// The name of the next Secret added, or `None` if the watch has ended.
async fn added(events: &mut Events) -> Option<String> {
    loop {
        match timeout(PATIENCE, events.next()).await.unwrap()?.ok()? {
            WatchEvent::Added(secret) => return secret.metadata.name,
            _ => continue,
        }
    }
}

#[tokio::test]
async fn the_ledger_names_each_request() {
    let (world, client) = proxied().await;
    world.apply(&manifests::machine("m", "class")).await;
    client.patch_status(Kind::MACHINE, "m", &json!({"node": "n"})).await.unwrap();
    client.get(Kind::NODE, "absent").await.unwrap();
    drop(watch_secrets(&client).await);
    client.delete(Kind::MACHINE, "m").await.unwrap();

    let ledger = world.control_proxy.ledger();
    let seen: Vec<_> =
        (ledger.iter()).map(|r| (r.verb, &*r.resource, &*r.name, &*r.subresource, r.status.unwrap())).collect();
    let expected = [
        (Verb::Patch, "machines", "m", "status", 200),
        (Verb::Get, "nodes", "absent", "", 404),
        (Verb::List, "secrets", "", "", 200),
        (Verb::Watch, "secrets", "", "", 200),
        (Verb::Delete, "machines", "m", "", 200),
    ];
    assert_eq!(seen, expected);
    assert_eq!(ledger.reads(), [("nodes".into(), 1), ("secrets".into(), 2)].into());
}

#[tokio::test]
async fn outages_fail_requests_and_cut_watches_until_healed() {
    let (world, client) = proxied().await;
    let proxy = &world.control_proxy;
    for (fault, status) in [(Fault::Status(503), Some(503)), (Fault::Refuse, None)] {
        let mut events = watch_secrets(&client).await;
        proxy.fail(fault);
        assert_eq!(added(&mut events).await, None);
        assert_eq!(refusal(&client.list(Kind::NODE).await.unwrap_err()), status);
        let address = proxy.access().url().replace("http://", "");
        assert_eq!(std::net::TcpStream::connect(address).is_ok(), status.is_some());
        proxy.heal();
        world.eventually("it heals", async || client.list(Kind::NODE).await.is_ok()).await;
    }

    proxy.fail_when(Fault::Refuse, |request| request.is(Verb::List, "machines"));
    assert!(client.list(Kind::MACHINE).await.is_err());
    assert!(client.get(Kind::MACHINE, "m").await.is_ok());
}

#[tokio::test]
async fn a_hang_stalls_requests_and_watches_and_loses_nothing() {
    let (world, client) = proxied().await;
    let mut events = watch_secrets(&client).await;
    world.control_proxy.fail(Fault::Hang);
    world.apply(&manifests::secret("s")).await;
    let mut list = std::pin::pin!(client.list(Kind::SECRET));
    assert!(timeout(A_WHILE, &mut list).await.is_err());
    assert!(timeout(A_WHILE, added(&mut events)).await.is_err());

    world.control_proxy.heal();
    assert_eq!(list.await.unwrap().len(), 1);
    assert_eq!(added(&mut events).await.unwrap(), "s");
}

#[tokio::test]
async fn watch_events_are_delayed_or_held_in_order() {
    let (world, client) = proxied().await;
    let mut events = watch_secrets(&client).await;
    world.control_proxy.delay_watches(A_WHILE, |_| true);
    let written = Instant::now();
    world.apply(&manifests::secret("late")).await;
    assert_eq!(added(&mut events).await.unwrap(), "late");
    assert!(written.elapsed() >= A_WHILE);

    world.control_proxy.hold_watches(|request| request.resource == "secrets");
    world.apply(&manifests::secret("first")).await;
    world.apply(&manifests::secret("second")).await;
    assert!(timeout(A_WHILE * 2, added(&mut events)).await.is_err());
    world.control_proxy.release_watches();
    assert_eq!(added(&mut events).await.unwrap(), "first");
    assert_eq!(added(&mut events).await.unwrap(), "second");
}

#[tokio::test]
async fn the_nth_write_is_held_before_or_after_the_server() {
    let (world, client) = proxied().await;
    let write = |names: [&'static str; 2]| {
        let client = client.clone();
        tokio::spawn(async move {
            for name in names {
                client.apply(&manifests::secret(name)).await?;
            }
            anyhow::Ok(())
        })
    };
    let exists = async |name| world.find(Kind::SECRET, name).await.is_some();

    let hold = world.control_proxy.hold_nth(Stage::Before, 2, Request::is_work);
    let writer = write(["a", "lost"]);
    assert_eq!(hold.arrived().await.name, "lost");
    drop(hold);
    assert!(writer.await.unwrap().is_err());
    assert!(exists("a").await && !exists("lost").await);

    let hold = world.control_proxy.hold_nth(Stage::After, 2, Request::is_work);
    let writer = write(["b", "unheard"]);
    assert_eq!(hold.arrived().await.status, Some(201));
    assert!(exists("unheard").await && !writer.is_finished());
    hold.release();
    writer.await.unwrap().unwrap();

    let hold = world.control_proxy.hold(Stage::Before, |request| request.name == "posthumous");
    let writer = write(["c", "posthumous"]);
    hold.arrived().await;
    writer.abort();
    assert!(!exists("posthumous").await);
    hold.release();
    world.eventually("the write lands", async || exists("posthumous").await).await;
}
