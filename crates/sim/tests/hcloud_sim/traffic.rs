//! Balancers probing and forwarding.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::Duration;

use herdsman_sim::control_plane::{ControlPlane, ControlPlaneConfig};
use herdsman_sim::hcloud::{
    Algorithm, Backend, Balancer, CheckProtocol, Health, HealthCheck, HttpCheck, Server, Service, Target, labels,
};
use herdsman_sim::wait::{PATIENCE, eventually};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::client::{Client, start};

/// Free on a balancer's own address, and below the ports of outgoing connections.
const PORT: u16 = 11_443;

/// A web server that answers with its name and the head of the request.
struct Echo {
    address: SocketAddr,
    status: Arc<AtomicU16>,
}

async fn echo(name: &'static str) -> Echo {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let echo = Echo { address: listener.local_addr().unwrap(), status: Arc::new(200.into()) };
    let status = echo.status.clone();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let status = status.load(Ordering::Relaxed);
            tokio::spawn(async move {
                let (mut stream, mut head) = (BufReader::new(stream), String::new());
                while !head.ends_with("\r\n\r\n") && stream.read_line(&mut head).await? > 0 {}
                stream.write_all(format!("HTTP/1.0 {status} X\r\n\r\n{name} {head}").as_bytes()).await
            });
        }
    });
    echo
}

fn service(http: Option<HttpCheck>) -> Service {
    let (tcp, protocol) =
        (Service::tcp(PORT, 6443), if http.is_some() { CheckProtocol::Http } else { CheckProtocol::Tcp });
    Service { health_check: HealthCheck { protocol, interval: 3, http, ..tcp.health_check }, ..tcp }
}

/// A balancer in front of new servers.
fn balance(cloud: &Client, service: Service, servers: &[(&str, Backend)]) -> Balancer {
    let target = |(name, backend): &(&str, Backend)| {
        cloud.route(name, *backend);
        Target::server(cloud.plant_server(Server::new(name)).id)
    };
    let targets = servers.iter().map(target).collect();
    cloud.plant_balancer(Balancer { services: vec![service], targets, ..Balancer::new("api") })
}

async fn until(cloud: &Client, balancer: &Balancer, expected: &[Health]) {
    let health = || cloud.targets(balancer.id).into_iter().map(|target| target.health);
    eventually(&format!("the targets are {expected:?}"), async || health().eq(expected.iter().copied())).await;
}

/// The body of the answer to one request, which is empty if the connection is closed.
async fn fetch(balancer: &Balancer) -> String {
    let (mut stream, mut answer) = (TcpStream::connect((balancer.ipv4, PORT)).await.unwrap(), String::new());
    let _ = stream.write_all(b"GET / HTTP/1.0\r\n\r\n").await;
    let _ = stream.read_to_string(&mut answer).await;
    answer.split_once("\r\n\r\n").unwrap_or_default().1.into()
}

/// Who answers four requests, in alphabetical order.
async fn answerers(balancer: &Balancer) -> String {
    let mut names = Vec::new();
    for _ in 0..4 {
        names.extend(fetch(balancer).await.chars().next());
    }
    names.sort();
    names.into_iter().collect()
}

#[tokio::test]
async fn a_target_whose_port_is_open_but_whose_check_fails_loses_traffic_until_it_recovers() {
    use Health::*;
    let (cloud, a, b) = (start().await, echo("a").await, echo("b").await);
    let servers = [("a", a.address.into()), ("b", b.address.into()), ("c", Backend::Closed)];
    let balancer = balance(&cloud, service(Some(HttpCheck::default())), &servers);
    until(&cloud, &balancer, &[Healthy, Healthy, Unhealthy]).await;
    assert_eq!(answerers(&balancer).await, "aabb");

    b.status.store(500, Ordering::Relaxed);
    until(&cloud, &balancer, &[Healthy, Unhealthy, Unhealthy]).await;
    assert_eq!(answerers(&balancer).await, "aaaa");
    let shown = cloud.get(&format!("/load_balancers/{}", balancer.id)).await;
    assert_eq!(shown.body["load_balancer"]["targets"][1]["health_status"][0]["status"], "unhealthy");

    cloud.stop(cloud.server_named("a").unwrap().id);
    until(&cloud, &balancer, &[Unhealthy; 3]).await;
    assert_eq!(answerers(&balancer).await, "");

    b.status.store(302, Ordering::Relaxed);
    until(&cloud, &balancer, &[Unhealthy, Healthy, Unhealthy]).await;
    assert_eq!(answerers(&balancer).await, "bbbb");
    assert_eq!(["a", "b", "c"].map(|name| cloud.forwarded(name)), [6, 6, 0]);
    cloud.assert_conforms();

    cloud.delete(balancer.id);
    eventually("the port closes", async || TcpStream::connect((balancer.ipv4, PORT)).await.is_err()).await;
}

