//! Tries a health check against one target, as a load balancer would.

use std::io::ErrorKind;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use herdsman_plan::hcloud::{Answer, Check, HttpCheck};
use http::header::HOST;
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::Clouds;
use crate::clouds::root_cause;

const PATIENCE: Duration = Duration::from_secs(3);
/// How much of a body is searched for the expected text.
const MAX_BODY_BYTES: usize = 64 << 10;

impl Clouds {
    /// Probes one address with no credentials and no proxy, trusting any certificate.
    ///
    /// Silence proves nothing, because the way from here is not the balancer's.
    pub async fn try_check(&self, check: &Check, ip: IpAddr, service_port: u16) -> Answer {
        timeout(PATIENCE, probe(check, ip, service_port)).await.unwrap_or(Answer::Unreachable)
    }
}

async fn probe(check: &Check, ip: IpAddr, service_port: u16) -> Answer {
    let address = SocketAddr::new(ip, check.port);
    match (TcpStream::connect(address).await.map(drop), &check.http) {
        (Ok(()), None) => Answer::Passed(None),
        (Ok(()), Some(http)) => ask(http, address).await.unwrap_or_else(|error| {
            Answer::Failed(format!("port {} gives no usable answer: {}", check.port, root_cause(&error.without_url())))
        }),
        (Err(error), _) => {
            if error.kind() == ErrorKind::ConnectionRefused && TcpStream::connect((ip, service_port)).await.is_ok() {
                return Answer::Failed(format!("port {} is closed, while port {service_port} is open", check.port));
            }
            Answer::Unreachable
        }
    }
}

async fn ask(check: &HttpCheck, address: SocketAddr) -> Result<Answer, reqwest::Error> {
    let client = reqwest::Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .tls_danger_accept_invalid_certs(true)
        .build()?;
    let scheme = if check.tls { "https" } else { "http" };
    // The slash is ours, so that no path can name another host.
    let mut request =
        client.get(format!("{scheme}://{address}/{}", check.path.strip_prefix('/').unwrap_or(&check.path)));
    if !check.domain.is_empty() {
        request = request.header(HOST, &check.domain);
    }
    let mut response = request.send().await?;
    let status = response.status().as_u16();
    if !check.accepts(status) {
        return Ok(Answer::Failed(format!("it answers with status {status}, not {}", check.accepted().join(" or "))));
    }
    let mut body = Vec::new();
    while !String::from_utf8_lossy(&body).contains(&check.response) {
        let room = MAX_BODY_BYTES - body.len();
        let chunk = if room == 0 { None } else { response.chunk().await? };
        let Some(chunk) = chunk else { return Ok(Answer::Failed("its answer lacks the expected text".into())) };
        body.extend(chunk.iter().take(room));
    }
    Ok(Answer::Passed(Some(status)))
}
