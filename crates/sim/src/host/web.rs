//! The web and the OCI registries that hosts download from, over HTTP and HTTPS.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::{Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::header::{AUTHORIZATION, HOST, LOCATION};
use http::{Request, Response};
use http_body_util::Full;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use rustls::pki_types::PrivatePkcs8KeyDer;
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio_rustls::TlsAcceptor;
use tokio_util::either::Either;
use tokio_util::sync::CancellationToken;

use crate::calls::{ApiCall, Outcome};
use crate::faults::{Calls, Failure, Rules, around};
use crate::lock;

/// An image that every rescue system has.
pub const IMAGE_PATH: &str = "/root/.oldroot/nfs/images/Ubuntu-2404-noble-amd64-base.tar.zst";
/// An image that can be downloaded from the start.
pub const IMAGE_URL: &str = "https://images.example/Ubuntu-2404-noble-amd64-base.tar.gz";

/// The first byte of a TLS handshake.
const TLS: u8 = 0x16;

/// What an address answers.
#[derive(Clone, Debug)]
pub enum Page {
    /// These bytes.
    File(Vec<u8>),
    /// A redirection to this URL.
    Moved(String),
    /// The page if the request has this `Authorization` header, or else status 401.
    Guarded(String, Box<Page>),
}

/// One request.
#[derive(Clone, Debug)]
pub struct WebCall {
    /// Its place in the order of arrival, from 0.
    pub sequence: usize,
    /// Its host, path and query.
    pub url: String,
    /// Its `Authorization` header; may be empty.
    pub authorization: String,
}

impl ApiCall for WebCall {
    type Action = ();
    /// An HTTP status.
    type Error = u16;

    fn sequence(&self) -> usize {
        self.sequence
    }

    fn action(&self) {}

    /// Requests are recorded as they arrive, and no more.
    fn outcome(&self) -> &Outcome {
        &Outcome::InFlight
    }
}

/// Every web server there is. Unknown addresses answer 404. Clones share it.
#[derive(Clone, Default)]
pub struct Web {
    pages: Arc<Mutex<HashMap<String, Page>>>,
    calls: Arc<Mutex<Vec<WebCall>>>,
    faults: Rules<WebCall>,
}

impl Web {
    /// Puts a page at a URL, under both HTTP and HTTPS.
    pub fn publish(&self, url: &str, page: Page) {
        lock(&self.pages).insert(url.split_once("://").map_or(url, |(_, rest)| rest).into(), page);
    }

    /// Puts an image with one layer in a registry, and returns the layer's URL.
    ///
    /// A login is `user:password`, to be exchanged for a token, or else a token to be sent in base64.
    pub fn publish_oci(
        &self,
        registry: &str,
        repository: &str,
        tag: &str,
        layer: &[u8],
        login: Option<&str>,
    ) -> String {
        let mut token = login.map(|login| BASE64_STANDARD.encode(login));
        if let Some(basic) = token.as_mut().filter(|_| login.is_some_and(|login| login.contains(':'))) {
            let pull_token = format!("pull-{:016x}", rand::random::<u64>());
            let page = Box::new(Page::File(json!({ "token": pull_token }).to_string().into()));
            let url = format!("{registry}/token?scope=repository:{repository}:pull");
            self.publish(&url, Page::Guarded(format!("Basic {basic}"), page));
            *basic = pull_token;
        }
        let guarded = |bytes: &[u8]| match &token {
            Some(token) => Page::Guarded(format!("Bearer {token}"), Box::new(Page::File(bytes.into()))),
            None => Page::File(bytes.into()),
        };
        let digest = format!("sha256:{}", hex::encode(Sha256::digest(layer)));
        let manifest = json!({ "schemaVersion": 2, "layers": [{ "digest": digest, "size": layer.len() }] });
        self.publish(&format!("{registry}/v2/{repository}/manifests/{tag}"), guarded(manifest.to_string().as_bytes()));
        let url = format!("https://{registry}/v2/{repository}/blobs/{digest}");
        self.publish(&url, guarded(layer));
        url
    }

    /// Starts describing a fault for requests: `hold` makes a download slow, and `fail` takes an HTTP status.
    pub fn on_any(&self) -> Calls<WebCall> {
        self.faults.calls()
    }

    /// The requests up to now.
    pub fn calls(&self) -> Vec<WebCall> {
        lock(&self.calls).clone()
    }

    pub(super) fn serve(self, socket: &Path, stop: CancellationToken) -> Result<impl Future<Output = ()> + use<>> {
        self.publish(IMAGE_URL, Page::File("an image".into()));
        let listener = UnixListener::bind(socket)?;
        let identity = rcgen::generate_simple_self_signed(["web.example".into()])?;
        let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
        let config = rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
        let config = config.with_safe_default_protocol_versions()?.with_no_client_auth();
        let tls = TlsAcceptor::from(Arc::new(config.with_single_cert(vec![identity.cert.der().clone()], key.into())?));
        Ok(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(stop.clone().run_until_cancelled_owned(self.clone().attend(stream, tls.clone())));
            }
        })
    }

    async fn attend(self, stream: UnixStream, tls: TlsAcceptor) -> Result<()> {
        let mut stream = BufReader::new(stream);
        let is_tls = stream.fill_buf().await?.first() == Some(&TLS);
        let stream = if is_tls { Either::Left(tls.accept(stream).await?) } else { Either::Right(stream) };
        let service = service_fn(|request| self.clone().respond(request));
        Ok(http1::Builder::new().serve_connection(TokioIo::new(stream), service).await?)
    }

    async fn respond(self, request: Request<Incoming>) -> Result<Response<Full<Bytes>>> {
        let header = |name| request.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let (url, authorization) = (format!("{}{}", header(HOST), request.uri()), header(AUTHORIZATION).to_owned());
        let call = {
            let mut calls = lock(&self.calls);
            let sequence = calls.len();
            Arc::new(calls.push_mut(WebCall { sequence, url, authorization }).clone())
        };
        let find = || (call.clone(), lock(&self.pages).get(&call.url).cloned().ok_or(404));
        let mut answer = around(self.faults.strike(&call), &call, find).await;
        let response = Response::builder();
        loop {
            answer = match answer {
                Ok(Page::Guarded(wanted, page)) if wanted == call.authorization => Ok(*page),
                Ok(Page::Guarded(..)) => Err(Failure::Error(401)),
                Ok(Page::File(bytes)) => return Ok(response.body(bytes.into())?),
                Ok(Page::Moved(url)) => return Ok(response.status(302).header(LOCATION, url).body("".into())?),
                Err(Failure::Error(status)) => return Ok(response.status(status).body("an error page".into())?),
                Err(Failure::Disconnect) => bail!("the request was dropped"),
            };
        }
    }
}