#[tokio::test]
async fn health_turns_only_after_as_many_probes_as_the_check_retries() {
    let cloud = start().await;
    let balancer = balance(&cloud, service(Some(HttpCheck::default())), &[("a", Backend::Status(200))]);
    until(&cloud, &balancer, &[Health::Healthy]).await;

    cloud.route("a", Backend::Mute);
    let mut seen = Vec::new();
    let watch = async {
        // Yielding, not sleeping, so that no probe goes unseen.
        while seen.last().is_none_or(|(failures, _)| *failures < 3) {
            tokio::task::yield_now().await;
            seen.extend(cloud.targets(balancer.id).iter().map(|target| (target.failures, target.health)));
            seen.dedup();
        }
    };
    tokio::time::timeout(PATIENCE, watch).await.unwrap();
    assert!(seen.ends_with(&[(2, Health::Healthy), (3, Health::Unhealthy)]), "{seen:?}");
}

#[tokio::test]
async fn probes_carry_path_and_domain_and_mind_status_text_and_timeout() {
    let (cloud, a) = (start().await, echo("a").await);
    let check = |response: &str, code: &str| HttpCheck {
        domain: Some("api.test".into()),
        path: "/readyz?verbose".into(),
        response: response.into(),
        status_codes: vec![code.into()],
        tls: false,
    };
    let balancer = balance(&cloud, service(None), &[("a", a.address.into())]);
    for (http, health) in [
        (check("GET /readyz?verbose ", "2*"), Health::Healthy),
        (check("something else", "2*"), Health::Unhealthy),
        (check("host: api.test", "?00"), Health::Healthy),
        (check("", "20"), Health::Unhealthy),
        (check("", "200"), Health::Healthy),
        (HttpCheck { domain: None, ..check("host:", "200") }, Health::Unhealthy),
    ] {
        cloud.edit_balancer(balancer.id, |balancer| balancer.services = vec![service(Some(http))]);
        until(&cloud, &balancer, &[health]).await;
    }

    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    cloud.route_port("a", 6443, silent.local_addr().unwrap());
    cloud.edit_balancer(balancer.id, |balancer| balancer.services = vec![service(None)]);
    until(&cloud, &balancer, &[Health::Healthy]).await;
    cloud.configure(|config| config.shortest_probe_timeout = Duration::ZERO);
    cloud.edit_balancer(balancer.id, |balancer| balancer.services = vec![service(Some(HttpCheck::default()))]);
    until(&cloud, &balancer, &[Health::Unhealthy]).await;
}

#[tokio::test]
async fn least_connections_avoids_a_busy_target_and_the_proxy_header_names_the_balancer() {
    let (cloud, a, b) = (start().await, echo("a").await, echo("b").await);
    let balancer = balance(&cloud, Service { proxyprotocol: true, ..service(None) }, &[]);
    cloud.plant_server(Server { labels: labels([("role", "api")]), ..Server::new("a") });
    cloud.route("a", a.address);
    cloud.route("127.0.9.1", b.address);
    cloud.edit_balancer(balancer.id, |balancer| {
        let selector = Target::Selector { selector: "role=api".into(), use_private_ip: false };
        balancer.targets = vec![selector, Target::Ip("127.0.9.1".parse().unwrap())];
        balancer.algorithm = Algorithm::LeastConnections;
    });
    until(&cloud, &balancer, &[Health::Healthy; 2]).await;

    let _busy = TcpStream::connect((balancer.ipv4, PORT)).await.unwrap();
    for _ in 0..3 {
        let open = || cloud.targets(balancer.id).into_iter().map(|target| target.connections);
        eventually("only the busy connection is open", async || open().eq([1, 0])).await;
        let answer = fetch(&balancer).await;
        assert!(answer.starts_with("b PROXY TCP4 ") && answer.contains(&format!(" {} ", balancer.ipv4)), "{answer}");
    }
    cloud.get("/load_balancers").await.ok();
    cloud.assert_conforms();
}

#[tokio::test]
async fn a_real_api_server_passes_readyz_only_over_tls_and_with_a_domain() {
    let plane = ControlPlane::start(ControlPlaneConfig::default()).await.unwrap();
    let address: SocketAddr = plane.access().url().trim_start_matches("https://").parse().unwrap();
    let cloud = start().await;
    let balancer = balance(&cloud, service(None), &[("a", address.into())]);
    let status_codes = vec!["2??".into(), "401".into()];
    let good =
        HttpCheck { domain: Some("api".into()), path: "/readyz".into(), tls: true, status_codes, ..Default::default() };
    for (http, health) in [
        (good.clone(), Health::Healthy),
        (HttpCheck { tls: false, ..good.clone() }, Health::Unhealthy),
        (good.clone(), Health::Healthy),
        (HttpCheck { domain: None, ..good }, Health::Unhealthy),
    ] {
        cloud.edit_balancer(balancer.id, |balancer| balancer.services = vec![service(Some(http))]);
        until(&cloud, &balancer, &[health]).await;
    }
}
