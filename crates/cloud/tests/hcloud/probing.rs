//! Trying a balancer's check against a target.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use herdsman_plan::hcloud::{Answer, Check, HttpCheck};
use herdsman_sim::port::Port;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs::default_provider;

use crate::rig::*;

/// Gives every request the same answer, and yields the requests' heads.
pub async fn serve(tls: bool, status: u16, body: String) -> (SocketAddr, mpsc::UnboundedReceiver<String>) {
    let identity = rcgen::generate_simple_self_signed(["elsewhere.test".into()]).unwrap();
    let key = identity.signing_key.serialize_der().try_into().unwrap();
    let builder =
        ServerConfig::builder_with_provider(Arc::new(default_provider())).with_safe_default_protocol_versions();
    let config = builder.unwrap().with_no_client_auth().with_single_cert(vec![identity.cert.der().clone()], key);
    let acceptor = TlsAcceptor::from(Arc::new(config.unwrap()));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (address, (heads, received)) = (listener.local_addr().unwrap(), mpsc::unbounded_channel());
    let reply = format!("HTTP/1.1 {status} \r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len());
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            if !tls {
                _ = answer(stream, &reply, &heads).await;
            } else if let Ok(stream) = acceptor.accept(stream).await {
                _ = answer(stream, &reply, &heads).await;
            }
        }
    });
    (address, received)
}

async fn answer(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    reply: &str,
    heads: &mpsc::UnboundedSender<String>,
) -> std::io::Result<()> {
    let (mut stream, mut head) = (BufReader::new(stream), String::new());
    while !head.ends_with("\r\n\r\n") {
        if stream.read_line(&mut head).await? == 0 {
            return Ok(());
        }
    }
    _ = heads.send(head);
    stream.write_all(reply.as_bytes()).await?;
    stream.shutdown().await
}

async fn try_check(port: u16, http: Option<HttpCheck>, service_port: u16) -> Answer {
    let (check, unused) = (Check { port, http, ..Default::default() }, Port::reserve().unwrap());
    clouds(&unused.url()).try_check(&check, Ipv4Addr::LOCALHOST.into(), service_port).await
}

async fn ask(address: SocketAddr, http: HttpCheck) -> Answer {
    try_check(address.port(), Some(http), address.port()).await
}

#[tokio::test]
async fn a_probe_trusts_any_certificate_and_sends_no_credentials() {
    let (address, mut heads) = serve(true, 401, "no".into()).await;
    let (domain, path, status_codes) =
        ("kubernetes".into(), "/readyz?verbose".into(), vec!["2??".into(), "401".into()]);
    let check = HttpCheck { tls: true, domain, path, status_codes, ..Default::default() };
    assert_eq!(ask(address, check.clone()).await, Answer::Passed(Some(401)));
    let head = heads.recv().await.unwrap().to_lowercase();
    assert!(head.starts_with("get /readyz?verbose ") && head.contains("\r\nhost: kubernetes\r\n"), "{head}");
    assert!(!head.contains("authorization"));

    let by_default = ask(address, HttpCheck { status_codes: vec![], ..check.clone() }).await;
    assert_eq!(by_default, Answer::Failed("it answers with status 401, not 2?? or 3??".into()));
    std::assert_matches!(ask(address, HttpCheck { tls: false, ..check }).await, Answer::Failed(_));
}

#[tokio::test]
async fn a_body_is_searched_up_to_a_limit_and_never_quoted() {
    let (address, mut heads) = serve(false, 200, format!("private early{}late", " ".repeat(70_000))).await;
    let expecting = |text: &str| HttpCheck { response: text.into(), path: "@localhost".into(), ..Default::default() };
    assert_eq!(ask(address, expecting("early")).await, Answer::Passed(Some(200)));
    assert!(heads.recv().await.unwrap().starts_with("GET /@localhost "));
    assert_eq!(ask(address, expecting("late")).await, Answer::Failed("its answer lacks the expected text".into()));
}

#[tokio::test]
async fn a_closed_port_counts_only_beside_an_open_service_and_silence_never() {
    let (mute, reserved) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Port::reserve().unwrap());
    let (open, closed) = (mute.local_addr().unwrap().port(), reserved.number());
    assert_eq!(try_check(open, None, open).await, Answer::Passed(None));
    std::assert_matches!(try_check(closed, None, open).await, Answer::Failed(_));
    assert_eq!(try_check(closed, None, closed).await, Answer::Unreachable);
    assert_eq!(try_check(open, Some(HttpCheck::default()), open).await, Answer::Unreachable);
}

#[test]
fn patterns_stand_for_one_character_or_any_number() {
    let accepts = |pattern: &str| HttpCheck { status_codes: vec![pattern.into()], ..Default::default() }.accepts(204);
    assert!(["204", "2??", "*", "2*", "*0*", "204*", &"*".repeat(10_000)].into_iter().all(accepts));
    assert!(!["", "20", "2?", "2???", "3*", "*0"].into_iter().any(accepts));
}
