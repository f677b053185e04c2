//! One health probe.

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::Result;
use bytes::Bytes;
use http::header::{CONNECTION, HOST};
use http_body_util::{BodyExt, Empty};
use hyper_util::rt::TokioIo;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, SignatureScheme};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;

use super::{Backend, forward};
use crate::hcloud::{CheckProtocol, HttpCheck, Service};

pub(super) async fn passes(backend: Backend, service: &Service) -> bool {
    let check = &service.health_check;
    let http = (check.protocol == CheckProtocol::Http).then(|| check.http.clone().unwrap_or_default());
    match backend {
        Backend::At(address) => probe(address, service.proxyprotocol, http).await.unwrap_or(false),
        Backend::Closed => false,
        Backend::Mute => http.is_none(),
        Backend::Status(status) => http.is_none_or(|http| http.accepts(status)),
    }
}

async fn probe(address: SocketAddr, proxyprotocol: bool, http: Option<HttpCheck>) -> Result<bool> {
    let stream = forward::dial(address, proxyprotocol, None).await?;
    let Some(http) = http else { return Ok(true) };
    if !http.tls {
        return http.ask(stream).await;
    }
    let config = ClientConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(AnyCertificate))
        .with_no_client_auth();
    http.ask(TlsConnector::from(Arc::new(config)).connect(address.ip().into(), stream).await?).await
}

impl HttpCheck {
    async fn ask(&self, stream: impl AsyncRead + AsyncWrite + Unpin) -> Result<bool> {
        let mut request = http::Request::get(&self.path).header(CONNECTION, "close");
        if let Some(domain) = &self.domain {
            request = request.header(HOST, domain);
        }
        let request = request.body(Empty::<Bytes>::new())?;
        let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
        let exchange = async move {
            let (head, body) = sender.send_request(request).await?.into_parts();
            let text = body.collect().await?.to_bytes();
            Ok(self.accepts(head.status.as_u16()) && String::from_utf8_lossy(&text).contains(&self.response))
        };
        tokio::join!(exchange, connection).0
    }

    fn accepts(&self, status: u16) -> bool {
        self.status_codes.iter().any(|pattern| matches(pattern.as_bytes(), status.to_string().as_bytes()))
    }
}

fn matches(pattern: &[u8], text: &[u8]) -> bool {
    match (pattern, text) {
        ([b'*', rest @ ..], _) => (0..=text.len()).any(|skipped| matches(rest, &text[skipped..])),
        ([wanted, rest @ ..], [found, text @ ..]) => (*wanted == b'?' || wanted == found) && matches(rest, text),
        _ => pattern.is_empty() && text.is_empty(),
    }
}

/// A health check has no field for a CA, so a balancer has nothing to validate against.
#[derive(Debug)]
struct AnyCertificate;

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        aws_lc_rs::default_provider().signature_verification_algorithms.supported_schemes()
    }
}
